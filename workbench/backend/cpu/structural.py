"""Kernels that move, fold, sort or multiply whole arrays."""

import math

import numpy as np

from workbench.backend.cpu.backend import kernel
from workbench.backend.cpu.factories import unary_kernel_func
from workbench.core.devices import Array
from workbench.core.shapes import Shape, with_axis


# shaping
def _window(starts: Shape, steps: Shape, counts: Shape) -> tuple[slice, ...]:
    stops = (start + count * step for start, step, count in zip(starts, steps, counts, strict=True))
    return tuple(
        slice(start, None if stop < 0 else stop, step)
        for start, stop, step in zip(starts, stops, steps, strict=True)
    )


def _embed(x: Array, *, starts: Shape, steps: Shape, shape: Shape) -> Array:
    result = np.zeros(shape, x.dtype)
    result[_window(starts, steps, x.shape)] = x
    return result


kernel("Reshape", lambda x, *, shape: x.reshape(shape))
kernel("BroadcastTo", lambda x, *, shape: np.broadcast_to(x, shape))
kernel("Transpose", lambda x, *, axes: x.transpose(axes))
kernel("Slice", lambda x, *, starts, steps, shape: x[_window(starts, steps, shape)])
kernel("PadV2", _embed)
kernel("Concat", lambda *xs, axis: np.concatenate(xs, axis))

# creation
kernel("Range", lambda *, size: np.arange(size, dtype=np.int32))

# reductions and scans
_LONGEST_PLAIN_SUM = 1024


def _sum(x: Array, *, axis: Shape, keepdims: bool) -> Array:
    # NumPy adds pairwise only along contiguous memory; elsewhere a long float32 sum drifts.
    pairwise = x.flags.c_contiguous and axis == tuple(range(x.ndim - len(axis), x.ndim))
    long = math.prod(x.shape[index] for index in axis) > _LONGEST_PLAIN_SUM
    widen = x.dtype.kind == "f" and long and not pairwise
    return x.sum(axis, np.float64 if widen else x.dtype, keepdims=keepdims)


kernel("Sum", _sum)
kernel("Prod", lambda x, *, axis, keepdims: np.multiply.reduce(x, axis, x.dtype, keepdims=keepdims))
kernel("Max", lambda x, *, axis, keepdims: np.maximum.reduce(x, axis, keepdims=keepdims))
kernel("Min", lambda x, *, axis, keepdims: np.minimum.reduce(x, axis, keepdims=keepdims))
kernel(
    "Cumsum", lambda x, *, axis: np.cumsum(x, axis, np.float64 if x.dtype.kind == "f" else x.dtype)
)
kernel("Cumprod", lambda x, *, axis: np.cumprod(x, axis, x.dtype))


# gathering
def _inside(indices: Array, size: int) -> tuple[Array, Array]:
    """The batch of each index, and whether it is in range."""
    batches = np.broadcast_to(np.arange(len(indices))[:, None], indices.shape)
    return batches, (indices >= 0) & (indices < size)


def _gather(x: Array, indices: Array) -> Array:
    batches, inside = _inside(indices, x.shape[1])
    if inside.all():
        return x[batches, indices]
    result = np.full((*indices.shape, x.shape[2]), np.nan if x.dtype.kind in "fc" else 0, x.dtype)
    result[inside] = x[batches[inside], indices[inside]]
    return result


def _scatter_add(updates: Array, indices: Array, *, size: int) -> Array:
    batches, inside = _inside(indices, size)
    dtype = np.float64 if updates.dtype.kind == "f" else updates.dtype
    totals = np.zeros(with_axis(updates.shape, 1, size), dtype)
    np.add.at(totals, (batches[inside], indices[inside]), updates[inside].astype(dtype))
    return totals


kernel("GatherV2", _gather)
kernel("ScatterAdd", _scatter_add)

# sorting and products
kernel("ArgSort", lambda x, *, axis: np.argsort(x, axis, stable=True))
kernel("BatchMatMul", np.matmul)

# complexes
kernel("Imag", unary_kernel_func(np.imag))
kernel("Conj", unary_kernel_func(np.conjugate))
