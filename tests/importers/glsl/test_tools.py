"""The tools speak of a GLSL function in its own text, and at its own lines."""

import re

import numpy as np
import pytest

import workbench as wb
from tests.importers.glsl.cases import CASES
from workbench.core.origin import GlslSpan

LIGHT = """uniform float k = 2.0;
float light(vec3 p) {
    vec3 n = normalize(p);
    return max(dot(n, vec3(0, 1, 0)), 0.);
}
float shape(vec3 p) {
    return k * light(p - 1.);
}"""


def of_p(body):
    return wb.from_glsl(f"float f(vec2 p) {{\n{body}\n}}")


@pytest.mark.parametrize("name", ["matrices", "switch", "uniforms", "varying_loops", "bit_fields"])
def test_every_op_has_a_span_of_the_text(name):
    case = CASES[name]
    graph = wb.trace(case.function(), case.points()[0], **case.uniforms)
    sources = {node.origin.source for node in graph.all_nodes() if not node.is_leaf}
    assert all(isinstance(x, GlslSpan) and x.text == case.source and x.code for x in sources)


def test_a_zero_vector_is_found_once_at_its_line():
    found = wb.diagnose(wb.from_glsl(LIGHT), [1.0, 1.0, 1.0])
    assert (found.location.code, found.location.place) == ("normalize(p)", "line 3")
    assert (found.composite, found.module) == ("Normalize", "light")
    assert "another fault" not in str(found)
    assert "Use v / max(length(v), 1e-12) in place of normalize(v).\n" in str(found)
    assert (float(found.fix.function([1.0, 1.0, 1.0])), found.formula) == (0, None)


@pytest.mark.parametrize("vector", ["p", "vec2(p.x, 0)", "p.yx * p.x"])
def test_the_advice_for_normalize_can_be_pasted(vector):
    text = f"vec2 f(vec2 p) {{ vec2 v = {vector}; return normalize(v); }}"
    points = np.float32([[0, 0], [3, 4]])
    found = wb.diagnose(wb.from_glsl(text), points)
    (advice,) = re.findall(r"Use (.*) in place of normalize\(v\)", str(found))
    pasted = wb.from_glsl(text.replace("normalize(v)", advice))(points).numpy()
    np.testing.assert_allclose(np.linalg.norm(pasted, axis=1), [0, 1], 1e-6)
    np.testing.assert_array_equal(found.fix.function(points).numpy(), pasted)


@pytest.mark.parametrize(
    ("body", "point", "line", "words"),
    [
        ("float c = p.x * p.y;\nreturn pow(c, 2.);", [-1, 1], 3, "negative base"),
        ("return pow(p.x, 2.2);", [-1, 1], 2, "Use pow(max(p[0], 1e-12), 2.2)"),
        ("return pow(p.x, p.y);", [0, 0.5], 2, "the derivative of pow is infinite"),
        ("return atan(p.y, p.x);", [0, 0], 2, "Use atan(p[1], p[0] == 0.0 && p[1] == 0.0 ? 1.0"),
        ("return log(1. + exp(p.x));", [100, 0], 2, "softplus"),
        (
            "vec2 q = p - 1.;\nreturn sqrt(dot(q, q));",
            [1, 1],
            3,
            "Use length(vec2(u, v)) in place of sqrt(u * u + v * v). Here u and v are components",
        ),
        ("float z = 0.;\nreturn p.x + z / z;", [1, 1], 3, "0 / 0 has no value"),
        (
            "while (p.x > -5.) {\np.x--;\np.y += sqrt(p.x); }\nreturn p.y;",
            [2.5, 1],
            4,
            "iteration 2",
        ),
    ],
)
def test_diagnose_names_the_line_and_the_cause(body, point, line, words):
    found = wb.diagnose(of_p(body), np.float32(point))
    assert found.location.line == line
    assert words in str(found)


def test_the_derivative_of_pasted_glsl_gets_a_cure():
    f = wb.formula("float g(float x) { return x * x; }\nfloat f(float x) { return sqrt(g(x)); }")
    found = wb.diagnose(wb.derivative(f), 0.0)
    assert found.location.line == 2 and np.isfinite(float(found.fix.function(0.0)))


def test_compare_offers_a_rewrite_in_glsl():
    f = of_p("return (1. - cos(p.x)) / (p.x * p.x);")
    best = wb.compare(f, np.float32([[1e-3, 1]]), backends=["cpu"]).rewrites[0]
    assert (best.old, best.formula) == ("1.0 - cos(p[0])", None)
    assert best.after < 4 < best.before


def test_calls_are_scopes_inside_the_users_own():
    def f(p):
        with wb.named_scope("scene"):
            return wb.from_glsl(LIGHT)(p)

    graph = wb.trace(lambda p: wb.exp(f(p)), [1.0, 2.0, 3.0])
    scopes = {node.op: node.origin.scope for node in graph.nodes}
    assert (scopes["Maximum"], scopes["Sub"], scopes["Exp"]) == ("scene.light", "scene", "")
    assert not isinstance(graph.outputs[0].origin.source, GlslSpan)
