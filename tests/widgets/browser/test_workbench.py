"""The formula bar, the sliders, the plot and the palette, used through JupyterLab's page."""

import math

import pytest
from playwright.sync_api import expect

# The rows, in CSS pixels, at which a column of the canvas has this colour.
ROWS_OF_COLOUR = """(canvas, [fraction, wanted]) => {
  const x = Math.floor(fraction * canvas.width);
  const { data } = canvas.getContext("2d").getImageData(x, 0, 1, canvas.height);
  const matches = (y) =>
    data[4 * y + 3] > 150 && wanted.every((value, n) => Math.abs(data[4 * y + n] - value) < 30);
  return [...Array(canvas.height).keys()].filter(matches).map((y) => y / devicePixelRatio);
}"""
BLUE, VERMILLION, SKY = (0, 114, 178), (213, 94, 0), (86, 180, 233)


class Bench:
    def __init__(self, lab, arguments="", before=""):
        self.lab, self.page = lab, lab.page
        self.out = lab.run(f"{before}\nw = wb.Workbench({arguments})\nw")
        self.formula = self.out.get_by_role("textbox", name="Formula")
        self.plot = self.out.get_by_role("img", name="Plot", exact=True)
        self.legend = self.out.get_by_role("list", name="Legend")
        self.alert = self.out.get_by_role("alert")
        expect(self.legend).not_to_be_empty()

    def button(self, name):
        return self.out.get_by_role("button", name=name, exact=True)

    def field(self, name):
        return self.out.get_by_label(name, exact=True)

    def enter(self, name, text):
        self.field(name).fill(text)
        self.field(name).press("Enter")

    def window(self):
        return self.lab.value("[getattr(w.views['Plot'].scene, a + '_range') for a in 'xy']")

    def pixel(self, x, y):
        self.plot.scroll_into_view_if_needed()
        ((left, right), (bottom, top)), box = self.window(), self.plot.bounding_box()
        return (
            box["x"] + box["width"] * (x - left) / (right - left),
            box["y"] + box["height"] * (top - y) / (top - bottom),
        )

    def drag(self, start, end, steps=4):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=steps)
        self.page.mouse.up()

    def painted(self, x, colour):
        """The y at which the canvas shows a curve of this colour, and the height of a pixel."""
        (left, right), (bottom, top) = self.window()
        rows = self.plot.evaluate(ROWS_OF_COLOUR, [(x - left) / (right - left), colour])
        pixel = (top - bottom) / self.plot.bounding_box()["height"]
        return pytest.approx(top - (sum(rows) / len(rows) + 0.5) * pixel, abs=3 * pixel)


@pytest.mark.gl
def test_typing_choosing_glsl_and_sliding_uses_one_shader(lab):
    b = Bench(lab, before="from workbench.backend.glsl.runtime.shaders import compile_count")
    b.formula.clear()
    b.formula.press_sequentially("a sin(x*x) exp(-x^2/8)")
    lab.wait_for("w.formula", "a sin(x*x) exp(-x^2/8)")
    expect(b.out.locator(".wb-math math")).to_contain_text("sin")
    before = lab.value("compile_count()")
    b.field("Backend").select_option("glsl")
    lab.wait_for("w.backend", "glsl")
    assert lab.value("compile_count()") == before + 1

    def value(x):
        return math.sin(x * x) * math.exp(-x * x / 8)

    def slope(x):
        return (2 * x * math.cos(x * x) - x / 4 * math.sin(x * x)) * math.exp(-x * x / 8)

    for a in (0.5, -0.8):
        b.out.get_by_role("slider", name="a", exact=True).fill(str(a))
        expect(b.legend).to_contain_text(f"{a * value(1):.5g}".replace("-", "−"))
        assert b.painted(-1.2, BLUE) == a * value(-1.2)
        assert b.painted(-0.75, VERMILLION) == a * slope(-0.75)
    assert lab.value("compile_count()") == before + 1


def test_a_typo_shows_its_cause_and_keeps_the_plot(lab):
    b = Bench(lab, "'x^2', probe=3")
    b.formula.fill("2 sine(x) # <img src=x>")
    expect(b.alert).to_contain_text("Did you mean sin?")
    expect(b.out.locator(".wb-underlay u")).to_have_text("sine")
    assert b.painted(-4, BLUE) == 16
    b.formula.press("Control+z")
    expect(b.formula).to_have_value("x^2")
    expect(b.alert).to_have_count(0)


def test_a_fast_drag_drops_frames_and_ends_on_the_last_value(lab):
    slow = """
import os, time
seen = []
def slow(change):
    seen.append(change)
    deadline = time.monotonic() + 120
    while not os.path.exists('dragged') and time.monotonic() < deadline:
        time.sleep(0.02)"""
    b = Bench(lab, "'a x'", before=slow)
    lab.execute("w.observe(slow, 'parameters')")
    b.enter("Maximum of a", "20")
    lab.wait_for("w.ranges", {"a": (-5, 20)})
    box = b.out.get_by_role("slider", name="a").bounding_box()
    middle = box["y"] + box["height"] / 2
    b.drag((box["x"] + 5, middle), (box["x"] + box["width"] + 10, middle), steps=40)
    (lab.folder / "dragged").touch()
    expect(b.legend).to_contain_text("f 20")
    expect(b.field("Value of a")).to_have_value("20")
    lab.wait_for("w.parameters", {"a": 20})
    assert lab.value("len(seen)") <= 3
    lab.execute("w.parameters = {'a': 2.5}")
    expect(b.out.get_by_role("slider", name="a")).to_have_value("2.5")


def test_probe_derivatives_and_taylor(lab):
    b = Bench(lab, "'x^4 / 8', y_range=(-10, 10)")
    b.field("Derivatives").select_option("4")
    b.out.get_by_label("Taylor").check()
    expect(b.legend).to_contain_text("Taylor, degree 4")
    b.drag(b.pixel(1, 1 / 8), b.pixel(2, 0))
    entries = ["f 2", "f′ 4", "f″ 6", "f‴ 6", "f⁽⁴⁾ 3", "tangent", "Taylor, degree 4"]
    expect(b.legend.get_by_role("listitem")).to_have_text(entries)
    assert lab.value("w.x_range") == (-6, 6)


def test_pan_and_zoom_resample(lab):
    b = Bench(lab, "'sin(x)'")
    b.drag(b.pixel(5, -1), b.pixel(-5, -1))
    lab.wait_for("round(w.x_range[0], 1)", 4)
    expect(b.legend).not_to_be_empty()
    assert b.painted(14, BLUE) == math.sin(14)
    b.page.mouse.wheel(0, -200)
    lab.wait_for("w.x_range[1] - w.x_range[0] < 11")
    b.button("Reset view").click()
    lab.wait_for("(w.x_range, w.y_range)", ((-6, 6), None))


def test_the_keyboard_reaches_everything(lab):
    b = Bench(lab, "'a x'")
    b.formula.focus()
    reached = set()
    for _ in range(30):
        b.page.keyboard.press("Tab")
        reached.add(b.page.evaluate("document.activeElement.ariaLabel"))
    assert {"Backend", "a", "Examples", "Plot", "Zoom in", "Probe x", "Derivatives"} <= reached
    b.out.get_by_role("slider", name="a").press("ArrowRight")
    lab.wait_for("w.parameters", {"a": 1.01})
    for key in ("ArrowRight", "ArrowRight", "+"):
        b.plot.press(key)
    lab.wait_for("(w.probe, w.x_range)", ((1.2,), (-3, 3)))
    typeset = b.out.get_by_role("group", name="Typeset")
    typeset.press("ArrowLeft")
    lab.wait_for("w.state.span", (2, 3))


def test_marks_diagnosis_and_rewrite(lab):
    b = Bench(lab, "'abs(x - 2) + 1/(x + 3.3) + floor(x/9)'")
    for name in ("Kink at x = 2", "Pole at x = −3.3", "Jump at x = 0"):
        expect(b.out.get_by_role("img", name=name)).to_be_attached()
    b.field("Examples").select_option("Overflow in softplus")
    b.out.get_by_role("button", name="The value is infinite").click()
    expect(b.out.get_by_role("status")).to_contain_text("Exp")
    expect(b.out.locator("math .wb-blamed")).to_contain_text("x")
    b.out.get_by_role("button", name="Rewrite as").click()
    expect(b.formula).to_have_value("softplus(x)")
    expect(b.out.get_by_role("button", name="The value is infinite")).to_have_count(0)


def test_a_click_starts_the_optimisers_and_three_variables_are_sliced(lab):
    b = Bench(lab, "'(x - 1)^2 + 2 y^2'")
    b.page.mouse.click(*b.pixel(-3, 2))
    for name in ("gradient descent", "momentum", "Adam", "∇f (0, 2)"):
        expect(b.legend).to_contain_text(name)
    assert lab.value("w.start") == pytest.approx((-3, 2), abs=0.05)
    # Descent shrinks x - 1 by 0.9 a step, and y by 0.8: its second step ends here.
    assert b.painted(1 - 4 * 0.81, VERMILLION) == 2 * 0.64
    b.enter("Learning rate", "2")
    expect(b.legend).to_contain_text("diverged")
    b.button("Clear paths").click()
    expect(b.legend).not_to_contain_text("Adam")
    b.formula.fill("x + y + z")
    b.field("Slice").fill("3")
    expect(b.legend).to_contain_text("f 4.5")


def test_composing_by_clicks(lab):
    define = "wb.define_op('Halve', cpu=lambda x: x / 2, grad=lambda dy, x: dy / 2)"
    b = Bench(lab, "'sin(x) + 1'", before=define)
    b.button("Compose").click()
    b.out.locator(".wb-math mi", has_text="sin").click()
    expect(b.legend).to_contain_text("sin(x) 0.84147")
    b.field("Search ops").fill("half goes")  # words of round's description
    expect(b.field("Ops").get_by_role("button")).to_have_text(["round"])
    b.field("Search ops").fill("halv")
    expect(b.field("Ops").get_by_role("button")).to_have_text(["halve"])
    b.button("halve").click()
    expect(b.formula).to_have_value("halve(sin(x)) + 1")
    b.field("Search ops").clear()
    b.button("Swap").click()
    b.button("exp").click()
    expect(b.formula).to_have_value("exp(sin(x)) + 1")
    b.button("Combine").click()
    b.button("*").click()
    expect(b.formula).to_have_value("exp(sin(x)) * b + 1")
    expect(b.out.get_by_role("slider", name="b")).to_be_visible()
    b.button("Undo").click()
    expect(b.formula).to_have_value("exp(sin(x)) + 1")
    b.button("Redo").click()
    expect(b.formula).to_have_value("exp(sin(x)) * b + 1")

    b.out.get_by_role("tab", name="Graph").click()
    b.out.get_by_role("listbox").get_by_role("option", name="Sin").first.click()
    b.button("Swap").click()
    b.button("cos").click()
    expect(b.formula).to_have_value("exp(cos(x)) * b + 1")
    expect(b.out.get_by_role("listbox").get_by_role("option", name="Cos").first).to_be_visible()


def test_overlays_and_leaving_with_code(lab):
    b = Bench(lab, "'relu(x)'")
    for name in ("gelu", "silu(x)", "tanh"):
        b.enter("Overlay", name)
        expect(b.field("Overlay")).to_have_value("")
    b.button("Remove tanh(x)").click()
    expect(b.legend.get_by_role("listitem")).to_have_count(7)
    expect(b.legend).to_contain_text("silu(x) 0.73106")
    legend = b.legend.text_content()
    b.button("Python").click()
    expect(b.field("Python code")).to_contain_text("silu")
    b.button("Copy Python").click()
    lab.run(b.page.evaluate("navigator.clipboard.readText()"))
    expect(b.legend).to_have_text(legend)


@pytest.mark.gl
def test_the_plot_appears_beneath_an_edited_kernel(lab):
    b = Bench(lab, "'sin(x)'")
    b.out.get_by_role("tab", name="Shader").click()
    expect(b.plot).to_have_count(0)
    lab.execute("w.views['Shader'].edit('Sin', 'return 0.25 * x;')")
    expect(b.legend).to_contain_text("f 0.25")
    assert b.painted(-4, BLUE) == -1


def test_saving(lab):
    b = Bench(lab)
    for kind, start in (("PNG", b"\x89PNG"), ("SVG", b"<?xml")):
        with b.page.expect_download() as download:
            b.button(f"Save as {kind}").click()
        assert download.value.suggested_filename == f"a-sin-x-x.{kind.lower()}"
        assert download.value.path().read_bytes().startswith(start)


def test_dark_theme_and_a_narrow_window(lab):
    b = Bench(lab, "'a x + b + c + d + " + "0 sin(x) + " * 30 + "0'")
    lab.theme("Dark")
    size = b.page.viewport_size
    b.page.set_viewport_size({**size, "width": 800})
    try:
        b.button("Compose").click()
        for tab in [*lab.value("list(w.views)"), "Plot"]:
            b.out.get_by_role("tab", name=tab).click()
            lab.wait_for("w.tab", tab)
            bench = b.out.locator(".wb-bench")
            assert bench.evaluate("e => e.getBoundingClientRect().left + e.scrollWidth") <= 800
        assert b.painted(-4, SKY) == -1
    finally:
        b.page.set_viewport_size(size)


def test_slow_work_shows_progress_and_a_failure_shows_its_message(lab):
    kernel = """
import os, time
def moody(x):
    deadline = time.monotonic() + 60
    while x.max() > 40 and not os.path.exists('seen') and time.monotonic() < deadline:
        time.sleep(0.02)
    if x.max() > 90: raise ValueError('<b>too far</b>')
    return x
wb.define_op('Moody', cpu=moody, grad=lambda dy, x: dy)"""
    b = Bench(lab, "'moody(x)'", before=kernel)
    b.enter("Probe x", "50")
    expect(b.out.get_by_role("progressbar")).to_have_css("opacity", "1")
    (lab.folder / "seen").touch()
    expect(b.legend).to_contain_text("f 50")
    b.enter("Probe x", "100")
    expect(b.alert).to_contain_text("<b>too far</b>")
    assert lab.errors_on_show() != []
    b.enter("Probe x", "1")
    expect(b.alert).to_have_count(0)


def test_a_python_function_and_the_saved_snapshot(lab):
    b = Bench(lab, "f", before="def f(x, k=2.0):\n    return k * x if x > 0 else x * x")
    b.out.get_by_role("slider", name="k").fill("3")
    expect(b.legend).to_contain_text("f′ 3")
    assert b.painted(-2, BLUE) == 4
    b.page.evaluate("jupyterapp.shell.currentWidget.context.save()")
    assert '"image/png": "iVBOR' in (lab.folder / "bench.ipynb").read_text()
