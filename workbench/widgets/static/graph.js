import { inputFields } from "./fields.js";
import { directionRow } from "./graph-direction.js";
import { act, button, h, mount, put } from "./shared.js";
import { tensorPanel } from "./tensor-picture.js";

const SMALLEST_SCALE = 0.8; // a wider graph scrolls, so that it stays legible
let graphsDrawn = 0;

/** The box that an arrow key leads to: along a wire sideways, within the column up and down. */
function neighbour(stage, from, key) {
  const boxes = [...stage.querySelectorAll(".box")];
  if (!boxes[from]) return key === "ArrowLeft" ? boxes.length - 1 : 0;
  const rects = boxes.map((box) => box.querySelector(".face").getBoundingClientRect());
  const drop = (index) => rects[index].y + rects[index].height / 2 - rects[from].y - rects[from].height / 2;
  const distance = (index) => Math.hypot(drop(index), rects[index].right - rects[from].right);
  const linked = (here, there) =>
    [...stage.querySelectorAll(`.link[data-${here}="${from}"]`)].map((link) => +link.dataset[there]);
  const sign = key === "ArrowUp" ? -1 : 1;
  const choices = { ArrowLeft: linked("to", "from"), ArrowRight: linked("from", "to") }[key] ??
    [...boxes.keys()].filter((index) => sign * drop(index) > 8);
  const inColumn = choices.filter((index) => Math.abs(rects[index].right - rects[from].right) < 2);
  return (inColumn.length ? inColumn : choices).sort((a, b) => distance(a) - distance(b))[0] ?? from;
}

function scrollWithin(stage, box) {
  const [outer, inner] = [stage.getBoundingClientRect(), box.getBoundingClientRect()];
  if (inner.left < outer.left || inner.right > outer.right) {
    stage.scrollLeft += inner.left + inner.width / 2 - outer.left - outer.width / 2;
  }
  if (inner.top < outer.top || inner.bottom > outer.bottom) {
    stage.scrollTop += inner.top + inner.height / 2 - outer.top - outer.height / 2;
  }
}

function render({ model, el }) {
  const { root, watch, dispose } = mount(model, el, "wb-graph");
  const prefix = `wb-graph-${Date.now()}-${graphsDrawn++}`;
  let chosen = null;
  let followed = "";

  const last = () => model.get("scene").last ?? 0;
  const position = () => {
    const step = model.get("step");
    return Math.max(0, Math.min(last(), step < 0 ? last() + 1 + step : step));
  };
  const go = (step) => put(model, "step", step >= last() ? -1 : Math.max(step, 0));
  const advance = () => go(position() === last() ? 0 : position() + 1);
  const pick = (box) => {
    chosen = box;
    act(model, "pick", { box });
  };

  const next = button("", advance, { class: "wb-button wb-next", title: "Space" });
  const back = button("Back", () => go(position() - 1), { title: "Shift+Space" });
  const finish = button("Finish", () => go(last()));
  const slider = h("input", { type: "range", min: 0, "aria-label": "Step", oninput: () => go(+slider.value) });
  const count = h("span", { class: "wb-muted wb-count" });
  const mode = h("select", { "aria-label": "Mode", onchange: () => put(model, "mode", mode.value) },
    h("option", { value: "reverse" }, "Reverse mode"), h("option", { value: "forward" }, "Forward mode"));
  const direction = directionRow(model);
  const fields = inputFields(model);
  const open = button("Open", () => act(model, "open", { box: chosen }), { title: "Show what is inside (Enter)" });
  const fold = button("Fold", () => act(model, "fold", { box: chosen }), { title: "Fold it again (-)" });
  const find = button("", () => act(model, "find", { box: null }), { title: "Open the folds that hide it (N)" });
  const toggleValues = () => act(model, "values", { shown: !model.get("scene").tensor });
  const values = button("Values", toggleValues, { title: "A heat map or histogram of the selected tensor (V)" });
  const tensor = tensorPanel();
  const stage = h("div", { class: "wb-stage", role: "listbox", tabindex: 0, "aria-label": "Graph" });
  const heading = h("strong");
  const rows = h("div", { class: "wb-rules" });
  const matrix = h("div", { class: "wb-matrix-holder" });
  const compute = button("", () => act(model, "matrix"), { title: "Compute it at this point, and as the point moves" });
  const source = h("div", { class: "wb-node-source" });
  const passes = h("div", { class: "wb-muted wb-passes" });
  const derivativeKey = h("span");
  const legend = h("span", { class: "wb-legend" }, h("span", {}, "▸ value"), derivativeKey);
  const card = h("div", { class: "wb-card", role: "status", "aria-label": "Rule" },
    h("div", { class: "wb-row" }, heading, h("span", { class: "wb-spacer" }), legend), source,
    h("div", { class: "wb-outcome" }, rows, matrix, compute), passes);
  root.append(
    h("div", { class: "wb-row" }, mode, back, next, finish, slider, count, h("span", { class: "wb-spacer" }), find, values, open, fold, fields),
    direction.element,
    stage,
    tensor.element,
    card,
  );

  const boxAt = (event) => event.target.closest(".box")?.dataset.box;
  stage.addEventListener("mousedown", (event) => {
    // The picture is redrawn on selection, which would swallow the second half of a double click.
    const box = boxAt(event);
    if (event.button || event.target === stage) return; // the scroll bars are the stage's
    if (box === undefined) pick(null);
    else if (event.target.closest(".hidden-fault")) act(model, "find", { box: +box });
    else if (event.detail === 2 || event.target.closest(".opener")) act(model, "open", { box: +box });
    else pick(+box);
  });
  stage.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key.startsWith("Arrow")) pick(neighbour(stage, chosen, event.key));
    else if (event.key === " ") event.shiftKey ? go(position() - 1) : advance();
    else if (["Enter", "+"].includes(event.key) && chosen !== null) act(model, "open", { box: chosen });
    else if (event.key === "-") act(model, "fold", { box: chosen });
    else if (event.key.toLowerCase() === "n") act(model, "find", { box: chosen });
    else if (event.key.toLowerCase() === "v") toggleValues();
    else if (event.key === "Escape" && chosen !== null) pick(null);
    else return;
    event.preventDefault();
    event.stopPropagation();
  });

  function drawStage(scene) {
    stage.innerHTML = scene.svg;
    const picture = stage.firstElementChild;
    picture.style.minWidth = `${SMALLEST_SCALE * picture.getAttribute("width")}px`;
    const selected = stage.querySelector(".selected");
    chosen = selected ? +selected.dataset.box : null;
    if (selected) stage.setAttribute("aria-activedescendant", (selected.id = `${prefix}-${chosen}`));
    else stage.removeAttribute("aria-activedescendant");
    const shown = selected ?? stage.querySelector(".blamed") ?? stage.querySelector(".begins")?.closest(".box");
    const place = shown?.getAttribute("transform") ?? "";
    if (shown && place !== followed) scrollWithin(stage, shown);
    followed = place;
  }

  watch(["step", "scene"], () => {
    const [now, end] = [position(), last()];
    next.textContent = now === end ? "Step through" : "Next";
    // A button that is disabled under the keyboard's focus would drop that focus.
    back.setAttribute("aria-disabled", now === 0);
    finish.setAttribute("aria-disabled", now === end);
    slider.max = end;
    slider.value = now;
    count.textContent = `${now} / ${end}`;
  });
  watch("mode", () => (mode.value = model.get("mode")));
  watch("scene", () => {
    const scene = model.get("scene");
    if (!scene.svg) return;
    drawStage(scene);
    fields.show(scene.fields);
    open.hidden = fold.hidden = !scene.can_fold && !stage.querySelector(".opener");
    open.setAttribute("aria-disabled", !scene.can_open);
    fold.setAttribute("aria-disabled", !scene.can_fold);
    if (!scene.fault && find.matches(":focus")) stage.focus();
    find.hidden = !scene.fault;
    find.textContent = `Go to the ${scene.fault}`;
    values.hidden = !scene.has_arrays && !scene.tensor;
    values.setAttribute("aria-pressed", Boolean(scene.tensor));
    tensor.show(scene.tensor);
    direction.show(scene.direction);
    derivativeKey.textContent = scene.mode === "forward" ? "+ tangent ε" : "◂ gradient";
    matrix.innerHTML = scene.matrix?.html ?? "";
    if (scene.matrix?.html && compute.matches(":focus")) stage.focus();
    compute.hidden = scene.matrix?.html !== "";
    compute.textContent = scene.matrix?.name ?? "";
    const [place, before, own, after] = scene.source ?? [];
    source.hidden = !place;
    if (place) source.replaceChildren(h("span", { class: "wb-muted" }, `${place}: `), before, h("mark", {}, own), after);
    passes.textContent = scene.passes;
    card.dataset.phase = scene.phase;
    heading.textContent = scene.heading;
    rows.innerHTML = scene.rows.map((row) => `<div>${row}</div>`).join("");
  });
  return dispose;
}

export default { render };
