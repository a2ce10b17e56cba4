import copy
import ctypes
import itertools
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import workbench as wb

DTYPES = ["bool", "int8", "int32", "int64", "uint8", "uint32", "float32", "float64", "complex64"]


@pytest.mark.parametrize(("a", "b"), list(itertools.combinations(DTYPES, 2)))
def test_promotion_is_that_of_jax(a, b):
    with jax.enable_x64():
        expected = jnp.promote_types(a, b)
    assert (wb.asarray(np.ones(2, a)) + np.ones(2, b)).dtype == expected


def test_defaults_are_32_bits_wide(backend):
    assert wb.asarray([1.0]).dtype == wb.asarray(1.0).dtype == np.float32
    assert wb.asarray([1]).dtype == wb.sum([True]).dtype == np.int32
    assert (wb.asarray([1]) / 2).dtype == (wb.asarray([1]) * 0.5).dtype == np.float32
    assert wb.sin([0, 1]).dtype == np.float32


def test_a_python_scalar_never_widens_but_a_numpy_one_does():
    x = wb.asarray(np.ones(2, np.float32))
    assert (x * 0.1).dtype == np.float32
    assert (x * np.float64(0.1)).dtype == np.float64
    assert (wb.asarray(np.ones(2, np.int8)) + 1).dtype == np.int8
    assert (wb.asarray(np.ones(2)) * 0.1).tolist() == [0.1, 0.1]


def test_glsl_narrows_host_data_and_refuses_what_it_lacks(glsl_kernels):
    assert wb.asarray(np.ones(2)).dtype == np.float32
    assert wb.asarray(np.arange(2)).dtype == np.int32
    with pytest.raises(OverflowError, match="4294967296 does not fit in int32"):
        wb.asarray(np.array([2**32]))
    with pytest.raises(wb.DTypeError, match="has no float64"):
        wb.asarray([1.0], dtype=wb.float64)
    with pytest.raises(wb.DTypeError, match="has no float64"):
        wb.astype(wb.asarray([1.0]), wb.float64)


@pytest.mark.parametrize("make", [wb.asarray, wb.jit(lambda x: x), wb.jit(lambda x: x[::1].T)])
def test_a_tensor_does_not_follow_the_array_that_it_came_from(backend, make):
    source = np.ones((2, 2), np.float32)
    tensors = [make(source), make(source)]
    source[:] = 7
    assert [x.tolist() for x in tensors] == [[[1, 1], [1, 1]]] * 2


def test_a_tensor_cannot_be_changed():
    x = wb.asarray([1.0])
    with pytest.raises(ValueError, match="read-only"):
        x.numpy()[0] = 2
    with pytest.raises(TypeError, match="immutable"):
        x[0] = 2


@pytest.mark.parametrize("value", [[[1.5, -0.0]], [1, 2], True, np.zeros((0, 3), np.float32)])
def test_a_tensor_pickles_and_copies(backend, value):
    x = wb.asarray(value)
    for twin in (pickle.loads(pickle.dumps(x)), copy.deepcopy(x)):
        assert (twin.device, twin.dtype, twin.shape) == (backend, x.dtype, x.shape)
        assert twin.numpy().tobytes() == x.numpy().tobytes()


def test_host_data_follows_the_tensor_on_a_device(glsl_kernels):
    on_device = wb.asarray([1.0, 2.0])
    on_cpu = wb.asarray(np.ones(2), device="cpu")
    assert (on_cpu + on_device).device == glsl_kernels
    with pytest.raises(wb.BackendError, match="different backends"):
        on_device + wb.asarray([1.0], device="exact")


@pytest.mark.parametrize(
    ("value", "error", "says"),
    [
        ([[1], [1, 2]], wb.ShapeError, "same length"),
        ("sin", wb.DTypeError, "holds numbers"),
        (None, wb.DTypeError, "holds numbers"),
        ([1, None], wb.DTypeError, "holds numbers"),
        (2**40, OverflowError, "does not fit in int32"),
        (np.array(["a"]), wb.DTypeError, "not supported"),
        (np.ma.array([1.0], mask=[True]), wb.DTypeError, "no masks"),
    ],
)
def test_bad_data_is_refused_by_cause(value, error, says):
    with pytest.raises(error, match=says):
        wb.asarray(value)


def test_a_shape_mistake_names_the_op_the_shapes_and_the_line():
    with pytest.raises(wb.ShapeError) as caught:
        wb.ones((2, 3)) * wb.ones(4)
    for part in ("Multiply", "(2, 3) and (4,)", "wb.ones((2, 3)) * wb.ones(4)", "test_tensors.py"):
        assert part in str(caught.value)


def test_an_unknown_backend_lists_the_known_ones():
    with pytest.raises(ValueError, match="Choose from cpu"):
        wb.asarray(1.0, device="gpu")


def test_a_dlpack_consumer_that_ignores_read_only_cannot_change_a_tensor():
    x = wb.asarray([1.0, 2.0])
    exported = np.from_dlpack(x)
    ctypes.memset(exported.ctypes.data, 0, exported.nbytes)
    assert (exported.tolist(), x.tolist()) == ([0, 0], [1, 2])
    assert np.shares_memory(np.from_dlpack(x, copy=False), x.numpy())
