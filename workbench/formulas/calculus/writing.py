"""Expressions back to syntax trees, arranged as a person writes them."""

import functools
import itertools
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction

from workbench.core.graph import ancestors
from workbench.formulas.calculus.algebra import Expression, coefficient_of, factors_of
from workbench.formulas.calculus.differentiate import Differentiator
from workbench.formulas.syntax import Program, Statement, Term, terms_in
from workbench.formulas.vocabulary import vocabulary

_LONGEST_LINE = 1000  # characters; in a longer derivative, the parts that repeat get names
_SHORTEST_NAMED = 16
_DEEPEST = 40  # a deeper part gets a name, which keeps the text inside the limit on nesting
_LARGEST_WHOLE = 10**15
_KEPT_SPELLINGS = ("ln", "arcsin", "arccos", "arctan")


def _times(factors: Sequence[Term]) -> Term:
    return functools.reduce(lambda a, b: Term("*", None, (a, b), style="short"), factors)


def _over(top: Term, bottom: Term) -> Term:
    return Term("/", None, (top, bottom), style="short")


def _number(value: Fraction | int) -> Term:
    return Term("number", float(value))


class ExpressionWriter:
    """Writes in the habits of one formula: `e^x` or `exp(x)`, `ln` or `log`, `0.5` or `1/2`."""

    def __init__(self, differentiator: Differentiator, program: Program) -> None:
        self.algebra, self.as_written = differentiator.algebra, differentiator.as_written
        self.varying = {self.algebra.make("name", name) for name in program.variables}
        terms = terms_in(program)
        self.decimals = any(term.kind == "number" and term.value % 1 for term in terms)
        self.powers_of_e = any(
            term.kind == "^"
            and (term.children[0].kind, term.children[0].value) == ("constant", "e")
            for term in terms
        )
        self.marks = {
            term.value: term.mark
            for term in terms
            if term.kind == "call" and term.mark and term.mark.text in _KEPT_SPELLINGS
        }
        taken = {*program.variables, *program.parameters, *(s.name for s in program.statements)}
        names = itertools.chain("uvw", (f"u_{n}" for n in itertools.count(1)))
        self.fresh = (name for name in names if name not in taken and name not in vocabulary())
        self.terms: dict[Expression, Term] = {}
        self.named: set[Expression] = set()

    def write(self, roots: Sequence[Expression]) -> tuple[list[Statement], list[Term]]:
        """The statements that the roots need, and a term for each. Terms may share parts."""
        order = ancestors(roots, inputs=lambda x: x.operands)
        uses = Counter(operand for x in order for operand in x.operands)
        is_long = sum(root.size for root in roots) > _LONGEST_LINE
        depths: dict[Expression, int] = {}
        statements = []
        for x in order:
            if x in self.named:
                depths[x] = 0
                continue
            if not self.varying.isdisjoint(x.operands):
                self.varying.add(x)
            self.terms[x] = self._term(x)
            depths[x] = 1 + max((depths[operand] for operand in x.operands), default=0)
            repeats = is_long and uses[x] > 1 and x.size >= _SHORTEST_NAMED
            # A power is written by the product that it stands in, above or below the bar.
            if (repeats or depths[x] >= _DEEPEST) and x.kind != "power":
                name = next(self.fresh)
                statements.append(Statement(name, self.terms[x]))
                self.terms[x], depths[x] = Term("name", name), 0
                self.named.add(x)
        return statements, [self.terms[root] for root in roots]

    def _term(self, x: Expression) -> Term:
        if x.kind == "sum":
            return self._sum(x, 1)
        if x.kind in ("number", "product", "power"):
            return self._product(coefficient_of(x), factors_of(x))
        children = tuple(self.terms[operand] for operand in x.operands)
        if x.kind == "where":
            return Term("call", "where", children)
        style = "short" if x.kind == "call" else ""
        return Term(x.kind, x.value, children, mark=self.marks.get(x.value), style=style)

    def _sum(self, x: Expression, sign: int) -> Term:
        """It starts with a positive term if it has one."""
        terms = list(x.operands)
        if x not in self.as_written:
            terms.sort(key=lambda y: y.kind == "number")
        signed = [
            (Fraction(sign), (y,)) if y in self.named else (sign * coefficient_of(y), factors_of(y))
            for y in terms
        ]
        first = next((i for i, (coefficient, _) in enumerate(signed) if coefficient > 0), 0)
        result = self._product(*signed.pop(first))
        for coefficient, factors in signed:
            following = self._product(abs(coefficient), factors)
            result = Term("+" if coefficient > 0 else "-", None, (result, following))
        return result

    def _product(self, coefficient: Fraction, factors: Sequence[Expression]) -> Term:
        above, below = [], []
        for factor in sorted(factors, key=self._rank):
            base, exponent = self.algebra.as_power(factor)
            if exponent.kind == "number" and exponent.value < 0:
                below.append(self._power(base, self.algebra.negative(exponent)))
            elif coefficient < 0 and self._takes_sign(factor):
                above.append(self._sum(factor, -1))
                coefficient = -coefficient
            else:
                above.append(self._power(base, exponent))
        top, bottom = self._ratio(abs(coefficient))
        if top != 1 or not above:
            above.insert(0, _number(top))
        if bottom != 1:
            below.insert(0, _number(bottom))
        if coefficient < 0:
            above[0] = Term("neg", None, (above[0],))
        return _over(_times(above), _times(below)) if below else _times(above)

    def _takes_sign(self, factor: Expression) -> bool:
        """Whether it is a difference, which can be turned round."""
        if factor.kind != "sum" or factor in self.named:
            return False
        return any(coefficient_of(term) < 0 for term in factor.operands)

    def _ratio(self, value: Fraction) -> tuple[Fraction | int, int]:
        """The numbers above and below the bar."""
        has_digits, is_long = value == Fraction(repr(float(value))), value.denominator > 1000
        is_decimal = (self.decimals and (has_digits or is_long)) or (has_digits and is_long)
        if is_decimal or max(value.as_integer_ratio()) > _LARGEST_WHOLE:
            return value, 1
        return value.as_integer_ratio()

    def _power(self, base: Expression, exponent: Expression) -> Term:
        if exponent is self.algebra.one:
            return self.terms[base]
        power = self.terms.get(exponent) or self._term(exponent)
        if base is self.algebra.e and not self.powers_of_e:
            return Term("call", "exp", (power,))
        if exponent.kind == "number" and exponent.value == Fraction(1, 2):
            return Term("call", "sqrt", (self.terms[base],))
        return Term("^", None, (self.terms[base], power))

    def _rank(self, factor: Expression) -> tuple[int, str]:
        """Constants, parameters, variables, brackets, exponentials, and then functions."""
        base, exponent = self.algebra.as_power(factor)
        if base.kind == "name":
            return 3 if base in self.varying else 1, base.value
        if base.kind in ("number", "constant"):
            return 0 if exponent.kind == "number" else 5, ""
        if base.kind == "sum" and factor not in self.varying:
            return 2, ""
        if base.kind == "sum":
            return 4 if exponent.kind != "number" or exponent.value.denominator == 1 else 6, ""
        return 7, ""
