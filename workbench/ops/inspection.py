"""Questions about dtypes and devices."""

from typing import Any, NamedTuple

import numpy as np

from workbench.core import dtypes, shapes
from workbench.core.devices import backends, default_device, get_backend
from workbench.core.dtypes import DType, is_inexact, is_integer, kind_of
from workbench.core.errors import DTypeError, about
from workbench.core.foreign import is_foreign_array, to_numpy
from workbench.core.shapes import Shape
from workbench.core.tensor import Tensor

__all__ = ["broadcast_shapes", "can_cast", "finfo", "iinfo", "isdtype", "result_type"]

_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


def _dtype_of(value: Any) -> DType:
    value = to_numpy(value) if is_foreign_array(value) else value
    holds_values = isinstance(value, Tensor | np.ndarray | np.generic)
    return dtypes.as_dtype(value.dtype if holds_values else value)


class FloatInfo(NamedTuple):
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType

    @property
    def tiny(self) -> float:
        return self.smallest_normal


class IntegerInfo(NamedTuple):
    bits: int
    max: int
    min: int
    dtype: DType


def finfo(type: Any, /) -> FloatInfo:
    """The limits of a float dtype, or of a tensor's, as Python numbers.

    >>> wb.finfo(wb.float32).eps
    1.1920928955078125e-07
    """
    dtype = _dtype_of(type)
    if not is_inexact(dtype):
        raise DTypeError(about("finfo", f"takes a float dtype, not {dtype}"))
    info = dtypes.finfo(dtype)
    eps, highest, tiny = float(info.eps), float(info.max), float(info.smallest_normal)
    return FloatInfo(info.bits, eps, highest, -highest, tiny, info.dtype)


def iinfo(type: Any, /) -> IntegerInfo:
    """The limits of an integer dtype, or of a tensor's.

    >>> wb.iinfo(wb.int32).max
    2147483647
    """
    dtype = _dtype_of(type)
    if not is_integer(dtype):
        raise DTypeError(about("iinfo", f"takes an integer dtype, not {dtype}"))
    lowest, highest = dtypes.extremes(dtype)
    return IntegerInfo(8 * dtype.itemsize, highest, lowest, dtype)


def result_type(*arrays_and_dtypes: Any) -> DType:
    """The dtype that tensors, dtypes and Python scalars promote to.

    >>> wb.result_type(wb.int64, 0.5)
    dtype('float32')
    """
    if not arrays_and_dtypes:
        raise TypeError(about("result_type", "needs at least one tensor or dtype"))
    strong, weak = [], []
    for value in arrays_and_dtypes:
        if type(value) in dtypes.WEAK_KINDS:
            weak.append(dtypes.WEAK_KINDS[type(value)])
        elif isinstance(value, Tensor) and value.weak:
            weak.append(kind_of(value.dtype))
        else:
            strong.append(_dtype_of(value))
    return dtypes.promote(strong, weak)


def can_cast(from_: Any, to: Any, /) -> bool:
    """Whether promotion takes the first dtype to the second.

    >>> wb.can_cast(wb.int8, wb.int32), wb.can_cast(wb.float32, wb.int32)
    (True, False)
    """
    wanted = dtypes.as_dtype(to)
    return dtypes.promote_pair(_dtype_of(from_), wanted) == wanted


def isdtype(dtype: Any, kind: Any) -> bool:
    """Whether a dtype is a given one, of a named kind, or any of a tuple of these.

    >>> wb.isdtype(wb.int32, ("bool", "integral"))
    True
    """
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if not isinstance(kind, str):
        return dtypes.as_dtype(dtype) == dtypes.as_dtype(kind)
    if kind not in _KINDS:
        raise ValueError(about("isdtype", f"knows the kinds {list(_KINDS)}, not {kind!r}"))
    return kind_of(dtypes.as_dtype(dtype)) in _KINDS[kind]


def broadcast_shapes(*sizes: Any) -> Shape:
    """The shape that these shapes broadcast to.

    >>> wb.broadcast_shapes((3, 1), (2,))
    (3, 2)
    """
    return shapes.broadcast("BroadcastArgs", [shapes.integers(shape) for shape in sizes])


class NamespaceInfo:
    """What the array API standard lets a library ask about this namespace.

    >>> wb.__array_namespace_info__().dtypes(device="glsl", kind="numeric")
    {'complex64': dtype('complex64'), 'float32': dtype('float32'), 'int32': dtype('int32')}
    """

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 64}

    def default_device(self) -> str:
        return default_device()

    def devices(self) -> list[str]:
        return backends()

    def default_dtypes(self, *, device: str | None = None) -> dict[str, DType]:
        get_backend(device or default_device())  # they are the same on all, but it must exist
        return {
            "real floating": dtypes.FLOAT32,
            "complex floating": dtypes.COMPLEX64,
            "integral": dtypes.INT32,
            "indexing": dtypes.INT32,
        }

    def dtypes(self, *, device: str | None = None, kind: Any = None) -> dict[str, DType]:
        available = get_backend(device or default_device()).dtypes
        return {
            dtype.name: dtype
            for dtype in sorted(available, key=lambda dtype: (kind_of(dtype), dtype.itemsize))
            if not dtypes.is_half(dtype) and (kind is None or isdtype(dtype, kind))
        }
