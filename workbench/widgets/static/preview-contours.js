// @ts-check
// The page's own drawing of what views/plot/contours.py draws.
import { countUpTo, linspace, multiples, roundStep } from "./axes.js";
import { findBreaks, middle } from "./preview-breaks.js";
import { readout } from "./preview-scene.js";

/** @import { Axis } from "./axes.js" */
/** @import { Label, Values } from "./preview-scene.js" */

const CONTOURS = 14;
const MOST_CANDIDATES = 768;
const TURN = 3;
const GATHER = [0.64, 0.7];
const ROOM = [0.075, 0.055];
const BORDER = 0.06;
const NUMBERS = [[0.02, 0.03], [0.05, 0.04]];
const BUTTONS = [0.89, 0.7];

/** Even steps, unless nearly all of the picture would lie between two of them. @type {(ordered: Values, hasPole: boolean) => number[]} */
export function levels(ordered, hasPole) {
  const last = ordered.length - 1;
  const outer = Math.floor(ordered.length / 200);
  const [lo, median, hi] = [ordered[outer], ordered[ordered.length >> 1], ordered[last - outer]];
  if (hi === lo) return ordered[0] < ordered[last] ? [(ordered[0] + ordered[last]) / 2] : [];
  const medianFraction = (median - lo) / (hi - lo);
  const isEven = medianFraction > 0.08 && medianFraction < 0.92;
  if (isEven && !hasPole) return multiples(roundStep((hi - lo) / (1.5 * CONTOURS)), [lo, hi]);
  const power = isEven ? 1 : medianFraction < 0.5 ? 1.8 : 0.55;
  const shares = linspace([0, 1], CONTOURS + 2).slice(1, -1);
  const found = [...new Set(shares.map((share) => ordered[Math.floor(share ** power * last)]))];
  if (found.length < 2) return found;
  const rounded = found.map((level, n) => {
    const step = roundStep(Math.min((found[n + 1] ?? Infinity) - level, level - (found[n - 1] ?? -Infinity)) / 4);
    return Math.round(level / step) * step;
  });
  return [...new Set(rounded)];
}

/**
 * Where the grid's lines cross a pole or a jump, and z with NaN beside those places.
 * The rows are walked back and forth as one curve, and then the columns.
 * @type {(sample: (at: number[][]) => Float32Array, x: number[], y: number[], z: Float32Array) => { pole: number[], jump: number[], masked: Float32Array }}
 */
export function singularPoints(sample, x, y, z) {
  /** @type {ReturnType<typeof singularPoints>} */
  const found = { pole: [], jump: [], masked: z.slice() };
  const steps = Array.from(z, (_, n) => n);
  for (const [length, along, across] of [[x.length, 1, x.length], [y.length, x.length, 1]]) {
    /** @param {number} step */
    function cell(step) {
      const [line, n] = [Math.floor(step / length), step % length];
      return line * across + (line & 1 ? length - 1 - n : n) * along;
    }
    /** @type {((step: number) => number)[]} */
    const [xAt, yAt] = [(step) => x[cell(step) % x.length], (step) => y[Math.floor(cell(step) / x.length)]];
    /** @param {number[]} places */
    const coordinates = (places) =>
      [xAt, yAt].map((at) => places.map((place) => at(Math.floor(place)) + (place % 1) * (at(Math.ceil(place)) - at(Math.floor(place)))));
    const options = { most: MOST_CANDIDATES, isSearched: (/** @type {number} */ n) => (n + TURN) % length >= 2 * TURN - 1 };
    const walked = z.map((_, n) => z[cell(n)]);
    for (const { kind, ...sides } of findBreaks((places) => [sample(coordinates(places))], steps, [walked], options)) {
      if (kind === "edge") continue;
      found[kind].push(...coordinates([middle(sides)]).flat());
      found.masked[cell(Math.round(middle(sides)))] = NaN;
    }
  }
  return found;
}

/**
 * Marching squares: for each of the sorted heights, loose segments.
 * @type {(x: number[], y: number[], z: Float32Array, heights: number[]) => number[][]}
 */
export function traced(x, y, z, heights) {
  const columns = x.length;
  const bands = new Int16Array(z.length).map((_, n) => countUpTo(heights, z[n]));
  const contours = heights.map(() => /** @type {number[]} */ ([]));
  for (let row = 0; row + 1 < y.length; row++) {
    for (let column = 0; column + 1 < columns; column++) {
      const [a, d] = [row * columns + column, (row + 1) * columns + column];
      const [b, c] = [a + 1, d + 1];
      const end = Math.max(bands[a], bands[b], bands[c], bands[d]);
      let level = Math.min(bands[a], bands[b], bands[c], bands[d]);
      if (level === end || !Number.isFinite(z[a] + z[b] + z[c] + z[d])) continue;
      const corners = [a, b, c, d, a];
      for (; level < end; level++) {
        let crossings = 0;
        for (let side = 0; side < 4; side++) {
          const [from, to] = [corners[side], corners[side + 1]];
          if (bands[from] > level === bands[to] > level) continue;
          const part = (heights[level] - z[from]) / (z[to] - z[from]);
          const [x0, y0] = [x[from % columns], y[Math.floor(from / columns)]];
          contours[level].push(x0 + part * (x[to % columns] - x0), y0 + part * (y[Math.floor(to / columns)] - y0));
          if (++crossings % 2 === 0) contours[level].push(NaN, NaN);
        }
      }
    }
  }
  return contours;
}

/** A value on each contour that has room for one. @type {(axes: Axis[], heights: number[], contours: number[][]) => Label[]} */
export function labels(axes, heights, contours) {
  /** @type {number[][]} */
  const taken = [];
  const [column, row] = axes.map((axis, n) => axis.fraction(0) - NUMBERS[0][n]);
  return contours.flatMap((points, level) => {
    let [nearest, least] = [-1, Infinity];
    for (let n = 0; n < points.length; n += 2) {
      const [x, y] = [axes[0].fraction(points[n]), axes[1].fraction(points[n + 1])];
      const distance = (x - GATHER[0]) ** 2 + (y - GATHER[1]) ** 2;
      if (!(distance < least) || Math.max(Math.abs(x - 0.5), Math.abs(y - 0.5)) >= 0.5 - BORDER) continue;
      if (Math.abs(x - column) < NUMBERS[1][0] || Math.abs(y - row) < NUMBERS[1][1] || (x >= BUTTONS[0] && y >= BUTTONS[1])) continue;
      if (taken.every((other) => Math.abs(x - other[0]) > ROOM[0] || Math.abs(y - other[1]) > ROOM[1])) [nearest, least] = [n, distance];
    }
    if (nearest < 0) return [];
    const [x, y] = points.slice(nearest);
    taken.push([axes[0].fraction(x), axes[1].fraction(y)]);
    return [{ x, y, text: readout(heights[level]) }];
  });
}
