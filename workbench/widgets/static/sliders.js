import { act, h, mount, numberField, steering, update } from "./shared.js";

const LEAST_STEPS = 200;

function render({ model, el }) {
  const view = mount(model, el, "wb-sliders");
  const wheel = steering(model, view, draw);
  let sliders = new Map();

  function slider(name) {
    const move = (value) =>
      wheel.set({ parameters: { ...wheel.pending.parameters, [name]: value } });
    const track = h("input", {
      type: "range",
      "aria-label": name,
      oninput() {
        move(track.valueAsNumber);
        value.show(track.valueAsNumber);
      },
    });
    const value = numberField(`Value of ${name}`, move);
    const limits = ["Minimum", "Maximum"].map((word, side) =>
      numberField(
        `${word} of ${name}`,
        (end) => act(model, "end", { name, side, end }),
        { class: "wb-number wb-end", title: `${word} of ${name}` },
      ),
    );
    const label = h("i", { title: name }, name);
    const element = h("div", { class: "wb-slider" }, label, "=", value, limits[0], track, limits[1]);
    element.show = (row) => {
      const { ends } = row;
      const now = wheel.pending.parameters?.[name] ?? row.value;
      const step = row.whole ? 1 : 10 ** Math.floor(Math.log10((ends[1] - ends[0]) / LEAST_STEPS));
      update(track, { min: ends[0], max: ends[1], step: step.toPrecision(1), value: now });
      value.show(now);
      limits.forEach((field, side) => field.show(ends[side]));
    };
    return element;
  }

  function draw() {
    const rows = model.get("rows");
    if (String([...sliders.keys()]) !== String(rows.map((row) => row.name))) {
      sliders = new Map(rows.map(({ name }) => [name, sliders.get(name) ?? slider(name)]));
      view.root.replaceChildren(...sliders.values());
    }
    for (const row of rows) sliders.get(row.name).show(row);
  }
  view.watch("rows", draw);
  return view.dispose;
}

export default { render };
