// @ts-check
// The whole bench: each view's module, mounted over its slice of the one model.
import bar from "./bar.js";
import comparison from "./comparison.js";
import compose from "./compose.js";
import derivatives from "./derivatives.js";
import fit from "./fit.js";
import graph from "./graph.js";
import { attachToHost } from "./host.js";
import { slice } from "./model.js";
import plot from "./plot.js";
import shader from "./shader.js";
import { h, put } from "./shared.js";
import sliders from "./sliders.js";
import surface from "./surface.js";

/** @typedef {import("./model.js").Model} Model */
/** @typedef {{ render: (context: { model: Model, el: HTMLElement }) => () => void }} ViewModule */

/** @type {Record<string, ViewModule>} */
const CONTROLS = { Formula: bar, Derivatives: derivatives, Sliders: sliders, Fit: fit, Compose: compose };
/** @type {Record<string, ViewModule>} */
const TABS = { Plot: plot, Graph: graph, Shader: shader, Compare: comparison };

/**
 * A row of tabs, which is one stop for the Tab key. The arrows, Home and End move within it.
 * @param {string[]} names
 * @param {(name: string) => void} choose
 */
function tabList(names, choose) {
  /** @type {(event: KeyboardEvent, at: number) => void} */
  const pressed = (event, at) => {
    const to = { ArrowLeft: at - 1, ArrowRight: (at + 1) % names.length, Home: 0, End: -1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    tabs.at(to)?.focus();
    tabs.at(to)?.click();
  };
  /** @type {HTMLElement[]} */
  const tabs = names.map((name, at) => {
    const tab = h("button", { type: "button", role: "tab" }, name);
    tab.addEventListener("click", () => choose(name));
    tab.addEventListener("keydown", (/** @type {KeyboardEvent} */ event) => pressed(event, at));
    return tab;
  });
  /** @param {string} chosen */
  function show(chosen) {
    tabs.forEach((tab, at) => {
      tab.setAttribute("aria-selected", String(names[at] === chosen));
      tab.tabIndex = names[at] === chosen ? 0 : -1;
    });
  }
  return { element: h("div", { class: "wb-tabs", role: "tablist", "aria-label": "Views" }, tabs), show };
}

/** @type {ViewModule["render"]} */
function render({ model, el }) {
  const root = h("div", { class: "wb wb-bench" });
  el.classList.add("wb-wide");
  el.append(root);
  /** @type {(() => void)[]} */
  const cleanups = [attachToHost(model, el).detach];
  const tabs = tabList(Object.keys(TABS), (name) => put(model, "tab", name));
  const tabRow = h("div", { class: "wb-tab-row" }, tabs.element);
  /** @type {(name: string, module: ViewModule, place: HTMLElement) => void} */
  function mountView(name, module, place) {
    cleanups.push(module.render({ model: slice(model, name), el: place }));
    tabRow.append(...place.querySelectorAll(".wb-busy")); // where its words cover no control
  }

  for (const [name, module] of Object.entries(CONTROLS)) mountView(name, module, root.appendChild(h("div")));
  /** @type {Record<string, HTMLElement>} */
  const panels = {};
  for (const name of Object.keys(TABS)) panels[name] = h("div", { role: "tabpanel", "aria-label": name });
  root.append(tabRow, ...Object.values(panels));
  root.append(panels.Plot); // last, since it may stand beneath another

  function showTab() {
    const [tab, isBeneath] = [model.get("tab"), model.get("_plot_is_beneath")];
    tabs.show(tab);
    panels.Plot.classList.toggle("wb-beneath", isBeneath && tab !== "Plot");
    for (const [name, panel] of Object.entries(panels)) {
      panel.hidden = name !== tab && !(name === "Plot" && isBeneath);
      if (panel.hidden || panel.firstChild) continue;
      if (name === "Plot") mountView("Surface", surface, panel); // it shows only with three variables
      mountView(name, TABS[name], panel);
    }
  }
  for (const event of ["change:tab", "change:_plot_is_beneath"]) {
    model.on(event, showTab);
    cleanups.push(() => model.off(event, showTab));
  }
  showTab();
  return () => cleanups.forEach((cleanup) => cleanup());
}

export default { render };
