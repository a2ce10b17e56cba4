"""Lay a program out as mathematics: where the brackets, dots and fraction bars go."""

import re
from typing import NamedTuple

from workbench.formulas.parse.spellings import GREEK
from workbench.formulas.render import printer
from workbench.formulas.render.notations import LaTeX, MathML, Notation
from workbench.formulas.render.printer import ATOM, CHOICE, POWER, PRODUCT, SIGNED, SUM
from workbench.formulas.syntax import CONDITIONS, Program, Term, fold

# Browsers flatten elements that nest too deeply, so the top of a very tall tree is not marked.
_TALLEST_MARKED = 60
_CONSTANTS = {"e": "e", "pi": "π", "tau": "τ", "inf": "∞", "nan": "NaN"}
# A letter and its subscript. LaTeX keeps the names, since it would read back as a product.
_SYMBOLS = {
    "tgamma": ("Γ", ""),
    "digamma": ("ψ", ""),
    **{f"bessel{kind}{order}": (kind.upper(), order) for kind in "jyik" for order in "01"},
}
_INDEXED = re.compile(r"([^\W\d_]+)(?:_([^\W_]+)|([0-9]+))")


class _Fragment(NamedTuple):
    markup: str
    level: int = ATOM
    # What it starts and ends with: "digit", "sign", "word", "function", "fraction", "derivative"
    # or "".
    first: str = ""
    last: str = ""
    height: int = 0
    rows: tuple[tuple[str, str | None], ...] = ()  # of a choice, so that a chain makes one table


class Typeset:
    """The ways to show a formula as mathematics. GLSL has no statements, and gives empty text."""

    __slots__ = ()
    _program: Program

    def mathml(self) -> str:
        """A `<math>` element. Each part has `data-start` and `data-end`, its span of `text`."""
        return Typesetter(MathML()).program(self._program)

    def latex(self) -> str:
        """LaTeX for math mode, without dollar signs."""
        return Typesetter(LaTeX()).program(self._program)

    def _repr_latex_(self) -> str | None:
        # JupyterLab strips MathML from untrusted output, and GitHub draws only LaTeX.
        return f"$\\displaystyle {self.latex()}$" if self._program.statements else None


class Typesetter:
    def __init__(self, notation: Notation) -> None:
        self.to = notation

    def program(self, program: Program, label: str = "") -> str:
        """`label` is markup for the left side of the result."""
        lines = []
        for statement in program.statements:
            is_last = statement is program.statements[-1]
            left = self.name(statement.name).markup if statement.name else ""
            if is_last and label:
                left = label
            elif is_last and program.has_head:
                names = self.to.operator(",").join(self.name(v).markup for v in program.variables)
                left = self.to.name("f") + self.to.fence("round", names)
            right = self.side(statement.value)
            lines.append(left + self.to.operator("==") + right if left else right)
        return self.to.lines(lines) if lines else ""

    def side(self, term: Term) -> str:
        """The markup of one side of an equation."""
        box = fold(term, self.marked)
        return (self.at_least(box, SUM) if term.kind in CONDITIONS else box).markup

    def marked(self, term: Term, boxes: list[_Fragment]) -> _Fragment:
        box = self.box(term, boxes)
        height = 1 + max((inner.height for inner in boxes), default=0)
        if height > _TALLEST_MARKED or term.span[0] == term.span[1]:
            return box._replace(height=height)
        return box._replace(markup=self.to.marked(box.markup, term.span), height=height)

    def at_least(self, box: _Fragment, level: int, signed: bool = True) -> _Fragment:
        if box.level >= level and (signed or box.first != "sign"):
            return box
        return _Fragment(self.to.fence("round", box.markup))

    def box(self, term: Term, boxes: list[_Fragment]) -> _Fragment:
        kind, to = term.kind, self.to
        if kind == "number":
            return self.number(term.value)
        if kind in ("name", "constant"):
            return self.name(term.value if kind == "name" else _CONSTANTS[term.value])
        if kind in ("digits", "text"):
            return _Fragment(to.number(term.value) if kind == "digits" else to.function(term.value))
        if kind == "dotted":
            return self.name(term.value, dotted=True)
        if kind == "partial":
            top, bottom = (to.function("∂") + box.markup for box in boxes)
            return _Fragment(to.fraction(top, bottom), POWER, "word", "word")
        if kind == "results":
            return _Fragment(to.fence("round", to.operator(",").join(x.markup for x in boxes)))
        if kind == "derivative":
            operator = self.derivative_operator(term.style, boxes[0].markup, term.value)
            operand = to.beside(True) + self.at_least(boxes[1], POWER).markup
            return _Fragment(operator + operand, PRODUCT, "fraction", "derivative")
        if kind == "sum":
            summand = boxes[0] if boxes[0].rows else self.at_least(boxes[0], PRODUCT)
            return _Fragment(to.function("∑") + summand.markup, SUM)
        if kind == "if" or term.value == "where":
            test, then, otherwise = boxes
            rows = ((then.markup, test.markup), *(otherwise.rows or [(otherwise.markup, None)]))
            return _Fragment(to.cases(list(rows)), CHOICE, rows=rows)
        if kind == "^" or term.value == "pow":
            base = self.at_least(boxes[0], ATOM)
            return _Fragment(to.power(base.markup, boxes[1].markup), POWER, base.first)
        if kind == "call":
            return self.call(term, boxes)
        if kind == "neg":
            inner = self.at_least(boxes[0], PRODUCT, signed=False)
            level = min(inner.level, SIGNED)
            return _Fragment(to.prefix("-") + inner.markup, level, "sign", inner.last)
        if kind == "not":
            return _Fragment(to.prefix("not") + self.at_least(boxes[0], ATOM).markup, printer.NOT)
        if kind == "compare":
            first, *others = (self.at_least(box, SUM).markup for box in boxes)
            rest = (to.operator(op) + other for op, other in zip(term.value, others, strict=True))
            return _Fragment(first + "".join(rest), printer.COMPARISON)
        if kind in ("/", "//"):
            fraction = to.fraction(boxes[0].markup, boxes[1].markup)
            if kind == "//":
                return _Fragment(to.fence("floor", fraction))
            return _Fragment(fraction, POWER, "fraction")
        return self.binary(term, *boxes)

    def derivative_operator(self, symbol: str, variable: str, order: int) -> str:
        """d/dx as a fraction, given the variable's markup."""
        top = d = self.to.name(symbol)
        if order > 1:
            top, variable = (self.to.power(x, self.to.number(str(order))) for x in (d, variable))
        return self.to.fraction(top, d + variable)

    def binary(self, term: Term, left: _Fragment, right: _Fragment) -> _Fragment:
        kind, (before, after) = term.kind, term.children
        before = before.children[1] if before.kind == "*" else before
        repeated = before.kind == after.kind == "name" and before.value == after.value
        level = printer.PRECEDENCE[kind]
        takes_more = left.last == "derivative" and level == PRODUCT
        left = self.at_least(left, ATOM if takes_more else level)
        right = self.at_least(right, level + 1, signed=level < SUM)
        between = self.to.operator(kind)
        if kind == "*" and term.style != "dot" and "word" not in (left.last, right.first):
            mixed_number = left.last == "digit" and right.first == "fraction"
            if right.first != "digit" and not mixed_number and not repeated:
                between = self.to.beside(right.first == "function" or left.last == "function")
        # Readers disagree on how tightly mod and @ bind, so they are bracketed in anything else.
        level = printer.COMPARISON if kind in ("%", "@") else level
        return _Fragment(left.markup + between + right.markup, level, left.first, right.last)

    def number(self, value: float) -> _Fragment:
        digits, _, exponent = printer.number_text(value).partition("e")
        if not exponent:
            return _Fragment(self.to.number(digits), ATOM, "digit", "digit")
        sign = self.to.prefix("-") if exponent.startswith("-") else ""
        scale = self.to.power(self.to.number("10"), sign + self.to.number(exponent.lstrip("-")))
        if digits == "1":
            return _Fragment(scale, POWER, "digit")
        product = self.to.number(digits) + self.to.operator("times") + scale
        return _Fragment(product, PRODUCT, "digit")

    def name(self, name: str, dotted: bool = False) -> _Fragment:
        indexed = _INDEXED.fullmatch(name)
        stem = indexed[1] if indexed else name
        stem = GREEK.get(stem, stem)
        markup = self.to.dot(self.to.name(stem)) if dotted else self.to.name(stem)
        if indexed:
            index = indexed[2] or indexed[3]
            write = self.to.number if index.isdigit() else self.to.name
            markup = self.to.subscript(markup, write(GREEK.get(index, index)))
        edge = "word" if len(stem) > 1 else ""
        return _Fragment(markup, ATOM, edge, edge)

    def call(self, term: Term, boxes: list[_Fragment]) -> _Fragment:
        name, to = term.value, self.to
        inner = [box.markup for box in boxes]
        if name in ("abs", "floor", "ceil"):
            return _Fragment(to.fence(name, inner[0]))
        if name in ("sqrt", "cbrt", "root"):
            index = {"sqrt": None, "cbrt": to.number("3")}.get(name, inner[-1])
            return _Fragment(to.root(inner[0], index), POWER)
        if name in ("log2", "log10") or (name == "log" and len(inner) == 2):
            base = inner.pop() if name == "log" else to.number(name[3:])
            head = to.subscript(to.function("log"), base)
        elif name in _SYMBOLS and isinstance(to, MathML):
            letter, order = _SYMBOLS[name]
            head = to.function(letter)
            head = to.subscript(head, to.number(order)) if order else head
        else:
            head = to.function(term.mark.text if term.mark else name)
        arguments = to.fence("round", to.operator(",").join(inner))
        return _Fragment(head + arguments, ATOM, "function", "function")
