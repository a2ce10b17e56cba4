// @ts-check
// Where a previewed curve jumps, has a pole, or stops being defined. This follows
// views/plot/discontinuities.py step for step, and the reasons are given there.
import { countUpTo, linspace } from "./axes.js";
import { sortedFinite } from "./preview-scene.js";

/**
 * @typedef {{ left: number[], right: number[] }} Bracket the points on either side of a place
 * @typedef {Bracket & { row: number, kind: "jump" | "pole" | "edge" }} Break
 * @typedef {{ row: number, step: number, isEdge: boolean, urgency: number }} Candidate
 * @typedef {(x: number[]) => Float32Array[]} Sample
 */

const ROUNDS = 3;
const CLOSER_POINTS = 32;
const MOST_CANDIDATES = 128;
const VISIBLE = 2e-3;
const SURVIVES = 0.4;
const KEEPS_RISING = 0.6;
const NEAR_OVERFLOW = 1e30;
const FLOAT32_STEP = 2 ** -23;

/** @param {number} value */
const isInfinite = (value) => Math.abs(value) === Infinity;
/** @param {number[]} values */
const withoutNaN = (values) => values.filter((value) => !Number.isNaN(value));
/** @param {Bracket} at */
export const middle = ({ left, right }) => (left[0] + right[0]) / 2;
/** @type {(a: Bracket, b: Bracket) => number} */
const leftToRight = (a, b) => middle(a) - middle(b);

/** Of four numbers. @param {number[]} values */
function median(values) {
  const [, low, high] = [...values].sort((a, b) => a - b);
  return values.some(Number.isNaN) ? NaN : (low + high) / 2;
}

/** How far each step is from the mean of its neighbours. @param {Float32Array} y */
function surprises(y) {
  const found = new Float64Array(y.length - 1);
  for (let n = 0; n < found.length; n++) {
    const [before, after] = [n ? n - 1 : 1, n + 1 < found.length ? n + 1 : n - 1];
    const size = Math.abs(y[n + 1] - y[n] - (y[before + 1] - y[before] + y[after + 1] - y[after]) / 2);
    if (Number.isFinite(size)) found[n] = size;
  }
  return found;
}

/** The steps that may hide a break. @type {(y: Float32Array, row: number) => Candidate[]} */
function candidates(y, row) {
  const values = sortedFinite(y);
  if (values.length < 4) return [];
  const outer = Math.floor(values.length / 20);
  const [low, high] = [values[outer], values[values.length - 1 - outer]];
  const height = Math.max(high - low || values[values.length - 1] - values[0], 1e-3 * Math.max(-low, high));
  /** Finite, or a lone NaN that the curve does not run away to. @param {number} n */
  function isSolid(n) {
    if (!Number.isNaN(y[n]) || !Number.isFinite(y[n - 1] + y[n + 1])) return Number.isFinite(y[n]);
    const climb = Array.from(y.subarray(n + 2, n + 8), (next, k) => Math.abs(y[n + 1 + k]) - Math.abs(next));
    return !(climb[0] > 0.02 * height && climb.every((each, k) => !k || each < climb[k - 1]));
  }
  const surprise = surprises(y);
  const at = (/** @type {number} */ n) => surprise[n] ?? 0;
  /** @type {Candidate[]} */
  const found = [];
  surprise.forEach((size, step) => {
    const standsOut = size > VISIBLE * height && size >= at(step - 1) && size > at(step + 1) && size > 1.5 * Math.min(at(step - 3), at(step + 3));
    if (standsOut) found.push({ row, step, isEdge: false, urgency: size / height });
    else if (isSolid(step) !== isSolid(step + 1)) found.push({ row, step, isEdge: true, urgency: 0 });
  });
  return found;
}

/** Which step of a closer look to follow. @type {(y: Float32Array, isEdge: boolean) => number} */
function nextStep(y, isEdge) {
  const changes = (/** @type {number} */ n) => Number.isFinite(y[n]) !== Number.isFinite(y[n + 1]);
  const beside = (/** @type {number} */ n) => Math.abs(Number.isFinite(y[n]) ? y[n] : y[n + 1]);
  const isHit = y.some(isInfinite);
  const scores = surprises(y).map((size, n) => (isEdge ? Number(changes(n)) : !isHit ? size : changes(n) ? -beside(n) : -Infinity));
  return scores.indexOf(Math.max(...scores));
}

/**
 * Follows one candidate. It yields the places that it wants sampled, and is sent the values there.
 * @type {(candidate: Candidate, x: number[], y: Float32Array) => Generator<number[], Break | null, Float32Array>}
 */
function* lookCloser({ row, step, isEdge }, x, y) {
  let [reach, firstSize, base, level, rise] = [[0, 0], 0, 0, 0, 0];
  for (let round = 0; ; round++) {
    const near = (isEdge ? [0, 0, 1, 1] : [-1, 0, 1, 2]).map((n) => Math.min(Math.max(step + n, 0), x.length - 1));
    const [left, right] = [near[0], near[3]].map((n) => [x[n], y[n]]);
    const heights = near.map((n) => y[n]);
    const size = Math.max(...heights) - Math.min(...heights);
    if (!round) [firstSize, base] = [size, median(heights)];
    const [earlierReach, earlierLevel, earlierRise] = [reach, level, rise];
    reach = [Math.abs(left[1]), Math.abs(right[1])];
    level = median(heights.map((height) => Math.abs(height - base)));
    rise = level - earlierLevel;
    const isRising = rise > KEEPS_RISING * earlierRise && rise > 0.1 * level;
    if (!isEdge && !isRising && size < firstSize * SURVIVES ** Math.min(round, 1.5)) return null;
    if (round === ROUNDS) {
      const growth = Math.max(0, ...withoutNaN(reach.map((end, n) => end - earlierReach[n])));
      const before = 0.1 * Math.min(...withoutNaN(earlierReach));
      const isPole = isEdge
        ? growth < Infinity && growth > before && before > 0.1
        : size === Infinity || growth > 0.1 * Math.min(size, Math.max(...reach)) || isRising;
      return { row, kind: isPole ? "pole" : isEdge ? "edge" : "jump", left, right };
    }
    x = linspace([left[0], right[0]], CLOSER_POINTS);
    y = yield x;
    step = nextStep(y, isEdge);
  }
}

/** A pole halfway between two samples is found from both sides. @param {Break[]} breaks */
function distinct(breaks) {
  /** @type {Break[]} */
  const kept = [];
  for (const at of breaks) if (at.kind !== "pole" || !(at.left[0] < kept[kept.length - 1]?.right[0])) kept.push(at);
  return kept;
}

/** @param {Bracket} at */
function overflows({ left, right }) {
  const [smaller, larger] = [Math.min, Math.max].map((pick) => pick(Math.abs(left[1]), Math.abs(right[1])));
  return NEAR_OVERFLOW < smaller && smaller < larger && larger === Infinity;
}

/** @type {(x: number[], y: Float32Array, at: Bracket) => boolean} */
function steepens(x, y, { left }) {
  const [last, second, first] = [1, 2, 3].map((back) => Math.log(Math.abs(y[countUpTo(x, left[0]) - back])));
  return first - 2 * second + last > 0.01;
}

/** The pole of exp(1/x) is where its infinite stretch ends. @type {(x: number[], y: Float32Array, breaks: Break[]) => Break[]} */
function pastOverflow(x, y, breaks) {
  /** @type {Break[]} */
  const found = breaks.map((at) => (overflows(at) ? { ...at, kind: "edge" } : at));
  breaks.slice(1).forEach((after, n) => {
    const before = breaks[n];
    if (!isInfinite(before.right[1]) || !isInfinite(after.left[1])) return;
    const far = n + Number(overflows(before));
    if (overflows(before) !== overflows(after)) found[far] = { ...found[far], kind: "pole" };
    else if (overflows(before) && steepens(x, y, before)) found[n] = found[n + 1] = { ...before, kind: "pole", right: after.right };
  });
  return [...new Set(found)];
}

/**
 * The breaks in each row of `rows = sample(x)`, from left to right.
 * @param {Sample} sample
 * @param {number[]} x
 * @param {Float32Array[]} rows
 * @param {{ most?: number, isSearched?: (step: number) => boolean }} options
 * @returns {Break[]}
 */
export function findBreaks(sample, x, rows, { most = MOST_CANDIDATES, isSearched = () => true } = {}) {
  const all = rows.flatMap(candidates).filter(({ step }) => isSearched(step));
  all.sort((a, b) => Number(b.isEdge) - Number(a.isEdge) || a.row - b.row || b.urgency - a.urgency);
  /** @type {Break[]} */
  const found = [];
  let searches = all.slice(0, most).map((each) => ({ row: each.row, search: lookCloser(each, x, rows[each.row]) }));
  /** @type {Float32Array[]} */
  let results = rows; // a generator ignores the first value that it is sent
  while (searches.length) {
    /** @type {number[]} */
    const places = [];
    searches = searches.filter(({ row, search }, n) => {
      const answer = search.next(results[row].subarray(n * CLOSER_POINTS, (n + 1) * CLOSER_POINTS));
      if (!answer.done) places.push(...answer.value);
      else if (answer.value) found.push(answer.value);
      return !answer.done;
    });
    if (places.length) results = sample(places);
  }
  found.sort(leftToRight);
  return rows.flatMap((y, row) => pastOverflow(x, y, distinct(found.filter((at) => at.row === row)))).sort(leftToRight);
}

/**
 * These breaks, and those that only a log axis shows: at a zero, or among small values.
 * @type {(breaks: Break[], sample: Sample, x: number[], rows: Float32Array[]) => Break[]}
 */
export function withLogBreaks(breaks, sample, x, rows) {
  const logs = (/** @type {Float32Array[]} */ all) => all.map((y) => y.map((value) => (value > 0 ? Math.log10(value) : NaN)));
  const stepOf = (/** @type {Break} */ at) => countUpTo(x, at.left[0]);
  const highest = (/** @type {number[]} */ values) => Math.max(...withoutNaN(values));
  const heights = logs(rows);
  const more = findBreaks((at) => logs(sample(at)), x, heights).flatMap((at) => {
    const [step, { row, left, right }] = [stepOf(at), at];
    if (breaks.some((known) => known.row === row && Math.abs(stepOf(known) - step) <= 2)) return [];
    const beside = [Math.max(step - 3, 0), Math.min(step + 2, x.length - 1)].map((n) => heights[row][n]);
    /** @type {Break["kind"]} */
    const kind = at.kind === "pole" && highest([left[1], right[1]]) > highest(beside) ? "pole" : "edge";
    return [{ row, kind, left: [left[0], 10 ** left[1]], right: [right[0], 10 ** right[1]] }];
  });
  return [...breaks, ...more].sort(leftToRight);
}

/**
 * Whether the function's own slope follows its derivative on both sides of a jump in that.
 * @type {(x: number[], rows: Float32Array[], jump: Break) => boolean}
 */
export function isKink(x, [y, slope], { left, right }) {
  return [countUpTo(x, left[0]) - 2, countUpTo(x, right[0])].every((beside) => {
    const n = Math.min(Math.max(beside, 0), x.length - 2);
    const step = x[n + 1] - x[n];
    const apart = Math.abs((y[n + 1] - y[n]) / step - (slope[n] + slope[n + 1]) / 2);
    return apart - (4 * FLOAT32_STEP * Math.abs(y[n])) / step <= Math.abs(right[1] - left[1]) / 2;
  });
}

/**
 * A curve's points, x and y in turn, carried up to each break and parted there.
 * @type {(x: number[], y: ArrayLike<number>, breaks: Bracket[]) => number[]}
 */
export function cut(x, y, breaks) {
  const points = [];
  let n = 0;
  for (const { left, right } of breaks) {
    for (; x[n] < left[0]; n++) points.push(x[n], y[n]);
    points.push(...left, NaN, NaN, ...right);
    while (x[n] <= right[0]) n++;
  }
  for (; n < x.length; n++) points.push(x[n], y[n]);
  return points;
}
