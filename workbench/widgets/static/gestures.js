// The pointer, the wheel and the keyboard on the plot, as settings for Python.
import { roundStep, snapped } from "./axes.js";
import { handle } from "./canvas.js";
import { zoomWheel } from "./wheel.js";

const GRAB_PIXELS = 16;
const CLICK_PIXELS = 4;
const STAY_PIXELS = 30; // what a leap along the whole of a curve counts for, where it crosses itself
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/**
 * `surface` holds the canvas and the marks over it. `plot` has `frame()`, `projection()`, `point()`,
 * `pending()`, `set(settings)`, `fit()`, `markOf(element)`, and `diagnose(mark)` if there is a kernel.
 */
export function attachGestures(surface, canvas, plot, cleanups) {
  const place = (event) => {
    const box = canvas.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  };
  const isField = () => plot.frame().variables.length > 1;
  const isOnProbe = ([px, py]) => {
    const [x, y] = handle(plot.frame(), plot.projection());
    return Math.hypot(px - x, py - y) < GRAB_PIXELS;
  };

  /** The t at which a parametric curve comes nearest to a pixel. */
  function nearestT([px, py]) {
    const [{ points, lines, x_range, y_range, settings }, to] = [plot.frame(), plot.projection()];
    const [[left, right], [bottom, top], [lo, hi]] = [x_range.map(to.px), y_range.map(to.py), settings.t_range];
    let [nearest, least] = [plot.point()[0], Infinity];
    for (let n = 0; n < lines[0].points; n++) {
      const t = lo + ((hi - lo) * n) / (lines[0].points - 1);
      const x = left + points.getFloat32(8 * n, true) * (right - left);
      const y = bottom + points.getFloat32(8 * n + 4, true) * (top - bottom);
      const cost = Math.hypot(x - px, y - py) + STAY_PIXELS * Math.min(Math.abs(t - plot.point()[0]) / (hi - lo), 0.3);
      if (cost < least) [nearest, least] = [t, cost];
    }
    const step = roundStep((hi - lo) / lines[0].points);
    return Number((Math.round(nearest / step) * step).toPrecision(12));
  }

  /** The round numbers nearest to a pixel. */
  function pointAt([px, py]) {
    if (plot.frame().kind === "parametric") return [nearestT([px, py])];
    const to = plot.projection();
    const point = [snapped(to.axes[0], to.x(px), 1 / to.width), snapped(to.axes[1], to.y(py), 1 / to.height)];
    return point.slice(0, isField() ? 2 : 1);
  }
  const moveProbe = (point) => plot.set({ probe: [...point, ...plot.point().slice(point.length)] });

  /** A mark for the NaN or infinity that is shaded at a pixel, if there is one to diagnose. */
  function faultAt([px, py]) {
    const [{ marks, shading }, to] = [plot.frame(), plot.projection()];
    if (!plot.diagnose) return null;
    const point = pointAt([px, py]);
    if (shading) {
      const [rows, columns] = shading.size;
      const cell = Math.round((1 - py / to.height) * (rows - 1)) * columns + Math.round((px / to.width) * (columns - 1));
      const isShaded = cell >= 0 && cell < rows * columns && !shading.ranks.getUint8(cell);
      return isShaded ? { fault: [...point, ...plot.point().slice(2)] } : null;
    }
    const band = marks.find(({ kind, x, until }) => kind === "undefined" && x <= point[0] && point[0] <= until);
    return band && { ...band, fault: point };
  }

  function click(at, mark) {
    const fault = mark?.fault && plot.diagnose ? mark : faultAt(at);
    if (fault) plot.diagnose(fault);
    else if (plot.frame().kind === "landscape") plot.set({ start: pointAt(at) });
    else moveProbe(pointAt(at));
  }

  function show(x_range, y_range) {
    const { axes } = plot.projection();
    // Past these, the dtype has nothing more to show.
    const finest = plot.frame().dtype === "float64" ? 1e-11 : 1e-6;
    const fits = ([lo, hi], { isLog }) => {
      const size = Math.max(Math.abs(lo), Math.abs(hi));
      return size < 1e38 && hi - lo > Math.max(finest * size, isLog ? 0 : 1e-36) && !(isLog && lo < 1e-290);
    };
    // The ends appear in the bench's code, so they keep no digits that are far below a pixel.
    const rounded = ([lo, hi], { isLog }) =>
      [lo, hi].map((end) => {
        const unit = 10 ** Math.floor(Math.log10(isLog ? Math.min(hi - lo, end) : hi - lo) - 4);
        return Number((Math.round(end / unit) * unit).toPrecision(15));
      });
    const isRescaling = plot.frame().scales.some((scale, n) => scale !== (plot.pending()[`${"xy"[n]}_scale`] ?? scale));
    if (isRescaling || !fits(x_range, axes[0])) return;
    // Heights that only float64 holds cannot be set, and go on being fitted.
    if (fits(y_range, axes[1])) plot.set({ x_range: rounded(x_range, axes[0]), y_range: rounded(y_range, axes[1]) });
    else if (!plot.frame().settings.y_range) plot.set({ x_range: rounded(x_range, axes[0]) });
  }
  const pan = (to, dx, dy) =>
    show([to.x(dx), to.x(to.width + dx)], [to.y(to.height + dy), to.y(dy)]);

  function zoom(factor, at, factorY = factor) {
    const to = plot.projection();
    const [px, py] = at ?? [to.width / 2, to.height / 2];
    const about = (centre, by) => (end) => centre + (end - centre) * by;
    show([0, to.width].map(about(px, factor)).map(to.x), [to.height, 0].map(about(py, factorY)).map(to.y));
  }

  /** The probe after an arrow key. */
  function stepped(to, [right, down]) {
    const { kind, settings } = plot.frame();
    const [lo, hi] = kind === "parametric" ? settings.t_range : to.axes[0].span;
    return plot.point().slice(0, 2).map((value, n) => {
      const [axis, steps] = [to.axes[n], n ? -down : right];
      if (kind !== "parametric" && axis.isLog) {
        return steps ? snapped(axis, axis.at((axis.fraction(value) || 0) + steps / 100), 1 / 1000) : value;
      }
      const step = roundStep((n && to.axes[0].isLog ? axis.length : hi - lo) / 150);
      return Number((value + steps * step).toFixed(Math.min(Math.max(6 - Math.floor(Math.log10(step)), 0), 100)));
    });
  }

  let drag = null;
  const turned = zoomWheel(surface, canvas, cleanups);
  const handlers = {
    pointerdown(event) {
      if (event.button) return;
      const from = place(event);
      drag = { from, to: plot.projection(), probe: isOnProbe(from), moved: false, mark: plot.markOf(event.target) };
      canvas.focus({ preventScroll: true });
      canvas.setPointerCapture(event.pointerId);
    },
    pointermove(event) {
      const now = place(event);
      if (!drag) return void (canvas.style.cursor = isOnProbe(now) ? "grab" : plot.frame().kind !== "parametric" && faultAt(now) ? "help" : "");
      const [dx, dy] = [drag.from[0] - now[0], drag.from[1] - now[1]];
      drag.moved ||= Math.hypot(dx, dy) > CLICK_PIXELS;
      if (drag.probe && (drag.moved || !drag.mark)) moveProbe(pointAt(now));
      else if (drag.moved) pan(drag.to, dx, dy);
    },
    pointerup(event) {
      if (drag && !drag.moved) click(place(event), drag.mark);
      drag = null;
    },
    mousedown: (event) => event.target !== canvas && event.preventDefault(), // which would take the focus to a mark
    pointercancel: () => (drag = null),
    wheel(event) {
      const pixels = turned(event);
      if (pixels === null) return;
      const factor = Math.exp(Math.max(-0.5, Math.min(pixels * (event.ctrlKey ? 0.01 : 0.002), 0.5)));
      zoom(event.altKey ? 1 : factor, place(event), event.shiftKey ? 1 : factor);
    },
    keydown(event) {
      if (event.target !== canvas || event.ctrlKey || event.metaKey || event.altKey) return;
      const to = plot.projection();
      const arrow = ARROWS[event.key];
      if (arrow && event.shiftKey) pan(to, arrow[0] * 50, arrow[1] * 50);
      else if (arrow) moveProbe(stepped(to, arrow));
      else if ("+=".includes(event.key)) zoom(1 / 2);
      else if (event.key === "-") zoom(2);
      else if (event.key === "0") plot.fit();
      else if (event.key === "Enter" && plot.frame().kind === "landscape") plot.set({ start: plot.point().slice(0, 2) });
      else return;
      event.preventDefault();
      event.stopPropagation();
    },
  };
  for (const [name, handler] of Object.entries(handlers)) {
    surface.addEventListener(name, (event) => plot.frame().lines && handler(event), { passive: false });
  }

  return { zoom };
}
