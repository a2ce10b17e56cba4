"""Writing by index. Tensors are immutable, so each of these returns a new one."""

import math
import operator
from collections.abc import Sequence
from typing import Any

from workbench.core import dtypes, shapes
from workbench.core.convert import as_tensor, device_of, move
from workbench.core.dispatch import apply, cast, composite, promoted
from workbench.core.dtypes import BOOL, INT32
from workbench.core.errors import ShapeError, about
from workbench.core.shapes import Shape
from workbench.core.tensor import Tensor, TensorLike
from workbench.ops.creation import iota, ones
from workbench.ops.elementwise.casting import as_float, at_least_single
from workbench.ops.elementwise.logic import where
from workbench.ops.elementwise.piecewise import maximum
from workbench.ops.indexing.gathering import scatter_rows
from workbench.ops.indexing.getitem import Selection, gather_axes, nd_positions, read, select
from workbench.ops.indexing.positions import (
    as_indices,
    as_int32,
    as_integers,
    from_the_front,
    on_device,
    out_of_range,
    read_count,
)
from workbench.ops.shape.shaping import broadcast_to, concat, embed, reshape

__all__ = ["bincount", "scatter_add", "scatter_nd", "scatter_update", "segment_mean", "segment_sum"]


def fit_updates(op: str, updates: Tensor, shape: Shape) -> Tensor:
    """The updates, broadcast to the shape of what they are for."""
    extra = max(updates.ndim - len(shape), 0)
    if math.prod(updates.shape[:extra]) != 1 or not shapes.spreads_to(updates.shape[extra:], shape):
        raise ShapeError(about(op, f"cannot fit updates of shape {updates.shape} to {shape}"))
    return broadcast_to(reshape(updates, updates.shape[extra:]), shape)


def _totals(op: str, updates: Tensor, positions: Tensor, shape: Shape, depth: int) -> Tensor:
    """Zeros of this shape, plus the updates at row-major positions into its first axes."""
    updates = fit_updates(op, updates, (*positions.shape, *shape[depth:]))
    rows = reshape(updates, (1, positions.size, math.prod(shape[depth:])))
    flat = reshape(positions, (1, positions.size))
    return reshape(scatter_rows(rows, flat, math.prod(shape[:depth])), shape)


def _full_index(op: str, indices: Any, axis: int, shape: Shape) -> tuple[Any, ...]:
    skipped = shapes.one_axis(op, axis, shape) if axis else 0
    return (slice(None),) * skipped + (indices if isinstance(indices, tuple) else (indices,))


def _is_array(item: Any) -> bool:
    return not (item is None or item is Ellipsis or isinstance(item, slice | int))


def _lone_array(op: str, index: tuple[Any, ...]) -> Any:
    """The index as one array, if that is all that it is."""
    return as_indices(op, index[0]) if len(index) == 1 and _is_array(index[0]) else None


def _chooses_rows(indices: Any, x: Tensor, updates: Tensor) -> bool:
    """Whether this is a mask with one update for all that it picks, which needs no count."""
    is_mask = indices is not None and indices.dtype == BOOL
    return is_mask and indices.shape == x.shape[: indices.ndim] and not updates.shape


def _row_mask(mask: Any, x: Tensor) -> Tensor:
    return reshape(on_device(mask, x.device), (*mask.shape, *(1,) * (x.ndim - mask.ndim)))


@composite("ScatterAdd")
def scatter_add(x: TensorLike, indices: Any, updates: TensorLike, /, axis: int = 0) -> Tensor:
    """x with the updates added at `x[indices]`. Repeated indices accumulate, as in `np.add.at`.

    `indices` is anything that can index a tensor, and starts at `axis`.

    >>> wb.scatter_add([0, 0, 0], [2, 0, 2], [1, 2, 4])
    Tensor([2, 0, 5], dtype=int32)
    """
    op, items = "ScatterAdd", indices if isinstance(indices, tuple) else (indices,)
    x, updates = promoted(op, [x, updates], dtypes.NUMBERS, device_of([x, updates, *items]))
    index = _full_index(op, indices, axis, x.shape)
    lone = _lone_array(op, index)
    if _chooses_rows(lone, x, updates):
        return where(_row_mask(lone, x), x + updates, x)
    if lone is not None and lone.dtype != BOOL and x.shape:
        rows = on_device(from_the_front(op, lone, 0, x.shape), x.device)
        return x + _totals(op, updates, rows, x.shape, 1)
    chosen = select(x.shape, index)
    if not chosen.arrays:
        return x + _placed(fit_updates(op, updates, chosen.view), chosen, x.shape)
    return x + _totals(op, updates, flat_positions(x, chosen), x.shape, x.ndim)


def _placed(values: Tensor, chosen: Selection, shape: Shape) -> Tensor:
    return embed(reshape(values, chosen.counts), chosen.starts, chosen.steps, shape)


def flat_positions(x: Tensor, chosen: Selection) -> Tensor:
    # Counted from 1, so that the 0 gathered by an index out of range becomes -1.
    return read(reshape(iota(x.size, x.device) + 1, x.shape), chosen) - 1


@composite("TensorScatterUpdate")
def scatter_update(x: TensorLike, indices: Any, updates: TensorLike, /, axis: int = 0) -> Tensor:
    """What `x[indices] = updates` would leave. Of repeated indices the last wins, on any backend.

    `indices` is anything that can index a tensor, such as `np.s_[1:, 0]`, and starts at `axis`.

    >>> wb.scatter_update([1, 2, 3], np.s_[1:], 0)
    Tensor([1, 0, 0], dtype=int32)
    """
    op, items = "TensorScatterUpdate", indices if isinstance(indices, tuple) else (indices,)
    x, updates = promoted(op, [x, updates], device=device_of([x, updates, *items]))
    index = _full_index(op, indices, axis, x.shape)
    if _chooses_rows(lone := _lone_array(op, index), x, updates):
        return where(_row_mask(lone, x), updates, x)
    chosen = select(x.shape, index)
    if not chosen.arrays:
        written = _placed(ones(chosen.view, BOOL, device=x.device), chosen, x.shape)
        return where(written, _placed(fit_updates(op, updates, chosen.view), chosen, x.shape), x)
    positions = flat_positions(x, chosen)
    values = reshape(fit_updates(op, updates, positions.shape), positions.size)
    if not values.size:
        return x
    writers = _last_writers(reshape(positions, values.size), x.shape)
    return where(writers >= 0, gather_axes(values, 0, 1, maximum(writers, 0)), x)


def _last_writers(positions: Tensor, shape: Shape) -> Tensor:
    """For each element, the last place at which its position occurs, or -1."""
    order = apply("ArgSort", positions)
    ordered = gather_axes(positions, 0, 1, order)
    last = concat([ordered[:-1] != ordered[1:], ones(1, BOOL, device=positions.device)])
    return _totals("ScatterAdd", where(last, order + 1, 0), ordered, shape, len(shape)) - 1


@composite("ScatterNd")
def scatter_nd(indices: TensorLike, updates: TensorLike, /, shape: Sequence[int]) -> Tensor:
    """Zeros of this shape plus the updates, at index tuples along the last axis of `indices`.

    >>> wb.scatter_nd([[0, 1], [1, 0], [0, 1]], [1, 2, 4], (2, 2))
    Tensor([[0, 5],
            [2, 0]], dtype=int32)
    """
    device, shape = device_of([indices, updates]), shapes.integers(shape)
    positions, depth = nd_positions("ScatterNd", indices, shape, device)
    return _totals("ScatterNd", as_tensor(updates, device), positions, shape, depth)


@composite("UnsortedSegmentSum")
def segment_sum(x: TensorLike, segment_ids: TensorLike, /, num_segments: int) -> Tensor:
    """For each segment, the sum of the rows of x that have its id. A negative id drops its row.

    >>> wb.segment_sum([1, 2, 4, 8], [1, 0, 1, -1], 2)
    Tensor([2, 5], dtype=int32)
    """
    op, device = "UnsortedSegmentSum", device_of([x, segment_ids])
    x, ids = move(as_tensor(x, device), device), as_integers(op, segment_ids)
    count = operator.index(num_segments)
    if ids.shape != x.shape[: ids.ndim] or count < 0:
        problem = f"cannot put shape {x.shape} into {count} segments by ids {ids.shape}"
        raise ShapeError(about(op, problem))
    shape = (count, *x.shape[ids.ndim :])
    if not isinstance(ids, Tensor) and ids.size and int(ids.max()) >= count:
        raise out_of_range(op, int(ids.max()), 0, shape)
    return _totals(op, x, as_int32(on_device(ids, device), count), shape, 1)


@composite("Bincount")
def bincount(
    x: TensorLike,
    /,
    weights: TensorLike | None = None,
    minlength: int = 0,
    *,
    length: int | None = None,
) -> Tensor:
    """How often each integer from 0 occurs along the last axis, or the sum of its weights.

    With `length` there are exactly so many bins, other integers are dropped, and it can be jitted.

    >>> wb.bincount([0, 2, 2])
    Tensor([1, 0, 2], dtype=int32)
    """
    op, device = "Bincount", device_of([x, weights])
    given = as_indices(op, x)
    bins = on_device(given, device)
    bins = cast(bins, INT32) if bins.dtype == BOOL else bins
    amounts = ones(bins.shape, INT32, device=device) if weights is None else weights
    amounts = move(as_tensor(amounts, device), device)
    if not bins.shape or amounts.shape != bins.shape:
        raise ShapeError(about(op, f"cannot count shape {bins.shape} with weights {amounts.shape}"))
    if min(minlength, length or 0) < 0:
        raise ShapeError(about(op, "cannot make a negative number of bins"))
    if length is None:
        length = max(minlength, _bins_needed(bins) if bins.size else 0)
    rows, each = math.prod(bins.shape[:-1]), bins.shape[-1]
    places = reshape(as_int32(bins, length), (rows, each))
    totals = scatter_rows(reshape(amounts, (rows, each, 1)), places, length)
    return reshape(totals, (*bins.shape[:-1], length))


def _bins_needed(bins: Tensor) -> int:
    lowest, highest = apply("Min", bins), apply("Max", bins)
    extreme = read_count("Bincount", where(lowest < 0, lowest, highest))
    if extreme < 0:
        raise ValueError(about("Bincount", f"cannot count the negative integer {extreme}"))
    return extreme + 1


@composite("SegmentMean")
def segment_mean(
    data: TensorLike, segment_ids: TensorLike, num_segments: int | None = None
) -> Tensor:
    """For each segment, the mean of the rows that have its id, or 0 if there are none.

    By default the last segment is the largest id, which `jit` cannot know.

    >>> wb.segment_mean([1.0, 2.0, 4.0], [0, 0, 2])
    Tensor([1.5, 0. , 4. ], dtype=float32)
    """
    device = device_of([data, segment_ids])
    ids = as_integers("SegmentMean", segment_ids)
    if num_segments is None:
        largest = ids.max() if ids.size else -1
        num_segments = (
            read_count("SegmentMean", largest) if isinstance(largest, Tensor) else largest
        )
        num_segments = max(int(num_segments) + 1, 0)
    x = as_float(as_tensor(data, device))
    totals = segment_sum(at_least_single(x), ids, num_segments)
    counts = maximum(segment_sum(ones(ids.shape, INT32, device=device), ids, num_segments), 1)
    return cast(totals / reshape(counts, (num_segments, *(1,) * (totals.ndim - 1))), x.dtype)
