import { inputFields } from "./fields.js";
import { act, button, copyText, h, mount, put } from "./shared.js";

/** Columns are [heading, class, tooltip]. A row is its attributes and its cells. */
function reportTable(label, columns, rows) {
  const cells = (row) => row.map((cell, n) => h("td", { class: columns[n][1] }, cell ?? ""));
  return h("div", { class: "wb-table" }, h("table", { "aria-label": label },
    h("thead", {}, h("tr", {}, columns.map(([text, style, title]) => h("th", { scope: "col", class: style, title }, text)))),
    h("tbody", {}, rows.map(([attributes, row]) => h("tr", attributes, cells(row)))),
  ));
}

/** Redraw, and give the keyboard's focus back to the control with the same key. */
function redraw(element, ...children) {
  const key = element.contains(document.activeElement) && document.activeElement.dataset.key;
  element.replaceChildren(...children.filter(Boolean));
  if (key) element.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

const linkButton = (label, key, onclick, attributes = {}) =>
  button(label, onclick, { class: "wb-link", "data-key": key, ...attributes });

function backendTable(model, report) {
  const columns = [
    ["backend"],
    [report.where, "wb-right"],
    ["off exact", "wb-right", "The difference from exact there"],
    ["most off cpu", "wb-right", "The largest difference from cpu at any point"],
    ["max ULP", "wb-right"],
    ["median", "wb-right"],
    ["mismatches", "", "Points with a wrong NaN or infinity, or a subnormal number flushed to 0"],
    ["worst at", "wb-right"],
  ];
  return reportTable("Backends", columns, report.backends.map((row) => {
    const isFocus = row.name === report.focus;
    const name = row.max === undefined ? row.name
      : linkButton(row.name, row.name, () => put(model, "ranked", row.name), { "aria-pressed": `${isFocus}`, title: "Rank the ops of this backend" });
    const worst = row.point
      ? linkButton(row.worst, `worst ${row.name}`, () => act(model, "probe", { point: row.point }),
        { title: row.detail, "aria-label": `Probe the worst point of ${row.name}, ${row.worst}` })
      : h("span", { title: row.detail }, row.worst);
    const max = row.is_wrong ? h("strong", { class: "wb-alarm" }, row.max) : row.max;
    const mismatches = /NaN|inf/.test(row.mismatches) ? h("strong", { class: "wb-alarm" }, row.mismatches) : row.mismatches;
    return [{}, [name, row.value, row.off, row.apart, max, row.median, mismatches, worst]];
  }));
}

function applyButton(model, formula, key) {
  const attributes = { "aria-label": `Apply ${formula}`, title: formula, "data-key": key };
  return formula ? button("Apply", () => act(model, "apply", { formula }), attributes) : null;
}

function rewriteTable(model, rewrites) {
  const columns = [["replace", "wb-source"], ["with", "wb-source"], ["ULP before", "wb-right"], ["after", "wb-right"], ["on"], ["", "wb-right"]];
  return reportTable("Rewrites", columns, rewrites.map((row, n) => [{}, [...row.cells, applyButton(model, row.formula, `apply ${n}`)]]));
}

function opTable(model, focus, rows) {
  const columns = [
    ["#", "wb-right"],
    [`op on ${focus}`],
    ["source", "wb-source"],
    ["local ULP", "wb-right", "Its error when it is given its true inputs, rounded"],
    ["ULP in result", "wb-right", "The error of the result if this op alone erred"],
    ["cause"],
  ];
  return reportTable("Ops", columns, rows.map(({ rank, node, cells: [op, ...rest], ...row }) => [
    {
      class: `wb-choice ${row.is_selected ? "wb-selected" : ""} ${row.is_blamed ? "wb-blamed" : ""}`,
      title: row.explanation,
      onclick: () => act(model, "select", { node: row.is_selected ? null : node }),
    },
    [`${rank}`, linkButton(`${row.is_blamed ? "⚠ " : ""}${op}`, `op ${rank}`, () => {}, { "aria-pressed": `${row.is_selected}` }), ...rest],
  ]));
}

function render({ model, el }) {
  const { root, watch, dispose } = mount(model, el, "wb-compare");
  const subject = h("select", { "aria-label": "Compared", onchange: () => put(model, "derivative", subject.selectedIndex) });
  const headline = h("strong", { role: "status" });
  const fields = inputFields(model);
  const [backends, findings, ops, notes] = [0, 1, 2, 3].map(() => h("div", { class: "wb-stack" }));
  const plot = h("div", {
    class: "wb-errors",
    onclick({ clientX }) {
      const picture = plot.firstElementChild;
      const { left, width } = picture.getBoundingClientRect();
      act(model, "point_at", { across: ((clientX - left) / width) * picture.viewBox.baseVal.width });
    },
  });
  const code = h("pre", { tabindex: 0, "aria-label": "Test case" });
  const copy = button("Copy the test", () => copyText(code.textContent, copy));
  const testCase = h("details", {}, h("summary", {}, "The worst point as a pytest case"), code, copy);
  root.append(
    h("div", { class: "wb-row" }, h("label", {}, "Compare", subject), h("span", { class: "wb-spacer" }), fields),
    headline, backends, plot, findings, ops, notes, testCase,
  );

  watch("report", () => {
    const report = model.get("report");
    for (const part of [headline, backends, plot, findings, notes, testCase]) part.hidden = !report.backends;
    if (!report.backends) return;
    subject.replaceChildren(...report.subjects.map((name) => h("option", {}, name)));
    subject.selectedIndex = report.order;
    fields.show(report.fields);
    headline.textContent = report.headline;
    headline.className = report.is_alarming ? "wb-alarm" : "";
    redraw(backends, backendTable(model, report));
    plot.innerHTML = report.plot;
    const diagnosis = h("div", { class: report.is_finite ? "wb-fine" : "wb-card wb-finding", role: "group", "aria-label": "Diagnosis" });
    diagnosis.innerHTML = report.diagnosis;
    diagnosis.append(applyButton(model, report.cure, "cure") ?? "");
    redraw(findings,
      !report.is_finite && diagnosis,
      report.culprit && h("div", { class: "wb-card wb-finding" }, report.culprit),
      report.rewrites.length && rewriteTable(model, report.rewrites));
    redraw(notes, report.is_finite && diagnosis, ...report.notes.map((note) => h("div", { class: "wb-muted" }, note)));
    code.textContent = report.test_case;
    testCase.hidden = !report.test_case;
  });
  watch(["ops", "report", "all_ops"], () => {
    const { rows = [], count, few } = model.get("ops");
    const all = model.get("all_ops");
    redraw(ops,
      rows.length && opTable(model, model.get("report").focus, rows),
      count > few && linkButton(all ? "Show fewer ops" : `Show more of the ${count} ops`, "more", () => put(model, "all_ops", !all)));
  });
  return dispose;
}

export default { render };
