"""Rounding, and division that rounds."""

from workbench.core.dispatch import apply, promoted
from workbench.core.dtypes import NUMBERS, REAL_FLOATS, REALS, is_float
from workbench.core.tensor import Tensor, TensorLike
from workbench.ops.declare import elementwise, gradient
from workbench.ops.elementwise.logic import signbit, where
from workbench.ops.elementwise.piecewise import sign

__all__ = ["ceil", "floor", "floor_divide", "nextafter", "remainder", "round", "trunc"]


@elementwise("Floor", REALS, traits=["discontinuous"], grad=lambda dy: None)
def floor(x: TensorLike, /) -> Tensor:
    """The largest integer that is not above each element.

    >>> wb.floor([-1.5, 1.5])
    Tensor([-2.,  1.], dtype=float32)
    """
    return apply("Floor", x)


@elementwise("Ceil", REALS, traits=["discontinuous"], grad=lambda dy: None)
def ceil(x: TensorLike, /) -> Tensor:
    """The smallest integer that is not below each element.

    >>> wb.ceil([-1.5, 1.5])
    Tensor([-1.,  2.], dtype=float32)
    """
    return apply("Ceil", x)


@elementwise("Trunc", REALS, traits=["discontinuous"], grad=lambda dy: None)
def trunc(x: TensorLike, /) -> Tensor:
    """Each element rounded toward zero.

    >>> wb.trunc([-1.5, 1.5])
    Tensor([-1.,  1.], dtype=float32)
    """
    return apply("Trunc", x)


@elementwise("Round", NUMBERS, traits=["discontinuous"], grad=lambda dy: None)
def round(x: TensorLike, /) -> Tensor:
    """The nearest integer; a half goes to the even neighbour.

    >>> wb.round([0.5, 1.5, 2.6])
    Tensor([0., 2., 3.], dtype=float32)
    """
    return apply("Round", x)


def round_half_away(x: Tensor) -> Tensor:
    """C's round. Not floor(x + 0.5), whose sum is itself rounded."""
    whole = trunc(x)
    return where(abs(x - whole) == 0.5, whole + sign(x), round(x))


@elementwise("FloorDiv", REALS, symbol="//", traits=["discontinuous", "division"])
def floor_divide(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """x1 / x2, rounded down.

    >>> wb.floor_divide([7, -7], 3)
    Tensor([ 2, -3], dtype=int32)
    """
    return apply("FloorDiv", x1, x2)


gradient("FloorDiv", lambda dy: {"a": lambda: None, "b": lambda: None})


@elementwise("Mod", REALS, symbol="%", traits=["discontinuous", "division"])
def remainder(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """What floor division leaves; it has the sign of x2.

    >>> wb.remainder([7, -7], 3)
    Tensor([1, 2], dtype=int32)
    """
    return apply("Mod", x1, x2)


gradient("Mod", lambda dy, a, b: {"a": lambda: dy, "b": lambda: -dy * floor_divide(a, b)})


def truncated_quotient(x1: TensorLike, x2: TensorLike) -> Tensor:
    """C's division of integers. It takes no absolute value, which the lowest integer lacks."""
    a, b = promoted("FloorDiv", [x1, x2], REALS)
    quotient, is_below = a // b, ((a < 0) != (b < 0)) & (a % b != 0)
    return where(is_below, quotient + 1, quotient)


def truncated_remainder(x1: TensorLike, x2: TensorLike) -> Tensor:
    """C's fmod, which has the sign of x1."""
    a, b = promoted("Mod", [x1, x2], REALS)
    if not is_float(a.dtype):
        return where(b == 0, 0, a - truncated_quotient(a, b) * b)
    negative = signbit(a)
    size = remainder(where(negative, -a, a), abs(b))
    return where(negative, -size, size)


@elementwise("NextAfter", REAL_FLOATS)
def nextafter(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """The float next to x1, in the direction of x2.

    >>> wb.nextafter(1.0, 2.0)
    Tensor(1.0000001, dtype=float32)
    """
    return apply("NextAfter", x1, x2)


gradient("NextAfter", lambda dy: {"a": lambda: dy, "b": lambda: None})
