import { act, button, copyText, h, mount } from "./shared.js";

const MODES = { wrap: "Wrap in", swap: "Swap its op for", combine: "Combine by" };

/** The searchable ops, and what a click on one does to the selection. */
function palettePanel(model, view) {
  let mode = "wrap";
  const target = h("code", { class: "wb-target" });
  const modes = Object.keys(MODES).map((name) =>
    button(name[0].toUpperCase() + name.slice(1), () => ((mode = name), draw()), {
      title: `${MODES[name]} the op that you click`,
    }),
  );
  const operand = h("input", { type: "text", value: "b", size: 7, "aria-label": "Other input" });
  const first = h("input", { type: "checkbox" });
  const other = h("span", { class: "wb-row" }, "with", operand, h("label", {}, first, "on the left"));
  const search = h("input", {
    type: "search",
    placeholder: "Search ops",
    "aria-label": "Search ops",
    oninput: draw,
    onkeydown: (event) => event.key === "Enter" && ops.querySelector("button")?.click(),
  });
  const ops = h("div", { class: "wb-ops", role: "group", "aria-label": "Ops" });

  function suits([name, arity, usage]) {
    if (mode === "wrap") return usage !== name || name === "-";
    return mode === "swap" || arity === 2 || usage.endsWith("...)");
  }
  function draw() {
    Object.keys(MODES).forEach((name, n) => modes[n].setAttribute("aria-pressed", name === mode));
    other.hidden = mode !== "combine";
    const wanted = search.value.trim().toLowerCase();
    const rank = ([name, , , says]) =>
      [name === wanted, name.startsWith(wanted), `${name} ${says}`.toLowerCase().includes(wanted)]
        .indexOf(true);
    const found = model.get("palette").filter((entry) => suits(entry) && rank(entry) >= 0);
    found.sort((a, b) => rank(a) - rank(b));
    const entry = ([op, , usage, says]) =>
      button(op, () => act(model, "apply", { mode, op, operand: operand.value, first: first.checked }), {
        title: `${usage}: ${says}`,
      });
    ops.replaceChildren(...(found.length ? found.map(entry) : ["No op matches."]));
  }
  view.watch("palette", draw);
  view.watch("shown", () => {
    const selected = model.get("shown").target;
    target.textContent = selected || "the whole formula";
    target.title = "Click a part of the typeset formula, or a node of the graph, to choose it.";
  });
  const row = h("div", { class: "wb-row" }, modes, target, other, h("span", { class: "wb-spacer" }), search);
  return h("div", { class: "wb-panel", hidden: true }, row, ops);
}

/** A setting's value in Python. */
function literal(value) {
  return new Map([[null, "None"], [true, "True"], [false, "False"]]).get(value) ?? JSON.stringify(value);
}

function codePanel(model, view) {
  const code = h("pre", { tabindex: 0, role: "region", "aria-label": "Python code" });
  const copy = button("Copy", () => copyText(code.textContent, copy), { "aria-label": "Copy Python" });
  // What was set after the kernel had gone is in no code of its making.
  const unsent = {};
  function draw() {
    const lines = Object.entries(unsent).map(([name, value]) => `w.${name} = ${literal(value)}\n`);
    code.textContent = `${model.get("code")}${lines.join("")}w\n`;
  }
  view.onHost("wb-unsent", ({ detail: { typed, run, aspect, ...settings } }) => {
    Object.assign(unsent, settings, typed === undefined ? {} : { formula: typed });
    draw();
  });
  view.watch("code", draw);
  return h("div", { class: "wb-panel wb-python", hidden: true }, code, copy);
}

function opener(label, panel) {
  const toggle = button(
    label,
    () => {
      panel.hidden = !panel.hidden;
      toggle.setAttribute("aria-expanded", !panel.hidden);
    },
    { "aria-expanded": "false" },
  );
  return toggle;
}

function render({ model, el }) {
  const view = mount(model, el, "wb-compose");
  const palette = palettePanel(model, view);
  const code = codePanel(model, view);
  const gallery = h("select", {
    "aria-label": "Examples",
    onchange: () => gallery.value && act(model, "example", { name: gallery.value }),
  });
  let adding = null;
  const overlay = h("input", {
    type: "text",
    size: 16,
    placeholder: "Overlay, such as gelu",
    "aria-label": "Overlay",
    onkeydown(event) {
      if (event.key !== "Enter" || !overlay.value.trim()) return;
      adding = model.get("shown").overlays.length;
      act(model, "overlay", { text: overlay.value });
    },
  });
  const chips = h("span", { class: "wb-chips" });
  const note = h("div", { class: "wb-muted wb-hint" });
  const python = opener("Python", code);
  python.title = "The code that rebuilds this bench";
  const spacer = h("span", { class: "wb-spacer" });
  const compose = opener("Compose", palette);
  const row = [compose, gallery, overlay, chips, spacer, python];
  view.root.append(h("div", { class: "wb-row" }, row), note, palette, code);

  view.watch("shown", () => {
    const shown = model.get("shown");
    if (!gallery.length) {
      gallery.append(h("option", { value: "" }, "Examples"));
      gallery.append(...shown.gallery.map((name) => h("option", {}, name)));
    }
    if (!shown.note) gallery.value = "";
    note.textContent = shown.note;
    note.hidden = !shown.note;
    compose.hidden = !shown.can_compose;
    if (compose.hidden && !palette.hidden) compose.click();
    overlay.hidden = !shown.can_overlay;
    // Text that was refused stays, to be mended.
    if (adding !== null && shown.overlays.length > adding) [overlay.value, adding] = ["", null];
    const chip = (name, index) =>
      button([h("code", {}, name), " ✕"], () => act(model, "remove", { index }), {
        "aria-label": `Remove ${name}`,
      });
    chips.replaceChildren(...shown.overlays.map(chip));
  });
  return view.dispose;
}

export default { render };
