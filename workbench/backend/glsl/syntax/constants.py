"""Works out the constant expressions that types depend on: sizes, case labels and indices."""

import operator
from collections.abc import Callable, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from workbench.backend.glsl.syntax import tree
from workbench.backend.glsl.syntax.conversions import wrapped
from workbench.backend.glsl.syntax.types import ScalarKind

Scalars = Sequence[Any]

_known: WeakKeyDictionary[tree.GlslVariable, Scalars | None] = WeakKeyDictionary()


def _divide(a: Any, b: Any) -> Any:
    return a / b if isinstance(a, float) else int(a / b)


# These act on each component.
_OPERATORS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "%": lambda a, b: a - b * _divide(a, b),
    "<<": lambda a, b: a << (b % 32),
    ">>": lambda a, b: a >> (b % 32),
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    **dict.fromkeys(("&", "&&"), operator.and_),
    **dict.fromkeys(("|", "||"), operator.or_),
    **dict.fromkeys(("^", "^^"), operator.xor),
}
_UNARY: dict[str, Callable[..., Any]] = {"-": operator.neg, "!": operator.not_, "~": operator.inv}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "min": min,
    "max": max,
    "abs": abs,
    "clamp": np.clip,
    "pow": np.power,
    "roundEven": np.rint,
    "mod": np.mod,
    **{
        name: getattr(np, name)
        for name in (
            "sign",
            "floor",
            "ceil",
            "trunc",
            "round",
            "sqrt",
            "exp",
            "exp2",
            "log",
            "log2",
        )
    },
}


class _NotConstant(Exception):
    pass


def constant_value(expression: tree.Expr) -> Scalars | None:
    """Its scalars, or None if it is not a constant that can be worked out."""
    try:
        with np.errstate(all="ignore"):
            return _fold(expression)
    except (_NotConstant, ArithmeticError, ValueError):
        return None


def remember(variable: tree.GlslVariable) -> None:
    """Called as each small constant is declared, so that a chain of them needs no recursion."""
    if variable.is_const and variable.initializer and variable.type.size <= 4:
        _known[variable] = constant_value(variable.initializer)


def _stored(value: Any, kind: ScalarKind) -> Any:
    if kind == "float":
        return float(np.float32(value))
    return bool(value) if kind == "bool" else wrapped(int(value), kind)


def _fold(node: tree.Expr) -> Scalars:
    match node:
        case tree.LiteralExpr():
            return [_stored(node.value, node.type.kinds[0])]
        case tree.VariableExpr(variable=variable) if variable.is_const and variable.initializer:
            if variable not in _known:
                _known[variable] = constant_value(variable.initializer)
            if (known := _known[variable]) is not None:
                return known
        case tree.ConvertExpr():
            return _map(node, lambda value: value, node.operand)
        case tree.ConstructExpr(form="components"):
            parts = [value for argument in node.arguments for value in _fold(argument)]
            return parts[: node.type.size]
        case tree.ConstructExpr(form="splat"):
            return list(_fold(node.arguments[0])) * node.type.size
        case tree.SwizzleExpr():
            base = _fold(node.base)
            return [base[component] for component in node.components]
        case tree.FieldExpr():
            return _fold(node.base)[node.field.offset : node.field.offset + node.type.size]
        case tree.IndexExpr():
            start = _fold(node.index)[0] * node.type.size
            if 0 <= start < node.base.type.size:
                return _fold(node.base)[start : start + node.type.size]
        case tree.UnaryExpr():
            return _map(node, _UNARY[node.operator], node.operand)
        case tree.BinaryExpr(operator="==" | "!="):
            return [(_fold(node.left) == _fold(node.right)) == (node.operator == "==")]
        case tree.BinaryExpr() if node.operator in _OPERATORS:
            return _map(node, _OPERATORS[node.operator], node.left, node.right)
        case tree.TernaryExpr():
            if_true, if_false = _fold(node.if_true), _fold(node.if_false)
            return if_true if _fold(node.condition)[0] else if_false
        case tree.BuiltinExpr() if node.name in _FUNCTIONS:
            return _map(node, _FUNCTIONS[node.name], *node.arguments)
    raise _NotConstant


def _map(node: tree.Expr, function: Callable[..., Any], *operands: tree.Expr) -> Scalars:
    values = [_fold(operand) for operand in operands]
    return [
        _stored(function(*(value[at % len(value)] for value in values)), kind)
        for at, kind in enumerate(node.type.kinds)
    ]
