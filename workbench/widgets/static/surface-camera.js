// @ts-check
// The camera of views/surface/camera.py, and the plain data that widgets/surface.py sends.

/**
 * @typedef {{ target: number[], radius: number, yaw: number, pitch: number, cut: boolean }} Camera
 *
 * @typedef {object} Style constants from Python, so that both draw alike
 * @property {number} distance
 * @property {number} focal_length
 * @property {number} reach
 * @property {string[]} kinds what a pixel shows, by its number
 * @property {Record<string, string>} colours by kind
 * @property {number} nan_opacity
 * @property {number[]} lengths
 * @property {string[]} length_colours
 *
 * @typedef {object} Settings
 * @property {Record<string, number>} parameters
 * @property {number[]} probe
 * @property {Partial<Camera>} camera where it differs from `home`
 * @property {string} colour_by
 *
 * @typedef {{ serial: number, settings: Settings, home: Camera, variables: string[], note: string, style: Style }} Frame
 */

const RADIANS = Math.PI / 180;

/** @type {(a: number[], b: number[]) => number} */
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

/** `from`, plus so much of each vector. @type {(from: number[], amounts: number[], vectors: number[][]) => number[]} */
const moved = (from, amounts, vectors) => from.map((x, axis) => x + dot(amounts, vectors.map((vector) => vector[axis])));

/**
 * Places on the screen are (right, up), in halves of the picture's shorter side from its middle.
 * @param {Camera} camera
 * @param {Style} style
 */
export function placed(camera, { distance, focal_length, reach }) {
  const [sinYaw, cosYaw] = [Math.sin(camera.yaw * RADIANS), Math.cos(camera.yaw * RADIANS)];
  const [sinPitch, cosPitch] = [Math.sin(camera.pitch * RADIANS), Math.cos(camera.pitch * RADIANS)];
  const axes = [
    [cosYaw, 0, -sinYaw],
    [-sinYaw * sinPitch, cosPitch, -cosYaw * sinPitch],
    [sinYaw * cosPitch, sinPitch, cosYaw * cosPitch],
  ];
  const eye = moved(camera.target, [0, 0, distance * camera.radius], axes);
  return {
    axes,
    uniforms: {
      wb_eye: eye,
      wb_target: camera.target,
      wb_right: axes[0],
      wb_up: axes[1],
      wb_back: axes[2],
      wb_radius: [camera.radius],
      wb_reach: [camera.radius * (camera.cut ? 1 : reach)],
    },
    /** The point at this depth along the ray through a place. @type {(place: number[], depth: number) => number[]} */
    point(place, depth) {
      const ray = [...place, -focal_length];
      return moved(eye, ray.map((part) => (part * depth) / Math.hypot(...ray)), axes);
    },
    /** Where a point is seen; null behind the eye. @param {number[]} point */
    seen(point) {
      const [right, up, back] = axes.map((axis) => dot(axis, point) - dot(axis, eye));
      return back < 0 ? [right, up].map((part) => (part * focal_length) / -back) : null;
    },
    /** The target after the picture is slid by this much. @param {number[]} by */
    slid: (by) => moved(camera.target, [...by.map((part) => (-part * distance * camera.radius) / focal_length), 0], axes),
  };
}

/** Without the digits that are far below a pixel. @type {(point: number[], radius: number) => number[]} */
export function rounded(point, radius) {
  const unit = 10 ** (Math.floor(Math.log10(radius / 2)) - 2);
  return point.map((x) => Number((Math.round(x / unit) * unit).toPrecision(12)));
}
