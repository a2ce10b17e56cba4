"""Syntax trees to plain text that reads back as the same trees."""

from workbench.formulas.syntax import Program, Term
from workbench.formulas.vocabulary import vocabulary

Spans = dict[Term, tuple[int, int]]

CHOICE, OR, AND, NOT, COMPARISON, SUM, PRODUCT, SIGNED, POWER, ATOM = range(10)
PRECEDENCE = {
    "or": OR,
    "and": AND,
    "not": NOT,
    "compare": COMPARISON,
    **dict.fromkeys(["+", "-", "derivative"], SUM),
    **dict.fromkeys(["*", "/", "//", "%", "@"], PRODUCT),
    "neg": SIGNED,
    "^": POWER,
}


def number_text(value: float) -> str:
    """The shortest digits that give the value back."""
    mantissa, _, exponent = repr(value).partition("e")
    return mantissa.removesuffix(".0") + (f"e{int(exponent)}" if exponent else "")


def _at_least(term: Term, level: int) -> list[str | Term]:
    return ["(", term, ")"] if PRECEDENCE.get(term.kind, ATOM) < level else [term]


def _parts(term: Term) -> list[str | Term]:
    kind, children = term.kind, term.children
    if kind == "number":
        return [number_text(term.value)]
    if kind in ("name", "constant"):
        return [term.value]
    parts: list[str | Term]
    if kind in ("call", "if", "results"):
        name = term.mark.text if term.mark and term.style == "short" else term.value
        parts = ["where(" if kind == "if" else f"{name or ''}("]
        for index, child in enumerate(children):
            parts += [", ", child] if index else [child]
        return [*parts, ")"]
    if kind == "neg":
        return ["-", *_at_least(children[0], POWER)]
    if kind == "not":
        return ["not ", *_at_least(children[0], ATOM)]
    if kind == "compare":
        parts = _at_least(children[0], SUM)
        for operator, child in zip(term.value, children[1:], strict=True):
            parts += [f" {operator} ", *_at_least(child, SUM)]
        return parts
    left, right = children
    if kind == "^":
        signed_atom = right.kind == "neg" and not right.children[0].children
        return [*_at_least(left, ATOM), "^", *_at_least(right, SIGNED if signed_atom else ATOM)]
    if kind == "derivative":
        d, power = term.style, f"^{term.value}" if term.value > 1 else ""
        return [f"{d}{power}/{d}", left, f"{power} (", right, ")"]
    level = PRECEDENCE[kind]
    between = _short_operator(term) if term.style == "short" else f" {kind} "
    return [*_at_least(left, level), between, *_at_least(right, level + 1)]


def _short_operator(term: Term) -> str:
    """A bare slash, or a space for a product wherever that cannot be misread."""
    if term.kind == "/":
        return "/"
    last, first = term.children
    while last.kind in ("*", "neg", "^"):
        last = last.children[-1]
    while first.kind == "^":
        first = first.children[0]
    is_word = last.kind == "name" and len(last.value) > 1
    like_a_call = is_word and (
        PRECEDENCE.get(first.kind, ATOM) < ATOM or last.value in vocabulary()
    )
    return " * " if like_a_call or first.kind == "number" else " "


def _write(parts: list[str | Term]) -> tuple[str, Spans]:
    pieces: list[str] = []
    spans: Spans = {}
    length = 0
    stack: list[str | Term | tuple[Term, int]] = [*reversed(parts)]
    while stack:
        item = stack.pop()
        if isinstance(item, str):
            pieces.append(item)
            length += len(item)
        elif isinstance(item, Term):
            stack += [(item, length), *reversed(_parts(item))]
        else:
            spans[item[0]] = item[1], length
    return "".join(pieces), spans


def write_term(term: Term) -> str:
    return _write([term])[0]


def write(program: Program) -> tuple[str, Spans]:
    """The text of a whole formula, and the span of each of its terms."""
    *definitions, last = program.statements
    parts: list[str | Term] = []
    for statement in definitions:
        parts += [f"{statement.name} = ", statement.value, "; "]
    if program.has_head:
        parts.append(head(program.variables))
    return _write([*parts, last.value])


def head(variables: tuple[str, ...]) -> str:
    return f"f({', '.join(variables)}) = "
