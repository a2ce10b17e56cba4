"""Operations on constants, as 32-bit hardware does them.

Each gives None where the target should decide: where GLSL leaves the result undefined, and where
a NaN, an infinity or a subnormal would first appear, which a report must be able to point at.
"""

import math
import operator
import struct
from collections.abc import Callable, Sequence

from workbench.backend.glsl.syntax.types import ScalarKind

Number = bool | int | float  # a float holds a float32's value, and a uint is never negative

# The operation that each operator applies to a pair of components.
OPERATIONS = {"+": "add", "-": "sub", "*": "mul", "/": "div", "%": "rem", "<<": "shl", ">>": "shr"}
OPERATIONS |= {"&": "and", "&&": "and", "|": "or", "||": "or", "^": "xor", "^^": "xor"}
OPERATIONS |= {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}

_PACKED = {"float": struct.Struct("f"), "int": struct.Struct("i"), "uint": struct.Struct("I")}
_SMALLEST_NORMAL = 2.0**-126
_OVERFLOWS_FROM = 2.0**128 - 2.0**103

ZEROS: dict[ScalarKind, Number] = {"float": 0.0, "int": 0, "uint": 0, "bool": False}
ONES: dict[ScalarKind, Number] = {"float": 1.0, "int": 1, "uint": 1, "bool": True}

_Rules = dict[str, Callable[..., Number]]


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _whole(rounding: Callable[[float], int]) -> Callable[[float], float]:
    return lambda x: math.copysign(rounding(x), x)


TESTS: _Rules = {
    **{name: getattr(operator, name) for name in ("lt", "le", "gt", "ge", "eq", "ne")},
    "isnan": math.isnan,
    "isinf": math.isinf,
}
_ARITHMETIC: _Rules = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "abs")},
    "min": min,
    "max": max,
    "sign": lambda x: (x > 0) - (x < 0),
}
_LOGIC: _Rules = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
_INTEGER: _Rules = {
    **_ARITHMETIC,
    **_LOGIC,
    "div": _quotient,
    "rem": lambda a, b: a - b * _quotient(a, b),
    "shl": operator.lshift,
    "shr": operator.rshift,
    "not": operator.invert,
}
_IN_MATH = (
    "sqrt exp exp2 log log2 sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh"
)
_FLOAT: _Rules = {
    **_ARITHMETIC,
    **{name: getattr(math, name) for name in _IN_MATH.split()},
    "div": operator.truediv,
    "floor": _whole(math.floor),
    "ceil": _whole(math.ceil),
    "trunc": _whole(math.trunc),
    "roundEven": _whole(round),
    "inversesqrt": lambda x: 1 / math.sqrt(x),
    "pow": lambda x, y: math.nan if x < 0 else math.pow(x, y),
}
_RULES: dict[ScalarKind, _Rules] = {
    "float": _FLOAT,
    "int": _INTEGER,
    "uint": _INTEGER,
    "bool": {**_LOGIC, "not": operator.not_},
}


def to_float32(x: float) -> float:
    if abs(x) >= _OVERFLOWS_FROM:
        return math.copysign(math.inf, x)
    rounded: float = _PACKED["float"].unpack(_PACKED["float"].pack(x))[0]
    return rounded


def wrapped(n: int, kind: ScalarKind) -> int:
    return n & 0xFFFFFFFF if kind == "uint" else ((n + 0x80000000) & 0xFFFFFFFF) - 0x80000000


def fold(op: str, kind: ScalarKind, operands: Sequence[Number]) -> Number | None:
    if op in TESTS:
        return TESTS[op](*operands)
    try:
        result = _RULES[kind][op](*operands)
    except (ArithmeticError, ValueError):
        return None
    if kind != "float":
        return result if kind == "bool" else wrapped(int(result), kind)
    is_ordinary = not result or _SMALLEST_NORMAL <= abs(result) < _OVERFLOWS_FROM
    return to_float32(result) if is_ordinary else None


def fold_conversion(x: Number, kind: ScalarKind) -> Number | None:
    if kind == "float":
        return to_float32(x)
    return int(x) if math.isfinite(x) and wrapped(int(x), kind) == int(x) else None


def fold_bitcast(x: Number, source: ScalarKind, kind: ScalarKind) -> Number | None:
    result: Number = _PACKED[kind].unpack(_PACKED[source].pack(x))[0]
    return None if math.isnan(result) else result
