import { act, button, copyText, download, h, mount, put } from "./shared.js";
import { snippetEditor } from "./snippet.js";

const SHADER_SETTINGS = {
  gradients: ["Passes", [[true, "With gradients"], [false, "Forward only"]]],
  fused: ["Fusion", [[true, "Fused"], [false, "Op by op"]]],
  stage: ["Stage", [["auto", "Stage: auto"], ["compute", "Compute"], ["fragment", "Fragment"]]],
};
const TARGETS = { shadertoy: "Shadertoy", webgl2: "WebGL 2", glsl330: "GLSL 3.30" };
const EXPORT_STYLES = [[true, "Short, in built-in functions", "Compact"], [false, "Accurate, with the math library", "Export"]];

/** One menu for two traits: the target, and whether the export is compact. */
function exportMenu(model, watch) {
  const option = (label, target, compact) => Object.assign(h("option", {}, label), { target, compact });
  const onchange = () => {
    const [{ target, compact }] = menu.selectedOptions;
    model.set("compact", compact);
    put(model, "export", target);
  };
  const menu = h("select", { "aria-label": "Export", onchange }, option("As compiled", "", false),
    EXPORT_STYLES.map(([compact, label, word]) =>
      h("optgroup", { label }, Object.entries(TARGETS).map(([target, name]) => option(`${word}: ${name}`, target, compact)))));
  watch(["export", "compact"], () => {
    const target = model.get("export");
    menu.selectedIndex = [...menu.options].findIndex((each) => each.target === target && (!target || each.compact === model.get("compact")));
  });
  return menu;
}

function render({ model, el }) {
  const mounted = mount(model, el, "wb-shader");
  const { root, watch, dispose } = mounted;
  let unfolded = false;
  let cursor = null;
  let shownText = null;

  const selects = { export: exportMenu(model, watch) };
  for (const [trait, [name, choices]] of Object.entries(SHADER_SETTINGS)) {
    const onchange = ({ target }) => put(model, trait, choices[target.selectedIndex][0]);
    selects[trait] = h("select", { "aria-label": name, onchange }, choices.map(([, label]) => h("option", {}, label)));
    watch(trait, () => (selects[trait].selectedIndex = choices.findIndex(([value]) => value === model.get(trait))));
  }
  const dispatch = h("select", { "aria-label": "Dispatch", onchange: () => put(model, "dispatch", dispatch.selectedIndex) });
  const text = () => model.get("listing").text ?? "";
  const copy = button("Copy", () => copyText(text(), copy));
  const save = button("Save", () => {
    download(`${model.get("export") || "shader"}.${model.get("listing").language ?? "glsl"}`, new Blob([text()], { type: "text/plain" }));
  }, { "aria-label": "Save the shader" });
  const code = h("div", { class: "wb-code wb-listing", role: "group", tabindex: 0, "aria-label": "Shader source" });
  const note = h("div", { class: "wb-muted" });
  const editor = snippetEditor(model, mounted);
  root.append(
    h("div", { class: "wb-row" }, selects.export, selects.gradients, selects.fused, selects.stage, dispatch,
      h("span", { class: "wb-spacer" }), copy, save),
    note,
    code,
    editor.element,
  );

  const row = (line) => code.querySelector(`[data-line="${line}"]`);
  const scrollTo = (element) => {
    const top = element.offsetTop - code.scrollTop;
    if (top < 0 || top + element.offsetHeight > code.clientHeight) code.scrollTop += top - code.clientHeight / 3;
  };
  const pick = (line) => {
    cursor = line;
    act(model, "pick", { line });
    if (line !== null) scrollTo(row(line));
  };
  code.addEventListener("click", (event) => {
    const line = event.target.closest(".wb-linked")?.dataset.line;
    if (line === undefined) return;
    if (event.detail === 2) editor.focus();
    else if (getSelection().isCollapsed) pick(+line); // a drag is for copying
  });
  code.addEventListener("keydown", (event) => {
    const linked = model.get("listing").linked ?? [];
    const from = cursor ?? model.get("marks").selected?.[0];
    if (event.target !== code || !linked.length) return;
    if (event.key === "ArrowDown") pick(linked.find((line) => line > (from ?? -1)) ?? from);
    else if (event.key === "ArrowUp") pick(linked.findLast((line) => line < (from ?? Infinity)) ?? from);
    else if (event.key === "Enter") editor.focus();
    else if (event.key === "Escape" && from !== undefined) pick(null);
    else return;
    event.preventDefault();
    event.stopPropagation();
  });

  function drawLines() {
    const { lines = [], library: [start, stop] = [0, 0], linked = [] } = model.get("listing");
    const isLinked = new Set(linked);
    const rows = lines.map((html, line) => {
      const element = h("div", { class: isLinked.has(line) ? "wb-line wb-linked" : "wb-line", "data-line": line, "data-number": line + 1 });
      element.innerHTML = html || "\n";
      return element;
    });
    if (stop > start) {
      const library = h("div", { hidden: !unfolded }, rows.slice(start, stop));
      const toggle = button(`Math library, ${stop - start} lines`, () => {
        library.hidden = !(unfolded = !unfolded);
        toggle.setAttribute("aria-expanded", unfolded);
      }, { class: "wb-library", "aria-expanded": `${unfolded}` });
      rows.splice(start, stop - start, toggle, library);
    }
    code.replaceChildren(...rows);
    code.scrollLeft = 0;
    cursor = null;
  }

  watch(["listing", "marks"], () => {
    if (shownText !== text()) drawLines();
    shownText = text();
    const { selected = [], blamed = [] } = model.get("marks");
    for (const [state, lines] of Object.entries({ "wb-selected": selected, "wb-blamed": blamed })) {
      code.querySelectorAll(`.${state}`).forEach((element) => element.classList.remove(state));
      lines.forEach((line) => row(line)?.classList.add(state));
    }
    if (!selected.includes(cursor)) cursor = null;
    const shown = row(cursor ?? selected[0] ?? blamed[0]);
    if (shown) scrollTo(shown);
  });
  watch(["listing", "dispatch", "export"], () => {
    const { titles = [], has_stages = true, can_export = true, language, note: words = "" } = model.get("listing");
    const exporting = Boolean(model.get("export"));
    dispatch.replaceChildren(...titles.map((title, n) => h("option", {}, `${n + 1} of ${titles.length}: ${title}`)));
    dispatch.selectedIndex = model.get("dispatch");
    dispatch.hidden = titles.length < 2;
    selects.gradients.hidden = exporting;
    selects.fused.hidden = exporting || language === "ll";
    note.textContent = words;
    note.hidden = !words;
    selects.stage.hidden = exporting || !has_stages;
    selects.export.hidden = !can_export;
  });
  return dispose;
}

export default { render };
