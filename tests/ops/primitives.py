"""A NumPy or SciPy reference for every primitive. A new primitive needs one line here.

From that line alone, its kernels are held to the reference on `cpu` and both stages, and its
gradient config to float64 differences of the reference, to second order.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy import special

from workbench.core.registry import op_table


@dataclass(frozen=True)
class Elementwise:
    reference: Callable
    domain: tuple = (-3, 3)  # where the gradient is tested
    ulp: float = 0.5
    absolute: float = 0  # also enough, for an op that must cancel near its zeros
    signed_zeros: bool = True  # False where NumPy's own answer depends on the processor


def rounded(reference, domain=(-3, 3)):
    return Elementwise(reference, domain, ulp=4)


def _power(a, b):
    if a.dtype.kind == "f":
        return np.power(*map(np.array, np.broadcast_arrays(a, b)))  # avoids NumPy's shortcuts

    def whole(base, exponent):
        if exponent < 0:
            return base ** (exponent % 2) if abs(base) == 1 else 0
        return pow(base, exponent, 2**32)

    return np.asarray(np.frompyfunc(whole, 2, 1)(a, b), np.int64).astype(np.int32)


def _next_float32(a, b):
    return np.nextafter(a.astype(np.float32), b.astype(np.float32))


POSITIVE, UNIT = (0.3, 3), (-0.9, 0.9)

ELEMENTWISE = {
    "StopGradient": Elementwise(lambda x: x),
    "Unmask": Elementwise(lambda x: x),
    "FloatBitsToInt": Elementwise(lambda x: x.astype(np.float32).view(np.int32)),
    "IntBitsToFloat": Elementwise(lambda x: x.astype(np.int32).view(np.float32)),
    "Equal": Elementwise(np.equal),
    "NotEqual": Elementwise(np.not_equal),
    "Less": Elementwise(np.less),
    "LessEqual": Elementwise(np.less_equal),
    "Greater": Elementwise(np.greater),
    "GreaterEqual": Elementwise(np.greater_equal),
    "IsNan": Elementwise(np.isnan),
    "IsInf": Elementwise(np.isinf),
    "IsFinite": Elementwise(np.isfinite),
    "Signbit": Elementwise(np.signbit),
    "LogicalAnd": Elementwise(np.logical_and),
    "LogicalOr": Elementwise(np.logical_or),
    "LogicalXor": Elementwise(np.logical_xor),
    "LogicalNot": Elementwise(np.logical_not),
    "BitwiseAnd": Elementwise(np.bitwise_and),
    "BitwiseOr": Elementwise(np.bitwise_or),
    "BitwiseXor": Elementwise(np.bitwise_xor),
    "BitwiseNot": Elementwise(np.invert),
    "LeftShift": Elementwise(np.left_shift),
    "RightShift": Elementwise(np.right_shift),
    "Sign": Elementwise(np.sign),
    "Abs": Elementwise(np.abs),
    "CopySign": Elementwise(np.copysign),
    "Maximum": Elementwise(np.maximum, signed_zeros=False),
    "Minimum": Elementwise(np.minimum, signed_zeros=False),
    "ClipByValue": Elementwise(np.clip, signed_zeros=False),
    "Relu": Elementwise(lambda x: np.maximum(x, 0), signed_zeros=False),
    "Floor": Elementwise(np.floor),
    "Ceil": Elementwise(np.ceil),
    "Trunc": Elementwise(np.trunc),
    "Round": Elementwise(np.round),
    "FloorDiv": rounded(np.floor_divide),
    "Mod": Elementwise(np.remainder),
    "NextAfter": Elementwise(_next_float32),
    "Add": Elementwise(np.add),
    "Sub": Elementwise(np.subtract),
    "Multiply": Elementwise(np.multiply),
    "Neg": Elementwise(np.negative),
    "Square": Elementwise(np.square),
    "RealDiv": rounded(np.divide, POSITIVE),
    "Reciprocal": rounded(np.reciprocal, POSITIVE),
    "OneMinusSquare": rounded(lambda x: 1 - x * x),
    "Sqrt": rounded(np.sqrt, POSITIVE),
    "Rsqrt": rounded(lambda x: 1 / np.sqrt(x), POSITIVE),
    "Cbrt": rounded(np.cbrt, (-3, -0.3)),
    "Hypot": rounded(np.hypot),
    "Pow": rounded(_power, (0.3, 2)),
    "Powr": rounded(lambda a, b: np.where(a < 0, np.nan, _power(a, b)), (0.3, 2)),
    "Exp": rounded(np.exp),
    "Exp2": rounded(np.exp2),
    "Expm1": rounded(np.expm1),
    "Log": rounded(np.log, POSITIVE),
    "Log1p": rounded(np.log1p, (-0.7, 3)),
    "Log2": rounded(np.log2, POSITIVE),
    "Log10": rounded(np.log10, POSITIVE),
    "LogAddExp": Elementwise(np.logaddexp, ulp=4, absolute=2**-23),
    "Sin": rounded(np.sin),
    "Cos": rounded(np.cos),
    "Tan": rounded(np.tan, (-1.3, 1.3)),
    "Asin": rounded(np.arcsin, UNIT),
    "Acos": rounded(np.arccos, UNIT),
    "Atan": rounded(np.arctan),
    "Atan2": rounded(np.arctan2),
    "Sinh": rounded(np.sinh),
    "Cosh": rounded(np.cosh),
    "Tanh": rounded(np.tanh),
    "Sech2": Elementwise(lambda x: np.cosh(x) ** -2, ulp=16),  # a slope, with a slope's bound
    "Asinh": rounded(np.arcsinh),
    "Acosh": rounded(np.arccosh, (1.2, 4)),
    "Atanh": rounded(np.arctanh, UNIT),
    "Sigmoid": rounded(special.expit),
    "Softplus": rounded(lambda x: np.logaddexp(x, 0)),
    "Erf": rounded(special.erf),
    "Erfc": rounded(special.erfc),
    "Gaussian": rounded(lambda x: np.exp(-x * x)),
    "NormalCdf": rounded(special.ndtr),
    "NormalPdf": rounded(lambda x: np.exp(-x * x / 2) / np.sqrt(2 * np.pi)),
}


@dataclass(frozen=True)
class Structural:
    """`inputs` holds a shape where the test is to make up values, and an array where it is not."""

    op: str
    reference: Callable
    inputs: tuple
    attrs: dict = field(default_factory=dict)


def case(op, reference, *inputs, **attrs):
    return Structural(op, reference, inputs, attrs)


def _embedded(x):
    result = np.zeros((5, 4), x.dtype)
    result[1:5:2, 3:0:-1] = x
    return result


def _scattered(updates, indices):
    totals = np.zeros((2, 4, 2), updates.dtype)
    for batch, row in np.ndindex(indices.shape):
        totals[batch, indices[batch, row]] += updates[batch, row]
    return totals


def _taps():
    """Each patch and tap of WINDOWS that lies inside the image, with its position there."""
    return [(p, t, at) for p, t in np.ndindex(3, 2) if 0 <= (at := 2 * p + 2 * t - 1) < 5]


def _patches(x):
    result = np.zeros((2, 3, 2, 2), x.dtype)
    for patch, tap, at in _taps():
        result[:, patch, tap] = x[:, at]
    return result


def _added_patches(x):
    result = np.zeros((2, 5, 2), x.dtype)
    for patch, tap, at in _taps():
        result[:, at] += x[:, patch, tap]
    return result


INDICES = np.int32([[3, 0, 3], [1, 1, 2]])
CHOICES = np.array([[True], [False]])
WINDOWS = {
    "sizes": (5,),
    "counts": (3,),
    "window": (2,),
    "strides": (2,),
    "dilations": (2,),
    "before": (1,),
}
WINDOW = {"starts": (1, 3), "steps": (2, -1)}

STRUCTURAL = [
    case("Select", np.where, CHOICES, (3,), (2, 3)),
    case("Cast", lambda x: x.astype(np.int32), (2, 3), dtype="int32"),
    case("Cast", lambda x: x != 0, (2, 3), dtype="bool"),
    case("Cast", lambda x: x.astype(np.float64), (2, 3), dtype="float32"),
    case("Range", lambda: np.arange(7), size=7),
    case("Reshape", lambda x: x.reshape(3, 2), (2, 3), shape=(3, 2)),
    case("BroadcastTo", lambda x: np.broadcast_to(x, (2, 3, 4)), (3, 1), shape=(2, 3, 4)),
    case("Transpose", lambda x: x.transpose(1, 2, 0), (2, 3, 4), axes=(1, 2, 0)),
    case("Slice", lambda x: x[1:5:2, 3:0:-1], (5, 4), shape=(2, 3), **WINDOW),
    case("PadV2", _embedded, (2, 3), shape=(5, 4), **WINDOW),
    case("Concat", lambda *xs: np.concatenate(xs, 1), (2, 1), (2, 0), (2, 3), axis=1),
    case("GatherV2", lambda x, i: np.take_along_axis(x, i[..., None], 1), (2, 4, 2), INDICES),
    case("ScatterAdd", _scattered, (2, 3, 2), INDICES, size=4),
    case("Sum", lambda x: x.sum((0, 2)), (2, 3, 4), axis=(0, 2)),
    case("Sum", lambda x: x.sum(1, keepdims=True), (2, 3), axis=1, keepdims=True),
    case("Prod", lambda x: x.prod((0, 2)), (2, 3, 2), axis=(0, 2)),
    case("Max", lambda x: x.max(0), (4, 3), axis=0),
    case("Min", lambda x: x.min(keepdims=True), (2, 3), keepdims=True),
    case("Cumsum", lambda x: x.cumsum(0), (5, 2), axis=0),
    case("Cumprod", lambda x: x.cumprod(1), (2, 5), axis=1),
    case("BatchMatMul", np.matmul, (2, 1, 2, 3), (2, 3, 2)),
    case("ArgSort", lambda x: np.argsort(x, 0, stable=True), (9, 2), axis=0),
    case("Patches", _patches, (2, 5, 2), **WINDOWS),
    case("AddPatches", _added_patches, (2, 3, 2, 2), **WINDOWS),
]

# tests/ops/test_complex.py has their gradients.
COMPLEX_ONLY = {"Imag": np.imag, "Conj": np.conj}
MAKING_COMPLEX = {"Complex", "FFT"}

# What these do is up to the user's function. tests/transforms/control/ has their tests.
CONTROL = {"Scan", "While", "Cond", "Checkpoint", "CustomGradient", "Opaque"}
# These need matrices of their own kinds. tests/ops/linalg/ has their tests.
FACTORIZING = {
    "Cholesky",
    "Cofactors",
    "Det",
    "Slogdet",
    "Solve",
    "TriangularMatMul",
    "TriangularSolve",
}
CPU_ONLY = {"Eig", "Eigh", "Pinv", "Qr", "Svd"}
# These have poles, zeros and parameters of their own. tests/ops/special/ has their tests.
SPECIAL = {
    *("Tgamma", "Lgamma", "Digamma", "Polygamma", "Gammainc", "Gammaincc", "Betainc", "Betaincc"),
    *("Erfcx", "ErfcxDecay", "LogNdtr", "Erfinv", "Ndtri"),
    *(f"Bessel{kind}{order}" for kind in "JYIK" for order in ("0", "1")),
    *(f"Bessel{kind}{order}e" for kind in "IK" for order in ("0", "1")),
}
BUILT_IN = {
    name: op
    for name, op in op_table.items()
    if name not in CONTROL | FACTORIZING | CPU_ONLY | SPECIAL
}
