// The keys, comments on lines and the running total of the screen for marking. The form works without this file.
"use strict";

const HOLD_EVERY_MS = 60_000;
// A second press that was meant for the last screen must not mark or skip work that nobody has seen.
const SETTLE_MS = 700;

const form = document.querySelector("form.screen");
const rubric = form.querySelector(".rubric");
const criteria = [...rubric.querySelectorAll(".criteria [type=checkbox]")];
const pdf = form.querySelector(".pdf");
const reuse = rubric.querySelector(".reuse");
const { points, comment, keys, next, skip } = form.elements;
const openedAt = performance.now();

let places = [];
let current = -1;
let lastBox = comment;
let nextRow = 1000;
let unsaved = "refused" in form.dataset;
let heldAt = -Infinity;

function showTotal() {
  const ticked = criteria.filter((box) => box.checked).map((box) => Number(box.closest("[data-points]").dataset.points));
  const sum = ticked.reduce((total, each) => total + each, Number(rubric.dataset.start));
  const given = parseFloat(points.value.replace(",", "."));
  if (Number.isNaN(given) && !criteria.length) return;
  const total = Number.isNaN(given) ? Math.min(Math.max(sum, 0), Number(rubric.dataset.most)) : given;
  rubric.querySelector("output").value = Number(total.toFixed(2));
}

function listPlaces() {
  places[current]?.classList.remove("current");
  places = [...form.querySelectorAll(".work [data-at]")].filter((place) => pdf?.open || !pdf?.contains(place));
  current = -1;
}

function moveTo(index) {
  if (!places.length) return;
  places[current]?.classList.remove("current");
  current = Math.min(Math.max(index, 0), places.length - 1);
  places[current].classList.add("current");
}

function step(distance) {
  // After scrolling away, the next step starts from what is in view.
  const box = places[current]?.getBoundingClientRect();
  const inView = box && box.bottom > 0 && box.top < innerHeight;
  const first = places.findIndex((place) => place.getBoundingClientRect().bottom > 0);
  moveTo(inView ? current + distance : first);
  places[current]?.scrollIntoView({ block: "nearest" });
}

function commentOn(place) {
  if (!place) return;
  if (!place.nextElementSibling?.matches(".note")) {
    const note = rubric.querySelector("template").content.firstElementChild.cloneNode(true);
    const [file, at, text] = note.children;
    for (const field of note.children) field.name = field.name.replace("ROW", nextRow);
    nextRow += 1;
    file.value = place.closest("[data-file]").dataset.file;
    at.value = place.dataset.at;
    text.ariaLabel = `Comment on ${place.dataset.label ?? `line ${place.dataset.n}`}`;
    place.after(note);
  }
  place.nextElementSibling.querySelector("textarea").focus();
}

function useAgain(text) {
  lastBox.value = lastBox.value.trim() ? `${lastBox.value.trim()}\n\n${text}` : text;
  lastBox.focus();
  unsaved = true;
}

function findComment() {
  if (!reuse) return;
  reuse.open = true;
  reuse.querySelector("input").select();
}

function hold() {
  if (performance.now() - heldAt < HOLD_EVERY_MS) return;
  heldAt = performance.now();
  const fields = ["csrf", "part", "submission_id"].map((name) => [name, form.elements[name].value]);
  fetch(form.dataset.hold, { method: "POST", body: new URLSearchParams(fields), redirect: "manual" }).catch(() => {});
}

const KEYS = {
  j: () => step(1),
  k: () => step(-1),
  J: () => step(10),
  K: () => step(-10),
  l: () => commentOn(places[current]),
  f: () => pdf?.toggleAttribute("open"),
  c: () => comment.focus(),
  p: () => points.select(),
  r: findComment,
  n: () => next.click(),
  s: () => skip.click(),
};
criteria.slice(0, 10).forEach((box, index) => (KEYS[(index + 1) % 10] = () => box.click()));

addEventListener("keydown", (event) => {
  const typing = event.target.matches("textarea, select, input:not([type=checkbox])");
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    if (!event.repeat) next.click();
  } else if (event.key === "Escape" && typing) {
    event.target.blur();
  } else if (keys.checked && !typing && !(event.ctrlKey || event.metaKey || event.altKey) && event.key in KEYS) {
    event.preventDefault();
    if (!event.repeat || "jkJK".includes(event.key)) KEYS[event.key]();
  }
});

form.addEventListener("click", ({ target }) => {
  const place = target.closest("[data-at]");
  if (place && getSelection().isCollapsed) {
    moveTo(places.indexOf(place));
    commentOn(place);
  }
  if (target.matches(".reuse li button")) useAgain(target.textContent);
});
form.addEventListener("focusin", ({ target }) => {
  if (target.matches("textarea")) lastBox = target;
});
form.addEventListener("input", ({ target }) => {
  if (target === keys || target.type === "search") return;
  unsaved = true;
  showTotal();
});
form.addEventListener("submit", (event) => {
  const tooSoon = !unsaved && performance.now() - openedAt < SETTLE_MS;
  const keep = !tooSoon && event.submitter === skip && unsaved && !confirm("Skip, and drop what you have entered?");
  if (tooSoon || keep) event.preventDefault();
  else unsaved = false;
});
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
// The lease lasts while its marker is at work, and runs out on a screen that is left open.
for (const type of ["keydown", "pointerdown", "scroll"]) addEventListener(type, hold, { passive: true });

if (reuse) {
  const search = reuse.querySelector("input");
  search.addEventListener("input", () => {
    const words = search.value.toLowerCase().split(" ");
    for (const item of reuse.querySelectorAll("li")) item.hidden = !words.every((word) => item.textContent.toLowerCase().includes(word));
  });
  search.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    reuse.querySelector("li:not([hidden]) button")?.click();
  });
}

// Whoever marks the code need not scroll past every report.
if (pdf) {
  const folded = `pdf-folded-${form.elements.part.value}`;
  pdf.open = !localStorage.getItem(folded);
  pdf.addEventListener("toggle", () => {
    localStorage.setItem(folded, pdf.open ? "" : "yes");
    listPlaces();
  });
}
listPlaces();

keys.closest("details").hidden = false;
keys.checked = localStorage.getItem("marking-keys") !== "off";
keys.addEventListener("change", () => localStorage.setItem("marking-keys", keys.checked ? "on" : "off"));
if (unsaved || criteria.some((box) => box.checked)) showTotal();
