"""Composites that are reached only through NumPy's names, with NumPy's parameters."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from workbench.core import dtypes, shapes
from workbench.core.convert import as_tensor, device_of
from workbench.core.dispatch import cast, composite, promoted
from workbench.core.dtypes import is_complex, is_float, is_inexact
from workbench.core.errors import ShapeError, about
from workbench.core.shapes import Axes
from workbench.core.tensor import Tensor
from workbench.ops.creation import zeros_like
from workbench.ops.elementwise.casting import as_float, at_least_single
from workbench.ops.elementwise.complex_parts import from_parts, imag, real
from workbench.ops.elementwise.logic import isfinite, isnan, where
from workbench.ops.elementwise.piecewise import abs, clip
from workbench.ops.elementwise.rounding import round
from workbench.ops.indexing.searching import searchsorted
from workbench.ops.indexing.sorting import sort
from workbench.ops.inspection import finfo
from workbench.ops.numpy_compat.aliases import with_rank
from workbench.ops.reduction import reductions, statistics
from workbench.ops.reduction.reductions import kept_shape, mean, sum
from workbench.ops.shape.manipulation import moveaxis
from workbench.ops.shape.shaping import broadcast_to, reshape


@composite("Average", "np")
def average(
    a: Any,
    axis: Axes = None,
    weights: Any = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Any:
    x, w = promoted("Average", [a, 1 if weights is None else weights], dtypes.FLOATS)
    axes = shapes.many_axes("Average", axis, x.shape)
    if weights is not None and w.shape != x.shape:
        if axis is None or w.shape != tuple(x.shape[index] for index in axes):
            raise ShapeError(about("Average", f"cannot weigh shape {x.shape} by {w.shape}"))
        w = moveaxis(reshape(w, (*w.shape, *(1,) * (x.ndim - w.ndim))), range(w.ndim), axes)
    w = at_least_single(w)
    total = sum(broadcast_to(w, x.shape), axes, keepdims=keepdims)
    result = cast(sum(x * w, axes, keepdims=keepdims) / total, x.dtype)
    return (result, cast(total, x.dtype)) if returned else result


@composite("Median", "np")
def median(a: Any, axis: Axes, keepdims: bool) -> Tensor:
    x = as_float(a)
    axes = shapes.many_axes("Median", axis, x.shape)
    count = math.prod(x.shape[index] for index in axes)
    if not count:
        return mean(x, axes, keepdims=keepdims)
    moved = moveaxis(x, axes, range(len(axes)))
    ordered = sort(reshape(moved, (count, *moved.shape[len(axes) :])), 0)
    middle = mean(ordered[(count - 1) // 2 : count // 2 + 1], 0)
    result = where(isnan(ordered[-1]), ordered[-1], middle)
    return reshape(result, kept_shape(x.shape, axes)) if keepdims else result


def ignoring_nan(fold: Callable[..., Tensor], neutral: float) -> Callable[..., Tensor]:
    def extreme(a: Any, axis: Axes, keepdims: bool) -> Tensor:
        x = as_tensor(a)
        if not is_float(x.dtype):
            return fold(x, axis, keepdims=keepdims)
        result = fold(where(isnan(x), neutral, x), axis, keepdims=keepdims)
        return where(statistics.all(isnan(x), axis, keepdims=keepdims), math.nan, result)

    return extreme


def nanmean(x: Tensor, axis: Axes, keepdims: bool) -> Tensor:
    x = as_float(x)
    present = ~isnan(x)
    total = sum(where(present, at_least_single(x), 0), axis, keepdims=keepdims)
    return cast(total / sum(present, axis, keepdims=keepdims), x.dtype)


def peak_to_peak(a: Any, axis: Axes, keepdims: bool) -> Tensor:
    return reductions.max(a, axis, keepdims=keepdims) - reductions.min(a, axis, keepdims=keepdims)


@composite("Trapezoid", "np")
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Tensor:
    heights, widths = promoted("Trapezoid", [y, dx if x is None else x], dtypes.FLOATS)
    if x is not None:
        widths = statistics.diff(widths, axis=0 if widths.ndim == 1 else axis)
    if widths.ndim > 1:
        widths = moveaxis(with_rank(widths, heights.ndim), axis, -1)
    heights = moveaxis(heights, axis, -1)
    return sum(widths * (heights[..., 1:] + heights[..., :-1]), -1) / 2


def round_to(a: Any, decimals: int = 0, out: None = None) -> Tensor:
    x = as_tensor(a)
    if decimals == 0 or (decimals > 0 and not is_inexact(x.dtype)):
        return round(x)
    if not is_inexact(x.dtype):  # in integers, which a float32 could not hold
        unit = 10**-decimals
        units, rest = x // unit, x % unit
        up = (rest > unit // 2) | ((rest == unit // 2) & (units % 2 == 1))
        return (units + cast(up, x.dtype)) * unit
    if decimals > 0:
        return round(x * 10.0**decimals) / 10.0**decimals
    return round(x / 10.0**-decimals) * 10.0**-decimals


@composite("IsClose", "np")
def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Tensor:
    x, y = promoted("IsClose", [a, b], dtypes.NUMBERS)
    gap = x - y if is_inexact(x.dtype) else _integer_gap(x, y)
    close = ((abs(gap) <= abs(as_float(y)) * rtol + atol) & isfinite(y)) | (x == y)
    return close | (isnan(x) & isnan(y)) if equal_nan else close


def _integer_gap(x: Tensor, y: Tensor) -> Tensor:
    """Exact where the two are near, and without wrapping around where they are far apart."""
    return where((x < 0) == (y < 0), where(x > y, x - y, y - x), as_float(x) - as_float(y))


def nan_to_num(
    x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Tensor:
    x = as_tensor(x)
    if not copy:
        raise ValueError(about("np.nan_to_num", "cannot change a tensor; leave out copy=False"))
    if is_complex(x.dtype):
        parts = [nan_to_num(part, True, nan, posinf, neginf) for part in (real(x), imag(x))]
        return from_parts(*parts)
    if not is_float(x.dtype):
        return x
    largest = finfo(x).max
    result = where(x == math.inf, largest if posinf is None else posinf, x)
    result = where(x == -math.inf, -largest if neginf is None else neginf, result)
    return cast(where(isnan(x), nan, result), x.dtype)


@composite("Polyval", "np")
def polyval(p: Any, x: Any) -> Tensor:
    x, *coefficients = promoted("Polyval", [x, *p])
    result = zeros_like(x)
    for coefficient in coefficients:
        result = result * x + coefficient
    return result


def select(condlist: Sequence[Any], choicelist: Sequence[Any], default: Any = 0) -> Tensor:
    if len(condlist) != len(choicelist) or not len(condlist):
        raise ShapeError(about("np.select", "needs one choice for each of one or more conditions"))
    device = device_of([*condlist, *choicelist, default])
    result, *choices = promoted("Select", [default, *choicelist], device=device)
    for condition, choice in zip(reversed(condlist), reversed(choices), strict=True):
        result = where(condition, choice, result)
    return result


@composite("Interp", "np")
def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Tensor:
    x, knots, values = promoted("Interp", [x, xp, fp], dtypes.REAL_FLOATS)
    if knots.ndim != 1 or knots.shape != values.shape or not knots.size:
        problem = f"needs two vectors of one length, not shapes {knots.shape} and {values.shape}"
        raise ShapeError(about("Interp", problem))
    if knots.size == 1:
        inside = broadcast_to(values[0], x.shape)
    else:
        end = clip(searchsorted(knots, x, side="right"), 1, knots.size - 1)
        x0, x1, y0, y1 = knots[end - 1], knots[end], values[end - 1], values[end]
        inside = where(x1 == x0, y1, y0 + (y1 - y0) / (x1 - x0) * (x - x0))
    inside = where(x < knots[0], values[0] if left is None else left, inside)
    return where(x > knots[-1], values[-1] if right is None else right, inside)


@composite("Kron", "np")
def kron(a: Any, b: Any) -> Tensor:
    x, y = promoted("Kron", [a, b])
    x, y = with_rank(x, y.ndim), with_rank(y, x.ndim)
    blocks = reshape(x, [n for size in x.shape for n in (size, 1)])
    within = reshape(y, [n for size in y.shape for n in (1, size)])
    return reshape(blocks * within, [m * n for m, n in zip(x.shape, y.shape, strict=True)])
