"""Tokens, syntax trees, and walks over them that never recurse."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from workbench.core import limits
from workbench.core.formula_error import FormulaError

T = TypeVar("T")

CONSTANTS = {"e": math.e, "pi": math.pi, "tau": math.tau, "inf": math.inf, "nan": math.nan}
CONDITIONS = ("compare", "and", "or", "not")


@dataclass(slots=True)
class Token:
    """A terminal of the grammar. `text` is its plain spelling, whatever the user wrote."""

    type: str
    text: str
    start: int
    end: int

    def error(self, cause: str, suggestion: str = "") -> FormulaError:
        return FormulaError(cause, self.start, self.end, suggestion)


@dataclass(slots=True, eq=False, repr=False)
class Term:
    """A node of a syntax tree.

    | kind | value | children |
    |---|---|---|
    | `number`, `constant`, `name` | a float, a key of CONSTANTS, the name | |
    | `+ - * / // % ^ and or` | | left, right |
    | `neg`, `not` | | operand |
    | `compare` | one operator for each neighbouring pair | operands |
    | `if` | | condition, then, otherwise |
    | `call` | the function's name | arguments |
    | `derivative`, whose style is its symbol | the order | the variable's name, operand |
    | `results`, only as the whole of the last statement | | two or more |

    No formula reads as these kinds, which views use to show a graph's ops and their gradients:
    `@` (left, right), `sum` (operand), `partial` (top, bottom), `dotted` (the tangent of the name
    that is its value), and `digits` and `text`, whose value is shown as it is.
    A product in the style "dot" keeps its sign when it is typeset.
    A term in the style "short" is printed as by hand: `2 x/3`, and `ln` if that is its mark.
    """

    kind: str
    value: Any = None
    children: tuple[Term, ...] = ()
    span: tuple[int, int] = (0, 0)
    brackets: tuple[int, int] | None = None  # the span with the brackets around it, if any
    mark: Token | None = None  # the operator or function name, where one was written
    style: str = ""  # how it was written: "neighbours", "radical", "fraction", ...
    depth: int = 0

    @property
    def outer(self) -> tuple[int, int]:
        return self.brackets or self.span

    def error(self, cause: str, suggestion: str = "") -> FormulaError:
        return FormulaError(cause, *self.span, suggestion)


@dataclass(frozen=True, slots=True)
class Statement:
    """`name = value`, or the formula's result, whose name may be None."""

    name: str | None
    value: Term


@dataclass(frozen=True, slots=True)
class Program:
    """A whole formula. Its last statement is the result."""

    statements: tuple[Statement, ...]
    variables: tuple[str, ...]
    parameters: tuple[str, ...]
    has_head: bool = False  # whether a head such as f(t) names the variables
    notes: tuple[str, ...] = ()  # on its doubtful readings

    @property
    def results(self) -> tuple[Term, ...]:
        last = self.statements[-1].value
        return last.children if last.kind == "results" else (last,)


def postorder(root: Term) -> list[Term]:
    """Every term, each after its children."""
    order, stack = [], [root]
    while stack:
        term = stack.pop()
        order.append(term)
        stack.extend(term.children)
    order.reverse()
    return order


def fold(root: Term, combine: Callable[[Term, list[T]], T]) -> T:
    """Call `combine(term, results of its children)` from the leaves up."""
    results: list[T] = []
    for term in postorder(root):
        first = len(results) - len(term.children)
        results[first:] = [combine(term, results[first:])]
    return results[0]


def names_in(root: Term) -> set[str]:
    return {term.value for term in postorder(root) if term.kind == "name"}


def terms_in(program: Program) -> list[Term]:
    return [term for statement in program.statements for term in postorder(statement.value)]


def meaning(program: Program) -> list[Any]:
    """Equal for programs that differ in spelling alone."""
    names: list[Any] = [statement.name for statement in program.statements[:-1]]
    return names + [
        ("call", "where", 3) if term.kind == "if" else (term.kind, term.value, len(term.children))
        for term in terms_in(program)
    ]


def needed(definitions: Sequence[Statement], result: Term) -> list[Statement]:
    """The definitions that `result` depends on, in order."""
    wanted = names_in(result) if definitions else set()
    kept = []
    for statement in reversed(definitions):
        if statement.name in wanted:
            wanted.remove(statement.name)
            wanted |= names_in(statement.value)
            kept.append(statement)
    return kept[::-1]


def default_variables(names: Iterable[str]) -> tuple[str, ...]:
    """The variables of a formula with no head, given the names that it leaves undefined."""
    free = set(names)
    return tuple(v for v in "xyz" if v in free) or (("t",) if "t" in free else ("x",))


def alphabetical(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(names, key=lambda name: (name.casefold(), name)))


def literal(term: Term) -> float | None:
    """The value of a number or a negated number, and None for anything else."""
    if term.kind == "neg" and term.children[0].kind == "number":
        return -term.children[0].value
    return term.value if term.kind == "number" else None


def too_deep(start: int, end: int) -> FormulaError:
    return FormulaError(
        f"The formula is nested more than {limits.FORMULA_DEPTH} levels deep.",
        start,
        end,
        "Name its inner parts in statements, as in u = x^2; sin(u).",
    )
