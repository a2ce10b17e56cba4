// @ts-check
// What a widget does once for the page that holds it, however many views it has.
import { keepSavedOutput } from "./saved-output.js";
import { followTheme } from "./theme.js";

const EDITING_KEYS = /^([acvxyzZ]|Arrow\w+|Home|End|Backspace|Delete)$/;

/**
 * Whether a key is one of a notebook's shortcuts, such as Ctrl+S or Shift+Enter. Notebooks also
 * bind letters, Enter and the arrows, but in a widget those belong to the control.
 * @param {KeyboardEvent} event
 */
function isForHost(event) {
  if (event.defaultPrevented || event.getModifierState("AltGraph")) return false;
  const isCommand = event.ctrlKey || event.metaKey;
  const [target] = event.composedPath();
  const isEditor = target instanceof HTMLTextAreaElement && target.getAttribute("aria-multiline") !== "false";
  if (event.key === "Enter") return !isEditor && (isCommand || event.shiftKey || event.altKey);
  if (/^(Escape|Tab|F\d+)$/.test(event.key)) return true;
  return isCommand && !EDITING_KEYS.test(event.key);
}

/**
 * Keep from the host all keys but its own.
 * @param {HTMLElement} el
 * @returns {() => void} what undoes it
 */
function shareKeys(el) {
  const listening = new AbortController();
  const [late, early] = [{ signal: listening.signal }, { signal: listening.signal, capture: true }];
  el.addEventListener("keydown", (event) => isForHost(event) || event.stopPropagation(), late);
  // Notebook 7 hears a key before the control does, and leaves it only if it finds this attribute.
  addEventListener("keydown", (event) => {
    const { target } = event;
    if (target instanceof Element && el.contains(target)) target.toggleAttribute("data-lm-suppress-shortcuts", !isForHost(event));
  }, early);
  // Jupyter cancels every new line and undo in a cell, from a listener on the field itself.
  el.addEventListener("beforeinput", (event) => event.stopPropagation(), early);
  return () => listening.abort();
}

/**
 * Give `el` the host's theme, its share of the keys, and its saved output.
 * Inside an element that has them already, it does nothing.
 * @param {import("./model.js").Model} model
 * @param {HTMLElement} el
 * @returns {{ host: Element, detach: () => void }} `host` is the outermost such element
 */
export function attachToHost(model, el) {
  const outer = el.parentElement?.closest(".wb-host");
  if (outer) return { host: outer, detach() {} };
  el.classList.add("wb-host");
  const cleanups = [followTheme(el), shareKeys(el)];
  if (model.get("_id")) cleanups.push(keepSavedOutput(model, el));
  return { host: el, detach: () => cleanups.forEach((cleanup) => cleanup()) };
}
