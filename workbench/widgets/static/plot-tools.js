// @ts-check
// The controls beneath the plot. Each is hidden until it applies.
import { withEnd } from "./axes.js";
import { act, button, download, h, numberField, update } from "./shared.js";

/** @import { Model } from "./model.js" */
/** @import { Frame, Settings } from "./preview-scene.js" */
/**
 * @typedef {object} PlotControl what plot.js lets its controls do
 * @property {(settings: Partial<Settings>) => void} set
 * @property {() => Partial<Settings>} pending
 * @property {() => number[]} point the probe
 */
/** @typedef {{ element: HTMLElement, show: (frame: Frame, now: Settings) => void }} Tool */

const FIRST_STEP = 0.1; // large enough to set the finite difference apart from the derivative
const SLIDER_STEPS = 200;

/** @type {(name: string, changed: (checked: boolean) => void) => [HTMLElement, HTMLInputElement]} */
function checkbox(name, changed) {
  const box = h("input", { type: "checkbox", onchange: () => changed(box.checked) });
  return [h("label", {}, box, name), box];
}

/** @type {(...children: any[]) => HTMLElement} */
const row = (...children) => h("span", { class: "wb-row" }, ...children);

/** A field for each variable, and a slider for the one that no axis shows. @type {(plot: PlotControl) => Tool} */
function probeTool(plot) {
  const moveTo = (/** @type {number} */ axis) => (/** @type {number} */ value) =>
    plot.set({ probe: plot.point().map((old, n) => (n === axis ? value : old)) });
  const slice = h("input", { type: "range", hidden: true, "aria-label": "Slice", oninput: () => moveTo(2)(slice.valueAsNumber) });
  const along = h("input", { type: "range", "aria-label": "Along the curve", oninput: () => moveTo(0)(along.valueAsNumber) });
  let t_range = [0, 1];
  /** @type {(side: number, end: number) => void} */
  function moveEnd(side, end) {
    const ends = withEnd(t_range, side, end);
    plot.set({ t_range: ends, probe: [Math.min(Math.max(plot.point()[0], ends[0]), ends[1])] });
  }
  const ends = ["Start of the curve", "End of the curve"].map((name, side) =>
    numberField(name, (/** @type {number} */ end) => moveEnd(side, end), { class: "wb-number wb-end", title: name }),
  );
  const [probe, range] = [row(), h("span", { class: "wb-track", hidden: true }, ends[0], along, ends[1])];
  /** @type {any[]} */
  let fields = [];
  return {
    element: row(probe, slice, range),
    show({ variables, kind, x_range }, now) {
      if (probe.dataset.names !== String(variables)) {
        probe.dataset.names = String(variables);
        fields = variables.map((name, axis) => numberField(`Probe ${name}`, moveTo(axis)));
        probe.replaceChildren(...variables.map((name, n) => h("label", {}, h("i", {}, name), "=", fields[n])));
      }
      plot.point().forEach((value, n) => fields[n]?.show(value));
      update(slice, { hidden: variables.length < 3 });
      update(range, { hidden: kind !== "parametric" });
      if (!slice.hidden) {
        const reach = Number(((x_range[1] - x_range[0]) / 2).toPrecision(1));
        update(slice, { min: -reach, max: reach, step: (reach / 100).toPrecision(1) });
        slice.value = plot.point()[2];
      }
      t_range = now.t_range;
      const step = 10 ** Math.floor(Math.log10((t_range[1] - t_range[0]) / SLIDER_STEPS));
      update(along, { min: t_range[0], max: t_range[1], step: step.toPrecision(1), value: plot.point()[0] });
      ends.forEach((field, side) => field.show(t_range[side]));
    },
  };
}

/** @type {(model: Model, plot: PlotControl) => Tool} */
function derivativeTool(model, plot) {
  const order = h("select", { "aria-label": "Derivatives", onchange: () => plot.set({ order: +order.value }) });
  const menu = h("label", {}, "Derivatives", order);
  const [taylor, taylorBox] = checkbox("Taylor", (taylor) => plot.set({ taylor }));
  const [gradient, gradientBox] = checkbox("Gradient", (checked) => plot.set({ order: Number(checked) }));
  return {
    element: row(menu, taylor, gradient),
    show({ kind }, now) {
      // A saved page has only the derivatives that its shader computes.
      const computed = model.get("is_saved") ? (model.get("preview").programs?.[0].rows ?? 1) - 1 : 4;
      const highest = Math.max(kind === "parametric" ? Math.min(computed, 2) : computed, now.order);
      while (order.length <= highest) order.append(h("option", {}, String(order.length)));
      update(order, { length: highest + 1, value: now.order });
      update(taylorBox, { checked: now.taylor, disabled: computed < 2 });
      update(gradientBox, { checked: now.order > 0 });
      update(menu, { hidden: kind !== "curves" && kind !== "parametric" });
      update(taylor, { hidden: kind !== "curves" });
      update(gradient, { hidden: kind !== "landscape" });
    },
  };
}

/** @type {(plot: PlotControl) => Tool} */
function optimiserTool(plot) {
  const rate = numberField("Learning rate", (/** @type {number} */ learning_rate) => plot.set({ learning_rate }));
  const hint = h("span", { class: "wb-muted" }, "Click to start optimisers");
  const running = row(h("label", {}, "Rate", rate), button("Clear paths", () => plot.set({ start: null })));
  const element = row(hint, running);
  return {
    element,
    show({ kind, settings }, now) {
      rate.show(now.learning_rate);
      update(element, { hidden: kind !== "landscape" });
      update(running, { hidden: !settings.start });
      update(hint, { hidden: Boolean(settings.start) });
    },
  };
}

/** A row that a button opens. It opens by itself when something in it comes into use. @type {(model: Model, plot: PlotControl) => Tool & { opener: HTMLElement }} */
function moreTool(model, plot) {
  const scale = (/** @type {boolean} */ isLog) => (isLog ? "log" : "linear");
  const [x, xBox] = checkbox("Log x", (checked) => plot.set({ x_scale: scale(checked) }));
  const [y, yBox] = checkbox("Log y", (checked) => plot.set({ y_scale: scale(checked) }));
  const [difference, differenceBox] = checkbox("Finite difference", (checked) => plot.set({ difference_step: checked ? FIRST_STEP : null }));
  // The kernel chooses the window for a new scale, and a saved page has none.
  const element = h("div", { class: "wb-row wb-tools", hidden: true }, model.get("is_saved") ? [] : [x, y], difference);
  const open = (/** @type {boolean} */ isOpen) => ((element.hidden = !isOpen), opener.setAttribute("aria-expanded", isOpen));
  const opener = button("More", () => open(element.hidden), { "aria-label": "More to plot", "aria-expanded": "false" });
  let wasInUse = false;
  return {
    element,
    opener,
    show({ kind }, now) {
      update(xBox, { checked: now.x_scale === "log" });
      update(yBox, { checked: now.y_scale === "log" });
      update(differenceBox, { checked: now.difference_step !== null });
      update(difference, { hidden: kind !== "curves" });
      update(opener, { hidden: Boolean(model.get("is_saved")) && kind !== "curves" });
      const isInUse = [xBox, yBox, differenceBox].some((box) => box.checked && box.isConnected && !box.parentElement?.hidden);
      if (isInUse && !wasInUse) open(true);
      wasInUse = isInUse;
    },
  };
}

/** @type {(model: Model, listen: Model["on"]) => HTMLElement[]} */
function saveButtons(model, listen) {
  let awaited = "";
  listen("msg:custom", ({ file }, buffers) => {
    if (!awaited || !file?.endsWith(`.${awaited}`)) return;
    awaited = "";
    download(file, new Blob(buffers));
  });
  return ["png", "svg", "html"].map((kind) => {
    const name = `Save as ${kind.toUpperCase()}`;
    return button(kind.toUpperCase(), () => ((awaited = kind), act(model, "save", { kind })), { "aria-label": name, title: name });
  });
}

/** @type {(model: Model, listen: Model["on"], plot: PlotControl) => { elements: HTMLElement[], show: (frame: Frame) => void }} */
export function toolbar(model, listen, plot) {
  const tools = [probeTool(plot), derivativeTool(model, plot), optimiserTool(plot)];
  const more = moreTool(model, plot);
  const saves = model.get("is_saved") ? [] : h("span", { class: "wb-saves" }, saveButtons(model, listen));
  const bar = h("div", { class: "wb-row wb-tools" }, tools.map((tool) => tool.element), more.opener, saves);
  return {
    elements: [bar, more.element],
    show: (frame) => [...tools, more].forEach((tool) => tool.show(frame, { ...frame.settings, ...plot.pending() })),
  };
}
