// What every view's module uses.
import { valueOf } from "./arithmetic.js";
import { attachToHost } from "./host.js";
import { hasKernel, onKernelGone } from "./kernel.js";

const SILENCE_MS = 4000;
const SILENT = "Waiting for the kernel. It may be busy, or have stopped.";
const NUMBER_HINT = "Type one such as 0.5, 1e-3, 1/1000 or 2pi.";
const GONE = "The kernel was stopped or restarted, so Python computes nothing more here.";

/** An element. Children that are strings stay text. `on...` attributes are listeners. */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child != null && child !== false));
  return element;
}

/** Set an element's properties, but not those that stay: each write may cost the page a layout. */
export function update(element, properties) {
  for (const [name, value] of Object.entries(properties)) {
    if (String(element[name]) !== String(value)) element[name] = value;
  }
}

/** Run the view's `on_<action>` in Python. For clicks: messages queue, so drags use `put`. */
export function act(model, action, args = {}) {
  if (hasKernel(model)) model.send({ action, arguments: args });
}

/** Set a trait. While the kernel is busy, only the last value is kept. */
export function put(model, name, value) {
  model.set(name, value);
  if (hasKernel(model)) model.save_changes();
}

/**
 * Settings on their way to Python. `pending` holds them until the kernel has answered the last,
 * so that a view can draw what the hand is doing and ignore answers that are already stale.
 */
export function steering(model, { root, listen, waiting }, settled = () => {}) {
  let id = null;
  const wheel = {
    pending: {},
    set(settings) {
      id = Math.random().toString(36).slice(2);
      wheel.pending = { ...wheel.pending, ...settings };
      put(model, "request", { id, settings: wheel.pending });
      waiting(true);
      if (hasKernel(model)) return;
      if (!("aspect" in settings)) root.closest(".wb-host").classList.add("wb-outdated");
      root.dispatchEvent(new CustomEvent("wb-unsent", { detail: wheel.pending, bubbles: true }));
    },
  };
  listen("change:answered", () => {
    waiting(false);
    if (model.get("answered") !== id) return waiting(id !== null);
    [id, wheel.pending] = [null, {}];
    settled();
  });
  return wheel;
}

/** A number in a few digits, with a true minus sign. */
export function brief(value, digits = 4) {
  return String(Number(value.toPrecision(digits))).replace("e+", "e").replace(/^-/, "−");
}

/** Six digits, with an exponent where that saves a run of zeros. */
function compact(value) {
  const plain = brief(value, 6);
  const raised = Number(value.toPrecision(6)).toExponential().replace("e+", "e").replace(/^-/, "−");
  return raised.length + 2 < plain.length ? raised : plain;
}

/** A text field for one number, such as 0.5 or pi/4. It commits on Enter or on leaving. */
export function numberField(name, commit, attributes = {}) {
  let shown = "";
  let longest = 0;
  function submit() {
    if (field.value === shown) return;
    const value = valueOf(field.value);
    shown = field.value;
    if (!Number.isFinite(value)) return refuse(`${name}: “${shown}” is not a finite number. ${NUMBER_HINT}`);
    refuse("");
    commit(value);
  }
  function refuse(why) {
    if (!why && !field.hasAttribute("aria-invalid")) return;
    if (why) field.setAttribute("aria-invalid", true);
    else field.removeAttribute("aria-invalid");
    field.dispatchEvent(new CustomEvent("wb-refusal", { detail: why, bubbles: true }));
  }
  const field = h("input", {
    type: "text",
    class: "wb-number",
    autocapitalize: "off",
    spellcheck: "false",
    "aria-label": name,
    onchange: submit,
    // JupyterLab cancels the `change` that Enter would cause.
    onkeydown: (event) => event.key === "Enter" && submit(),
    ...attributes,
  });
  field.show = (value) => {
    if (field.matches(":focus") && (field.value !== shown || field.hasAttribute("aria-invalid"))) return;
    shown = compact(value);
    // A clipped number reads as another. The field never narrows, so a slider beside it holds still.
    longest = Math.max(longest, shown.length);
    field.style.minWidth = `calc(${longest}ch + 16px)`;
    if (field.value === shown) return;
    field.value = shown;
    refuse("");
  };
  return field;
}

export function button(label, onclick, attributes = {}) {
  return h("button", { type: "button", class: "wb-button", onclick, ...attributes }, label);
}

export function download(name, blob) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Copy text, and say beside the button that asked for it whether that worked. */
export async function copyText(text, source) {
  let isCopied = true;
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // Pages that are not served over HTTPS have no clipboard object.
    const field = h("textarea", { style: "position: fixed; opacity: 0" }, text);
    source.after(field);
    field.select();
    isCopied = document.execCommand("copy");
    field.remove();
    source.focus();
  }
  source.parentElement.querySelector(".wb-refused")?.remove();
  if (isCopied) {
    source.classList.add("wb-done");
    setTimeout(() => source.classList.remove("wb-done"), 1200);
  } else {
    const words = "The browser refused the clipboard. Select the text and copy it with the keyboard.";
    const note = h("span", { class: "wb-note wb-refused", role: "alert" }, words);
    source.after(note);
    setTimeout(() => note.remove(), 10_000);
  }
}

/** If a message is scrolled out of sight, show it also at the field that is being typed in. */
function repeatAtField(field, error) {
  if (!field) return;
  const { x, y, width, height } = error.getBoundingClientRect();
  if (error.getRootNode().elementFromPoint(x + width / 2, y + height / 2) === error) return;
  field.setCustomValidity(error.textContent);
  field.reportValidity();
  for (const event of ["input", "blur"]) field.addEventListener(event, () => field.setCustomValidity(""), { once: true });
}

/**
 * Give a view its root element, with the strip that shows errors and progress.
 * `watch(names, draw)` draws now and after each change; `dispose` is for `render` to return.
 */
export function mount(model, el, className) {
  const root = h("div", { class: `wb ${className}` });
  const error = h("div", { class: "wb-error", role: "alert" });
  const label = h("span");
  const busy = h("div", { class: "wb-busy", role: "progressbar" }, label);
  const status = h("div", { class: "wb wb-status" }, error, busy);
  el.append(root, status);

  const { host, detach } = attachToHost(model, el);
  const cleanups = [detach];
  const listen = (event, callback) => {
    model.on(event, callback);
    cleanups.push(() => model.off(event, callback));
  };
  const watch = (names, draw) => {
    for (const name of [names].flat()) listen(`change:${name}`, draw);
    draw();
  };
  const onHost = (event, callback) => {
    host.addEventListener(event, callback);
    cleanups.push(() => host.removeEventListener(event, callback));
  };
  const onTheme = (redraw) => onHost("wb-theme", redraw);
  const remedy = host === el ? "Run the cell again." : "The Python button has the code that rebuilds this bench.";
  let waitingFor = null; // null, or what to say about a request that has had no answer
  let refusal = ""; // why a field of this view took no number
  const refuse = (why) => ((refusal = why), showStatus());
  root.addEventListener("wb-refusal", ({ detail }) => refuse(detail));
  onHost("input", () => refusal && refuse(""));
  const showStatus = () => {
    const now = model.get("status");
    // One view of a bench speaks for all, and only its status has an `error`.
    const message = refusal || (!hasKernel(model) && "error" in now ? `${GONE} ${remedy}` : now.error);
    const isNew = message && message !== error.textContent;
    error.textContent = message ?? "";
    error.hidden = !message;
    if (isNew) repeatAtField(host.querySelector("input.wb-number:focus"), error);
    label.textContent = now.busy || waitingFor;
    busy.setAttribute("aria-label", label.textContent || "Working");
    busy.hidden = !hasKernel(model) || (!now.busy && waitingFor === null);
  };
  watch("status", showStatus);
  cleanups.push(onKernelGone(model, showStatus));
  // An unanswered request shows as progress too: the kernel may be busy with another cell.
  let timers = [];
  const waiting = (now) => {
    const say = (words) => ((waitingFor = words), showStatus());
    if (now && !timers.length) timers = [setTimeout(say, 100, ""), setTimeout(say, SILENCE_MS, SILENT)];
    if (now) return;
    timers.splice(0).forEach(clearTimeout);
    if (waitingFor !== null) say(null);
  };
  const dispose = () => cleanups.forEach((cleanup) => cleanup());
  return { root, status, watch, listen, onHost, onTheme, waiting, cleanups, dispose };
}
