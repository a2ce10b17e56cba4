"""SGD and Adam against their updates written out in NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import workbench as wb

START = np.array([1.5, -2.0])


def by_hand(name, steps=20):
    x, mean, square = START, 0, 0
    for n in range(1, steps + 1):
        g = np.sinh(x)
        if name == "adam":
            mean, square = 0.9 * mean + 0.1 * g, 0.999 * square + 0.001 * g**2
            x = x - 0.1 * mean / (1 - 0.9**n) / (np.sqrt(square / (1 - 0.999**n)) + 1e-8)
        elif name == "schedule":
            x = x - 0.3 / n * g
        else:
            mean = g + (0 if name == "sgd" else 0.5) * mean
            x = x - 0.1 * (g + 0.5 * mean if name == "nesterov" else mean)
    return x


OPTIMIZERS = {
    "sgd": wb.optimizers.sgd(0.1),
    "momentum": wb.optimizers.sgd(0.1, momentum=0.5),
    "nesterov": wb.optimizers.sgd(0.1, 0.5, nesterov=True),
    "schedule": wb.optimizers.sgd(lambda count: 0.3 / (count + 1)),
    "adam": wb.optimizers.adam(0.1),
}


def train(optimizer, start, steps=20):
    @wb.jit
    def step(params, state):
        grads = wb.grad(lambda p: wb.sum(wb.cosh(p["x"])))(params)
        updates, state = optimizer.update(grads, state, params)
        return wb.optimizers.apply_updates(params, updates), state

    params = {"x": start}
    state = optimizer.init(params)
    for _ in range(steps):
        params, state = step(params, state)
    return params["x"]


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_twenty_jitted_steps(name, backend):
    found = train(OPTIMIZERS[name], wb.asarray(START, wb.float32))
    assert found.device == backend
    assert_allclose(found, by_hand(name), atol=1e-5)


def test_adam_keeps_float64_and_survives_float16():
    assert_allclose(train(OPTIMIZERS["adam"], START), by_hand("adam"), rtol=1e-12)
    half = train(OPTIMIZERS["adam"], np.float16([0, 1e-4]), steps=1)
    assert half.dtype == np.float16
    assert_allclose(half, [0, -0.1], atol=2e-4)


def test_a_state_for_other_parameters_is_refused():
    optimizer = OPTIMIZERS["adam"]
    with pytest.raises(ValueError, match="nested differently"):
        optimizer.update({"w": 1.0}, optimizer.init({"b": 1.0}))


def test_adam_keeps_the_direction_of_a_complex_gradient():
    adam, gradient = wb.optimizers.adam(0.5), wb.asarray([3 + 4j])
    assert_allclose(adam.update(gradient, adam.init(gradient))[0], [-0.3 - 0.4j], rtol=1e-5)
