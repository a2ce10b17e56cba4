import { act, h, numberField } from "./shared.js";

/** Fields for the probe and the parameters. */
export function inputFields(model) {
  return namedFields((name) =>
    h("label", {}, `${name} =`, numberField(`Value of ${name}`, (value) => act(model, "set", { name, value }))),
  );
}

/** A row of the fields that `make` gives for each name. `show` takes pairs of a name and a value. */
export function namedFields(make) {
  const element = h("span", { class: "wb-row" });
  let names = "";
  element.show = (given) => {
    const now = JSON.stringify(given.map(([name]) => name));
    if (now !== names) {
      names = now;
      element.replaceChildren(...given.map(([name]) => make(name)));
    }
    element.querySelectorAll("input").forEach((field, index) => field.show(given[index][1]));
  };
  return element;
}
