// @ts-check
// The page's own drawing of what views/plot/data_points.py draws.

/** @import { Preview, Scene, Settings } from "./preview-scene.js" */

/**
 * The points, and a line from each to the function's value at its x.
 * @type {(scene: Scene, preview: Preview, settings: Settings, predicted?: Float32Array) => void}
 */
export function addData(scene, { data }, { x_scale, y_scale }, predicted) {
  if (!data) return;
  const [x, y] = data.columns;
  scene.lines.push({ style: data.data, points: x.flatMap((at, n) => [at, y[n]]) });
  if (predicted) scene.lines.push({ style: data.residuals, points: x.flatMap((at, n) => [at, y[n], at, predicted[n], NaN, NaN]) });
  const hidden = x.filter((at, n) => (x_scale === "log" && at <= 0) || (y_scale === "log" && y[n] <= 0)).length;
  if (hidden) scene.notes.push(`A log axis has no place for ${hidden} of the points, at or below 0.`);
}
