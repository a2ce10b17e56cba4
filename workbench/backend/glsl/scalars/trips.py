"""How many passes a loop can make, when a counter in its condition settles that."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from workbench.backend.glsl.scalars.effects import effects, has_break, has_return, walk
from workbench.backend.glsl.syntax import folding, tree
from workbench.backend.glsl.syntax.folding import Number
from workbench.backend.glsl.syntax.tree import Expr, GlslVariable, LoopStmt
from workbench.backend.glsl.syntax.types import ArrayType, ScalarKind
from workbench.core import limits

_TESTS = ("<", "<=", ">", ">=", "!=")
_STEPS = ("+", "-", "*", "/", "<<", ">>")


class LoopCounter(NamedTuple):
    """A variable that only the loop's step changes, and the loop's test of it."""

    variable: GlslVariable
    step: str
    amount: Expr | None  # None for ++ and --
    test: str
    test_kind: ScalarKind
    bound: Expr
    is_on_left: bool


class LoopFacts(NamedTuple):
    writes: tuple[GlslVariable, ...]
    counters: tuple[LoopCounter, ...]
    has_return: bool
    has_exit: bool  # by `break` or `return`
    has_fixed_condition: bool  # nothing in the loop changes it
    cost: int  # a low guess at the operations of one pass
    longest_array: int  # of those that it indexes


def _terms(node: Expr | None, joins: Callable[[Expr], bool]) -> Iterator[Expr]:
    waiting = [] if node is None else [node]
    while waiting:
        term = waiting.pop()
        if isinstance(term, tree.BinaryExpr | tree.CommaExpr) and joins(term):
            waiting += [term.right, term.left]
        else:
            yield term


def is_conjunction(node: Expr | None) -> bool:
    return isinstance(node, tree.BinaryExpr) and node.operator == "&&"


def loop_facts(loop: LoopStmt) -> LoopFacts:
    elsewhere = effects(loop.condition, loop.body).writes
    steps = {x: effects(x).writes for x in _terms(loop.step, lambda x: type(x) is tree.CommaExpr)}
    writes = elsewhere | effects(loop.step).writes

    def is_fixed(node: Expr | None) -> bool:
        own = effects(node)
        return not own.writes and writes.keys().isdisjoint(own.reads)

    def counter(test: tree.BinaryExpr, side: Expr, bound: Expr) -> LoopCounter | None:
        read = side.operand if isinstance(side, tree.ConvertExpr) else side
        if not isinstance(read, tree.VariableExpr) or read.variable in elsewhere:
            return None
        changes = [step for step, written in steps.items() if read.variable in written]
        step = changes[0] if len(changes) == 1 else None
        if not isinstance(step, tree.AssignExpr | tree.IncrementExpr):
            return None
        amount = step.value if isinstance(step, tree.AssignExpr) else None
        if step.operator not in _STEPS or not (is_fixed(amount) and is_fixed(bound)):
            return None
        if read.type.size != 1 or "bool" in (*read.type.kinds, *side.type.kinds):
            return None
        op, holds = folding.OPERATIONS[step.operator], folding.OPERATIONS[test.operator]
        kind, is_on_left = side.type.kinds[0], side is test.left
        return LoopCounter(read.variable, op, amount, holds, kind, bound, is_on_left)

    counters = [
        counter(test, *sides)
        for test in _terms(loop.condition, is_conjunction)
        if isinstance(test, tree.BinaryExpr) and test.operator in _TESTS
        for sides in [(test.left, test.right), (test.right, test.left)]
    ]
    returns, nodes = has_return(loop.body), list(walk([loop.body], into_calls=True))
    indexed = [x.base.type for x in nodes if isinstance(x, tree.IndexExpr)]
    return LoopFacts(
        tuple(writes),
        tuple(filter(None, counters)),
        returns,
        returns or has_break(loop.body),
        is_fixed(loop.condition),
        1 + sum(x.type.size for x in nodes if isinstance(x, tree.BinaryExpr | tree.BuiltinExpr)),
        max((of.length for of in indexed if isinstance(of, ArrayType)), default=0),
    )


def count_trips(counter: LoopCounter, start: Number, amount: Number, bound: Number) -> int | None:
    """The passes before the counter's test fails, counting no further than one past the limit."""
    kind, holds = counter.variable.type.kinds[0], folding.TESTS[counter.test]
    amount = int(amount) & 31 if counter.step in ("shl", "shr") else amount
    value: Number | None = start
    for trips in range(limits.WHILE_STEPS + 1):
        seen = value
        if value is not None and kind != counter.test_kind:
            seen = folding.fold_conversion(value, counter.test_kind)
        if value is None or seen is None:
            return None
        if not (holds(seen, bound) if counter.is_on_left else holds(bound, seen)):
            return trips
        value = folding.fold(counter.step, kind, (value, amount))
    return limits.WHILE_STEPS + 1
