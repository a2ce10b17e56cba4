// @ts-check
import { namedFields } from "./fields.js";
import { act, h, numberField } from "./shared.js";

/** @typedef {{ fields: [string, number][], choices: string[], chosen?: string }} Direction */

/**
 * The direction of forward mode: a field for each input's tangent, or a choice among many inputs.
 * @param {object} model
 */
export function directionRow(model) {
  const fields = namedFields((/** @type {string} */ name) =>
    h("label", {}, h("span", { class: "wb-dotted" }, name), "=",
      numberField(`Tangent of ${name}`, (/** @type {number} */ rate) => act(model, "move", { name, rate }))),
  );
  const choice = h("select", { "aria-label": "Input that moves", onchange: () => act(model, "move", { name: choice.value }) });
  const element = h("div", { class: "wb-row", role: "group", "aria-label": "Direction", hidden: true },
    h("span", { class: "wb-muted" }, "Direction"), fields, choice);
  let listed = "";

  /** @param {Direction | null} direction */
  function show(direction) {
    element.hidden = !direction || !(direction.fields.length || direction.choices.length);
    if (!direction) return;
    fields.show(direction.fields);
    choice.hidden = !direction.choices.length;
    if (listed !== String(direction.choices)) {
      listed = String(direction.choices);
      choice.replaceChildren(
        h("option", { value: "", hidden: true }, "as set in Python"),
        ...direction.choices.map((name) => h("option", { value: name }, `along ${name}`)),
      );
    }
    choice.value = direction.chosen ?? "";
  }
  return { element, show };
}
