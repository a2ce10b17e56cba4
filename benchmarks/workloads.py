"""The functions that are timed, each written once for every library."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Workload(NamedTuple):
    text: str  # `{c}` is a constant that a cold start varies, so that no cache can help
    function: Callable[[Any, Any, float], Any]  # of a NumPy-like module, x and c


FORMULAS = {
    "reference": Workload(
        "sin(x*x)*exp(-x*x/8)/({c}+x*x) + tanh(x)*cos(3*x)",
        lambda xp, x, c: (
            xp.sin(x * x) * xp.exp(-x * x / 8) / (c + x * x) + xp.tanh(x) * xp.cos(3 * x)
        ),
    ),
    "rational": Workload(
        "(x^3 - 2x + {c}) / (x^4 + 3x^2 + 2)",
        lambda xp, x, c: (x**3 - 2 * x + c) / (x**4 + 3 * x**2 + 2),
    ),
    "mish": Workload(
        "{c} x tanh(log1p(exp(x)))",
        lambda xp, x, c: c * x * xp.tanh(xp.log1p(xp.exp(x))),
    ),
    "mixture": Workload(
        "log({c} exp(-(x - 1)^2 / 2) + 0.5 exp(-(x + 2)^2 / 3))",
        lambda xp, x, c: xp.log(
            c * xp.exp(-((x - 1) ** 2) / 2) + 0.5 * xp.exp(-((x + 2) ** 2) / 3)
        ),
    ),
    "piecewise": Workload(
        "where(x > 0, sqrt({c} + x^2) - 1, expm1(x) cos(x))",
        lambda xp, x, c: xp.where(x > 0, xp.sqrt(c + x**2) - 1, xp.expm1(x) * xp.cos(x)),
    ),
    "powers": Workload(
        "arctan(x) ({c} + x^2)^0.3 + arcsinh(2x)",
        lambda xp, x, c: xp.arctan(x) * (c + x**2) ** 0.3 + xp.arcsinh(2 * x),
    ),
}


def points(count: int) -> Any:
    return np.linspace(-4, 4, count, dtype=np.float32)


def oscillator() -> tuple[Any, Any, Any]:
    """A pendulum's stiffness and damping, its first angle and speed, and 10,000 observed angles."""
    observed = np.cos(np.arange(10_000, dtype=np.float32) / 500)
    return np.array([4.0, 0.1], np.float32), np.array([1.0, 0.0], np.float32), observed


def oscillator_gradient(library: Any, xp: Any, scan: Any) -> Callable[..., Any]:
    """The gradient of a fit's squared error, through Euler steps of a damped pendulum, jitted."""

    def loss(parameters: Any, start: Any, observed: Any) -> Any:
        def step(state: Any, angle: Any) -> tuple[Any, Any]:
            force = -parameters[0] * xp.sin(state[0]) - parameters[1] * state[1]
            state = state + 0.001 * xp.stack([state[1], force])
            return state, (state[0] - angle) ** 2

        return xp.mean(scan(step, start, observed)[1])

    return library.jit(lambda *args: list(library.grad(loss, (0, 1))(*args)))


def network() -> tuple[list[Any], Any, Any]:
    """The weights of a 64-256-256-10 MLP, and a batch of 256 inputs with one-hot labels."""
    rng = np.random.default_rng(0)
    weights = []
    for fan_in, fan_out in [(64, 256), (256, 256), (256, 10)]:
        weights += [rng.normal(0, fan_in**-0.5, (fan_in, fan_out)), rng.normal(0, 0.1, fan_out)]
    inputs, labels = rng.normal(size=(256, 64)), np.eye(10)[rng.integers(10, size=256)]
    return (
        [w.astype(np.float32) for w in weights],
        inputs.astype(np.float32),
        labels.astype(np.float32),
    )


def training_step(library: Any, xp: Any) -> Callable[..., Any]:
    """One step of gradient descent, jitted. `library` is jax or workbench."""

    def loss(weights: list[Any], x: Any, labels: Any) -> Any:
        w1, b1, w2, b2, w3, b3 = weights
        hidden = library.nn.relu(library.nn.relu(x @ w1 + b1) @ w2 + b2)
        return -xp.sum(labels * library.nn.log_softmax(hidden @ w3 + b3)) / len(x)

    def step(weights: list[Any], x: Any, labels: Any) -> list[Any]:
        slopes = library.grad(loss)(weights, x, labels)
        return [w - 0.1 * slope for w, slope in zip(weights, slopes, strict=True)]

    return library.jit(step)


def covariance(size: int = 500) -> tuple[Any, Any]:
    """A Gaussian process's kernel matrix, and what was observed."""
    t = np.linspace(0, 10, size, dtype=np.float32)
    return np.exp(-((t[:, None] - t) ** 2)) + np.eye(size, dtype=np.float32), np.sin(t)


def cholesky_and_solve(library: Any, xp: Any, solve_triangular: Any) -> Any:
    """A Gaussian's log likelihood, with its gradient in the matrix and in the vector."""

    def loss(matrix: Any, y: Any) -> Any:
        factor = xp.linalg.cholesky(matrix)
        solution = solve_triangular(factor, solve_triangular(factor, y, lower=True), 1, lower=True)
        return y @ solution / 2 + xp.sum(xp.log(xp.diagonal(factor)))

    def both(matrix: Any, y: Any) -> list[Any]:
        value, gradients = library.value_and_grad(loss, (0, 1))(matrix, y)
        return [value, *gradients]

    return library.jit(both)
