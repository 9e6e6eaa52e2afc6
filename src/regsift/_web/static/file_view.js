// The ways in which a file arrives, and the controls for reading it.

import { closeFile, isSavedModel, openFile } from "./analysis.js";
import { byId, onFileChosen, onSubmit, say } from "./dom.js";
import { field } from "./fields.js";
import { answerOf } from "./jobs.js";
import { READING, SHEET } from "./options.js";
import { openNewRows } from "./predict.js";
import { isReadable } from "./server.js";
import { showStatus } from "./status.js";
import { state, update, watch } from "./store.js";

const chooser = byId("file");
const open = (file) => file && openFile(file.name, file);

/** The file as it is now. If the browser will not read that unasked, the user chooses it. */
async function readAgain() {
  const { file, content } = state;
  if (file.response || (await isReadable(content))) {
    return openFile(file.name, content, file.response);
  }
  update({ notice: `Choose ${file.name} again, so that the browser may read it as it is now.` });
  chooser.click();
}

/** The numbered first lines of a text file, or "" for any other file. */
async function firstLines(content) {
  const text = await content.slice(0, 4000).text().catch(() => "");
  if (/[\0-\b]/.test(text) || !text.trim()) return "";
  const lines = text.trimEnd().split(/\r\n?|\n/).slice(0, 12);
  return lines.map((line, at) => `${String(at + 1).padStart(2)}  ${line}`).join("\n");
}

byId("choose-file").onclick = () => chooser.click();
onFileChosen(chooser, open);
for (const example of document.querySelectorAll("[data-example]")) {
  example.onclick = () => openFile(example.dataset.example, null, example.dataset.response);
}
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    const [file] = type === "drop" ? event.dataTransfer.files : [];
    const isForModel = state.view === "analyse" && state.panel === "predict";
    if (file && isForModel && !/\.json$/i.test(file.name)) openNewRows(file);
    else open(file);
  });
}
byId("change-file").onclick = () => {
  closeFile();
  byId("choose-file").focus();
};
byId("read-again").onclick = readAgain;
onSubmit(byId("reading-form"), () => {});

byId("sheet").append(field(SHEET, "reading", "read"));
byId("reading-form").append(...READING.map((option) => field(option, "reading", "read")));
showStatus("read", byId("analyse-status"), {
  doing: "Reading the file",
  failure: "This file could not be read as it is.",
});

watch(
  ({ file }) => [file?.name],
  (name) => {
    byId("welcome").hidden = Boolean(name);
    byId("bench").hidden = !name;
    byId("reading-options").open = false;
    byId("reading").open = true;
    byId("file-name").textContent = name ?? "";
    byId("file-name").focus();
  },
);
watch(
  ({ file, read }) => [read.status === "failed", answerOf(read)?.size, file?.response],
  (hasFailed, size, isExample) => {
    const isModel = isSavedModel(state);
    const known = size ? size + (isExample ? ", simulated" : "") : "";
    byId("file-size").textContent = hasFailed ? "Not read yet" : known;
    byId("outcome").hidden = hasFailed || !size;
    for (const id of ["model-form", "reading"]) byId(id).hidden = hasFailed || !size || isModel;
    byId("reading-options").hidden = isModel;
    byId("bench").classList.toggle("saved", isModel);
    if (hasFailed) byId("reading-options").open = true;
  },
);
watch(
  ({ read, content }) => [read.status === "failed" && content],
  async (unread) => say("raw", unread ? await firstLines(unread) : ""),
);
watch(
  ({ notice }) => [notice],
  (notice) => say("notice", notice),
);
