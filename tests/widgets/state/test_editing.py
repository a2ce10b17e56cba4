"""What typing, examples and undo do to the rest of the bench."""

import numpy as np
import pytest

import workbench as wb
from workbench.widgets import State
from workbench.widgets.gallery import GALLERY
from workbench.widgets.state.traits import PLOT_SETTINGS


def everything(state):
    return {name: getattr(state, name) for name in (*PLOT_SETTINGS, "ranges", "formula", "backend")}


def type_out(state, text, run):
    for end in range(len(text) + 1):
        state.type_formula(text[:end], run)


def test_a_slider_outlives_a_moment_without_its_name():
    state = State("a sin(x)", ranges={"a": (2, 3)}, parameters={"a": 2.14})
    for text in ("ca sin(x)", "c a sin(x)", "c +a sin(x)", "c + a sin(x)"):
        state.type_formula(text)
    assert (state.parameters, state.ranges["a"]) == ({"a": 2.14, "c": 1.0}, (2, 3))


def test_a_run_of_keys_is_one_step_and_a_pause_in_a_typo_does_not_end_it():
    state = State("x^2")
    type_out(state, "a sin(b x + ", "first")
    state.type_formula("a sin(b x + c)/x", "second")
    state.type_formula("a sin(b x + c)/x + 1", "third")
    state.undo()
    assert state.formula == "a sin(b x + c)/x"
    state.undo()
    assert state.formula == "x^2"


@pytest.mark.parametrize("name", GALLERY)
def test_an_example_owes_nothing_to_the_bench_before_and_undo_brings_that_back(name):
    settings = {"ranges": {"a": (10, 20), "b": (-9, -8)}, "x_scale": "log", "dtype": "float64"}
    state = State("a x + b", order=3, learning_rate=0.5, data=([1, 2], [3, 4]), **settings)
    before, example = everything(state), GALLERY[name]
    wb.widgets.Composer(state).act("example", name=name)
    assert everything(state) == everything(State(example.formula, **example.settings))
    state.undo()
    assert (everything(state), state.error) == (before, "")


@pytest.mark.parametrize(
    "change", [{"parameters": {"a": 10.0}}, {"probe": 2.0}, {"x_range": (1, 2)}]
)
def test_a_verdict_goes_when_its_numbers_change(change):
    w = wb.Workbench("sqrt(x + a)")
    w.views["Plot"].act("diagnose", point=[-3.0])
    assert w.state.blamed.op == "Sqrt"
    setattr(w, *next(iter(change.items())))
    assert (w.state.blamed, w.state.verdict.reason) == (None, "")


def test_the_verdict_of_compare_follows_the_sliders_only_while_it_is_open():
    w = wb.Workbench("log(1 + a x)", x_range=(1e-6, 1e-3), probe=1e-6, tab="Compare")
    w.parameters = {"a": 2.0}
    assert w.state.verdict.rewrite == "log1p(a * x)"
    w.tab = "Plot"
    w.parameters = {"a": 3.0}
    assert w.state.verdict.reason == ""


@pytest.mark.parametrize(
    ("word", "at_2"), [("ReLU", 2), ("LN", np.log(2)), ("pi", np.pi), ("c", 1)]
)
def test_a_word_as_an_overlay(word, at_2):
    assert State("x", overlays=[word]).overlaid[0].function(2.0) == pytest.approx(at_2)


@pytest.mark.parametrize(("word", "says"), [("mish", "Type its formula"), ("sigmod", "sigmoid")])
def test_an_unknown_word_is_no_overlay(word, says):
    composer = wb.widgets.Composer("x")
    composer.act("overlay", text=word)
    assert f"no function called {word}" in composer.error and says in composer.error
    assert composer.overlays == ()


@pytest.mark.parametrize(
    "settings", [{"learning_rate": 0}, {"x_range": [2, 1]}, {"order": "2"}, {"data": 3}]
)
def test_a_refusal_names_no_exception(settings):
    plot = wb.widgets.PlotView("x")
    plot.act("steer", **settings)
    assert plot.error.startswith("The ")


def test_the_code_has_the_axis_and_the_tab_on_show():
    w = wb.Workbench("a x", tab="Graph")
    w.state.held_y_range = (-7.5, 7.5)
    assert "y_range=(-7.5, 7.5)" in w.code() and "tab='Graph'" in w.code()


@pytest.mark.parametrize("tab", ["Plot", "Graph", "Shader", "Compare"])
@pytest.mark.parametrize(
    "source", ["(cos(t), sin(2t))", "[x y, x + y, 2]", lambda t, r=2.0: (r * wb.cos(t), t)]
)
def test_several_results_break_no_tab(source, tab):
    w = wb.Workbench(source, tab=tab)
    assert w.error == "" and w.state.results > 1
    assert all(y.shape == () for y in w.state.graph.outputs)


def test_compare_checks_every_result():
    view = wb.widgets.CompareView("(t, log(1 + t))", t_range=(1e-6, 1e-3), probe=1e-6)
    assert view.comparison.culprit("cpu") == "Log"


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64"])
def test_every_tab_follows_the_dtype(dtype):
    w = wb.Workbench("log(1 + exp(x))", dtype=dtype, probe=20.0, x_range=(0, 30), tab="Graph")
    assert ("∞" in w.views["Graph"].scene["svg"]) == (dtype == "float16")
    w.tab = "Compare"
    c = w.views["Compare"].comparison
    assert (list(c.backends), c.graph.outputs[0].dtype.name) == (["cpu"], dtype)
    assert (dtype in w.state.verdict.reason) == (dtype == "float16")
    w.tab = "Shader"
    assert w.error == ""


def test_redo_brings_back_half_an_edit():
    state = State("x")
    state.type_formula("u = x^2\nsin(u")
    assert state.error.startswith("Line 2: ")
    state.undo()
    state.redo()
    assert state.formula == "u = x^2\nsin(u"


def test_a_line_marks_all_its_ops():
    view = wb.widgets.GraphView("u = sin(x^2)\n\nexp(u)")
    view.state.select_line(1)
    assert [node.op for node in view.state.line_nodes][1:] == ["Sin"] == [view.state.selected.op]
    assert view.scene["svg"].count("on-line") == 2
    view.state.select_line(2)
    assert (view.state.selected, view.state.line_nodes) == (None, ())
