"""Every case against the same text on the driver: values, and gradients by central differences."""

from functools import cache

import numpy as np
import pytest

import workbench as wb
from tests.importers.glsl.cases import CASES, OTHER_RESULTS
from tests.importers.glsl.driver import run_on_driver

ALL = CASES | OTHER_RESULTS
STEP = 2.0**-8


@cache
def on_driver(name):
    """The results at the points, and at steps of -2, -1, 1 and 2 along each axis from them."""
    case = ALL[name]
    points = case.points().reshape(64, -1)
    size = points.shape[1]
    shifts = [k * STEP * axis for axis in np.eye(size) for k in (-2, -1, 1, 2)]
    rows = np.concatenate([points, *(points + shift for shift in shifts)])
    others = [x for argument in case.arguments for x in np.ravel(argument)]
    results = np.stack(run_on_driver(case.function(), [*rows.T, *others], case.uniforms), axis=-1)
    return results[:64], results[64:].reshape(size, 4, 64, -1).astype(np.float64)


def bound(case):
    f = case.function()
    return lambda p: f(p, *case.arguments, **case.uniforms)


def assert_values(name, got):
    want, tolerance = on_driver(name)[0], ALL[name].tolerance
    assert np.isfinite(want).all() and want.std() > 0.05
    np.testing.assert_allclose(got.numpy().reshape(want.shape), want, tolerance, tolerance)


def assert_gradient(name, got):
    """Points within two steps of a kink or a jump are left out: there the differences disagree."""
    centre, around = on_driver(name)
    far_left, left, right, far_right = np.moveaxis(around.sum(-1), 1, 0)
    near, far = (right - left) / (2 * STEP), (far_right - far_left) / (4 * STEP)
    bend = (far_right + far_left - 4 * (right + left) + 6 * centre.sum(-1)) / STEP
    allowed = 5e-3 * (1 + abs(near))
    is_smooth = (abs(near - far) < allowed) & (abs(bend) < 4 * allowed)
    got = got.numpy().reshape(64, -1).T
    assert is_smooth.mean() > 0.8
    assert np.isfinite(got).all()
    assert (abs(got - near) < 2 * allowed)[is_smooth].all()


@pytest.mark.gl
@pytest.mark.parametrize("name", ALL)
def test_values(name):
    assert_values(name, bound(ALL[name])(ALL[name].points()))


@pytest.mark.gl
@pytest.mark.parametrize("name", [name for name, case in ALL.items() if case.has_gradient])
def test_gradients(name):
    f = bound(ALL[name])
    assert_gradient(name, wb.grad(lambda p: f(p).sum())(ALL[name].points()))


@pytest.mark.gl
@pytest.mark.parametrize("name", CASES)
def test_compiled_for_the_driver_and_mapped(name):
    case = CASES[name]
    points = wb.asarray(case.points(), device="glsl")
    values, gradients = wb.jit(wb.vmap(wb.value_and_grad(bound(case))))(points)
    assert values.device == "glsl"
    assert_values(name, values)
    if case.has_gradient:
        assert_gradient(name, gradients)


@pytest.mark.parametrize("name", CASES)
def test_only_long_or_varying_loops_stay_loops(name):
    graph = wb.trace(bound(CASES[name]), CASES[name].points()[0])
    assert any(node.holds_graphs for node in graph.nodes) == CASES[name].keeps_a_loop
