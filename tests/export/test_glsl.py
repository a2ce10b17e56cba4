"""Exported GLSL is valid, whatever the names. test_webgl.py runs it."""

import re
import warnings

import numpy as np
import pytest

import workbench as wb
from tests.export.cases import FUNCTIONS, whole_shader
from workbench.core import registry
from workbench.formulas import as_function
from workbench.formulas.signature import variables_and_parameters

TARGETS = ["glsl330", "webgl2", "shadertoy"]
SEVERAL_RESULTS = [lambda t: (t, t * t, 1.0), lambda x, y: wb.stack([x, y, x * y])]


def signatures(text):
    return re.findall(r"^(\w+ (?!wb_|mainImage)\w+\(.*\)) \{$", text, re.MULTILINE)


def test_the_cases_cover_every_elementwise_op():
    used = set()
    for f in map(as_function, FUNCTIONS):
        point = [0.5] * len(variables_and_parameters(f)[0])
        used |= {node.op for node in wb.trace(f, *point).nodes}
    ops = {name for name, op in registry.op_table.items() if op.elementwise}
    assert {name for name in ops if wb.get_kernel(name, "glsl")} - used == set()


@pytest.mark.parametrize("target", TARGETS)
def test_all_the_cases_are_valid_pasted_into_one_shader(validate, target):
    texts = [
        wb.export_glsl(f, target, name=f"f{n}_{compact}", compact=compact)
        for n, f in enumerate(FUNCTIONS)
        for compact in (False, True)
    ]
    validate(whole_shader(target, "".join(texts)))


def test_the_validator_refuses_a_call_that_does_not_fit(validate):
    with pytest.raises(AssertionError, match="no matching"):
        validate(whole_shader("glsl330", wb.export_glsl("a x"), "colour = vec4(f(1.0));"))


def test_a_newer_glsl_keeps_precise(validate):
    text = wb.export_glsl("sin(x)")
    assert "precise float t0" in text
    validate(whole_shader("glsl330", text).replace("#version 330", "#version 430"))


@pytest.mark.parametrize("f", ["2", "a x", "x + y", "x + y + z", *SEVERAL_RESULTS])
@pytest.mark.parametrize("compact", [False, True])
def test_each_kind_of_picture_is_valid(validate, f, compact):
    validate(whole_shader("shadertoy", wb.export_glsl(f, "shadertoy", compact=compact)))


def test_variables_come_first_and_set_the_type_of_the_gradient():
    assert signatures(wb.export_glsl("b x + a")) == [
        "float f(float x, float a, float b)",
        "float f_grad(float x, float a, float b)",
        "float f_value_and_grad(float x, float a, float b, out float grad)",
    ]
    assert signatures(wb.export_glsl(lambda u, v, r=2, label="": u * v * r, name="g")) == [
        "float g(float u, float v, float r)",
        "vec2 g_grad(float u, float v, float r)",
        "float g_value_and_grad(float u, float v, float r, out vec2 grad)",
    ]
    assert signatures(wb.export_glsl(np.hypot))[1] == "vec2 f_grad(float x, float y)"


def test_a_loop_count_is_part_of_the_function():
    def series(x, terms=3, scale=2.0):
        return scale * sum(x**k for k in range(terms))

    assert signatures(wb.export_glsl(series))[0] == "float f(float x, float scale)"


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", ["f", "float", "sin", "t0", "x", "mainImage", "θ f", "", "gl_a"])
@pytest.mark.parametrize("compact", [False, True])
def test_awkward_names_give_valid_glsl(validate, target, name, compact):
    def awkward(x, θ, int=1.0, f=1.0, f_grad=1.0, t0=1.0, wb_sin=1.0, 角=1.0, a__b=1.0, iTime=1.0):
        return wb.sin(x * θ) * int * f * f_grad * t0 * wb_sin * 角 * a__b * iTime

    text = wb.export_glsl(awkward, target, name=name, compact=compact)
    assert signatures(text)[0].count("float ") == 11
    validate(whole_shader(target, text))


def test_a_users_text_stays_in_comments(validate):
    odd = wb.define_op(
        "Odd */ #error \\",
        glsl="float half_x = x / 2.0; // é \\\nreturn half_x;",
        grad=lambda dy, x: dy,
    )
    texts = [
        wb.export_glsl(lambda x: odd(odd(x)) * x, "webgl2", "first"),
        wb.export_glsl(lambda x: odd(x), "webgl2", "second"),
        wb.export_glsl("u = \\sin{x}\nα·u²", "webgl2", "third"),
    ]
    validate(whole_shader("webgl2", "".join(texts), "colour = vec4(third_grad(1.0, 2.0));"))


@pytest.mark.parametrize(
    ("f", "options", "error", "words"),
    [
        ("x", {"target": "hlsl"}, ValueError, "glsl330, webgl2, shadertoy"),
        (lambda a, b, c, d: a, {}, ValueError, "1 to 3 variables, but this one has 4"),
        (lambda x: x * wb.ones(5), {}, wb.ShapeError, "one number, or a vector of up to 4"),
        (lambda p: p[0], {"shapes": {"q": 3}}, ValueError, "names 'q', but .* arguments are p"),
        (lambda p: p[0], {"shapes": {"p": 7}}, wb.ShapeError, "sides of 2 to 4"),
        (lambda p: p[0], {"shapes": 3}, TypeError, "by name"),
        (lambda p: p[0], {"shapes": {"p": "vec3"}}, TypeError, "by name"),
        (lambda x, b=(1, 2): x, {"shapes": {"b": 3}}, wb.ShapeError, "default of b"),
        (lambda p: p[0], {}, IndexError, 'shapes={"p": 3}'),
        (lambda x: x if x > 0 else -x, {}, wb.TracerError, "wb.where"),
        (lambda x: wb.sort(wb.stack([x, -x]))[0], {}, ValueError, "Sort.* cannot be exported"),
        (lambda x: wb.sum(x * wb.ones(10**4)), {}, wb.LimitError, "4,096"),
    ],
)
def test_what_cannot_be_exported_says_why(f, options, error, words):
    with pytest.raises(error, match=words):
        wb.export_glsl(f, **options)


def test_a_snippets_own_precise_is_left_out_of_webgl():
    twice = wb.define_op(
        "Twice",
        glsl="precise float y = x + x; // precise sum\nreturn y;",
        grad=lambda dy, x: 2 * dy,
    )
    assert "precise" not in wb.export_glsl(twice, "webgl2")
    assert "precise float y" in wb.export_glsl(twice, "glsl330")


def test_vectors_and_matrices_keep_their_types(validate):
    def turned(p, turn=((1, 2, 3), (4, 5, 6)), shift=0.5):
        return wb.sum(wb.asarray(turn) @ p + shift)

    text = wb.export_glsl(turned, "shadertoy", shapes={"p": 3, "turn": (2, 3), "shift": 2})
    assert signatures(text)[1] == "vec3 f_grad(vec3 p, mat3x2 turn, vec2 shift)"
    assert "mat3x2(1.0, 4.0, 2.0, 5.0, 3.0, 6.0)" in text
    validate(whole_shader("shadertoy", text))


def test_unpacking_a_float_says_how_to_make_it_a_vector():
    def plane(p):
        x, y, z = p
        return x + y + z

    with pytest.raises(TypeError, match="If p is a vector, pass its length"):
        wb.export_glsl(plane)


def test_several_results_are_a_vector_with_a_column_for_each_variable():
    path, sheet = (signatures(wb.export_glsl(f))[:2] for f in SEVERAL_RESULTS)
    assert path == ["vec3 f(float t)", "vec3 f_grad(float t)"]
    assert sheet == ["vec3 f(float x, float y)", "mat2x3 f_grad(float x, float y)"]


@pytest.mark.parametrize(
    "reduce",
    [wb.sum, wb.max, wb.mean, wb.linalg.vector_norm, np.linalg.norm, lambda v: np.dot(v, v)],
)
def test_a_reduction_over_a_float_gets_a_warning(reduce):
    def shape(p):
        return reduce(p * p) - 1

    with pytest.warns(UserWarning, match='p is exported as a float.*shapes={"p": 3}') as caught:
        wb.export_glsl(shape)
    assert [warning.filename for warning in caught] == [__file__]
    with warnings.catch_warnings(action="error"):
        wb.export_glsl(shape, shapes={"p": 3})
        wb.export_glsl(lambda x, y: shape(wb.stack([x, y])))


@pytest.mark.parametrize("compact", [False, True])
@pytest.mark.parametrize(
    "snippet",
    [
        "return x - x*x*x/6;",
        "float y = 0;\nfor (int i = 1; i < 4; i++) y += pow(x, i) / (i + 1);\nreturn max(y, 1);",
        "vec2 v = ivec2(1, 2) * x; uint n = 3; return x > 0 ? 1 : wb_exp(2) + v.y * n;",
    ],
)
def test_a_snippets_ints_become_floats_for_webgl(validate, snippet, compact):
    wb.register_kernel(wb.KernelConfig("Sin", "glsl", wb.glsl.unary_kernel_func(snippet)))
    text = wb.export_glsl("cos(x)", "webgl2", compact=compact)
    assert "// It runs your own GLSL kernel for Sin." in text
    validate(whole_shader("webgl2", text))


def test_a_snippet_that_cannot_be_checked_for_webgl_gets_a_warning():
    kernel = wb.glsl.unary_kernel_func("#define SIX 6\nreturn x / SIX;")
    wb.register_kernel(wb.KernelConfig("Sin", "glsl", kernel))
    with pytest.warns(UserWarning, match="kernel of Sin is exported as it is"):
        wb.export_glsl("sin(x)", "webgl2")
