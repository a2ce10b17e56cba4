// Paints a frame from Python into a window that may have moved since the frame was computed.
import { axisOf, ticks } from "./axes.js";
import { brief } from "./shared.js";
import { inPieces, thinning } from "./thinning.js";

const OVERSCAN = 40;

/** The mapping between a window of the plane and the pixels of a canvas. */
export function projection(x_range, y_range, width, height, scales) {
  const axes = [axisOf(x_range, scales[0]), axisOf(y_range, scales[1])];
  return {
    axes,
    x_range,
    y_range,
    width,
    height,
    px: (x) => axes[0].fraction(x) * width,
    py: (y) => (1 - axes[1].fraction(y)) * height,
    x: (px) => axes[0].at(px / width),
    y: (py) => axes[1].at(1 - py / height),
  };
}

/** The theme's colours. A canvas cannot read CSS variables by itself. */
export function inks(element) {
  const style = getComputedStyle(element);
  const read = (name) => style.getPropertyValue(`--wb-${name}`).trim();
  const series = [0, 1, 2, 3, 4, 5].map((n) => read(`series-${n}`));
  const of = (index) => series[index] ?? style.color;
  return { of, text: style.color, paper: read("paper"), font: `12px ${style.fontFamily}` };
}

function tickText(value, axis) {
  const isFar = axis.isLog && axis.length >= 0.8 && (value < 1e-3 || value >= 1e5);
  return isFar ? value.toExponential(0).replace("e+", "e") : brief(value, 14);
}

function stroke(pen, colour, width, opacity, trace, dash = []) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: width, globalAlpha: opacity });
  pen.setLineDash(dash.map((length) => length * width));
  pen.beginPath();
  trace();
  pen.stroke();
  pen.globalAlpha = 1;
}

function paintGrid(pen, to, ink, opacity) {
  const upright = (x) => pen.fillRect(Math.floor(to.px(x)), 0, 1, to.height);
  const level = (y) => pen.fillRect(0, Math.floor(to.py(y)), to.width, 1);
  Object.assign(pen, { fillStyle: ink.text, globalAlpha: opacity });
  const [across, up] = [ticks(to.axes[0], to.width), ticks(to.axes[1], to.height)];
  across.named.forEach(upright);
  up.named.forEach(level);
  pen.globalAlpha = 0.45 * opacity;
  across.faint.forEach(upright);
  up.faint.forEach(level);
  pen.globalAlpha = 0.1 + 5 * opacity;
  upright(0);
  level(0);
  pen.globalAlpha = 1;
}

function paintLabels(pen, to, ink, { axes: names, labels }) {
  Object.assign(pen, { font: ink.font, fillStyle: ink.text, strokeStyle: ink.paper, lineWidth: 3 });
  pen.setLineDash([]);
  const write = (text, x, y, textAlign, globalAlpha = 0.8) => {
    Object.assign(pen, { textAlign, textBaseline: "middle", globalAlpha });
    pen.strokeText(text, x, y);
    pen.fillText(text, x, y);
    pen.globalAlpha = 1;
  };
  // The numbers follow the axes, and wait at the edge when an axis is out of sight.
  const row = to.axes[1].isLog ? to.height - 9 : Math.min(Math.max(to.py(0) + 11, 10), to.height - 9);
  const column = to.axes[0].isLog ? 0 : Math.min(to.px(0) - 5, to.width - 5);
  const xs = ticks(to.axes[0], to.width).named;
  // Long numbers go on every second or third line, counted from 0 so that a pan keeps the choice.
  const widest = Math.max(...xs.map((x) => pen.measureText(tickText(x, to.axes[0])).width));
  const every = Math.ceil((widest + 14) / (to.px(xs.at(-1)) - to.px(xs.at(-2))));
  for (const [n, x] of xs.entries()) {
    const px = to.px(x);
    const isSkipped = (to.axes[0].isLog ? n : Math.round(x / (xs[1] - xs[0]))) % every;
    if (x && !isSkipped && px > 14 && px < to.width - 26) write(tickText(x, to.axes[0]), px, row, "center");
  }
  for (const y of ticks(to.axes[1], to.height).named) {
    const [py, text] = [to.py(y), tickText(y, to.axes[1])];
    if (!y || py < 16 || py > to.height - 16) continue;
    if (column - pen.measureText(text).width < 4) write(text, 4, py, "left");
    else write(text, column, py, "right");
  }
  pen.font = "italic 16px serif";
  write(names[0], to.width - 6, row, "right");
  if (names[1]) write(names[1], Math.max(column, 14), 10, "right");
  Object.assign(pen, { font: `600 ${ink.font}`, fillStyle: ink.of(0), lineWidth: 4 });
  for (const { x, y, text } of labels) write(text, to.px(x), to.py(y), "center", 1);
}

function paintShading(pen, frame, to, ink) {
  const [rows, columns] = frame.shading.size;
  const ranks = frame.shading.ranks;
  const tile = new OffscreenCanvas(columns, rows).getContext("2d");
  const rgb = (colour) => {
    tile.fillStyle = colour;
    return [1, 3, 5].map((at) => parseInt(tile.fillStyle.slice(at, at + 2), 16));
  };
  const [deep, broken] = [rgb(ink.of(0)), rgb(ink.of(1))];
  const image = tile.createImageData(columns, rows);
  for (let n = 0; n < rows * columns; n++) {
    const rank = ranks.getUint8(n);
    const at = 4 * ((rows - 1 - Math.floor(n / columns)) * columns + (n % columns));
    const colour = rank ? deep : broken;
    for (let channel = 0; channel < 3; channel++) image.data[at + channel] = colour[channel];
    image.data[at + 3] = rank ? (255 - rank) * 0.38 : 50;
  }
  tile.putImageData(image, 0, 0);
  const [left, right] = frame.x_range.map(to.px);
  const [bottom, top] = frame.y_range.map(to.py);
  pen.drawImage(tile.canvas, 0.5, 0.5, columns - 1, rows - 1, left, top, right - left, bottom - top);
}

/** Add the part of a segment that is near the canvas: dashes far outside it would take seconds. */
function clippedSegment(pen, to, x0, y0, x1, y1, joined) {
  if (Number.isNaN(x0 + y0 + x1 + y1)) return false;
  if (Math.min(x0, y0, x1, y1) >= 0 && Math.max(x0, x1) <= to.width && Math.max(y0, y1) <= to.height) {
    if (!joined) pen.moveTo(x0, y0);
    pen.lineTo(x1, y1);
    return true;
  }
  let [enter, leave] = [0, 1];
  for (const [from, by, size] of [
    [x0, x1 - x0, to.width],
    [y0, y1 - y0, to.height],
  ]) {
    const [a, b] = [(-OVERSCAN - from) / by, (size + OVERSCAN - from) / by];
    enter = Math.max(enter, Math.min(a, b));
    leave = Math.min(leave, Math.max(a, b));
  }
  if (!(enter <= leave)) return false;
  if (!joined) pen.moveTo(x0 + enter * (x1 - x0), y0 + enter * (y1 - y0));
  pen.lineTo(x0 + leave * (x1 - x0), y0 + leave * (y1 - y0));
  return leave === 1;
}

function paintLines(pen, frame, to, ink) {
  const [left, right] = frame.x_range.map(to.px);
  const [bottom, top] = frame.y_range.map(to.py);
  let end = 0;
  const spans = frame.lines.map((line) => ({ line, first: end, last: (end += line.points) }));
  // A function lies over its derivatives, but paths lie over contours.
  for (const { line, first, last } of frame.shading ? spans : spans.reverse()) {
    if (line.is_dots) {
      Object.assign(pen, { fillStyle: ink.of(line.series), globalAlpha: line.opacity });
      for (let n = first; n < last; n++) {
        const [x, y] = [0, 4].map((offset) => frame.points.getFloat32(8 * n + offset, true));
        pen.beginPath();
        pen.arc(left + x * (right - left), bottom + y * (top - bottom), line.width / 2, 0, 2 * Math.PI);
        pen.fill();
      }
      continue;
    }
    const isSolidCurve = !frame.shading && line.opacity === 1 && !line.dash.length;
    pen.lineCap = isSolidCurve ? "round" : "butt";
    const trace = () => {
      const path = thinning(isSolidCurve ? inPieces(pen) : pen);
      let [x0, y0, joined] = [NaN, NaN, false];
      for (let n = first; n < last; n++) {
        const x = left + frame.points.getFloat32(8 * n, true) * (right - left);
        const y = bottom + frame.points.getFloat32(8 * n + 4, true) * (top - bottom);
        joined = clippedSegment(path, to, x0, y0, x, y, joined);
        x0 = x;
        y0 = y;
      }
      path.end();
    };
    stroke(pen, ink.of(line.series), line.width, line.opacity, trace, line.dash);
  }
  pen.lineCap = "butt";
}

function dot(pen, x, y, radius, fill, edge, edgeWidth = 1.5) {
  pen.fillStyle = fill;
  stroke(pen, edge, edgeWidth, 1, () => (pen.arc(x, y, radius, 0, 2 * Math.PI), pen.fill()));
}

/**
 * Where the probe's handle is. On a curve it stays within reach when its point does not, and the
 * third number then says which way the point lies: -1 is up, and 1 down.
 */
export function handle(frame, to) {
  const [x, y] = frame.probe;
  if (frame.kind !== "curves") return x === null || y === null ? [NaN, NaN, 0] : [to.px(x), to.py(y), 0];
  if (y === null) return [to.px(x), to.height / 2, 0];
  const py = to.py(y);
  if (py >= 0 && py <= to.height) return [to.px(x), py, 0];
  return py < 0 ? [to.px(x), 12, -1] : [to.px(x), to.height - 12, 1];
}

function paintProbe(pen, frame, to, ink) {
  const [px, py, beyond] = handle(frame, to);
  const colour = ink.of(frame.lines[0]?.series ?? 0);
  Object.assign(pen, { fillStyle: colour, globalAlpha: 0.25 });
  pen.beginPath();
  pen.arc(px, py, 12, 0, 2 * Math.PI);
  pen.fill();
  if (!beyond) return dot(pen, px, py, 5.5, frame.probe[1] === null ? ink.paper : colour, ink.paper);
  stroke(pen, colour, 2.5, 1, () => [-6, 0, 6].forEach((dx) => pen.lineTo(px + dx, py + (dx ? -3 : 4) * beyond)));
}

export function paint(canvas, frame, to, ink) {
  // This asks for drawing on the CPU: thin paths are quick there, and slow on an emulated GPU.
  const pen = canvas.getContext("2d", { willReadFrequently: true });
  pen.setTransform(canvas.width / to.width, 0, 0, canvas.height / to.height, 0, 0);
  pen.clearRect(0, 0, to.width, to.height);
  pen.lineJoin = "round";
  if (frame.shading) paintShading(pen, frame, to, ink);
  paintGrid(pen, to, ink, frame.shading ? 0.03 : 0.09);
  const upright = (x) => () => (pen.moveTo(to.px(x), 0), pen.lineTo(to.px(x), to.height));
  for (const { kind, x, until, series, function: index } of frame.marks) {
    if (kind === "pole") stroke(pen, index ? ink.of(series) : ink.text, 1, index ? 0.8 : 0.45, upright(x), [5, 5]);
    if (kind !== "undefined") continue;
    Object.assign(pen, { fillStyle: ink.of(1), globalAlpha: 0.08 });
    pen.fillRect(to.px(x), 0, to.px(until) - to.px(x), to.height);
  }
  if (frame.kind === "curves") stroke(pen, ink.text, 1, 0.25, upright(frame.probe[0]), [2, 3]);
  paintLines(pen, frame, to, ink);
  paintLabels(pen, to, ink, frame);
  for (const { kind, x, y, series } of frame.marks) {
    if (kind === "dot" && x !== null) dot(pen, to.px(x), to.py(y), 4, ink.of(series), ink.paper);
  }
  paintProbe(pen, frame, to, ink);
}
