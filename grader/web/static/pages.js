// Conveniences only: every page works without this file.
"use strict";

for (const zone of document.querySelectorAll(".drop")) {
  const input = zone.querySelector("input");
  const prompt = zone.querySelector("[data-prompt]");
  const invitation = prompt.textContent;
  const show = (refusal = "") => {
    const [file] = input.files;
    const problem = refusal || (file?.size > Number(zone.dataset.maxBytes) ? zone.dataset.tooLarge : "");
    prompt.textContent = problem || (file?.name ?? invitation);
    prompt.classList.toggle("bad", Boolean(problem));
    zone.classList.toggle("chosen", Boolean(file));
    input.setCustomValidity(problem);
  };
  zone.classList.add("scripted");
  input.addEventListener("change", () => show());
  addEventListener("pageshow", () => show());
  // The whole page takes the drop: after a near miss, the browser would leave it to open the file.
  addEventListener("dragover", (event) => {
    event.preventDefault();
    zone.classList.add("over");
  });
  addEventListener("dragleave", () => zone.classList.remove("over"));
  addEventListener("drop", (event) => {
    zone.classList.remove("over");
    const { files } = event.dataTransfer;
    if (!files.length) return;
    event.preventDefault();
    if (files.length > 1) {
      input.value = "";
      return show(`That was ${files.length} files, so none was taken. Drop one file.`);
    }
    input.files = files;
    show();
    input.form.querySelector("button").focus();
  });
}

// A page that Back restores from memory still has the id of a form that was sent. What is sent from it now is new.
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted) return;
  const id = crypto.getRandomValues(new Uint32Array(4)).join("-");
  for (const input of document.getElementsByName("form_id")) input.value = id;
});

// Browsers offer the clipboard only over HTTPS and on localhost.
for (const button of navigator.clipboard ? document.querySelectorAll("[data-copy]") : []) {
  button.hidden = false;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(button.previousElementSibling.textContent);
    button.firstChild.textContent = "Copied";
  });
}

// The address follows a filter, so that Back and a reload return to the same rows.
addEventListener("htmx:afterRequest", ({ detail }) => {
  if (detail.successful && detail.elt.matches("[data-keeps-address]")) history.replaceState(null, "", detail.xhr.responseURL);
});

htmx.onLoad((content) => {
  const line = content.querySelector?.(".line.first");
  if (line && !location.hash) line.parentElement.scrollTop = line.offsetTop - 60;
});
