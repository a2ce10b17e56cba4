"""The comparison widget, driven as its page drives it."""

import base64
from xml.etree import ElementTree

import numpy as np
import pytest

import workbench as wb
from workbench.widgets import CompareView, GraphView, ShaderView, State


def row(view, backend):
    return next(row for row in view.report["backends"] if row["name"] == backend)


def ops(view, mark):
    return [row["op"] for row in view.ops["rows"] if row[mark]]


def test_the_table_gives_each_backends_answer_at_the_probe():
    view = CompareView("a exp(x)", probe=2.0, parameters={"a": 3.0})
    assert {row["name"] for row in view.report["backends"]} == set(wb.backends())
    for each in view.report["backends"]:
        assert float(each["value"]) == pytest.approx(3 * np.exp(2), rel=1e-6)
    assert (view.state.blamed, view.error) == (None, "")


def test_a_cancellation_is_blamed_in_every_view_and_cured_by_one_click():
    state = State("(1 - cos(x)) / x^2", x_range=(1e-4, 1e-2))
    graph, shader, view = GraphView(state), ShaderView(state), CompareView(state)
    assert state.text[slice(*state.spans[state.blamed])] == "1 - cos(x)"
    assert ops(view, "is_blamed") == ["Sub (a - b)"]
    assert "⚠ Sub" in graph.scene["svg"]
    assert "1.0 - t0" in shader.source.splitlines()[shader.marks["blamed"][0]]
    view.act("apply", formula=view.report["rewrites"][0]["formula"])
    assert "sin(x / 2)" in state.text
    assert not row(view, "cpu")["alarming"]
    assert (state.blamed, shader.marks["blamed"], state.error) == (None, [], "")


def test_the_test_case_fails_while_the_fault_stands():
    namespace = {}
    exec(CompareView("log(1 + x)", x_range=(1e-7, 1e-5)).report["test_case"], namespace)
    with pytest.raises(AssertionError):
        namespace["test_cpu_agrees_with_exact"]()


@pytest.mark.gl
def test_an_edited_kernel_is_named_until_it_is_reset():
    state = State("exp(x^2 / 16)", probe=4.0)
    shader, view = ShaderView(state), CompareView(state)
    shader.edit("Square", "return x * x + 16.0;")
    assert (view.report["focus"], state.blamed.op) == ("glsl", "Square")
    assert float(row(view, "glsl")["off"]) == pytest.approx(np.exp(2) - np.e, rel=0.02)
    assert float(row(view, "glsl")["apart"]) == pytest.approx(np.exp(2.25) * (np.e - 1), rel=0.03)
    view.ranked = "cpu"
    assert state.blamed is None
    view.ranked = "glsl"
    shader.reset()
    assert (row(view, "glsl")["alarming"], state.blamed, state.error) == ([], None, "")


@pytest.mark.gl
def test_a_wrong_kernel_in_the_gradient_is_charged_to_its_forward_node():
    wrong = wb.glsl.unary_kernel_func("return 2.0;")
    wb.register_kernel(wb.KernelConfig("Cos", "glsl", wrong))
    view = CompareView(lambda x: 2 * wb.sin(x), backend="glsl")
    assert view.state.blamed is None
    view.derivative = 1
    assert ops(view, "is_blamed") == ["Cos in the gradient of Sin"]
    assert view.state.blamed.op == "Sin"


def test_a_nan_gradient_is_diagnosed_with_its_cure():
    view = CompareView("1 / (1 + exp(-x))", x_range=(-120, -100), probe=-110.0)
    assert "Its input was 110 at x = -110" in view.report["diagnosis"]
    assert (view.state.blamed.op, view.report["cure"]) == ("Exp", "sigmoid(x)")


def test_wrong_infinities_are_counted_and_drawn_apart():
    view = CompareView("log(exp(x))", x_range=(100, 200))
    assert row(view, "cpu")["mismatches"] == "256 inf"
    assert "NaN, inf" in "".join(ElementTree.fromstring(view.report["plot"]).itertext())


def test_a_selected_node_gets_a_row_wherever_it_ranks():
    view = CompareView("sin(x) + cos(x) + exp(x) + tanh(x) + abs(x)")
    assert len(view.ops["rows"]) == 5
    view.state.selected = next(node for node in view.state.graph.nodes if node.op == "Abs")
    assert (len(view.ops["rows"]), ops(view, "is_selected")) == (6, ["Abs"])
    view.all_ops = True
    for each in view.ops["rows"]:
        view.act("select", node=each["node"])
        assert view.state.selected.op == each["op"]
    assert len(view.ops["rows"]) == 9


def test_a_click_on_the_plot_moves_the_probe():
    view = CompareView("x", x_range=(0, 10), probe=99.0)
    view.act("point_at", across=1.0)
    assert view.probe == (10.0,)


def test_a_python_function_keeps_its_variables_when_it_is_rewritten():
    view = CompareView(lambda t, k=2.0: wb.exp(k * t) - 1, x_range=(1e-6, 1e-4))
    view.act("apply", formula=view.report["rewrites"][0]["formula"])
    assert (view.state.variables, view.parameters) == (("t",), {"k": 2.0})
    assert "expm1" in view.formula


def test_points_stay_on_the_branch_that_python_took():
    view = CompareView(lambda x: wb.sqrt(x) if x > 0 else x)
    assert view.report["is_finite"]
    assert view.error == ""


@pytest.mark.parametrize("f", ["x y + z", "hypot(x, y)", "2", "x"])
def test_a_gradient_has_a_number_for_each_variable(f):
    view = CompareView(f, derivative=1)
    assert len(row(view, "exact")["value"].split(",")) == len(view.state.variables)
    assert view.error == ""


def test_a_network_in_float64_is_compared_in_float32():
    rng = np.random.default_rng(0)
    x = rng.uniform(size=(5, 3))
    view = CompareView(lambda w: wb.sum(wb.tanh(x @ w)), rng.uniform(size=(3, 2)), derivative=1)
    assert view.comparison.failures == {}
    assert view.comparison.agrees("cpu")
    assert base64.b64decode(view._repr_mimebundle_()["image/png"]).startswith(b"\x89PNG")
    assert view.error == ""


def test_a_backend_that_lacks_a_kernel_says_so():
    wb.define_op("Half", cpu=lambda x: x / 2)
    view = CompareView("half(x)")
    assert not row(view, "cpu")["alarming"]
    assert any("Half has no glsl kernel" in n for n in view.report["failures"]) == (
        "glsl" in wb.backends()
    )
    assert view.error == ""


def glsl_kernel(op, snippet):
    wb.register_kernel(wb.KernelConfig(op, "glsl", wb.glsl.unary_kernel_func(snippet)))


@pytest.mark.gl
@pytest.mark.parametrize(("op", "derivative"), [("Sin", 0), ("Cos", 1)])
def test_the_test_case_brings_a_kernel_edit_along_and_takes_it_back(op, derivative):
    state = State("2 sin(x)")
    shader, view = ShaderView(state), CompareView(state, derivative=derivative)
    shader.edit(op, "// 'short'\nreturn x - x*x*x/6;")
    namespace = {}
    exec(view.report["test_case"], namespace)
    shader.reset()
    original = wb.get_kernel(op, "glsl")
    with pytest.raises(AssertionError):
        namespace["test_glsl_agrees_with_exact"]()
    assert wb.get_kernel(op, "glsl") == original


@pytest.mark.gl
@pytest.mark.parametrize("formula", ["2 sin(x)", "sin(x) + (1 - cos(x / 9999)) 1e8 + sqrt(x)"])
def test_a_wrong_kernel_leads_on_a_cpu_bench(formula):
    glsl_kernel("Sin", "return x;")
    view = CompareView(formula, backend="cpu")
    assert (view.report["focus"], view.state.blamed.op) == ("glsl", "Sin")
    assert "Its glsl kernel is wrong" in view.report["culprit"]
    assert not any("driver's own" in note for note in view.report["notes"])


@pytest.mark.gl
def test_a_kernel_that_does_not_compile_is_blamed():
    glsl_kernel("Sin", "return x +;")
    view = CompareView("2 sin(x)", backend="cpu")
    assert view.state.blamed.op == "Sin"
    assert "did not run" in view.report["headline"].text
    assert "kernel of Sin does not compile" in view.report["failures"][0]


@pytest.mark.gl
def test_a_rewrite_is_measured_on_the_backend_that_is_shown():
    view = CompareView("log(1+exp(x))", backend="glsl")
    assert view.report["rewrite_caption"].endswith("on glsl")
    assert view.state.verdict.rewrite == "softplus(x)"
    view.backend = "glsl-native"  # whose softplus is the very same expression
    assert view.report["focus"] == "glsl-native"
    assert (view.report["rewrites"], view.state.verdict.rewrite) == ([], "")
    assert "softplus(x) lowers the error on cpu, but not on glsl-native." in view.report["notes"]


@pytest.mark.gl
def test_the_drivers_own_functions_alarm_only_those_who_chose_them():
    view = CompareView("log(1 + x)", x_range=(1e-6, 1e-3), probe=1e-6)
    assert view.report["headline"] == ("Every backend is more than 16 ULP from exact.", True)
    view.act("apply", formula=view.state.verdict.rewrite)
    calm = "Every backend but glsl-native is within 16 ULP of exact."
    assert view.report["headline"] == (calm, False)
    assert "glsl-native calls the driver's own" in view.report["notes"][-1]
    view.backend = "glsl-native"
    assert view.report["headline"] == ("glsl-native is more than 16 ULP from exact.", True)


def test_a_typed_range_or_all_floats_show_what_the_plot_does_not():
    view = CompareView("sqrt(x+1) - sqrt(x)", x_range=(0, 2))
    assert view.comparison.agrees("cpu")
    assert view.report["scope"].startswith("At the probe and 256 points with x from 0 to 2. A ULP")
    view.act("range", ends=[1, 1e9])
    assert (view.comparison.culprit("cpu"), view.x_range) == ("Sub", (0, 2))
    assert np.median(*view.comparison.inputs.values()) < 1e5
    view.over = "all"
    (x,) = view.comparison.inputs.values()
    assert set(np.frexp(x[x > 0])[1]) == set(np.frexp(x[x < 0])[1]) == set(range(-125, 129))
    assert (view.comparison.culprit("cpu"), view.error) == ("Sub", "")
    assert "1e+30" in view.report["plot"]
    with pytest.raises(ValueError, match="to a larger one"):
        view.over = (3, 1)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64"])
def test_another_dtype_is_searched_on_cpu_alone(dtype):
    view = CompareView("exp(x) - 1", dtype=dtype, over="all")
    (x,) = view.comparison.inputs.values()
    assert (x.dtype.name, np.isfinite(x).all(), view.error) == (dtype, True, "")
    assert view.report["headline"].text == "cpu is more than 16 ULP from exact."
    assert f"{dtype} had rounded" in view.report["culprit"]


def test_a_cancellation_states_the_rounding():
    (first, *_) = wb.compare("1 - cos(x)", 1e-4, backends=["cpu"]).ranking("cpu")
    assert "1 - 1 gave 0" in first.explanation
    assert first.explanation.endswith("Before that, float32 had rounded 1 - 5e-09 to 1.")
    (first, *_) = wb.compare("sqrt(x + 1) - sqrt(x)", 2e28, backends=["cpu"]).ranking("cpu")
    assert "had rounded two different numbers to 1.41421" in first.explanation
