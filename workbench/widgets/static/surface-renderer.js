// @ts-check
// Draws a surface with the generated shader. A change is drawn at once, at the size that there is
// time for, and then again at full size, in bands, so that a slow GPU never holds up the page.
import { evaluate, isPrepared, NotPrepared, prepare, render } from "./webgl.js";

/** @import { Uniforms } from "./webgl.js" */
/**
 * @typedef {import("./webgl.js").PointShader & Extras} Program from views/surface/surface.py
 * @typedef {object} Extras
 * @property {string} [reason] why there is no shader, in place of all the rest
 * @property {string[]} parameters
 * @property {Record<string, number>} fixed parameters that are written into the shader
 * @property {{ parameters: Record<string, number>, at: number[][], values: (number | null)[] }} samples the kernel's
 *
 * @typedef {{ program: Program, uniforms: Uniforms, width: number, height: number }} Job
 * @typedef {{ words: Uint32Array, width: number, height: number, isFine: boolean }} Pixels four words each, from the top down
 */

const FRAME_MS = 25;
const REST_MS = 120;
const COMPILE_DELAY_MS = 30; // quick typing compiles once
const FIRST_PIXELS = 4096;
const LEAST_PIXELS = 1024;
const SMOOTHING_MS = 400; // edges are smoothed by drawing at twice the size, if it takes no longer
const CLOSE = 0.01;
const MOST_APART = 1 / 3; // of the samples
const DISAGREES = "This browser's WebGL does not give the same values as Python.";

/** @type {(program: Program, parameters: Record<string, number>) => number[]} */
export const inOrder = (program, parameters) => program.parameters.map((name) => parameters[name]);

/** A GLSL kernel can be wrong or edited, and so can a driver. @param {Program} program */
function agrees(program) {
  const { parameters, at, values } = program.samples;
  const ours = evaluate(program, at, inOrder(program, parameters), { wb_samples: [1] })[2];
  const usual = Float64Array.from(values, (value) => Math.abs(value ?? 0)).sort()[values.length >> 1];
  const apart = values.filter((value, n) =>
    value === null ? Number.isFinite(ours[n]) : !(Math.abs(ours[n] - value) <= CLOSE * Math.max(usual, Math.abs(value)) + 1e-37));
  return apart.length <= MOST_APART * values.length;
}

/**
 * @param {(pixels: Pixels) => void} show
 * @param {() => void} changed called when the page becomes able to draw, or finds that it cannot
 */
export function surfaceRenderer(show, changed) {
  /** @type {{ program?: Program, failure?: string, isCompiling?: boolean, isChecked?: boolean, msPerPixel?: number }} */
  let shader = {};
  let [drawnFor, compiling, refining] = ["", 0, 0];

  /** Whether it is compiled and checked. If not, that is begun. @param {Program} program */
  function isReady(program) {
    if (shader.program !== program) {
      clearTimeout(refining);
      [shader, drawnFor] = [{ program, failure: program.reason }, ""];
    }
    const own = shader;
    if (own.failure || own.isCompiling) return false;
    if (own.isChecked && isPrepared(program.source)) return true;
    own.isCompiling = true;
    clearTimeout(compiling);
    compiling = setTimeout(async () => {
      try {
        await prepare(program.source);
        own.isChecked = true;
        if (!agrees(program)) own.failure = DISAGREES;
      } catch (error) {
        if (!(error instanceof NotPrepared)) own.failure = /** @type {Error} */ (error).message;
      }
      own.isCompiling = false;
      if (own === shader) changed();
    }, COMPILE_DELAY_MS);
    return false;
  }

  /** Some rows of a picture of this size. @type {(job: Job, size: number[], top: number, rows: number) => Uint32Array | null} */
  function band({ program, uniforms }, [width, height], top, rows) {
    const pixel = 2 / Math.min(width, height);
    const wb_screen = [(-width / 2) * pixel, (height / 2 - top) * pixel, pixel];
    try {
      return render(program.source, width, rows, { ...uniforms, wb_screen, wb_samples: [0] });
    } catch (error) {
      if (!(error instanceof NotPrepared)) throw error;
      drawnFor = "";
      isReady(program);
      return null;
    }
  }

  const pixelsInAFrame = () => (shader.msPerPixel ? Math.max(FRAME_MS / shader.msPerPixel, LEAST_PIXELS) : FIRST_PIXELS);
  /** @type {(job: Job, scale: number) => number[]} */
  const scaled = ({ width, height }, scale) => [width, height].map((side) => Math.max(Math.round(side * scale), 1));

  /** @type {(job: Job, scale: number) => void} */
  function refine(job, scale) {
    const [width, height] = scaled(job, scale);
    const words = new Uint32Array(4 * width * height);
    let [top, spent] = [0, 0];
    function next() {
      const rows = Math.min(Math.max(2 * Math.floor(pixelsInAFrame() / width / 2), 2), height - top);
      const began = performance.now();
      const part = band(job, [width, height], top, rows);
      if (!part) return;
      spent += performance.now() - began;
      words.set(part, 4 * width * top);
      top += rows;
      if (top < height) return void (refining = setTimeout(next));
      const goesOn = scale === 1 && devicePixelRatio < 1.5 && 4 * spent < SMOOTHING_MS;
      show({ words, width, height, isFine: !goesOn });
      if (goesOn) refining = setTimeout(refine, 0, job, 2);
    }
    next();
  }

  return {
    isReady,
    /** Draw a job whose program is ready, unless it was the last. @param {Job} job */
    draw(job) {
      const key = JSON.stringify([job.uniforms, job.width, job.height]);
      if (key === drawnFor) return;
      drawnFor = key;
      clearTimeout(refining);
      const [width, height] = scaled(job, Math.min(Math.sqrt(pixelsInAFrame() / (job.width * job.height)), 1));
      const began = performance.now();
      const words = band(job, [width, height], 0, height);
      if (!words) return;
      // Halfway to the new cost, so that one slow frame does not make the next a blur.
      const cost = Math.max(performance.now() - began, 0.1) / (width * height);
      shader.msPerPixel = Math.sqrt(cost * (shader.msPerPixel ?? cost));
      show({ words, width, height, isFine: false });
      refining = setTimeout(refine, REST_MS, job, 1);
    },
    /** The kind and the depth of the one ray through a place on the screen. @type {(job: Job, place: number[]) => { kind: number, depth: number }} */
    ray({ program, uniforms }, place) {
      const words = render(program.source, 1, 1, { ...uniforms, wb_screen: [...place, 0], wb_samples: [0] });
      return { kind: words[1], depth: new Float32Array(words.buffer)[2] };
    },
    /** Why the page cannot draw, once that is known. */
    failure: () => shader.failure ?? "",
    stop() {
      [compiling, refining].forEach(clearTimeout);
      [shader, drawnFor] = [{}, ""];
    },
  };
}
