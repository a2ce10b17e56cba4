// @ts-check
// Moves sliders by the clock.

/** @typedef {{ ends: number[], whole: boolean, is_clock?: boolean }} Track */
/** @typedef {{ track: () => Track, move: (value: number) => void, stopped: () => void }} Playable */

const SWEEP_SECONDS = 5; // from one end to the other
const LONGEST_FRAME = 0.1; // seconds; after a stall, a slider goes on from where it was

/** Where a slider is after some time. A clock runs in seconds and wraps; any other turns back at its ends.
 * @type {(track: Track, motion: { value: number, sign: number }, seconds: number) => { value: number, sign: number }} */
function advanced({ ends: [lo, hi], is_clock }, { value, sign }, seconds) {
  if (is_clock) return { value: value + seconds > hi ? lo : Math.max(value + seconds, lo), sign };
  const next = Math.min(Math.max(value + (sign * seconds * (hi - lo)) / SWEEP_SECONDS, lo), hi);
  return { value: next, sign: next === hi ? -1 : next === lo ? 1 : sign };
}

/**
 * Plays any number of sliders, on one clock. All stop when `host` can no longer be seen.
 * @param {Element} host
 * @param {() => void} moved called once a frame, after every slider has moved
 */
export function player(host, moved) {
  /** @type {Map<Playable, { value: number, sign: number }>} */
  const playing = new Map();
  let [request, before] = [0, 0];

  /** @param {number} now */
  function frame(now) {
    const seconds = Math.min(Math.max(now - before, 0) / 1000, LONGEST_FRAME);
    [before, request] = [now, requestAnimationFrame(frame)];
    for (const [slider, motion] of playing) {
      const next = advanced(slider.track(), motion, seconds);
      playing.set(slider, next);
      slider.move(next.value);
    }
    moved();
  }

  /** @param {Playable} slider */
  function stop(slider) {
    if (!playing.delete(slider)) return;
    if (!playing.size) cancelAnimationFrame(request);
    slider.stopped();
  }
  const stopAll = () => [...playing.keys()].forEach(stop);
  const sight = new IntersectionObserver((entries) => entries.at(-1)?.isIntersecting || stopAll());
  sight.observe(host);
  document.addEventListener("visibilitychange", stopAll);

  return {
    /** @type {(slider: Playable, value: number) => void} */
    play(slider, value) {
      if (!playing.size) [before, request] = [performance.now(), requestAnimationFrame(frame)];
      playing.set(slider, { value, sign: 1 });
    },
    isPlaying: (/** @type {Playable} */ slider) => playing.has(slider),
    stop,
    dispose() {
      stopAll();
      sight.disconnect();
      document.removeEventListener("visibilitychange", stopAll);
    },
  };
}
