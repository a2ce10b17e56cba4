"""Dtypes are NumPy's; promotion is JAX's, so that every backend gives the same dtype."""

from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from workbench.core.errors import DTypeError, about, located

DType = np.dtype[Any]

BOOL: DType = np.dtype("bool")
INT32: DType = np.dtype("int32")
FLOAT32: DType = np.dtype("float32")
FLOAT64: DType = np.dtype("float64")
COMPLEX64: DType = np.dtype("complex64")

# It gains bfloat16 when that is first used.
ALL = {
    np.dtype(code)
    for code in ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]
}
_CANONICAL = {dtype: dtype for dtype in ALL}  # one object for each, so that `is` can compare
DEFAULT_OF_KIND = {"b": BOOL, "i": INT32, "u": INT32, "f": FLOAT32, "c": COMPLEX64}
# Exact types only: np.float64 subclasses float, and is not weak.
WEAK_KINDS: dict[type, str] = {bool: "b", int: "i", float: "f", complex: "c"}
_RANK = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}


@cache
def bfloat16() -> DType:
    import ml_dtypes  # this takes several times as long as importing all the rest

    dtype = np.dtype(ml_dtypes.bfloat16)
    _CANONICAL[dtype] = dtype
    ALL.add(dtype)
    return dtype


def is_bfloat16(dtype: DType) -> bool:
    return dtype.type.__name__ == "bfloat16"


def kind_of(dtype: DType) -> str:
    """One of "biufc". Ask this or the tests below, since bfloat16's own `kind` is "V"."""
    return "f" if dtype.kind == "V" and is_bfloat16(dtype) else dtype.kind


def is_bool(dtype: DType) -> bool:
    return dtype.kind == "b"


def is_integer(dtype: DType) -> bool:
    return dtype.kind in "iu"


def is_float(dtype: DType) -> bool:
    """Whether it is a real floating type."""
    return dtype.kind == "f" or is_bfloat16(dtype)


def is_half(dtype: DType) -> bool:
    return dtype.itemsize == 2 and is_float(dtype)


def is_complex(dtype: DType) -> bool:
    return dtype.kind == "c"


def is_inexact(dtype: DType) -> bool:
    return dtype.kind in "fc" or is_bfloat16(dtype)


def finfo(dtype: Any) -> "np.finfo[Any]":  # quoted: older NumPy cannot subscript it
    if is_bfloat16(np.dtype(dtype)):
        import ml_dtypes

        return ml_dtypes.finfo(dtype)
    return np.finfo(dtype)


class Accepts(NamedTuple):
    """The dtype kinds that an op computes in, and what lower kinds are lifted to, if anything."""

    kinds: str
    lifted_to: DType | None = None

    def working_dtype(self, op: str, dtype: DType) -> DType:
        if kind_of(dtype) in self.kinds:
            return dtype
        lifted = self.lifted_to
        if lifted is not None and (
            lifted == BOOL or _RANK[kind_of(dtype)] < _RANK[kind_of(lifted)]
        ):
            return lifted
        words = {"b": "bool", "i": "integer", "f": "real float", "c": "complex"}
        wanted = " or ".join(words[kind] for kind in self.kinds if kind in words)
        raise DTypeError(about(op, f"takes {wanted} tensors, not {dtype}"))


ANY = Accepts("biufc")
ORDERED = Accepts("biuf")
NUMBERS = Accepts("iufc", INT32)
REALS = Accepts("iuf", INT32)
FLOATS = Accepts("fc", FLOAT32)
REAL_FLOATS = Accepts("f", FLOAT32)
BITS = Accepts("biu")
INTEGERS = Accepts("iu", INT32)
TRUTHS = Accepts("b", BOOL)


def as_dtype(dtype: Any) -> DType:
    """A supported NumPy dtype. Python's own number types mean the defaults."""
    if isinstance(dtype, np.dtype) and dtype in _CANONICAL:
        return _CANONICAL[dtype]
    if isinstance(dtype, type) and dtype in WEAK_KINDS:
        return DEFAULT_OF_KIND[WEAK_KINDS[dtype]]
    if isinstance(dtype, str) and dtype == "bfloat16":
        return bfloat16()
    try:
        found = np.dtype(dtype)
    except TypeError:
        raise DTypeError(located(f"{dtype!r} is not a dtype.")) from None
    found = bfloat16() if is_bfloat16(found) else found.newbyteorder("=")
    if found not in ALL:
        raise DTypeError(located(f"Tensors hold bools and numbers; {found} is not supported."))
    return _CANONICAL[found]


@cache
def promote_pair(a: DType, b: DType) -> DType:
    low, high = sorted((a, b), key=lambda dtype: _RANK[kind_of(dtype)])
    if _RANK[kind_of(low)] < 2 <= _RANK[kind_of(high)]:
        return high
    if a != b and (is_bfloat16(a) or is_bfloat16(b)):  # NumPy does not know it
        a, b = (FLOAT32 if is_half(dtype) else dtype for dtype in (a, b))
    both = np.promote_types(a, b)
    # No integer holds both uint64 and a signed integer.
    return FLOAT32 if kind_of(both) == "f" and kind_of(high) in "iu" else both


def promote(strong: Iterable[DType], weak_kinds: Iterable[str] = ()) -> DType:
    """The common dtype. A weak kind, that of a Python scalar, counts only if it is higher."""
    result = BOOL
    for dtype in strong:
        result = promote_pair(result, dtype)
    for kind in weak_kinds:
        if _RANK[kind] > _RANK[kind_of(result)]:
            result = promote_pair(result, DEFAULT_OF_KIND[kind])
    return result


def extremes(dtype: DType) -> tuple[Any, Any]:
    """The lowest and highest values of a real dtype, as Python scalars."""
    if kind_of(dtype) in "iu":
        return int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    return (False, True) if kind_of(dtype) == "b" else (-np.inf, np.inf)
