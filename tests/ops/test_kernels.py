"""Every primitive's kernels against NumPy and SciPy, on `cpu` and both stages."""

import numpy as np
import pytest

import workbench as wb
from tests.backend.glsl.math_cases import HUGE, TINY, ulp_errors
from tests.ops.primitives import (
    BUILT_IN,
    COMPLEX_ONLY,
    CONTROL,
    CPU_ONLY,
    ELEMENTWISE,
    FACTORIZING,
    MAKING_COMPLEX,
    SPECIAL,
    STRUCTURAL,
)

SIZES = [0, TINY, 1e-20, 1e-4, 0.4, 0.5, 1, 1.5, 2, 2.5, 3, 7, 30, 100, 2**23 + 1, 1e20, HUGE]
VALUES = {
    "f": np.float32([*SIZES, np.inf, *(-np.array([*SIZES, np.inf])), np.nan]),
    "i": np.int32([0, 1, -1, 2, -3, 7, -7, 31, 32, 33, 2**24 + 1, -(2**30), 2**31 - 1, -(2**31)]),
    "b": np.array([False, True]),
}


def test_every_primitive_has_a_reference():
    covered = {*ELEMENTWISE, *COMPLEX_ONLY, *MAKING_COMPLEX, *(case.op for case in STRUCTURAL)}
    assert covered == set(BUILT_IN), "Add a line to tests/ops/primitives.py."
    assert all(BUILT_IN[name].accepts.kinds == "c" for name in COMPLEX_ONLY)


@pytest.mark.parametrize("kernel_set", ["cpu", "glsl"])
def test_every_primitive_has_a_kernel(kernel_set):
    wanted = BUILT_IN.keys() - ({*COMPLEX_ONLY, "Complex"} if kernel_set == "glsl" else set())
    wanted |= FACTORIZING | (CPU_ONLY if kernel_set == "cpu" else set())
    assert {kernel.kernel_name for kernel in wb.kernels(kernel_set)} == wanted | CONTROL | SPECIAL


def test_every_primitive_runs_on_exact():
    """Its kernels are registered before they load, so only running one shows that it is there."""
    with wb.use_backend("exact"):
        for name in ELEMENTWISE:
            kind = kinds_of(name)[0]
            args = [np.ones(1, VALUES[kind].dtype)] * len(BUILT_IN[name].inputs)
            assert_matches(name, wb.apply(name, *args), args)
        for case in STRUCTURAL:
            args = made_up(case, "f", special=False)
            assert_same(case, wb.apply(case.op, *args, **case.attrs), args)
        for name, function in COMPLEX_ONLY.items():
            assert wb.apply(name, 1 + 2j).item() == function(1 + 2j)


def grid(kind, arity):
    """Arguments that broadcast to every combination of the values."""
    return [VALUES[kind].reshape(-1, *[1] * axis) for axis in range(arity)]


def reference(function, args):
    with np.errstate(all="ignore"):
        wide = [x.astype(np.float64) if x.dtype.kind == "f" else x for x in args]
        return np.asarray(function(*wide))


def assert_matches(name, got, args):
    case = ELEMENTWISE[name]
    want, got = reference(case.reference, args), got.numpy()
    assert (got.shape, got.dtype.kind) == (want.shape, want.dtype.kind), name
    if want.dtype.kind == "f":
        assert got.dtype == np.float32, name
        if not case.signed_zeros:
            got, want = got + 0, want + 0
        wrong = ulp_errors(got, want.astype(np.float64)) > case.ulp
        if case.absolute:
            wrong &= ~np.isclose(got, want, rtol=0, atol=case.absolute)
    else:
        wrong = got != want
    points = np.stack([x[wrong] for x in np.broadcast_arrays(*args)], axis=-1)
    assert not wrong.any(), f"{name} at {points[:4]} gave {got[wrong][:4]}, not {want[wrong][:4]}"


def kinds_of(name):
    return [kind for kind in VALUES if kind in BUILT_IN[name].accepts.kinds]


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_elementwise_eagerly(name, backend):
    for kind in kinds_of(name):
        args = grid(kind, len(BUILT_IN[name].inputs))
        result = wb.apply(name, *args)
        assert result.device == backend
        assert_matches(name, result, args)


def names_for(kind, arity):
    return [n for n in ELEMENTWISE if kind in kinds_of(n) and len(BUILT_IN[n].inputs) == arity]


@pytest.mark.parametrize("arity", [1, 2, 3])
@pytest.mark.parametrize("kind", VALUES)
def test_elementwise_jitted(kind, arity, backend):
    names, args = names_for(kind, arity), grid(kind, arity)
    results = wb.jit(lambda *xs: [wb.apply(name, *xs) for name in names])(*args)
    for name, result in zip(names, results, strict=True):
        assert_matches(name, result, args)


@pytest.mark.parametrize("constant", [0.0, 0.5, -1.0, 3.0])
def test_a_constant_operand_changes_nothing(constant, backend):
    """Kernels, the simplifier and the driver all have shortcuts for constants."""
    names = ["Add", "Sub", "Multiply", "RealDiv", "Pow", "Maximum", "Mod", "Less"]
    x, c = VALUES["f"], np.float32([constant])
    both = wb.jit(lambda x: [(wb.apply(n, x, constant), wb.apply(n, constant, x)) for n in names])
    for name, (after, before) in zip(names, both(x), strict=True):
        assert_matches(name, after, [x, c])
        assert_matches(name, before, [c, x])


def made_up(case, kind, special):
    """Small whole numbers or quarters, whose sums and products are exact in any order."""
    rng = np.random.default_rng(3)

    def values(shape):
        x = rng.integers(-6, 7, shape)
        if kind != "f":
            return x.astype(np.int32) if kind == "i" else x > 0
        x = (x / 4).astype(np.float32)
        if special and x.size:
            x.flat[rng.permutation(x.size)[:3]] = [np.nan, -np.inf, -0.0][: x.size]
        return x

    return [values(given) if isinstance(given, tuple) else given for given in case.inputs]


def assert_same(case, result, args):
    want = reference(case.reference, args)
    assert (result.shape, result.dtype.kind) == (want.shape, want.dtype.kind), case.op
    np.testing.assert_array_equal(result.numpy(), want, err_msg=case.op)


@pytest.mark.parametrize("case", STRUCTURAL, ids=lambda case: case.op)
def test_structural_eagerly(case, backend):
    runs = [(kind, False) for kind in kinds_of(case.op)]
    for kind, special in runs if case.attrs.get("dtype") == "int32" else [*runs, ("f", True)]:
        args = made_up(case, kind, special)
        result = wb.apply(case.op, *args, **case.attrs)
        assert result.device == backend
        assert_same(case, result, args)


@pytest.mark.parametrize("case", STRUCTURAL, ids=lambda case: case.op)
def test_structural_jitted(case, backend):
    args = made_up(case, "f", special=False)
    assert_same(case, wb.jit(lambda *xs: wb.apply(case.op, *xs, **case.attrs))(*args), args)


def test_a_cast_to_an_integer_saturates(backend):
    result = wb.astype([np.nan, np.inf, -np.inf, 2.0**31, -3e9, 2147483520.0, -0.9], wb.int32)
    assert result.numpy().tolist() == [0, 2**31 - 1, -(2**31), 2**31 - 1, -(2**31), 2147483520, 0]


@pytest.mark.parametrize("name", COMPLEX_ONLY)
def test_complex_kernels(name):
    z = np.complex64([1 + 2j, -3j, np.inf])
    np.testing.assert_array_equal(wb.apply(name, z).numpy(), COMPLEX_ONLY[name](z))


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_other_floats_keep_their_dtype_and_digits(dtype):
    for name in [*names_for("f", 1), *names_for("f", 2)]:
        if name in ("NextAfter", "FloatBitsToInt"):  # their references work in float32's bits
            continue
        case, rng = ELEMENTWISE[name], np.random.default_rng(0)
        args = [rng.uniform(*case.domain, 16).astype(dtype) for _ in BUILT_IN[name].inputs]
        got, want = wb.apply(name, *args), reference(case.reference, args)
        assert got.dtype == (bool if want.dtype == bool else dtype), name
        eps = np.finfo(dtype).eps
        np.testing.assert_allclose(got.numpy(), want, rtol=16 * eps, atol=eps, err_msg=name)
