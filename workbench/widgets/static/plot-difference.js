// @ts-check
// The finite difference's step, and beneath it the plot of its error against that step.
import { paint, projection } from "./canvas.js";
import { legendList, noteLayer } from "./plot-marks.js";
import { h, numberField, update } from "./shared.js";

/** @import { PlotControl } from "./plot-tools.js" */
/** @import { Frame } from "./preview-scene.js" */

/** @type {(plot: PlotControl, redraw: () => void) => { element: HTMLElement, show: (frame: Frame, ink: object) => void, dispose: () => void }} */
export function differencePanel(plot, redraw) {
  const setStep = (/** @type {number} */ step) => plot.set({ difference_step: Number(step.toPrecision(2)) });
  const slider = h("input", { type: "range", step: 0.05, "aria-label": "Step", oninput: () => setStep(10 ** slider.valueAsNumber) });
  const field = numberField("Value of the step", (/** @type {number} */ difference_step) => plot.set({ difference_step }));
  const [legend, notes] = [legendList("Errors of the finite difference"), noteLayer(null)];
  /** @type {ReturnType<typeof projection> | null} */
  let to = null;
  /** @param {PointerEvent} event */
  function drag(event) {
    if (event.type === "pointerdown") canvas.setPointerCapture(event.pointerId);
    if (to && canvas.hasPointerCapture(event.pointerId)) setStep(to.x(Math.min(Math.max(event.offsetX, 0), to.width)));
  }
  const canvas = h("canvas", { role: "img", "aria-label": "Error against the step", onpointerdown: drag, onpointermove: drag });
  const heading = h("div", { class: "wb-row" }, h("label", {}, h("i", {}, "h"), "=", field), legend.element);
  const element = h("div", { class: "wb-difference", hidden: true }, heading, h("div", { class: "wb-paper" }, canvas, notes.element), slider);

  let [width, height] = [0, 0];
  const resized = new ResizeObserver(() => {
    [width, height] = [canvas.clientWidth, canvas.clientHeight];
    update(canvas, { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) });
    if (width) redraw();
  });
  resized.observe(canvas);
  return {
    element,
    dispose: () => resized.disconnect(),
    show({ inset, settings }, ink) {
      update(element, { hidden: !inset });
      const step = plot.pending().difference_step ?? settings.difference_step;
      if (!inset || !width || !step || step < 0) return;
      const [min, max] = inset.x_range.map(Math.log10);
      update(slider, { min, max, value: Math.log10(step), ariaValueText: String(step) });
      field.show(step);
      to = projection(inset.x_range, inset.y_range, width, height, inset.scales);
      paint(canvas, inset, to, ink);
      legend.show(inset);
      notes.show(inset, to);
    },
  };
}
