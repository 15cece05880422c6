// Conveniences only: every page works without this file.
"use strict";

for (const zone of document.querySelectorAll(".drop")) {
  const input = zone.querySelector("input");
  const prompt = zone.querySelector("[data-prompt]");
  const invitation = prompt.textContent;
  const show = () => {
    const [file] = input.files;
    const tooLarge = file?.size > Number(zone.dataset.maxBytes);
    prompt.textContent = tooLarge ? zone.dataset.tooLarge : (file?.name ?? invitation);
    prompt.classList.toggle("bad", tooLarge);
    zone.classList.toggle("chosen", Boolean(file));
    input.setCustomValidity(tooLarge ? zone.dataset.tooLarge : "");
  };
  zone.classList.add("scripted");
  input.addEventListener("change", show);
  addEventListener("pageshow", show);
  // The whole page takes the drop: after a near miss, the browser would leave it to open the file.
  addEventListener("dragover", (event) => {
    event.preventDefault();
    zone.classList.add("over");
  });
  addEventListener("dragleave", () => zone.classList.remove("over"));
  addEventListener("drop", (event) => {
    zone.classList.remove("over");
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    const first = new DataTransfer();
    first.items.add(event.dataTransfer.files[0]);
    input.files = first.files;
    show();
    input.form.querySelector("button").focus();
  });
}

// Browsers offer the clipboard only over HTTPS and on localhost.
for (const button of navigator.clipboard ? document.querySelectorAll("[data-copy]") : []) {
  button.hidden = false;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(button.previousElementSibling.textContent);
    button.firstChild.textContent = "Copied";
  });
}

htmx.onLoad((content) => {
  const line = content.querySelector?.(".line.first");
  if (line && !location.hash) line.parentElement.scrollTop = line.offsetTop - 60;
});
