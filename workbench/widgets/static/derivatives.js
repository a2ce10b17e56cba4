// @ts-check
// The derivatives under the formula. See derivatives.py for who asks, and when.
import { act, button, copyText, h, mount } from "./shared.js";

/**
 * @typedef {{ name: string, mathml: string, text: string, latex: string, python: string }} Written
 * @typedef {Written | { reason: string }} Entry
 */

const PAUSE_MS = 200;
/** @type {[string, "text" | "latex" | "python"][]} */
const FORMS = [
  ["Text", "text"],
  ["LaTeX", "latex"],
  ["Python", "python"],
];

/**
 * One derivative, with the actions that appear under the pointer or the focus.
 * @param {Entry} entry
 * @param {() => void} [load] a saved page has no bench to put it on
 */
export function entryElement(entry, load) {
  if ("reason" in entry) return h("span", { class: "wb-muted" }, entry.reason);
  const typeset = h("div", { class: "wb-derivative-math", tabindex: 0 });
  typeset.innerHTML = entry.mathml; // made by our typesetter, which escapes the user's text
  const copies = FORMS.map(([label, form]) => {
    /** @type {HTMLElement} */
    const copy = button(label, () => copyText(entry[form], copy), { "aria-label": `Copy ${entry.name} as ${label}` });
    return copy;
  });
  const actions = h(
    "div",
    { class: "wb-row wb-derivative-actions" },
    h("span", { class: "wb-muted" }, "Copy"),
    copies,
    load && button("Put on the bench", load, { "aria-label": `Put ${entry.name} on the bench` }),
  );
  const element = h("div", { class: "wb-derivative", role: "group", "aria-label": entry.name }, typeset, actions);
  function keepInside() {
    const room = element.parentElement.getBoundingClientRect().right - element.getBoundingClientRect().left;
    actions.style.left = `${Math.min(0, room - actions.offsetWidth)}px`;
  }
  for (const event of ["pointerenter", "focusin"]) element.addEventListener(event, keepInside);
  return element;
}

/** @param {{ model: import("./model.js").Model, el: HTMLElement }} context */
function render({ model, el }) {
  const view = mount(model, el, "wb-derivatives");
  let timer = 0;
  let drawn = 0;

  function draw() {
    const [question, answer] = [model.get("question"), model.get("answer")];
    const isAnswered = answer.id === question.id;
    el.hidden = !question.applies;
    // What is out of date keeps its room, so that the plot does not jump as one types.
    view.root.classList.toggle("wb-unanswered", !isAnswered || question.has_typo);
    clearTimeout(timer);
    if (question.applies && !isAnswered) timer = window.setTimeout(() => act(model, "write"), PAUSE_MS);
    if (!isAnswered || drawn === answer.id) return;
    drawn = answer.id;
    /** @type {Entry[]} */
    const entries = answer.entries;
    view.root.replaceChildren(
      ...entries.map((entry, index) => entryElement(entry, () => act(model, "load", { id: answer.id, index }))),
    );
  }
  view.watch(["question", "answer"], draw);
  view.cleanups.push(() => clearTimeout(timer));
  return view.dispose;
}

export default { render };
