"""Sums, products and powers with exact coefficients, in which like terms collect.

No step changes a value where the expression has one. So `(x^2)^(1/2)` stays as it is, and no
logarithm is taken apart. A step may give a value where there was none, as `x/x = 1` does.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from workbench.core.limits import LimitError

_MOST_WORK = 200_000  # operands looked at
_DEEPEST_PIECES = 60  # only the walks over nested pieces recurse
_LONGEST_NUMBER = 1000  # bits
# A higher power of a product stays whole: in (x/100)^30, neither factor alone fits a float32.
_HIGHEST_SPREAD, _LARGEST_SPREAD = 4, 10**12


@dataclass(slots=True, eq=False, repr=False)
class Expression:
    """Equal expressions of one `Algebra` are one object.

    | kind | value | operands |
    |---|---|---|
    | `number` | a Fraction | |
    | `sum` | | two or more terms, none of them a sum |
    | `product` | its coefficient | factors, none of them a number or a product |
    | `power` | | base, exponent |
    | `where` | | condition, then, otherwise |

    Any other kind is that of a `Term`, and is taken as it is.
    """

    kind: str
    value: Any
    operands: tuple["Expression", ...]
    size: int  # about how many characters it takes to write
    pieces: int  # how deep a `where` lies in its sums, products and branches


def too_large() -> LimitError:
    return LimitError(
        "The derivative is too large to write as a formula. wb.derivative gives its values."
    )


def is_integer(x: Expression) -> bool:
    return x.kind == "number" and x.value.denominator == 1


def terms_of(x: Expression) -> tuple[Expression, ...]:
    return x.operands if x.kind == "sum" else (x,)


def factors_of(x: Expression) -> tuple[Expression, ...]:
    """All but the coefficient."""
    return x.operands if x.kind in ("product", "number") else (x,)


def coefficient_of(x: Expression) -> Fraction:
    return x.value if x.kind in ("product", "number") else Fraction(1)


def _bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def _size(kind: str, value: Any, operands: Sequence[Expression]) -> int:
    inner = sum(x.size for x in operands)
    if kind in ("sum", "product", "power"):
        brackets = 2 * sum(x.kind == "sum" for x in operands)
        if kind == "sum":
            return inner + 3 * (len(operands) - 1)
        if kind == "power":
            return inner + brackets + 1 if operands[1].value != -1 else operands[0].size + brackets
        coefficient = 0 if abs(value) == 1 else _size("number", value, ()) + 1
        return inner + brackets + len(operands) - 1 + coefficient
    if kind == "number":
        digits = sum(1 + n.bit_length() // 4 for n in value.as_integer_ratio() if n != 1)
        return min(max(digits, 1), 20)
    return inner + 2 * len(operands) + len(value if isinstance(value, str) else kind)


class Algebra:
    """Makes expressions, and raises `LimitError` once it has done too much work."""

    def __init__(self) -> None:
        self._made: dict[Hashable, Expression] = {}
        self._assumed: dict[Hashable, Expression] = {}
        self._work = 0
        self.zero, self.one = self.number(0), self.number(1)
        self.e, self.nan = self.make("constant", "e"), self.make("constant", "nan")

    def make(self, kind: str, value: Any, operands: Sequence[Expression] = ()) -> Expression:
        """An expression just as it is given."""
        self._spend(1 + len(operands))
        commutes = kind in ("sum", "product")
        key = kind, value, frozenset(operands) if commutes else tuple(operands)
        if key not in self._made:
            pieces = max((x.pieces for x in operands), default=0)
            pieces = pieces + 1 if kind == "where" or (commutes and pieces) else 0
            if pieces > _DEEPEST_PIECES:
                raise too_large()
            size = _size(kind, value, operands)
            self._made[key] = Expression(kind, value, tuple(operands), size, pieces)
        return self._made[key]

    def _spend(self, work: int) -> None:
        self._work += work
        if self._work > _MOST_WORK:
            raise too_large()

    def number(self, value: Fraction | int) -> Expression:
        return self.make("number", _bounded(Fraction(value)))

    def add(self, *summands: Expression) -> Expression:
        collected: dict[Expression, Fraction] = {}
        for term in (term for x in summands for term in terms_of(x)):
            coefficient, rest = coefficient_of(term), self._product(Fraction(1), factors_of(term))
            # Only a sign goes into a bracket: 1000 (x - 1) is accurate near 1 as it stands.
            for inner in terms_of(rest) if coefficient == -1 else (rest,):
                key = self._product(Fraction(1), factors_of(inner))
                collected[key] = collected.get(key, 0) + coefficient * coefficient_of(inner)
        self._spend(len(collected))
        terms = [self._product(c, factors_of(rest)) for rest, c in collected.items() if c]
        merged = self._with_pieces_merged(terms)
        if len(merged) < len(terms) or any(term.kind == "sum" for term in terms):
            return self.add(*merged)
        if len(terms) < 2:
            return terms[0] if terms else self.zero
        return self.make("sum", None, terms)

    def _with_pieces_merged(self, terms: list[Expression]) -> list[Expression]:
        """The terms, with those that choose by the same condition as one."""
        groups: dict[Hashable, list[Expression]] = {}
        for index, term in enumerate(terms):
            groups.setdefault(term.operands[0] if term.kind == "where" else index, []).append(term)
        merged = []
        for group in groups.values():
            if len(group) == 1:
                merged += group
            else:
                tests, thens, otherwises = zip(*(term.operands for term in group), strict=True)
                merged.append(self.where(tests[0], self.add(*thens), self.add(*otherwises)))
        return merged

    def negative(self, x: Expression) -> Expression:
        return self._product(-coefficient_of(x), factors_of(x))

    def multiply(self, *factors: Expression) -> Expression:
        coefficient = Fraction(1)
        groups: dict[Expression, list[Expression]] = {}
        for x in factors:
            self._spend(1 + len(factors_of(x)))
            if x.kind in ("number", "product"):
                coefficient = _bounded(coefficient * x.value)
            for factor in factors_of(x):
                groups.setdefault(self.as_power(factor)[0], []).append(factor)
        for base in groups:  # (x^a)^b times x^a
            if base.kind == "power" and groups.get(base.operands[0]) == [base]:
                others = (x for key, xs in groups.items() if key is not base for x in xs)
                exponents = (self.as_power(x)[1] for x in groups[base])
                merged = self.power(base, self.add(*exponents, self.one))
                rest = (x for x in others if x is not base)
                return self.multiply(self.number(coefficient), merged, *rest)
        if all(len(group) == 1 for group in groups.values()):
            return self._product(coefficient, [group[0] for group in groups.values()])
        powers = [
            self.power(base, self.add(*(self.as_power(factor)[1] for factor in group)))
            for base, group in groups.items()
        ]
        return self.multiply(self.number(coefficient), *powers)

    def _product(self, coefficient: Fraction, factors: Sequence[Expression]) -> Expression:
        if not (coefficient and factors):
            return self.number(coefficient)
        if coefficient == 1 and len(factors) == 1:
            return factors[0]
        return self.make("product", coefficient, factors)

    def as_power(self, x: Expression) -> tuple[Expression, Expression]:
        return (x.operands[0], x.operands[1]) if x.kind == "power" else (x, self.one)

    def power(self, base: Expression, exponent: Expression) -> Expression:
        if exponent is self.zero or base is self.one:
            return self.one
        if exponent is self.one:
            return base
        if base.kind == "power" and (is_integer(exponent) or self._has_positive_base(base)):
            return self.power(base.operands[0], self.multiply(base.operands[1], exponent))
        if is_integer(exponent) and base.kind in ("number", "product"):
            n, scale = int(exponent.value), base.value
            if (
                base.kind == "number"
                and (scale or n > 0)
                and _bits(scale) * abs(n) <= _LONGEST_NUMBER
            ):
                return self.number(scale**n)
            if base.kind == "product" and (n == -1 or _can_spread(scale, n)):
                powers = (self.power(factor, exponent) for factor in base.operands)
                return self.multiply(self.number(scale**n), *powers)
        return self.make("power", None, (base, exponent))

    def _has_positive_base(self, power: Expression) -> bool:
        """Or 0, wherever the power has a value."""
        base, exponent = power.operands
        is_root = exponent.kind == "number" and not float(exponent.value).is_integer()
        return is_root or base is self.e or (base.kind == "number" and base.value > 0)

    def log(self, x: Expression) -> Expression:
        base, exponent = self.as_power(x)
        if base is self.e:
            return exponent
        return self.zero if x is self.one else self.make("call", "log", (x,))

    def where(self, test: Expression, then: Expression, otherwise: Expression) -> Expression:
        while test.kind == "not":
            test, then, otherwise = test.operands[0], otherwise, then
        if test.kind == "number":
            return then if test.value else otherwise
        then, otherwise = self._assuming(then, test, 1), self._assuming(otherwise, test, 2)
        return then if then is otherwise else self.make("where", None, (test, then, otherwise))

    def _assuming(self, x: Expression, test: Expression, branch: int) -> Expression:
        """x with each `where` on this test replaced by one of its operands."""
        if not x.pieces:
            return x
        if x.kind == "where" and x.operands[0] is test:
            return x.operands[branch]
        if (key := (x, test, branch)) not in self._assumed:
            self._spend(len(x.operands))
            operands = [self._assuming(operand, test, branch) for operand in x.operands]
            self._assumed[key] = self.rebuilt(x, operands)
        return self._assumed[key]

    def rebuilt(self, x: Expression, operands: Sequence[Expression]) -> Expression:
        """x with other operands."""
        if tuple(operands) == x.operands:
            return x
        if x.kind == "sum":
            return self.add(*operands)
        if x.kind == "product":
            return self.multiply(self.number(x.value), *operands)
        if x.kind == "power":
            return self.power(*operands)
        return self.where(*operands) if x.kind == "where" else self.make(x.kind, x.value, operands)


def _can_spread(coefficient: Fraction, n: int) -> bool:
    if abs(n) > _HIGHEST_SPREAD:
        return False
    return Fraction(1, _LARGEST_SPREAD) <= abs(coefficient) ** n <= _LARGEST_SPREAD


def _bounded(value: Fraction) -> Fraction:
    """The number, rounded to a float if it has grown too long to keep exact."""
    if _bits(value) <= _LONGEST_NUMBER:
        return value
    try:
        rounded = Fraction(float(value))
    except OverflowError:
        rounded = Fraction(0)
    if not rounded:
        raise LimitError("A number in the derivative is past the range of float64.")
    return rounded
