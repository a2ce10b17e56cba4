"""GLSL on the bench."""

import pytest

import workbench as wb
from workbench.widgets import State

SCENE = """uniform vec2 size = vec2(0.5, 2.0);
uniform int count = 3;
uniform bool hollow = false;
float ring(vec3 p) {
    return length(vec2(length(p.xz) - size.y, p.y)) - size.x;
}
float scene(vec3 p) {
    float d = ring(p);
    for (int i = 0; i < count; i++)
        d += 0.01 * sin(p.x + iTime);
    return hollow ? abs(d) : d;
}"""


@pytest.mark.parametrize("source", [SCENE, wb.from_glsl(SCENE)])
def test_each_component_gets_a_slider_that_suits_it(source):
    sliders = wb.widgets.Sliders(source)
    assert (sliders.formula, sliders.error) == (SCENE, "")
    assert {row["name"]: (row["value"], row["ends"], row["whole"]) for row in sliders.rows} == {
        "count": (3, (0, 10), True),
        "hollow": (0, (0, 1), True),
        "iTime": (0, (0, 20), False),
        "size_x": (0.5, (-5, 5), False),
        "size_y": (2, (-5, 5), False),
    }


def test_an_edit_moves_only_the_sliders_whose_values_it_changes():
    state = State("count x")
    state.formula = SCENE
    state.parameters = {"size_x": 0.7, "size_y": 1.0}
    state.type_formula(SCENE.replace("2.0", "2.5"))
    assert [state.parameters[name] for name in ("count", "size_x", "size_y")] == [3, 0.7, 2.5]


def test_the_chosen_function_outlives_edits_and_is_in_the_code():
    w = wb.Workbench(SCENE)
    w.parts["Formula"].act("entry", name="ring")
    w.formula = SCENE.replace("p.xz", "p.xq")
    assert w.error.startswith("Line 5: ")
    w.formula = SCENE.replace("p.xz", "p.xy")
    assert list(w.parameters) == ["size_x", "size_y"]
    namespace = {}
    exec(w.code(), namespace)
    assert namespace["w"].state.bench_function.function == w.state.bench_function.function
    w.formula = "x^2"
    assert w.error == ""


def test_a_line_inside_a_loop_selects_the_loop():
    state = State(SCENE)
    state.select_line(10)
    assert state.selected.graphs and state.selected_line == 10
    state.selected = next(node for node in state.graph.nodes if node.op == "Hypot")
    assert (state.selected_line, state.line_nodes) == (5, ())


@pytest.mark.parametrize("tab", ["Plot", "Graph", "Shader", "Compare"])
@pytest.mark.parametrize(
    "source",
    [
        SCENE,
        "float f(vec2 p) {\n  return pow(p.x, 1.5) + log(1.0 + exp(p.y * 30.0));\n}",
        "vec3 f(float t) {\n  return vec3(cos(t), sin(t), t);\n}",
    ],
    ids=["scene", "faults", "vector"],
)
def test_every_tab_takes_glsl(source, tab):
    w = wb.Workbench(source, tab=tab)
    assert w.error == ""
    if w.state.verdict.rewrite:
        assert wb.formula(w.state.verdict.rewrite).variables == w.state.variables


def test_a_diagnosis_marks_its_line():
    w = wb.Workbench("float f(vec2 p) {\n  float a = p.y;\n  return pow(p.x, a);\n}")
    w.views["Plot"].act("diagnose", point=[-1.0, 0.5])
    assert w.parts["Formula"].shown["lines"]["blamed"] == 3


def test_components_that_are_never_read_come_last():
    sliders = wb.widgets.Sliders("float f(vec2 p) { return p.x / iResolution.y + iTime; }")
    names = [row["name"] for row in sliders.rows]
    assert names == ["iResolution_y", "iTime", "iResolution_x", "iResolution_z"]


def test_a_line_that_only_calls_a_function_marks_the_ops_of_that_call():
    calls = "float a = wave(x);\nfloat b = wave(2.0 * x);\nreturn a + b;"
    state = State(f"float wave(float t) {{ return sin(t); }}\nfloat f(float x) {{\n{calls}\n}}")
    for line, ops in {1: ["Sin", "Sin"], 3: ["Sin"], 4: ["Multiply", "Sin"], 5: ["Add"]}.items():
        state.select_line(line)
        assert [node.op for node in state.line_nodes] == ops


def test_the_graph_shows_a_nodes_line_and_marks_a_line_inside_a_loops_body():
    view = wb.widgets.GraphView(SCENE)
    view.state.select_line(10)
    view.act("open", box=view._marks.selected)
    marked = [view._drawn.boxes[index] for index in view._marks.on_line]
    assert {"Sin", "Multiply"} <= {box.title for box in marked}
    view.act("pick", box=next(n for n, box in enumerate(view._drawn.boxes) if box.title == "Sin"))
    assert view.scene["source"] == ("line 10", "d += 0.01 * ", "sin(p.x + iTime)", ";")
    assert view.error == ""
