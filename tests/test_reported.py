"""Small inputs of the kinds on which autodiff and shader libraries have gone wrong."""

from math import inf, nan

import numpy as np
import pytest

import workbench as wb


def case(name, f, order, right, **inputs):
    """`right` is f's value at order 0; each further order is the gradient of the sum, in x."""
    return pytest.param(f, order, right, inputs, id=name)


def floats(values):
    return np.array(values, np.float32)


def integers(values):
    return np.array(values, np.int32)


CASES = [
    case(
        "where-unused-sqrt",
        lambda x: wb.where(x > 0, 3 * x, wb.sqrt(-x)),
        1,
        [3, -0.25],
        x=floats([2, -4]),
    ),
    case(
        "norm-squared-at-origin",
        lambda x: wb.linalg.vector_norm(x, axis=1) ** 2,
        1,
        [[0, 0, 0], [2, -4, 4]],
        x=floats([[0, 0, 0], [1, -2, 2]]),
    ),
    case(
        "pow-polynomial-at-zero",
        lambda x, c, k: c * wb.pow(x, k),
        1,
        [-3],
        x=floats([0]),
        c=floats([5, -3, 2, 7]),
        k=floats([0, 1, 2, 3]),
    ),
    case(
        "pow-exponent-grad-zero-base",
        lambda x, b: wb.pow(b, x),
        1,
        [0, 9.88751],
        x=floats([1.5, 2]),
        b=floats([0, 3]),
    ),
    case(
        "prod-with-zeros",
        lambda x: wb.prod(x, axis=1),
        1,
        [[0, -20, 0], [0, 0, 0], [15, 10, 6]],
        x=floats([[4, 0, -5], [0, 7, 0], [2, 3, 5]]),
    ),
    case(
        "max-of-duplicates",
        lambda x: wb.max(wb.stack([x, x - 1, x]), axis=0),
        1,
        [1, 1],
        x=floats([0.5, -2]),
    ),
    case(
        "clip-weighted-gradient",
        lambda x, w: w * wb.clip(x, -1.0, 1.0),
        1,
        [0, -3, 0.5, 0],
        x=floats([-2, -0.5, 0.25, 4]),
        w=floats([2, -3, 0.5, 7]),
    ),
    case(
        "softplus-slope-at-zero",
        lambda x: wb.softplus(x),
        1,
        [0.0, 0.5, 0.7310586, 1.0],
        x=floats([-120, 0, 1, 120]),
    ),
    case(
        "sigmoid-grad-far-negative",
        lambda x: wb.sigmoid(x),
        1,
        [0.0, 0.0, 0.10499358, 0.25, 0.0],
        x=floats([-300, -120, -2, 0, 120]),
    ),
    case(
        "tanh-second-derivative",
        lambda x: wb.tanh(x),
        2,
        [0.6397, 0.0, -0.72686195, -0.0],
        x=floats([-1, 0, 0.5, 150]),
    ),
    case(
        "logsumexp-masked-row",
        lambda x, mask: wb.logsumexp(wb.logsumexp(x + mask, axis=1), axis=0),
        1,
        [[0, 0], [0.26894143, 0.7310586]],
        x=floats([[0.5, 3], [1, 2]]),
        mask=floats([[-inf, -inf], [0, 0]]),
    ),
    case(
        "logsumexp-all-neg-inf",
        lambda x: wb.logsumexp(x, axis=1),
        0,
        [-inf, 4, 500.69315],
        x=floats([[-inf, -inf], [-inf, 4], [500, 500]]),
    ),
    case(
        "take-repeated-indices",
        lambda x, i, w: w * wb.take(x, i, axis=0),
        1,
        [2, 0, 13],
        x=floats([10, 20, 30]),
        i=integers([2, 0, 2, 2]),
        w=floats([1, 2, 4, 8]),
    ),
    case(
        "matmul-shared-weight",
        lambda x, a: wb.matmul(a, x),
        1,
        [[5, 5], [-3, -3], [8, 8]],
        x=floats([[1, 0], [2, -1], [0, 3]]),
        a=floats([[[1, 2, 3]], [[4, -5, 5]]]),
    ),
    case(
        "pow-negative-base",
        lambda x, k: wb.pow(x, k),
        0,
        [nan, 9, -27, -0.5, 1, 1],
        x=floats([-9, -3, -3, -2, -5, 0]),
        k=floats([0.5, 2, 3, -1, 0, 0]),
    ),
    case(
        "tanh-saturates",
        lambda x: wb.tanh(x),
        0,
        [-1.0, -1.0, 0.46211717, 1.0, 1.0, 1.0],
        x=floats([-2000, -95, 0.5, 50, 95, 2000]),
    ),
    case(
        "relu-keeps-nan",
        lambda x: wb.nn.relu(x),
        0,
        [0, nan, 2, 0, inf],
        x=floats([-3, nan, 2, -inf, inf]),
    ),
    case(
        "maximum-keeps-nan",
        lambda x, y: wb.maximum(x, y),
        0,
        [nan, nan, nan, 3, nan],
        x=floats([nan, 1, nan, 3, nan]),
        y=floats([0, nan, nan, -1, 8]),
    ),
    case(
        "int32-above-2-24",
        lambda x: x[1:],
        0,
        [16777217, -33554435, 2147483647],
        x=integers([7, 16777217, -33554435, 2147483647]),
    ),
    case(
        "remainder-of-multiple",
        lambda x, y: wb.remainder(x, y),
        0,
        [0, 0, 0, 0, 2, -2],
        x=floats([41, 77, 94, 165, -7, 7]),
        y=floats([41, 7, 47, 55, 3, -3]),
    ),
    case(
        "round-half-to-even",
        lambda x: wb.round(x),
        0,
        [-2, -2, 0, 2, 2, 0, 8388609],
        x=floats([-2.5, -1.5, 0.5, 1.5, 2.5, 0.49999997, 8388609]),
    ),
    case(
        "sin-large-argument",
        lambda x: wb.sin(x),
        0,
        [0.82687956, 0.9278563, -0.5752417, 0.9642566],
        x=floats([1000, 32768, 131071, 750000]),
    ),
    case(
        "concat-with-empty",
        lambda x: wb.concat([x[:0, :], x], axis=0),
        0,
        [[1, 2, 3], [4, 5, 6]],
        x=floats([[1, 2, 3], [4, 5, 6]]),
    ),
    case(
        "tile-rank-six",
        lambda x: wb.tile(x, (1, 1, 1, 2, 1, 2)),
        0,
        [[[[[[1, 1], [2, 2]], [[1, 1], [2, 2]]]]]],
        x=floats([[[[[[1], [2]]]]]]),
    ),
    case(
        "stack-seventeen",
        lambda x: wb.stack([x + n for n in range(17)]),
        0,
        [[0.5 + n, n - 1] for n in range(17)],
        x=floats([0.5, -1]),
    ),
    case(
        "argmax-first-tie",
        lambda x: wb.argmax(x, axis=1),
        0,
        [0, 1, 3],
        x=floats([[2, 2, 2, 2, 2, 2, 2], [0, 5, 1, 5, 5, 0, 5], [0, 1, 2, 9, 9, 4, 9]]),
    ),
    case(
        "erf-negative",
        lambda x: wb.erf(x),
        0,
        [-1.0, -0.9999779, -0.96610516, 0.0, 0.96610516],
        x=floats([-5, -3, -1.5, 0, 1.5]),
    ),
]


def gradient_of_sum(f):
    return wb.grad(lambda *inputs: wb.sum(f(*inputs)))


@pytest.mark.parametrize("jitted", [False, True], ids=["eager", "jitted"])
@pytest.mark.parametrize(("f", "order", "right", "inputs"), CASES)
def test_reported(f, order, right, inputs, jitted, backend):
    for _ in range(order):
        f = gradient_of_sum(f)
    result = (wb.jit(f) if jitted else f)(*map(wb.asarray, inputs.values()))
    assert (result.device, result.shape) == (backend, np.shape(right))
    if order == 0 and np.asarray(right).dtype.kind == "i":
        np.testing.assert_array_equal(result.numpy(), right)
    else:
        np.testing.assert_allclose(result.numpy(), right, rtol=1e-5, atol=1e-6)
