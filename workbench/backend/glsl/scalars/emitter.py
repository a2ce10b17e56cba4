"""Scalar operations that fold what is constant, and hand the rest to the target."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from workbench.backend.glsl.scalars.target import SourceSite, Target
from workbench.backend.glsl.syntax import folding
from workbench.backend.glsl.syntax.tree import TextSpan
from workbench.backend.glsl.syntax.types import ScalarKind
from workbench.core import limits

Scalar = Any  # a Python number, or a value of the target's
Components = list[Scalar]

_NUMBERS = frozenset([bool, int, float])
_FOLDS_PER_OP = 4  # what constants cost, beside an operation that the target is given


def is_constant(x: Scalar) -> bool:
    return type(x) in _NUMBERS


def is_same(a: Scalar, b: Scalar) -> bool:
    if is_constant(a) and is_constant(b):
        return bool(a == b) and math.copysign(1, a) == math.copysign(1, b)
    return a is b


class Emitter:
    """`span` and `calls` say where the executor is. The target is told only when it matters."""

    def __init__(self, target: Target[Any], span: TextSpan) -> None:
        self.target = target
        self.span = span
        self.calls: tuple[str, ...] = ()
        self.callers: tuple[int, ...] = ()
        self.folds = 0  # all work that the target does not see
        self._emitted = 0
        self._told: tuple[TextSpan, tuple[int, ...]] | None = None

    @property
    def cost(self) -> int:
        return self._emitted + self.folds // _FOLDS_PER_OP

    def check_cost(self) -> None:
        if self.cost > limits.GLSL_UNROLLED_OPS:
            self.refuse(
                f"With its calls and loops written out, this GLSL has over "
                f"{limits.GLSL_UNROLLED_OPS:,} operations, which is the limit."
            )

    def refuse(self, problem: str) -> NoReturn:
        raise limits.LimitError(f"Line {self.span.line}: {problem}")

    def located(self) -> Target[Any]:
        """The target, ready for one more operation."""
        self._emitted += 1
        return self._told_site()

    def _told_site(self) -> Target[Any]:
        if (place := (self.span, self.callers)) != self._told:
            self._told = place
            self.check_cost()
            self.target.at(SourceSite(self.span.start, self.span.end, self.calls, self.callers))
        return self.target

    def forget_site(self) -> None:
        """A target may restore its own state when it leaves a loop's body."""
        self._told = None

    def value(self, x: Scalar, kind: ScalarKind) -> Any:
        return self.target.constant(x, kind) if type(x) in _NUMBERS else x

    def values(self, xs: Sequence[Scalar], kinds: Sequence[ScalarKind]) -> list[Any]:
        return [self.value(x, kind) for x, kind in zip(xs, kinds, strict=True)]

    def apply(self, op: str, kind: ScalarKind, *operands: Scalar) -> Scalar:
        if _NUMBERS.issuperset(map(type, operands)):
            self.folds += 1
            if (result := folding.fold(op, kind, operands)) is not None:
                return result
        return self.located().apply(op, kind, *[self.value(x, kind) for x in operands])

    def shift(self, op: str, kind: ScalarKind, x: Scalar, count: Scalar, of: ScalarKind) -> Scalar:
        """Only the low five bits of the count are read, as in hardware."""
        return self.apply(op, kind, x, self.apply("and", kind, self.convert(count, of, kind), 31))

    def convert(self, x: Scalar, source: ScalarKind, kind: ScalarKind) -> Scalar:
        if source == kind:
            return x
        if kind == "bool":
            return self.apply("ne", source, x, folding.ZEROS[source])
        if {source, kind} == {"int", "uint"}:
            return self.bitcast(x, source, kind)
        if is_constant(x) and (result := folding.fold_conversion(x, kind)) is not None:
            return result
        return self.located().convert(self.value(x, source), source, kind)

    def bitcast(self, x: Scalar, source: ScalarKind, kind: ScalarKind) -> Scalar:
        if is_constant(x) and (result := folding.fold_bitcast(x, source, kind)) is not None:
            return result
        return self.located().bitcast(self.value(x, source), source, kind)

    def select(self, kind: ScalarKind, condition: Scalar, a: Scalar, b: Scalar) -> Scalar:
        if is_constant(condition):
            return a if condition else b
        if is_same(a, b):
            return a
        if kind == "bool" and is_constant(b):
            return self.either(self.negated(condition), a) if b else self.both(condition, a)
        if kind == "bool" and is_constant(a):
            return self.either(condition, b) if a else self.both(self.negated(condition), b)
        return self.located().select(kind, condition, self.value(a, kind), self.value(b, kind))

    def both(self, a: Scalar, b: Scalar) -> Scalar:
        if a is False or b is True:
            return a
        return b if a is True or b is False else self.apply("and", "bool", a, b)

    def either(self, a: Scalar, b: Scalar) -> Scalar:
        if a is True or b is False:
            return a
        return b if a is False or b is True else self.apply("or", "bool", a, b)

    def negated(self, x: Scalar) -> Scalar:
        return self.apply("not", "bool", x)

    def builtin(
        self,
        name: str,
        kind: ScalarKind,
        arguments: Sequence[Components],
        expand: Callable[[], Components],
    ) -> Components:
        return self._told_site().builtin(name, kind, arguments, expand)
