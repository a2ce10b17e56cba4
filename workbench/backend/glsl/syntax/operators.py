"""The types of GLSL's operators."""

from workbench.backend.glsl.syntax import tree
from workbench.backend.glsl.syntax.conversions import balanced, coerced
from workbench.backend.glsl.syntax.faults import fault
from workbench.backend.glsl.syntax.tokens import GlslToken, cover
from workbench.backend.glsl.syntax.tree import Expr
from workbench.backend.glsl.syntax.types import BOOL, BasicType, GlslType, basic

_LOOSEST_FIRST = ["||", "^^", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %"]
PRECEDENCE = {name: level for level, names in enumerate(_LOOSEST_FIRST) for name in names.split()}

_INTEGERS = ("int", "uint")
_FLOAT_ADVICE = {"%": "Write mod(x, y) for floats.", "^": "Write pow(x, y) for a power."}
_VECTOR_ADVICE = "Compare vectors with lessThan() and its like."


def binary(token: GlslToken, left: Expr, right: Expr) -> tree.BinaryExpr:
    return _binary(token.value, token.span, left, right)


def _binary(operator: str, at: tree.TextSpan, left: Expr, right: Expr) -> tree.BinaryExpr:
    given = left.type, right.type
    if given[0] is not given[1] and operator not in ("<<", ">>"):
        left, right = balanced(left, right)
    a, b = left.type, right.type
    result: GlslType | None = None
    if operator in ("==", "!="):
        result = BOOL if a == b and a.size else None
    elif isinstance(a, BasicType) and isinstance(b, BasicType):
        if operator == "*" and (a.is_matrix or b.is_matrix) and not (a.is_scalar or b.is_scalar):
            operator, result = "@", _product_type(a, b)
        else:
            result = _basic_type(operator, a, b)
    if result is None:
        advice = _FLOAT_ADVICE.get(operator, "") if "float" in a.kinds[:1] else ""
        if operator in ("<", ">", "<=", ">=") and isinstance(a, BasicType) and a.is_vector:
            advice = _VECTOR_ADVICE
        written = "*" if operator == "@" else operator
        raise fault(f"{written} cannot take {given[0]} and {given[1]}.", at, advice)
    return tree.BinaryExpr(result, cover(cover(left.span, at), right.span), operator, left, right)


def _basic_type(operator: str, a: BasicType, b: BasicType) -> BasicType | None:
    if operator in ("<<", ">>"):
        fits = a.kind in _INTEGERS and b.kind in _INTEGERS and (b.is_scalar or a.rows == b.rows)
        return a if fits else None
    if operator in ("&&", "||", "^^"):
        return BOOL if a is b is BOOL else None
    if a.kind != b.kind or a.kind == "bool":
        return None
    if operator in ("<", ">", "<=", ">="):
        return BOOL if a.is_scalar and b.is_scalar else None
    if operator in ("%", "&", "|", "^") and a.kind not in _INTEGERS:
        return None
    return a if a is b or b.is_scalar else b if a.is_scalar else None


def _product_type(a: BasicType, b: BasicType) -> BasicType | None:
    if a.kind != b.kind:
        return None
    if a.is_vector:
        return basic("float", b.columns) if a.rows == b.rows else None
    return basic("float", a.rows, b.columns) if a.columns == b.rows else None


def unary(token: GlslToken, operand: Expr) -> Expr:
    type_, span = operand.type, cover(token.span, operand.span)
    kind = type_.kind if isinstance(type_, BasicType) else None
    if token.value == "!" and type_ is BOOL:
        return tree.UnaryExpr(type_, span, "!", operand)
    if token.value == "~" and kind in _INTEGERS:
        return tree.UnaryExpr(type_, span, "~", operand)
    if token.value in "+-" and kind not in (None, "bool"):
        return operand if token.value == "+" else tree.UnaryExpr(type_, span, "-", operand)
    raise fault(f"{token.value} cannot take {type_}.", token.span)


def increment(token: GlslToken, target: Expr, is_prefix: bool) -> Expr:
    check_target(target)
    if not isinstance(target.type, BasicType) or target.type.kind == "bool":
        raise fault(f"{token.value} cannot take {target.type}.", token.span)
    span = cover(token.span, target.span)
    return tree.IncrementExpr(
        target.type, span, "+" if token.value == "++" else "-", target, is_prefix
    )


def assignment(token: GlslToken, target: Expr, value: Expr) -> Expr:
    check_target(target)
    span = cover(cover(target.span, token.span), value.span)
    if token.value == "=":
        value = coerced(value, target.type, "The assigned value")
        return tree.AssignExpr(target.type, span, None, target, value)
    operation = _binary(token.value[:-1], token.span, target, value)
    if operation.type != target.type:
        cause = f"{token.value} gives {operation.type} here, which cannot be kept in {target.type}."
        raise fault(cause, token.span)
    return tree.AssignExpr(target.type, span, operation.operator, target, operation.right)


def ternary(condition: Expr, if_true: Expr, if_false: Expr) -> Expr:
    condition = coerced(condition, BOOL, "A condition")
    span = cover(cover(condition.span, if_true.span), if_false.span)
    first, second = balanced(if_true, if_false)
    if first.type != second.type:
        raise fault(f"The two sides of ?: differ: {if_true.type} and {if_false.type}.", span)
    return tree.TernaryExpr(first.type, span, condition, first, second)


def check_target(target: Expr) -> None:
    part = target
    while isinstance(part, tree.SwizzleExpr | tree.FieldExpr | tree.IndexExpr):
        if isinstance(part, tree.SwizzleExpr) and len(set(part.components)) < len(part.components):
            raise fault("A swizzle that repeats a component cannot be assigned to.", part.span)
        part = part.base
    if not isinstance(part, tree.VariableExpr) or not target.type.size:
        raise fault("This cannot be assigned to.", target.span)
    variable = part.variable
    if variable.is_const or variable.storage == "uniform":
        what = "const" if variable.is_const else "a uniform"
        raise fault(f"{variable.name} is {what}, so it cannot be changed.", target.span)
