"""GLSL expressions, shared where they are equal, and the algebra that keeps them short."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from workbench.core.graph import Node

# What an expression's `op` is, where it is neither an operator nor the name of a function.
NAME, NUMBER, SWIZZLE, NEGATION, CHOICE = "<name>", "<number>", "<swizzle>", "<minus>", "?:"
_MODEST = (1e-4, 1e4)  # a factor this size can move without a new overflow


@dataclass(eq=False)
class GlslTerm:
    """One expression. `detail` is a name's text, a number's value or a swizzle's components."""

    op: str
    inputs: tuple[GlslTerm, ...]
    scalar: str
    size: int
    detail: Any
    depth: int  # more than that of any input
    is_backward: bool
    nodes: list[Node] = field(default_factory=list)  # those that it computes

    @property
    def type(self) -> str:
        if self.size == 1:
            return self.scalar
        return f"{'' if self.scalar == 'float' else self.scalar[0]}vec{self.size}"

    @property
    def number(self) -> Any:
        return self.detail if self.op == NUMBER else None


class Terms:
    """Makes terms. In a backward pass it also gathers factors, which changes only the rounding."""

    def __init__(self) -> None:
        self._known: dict[Hashable, GlslTerm] = {}
        self.is_backward = False

    def make(
        self, op: str, *inputs: GlslTerm, scalar: str = "", size: int = 0, detail: Any = None
    ) -> GlslTerm:
        """Unless they are given, its type is that of its last input, and its size the largest."""
        scalar, size = scalar or inputs[-1].scalar, size or max(x.size for x in inputs)
        key = op, frozenset(inputs) if op in ("+", "*") else inputs, scalar, repr(detail)
        if key not in self._known:
            depth = 1 + max((x.depth for x in inputs), default=-1)
            self._known[key] = GlslTerm(op, inputs, scalar, size, detail, depth, self.is_backward)
        return self._known[key]

    def name(self, text: str, scalar: str, size: int = 1) -> GlslTerm:
        return self.make(NAME, scalar=scalar, size=size, detail=text)

    def number(self, value: Any, scalar: str = "float") -> GlslTerm:
        if scalar == "float":
            with np.errstate(over="ignore"):
                value = float(np.float32(value))
        else:
            value = bool(value) if scalar == "bool" else int(value)
        return self.make(NUMBER, scalar=scalar, size=1, detail=value)

    def swizzle(self, vector: GlslTerm, places: tuple[int, ...]) -> GlslTerm:
        if places == tuple(range(vector.size)):
            return vector
        return self.make(SWIZZLE, vector, size=len(places), detail=places)

    def test(self, op: str, *inputs: GlslTerm) -> GlslTerm:
        return self.make(op, *inputs, scalar="bool")

    def negated(self, x: GlslTerm) -> GlslTerm:
        if x.op == NUMBER:
            return self.number(-x.number, x.scalar)
        return x.inputs[0] if x.op == NEGATION else self.make(NEGATION, x)

    def add(self, a: GlslTerm, b: GlslTerm) -> GlslTerm:
        if a.number == 0 or b.number == 0:
            return b if a.number == 0 else a
        if a.op == b.op == NUMBER and a.scalar == "float":
            return self.number(a.number + b.number)
        if a.op == b.op == CHOICE and a.inputs[0] is b.inputs[0]:
            (test, *first), (_, *second) = a.inputs, b.inputs
            if all(x.number == 0 or y.number == 0 for x, y in zip(first, second, strict=True)):
                return self.choice(test, *map(self.add, first, second))
        (one, rest), (other, same) = self._factored(a), self._factored(b)
        if rest is same and one + other:
            return self._scaled(one + other, rest)
        if one == other == -1 and self.is_backward:  # so that a dot product stays whole
            return self.negated(self.make("+", rest, same))
        if b.op == NEGATION or other < 0:
            return self.make("-", a, self._opposite(b))
        if a.op == NEGATION or (one < 0 and a.op != NUMBER):
            return self.make("-", b, self._opposite(a))
        return self.make("+", a, b)

    def subtract(self, a: GlslTerm, b: GlslTerm) -> GlslTerm:
        if self.is_backward or b.op == NEGATION or 0 in (a.number, b.number) or _is_negative(b):
            return self.add(a, self._opposite(b))
        return self.make("-", a, b)

    def multiply(self, a: GlslTerm, b: GlslTerm) -> GlslTerm:
        if a.number == 1 or b.number == 1:
            return b if a.number == 1 else a
        (one, a), (other, b) = self._factored(a), self._factored(b)
        return self._scaled(one * other, self._product(a, b))

    def divide(self, a: GlslTerm, b: GlslTerm) -> GlslTerm:
        (one, a), (other, b) = self._factored(a), self._factored(b)
        return self._scaled(one / other, a if b.number == 1 else self.make("/", a, b))

    def choice(self, test: GlslTerm, a: GlslTerm, b: GlslTerm) -> GlslTerm:
        if test.op == NUMBER or a is b:
            return a if test.number else b
        if test.op == "!":
            test, a, b = test.inputs[0], b, a
        a = a.inputs[1] if a.op == CHOICE and a.inputs[0] is test else a
        b = b.inputs[2] if b.op == CHOICE and b.inputs[0] is test else b
        if b.number == 0 and a.op != NUMBER and (factor := self._factored(a)[0]) != 1:
            return self._scaled(factor, self.make(CHOICE, test, self._factored(a)[1], b))
        return self.make(CHOICE, test, a, b)

    def negation(self, x: GlslTerm) -> GlslTerm:
        if x.op == NUMBER:
            return self.number(not x.number, "bool")
        return x.inputs[0] if x.op == "!" else self.make("!", x)

    def connective(self, op: str, a: GlslTerm, b: GlslTerm) -> GlslTerm:
        """`&&` or `||`."""
        for settled, other in ((a, b), (b, a)):
            if settled.op == NUMBER:
                return settled if settled.number == (op == "||") else other
        return self.make(op, a, b)

    def _product(self, a: GlslTerm, b: GlslTerm) -> GlslTerm:
        if a.number == 1 or b.number == 1:
            return b if a.number == 1 else a
        for quotient, other in ((a, b), (b, a)) if self.is_backward else ():
            if quotient.op != "/":
                continue
            dividend, divisor = quotient.inputs
            # A component over the vector's length is a component of `normalize`.
            if dividend.number == 1 or (divisor.op == "length" and other in divisor.inputs):
                direction = self.make("/", other, divisor)
                return direction if dividend.number == 1 else self.make("*", dividend, direction)
        return self.make("*", b, a) if b.op == NUMBER else self.make("*", a, b)

    def _opposite(self, x: GlslTerm) -> GlslTerm:
        factor, rest = self._factored(x)
        return self.negated(x) if factor == 1 else self._scaled(-factor, rest)

    def _factored(self, x: GlslTerm) -> tuple[float, GlslTerm]:
        """A number and a term whose product is x."""
        if not self.is_backward or x.scalar != "float":
            return 1, x
        sign = -1 if x.op == NEGATION else 1
        x = x.inputs[0] if x.op == NEGATION else x
        if is_modest(x.number):
            return sign * x.number, self.number(1)
        if x.op in ("*", "/") and x.is_backward and is_modest(x.inputs[0].number):
            rest = x.inputs[1] if x.op == "*" else self.make("/", self.number(1), x.inputs[1])
            return sign * x.inputs[0].number, rest
        return sign, x

    def _scaled(self, factor: float, x: GlslTerm) -> GlslTerm:
        if factor in (1, -1):
            return x if factor == 1 else self.negated(x)
        if x.op == NUMBER:
            return self.number(factor * x.number, x.scalar)
        if x.op == "/" and x.inputs[0].number == 1:
            return self.make("/", self.number(factor), x.inputs[1])
        return self.make("*", self.number(factor, x.scalar), x)


def _is_negative(x: GlslTerm) -> bool:
    return x.op == NUMBER and x.scalar == "float" and x.number < 0


def is_modest(value: float | None) -> bool:
    return value is not None and math.isfinite(value) and _MODEST[0] <= abs(value) <= _MODEST[1]


def summands(total: GlslTerm, most: int) -> list[GlslTerm]:
    """The parts of `a + b + c`; of a longer sum, one more than `most`."""
    parts: list[GlslTerm] = []
    while total.op == "+" and len(parts) < most:
        total, last = total.inputs
        parts.insert(0, last)
    return [total, *parts]
