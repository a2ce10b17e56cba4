import subprocess

import numpy as np
import pytest

import workbench as wb
from workbench.backend.glsl.runtime import shaders
from workbench.export.shader_source import listings

X = np.linspace(-2, 2, 9, dtype=np.float32)
F = wb.formula("a sin(x*x) exp(-x^2/8)")


def with_slopes(x, a):
    return [wb.derivative(F, order)(x, a=a) for order in range(4)]


def test_a_function_and_its_derivatives_share_one_shader():
    (source,) = wb.shader_source(with_slopes, X, 2.0)
    body = source[source.index("void evaluate") :]
    assert [body.count(f"wb_{name}(") for name in ("sin", "cos", "exp")] == [1, 1, 1]
    assert "uniform float a;" in source
    assert "// sin(x*x)" in body
    assert "// back through Sin" in body
    assert "wb_tanh" not in source


def test_moving_a_parameter_or_changing_the_length_compiles_nothing(stage):
    f = wb.jit(with_slopes)
    f(X, 1.0)
    before = shaders.compile_count()
    for a, x in [(2.0, X), (0.0, X), (-7.5, X[:5])]:
        np.testing.assert_allclose(f(x, a)[0], a * np.sin(x * x) * np.exp(-x * x / 8), atol=2e-6)
    assert shaders.compile_count() == before


def test_the_source_is_the_very_text_compiled(stage, monkeypatch):
    compiled = []
    original = shaders.Shader.__init__

    def spy(self, context, text, source, *rest):
        compiled.append(source)
        original(self, context, text, source, *rest)

    monkeypatch.setattr(shaders.Shader, "__init__", spy)

    def f(x):
        return x * 1.25 - wb.sum(x * 8.5)

    wb.jit(f)(X)
    assert compiled == wb.shader_source(f, X, backend=stage)


def test_elementwise_work_fuses_into_its_neighbours():
    x, w = np.ones((8, 16), np.float32), np.ones((16, 16), np.float32)
    assert len(wb.shader_source(lambda x: wb.sqrt(wb.sum(x * x + 1, axis=1)), x)) == 1
    assert len(wb.shader_source(lambda x, w: wb.tanh(x @ w.T + w[0]), x, w)) == 1


def test_listings_know_the_lines_of_each_node():
    graph = wb.trace(wb.derivative(F), X)
    (fused,) = listings(graph)
    lines = fused.text.splitlines()
    for node in graph.nodes:
        if node.op in ("Sin", "Cos", "Exp"):
            assert f"wb_{node.op.lower()}(" in lines[fused.lines[node][0]]
    assert any("float wb_sin(" in lines[number] for number in fused.library)
    assert not any("evaluate" in lines[number] for number in fused.library)
    assert len(listings(graph, fused=False)) > 10


def test_native_shaders_call_the_builtins():
    (source,) = wb.shader_source("sin(x) + x^3", backend="glsl-native")
    assert "= sin(x);" in source
    assert "= pow(x, 3.0);" in source
    assert "wb_" not in source


NAMES = [
    "in",
    "float",
    "gl_x",
    "a__b",
    "β",
    "count",
    "t0",
    "sin",
    "value",
    "i",
    "变量",
    "vec2",
    "x4",
]


def test_any_name_can_be_a_parameter(stage):
    f = wb.jit(lambda x, **named: wb.sin(x) + sum(named.values()))
    values = {name: float(2**n) for n, name in enumerate(NAMES)}
    np.testing.assert_allclose(f(X, **values), np.sin(X) + sum(values.values()), rtol=1e-6)


@pytest.mark.parametrize("name", ["*/ #error \\", "<b>é</b> // ", "$main"])
def test_an_ops_name_stays_text(stage, name):
    op = wb.define_op(name, glsl="float y = x + 1.0;\nreturn y;")
    np.testing.assert_array_equal(wb.jit(lambda x: op(x) * 2)(X), (X + 1) * 2)


@pytest.mark.parametrize(
    ("snippet", "line"),
    [
        ("return x + y;", 1),
        ("// a comment\n\nreturn nosuch(x);", 3),
        ("float t = x;\nfloat u = t +;\nreturn u;", 2),
        ("float t = x;\nreturn t * a;", 2),
        ("float t = x;\nreturn vec2(t);", 2),
    ],
)
def test_a_compile_error_points_at_the_users_own_line(stage, snippet, line):
    broken = wb.define_op("Broken", glsl=snippet)
    with pytest.raises(wb.ShaderError) as caught:
        wb.jit(lambda x, a: wb.sin(broken(x * a)) + 1)(X, 2.0)
    assert (caught.value.op, caught.value.line) == ("Broken", line)
    assert snippet.splitlines()[line - 1] in str(caught.value)
    np.testing.assert_array_equal(wb.square(X), X * X)


@pytest.mark.parametrize(
    ("backend", "suffix"), [("glsl-compute", "comp"), ("glsl-fragment", "frag")]
)
def test_the_reference_compiler_accepts_our_shaders(tmp_path, backend, suffix):
    def f(x, rows):
        total = wb.scatter_add(wb.zeros(5), rows, wb.sort(wb.cumulative_sum(x)))
        return wb.grad(lambda t: wb.max(wb.tanh(wb.concat([t[::2], t]) ** 1.5) % 2))(
            total
        ), x @ x > 0

    for n, source in enumerate(wb.shader_source(f, np.ones(99), np.ones(99, int), backend=backend)):
        (tmp_path / f"{n}.{suffix}").write_text(source)
    for path in tmp_path.iterdir():
        done = subprocess.run(["glslangValidator", path], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout
