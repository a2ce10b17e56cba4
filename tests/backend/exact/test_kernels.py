"""The exact kernels, against mpmath for values and NumPy for zeros, infinities and NaN."""

import itertools
import warnings

import mpmath as mp
import numpy as np
import pytest

import workbench as wb
from tests.ops.primitives import CPU_ONLY
from workbench.backend.exact import elementwise, structural
from workbench.core.control import holding_ops
from workbench.core.registry import get_op, op_table

UNARY = {
    "Neg": lambda x: -x,
    "Abs": abs,
    "Sign": mp.sign,
    "Relu": lambda x: max(x, 0),
    "Floor": mp.floor,
    "Ceil": mp.ceil,
    "Trunc": lambda x: mp.floor(abs(x)) * mp.sign(x),
    "Round": mp.nint,
    "Reciprocal": lambda x: 1 / x,
    "Square": lambda x: x * x,
    "OneMinusSquare": lambda x: 1 - x * x,
    "Sqrt": mp.sqrt,
    "Rsqrt": lambda x: 1 / mp.sqrt(x),
    "Cbrt": lambda x: mp.cbrt(abs(x)) * mp.sign(x),
    "Exp": mp.exp,
    "Exp2": lambda x: 2**x,
    "Expm1": mp.expm1,
    "Log": mp.log,
    "Log1p": mp.log1p,
    "Log2": lambda x: mp.log(x, 2),
    "Log10": mp.log10,
    "Sin": mp.sin,
    "Cos": mp.cos,
    "Tan": mp.tan,
    "Asin": mp.asin,
    "Acos": mp.acos,
    "Atan": mp.atan,
    "Sinh": mp.sinh,
    "Cosh": mp.cosh,
    "Tanh": mp.tanh,
    "Sech2": lambda x: mp.sech(x) ** 2,
    "Asinh": mp.asinh,
    "Acosh": mp.acosh,
    "Atanh": mp.atanh,
    "Sigmoid": lambda x: 1 / (1 + mp.exp(-x)),
    "Softplus": lambda x: mp.log1p(mp.exp(x)),
    "Erf": mp.erf,
    "Erfc": mp.erfc,
    "NormalCdf": mp.ncdf,
    "NormalPdf": mp.npdf,
    "Gaussian": lambda x: mp.exp(-x * x),
}
BINARY = {
    "Add": lambda a, b: a + b,
    "Sub": lambda a, b: a - b,
    "Multiply": lambda a, b: a * b,
    "RealDiv": lambda a, b: a / b,
    "Pow": lambda a, b: a**b,
    "Powr": lambda a, b: mp.j if a < 0 else a**b,  # not real
    "Hypot": mp.hypot,
    "Atan2": mp.atan2,
    "LogAddExp": lambda a, b: max(a, b) + mp.log1p(mp.exp(-abs(a - b))),
    "FloorDiv": lambda a, b: mp.floor(a / b),
    "Mod": lambda a, b: a - b * mp.floor(a / b),
    "Maximum": max,
    "Minimum": min,
    "CopySign": lambda a, b: abs(a) * mp.sign(b),
}
EDGES = [0.0, -0.0, np.inf, -np.inf, np.nan, 1.0, -1.0, 0.5, -0.5, 2.0, -2.0, 3.0, -3.0, 2.5]


def exact(x, dtype=None):
    return wb.asarray(x, dtype, device="exact")


def correctly_rounded(value, dtype):
    if isinstance(value, mp.mpc):
        return dtype(np.nan)
    info = np.finfo(dtype)
    if abs(value) >= mp.mpf(2) ** info.maxexp:
        return dtype(np.inf) * int(mp.sign(value))
    unit = mp.mpf(2) ** (max(mp.frexp(value)[1] - 1, info.minexp) - info.nmant)
    return dtype(float(mp.nint(value / unit) * unit))


def spread(dtype, seed):
    random = np.random.default_rng(seed)
    wide = random.choice([-1, 1], 30) * 10 ** random.uniform(-30, 6, 30)
    return np.concatenate([wide, random.uniform(-1, 1, 15), random.uniform(-110, 110, 15)]).astype(
        dtype
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", [*UNARY, *BINARY])
def test_results_are_correctly_rounded(name, dtype):
    inputs = [spread(dtype, seed) for seed in range(1 if name in UNARY else 2)]
    oracle = (UNARY | BINARY)[name]
    with mp.workprec(600):
        wanted = [
            correctly_rounded(oracle(*(mp.mpf(float(x)) for x in point)), dtype)
            for point in zip(*inputs, strict=True)
        ]
    got = wb.apply(name, *map(exact, inputs)).numpy()
    assert got.dtype == dtype
    np.testing.assert_array_equal(got, wanted)


# SciPy's gammaincc(0.5, 1) is itself 3e-14 off. tests/ops/special/ has that op's edges.
@pytest.mark.parametrize(
    "name", sorted(elementwise.KERNELS.keys() - {"Cast", "Select", "Gammaincc"})
)
def test_zeros_infinities_and_nan_are_numpys(name):
    points = np.array(list(itertools.product(EDGES, repeat=len(get_op(name).inputs)))).T
    wanted = wb.apply(name, *points).numpy()
    with warnings.catch_warnings(action="error"):
        got = wb.apply(name, *map(exact, points)).numpy()
    np.testing.assert_allclose(got, wanted, rtol=1e-14)
    zeros = wanted == 0
    np.testing.assert_array_equal(np.signbit(got[zeros]), np.signbit(wanted[zeros]))


def test_every_primitive_has_a_kernel():
    written = {
        *elementwise.KERNELS,
        *structural.KERNELS,
        *{name for name, op in op_table.items() if "movement" in op.traits},
        *structural.BY_NUMPY,
        *holding_ops(),
    }
    assert {k.kernel_name for k in wb.kernels("cpu")} - {*CPU_ONLY, "Opaque"} <= written
    assert {k.kernel_name for k in wb.kernels("exact")} >= written


STRUCTURAL = {
    "reshape": lambda x: wb.reshape(x, (4, 3)),
    "transpose": lambda x: x.T,
    "broadcast": lambda x: wb.broadcast_to(x, (2, 3, 4)),
    "slice": lambda x: x[::-2, 1:],
    "pad": lambda x: wb.apply("PadV2", x, starts=(1, 0), steps=(1, 2), shape=(5, 8)),
    "concat": lambda x: wb.concat([x, 2 * x], axis=1),
    "sum": lambda x: wb.sum(x, axis=0),
    "sum of all": lambda x: wb.sum(x, keepdims=True),
    "empty sum": lambda x: wb.sum(x[:0], axis=0),
    "prod": lambda x: wb.prod(x, axis=1),
    "max": lambda x: wb.max(x, axis=1),
    "min": lambda x: wb.min(x),
    "cumsum": lambda x: wb.apply("Cumsum", x, axis=0),
    "cumprod": lambda x: wb.apply("Cumprod", x, axis=1),
    "gather": lambda x: wb.apply("GatherV2", x[None], [[2, 0, 2, 7]]),
    "scatter": lambda x: wb.apply("ScatterAdd", x[None], [[1, 9, 1]], size=2),
    "argsort": lambda x: wb.apply("ArgSort", x, axis=1),
    "matmul": lambda x: x @ x.T,
    "batched matmul": lambda x: wb.reshape(x, (3, 2, 2)) @ x[:2],
    "empty matmul": lambda x: x[:, :0] @ x[:0],
    "select": lambda x: wb.where(x > 0, x, 7),
    "to int": lambda x: wb.astype(x * 1.5, wb.int8),
    "to bool": lambda x: wb.astype(x, wb.bool),
    "next float": lambda x: wb.nextafter(x, 100.0),
    "convolution": lambda x: wb.nn.conv2d(x[None, :, :, None], x[:2, :2, None, None]),
}


@pytest.mark.parametrize("values", ["floats", "edges", "integers"])
@pytest.mark.parametrize("name", STRUCTURAL)
def test_structural_ops_agree_with_numpy_where_it_is_exact(name, values):
    x = np.array([[3, -1, 4, 1], [-5, 9, 0, 6], [5, 3, 5, -8]], np.float32)
    if values == "edges":
        x[0, 1], x[1, 0], x[1, 3] = np.nan, np.inf, -np.inf
    x = x.astype(np.int32) if values == "integers" else x
    got, wanted = STRUCTURAL[name](exact(x)), STRUCTURAL[name](wb.asarray(x))
    assert got.device == "exact"
    np.testing.assert_array_equal(got.numpy(), wanted.numpy(), strict=True)


@pytest.mark.parametrize("name", sorted(STRUCTURAL.keys() - {"argsort", "to int", "to bool"}))
def test_gradients_of_structural_ops(name):
    x = np.random.default_rng(0).normal(size=(3, 4))
    slope = wb.grad(lambda x: wb.sum(wb.sin(STRUCTURAL[name](wb.tanh(x)))))
    np.testing.assert_allclose(slope(exact(x)).numpy(), slope(x).numpy(), rtol=1e-11)


def test_sums_and_products_lose_nothing():
    x = exact([1e30, 1.0, -1e30])
    assert float(wb.sum(x)) == float(x @ exact([1.0, 1.0, 1.0])) == 1
    assert float(wb.prod(exact([2.0**100, 2.0**100, 2.0**-120]))) == 2.0**80


def test_integers_wrap_and_casts_saturate():
    assert (exact([2**31 - 1, -7]) + 1).tolist() == [-(2**31), -6]
    assert (exact([-7, 7]) % 3).tolist() == [2, 1]
    x = exact([1e20, -1e20, np.nan, -2.9, 0.5])
    assert wb.astype(x, wb.int32).tolist() == [2**31 - 1, -(2**31), 0, -2, 0]
    assert float(wb.astype(exact(2**24 + 1), wb.float32) - 2**24) == 1


def test_complex_numbers_are_computed_in_double():
    z = exact(np.complex64([1 + 2j]))
    np.testing.assert_array_equal((z * z + 1e10 - 1e10).numpy(), np.complex64([-3 + 4j]))
