// @ts-check
// The page's own drawing of what views/plot/differences.py draws.
import { axisOf, linspace } from "./axes.js";
import { cut, middle } from "./preview-breaks.js";
import { extent, fit } from "./preview-ranges.js";
import { readout, run } from "./preview-scene.js";

/** @import { Break } from "./preview-breaks.js" */
/** @import { Preview, Scene, Settings } from "./preview-scene.js" */

const STEPS = 320;
const SMALLEST_STEP = 1e-8; // for float32

/**
 * Each operation is rounded to float32.
 * @type {(preview: Preview, settings: Settings, places: number[], steps: number[], isCentral: boolean) => number[]}
 */
function difference(preview, settings, places, steps, isCentral) {
  const [x, h] = [places.map(Math.fround), steps.map(Math.fround)];
  const both = [...x.map((at, n) => at + h[n]), ...x.map((at, n) => (isCentral ? at - h[n] : at))];
  const [y] = run(preview.programs[0], settings, [both]);
  return x.map((_, n) => Math.fround(Math.fround(y[n] - y[x.length + n]) / (isCentral ? 2 * h[n] : h[n])));
}

/** @type {(preview: Preview, settings: Settings, h: number, derivative: number, name: string, series: number) => Scene} */
function errorScene(preview, settings, h, derivative, name, series) {
  const axis = axisOf([Math.min(SMALLEST_STEP, h), Math.max(1, h)], "log");
  const steps = linspace(axis.span, STEPS).map(axis.value);
  const places = Array(STEPS + 1).fill(settings.probe[0]);
  const [forward, central] = [false, true].map((isCentral) =>
    difference(preview, settings, places, [...steps, h], isCentral).map((value) => Math.abs(value - derivative)),
  );
  const gaps = forward.includes(0) ? ["Where the line has a gap, the distance is 0."] : [];
  return {
    axes: ["h", ""],
    scales: ["log", "log"],
    window: [axis.ends, fit(extent(axis, [...forward, ...central], false)).map(axis.value)],
    lines: [
      { style: { ...preview.difference.forward, series }, points: cut(steps, forward, []), readout: readout(forward[STEPS]) },
      { style: preview.difference.central, points: cut(steps, central, []), readout: readout(central[STEPS]) },
    ],
    marks: [],
    notes: Number.isFinite(derivative) ? gaps : ["f′ is not finite at the probe."],
    probe: [h, forward[STEPS]],
    caption: `distance from f′ at ${name} = ${readout(settings.probe[0])}, in float32`,
  };
}

/**
 * The forward difference as a curve, and at the probe its errors as the scene's `inset`.
 * @param {Scene} scene
 * @param {Preview} preview
 * @param {Settings} settings
 * @param {{ x: number[], poles: Break[], derivative: number, series: number }} curve
 */
export function addDifference(scene, preview, settings, { x, poles, derivative, series }) {
  const h = settings.difference_step;
  if (h === null) return;
  const y = difference(preview, settings, [...x, settings.probe[0]], Array(x.length + 1).fill(h), false);
  const places = poles.flatMap((pole) => [0, h].map((shift) => middle(pole) - shift));
  const gaps = places.sort((a, b) => a - b).map((at) => ({ left: [at, NaN], right: [at, NaN] }));
  scene.lines.push({ style: { ...preview.difference.curve, series }, points: cut(x, y, gaps), readout: readout(y[x.length]) });
  if (Number.isFinite(y[x.length])) scene.marks.push({ kind: "dot", x: settings.probe[0], y: y[x.length], series });
  scene.inset = errorScene(preview, settings, h, derivative, scene.axes[0], series);
}
