"""One function for each rule of the grammar: its parts in, a term out."""

import math
from typing import Any

from workbench.core import limits
from workbench.core.formula_error import FormulaError, brief
from workbench.formulas.syntax import CONDITIONS, Term, Token, literal, too_deep

Parts = list[Any]  # tokens, and whatever the rules beneath returned
_INVERTIBLE = ("sin", "cos", "tan", "sinh", "cosh", "tanh", "sec", "csc", "cot")


def _span(parts: Parts) -> tuple[int, int]:
    first, last = parts[0], parts[-1]
    start = first.start if isinstance(first, Token) else first.outer[0]
    return start, last.end if isinstance(last, Token) else last.outer[1]


def _deepen(term: Term) -> Term:
    term.depth += 1
    if term.depth > limits.FORMULA_DEPTH:
        raise too_deep(*term.span)
    return term


def _term(kind: str, value: Any, children: list[Term], parts: Parts, **more: Any) -> Term:
    depth = max((child.depth for child in children), default=0)
    return Term(kind, value, tuple(children), _span(parts), depth=depth, **more)


def _chained(term: Term, inner: Term, *kinds: str) -> Term:
    """Count `--x`, `x^x^x` and the like as nesting, although they have no brackets."""
    return _deepen(term) if inner.kind in kinds and not inner.brackets else term


def number(parts: Parts) -> Term:
    value = float(parts[0].text)
    if math.isinf(value):
        raise parts[0].error(f"The number {brief(parts[0].text)} is too large for a float.")
    return _term("number", value, [], parts)


def name(parts: Parts) -> Term:
    return _term("name", parts[0].text, [], parts)


def constant(parts: Parts) -> Term:
    return _term("constant", parts[0].text, [], parts)


def group(parts: Parts) -> Term:
    inner: Term = parts[1]
    inner.brackets = _span(parts)
    return _deepen(inner)


def binary(parts: Parts) -> Term:
    left, mark, right = parts
    kind = {"&": "and", "|": "or"}.get(mark.text, mark.text)
    if kind != mark.text and not {left.kind, right.kind} <= {*CONDITIONS, "name", "call"}:
        raise mark.error(f"{mark.text} joins conditions; a formula has no bitwise arithmetic.")
    term = _term(kind, None, [left, right], parts, mark=mark)
    if kind != "^":
        return term
    return _chained(term, right.children[0] if right.kind == "neg" else right, "^")


def neighbours(parts: Parts) -> Term:
    return _term("*", None, parts, parts, style="neighbours")


def prefix(parts: Parts) -> Term:
    mark, operand = parts
    if mark.text == "+":
        operand.brackets = _span(parts)
        return operand
    term = _term("neg" if mark.text == "-" else "not", None, [operand], parts, mark=mark)
    return _chained(term, operand, "neg", "not")


def compare(parts: Parts) -> Term:
    operators = tuple(token.text for token in parts[1::2])
    return _term("compare", operators, parts[::2], parts, mark=parts[1])


def if_else(parts: Parts) -> Term:
    then, _, condition, _, otherwise = parts
    return _chained(_term("if", None, [condition, then, otherwise], parts), otherwise, "if")


def ternary(parts: Parts) -> Term:
    term = _term("if", None, parts[::2], parts)
    return _chained(_chained(term, parts[2], "if"), parts[4], "if")


def fence(parts: Parts) -> Term:
    return _deepen(_term("call", parts[0].text, [parts[1]], parts))


def _starts_with_d(term: Term) -> bool:
    while term.style == "neighbours" or term.kind == "^":
        term = term.children[0]
    return term.kind == "name" and term.value == "d"


def operator_first(start: int, end: int, operator: str) -> FormulaError:
    """For `dy/dx` and `d(x^2)/dx`."""
    cause = "A derivative is written with its operator first."
    return FormulaError(cause, start, end, f"Write {operator} and then what it applies to.")


def fraction(parts: Parts) -> Term:
    top, bottom = parts[1:]
    if bottom.style == "neighbours" and _starts_with_d(top) and _starts_with_d(bottom):
        raise operator_first(*_span(parts), r"\frac{d}{dx}")
    return _term("/", None, [top, bottom], parts, style="fraction")


def derivative(parts: Parts) -> Term:
    mark, order, variable, operand = parts
    children = [name([variable]), operand]
    return _deepen(_term("derivative", int(order.text), children, parts, style=mark.text))


def root(parts: Parts) -> Term:
    if len(parts) == 2:
        return _term("call", "sqrt", [parts[1]], parts)
    return _term("call", "root", [parts[-1], parts[2]], parts)


def radical(parts: Parts) -> Term:
    mark, operand = parts
    if mark.text == "4":
        arguments = [operand, Term("number", 4.0, span=(mark.start, mark.end))]
        term = _term("call", "root", arguments, parts, style="radical")
    else:
        function = "sqrt" if mark.text == "2" else "cbrt"
        term = _term("call", function, [operand], parts, style="radical")
    return term if operand.brackets else _deepen(term)


def script(parts: Parts) -> tuple[str, Term]:
    return parts[0].type, prefix(parts[1:]) if len(parts) == 3 else parts[1]


def argument(parts: Parts) -> Term:
    if len(parts) == 1:
        return parts[0]
    # The checks put each of these in its place, once the function is known.
    return _term("keyword", parts[0].text, [parts[1]], parts)


def call(parts: Parts) -> Term:
    mark = parts[0]
    scripts: list[tuple[str, Term]] = [part for part in parts if isinstance(part, tuple)]
    arguments = [part for part in parts if isinstance(part, Term)]
    base, power = dict(scripts).get("BASE"), dict(scripts).get("POWER")
    if len(dict(scripts)) < len(scripts):
        raise mark.error(f"{mark.text} has two powers.", f"Write {mark.text}(x)^(...).")
    if base is not None:
        arguments.append(base)
    term = _deepen(_term("call", mark.text, arguments, parts, mark=mark))
    if power is None:
        return term
    if literal(power) == -1:
        inverse = f"a{mark.text}(x) or " if mark.text in _INVERTIBLE else ""
        raise FormulaError(
            f"{mark.text}^-1 is ambiguous: it could be the inverse or the reciprocal.",
            mark.start,
            power.outer[1],
            f"Write {inverse}1/{mark.text}(x).",
        )
    return _term("^", None, [term, power], parts, style="powered call")


def piece(parts: Parts) -> tuple[Term | None, Term]:
    """A condition and its value. As in Desmos, a condition alone has the value 1."""
    if len(parts) == 3:
        return parts[0], parts[2]
    if parts[0].kind in CONDITIONS:
        return parts[0], Term("number", 1.0, span=(parts[0].outer[1],) * 2)
    return None, parts[0]


def case(parts: Parts) -> tuple[Term | None, Term]:
    return parts[-1] if isinstance(parts[-1], Term) else None, parts[0]


def pieces(parts: Parts) -> Term:
    rows = [part for part in parts if isinstance(part, tuple)]
    # Where no piece applies, the function is undefined.
    result = Term("constant", "nan", span=(parts[-1].start,) * 2)
    if rows[-1][0] is None:
        result = rows.pop()[1]
    if not rows:
        return group([parts[0], result, parts[-1]])
    for condition, value in reversed(rows):
        if condition is None:
            raise value.error("Only the last piece may lack a condition.", "Write {x < 0: a, b}.")
        ends = sorted([condition, value], key=lambda term: term.span)
        result = _deepen(_term("if", None, [condition, value, result], ends))
    result.span = _span(parts)
    return result
