"""Works out the constant expressions that types depend on: sizes, case labels and indices."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

from workbench.backend.glsl.syntax import tree
from workbench.backend.glsl.syntax.folding import (
    OPERATIONS,
    Number,
    fold,
    fold_conversion,
    to_float32,
    wrapped,
)
from workbench.backend.glsl.syntax.types import ScalarKind

Scalars = Sequence[Number]

_known: WeakKeyDictionary[tree.GlslVariable, Scalars | None] = WeakKeyDictionary()
_FUNCTIONS = (
    "min max abs sign floor ceil trunc round roundEven sqrt pow exp exp2 log log2 clamp mod"
)


class _NotConstant(Exception):
    pass


def constant_value(expression: tree.Expr) -> Scalars | None:
    """Its scalars, or None if it is not a constant that can be worked out."""
    try:
        return _fold(expression)
    except _NotConstant:
        return None


def remember(variable: tree.GlslVariable) -> None:
    """Called as each small constant is declared, so that a chain of them needs no recursion."""
    if variable.is_const and variable.initializer and variable.type.size <= 4:
        _known[variable] = constant_value(variable.initializer)


def _fold(node: tree.Expr) -> Scalars:
    match node:
        case tree.LiteralExpr():
            return [to_float32(node.value) if isinstance(node.value, float) else node.value]
        case tree.VariableExpr(variable=variable) if variable.is_const and variable.initializer:
            if variable not in _known:
                _known[variable] = constant_value(variable.initializer)
            if (known := _known[variable]) is not None:
                return known
        case tree.ConvertExpr():
            return [_converted(x, node.type.kinds[0]) for x in _fold(node.operand)]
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
            start = int(_fold(node.index)[0]) * node.type.size
            if 0 <= start < node.base.type.size:
                return _fold(node.base)[start : start + node.type.size]
        case tree.UnaryExpr():
            return _map("neg" if node.operator == "-" else "not", node.operand)
        case tree.BinaryExpr(operator="==" | "!="):
            return [(_fold(node.left) == _fold(node.right)) == (node.operator == "==")]
        case tree.BinaryExpr() if node.operator in OPERATIONS:
            return _map(OPERATIONS[node.operator], node.left, node.right)
        case tree.TernaryExpr():
            if_true, if_false = _fold(node.if_true), _fold(node.if_false)
            return if_true if _fold(node.condition)[0] else if_false
        case tree.BuiltinExpr() if node.name in _FUNCTIONS.split():
            return _map(node.name, *node.arguments)
    raise _NotConstant


def _map(op: str, *operands: tree.Expr) -> Scalars:
    """A scalar operand stands for every component."""
    values, kind = [_fold(operand) for operand in operands], operands[0].type.kinds[0]
    places = range(max(map(len, values)))
    return [_apply(op, kind, *(value[at % len(value)] for value in values)) for at in places]


def _apply(op: str, kind: ScalarKind, *xs: Number) -> Number:
    if op == "clamp":
        return _apply("min", kind, _apply("max", kind, *xs[:2]), xs[2])
    if op == "mod":
        times = _apply("floor", kind, _apply("div", kind, *xs))
        return _apply("sub", kind, xs[0], _apply("mul", kind, xs[1], times))
    if op in ("shl", "shr"):
        xs = xs[0], int(xs[1]) & 31
    return _defined(fold("roundEven" if op == "round" else op, kind, xs))


def _converted(x: Number, kind: ScalarKind) -> Number:
    if kind == "bool":
        return bool(x)
    if kind != "float" and isinstance(x, int):
        return wrapped(x, kind)
    return _defined(fold_conversion(x, kind))


def _defined(result: Number | None) -> Number:
    if result is None:
        raise _NotConstant
    return result
