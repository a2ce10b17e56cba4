import { announceDrag } from "./drags.js";
import { player } from "./player.js";
import { act, button, h, mount, numberField, steering, update } from "./shared.js";

const LEAST_STEPS = 200;
const COMPOSITING_MS = 16; // after a frame is painted, the browser has yet to put it on the screen
const PLAYING_MS = 250; // between the values that the kernel gets, while the page draws a slider that plays
const LONGEST_NAME = 14;

function stepOf({ ends, whole }) {
  return whole ? 1 : 10 ** Math.floor(Math.log10((ends[1] - ends[0]) / LEAST_STEPS));
}

function render({ model, el }) {
  const view = mount(model, el, "wb-sliders");
  const wheel = steering(model, view, () => (announce(), draw()));
  let unsent = {};
  const ahead = () => ({ ...wheel.pending.parameters, ...unsent });
  const announce = (parameters = ahead()) => announceDrag(model.get("state_id"), parameters);
  view.cleanups.push(() => announce({}));

  function send() {
    if (!Object.keys(unsent).length) return;
    const parameters = ahead();
    unsent = {};
    wheel.set({ parameters });
  }
  let sliders = new Map();

  // The kernel gets a new value only when it has answered the last.
  let sentAt = 0;
  const clock = player(el.closest(".wb-host"), () => {
    const isDue = !announce() || performance.now() - sentAt > PLAYING_MS;
    if (!isDue || wheel.pending.parameters) return;
    sentAt = performance.now();
    send();
  });
  view.cleanups.unshift(clock.dispose);

  function slider(name) {
    let row;
    const current = () => ahead()[name] ?? row.value;
    const playable = {
      track: () => row,
      move(exact) {
        if (play.matches(":disabled")) return clock.stop(playable);
        const step = row.whole ? 1 : stepOf(row) / 10;
        const near = Number((Math.round(exact / step) * step).toPrecision(12));
        const next = Math.min(Math.max(near, row.ends[0]), row.ends[1]);
        if (next !== current()) unsent = { ...unsent, [name]: next };
        element.show(row);
      },
      stopped() {
        send();
        element.show(row);
      },
    };
    const play = button("", () => {
      if (clock.isPlaying(playable)) clock.stop(playable);
      else clock.play(playable, current());
      element.show(row);
    }, { class: "wb-button wb-play" });

    function move(value) {
      unsent = { ...unsent, [name]: value };
      // A plot that the page has drawn is shown first: a local kernel would take the cores from it.
      if (announce()) requestAnimationFrame(() => setTimeout(send, COMPOSITING_MS));
      else send();
    }
    const track = h("input", {
      type: "range",
      "aria-label": name,
      oninput() {
        const chosen = track.valueAsNumber;
        clock.stop(playable);
        move(chosen);
        element.show(row);
      },
    });
    const value = numberField(`Value of ${name}`, (typed) => (move(typed), draw()));
    const limits = ["Minimum", "Maximum"].map((word, side) =>
      numberField(
        `${word} of ${name}`,
        (end) => act(model, "end", { name, side, end }),
        { class: "wb-number wb-end", title: `${word} of ${name}` },
      ),
    );
    const label = h("i", { title: name }, name);
    const element = h("div", { class: "wb-slider" }, label, "=", value, limits[0], track, limits[1], play);
    for (const input of [track, value]) {
      for (const touch of ["pointerdown", "focus", "keydown"]) input.addEventListener(touch, () => clock.stop(playable));
    }
    element.stop = () => clock.stop(playable);
    element.show = (latest) => {
      row = latest;
      const now = current();
      const ends = [Math.min(row.ends[0], now), Math.max(row.ends[1], now)];
      for (const input of [track, value, play, ...limits]) update(input, { disabled: Boolean(row.is_fixed) });
      const words = `${clock.isPlaying(playable) ? "Pause" : "Play"} ${name}`;
      if (play.title !== words) play.setAttribute("aria-label", (play.title = words));
      play.classList.toggle("wb-playing", clock.isPlaying(playable));
      const step = stepOf({ ...row, ends });
      update(track, { min: ends[0], max: ends[1], step: step.toPrecision(1), value: now });
      value.show(now);
      limits.forEach((field, side) => field.show(ends[side]));
    };
    return element;
  }

  function draw() {
    const rows = model.get("rows");
    if (String([...sliders.keys()]) !== String(rows.map((row) => row.name))) {
      const before = sliders;
      sliders = new Map(rows.map(({ name }) => [name, before.get(name) ?? slider(name)]));
      for (const [name, element] of before) if (!sliders.has(name)) element.stop();
      view.root.replaceChildren(...sliders.values());
      const longest = Math.max(...rows.map(({ name }) => name.length));
      view.root.style.setProperty("--wb-letters", Math.min(longest, LONGEST_NAME));
      view.root.classList.toggle("wb-worded", longest > 3);
    }
    for (const row of rows) sliders.get(row.name).show(row);
  }
  view.watch("rows", draw);
  return view.dispose;
}

export default { render };
