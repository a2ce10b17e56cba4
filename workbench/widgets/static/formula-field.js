// @ts-check
// Where the formula is typed: one line, which grows into an editor for GLSL or for several lines.
import { breakLine, codeEditor, insertText } from "./editor.js";
import { h } from "./shared.js";

/** @import { Fault } from "./editor.js" */
/** @typedef {{ selected: number | null, blamed: number | null }} Lines */
/** @typedef {{ formula: string, python: string, is_current: boolean, is_glsl: boolean, typo: Fault | null, lines: Lines }} Shown */

const PLACEHOLDER = "Type a function of x, or of x and y, or paste GLSL";
const RUN_PAUSE_MS = 1500; // keys closer together than this are undone together
const CODE_PAUSE_MS = 350; // a program is read when the typing pauses
const GOES_ON = /[{;]\s*$|^\s*(#|\/\/)/; // a line after which Enter starts another
const UNMARKED = { selected: null, blamed: null };

/**
 * @param {{ send: (typed: string, run: string) => void, pick: (line: number) => void, isSending: () => boolean }} kernel
 * @param {(() => void)[]} cleanups
 */
export function formulaField({ send, pick, isSending }, cleanups) {
  /** @type {HTMLTextAreaElement} */
  const field = h("textarea", { "aria-label": "Formula", "aria-multiline": "false", rows: 1 });
  const editor = codeEditor(field, { pick });
  /** @type {Shown} */
  let shown;
  /** @type {Record<string, number | null | undefined>} */
  let revealed = {};
  let [run, typedAt, timer, isPasting, hasOwnUndo] = ["", -Infinity, 0, false, false];
  const isMultiline = () => field.value.includes("\n") || shown.is_glsl;
  const isTyping = () => timer > 0 || isSending();
  cleanups.push(() => clearTimeout(timer));

  function flush() {
    clearTimeout(timer);
    timer = 0;
    send(field.value, run);
  }

  function mark() {
    field.setAttribute("aria-multiline", String(isMultiline()));
    if (isTyping()) return editor.show({});
    const lines = shown.is_current ? shown.lines : UNMARKED;
    editor.show({ ...lines, fault: shown.typo });
    // A fault does not pull the view away from the line that is being typed.
    const isEditing = field.matches(":focus") && !isPasting;
    const wanted = { fault: isEditing ? null : shown.typo?.line, ...lines };
    for (const [kind, line] of Object.entries(wanted)) if (line && line !== revealed[kind]) editor.reveal(line);
    revealed = wanted;
  }

  field.addEventListener("input", (event) => {
    isPasting = /** @type {InputEvent} */ (event).inputType === "insertFromPaste";
    if (isPasting || event.timeStamp - typedAt > RUN_PAUSE_MS) run = Math.random().toString(36).slice(2);
    typedAt = event.timeStamp;
    hasOwnUndo ||= isMultiline();
    clearTimeout(timer);
    if (isMultiline() && !isPasting) timer = setTimeout(flush, CODE_PAUSE_MS);
    else flush();
    mark();
  });
  field.addEventListener("blur", () => timer > 0 && flush());
  field.addEventListener("paste", (event) => {
    const text = event.clipboardData?.getData("text") ?? "";
    if (isMultiline() || !text.includes("\n") || text.trim().includes("\n")) return;
    event.preventDefault(); // one line, copied with its end
    insertText(text.trim());
  });
  field.addEventListener("keydown", (event) => {
    const isCommand = event.ctrlKey || event.metaKey;
    if (isCommand && hasOwnUndo && /^[zy]$/i.test(event.key)) event.stopPropagation();
    if (event.key !== "Enter" || event.isComposing || event.defaultPrevented) return;
    if (isMultiline() && isCommand) {
      event.preventDefault();
      if (timer > 0) flush();
      pick(editor.caretLine());
    } else if (!isCommand && !event.shiftKey && !event.altKey) {
      event.preventDefault();
      if (GOES_ON.test(field.value.slice(0, field.selectionStart))) breakLine(field);
    }
  });

  return {
    element: editor.element,
    /** @param {Shown} now */
    show(now) {
      shown = now;
      const text = shown.formula.replace(/\r\n?/g, "\n"); // as a text area holds it
      if (!isTyping() && field.value !== text) [field.value, hasOwnUndo, isPasting] = [text, false, true];
      field.placeholder = shown.python || PLACEHOLDER;
      field.setAttribute("aria-invalid", String(!shown.is_current));
      mark();
    },
  };
}
