// @ts-check
// When the wheel zooms a picture, and when it scrolls the page.

const SCROLL_PAUSE_MS = 400;

/**
 * Gives a function that takes a wheel event over `area` for zooming, and returns how far it turned.
 * It leaves the event to the page, and returns null, until `canvas` is clicked and while a scroll
 * passes over it. A pinch comes with Ctrl, and needs no click.
 * @type {(area: HTMLElement, canvas: HTMLElement, cleanups: (() => void)[]) => (event: WheelEvent) => number | null}
 */
export function zoomWheel(area, canvas, cleanups) {
  let scrolledAt = -Infinity;
  const scrolled = (/** @type {WheelEvent} */ event) => !event.composedPath().includes(area) && (scrolledAt = event.timeStamp);
  document.addEventListener("wheel", scrolled, { capture: true, passive: true });
  cleanups.push(() => document.removeEventListener("wheel", scrolled, { capture: true }));
  return (event) => {
    if (!event.ctrlKey && !canvas.matches(":focus")) return null;
    if (event.timeStamp - scrolledAt < SCROLL_PAUSE_MS) {
      scrolledAt = event.timeStamp;
      return null;
    }
    event.preventDefault();
    return (event.deltaY || event.deltaX) * (event.deltaMode ? 30 : 1);
  };
}
