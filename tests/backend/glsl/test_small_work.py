"""`glsl` starts small work on llvmpipe's vertex stage, which must change no result."""

import numpy as np
import pytest

import workbench as wb

pytestmark = pytest.mark.gl
RNG = np.random.default_rng(0)


def on(backend, f, *args):
    with wb.use_backend(backend):
        return [np.asarray(y) for y in wb.jit(f)(*args)]


@pytest.mark.parametrize("size", [1, 7, 1023, 4096, 4097])
def test_small_work_matches_numpy(size):
    x = RNG.integers(-9, 10, size).astype(np.float32)
    rows = RNG.integers(0, size, size, np.int32)

    def f(xp):
        return lambda x, rows, a: (a * x + 1, x > 0, xp.sum(x), xp.sort(x), x[rows], x @ x, rows)

    for got, wanted in zip(on("glsl", f(wb), x, rows, 3.0), f(np)(x, rows, 3.0), strict=True):
        np.testing.assert_array_equal(got, wanted, strict=True)


def test_any_float_gives_the_bits_of_the_fragment_stage():
    x = RNG.integers(0, 1 << 32, 4096, np.uint32).view(np.float32)
    x[np.abs(x) < np.finfo(np.float32).tiny] = 0  # stages differ in what they flush

    def f(x):
        return wb.sin(x), wb.exp(x), wb.log(x), wb.tanh(x), wb.sqrt(x), 1 / x, (x + 1) - x

    np.testing.assert_array_equal(on("glsl", f, x), on("glsl-fragment", f, x))


def test_a_result_outlives_the_next_call():
    double = wb.jit(lambda x: (2 * x, x))
    x = np.arange(5, dtype=np.float32)
    with wb.use_backend("glsl"):
        first = double(x)
        x += 10
        double(x)
    assert [y.tolist() for y in first] == [[0, 2, 4, 6, 8], [0, 1, 2, 3, 4]]


def test_small_and_large_work_take_turns():
    small, large = np.arange(9, dtype=np.float32), np.arange(1 << 16, dtype=np.float32)
    for x in (small, large, small, large):
        np.testing.assert_array_equal(on("glsl", lambda x: [x + 1], x)[0], x + 1)
