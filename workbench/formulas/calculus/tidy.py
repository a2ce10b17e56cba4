"""Shorten a derivative: multiply out, take out common factors, and keep whichever is shorter."""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Mapping, Set
from fractions import Fraction

from workbench.core.graph import ancestors
from workbench.formulas.calculus.algebra import (
    Algebra,
    Expression,
    coefficient_of,
    factors_of,
    is_integer,
    terms_of,
)

_MOST_TERMS = 24  # a longer sum is not multiplied out
_LONGEST = 1500  # characters; nobody reads a longer part, however it is arranged
_SHORTEST_GROUPED = 80
# A factor is taken out only if that gains this much, so 2 x sin(x) + x^2 cos(x) stays as it is.
_WORTH_FACTORING = 0.87
_WORTH_EXPANDING = 0.75  # and so 2 (x - 1) stays


class Tidier:
    """Tidies all but the parts in `as_written`."""

    def __init__(self, algebra: Algebra, as_written: Set[Expression]) -> None:
        self.algebra, self.as_written = algebra, as_written

    def tidied(self, root: Expression) -> Expression:
        new: dict[Expression, Expression] = {}
        for x in ancestors([root], self.as_written, lambda x: x.operands):
            operands = [new.get(y, y) for y in x.operands]
            made = self._with_signs_merged(self.algebra.rebuilt(x, operands))
            new[x] = self._shortest(made) if made.size <= _LONGEST else made
        return new.get(root, root)

    def _shortest(self, x: Expression) -> Expression:
        if x.kind not in ("sum", "product"):
            return x
        expanded = self._expanded(x)
        gain = _WORTH_EXPANDING if x.kind == "product" else 1
        best = expanded if expanded.size < gain * x.size else x
        forms = [x] if expanded is x else [x, expanded]
        factored = [self._factored(form) for form in forms if form.kind == "sum"]
        shortest = min(factored, key=lambda form: form.size, default=best)
        return shortest if shortest.size <= _WORTH_FACTORING * best.size else best

    def _with_signs_merged(self, x: Expression) -> Expression:
        """`sign(u) abs(u)` is u, and `sign(u) u` is abs(u), and so for any odd power."""
        algebra = self.algebra
        for sign in (y for y in factors_of(x) if (y.kind, y.value) == ("call", "sign")):
            inner, size = sign.operands[0], algebra.make("call", "abs", sign.operands)
            for factor in factors_of(x):
                base, exponent = algebra.as_power(factor)
                if base in (inner, size) and is_integer(exponent) and exponent.value % 2:
                    others = (y for y in x.operands if y not in (sign, factor))
                    merged = algebra.power(size if base is inner else inner, exponent)
                    return algebra.multiply(algebra.number(x.value), merged, *others)
        return x

    def _expanded(self, x: Expression) -> Expression:
        """With the brackets of each term multiplied out, for a few levels."""
        for _ in range(3):
            terms = [part for term in terms_of(x) for part in self._multiplied_out(term)]
            if len(terms) > _MOST_TERMS or tuple(terms) == terms_of(x):
                break
            x = self.algebra.add(*terms)
        return x

    def _multiplied_out(self, term: Expression) -> list[Expression]:
        algebra = self.algebra
        choices: list[tuple[Expression, ...]] = []
        for factor in factors_of(term):
            base, exponent = algebra.as_power(factor)
            is_square = base.kind == "sum" and exponent is algebra.number(2)
            choices += [base.operands] * 2 if is_square else [terms_of(factor)]
        if not 1 < math.prod(map(len, choices)) <= _MOST_TERMS:
            return [term]
        coefficient = algebra.number(coefficient_of(term))
        return [algebra.multiply(coefficient, *chosen) for chosen in itertools.product(*choices)]

    def _factored(self, x: Expression) -> Expression:
        """A sum with its common factors in front, over one denominator if that is shorter."""
        algebra, forms = self.algebra, []
        for outer, rest in dict.fromkeys(self._split(x, every) for every in (True, False)):
            further, expanded = self._split(self._expanded(rest), in_every_term=True)
            for factors, inner in (((outer,), rest), ((outer, further), expanded)):
                choices = (inner, self._primitive(inner), self._grouped(inner))
                forms += [algebra.multiply(*factors, choice) for choice in choices]
        return min(forms, key=lambda form: form.size)

    def _split(self, x: Expression, in_every_term: bool) -> tuple[Expression, Expression]:
        """The lowest power of each factor of a sum's terms, and the sum that is left."""
        terms = terms_of(x)
        powers = [dict(map(self._as_numbered_power, factors_of(term))) for term in terms]
        bases = dict.fromkeys(base for own in powers for base in own)
        common = {
            base: min(own.get(base, 0) for own in powers)
            for base in bases
            if not in_every_term or all(base in own for own in powers)
        }
        left = ({base: own.get(base, 0) - common.get(base, 0) for base in bases} for own in powers)
        rest = map(self._monomial, map(coefficient_of, terms), left)
        return self._monomial(Fraction(1), common), self.algebra.add(*rest)

    def _grouped(self, x: Expression) -> Expression:
        """A long sum, with the terms that share a long factor gathered into one."""
        while x.kind == "sum" and x.size > _SHORTEST_GROUPED:
            counts = Counter(factor for term in x.operands for factor in factors_of(term))
            shared = max(counts, key=lambda factor: (counts[factor] - 1) * factor.size)
            group = [term for term in x.operands if shared in factors_of(term)]
            others = [term for term in x.operands if term not in group]
            gathered = self.algebra.multiply(*self._split(self.algebra.add(*group), True))
            shorter = self.algebra.add(gathered, *others)
            if shorter.size >= x.size:
                break
            x = shorter
        return x

    def _as_numbered_power(self, factor: Expression) -> tuple[Expression, Fraction]:
        base, exponent = self.algebra.as_power(factor)
        return (base, exponent.value) if exponent.kind == "number" else (factor, Fraction(1))

    def _monomial(
        self, coefficient: Fraction, powers: Mapping[Expression, Fraction | int]
    ) -> Expression:
        algebra = self.algebra
        factors = (algebra.power(base, algebra.number(n)) for base, n in powers.items() if n)
        return algebra.multiply(algebra.number(coefficient), *factors)

    def _primitive(self, x: Expression) -> Expression:
        """A sum with the common factor of its coefficients in front."""
        algebra, coefficients = self.algebra, [coefficient_of(term) for term in terms_of(x)]
        top = functools.reduce(math.gcd, (c.numerator for c in coefficients))
        bottom = functools.reduce(math.lcm, (c.denominator for c in coefficients))
        if x.kind != "sum" or bottom > 1000:
            return x
        content = Fraction(-top if max(coefficients) < 0 else top, bottom)
        terms = (algebra.multiply(algebra.number(1 / content), term) for term in x.operands)
        return algebra.multiply(algebra.number(content), algebra.add(*terms))
