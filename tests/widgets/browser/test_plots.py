"""Each kind of plot, used through the page at 800 pixels and in both themes."""

import ast
import math
import re

import numpy as np
import pytest
from playwright.sync_api import expect

import workbench as wb
from tests.widgets.browser.test_saved_page import numbers_in, opened  # noqa: F401
from tests.widgets.browser.test_workbench import BLUE, ROWS_OF_COLOUR, SKY, Bench

DATA = ([1, 2, 4, 8], [3.0, 1.5, 2.5, -1.0])
OVERFLOWS = "(plot) => [plot, ...plot.querySelectorAll('.wb-row')].some((e) => e.scrollWidth > e.clientWidth + 1)"  # noqa: E501


class Plot(Bench):
    """One bench, which goes from formula to formula."""

    def type(self, text):
        self.formula.fill(text)
        self.lab.wait_for("w.state.text", text)
        self.settle()

    def settle(self):
        self.lab.value("None")
        expect(self.plot).to_have_attribute("data-drawn-by", "kernel")

    def tick(self, name, is_on=True):
        self.out.get_by_role("checkbox", name=name).set_checked(is_on)

    def words(self, text):
        return self.out.locator(".wb-plot").get_by_text(text)

    def mark(self, name):
        return self.out.get_by_label(name)

    def centre(self, element):
        box = element.bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def row_of_f(self, across):
        is_dark = self.page.locator("body").get_attribute("data-jp-theme-light") == "false"
        return np.mean(self.plot.evaluate(ROWS_OF_COLOUR, [across, SKY if is_dark else BLUE]))

    def fits(self):
        return not self.out.locator(".wb-plot").evaluate(OVERFLOWS)


def test_log_axes_differences_dtypes_and_data(narrow_lab):
    lab, b = narrow_lab, Plot(narrow_lab, "'x^2'")
    for name in ("Log x", "Finite difference", "Step", "Along the curve", "Gradient"):
        expect(b.field(name)).to_be_hidden()
    b.button("More to plot").click()
    b.tick("Log x")
    b.tick("Log y")
    lab.wait_for("(w.x_scale, w.y_scale, w.x_range)", ("log", "log", (0.01, 100)))
    b.settle()
    left, middle, right = (b.row_of_f(across) for across in (0.2, 0.4, 0.6))
    assert left - middle == pytest.approx(middle - right, abs=2) and left - middle > 40
    b.plot.click(position={"x": 0.75 * b.plot.bounding_box()["width"], "y": 300})
    lab.wait_for("9.7 < w.probe[0] < 10.3")
    b.plot.press("+")
    lab.wait_for("w.x_range", (0.1, 10))
    b.type("sin(x)")
    expect(b.words("A log axis leaves out where f or f′ is 0 or negative.")).to_be_visible()
    b.tick("Log x", False)
    b.tick("Log y", False)
    lab.wait_for("(w.x_scale, w.y_scale)", ("linear", "linear"))

    b.enter("Probe x", "1")
    b.tick("Finite difference")
    expect(b.legend).to_contain_text(f"finite difference {(math.sin(1.1) - math.sin(1)) * 10:.5f}")
    errors = b.out.get_by_role("list", name="Errors of the finite difference")
    b.field("Step").fill("-8")
    expect(b.legend).to_contain_text("finite difference 0")  # in float32, 1 + h is 1
    expect(errors).to_contain_text(f"/ h {math.cos(1):.4f}")
    v = b.field("Error against the step")
    v.click(position={"x": v.bounding_box()["width"] / 2, "y": 50})
    lab.wait_for("0.9e-4 < w.difference_step < 1.1e-4")
    assert b.fits()

    b.enter("Value of the step", "1e-8")
    b.field("Backend").select_option("float64")
    expect(b.legend).to_contain_text("in float64 on cpu")
    expect(b.plot).to_have_attribute("data-can-preview", "false")
    expect(b.legend).to_contain_text("finite difference 0.5403023")
    b.tick("Finite difference", False)
    expect(v).to_be_hidden()
    b.field("Backend").select_option("float16")
    b.type("exp(2x)")
    expect(b.mark("is infinite from x = 5.5")).to_be_visible()

    lab.execute(f"w.dtype, w.x_range = 'float32', None; w.data = {DATA}")
    expect(b.legend).to_contain_text("residuals")
    (left, right), (bottom, top) = b.window()
    assert 0 < left < 1 and 8 < right < 9 and -2 < bottom < -1 and 3 < top < 4


def test_parametric_curves_and_landscapes(narrow_lab):
    lab, b = narrow_lab, Plot(narrow_lab)
    b.type("(cos(t), sin(2t))")
    expect(b.legend).to_contain_text(f"velocity (−{math.sin(1):.5g}, −{-2 * math.cos(2):.5g})")
    (x0, y0), (x1, y1) = b.pixel(0, 0), b.pixel(1, 1)
    assert x1 - x0 == pytest.approx(y0 - y1, rel=0.01)
    b.drag(b.pixel(math.cos(1), math.sin(2)), b.pixel(math.cos(2.5), math.sin(5)))
    lab.wait_for("abs(w.probe[0] - 2.5) < 0.03")
    b.enter("End of the curve", "2")
    lab.wait_for("(w.t_range, w.probe)", ((0, 2), (2,)))
    assert b.fits()

    b.field("Derivatives").select_option("0")
    b.type("x^2 + y^2")
    b.tick("Gradient")
    expect(b.legend).to_contain_text("∇f (4, 1)")
    b.type("1/(x - y)")
    expect(b.legend).to_contain_text("pole")
    expect(b.legend).not_to_contain_text("f = 0")
    b.type("sqrt(x) + y")
    b.page.mouse.click(*b.pixel(-3, 2))
    lab.wait_for("(w.state.blamed and w.state.blamed.label, w.start)", ("Sqrt", None))
    b.type("(1 - x)^2 + 100 (y - x^2)^2")
    b.page.mouse.click(*b.pixel(-1.2, 1))
    expect(b.legend).to_contain_text("gradient descent at rate")
    expect(b.legend).not_to_contain_text("diverged")
    assert b.fits()


def test_marks_and_the_window(narrow_lab):
    lab, b = narrow_lab, Plot(narrow_lab, "'sqrt(x + 3)'")
    b.enter("Overlay", "1/(x - 2)")
    expect(b.mark("Pole at x = 2, in 1/(x - 2)")).to_be_attached()
    b.page.mouse.click(*b.pixel(-5.5, 1))
    lab.wait_for("w.state.blamed and w.state.blamed.label", "Sqrt")
    assert lab.value("w.probe[0]") == pytest.approx(-5.5, abs=0.03)

    lab.execute("w.overlays = ()")
    b.type("exp(1/x)")
    expect(b.field("Pole at x = 0")).to_be_visible()
    for text, name in (("abs(x - 1)", "Kink at x = 1"), ("sign(x - 1)", "Jump at x = 1")):
        b.type(text)
        b.enter("Probe x", "1.001")
        lab.wait_for("w.probe", (1.001,))
        b.drag(b.centre(b.mark(name)), b.pixel(3, 1))
        lab.wait_for("abs(w.probe[0] - 3) < 0.03")
    b.page.wait_for_timeout(400)
    b.page.mouse.move(*b.centre(b.mark(name)))
    b.page.mouse.wheel(0, -200)
    lab.wait_for("w.y_range is not None")
    b.type("a sin(x) / x + 5")
    lab.wait_for("w.y_range", None)

    b.type("a sin(x) / x")
    b.button("Reset view").click()
    b.enter("Probe x", "0.5")
    expect(b.button("Refit")).to_be_hidden()
    b.enter("Value of a", "2")
    ring = b.mark("The value is NaN at x = 0")
    expect(ring).to_have_text("NaN ↑ ?")
    # The probe waits at the top edge, clear of that label, and can still be dragged.
    handle = b.pixel(0.5, 0)[0], b.plot.bounding_box()["y"] + 12
    assert ring.bounding_box()["y"] > handle[1] + 12
    b.drag(handle, b.pixel(1.5, 0))
    lab.wait_for("abs(w.probe[0] - 1.5) < 0.03")
    b.button("Python").click()
    code = b.field("Python code").text_content()
    shown = ast.literal_eval(re.search(r"y_range=(\(.*?\))", code)[1])
    assert shown == pytest.approx(b.window()[1], rel=1e-5) and shown[1] < 2
    b.button("Python").click()
    b.button("Refit").click()
    expect(ring).to_have_text("")
    expect(b.button("Refit")).to_be_hidden()
    assert b.centre(ring) == pytest.approx(b.pixel(0, 2), abs=2)


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("abs(x^4/(x - a)) + abs(x - 20)", {"x_scale": "log", "y_scale": "log", "data": DATA}),
        ("a sqrt(x + 3)", {"overlays": ["1/(x - 2)", "abs(x - a)"], "probe": 0.5}),
        ("abs(log(x/20)) + a", {"x_scale": "log"}),
        ("exp(1/(x - a))", {"overlays": ["exp(-1/(x + a))", "exp(1/(x - 3a)^2)"], "order": 0}),
        ("a x^3", {"difference_step": 0.25, "order": 0}),
        ("(a cos(3t), sqrt(t - 0.5))", {"order": 2}),
        ("(a t, abs(t), t^2)", {}),
        ("(-a y, x)", {}),
        ("1/(x - a y)", {}),
        ("a log(x) + y", {"x_scale": "log"}),
        ("a x^2 + 300 y^2", {"start": (2, 1)}),
    ],
)
def test_a_saved_page_draws_what_the_kernel_would(opened, text, settings):  # noqa: F811
    w = wb.Workbench(text, **settings)
    s = opened(w)
    box = s.plot.bounding_box()
    w.views["Plot"].act("steer", aspect=box["height"] / box["width"])
    s.slider("a").fill("1.37")
    w.parameters = {"a": 1.37}
    expect(s.plot).to_have_attribute("data-drawn-by", "webgl")
    scene = w.views["Plot"].scene
    named = [line for line in scene.lines if line.label]
    wanted = numbers_in(line.readout for line in named)
    assert s.numbers() == pytest.approx(wanted, rel=1e-3, abs=1e-6)
    assert s.legend.locator("span + span").all_text_contents() == [line.label for line in named]
    marks = s.page.locator(".wb-mark").evaluate_all("all => all.map((mark) => mark.ariaLabel)")
    assert marks == [mark.label for mark in scene.marks if mark.label]
    notes = s.page.locator(".wb-plot-notes span").first
    expect(notes).to_have_text(" ".join(scene.notes))
    if scene.inset:
        errors = s.page.get_by_role("list", name=re.compile("Errors")).locator("b")
        wanted = numbers_in(line.readout for line in scene.inset.lines)
        assert numbers_in(errors.all_text_contents()) == pytest.approx(wanted, rel=1e-3)


def test_many_bands_of_nan_share_one_label(lab):
    labels = lab.run('wb.Workbench("x^x")').locator(".wb-mark-undefined")
    expect(labels).to_have_count(6)
    expect(labels.first).to_have_css("opacity", "1")
    expect(labels.last).to_have_css("opacity", "0")
    labels.last.focus()
    expect(labels.last).to_have_css("opacity", "1")
