"""GLSL in place of a formula."""

import inspect
import pickle

import numpy as np
import pytest

import workbench as wb
from workbench.formulas import split_results, wrap

SCENE = """uniform float r = 0.5;
uniform vec2 shift;
float ball(vec3 p) { return length(p) - r; }
float scene(vec3 p, vec2 size) {
    p.xz -= shift;
    return ball(p) * size.y + iTime;
}"""
X = np.linspace(-1, 2, 4)


def test_the_first_argument_is_the_variables_and_the_rest_are_parameters():
    f = wb.formula(SCENE)
    assert (f.is_glsl, f.text, f.variables, f.notes) == (True, SCENE, ("x", "y", "z"), ())
    starts = {"iTime": 0, "r": 0.5, "shift_x": 0, "shift_y": 0, "size_x": 1, "size_y": 1}
    assert (f.defaults, f.parameters) == (starts, tuple(starts))
    assert inspect.signature(f).parameters["r"].default == 0.5
    np.testing.assert_allclose(f(X, 3, 4), np.hypot(X, 5) - 0.5)
    moved = f(X, 3, 0, shift_y=4, size_y=2, iTime=7)
    np.testing.assert_allclose(moved, 2 * (np.hypot(X, 5) - 0.5) + 7)


@pytest.mark.parametrize(
    ("text", "variables", "parameters", "expected"),
    [
        ("float f(float t, float k) { if (t > k) return t; return k; }", "x", ["k"], 2),
        ("float f(float x, float y) { if (x > y) return x; return y; }", "xy", [], 2),
        ("float f(vec2 p, float x) { return p.y + x; }", "xy", ["x_"], 3),
        ("float f(vec2 p, vec2 m[1]) { return dot(m[0], p); }", "xy", ["m_0_x", "m_0_y"], 4),
        ("float f(vec2 p, out int id) { id = 1; return p.x; }", "xy", [], 2),
        ("float f(vec2 p, int n) { while (n-- > 0) p *= 3.; return p.x; }", "xy", ["n"], 6),
        ("bool f(vec2 p) { return p.x > 0.; }", "xy", [], 1),
        ("float f() { return vec2(5).x; }", "x", [], 5),
    ],
)
def test_signatures(text, variables, parameters, expected):
    f = wb.formula(text)
    assert (f.variables, f.parameters) == (tuple(variables), tuple(parameters))
    y = f(*[[2, 2, 2]] * len(variables))
    assert (y.dtype, y.tolist()) == (np.float32, [expected] * 3)


def test_a_colour_has_several_results():
    f = wb.formula("void mainImage(out vec4 c, in vec2 p) { c = vec4(p, p.x * p.y, 1); }")
    assert (f.result_count, f(2, 3).tolist()) == (4, [2, 3, 6, 1])
    parts = pickle.loads(pickle.dumps(split_results(f)))
    assert [float(part(2, 3)) for part in parts] == [2, 3, 6, 1]
    assert len(set(parts)) == 4


def test_another_entry_survives_pickling():
    f = wb.formula(wb.from_glsl(SCENE, "ball"))
    assert pickle.loads(pickle.dumps(f)) == f != wb.formula(SCENE)
    assert f.parameters == ("r",)


def test_tools_take_the_text():
    assert float(wb.grad(SCENE)(3.0, 0.0, 4.0)) == pytest.approx(0.6)
    assert float(wb.jit(SCENE)(3.0, 0.0, 4.0)) == 4.5
    found = wb.diagnose("float f(vec2 p) {\n  vec2 n = normalize(p);\n  return n.x;\n}", 0.0, 0.0)
    assert found.source == "normalize(p)    (line 2)"
    compared = wb.compare(SCENE, X, X, X, backends=["cpu"])
    assert compared.agrees
    np.testing.assert_allclose(compared.outputs["cpu"], np.sqrt(3) * abs(X) - 0.5, rtol=1e-6)


def test_errors_are_glsls_at_their_line():
    with pytest.raises(wb.FormulaError, match="texture") as caught:
        wb.formula("float f(vec2 p) {\n  return texture(iChannel0, p).x;\n}")
    assert caught.value.line == 2
    with pytest.raises(wb.FormulaError, match="first argument, which here is a mat2"):
        wb.formula("float f(mat2 m) { return m[0].x; }")
    with pytest.raises(TypeError, match="A formula is a string"):
        wb.formula(abs)


def test_glsl_has_its_own_limit_on_length():
    assert wb.formula(SCENE + " " * 100_000).is_glsl
    with pytest.raises(wb.LimitError, match="200,000"):
        wb.formula(SCENE + " " * 200_000)


def test_what_cannot_apply_says_so():
    f = wb.formula(SCENE + " // <b>")
    assert (f.latex(), f.mathml(), f._repr_latex_()) == ("", "", None)
    assert "&lt;b&gt;" in f._repr_html_()
    with pytest.raises(wb.FormulaError, match="export_glsl"):
        f.derivative()
    with pytest.raises(wb.FormulaError, match="GLSL cannot be edited"):
        wrap(SCENE, (0, 7), "sin")


@pytest.mark.parametrize(
    ("text", "as_formula", "as_glsl"),
    [
        ("float f(float x) { return x + 1/2; }", -1.5, -2),
        ("#define N 2\nfloat f(float x) { return x + 1/N; }", -1.5, -2),
        ("#define K 1.0 + 2.0\nfloat f(float x) { return K * x; }", -6, -3),
        ("float f(float x) { return x + 010; }", 8, 6),
        ("float f(float x) { return x + float(2 ^ 3); }", 6, -1),
        ("float f(float x) { return ++x; }", -2, -1),
        ("float f(float x) {\n#if 0\nx = 2. * x;\n#endif\nreturn x; }", -4, -2),
        ("float f(float x) { return pow(x, 3.0); }", -8, np.nan),
    ],
)
def test_text_that_is_a_formula_stays_one_with_a_note(text, as_formula, as_glsl):
    f = wb.formula(text)
    assert (f.is_glsl, float(f(-2.0)), len(f.notes)) == (False, as_formula, 1)
    np.testing.assert_equal(float(wb.formula(f"precision highp float;\n{text}")(-2.0)), as_glsl)


def test_no_note_where_the_readings_agree():
    assert wb.formula("float f(float x, float k) { return k * sin(x + iTime) / 3.; }").notes == ()
