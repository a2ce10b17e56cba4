// @ts-check
// The data's row: how many points there are, the Fit button, and its report.
import { act, button, h, mount } from "./shared.js";

/** @param {{ model: import("./model.js").Model, el: HTMLElement }} context */
function render({ model, el }) {
  const view = mount(model, el, "wb-fit");
  const summary = h("span", { class: "wb-muted" });
  const fit = button("Fit", () => act(model, "fit"), { title: "Move the sliders to least squares" });
  const report = h("div", { role: "status", "aria-label": "Fit" });
  const clear = button("Remove data", () => act(model, "clear"));
  view.root.append(h("div", { class: "wb-row" }, fit, summary, clear), report);

  view.watch("shown", () => {
    const shown = model.get("shown");
    el.hidden = !shown.summary;
    summary.textContent = [shown.summary, shown.obstacle].filter(Boolean).join(" ");
    fit.disabled = Boolean(shown.obstacle);
    report.innerHTML = shown.report ?? ""; // Python has escaped the user's text
  });
  return view.dispose;
}

export default { render };
