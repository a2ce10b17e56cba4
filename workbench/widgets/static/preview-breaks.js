// @ts-check
// Where a previewed curve jumps, has a pole, or stops being defined. As in
// views/plot/discontinuities.py, each doubtful step is sampled again more closely: a slope flattens,
// a jump stays, and a pole grows.
import { countUpTo } from "./axes.js";
import { sortedFinite } from "./preview-scene.js";

/**
 * @typedef {{ row: number, kind: "jump" | "pole" | "edge", left: number[], right: number[] }} Break
 * @typedef {{ left: number[], right: number[] }} Bracket the points on either side of a doubtful place
 * @typedef {{ row: number, isEdge: boolean, visible: number, urgency: number, brackets: Bracket[] }} Candidate
 */

const ROUNDS = 3;
const CLOSER_POINTS = 32;
const MOST_CANDIDATES = 512;
const VISIBLE = 2e-3; // of the curve's height
const SURVIVES = 0.6; // of a step, each round; the steepest common slope, cbrt at 0, keeps about 0.46
const OVERFLOWING = 1e36; // a curve that reaches this has left float32, and need not have a pole there
const FLOAT32_STEP = 2 ** -23;

/** @type {(x: ArrayLike<number>, y: ArrayLike<number>, step: number, margin: number) => Bracket} */
function bracket(x, y, step, margin) {
  const [first, last] = [Math.max(step - margin, 0), Math.min(step + 1 + margin, x.length - 1)];
  return { left: [x[first], y[first]], right: [x[last], y[last]] };
}

/** @type {(x: number[], y: Float32Array, row: number, isSearched: (step: number) => boolean) => Candidate[]} */
function candidates(x, y, row, isSearched) {
  const values = sortedFinite(y);
  if (values.length < 4) return [];
  const outer = Math.floor(values.length / 20);
  const [low, high] = [values[outer], values[values.length - 1 - outer]];
  const height = Math.max(high - low || values[values.length - 1] - values[0], 1e-3 * Math.max(-low, high));
  const visible = VISIBLE * height;
  // How far each step is from the mean of its neighbours.
  const surprise = x.map((_, n) => {
    const size = Math.abs(y[n + 1] - y[n] - (y[n] - y[n - 1] + y[n + 2] - y[n + 1]) / 2);
    return Number.isFinite(size) ? size : 0;
  });
  /** Beside a lone NaN, as in sin(x)/x, a closer look finds only rounding noise. @param {number} n */
  const isHole = (n) => {
    const bend = Math.max(Math.abs(y[n + 2] - y[n + 1]), Math.abs(y[n - 2] - y[n - 1]));
    return Number.isNaN(y[n]) && bend < 0.05 * height;
  };
  /** @type {Candidate[]} */
  const found = [];
  for (let n = 0; n + 1 < x.length; n++) {
    const isEdge = Number.isFinite(y[n]) !== Number.isFinite(y[n + 1]);
    const size = surprise[n];
    const isDoubtful = isEdge
      ? !isHole(n) && !isHole(n + 1)
      : size > visible && size >= surprise[n - 1] && size > surprise[n + 1] &&
        size > 1.5 * Math.min(surprise[n - 3] ?? 0, surprise[n + 3] ?? 0);
    const urgency = isEdge ? Number.MAX_VALUE : size / height;
    if (isDoubtful && isSearched(n)) found.push({ row, isEdge, visible, urgency, brackets: [bracket(x, y, n, isEdge ? 0 : 1)] });
  }
  return found;
}

/** The step at which the curve stops being finite, or else its largest. @param {Float32Array} y */
function boldestStep(y) {
  let [boldest, largest] = [0, -1];
  for (let n = 0; n + 1 < y.length; n++) {
    if (Number.isFinite(y[n]) !== Number.isFinite(y[n + 1])) return n;
    const size = Math.abs(y[n + 1] - y[n]);
    if (size > largest) [boldest, largest] = [n, size];
  }
  return boldest;
}

/** @type {(at: Bracket) => number} */
const gap = ({ left, right }) => Math.abs(right[1] - left[1]);
/** @type {(at: Bracket) => number} */
const reach = ({ left, right }) => Math.max(...[left[1], right[1]].filter(Number.isFinite).map(Math.abs), 0);

/** @type {(candidate: Candidate) => Break["kind"] | null} */
function kindOf({ brackets, isEdge, visible }) {
  const [before, last] = [brackets[Math.max(brackets.length - 2, 0)], brackets[brackets.length - 1]];
  const growth = reach(last) - reach(before);
  const isInfinite = [last.left[1], last.right[1]].some((y) => Math.abs(y) === Infinity);
  // An edge's bracket may not move, if a sample happens to lie very near it.
  const runsAway = reach(last) > 1e4 * visible && (isInfinite || reach(last) > 2 * reach(brackets[0]));
  const grows = growth > Math.max(0.1 * reach(before), 20 * visible) || (isEdge && runsAway);
  if (grows && reach(last) < OVERFLOWING) return "pole";
  if (isEdge || !Number.isFinite(gap(last))) return "edge";
  return gap(last) > Math.max(SURVIVES * gap(before), visible) ? "jump" : null;
}

/**
 * The breaks in each row of `rows = sample(x)`, from left to right.
 * @param {(x: number[]) => Float32Array[]} sample
 * @param {number[]} x
 * @param {Float32Array[]} rows
 * @param {{ most?: number, precision?: number, isSearched?: (step: number) => boolean }} options `precision` is that of x
 * @returns {Break[]}
 */
export function findBreaks(sample, x, rows, { most = MOST_CANDIDATES, precision = FLOAT32_STEP, isSearched = () => true } = {}) {
  const all = rows.flatMap((y, row) => candidates(x, y, row, isSearched));
  const chosen = all.sort((a, b) => a.row - b.row || b.urgency - a.urgency).slice(0, most);
  for (let round = 0; round < ROUNDS; round++) {
    const open = chosen.filter(({ brackets }) => {
      const [left, right] = [brackets[brackets.length - 1].left[0], brackets[brackets.length - 1].right[0]];
      return right - left > CLOSER_POINTS * precision * Math.abs(left);
    });
    if (!open.length) break;
    const closer = open.map(({ brackets }) => {
      const { left, right } = brackets[brackets.length - 1];
      return Array.from({ length: CLOSER_POINTS }, (_, n) => left[0] + ((right[0] - left[0]) * n) / (CLOSER_POINTS - 1));
    });
    const results = sample(closer.flat());
    open.forEach(({ row, isEdge, brackets }, n) => {
      const y = results[row].subarray(n * CLOSER_POINTS, (n + 1) * CLOSER_POINTS);
      brackets.push(bracket(closer[n], y, boldestStep(y), isEdge ? 0 : 1));
    });
  }
  const found = chosen.flatMap((candidate) => {
    const kind = kindOf(candidate);
    return kind ? [{ row: candidate.row, kind, ...candidate.brackets[candidate.brackets.length - 1] }] : [];
  });
  return found.sort((a, b) => a.left[0] - b.left[0]);
}

/**
 * These breaks, and those that only a log axis shows: at a zero, or among small values.
 * @type {(breaks: Break[], sample: (x: number[]) => Float32Array[], x: number[], rows: Float32Array[]) => Break[]}
 */
export function withLogBreaks(breaks, sample, x, rows) {
  const logs = (/** @type {Float32Array[]} */ all) => all.map((y) => y.map((value) => (value > 0 ? Math.log10(value) : NaN)));
  const stepOf = (/** @type {Break} */ at) => countUpTo(x, at.left[0]);
  const highest = (/** @type {number[]} */ values) => Math.max(...values.filter((value) => !Number.isNaN(value)));
  const heights = logs(rows);
  const more = findBreaks((at) => logs(sample(at)), x, heights).flatMap((at) => {
    const [step, { row, left, right }] = [stepOf(at), at];
    if (breaks.some((known) => known.row === row && Math.abs(stepOf(known) - step) <= 2)) return [];
    const beside = [Math.max(step - 3, 0), Math.min(step + 2, x.length - 1)].map((n) => heights[row][n]);
    /** @type {Break["kind"]} */
    const kind = at.kind === "pole" && highest([left[1], right[1]]) > highest(beside) ? "pole" : "edge";
    return [{ row, kind, left: [left[0], 10 ** left[1]], right: [right[0], 10 ** right[1]] }];
  });
  return [...breaks, ...more].sort((a, b) => a.left[0] - b.left[0]);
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
    return apart - (4 * FLOAT32_STEP * Math.abs(y[n])) / step <= gap({ left, right }) / 2;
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
