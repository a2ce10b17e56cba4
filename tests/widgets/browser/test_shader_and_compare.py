"""The Shader and Compare tabs of one bench, at 800 pixels with the file browser open."""

import pytest
from playwright.sync_api import expect

import workbench as wb
from tests.widgets.browser.test_inspectors import Page

pytestmark = pytest.mark.gl
SPHERE = "float ball(vec3 p, float r) {\n    float d = length(p);\n    return d - r;\n}"


@pytest.fixture
def lab_with_files(narrow_lab):
    page = narrow_lab.page
    files, tab = page.locator("#filebrowser"), page.get_by_role("tab", name="File Browser")
    was_open = files.is_visible()
    if not was_open:
        tab.click()
    expect(files).to_be_visible()
    yield narrow_lab
    if not was_open:
        tab.click()


def expect_tables_to_fit(p):
    overflow = "tables => tables.map((table) => table.scrollWidth - table.clientWidth)"
    assert set(p.out.locator(".wb-table").evaluate_all(overflow)) == {0}


def test_exports_marks_and_an_edited_kernel(lab_with_files):
    lab = lab_with_files
    p = Page(lab, "w = wb.Workbench('exp(sin(x))', tab='Shader'); w")
    marked = p.source.locator(".wb-selected")
    p.source.get_by_text("// exp(sin(x))", exact=True).last.click()
    p.choose("Fusion", "Op by op")
    expect(p.source).not_to_contain_text("wb_sin")
    expect(marked.first).to_contain_text("wb_exp(")
    menu = p.out.get_by_role("combobox", name="Export", exact=True)
    expect(menu.get_by_role("option").nth(1)).to_have_text("Compact: Shadertoy")
    p.choose("Export", "Compact: WebGL 2")
    expect(marked.first).to_have_text("    return exp(sin(x));")
    p.choose("Export", "Export: WebGL 2")
    expect(marked.first).to_contain_text("wb_exp(t0)")

    p.choose("Kernel", "Sin")
    expect(p.snippet).to_have_value("return wb_sin(x);")
    p.snippet.press("Control+a")
    p.keys.type("// a cubic")
    p.keys.press("Enter")
    p.keys.type("return x - x*x*x/6;")
    p.keys.press("Backspace")
    p.keys.press("Control+z")
    expect(p.snippet).to_have_value("// a cubic\nreturn x - x*x*x/6;")
    expect(p.source).to_contain_text("/6.0")
    expect(p.source).to_contain_text("It runs your own GLSL kernel for Sin.")
    assert lab.value("w.backend") == "glsl"
    lab.execute("w.backend = 'cpu'")
    p.tab("Compare")
    expect(p.ops.locator(".wb-blamed")).to_contain_text("kernel")
    expect(p.ops).to_contain_text("op on glsl")
    p.out.get_by_text("The worst point as a pytest case").click()
    expect(p.out.get_by_label("Test case")).to_contain_text(
        r"glsl_kernel('Sin', '// a cubic\nreturn"
    )
    expect(p.cell("webgl", 1)).to_be_visible()
    expect_tables_to_fit(p)
    p.tab("Shader")
    p.snippet.fill("return x;")
    lab.wait_for("w.backend", "glsl")
    p.button("Reset").click()
    lab.wait_for("w.backend", "cpu")

    p.choose("Export", "Compact: GLSL 3.30")
    lab.execute(f"w.formula = {SPHERE!r}")
    expect(p.source).to_contain_text("vec3 f_grad(vec3 p, float r) {")
    p.out.locator(".wb-shader").get_by_role("button", name="Copy").click()
    assert p.clipboard() == wb.export_glsl(SPHERE, compact=True)
    if "llvm" in wb.backends():
        lab.execute("w.formula, w.backend = 'x^2', 'llvm'")
        p.choose("Export", "As compiled")
        expect(p.source).to_contain_text("fmul")


def test_ranges_roundings_and_a_kernel_that_does_not_compile(lab_with_files):
    lab = lab_with_files
    p = Page(lab, "w = wb.Workbench('sqrt(x+1) - sqrt(x)', tab='Compare', x_range=(0, 2)); w")
    expect(p.out).to_contain_text(
        "within 16 ULP of exact. At the probe and 256 points with x from 0 to 2."
    )
    p.choose("Compared over", "another range")
    p.enter("From", "1000")
    expect(p.out).to_contain_text("The range must rise.")
    p.enter("To", "1e9")
    expect(p.out).to_contain_text("with x from 1000 to 1e+09")
    expect(p.out).to_contain_text("Before that, float32 had rounded")
    expect_tables_to_fit(p)
    p.choose("Compared over", "all floats")
    expect(p.out).to_contain_text("of every size that float32 has")
    for name in [*wb.backends(), "webgl"]:
        expect(p.backends).to_contain_text(name)
    expect_tables_to_fit(p)
    expect(p.backends.get_by_role("columnheader").last).to_have_text("worst at")
    p.choose("Compared over", "the plot’s range")
    lab.execute("w.dtype = 'float16'")
    expect(p.out).to_contain_text("In float16 only cpu is compared")
    expect(p.backends).not_to_contain_text("glsl")

    broken = "wb.KernelConfig('Sqrt', 'glsl', wb.glsl.unary_kernel_func('return x +;'))"
    lab.execute(
        f"w.dtype = 'float32'; good = wb.get_kernel('Sqrt', 'glsl'); wb.register_kernel({broken})"
    )
    expect(p.out.locator(".wb-failure").first).to_contain_text("kernel of Sqrt does not compile")
    lab.execute("wb.register_kernel(good)")
    expect(p.out.locator(".wb-failure")).to_have_count(0)


def test_a_verdict_goes_with_its_numbers_and_mismatches_fit(lab_with_files):
    code = "w = wb.Workbench('a / (1 + exp(-x)) + y', tab='Compare', x_range=(-120, -100)); w"
    p = Page(lab_with_files, code)
    p.choose("Compared", "the gradient")
    expect(p.backends).to_contain_text("NaN")
    expect(p.cell("webgl", 1)).to_be_visible()
    expect(p.backends.get_by_role("columnheader", name="mismatches")).to_be_visible()
    expect_tables_to_fit(p)
    blamed = p.out.locator(".wb-math .wb-blamed")
    p.tab("Shader")
    p.choose("Kernel", "RealDiv (a / b)")
    expect(blamed.first).to_be_visible()
    p.out.get_by_role("slider", name="a", exact=True).press("ArrowRight")
    expect(blamed).to_have_count(0)
