// @ts-check
// The page's own drawing of what views/plot/curves.py draws, at the same points.
import { axisOf, countUpTo } from "./axes.js";
import { cut, findBreaks, isKink, middle, withLogBreaks } from "./preview-breaks.js";
import { addData } from "./preview-data.js";
import { addDifference } from "./preview-differences.js";
import { extent, fit, heldOrFitted } from "./preview-ranges.js";
import { faultWords, notPositive, readout, run } from "./preview-scene.js";

/** @import { Break, Sample } from "./preview-breaks.js" */
/** @import { Mark, PlotShader, Preview, Range, Scene, Settings } from "./preview-scene.js" */
/** `spare` has a place off the grid, and then each row's value there. @typedef {{ rows: Float32Array[], atProbe: number[], spare: number[][], breaks: Break[], kinks: number[] }} Sampled */

const MOST_POINTS = 924;
const MOST_MARKS = 40;
const SERIES = 6;

/** The grid's spacing at a place. @type {(x: number[], place: number) => number} */
function stepAt(x, place) {
  const after = Math.min(Math.max(countUpTo(x, place), 1), x.length - 1);
  return x[after] - x[after - 1];
}

/** A finite difference is always drawn beside the derivative. @param {Settings} settings */
export const orderOf = ({ order, difference_step }) => Math.max(order, Number(difference_step !== null));

/** Kinks in the curve as log axes draw it. @type {(sample: Sample, x: number[], rows: Float32Array[], settings: Settings) => number[]} */
function logKinks(sample, x, rows, { x_range, x_scale, y_scale }) {
  const [across, up] = [axisOf(x_range, x_scale), axisOf([1, 10], y_scale)];
  /** @type {(places: number[], rows: Float32Array[]) => Float32Array[]} */
  const drawn = (places, [y, slope]) => [y.map(up.position), slope.map((each, n) => (each * up.stretch(y[n])) / across.stretch(places[n]))];
  const closer = (/** @type {number[]} */ at) => drawn(at.map(across.value), sample(at.map(across.value))).slice(1);
  const [positions, curve] = [x.map(across.position), drawn(x, rows)];
  const jumps = findBreaks(closer, positions, curve.slice(1)).filter(({ kind }) => kind === "jump");
  return jumps.filter((at) => isKink(positions, curve, at)).map((at) => across.value(middle(at)));
}

/** @type {(shader: PlotShader, settings: Settings, x: number[]) => Sampled} */
function sampled(shader, settings, x) {
  /** @param {number[]} points */
  const sample = (points) => run(shader, settings, [points]);
  // A lone NaN is likeliest at the probe or at a parameter's value.
  const extra = [settings.probe[0], ...Object.values(settings.parameters).slice(0, 8).flatMap((v) => [v, -v])];
  const all = sample([...x, ...extra]);
  const rows = all.slice(0, orderOf(settings) + 1).map((row) => row.subarray(0, x.length));
  const spare = extra.map((place, n) => [place, ...all.slice(0, rows.length).map((row) => row[x.length + n])]);
  const found = findBreaks(sample, x, rows);
  const breaks = settings.y_scale === "log" ? withLogBreaks(found, sample, x, rows) : found;
  const kinks = breaks.filter((at) => at.row === 1 && at.kind === "jump" && isKink(x, rows, at)).map(middle);
  if (rows.length > 1 && [settings.x_scale, settings.y_scale].includes("log")) kinks.push(...logKinks(sample, x, rows, settings));
  return { rows, spare, breaks, kinks, atProbe: all.map((row) => row[x.length]) };
}

/** @type {(curve: Sampled, row: number, kind: string) => Break[]} */
const breaksOf = ({ breaks }, row, kind) => breaks.filter((at) => at.row === row && at.kind === kind);

/** Data decides alone. @type {(curves: Sampled[], preview: Preview, settings: Settings) => Range} */
function fittedHeights(curves, { data }, { x_range: [lo, hi], y_scale }) {
  const axis = axisOf([1, 10], y_scale);
  const [x, y] = data?.columns ?? [[], []];
  const ofData = extent(axis, y.filter((_, n) => lo <= x[n] && x[n] <= hi), false);
  if (ofData.length) return fit(ofData).map(axis.value);
  /** @type {(curve: Sampled, row: number) => number[]} */
  function heights(curve, row) {
    const isSingular = curve.rows[row].some((value) => Math.abs(value) === Infinity) || breaksOf(curve, row, "pole").length > 0;
    return extent(axis, curve.rows[row], isSingular, row ? 0.25 : 0.1);
  }
  const tame = curves.filter((curve) => !breaksOf(curve, 0, "pole").length);
  const others = tame.flatMap((curve) => curve.rows.flatMap((_, row) => (row ? heights(curve, row) : [])));
  return fit(curves.flatMap((curve) => heights(curve, 0)), others).map(axis.value);
}

/** Marks where the value, or else the gradient, is not finite. @type {(curve: Sampled, x: number[], name: string) => Mark[]} */
function faults({ rows, spare }, x, name) {
  /** @type {Mark[]} */
  const marks = [];
  for (const [row, y] of rows.slice(0, 2).entries()) {
    /** @param {number} n */
    const isBad = (n) => n < x.length && !Number.isFinite(y[n]) && (!row || Number.isFinite(rows[0][n]));
    for (let first = 0; first < x.length; first++) {
      if (!isBad(first)) continue;
      let last = first;
      while (isBad(last + 1)) last++;
      const middle = (first + last) >> 1;
      const is_nan = Number.isNaN(y[middle]);
      const [what, common] = [faultWords(row, is_nan), { x: x[first], series: row, fault: [x[middle]], is_nan }];
      if (last > first) {
        const from = first ? ` from ${name} = ${readout(x[first])}` : "";
        const to = last + 1 < x.length ? ` ${first ? "to" : "up to"} ${name} = ${readout(x[last])}` : "";
        marks.push({ ...common, kind: "undefined", y: null, until: x[last], label: what + (from + to || " here") });
      } else {
        const height = row ? rows[0][first] : (y[first - 1] + y[first + 1]) / 2;
        const label = `${what} at ${name} = ${readout(x[first])}`;
        marks.push({ ...common, kind: "nan", y: Number.isFinite(height) ? height : null, label });
      }
      first = last;
    }
  }
  for (const [place, ...values] of spare) {
    const series = values.slice(0, 2).findIndex((value) => !Number.isFinite(value));
    const n = countUpTo(x, place) - 1;
    const y = series ? values[0] : (rows[0][n] + rows[0][n + 1]) / 2;
    const isKnown = marks.some((mark) => mark.x <= place && place <= (mark.until ?? mark.x));
    if (series < 0 || isKnown || !Number.isFinite(y + rows[0][n])) continue;
    const is_nan = Number.isNaN(values[series]);
    const label = `${faultWords(series, is_nan)} at ${name} = ${readout(place)}`;
    marks.push({ kind: "nan", x: place, y, series, label, fault: [place], is_nan });
  }
  return marks;
}

/**
 * At most one mark at a place: a pole before a NaN, a NaN before a jump or a kink.
 * @type {(curve: Sampled, x: number[], name: string, series: number) => Mark[]}
 */
function marksOf(curve, x, name, series) {
  const found = faults(curve, x, name);
  const bands = found.filter((mark) => mark.kind === "undefined");
  /** @type {(place: number, word: string, y: number | null) => Mark} */
  const mark = (place, word, y) => {
    const step = stepAt(x, place);
    const unit = 10 ** (Math.floor(Math.log10(step)) - 1);
    const label = `${word} at ${name} = ${readout(Math.round(place / unit) * unit)}`;
    const fault = found.find((other) => Math.abs(other.x - place) <= step)?.fault;
    return { kind: word.toLowerCase(), x: place, y, series, label, fault: y === null ? fault : undefined };
  };
  const offered = [
    ...breaksOf(curve, 0, "pole").map((at) => mark(middle(at), "Pole", null)),
    ...found.filter((other) => other.kind === "nan"),
    ...breaksOf(curve, 0, "jump").map((at) => mark(middle(at), "Jump", at.right[1])),
    ...curve.kinks.map((at) => mark(at, "Kink", curve.rows[0][countUpTo(x, at + stepAt(x, at) / 2) - 1])),
  ];
  /** @type {Mark[]} */
  const kept = [];
  for (const offer of offered) {
    const isFree = kept.every((other) => Math.abs(other.x - offer.x) > 3 * stepAt(x, offer.x));
    if (isFree && Number.isFinite(offer.y ?? 0) && kept.length < MOST_MARKS) kept.push(offer);
  }
  return [...bands, ...kept].slice(0, MOST_MARKS);
}

/**
 * @param {Preview} preview
 * @param {Settings} settings
 * @param {string[]} variables
 * @param {Range[] | null} held the window on show, which is kept until the curves outgrow it
 * @returns {Scene}
 */
export function curveScene(preview, settings, variables, held) {
  const x = axisOf(settings.x_range, settings.x_scale).grid(MOST_POINTS);
  const [at] = settings.probe;
  const curves = preview.programs.map((shader) => sampled(shader, settings, x));
  const [main] = curves;
  const functions = curves.filter((_, n) => preview.curves[n][0].series >= 0); // and not the selected part
  const fitted = settings.y_range ? null : [settings.x_range, fittedHeights(functions, preview, settings)];
  const window = fitted ? heldOrFitted(fitted, held, settings) : [settings.x_range, settings.y_range ?? []];
  /** @type {Scene} */
  const scene = { axes: [variables[0], ""], window, fitted, lines: [], marks: [], notes: [], probe: [at, main.atProbe[0]] };
  /** @type {string[]} */
  const leftOut = [];
  curves.forEach((curve, index) => {
    curve.rows.forEach((y, row) => {
      const [style, value] = [preview.curves[index][row], curve.atProbe[row]];
      const points = cut(x, y, curve.breaks.filter((each) => each.row === row));
      scene.lines.push({ style, points, readout: readout(value) });
      if (settings.y_scale === "log" && y.subarray(1, -1).some((each) => each <= 0)) leftOut.push(style.label);
      if (Number.isFinite(value) && (row || index)) scene.marks.push({ kind: "dot", x: at, y: value, series: style.series });
    });
  });
  scene.notes.push(...notPositive(leftOut));
  functions.forEach((curve, index) => {
    const { label, series } = preview.curves[index][0];
    const marks = marksOf(curve, x, variables[0], series);
    scene.marks.push(...marks.map((mark) => ({ ...mark, label: mark.label + (index ? `, in ${label}` : ""), function: index })));
  });
  const series = (functions.length > 1 ? functions.length : orderOf(settings) + 1) % SERIES;
  addDifference(scene, preview, settings, { x, poles: breaksOf(main, 0, "pole"), derivative: main.atProbe[1], series });

  /** The Taylor polynomial at the probe. @type {(style: Preview["tangent"], degree: number, places: number[]) => void} */
  function addPolynomial(style, degree, places) {
    const derivatives = main.atProbe.slice(0, degree + 1);
    if (!derivatives.every(Number.isFinite)) return;
    const height = (/** @type {number} */ place) =>
      derivatives.reduceRight((sum, value, n) => value + (sum * (place - at)) / (n + 1), 0);
    scene.lines.push({ style, points: cut(places, places.map(height), []) });
  }
  const degree = settings.taylor ? Math.max(settings.order, 2) : 0;
  const isBent = settings.x_scale === "log" || settings.y_scale === "log";
  if (orderOf(settings) || degree) addPolynomial(preview.tangent, 1, isBent ? x : settings.x_range);
  if (degree) addPolynomial(preview.taylor[degree], degree, x);
  if (preview.data) addData(scene, preview, settings, run(preview.programs[0], settings, [preview.data.columns[0]])[0]);
  return scene;
}
