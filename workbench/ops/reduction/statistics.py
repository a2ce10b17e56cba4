"""Summaries built on the reductions: truth, counts, spread and differences."""

import functools
import math
import operator
from collections.abc import Sequence
from typing import NamedTuple

from workbench.core import dtypes, shapes
from workbench.core.convert import as_tensor
from workbench.core.dispatch import apply, cast, composite, promoted
from workbench.core.dtypes import BOOL, finfo, is_complex, is_float
from workbench.core.errors import about
from workbench.core.shapes import Axes, Shape, with_axis
from workbench.core.state import state
from workbench.core.tensor import Tensor, TensorLike
from workbench.ops.elementwise.arithmetic import sqrt, square, subtract
from workbench.ops.elementwise.casting import as_float, at_least_single, stop_gradient
from workbench.ops.elementwise.complex_parts import imag, real
from workbench.ops.elementwise.exponential import exp2, log2
from workbench.ops.elementwise.logic import where
from workbench.ops.elementwise.piecewise import abs, clip
from workbench.ops.elementwise.rounding import round
from workbench.ops.reduction import reductions
from workbench.ops.reduction.reductions import mean, sum
from workbench.ops.shape.shaping import at_least_one, broadcast_to, concat, reshape, slice_axis

__all__ = ["add_n", "all", "any", "count_nonzero", "diff", "squared_difference", "std", "var"]


@composite("CountNonzero")
def count_nonzero(x: TensorLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """How many elements are not zero.

    >>> wb.count_nonzero([0.0, 2.0, np.nan])
    Tensor(2, dtype=int32)
    """
    return sum(cast(as_tensor(x), BOOL), axis, keepdims=keepdims)


@composite("Any")
def any(x: TensorLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """Whether some element is true.

    >>> wb.any([[True, False], [False, False]], axis=1)
    Tensor([ True, False], dtype=bool)
    """
    x = cast(as_tensor(x), BOOL)
    return cast(apply("Max" if x.size else "Sum", x, axis=axis, keepdims=keepdims), BOOL)


@composite("All")
def all(x: TensorLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """Whether every element is true.

    >>> wb.all([[True, False], [True, True]], axis=1)
    Tensor([False,  True], dtype=bool)
    """
    x = cast(as_tensor(x), BOOL)
    return cast(apply("Min" if x.size else "Prod", x, axis=axis, keepdims=keepdims), BOOL)


def squared_magnitude(x: Tensor) -> Tensor:
    return square(real(x)) + square(imag(x)) if is_complex(x.dtype) else square(x)


def root_of_squares(total: Tensor) -> Tensor:
    """The square root, with the gradient that a norm has at 0: none."""
    zero = total == 0
    return where(zero, 0, sqrt(where(zero, 1, total)))


def largest(sizes: Tensor, axes: Axes) -> Tensor:
    return (reductions.max if sizes.size else sum)(sizes, axes, keepdims=True)


def scale_for_squares(x: Tensor, axes: Shape, *, small_too: bool = True) -> Tensor:
    """A power of two, which divides x without rounding. It is 1 unless x^2 is near an end."""
    room = finfo(x.dtype).maxexp
    sizes = largest(abs(stop_gradient(x)), axes)
    exponent = clip(round(log2(sizes)), -room if small_too else 0, room)
    return exp2(exponent - clip(exponent, -room // 4, room // 4))


class Deviations(NamedTuple):
    """x less its mean, in a unit that makes it safe to square. None is a unit of 1."""

    values: Tensor
    squares: Tensor  # their sum, with the axes kept
    unit: Tensor | None


def deviations(x: Tensor, axes: Shape, *, small_too: bool) -> Deviations:
    count = math.prod(x.shape[axis] for axis in axes)
    held = stop_gradient(x)
    # Where the values can be read, the scaling is left out unless they turn out to need it.
    if held.traced_by is None and state.staging is None and x.device == "cpu" and x.size:
        plain = _centered(x, held, axes)
        squares = sum(squared_magnitude(plain), axes, keepdims=True)
        sizes, bound = squares.peek(), 2.0 ** (finfo(x.dtype).maxexp // 3)
        if sizes.max() < count * bound and not (small_too and sizes.min() < count / bound):
            return Deviations(plain, squares, None)
    # Room for the sums, and for a difference of opposite signs.
    shrink = 2.0 ** -(2 * count).bit_length()
    x = x * shrink
    x = _centered(x, stop_gradient(x), axes)
    scale = scale_for_squares(x, axes, small_too=small_too)
    x = x / (scale * shrink)
    return Deviations(x, sum(squared_magnitude(x), axes, keepdims=True), scale)


def _centered(x: Tensor, held: Tensor, axes: Shape) -> Tensor:
    # A mean that is large beside the spread is rounded coarsely; the second pass takes the rest.
    x = x - mean(held, axes, keepdims=True)
    return x - mean(x, axes, keepdims=True)


def _spread(op: str, x: Tensor, axis: Axes, correction: float, keepdims: bool) -> Tensor:
    axes, is_root = shapes.many_axes(op, axis, x.shape), op == "Std"
    freedom = math.prod(x.shape[index] for index in axes) - float(correction)
    _, squares, unit = deviations(at_least_single(x), axes, small_too=is_root)
    result = squares / (freedom if freedom > 0 else math.nan)
    if unit is None:  # and so no root is of 0
        result = sqrt(result) if is_root else result
    else:
        result = (root_of_squares(result) if is_root else result * unit) * unit
    if not keepdims:
        result = reshape(result, tuple(n for index, n in enumerate(x.shape) if index not in axes))
    return cast(result, x.dtype) if is_float(x.dtype) else result


@composite("Variance")
def var(
    x: TensorLike, /, axis: Axes = None, *, correction: float = 0.0, keepdims: bool = False
) -> Tensor:
    """The variance. The divisor is the count less `correction`, which NumPy calls ddof.

    >>> wb.var([1, 2, 3], correction=1)
    Tensor(1., dtype=float32)
    """
    return _spread("Variance", as_float(x), axis, correction, keepdims)


@composite("Std")
def std(
    x: TensorLike, /, axis: Axes = None, *, correction: float = 0.0, keepdims: bool = False
) -> Tensor:
    """The standard deviation. Where it is 0, so is its gradient.

    >>> wb.std([1, 5])
    Tensor(2., dtype=float32)
    """
    return _spread("Std", as_float(x), axis, correction, keepdims)


@composite("Diff")
def diff(
    x: TensorLike,
    /,
    n: int = 1,
    axis: int = -1,
    prepend: TensorLike | None = None,
    append: TensorLike | None = None,
) -> Tensor:
    """The differences between neighbours along an axis, taken n times.

    >>> wb.diff([1, 4, 9])
    Tensor([3, 5], dtype=int32)
    """
    if operator.index(n) < 0:
        raise ValueError(about("Diff", f"cannot take differences {n} times"))
    parts = promoted("Diff", [part for part in (prepend, x, append) if part is not None])
    x = parts[prepend is not None]
    axis = shapes.one_axis("Diff", axis, x.shape)
    if len(parts) > 1:
        edge = with_axis(x.shape, axis, 1)
        x = concat([part if part.shape else broadcast_to(part, edge) for part in parts], axis)
    for _ in range(min(n, x.shape[axis])):
        later, earlier = slice_axis(x, axis, slice(1, None)), slice_axis(x, axis, slice(-1))
        x = later != earlier if x.dtype == BOOL else later - earlier
    return x


@composite("SquaredDifference")
def squared_difference(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """(x1 - x2)^2.

    >>> wb.squared_difference([1, 5], 2)
    Tensor([1, 9], dtype=int32)
    """
    return square(subtract(x1, x2))


@composite("AddN")
def add_n(arrays: Sequence[TensorLike], /) -> Tensor:
    """The elementwise sum of several tensors.

    >>> wb.add_n([[1, 2], [3, 4], [5, 6]])
    Tensor([ 9, 12], dtype=int32)
    """
    return functools.reduce(operator.add, at_least_one("AddN", arrays, dtypes.NUMBERS))
