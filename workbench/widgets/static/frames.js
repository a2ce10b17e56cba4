// @ts-check
// Drawing no more often than the screen refreshes.

/**
 * Drawing at once uses the wait for the screen's next refresh. Later calls wait for that refresh.
 * @param {() => void} draw
 * @param {(() => void)[]} cleanups
 */
export function oncePerFrame(draw, cleanups) {
  let [isDrawn, isStale] = [false, false];
  cleanups.push(() => (isStale = false));
  return function redraw() {
    isStale = isDrawn;
    if (isDrawn) return;
    isDrawn = true;
    requestAnimationFrame(() => {
      isDrawn = false;
      if (isStale) redraw();
    });
    draw();
  };
}
