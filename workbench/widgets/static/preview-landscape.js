// @ts-check
// The page's own drawing of what views/plot/landscape.py draws, at the same points.
import { axisOf, countUpTo, linspace, multiples } from "./axes.js";
import { arrowField } from "./preview-arrows.js";
import { labels, levels, singularPoints, traced } from "./preview-contours.js";
import { faultWords, readout, run, sortedFinite } from "./preview-scene.js";

/** @import { Screen } from "./preview-arrows.js" */
/** @import { Mark, Preview, Scene, Settings, Values } from "./preview-scene.js" */

const [COLUMNS, ROWS] = [161, 97];
const ARROWS_ACROSS = 22;
const SHADES = 32;
const USUAL_WIDTH = 12;
const USUAL_LOG_RANGE = [0.01, 100];

/** Each value's rank from 1 to 255, and 0 where it is not finite. @type {(z: Float32Array, ordered: Values) => DataView} */
function ranks(z, ordered) {
  const known = linspace([0, ordered.length - 1], SHADES + 1).map((n) => ordered[Math.floor(n)]);
  const result = new Uint8Array(z.length);
  for (let n = 0; n < z.length; n++) {
    if (!Number.isFinite(z[n])) continue;
    const below = countUpTo(known, z[n]) - 1;
    const part = below < SHADES ? (z[n] - known[below]) / (known[below + 1] - known[below]) : 0;
    result[n] = Math.round(1 + (254 * (below + part)) / SHADES);
  }
  return new DataView(result.buffer);
}

/**
 * One mark for a bad value and one for a bad gradient, each near the middle of its kind.
 * @type {(at: number[][], rows: Float32Array[], names: string[], screen: Screen) => Mark[]}
 */
function faults(at, [z, ...gradient], names, { axes, aspect }) {
  /** @type {number[][]} */
  const bad = [[], []];
  for (let n = 0; n < z.length; n++) {
    if (!Number.isFinite(z[n])) bad[0].push(n);
    else for (const row of gradient) if (!Number.isFinite(row[n])) bad[1].push(n);
  }
  return bad.flatMap((places, series) => {
    if (!places.length) return [];
    const shown = places.map((n) => [axes[0].fraction(at[0][n]), aspect * axes[1].fraction(at[1][n])]);
    const centre = [0, 1].map((axis) => shown.reduce((sum, point) => sum + (point[axis] || 0), 0) / places.length);
    const offsets = shown.map(([x, y]) => Math.hypot(x - centre[0], y - centre[1]));
    const nearest = places[offsets.reduce((best, offset, n) => (offset < offsets[best] ? n : best), 0)];
    const fault = at.map((row) => row[nearest]);
    const is_nan = (series ? gradient : [z]).some((row) => Number.isNaN(row[nearest]));
    const label = `${faultWords(series, is_nan)} at ${names[0]} = ${readout(fault[0])}, ${names[1]} = ${readout(fault[1])}`;
    return [{ kind: "nan", x: fault[0], y: fault[1], series, label, fault, is_nan }];
  });
}

/** @param {Float32Array} values */
const overshoots = (values) => values.some((value) => value > values[0]) && !(values[values.length - 1] <= values[0]);

/**
 * Each optimiser's path, as in views/plot/descents.py. The shader takes the steps.
 * @type {(scene: Scene, preview: Preview, settings: Settings) => void}
 */
function addPaths(scene, { descent, paths, steps, rates }, settings) {
  const { start, learning_rate, probe } = settings;
  if (!descent || !start) return;
  const tasks = Array.from({ length: steps + 1 }, (_, n) => n);
  scene.marks.push({ kind: "dot", x: start[0], y: start[1], series: -1 });
  paths.forEach((style, index) => {
    /** @param {number} rate */
    function path(rate) {
      const uniforms = { wb_start: /** @type {number[]} */ (start), wb_rate: [rate] };
      const at = [tasks, tasks.map(() => index), tasks.map(() => probe[2] ?? 0)];
      return { rate, rows: run(/** @type {NonNullable<typeof descent>} */ (descent), settings, at, uniforms) };
    }
    let chosen = path(learning_rate);
    for (const rate of learning_rate === rates[0] && overshoots(chosen.rows[0]) ? rates.slice(1) : []) {
      const lower = path(rate);
      if (overshoots(lower.rows[0])) continue;
      chosen = lower;
      break;
    }
    const [value, x, y] = chosen.rows;
    const reached = Number.isFinite(value[steps]) ? `f = ${readout(value[steps])}` : "diverged";
    const label = style.label + (chosen.rate === learning_rate ? "" : ` at rate ${readout(chosen.rate)}`);
    scene.lines.push({ style: { ...style, label }, points: tasks.flatMap((n) => [x[n], y[n]]), readout: reached });
    if (Number.isFinite(x[steps])) scene.marks.push({ kind: "dot", x: x[steps], y: y[steps], series: style.series });
  });
}

/** A height, and then the components of the arrows. @type {(preview: Preview, settings: Settings, at: number[][]) => Float32Array[]} */
function field({ programs }, settings, [x, y]) {
  const at = [x, y, x.map(() => settings.probe[2] ?? 0)];
  const rows = programs.flatMap((shader) => run(shader, settings, at));
  return programs.length > 1 ? [rows[0].map((_, n) => Math.hypot(...rows.map((row) => row[n]))), ...rows] : rows;
}

/** @type {(preview: Preview, settings: Settings, variables: string[]) => Scene} */
export function landscapeScene(preview, settings, variables) {
  const { x_range, x_scale, y_scale, aspect, probe } = settings;
  const half = ((x_scale === "log" ? USUAL_WIDTH : x_range[1] - x_range[0]) * aspect) / 2;
  const y_range = settings.y_range ?? (y_scale === "log" ? USUAL_LOG_RANGE : [-half, half]);
  const axes = [axisOf(x_range, x_scale), axisOf(y_range, y_scale)];
  const screen = { axes, aspect };
  const [x, y] = axes.map((axis, n) => linspace(axis.span, n ? ROWS : COLUMNS).map(axis.value));
  const tails = axes.map((axis, n) => {
    const spacing = axis.length / (n ? aspect : 1) / ARROWS_ACROSS;
    return multiples(2 ** (Math.round(4 * Math.log2(spacing)) / 4), axis.span).map(axis.value);
  });
  /** @type {number[][]} */
  const at = [[], []];
  for (const [across, up] of [[x, y], tails, [[probe[0]], [probe[1]]]]) {
    for (const height of up) {
      at[0].push(...across);
      at[1].push(...across.map(() => height));
    }
  }
  if (variables[2]) at.push(at[0].map(() => probe[2]));
  const rows = field(preview, settings, at);
  const hasArrows = settings.order > 0 || preview.programs.length > 1;
  const z = rows[0].subarray(0, COLUMNS * ROWS);
  const ordered = sortedFinite(z);
  const [value, ...gradient] = rows.map((row) => readout(row[row.length - 1]));

  const styles = preview.landscape;
  /** @type {Scene} */
  const scene = {
    axes: variables.slice(0, 2),
    window: [x_range, y_range],
    notes: [],
    lines: [],
    marks: faults(at, hasArrows ? rows : rows.slice(0, 1), variables, screen),
    probe: probe.slice(0, 2),
    shading: { size: [ROWS, COLUMNS], ranks: ranks(z, ordered) },
    caption: variables[2] ? `slice at ${variables[2]} = ${readout(probe[2])}` : "",
  };
  if (ordered.length) {
    const singular = singularPoints((places) => field(preview, settings, places)[0], x, y, z);
    const heights = levels(ordered, singular.pole.length > 0);
    const contours = traced(x, y, singular.masked, heights);
    scene.labels = labels(axes, heights, contours);
    scene.lines.push({ style: styles.contours, points: contours.flat(), readout: value });
    const [zero] = ordered[0] < 0 && ordered[ordered.length - 1] > 0 ? traced(x, y, singular.masked, [0]) : [[]];
    for (const [role, points] of Object.entries({ zero, pole: singular.pole, jump: singular.jump })) {
      if (points.length) scene.lines.push({ style: styles[role], points });
    }
  }
  if (hasArrows) {
    const vectors = at[0].slice(z.length).map((_, n) => [at[0], at[1], rows[1], rows[2]].map((row) => row[z.length + n]));
    const points = arrowField(screen, vectors.slice(0, -1), 0.75 / ARROWS_ACROSS, true);
    scene.lines.push({ style: styles.arrows, points, readout: `(${gradient.join(", ")})` });
    scene.lines.push({ style: styles.probe, points: arrowField(screen, vectors.slice(-1), 0.07, false) });
  }
  addPaths(scene, preview, settings);
  return scene;
}
