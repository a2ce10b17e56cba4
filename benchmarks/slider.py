"""Times a slider's key press to new pixels in JupyterLab, beside `ipywidgets.interact`.

    python -m benchmarks.slider

Both draw a sin(x²) exp(-x²/8) and its derivative, at the same points and the same size. The peer
is given the derivative in closed form. The bench is timed again with 100 ms added to each message
to and from the kernel, still beside a peer with no delay. The run fails if a ratio is above 0.1.
"""

from __future__ import annotations

import statistics
import sys
import time

from playwright.sync_api import expect

from scripts.live_lab import live_lab

TARGET = 0.1
DELAY_MS = 100
ROUNDS, PRESSES = 6, 8
QUIET_SECONDS = 0.3  # the harness keeps still meanwhile, since it shares the cores
WINDOW = 1000, 800  # a laptop's; with no GPU, each frame costs in proportion to the window

CELL = """
%matplotlib inline
import matplotlib.pyplot as plt

w = wb.Workbench("a sin(x^2) exp(-x^2/8)")
display(w)
x = w.views["Plot"].scene.lines[0].points[:, 0]

def curves(a):
    envelope = a * np.exp(-x**2 / 8)
    return envelope * np.sin(x**2), envelope * (2 * x * np.cos(x**2) - x / 4 * np.sin(x**2))

for line, wanted in zip(w.views["Plot"].scene.lines, curves(1.0)):
    np.testing.assert_allclose(line.points[:, 1], wanted, atol=1e-5)

@ipywidgets.interact(a=(-5.0, 5.0, 0.01))
def peer(a=1.0):
    figure, ax = plt.subplots(figsize=(8, 4))
    for y, label in zip(curves(a), ["f", "f′"]):
        ax.plot(x, y, label=label)
    ax.set(xlim=(-6, 6), ylim=(-3, 3))
    ax.legend(loc="upper right")
    plt.show()
"""

# From the key's event to the end of the first frame that has other pixels.
ARM = """(selector) => {
  const look = () => {
    const shown = document.querySelector(selector);
    if (shown?.tagName !== "CANVAS") return shown?.complete ? shown.src : null;
    const x = Math.floor(shown.width * 0.35);
    return shown.getContext("2d").getImageData(x, 0, 1, shown.height).data.join();
  };
  const afterFrame = () => new Promise((done) => requestAnimationFrame(() => {
    const channel = new MessageChannel();
    channel.port1.onmessage = done;
    channel.port2.postMessage(0);
  }));
  const before = look();
  window.elapsed = new Promise((done) => {
    addEventListener("keydown", async ({ timeStamp }) => {
      do await afterFrame();
      while ([before, null].includes(look()));
      done(performance.now() - timeStamp);
    }, { once: true, capture: true });
  });
}"""

# A kernel far away. A socket's incoming messages are delayed from its first outgoing one.
DELAY = """(milliseconds) => {
  const { send } = WebSocket.prototype;
  const receivers = new Map();
  WebSocket.prototype.send = function (data) {
    if (!receivers.has(this)) {
      const receive = this.onmessage;
      receivers.set(this, receive);
      this.onmessage = (event) => setTimeout(receive, milliseconds, event);
    }
    setTimeout(() => send.call(this, data), milliseconds);
  };
  window.endDelay = async () => {
    await new Promise((done) => setTimeout(done, 5 * milliseconds));
    WebSocket.prototype.send = send;
    receivers.forEach((receive, socket) => (socket.onmessage = receive));
  };
}"""


def main() -> int:
    with live_lab(*WINDOW) as lab:
        page, out = lab.page, lab.run(CELL)
        ours = out.get_by_role("slider", name="a", exact=True), "canvas[aria-label=Plot]"
        peer = out.locator(".widget-interact .noUi-handle"), ".widget-interact img"
        backends = [name for name in lab.value("wb.backends()") if name in ("cpu", "glsl")]
        contenders = {("interact", 0): peer} | {
            (name, delay): ours for delay in (0, DELAY_MS) for name in backends
        }
        times: dict[tuple[str, int], list[float]] = {key: [] for key in contenders}
        for _ in range(ROUNDS):
            for (name, delay), (slider, picture) in contenders.items():
                if name != "interact":
                    lab.execute(f"w.backend = {name!r}")
                page.locator(picture).wait_for()
                slider.evaluate("(element) => element.scrollIntoView()")
                slider.focus()
                expect(page.locator(picture)).to_be_in_viewport(ratio=0.99)
                if delay:
                    page.evaluate(DELAY, delay)
                for press in range(-2, PRESSES):
                    page.wait_for_timeout(150)
                    page.evaluate(ARM, picture)
                    key = "PageUp" if press % 2 else "PageDown"
                    page.keyboard.down(key)
                    time.sleep(QUIET_SECONDS)
                    elapsed = page.evaluate("window.elapsed")
                    page.keyboard.up(key)
                    times[name, delay] += [elapsed] if press >= 0 else []
                if delay:
                    page.evaluate("endDelay()")
        if problems := lab.errors_on_show() + lab.take_problems():
            raise RuntimeError(problems)

    medians = {key: statistics.median(samples) for key, samples in times.items()}
    peer_time = medians["interact", 0]
    print("| plot | median, ms | 90th percentile, ms | ratio of medians |\n|---|---|---|---|")
    for (name, delay), median in medians.items():
        label = "`interact`, inline matplotlib" if name == "interact" else f"workbench, `{name}`"
        label += f", {delay} ms added to each message" if delay else ""
        slow = statistics.quantiles(times[name, delay], n=10)[-1]
        print(f"| {label} | {median:.0f} | {slow:.0f} | {median / peer_time:.2f} |")
    del medians["interact", 0]
    return int(max(medians.values()) > TARGET * peer_time)


if __name__ == "__main__":
    sys.exit(main())
