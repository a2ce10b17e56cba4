// @ts-check
// The window that the page fits, as views/plot/ranges.py and widgets/plot.py do. All is in positions on an axis.
import { axisOf } from "./axes.js";
import { sortedFinite } from "./preview-scene.js";

/** @import { Axis, Range } from "./axes.js" */
/** @import { Settings } from "./preview-scene.js" */

const MARGIN = 0.12;
const OUTGROWN = 3; // how many times too tall a curve gets before a slider rescales the axis

/**
 * The positions worth showing, or none. Near a singularity, the bulk of the values decides.
 * @type {(axis: Axis, values: ArrayLike<number>, isSingular: boolean, trimmed?: number) => number[]}
 */
export function extent(axis, values, isSingular, trimmed = 0.1) {
  const sorted = sortedFinite(Float64Array.from(values).map(axis.position));
  if (!sorted.length) return [];
  const [lo, hi] = [sorted[0], sorted[sorted.length - 1]];
  if (!isSingular) return [lo, hi];
  const outliers = Math.floor(sorted.length * trimmed);
  const [low, high] = [sorted[outliers], sorted[sorted.length - 1 - outliers]];
  const reach = high - low || Math.max(Math.abs(high), 1);
  return [Math.max(lo, low - reach), Math.min(hi, high + reach)];
}

/** A span for these positions, and for the `others` unless they would dwarf them. @type {(values: number[], others?: number[]) => Range} */
export function fit(values, others = []) {
  const own = [values, others].find((ends) => ends.length) ?? [-1, 1];
  let [lo, hi] = [Math.min(...own), Math.max(...own)];
  const reach = 1.5 * Math.max(hi - lo, -lo, hi) || Infinity;
  [lo, hi] = [Math.max(Math.min(lo, ...others), lo - reach), Math.min(Math.max(hi, ...others), hi + reach)];
  if (hi - lo <= 1e-6 * Math.max(-lo, hi)) [lo, hi] = [lo - (Math.abs(lo) || 1), hi + (Math.abs(hi) || 1)];
  return [lo - MARGIN * (hi - lo), hi + MARGIN * (hi - lo)];
}

/** The window on show is kept until the curves outgrow it. @type {(fitted: Range[], held: Range[] | null, settings: Settings) => Range[]} */
export function heldOrFitted(fitted, held, { x_scale, y_scale }) {
  const isOutgrown = held?.some((ends, n) => {
    const axis = axisOf(ends, [x_scale, y_scale][n]);
    const [lo, hi] = fitted[n].map(axis.fraction);
    return Math.max(hi, 1) - Math.min(lo, 0) > OUTGROWN;
  });
  return held && !isOutgrown ? held : fitted;
}

/** Whether what a fitted range was made to hold reaches past an axis. @type {(fitted: Range, shown: Axis) => boolean} */
export function reachesPast(fitted, shown) {
  const [lo, hi] = fitted.map(shown.fraction);
  const margin = ((hi - lo) * MARGIN) / (1 + 2 * MARGIN);
  return lo + margin < 0 || hi - margin > 1;
}
