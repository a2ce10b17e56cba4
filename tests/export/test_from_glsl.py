"""A function that came from GLSL goes back as one, with its signature."""

import re

import numpy as np
import pytest

import workbench as wb
from tests.export.cases import whole_shader
from tests.export.test_glsl import TARGETS, signatures
from tests.export.test_webgl import TOLERANCES, draw
from tests.importers.glsl.cases import CASES, OTHER_RESULTS

ALL = CASES | OTHER_RESULTS
STYLES = pytest.mark.parametrize("compact", [False, True], ids=["accurate", "compact"])
EVERY_KIND = """
struct Light { vec3 at; float x; };
struct Stage { Light lights[2]; uint seed; };
uniform Stage stage;
uniform float unread, t0 = 2.;
float shape(vec3 p, mat3 turn, int n, bvec2 on, uint bits, float[2] w, Light own, sampler2D tex,
            out vec2 where, inout int calls, inout float total) {
    where = p.zx;
    float before = total;
    total += float(calls++);
    for (int i = 0; i < n; i++) p = turn * p;
    return (on.y ? w[1] : own.x) * distance(p, stage.lights[1].at) + float(bits >> 1u) + t0 * iTime
        + before;
}"""


def constant(of, value):
    return f"{of}({', '.join(str(x).lower() for x in np.ravel(value).tolist())})"


@STYLES
@pytest.mark.parametrize("target", TARGETS)
def test_every_case_is_valid(validate, target, compact):
    cases = enumerate(ALL.values())
    texts = [wb.export_glsl(x.function(), target, f"f{n}", compact=compact) for n, x in cases]
    validate(whole_shader(target, "".join(texts)))


@pytest.mark.parametrize("name", [*OTHER_RESULTS, "uniforms", "rod"])
def test_each_picture_is_valid(validate, name):
    validate(whole_shader("shadertoy", wb.export_glsl(ALL[name].function(), "shadertoy")))


@STYLES
@pytest.mark.parametrize("name", ALL)
def test_webgl_gives_our_values_and_gradients(running_lab, name, compact):
    case, f = ALL[name], ALL[name].function()
    points = case.points()
    size, result = f.arguments[0].type.size, f.result_types[0]
    others = [constant(x.type, v) for x, v in zip(f.arguments[1:], case.arguments, strict=True)]
    arguments = ", ".join([f"p.{'xyz'[:size]}", *others])
    text = wb.export_glsl(f, "webgl2", compact=compact)
    for x in f.uniforms:
        given = constant(x.type, case.uniforms.get(x.keyword, x.default))
        text = f"#define wb_has_uniform_{x.name}\n#define {x.name} {given}\n{text}"
    # Of several results, the last of the first column is checked.
    value, slopes = f"f({arguments})", [f"f_grad({arguments})[{n}]" for n in range(size)]
    last = f"{'[0]' if result.is_matrix else ''}[{result.rows - 1}]" if result.size > 1 else ""
    if not f.entry.return_type.size:
        value, before = "colour", f"f(colour, {arguments});"
    else:
        before = ""
    parts = [value, *(slopes if size > 1 else [f"f_grad({arguments})"])]
    parts = [*(part + last for part in parts), *["0.0"] * (3 - size)]
    statement = f"vec3 p = points[int(gl_FragCoord.x)]; {before} colour = vec4({', '.join(parts)});"
    shader = whole_shader("webgl2", f"{text}uniform vec3 points[{len(points)}];", statement)
    padded = np.pad(points.reshape(-1, size), [(0, 0), (0, 3 - size)])
    got = draw(running_lab, shader, len(points), 1, padded.ravel().tolist())[0, :, : size + 1]

    def checked(p):
        return f(p, *case.arguments, **case.uniforms).reshape((len(points), -1))[:, result.rows - 1]

    want = np.column_stack([checked(points), wb.grad(lambda p: checked(p).sum())(points)])
    assert np.isfinite(want).all()
    for theirs, ours in zip(got.T, want.T, strict=True):
        atol = TOLERANCES[compact] * np.abs(ours).max()
        np.testing.assert_allclose(theirs, ours, rtol=0, atol=atol)


@STYLES
@pytest.mark.parametrize("target", TARGETS)
def test_every_kind_of_argument_keeps_its_place_and_type(validate, target, compact):
    text = wb.export_glsl(wb.from_glsl(EVERY_KIND), target, "shape", compact=compact)
    read = "vec3 p, mat3 turn, int n, bvec2 on, uint bits, float[2] w, Light own, sampler2D tex"
    found = signatures(text)
    assert f"float shape({read}, out vec2 where, inout int calls, inout float total)" in found
    assert f"vec3 shape_grad({read}, int calls, float total)" in found
    assert ("uniform float iTime;" in text) == (target != "shadertoy")
    declared = {
        "glsl330": "uniform float t0 = 2.0;",
        "webgl2": "uniform float t0; // set it to 2.0",
        "shadertoy": "const float t0 = 2.0;",
    }
    assert declared[target] in text
    assert "unread" not in text
    validate(whole_shader(target, text))


@pytest.mark.parametrize("target", TARGETS)
def test_any_initialiser_of_a_uniform_is_valid(validate, target):
    source = """uniform float far = 1. / 0.;  uniform bvec2 on = bvec2(true, false);
    uniform uint[2] n = uint[2](1u, 4000000000u);
    float f(vec2 p) { return on.x ? min(p.x, far) : float(n[1]); }"""
    text = wb.export_glsl(source, target, compact=True)
    assert "bvec2(true, false)" in text and "uint[2](1u, 4000000000u)" in text
    validate(whole_shader(target, text))


def test_the_benchs_export_keeps_a_uniforms_initialiser():
    view = wb.widgets.ShaderView("uniform float k = .3; float f(vec2 p) { return k * p.x; }")
    view.parameters, view.export = {"k": 2.0}, "glsl330"
    assert "uniform float k = 0.3;" in view.source
    view.export = "shadertoy"
    assert "const float k = 2.0;" in view.source
    view.close()


@STYLES
def test_a_long_loop_keeps_its_break(compact):
    text = wb.export_glsl(CASES["ray_march"].function(), compact=compact)
    assert text.count("break;") == text.count(" < 200) {") >= 2  # the value's, and the gradient's


@STYLES
def test_a_loop_that_was_read_as_one_is_not_written_out(compact):
    source = """float march(vec3 from, vec3 along) {
        float t = 0.;
        for (int i = 0; i < 100; i++) {
            vec3 p = from + t * along;
            float d = min(length(p - vec3(0, 1, 6)) - 1., p.y);
            t += d;
            if (t > 100. || d < .001) break;
        }
        return t;
    }"""
    text = wb.export_glsl(source, compact=compact)
    assert text.count("break;") >= 2 and text.count("\n") < 1000


def test_a_loop_does_not_test_its_flag_again_after_the_break():
    source = """float f(vec3 p, int n) {
        for (int i = 0; i < n; i++) p.x = abs(p.x) - .4;
        return length(p); }"""
    text = wb.export_glsl(source, compact=True)
    (flag,) = set(re.findall(r"if \(!(\w+)\) break;", text))
    assert not re.search(rf"{flag} (\?|&&)|1\.0 == 0\.0", text)


def test_a_flag_that_does_not_stop_a_loop_is_no_break():
    def step(_, state):
        rising, x = state
        return rising & (x < 2), x + wb.where(rising, 0.1, -0.001)

    text = wb.export_glsl(lambda x: wb.fori_loop(0, 9000, step, (x > 0, x))[1], compact=True)
    assert " < 9000) {" in text and "break" not in text


@STYLES
def test_out_arguments_get_their_values(running_lab, compact):
    source = """float f(inout vec2 p, out int side) {
        side = p.x > 0. ? 7 : 9;  p = p.yx * 2.;  return p.x + 1.; }"""
    text = wb.export_glsl(wb.from_glsl(source), "webgl2", compact=compact)
    statement = "vec2 p = vec2(1, 3); int side; float y = f(p, side); colour = vec4(y, p, side);"
    got = draw(running_lab, whole_shader("webgl2", text, statement), 1, 1)
    assert got.ravel().tolist() == [7, 6, 2, 7]


@pytest.mark.parametrize(
    ("source", "options", "words"),
    [
        ("float f(int n) { return float(n); }", {}, r"first argument of floats.*f\(int n\)"),
        ("int f(float x) { return int(x); }", {}, "has a gradient"),
        ("float f(vec3 p) { return p.x; }", {"shapes": {"p": 3}}, "has its own types"),
    ],
)
def test_what_cannot_be_exported_says_why(source, options, words):
    with pytest.raises(ValueError, match=words):
        wb.export_glsl(wb.from_glsl(source), **options)
