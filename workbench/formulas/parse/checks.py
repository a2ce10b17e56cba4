"""Refuse the trees that the grammar accepts but that nobody could be sure to have meant."""

import math
import operator
import re
from collections.abc import Mapping, Sequence

from workbench.core.formula_error import FormulaError, brief
from workbench.formulas.parse.actions import operator_first
from workbench.formulas.syntax import CONSTANTS, Statement, Term, fold, postorder
from workbench.formulas.vocabulary import FunctionSpec

_ARITHMETIC = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "neg": operator.neg,
    "^": math.pow,
}
_LEIBNIZ = re.compile(r"d(?:\w|\(.*\)) */ *d\w")
_WOLFRAM_ORDER = re.compile(r"(?:Log|ArcTan) *\[")
_DECIMAL_COMMA = re.compile(r"(?<![\w.])([0-9]+),([0-9]+)(?![.0-9])")


def check(
    root: Term, text: str, functions: Mapping[str, FunctionSpec], known: Mapping[str, float | None]
) -> float | None:
    """Check one expression, and return its value if that is plain arithmetic on numbers."""

    def visit(term: Term, values: list[float | None]) -> float | None:
        kind = term.kind
        if kind == "number":
            return term.value
        if kind in ("name", "constant"):
            return (known if kind == "name" else CONSTANTS).get(term.value)
        if kind == "call":
            _check_call(term, functions[term.value], text)
            kind = "^" if term.value == "pow" else kind
        elif term.style == "neighbours":
            _check_neighbours(term, text)
        if kind not in _ARITHMETIC or None in values:
            return None
        try:
            return _ARITHMETIC[kind](*values)  # type: ignore[operator]
        except OverflowError:
            cause = f"The constant {brief(text[slice(*term.span)])} is too large for a float."
            raise term.error(cause, "The largest is about 1.8e308.") from None
        except (ValueError, ZeroDivisionError):
            return None

    return fold(root, visit)


def check_derivatives(statements: Sequence[Statement], variables: Sequence[str]) -> None:
    """A derivative is in a variable or a parameter, and those must still mean what they did."""
    defined: set[str | None] = set()
    for statement in statements:
        for term in postorder(statement.value):
            if term.kind != "derivative":
                continue
            for name in (term.children[0].value, *variables):
                if name in defined:
                    raise term.error(
                        f"This derivative is ambiguous, since a statement sets {brief(name)}.",
                        "Differentiate in a variable or a parameter, and give parts other names.",
                    )
        defined.add(statement.name)


def decimal_comma(text: str, start: int, end: int) -> FormulaError | None:
    """The error for a comma between digits in `text[start:end]`, if there is one."""
    match = _DECIMAL_COMMA.search(text, start, end)
    if match is None:
        return None
    whole, part = brief(match[1]), brief(match[2])
    thousands = f", or {whole}{part}" if len(part) == 3 and whole != "0" else ""
    return FormulaError(
        "A number takes a decimal point, not a comma.",
        *match.span(),
        f"Write {whole}.{part}{thousands}.",
    )


def _check_call(term: Term, function: FunctionSpec, text: str) -> None:
    """Check the arguments, put named ones in their places, and settle the function's name."""
    written = term.value
    arguments = [child for child in term.children if child.kind != "keyword"]
    named = {child.value: child for child in term.children if child.kind == "keyword"}
    if named:
        if len(arguments) + len(named) < len(term.children):
            raise term.error(f"{written} is given the same argument twice.")
        for name in function.inputs[len(arguments) :]:
            if name in named:
                arguments.append(named.pop(name).children[0])
            elif name in function.defaults:
                arguments.append(Term("number", function.defaults[name], span=(term.span[1],) * 2))
            else:
                break
        for name, child in named.items():
            cause = f"{written} cannot take an argument called {brief(name)} here."
            raise child.error(cause, f"Write {function.usage}.")
    if not function.accepts(len(arguments)):
        wanted = "1 argument" if function.arity == 1 else f"{function.arity} arguments"
        if function.variadic:
            wanted += " or more"
        elif function.arity < len(function.inputs):
            wanted = f"{function.arity} to {len(function.inputs)} arguments"
        comma = decimal_comma(text, *term.span) if len(arguments) > function.arity else None
        raise comma or term.error(
            f"{written} takes {wanted}, not {len(arguments)}.", f"Write {function.usage}."
        )
    if _is_wolframs_order(term, text):
        arguments.reverse()
    term.value, term.children = function.name, tuple(arguments)


def _is_wolframs_order(term: Term, text: str) -> bool:
    """`Log[b, x]` has its base first, and `ArcTan[x, y]` its x."""
    return term.mark is not None and bool(_WOLFRAM_ORDER.match(text, term.mark.start))


def _check_neighbours(term: Term, text: str) -> None:
    left, right = term.children
    spine = [left]  # the terms that end where `right` begins, from the outside in
    while not spine[-1].brackets and _is_open_on_the_right(spine[-1]):
        spine.append(spine[-1].children[0 if spine[-1].kind == "call" else -1])
    last = spine[-1]
    first = right
    while not first.brackets and first.kind == "^" and not first.style:
        first = first.children[0]
    if last.kind == first.kind == "number" and not (last.brackets or first.brackets):
        raise FormulaError(
            "Two numbers stand side by side.",
            last.span[0],
            first.span[1],
            "Put an operator between them, or write them as one.",
        )
    if left.outer[1] != right.outer[0]:
        return
    following = text[right.outer[0] : right.outer[0] + 1]
    plain_end = not last.children and not last.brackets
    for outer in reversed(spine[:-1]):
        if outer.kind in ("/", "//", "%"):
            both_bracketed = bool(last.brackets) and following == "(" == text[last.outer[0]]
            ambiguous = plain_end or both_bracketed
        elif outer.kind == "^" or outer.style == "radical":
            ambiguous = plain_end and following.isalpha()
        else:
            ambiguous = False
        if ambiguous:
            start, middle, end = outer.span[0], outer.span[1], right.outer[1]
            cut = outer.children[0 if outer.kind == "call" else 1].outer[0]
            if outer.kind == "/" and _LEIBNIZ.fullmatch(text, start, end):
                raise operator_first(start, end, f"d/{brief(text[cut:end])}")
            wide = f"{brief(text[start:cut])}({brief(text[cut:end])})"
            narrow = f"({brief(text[start:middle])}){brief(text[middle:end])}"
            raise FormulaError(
                f"{brief(text[start:end])} is ambiguous: it could be {wide} or {narrow}.",
                start,
                end,
                "Write the one you mean.",
            )


def _is_open_on_the_right(term: Term) -> bool:
    if term.kind == "call":
        return term.style == "radical"
    return term.kind in ("*", "/", "//", "%", "^", "neg") and term.style in ("", "neighbours")
