"""How a GLSL function is called, what it does where GLSL is silent, and what is refused."""

import inspect
import pickle

import numpy as np
import pytest

import workbench as wb
from tests.importers.glsl.cases import CASES
from workbench.backend.glsl.syntax.builtins import BUILTIN_FUNCTIONS, builtin_signatures

BALL = """
uniform float radius = 0.3;
uniform vec3 centre;
uniform float unread;
float ball(vec3 p, float scale) { return scale * (distance(p, centre) - radius) + iTime; }
"""
TAB = """
float near(vec2 p) { return p.x; }
float near(vec3 p) { return p.z; }
float far(float x) { return 2. * x; }
vec2 both(float x) { return vec2(x, -x); }
"""


def of_x(body):
    return wb.from_glsl(f"float f(float x) {{\n{body}\n}}")


def test_uniforms_go_by_keyword_and_start_from_their_initialisers():
    f = wb.from_glsl(BALL)
    assert float(f([3, 4, 0], 2.0)) == pytest.approx(9.4)
    assert float(f([3, 4, 1], scale=1, radius=1.0, centre=(0, 0, 1), iTime=10)) == 14
    assert float(wb.grad(lambda r: f([3, 4, 0], 2.0, radius=r))(1.0)) == -2
    defaults = {name: x.default for name, x in inspect.signature(f).parameters.items()}
    assert (defaults["radius"], defaults["centre"], "unread" in defaults) == (0.3, (0, 0, 0), False)


def test_batches_of_arguments_and_uniforms_broadcast():
    p, centre = np.ones((4, 1, 3), np.float32), np.arange(6, dtype=np.float32).reshape(2, 3)
    got = wb.from_glsl(BALL)(p, 1.0, centre=centre)
    np.testing.assert_allclose(got.numpy(), np.linalg.norm(p - centre, axis=-1) - 0.3, 1e-6)
    assert of_x("return 2.;")(np.zeros((2, 5))).shape == (2, 5)
    assert of_x("while (x < 3.) x++; return x;")(np.zeros(0)).shape == (0,)


def test_a_call_that_does_not_fit_is_explained():
    f = wb.from_glsl(BALL)
    with pytest.raises(wb.ShapeError, match=r"p is a vec3, so its last axis must be 3.*\(3, 2\)"):
        f(np.zeros((3, 2)), 1.0)
    with pytest.raises(TypeError, match="Did you mean radius"):
        f([0, 0, 0], 1.0, radios=2.0)
    with pytest.raises(TypeError, match=r"float ball\(vec3 p, float scale\).*scale"):
        f([0, 0, 0])
    with pytest.raises(wb.DTypeError, match="n takes a whole number"):
        wb.from_glsl("float f(int n) { return float(n); }")(2.5)


def test_the_entry_point():
    assert str(wb.from_glsl(TAB)) == "float far(float x)"
    assert str(wb.from_glsl(TAB, "both")) == "vec2 both(float x)"
    assert str(wb.from_glsl(TAB, "near")) == "float near(vec3 p)"
    assert str(wb.from_glsl(TAB, "near( vec2 )")) == "float near(vec2 p)"
    with pytest.raises(wb.FormulaError, match="Did you mean near"):
        wb.from_glsl(TAB, "neer")
    with pytest.raises(wb.FormulaError, match=r"It has near\(vec2\), near\(vec3\)"):
        wb.from_glsl(TAB, "near(int)")


def test_matrices_structs_arrays_and_out_parameters():
    f = wb.from_glsl("""
        struct Ray { vec2 origin; int steps[2]; };
        Ray move(Ray ray, mat2 m, inout uint seed, out bool right) {
            seed *= 3u;
            right = m[1].x > 0.;
            return Ray(m * ray.origin, ray.steps);
        }""")
    given = {"origin": [1, 10], "steps": [3, 4]}
    ray, seed, right = f(given, [[1, 2], [3, -4]], np.uint32(4_000_000_000))
    assert wb.tree_map(wb.Tensor.tolist, ray) == {"origin": [31, -38], "steps": [3, 4]}
    assert (seed.dtype, int(seed), bool(right)) == (np.uint32, 12_000_000_000 % 2**32, True)


def test_names_that_python_cannot_take_get_an_underscore():
    text = """
        uniform float k;
        float g() { return k; }
        float f(float lambda, float k) { return lambda + k * g(); }"""
    assert float(wb.from_glsl(text)(lambda_=1.0, k=2.0, k_=3.0)) == 7


def test_a_local_and_the_global_that_it_hides_are_both_carried():
    f = wb.from_glsl("""
        float n = 0.;
        float count() { return n += 10.; }
        float f(float x) { float n = 0.; while (n < x) { n++; count(); } return n + count(); }""")
    assert f([0.0, 2.5]).tolist() == [10, 43]


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_it_computes_in_the_dtype_that_it_is_given(dtype):
    got = of_x("return 0.1 * sin(x);")(dtype(1))
    assert got.dtype == dtype
    assert float(got) == pytest.approx(0.1 * np.sin(1), rel=2 * float(np.finfo(dtype).eps))


@pytest.mark.parametrize(
    ("expression", "wanted"),
    [
        ("float(1 / 2) + float(int(x) / 2)", -3),
        ("float(int(x) % 3)", -1),
        ("float(int(x) / int(x + 7.)) + float(uint(-x) / uint(x + 7.))", 0),
        ("float(1 << int(26. - x))", 2),
        ("float(int(x * 1e30))", -(2.0**31)),
        ("pow(x, 2.)", np.nan),
        ("max(sqrt(x), 0.)", np.nan),
        ("round(x + .5)", -6),
        ("vec3(1, 2, 3)[int(x)] + vec3(10, 20, 30)[int(-x)]", 31),
        ("unset", 0),
        ("float(2147483647 - int(x))", -(2.0**31) + 6),
        ("16777216. + (x + 8.) - 16777216.", 0),
    ],
)
def test_what_glsl_leaves_open_is_the_same_everywhere(expression, wanted, backend):
    body = f"float unset; return {expression};"
    for f in (of_x(body), of_x(f"x = -7.; {body}")):
        np.testing.assert_equal(f(-7.0).numpy(), np.float32(wanted))


def test_every_built_in_function_folds_as_it_runs():
    for name in BUILTIN_FUNCTIONS:
        *_, signature = builtin_signatures(name)
        declared = [
            f"{of} a{n} = {of}({', '.join(f'x * {1 + (n + k * k) % 5}.' for k in range(of.size))});"
            for n, of in enumerate(signature.parameters)
        ]
        call = f"{name}({', '.join(f'a{n}' for n in range(len(declared)))})"
        result, end = signature.result, f"return {call};"
        if not result.size:
            result, end = signature.parameters[-1], f"{call}; return a3;"
        for x in (0.125, 1.5):
            run, folded = (
                wb.from_glsl(f"{result} f(float x) {{ {start} {' '.join(declared)} {end} }}")(x)
                for start in ("", f"x = {x};")
            )
            np.testing.assert_allclose(run.numpy(), folded.numpy(), 1e-5, 1e-6, err_msg=name)


@pytest.mark.parametrize(
    "body",
    [
        "if (x > 0.) return sqrt(x); return 3. * x;",
        "float y = 3. * x; if (x > 0.) y = log(x) / sqrt(x); return y;",
        "return x > 0. ? pow(x, x) : 3. * x;",
        "for (int i = 0; i < 3; i++) { if (x < 0.) break; x = sqrt(x); } return 3. * x;",
        "for (int i = 0; i < 3000; i++) { if (x < 0.) continue; x = sqrt(x); } return 3. * x;",
        "while (x > 2.) x = sqrt(x); return 3. * x;",
    ],
)
def test_a_branch_that_is_not_taken_adds_nothing_to_the_gradient(body):
    f = of_x(body)
    slopes = wb.grad(lambda x: f(x).sum())(np.float32([-1, 9])).numpy()
    assert slopes[0] == 3 and np.isfinite(slopes[1])


def test_other_transforms_and_backends():
    f, p = wb.from_glsl("float f(vec2 p) { return p.x * p.x * sin(p.y); }"), np.float32([2, 1])
    sin, cos = np.sin(1), np.cos(1)
    np.testing.assert_allclose(wb.hessian(f)(p), [[2 * sin, 4 * cos], [4 * cos, -4 * sin]], 1e-6)
    assert float(wb.jvp(f, (p,), (np.float32([1, 0]),))[1]) == pytest.approx(4 * sin)
    for name in ["bit_casts", "unsigned_hash", "varying_loops", "exponentials"]:
        g, points = CASES[name].function(), CASES[name].points(4)
        np.testing.assert_allclose(g(wb.asarray(points, device="exact")), g(points), 1e-5)


def test_it_pickles_and_sweeps():
    f = wb.from_glsl(TAB, "far")
    assert pickle.loads(pickle.dumps(f)) == f != wb.from_glsl(TAB, "both")
    assert wb.sweep(f, 1.0, 1.001, backend="cpu", progress=False).max_ulp == 0


def test_the_idiom_for_zero_is_not_a_parameter():
    assert CASES["octaves"].function().uniforms == ()
    assert float(of_x("return x * float(iFrame + min(iFrame, 0));")(2.0, iFrame=np.int32(3))) == 6


def test_a_python_int_unrolls_the_loop_that_it_bounds():
    f = wb.from_glsl("float f(float x, int n) { for (int i = 0; i < n; i++) x *= x; return x; }")
    assert [x.op for x in wb.trace(lambda x: f(x, 2), 3.0).nodes] == ["Input", *["Multiply"] * 2]
    assert f(3.0, np.int32([0, 1, 2])).tolist() == [3, 9, 81]


def test_calls_may_nest_deeper_than_pythons_stack():
    calls = [f"float f{n + 1}(float x) {{ return f{n}(x) + 1.; }}" for n in range(1100)]
    assert float(wb.from_glsl("float f0(float x) { return x; }" + "".join(calls))(0.5)) == 1100.5


def test_a_branch_merges_only_what_it_writes():
    names = [f"v{n}" for n in range(50)]
    declared = "".join(f"float {name} = x;" for name in names)
    branches = "".join(f"if (x > {n}.) {name} = {n}.;" for n, name in enumerate(names))
    graph = wb.trace(of_x(f"{declared} {branches} return {'+'.join(names)};"), 1.0)
    assert sum(node.op == "Select" for node in graph.nodes) == 50


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("for (;;) x++;", "never ends"),
        ("while (true) { x++; if (1 > 2) break; }", "never ends"),
        ("float y; while (x > 0.) y++;", "never ends"),
        ("for (int i = 0; i < 9; i--) x++;", "over 100,000 passes"),
        ("for (float i = 0.; i < 1e9; i++) x++;", "over 100,000 passes"),
        ("for (int i = 0; i < 9999; i++) for (int j = 0; j < 9999; j++) x++;", "those around it"),
        ("while (x < 1.) " * 9 + "x++;", "nested over 8 deep"),
        ("float a[9000]; for (int i = 0; i < 9000; i++) a[int(x)] = x;", "100,000 operations"),
    ],
)
def test_what_expands_without_bound_is_refused_when_it_is_read(body, complaint):
    with pytest.raises(wb.LimitError, match=f"Line 2: .*{complaint}"):
        of_x(f"{body} return x;")


def test_calls_that_double_are_refused():
    calls = [f"float f{n + 1}(float x) {{ return f{n}(x) + f{n}(-x); }}" for n in range(60)]
    with pytest.raises(wb.LimitError, match="the size of f60"):
        wb.from_glsl("float f0(float x) { return x; }" + "".join(calls))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "defines no function"),
        ("void main() {}", "main returns nothing"),
        ("float f(float x) {\nif (x > 0.) discard; return x; }", "Line 2: discard"),
        ("float f(vec2 p) {\nreturn texture(iChannel0, p).x; }", "Line 2: texture"),
        ("float f(float x) {\n\nreturn fwidth(x); }", "Line 3: fwidth"),
    ],
)
def test_text_with_no_value_is_refused(text, complaint):
    with pytest.raises(wb.FormulaError, match=complaint):
        wb.from_glsl(text)
