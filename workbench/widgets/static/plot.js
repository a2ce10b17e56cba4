import { act, button, h, mount, steering, update } from "./shared.js";
import { inks, paint, projection } from "./canvas.js";
import { followDrags } from "./drags.js";
import { oncePerFrame } from "./frames.js";
import { attachGestures } from "./gestures.js";
import { differencePanel } from "./plot-difference.js";
import { legendList, markLayer, noteLayer } from "./plot-marks.js";
import { toolbar } from "./plot-tools.js";
import { previewer } from "./preview.js";

const KEYS =
  "Arrow keys move the probe, and with Shift they pan. Plus and minus zoom, and 0 fits the view. " +
  "With two variables, Enter starts the optimisers at the probe.";

function render({ model, el }) {
  const view = mount(model, el, "wb-plot");
  const redraw = oncePerFrame(draw, view.cleanups);
  const canvas = h("canvas", { tabindex: 0, role: "img", "aria-label": "Plot", "aria-description": KEYS });
  const wheel = steering(model, view, redraw);
  const previews = previewer(() => ({ frame: model.get("frame"), preview: model.get("preview") }), redraw);
  let [width, height, ink, shown, dragged] = [0, 0, null, {}, {}];

  const plot = {
    frame: () => shown,
    pending: () => wheel.pending,
    point: () => wheel.pending.probe ?? shown.settings.probe,
    projection() {
      const { pending } = wheel;
      return projection(pending.x_range ?? shown.x_range, pending.y_range ?? shown.y_range, width, height, shown.scales);
    },
    set(settings) {
      wheel.set(settings);
      redraw();
    },
    fit(window = { x_range: null }) {
      previews.refit();
      plot.set({ ...window, y_range: null });
      act(model, "fit");
    },
    diagnose: model.get("is_saved") ? null : (mark) => act(model, "diagnose", { point: mark.fault, function: mark.function ?? 0 }),
  };
  const marks = markLayer(plot.diagnose);
  const surface = h("div", {}, canvas, marks.element);
  const { zoom } = attachGestures(surface, canvas, { ...plot, markOf: marks.markOf }, view.cleanups);
  const named = (name) => ({ "aria-label": name, title: name });
  const zoomButtons = [
    button("+", () => zoom(1 / 2), named("Zoom in")),
    button("−", () => zoom(2), named("Zoom out")),
    button("⌂", () => plot.fit(), named("Reset view")),
  ];
  const legend = legendList("Legend");
  const notes = noteLayer(() => plot.fit(shown.kind === "parametric" ? { x_range: null } : {}));
  const tools = toolbar(model, view.listen, plot);
  const difference = differencePanel(plot, redraw);
  const stage = h("div", { class: "wb-paper" }, surface, notes.element, h("div", { class: "wb-zoom" }, zoomButtons));
  view.root.append(legend.element, stage, ...tools.elements, difference.element);

  function draw() {
    if (!model.get("frame").lines || !width) return;
    const frame = (shown = previews.frame({ ...wheel.pending, parameters: dragged }));
    // Who computed what is on show, and whether the page can draw the next drag.
    const drawnBy = frame === model.get("frame") ? "kernel" : "webgl";
    update(canvas.dataset, { drawnBy, canPreview: previews.isReady(), cannotPreview: previews.failure() });
    if (model.get("is_saved") && previews.failure()) {
      model.set("failure", previews.failure());
      wheel.pending = {};
      shown = {}; // which gestures leave alone
    }
    const to = shown.lines ? plot.projection() : projection(frame.x_range, frame.y_range, width, height, frame.scales);
    ink ??= inks(view.root);
    paint(canvas, frame, to, ink);
    marks.show(frame, to);
    if (shown.lines) tools.show(frame);
    legend.show(frame);
    notes.show(frame, to);
    difference.show(frame, ink);
  }

  const resized = new ResizeObserver(() => {
    if (!canvas.clientWidth) return;
    [width, height] = [canvas.clientWidth, canvas.clientHeight];
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    ink = null;
    plot.set({ aspect: height / width });
  });
  resized.observe(canvas);
  const stopFollowing = followDrags(model.get("state_id"), (parameters) => {
    dragged = parameters;
    redraw();
    return previews.isReady();
  });
  view.cleanups.push(() => resized.disconnect(), stopFollowing, previews.dispose, difference.dispose);
  view.onTheme(() => ((ink = null), redraw()));
  view.listen("change:probe", () => plot.set({ probe: model.get("probe") })); // from a saved page's surface
  view.watch(["frame", "preview"], redraw);
  return view.dispose;
}

export default { render };
