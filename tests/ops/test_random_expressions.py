"""Seeded random programs: every way to run one agrees, and its derivatives match mpmath's."""

import operator
import random
from functools import partial

import mpmath
import numpy as np
import pytest

import workbench as wb


def real(function):
    """mpmath answers with a complex number or an error where floats have NaN."""

    def guarded(*args):
        try:
            result = function(*args)
        except (ZeroDivisionError, OverflowError):
            return mpmath.nan
        return result if isinstance(result, mpmath.mpf) and abs(result) < 1e6 else mpmath.nan

    return guarded


def _extreme(pick):
    return lambda a, b: mpmath.nan if mpmath.isnan(a + b) else pick(a, b)


# name: (arity, ours, mpmath's)
OPS = {
    "add": (2, operator.add, operator.add),
    "subtract": (2, operator.sub, operator.sub),
    "multiply": (2, operator.mul, operator.mul),
    "divide": (2, operator.truediv, operator.truediv),
    "pow": (2, operator.pow, lambda a, b: a**b if a > 0 else mpmath.nan),
    "hypot": (2, wb.hypot, mpmath.hypot),
    "maximum": (2, wb.maximum, _extreme(max)),
    "negative": (1, operator.neg, operator.neg),
    "abs": (1, abs, abs),
    "cube": (1, lambda x: x**3, lambda x: x**3),
    "halve": (1, lambda x: x / 2, lambda x: x / 2),
    "shift": (1, lambda x: 0.75 - x, lambda x: 0.75 - x),
    "sigmoid": (1, wb.sigmoid, lambda x: 1 / (1 + mpmath.exp(-x))),
    **{
        name: (1, getattr(wb, name), getattr(mpmath, name))
        for name in ["sin", "cos", "exp", "log", "sqrt", "tanh", "atan", "asin", "log1p", "atanh"]
    },
}
# `where(x > edge, f(x), other)` guards f from the inputs at which it is NaN.
GUARDS = {"sqrt": 0, "log": 0, "log1p": -1}
POINTS = list(np.random.default_rng(0).uniform(-2, 2, (2, 24)).astype(np.float32))


def program(seed, length=7):
    """Steps `(op, indices of earlier values)`. Values are shared, and 0 and 1 are the inputs."""
    rng, steps = random.Random(seed), []
    while len(steps) < length:
        last = len(steps) + 1
        other, third, fourth = (rng.randint(0, last) for _ in range(3))
        kind = rng.random()
        if kind < 0.2:
            name = rng.choice(list(GUARDS))
            steps += [(name, [last]), (f"guard {name}", [last, last + 1, other])]
        elif kind < 0.3:
            steps += [("where", [*rng.sample(range(last + 1), 2), last, third])]
        else:
            name = rng.choice([*OPS, *list(OPS)[:4] * 2])
            steps += [(name, rng.sample([last, fourth][: OPS[name][0]], OPS[name][0]))]
    return steps


def _exact_choice(left, right, a, b):
    """Rounding decides a tie, such as that of x y / y with x, so the oracle has no answer."""
    return mpmath.nan if abs(left - right) < 1e-6 else a if left > right else b


def run(steps, x, y, exact=False, nudge=lambda value: value):
    choose = _exact_choice if exact else lambda left, right, a, b: wb.where(left > right, a, b)
    values = [x, y]
    for name, indices in steps:
        args = [values[index] for index in indices]
        if name == "where":
            values.append(choose(*args))
        elif name.startswith("guard"):
            values.append(choose(args[0], GUARDS[name.split()[1]], *args[1:]))
        else:
            values.append(nudge(real(OPS[name][2])(*args)) if exact else OPS[name][1](*args))
    return values[-1]


ORDERS = [(0, 0), (1, 0), (0, 1), (2, 0), (1, 1)]


def derivatives(steps, x, y):
    def f(x, y):
        return run(steps, x, y)

    return [wb.derivative(wb.derivative(f, i, 0), j, 1)(x, y) for i, j in ORDERS]


def oracle(steps, x, y, seed=None):
    """Differences at 300 bits. With a seed, each step's result is off by a float32 rounding."""

    def f(x, y):
        rng = random.Random(seed)
        error = 0 if seed is None else 2**-23
        return run(steps, x, y, True, lambda value: value * (1 + rng.uniform(-error, error)))

    with mpmath.workprec(300):
        h, x, y = mpmath.mpf(2) ** -80, mpmath.mpf(float(x)), mpmath.mpf(float(y))
        middle, right, left = f(x, y), f(x + h, y), f(x - h, y)
        up, corner = f(x, y + h), f(x + h, y + h)
        first = [(right - middle) / h, (up - middle) / h]
        second = [(right - 2 * middle + left) / h**2, (corner - right - up + middle) / h**2]
        return [float(value) for value in (middle, *first, *second)]


def oracles(steps, seed=None):
    return np.array([oracle(steps, x, y, seed) for x, y in zip(*POINTS, strict=True)]).T


def as_array(results):
    return np.array([result.numpy() for result in results])


def test_derivatives_match_mpmath():
    compared = 0
    for seed in range(80):
        steps = program(seed)
        want = oracles(steps)
        usable = (np.abs(want) < 1e6).all(axis=0)
        f, points = partial(derivatives, steps), [x.astype(np.float64) for x in POINTS]
        for got in (as_array(f(*points)), as_array(wb.jit(f)(*points))):
            np.testing.assert_allclose(
                got[:, usable], want[:, usable], 1e-6, 1e-7, err_msg=str(steps)
            )
        compared += usable.sum()
    assert compared > 80 * 24 / 2


def test_high_derivatives_agree_in_reverse_and_in_forward_mode():
    x, y = (points.astype(np.float64) for points in POINTS)
    compared = 0
    for seed in range(40):
        third = wb.derivative(partial(run, program(seed)), order=3)
        eager, jitted = third(x, y).numpy(), wb.jit(third)(x, y).numpy()
        usable = (np.abs(eager) < 1e6) & np.isfinite(run(program(seed), *map(wb.asarray, (x, y))))
        usable = np.asarray(usable)
        np.testing.assert_allclose(jitted[usable], eager[usable], 1e-6, 1e-7, err_msg=str(seed))
        compared += usable.sum()
    assert compared > 40 * 24 / 2


def op_by_op(f, points):
    """Unlike a plain call, this adds a shared value's gradients in the order that jit does."""
    graph = wb.trace(f, *points)
    values = graph.evaluate(*points)
    return as_array(values[node] for node in graph.outputs)


def test_simplifying_and_fusing_change_no_bit_on_cpu():
    for seed in range(80, 140):
        f = partial(derivatives, program(seed))
        np.testing.assert_array_equal(as_array(wb.jit(f)(*POINTS)), op_by_op(f, POINTS), str(f))


@pytest.mark.gl
@pytest.mark.parametrize("seed", range(160, 172))
def test_eager_jitted_and_both_stages_agree(seed):
    steps, found, eager = program(seed), [], []
    f = partial(derivatives, steps)
    for stage in {"glsl-compute", "glsl-fragment", "llvm"}.intersection(wb.backends()):
        points = [wb.asarray(x, device=stage) for x in POINTS]
        found += [as_array(wb.jit(f)(*points)), op_by_op(f, points)]
        eager += [as_array(f(*points))]
    for other in found[1:]:
        np.testing.assert_array_equal(other, found[0], err_msg=str(steps))
    np.testing.assert_array_equal(eager[0], eager[-1], err_msg=str(steps))
    np.testing.assert_array_equal(eager[0][0], found[0][0], err_msg=str(steps))

    # float32 can follow the oracle only where rounding is not magnified on the way.
    want = oracles(steps)
    steady = (np.abs(want) < 1e3) & np.isclose(oracles(steps, seed=1), want, 1e-5, 1e-5)
    usable = steady.all(axis=0)
    for got in (found[0], eager[0]):
        np.testing.assert_allclose(got[:, usable], want[:, usable], 1e-3, 1e-3, err_msg=str(steps))
