"""Matrix products."""

import math

from workbench.core import dtypes, shapes
from workbench.core.convert import as_tensor
from workbench.core.dispatch import apply, promoted
from workbench.core.dtypes import DType
from workbench.core.errors import ShapeError, about
from workbench.core.registry import OpConfig, register_op
from workbench.core.shapes import Shape
from workbench.core.tensor import Tensor, TensorLike
from workbench.ops.declare import gradient
from workbench.ops.shaping import move_axis, reshape, with_rank_after_batch

__all__ = ["matmul", "matrix_transpose"]


def matrix_transpose(x: TensorLike, /) -> Tensor:
    """x with its last two axes swapped.

    >>> wb.matrix_transpose([[1, 2]])
    Tensor([[1],
            [2]], dtype=int32)
    """
    x = as_tensor(x)
    if x.ndim < 2:
        raise ShapeError(about("Transpose", f"needs a matrix, not shape {x.shape}"))
    return move_axis(x, -1, -2)


def matmul(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """The matrix product. Leading axes broadcast, and a vector counts as a row or a column.

    >>> wb.matmul([[1, 2], [3, 4]], [1, 1])
    Tensor([3, 7], dtype=int32)
    """
    a, b = promoted("BatchMatMul", [x1, x2], dtypes.NUMBERS)
    if not a.shape or not b.shape or a.shape[-1] != b.shape[-min(b.ndim, 2)]:
        raise _mismatch(a, b)
    rows, columns = a.shape[-2:-1], b.shape[-1:] if b.ndim > 1 else ()
    batch = shapes.broadcast("BatchMatMul", [a.shape[:-2], b.shape[:-2]])
    depth = a.shape[-1]
    if math.prod(b.shape[:-2]) == 1:  # one tall product, whose gradient needs no sum
        a = reshape(a, (math.prod(a.shape[:-1]), depth))
        b = reshape(b, (depth, math.prod(columns)))
    elif a.ndim == 1:
        a = reshape(a, (1, depth))
    return reshape(apply("BatchMatMul", a, b), (*batch, *rows, *columns))


def _mismatch(a: Tensor, b: Tensor) -> ShapeError:
    return ShapeError(about("BatchMatMul", f"cannot multiply shapes {a.shape} and {b.shape}"))


def _product_shape(a: Tensor, b: Tensor) -> tuple[Shape, DType]:
    if a.ndim < 2 or b.ndim < 2 or a.shape[-1] != b.shape[-2]:
        raise _mismatch(a, b)
    batch = shapes.broadcast("BatchMatMul", [a.shape[:-2], b.shape[:-2]])
    return (*batch, a.shape[-2], b.shape[-1]), a.dtype


def _batch_product(a: Tensor, b: Tensor) -> Tensor:
    rank = max(a.ndim, b.ndim) - 1
    return matmul(with_rank_after_batch(a, rank), with_rank_after_batch(b, rank))


register_op(
    OpConfig(
        "BatchMatMul",
        ("a", "b"),
        infer=_product_shape,
        batch=_batch_product,
        broadcasts=True,
        accepts=dtypes.NUMBERS,
    )
)
gradient(
    "BatchMatMul",
    lambda dy, a, b: {"a": lambda: matmul(dy, b.mT), "b": lambda: matmul(a.mT, dy)},
)
