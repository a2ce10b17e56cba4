"""GLSL's built-in functions, written in a target's scalar operations as the specification does."""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce

from workbench.backend.glsl.scalars import bits, geometry, packing
from workbench.backend.glsl.scalars.emitter import Components, Emitter, Scalar
from workbench.backend.glsl.syntax.folding import to_float32
from workbench.backend.glsl.syntax.types import BasicType, ScalarKind

_Apply = Callable[..., Scalar]  # an operation's name, and operands of the first argument's kind

_OWN_NAME = """
sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh pow exp log exp2 log2 sqrt inversesqrt
abs sign floor trunc roundEven ceil min max isnan isinf not
"""
_OPERATIONS = {name: name for name in _OWN_NAME.split()} | {
    "round": "roundEven",
    "matrixCompMult": "mul",
    "lessThan": "lt",
    "lessThanEqual": "le",
    "greaterThan": "gt",
    "greaterThanEqual": "ge",
    "equal": "eq",
    "notEqual": "ne",
}
_BITCASTS: dict[str, ScalarKind] = {
    "floatBitsToInt": "int",
    "floatBitsToUint": "uint",
    "intBitsToFloat": "float",
    "uintBitsToFloat": "float",
}


def _clamp(op: _Apply, x: Scalar, low: Scalar, high: Scalar) -> Scalar:
    return op("min", op("max", x, low), high)


def _mix(op: _Apply, a: Scalar, b: Scalar, t: Scalar) -> Scalar:
    return op("add", op("mul", a, op("sub", 1.0, t)), op("mul", b, t))


def _smoothstep(op: _Apply, start: Scalar, end: Scalar, x: Scalar) -> Scalar:
    t = _clamp(op, op("div", op("sub", x, start), op("sub", end, start)), 0.0, 1.0)
    return op("mul", op("mul", t, t), op("sub", 3.0, op("mul", 2.0, t)))


_FORMULAS: dict[str, Callable[..., Scalar]] = {
    "radians": lambda op, x: op("mul", x, to_float32(math.pi / 180)),
    "degrees": lambda op, x: op("mul", x, to_float32(180 / math.pi)),
    "fract": lambda op, x: op("sub", x, op("floor", x)),
    "mod": lambda op, x, y: op("sub", x, op("mul", y, op("floor", op("div", x, y)))),
    "fma": lambda op, a, b, c: op("add", op("mul", a, b), c),
    "clamp": _clamp,
    "mix": _mix,
    "smoothstep": _smoothstep,
}
_OF_WHOLE_VALUES = geometry.RULES | packing.RULES


def by_component(*arguments: Components) -> list[tuple[Scalar, ...]]:
    """The arguments of each component, where a scalar stands for all of them."""
    size = max(map(len, arguments))
    return list(zip(*(x if len(x) == size else x * size for x in arguments), strict=True))


def call(
    emit: Emitter, name: str, arguments: Sequence[Components], types: Sequence[BasicType]
) -> Components:
    """The scalars of the result, and then of the `out` arguments, which are not given."""
    first = types[0]
    if name == "mix" and types[2].kind == "bool":
        return [emit.select(first.kind, t, b, a) for a, b, t in by_component(*arguments)]
    if name in _OPERATIONS:
        op = "atan2" if name == "atan" and len(arguments) == 2 else _OPERATIONS[name]
        return [emit.apply(op, first.kind, *row) for row in by_component(*arguments)]
    if name in _BITCASTS:
        return [emit.bitcast(x, first.kind, _BITCASTS[name]) for x in arguments[0]]
    if name == "transpose":
        return [x for row in range(first.rows) for x in arguments[0][row :: first.rows]]
    if name in ("any", "all"):
        return [reduce(emit.either if name == "any" else emit.both, arguments[0])]
    if name in _OF_WHOLE_VALUES:
        return emit.builtin(
            name, first.kind, arguments, partial(_OF_WHOLE_VALUES[name], emit, *arguments)
        )
    results = []
    for row in by_component(*arguments):
        expand = partial(_one_component, emit, name, first.kind, row)
        results.append(emit.builtin(name, first.kind, [[x] for x in row], expand))
    return [x for result in zip(*results, strict=True) for x in result]


def _one_component(emit: Emitter, name: str, kind: ScalarKind, row: Sequence[Scalar]) -> Components:
    def op(name: str, *operands: Scalar) -> Scalar:
        return emit.apply(name, kind, *operands)

    if name == "step":
        edge, x = row
        return [emit.select("float", op("lt", x, edge), 0.0, 1.0)]
    if name == "modf":
        whole = op("trunc", *row)
        return [op("sub", *row, whole), whole]
    if name in bits.RULES:
        return bits.RULES[name](bits.Bits(emit, kind), *row)
    return [_FORMULAS[name](op, *row)]
