"""The shader widget, driven as its page drives it."""

import base64
import subprocess
import sys

import numpy as np
import pytest

import workbench as wb
from workbench.backend.glsl.runtime import shaders
from workbench.widgets.shader import ShaderView
from workbench.widgets.state.state import State


def marked(view, mark="selected"):
    lines = view.source.splitlines()
    return [lines[n].partition("// ")[2] for n in view.marks[mark]]


def line_with(view, text):
    return max(n for n, line in enumerate(view.source.splitlines()) if text in line)


def node(view, op):
    return next(node for node in view.state.graph.nodes if node.op == op)


def test_it_shows_the_very_text_that_the_plot_compiles(stage, monkeypatch):
    compiled = []
    real = shaders.Shader.__init__

    def recording(self, context, text, source, *others):
        compiled.append(source)
        real(self, context, text, source, *others)

    monkeypatch.setattr(shaders.Shader, "__init__", recording)
    state = State("a sin(x*x) exp(-x^2/8.125)", order=2)
    wb.widgets.PlotView(state)
    assert ShaderView(state).source in compiled


def test_passes_stage_and_fusion():
    view = ShaderView("exp(sin(x))", stage="compute")
    assert view.source.startswith("#version 430")
    assert "back through Sin" in view.source
    view.gradients, view.stage = False, "fragment"
    assert "gl_FragCoord" in view.source
    assert "back through" not in view.source
    view.fused = False
    assert view.listing["titles"] == ["Sin, fragment", "Exp, fragment"]
    view.state.selected = node(view, "Exp")
    assert (view.dispatch, marked(view)) == (1, ["exp(sin(x))"])
    view.fused = True
    assert (view.dispatch, view.error) == (0, "")


def test_only_the_math_library_is_folded():
    view = ShaderView("sin(x)")
    start, stop = view.listing["library"]
    lines = view.source.splitlines()
    assert len(view.listing["lines"]) == len(lines)
    assert any(line.startswith("float wb_sin(") for line in lines[start:stop])
    assert not any(line.startswith("float wb_") for line in lines[:start] + lines[stop:])


def test_a_node_marks_its_lines_in_both_passes():
    view = ShaderView("exp(-x^2/8) + sin(x)")
    view.state.selected = node(view, "Sin")
    assert marked(view) == ["sin(x)", "back through Sin"]
    view.state.selected = node(view, "Neg")  # it is merged into the division
    assert marked(view) == ["-x^2/8"]
    view.state.blame(node(view, "Exp"))
    assert marked(view, "blamed") == ["exp(-x^2/8)"]


def test_a_composite_marks_all_its_lines():
    view = ShaderView("silu(x) + 1", gradients=False)
    view.state.selected = node(view, "Multiply")
    assert marked(view) == ["silu(x)", "silu(x)"]


def test_ops_on_one_line_of_python_are_told_apart():
    view = ShaderView(lambda x: wb.sin(wb.sin(x)), gradients=False)
    for each in view.state.graph.nodes[1:]:
        view.state.selected = each
        (line,) = view.marks["selected"]
        view.act("pick", line=None)
        view.act("pick", line=line)
        assert view.state.selected is each


def test_a_line_selects_its_node_and_offers_its_own_kernel():
    view = ShaderView("2 sin(x)")
    view.act("pick", line=line_with(view, "= wb_cos(x)"))
    assert view.state.selected.op == "Sin"
    assert view.editor["signature"] == "float Cos(float x)"
    assert view.editor["snippet"] == "return wb_cos(x);"


def on_glsl(x):
    return float(wb.square(wb.asarray([x], device="glsl"))[0])


@pytest.mark.gl
def test_an_edit_runs_at_once_and_any_view_can_reset_it():
    original = wb.get_kernel("Square", "glsl").kernel_func
    view = ShaderView("x^2")
    view.act("edit", op="Square", snippet="return x * x * x;")
    view.act("edit", op="Square", snippet="float cube = x * x * x;\nreturn cube + 1.0;")
    assert (view.backend, on_glsl(2.0), view.editor["edited"]) == ("glsl", 9.0, ["Square"])
    assert "cube + 1.0" in view.source
    view.close()
    other = ShaderView("sin(x)")
    other.act("reset")
    assert wb.get_kernel("Square", "glsl").kernel_func is original
    assert (on_glsl(2.0), other.editor["edited"], other.error) == (4.0, [], "")


@pytest.mark.gl
@pytest.mark.parametrize(
    ("snippet", "line"),
    [("float y = x;\n\nreturn y * z;", 3), ("return x *;", 1), ("x * x", None), ("", None)],
)
def test_a_bad_snippet_is_blamed_at_its_line_and_the_last_good_one_stays(snippet, line):
    view = ShaderView("x^2")
    view.edit("Square", "return 3.0 * x;")
    graph = view.state.graph
    view.act("edit", op="Square", snippet=snippet)
    assert view.editor["complaint"]["line"] == line
    assert (on_glsl(2.0), view.editor["snippet"], view.error) == (6.0, "return 3.0 * x;", "")
    assert view.state.graph is graph  # no view was made to redraw
    with pytest.raises((wb.ShaderError, ValueError)):
        view.edit("Square", snippet)
    view.act("reset", op="Square")
    assert (on_glsl(2.0), view.editor["complaint"]) == (4.0, None)


def test_a_users_op_appears_as_text():
    op = wb.define_op("<Soft>", glsl="return x < 0.0 ? x : x / (1.0 + x);", grad=lambda dy, x: dy)
    view = ShaderView(lambda x: op(x))
    html = "\n".join(view.listing["lines"])
    assert "&lt;Soft&gt;" in html
    assert "<Soft>" not in html
    assert (view.editor["ops"], view.error) == (["<Soft>"], "")


def test_an_export_follows_the_sliders():
    view = ShaderView("a x y", export="webgl2")
    assert view.source == wb.export_glsl("a x y", "webgl2")
    view.export = "shadertoy"
    view.parameters = {"a": 2.5}
    assert "wb_given_a = 2.5;" in view.source


def test_a_failed_export_shows_its_cause_and_no_stale_text():
    view = ShaderView(lambda x: x * x if x > 0 else x)
    view.export = "glsl330"
    assert "wb.where" in view.error
    assert view.source == ""
    view.export = ""
    assert view.error == ""
    assert "x * x" in view.source


def test_a_network_has_a_page_for_each_dispatch():
    view = ShaderView(lambda w, x: wb.sum(wb.tanh(x @ w)), np.ones((3, 2)), np.ones((5, 3)))
    assert len(view.listing["titles"]) > 2
    view.state.selected = node(view, "BatchMatMul")
    assert view.marks["selected"]
    assert base64.b64decode(view._repr_mimebundle_()["image/png"]).startswith(b"\x89PNG")
    assert view.error == ""


def test_it_works_with_no_driver():
    program = """
import sys
sys.modules["moderngl"] = None
import workbench as wb
assert "glsl" not in wb.backends()
view = wb.widgets.ShaderView("x^2")
view.edit("Square", "return x * x + 7.0;")
assert "+ 7.0" in view.source and view.error == "", view.error
view.export = "shadertoy"
assert "mainImage" in view.source and view.error == "", view.error
names = [row["name"] for row in wb.widgets.CompareView(view.state).report["backends"]]
assert [n for n in names if n != "llvm"] == ["cpu", "exact"] and view.error == "", view.error
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("compact", [False, True])
def test_an_export_keeps_the_marks_and_its_lines_select(compact):
    view = ShaderView("exp(x) + y sin(x)")
    view.state.selected = node(view, "Sin")
    view.compact, view.export = compact, "webgl2"
    assert view.source == wb.export_glsl(view.formula, "webgl2", compact=compact)
    lines = [view.source.splitlines()[n] for n in view.marks["selected"]]
    assert any("sin(x)" in line for line in lines) and any("cos(x)" in line for line in lines)
    assert not any("{" in line or "= wb_exp" in line for line in lines)
    view.act(
        "pick", line=min(n for n in view.listing["linked"] if " + " in view.source.splitlines()[n])
    )
    assert view.state.selected.op == "Add"


def test_op_by_op_turns_to_the_selected_node():
    view = ShaderView("exp(sin(x))", gradients=False)
    view.state.selected = node(view, "Exp")
    view.fused = False
    assert marked(view) == ["exp(sin(x))"]


def test_glsl_on_the_bench_exports_with_its_signature_and_marks_a_line():
    text = """float ring(vec3 p, vec2 r) {
        float a = sin(p.x) * r.x;
        float b = a * a;
        return b + r.y * iTime;
    }"""
    view = ShaderView(text, export="shadertoy", parameters={"r_x": 2.5})
    assert "vec3 f_grad(vec3 p, vec2 r)" in view.source
    assert "const vec2 wb_given_r = vec2(2.5, 1.0);" in view.source
    assert "uniform" not in view.source and "* iTime" in view.source
    view.state.select_line(2)
    assert {"sin(p.x)", "sin(p.x) * r.x"} <= set(marked(view))


@pytest.mark.gl
def test_reset_restores_the_backend_unless_another_was_chosen():
    view = ShaderView("sin(x) x^2", backend="cpu")
    view.edit("Sin", "return x;")
    view.edit("Square", "return x;")
    view.reset("Sin")
    assert view.backend == "glsl"
    ShaderView("x").reset()
    assert view.backend == "cpu"
    view.edit("Sin", "return x;")
    view.edit("Sin", "return wb_sin(x);")
    assert view.backend == "cpu"
    view.edit("Sin", "return x;")
    view.backend = "glsl-native"
    view.reset()
    assert view.backend == "glsl-native"


def test_an_export_that_webgl_may_refuse_says_so_in_the_tab():
    view = ShaderView("sin(x)", export="webgl2")
    view.edit("Sin", "#define SIX 6\nreturn x - x*x*x/SIX;")
    assert "kernel of Sin is exported as it is" in view.listing["note"]
    view.reset()
    assert view.listing["note"] == ""


def test_another_dtype_is_said_to_be_shown_as_float32():
    view = ShaderView("sin(x)")
    view.dtype = "float16"
    assert "no float16" in view.listing["note"]


@pytest.mark.skipif("llvm" not in wb.backends(), reason="llvmlite is not installed")
def test_an_llvm_bench_shows_its_ir_and_an_edit_leaves_it_there():
    view = ShaderView("x^2", backend="llvm", gradients=False)
    assert "fmul" in view.source and "fadd" not in view.source
    view.edit("Square", "return x + x;")
    assert (view.backend, "fadd" in view.source, view.error) == ("llvm", True, "")
    view.stage = "fragment"
    assert view.source.startswith("#version")
