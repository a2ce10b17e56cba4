"""From what a user gives as an index to the positions that the gather and scatter kernels take.

Indices that are already on the host are checked and combined there. The rest stay tensors, and
one that is out of range becomes a position that gathers NaN and scatters nothing.
"""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from workbench.core.convert import as_tensor, from_host, holds_tensors, move
from workbench.core.devices import Array
from workbench.core.dispatch import apply, cast
from workbench.core.dtypes import BOOL, INT32, kind_of
from workbench.core.errors import TracerError, about
from workbench.core.shapes import Shape
from workbench.core.tensor import Tensor
from workbench.ops.elementwise.logic import where
from workbench.ops.elementwise.piecewise import clip, minimum
from workbench.ops.shape.shaping import reshape, slice_axis

Indices: TypeAlias = Tensor | Array


def as_indices(op: str, value: Any) -> Indices:
    """Integers or bools: an array if they can be seen without a read-back, else a tensor."""
    if holds_tensors(value):
        value = as_tensor(value)
    if not isinstance(value, Tensor):
        spelled_out = isinstance(value, list | tuple | range)
        value = np.asarray(value)
        if spelled_out and not value.size:
            value = value.astype(INT32)
    elif value.traced_by is None and type(value.data) is np.ndarray:
        value = value.data
    if kind_of(value.dtype) not in "biu":
        raise IndexError(about(op, f"takes integers or a mask as indices, not {value.dtype}"))
    return value


def as_integers(op: str, value: Any) -> Indices:
    indices = as_indices(op, value)
    if indices.dtype == BOOL:
        raise IndexError(about(op, "takes integers as indices, not a mask"))
    return indices


def out_of_range(op: str, index: int, axis: int, shape: Shape) -> IndexError:
    return IndexError(
        about(op, f"got index {index}, out of range for axis {axis} of shape {shape}")
    )


def as_int32(indices: Tensor, size: int) -> Tensor:
    """The indices as int32, where those outside [-size, size) stay outside."""
    if indices.dtype.itemsize < 4 or indices.dtype == INT32:
        return cast(indices, INT32)
    signed = kind_of(indices.dtype) == "i"
    return cast(clip(indices, -size - 1, size) if signed else minimum(indices, size), INT32)


def from_the_front(op: str, indices: Indices, axis: int, shape: Shape) -> Indices:
    """Indices along an axis of this shape, with negative ones counted from its end."""
    size = shape[axis]
    if isinstance(indices, Tensor):
        if indices.size and not size:
            raise IndexError(about(op, f"cannot index the empty axis {axis} of shape {shape}"))
        indices = as_int32(indices, size)
        return where(indices < 0, indices + size, indices)
    for extreme in (int(indices.min()), int(indices.max())) if indices.size else ():
        if not -size <= extreme < size:
            raise out_of_range(op, extreme, axis, shape)
    wide = indices.astype(np.int64)
    return np.where(wide < 0, wide + size, wide)


def on_device(indices: Indices, device: str) -> Tensor:
    return move(indices, device) if isinstance(indices, Tensor) else from_host(indices, device)


def row_major(indices: Sequence[Indices], sizes: Sequence[int], device: str) -> Tensor:
    """One position for each tuple of broadcast indices into axes of these sizes."""
    if len(indices) == 1:
        return on_device(indices[0], device)
    known: Any = np.int64(0)
    unseen = []
    for axis, index in enumerate(indices):
        stride = math.prod(sizes[axis + 1 :])
        if isinstance(index, Tensor):
            unseen.append((move(index, device), sizes[axis], stride))
        else:
            known = known + index * stride
    total = from_host(known, device, INT32 if math.prod(sizes) < 2**31 else None)
    inside = None
    for index, size, stride in unseen:
        total = total + index * stride
        fits = (index >= 0) & (index < size)
        inside = fits if inside is None else inside & fits
    return total if inside is None else where(inside, total, -1)


def read_count(op: str, count: Tensor) -> int:
    """The one number that an op reads back when its shape depends on the data."""
    try:
        return int(count)
    except TracerError:
        if count.traced_by is None or count.traced_by.closed:
            raise
        raise TracerError(
            about(
                op,
                "has a shape that depends on the data, so it cannot be jitted or vmapped. "
                "Keep the shape with wb.where(mask, x, 0), or call it outside the transform",
            )
        ) from None


def true_positions(op: str, mask: Tensor) -> Tensor:
    """The row-major positions at which a bool tensor is true."""
    flat = reshape(mask, (mask.size,))
    count = read_count(op, apply("Sum", flat))
    return slice_axis(apply("ArgSort", ~flat), 0, slice(count))
