"""Ops that fold axes away."""

import math
from typing import Any

from workbench.core import dtypes, shapes
from workbench.core.dispatch import apply, cast, composite
from workbench.core.dtypes import Accepts, DType
from workbench.core.errors import ShapeError, about
from workbench.core.shapes import Axes, Shape
from workbench.core.tensor import Tensor, TensorLike
from workbench.ops.declare import gradient, primitive
from workbench.ops.elementwise.casting import as_float, at_least_single, for_accumulating
from workbench.ops.elementwise.logic import isnan, where
from workbench.ops.reduction.cumulative import products_before, reverse
from workbench.ops.shape.shaping import broadcast_to, permute_dims, reshape

__all__ = ["max", "mean", "min", "prod", "sum"]


def kept_shape(shape: Shape, axis: Shape) -> Shape:
    return tuple(1 if index in axis else size for index, size in enumerate(shape))


def _declare_reduction(name: str, accepts: Accepts, *, has_identity: bool, **facts: Any) -> None:
    def normalize(x: Tensor, *, axis: Axes = None, keepdims: bool = False) -> dict[str, Any]:
        axes = tuple(sorted(shapes.many_axes(name, axis, x.shape)))
        if not has_identity and any(x.shape[index] == 0 for index in axes):
            raise ShapeError(about(name, f"has no answer for an empty axis of shape {x.shape}"))
        return {"axis": axes, "keepdims": bool(keepdims)}

    def infer(x: Tensor, *, axis: Shape, keepdims: bool) -> tuple[Shape, DType]:
        dropped = tuple(size for index, size in enumerate(x.shape) if index not in axis)
        return kept_shape(x.shape, axis) if keepdims else dropped, x.dtype

    facts.update(accepts=accepts, public_name=f"wb.{name.lower()}")
    primitive(name, normalize=normalize, infer=infer, family="reduction", **facts)


def aligned(reduced: Tensor, shape: Shape, axis: Shape) -> Tensor:
    """A reduction's result, shaped to broadcast against its input."""
    return reshape(reduced, kept_shape(shape, axis)) if reduced.shape else reduced


def sum(
    x: TensorLike, /, axis: Axes = None, dtype: Any = None, *, keepdims: bool = False
) -> Tensor:
    """The sum over the given axes, or over all of them.

    >>> wb.sum([[1, 2], [3, 4]], axis=0)
    Tensor([4, 6], dtype=int32)
    """
    return apply("Sum", for_accumulating(x, dtype), axis=axis, keepdims=keepdims)


_declare_reduction("Sum", dtypes.NUMBERS, has_identity=True, traits=["accumulates", "additive"])
gradient(
    "Sum",
    lambda dy, x, *, axis, keepdims: {
        "x": lambda: broadcast_to(aligned(dy, x.shape, axis), x.shape)
    },
)


@composite("Mean")
def mean(x: TensorLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """The mean over the given axes, or over all of them.

    >>> wb.mean([1, 2])
    Tensor(1.5, dtype=float32)
    """
    x = as_float(x)
    count = math.prod(x.shape[index] for index in shapes.many_axes("Mean", axis, x.shape))
    return cast(sum(at_least_single(x), axis, keepdims=keepdims) / count, x.dtype)


def prod(
    x: TensorLike, /, axis: Axes = None, dtype: Any = None, *, keepdims: bool = False
) -> Tensor:
    """The product over the given axes, or over all of them. Its gradient holds at zeros.

    >>> wb.grad(wb.prod)(wb.asarray([4.0, 0.0, 5.0]))
    Tensor([ 0., 20.,  0.], dtype=float32)
    """
    return apply("Prod", for_accumulating(x, dtype), axis=axis, keepdims=keepdims)


def _products_of_others(x: Tensor, axis: Shape) -> Tensor:
    order = [*(index for index in range(x.ndim) if index not in axis), *axis]
    moved, last = permute_dims(x, order), x.ndim - len(axis)
    rows = reshape(moved, (*moved.shape[:last], math.prod(moved.shape[last:])))
    before, after = (
        products_before(apply("Cumprod", row, axis=last), last)
        for row in (rows, reverse(rows, last))
    )
    others = reshape(before * reverse(after, last), moved.shape)
    return permute_dims(others, [order.index(index) for index in range(x.ndim)])


_declare_reduction("Prod", dtypes.NUMBERS, has_identity=True)
gradient(
    "Prod",
    lambda dy, x, *, axis, keepdims: {
        "x": lambda: aligned(dy, x.shape, axis) * _products_of_others(x, axis)
    },
)


def max(x: TensorLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """The largest element, or NaN if there is one. Tied elements share the gradient equally.

    >>> wb.grad(wb.max)(wb.asarray([3.0, 1.0, 3.0]))
    Tensor([0.5, 0. , 0.5], dtype=float32)
    """
    return apply("Max", x, axis=axis, keepdims=keepdims)


def min(x: TensorLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """The smallest element, or NaN if there is one. Tied elements share the gradient equally.

    >>> wb.min([[1, 5], [3, 2]], axis=1)
    Tensor([1, 2], dtype=int32)
    """
    return apply("Min", x, axis=axis, keepdims=keepdims)


def _to_extremes(
    dy: Tensor, x: Tensor, y: Tensor, *, axis: Shape, keepdims: bool
) -> dict[str, Any]:
    def shared() -> Tensor:
        hits = (x == aligned(y, x.shape, axis)) | isnan(x)
        count = sum(hits, axis, dtypes.promote_pair(dy.dtype, dtypes.FLOAT32), keepdims=True)
        return where(hits, cast(aligned(dy, x.shape, axis) / count, dy.dtype), 0)

    return {"x": shared}


for _name in ("Max", "Min"):
    _declare_reduction(_name, dtypes.ORDERED, has_identity=False)
    gradient(_name, _to_extremes)
