"""The bench without a browser."""

import base64
import gc
import math
import weakref
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import ipywidgets
import numpy as np
import pytest
from traitlets import TraitError

import workbench as wb
from workbench.backend.glsl.runtime.shaders import compile_count
from workbench.widgets import FormulaBar, PlotView, State
from workbench.widgets.gallery import GALLERY


@pytest.fixture
def bench():
    made = []

    def make(*args, **options):
        made.append(wb.Workbench(*args, **options))
        return made[-1]

    yield make
    for w in made:
        w.close()


def curve(w, label="f"):
    scene = w.views["Plot"].scene
    return next(line.points for line in scene.lines if line.label == label).T


def composer(w):
    return w.parts["Compose"]


def test_traits_drive_the_plot_and_can_be_observed(bench, backend):
    w, seen = bench("x"), []
    w.observe(lambda change: seen.append((change.name, change.new)), ["order", "parameters"])
    w.formula = "a x^3"
    w.parameters = {"a": 2.0}
    w.order = 2
    x, y = curve(w, "f″")
    np.testing.assert_allclose(y, 12 * x, rtol=1e-6)
    assert seen == [("parameters", {"a": 1.0}), ("parameters", {"a": 2.0}), ("order", 2)]
    assert (w.backend, w.error, float(wb.grad(w.function)(1.0))) == (backend, "", 6)


@pytest.mark.gl
def test_one_shader_serves_every_slider_probe_and_view(bench):
    w = bench("a sin(x*x) exp(-x^2/8.125) + abs(x - a)", order=2)
    before = compile_count()
    w.backend = "glsl"
    assert compile_count() == before + 1
    for a in (0.0, 1.0, -2.5):
        w.parameters, w.probe, w.x_range = {"a": a}, a, (a - 1, 7 * abs(a) + 1)
        x, y = curve(w)
        wanted = a * np.sin(x * x) * np.exp(-(x**2) / 8.125) + abs(x - a)
        np.testing.assert_allclose(y, wanted, atol=1e-5)
    assert (compile_count(), w.error) == (before + 1, "")


def test_a_typo_keeps_the_last_good_plot(bench):
    w = bench("a x")
    frame = w.views["Plot"].frame
    w.formula = "sine(x)"
    assert "Did you mean sin?" in w.error
    assert w.views["Plot"].frame is frame
    w.parameters = {"a": 3.0}
    assert "sine" in w.error and float(w.function(2.0)) == 6
    w.formula = "sin(x)"
    assert w.error == ""


def test_a_bench_can_open_on_a_typo(bench):
    w = bench("x +")
    assert (w.formula, w.error != "", w.parameters) == ("x +", True, {"a": 1.0})


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("backend", "gpu"),
        ("order", -1),
        ("order", 99),
        ("parameters", {"b": 1}),
        ("parameters", {"a": math.nan}),
        ("parameters", {"a": "1"}),
        ("ranges", {"a": (1, 1)}),
        ("x_range", (0, math.inf)),
        ("probe", (1, 2)),
        ("overlays", ["x y"]),
        ("overlays", ["x +"]),
        ("learning_rate", 0),
        ("tab", "Plots"),
    ],
)
def test_a_bad_setting_raises_and_changes_nothing(bench, name, value):
    w = bench("a x")
    before = getattr(w, name)
    with pytest.raises((ValueError, TraitError)):
        setattr(w, name, value)
    assert (getattr(w, name), w.error) == (before, "")


def test_python_defaults_become_sliders(bench):
    def f(x, scale=2, terms=3, name="unused", flag=True):
        return scale * sum(x**n for n in range(terms))

    w = bench(f)
    assert w.parameters == {"scale": 2, "terms": 3}
    w.parameters = {"scale": 0.5, "terms": 2}
    x, y = curve(w)
    np.testing.assert_allclose(y, 0.5 * (1 + x))
    assert (float(w.function(3.0)), w.error) == (2, "")


def test_the_graph_follows_the_probe_through_python_if(bench):
    w = bench(lambda x: wb.sin(x) if x > 0 else wb.exp(x))
    assert w.state.graph.outputs[0].op == "Sin"
    w.probe = -1
    assert w.state.graph.outputs[0].op == "Exp"
    assert [mark.kind for mark in w.views["Plot"].scene.marks if mark.label] == ["jump"]


@pytest.mark.parametrize(
    ("f", "cause"),
    [
        (lambda x: math.sin(x), "not math.sin"),
        (lambda x: None, "must return one number"),
        (lambda x: x * wb.ones(2), "shape (2,)"),
        (lambda a, b, c, d: a, "1 to 3 variables"),
        (lambda x: x * {}["rate"], "KeyError: 'rate'\n    (lambda x: x * {}"),
    ],
)
def test_a_function_that_cannot_be_plotted_says_why(bench, f, cause):
    assert cause in bench(f).error


def test_a_new_op_mends_the_formula_and_a_new_kernel_redraws(bench):
    w = bench("twice(x)")
    assert "twice" in w.error
    for factor in (2, 3):
        wb.define_op("Twice", cpu=lambda x, k=factor: k * x, grad=lambda dy, x: 2 * dy)
        x, y = curve(w)
        np.testing.assert_array_equal(y, factor * x)
    assert w.error == ""
    names = [entry[0] for entry in composer(w).palette]
    assert names.index("sin") < names.index("twice") < names.index("besselj0")


@pytest.mark.gl
def test_a_missing_kernel_is_shown_until_the_backend_changes(bench):
    wb.define_op("Half", cpu=lambda x: x / 2, grad=lambda dy, x: dy / 2)
    w = bench("half(x)")
    w.backend = "glsl"
    assert "no glsl kernel" in w.error
    w.backend = "cpu"
    assert w.error == ""


def test_only_the_visible_tab_computes(bench):
    w = bench("x", tab="Graph")
    w.formula = "x^2"
    assert w.views["Plot"].scene is None
    assert w.snapshot().axes[0].get_title() == "x^2"
    w.tab = "Plot"
    x, y = curve(w)
    np.testing.assert_allclose(y, x**2)


def test_an_exception_in_a_callback_is_shown(bench):
    w = bench("a x")
    w.observe(lambda change: 1 / 0, "probe")
    w.views["Plot"].set_state({"request": {"id": "1", "settings": {"probe": [2.0]}}})
    assert "ZeroDivisionError" in w.error
    assert "ZeroDivisionError" in w.parts["Formula"].status["error"]
    assert w.views["Plot"].answered == "1"


def test_the_axis_stays_put_under_a_slider_until_it_is_outgrown(bench):
    w = bench("a sin(x)")
    plot = w.views["Plot"]
    first = plot.scene.y_range
    w.parameters = {"a": 0.5}
    assert plot.scene.y_range == first
    w.parameters = {"a": 50}
    assert plot.scene.y_range[1] > 50 and w.ranges == {"a": (-5, 50)}


def test_a_sliders_ends_can_be_typed_in_either_order(bench):
    w = bench("a x")
    w.parts["Sliders"].act("end", name="a", side=0, end=10)
    w.parts["Sliders"].act("end", name="a", side=1, end=12)
    assert (w.ranges, w.parameters, w.error) == ({"a": (10, 12)}, {"a": 10}, "")


def test_composing_and_undoing(bench):
    w = bench("a sin(x)")
    w.state.selected = next(node for node in w.state.graph.nodes if node.op == "Sin")
    x, y = curve(w, "sin(x)")
    np.testing.assert_allclose(y, np.sin(x), atol=1e-6)
    composer(w).act("apply", mode="swap", op="cos")
    assert (w.formula, w.state.selected.op) == ("a cos(x)", "Cos")
    w.state.selected = w.state.graph.inputs[0]
    composer(w).act("apply", mode="combine", op="+", operand="b")
    w.overlays = ["gelu"]
    assert (w.formula, list(w.parameters)) == ("a cos(x + b)", ["a", "b"])
    w.formula = "a cos(x + b"
    seen = []
    for move in [w.state.undo] * 5 + [w.state.redo] * 4:
        move()
        seen.append((w.formula, len(w.overlays)))
    steps = [("a sin(x)", 0), ("a cos(x)", 0), ("a cos(x + b)", 0), ("a cos(x + b)", 1)]
    assert seen == [steps[n] for n in (3, 2, 1, 0, 0, 1, 2, 3, 3)]
    assert w.error == ""


def test_a_python_function_can_be_composed_and_comes_back(bench):
    def f(x, a=3.0):
        return a * np.tanh(x)

    w = bench(f)
    composer(w).act("apply", mode="wrap", op="abs")
    assert (w.formula, w.parameters) == ("abs(a * tanh(x))", {"a": 3.0})
    w.state.undo()
    assert w.function.func is f


def test_a_run_of_keys_is_one_step():
    state = State("x")
    for text in ("s", "si", "sin(", "sin(x)"):
        state.type_formula(text)
    state.undo()
    assert state.formula == "x"


def test_every_example_shows_and_is_one_step(bench):
    w = bench("x")
    for name, example in GALLERY.items():
        composer(w).act("example", name=name)
        assert (w.formula, w.error) == (example.formula, "")
    assert len(w.state.history.past) == len(GALLERY)


def test_a_mark_leads_to_a_diagnosis_and_a_rewrite(bench):
    w = bench("log(1 + exp(x))", x_range=(0, 120))
    plot = w.views["Plot"]
    plot.act("diagnose", point=next(mark.fault for mark in plot.scene.marks if mark.fault))
    assert w.state.blamed.op == "Exp"
    assert "through exp(x). Its input" in w.state.verdict.reason
    w.parts["Formula"].act("rewrite")
    assert (w.formula, w.state.blamed, w.error) == ("softplus(x)", None, "")


def branching(x, a=2.0):
    return a * x if x > 0 else wb.sin(x)


@pytest.mark.parametrize(
    ("source", "settings"),
    [
        ("a x # '\"\\", {"overlays": [wb.tanh, "b x"], "ranges": {"a": (0, 9)}, "taylor": True}),
        ("x y + k", {"start": (1, 2), "learning_rate": 0.3, "y_range": (0, 1), "probe": (2, 3)}),
        (lambda t, a=20.0: a * wb.sin(t), {"order": 3, "x_range": (0, 1)}),
        (branching, {"parameters": {"a": -1.0}}),
    ],
)
def test_the_code_rebuilds_the_bench(bench, source, settings):
    w, namespace = bench(source, **settings), {}
    exec(w.code(), namespace)
    twin = namespace["w"]
    assert (twin.parameters, twin.ranges, twin.error) == (w.parameters, w.ranges, "")
    for part in ("points", "x_range", "y_range", "probe"):
        assert twin.views["Plot"].frame[part] == w.views["Plot"].frame[part]
    twin.close()


@pytest.mark.gl
def test_the_code_carries_an_edited_kernel(bench):
    w, namespace = bench("sin(x)"), {}
    w.views["Shader"].edit("Sin", "return 2.0 * x;")
    code = w.code()
    w.views["Shader"].reset()
    exec(code, namespace)
    x, y = curve(namespace["w"])
    np.testing.assert_array_equal(y, 2 * x)
    namespace["w"].close()


def test_views_work_alone_and_together():
    state = State("x^2")
    bar, plot = FormulaBar(state), PlotView(state)
    bar.formula = "x^3 +"
    assert plot.status["error"] == plot.error != ""
    bar.close()
    plot.formula, plot.probe = "x^3", 2
    assert plot.scene.probe == (2, 8)
    plot.close()


def test_the_bundle_has_a_snapshot(bench):
    bundle = bench()._repr_mimebundle_()
    assert base64.b64decode(bundle["image/png"]).startswith(b"\x89PNG")
    assert "application/vnd.jupyter.widget-view+json" in bundle


def test_the_bench_is_one_model_and_a_drag_is_one_small_message(bench, monkeypatch):
    opened = []
    monkeypatch.setattr(ipywidgets.Widget, "_widget_construction_callback", opened.append)
    w, sent = bench("a sin(x)"), []
    assert {each for each in opened if each.comm} == {w, w.layout}
    comm = SimpleNamespace(kernel=True, send=lambda data, buffers: sent.append(data))
    monkeypatch.setitem(w._trait_values, "comm", comm)
    monkeypatch.setattr("workbench.widgets.plot._SLOW_FRAME", math.inf)
    w.probe = 2  # a quick frame, after which no progress is announced
    sent.clear()
    w.set_state({"Sliders.request": {"id": "1", "settings": {"parameters": {"a": 2}}}})
    (update,) = [message["state"] for message in sent if message["method"] == "update"]
    assert {"Plot.frame", "Sliders.rows", "Sliders.answered"} <= set(update)
    assert len(str(update)) < 3000


def test_a_value_that_a_view_refuses_goes_back_to_the_page(bench):
    w = bench("x", tab="Shader")
    w.set_state({"Shader.stage": "vertex"})
    assert "vertex" in w.error
    assert w.get_state()["Shader.stage"] == "auto"


def test_close_frees_everything():
    # The first is ipywidgets 8's, and the second 7's.
    instances = getattr(ipywidgets.widgets.widget, "_instances", None)
    instances = ipywidgets.Widget.widgets if instances is None else instances
    before = set(instances)
    w = wb.Workbench("a x")
    for name in w.views:
        w.tab = name
    references = [weakref.ref(each) for each in (w, w.state, *w.parts.values())]
    w.close()
    del w
    gc.collect()
    assert set(instances) <= before
    assert [reference() for reference in references] == [None] * len(references)


def test_callbacks_from_many_threads(bench, backend):
    w = bench("a x")

    def move(n):
        w.formula = ("a x", "a x + 0 b", "x a")[n % 3]
        w.set_state({"Sliders.request": {"id": "", "settings": {"parameters": {"a": n}}}})
        w.probe = n / 10

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(move, range(12)))
    x, y = curve(w)
    np.testing.assert_allclose(y, w.parameters["a"] * x)
    assert w.error == ""


def test_a_loop_s_length_in_another_branch_is_a_whole_number():
    def f(x, n=3):
        for _ in range(n if x < 0 else 0):
            x = x * 2
        return x

    w = wb.Workbench(f, probe=-1.0)
    assert (w.error, w.state.bench_function.is_count("n"), w.function(-1.0)) == ("", True, -8)


@pytest.mark.parametrize(
    ("scene", "wanted"),
    [
        ("vec2 map(vec3 p) { return vec2(length(p) - 1., 7.); }", "map"),
        ("float GetDist(vec3 p) { return p.y; }", "GetDist"),
        ("float map(float x, float lo) { return x - lo; }", "shadow"),
        ("float map(Unknown p) { return 1.; }", "shadow"),
    ],
)
def test_a_whole_shader_opens_at_its_scene(scene, wanted):
    text = scene + "float shadow(vec3 p) { return p.z; } void mainImage(out vec4 c, vec2 u) {}"
    assert wb.from_glsl(text).name == "shadow"
    w = wb.Workbench(text)
    assert (w.error, w.state.bench_function.name) == ("", wanted)
    w.parts["Formula"].act("entry", name="shadow")
    w.formula = text + "\n"
    rebuilt = {}
    exec(w.code(), rebuilt)
    assert w.state.bench_function.name == rebuilt["w"].state.bench_function.name == "shadow"


def test_what_follows_the_scene_need_not_be_readable():
    w = wb.Workbench(
        "float map(vec3 p) { return p.y; } float ao(vec3 p) { return texture(iChannel0, p.xy).x; }"
        "void mainImage(out vec4 c, vec2 u) {}"
    )
    assert w.error == "" and "mainImage" in w.code()


@pytest.mark.parametrize("backend", wb.backends())
def test_every_backend_s_bench_has_shaders_for_the_page_and_exports(backend):
    w = wb.Workbench("2.5 sin(x) + y z", backend=backend)
    assert "reason" not in w.parts["Surface"].program | w.views["Plot"].preview
    w.tab, view = "Shader", w.views["Shader"]
    view.export = "webgl2"
    for view.compact in (False, True):
        assert w.error == "" and "2.5" in view.source


def test_the_mouse_s_sliders_span_the_picture():
    w = wb.Workbench("float f(vec2 p) { return length(p - iMouse.xy / iResolution.xy); }")
    for axis in "xy":
        assert w.ranges[f"iMouse_{axis}"] == (0, w.parameters[f"iResolution_{axis}"])
