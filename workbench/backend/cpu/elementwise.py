"""Elementwise kernels. A bare ufunc is the fastest kind: `jit` can give it scratch memory."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from workbench.backend.cpu.backend import kernel
from workbench.backend.cpu.factories import ArrayKernel
from workbench.backend.cpu.structural import at_least_float32
from workbench.core.devices import Array
from workbench.core.dtypes import (
    COMPLEX64,
    DType,
    is_complex,
    is_float,
    is_half,
    is_integer,
    kind_of,
    promote_pair,
)
from workbench.core.registry import get_op

_BRANCH_FREE_FROM = 8192


def _elementwise(name: str, function: Callable[..., Any]) -> None:
    op = get_op(name)
    kernel(name, ArrayKernel(function, tuple(op.inputs), op.dtype))


def _in_steps(name: str, function: Callable[[Array], Array]) -> None:
    """A unary kernel of several steps, which half precision would round or overflow between."""
    _elementwise(name, lambda x: function(at_least_float32(x)))


def _from_numpy(*names: str) -> None:
    """Ops that are NumPy's function of the same name: Sin is `np.sin`."""
    for name in names:
        _elementwise(name, getattr(np, name.lower()))


def _scipy(name: str) -> Callable[[Array], Array]:
    def special(x: Array) -> Array:
        import scipy.special  # slow to import, and few formulas need it

        return getattr(scipy.special, name)(x)

    return special


def _in_float64(function: Callable[[Array], Array]) -> Callable[[Array], Array]:
    return lambda x: function(x.astype(np.float64))


# casting
def _cast(x: Array, *, dtype: DType) -> Array:
    if is_complex(x.dtype) and kind_of(dtype) not in "bc":
        x = x.real
    if not is_float(x.dtype) or not is_integer(dtype):
        return x.astype(dtype)
    # NumPy leaves these to the processor; every backend of ours saturates.
    bounds, wide = np.iinfo(dtype), x.astype(np.float64)
    inside = np.where(np.isnan(x), 0, x).astype(dtype)
    return np.where(
        wide >= bounds.max, bounds.max, np.where(wide <= bounds.min, bounds.min, inside)
    )


kernel("Cast", _cast)
_elementwise("FloatBitsToInt", lambda x: x.astype(np.float32).view(np.int32))
_elementwise("IntBitsToFloat", lambda x: x.astype(np.int32).view(np.float32))
_elementwise("StopGradient", lambda x: x)
_elementwise("Unmask", lambda x: x)

# logic
_from_numpy("Less", "Greater", "IsNan", "IsInf", "IsFinite", "Signbit")
_elementwise("Equal", lambda a, b: a == b)
_elementwise("NotEqual", np.not_equal)
_elementwise("LessEqual", np.less_equal)
_elementwise("GreaterEqual", np.greater_equal)
_elementwise("LogicalAnd", np.logical_and)
_elementwise("LogicalOr", np.logical_or)
_elementwise("LogicalXor", np.logical_xor)
_elementwise("LogicalNot", np.logical_not)
_elementwise("BitwiseAnd", np.bitwise_and)
_elementwise("BitwiseOr", np.bitwise_or)
_elementwise("BitwiseXor", np.bitwise_xor)
_elementwise("BitwiseNot", np.invert)
_elementwise("LeftShift", np.left_shift)
_elementwise("RightShift", np.right_shift)


def _select(condition: Array, a: Array, b: Array) -> Array:
    """np.where branches at each element, and mispredicts. Arithmetic on the bits never does."""
    if condition.size < _BRANCH_FREE_FROM or not is_float(a.dtype):
        return np.where(condition, a, b)
    x, y = (side.view(f"u{a.itemsize}") for side in (a, b))
    if not y.ndim and not y:
        return (x * condition).view(a.dtype)
    if not x.ndim and not x:
        return (y * ~condition).view(a.dtype)
    return (y ^ (x ^ y) * condition).view(a.dtype)


_elementwise("Select", _select)

# rounding
_from_numpy("Floor", "Ceil", "Trunc", "Round", "Mod", "NextAfter")
_elementwise("FloorDiv", np.floor_divide)

# arithmetic
_from_numpy("Add", "Multiply", "Square", "Sqrt", "Cbrt", "Hypot")
_elementwise("Sub", np.subtract)
_elementwise("RealDiv", np.divide)
_elementwise("Neg", np.negative)
_elementwise("Reciprocal", lambda x: 1 / x)
_in_steps("OneMinusSquare", lambda x: (1 - x) * (1 + x))
_in_steps("Rsqrt", lambda x: 1 / np.sqrt(x))

# kinks
_from_numpy("Sign", "Abs", "CopySign", "Maximum", "Minimum")
_elementwise("ClipByValue", lambda x, lo, hi: np.minimum(np.maximum(x, lo), hi))
_elementwise("Relu", lambda x: np.maximum(x, 0))


# exponential
def _pow(a: Array, b: Array) -> Array:
    if kind_of(a.dtype) == "i":
        # NumPy raises at a negative exponent, which a shader cannot. Both drop the fraction.
        return np.where((b < 0) & (np.abs(a) != 1), 0, np.power(a, np.where(b < 0, b & 1, b)))
    if is_float(a.dtype) and b.ndim == 0 and not is_half(a.dtype):
        if b == 3:
            return a * a * a
        if b == 4:
            return np.square(a * a)
        if b == 0.5:  # NumPy would take sqrt, which differs from pow at -0.0 and -inf
            return np.where(a == -np.inf, np.inf, np.sqrt(a) + 0)
    return np.power(a, b)


_from_numpy("Exp", "Exp2", "Expm1", "Log", "Log1p", "Log2", "Log10", "LogAddExp")
_elementwise("Pow", _pow)
_elementwise("Powr", lambda a, b: np.where(a < 0, a.dtype.type(np.nan), _pow(a, b)))

# trigonometric
_from_numpy("Sin", "Cos", "Tan", "Asin", "Acos", "Atan", "Atan2")


# hyperbolic
def _sech2(x: Array) -> Array:
    if is_complex(x.dtype):  # where dividing by an infinity gives NaN
        decay = np.exp(np.where(x.real < 0, x, -x))
        return np.square(2 * decay / (1 + decay * decay))
    growth = np.exp(x)  # without AVX-512, np.cosh takes four times as long
    return np.square(2 / (growth + np.reciprocal(growth)))


_from_numpy("Sinh", "Cosh", "Tanh", "Asinh", "Acosh", "Atanh")
_in_steps("Sech2", _sech2)


# complex numbers
def _complex(a: Array, b: Array) -> Array:
    result = np.empty(np.broadcast_shapes(a.shape, b.shape), promote_pair(a.dtype, COMPLEX64))
    result.real, result.imag = a, b
    return result


_from_numpy("Imag", "Conj")
kernel("Complex", _complex)

# special
_in_steps("Sigmoid", lambda x: 1 / (1 + np.exp(-x)))
_in_steps("Softplus", lambda x: np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x))))
_elementwise("Erf", _scipy("erf"))
_elementwise("Erfc", _scipy("erfc"))
_elementwise("NormalCdf", _scipy("ndtr"))
_elementwise("Gaussian", _in_float64(lambda x: np.exp(-x * x)))
_elementwise("NormalPdf", _in_float64(lambda x: np.exp(-0.5 * x * x) / math.sqrt(2 * math.pi)))
