"""Every gradient config, to second order, against float64 differences of NumPy's own function."""

import itertools

import numpy as np
import pytest

import workbench as wb
from tests.ops.primitives import BUILT_IN, COMPLEX_ONLY, ELEMENTWISE, MAKING_COMPLEX, STRUCTURAL

STEP = 2.0**-10
STENCIL = {-2: 1 / 12, -1: -8 / 12, 1: 8 / 12, 2: -1 / 12}
# These two have gradients by definition, not by calculus.
BY_DEFINITION = {"StopGradient": 0, "NextAfter": 1}


def passes_floats(name, attrs):
    op = BUILT_IN[name]
    takes_floats = "f" in op.accepts.kinds and op.inputs and op.dtype is None
    return takes_floats and name != "ArgSort" and attrs.get("dtype", "float32") == "float32"


SMOOTH = [name for name in ELEMENTWISE if passes_floats(name, {}) and name not in BY_DEFINITION]
ROUTED = [case for case in STRUCTURAL if passes_floats(case.op, case.attrs)]


def test_every_op_that_passes_floats_has_a_config_and_a_test():
    with_config = {name for name in BUILT_IN if wb.get_gradient(name)}
    assert with_config - {*COMPLEX_ONLY, *MAKING_COMPLEX} == {
        *SMOOTH,
        *BY_DEFINITION,
        *(c.op for c in ROUTED),
    }


def slope(f, xs, directions):
    """The mixed derivative of f along each of the directions in turn."""
    total = 0
    for taps in itertools.product(STENCIL, repeat=len(directions)):
        moves = [[tap * STEP * v for v in way] for tap, way in zip(taps, directions, strict=True)]
        moved = [x + sum(parts) for x, *parts in zip(xs, *moves, strict=True)]
        total = total + np.prod([STENCIL[tap] for tap in taps]) * f(*moved)
    return total / STEP ** len(directions)


def away_from_kinks(name):
    """Points at which the reference is smooth over the whole stencil."""
    case, arity = ELEMENTWISE[name], len(BUILT_IN[name].inputs)
    xs = np.random.default_rng(0).uniform(*case.domain, (arity, 48)).astype(np.float32)
    xs = xs.astype(np.float64)
    smooth = np.ones(48, bool)
    for way in np.eye(arity):
        line = [case.reference(*(xs + tap * STEP * way[:, None])) for tap in range(-8, 9)]
        smooth &= np.abs(np.diff(line, 4, axis=0)).max(axis=0) < 1e-7
    assert smooth.sum() >= 32
    return xs[:, smooth]


def derivatives(name, *xs):
    """Every first and second partial derivative, by its arguments' positions."""
    f, positions = lambda *xs: wb.apply(name, *xs), range(len(xs))
    first = {(i,): wb.derivative(f, argnum=i) for i in positions}
    second = {(i, j): wb.derivative(first[i,], argnum=j) for i in positions for j in positions}
    return {key: g(*xs) for key, g in (first | second).items()}


def assert_derivatives(name, xs, found, tolerance):
    for key, got in found.items():
        want = slope(ELEMENTWISE[name].reference, xs, np.eye(len(xs))[list(key)])
        np.testing.assert_allclose(got.numpy(), want, tolerance, tolerance, err_msg=f"{name}{key}")


@pytest.mark.parametrize("name", SMOOTH)
def test_elementwise_in_float64(name):
    xs = away_from_kinks(name)
    assert_derivatives(name, xs, derivatives(name, *xs), 1e-7)


@pytest.mark.parametrize("group", range(8))
def test_elementwise_jitted_in_float32(group, backend):
    points = {name: away_from_kinks(name)[:, :32] for name in SMOOTH[group::8]}
    given = {name: list(xs.astype(np.float32)) for name, xs in points.items()}
    found = wb.jit(lambda given: {name: derivatives(name, *given[name]) for name in given})(given)
    for name, xs in points.items():
        assert_derivatives(name, xs, found[name], 1e-5)


@pytest.mark.parametrize("name", BY_DEFINITION)
def test_gradients_by_definition(name):
    found = derivatives(name, *[[0.5], [2.0]][: len(BUILT_IN[name].inputs)])
    assert {key: float(value[0]) for key, value in found.items() if value[0]} == (
        {(0,): 1} if BY_DEFINITION[name] else {}
    )


def check_through_a_loss(name, reference, inputs, attrs, dtype, tolerance, transform=lambda f: f):
    """A loss that is not linear, so that its Hessian needs the rule's own gradient too."""
    rng = np.random.default_rng(1)
    shapes = [given for given in inputs if isinstance(given, tuple)]
    # Distinct values, so that no maximum is tied.
    pool = iter(rng.permutation(np.arange(24, 96) / 64))
    xs = [np.array([next(pool) for _ in np.ndindex(shape)]).reshape(shape) for shape in shapes]
    vs = [rng.uniform(-1, 1, shape) for shape in shapes]

    def placed(values):
        values = iter(values)
        return [next(values) if isinstance(given, tuple) else given for given in inputs]

    weights = rng.uniform(-2, 2, np.shape(reference(*placed(xs))))

    def oracle(*values):
        return np.sum(weights * np.sin(reference(*placed(values))))

    def loss(values):
        return wb.sum(weights.astype(dtype) * wb.sin(wb.apply(name, *placed(values), **attrs)))

    def both(values, tangents):
        return wb.jvp(wb.grad(loss), (values,), (tangents,))

    gradient, curvature = transform(both)(*([x.astype(dtype) for x in each] for each in (xs, vs)))
    for position, x in enumerate(xs):
        assert gradient[position].shape == curvature[position].shape == x.shape
        for index in np.ndindex(x.shape):
            unit = [np.zeros(shape) for shape in shapes]
            unit[position][index] = 1
            got = [each[position].numpy()[index] for each in (gradient, curvature)]
            want = [slope(oracle, xs, [unit]), slope(oracle, xs, [unit, vs])]
            np.testing.assert_allclose(got, want, tolerance, tolerance, err_msg=f"{name} {index}")


@pytest.mark.parametrize("case", ROUTED, ids=lambda case: case.op)
def test_structural_in_float64(case):
    tolerance = 1e-6 if case.op == "Cast" else 1e-7  # the cast is to float32
    check_through_a_loss(case.op, case.reference, case.inputs, case.attrs, np.float64, tolerance)


@pytest.mark.parametrize("device", ["cpu", pytest.param("glsl", marks=pytest.mark.gl), "llvm"])
@pytest.mark.parametrize("case", ROUTED, ids=lambda case: case.op)
def test_structural_jitted_in_float32(case, device):
    given = case.op, case.reference, case.inputs, case.attrs
    with wb.use_backend(device):
        check_through_a_loss(*given, np.float32, 1e-5, wb.jit)


@pytest.mark.parametrize("name", [name for name in SMOOTH if len(BUILT_IN[name].inputs) > 1])
def test_broadcasting_is_undone(name):
    shapes = [(2, 1), (3,), ()][: len(BUILT_IN[name].inputs)]
    check_through_a_loss(name, ELEMENTWISE[name].reference, shapes, {}, np.float64, 1e-7)


def test_more_ties_for_the_largest_than_float16_can_count():
    gradient = wb.grad(wb.max)(wb.zeros(2**16, wb.float16))
    assert (gradient[0].item(), gradient.dtype) == (2.0**-16, wb.float16)
