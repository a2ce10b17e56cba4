"""Tree reductions, scans and matrix products. Each pass loops over one short block."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from workbench.backend.glsl import library
from workbench.backend.glsl.backend import kernel
from workbench.backend.glsl.indexing import broadcast, split_at, transposed
from workbench.backend.glsl.values import VECTOR_NAMES, Number, Pass, Value
from workbench.core.shapes import Shape, with_axis

REDUCTIONS = ("Sum", "Prod", "Max", "Min")
_REDUCE_BLOCK = 64
_INTERLEAVED = 16
_SCAN_BLOCK = 16
_PRODUCT_BLOCK = 1024
# A texture gives four elements for the price of one. They are folded in the same order.
_BY_FOURS_FROM_READS = 1 << 18
# By op and type: what to start from, and how to fold b into a.
_FOLDS = {
    ("Sum", "float"): ("0.0", "a + b"),
    ("Sum", "int"): ("0", "a + b"),
    ("Prod", "float"): ("1.0", "a * b"),
    ("Prod", "int"): ("1", "a * b"),
    ("Max", "float"): ("-wb_infinity()", "wb_max(a, b)"),
    ("Max", "int"): ("-2147483647 - 1", "max(a, b)"),
    ("Max", "bool"): ("false", "a || b"),
    ("Min", "float"): ("wb_infinity()", "wb_min(a, b)"),
    ("Min", "int"): ("2147483647", "min(a, b)"),
    ("Min", "bool"): ("true", "a && b"),
}


def typed_body(name: str, like: Value, **fields: Any) -> str:
    """A template of shaders/kernels, for the element type of a value."""
    precise = "precise " if like.type == "float" else ""
    return library.template(
        f"kernels/{name}", type=like.type, vector=VECTOR_NAMES[like.type], precise=precise, **fields
    )


def _fold_body(name: str, op: str, x: Value, axis: int, block: int) -> tuple[str, int]:
    length, inner = split_at(x.shape, axis)
    blocks = math.ceil(length / block)
    identity, combine = _FOLDS[op, x.type]
    sizes = {"length": length, "inner": inner, "block": block, "blocks": blocks}
    return typed_body(name, x, identity=identity, combine=combine, **sizes), blocks


def _fold_blocks(op: str, x: Value, axis: int, block: int) -> Value:
    length, inner = split_at(x.shape, axis)
    by_fours = inner == 1 and length % 4 == 0 and x.size >= _BY_FOURS_FROM_READS
    body, blocks = _fold_body("reduce_fours" if by_fours else "reduce", op, x, axis, block)
    shape = with_axis(x.shape, axis, blocks)
    return Pass(body, shape, x.dtype, {"x": x}, loops=block, reads_once=True)


def fold_axis(op: str, x: Value, axis: int) -> Value:
    while x.shape[axis] > 1:
        x = _fold_blocks(op, x, axis, min(x.shape[axis], _REDUCE_BLOCK))
    return x


def fold_interleaved(op: str, x: Value, axis: int) -> Value:
    """`fold_axis` for a processor's vectors: neighbouring results fold neighbouring elements."""
    while x.shape[axis] > _REDUCE_BLOCK and split_at(x.shape, axis)[1] == 1:
        length = x.shape[axis]
        blocks = math.ceil(length / (_REDUCE_BLOCK * _INTERLEAVED))
        steps = math.ceil(length / (blocks * _INTERLEAVED))
        identity, combine = _FOLDS[op, x.type]
        sizes = {"length": length, "blocks": blocks, "steps": steps, "width": _INTERLEAVED}
        body = typed_body("reduce_interleaved", x, identity=identity, combine=combine, **sizes)
        shape = (x.size // length, blocks, _INTERLEAVED)
        partials = Pass(body, shape, x.dtype, {"x": x}, loops=steps, reads_once=True)
        x = partials.reshaped(with_axis(x.shape, axis, blocks * _INTERLEAVED))
    return fold_axis(op, x, axis)


def reduce(
    op: str, fold: Callable[[str, Value, int], Value], x: Value, *, axis: Shape, keepdims: bool
) -> Value:
    kept = [index for index in range(len(x.shape)) if index not in axis]
    length = math.prod(x.shape[index] for index in axis)
    size = math.prod(x.shape[index] for index in kept)
    if length == 0:
        return broadcast(Number(op == "Prod", x.dtype), (size,))
    # Bring the axes together; a view that changes nothing costs nothing.
    last = max(axis, default=0)
    before, after = [k for k in kept if k < last], [k for k in kept if k >= last]
    inner = math.prod(x.shape[index] for index in after)
    rows = transposed(x, [*before, *axis, *after]).reshaped((size // inner, length, inner))
    return fold(op, rows, 1)


for _op in REDUCTIONS:
    kernel(_op, partial(reduce, _op, fold_axis))


def _scan(op: str, x: Value, *, axis: int) -> Value:
    body, blocks = _fold_body("scan", op, x, axis, _SCAN_BLOCK)
    totals: Value = Number(0, x.dtype)  # a single block reads none
    if blocks > 1:
        totals = _scan(op, _fold_blocks(op, x, axis, _SCAN_BLOCK), axis=axis)
    return Pass(body, x.shape, x.dtype, {"x": x, "totals": totals}, loops=_SCAN_BLOCK)


kernel("Cumsum", partial(_scan, "Sum"))
kernel("Cumprod", partial(_scan, "Prod"))


def _stored(x: Value) -> Value:
    """x with its elements side by side in memory."""
    is_view = isinstance(x.base, Pass) and x.base.view
    return Pass("return x(i);", x.shape, x.dtype, {"x": x}) if is_view else x


def matmul(a: Value, b: Value) -> Value:
    (rows, depth), columns = a.shape[-2:], b.shape[-1]
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    if depth == 0:
        return broadcast(Number(0, a.dtype), (*batch, rows, columns))
    block = min(depth, _PRODUCT_BLOCK)
    blocks = math.ceil(depth / block)
    by_fours = depth % 4 == 0 and math.prod(batch) * rows * columns * depth >= _BY_FOURS_FROM_READS
    by_fours &= a.shape[:-2] == b.shape[:-2]
    if by_fours:
        a, b = _stored(a), _stored(transposed(b, [*range(len(batch)), len(batch) + 1, len(batch)]))
    sizes = {"rows": rows, "columns": columns, "depth": depth, "block": block, "blocks": blocks}
    body = typed_body("product_place", a, **sizes)
    body += typed_body("product_fours" if by_fours else "product", a, **sizes)
    inputs = {"a": broadcast(a, batch + a.shape[-2:]), "b": broadcast(b, batch + b.shape[-2:])}
    partials = Pass(body, (math.prod(batch), blocks, rows * columns), a.dtype, inputs, loops=block)
    return fold_axis("Sum", partials, 1)


kernel("BatchMatMul", matmul)
