import random
import tracemalloc

import numpy as np
import pytest

import workbench as wb
from workbench.core.origin import Line, Span
from workbench.transforms.simplify import simplify

X = np.linspace(-2, 2, 9, dtype=np.float32)
SPECIAL = np.float32([0, -0.0, 1, -1, 0.1, 3e38, -3e38, 1e-30, np.inf, -np.inf, np.nan])


def test_it_traces_once_for_each_kind_of_argument(backend):
    traces = []
    f = wb.jit(lambda x, a: traces.append(1) or a * x)
    for a in (1.0, 2.0, -3.5):
        np.testing.assert_array_equal(f(X, a=a), a * X)
    assert len(traces) == 1
    assert f(X[:2], a=1.0).shape == (2,)
    assert f(np.int32([1]), a=2).dtype == np.int32
    assert len(traces) == 3


def test_static_arguments_stay_python_values():
    f = wb.jit(lambda x, n, mode="sum": getattr(wb, mode)(x[:n]), static_argnames="n")
    assert [float(f(X, 2)), float(f(X, n=3)), float(f(X, 3, mode="max"))] == [-3.5, -4.5, -1]
    with pytest.raises(TypeError, match="must be hashable"):
        f(X, [1])


def test_a_python_float_keeps_its_digits_beside_float64():
    f = wb.jit(lambda x, a: x * a)
    for _ in range(2):
        assert f(np.ones(1), 0.1).tolist() == [0.1]
        assert f(np.ones(1, np.float32), 0.1).dtype == np.float32


def test_it_runs_where_its_tensors_are(glsl_kernels):
    on_device = wb.asarray(X)
    with wb.use_backend("cpu"):
        assert wb.jit(wb.sin)(on_device).device == glsl_kernels
        result = wb.jit(lambda x: x + on_device)(X)
    assert result.device == glsl_kernels
    np.testing.assert_array_equal(result, 2 * X)


def test_python_may_branch_on_constants_but_not_on_inputs():
    assert float(wb.jit(lambda x: x if wb.sum(wb.ones(3)) > 2 else -x)(5.0)) == 5
    with pytest.raises(wb.TracerError, match=r"wb\.where"):
        wb.jit(lambda x: x if x > 0 else -x)(5.0)
    graph = wb.trace(lambda x: wb.sin(x) if x > 0 else wb.cos(x), -1.0)
    assert graph.reads_values
    assert graph.outputs[0].op == "Cos"


REWRITTEN = [
    lambda a, b: a * 1 + b / 4,
    lambda a, b: a * -1 - (-b),
    lambda a, b: -a + b * (-a) / (-b),
    lambda a, b: (a + 0.0) * (b - 0.0),
    lambda a, b: a * 0.0,
    lambda a, b: wb.where(a >= b, a, b) - wb.where(a < b, a, b),
    lambda a, b: 1 / (a * -0.0) + 1 / (b * 0.0),
    lambda a, b: a * (wb.subtract(1.0, 1.0) * wb.ones_like(b)),
    lambda a, b: wb.where(~(a > b), wb.where(a > b, 1.0, a), b),
]


def test_simplifying_keeps_every_bit(backend):
    a, b = np.meshgrid(SPECIAL, SPECIAL)
    results = wb.jit(lambda a, b: [f(a, b) for f in REWRITTEN])(a, b)
    for f, got in zip(REWRITTEN, results, strict=True):
        expected = f(wb.asarray(a, device="cpu"), wb.asarray(b, device="cpu")).numpy()
        np.testing.assert_array_equal(got, expected)
        assert (np.signbit(got.numpy()) == np.signbit(expected))[~np.isnan(expected)].all()


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_a_large_choice_keeps_every_bit(dtype):
    rng = np.random.default_rng(0)
    with np.errstate(over="ignore"):
        a, b = rng.choice(SPECIAL, (2, 90, 100)).astype(dtype)
    test, zero = rng.random(a.shape) < 0.5, np.zeros((), dtype)
    for sides in [(a, b), (a, zero), (zero, b), (a, -zero), (a[:, ::-1], b[0]), (zero, zero + 1)]:
        assert wb.where(test, *sides).numpy().tobytes() == np.where(test, *sides).tobytes()


@pytest.mark.parametrize("tests", [3, 20])
def test_tangled_conditions_choose_what_they_would_unsimplified(tests):
    def f(seed, *xs):
        rng = random.Random(seed)
        conditions, values = [x > 0 for x in xs], list(xs)
        for _ in range(40):
            p, q = rng.choices(conditions, k=2)
            conditions.append(rng.choice([p & q, p | q, ~p, p ^ q, wb.logical_and(p, ~q)]))
            values.append(wb.where(rng.choice(conditions), *rng.choices(values[-6:], k=2)))
        return conditions + values

    rng = np.random.default_rng(0)
    shapes = [(64, 1), (16,), (64, 16), ()]
    xs = [wb.asarray(rng.normal(size=shapes[n % 4])) for n in range(tests)]
    for seed in range(25):
        for got, expected in zip(wb.jit(f, 0)(seed, *xs), f(seed, *xs), strict=True):
            np.testing.assert_array_equal(got, expected, strict=True)


def test_a_high_derivative_of_a_choice_tests_once_and_stays_small():
    def ops(text):
        graph, _ = simplify(wb.trace(wb.derivative(text, order=4), X))
        return [node.op for node in graph.nodes if not node.is_leaf]

    assert not {"BitwiseAnd", "BitwiseOr"} & set(ops("where(x > 0, sqrt(1 + x^2), exp(x) cos(x))"))
    assert len(ops("sin(x*x)*exp(-x*x/8)/(1+x*x) + tanh(x)*cos(3*x)")) < 200


def test_repeats_are_recorded_once_and_origins_survive():
    graph, _ = simplify(wb.trace(wb.derivative("sin(x) sin(x)", order=3), X))
    assert [node.op for node in graph.nodes if node.op in ("Sin", "Cos")] == ["Sin", "Cos"]
    cos = next(node for node in graph.nodes if node.op == "Cos")
    assert cos.origin.forward.op == "Sin"
    assert cos.origin.source == Span("sin(x) sin(x)", 0, 6)
    source = wb.trace(lambda x: wb.nn.silu(x), X).outputs[0].origin.source
    assert isinstance(source, Line)
    assert "wb.nn.silu(x)" in source.code


@pytest.mark.parametrize(
    "shape", [(300_001,), (3, 70_001), (50_000, 3), (2, 3, 40_000), (700, 700)]
)
def test_blocked_work_matches_eager(shape):
    same = wb.define_op("Same", cpu=lambda x: x[...])

    def f(x, row, a):
        u = same(x * 2)
        v = wb.where(x > 0, wb.exp(a) * u, wb.sigmoid(x + row)) + 1
        return v * u, x < row, wb.sum(v, axis=-1), v - wb.max(v)

    rng = np.random.default_rng(0)
    x, row = rng.normal(size=shape[::-1]).astype(np.float32).T, rng.random(shape[-1], np.float32)
    for got, expected in zip(wb.jit(f)(x, row, 0.5), f(wb.asarray(x), row, 0.5), strict=True):
        np.testing.assert_allclose(got, expected, rtol=1e-6)


def test_an_error_in_a_block_reaches_the_caller():
    def fussy(x):
        if x.max() > 400_000:
            raise RuntimeError("too large")
        return x

    with pytest.raises(RuntimeError, match="too large"):
        wb.jit(wb.define_op("Fussy", cpu=fussy))(np.arange(500_000, dtype=np.float32))


def test_elementwise_work_needs_only_its_outputs_and_a_fixed_scratch():
    f = wb.jit(wb.derivative("sin(x x) exp(-x x / 8) / (1 + x x) + tanh(a x) cos(3x)", order=2))
    extra = []
    for count in (1 << 19, 1 << 23):
        x = np.ones(count, np.float32)
        f(x, a=2.0)
        tracemalloc.start()
        f(x, a=2.0)
        extra.append(tracemalloc.get_traced_memory()[1] - x.nbytes)
        tracemalloc.stop()
    assert max(extra) < 16e6  # one whole intermediate of the larger size takes 33e6


def test_a_graph_names_its_inputs_when_one_is_missing():
    with pytest.raises(TypeError, match=r"inputs are \(x, a\), but it was given 1"):
        wb.trace("a sin(x)", 1.0).evaluate(1.0)
