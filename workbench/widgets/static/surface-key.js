// @ts-check
// The legend of a surface: what its colours mean, and how many pixels are at fault.
import { brief, h } from "./shared.js";

/** @import { Style } from "./surface-camera.js" */
/** As in views/surface/shading.py. @typedef {{ counts: Record<string, number>, lengths: number[] | null }} Summary */

const SIDES = { positive_side: "seen from f > 0", negative_side: "seen from f < 0" };
const FAULTS = { nan_normal: "NaN normal", nan_value: "NaN value", unfinished: "Ray gave up" };

/** @type {(words: Uint32Array, kinds: string[]) => Summary} */
export function summarised(words, kinds) {
  const floats = new Float32Array(words.buffer);
  const counts = kinds.map(() => 0);
  let [least, greatest] = [Infinity, 0];
  for (let at = 0; at < words.length; at += 4) {
    counts[words[at + 1]]++;
    const length = floats[at + 3];
    if (length > 0 && length < least) least = length;
    if (length > greatest && length < Infinity) greatest = length;
  }
  return { counts: Object.fromEntries(kinds.map((kind, n) => [kind, counts[n]])), lengths: greatest ? [least, greatest] : null };
}

/** @param {Summary} summary */
export function hasSurface({ counts }) {
  return counts.positive_side + counts.negative_side + counts.nan_normal > 0;
}

/** @type {(style: Style, lengths: Summary["lengths"]) => HTMLElement} */
function lengthScale(style, lengths) {
  const ticks = style.lengths.map((length) => h("span", {}, length));
  const ramp = h("span", { class: "wb-ramp", style: `--wb-ramp: linear-gradient(90deg, ${style.length_colours})`, "aria-hidden": "true" }, ticks);
  const ends = new Set(lengths?.map((length) => brief(length, 3)));
  return h("li", { title: "The gradient of a true distance has length 1" }, "|∇f|", ramp, h("b", {}, [...ends].join(" to ")));
}

/** The entries of the legend, and those of the faults. @type {(summary: Summary, colourBy: string, style: Style) => HTMLElement[][]} */
export function keyEntries({ counts, lengths }, colourBy, style) {
  /** @type {(kind: string, ...words: (string | HTMLElement)[]) => HTMLElement} */
  function entry(kind, ...words) {
    const opacity = kind === "nan_value" ? style.nan_opacity : 1;
    return h("li", {}, h("span", { class: "wb-patch", style: `background: ${style.colours[kind]}; opacity: ${opacity}` }), ...words);
  }
  /** @param {Record<string, string>} names */
  const present = (names) => Object.entries(names).filter(([kind]) => counts[kind]);
  const total = Object.values(counts).reduce((sum, count) => sum + count).toLocaleString("en");
  return [
    colourBy === "gradient" ? [lengthScale(style, lengths)] : present(SIDES).map(([kind, name]) => entry(kind, name)),
    present(FAULTS).map(([kind, name]) => entry(kind, `${name}: ${counts[kind].toLocaleString("en")} of ${total} pixels`)),
  ];
}
