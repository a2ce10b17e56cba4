"""Exponentials, logarithms and powers."""

import math

from workbench.core.dispatch import apply, promoted
from workbench.core.dtypes import FLOATS, NUMBERS, REAL_FLOATS, finfo, is_complex
from workbench.core.tensor import Literal, Tensor, TensorLike
from workbench.ops.declare import elementwise, gradient
from workbench.ops.elementwise.arithmetic import square
from workbench.ops.elementwise.logic import isfinite, isinf, where
from workbench.ops.elementwise.special import sigmoid

__all__ = ["exp", "exp2", "expm1", "log", "log1p", "log2", "log10", "logaddexp", "pow"]


@elementwise("Exp", FLOATS, traits=["nonvanishing"], grad=lambda dy, y: dy * y)
def exp(x: TensorLike, /) -> Tensor:
    """e to the power x.

    >>> wb.exp([0.0, -np.inf])
    Tensor([1., 0.], dtype=float32)
    """
    return apply("Exp", x)


@elementwise("Exp2", FLOATS, traits=["nonvanishing"], grad=lambda dy, y: dy * math.log(2) * y)
def exp2(x: TensorLike, /) -> Tensor:
    """2 to the power x.

    >>> wb.exp2(3.0)
    Tensor(8., dtype=float32)
    """
    return apply("Exp2", x)


# Not y + 1, which cancels in the left tail.
@elementwise("Expm1", FLOATS, grad=lambda dy, x: dy * exp(x))
def expm1(x: TensorLike, /) -> Tensor:
    """exp(x) - 1, accurate near 0.

    >>> wb.expm1(1e-10)
    Tensor(1.e-10, dtype=float32)
    """
    result = apply("Expm1", x)
    if is_complex(result.dtype):  # NumPy's gives NaN at most infinities
        return where(apply("IsFinite", x), result, exp(x) - 1)
    return result


@elementwise("Log", FLOATS, domain=(0, math.inf), traits=["logarithm"], grad=lambda dy, x: dy / x)
def log(x: TensorLike, /) -> Tensor:
    """The natural logarithm.

    >>> wb.log([1.0, 0.0])
    Tensor([  0., -inf], dtype=float32)
    """
    return apply("Log", x)


@elementwise(
    "Log1p", FLOATS, domain=(-1, math.inf), traits=["logarithm"], grad=lambda dy, x: dy / (1 + x)
)
def log1p(x: TensorLike, /) -> Tensor:
    """log(1 + x), accurate near 0.

    >>> wb.log1p(1e-10)
    Tensor(1.e-10, dtype=float32)
    """
    return apply("Log1p", x)


@elementwise(
    "Log2",
    FLOATS,
    domain=(0, math.inf),
    traits=["logarithm"],
    grad=lambda dy, x: dy * math.log2(math.e) / x,
)
def log2(x: TensorLike, /) -> Tensor:
    """The logarithm to base 2.

    >>> wb.log2(8.0)
    Tensor(3., dtype=float32)
    """
    return apply("Log2", x)


@elementwise(
    "Log10",
    FLOATS,
    domain=(0, math.inf),
    traits=["logarithm"],
    grad=lambda dy, x: dy * math.log10(math.e) / x,
)
def log10(x: TensorLike, /) -> Tensor:
    """The logarithm to base 10.

    >>> wb.log10(1.0)
    Tensor(0., dtype=float32)
    """
    return apply("Log10", x)


@elementwise("LogAddExp", REAL_FLOATS, traits=["accumulates", "additive"])
def logaddexp(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """log(exp(x1) + exp(x2)), with no overflow on the way.

    >>> wb.logaddexp(1000.0, 0.0)
    Tensor(1000., dtype=float32)
    """
    return apply("LogAddExp", x1, x2)


def _lead(a: Tensor, b: Tensor) -> Tensor:
    """a - b, where equal infinities tie."""
    return where(isinf(a) & (a == b), 0, a - b)


gradient(
    "LogAddExp",
    lambda dy, a, b: {
        "a": lambda: dy * sigmoid(_lead(a, b)),
        "b": lambda: dy * sigmoid(-_lead(a, b)),
    },
)


@elementwise("Pow", NUMBERS, symbol="**", traits=["nonvanishing"])
def pow(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """x1 to the power x2.

    >>> wb.pow([-2.0, 0.0], [3, 0])
    Tensor([-8.,  1.], dtype=float32)
    """
    if type(x2) in (int, float) and x2 == 2:
        return square(x1 if type(x2) is int else promoted("Pow", [x1, x2], NUMBERS)[0])
    return apply("Pow", x1, x2)


def _derivative_in_base(a: Tensor, b: Tensor, y: Tensor) -> Tensor:
    if is_complex(y.dtype):
        return b * pow(a, where(b == 0, 0, b - 1))
    # b - 1 is exact from one half up to here. Elsewhere the power would magnify its rounding.
    last_exact = 2.0 ** (finfo(b.dtype).nmant + 1)
    if isinstance(b, Literal):
        if abs(b.value) < 1024 and (b.value * 1024).is_integer():
            power: float = b.value - 1
            return b if power in (-1, 0) else b * (a if power == 1 else pow(a, power))
        if 0.5 <= b.value <= last_exact:
            return b * pow(a, b - 1)
        if -math.inf < b.value < 0.5:
            # One power, not two. At 0 and infinity y / a tends to 1 / a; adding 0 unsigns a zero.
            return b * (y if b.value < 0 else where((a == 0) | isinf(a), 1, y)) / (a + 0)
    else:
        b = where(isinf(b) & (y == 0), 0, b)
    by_ratio = ((b < 0.5) | (b > last_exact)) & (a != 0) & isfinite(a)
    return where(by_ratio, b * y / a, b * pow(a, where(b == 0, 0, b - 1)))


def _derivative_in_exponent(a: Tensor, b: Tensor, y: Tensor) -> Tensor:
    if isinstance(a, Literal) and not is_complex(a.dtype) and 0 < a.value < math.inf:
        return y * math.log(a.value)
    # y log(a) tends to 0 wherever y does, though log(a) is infinite there.
    return y * log(where((y == 0) | ((a == 0) & (b == 0)), 1, a))


gradient(
    "Pow",
    lambda dy, a, b, y: {
        "a": lambda: dy * _derivative_in_base(a, b, y),
        "b": lambda: dy * _derivative_in_exponent(a, b, y),
    },
)


@elementwise("Powr", REAL_FLOATS, traits=["nonvanishing"], domain=(0, math.inf))
def powr(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """GLSL's pow: x1 to the power x2, and NaN for a negative x1, whatever x2 is."""
    return apply("Powr", x1, x2)


gradient(
    "Powr",
    lambda dy, a, b, y: {
        "a": lambda: dy * where(a < 0, y, _derivative_in_base(a, b, y)),
        "b": lambda: dy * _derivative_in_exponent(a, b, y),
    },
)
