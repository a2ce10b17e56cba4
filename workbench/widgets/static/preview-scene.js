// @ts-check
// The plain data of a plot, as widgets/plot.py sends it and as a preview makes it.
import { axisOf } from "./axes.js";
import { evaluate } from "./webgl.js";

/**
 * @typedef {number[]} Range
 * @typedef {{ label: string, series: number, width: number, dash: number[], opacity: number, readout: string, points: number, is_dots: boolean }} Line
 * @typedef {{ x: number, y: number, text: string }} Label
 * @typedef {Float32Array | Float64Array} Values
 *
 * @typedef {object} Mark as in views/plot/scene.py, with null for NaN
 * @property {string} kind
 * @property {number} x
 * @property {number | null} y
 * @property {number} series
 * @property {string} [label]
 * @property {number} [until]
 * @property {number[]} [fault]
 * @property {boolean} [is_nan]
 * @property {number} [function]
 *
 * @typedef {object} Settings what a frame is drawn for
 * @property {Record<string, number>} parameters
 * @property {Range} x_range
 * @property {Range | null} y_range
 * @property {number[]} probe
 * @property {number[] | null} start
 * @property {number} learning_rate
 * @property {number} aspect
 * @property {string} x_scale
 * @property {string} y_scale
 * @property {number | null} difference_step
 * @property {Range} t_range
 * @property {Range} home
 * @property {number} order
 * @property {boolean} taylor
 *
 * @typedef {object} Frame
 * @property {Settings} settings
 * @property {string[]} variables
 * @property {"curves" | "parametric" | "landscape" | "vector field"} kind
 * @property {string[]} axes their names
 * @property {string[]} scales
 * @property {string} [dtype]
 * @property {Range[] | null} fitted the window that suits the curves, unless one was given
 * @property {string[]} notes
 * @property {string[]} remarks notes that hold whatever the settings are
 * @property {Label[]} labels
 * @property {Frame | null} inset
 * @property {Range} x_range
 * @property {Range} y_range
 * @property {string} caption
 * @property {DataView} points float32 pairs, in fractions of the window; each line counts its own
 * @property {Line[]} lines
 * @property {Mark[]} marks
 * @property {(number | null)[]} probe
 * @property {{ size: number[], ranks: DataView } | null} shading
 * @property {{ at: number[][], rows: (number | null)[][] }[]} samples the kernel's, for each program
 * @property {boolean} [is_bare] its lines were too many for a saved page
 *
 * @typedef {import("./webgl.js").PointShader & { parameters: string[], name?: string }} PlotShader
 *
 * @typedef {object} Preview from views/plot/preview.py
 * @property {string} [reason] why there is none, in place of all the rest
 * @property {PlotShader[]} programs
 * @property {Record<string, number>} fixed parameters that are written into the shaders
 * @property {Range} home the x-range that a reset gives
 * @property {Line[][]} curves with one variable: for each program, a style for each order
 * @property {Line} tangent
 * @property {Line[]} taylor by degree
 * @property {Record<string, Line>} difference
 * @property {{ columns: number[][], data: Line, residuals: Line }} [data]
 * @property {Line[]} parametric by order
 * @property {Record<string, Line>} landscape with more: the style of each kind of line
 * @property {PlotShader | null} [descent]
 * @property {Line[]} paths
 * @property {number} steps
 * @property {number[]} rates the default, and then the lower ones
 *
 * @typedef {object} Scene a frame before it is packed
 * @property {string[]} axes
 * @property {string[]} [scales] if not the settings'
 * @property {Range[]} window
 * @property {Range[] | null} [fitted]
 * @property {string[]} notes
 * @property {Label[]} [labels]
 * @property {Scene} [inset]
 * @property {{ style: Line, points: number[], readout?: string }[]} lines x and y in turn; NaN lifts the pen
 * @property {Mark[]} marks
 * @property {number[]} probe
 * @property {Frame["shading"]} [shading]
 * @property {string} [caption]
 */

const FAR = 1e6; // in heights of the plot

/**
 * The rows of a shader at some points.
 * @param {PlotShader} shader
 * @param {Settings} settings
 * @param {ArrayLike<number>[]} coordinates
 * @param {import("./webgl.js").Uniforms} [uniforms]
 */
export function run(shader, { parameters }, coordinates, uniforms) {
  return evaluate(shader, coordinates, shader.parameters.map((name) => parameters[name]), uniforms);
}

/**
 * @param {Scene} scene
 * @param {Settings} settings
 * @param {Pick<Frame, "variables" | "kind" | "remarks">} kept what no drag changes
 * @returns {Frame}
 */
export function packed(scene, settings, { variables, kind, remarks }) {
  const scales = scene.scales ?? [settings.x_scale, settings.y_scale];
  const axes = scene.window.map((ends, n) => axisOf(ends, scales[n]));
  const fractions = new Float32Array(scene.lines.reduce((sum, line) => sum + line.points.length, 0));
  let at = 0;
  for (const { points } of scene.lines) {
    for (const value of points) {
      const fraction = axes[at & 1].fraction(value);
      fractions[at++] = Number.isFinite(value) ? Math.min(Math.max(fraction, -FAR), FAR) : NaN;
    }
  }
  return {
    settings,
    variables,
    kind,
    remarks,
    scales,
    axes: scene.axes,
    x_range: scene.window[0],
    y_range: scene.window[1],
    fitted: scene.fitted ?? null,
    notes: scene.notes,
    labels: scene.labels ?? [],
    inset: scene.inset ? packed(scene.inset, settings, { variables, kind, remarks: [] }) : null,
    caption: scene.caption ?? "",
    points: new DataView(fractions.buffer),
    lines: scene.lines.map(({ style, points, readout = "" }) => ({ ...style, readout, points: points.length / 2 })),
    marks: scene.marks,
    probe: scene.probe.map((value) => (Number.isFinite(value) ? value : null)),
    shading: scene.shading ?? null,
    samples: [],
  };
}

/** As `number` of views/plot/scene.py writes it, so that the kernel's answer changes nothing. @param {number} value */
export function readout(value) {
  if (Number.isNaN(value)) return "NaN";
  const sign = value < 0 ? "−" : "";
  if (!Number.isFinite(value)) return `${sign}∞`;
  const rounded = Math.abs(value).toExponential(4);
  const [digits, power] = rounded.split("e").map(Number);
  if (power >= -4 && power < 5) return sign + Number(rounded);
  return `${sign}${digits}e${power < 0 ? "-" : ""}${String(Math.abs(power)).padStart(2, "0")}`;
}

/** @type {(row: number, isNan: boolean) => string} */
export const faultWords = (row, isNan) => `The ${row ? "gradient" : "value"} is ${isNan ? "NaN" : "infinite"}`;

/** @type {(names: string[]) => string[]} */
export const notPositive = (names) => (names.length ? [`A log axis leaves out where ${names.join(" or ")} is 0 or negative.`] : []);

/** @param {Values} values */
export function sortedFinite(values) {
  const sorted = values.slice().sort(); // which puts NaN last
  let [first, end] = [0, sorted.length];
  while (first < end && sorted[first] === -Infinity) first++;
  while (end > first && !Number.isFinite(sorted[end - 1])) end--;
  return sorted.subarray(first, end);
}
