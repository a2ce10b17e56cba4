// @ts-check
// An axis, linear or logarithmic, as in views/plot/axes.py, and the ticks along it.

/** @typedef {number[]} Range */
/** @typedef {ReturnType<typeof axisOf>} Axis */

const GRID_PIXELS = 70;
const MOST_DECADES = 300;

/** The smallest of 1, 2 or 5 times a power of ten that is at least this. @param {number} least */
export function roundStep(least) {
  const unit = 10 ** Math.floor(Math.log10(least));
  return unit * ([1, 2, 5].find((factor) => unit * factor >= least) ?? 10);
}

/** @type {(step: number, ends: Range) => number[]} */
export function multiples(step, [lo, hi]) {
  const first = Math.ceil(lo / step);
  return Array.from({ length: Math.max(Math.floor(hi / step) - first + 1, 0) }, (_, n) => (first + n) * step);
}

/** @type {(ends: Range, count: number) => number[]} */
export const linspace = ([lo, hi], count) => Array.from({ length: count }, (_, n) => lo + ((hi - lo) * n) / (count - 1));

/** A range with one end moved. Past the other end, it takes that one along. @type {(ends: Range, side: number, end: number) => Range} */
export function withEnd([lo, hi], side, end) {
  return side ? [lo < end ? lo : end - (hi - lo), end] : [end, end < hi ? hi : end + (hi - lo)];
}

/** How many of the sorted values are at most this one. @type {(sorted: ArrayLike<number>, value: number) => number} */
export function countUpTo(sorted, value) {
  let [lo, hi] = [0, sorted.length];
  while (lo < hi) {
    const middle = (lo + hi) >> 1;
    if (sorted[middle] <= value) lo = middle + 1;
    else hi = middle;
  }
  return lo;
}

/**
 * A value's position is what the axis spaces evenly: the value, or its logarithm.
 * @param {Range} ends
 * @param {string} scale
 */
export function axisOf(ends, scale) {
  const isLog = scale === "log";
  /** NaN for a value that has no place on the axis. @type {(value: number) => number} */
  const position = isLog ? (value) => (value > 0 ? Math.log10(value) : NaN) : (value) => value;
  /** @type {(place: number) => number} */
  const value = isLog ? (place) => 10 ** Math.min(Math.max(place, -MOST_DECADES), MOST_DECADES) : (place) => place;
  const span = ends.map(position);
  const length = span[1] - span[0];
  return {
    ends,
    isLog,
    position,
    value,
    span,
    length,
    fraction: (/** @type {number} */ of) => (position(of) - span[0]) / length,
    at: (/** @type {number} */ fraction) => value(span[0] + fraction * length),
    /** The derivative of `position`. */
    stretch: (/** @type {number} */ of) => (isLog ? 1 / (of * Math.LN10) : 1),
    /** At multiples of a power of two. */
    grid(/** @type {number} */ most) {
      const step = 2 ** Math.ceil(Math.log2(length / most));
      return multiples(step, [span[0] - step, span[1] + step]).map(value);
    },
  };
}

/** The roundest number within this fraction of the axis from a value. @type {(axis: Axis, value: number, fraction: number) => number} */
export function snapped(axis, value, fraction) {
  const step = roundStep((fraction * axis.length) / axis.stretch(value));
  const near = Number((Math.round(value / step) * step).toPrecision(15));
  return axis.isLog && near <= 0 ? Number(value.toPrecision(1)) : near;
}

/**
 * Where the grid has lines. The `named` ones may get a number, and `faint` ones lie between decades.
 * @type {(axis: Axis, pixels: number) => { named: number[], faint: number[] }}
 */
export function ticks(axis, pixels) {
  const [lo, hi] = axis.ends;
  if (!axis.isLog || axis.length < 0.8) {
    const step = roundStep(((hi - lo) * GRID_PIXELS) / pixels / (axis.isLog ? 1 : 1.4));
    return { named: multiples(step, [lo, Math.min(hi, lo + 100 * step)]), faint: [] };
  }
  const decade = pixels / axis.length;
  /** @type {(factors: number[], every?: number) => number[]} */
  const within = (factors, every = 1) =>
    multiples(every, [axis.span[0] - 1, axis.span[1]])
      .flatMap((power) => factors.map((factor) => Number(`${factor}e${power}`)))
      .filter((value) => lo <= value && value <= hi);
  const every = Math.max(roundStep(GRID_PIXELS / 2 / decade), 1);
  return {
    named: within(decade > 3 * GRID_PIXELS ? [1, 2, 5] : [1], every),
    faint: decade > GRID_PIXELS ? within([2, 3, 4, 5, 6, 7, 8, 9]) : [],
  };
}
