"""Pasting and editing GLSL in the formula bar."""

from playwright.sync_api import expect

from tests.widgets.browser.test_workbench import Bench

COMMENTS = "".join(f"// line {n}\n" for n in range(5, 35))
SOURCE = f"""uniform vec2 centre = vec2(0.5, 0.0);
float disc(vec2 p) {{
    return sqrt(dot(p, p) - 1.0);
}}
{COMMENTS}float scene(vec2 p) {{
    return disc(p - centre) * 2.0 + iTime;
}}"""
IS_IN_SIGHT = """(number) => {
  const line = number.getBoundingClientRect();
  const gutter = number.closest(".wb-gutter").getBoundingClientRect();
  return gutter.top <= line.top && line.bottom <= gutter.bottom;
}"""


def test_pasting_editing_and_marking_lines(narrow_lab):
    lab, b, keys = narrow_lab, Bench(narrow_lab), narrow_lab.page.keyboard
    gutter = b.out.locator(".wb-bar .wb-gutter")

    def shows(kind, line):
        expect(gutter.locator(kind)).to_have_text(str(line))
        lab.page.wait_for_function(IS_IN_SIGHT, arg=gutter.locator(kind).element_handle())

    def paste(text):
        lab.page.evaluate("(text) => navigator.clipboard.writeText(text)", text)
        b.formula.press("Control+a")
        keys.press("Control+v")

    paste("x^3\n")
    lab.wait_for("w.formula", "x^3")
    expect(gutter).to_be_hidden()
    paste(SOURCE.replace("dot", "dto"))
    expect(b.alert).to_contain_text("Line 3: ")
    shows(".wb-at-fault", 3)
    expect(b.out.locator(".wb-underlay u")).to_have_text("dto")
    paste(SOURCE)
    lab.wait_for("w.parameters", {"centre_x": 0.5, "centre_y": 0, "iTime": 0})
    expect(b.button("Play iTime")).to_be_visible()

    keys.press("Control+End")
    keys.press("ArrowUp")
    keys.press("End")
    keys.press("Enter")
    keys.press("Tab")
    keys.type("// a")
    edited = SOURCE.replace("iTime;", "iTime;\n        // a")
    lab.wait_for("w.formula", edited)
    keys.press("Shift+Tab")
    expect(b.formula).to_have_value(SOURCE.replace("iTime;", "iTime;\n    // a"))
    keys.press("Control+z")
    expect(b.formula).to_have_value(edited)
    keys.press("Escape")
    keys.press("Tab")
    expect(b.field("Function")).to_be_focused()

    b.out.get_by_role("tab", name="Graph").click()
    gutter.get_by_text("36", exact=True).click()
    shows(".wb-selected", 36)
    expect(b.out.locator(".box.on-line").nth(2)).to_be_attached()
    lab.execute("w.state.selected = next(n for n in w.state.graph.nodes if n.op == 'Sqrt')")
    shows(".wb-selected", 3)
    b.formula.press("Control+End")
    keys.press("ArrowUp")
    keys.press("ArrowUp")
    keys.press("Control+Enter")
    shows(".wb-selected", 36)
    b.out.get_by_role("tab", name="Compare").click()
    shows(".wb-blamed", 3)

    b.field("Function").select_option("disc")
    lab.wait_for("w.parameters", {})
    b.formula.fill("sin(x)")
    expect(gutter).to_be_hidden()
