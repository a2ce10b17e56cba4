"""The line of derivatives under the formula, in a narrow window and both themes."""

from playwright.sync_api import expect

import workbench as wb
from tests.widgets.browser.test_workbench import Bench

# From now on, each text that is visible in the line together with the formula typeset above it.
WATCH = """(root) => {
  window.seenTogether = new Set();
  new MutationObserver(() => {
    const below = root.querySelector(".wb-derivative math");
    if (!below?.checkVisibility({ visibilityProperty: true })) return;
    seenTogether.add(`${root.querySelector(".wb-math math").textContent} | ${below.textContent}`);
  }).observe(root, { subtree: true, childList: true, attributes: true });
}"""


def test_derivatives_follow_the_formula_and_can_be_copied_and_loaded(narrow_lab):
    lab, b = narrow_lab, Bench(narrow_lab, "'x^2 sin(x)', order=2")
    line = b.out.locator(".wb-derivatives")

    def entry(name):
        return line.get_by_role("group", name=name, exact=True)

    def copied(form):
        b.button(f"Copy f′ as {form}").click()
        expect(b.button(f"Copy f′ as {form}")).to_contain_class("wb-done")
        return lab.page.evaluate("navigator.clipboard.readText()")

    expect(entry("f″")).to_be_visible()
    expect(line.get_by_role("button")).to_have_count(0)
    entry("f′").hover()
    assert copied("Text") == "2 x sin(x) + x^2 cos(x)"
    assert copied("LaTeX") == r"2 x \sin\left(x\right) + x^{2} \cos\left(x\right)"
    assert copied("Python").endswith(
        "def df(x):\n    return 2 * x * wb.sin(x) + wb.square(x) * wb.cos(x)\n"
    )
    b.button("Put f′ on the bench").click()
    expect(b.formula).to_have_value("2 x sin(x) + x^2 cos(x)")
    b.button("Undo").click()
    expect(b.formula).to_have_value("x^2 sin(x)")

    b.formula.fill("7x")
    expect(entry("f′")).to_contain_text("=7")
    b.out.evaluate(WATCH)
    top = b.plot.bounding_box()["y"]
    b.formula.press_sequentially("+")
    expect(entry("f′")).to_be_hidden()
    assert b.plot.bounding_box()["y"] == top
    b.formula.press_sequentially("x")
    expect(entry("f′")).to_contain_text("=8")
    seen = lab.page.evaluate("[...seenTogether]")
    assert {text[-1] for text in seen if "+" in text} == {"8"}

    b.formula.fill("x^2 y")
    entry("∂f/∂y").locator("[tabindex]").focus()
    for _ in range(4):
        lab.page.keyboard.press("Tab")
    expect(b.button("Put ∂f/∂y on the bench")).to_be_focused()
    lab.page.keyboard.press("Enter")
    expect(b.formula).to_have_value("f(x, y) = x^2")

    lab.execute("wb.define_op('Ease', cpu=lambda x: x**3, grad=lambda dy, x: 3 * dy * x * x)")
    b.formula.fill("d/dx ease(k x)")
    expect(entry("f′")).to_contain_text("=6")
    entry("f′").hover()
    assert copied("Text") == "6 k^3 x"

    b.formula.fill("sin(cos(tan(exp(x) + x) x) x) / (1 + x^2)")
    expect(entry("f″")).to_be_visible()
    assert b.out.locator(".wb-bench").evaluate("(el) => el.scrollWidth <= el.clientWidth")

    for code in ("w.order = 0", "w.order = 1; w.formula = 'float f(vec2 p) { return p.x; }'"):
        lab.execute(code)
        expect(line).to_be_hidden()


def test_a_saved_page_has_the_derivatives_that_its_plot_shows(lab, tmp_path):
    wb.Workbench("a x^3").save_html(tmp_path / "cubic.html")
    with lab.page.context.new_page() as page:
        page.goto((tmp_path / "cubic.html").as_uri())
        shown = page.locator(".wb-derivative:visible math")
        expect(shown).to_contain_text(["=3"])
        expect(shown).to_have_count(1)
        page.get_by_label("Derivatives", exact=True).select_option("2")
        expect(shown).to_contain_text(["=3", "=6"])
        shown.last.hover()
        expect(page.locator(".wb-derivative button:visible")).to_have_text(
            ["Text", "LaTeX", "Python"]
        )
        page.get_by_label("Derivatives", exact=True).select_option("0")
        expect(shown).to_have_count(0)
