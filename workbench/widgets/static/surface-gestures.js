// @ts-check
// The pointer, the wheel and the keyboard on a surface, as moves of its camera.
import { placed, rounded } from "./surface-camera.js";
import { zoomWheel } from "./wheel.js";

/** @import { Camera, Style } from "./surface-camera.js" */
/**
 * @typedef {object} Controls
 * @property {() => Camera} camera
 * @property {() => Style} style
 * @property {(changes: Partial<Camera>) => void} move
 * @property {(place: number[]) => void} pick
 * @property {() => void} fit
 * @property {() => boolean} canMove
 */

export const KEYS =
  "Arrow keys turn the surface, and with Shift they slide it. Plus and minus zoom, and 0 frames it. " +
  "Enter puts the probe on the surface in the middle of the picture.";

const CLICK_PIXELS = 4;
const DEGREES_PER_UNIT = 90; // a unit is half of the picture's shorter side
const KEY_STEP = 1 / 6;
export const ZOOM_STEP = 1.25;
/** @type {Record<string, number[]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Controls} controls
 * @param {(() => void)[]} cleanups
 */
export function attachSurfaceGestures(canvas, controls, cleanups) {
  /** @param {MouseEvent} event */
  function place(event) {
    const { left, top, width, height } = canvas.getBoundingClientRect();
    return [event.clientX - left - width / 2, top + height / 2 - event.clientY].map((part) => (2 * part) / Math.min(width, height));
  }

  /** Move the picture by so much from how this camera saw it. @type {(from: Camera, by: number[], slides: boolean) => void} */
  function push(from, by, slides) {
    if (slides) return controls.move({ target: rounded(placed(from, controls.style()).slid(by), from.radius) });
    const tenths = (/** @type {number} */ degrees) => Math.round(10 * degrees) / 10;
    const pitch = Math.min(Math.max(from.pitch - DEGREES_PER_UNIT * by[1], -90), 90);
    controls.move({ yaw: tenths((from.yaw - DEGREES_PER_UNIT * by[0]) % 360), pitch: tenths(pitch) });
  }

  /** @param {number} factor */
  function zoom(factor) {
    const { radius, target } = controls.camera();
    const least = Math.max(1e-3 * Math.hypot(...target), 1e-12); // past it, float32 has no more to show
    controls.move({ radius: Number(Math.min(Math.max(radius * factor, least), 1e12).toPrecision(4)) });
  }

  /** @type {{ event: PointerEvent, from: number[], camera: Camera, moved: boolean } | null} */
  let drag = null;
  const turned = zoomWheel(canvas, canvas, cleanups);
  /** @type {{ [Name in keyof HTMLElementEventMap]?: (event: HTMLElementEventMap[Name]) => unknown }} */
  const handlers = {
    pointerdown(event) {
      if (event.button) return;
      drag = { event, from: place(event), camera: controls.camera(), moved: false };
      canvas.focus({ preventScroll: true });
      canvas.setPointerCapture(event.pointerId);
    },
    pointermove(event) {
      if (!drag) return;
      const { event: first, from, camera } = drag;
      drag.moved ||= Math.hypot(event.clientX - first.clientX, event.clientY - first.clientY) > CLICK_PIXELS;
      if (drag.moved) push(camera, place(event).map((part, n) => part - from[n]), first.shiftKey);
    },
    pointerup(event) {
      if (drag && !drag.moved) controls.pick(place(event));
      drag = null;
    },
    pointercancel: () => (drag = null),
    wheel(event) {
      const pixels = turned(event);
      if (pixels === null) return;
      zoom(Math.exp(Math.max(-0.3, Math.min(pixels * (event.ctrlKey ? 0.01 : 0.001), 0.3))));
    },
    keydown(event) {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      const arrow = ARROWS[event.key];
      if (arrow) push(controls.camera(), arrow.map((part) => part * KEY_STEP), event.shiftKey);
      else if (event.key === "+" || event.key === "=") zoom(1 / ZOOM_STEP);
      else if (event.key === "-") zoom(ZOOM_STEP);
      else if (event.key === "0") controls.fit();
      else if (event.key === "Enter" && !event.shiftKey) controls.pick([0, 0]);
      else return;
      event.preventDefault();
      event.stopPropagation();
    },
  };
  for (const [name, handler] of Object.entries(handlers)) {
    canvas.addEventListener(name, (event) => controls.canMove() && handler(/** @type {never} */ (event)), { passive: false });
  }

  return { zoom };
}
