"""Works out the constant expressions that types depend on: sizes, case labels and indices."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from workbench.backend.glsl.syntax import tree
from workbench.backend.glsl.syntax.conversions import wrapped
from workbench.backend.glsl.syntax.types import ScalarKind

Scalars = Sequence[Any]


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
    if isinstance(expression, tree.LiteralExpr):
        return [expression.value]
    try:
        with np.errstate(all="ignore"):
            return _ConstantFolder().fold(expression)
    except (_NotConstant, ArithmeticError, ValueError, RecursionError):
        return None


def _stored(value: Any, kind: ScalarKind) -> Any:
    if kind == "float":
        return float(np.float32(value))
    return bool(value) if kind == "bool" else wrapped(int(value), kind)


class _ConstantFolder:
    def __init__(self) -> None:
        self._known: dict[tree.GlslVariable, Scalars] = {}

    def fold(self, node: tree.Expr) -> Scalars:
        match node:
            case tree.LiteralExpr():
                return [_stored(node.value, node.type.kinds[0])]
            case tree.VariableExpr(variable=variable) if variable.is_const and variable.initializer:
                if variable not in self._known:
                    self._known[variable] = self.fold(variable.initializer)
                return self._known[variable]
            case tree.ConvertExpr():
                return self._map(node, lambda value: value, node.operand)
            case tree.ConstructExpr(form="components"):
                parts = [value for argument in node.arguments for value in self.fold(argument)]
                return parts[: node.type.size]
            case tree.ConstructExpr(form="splat"):
                return list(self.fold(node.arguments[0])) * node.type.size
            case tree.SwizzleExpr():
                base = self.fold(node.base)
                return [base[component] for component in node.components]
            case tree.FieldExpr():
                return self.fold(node.base)[node.field.offset :][: node.type.size]
            case tree.IndexExpr():
                start = self.fold(node.index)[0] * node.type.size
                return self.fold(node.base)[start : start + node.type.size]
            case tree.UnaryExpr():
                return self._map(node, _UNARY[node.operator], node.operand)
            case tree.BinaryExpr(operator="==" | "!="):
                return [(self.fold(node.left) == self.fold(node.right)) == (node.operator == "==")]
            case tree.BinaryExpr() if node.operator in _OPERATORS:
                return self._map(node, _OPERATORS[node.operator], node.left, node.right)
            case tree.TernaryExpr():
                if_true, if_false = self.fold(node.if_true), self.fold(node.if_false)
                return if_true if self.fold(node.condition)[0] else if_false
            case tree.BuiltinExpr() if node.name in _FUNCTIONS:
                return self._map(node, _FUNCTIONS[node.name], *node.arguments)
        raise _NotConstant

    def _map(self, node: tree.Expr, function: Callable[..., Any], *operands: tree.Expr) -> Scalars:
        values = [self.fold(operand) for operand in operands]
        return [
            _stored(function(*(value[at % len(value)] for value in values)), kind)
            for at, kind in enumerate(node.type.kinds)
        ]
