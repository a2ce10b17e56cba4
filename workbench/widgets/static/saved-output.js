// @ts-check
// The page's side of saved_output.py: hide that output while the widget is here, and keep it current.
import { hasKernel, onKernelGone } from "./kernel.js";

/** @typedef {import("./model.js").Model} Model */

const PAUSE_MS = 1000; // drawing the picture occupies the kernel, so it waits for the hand to rest
const ANSWER_MS = 30_000; // how long after an edit a change may still be the kernel's answer to it
const EDITS = ["input", "keydown", "pointerup", "wheel"];
const SAVING = Symbol.for("wb-saving"); // kept on the document, since each widget has its own copy of this module

/** Where the outputs with this marker are in a cell's list. @type {(outputs: any, marker: string) => number[]} */
function placesOf(outputs, marker) {
  const all = Array.from({ length: outputs?.length ?? 0 }, (_, n) => n);
  return all.filter((n) => String(outputs.get(n).data["text/html"]).includes(marker));
}

/**
 * The model of the cell that shows `el` inside another widget. The kernel is not told when a
 * layout is displayed, so only the page can add to its outputs.
 * @type {(notebook: any, el: HTMLElement) => any}
 */
function layoutCell(notebook, el) {
  const cell = el.parentElement?.closest(".jupyter-widgets")?.closest(".jp-Cell");
  const index = cell?.getAttribute("data-windowed-list-index");
  return index ? notebook?.cells?.get(Number(index)) : undefined;
}

/**
 * JupyterLab forgets where a display is when the page is reloaded or the notebook reopened,
 * and then drops the kernel's updates. This writes them into the notebook instead.
 * @param {any} notebook JupyterLab's INotebookModel
 * @param {string} marker
 * @param {Record<string, string>} data
 */
function replaceOutputs(notebook, marker, data) {
  for (const { outputs } of notebook.cells) {
    for (const n of placesOf(outputs, marker)) {
      const isOutdated = String(outputs.get(n).data["text/html"]) !== data["text/html"];
      if (isOutdated) outputs.set(n, { output_type: "display_data", data, metadata: {} });
    }
  }
}

/** @type {(context: any, state: string) => void} */
function noteSave(context, state) {
  const isOwed = context[SAVING] === "owed";
  if (state === "started") return void (context[SAVING] ||= "under way");
  context[SAVING] = "";
  if (isOwed && state === "completed") queueMicrotask(() => saveWhenFree(context));
}

/** JupyterLab takes a save that overlaps another for a change on disk, and asks what to do. @param {any} context */
function saveWhenFree(context) {
  if (context[SAVING]) return void (context[SAVING] = "owed");
  context[SAVING] = "under way";
  context.save().catch(() => {}); // JupyterLab has shown why
}

/**
 * @param {Model} model a whole widget's
 * @param {HTMLElement} el
 * @returns {() => void} what undoes it
 */
export function keepSavedOutput(model, el) {
  const marker = `wb-saved-${model.get("_id")}`;
  const style = document.createElement("style");
  style.textContent = `.${marker}, .jp-OutputArea-child:has(> * > .${marker}) { display: none !important; }`;
  el.append(style);

  const context = model.widget_manager?.context; // the document, in JupyterLab and Notebook 7
  let [timer, revision, savesAgain] = [0, 0, false];
  let [editedAt, savedAt] = [-Infinity, -Infinity];
  const edited = () => void (editedAt = performance.now());
  /** The cell of this widget's layout, once it has the picture. @type {any} */
  let adopted;
  const isCurrent = () => revision === model.get("_revision") && Boolean(adopted || !layoutCell(context?.model, el));
  function ask() {
    clearTimeout(timer);
    if (!isCurrent() && hasKernel(model)) model.send({ action: "save_output" });
  }
  function changed() {
    // A save that came between an edit and its picture is repeated once the picture is here.
    const missedEdit = savedAt >= editedAt && performance.now() - editedAt < ANSWER_MS;
    savesAgain ||= missedEdit && !isCurrent();
    clearTimeout(timer);
    timer = setTimeout(ask, savesAgain ? 0 : PAUSE_MS);
  }
  /** @param {{ saved_output?: Record<string, string>, revision: number }} message */
  function received(message) {
    if (!message.saved_output) return;
    revision = message.revision;
    if (context?.model?.cells) replaceOutputs(context.model, marker, message.saved_output);
    adopted = layoutCell(context?.model, el);
    if (adopted && message.saved_output["image/png"] && !placesOf(adopted.outputs, marker).length) {
      adopted.outputs.add({ output_type: "display_data", data: message.saved_output, metadata: {} });
    }
    if (savesAgain) saveWhenFree(context);
    savesAgain = false;
  }
  /** @type {(sender: unknown, state: string) => void} */
  const saving = (_, state) => {
    noteSave(context, state);
    if (state !== "started") return;
    savedAt = performance.now();
    changed();
  };

  for (const event of EDITS) el.addEventListener(event, edited, { capture: true, passive: true });
  model.on("change:_revision", changed);
  model.on("msg:custom", received);
  context?.saveState?.connect(saving);
  const unwatch = onKernelGone(model, () => clearTimeout(timer));
  changed();
  return () => {
    unwatch();
    // A layout that drops this widget, as `interact` does at each move, must not collect pictures.
    // `outputs.remove` would leave the output in the file.
    if (adopted && !adopted.isDisposed && hasKernel(model)) {
      for (const n of placesOf(adopted.outputs, marker)) adopted.sharedModel.updateOutputs(n, n + 1, []);
    }
    for (const event of EDITS) el.removeEventListener(event, edited, { capture: true });
    clearTimeout(timer);
    model.off("change:_revision", changed);
    model.off("msg:custom", received);
    context?.saveState?.disconnect(saving);
  };
}
