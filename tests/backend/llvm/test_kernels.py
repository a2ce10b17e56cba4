"""Vector code at awkward sizes and on other processors, against NumPy."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import workbench as wb
from workbench.backend.llvm.listing import ir_listings
from workbench.backend.llvm.runtime import machine, programs, threads

LENGTHS = [1, 2, 3, 7, 8, 9, 16, 17, 24, 33, 70]
X = np.linspace(-30, 30, 1003, dtype=np.float32)


def movements(rng, rank):
    """A random function of an array of this rank, written for NumPy and for workbench."""
    axis, order, start = int(rng.integers(rank)), rng.permutation(rank).tolist(), rng.integers(3)
    window = (slice(None),) * axis + (slice(int(start), None, int(rng.choice([1, 1, 2, -1]))),)
    widths = rng.integers(3, size=(rank, 2)).tolist()
    return rng.choice(
        [
            lambda xp, x: xp.permute_dims(x, order),
            lambda xp, x: x[window],
            lambda xp, x: xp.concat([x, x[window] * 2], axis=axis),
            lambda xp, x: np.pad(x, widths),
            lambda xp, x: x - xp.sum(x, axis=axis, keepdims=True, dtype=x.dtype),
            lambda xp, x: xp.where(xp.any(x > 90, axis=axis, keepdims=True), x, -x),
            lambda xp, x: xp.reshape(x, x.shape[::-1]) + xp.arange(x.shape[0], dtype=x.dtype),
        ]
    )


@pytest.mark.parametrize("lanes", [4, 8, 16])
def test_chains_of_views_and_sums(lanes, monkeypatch, no_cached_code):
    monkeypatch.setattr(programs, "register_lanes", lambda: lanes)
    rng = np.random.default_rng(lanes)
    for _ in range(25):
        shape = rng.choice(LENGTHS, rng.integers(1, 4))
        steps = [movements(rng, len(shape)) for _ in range(3)]

        def chain(xp, x, steps=steps):
            for step in steps:
                x = step(xp, x)
            return x

        x = rng.integers(100, size=shape, dtype=np.int32)
        assert_array_equal(wb.jit(lambda x: chain(wb, x))(x).numpy(), chain(np, x), strict=True)


@pytest.mark.parametrize("shape", [(65,), (1024,), (1025,), (3, 5000), (70_001,)])
def test_long_rows_are_folded_whole(shape):
    x = np.random.default_rng(0).integers(-9, 10, shape, dtype=np.int32)
    x[..., -1] = 10
    folds = [
        lambda xp, x: xp.sum(x * x, axis=-1),
        lambda xp, x: xp.max(x / 2 - 20, axis=-1),
        lambda xp, x: xp.all(x < 10, axis=-1),
    ]
    found = wb.jit(lambda x: [fold(wb, x) for fold in folds])(x)
    for got, fold in zip(found, folds, strict=True):
        assert_array_equal(got.numpy(), fold(np, x))


def test_a_long_sum_is_fused_and_does_not_drift():
    x = np.full(3_000_001, 0.1, np.float32)

    def f(x):
        return wb.sum(x * x)

    assert ir_listings(wb.trace(f, x))[0].startswith("; Multiply, Sum, on ")
    assert math.isclose(wb.jit(f)(x).item(), float(x[0] * x[0]) * x.size, rel_tol=2e-6)


def test_a_fold_over_whole_blocks_reads_with_plain_loads():
    graph = wb.trace(lambda x: wb.sum(x, axis=1), np.ones((1024, 1024), np.float32))
    assert "llvm.masked" not in ir_listings(graph)[0]


def test_results_do_not_depend_on_the_number_of_threads(monkeypatch):
    x = np.random.default_rng(0).normal(size=(1001, 777)).astype(np.float32)
    f = wb.jit(lambda x: (wb.sin(x), wb.sum(wb.exp(x)), wb.sum(wb.tanh(x), axis=0)))
    found = []
    for count in (1, 2, 5):
        monkeypatch.setattr(threads, "core_count", lambda count=count: count)
        found.append([y.numpy().tobytes() for y in f(x)])
    assert found[0] == found[1] == found[2]
    assert_allclose(f(x)[0].numpy(), np.sin(x.astype(float)), rtol=1e-6)


def test_an_element_has_the_same_bits_at_any_size():
    f = wb.jit(wb.derivative("sin(x^2) exp(-x^2/8)"))
    large = f(np.resize(X, 140_000)).numpy()
    for size in (1, 5, 1003, 9000):
        assert_array_equal(f(np.resize(X, size)).numpy(), large[:size])


def rounding(xp, x):
    return [xp.floor(x), xp.ceil(x), xp.trunc(x), xp.round(x), xp.sqrt(abs(x)), x[::-3] > 0]


def test_a_processor_with_no_extensions_finds_its_math_functions(monkeypatch, no_cached_code):
    llvm = machine.binding()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    plain = target.create_target_machine(opt=1, jit=True)
    monkeypatch.setattr(machine, "_target_machine", lambda: plain)
    for got, wanted in zip(wb.jit(lambda x: rounding(wb, x))(X), rounding(np, X), strict=True):
        assert_array_equal(got.numpy(), wanted)


def test_inputs_may_be_strided_or_misaligned():
    misaligned = np.frombuffer(b"\0" + X.tobytes(), np.float32, offset=1)
    for x in (X[::-2], misaligned, np.broadcast_to(X[0], (40,)), X[:1000].reshape(20, 50).T):
        assert_array_equal(wb.jit(wb.negative)(x).numpy(), -x)


@pytest.mark.parametrize(
    "f", [lambda x: x, lambda x: x.reshape(17, 59), wb.checkpoint(lambda x: x)]
)
def test_a_result_never_shares_memory_with_a_lent_input(f):
    assert not np.shares_memory(wb.jit(f)(X).numpy(), X)


def test_memory_is_used_again_only_when_its_last_view_is_gone():
    f, x = wb.jit(wb.negative), np.ones(100_000, np.float32)
    view = f(x).numpy()[10:].reshape(-1, 2).T
    address = view.ctypes.data - 40
    others = [f(2 * x) for _ in range(3)]
    assert (view == -1).all()
    del view
    assert f(x).numpy().ctypes.data == address
    assert all((y.numpy() == -2).all() for y in others)


def test_an_edited_snippet_takes_effect():
    f = wb.jit(wb.sin)
    assert_allclose(f(X).numpy(), np.sin(X), atol=1e-6)
    snippet = "#define HALF 0.5\nvec2 v = vec2(cos(x), pow(2.0, 3.0 + x - x));\nreturn HALF * v.x;"
    wb.register_kernel(wb.KernelConfig("Sin", "glsl", wb.glsl.unary_kernel_func(snippet)))
    assert_allclose(f(X).numpy(), np.cos(X) / 2, atol=1e-6)


@pytest.mark.parametrize(("count", "calls"), [(256, 0), (257, 2)])
def test_numpy_sorts_and_scatters_long_rows(count, calls):
    keys = np.random.default_rng(0).integers(0, 12, count, dtype=np.int32)

    def f(keys):
        return wb.argsort(keys), wb.zeros(10).at[keys].add(0.5)

    order, totals = wb.jit(f)(keys)
    assert_array_equal(order.numpy(), np.argsort(keys, stable=True).astype("i4"), strict=True)
    assert_array_equal(totals.numpy(), np.bincount(keys)[:10].astype("f4") / 2, strict=True)
    assert sum("as on cpu" in text for text in ir_listings(wb.trace(f, keys))) == calls


def test_libraries_run_products_and_factorisations_unless_the_user_has_a_kernel():
    a = np.random.default_rng(0).normal(size=(40, 40)).astype(np.float32)

    def f(a):
        return a.T @ a, wb.fft.fft(a), wb.linalg.eigvalsh(2 * a)

    with wb.use_backend("cpu"):
        on_cpu = wb.jit(f)(a)
    for got, wanted in zip(wb.jit(f)(a), on_cpu, strict=True):
        assert got.device == "llvm"
        assert_array_equal(got.numpy(), wanted.numpy())
    assert "; BatchMatMul runs as on cpu, in NumPy or SciPy\n" in ir_listings(wb.trace(f, a))

    def first_factor(a, b):
        return wb.glsl.Pass("return a(i);", a.shape, a.dtype, {"a": a})

    wb.register_kernel(wb.KernelConfig("BatchMatMul", "glsl", first_factor))
    assert_array_equal(wb.matmul(a, a).numpy(), a)
