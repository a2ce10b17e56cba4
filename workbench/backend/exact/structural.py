"""Kernels that move, fold, sort or multiply whole arrays of elements (see `reals`)."""

import functools
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from flint import arb, arb_mat

from workbench.backend.cpu.backend import NUMPY_KERNELS
from workbench.backend.exact import reals
from workbench.backend.exact.reals import Function, Real
from workbench.core.devices import Array
from workbench.core.shapes import Shape, with_axis

KERNELS: dict[str, Callable[..., Any]] = {}

# NumPy's kernel is the definition of these: they work on integers, bools or a float's bits.
# Ops on complex numbers are NumPy's too, in complex128, but for the FFT in `fft`.
BY_NUMPY = {
    *("LogicalAnd", "LogicalOr", "LogicalXor", "LogicalNot", "Range", "NextAfter"),
    *("FloatBitsToInt", "IntBitsToFloat"),
    *("Complex", "Conj", "FFT", "Imag"),
    *("BitwiseAnd", "BitwiseOr", "BitwiseXor", "BitwiseNot", "LeftShift", "RightShift"),
}


def packed(elements: list[Real], shape: Shape) -> Array:
    return np.fromiter(elements, object, len(elements)).reshape(shape)


def _by_rows(x: Array, axis: int, function: Callable[[list[Real]], list[Real]]) -> Array:
    moved = np.moveaxis(x, axis, -1)
    rows = moved.reshape(math.prod(moved.shape[:-1]), moved.shape[-1]).tolist()
    return np.moveaxis(packed([y for row in rows for y in function(row)], moved.shape), -1, axis)


# reductions and scans
def _reduction(combine: Function, *identity: Real) -> Callable[..., Array]:
    def kernel(x: Array, *, axis: Shape, keepdims: bool) -> Array:
        kept = [index for index in range(x.ndim) if index not in axis]
        count = math.prod(x.shape[index] for index in kept)
        rows = x.transpose(*kept, *axis).reshape(count, math.prod(x.shape[i] for i in axis))
        totals = [functools.reduce(combine, row, *identity) for row in rows.tolist()]
        result = packed(totals, tuple(x.shape[index] for index in kept))
        return np.expand_dims(result, axis) if keepdims else result

    return kernel


def _scan(combine: Function) -> Callable[..., Array]:
    return lambda x, *, axis: _by_rows(x, axis, lambda row: [*itertools.accumulate(row, combine)])


KERNELS["Sum"] = _reduction(reals.add, 0.0)
KERNELS["Prod"] = _reduction(reals.multiply, arb(1))
KERNELS["Max"] = _reduction(reals.maximum)
KERNELS["Min"] = _reduction(reals.minimum)
KERNELS["Cumsum"] = _scan(reals.add)
KERNELS["Cumprod"] = _scan(reals.multiply)


# gathering
def _gather(x: Array, indices: Array) -> Array:
    result = np.full((*indices.shape, x.shape[2]), None, object)
    for (batch, place), index in np.ndenumerate(indices):
        if index is not None:
            result[batch, place] = x[batch, index] if 0 <= index < x.shape[1] else math.nan
    return result


def _scatter_add(updates: Array, indices: Array, *, size: int) -> Array:
    totals = np.full(with_axis(updates.shape, 1, size), 0.0, object)
    add = np.frompyfunc(reals.add, 2, 1)
    for (batch, place), index in np.ndenumerate(indices):
        if index is None:
            totals[batch] = None
        elif 0 <= index < size:
            totals[batch, index] = add(totals[batch, index], updates[batch, place])
    return totals


def _add_patches(x: Array, **attrs: Shape) -> Array:
    shape = (len(x), *attrs["sizes"], x.shape[-1])
    places = NUMPY_KERNELS["Patches"](np.arange(1, 1 + math.prod(shape)).reshape(shape), **attrs)
    totals: list[Real] = [0.0] * (1 + math.prod(shape))  # the first takes the padding's share
    for place, element in zip(places.ravel().tolist(), x.ravel().tolist(), strict=True):
        totals[place] = reals.add(totals[place], element)
    return packed(totals[1:], shape)


KERNELS["AddPatches"] = _add_patches
KERNELS["CustomGradient"] = lambda *arrays, rule, count: arrays[:count]
KERNELS["GatherV2"] = _gather
KERNELS["ScatterAdd"] = _scatter_add


# sorting and products
def _sorted_places(row: list[Real]) -> list[Any]:
    undecided = False

    def compare(i: int, j: int) -> int:
        nonlocal undecided
        side = reals.order(row[i], row[j])
        undecided |= side is None
        return reals.is_nan(row[i]) - reals.is_nan(row[j]) if side != side else int(side or 0)

    places = sorted(range(len(row)), key=functools.cmp_to_key(compare))
    return [None] * len(row) if undecided else places


def _product_of_matrices(a: Array, b: Array) -> Array:
    ordinary = np.frompyfunc(lambda x: type(x) is arb or (type(x) is float and x == 0), 1, 1)
    plain_a, plain_b = ordinary(a).astype(bool), ordinary(b).astype(bool)
    left = arb_mat(len(a), len(b), np.where(plain_a, a, 0).ravel().tolist())
    right = arb_mat(len(b), b.shape[1], np.where(plain_b, b, 0).ravel().tolist())
    result = packed([*map(reals.checked, (left * right).entries())], (len(a), b.shape[1]))
    for i, j in np.argwhere(~(plain_a.all(1)[:, None] & plain_b.all(0))):
        result[i, j] = functools.reduce(reals.add, map(reals.multiply, a[i], b[:, j]))
    return result


def _matmul(a: Array, b: Array) -> Array:
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    a, b = (np.broadcast_to(x, batch + x.shape[-2:]) for x in (a, b))
    result = np.full((*batch, a.shape[-2], b.shape[-1]), 0.0, object)
    for index in np.ndindex(batch) if a.size and b.size else ():
        result[index] = _product_of_matrices(a[index], b[index])
    return result


KERNELS["ArgSort"] = lambda x, *, axis: _by_rows(x, axis, _sorted_places)
KERNELS["BatchMatMul"] = _matmul
