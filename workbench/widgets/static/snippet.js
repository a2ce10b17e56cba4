import { codeEditor } from "./editor.js";
import { act, button, h, put } from "./shared.js";

const SNIPPET_PAUSE_MS = 600;

/** The editor of one op's kernel. It compiles after a pause in typing, or on Ctrl+Enter. */
export function snippetEditor(model, { watch, cleanups }) {
  let op = "";
  let timer = null;
  let sent = []; // texts on their way, whose echo must not overwrite what has been typed since
  let known = "";

  const send = () => {
    clearTimeout(timer);
    timer = null;
    sent.push(field.value);
    act(model, "edit", { op, snippet: field.value });
  };
  const restore = (which) => {
    clearTimeout(timer);
    [timer, sent] = [null, []];
    field.value = known;
    act(model, "reset", { op: which });
  };
  cleanups.push(() => clearTimeout(timer));

  const chooser = h("select", { "aria-label": "Kernel", onchange: () => put(model, "kernel", chooser.value) });
  const hint = h("span", { class: "wb-muted" });
  const reset = button("Reset", () => restore(op));
  const resetAll = button("Reset all", () => restore(null));
  const signature = h("div");
  const field = h("textarea", {
    "aria-label": "Snippet",
    oninput() {
      clearTimeout(timer);
      timer = setTimeout(send, SNIPPET_PAUSE_MS);
      drawGutter();
    },
    onblur: () => timer !== null && send(),
    onkeydown(event) {
      if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey || event.shiftKey)) return;
      event.preventDefault();
      event.stopPropagation();
      send();
    },
  });
  const code = codeEditor(field);
  const message = h("div", { class: "wb-error", role: "alert" });
  const element = h("div", { class: "wb-editor" },
    h("div", { class: "wb-row" }, h("label", {}, "Kernel", chooser), hint, h("span", { class: "wb-spacer" }), reset, resetAll),
    h("div", { class: "wb-code wb-snippet" }, signature, code.element, h("div", {}, "}")),
    message,
  );

  function drawGutter() {
    const { complaint } = model.get("editor");
    const atFault = complaint?.snippet === field.value ? complaint.line : null;
    code.show({ fault: atFault && { line: atFault } });
  }

  watch("editor", () => {
    const editor = model.get("editor");
    element.hidden = !editor.op;
    if (!editor.op) return;
    const text = editor.complaint?.snippet ?? editor.snippet;
    if (editor.op !== op) {
      if (timer !== null) send();
      sent = [];
    }
    const isEcho = sent.includes(text);
    sent = sent.slice(sent.lastIndexOf(text) + 1);
    if (timer === null && !isEcho && !sent.length) field.value = text;
    [op, known] = [editor.op, editor.snippet];

    const label = (name) => editor.titles[name] + (editor.edited.includes(name) ? " (edited)" : "");
    chooser.replaceChildren(...editor.ops.map((name) => h("option", { value: name }, label(name))));
    chooser.value = op;
    signature.textContent = `${editor.signature} {`;
    hint.textContent = editor.complaint ? "The last kernel that compiled is still in use."
      : editor.is_edited ? "Your version runs wherever this op does." : "Type here to change it.";
    reset.setAttribute("aria-disabled", !editor.is_edited && !editor.complaint);
    resetAll.hidden = !editor.edited.some((name) => name !== op);
    message.textContent = editor.complaint?.message ?? "";
    message.hidden = !editor.complaint;
    field.setAttribute("aria-invalid", Boolean(editor.complaint));
    drawGutter();
  });
  return { element, focus: () => field.focus() };
}
