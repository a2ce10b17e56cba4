"""Checks expressions, and types, which the grammar reads as expressions."""

from collections.abc import Callable
from dataclasses import replace

from workbench.backend.glsl.syntax import calls, constructors, operators, tree
from workbench.backend.glsl.syntax.constants import constant_value
from workbench.backend.glsl.syntax.constructors import WrittenType
from workbench.backend.glsl.syntax.conversions import literal
from workbench.backend.glsl.syntax.faults import check_depth, fault
from workbench.backend.glsl.syntax.parser import Parsed, span_of, subtrees
from workbench.backend.glsl.syntax.scope import LexicalScope
from workbench.backend.glsl.syntax.tokens import GlslToken, cover
from workbench.backend.glsl.syntax.tree import Expr, GlslVariable
from workbench.backend.glsl.syntax.types import INT, UINT
from workbench.core import limits


class ExpressionChecker:
    def __init__(self, scope: LexicalScope) -> None:
        self.scope = scope
        self.depth = 0
        self._deepest = 0

    def descend(self, parsed: Parsed) -> None:
        """The caller takes one from `depth` when it is done."""
        self.depth += 1
        if self.depth > self._deepest:
            self._deepest = self.depth
            if self.depth > limits.GLSL_DEPTH:
                check_depth(self.depth, span_of(parsed))

    def expression(self, parsed: Parsed) -> Expr:
        self.descend(parsed)
        result = _RULES[parsed.data](self, *parsed.children)
        self.depth -= 1
        return result

    def integer(self, parsed: Parsed, role: str) -> int:
        expression = self.expression(parsed)
        value = constant_value(expression) if expression.type in (INT, UINT) else None
        if value is None:
            raise fault(f"{role} must be a constant whole number.", expression.span)
        return int(value[0])

    def array_length(self, parsed: Parsed | None) -> int | None:
        if parsed is None:
            return None
        length = self.integer(parsed, "An array's size")
        if length < 1:
            raise fault(f"An array's size must be at least 1, not {length}.", span_of(parsed))
        return length

    def written_type(self, parsed: Parsed) -> WrittenType:
        lengths: list[int | None] = []
        whole = parsed
        while parsed.data == "index":
            parsed, *size = subtrees(parsed)
            lengths.append(self.array_length(size[0] if size else None))
        if parsed.data != "name":
            raise fault("A ; or an operator is missing after this.", span_of(whole))
        (name,) = parsed.children
        found = self.scope.find(name)
        if found is None:
            raise calls.unknown_name(self.scope, name, "type")
        if isinstance(found, GlslVariable):
            cause = f"{name.value} is a variable, not a type."
            raise fault(cause, name.span, "Is a ; or an operator missing after it?")
        return WrittenType(found, tuple(reversed(lengths)))

    def _name(self, name: GlslToken) -> Expr:
        found = self.scope.find(name)
        if found is None:
            raise calls.unknown_name(self.scope, name, "variable")
        if not isinstance(found, GlslVariable):
            raise fault(f"{name.value} is a type, not a value.", name.span)
        return tree.VariableExpr(found.type, name.span, found)

    def _literal(self, token: GlslToken) -> Expr:
        return literal(token)

    def _group(self, opening: GlslToken, inner: Parsed, closing: GlslToken) -> Expr:
        value = self.expression(inner)
        if opening.span == closing.span:  # a macro's brackets, so its argument is more exact
            return value
        return replace(value, span=cover(opening.span, closing.span))

    def _index(self, base: Parsed, opening: GlslToken, *rest: Parsed) -> Expr:
        value = self.expression(base)
        span = cover(value.span, rest[-1].span)
        if len(rest) == 1:
            raise fault("An index is missing.", cover(opening.span, rest[-1].span))
        return constructors.indexed(value, self.expression(rest[0]), span)

    def _member(self, base: Parsed, _: GlslToken, name: GlslToken) -> Expr:
        return constructors.member(self.expression(base), name)

    def _call(self, callee: Parsed, *rest: Parsed) -> Expr:
        span = cover(span_of(callee), rest[-1].span)
        given = rest[1:-1:2]
        if callee.data == "member" and callee.children[2].value == "length" and not given:
            _, count = constructors.element_count(self.expression(callee.children[0]), span)
            return tree.LiteralExpr(INT, span, count)
        if callee.data == "index":
            return self._construct(callee, given, span)
        if callee.data != "name":
            raise fault("This cannot be called.", span_of(callee), "Is a * missing after it?")
        (name,) = callee.children
        found = self.scope.find(name)
        if isinstance(found, GlslVariable):
            raise fault(f"{name.value} is a variable here, so it cannot be called.", name.span)
        if found is not None:
            return self._construct(callee, given, span)
        calls.check_callable(self.scope, name)
        if len(given) == 1 and getattr(given[0].children[0], "value", None) == "void":
            given = ()
        return calls.resolve_call(self.scope, name, list(map(self.expression, given)), span)

    def _construct(self, type_: Parsed, given: tuple[Parsed, ...], span: tree.TextSpan) -> Expr:
        written = self.written_type(type_)
        return constructors.construct(written, list(map(self.expression, given)), span)

    def _prefix(self, token: GlslToken, operand: Parsed) -> Expr:
        if token.value in ("++", "--"):
            return operators.increment(token, self.expression(operand), is_prefix=True)
        return operators.unary(token, self.expression(operand))

    def _suffix(self, operand: Parsed, token: GlslToken) -> Expr:
        return operators.increment(token, self.expression(operand), is_prefix=False)

    def _binary(self, *run: Parsed) -> Expr:
        """Groups a flat run by precedence, noting how deep each operand reaches."""
        deepest = self._deepest
        operands: list[tuple[Expr, int]] = []
        waiting: list[GlslToken] = []
        for operand, following in zip(run[::2], (*run[1::2], None), strict=True):
            self._deepest = self.depth
            operands.append((self.expression(operand), self._deepest - 1))
            level = operators.PRECEDENCE[following.value] if following else -1
            while waiting and operators.PRECEDENCE[waiting[-1].value] >= level:
                (right, right_depth), (left, left_depth) = operands.pop(), operands.pop()
                depth = max(left_depth, right_depth) + 1
                check_depth(depth, left.span)
                operands.append((operators.binary(waiting.pop(), left, right), depth))
            if following:
                waiting.append(following)
        result, depth = operands[0]
        self._deepest = max(deepest, depth)
        return result

    def _ternary(self, *parts: Parsed) -> Expr:
        return operators.ternary(*map(self.expression, parts[::2]))

    def _assign(self, target: Parsed, token: GlslToken, value: Parsed) -> Expr:
        return operators.assignment(token, self.expression(target), self.expression(value))

    def _comma(self, first: Parsed, _: GlslToken, second: Parsed) -> Expr:
        left, right = self.expression(first), self.expression(second)
        return tree.CommaExpr(right.type, cover(left.span, right.span), left, right)


_RULES: dict[str, Callable[..., Expr]] = {
    "name": ExpressionChecker._name,
    "literal": ExpressionChecker._literal,
    "group": ExpressionChecker._group,
    "index": ExpressionChecker._index,
    "member": ExpressionChecker._member,
    "call": ExpressionChecker._call,
    "prefix": ExpressionChecker._prefix,
    "suffix": ExpressionChecker._suffix,
    "binary": ExpressionChecker._binary,
    "ternary": ExpressionChecker._ternary,
    "assign": ExpressionChecker._assign,
    "comma": ExpressionChecker._comma,
}
