// A draft that could not be saved must not look saved. Without this file, the form's buttons still save it.
"use strict";

addEventListener("htmx:afterRequest", ({ detail }) => {
  if (detail.successful) return;
  const warning = document.createElement("strong");
  warning.className = "bad";
  warning.textContent = "Not saved. Keep this page open, and press “Save the draft”.";
  detail.target.replaceChildren(warning);
});

// The mark of an earlier refusal no longer holds once the answer is retyped.
addEventListener("input", ({ target }) => target.removeAttribute("aria-invalid"));
