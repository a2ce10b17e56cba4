"""GLSL's integers in our ops. A uint is the int32 with its bits, which every backend has.

A division by zero gives 0, as `//` does.
"""

from collections.abc import Callable

from workbench.core.dispatch import apply, cast
from workbench.core.dtypes import INT32, DType
from workbench.core.tensor import Literal, Tensor
from workbench.ops.elementwise.logic import where

SIGN_BIT = -(2**31)


def _shift_right(x: Tensor, count: Tensor | int) -> Tensor:
    bits = int(count.value) if isinstance(count, Literal) else count
    if isinstance(bits, int):
        return (x >> bits) & ((1 << (32 - bits)) - 1) if bits else x
    return (x >> bits) & ~((SIGN_BIT >> bits) << 1)


def _in_order(op: str) -> Callable[[Tensor, Tensor], Tensor]:
    return lambda a, b: apply(op, a ^ SIGN_BIT, b ^ SIGN_BIT)


_at_least = _in_order("GreaterEqual")


def _quotient(a: Tensor, b: Tensor) -> Tensor:
    """Half of a is never negative, and twice its quotient is short by at most one."""
    most = where(b < 0, 0, (_shift_right(a, 1) // b) << 1)
    return most + cast(_at_least(a - most * b, b) & (b != 0), INT32)


def _signed_quotient(a: Tensor, b: Tensor) -> Tensor:
    floored = a // b
    return floored + cast(((a ^ b) < 0) & (a % b != 0), INT32)


SIGNED: dict[str, Callable[..., Tensor]] = {
    "div": _signed_quotient,
    "rem": lambda a, b: a - _signed_quotient(a, b) * b,
}
UNSIGNED: dict[str, Callable[..., Tensor]] = {
    "div": _quotient,
    "rem": lambda a, b: a - _quotient(a, b) * b,
    "shr": _shift_right,
    "lt": _in_order("Less"),
    "le": _in_order("LessEqual"),
    "gt": _in_order("Greater"),
    "ge": _at_least,
    "min": lambda a, b: where(_at_least(a, b), b, a),
    "max": lambda a, b: where(_at_least(a, b), a, b),
}


def uint_to_float(x: Tensor, dtype: DType) -> Tensor:
    """Both halves are exact, so only the sum rounds."""
    return cast(_shift_right(x, 16), dtype) * 65536.0 + cast(x & 0xFFFF, dtype)


def float_to_uint(x: Tensor) -> Tensor:
    return where(x >= 2.0**31, cast(x - 2.0**31, INT32) ^ SIGN_BIT, cast(x, INT32))
