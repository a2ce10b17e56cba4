"""Literals, implicit conversions, and the choice among overloads that follows from them."""

import re
from collections.abc import Iterable

from workbench.backend.glsl.syntax.builtins import GlslSignature
from workbench.backend.glsl.syntax.faults import fault
from workbench.backend.glsl.syntax.folding import wrapped
from workbench.backend.glsl.syntax.tokens import GlslToken
from workbench.backend.glsl.syntax.tree import ConvertExpr, Expr, LiteralExpr
from workbench.backend.glsl.syntax.types import (
    BOOL,
    FLOAT,
    INT,
    UINT,
    BasicType,
    GlslType,
)
from workbench.core.formula_error import brief

_WIDENINGS = {("int", "uint"), ("int", "float"), ("uint", "float")}
_FLOAT = re.compile(r"((?:\d+\.\d*|\.\d+|\d+(?=[eE]))(?:[eE][-+]?\d+)?)[fF]?")
_INTEGER = re.compile(r"(?:0[xX]([0-9a-fA-F]+)|(0[0-7]*)|([1-9]\d*))([uU]?)")


def literal(token: GlslToken) -> LiteralExpr:
    text = token.value
    if match := _FLOAT.fullmatch(text):
        return LiteralExpr(FLOAT, token.span, float(match[1]))
    if match := _INTEGER.fullmatch(text):
        hexadecimal, octal, decimal, unsigned = match.groups()
        digits = (hexadecimal or octal or decimal).lstrip("0") or "0"
        value = int(digits[:12], 16 if hexadecimal else 8 if octal else 10)
        if value >= 2**32:
            cause = f"{brief(text)} does not fit in 32 bits."
            raise fault(cause, token.span, "Add a decimal point if it is meant as a float.")
        type_ = UINT if unsigned else INT
        return LiteralExpr(type_, token.span, wrapped(value, type_.kind))
    if text in ("true", "false"):
        return LiteralExpr(BOOL, token.span, text == "true")
    raise fault(f"{brief(text)} is not a number that can be read.", token.span)


def widens(source: GlslType, target: GlslType) -> bool:
    return (
        isinstance(source, BasicType)
        and isinstance(target, BasicType)
        and (source.kind, target.kind) in _WIDENINGS
        and (source.rows, source.columns) == (target.rows, target.columns)
    )


def converted(value: Expr, target: BasicType) -> Expr:
    if value.type is target:
        return value
    if isinstance(value, LiteralExpr) and widens(value.type, target):
        number = float(value.value) if target is FLOAT else wrapped(int(value.value), "uint")
        return LiteralExpr(target, value.span, number)
    return ConvertExpr(target, value.span, value)


def coerced(value: Expr, target: GlslType, role: str) -> Expr:
    """The value as a `target`, where `role` says what needs one."""
    if value.type == target:
        return value
    if isinstance(target, BasicType) and widens(value.type, target):
        return converted(value, target)
    suggestion = ""
    if isinstance(target, BasicType) and isinstance(value.type, BasicType):
        fits = value.type.is_scalar or value.type.size >= target.size
        suggestion = f"Convert it with {target}(...)." if fits else ""
    raise fault(f"{role} must be {target}, but this is {value.type}.", value.span, suggestion)


def balanced(left: Expr, right: Expr) -> tuple[Expr, Expr]:
    """The two with one kind of scalar, if an implicit conversion gives that."""
    a, b = left.type, right.type
    if isinstance(a, BasicType) and isinstance(b, BasicType):
        if (a.kind, b.kind) in _WIDENINGS:
            return converted(left, a.with_kind(b.kind)), right
        if (b.kind, a.kind) in _WIDENINGS:
            return left, converted(right, b.with_kind(a.kind))
    return left, right


def best_matches(
    signatures: Iterable[GlslSignature], arguments: tuple[GlslType, ...]
) -> list[GlslSignature]:
    """Those that fit, less any that converts more arguments than another does."""
    conversions = {}
    for signature in signatures:
        if len(signature.parameters) == len(arguments):
            pairs = list(zip(arguments, signature.parameters, strict=True))
            changed = {at for at, (given, wanted) in enumerate(pairs) if given != wanted}
            if all(signature.directions[at] == "in" and widens(*pairs[at]) for at in changed):
                conversions[signature] = changed
    return [
        signature
        for signature, changed in conversions.items()
        if not any(other < changed for other in conversions.values())
    ]
