"""Both modes, matrices of derivatives, marks on folds and lines of GLSL, through the page."""

import re
from pathlib import Path

from playwright.sync_api import expect

from tests.widgets.browser.test_inspectors import Page

FITS = "(graph) => graph.scrollWidth <= graph.clientWidth"


def test_stepping_forward_in_a_chosen_direction(narrow_lab):
    p = Page(narrow_lab, "w = wb.Workbench('x^2 y + sin(x y)', probe=(1.0, 2.0), tab='Graph'); w")
    direction = p.out.get_by_role("group", name="Direction")
    expect(p.rule).to_contain_text("2 passes in forward mode")
    expect(p.rule).to_contain_text("1 in reverse mode")
    # 2y - y² sin(xy), 2x + cos(xy) - xy sin(xy), and -x² sin(xy)
    hessian = p.out.get_by_role("table", name="Hessian")
    expect(hessian.get_by_role("cell")).to_have_text(["0.3628", "−0.2347", "−0.2347", "−0.9093"])
    expect(direction).to_be_hidden()

    p.choose("Mode", "Forward mode")
    expect(p.box("Add")).to_contain_text("+ 3.168 ε")  # 2xy + y cos(xy)
    p.enter("Tangent of x", "0")
    p.enter("Tangent of y", "1/2")
    expect(p.box("Add")).to_contain_text("+ 0.2919 ε")  # (x² + x cos(xy)) / 2
    narrow_lab.wait_for("w.views['Graph'].direction", {"x": 0, "y": 0.5})
    p.button("Step through").click()
    expect(p.rule).to_contain_text("The inputs and their tangents")
    for _ in range(4):
        p.graph.press("Space")
    expect(p.rule).to_contain_text("Forward through Sin")
    expect(p.rule).to_contain_text("as dual numbers")
    expect(p.rule.locator("mover").first).to_be_visible()
    expect(p.chosen).to_contain_text("− 0.2081 ε")
    expect(p.box("Add")).not_to_contain_text("ε")
    expect(hessian).to_have_count(0)
    assert p.out.locator(".wb-graph").evaluate(FITS)

    p.choose("Mode", "Reverse mode")
    expect(p.box("Input x")).to_contain_text("◂ 3.168")
    expect(direction).to_be_hidden()
    narrow_lab.execute("w.formula = '(cos(t), sin(2t))'; w.probe = 1.0")
    jacobian = p.out.get_by_role("table", name="Jacobian")
    expect(jacobian.get_by_role("cell")).to_have_text(["−0.8415", "−0.8323"])
    expect(p.rule).to_contain_text("1 pass in forward mode")


def test_one_click_goes_to_what_a_fold_hides(narrow_lab):
    code = "lambda w: sum(wb.sqrt(abs(w - i)) for i in range(75))"
    p = Page(narrow_lab, f"wb.widgets.GraphView({code}, probe=41.0)")
    p.graph.get_by_text(re.compile("begins here")).click()
    expect(p.chosen).to_contain_text("Sqrt")
    p.enter("Value of w", "41 + 1/2^18")
    p.graph.press("Escape")
    p.button("Fold").click()
    p.graph.get_by_text("gradient 260 inside").click()
    expect(p.chosen).to_contain_text("Sqrt")
    expect(p.rule).to_contain_text("=256")


def test_lines_and_nodes_of_a_long_scene_mark_each_other(narrow_lab):
    text = (Path(__file__).parents[3] / "benchmarks/lighthouse.glsl").read_text()
    lines = [line.strip() for line in text.split("\n")]
    p = Page(narrow_lab, f"wb.Workbench({text!r}, tab='Graph')")
    gutter = p.out.locator(".wb-bar .wb-gutter")
    expect(p.box("scene.island")).to_be_visible()
    assert p.boxes.count() < 30

    call = lines.index("keepNearer(best, sea(p), WATER);") + 1
    field = p.out.get_by_role("textbox", name="Formula")
    field.press("Control+End")
    for _ in range(len(lines) - call):
        p.keys.press("ArrowUp")
    p.keys.press("Control+Enter")
    expect(gutter.locator(".wb-selected")).to_have_text(str(call))
    expect(p.graph.locator(".on-line .title")).to_have_text(["scene.sea", "scene.keepNearer"])

    p.box("scene.sea").dblclick()
    p.box("Sin").first.click()
    wave = next(n for n, line in enumerate(lines, 1) if line.startswith("height += wavelength"))
    expect(p.rule).to_contain_text(f"line {wave}: {lines[wave - 1]}")
    expect(gutter.locator(".wb-selected")).to_have_text(str(wave))
    expect(gutter.locator(".wb-selected")).to_be_in_viewport()
