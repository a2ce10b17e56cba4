"""The page that `save_html` writes, opened from a file with every request refused."""

import math
import re
from contextlib import nullcontext

import numpy as np
import pytest
from playwright.sync_api import expect

import workbench as wb
from tests.widgets.browser.test_preview import height
from tests.widgets.browser.test_workbench import BLUE, SKY, Bench
from workbench.widgets.assets import script

WINDOW = {"x_range": (-4, 4), "y_range": (-4, 4)}
MARKUP = """</script><!--<img src=x onerror="window.hit=1"></title>&amp;"""
NO_WEBGL = """const original = HTMLCanvasElement.prototype.getContext;
HTMLCanvasElement.prototype.getContext = function (kind, options) {
  return kind === "webgl2" ? null : original.call(this, kind, options);
};"""
MARKS_AT_EACH_VALUE = """async (slider, values) => {
  const found = [];
  for (const value of values) {
    slider.value = value;
    slider.dispatchEvent(new Event("input"));
    await new Promise(requestAnimationFrame);
    found.push([...document.querySelectorAll(".wb-mark")].map((mark) => mark.ariaLabel));
  }
  return found;
}"""

THINNED = """async ([source, [first, ...rest]]) => {
  const module = new Blob([source], { type: "text/javascript" });
  const { thinning } = await import(URL.createObjectURL(module));
  const kept = [];
  const keep = (x, y) => kept.push([x, y]);
  const path = thinning({ moveTo: keep, lineTo: keep });
  path.moveTo(...first);
  rest.forEach((point) => path.lineTo(...point));
  path.end();
  return kept;
}"""


class Saved:
    def __init__(self, page):
        self.page = page
        self.plot = page.get_by_role("img", name="Plot", exact=True)
        self.legend = page.get_by_role("list", name="Legend")
        self.note = page.get_by_role("status")

    def slider(self, name):
        return self.page.get_by_role("slider", name=name, exact=True)

    def numbers(self):
        """Those of the legend, once the page has drawn all that was asked."""
        self.page.evaluate("new Promise(requestAnimationFrame)")
        return numbers_in(self.legend.locator("b").all_text_contents())


def numbers_in(readouts):
    text = " ".join(readouts).replace("−", "-")
    return [float(n) for n in re.findall(r"-?\d[\d.]*(?:e-?\d+)?", text)]


@pytest.fixture
def opened(running_lab, tmp_path):
    """Saves a bench and opens the file. Fails on any other request, and on any error."""
    context, problems = running_lab.page.context.browser.new_context(offline=True), []
    path = tmp_path / "bench.html"

    def open_page(w, moves=True, before=""):
        w.save_html(path)
        assert path.stat().st_size < 1_000_000
        page = context.new_page()
        page.add_init_script(before)
        page.route(lambda url: url != path.as_uri(), lambda route: route.abort())
        page.on("request", lambda r: r.url == path.as_uri() or problems.append(r.url))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("console", lambda m: m.type == "error" and problems.append(m.text))
        page.goto(path.as_uri())
        saved = Saved(page)
        if moves:
            expect(saved.plot).to_have_attribute("data-can-preview", "true")
        return saved

    yield open_page
    context.close()
    assert problems == []


def test_keys_move_it_and_its_numbers_are_those_of_cpu(opened):
    text = "a sin(b x^2) exp(-x^2/8) + log(2 + tanh(x))"
    s = opened(wb.Workbench(text, order=4, overlays=["b gelu(x)"]))
    expect(s.page.get_by_role("textbox", name="Formula")).to_have_value(text)
    expect(s.page.locator("math msup").first).to_have_text("x2")
    s.slider("a").press("PageUp")
    s.slider("b").press("ArrowLeft")
    s.plot.press("ArrowRight")
    functions = [wb.formula(text), wb.formula("b gelu(x) + 0 a")]
    with wb.use_backend("cpu"):
        wanted = [
            float(wb.derivative(lambda x, f=f: f(x, a=2.0, b=0.99), order=n)(1.1))
            for f in functions
            for n in range(5)
        ]
    assert s.numbers() == pytest.approx(wanted, rel=1e-4)
    s.page.get_by_text("Shader source", exact=True).click()
    expect(s.page.get_by_text("void f(float x, float a, float b)")).to_be_visible()


def test_zoom_reset_and_the_dark_theme(opened):
    s = opened(wb.Workbench("a sin(x)", **WINDOW))
    s.plot.press("-")
    s.numbers()
    assert height(s.plot, 0.0625, BLUE) == math.sin(-7) / 2
    s.page.emulate_media(color_scheme="dark")
    s.plot.press("+")
    expect(s.plot).to_have_css("color-scheme", "dark")
    s.numbers()
    assert height(s.plot, 0.25, SKY) == math.sin(-2)
    s.plot.press("0")  # fitted: the curves reach from -1 to 1, with 12% to spare on each side
    s.numbers()
    assert height(s.plot, 0.25, SKY) == 4 * math.sin(-2) / 1.24


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("a sin(x - a)/(x - a) + abs(x + 2)", {"taylor": True}),
        ("a log(x) + floor(x/4)", {}),
        ("a log(1 + exp(x))", {"x_range": (-40, 120), "probe": 20.0}),
        ("1/(x - a)^2 + cbrt(x + 3.3) + tanh(300 (x - 4.1))", {"order": 0}),
        ("(a - x)^2 + 10 (y - x^2)^2 - 3", {"start": (-2, 2), "learning_rate": 0.002}),
        ("a x z + sin(y z)", {"probe": (1, 2, 3)}),
    ],
)
def test_it_shows_what_the_kernel_would(opened, text, settings):
    w = wb.Workbench(text, **settings)
    s = opened(w)
    s.slider("a").fill("1.37")
    w.parameters = {"a": 1.37}
    scene = w.views["Plot"].scene
    named = [line for line in scene.lines if line.label]
    assert s.numbers() == pytest.approx(numbers_in(line.readout for line in named), rel=1e-4)
    assert s.legend.locator("span + span").all_text_contents() == [line.label for line in named]
    marks = s.page.locator(".wb-mark").evaluate_all("all => all.map((mark) => mark.ariaLabel)")
    assert marks == [mark.label for mark in scene.marks if mark.label]


def test_every_pole_is_cut_wherever_the_slider_stands(opened):
    s = opened(wb.Workbench("tan(a x)"))
    values = [a for a in np.linspace(-0.8, 4, 241).round(2).tolist() if a]
    for a, labels in zip(values, s.slider("a").evaluate(MARKS_AT_EACH_VALUE, values), strict=True):
        poles = (np.arange(-20, 20) + 0.5) * np.pi / abs(a)
        assert all(label.startswith("Pole") for label in labels)
        edge = 5.9 if min(abs(poles - 6)) < 0.01 else 6  # a label rounds a pole at the very edge
        found = [x for x in numbers_in(labels) if abs(x) < edge]
        assert found == pytest.approx(poles[abs(poles) < edge], abs=2e-3)


def test_thinning_keeps_a_line_within_its_tolerance(running_lab):
    x = np.linspace(0, 800, 800)
    points = np.column_stack([x, 100 * np.sin(x**2 / 2e4)])
    points[400:403] = [[400, 0], [400, 300], [400, 1]]  # a spike that comes back along itself
    kept = np.array(running_lab.page.evaluate(THINNED, [script("thinning.js"), points.tolist()]))
    assert len(kept) < len(points) / 2
    spans, offsets = np.diff(kept, axis=0), points[:, None] - kept[:-1]
    along = ((offsets * spans).sum(-1) / (spans**2).sum(-1)).clip(0, 1)
    assert np.linalg.norm(offsets - along[..., None] * spans, axis=-1).min(axis=1).max() <= 0.15


def test_markup_stays_text(opened):
    op = wb.define_op(
        MARKUP, cpu=lambda x: 2 * x, glsl="return 2.0 * x;", grad=lambda dy, x: 2 * dy
    )

    def f(x, a=1.0):
        return a * op(x)

    for w in (wb.Workbench(f), wb.Workbench(f"a x  # {MARKUP}", overlays=[f"x # {MARKUP}"])):
        s = opened(w)
        s.slider("a").press("PageUp")
        assert "</script><!-" in s.page.locator("main").text_content()
        assert s.page.evaluate("[window.hit, document.images.length]") == [None, 0]
    expect(s.page.get_by_role("textbox", name="Formula")).to_have_value(f"a x  # {MARKUP}")


def branching(x, a=1.0):
    return a * x if x > 0 else a * wb.sin(x)


@pytest.mark.parametrize(
    ("source", "before", "why"), [("a sin(x)", NO_WEBGL, "no WebGL 2"), (branching, "", "`if`")]
)
def test_a_page_that_cannot_move_shows_the_saved_plot_and_says_why(opened, source, before, why):
    with nullcontext() if before else pytest.warns(UserWarning, match="will not move"):
        s = opened(wb.Workbench(source, parameters={"a": 3}, **WINDOW), moves=False, before=before)
    expect(s.note).to_contain_text(why)
    expect(s.note).not_to_contain_text("Error")
    expect(s.page.get_by_text("def branching(x, a=1.0):")).to_have_count(int(source is branching))
    expect(s.slider("a")).to_be_disabled()
    s.plot.dispatch_event("keydown", {"key": "-"})
    s.numbers()
    assert height(s.plot, 0.25, BLUE) == 3 * math.sin(-2)


def test_a_parameter_that_is_part_of_the_shader_stays(opened):
    def series(x, terms=3, gain=1.0):
        return gain * sum(x**n for n in range(terms))

    s = opened(wb.Workbench(series))
    expect(s.slider("terms")).to_be_disabled()
    expect(s.note).to_contain_text("terms")
    s.slider("gain").press("PageUp")
    assert s.numbers() == [6, 6]


def test_a_landscape_with_too_many_contours_to_save_draws_them_itself(opened):
    s = opened(wb.Workbench("sin(90 x y) + sin(70 x)"))
    expect(s.plot).to_have_attribute("data-drawn-by", "webgl")
    expect(s.legend).not_to_contain_text("too many")


def test_the_button_saves_the_page(lab):
    b = Bench(lab, "'a x^2'")
    with b.page.expect_download() as download:
        b.button("Save as HTML").click()
    assert download.value.suggested_filename == "a-x-2.html"
    assert "<title>a x^2</title>" in download.value.path().read_text("utf-8")
