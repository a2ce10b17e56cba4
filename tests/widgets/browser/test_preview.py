"""The page draws a drag by itself, and runs a row of the comparison, in JupyterLab."""

import math
import os
import re
import signal
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.widgets.browser.test_workbench import BLUE, ROWS_OF_COLOUR, VERMILLION, Bench

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Windows cannot stop a process")
WINDOW = "x_range=(-4, 4), y_range=(-4, 4)"
CONTEXT = "globalThis[Symbol.for('workbench.webgl')].context.gl"
RENDERER = """() => {
  const gl = new OffscreenCanvas(1, 1).getContext("webgl2");
  return gl.getParameter(gl.getExtension("WEBGL_debug_renderer_info").UNMASKED_RENDERER_WEBGL);
}"""


@contextmanager
def kernel_stopped(lab):
    pid = lab.value("__import__('os').getpid()")
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def ready(lab, arguments, before=""):
    b = Bench(lab, arguments, before)
    expect(b.plot).to_have_attribute("data-can-preview", "true")
    expect(b.plot).to_have_attribute("data-drawn-by", "kernel")
    return b


def height(plot, across, colour):
    """Where a curve crosses a column, in a window from -4 to 4."""
    rows = plot.evaluate(ROWS_OF_COLOUR, [across, colour])
    return pytest.approx(4 - 8 * (sum(rows) / len(rows) + 0.5) / 400, abs=0.06)


def test_a_drag_redraws_while_the_kernel_is_stopped(lab):
    b = ready(lab, f"'a sin(x)', {WINDOW}")
    slider = b.out.get_by_role("slider", name="a", exact=True)
    with kernel_stopped(lab):
        for a in (2, 3):
            slider.press("PageUp")
            expect(b.legend).to_contain_text(f"f {a * math.sin(1):.5g}")
            assert height(b.plot, 0.25, BLUE) == a * math.sin(-2)
            assert height(b.plot, 0.25, VERMILLION) == a * math.cos(-2)
        b.plot.press("ArrowRight")
        expect(b.legend).to_contain_text(f"f′ {3 * math.cos(1.1):.5g}")
        b.plot.press("-")  # the window is now from -8 to 8
        b.page.wait_for_timeout(50)
        assert height(b.plot, 0.0625, BLUE) == 3 * math.sin(-7) / 2
        expect(b.plot).to_have_attribute("data-drawn-by", "webgl")
        # The answers to the earlier requests are stale, and must not be drawn.
        b.legend.evaluate(
            """(legend) => {
              window.seen = new Set([legend.textContent]);
              const options = { subtree: true, characterData: true, childList: true };
              new MutationObserver(() => seen.add(legend.textContent)).observe(legend, options);
            }"""
        )
    lab.wait_for("(w.parameters, w.probe, w.x_range)", ({"a": 3}, (1.1,), (-8, 8)))
    expect(b.plot).to_have_attribute("data-drawn-by", "kernel")
    assert b.page.evaluate("seen.size") == 1


def test_a_silent_kernel_is_announced_clear_of_the_controls(lab):
    b = ready(lab, "'a sin(x)'")
    notice = b.out.get_by_text("Waiting for the kernel")
    with kernel_stopped(lab):
        b.out.get_by_role("slider", name="a", exact=True).press("PageUp")
        expect(notice).to_be_visible()
        box = notice.bounding_box()
        python = b.out.get_by_role("button", name="Python", exact=True).bounding_box()
        tab = b.out.get_by_role("tab", name="Compare").bounding_box()
        assert box["y"] >= python["y"] + python["height"] and box["x"] >= tab["x"] + tab["width"]
    expect(notice).to_have_count(0)
    expect(b.out.get_by_role("progressbar")).to_have_count(0)


def test_a_zoom_leaves_short_numbers_in_the_code(lab):
    b = ready(lab, f"'sin(x)', {WINDOW}")
    b.plot.click(position={"x": 101, "y": 77})
    b.page.mouse.wheel(0, -130)
    lab.wait_for("w.x_range != (-4, 4)")
    left, right, bottom, top = ends = lab.value("w.x_range + w.y_range")
    assert all(end == round(end, 4) for end in ends)
    assert [right - left, top - bottom] == pytest.approx([8 * math.exp(-0.26)] * 2, abs=1e-3)


def test_separate_views_of_a_landscape_and_a_lost_context(lab):
    out = lab.run(
        "state = wb.widgets.State('a x^2 + y^2', start=(2, 2))\n"
        "ipywidgets.VBox([wb.widgets.Sliders(state), wb.widgets.PlotView(state)])"
    )
    plot, legend = out.get_by_role("img", name="Plot"), out.get_by_role("list", name="Legend")
    expect(plot).to_have_attribute("data-can-preview", "true")
    with kernel_stopped(lab):
        out.get_by_role("slider", name="a", exact=True).press("PageUp")
        expect(legend).to_contain_text("∇f (4, 1)")
        lab.page.evaluate(f"{CONTEXT}.getExtension('WEBGL_lose_context').loseContext()")
        out.get_by_role("slider", name="a", exact=True).press("PageUp")
        expect(legend).to_contain_text("∇f (6, 1)")
    lab.wait_for("state.parameters", {"a": 3})


def test_a_shader_that_disagrees_with_the_backend_is_not_drawn(lab):
    op = "wb.define_op('Twice', cpu=lambda x: 2 * x, glsl='return x;', grad=lambda dy, x: 2 * dy)"
    b = Bench(lab, "'a twice(x)'", before=op)
    expect(b.plot).to_have_attribute("data-cannot-preview", re.compile("same values"))
    with kernel_stopped(lab):
        b.out.get_by_role("slider", name="a", exact=True).press("PageUp")
        expect(b.field("Value of a")).to_have_value("2")
        expect(b.legend).to_contain_text("f 2")
    expect(b.legend).to_contain_text("f 4")

    b.out.get_by_role("tab", name="Compare").click()
    row = b.out.get_by_role("row").filter(has_text="webgl")
    expect(row.get_by_role("cell").nth(1)).to_have_text("2")  # and not 4
    assert row.locator(".wb-alarm").count() == 1


def test_the_browser_has_a_row_in_the_comparison(lab):
    out = lab.run("wb.Workbench('a exp(x)', tab='Compare', parameters={'a': 2})")
    cells = out.get_by_role("row").filter(has_text="webgl").get_by_role("cell")
    expect(cells.first).to_contain_text(lab.page.evaluate(RENDERER))
    assert float(cells.nth(1).text_content()) == pytest.approx(2 * math.e, rel=1e-6)
    assert float(cells.nth(4).text_content()) < 16
    expect(out.locator(".wb-errors .wb-series")).to_contain_text("webgl")
