"""Imported programs give JAX's values and gradients."""

import functools

import jax
import numpy as np
import pytest

import workbench as wb
from tests.importers.jax.programs import DATA_DEPENDENT, PROGRAMS, WITH_OPAQUE_OPS

ALL = PROGRAMS | DATA_DEPENDENT | WITH_OPAQUE_OPS


def weighted_gradient(grad, f, args):
    """The results, and the gradient of a weighted sum of them in the float arguments."""

    def loss(*args):
        outputs = wb.tree_leaves(f(*args))
        weights = (np.cos(np.arange(y.size, dtype="f4")).reshape(y.shape) for y in outputs)
        return sum((y * w).sum() for y, w in zip(outputs, weights, strict=True)), outputs

    floats = [n for n, x in enumerate(args) if wb.tree_leaves(x)[0].dtype == np.float32]
    return grad(loss, tuple(floats), has_aux=True)


@functools.cache
def by_jax(name):
    f, args = ALL[name]
    run = weighted_gradient(jax.grad, f, args)
    return (run if name in DATA_DEPENDENT else jax.jit(run))(*jax.device_put(args))


def assert_matches(name, transform=lambda f: f):
    f, args = ALL[name]
    got = transform(weighted_gradient(wb.grad, wb.from_jax(f), args))(*args)
    for ours, theirs in zip(wb.tree_leaves(got), jax.tree.leaves(by_jax(name)), strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        np.testing.assert_allclose(ours.numpy(), theirs, rtol=2e-4, atol=2e-5, equal_nan=False)


@pytest.mark.parametrize("name", ALL)
def test_values_and_gradients(name):
    assert_matches(name)


@pytest.mark.parametrize("name", PROGRAMS | WITH_OPAQUE_OPS)
def test_under_jit(name):
    assert_matches(name, wb.jit)


@pytest.mark.parametrize("name", PROGRAMS)
def test_every_op_is_ours(name):
    f, args = PROGRAMS[name]
    nodes = wb.trace(f, *args).all_nodes()
    assert [x.attrs["call"].name for x in nodes if x.op == "Opaque"] == []


@pytest.mark.gl
@pytest.mark.parametrize("name", ["classifier", "causal_attention", "kinks_and_ties", "lstm"])
def test_on_shaders(name):
    with wb.use_backend("glsl"):
        assert_matches(name, wb.jit)


@pytest.mark.parametrize("f", [jax.lax.div, jax.lax.rem, jax.numpy.floor_divide, jax.numpy.mod])
def test_division_of_and_by_the_lowest_integer(f):
    a, b = np.int8([[-128, -128, 5, -7], [3, -3, -128, 2]])
    assert wb.from_jax(f)(a, b).tolist() == f(a, b).tolist()
