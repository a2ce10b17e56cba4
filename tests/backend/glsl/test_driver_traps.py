"""What drivers get wrong in silence, a test for each."""

import gc
import threading

import moderngl
import numpy as np
import pytest

import workbench as wb
from workbench.backend.glsl.runtime import context, dispatch, drivers, storage

RNG = np.random.default_rng(0)
NAN, INF = np.nan, np.inf


def test_axes_longer_than_the_loop_limit(stage):
    n = 150_001
    x, rows = RNG.integers(-9, 10, n, np.int32), RNG.integers(0, 3, n, np.int32)

    def f(x, rows):
        scattered = wb.scatter_add(wb.zeros(3, wb.int32), rows, x)
        return wb.sum(x), x @ x, wb.cumulative_sum(x), wb.argsort(x, stable=True), scattered

    expected = x.sum(), x @ x, x.cumsum(), x.argsort(stable=True), np.bincount(rows, x)
    for got, wanted in zip(wb.jit(f)(x, rows), expected, strict=True):
        np.testing.assert_array_equal(got, wanted)


def test_many_long_loops_are_split_among_shaders(stage):
    x = RNG.integers(0, 3, (4, 1024)).astype(np.float32)
    weights = RNG.integers(0, 3, (7, 1024, 16)).astype(np.float32)
    total = wb.jit(lambda x, ws: sum(x @ w for w in ws))(x, list(weights))
    np.testing.assert_array_equal(total, (x @ weights).sum(0))


def test_a_snippets_loop_that_the_driver_cuts_short_is_not_a_number(stage):
    count = wb.define_op("Count", glsl="float n = 0.0;\nwhile (n < x) n += 1.0;\nreturn n;")
    assert count([100.0]).tolist() == [100]
    assert float(count([100_000.0])[0]) == 100_000 or np.isnan(count([100_000.0]))


def test_arithmetic_is_not_rewritten(stage):
    twice = wb.define_op("Cancel", glsl="float s = a + b;\nreturn s - a;")

    def f(big, one, inf):
        return (
            (big + one) - big,
            twice(big, one),
            inf - inf,
            wb.exp(wb.log(-one)),
            big * big + big * -big,
        )

    results = wb.jit(f)(*np.float32([[1e30], [1], [INF]]))
    np.testing.assert_array_equal(
        np.concatenate([y.numpy() for y in results]), [0, 0, NAN, NAN, NAN]
    )


def test_infinity_times_a_literal_zero_is_nan(stage):
    def f(x):
        return x * 0.0, x * wb.zeros_like(x), x * wb.log(1.0), x * wb.astype(x < 0, wb.float32)

    assert all(np.isnan(y.numpy()).all() for y in wb.jit(f)(np.float32([INF])))


def test_selections_keep_nan(stage):
    def f(x, y):
        chosen = wb.where(x < 0, 0, x), wb.where(x < 1, 1, x), wb.where(y < x, y, x)
        return *chosen, wb.minimum(x, y), wb.maximum(y, x), wb.clip(x, 0, 1), wb.sign(x), wb.max(x)

    assert all(np.isnan(y.numpy()).all() for y in wb.jit(f)(np.float32([NAN]), np.float32([2])))
    assert wb.where([True], [1.0], [NAN]).tolist() == [1]


def test_integer_division_has_numpys_signs(stage):
    a, b = np.int32([-7, 7, -7, 2**31 - 1]), np.int32([3, -3, -3, -2])
    np.testing.assert_array_equal(wb.stack(divmod(wb.asarray(a), b)), np.divmod(a, b))


def test_more_elements_than_one_dispatch_has_groups(stage):
    x = np.arange(65_536 * 64 + 5, dtype=np.int32)
    np.testing.assert_array_equal(wb.asarray(x) + 1, x + 1)


def test_a_tensor_past_the_limit_is_refused_with_the_limit(stage):
    most = storage.max_elements(context.current().limits, stage == "glsl-fragment")
    with pytest.raises(wb.BackendError, match=f"limit of {most:,}"):
        wb.ones(most + 1)
    with pytest.raises(wb.BackendError, match=f"limit of {most:,}"):
        wb.asarray(np.broadcast_to(np.bool_(True), (most + 1,)))
    assert wb.ones(2).tolist() == [1, 1]


@pytest.mark.parametrize("stage", ["glsl-compute"], indirect=True)
def test_every_dispatch_is_followed_by_a_barrier(stage, monkeypatch):
    events = []
    monkeypatch.setattr(moderngl.ComputeShader, "run", lambda *args: events.append("run"))
    monkeypatch.setattr(moderngl.Context, "memory_barrier", lambda *args: events.append("barrier"))
    wb.sum(np.ones(1000, np.float32))
    assert events == ["run", "barrier"] * 2


def test_more_inputs_and_outputs_than_a_shader_can_bind(stage):
    xs = list(RNG.integers(0, 99, (40, 5)).astype(np.float32))
    total, stacked, scaled = wb.jit(
        lambda xs: (sum(xs), wb.stack(xs), [xs[0] * n for n in range(20)])
    )(xs)
    np.testing.assert_array_equal(total, sum(xs))
    np.testing.assert_array_equal(stacked, xs)
    np.testing.assert_array_equal([y.numpy() for y in scaled], [xs[0] * n for n in range(20)])


def test_more_scalars_than_a_shader_has_uniforms(stage):
    assert float(wb.jit(lambda x, ns: sum(ns, x))(0.0, tuple(map(float, range(700))))) == 244_650


def test_empty_work_and_unused_uniforms(stage):
    ignore = wb.define_op("Ignore", glsl="return a + 0.5; // never reads b\n", cpu=lambda a, b: a)
    assert wb.jit(ignore)(np.float32([1]), 2.0).tolist() == [1.5]
    empty = wb.sin(np.zeros((0, 3), np.float32))
    assert empty.shape == (0, 3)
    assert wb.sum(empty, axis=0).tolist() == [0, 0, 0]


@pytest.mark.parametrize("size", [1, 2, 3, 5, 17, 255, 1025, 70_001])
def test_sizes_that_fill_no_whole_pixel_or_row(stage, size):
    x = RNG.normal(size=size).astype(np.float32)
    np.testing.assert_array_equal(-wb.asarray(x), -x)
    np.testing.assert_array_equal(wb.asarray(x > 0), x > 0)


@pytest.mark.gl
def test_a_tensor_crosses_between_stages_on_the_device(monkeypatch):
    # As on a GPU. On llvmpipe, small results of host data are read back at once.
    monkeypatch.setattr(dispatch.SmallRunner, "suits", lambda limits, plan: False)
    large, small = wb.asarray(np.ones((300, 300)), device="glsl"), wb.arange(300, device="glsl")
    with monkeypatch.context() as patch:
        patch.setattr(storage.DeviceArray, "read", None)
        result = wb.sum(large * small, axis=1) + small
    np.testing.assert_array_equal(result, 44_850 + np.arange(300))


@pytest.mark.parametrize("reader", ["cpu", "glsl"])
def test_a_reused_texture_is_read_only_once_it_is_drawn(stage, reader):
    ones = wb.asarray(np.ones(1 << 18, np.float32))
    for n in range(1, 9):
        before = wb.sin(ones + 1.0)  # the sum's storage is spare again while it is being read
        result = ones * float(-n)
        after = ones + 2.0
        np.testing.assert_array_equal(result.to_device(reader), -n)
        del before, result, after


def test_eight_threads_at_once(stage):
    f, shared = wb.jit(lambda x, a: wb.sum(x * a)), wb.arange(100.0)
    results = {}

    def work(n):
        with wb.use_backend(stage):
            results[n] = {
                (float(f(shared, float(n))), (wb.full(3, n) + n).tolist()[2]) for _ in range(50)
            }

    threads = [threading.Thread(target=work, args=(n,)) for n in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {n: {(4950 * n, 2 * n)} for n in range(8)}


def test_a_users_own_context_survives_beside_ours(stage):
    ours = wb.asarray([1.0, 2.0])
    theirs = drivers.open_driver().gl
    theirs.__enter__()
    try:
        buffer = theirs.buffer(b"abcd")
        assert (ours * 3).tolist() == [3, 6]
        buffer.write(b"efgh")
        assert buffer.read() == b"efgh"
    finally:
        theirs.__exit__(None, None, None)
        theirs.release()
    assert (ours * 2).tolist() == [2, 4]


def test_storage_dropped_on_another_thread_is_freed(stage):
    def live_objects():
        gc.collect()
        return sum(type(each) in (moderngl.Buffer, moderngl.Texture) for each in gc.get_objects())

    before = live_objects()
    tensors = [wb.asarray([float(n)]) for n in range(2000)]
    assert live_objects() > 1900
    thread = threading.Thread(target=tensors.clear)
    thread.start()
    thread.join()
    wb.asarray([1.0])
    assert live_objects() < before + 300
    assert not context.current().gl.objects


def test_storage_that_dies_in_a_cycle_can_be_used_again(stage):
    for n in range(3):
        cycle = [wb.asarray([float(n)] * 77)]
        cycle.append(cycle)
        assert (cycle[0] + 1).tolist() == [n + 1] * 77
        del cycle
        gc.collect()


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_large_work_that_reads_four_elements_at_a_time(stage, dtype):
    a, b = (RNG.integers(-3, 4, (2, rows, 1100)).astype(dtype) for rows in (130, 3))

    def f(xp, a, b):
        return a @ b.mT, xp.sum(a, axis=2), xp.max(a * a - a, axis=2), xp.any(a > 2, axis=2)

    for got, expected in zip(wb.jit(f)(wb, a, b), f(np, a, b), strict=True):
        np.testing.assert_array_equal(got, expected)
