// @ts-check
// A text area for code: line numbers, marked lines, and Tab and Enter that indent.
import { h } from "./shared.js";

/**
 * What is marked. Lines count from 1. A fault underlines `text`, which follows `before` on its line.
 * @typedef {{ line: number, before?: string, text?: string }} Fault
 * @typedef {{ selected?: number | null, blamed?: number | null, fault?: Fault | null }} LineMarks
 */

const INDENT = "    ";
const OUTDENT = /^( {1,4}|\t)/gm;

/** Type text over the selection. No other way of changing a field leaves its undo working. @param {string} text */
export function insertText(text) {
  document.execCommand(text ? "insertText" : "delete", false, text);
}

/** @type {(field: HTMLTextAreaElement) => number} */
function lineStart({ value, selectionStart }) {
  return selectionStart && value.lastIndexOf("\n", selectionStart - 1) + 1;
}

/** @type {(field: HTMLTextAreaElement, outward: boolean) => void} */
function indent(field, outward) {
  const { value, selectionStart, selectionEnd } = field;
  if (!outward && !value.slice(selectionStart, selectionEnd).includes("\n")) return insertText(INDENT);
  const start = lineStart(field);
  const end = `${value}\n`.indexOf("\n", Math.max(selectionEnd - 1, selectionStart));
  const lines = value.slice(start, end);
  const moved = outward ? lines.replace(OUTDENT, "") : lines.replace(/^(?=.)/gm, INDENT);
  if (moved === lines) return;
  field.setSelectionRange(start, end);
  insertText(moved);
  const caret = Math.max(start, selectionStart + moved.length - lines.length);
  if (selectionStart === selectionEnd) field.setSelectionRange(caret, caret);
  else field.setSelectionRange(start, start + moved.length);
}

/** A new line, indented like this one, and further after an opening brace. @param {HTMLTextAreaElement} field */
export function breakLine(field) {
  const before = field.value.slice(lineStart(field), field.selectionStart);
  insertText(`\n${before.match(/^[ \t]*/)?.[0]}${before.trimEnd().endsWith("{") ? INDENT : ""}`);
}

/**
 * Dress a text area as an editor. Call `show` when its text has been set, or the marks change.
 * With `aria-multiline="false"`, the field is an ordinary line of text, and can still show a fault.
 * @param {HTMLTextAreaElement} field
 * @param {{ mostRows?: number, pick?: (line: number) => void }} options `pick` hears a click on a line's number
 */
export function codeEditor(field, { mostRows = 14, pick } = {}) {
  const numbers = h("div");
  const layer = h("div");
  const gutter = h("div", { class: `wb-gutter${pick ? " wb-picks" : ""}`, "aria-hidden": "true" }, numbers);
  const element = h("div", { class: "wb-code-editor" }, gutter,
    h("div", { class: "wb-text" }, h("div", { class: "wb-underlay", "aria-hidden": "true" }, layer), field));
  const isMultiline = () => field.getAttribute("aria-multiline") !== "false";
  for (const [name, value] of Object.entries({ spellcheck: "false", wrap: "off", autocapitalize: "off", autocomplete: "off" })) {
    field.setAttribute(name, value);
  }

  function follow() {
    numbers.style.translate = layer.style.translate = `0 ${-field.scrollTop}px`;
    layer.style.textIndent = `${-field.scrollLeft}px`;
  }
  field.addEventListener("scroll", follow);
  numbers.addEventListener("click", (/** @type {MouseEvent} */ { target }) => {
    if (target instanceof HTMLElement && target !== numbers) pick?.(Number(target.textContent));
  });

  // Tab passes through a field that it has only just reached, and leaves after Escape.
  let takesTab = false;
  field.addEventListener("pointerdown", () => (takesTab = true));
  field.addEventListener("blur", () => (takesTab = false));
  field.addEventListener("keydown", (event) => {
    const isCommand = event.ctrlKey || event.metaKey || event.altKey;
    if (!isMultiline() || event.defaultPrevented || event.isComposing || isCommand) return;
    if (event.key === "Enter") breakLine(field);
    else if (event.key === "Tab" && takesTab) indent(field, event.shiftKey);
    else if (event.key === "Escape" && takesTab) takesTab = false;
    else return void (takesTab ||= !["Tab", "Shift", "Escape"].includes(event.key));
    event.preventDefault();
  });

  /** @type {(kind: string, line: number, ...text: (string | HTMLElement)[]) => HTMLElement} */
  function band(kind, line, ...text) {
    numbers.children[line - 1]?.classList.add(kind);
    return h("div", { class: kind, style: `top: calc(${line - 1} * var(--wb-row))` }, ...text);
  }

  return {
    element,
    /** @param {LineMarks} marks */
    show({ selected, blamed, fault }) {
      const count = field.value.split("\n").length;
      field.rows = Math.min(count, mostRows);
      element.classList.toggle("wb-one-line", !isMultiline());
      while (numbers.children.length < count) numbers.append(h("div", {}, `${numbers.children.length + 1}`));
      while (numbers.children.length > count) numbers.lastChild.remove();
      for (const marked of numbers.querySelectorAll("[class]")) marked.removeAttribute("class");
      layer.replaceChildren();
      if (selected && isMultiline()) layer.append(band("wb-selected", selected));
      if (blamed && isMultiline()) layer.append(band("wb-blamed", blamed));
      if (fault) layer.append(band("wb-at-fault", fault.line, fault.before ?? "", fault.text ? h("u", {}, fault.text) : ""));
      follow();
    },
    /** Scroll to a line that is out of sight. The page itself stays where it is. @param {number} line */
    reveal(line) {
      const row = parseFloat(getComputedStyle(field).lineHeight);
      const top = (line - 1) * row;
      const isInSight = top >= field.scrollTop && top + 1.2 * row <= field.scrollTop + field.clientHeight;
      if (!isInSight) field.scrollTop = top - (field.clientHeight - row) / 2;
    },
    caretLine: () => field.value.slice(0, field.selectionStart).split("\n").length,
  };
}
