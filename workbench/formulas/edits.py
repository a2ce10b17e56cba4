"""Edits to a formula's text, made at the span of one of its parts.

An edit first builds the tree that it wants. It then tries spellings, from the one that disturbs
the user's text least, and keeps the first that reads back as that tree. So no notation needs
bracketing rules of its own, and no edit can change the meaning of the rest.
"""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from workbench.core.formula_error import FormulaError, brief
from workbench.core.origin import Span
from workbench.formulas.function import Formula, keeping_parameters, shader_of, shader_result
from workbench.formulas.parse.parser import parse
from workbench.formulas.parse.spellings import SYMBOLS
from workbench.formulas.render import printer
from workbench.formulas.syntax import (
    Program,
    Statement,
    Term,
    fold,
    meaning,
    needed,
    postorder,
    terms_in,
)
from workbench.formulas.vocabulary import COMPARISONS, vocabulary

Place = Span | tuple[int, int]
_Change = tuple[int, int, str]  # start, end, and the text to put there

_BINARY = ("+", "-", "*", "/", "//", "%", "^", "and", "or")
# Arguments that make a useful start for a function that needs several. None is the part itself.
_STARTERS: dict[str, list[str | None]] = {
    "clamp": [None, "0", "1"],
    "max": [None, "0"],
    "min": [None, "0"],
    "mix": ["0", "1", None],
    "pow": [None, "2"],
    "root": [None, "3"],
    "smoothstep": ["0", "1", None],
    "step": ["0", None],
    "where": [None, "1", "0"],
}


class _Operand(NamedTuple):
    term: Term
    text: str


def wrap(formula: str | Formula, span: Place, function: str, *arguments: str) -> Span:
    """Put the part at `span` inside a function, or after `-` or `not`.

    `arguments` follow the part; where needed ones are left out, plain numbers stand in. Like every
    edit, it returns a `Span`: `.text` is the new formula, and `.start`, `.end` the changed part.

    >>> from workbench.formulas import wrap
    >>> wrap("ax² + 1", (1, 2), "sin")
    Span(text='a sin(x)² + 1', start=2, end=8)
    """
    selection = _EditTarget(formula, span)
    known = vocabulary().get(function.lower())
    texts: list[str | None] = [None, *arguments]
    if known is not None and not arguments:
        texts = _STARTERS.get(known.name, [None, *["1"] * (known.arity - 1)])
    operands = [selection.part if text is None else selection.operand(text) for text in texts]
    return selection.put(function, operands)


def swap(formula: str | Formula, span: Place, operation: str) -> Span:
    """Give the part at `span` another operator or function, with the same operands.

    >>> from workbench.formulas import swap
    >>> swap("sin 2x", (0, 6), "tanh").text, swap("sin 2x", (4, 6), "+").text
    ('tanh 2x', 'sin (2 + x)')
    """
    selection = _EditTarget(formula, span)
    if selection.part.term.style == "powered call":
        selection = _EditTarget(formula, span, innermost=True)  # in sin^2(x), people mean the sin
    text, term = selection.text, selection.part.term
    children, mark, (start, end) = term.children, term.mark, term.span
    if not children:
        raise selection.error(f"{brief(selection.part.text)} has no operator or function to swap.")
    known = vocabulary().get(operation.lower())
    if term.kind == "^" and known and not known.accepts(2):
        if children[0].value == "e":
            children = children[1:]  # e^x is one Exp node
        elif not children[1].children:
            children = children[:1]  # x^2 is one Square node
    operands = [_Operand(child, text[slice(*child.span)]) for child in children]
    in_place = [text[start : mark.start] + operation + text[mark.end : end]] if mark else []
    return selection.put(operation, operands, in_place)


def combine(
    formula: str | Formula, span: Place, operation: str, operand: str, *, first: bool = False
) -> Span:
    """Join the part at `span` to `operand` with an operator or a function of two arguments.

    With `first`, the new operand goes on the left.

    >>> from workbench.formulas import combine
    >>> combine("2x", (1, 2), "+", "b").text, combine("|x|", (0, 3), "/", "1", first=True).text
    ('2(x + b)', '1 / |x|')
    """
    selection = _EditTarget(formula, span)
    operands = [selection.part, selection.operand(operand)]
    return selection.put(operation, operands[::-1] if first else operands)


def replace(formula: str | Formula, span: Place, text: str) -> Span:
    """Put another expression in place of the part at `span`.

    >>> from workbench.formulas import replace
    >>> replace("1 / x^2", (4, 5), "x - a").text
    '1 / (x - a)^2'
    """
    selection = _EditTarget(formula, span)
    new = selection.operand(text)
    return selection.become(new.term, [new.text])


def extract(formula: str | Formula, span: Place) -> str:
    """The part at `span` as a formula of its own, with the same variables as the whole.

    >>> from workbench.formulas import extract
    >>> extract("u = x^2; v = 2x; sin(u) + v", (17, 23))
    'u = x^2; sin(u)'
    >>> extract("x + y^2", (4, 7))
    'f(x, y) = y^2'
    """
    selection = _EditTarget(formula, span)
    definitions = needed(selection.program.statements[: selection.index], selection.part.term)
    statements = (*definitions, Statement(None, selection.part.term))
    wanted = dataclasses.replace(selection.program, statements=statements, has_head=False)
    kept = "".join(f"{s.name} = {selection.text[slice(*s.value.span)]}; " for s in definitions)
    head = printer.head(wanted.variables)
    part = selection.part.text
    for text in [kept + part, kept + head + part, printer.write(wanted)[0]]:
        read = _reading(text, wanted)
        if read is not None and read.variables == wanted.variables:
            return text
    return printer.write(dataclasses.replace(wanted, has_head=True))[0]


def split_results(formula: Formula) -> tuple[Formula, ...]:
    """Each result as a formula of its own, with the variables and parameters of the whole.

    >>> from workbench.formulas import split_results
    >>> split_results(wb.formula("(x y, sin(x))"))
    (formula('x y'), formula('f(x, y) = sin(x)'))
    """
    if formula.result_count == 1:
        return (formula,)
    if shader := shader_of(formula):
        return tuple(shader_result(shader, index) for index in shader.results)
    texts = (extract(formula, result.span) for result in parse(formula.text).results)
    return tuple(keeping_parameters(text, formula.parameters) for text in texts)


def editable(formula: str | Formula) -> Program:
    """The formula's syntax trees. GLSL has none."""
    read = formula if isinstance(formula, Formula) else Formula(formula)
    if read.is_glsl:
        raise FormulaError("GLSL cannot be edited part by part.", suggestion="Change its text.")
    return parse(read.text)


def _reading(text: str, wanted: Program) -> Program | None:
    try:
        program = parse(text)
    except FormulaError:
        return None
    return program if meaning(program) == meaning(wanted) else None


class _EditTarget:
    """The place in a formula where an edit is made."""

    def __init__(self, formula: str | Formula, span: Place, innermost: bool = False) -> None:
        self.text = formula.text if isinstance(formula, Formula) else formula
        self.program = editable(formula)
        self.span = span[-2], span[-1]
        if isinstance(span, Span) and span.text != self.text:
            raise self.error("This span belongs to another formula.")
        found = [
            (index, term)
            for index, statement in enumerate(self.program.statements)
            for term in postorder(statement.value)
            if self.span in (term.span, term.brackets) and self.span[0] < self.span[1]
        ]
        if not found:
            raise self.error("This is not a whole part of the formula.")
        self.index, term = found[0 if innermost else -1]
        self.part = _Operand(term, self.text[slice(*term.span)])

    def error(self, cause: str, suggestion: str = "") -> FormulaError:
        return FormulaError(cause, *self.span, suggestion, self.text)

    def operand(self, text: str) -> _Operand:
        """An expression, in which the formula's own names keep their meaning."""
        local = [statement.name for statement in self.program.statements[:-1] if statement.name]
        names = frozenset([*self.program.variables, *self.program.parameters, *local])
        program = parse(text, names)
        statement = program.statements[0]
        if len(program.statements) > 1 or statement.name or program.has_head:
            raise FormulaError("Only one expression fits here.", 0, len(text), text=text)
        return _Operand(statement.value, text[slice(*statement.value.span)])

    def put(self, operation: str, operands: Sequence[_Operand], first: Sequence[str] = ()) -> Span:
        """Make the part an operator or a function of these operands."""
        children = tuple(operand.term for operand in operands)
        texts = [operand.text for operand in operands]
        symbol = SYMBOLS.get(operation, ("", operation))[1]
        choices = itertools.product(*[(text, f"({text})") for text in texts])
        if len(texts) == 1 and symbol in ("-", "not"):
            term = Term("neg" if symbol == "-" else "not", None, children)
            spellings = [f"-{a}" if symbol == "-" else f"not {a}" for (a,) in choices]
        elif symbol in _BINARY or symbol in COMPARISONS:
            if len(texts) != 2:
                raise self.error(f"{symbol} takes 2 operands, not {len(texts)}.")
            kind, value = ("compare", (symbol,)) if symbol in COMPARISONS else (symbol, None)
            term = Term(kind, value, children)
            between = symbol if symbol == "^" else f" {symbol} "
            spellings = [between.join(choice) for choice in choices]
        else:
            function = vocabulary().get(operation.lower())
            if function is None:
                raise self.error(f"There is no function or operator called {brief(operation)}.")
            if not function.accepts(len(texts)):
                cause = f"{function.name} cannot take {len(texts)} here."
                raise self.error(cause, f"It is called as {function.usage}.")
            term = Term("call", function.name, children)
            spellings = [f"{operation}({', '.join(texts)})"]
        return self.become(term, [*first, *spellings])

    def become(self, new: Term, spellings: Sequence[str]) -> Span:
        """Put `new` in place of the part."""
        old = self.part.term
        around: list[tuple[Term, Term]] = [(old, new)]  # each enclosing term, and what it becomes

        def rebuild(term: Term, children: list[Term]) -> Term:
            if term is old:
                return new
            if all(a is b for a, b in zip(children, term.children, strict=True)):
                return term
            around.append((term, dataclasses.replace(term, children=tuple(children))))
            return around[-1][1]

        statements = list(self.program.statements)
        statement = statements[self.index]
        statements[self.index] = Statement(statement.name, fold(statement.value, rebuild))
        wanted = dataclasses.replace(self.program, statements=tuple(statements))
        rewritten = (
            change
            for before, after in [*around[:3], *around[3:][-1:]]
            for change in self.changes(before, [printer.write_term(after)])
        )
        changes = itertools.chain(self.changes(old, spellings), rewritten)
        texts = (self.text[:start] + text + self.text[end:] for start, end, text in changes)
        whole = printer.write(wanted)[0]
        headed = printer.write(dataclasses.replace(wanted, has_head=True))[0]
        for text in itertools.chain(texts, [whole, headed]):
            if read := _reading(text, wanted):
                position = max(i for i, term in enumerate(terms_in(wanted)) if term is new)
                return Span(text, *terms_in(read)[position].span)
        parse(whole)  # which says why, if the result is past a limit or uses a name too early
        raise self.error("This edit would change the meaning of another name in the formula.")

    def changes(self, term: Term, spellings: Sequence[str]) -> Iterator[_Change]:
        """Ways to write one of the spellings in the term's place, the neatest first."""
        places = [term.span]
        if term.brackets and self.text[term.brackets[0] :].startswith("("):
            places.insert(0, term.brackets)  # they may no longer be needed
        for shape in ("{}", "({})"):
            for (start, end), spelling in itertools.product(places, spellings):
                text = shape.format(spelling)
                left = " " if self.text[start - 1 : start].isalnum() and text[:1].isalpha() else ""
                right = " " if self.text[end : end + 1].isalnum() and text[-1:].isalnum() else ""
                yield start, end, left + text + right
