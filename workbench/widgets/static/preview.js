// @ts-check
// Chooses the frame to show: the kernel's if it is for the settings at hand, and otherwise one that
// the page computes from the generated GLSL. So an answer that is already stale is never drawn.
import { curveScene, orderOf } from "./preview-curves.js";
import { landscapeScene } from "./preview-landscape.js";
import { parametricScene } from "./preview-parametric.js";
import { packed, run } from "./preview-scene.js";
import { isPrepared, NotPrepared, prepare } from "./webgl.js";

/** @import { Frame, PlotShader, Preview, Range, Settings } from "./preview-scene.js" */
/** Settings that the kernel has yet to answer. A null range is reset. @typedef {Partial<Omit<Settings, "x_range">> & { x_range?: Range | null }} Pending */

const COMPILE_DELAY_MS = 30; // the kernel's plot is painted first, and quick typing compiles once
const CLOSE = 0.01; // of the curve's usual size
const MOST_APART = 1 / 3; // of the samples
const DISAGREES = "This browser's WebGL does not give the same values as the saved plot.";

/**
 * Whether the shaders give what the kernel gave. They may not: a GLSL kernel can be wrong or edited,
 * and so can a driver, and a plot of rounding errors is another on each backend.
 * @type {(preview: Preview, frame: Frame) => boolean}
 */
function agrees(preview, frame) {
  return frame.samples.every(({ at, rows }, index) => {
    const ours = run(preview.programs[index], frame.settings, at);
    let usual = 0;
    return rows.every((theirs, row) => {
      // A derivative that is 0 comes out as noise in the size of the rows before it.
      const sizes = Float64Array.from(theirs, (value) => Math.abs(value ?? 0)).sort();
      usual = Math.max(sizes[Math.floor(0.75 * sizes.length)], 0.01 * usual);
      const isApart = (/** @type {number | null} */ value, /** @type {number} */ n) =>
        value === null
          ? Number.isFinite(ours[row][n])
          : !(Math.abs(ours[row][n] - value) <= CLOSE * Math.max(usual, Math.abs(value)) + 1e-37);
      return theirs.filter(isApart).length <= MOST_APART * theirs.length;
    });
  });
}

/**
 * @param {() => { frame: Frame, preview: Preview }} latest what the kernel sent last
 * @param {() => void} changed called when the page becomes able to draw, or finds that it cannot
 */
export function previewer(latest, changed) {
  /** @type {{ preview?: Preview, failure?: string, isCompiling?: boolean }} */
  let shaders = {};
  /** @type {{ frame?: Frame, agrees?: boolean }} */
  let checked = {};
  /** The fitted window on show, and what it was fitted for. @type {{ key: string, window: Range[] } | null} */
  let held = null;
  let timer = 0;
  const heldFor = (/** @type {Settings} */ settings) => String([settings.order, settings.x_range, settings.t_range, settings.aspect]);

  /** Whether all that these settings need is compiled. If not, it is begun. @type {(preview: Preview, start: number[] | null) => boolean} */
  function isCompiled(preview, start) {
    if (shaders.preview !== preview) shaders = { preview, failure: preview.reason };
    const own = shaders;
    if (own.failure) return false;
    /** @type {PlotShader[]} */
    const needed = [...preview.programs, ...(start && preview.descent ? [preview.descent] : [])];
    if (needed.every(({ source }) => isPrepared(source))) return true;
    if (own.isCompiling) return false;
    own.isCompiling = true;
    clearTimeout(timer);
    timer = setTimeout(async () => {
      try {
        await Promise.all(needed.map(({ source }) => prepare(source)));
      } catch (error) {
        if (!(error instanceof NotPrepared)) own.failure = /** @type {Error} */ (error).message;
      }
      own.isCompiling = false;
      if (own === shaders) changed();
    }, COMPILE_DELAY_MS);
    return false;
  }

  /** @type {(frame: Frame, preview: Preview, pending: Pending) => Settings} */
  function wanted({ settings, variables, kind }, preview, pending) {
    const names = Object.keys(settings.parameters);
    return {
      ...settings,
      ...pending,
      // A drag may outlive the function that it began on.
      parameters: Object.fromEntries(names.map((name) => [name, pending.parameters?.[name] ?? settings.parameters[name]])),
      probe: pending.probe?.length === variables.length ? pending.probe : settings.probe,
      x_range: pending.x_range === null ? preview.home : (pending.x_range ?? settings.x_range),
      aspect: kind === "curves" ? settings.aspect : (pending.aspect ?? settings.aspect),
    };
  }

  /** @type {(frame: Frame, preview: Preview, settings: Settings) => Frame | null} */
  function computed(frame, preview, settings) {
    const { variables, kind, scales } = frame;
    // The kernel chooses the window for a new scale, and refuses a step that is not positive.
    if (String(scales) !== String([settings.x_scale, settings.y_scale]) || (settings.difference_step ?? 1) <= 0) return null;
    if (!isCompiled(preview, settings.start)) return null;
    if (checked.frame !== frame) checked = { frame, agrees: agrees(preview, frame) };
    const ofCurves = Math.max(orderOf(settings), settings.taylor ? 2 : 0);
    const order = kind === "curves" ? ofCurves : kind === "parametric" ? Math.min(settings.order, 2) : 0;
    const isWritten = Object.entries(preview.fixed).every(([name, value]) => settings.parameters[name] === value);
    if (!checked.agrees || !isWritten || order >= preview.programs[0].rows) return null;
    if (!frame.is_bare && JSON.stringify(settings) === JSON.stringify(frame.settings)) return frame;
    const draw = kind === "curves" ? curveScene : kind === "parametric" ? parametricScene : landscapeScene;
    return packed(draw(preview, settings, variables, held?.key === heldFor(settings) ? held.window : null), settings, frame);
  }

  return {
    /**
     * The frame for these settings, or the kernel's last if the page cannot make it.
     * @param {Pending} pending
     */
    frame(pending) {
      const { frame, preview } = latest();
      let shown = frame;
      try {
        shown = computed(frame, preview, wanted(frame, preview, pending)) ?? frame;
      } catch (error) {
        if (!(error instanceof NotPrepared)) throw error;
        isCompiled(preview, null);
      }
      held = shown.settings.y_range ? null : { key: heldFor(shown.settings), window: [shown.x_range, shown.y_range] };
      return shown;
    },
    /** Fit the y-range afresh at the next frame. */
    refit: () => void (held = null),
    /** Why the page cannot draw, once that is known. */
    failure: () => shaders.failure ?? (checked.agrees === false ? DISAGREES : ""),
    isReady: () => checked.frame === latest().frame && Boolean(checked.agrees),
    dispose() {
      clearTimeout(timer);
      shaders = {};
    },
  };
}
