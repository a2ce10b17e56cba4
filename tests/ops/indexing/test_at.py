"""x.at[...] against JAX and NumPy's ufunc.at, and segment_mean against loops."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import workbench as wb
from tests.ops.nn.oracles import check, normal

INDICES = {
    "int": 1,
    "slices": np.s_[1:, ::-2],
    "repeats": np.array([2, 0, 2, 2, -1, 0, 2]),
    "pairs": (np.array([[0], [0]]), np.array([3, 1, 3])),
    "mixed": np.s_[..., np.array([1, 1, 0])],
    "mask": np.arange(12).reshape(3, 4) % 5 == 0,
    "empty": np.zeros(0, int),
}
UFUNCS = {"add": np.add, "multiply": np.multiply, "min": np.minimum, "max": np.maximum}


def by_numpy(method, x, index, values):
    result = x.copy()
    if method == "set":
        result[index] = values
    else:
        UFUNCS[method].at(result, index, values)
    return result


@pytest.mark.parametrize("index", INDICES.values(), ids=INDICES)
@pytest.mark.parametrize("method", ["set", *UFUNCS])
def test_values_and_two_orders_of_gradient(method, index):
    x, values = normal(0, (3, 4), np.zeros((3, 4))[index].shape)
    check(
        lambda x, v: getattr(wb.asarray(x).at[index], method)(v),
        lambda x, v: by_numpy(method, x, index, v),
        x,
        values,
    )


@pytest.mark.parametrize("method", ["set", *UFUNCS])
def test_traced_indices_out_of_range_are_dropped_as_in_jax(method, backend):
    def f(x, index, values):
        return getattr(x.at[index], method)(values)

    x, index, values = np.float32([1, 2, 3]), np.int32([7, 2, -3]), np.float32([5, 0.5, 4])
    assert_allclose(wb.jit(f)(x, index, values), jax.jit(f)(jnp.asarray(x), index, values))


def test_the_dtype_is_kept():
    x = wb.asarray([1.0, 2.0])
    assert x.at[0].set(np.float64(3)).dtype == wb.float32
    assert x.at[1].get().item() == 2
    with pytest.raises(wb.DTypeError, match="would lose part of float32 values"):
        wb.asarray([1, 2]).at[0].add(0.5)


def test_segment_mean(backend):
    ids = np.array([0, 0, 3, 1, 0])

    def by_loop(x):
        return np.stack([x[ids == n].sum(0) / max((ids == n).sum(), 1) for n in range(4)])

    check(lambda x: wb.segment_mean(x, ids), by_loop, *normal(0, (5, 2)))
    with pytest.raises(wb.TracerError, match="cannot be jitted"):
        wb.jit(wb.segment_mean)(np.ones(5), ids)


def test_segment_mean_whose_sum_would_overflow_float16():
    result = wb.segment_mean(wb.full(1000, 100, wb.float16), np.zeros(1000, int))
    assert (result.tolist(), result.dtype) == ([100], wb.float16)
