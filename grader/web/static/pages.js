// Conveniences only: every page works without this file.
"use strict";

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
  if (!line || (location.hash && content === document.body)) return;
  const pane = line.closest(".files") ?? line.parentElement;
  pane.scrollTop += line.getBoundingClientRect().top - pane.getBoundingClientRect().top - 60;
});
