// @ts-check
// Reads what people type for one number, such as 1/1000 or 2pi. A saved page has no kernel to ask.

const TOKEN = /(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|[a-z]+\d*|\S/g;
/** @type {Record<string, string>} */
const SPELLINGS = { "−": "-", "×": "*", "·": "*", "÷": "/", "**": "^", π: " pi ", τ: " tau ", "√": " sqrt " };
const CONSTANTS = new Map(Object.entries({ pi: Math.PI, tau: 2 * Math.PI, e: Math.E }));
const { sqrt, exp, log, log2, log10, sin, cos, tan } = Math;
const FUNCTIONS = new Map(Object.entries({ sqrt, exp, log, ln: log, log2, log10, sin, cos, tan }));

/** The text's value, or NaN if it has none. `1/2pi` has none: it is read in two ways. @param {string} text */
export function valueOf(text) {
  const plain = text.toLowerCase().replace(/\*\*|[−×·÷πτ√]/g, (sign) => SPELLINGS[sign]);
  /** @type {string[]} */
  const tokens = plain.match(TOKEN) ?? [];
  const take = (/** @type {string} */ token) => tokens[0] === token && Boolean(tokens.shift());

  /** @returns {number} */
  function sum() {
    let value = product();
    while (tokens[0] === "+" || tokens[0] === "-") value += product();
    return value;
  }
  function product() {
    let value = signed();
    for (let isDivided = false; ; ) {
      if (take("/")) [value, isDivided] = [value / signed(), true];
      else if (take("*") || (!isDivided && /^[a-z(]/.test(tokens[0] ?? ""))) value *= signed();
      else return value;
    }
  }
  /** @returns {number} */
  function signed() {
    if (take("-")) return -signed();
    if (take("+")) return signed();
    const base = atom();
    return take("^") ? base ** signed() : base;
  }
  /** @returns {number} */
  function atom() {
    const token = tokens.shift() ?? "nothing";
    if (token !== "(") return FUNCTIONS.get(token)?.(atom()) ?? CONSTANTS.get(token) ?? Number(token);
    const value = sum();
    return take(")") ? value : NaN;
  }

  const value = sum();
  return tokens.length ? NaN : value;
}
