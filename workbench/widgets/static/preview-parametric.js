// @ts-check
// The page's own drawing of what views/plot/parametric.py draws, at the same points.
import { axisOf, linspace, roundStep } from "./axes.js";
import { arrowStrokes, onScreen } from "./preview-arrows.js";
import { findBreaks, middle } from "./preview-breaks.js";
import { addData } from "./preview-data.js";
import { extent, fit, heldOrFitted } from "./preview-ranges.js";
import { faultWords, notPositive, readout, run, sortedFinite } from "./preview-scene.js";

/** @import { Mark, Preview, Range, Scene, Settings } from "./preview-scene.js" */

const POINTS = 2047;
const HEAD = 0.012; // of the plot's width
const LONGEST = 1.25; // an arrow, over the curve's size
const PLAIN = axisOf([0, 1], "linear");

/** @type {(vector: Float32Array[], size: number, hasPole: boolean) => number} */
function arrowFactor([u, v], size, hasPole) {
  const lengths = sortedFinite(Float64Array.from(u.subarray(0, POINTS), (each, n) => Math.hypot(each, v[n])));
  const usual = lengths[Math.floor(lengths.length * (hasPole ? 0.5 : 0.9))];
  return !usual || !size || (usual / size >= 0.05 && usual / size <= LONGEST) ? 1 : roundStep((0.25 * size) / usual);
}

/** What is not given is fitted, with one scale for both axes. @type {(columns: number[][], hasPole: boolean, settings: Settings) => Range[]} */
function fittedWindow(columns, hasPole, { x_range, home, x_scale, y_scale, aspect }) {
  const axes = [axisOf(x_range, x_scale), axisOf([1, 10], y_scale)];
  let [across, up] = axes.map((axis, n) => fit(extent(axis, columns[n], hasPole)));
  const isGiven = String(x_range) !== String(home);
  if (isGiven) across = axes[0].span;
  if (x_scale === y_scale) {
    const width = Math.max(across[1] - across[0], isGiven ? 0 : (up[1] - up[0]) / aspect);
    /** @type {(span: Range, length: number) => Range} */
    const centred = ([lo, hi], length) => [(lo + hi - length) / 2, (lo + hi + length) / 2];
    [across, up] = [centred(across, width), centred(up, width * aspect)];
  }
  return [isGiven ? x_range : across.map(axes[0].value), up.map(axes[1].value)];
}

/** @type {(t: number[], rows: Float32Array[][], name: string) => Mark[]} */
function faults(t, rows, name) {
  /** @type {(row: number, n: number) => boolean} */
  const isGood = (row, n) => Number.isFinite(rows[row][0][n] + rows[row][1][n]);
  return rows.slice(0, 2).flatMap((pair, series) => {
    const bad = t.map((_, n) => n).filter((n) => !isGood(series, n) && (!series || isGood(0, n)));
    if (!bad.length) return [];
    const index = bad[bad.length >> 1];
    const is_nan = pair.some((values) => Number.isNaN(values[index]));
    const [x, y] = series ? rows[0].map((values) => values[index]) : [NaN, null];
    const label = `${faultWords(series, is_nan)} at ${name} = ${readout(t[index])}`;
    return [{ kind: "nan", x: x ?? NaN, y, series, label, fault: [t[index]], is_nan }];
  });
}

/** @type {(preview: Preview, settings: Settings, variables: string[], held: Range[] | null) => Scene} */
export function parametricScene(preview, settings, variables, held) {
  const { t_range, x_scale, y_scale, aspect } = settings;
  const t = linspace(t_range, POINTS);
  const both = preview.programs.map((shader) => run(shader, settings, [[...t, settings.probe[0]]]));
  const rows = both[0].slice(0, Math.min(settings.order, 2) + 1).map((row, order) => [row, both[1][order]]);

  const curve = rows[0].map((values) => Array.from(values.subarray(0, POINTS)));
  let hasPole = rows[0].some((values) => values.some((value) => Math.abs(value) === Infinity));
  preview.programs.forEach((shader, axis) => {
    const sample = (/** @type {number[]} */ at) => run(shader, settings, [at]);
    for (const { kind, ...sides } of findBreaks(sample, t, [rows[0][axis].subarray(0, POINTS)])) {
      if (kind !== "edge") curve[axis][Math.round((POINTS - 1) * axisOf(t_range, "linear").fraction(middle(sides)))] = NaN;
      hasPole ||= kind === "pole";
    }
  });
  t.forEach((_, n) => Number.isFinite(curve[0][n] + curve[1][n]) || (curve[0][n] = curve[1][n] = NaN));

  const size = Math.max(...curve.map((values) => extent(PLAIN, values, hasPole)).map(([lo, hi]) => hi - lo || 0));
  const factors = rows.slice(1).map((vector) => arrowFactor(vector, size, hasPole));
  /** @type {(axis: number) => number[]} */
  const tips = (axis) =>
    rows.slice(1).flatMap(([u, v], n) =>
      curve[axis].map((value, at) => (factors[n] * Math.hypot(u[at], v[at]) <= LONGEST * size ? value + factors[n] * [u, v][axis][at] : NaN)),
    );
  const columns = curve.map((values, axis) => [
    ...values,
    ...(hasPole ? [] : tips(axis)),
    ...(preview.data?.columns[axis] ?? []),
  ]);
  const fitted = settings.y_range ? null : fittedWindow(columns, hasPole, settings);
  const window = fitted ? heldOrFitted(fitted, held, settings) : [settings.x_range, settings.y_range ?? []];
  const scales = [x_scale, y_scale];
  const screen = { axes: window.map((ends, n) => axisOf(ends, scales[n])), aspect };

  const [here, ...vectors] = rows.map((pair) => pair.map((values) => values[POINTS]));
  const pair = (/** @type {number[]} */ values) => `(${values.map(readout).join(", ")})`;
  const arrows = vectors.map((vector, n) => {
    const [style, factor] = [preview.parametric[n + 1], factors[n]];
    const along = onScreen(screen, here, vector.map((value) => factor * value));
    const label = style.label + (factor === 1 ? "" : ` (drawn × ${readout(factor)})`);
    const points = arrowStrokes(screen, here, along, Math.min(HEAD / Math.hypot(...along), 0.5));
    return { style: { ...style, label }, points, readout: pair(vector) };
  });
  /** @type {Scene} */
  const scene = {
    axes: ["x", "y"],
    window,
    fitted,
    lines: [{ style: preview.parametric[0], points: t.flatMap((_, n) => [curve[0][n], curve[1][n]]), readout: pair(here) }, ...arrows],
    marks: faults([...t, settings.probe[0]], rows, variables[0]),
    notes: notPositive(["x", "y"].filter((_, n) => scales[n] === "log" && curve[n].some((value) => value <= 0))),
    probe: here,
  };
  addData(scene, preview, settings);
  return scene;
}
