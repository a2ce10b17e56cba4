import { inputFields } from "./fields.js";
import { act, button, copyText, h, mount, numberField, put } from "./shared.js";
import { runJob } from "./webgl-row.js";

/** A `Table` of analysis/report.py. `controls[key](text, row, n)` may put a control in a cell. */
function reportTable(label, columns, rows, controls, rowAttributes = () => ({})) {
  const cell = (row, n, [key, , kind]) => {
    const text = row[key] ?? "";
    const style = `wb-cell-${kind} ${row.alarming?.includes(key) ? "wb-alarm" : ""}`;
    return h("td", { class: style, "data-column": key }, controls[key]?.(text, row, n) ?? text);
  };
  return h("div", { class: "wb-table" }, h("table", { "aria-label": label },
    h("thead", {}, h("tr", {}, columns.map(([key, heading, kind, title]) => h("th", { scope: "col", class: `wb-cell-${kind}`, "data-column": key, title }, heading)))),
    h("tbody", {}, rows.map((row, n) => h("tr", rowAttributes(row), columns.map((column) => cell(row, n, column))))),
  ));
}

/** Redraw, and give the keyboard's focus back to the control with the same key. */
function redraw(element, ...children) {
  const key = element.querySelector(":focus")?.dataset.key;
  element.replaceChildren(...children.filter(Boolean));
  if (key) element.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

const linkButton = (label, key, onclick, attributes = {}) =>
  button(label, onclick, { class: "wb-link", "data-key": key, ...attributes });

function backendTable(model, { columns, backends, focus }) {
  return reportTable("Backends", columns.backends, backends, {
    name(name, row) {
      if (row.renderer) return h("div", { title: row.renderer }, name, " ", h("div", { class: "wb-muted wb-renderer" }, row.renderer));
      return row.max && linkButton(name, name, () => put(model, "ranked", name),
        { "aria-pressed": `${name === focus}`, title: "Rank the ops of this backend" });
    },
    worst(text, { name, point, gave, exact }) {
      const title = gave && `It gave ${gave}; exact is ${exact}.`;
      return point
        ? linkButton(text, `worst ${name}`, () => act(model, "probe", { point }), { title, "aria-label": `Probe the worst point of ${name}, ${text}` })
        : h("span", { title }, text);
    },
  }, (row) => ({ class: row.mismatches && row.mismatches !== "none" ? "wb-mismatched" : "" }));
}

function applyButton(model, formula, key) {
  const attributes = { "aria-label": `Apply ${formula}`, title: formula, "data-key": key };
  return formula ? button("Apply", () => act(model, "apply", { formula }), attributes) : null;
}

function rewriteTable(model, { columns, rewrites }) {
  return reportTable("Rewrites", [...columns.rewrites, ["formula", "", "number"]], rewrites,
    { formula: (formula, _, n) => applyButton(model, formula, `apply ${n}`) });
}

function opTable(model, { columns, rows }) {
  const op = (text, row) => linkButton(`${row.is_blamed ? "⚠ " : ""}${text}`, `op ${row.rank}`, () => {}, { "aria-pressed": `${row.is_selected}` });
  return reportTable("Ops", columns, rows, { op }, (row) => ({
    class: `wb-choice ${row.is_selected ? "wb-selected" : ""} ${row.is_blamed ? "wb-blamed" : ""}`,
    title: row.explanation,
    onclick: () => act(model, "select", { node: row.is_selected ? null : row.node }),
  }));
}

/** Where the points lie: in the plot's range, in one that is typed, or all over the floats. */
function rangeControls(model, watch) {
  const typed = () => model.get("report").range;
  const onchange = () => put(model, "over", [null, typed(), "all"][menu.selectedIndex]);
  const menu = h("select", { "aria-label": "Compared over", onchange },
    ["the plot’s range", "another range", "all floats"].map((name) => h("option", {}, name)));
  const ends = ["From", "To"].map((name, n) => numberField(name, (value) => {
    draft[n] = value;
    // The other end may be typed next, so a range that runs backward waits for it.
    hint.hidden = draft[0] < draft[1];
    if (hint.hidden) act(model, "range", { ends: draft });
  }));
  const hint = h("span", { class: "wb-alarm", role: "status", hidden: true }, "The range must rise.");
  const fields = h("span", { class: "wb-row wb-ends" }, ends[0], "to", ends[1], hint);
  const element = h("span", { class: "wb-row" }, h("label", {}, "over", menu), fields);
  let draft = [];
  watch(["over", "report"], () => {
    const over = model.get("over");
    if (model.get("report").backends) element.hidden = !typed();
    menu.selectedIndex = over === "all" ? 2 : over ? 1 : 0;
    fields.hidden = menu.selectedIndex !== 1;
    if (fields.hidden) hint.hidden = true;
    else if (hint.hidden) (draft = [...over]).forEach((value, n) => ends[n].show(value));
  });
  return element;
}

function render({ model, el }) {
  const { root, watch, dispose } = mount(model, el, "wb-compare");
  const order = h("select", { "aria-label": "Compared", onchange: () => put(model, "derivative", order.selectedIndex) });
  const headline = h("strong", { role: "status" });
  const scope = h("span", { class: "wb-muted" });
  const fields = inputFields(model);
  const [failures, backends, findings, ops, notes] = [0, 1, 2, 3, 4].map(() => h("div", { class: "wb-stack" }));
  const plot = h("div", {
    class: "wb-errors",
    onclick({ clientX, target }) {
      const box = target.closest("svg")?.getBoundingClientRect();
      if (box) act(model, "point_at", { across: (clientX - box.left) / box.width });
    },
  });
  const code = h("pre", { tabindex: 0, "aria-label": "Test case" });
  const copy = button("Copy the test", () => copyText(code.textContent, copy));
  const testCase = h("details", {}, h("summary", {}, "The worst point as a pytest case"), code, copy);
  root.append(
    h("div", { class: "wb-row" }, h("label", {}, "Compare", order), rangeControls(model, watch), h("span", { class: "wb-spacer" }), fields),
    h("div", {}, headline, " ", scope), failures, backends, plot, findings, ops, notes, testCase,
  );

  watch("report", () => {
    const report = model.get("report");
    for (const part of [headline, scope, failures, backends, plot, findings, notes, testCase]) part.hidden = !report.backends;
    if (!report.backends) return;
    order.replaceChildren(...report.orders.map((name) => h("option", {}, name)));
    order.selectedIndex = report.order;
    fields.show(report.fields);
    const [text, isAlarming] = report.headline;
    headline.textContent = text;
    headline.className = isAlarming ? "wb-alarm" : "";
    scope.textContent = report.scope;
    redraw(failures, ...report.failures.map((text) => h("div", { class: "wb-card wb-finding wb-failure" }, text)));
    redraw(backends, backendTable(model, report));
    plot.innerHTML = report.plot;
    const diagnosis = h("div", { class: report.is_finite ? "wb-fine" : "wb-card wb-finding", role: "group", "aria-label": "Diagnosis" });
    diagnosis.innerHTML = report.diagnosis;
    diagnosis.append(applyButton(model, report.cure, "cure") ?? "");
    redraw(findings,
      !report.is_finite && diagnosis,
      report.culprit && h("div", { class: "wb-card wb-finding" }, report.culprit),
      report.rewrites.length && h("strong", {}, report.rewrite_caption),
      report.rewrites.length && rewriteTable(model, report));
    redraw(notes, report.is_finite && diagnosis, ...report.notes.map((note) => h("div", { class: "wb-muted" }, note)));
    code.textContent = report.test_case;
    testCase.hidden = !report.test_case;
  });
  watch("webgl_job", async () => {
    const job = model.get("webgl_job");
    const answer = job && (await runJob(job));
    if (answer && root.isConnected && model.get("webgl_job")?.id === job.id) act(model, "webgl", answer);
  });
  watch(["ops", "all_ops"], () => {
    const { rows = [], count, few } = model.get("ops");
    const all = model.get("all_ops");
    redraw(ops,
      rows.length && opTable(model, model.get("ops")),
      count > few && linkButton(all ? "Show fewer ops" : `Show more of the ${count} ops`, "more", () => put(model, "all_ops", !all)));
  });
  return dispose;
}

export default { render };
