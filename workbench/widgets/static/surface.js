// @ts-check
// The surface on which a function of three variables is zero. The page draws it if it can, and
// otherwise asks the kernel for pictures.
import { followDrags } from "./drags.js";
import { oncePerFrame } from "./frames.js";
import { act, mount, put, steering, update } from "./shared.js";
import { placed, rounded } from "./surface-camera.js";
import { summarised } from "./surface-key.js";
import { inOrder, surfaceRenderer } from "./surface-renderer.js";
import { imageOf, surfaceStage } from "./surface-stage.js";

/** @import { Camera, Frame, Settings } from "./surface-camera.js" */
/** @import { Summary } from "./surface-key.js" */
/** @import { Job, Pixels, Program } from "./surface-renderer.js" */
/** @typedef {{ png: string, summary: Summary, serial: number, is_fine: boolean }} Picture */

const REST_MS = 300;
const MOST_PIXEL_RATIO = 2;

/** @param {{ model: import("./model.js").Model, el: HTMLElement }} context */
function render({ model, el }) {
  const view = mount(model, el, "wb-surface");
  const redraw = oncePerFrame(draw, view.cleanups);
  const wheel = steering(model, view, redraw);
  const renderer = surfaceRenderer(showPixels, redraw);
  const isSaved = Boolean(model.get("is_saved"));
  /** @type {Record<string, number>} */
  let dragged = {};
  /** The page's last full picture, until the kernel has it. @type {Summary | null} */
  let unsent = null;
  /** @type {Picture | null} */
  let decoded = null;
  let [resting, askedFor] = [0, ""];

  /** @type {() => Frame} */
  const frame = () => model.get("frame");
  /** @type {() => Program} */
  const program = () => model.get("program");
  /** @type {() => Settings} */
  const settings = () => ({ ...frame().settings, ...wheel.pending, parameters: { ...frame().settings.parameters, ...dragged } });
  /** @type {() => Camera} */
  const camera = () => ({ ...frame().home, ...settings().camera });
  const isAnswered = () => !Object.keys({ ...wheel.pending, ...dragged }).length;
  const canDraw = () => Boolean(frame().settings) && renderer.isReady(program());

  /** @param {Partial<Settings>} changes */
  function set(changes) {
    wheel.set(changes);
    redraw();
  }

  /** @returns {Job} */
  function job() {
    const { parameters, colour_by } = settings();
    const uniforms = {
      ...placed(camera(), frame().style).uniforms,
      "wb_parameters[0]": inOrder(program(), parameters),
      wb_colours_by_gradient: [Number(colour_by === "gradient")],
    };
    const ratio = Math.min(devicePixelRatio, MOST_PIXEL_RATIO);
    return { program: program(), uniforms, width: ratio * canvas.clientWidth, height: ratio * canvas.clientHeight };
  }

  /** @param {number[]} place */
  function pick(place) {
    if (!canDraw()) return act(model, "pick", { right: place[0], up: place[1] });
    const { kind, depth } = renderer.ray(job(), place);
    const name = frame().style.kinds[kind];
    const point = placed(camera(), frame().style).point(place, depth);
    if (name.startsWith("nan")) return isSaved ? set({ probe: point }) : act(model, "diagnose", { point });
    if (name.endsWith("side")) set({ probe: rounded(point, camera().radius) });
  }

  const stage = surfaceStage(view.root, {
    camera,
    pick,
    style: () => frame().style,
    canMove: () => !(isSaved && renderer.failure()),
    move: (changes) => set({ camera: { ...settings().camera, ...changes } }),
    colour: (colour_by) => set({ colour_by }),
    fit() {
      set({ camera: {} });
      act(model, "fit");
    },
  }, view.cleanups);
  const { canvas } = stage;

  /** @param {Pixels} pixels */
  function showPixels(pixels) {
    const summary = summarised(pixels.words, frame().style.kinds);
    stage.showPicture(imageOf(pixels), summary, settings().colour_by);
    update(canvas.dataset, { drawnBy: "webgl", isFine: pixels.isFine });
    unsent = pixels.isFine ? summary : null;
    if (unsent) redraw(); // which sends it, unless the settings have moved on
  }

  /** A saved notebook keeps the page's picture, which spares the kernel from drawing one. */
  function sendPicture() {
    if (isSaved || !unsent || !isAnswered() || model.get("drawn").serial === frame().serial) return;
    put(model, "drawn", { serial: frame().serial, summary: unsent, png: canvas.toDataURL().split(",")[1] });
  }

  /** @param {Picture} picture */
  async function showKernelsPicture(picture) {
    decoded = picture;
    const image = await createImageBitmap(new Blob([Uint8Array.from(atob(picture.png), (letter) => letter.charCodeAt(0))]));
    if (decoded !== picture || !frame().settings) return;
    stage.showPicture(image, picture.summary, frame().settings.colour_by);
    update(canvas.dataset, { drawnBy: "kernel", isFine: picture.is_fine });
  }

  /** The kernel answers each change with a coarse picture, and is asked for a fine one at a pause. */
  function drawByKernel() {
    /** @type {Picture} */
    const picture = model.get("picture");
    const isCurrent = picture.serial === frame().serial;
    if (!isCurrent) stage.showWaiting("Drawing…");
    else if (decoded !== picture) showKernelsPicture(picture);
    const size = { width: canvas.clientWidth, height: canvas.clientHeight };
    const wanted = JSON.stringify([frame().serial, size]);
    if (isSaved || !isAnswered() || wanted === askedFor) return;
    resting = setTimeout(() => {
      askedFor = wanted;
      act(model, "draw", size);
    }, isCurrent ? REST_MS : 0);
  }

  function draw() {
    clearTimeout(resting);
    view.root.hidden = !frame().settings;
    if (view.root.hidden) return renderer.stop();
    if (!canvas.clientWidth) return;
    const isReady = canDraw();
    const failure = renderer.failure();
    stage.showSettings(frame(), settings());
    const drawer = isSaved ? "This is the surface as it was saved." : "The kernel draws this surface.";
    stage.showNote([frame().note, failure && `${drawer} ${failure}`].filter(Boolean).join(" "));
    if (isSaved && model.get("can_draw") !== isReady) model.set("can_draw", isReady);
    if (failure) return drawByKernel();
    decoded = null;
    if (!isReady) return stage.showWaiting("Compiling the shader…");
    renderer.draw(job());
    sendPicture();
  }

  const resized = new ResizeObserver(redraw);
  resized.observe(canvas);
  const stopFollowing = followDrags(model.get("state_id"), (parameters) => {
    dragged = parameters;
    if (frame().settings) redraw();
    return canDraw();
  });
  view.cleanups.push(() => resized.disconnect(), stopFollowing, renderer.stop, () => clearTimeout(resting));
  view.listen("change:probe", () => set({ probe: model.get("probe") })); // from a saved page's slice
  view.watch(["frame", "program", "picture"], redraw);
  return view.dispose;
}

export default { render };
