import { formulaField } from "./formula-field.js";
import { act, button, h, mount, steering } from "./shared.js";

const LINE_HINT = "Click a line's number to select what it computes.";

function render({ model, el }) {
  const view = mount(model, el, "wb-bar");
  const wheel = steering(model, view, draw);

  const field = formulaField(
    {
      send: (typed, run) => wheel.set({ typed, run }),
      pick: (line) => act(model, "line", { line }),
      isSending: () => "typed" in wheel.pending,
    },
    view.cleanups,
  );
  const undo = button("↶", () => act(model, "undo"), { "aria-label": "Undo", title: "Undo" });
  const redo = button("↷", () => act(model, "redo"), { "aria-label": "Redo", title: "Redo" });
  const backend = h("select", {
    "aria-label": "Backend",
    title: "Backend, or another dtype",
    onchange() {
      const { value } = backend;
      wheel.set(model.get("shown").dtypes.includes(value) ? { dtype: value } : { dtype: "float32", backend: value });
    },
  });
  const entry = h("select", {
    "aria-label": "Function",
    title: "Which function of the text is shown",
    onchange: () => (act(model, "entry", { name: entry.value }), draw()),
  });
  const math = h("div", {
    class: "wb-math",
    tabindex: 0,
    role: "group",
    "aria-label": "Typeset expression. Arrow keys select a part.",
    onclick: (event) => select(event.target.closest("[data-start]")),
    onkeydown(event) {
      const parts = distinctParts(math);
      const at = parts.findIndex((part) => part.classList.contains("wb-selected"));
      const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
      if (step) select(parts.at((Math.max(at, step > 0 ? -1 : 0) + step) % parts.length));
      else if (event.key === "Escape") select(null);
      else return;
      event.preventDefault();
    },
  });
  const notes = h("div", { class: "wb-note wb-readings", role: "note" });
  const verdict = h("div", { class: "wb-note wb-row wb-verdict", role: "status", hidden: true });

  const onCpu = h("span", { class: "wb-muted", role: "note" });
  const back = button("", () => wheel.set({ dtype: "float32" }));
  const dtype = h("div", { class: "wb-row wb-dtype" }, onCpu, back);

  const tools = h("div", { class: "wb-row wb-bar-tools" }, entry, undo, redo, backend);
  // Errors stand beside the typeset formula, so that the plot does not jump as one types.
  const under = h("div", { class: "wb-under" }, math, view.status);
  view.root.append(h("div", { class: "wb-bar-top" }, field.element, tools, under), notes, dtype, verdict);
  view.root.addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    if (!(event.ctrlKey || event.metaKey) || !["z", "y"].includes(key)) return;
    event.preventDefault();
    act(model, key === "y" || event.shiftKey ? "redo" : "undo");
  });

  function select(part) {
    act(model, "select", { span: part ? [+part.dataset.start, +part.dataset.end] : null });
  }

  // A verdict that a drag ends keeps its room until the drag is over, or all below would jump.
  let isPressed = false;
  view.onHost("pointerdown", () => (isPressed = true));
  const released = () => isPressed && ((isPressed = false), setTimeout(drawVerdict));
  for (const event of ["pointerup", "pointercancel"]) {
    window.addEventListener(event, released, true);
    view.cleanups.push(() => window.removeEventListener(event, released, true));
  }

  let verdictDrawn = "";
  function drawVerdict() {
    const shown = model.get("shown");
    const { reason, rewrite } = shown.verdict;
    verdict.classList.toggle("wb-stale", !shown.is_current);
    verdict.style.visibility = reason ? "" : "hidden";
    if ((isPressed && !reason) || verdictDrawn === reason + rewrite) return;
    verdictDrawn = reason + rewrite;
    verdict.hidden = !reason;
    verdict.replaceChildren(
      h("span", { class: "wb-spacer" }, reason),
      rewrite &&
        button(["Rewrite as ", h("code", {}, rewrite)], () => act(model, "rewrite"), {
          title: rewrite,
        }),
      button("✕", () => act(model, "dismiss"), { "aria-label": "Dismiss" }),
    );
  }

  let typeset = null;
  function draw() {
    const shown = model.get("shown");
    field.show(shown);
    undo.disabled = !shown.can_undo;
    redo.disabled = !shown.can_redo;
    if (!backend.length) {
      const group = (label, names) => h("optgroup", { label }, names.map((name) => h("option", {}, name)));
      backend.append(group("float32, on", shown.backends), group("cpu, in", shown.dtypes));
    }
    const now = { ...shown, ...wheel.pending };
    backend.value = now.dtype === "float32" ? now.backend : now.dtype;

    entry.hidden = shown.entries.length < 2;
    entry.disabled = !shown.is_current; // a choice would put the last good text back
    if (entry.dataset.names !== String(shown.entries)) {
      entry.dataset.names = shown.entries;
      entry.replaceChildren(...shown.entries.map((name) => h("option", {}, name)));
    }
    entry.value = shown.entry;

    const caption = shown.is_glsl ? LINE_HINT : shown.python;
    if (typeset !== shown.mathml + caption) {
      typeset = shown.mathml + caption;
      math.innerHTML = shown.mathml; // made by our typesetter, which escapes the user's text
      if (caption) math.prepend(h(shown.is_glsl ? "span" : "code", { class: "wb-muted" }, caption));
    }
    view.root.classList.toggle("wb-glsl", shown.is_glsl);
    math.classList.toggle("wb-stale", !shown.is_current);
    for (const part of distinctParts(math)) {
      const span = `${part.dataset.start},${part.dataset.end}`;
      part.classList.toggle("wb-selected", span === String(shown.selected));
      part.classList.toggle("wb-blamed", span === String(shown.blamed));
    }

    notes.hidden = !shown.is_current || !shown.notes.length;
    notes.textContent = shown.notes.join("\n");

    dtype.hidden = shown.dtype === "float32";
    onCpu.textContent = `${shown.dtype} is computed and compared on cpu.`;
    back.textContent = `Back to float32 on ${shown.float32_backend}`;
    drawVerdict();
  }
  view.watch("shown", draw);
  return view.dispose;
}

function distinctParts(math) {
  const parts = [...math.querySelectorAll("[data-start]")];
  const key = ({ dataset }) => `${dataset.start},${dataset.end}`;
  return parts.filter((part, n) => n === 0 || key(part) !== key(parts[n - 1]));
}

export default { render };
