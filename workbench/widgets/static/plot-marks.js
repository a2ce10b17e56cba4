// @ts-check
// What stands around the canvas and over it as elements, which have names and take the keyboard.
import { reachesPast } from "./preview-ranges.js";
import { h, update } from "./shared.js";

/** @import { Axis } from "./axes.js" */
/** @import { Frame, Line, Mark } from "./preview-scene.js" */
/** @typedef {{ axes: Axis[], width: number, height: number, px: (x: number) => number, py: (y: number) => number }} Projection */

const EDGE = 40; // pixels from the edge of the plot to a label, which leaves room for the probe's arrow
const LABEL_HEIGHT = 26;

/** @param {number} series */
const colourOf = (series) => (series < 0 ? "currentColor" : `var(--wb-series-${series})`);

/** @param {Line} line */
function legendEntry(line) {
  const style = line.dash.length ? (line.dash[0] > 2 ? "dashed" : "dotted") : "solid";
  const swatch = h("span", {
    class: line.is_dots ? "wb-swatch wb-swatch-dot" : "wb-swatch",
    style: `border-top: ${Math.ceil(line.width)}px ${style} ${colourOf(line.series)}; color: ${colourOf(line.series)}; opacity: ${Math.max(line.opacity, 0.3)}`,
  });
  return h("li", {}, swatch, h("span", {}, line.label), " ", h("b", {}, ""));
}

/** @param {string} name */
export function legendList(name) {
  const element = h("ul", { class: "wb-series-key", "aria-label": name });
  let drawn = "";
  /** @param {Frame} frame */
  function show({ lines, caption }) {
    const named = lines.filter((line) => line.label);
    const wanted = JSON.stringify([caption, named.map(({ label, series }) => [label, series])]);
    if (drawn !== wanted) {
      drawn = wanted;
      element.replaceChildren(...named.map(legendEntry));
      if (caption) element.append(h("li", { class: "wb-muted" }, caption));
    }
    named.forEach((line, n) => update(element.children[n].lastChild.firstChild, { data: line.readout }));
  }
  return { element, show };
}

/** Where a mark stands, and an arrow if its point is above or below the plot. @type {(mark: Mark, to: Projection) => [number, number, string]} */
function placeOf({ kind, x, y, until, fault, function: index = 0 }, to) {
  const band = [Math.max(to.px(x), 0), Math.min(to.px(until ?? x), to.width)];
  const px = kind === "undefined" ? (band[0] + band[1]) / 2 : Number.isFinite(x) ? to.px(x) : to.width / 2;
  if (y === null) return [px, to.height - 32 - LABEL_HEIGHT * index, ""];
  const py = Number.isNaN(to.py(y)) ? Infinity : to.py(y); // a log axis has 0 and less far below
  if (!fault || (py >= 0 && py <= to.height)) return [px, Math.min(py, 2 * to.height), ""];
  return py < 0 ? [px, EDGE, " ↑"] : [px, to.height - EDGE, " ↓"];
}

/** Of many such bands, as `x^x` has, one label speaks for all. @type {(a: Mark, b: Mark) => boolean} */
const isBandLike = (a, b) =>
  a.kind === "undefined" && b.kind === "undefined" && a.series === b.series && a.is_nan === b.is_nan && a.function === b.function;

/** @param {((mark: Mark) => void) | null} diagnose none in a saved page */
export function markLayer(diagnose) {
  const element = h("div", { class: "wb-marks" });
  /** @type {Mark[]} */
  let marks = [];
  /** @type {(frame: Frame, to: Projection) => void} */
  function show(frame, to) {
    marks = frame.marks.filter((mark) => mark.label);
    const kinds = String(marks.map((mark) => mark.kind + Boolean(mark.fault)));
    if (element.dataset.kinds !== kinds) {
      element.dataset.kinds = kinds;
      const make = (/** @type {Mark} */ { kind, fault }, /** @type {number} */ n) =>
        h(fault && diagnose ? "button" : "span", {
          class: `wb-mark wb-mark-${kind}${fault ? " wb-mark-fault" : ""}`,
          role: fault && diagnose ? null : "img",
          // The pointer's clicks come through gestures.js, which tells them from drags.
          onclick: (/** @type {MouseEvent} */ event) => fault && !event.detail && diagnose?.(marks[n]),
        });
      element.replaceChildren(...marks.map(make));
    }
    marks.forEach((mark, n) => {
      const shown = element.children[n];
      const alike = marks.filter((other) => isBandLike(other, mark));
      shown.classList.toggle("wb-mark-quiet", alike.length > 2 && mark !== alike[0]);
      const [px, py, arrow] = placeOf(mark, to);
      Object.assign(shown.style, { left: `${px}px`, top: `${py}px`, borderColor: mark.fault ? "" : colourOf(mark.series) });
      const sign = `${mark.series && mark.kind !== "pole" ? "gradient " : ""}${mark.is_nan ? "NaN" : "∞"}${arrow}${diagnose ? " ?" : ""}`;
      shown.textContent = mark.fault && (mark.y === null || arrow) ? sign : "";
      shown.title = mark.label + (mark.fault && diagnose ? ". Click to learn why." : "");
      shown.setAttribute("aria-label", mark.label);
    });
  }
  /** @type {(target: EventTarget | null) => Mark | undefined} */
  const markOf = (target) => marks[[...element.children].indexOf(target)];
  return { element, show, markOf };
}

/** Why the window should be fitted again, if it should. @type {(frame: Frame, to: Projection) => string} */
function cutOff({ fitted, shading, lines, points, kind }, to) {
  if (fitted) return fitted.some((ends, n) => (n || kind === "parametric") && reachesPast(ends, to.axes[n])) ? "A curve leaves the plot." : "";
  const heights = Array.from({ length: shading ? 0 : lines[0].points }, (_, n) => points.getFloat32(8 * n + 4, true));
  const drawn = heights.filter(Number.isFinite);
  if (drawn.length && drawn.every((y) => y > 1)) return "The curve is above the plot.";
  return drawn.length && drawn.every((y) => y < 0) ? "The curve is below the plot." : "";
}

/** What the plot leaves out, in its corner. @param {(() => void) | null} refit */
export function noteLayer(refit) {
  const [words, why] = [h("span"), h("span")];
  const hint = h("div", { hidden: true }, why, h("button", { type: "button", class: "wb-button", onclick: () => refit?.() }, "Refit"));
  const element = h("div", { class: "wb-plot-notes" }, h("div", {}, words), refit && hint);
  /** @type {(frame: Frame, to: Projection) => void} */
  function show(frame, to) {
    update(words, { textContent: [...frame.notes, ...frame.remarks].join(" ") });
    update(words.parentElement, { hidden: !words.textContent });
    update(why, { textContent: refit ? cutOff(frame, to) : "" });
    update(hint, { hidden: !why.textContent });
  }
  return { element, show };
}
