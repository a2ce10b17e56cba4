// @ts-check
// The page's own drawing of what views/plot/arrows.py draws.

/** @import { Axis } from "./axes.js" */
/** @typedef {{ axes: Axis[], aspect: number }} Screen lengths on it are in widths of the plot */

/** A vector at a point, as it lies on the screen. @type {(screen: Screen, at: number[], vector: number[]) => number[]} */
export const onScreen = ({ axes, aspect }, at, vector) =>
  axes.map((axis, n) => ((vector[n] * axis.stretch(at[n])) / axis.length) * (n ? aspect : 1));

/**
 * An arrow along the screen from a point. `head` and `shift` are parts of it.
 * @type {(screen: Screen, at: number[], along: number[], head: number, shift?: number) => number[]}
 */
export function arrowStrokes({ axes: [x, y], aspect }, at, [u, v], head, shift = 0) {
  const strokes = [[0, 0], [1, 0], [NaN, 0], [1 - head, head / 2], [1, 0], [1 - head, -head / 2], [NaN, 0]];
  return strokes.flatMap(([along, across]) => [
    x.value(x.position(at[0]) + ((along - shift) * u - across * v) * x.length),
    y.value(y.position(at[1]) + (((along - shift) * v + across * u) * y.length) / aspect),
  ]);
}

/**
 * Length grows with a vector's, but never past `longest`.
 * @param {Screen} screen
 * @param {number[][]} field for each arrow: x, y and the vector
 * @param {number} longest
 * @param {boolean} isCentred
 */
export function arrowField(screen, field, longest, isCentred) {
  const size = (/** @type {number[]} */ arrow) => Math.hypot(arrow[2], arrow[3]);
  const drawn = field.filter((arrow) => size(arrow) > 0 && size(arrow) < Infinity);
  const usual = Float64Array.from(drawn, size).sort()[Math.round(0.85 * (drawn.length - 1))];
  const [head, shift] = isCentred ? [0.3, 0.5] : [0.2, 0];
  return drawn.flatMap((arrow) => {
    const length = longest * Math.min(Math.max(Math.sqrt(size(arrow) / usual), 0.25), 1);
    const [u, v] = onScreen(screen, arrow, arrow.slice(2));
    const angle = Math.atan2(v, u);
    return arrowStrokes(screen, arrow, [length * Math.cos(angle), length * Math.sin(angle)], head, shift);
  });
}
