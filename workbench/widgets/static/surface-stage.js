// @ts-check
// What a surface's view puts on the page: the picture, what lies over it, and the controls.
import { button, h, update } from "./shared.js";
import { placed } from "./surface-camera.js";
import { attachSurfaceGestures, KEYS, ZOOM_STEP } from "./surface-gestures.js";
import { hasSurface, keyEntries } from "./surface-key.js";

/** @import { Frame, Settings } from "./surface-camera.js" */
/** @import { Controls } from "./surface-gestures.js" */
/** @import { Summary } from "./surface-key.js" */

const AXIS_PIXELS = 20;

/** The colours of a shader's pixels. @param {import("./surface-renderer.js").Pixels} pixels */
export function imageOf({ words, width, height }) {
  const colours = new Uint32Array(width * height);
  for (let n = 0; n < colours.length; n++) colours[n] = words[4 * n];
  return new ImageData(new Uint8ClampedArray(colours.buffer), width, height);
}

/** Three short lines that point along the axes. */
function compass() {
  const arms = [0, 1, 2].map(() => [h("span", { class: "wb-arm" }), h("i")]);
  /** @type {(axes: number[][], names: string[]) => void} */
  const show = ([right, up], names) =>
    arms.forEach(([line, label], n) => {
      const [x, y] = [AXIS_PIXELS * right[n], -AXIS_PIXELS * up[n]];
      line.style.transform = `rotate(${Math.atan2(y, x)}rad) scaleX(${Math.hypot(x, y)})`;
      label.style.translate = `calc(${1.4 * x}px - 50%) calc(${1.4 * y}px - 50%)`;
      update(label, { textContent: names[n] });
    });
  return { element: h("div", { class: "wb-compass", "aria-hidden": "true" }, arms.flat()), show };
}

/**
 * @param {HTMLElement} root
 * @param {Controls & { colour: (by: string) => void }} controls
 * @param {(() => void)[]} cleanups
 */
export function surfaceStage(root, controls, cleanups) {
  /** @type {HTMLCanvasElement} */
  const canvas = h("canvas", { tabindex: 0, role: "img", "aria-label": "Surface", "aria-description": KEYS });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const { zoom } = attachSurfaceGestures(canvas, controls, cleanups);
  /** @type {(label: string, name: string, action: () => void) => HTMLElement} */
  const tool = (label, name, action) => button(label, action, { "aria-label": name, title: name });
  const zooms = h("div", { class: "wb-zoom" },
    tool("+", "Move closer", () => zoom(1 / ZOOM_STEP)), tool("−", "Move away", () => zoom(ZOOM_STEP)), tool("⌂", "Frame the surface", controls.fit));
  const key = h("ul", { class: "wb-series-key", "aria-label": "Colours" });
  const faults = h("ul", { class: "wb-series-key wb-faults", "aria-label": "Faults" });
  const message = h("div", { class: "wb-surface-message", "aria-live": "polite" });
  const probe = h("span", { class: "wb-surface-probe" });
  const axes = compass();
  const colouring = h("select", { "aria-label": "Colour by", onchange: () => controls.colour(colouring.value) },
    h("option", { value: "side" }, "side"), h("option", { value: "gradient" }, "gradient's length"));
  const cut = h("input", { type: "checkbox", onchange: () => controls.move({ cut: cut.checked }) });
  const note = h("div", { class: "wb-muted wb-surface-note", hidden: true });
  const tools = h("div", { class: "wb-row wb-tools" },
    h("label", {}, "Colour by", colouring), h("label", { title: "Draw only what is in the ball that fits the picture" }, cut, "Cut to a ball"), note);
  root.append(key, h("div", { class: "wb-paper" }, canvas, probe, axes.element, faults, message, zooms), tools);

  return {
    canvas,
    /** @type {(image: ImageData | ImageBitmap, summary: Summary, colourBy: string) => void} */
    showPicture(image, summary, colourBy) {
      update(canvas, { width: image.width, height: image.height });
      context.clearRect(0, 0, image.width, image.height);
      if (image instanceof ImageData) context.putImageData(image, 0, 0);
      else context.drawImage(image, 0, 0);
      const [colours, found] = keyEntries(summary, colourBy, controls.style());
      key.replaceChildren(...colours);
      faults.replaceChildren(...found);
      canvas.classList.remove("wb-stale");
      update(message, { textContent: hasSurface(summary) ? "" : "No surface in view: no ray met a point where f is 0." });
    },
    /** What is on show is of another function. @param {string} words */
    showWaiting(words) {
      canvas.classList.add("wb-stale");
      canvas.dataset.drawnBy = "";
      faults.replaceChildren();
      update(message, { textContent: words });
    },
    /** @type {(frame: Frame, settings: Settings) => void} */
    showSettings({ style, variables }, settings) {
      const camera = controls.camera();
      const view = placed(camera, style);
      axes.show(view.axes, variables);
      const seen = view.seen(settings.probe);
      const unit = Math.min(canvas.clientWidth, canvas.clientHeight) / 2;
      probe.hidden = !seen;
      if (seen) probe.style.translate = `${seen[0] * unit}px ${-seen[1] * unit}px`;
      update(colouring, { value: settings.colour_by, disabled: !controls.canMove() });
      update(cut, { checked: camera.cut, disabled: !controls.canMove() });
      update(zooms, { hidden: !controls.canMove() });
    },
    /** @param {string} words */
    showNote: (words) => update(note, { textContent: words, hidden: !words }),
  };
}
