"""Both modes, the matrices of derivatives and the marks on folds, through JupyterLab's page."""

import re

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
