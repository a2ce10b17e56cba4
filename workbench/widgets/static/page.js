// @ts-check
// A saved bench: the notebook's sliders, surface and plot, over the state in the page and with no kernel.
// Nothing ever answers their requests, so the plot goes on drawing its own previews.
import { withEnd } from "./axes.js";
import { entryElement } from "./derivatives.js";
import { attachToHost } from "./host.js";
import { plainModel } from "./model.js";
import plot from "./plot.js";
import { button, copyText, h, update } from "./shared.js";
import sliders from "./sliders.js";
import surface from "./surface.js";

/** @import { Entry } from "./derivatives.js" */
/** @import { Frame, PlotShader, Preview } from "./preview-scene.js" */
/** @import { Program } from "./surface-renderer.js" */
/** @typedef {{ name: string, value: number, ends: number[], whole: boolean }} Row */
/** @typedef {{ formula: string, mathml: string, definition: string, derivatives: Entry[], rows: Row[], frame: Frame, preview: Preview, surface: { program: Program } | null }} Saved */

/** @returns {Saved} */
function savedState() {
  return JSON.parse(document.getElementById("state")?.textContent ?? "", (_, value) => {
    if (typeof value?.$bytes !== "string") return value;
    return new DataView(Uint8Array.from(atob(value.$bytes), (letter) => letter.charCodeAt(0)).buffer);
  });
}

/** @param {Saved} saved */
function formulaBar({ formula, mathml, definition }) {
  const field = h("input", { type: "text", readonly: true, "aria-label": "Formula", value: formula });
  const math = h("div", { class: "wb-math", hidden: !mathml });
  math.innerHTML = mathml; // its printer has escaped the user's text
  return h("div", {}, h("div", { class: "wb-entry" }, field), math, h("pre", { hidden: !definition, tabindex: 0 }, definition));
}

/** The derivatives that the plot shows. @type {(saved: Saved, plotModel: import("./model.js").Model) => HTMLElement} */
function derivativeLine({ derivatives, frame }, plotModel) {
  const entries = derivatives.map((entry) => entryElement(entry));
  const line = h("div", { class: "wb-derivatives" }, entries);
  function show() {
    const order = plotModel.get("request")?.settings.order ?? frame.settings.order;
    update(line, { hidden: !order || !entries.length });
    entries.forEach((entry, n) => update(entry, { hidden: frame.variables.length === 1 && n >= order }));
  }
  plotModel.on("change:request", show);
  show();
  return line;
}

/** @type {(rows: Row[], fixed: Record<string, number>) => import("./model.js").Model} */
function sliderModel(rows, fixed) {
  const shown = rows.map((row) => ({ ...row, is_fixed: Object.hasOwn(fixed, row.name) }));
  const model = plainModel({ rows: shown, status: {}, state_id: "" }, ({ arguments: { name, side, end } }) => {
    const row = /** @type {Row} */ (shown.find((each) => each.name === name));
    row.ends = withEnd(row.ends, side, end);
    model.set("rows", shown);
  });
  return model;
}

/** @type {(shader: PlotShader, title: string) => HTMLElement} */
function listing({ source, function: [first, end] }, title) {
  const lines = source.split("\n");
  /** @param {string[]} part */
  const code = (part) =>
    h("pre", { tabindex: 0 }, part.flatMap((line) => {
      const at = line.includes("//") ? line.indexOf("//") : line.length;
      return [line.slice(0, at), h("span", { class: "wb-muted" }, line.slice(at)), "\n"];
    }));
  const copy = button("Copy the shader", () => copyText(source, copy));
  return h("details", {}, h("summary", {}, title),
    h("details", {}, h("summary", { class: "wb-muted" }, `The math library, ${first} lines`), code(lines.slice(0, first))),
    code(lines.slice(first, end)),
    h("details", {}, h("summary", { class: "wb-muted" }, "Input and output"), code(lines.slice(end))),
    copy);
}

/** Tell each of two views where the other has put the probe. @param {import("./model.js").Model[]} models */
function shareProbe(...models) {
  /** @type {number[] | undefined} */
  let shared;
  models.forEach((model, n) =>
    model.on("change:request", () => {
      const { probe } = model.get("request").settings;
      if (!probe || probe === shared) return;
      shared = probe;
      models[1 - n].set("probe", probe);
    }));
}

function main() {
  attachToHost(plainModel({}), document.body);
  const saved = savedState();
  const { frame, preview } = saved;
  const fixedValues = preview.fixed ?? saved.surface?.program.fixed ?? {};
  const fixed = Object.keys(fixedValues);
  const note = h("div", { class: "wb-note", role: "status", hidden: !fixed.length },
    fixed.length > 0 && `Only a notebook can move ${fixed.join(" or ")}, since each value has a shader of its own.`);
  const [sliderPlace, plotPlace] = [h("fieldset", { "aria-label": "Sliders" }), h("div")];
  const listings = (preview.programs ?? []).map((shader, n) =>
    listing(shader, n ? `Shader source of ${shader.name}` : "Shader source"));
  const model = plainModel({ frame, preview, status: {}, state_id: "", is_saved: true });
  document.body.append(h("main", { class: "wb wb-page" }, formulaBar(saved), derivativeLine(saved, model), note, sliderPlace, plotPlace, listings));

  const surfaceModel = plainModel({ ...saved.surface, status: {}, state_id: "", is_saved: true });
  function showFailure() {
    if (!model.get("failure")) return;
    const surfaceMoves = Boolean(surfaceModel.get("can_draw"));
    // A slice that stood still beside a surface that moves would be of another shape.
    const outcome = surfaceMoves ? "The slice is left out." : "This is the plot as it was saved, and it does not move.";
    note.textContent = `${outcome} ${model.get("failure")}`;
    [note.hidden, sliderPlace.disabled] = [false, !surfaceMoves];
    const slice = plotPlace.querySelector(".wb-plot");
    slice.hidden = surfaceMoves;
    slice.classList.add("wb-still");
  }
  model.on("change:failure", showFailure);
  surfaceModel.on("change:can_draw", showFailure);
  sliders.render({ model: sliderModel(saved.rows, fixedValues), el: sliderPlace });
  if (saved.surface) {
    surface.render({ model: surfaceModel, el: plotPlace });
    shareProbe(surfaceModel, model);
  }
  plot.render({ model, el: plotPlace });
}

main();
