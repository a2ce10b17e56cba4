"""The graph, shader and comparison views, used through JupyterLab's page."""

import re

import pytest
from playwright.sync_api import expect

import workbench as wb


class Page:
    def __init__(self, lab, code):
        self.lab, self.keys = lab, lab.page.keyboard
        self.out = out = lab.run(code)
        self.graph = out.get_by_role("listbox", name="Graph")
        self.boxes = self.graph.get_by_role("option")
        self.chosen = self.graph.get_by_role("option", selected=True)
        self.rule = out.get_by_role("status", name="Rule")
        self.source = out.get_by_role("group", name="Shader source")
        self.snippet = out.get_by_role("textbox", name="Snippet")
        self.backends = out.get_by_role("table", name="Backends")
        self.ops = out.get_by_role("table", name="Ops")

    def button(self, name):
        return self.out.get_by_role("button", name=name, exact=isinstance(name, str))

    def box(self, title):
        return self.graph.get_by_role("option", name=re.compile(f"^{title}"))

    def choose(self, name, label):
        self.out.get_by_role("combobox", name=name, exact=True).select_option(label=label)

    def enter(self, name, text):
        self.out.get_by_label(name, exact=True).fill(text)
        self.keys.press("Enter")

    def tab(self, name):
        self.out.get_by_role("tab", name=name).click()

    def clipboard(self):
        return self.lab.page.evaluate("navigator.clipboard.readText()")

    def cell(self, backend, column):
        name = self.lab.page.get_by_role("cell", name=backend, exact=True)
        return self.backends.get_by_role("row").filter(has=name).get_by_role("cell").nth(column)


def together(formula, views, settings=""):
    return (
        f"state = wb.widgets.State({formula!r}, {settings})\n"
        f"views = [getattr(wb.widgets, name)(state) for name in {views.split()}]\n"
        "ipywidgets.VBox(views)"
    )


def test_stepping_shows_values_then_gradients_with_each_rule(lab):
    p = Page(lab, "wb.widgets.GraphView('sin(x^2)')")
    p.enter("Value of x", "2")
    expect(p.box("Input x")).to_contain_text("◂ −2.615")
    p.button("Step through").click()
    expect(p.box("Sin")).not_to_contain_text("▸")
    p.button("Next").click()
    expect(p.chosen).to_contain_text("▸ 4")
    expect(p.rule).to_contain_text("Forward through Square")
    for _ in range(3):
        p.keys.press("Enter")
    expect(p.rule).to_contain_text("Back through Sin")
    expect(p.rule.locator("math mfrac").first).to_be_visible()
    expect(p.rule).to_contain_text("cos(4) =−0.6536")
    expect(p.graph.locator(".flows-backward")).to_have_count(1)
    expect(p.box("Input x")).not_to_contain_text("◂")
    p.button("Back").click()
    expect(p.rule).to_contain_text("The backward pass starts")
    p.out.get_by_role("slider", name="Step").press("Home")
    expect(p.rule).to_contain_text("The inputs")
    p.button("Finish").click()
    expect(p.box("Input x")).to_contain_text("◂ −2.615")


def test_the_graph_works_from_the_keyboard_and_follows_the_theme(lab):
    p = Page(lab, "wb.widgets.GraphView('exp(x) + silu(x)')")
    expect(p.boxes).to_have_count(4)
    p.graph.focus()
    walk = [("ArrowLeft", "Add"), ("ArrowLeft", "Exp"), ("ArrowDown", "Silu"), ("Enter", "Sigmoid")]
    for key, title in [*walk, ("ArrowRight", "Multiply"), ("-", "Silu")]:
        p.keys.press(key)
        expect(p.chosen).to_have_accessible_name(re.compile(f"^{title}"))
    expect(p.graph).to_have_attribute("aria-activedescendant", p.chosen.get_attribute("id"))
    p.keys.press("Escape")
    expect(p.chosen).to_have_count(0)
    p.keys.press("Space")
    expect(p.rule).to_contain_text("The inputs")
    lab.theme("Dark")
    expect(p.box("Exp").locator(".face")).to_have_css("fill", "rgb(17, 17, 17)")


def test_two_thousand_nodes_open_by_clicking(lab):
    chain = "def f(x):\n  for _ in range(667): x = x + wb.sin(x) / 1024\n  return x\n"
    p = Page(lab, chain + "wb.widgets.GraphView(f)")
    expect(p.boxes).to_have_count(6)
    p.boxes.nth(1).dblclick()
    expect(p.boxes).to_have_count(11)
    p.chosen.locator(".opener").click()
    expect(p.boxes).to_have_count(16)
    p.button("Open").click()
    expect(p.chosen).to_have_accessible_name(re.compile(r"^Sin, t0 = sin\(x\)"))
    p.button("Fold").click()
    expect(p.boxes).to_have_count(16)
    p.button("Back").click()
    expect(p.rule).to_contain_text("Back through Sin")
    expect(p.chosen).to_be_in_viewport()


def test_a_network_shows_shapes_and_a_traced_graph_draws_itself(lab):
    layer = "f = lambda w, x: wb.sum(wb.nn.relu(x @ w)); args = np.ones((3, 2)), np.ones((5, 3))\n"
    p = Page(lab, layer + "wb.widgets.GraphView(f, *args)")
    expect(p.box("w")).to_contain_text(re.compile(r"\[3, 2\]▸ all 1◂ all 5"))
    p.box("BatchMatMul").click()
    expect(p.rule).to_contain_text("[5, 2], from 3 to 3")
    picture = lab.run("wb.trace(f, *args)").locator("img")
    expect(picture).to_be_visible()
    assert picture.evaluate("image => image.decode().then(() => image.naturalWidth)") > 300


def test_the_shader_is_read_copied_and_exported(lab):
    p = Page(lab, "w = wb.widgets.ShaderView('a exp(sin(x))'); w")
    expect(p.source).to_contain_text("back through Sin")
    expect(p.source.locator(".wb-line").first).to_have_attribute("data-number", "1")
    expect(p.source.locator(".wb-call", has_text="wb_cos").last).to_be_visible()
    definition = p.source.get_by_text("float wb_exp(float x)")
    expect(definition).to_be_hidden()
    p.button(re.compile("Math library")).click()
    expect(definition).to_be_visible()
    p.choose("Passes", "Forward only")
    expect(p.source).not_to_contain_text("back through")
    p.choose("Stage", "Fragment")
    expect(p.source).to_contain_text("gl_FragCoord")
    p.choose("Fusion", "Op by op")
    p.choose("Dispatch", "2 of 3: Exp, fragment")
    expect(p.source).not_to_contain_text("wb_sin")
    p.button("Copy").click()
    assert p.clipboard() == lab.value("w.source")
    p.choose("Export", "Export: Shadertoy")
    expect(p.source).to_contain_text("mainImage")
    with lab.page.expect_download() as download:
        p.button("Save the shader").click()
    assert download.value.path().read_text() == wb.export_glsl("a exp(sin(x))", "shadertoy")


@pytest.mark.gl
def test_editing_a_kernel_changes_the_plot_and_the_comparison(lab):
    p = Page(lab, together("2 sin(x)", "ShaderView CompareView PlotView"))
    legend = p.out.get_by_role("list", name="Legend")
    expect(legend).to_contain_text("1.68")
    p.source.get_by_text("// sin(x)", exact=True).click()
    expect(p.snippet).to_have_value("return wb_sin(x);")
    p.snippet.fill("float cube = x * x * x;\nreturn x - cube / 4.0;")
    expect(p.cell("glsl", 1)).to_have_text("1.5")
    expect(p.cell("cpu", 1)).to_contain_text("1.68")
    expect(legend).to_contain_text("1.5")
    expect(p.ops.locator(".wb-blamed")).to_contain_text("kernel")

    broken = "float cube = x * x * x;\nreturn x - <b>cueb;"
    p.snippet.fill(broken)
    p.keys.press("Control+Enter")
    expect(p.out.get_by_role("alert")).to_contain_text("at its line 2")
    expect(p.out.get_by_role("alert")).to_contain_text("<b>cueb")
    expect(p.out.locator(".wb-gutter .wb-at-fault")).to_have_text("2")
    expect(p.snippet).to_have_value(broken)
    expect(p.cell("glsl", 1)).to_have_text("1.5")

    p.button("Reset").click()
    expect(p.snippet).to_have_value("return wb_sin(x);")
    expect(p.cell("glsl", 1)).to_contain_text("1.68")
    expect(legend).to_contain_text("1.68")
    expect(p.out.get_by_role("alert")).to_have_count(0)


@pytest.mark.gl
def test_typing_in_the_bench_goes_on_while_the_plot_appears(lab):
    p = Page(lab, "w = wb.Workbench('x^2', tab='Shader', probe=3.0); w")
    p.choose("Kernel", "Square")
    expect(p.snippet).to_have_value("return x * x;")
    p.snippet.press("End")
    p.keys.press("ArrowLeft")
    p.keys.type(" * x")
    legend = p.out.get_by_role("list", name="Legend")
    expect(legend).to_contain_text("27")
    p.keys.type(" * x")
    expect(legend).to_contain_text("81")
    expect(p.snippet).to_have_value("return x * x * x * x;")


def test_a_selection_in_any_view_marks_all_of_them(lab):
    p = Page(lab, together("exp(x) sin(x)", "FormulaBar GraphView ShaderView CompareView"))

    def expect_marked(op, code):
        expect(p.chosen).to_have_accessible_name(re.compile(f"^{op}"))
        expect(p.source.locator(".wb-selected").first).to_contain_text(f"// {code}")
        expect(p.ops.locator(".wb-selected")).to_contain_text(op)
        expect(p.out.locator(".wb-math .wb-selected")).to_have_text(code)

    p.box("Sin").click()
    expect_marked("Sin", "sin(x)")
    expect(p.source.locator(".wb-selected").last).to_contain_text("back through Sin")
    p.ops.get_by_role("button", name="Exp").press("Enter")
    expect_marked("Exp", "exp(x)")
    expect(p.ops.get_by_role("button", name="Exp")).to_be_focused()
    p.source.press("ArrowDown")
    expect_marked("Sin", "sin(x)")
    p.out.locator(".wb-math").get_by_text("exp").click()
    expect_marked("Exp", "exp(x)")


def test_the_bench_blames_an_op_in_every_tab_and_one_click_cures_it(lab):
    p = Page(lab, "w = wb.Workbench('(1 - cos(x)) / x^2', x_range=(1e-5, 1e-2)); w")
    p.tab("Compare")
    expect(p.ops.locator(".wb-blamed")).to_contain_text("cancellation")
    expect(p.out.get_by_role("img", name=re.compile("Error of each backend"))).to_be_visible()
    p.button(re.compile("worst point of cpu")).click()
    expect(p.cell("cpu", 1)).to_have_text("0")
    expect(p.cell("cpu", 2)).to_have_text("0.5")
    p.out.get_by_text("as a pytest case").click()
    p.button("Copy the test").click()
    assert "def test_cpu_agrees_with_exact" in p.clipboard()
    expect(p.out.locator(".wb-math .wb-blamed")).to_contain_text("1−cos(x)")
    p.tab("Graph")
    expect(p.box("Sub")).to_have_accessible_name(re.compile("blamed$"))
    p.tab("Shader")
    expect(p.source.locator(".wb-blamed").first).to_contain_text("// 1 - cos(x)")
    p.tab("Compare")
    p.button(re.compile("^Apply")).click()
    expect(p.out.get_by_role("textbox", name="Formula")).to_have_value(re.compile(r"sin\(x / 2\)"))
    expect(p.cell("cpu", 1)).to_contain_text("0.5")
    expect(p.out.locator(".wb-blamed:visible")).to_have_count(0)


def test_a_nan_gradient_is_counted_diagnosed_and_cured(lab):
    p = Page(lab, "w = wb.widgets.CompareView('1 / (1 + exp(-x))', x_range=(-120, -100)); w")
    p.choose("Compared", "f′")
    expect(p.cell("cpu", 6)).to_have_text("256 NaN")
    p.out.get_by_role("img", name=re.compile("Error of")).click(position={"x": 1, "y": 90})
    expect(p.out.get_by_label("Value of x")).to_have_value(re.compile("120"))
    diagnosis = p.out.get_by_role("group", name="Diagnosis")
    expect(diagnosis).to_contain_text("Exp gave inf")
    diagnosis.get_by_role("button", name="Apply sigmoid(x)").click()
    expect(diagnosis).to_contain_text("are finite")
