// The drop zone. Without this file, its input still takes a file, a zip or several files.
"use strict";

const MAX_SENT = 1000; // The server reads no more files from one form.

// A folder may hold an environment and a data set, so only files that could be the lab's are sent. The server chooses.
function folderFilter({ names, foreign, environmentMarks, environmentFolders }) {
  const widened = (glob) => glob.split(/\[[^\]]*\]|[*?]/).map((text) => text.replace(/[^\w]/g, "\\$&")).join(".*");
  const wanted = new RegExp(`^(${names.map(widened).join("|")})$`, "i");
  const isForeign = (name) => name.startsWith(".") || foreign.includes(name);
  const keep = (files) => {
    const environments = new Set();
    for (const { parts } of files) {
      const mark = parts.findIndex((part) => environmentMarks.includes(part));
      if (mark >= 0) environments.add(parts.slice(0, mark).join("/"));
    }
    const isInEnvironment = (parts) =>
      parts.some((part, index) => environmentFolders.includes(part) && environments.has(parts.slice(0, index).join("/")));
    return files.filter(({ parts }) => parts.length === 1 || (wanted.test(parts.at(-1)) && !parts.some(isForeign) && !isInEnvironment(parts)));
  };
  return { isForeign, keep };
}

// Each file at or below a dropped entry, as the parts of its path and a way to open it.
async function listDropped(entry, filter, above = []) {
  const parts = [...above, entry.name];
  if (entry.isFile) return [{ parts, open: () => new Promise((resolve, reject) => entry.file(resolve, reject)) }];
  if (filter.isForeign(entry.name)) return [];
  const reader = entry.createReader();
  const found = [];
  // A reader gives a hundred entries at a time.
  for (let batch; (batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) {
    for (const child of batch) found.push(await listDropped(child, filter, parts));
  }
  return found.flat();
}

function listChosen(files) {
  return [...files].map((file) => ({ parts: (file.webkitRelativePath || file.name).split("/"), open: async () => file }));
}

for (const zone of document.querySelectorAll(".drop")) {
  const input = zone.querySelector("input");
  const prompt = zone.querySelector("[data-prompt]");
  const invitation = prompt.textContent;
  const filter = folderFilter(JSON.parse(zone.dataset.filter));

  const show = (refusal = "") => {
    const files = [...input.files];
    const size = files.reduce((sum, file) => sum + file.size, 0);
    const problem = refusal || (size > Number(zone.dataset.maxBytes) ? zone.dataset.tooLarge : "");
    const names = files.slice(0, 4).map((file) => file.name).join(", ") + (files.length > 4 ? ` and ${files.length - 4} more` : "");
    prompt.textContent = problem || names || invitation;
    prompt.classList.toggle("bad", Boolean(problem));
    zone.classList.toggle("chosen", files.length > 0);
    input.setCustomValidity(problem);
  };

  const take = async (listing) => {
    input.value = "";
    show();
    prompt.textContent = "Reading the files…";
    try {
      const files = filter.keep(await listing);
      if (!files.length) return show("That folder has none of the lab’s files.");
      if (files.length > MAX_SENT) return show(`That is over ${MAX_SENT} files. Drop only the folder with your own code.`);
      if (!input.multiple && files.length > 1 && files.every(({ parts }) => parts.length === 1)) {
        return show(`That was ${files.length} files, so none was taken. Drop one file.`);
      }
      const named = new DataTransfer();
      for (const { parts, open } of files) named.items.add(new File([await open()], parts.join("/")));
      input.files = named.files;
    } catch {
      return show("The browser could not read that. Make a zip of it, and drop that.");
    }
    show();
    input.form.querySelector("button:not([type=button])").focus();
  };

  const pdf = input.form.elements.pdf;
  const checkPdf = () => pdf.setCustomValidity(pdf.files[0]?.size > Number(zone.dataset.maxPdfBytes) ? zone.dataset.pdfTooLarge : "");
  pdf?.addEventListener("change", checkPdf);
  // One PDF among what is dropped is the report. Gives the other files.
  const withoutPdf = (files) => {
    const reports = pdf ? files.filter((file) => /\.pdf$/i.test(file.name)) : [];
    if (reports.length !== 1) return files;
    const report = new DataTransfer();
    report.items.add(reports[0]);
    pdf.files = report.files;
    checkPdf();
    return files.filter((file) => file !== reports[0]);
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
    const { files, items } = event.dataTransfer;
    if (!files.length) return;
    event.preventDefault();
    const entries = [...items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
    const code = withoutPdf([...files]);
    if (!entries.some((entry) => entry.isDirectory)) return code.length && take(listChosen(code));
    take(Promise.all(entries.map((entry) => listDropped(entry, filter))).then((lists) => lists.flat()));
  });

  // An input chooses either files or a folder, and one in the form would send everything in that folder.
  for (const button of input.form.querySelectorAll("[data-choose-folder]")) {
    const chooser = Object.assign(document.createElement("input"), { type: "file", webkitdirectory: true });
    chooser.addEventListener("change", () => take(listChosen(chooser.files)));
    button.hidden = false;
    button.addEventListener("click", () => {
      chooser.value = "";
      chooser.click();
    });
  }
}
