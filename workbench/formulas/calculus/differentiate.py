"""Syntax trees to expressions, and the chain rule on those."""

from collections.abc import Mapping, Sequence
from fractions import Fraction

from workbench.core.graph import ancestors
from workbench.formulas.calculus.algebra import Algebra, Expression
from workbench.formulas.calculus.rules import FunctionRules, Statements, argument_names, rules_for
from workbench.formulas.calculus.tidy import Tidier
from workbench.formulas.syntax import CONDITIONS, Term, fold

Scope = Mapping[str | None, Expression]
# The functions that are operators under another name.
_OPERATORS = {"add": "+", "sub": "-", "multiply": "*", "realdiv": "/", "neg": "neg"}
_POWERS: dict[str, Fraction | int] = {
    "sqrt": Fraction(1, 2),
    "rsqrt": Fraction(-1, 2),
    "square": 2,
    "reciprocal": -1,
}

# Each undoes its partner, wherever that has a value. The other way round, asin(sin(x)) is not x.
_UNDOES = {"exp": "log", **{f: f"a{f}" for f in ("sin", "cos", "tan", "sinh", "cosh", "tanh")}}
_AT_ZERO = {"sin": 0, "cos": 1, "tan": 0, "sinh": 0, "cosh": 1, "tanh": 0, "atan": 0, "erf": 0}


def _exact(value: float) -> Fraction:
    """The number that was meant: a tenth for 0.1, and a third for 0.3333333333333333."""
    simple = Fraction(value).limit_denominator(1000)
    return simple if float(simple) == value else Fraction(repr(value))


def _rules(name: str, operands: Sequence[Expression]) -> FunctionRules:
    return rules_for(name, [float(x.value) if x.kind == "number" else None for x in operands])


class Differentiator:
    """Reads the expressions of one formula, and takes their derivatives."""

    def __init__(self) -> None:
        self.algebra = Algebra()
        self.as_written: set[Expression] = set()  # the user's own parts, which are not tidied
        self._definitions: dict[Expression, Expression | None] = {}
        self._zero_pieces: dict[Expression, bool] = {}

    def read(self, term: Term, scope: Scope) -> Expression:
        """A part of the user's formula. `scope` has the values of the statements above it."""

        def rule(part: Term, operands: list[Expression]) -> Expression:
            if part.kind == "derivative":
                return self.derivative(operands[1], operands[0], part.value)
            result = self._expression(part, operands, scope)
            self.as_written.add(result)
            return result

        return fold(term, rule)

    def _applied(self, statements: Statements, arguments: Sequence[Expression]) -> Expression:
        scope: dict[str | None, Expression] = {}
        scope.update(zip(argument_names(len(arguments)), arguments, strict=True))
        for statement in statements:
            value = fold(statement.value, lambda term, xs: self._expression(term, xs, scope))
            scope[statement.name] = value
        return value

    def _expression(self, term: Term, operands: list[Expression], scope: Scope) -> Expression:
        algebra, kind = self.algebra, term.kind
        if kind == "number":
            return algebra.number(_exact(term.value))
        if kind == "name" and term.value in scope:
            return scope[term.value]
        if kind in ("name", "constant", *CONDITIONS):
            return algebra.make(kind, term.value, operands)
        name = {"call": term.value, "^": "pow", "if": "where"}.get(kind, kind)
        if kind == "^" and term.children[0].kind == "constant" and operands[0] is algebra.e:
            name, operands = "exp", operands[1:]
        # An op whose gradient a user has changed stays whole, and so gets that gradient.
        is_built_in = _rules(name, operands).is_built_in
        if is_built_in and (known := self._in_algebra(_OPERATORS.get(name, name), operands)):
            return known
        if kind in ("call", "if") or name == "exp":
            return algebra.make("call", name, operands)
        return algebra.make(kind, None, operands)

    def _in_algebra(self, name: str, operands: list[Expression]) -> Expression | None:
        algebra, first, last = self.algebra, operands[0], operands[-1]
        if name in _POWERS:
            return algebra.power(first, algebra.number(_POWERS[name]))
        if name in _AT_ZERO and first is algebra.zero:
            return algebra.number(_AT_ZERO[name])
        is_inverse = (first.kind, first.value, len(first.operands)) == (
            "call",
            _UNDOES.get(name),
            1,
        )
        if is_inverse and self._rules_of(first).is_built_in:
            return first.operands[0]
        match name:
            case "+":
                return algebra.add(first, last)
            case "-":
                return algebra.add(first, algebra.negative(last))
            case "neg":
                return algebra.negative(first)
            case "*":
                return algebra.multiply(first, last)
            case "/":
                return algebra.multiply(first, algebra.power(last, algebra.number(-1)))
            case "pow":
                return algebra.power(first, last)
            case "exp":
                return algebra.power(algebra.e, first)
            case "log" if len(operands) == 1:
                return algebra.log(first)
            case "sech2":
                return algebra.power(algebra.make("call", "sech", operands), algebra.number(2))
            case "where":
                return algebra.where(*operands)
        return None

    def derivative(self, x: Expression, variable: Expression, order: int) -> Expression:
        tidier = Tidier(self.algebra, self.as_written)
        for _ in range(order):
            if x is self.algebra.zero:
                break
            tangents = {variable: self.algebra.one}
            for part in ancestors([x], {variable}, self._needs):
                tangents[part] = self._tangent(part, tangents)
            x = tidier.tidied(tangents[x])
        return x

    def _rules_of(self, x: Expression) -> FunctionRules:
        return _rules({"call": x.value, "^": "pow"}.get(x.kind, x.kind), x.operands)

    def _needs(self, x: Expression) -> Sequence[Expression]:
        """The expressions from whose derivatives that of x is made."""
        if x.kind in CONDITIONS or not x.operands:
            return ()
        if x.kind in ("sum", "product", "power", "where"):
            return x.operands[1:] if x.kind == "where" else x.operands
        rules = self._rules_of(x)
        if not rules.differentiable_arguments():
            return ()
        if x not in self._definitions:
            made = rules.definition and self._applied(rules.definition, x.operands)
            self._definitions[x] = made if made and made is not x else None
        if definition := self._definitions[x]:
            return (definition,)
        return [x.operands[index] for index in rules.differentiable_arguments()]

    def _tangent(self, x: Expression, tangents: Mapping[Expression, Expression]) -> Expression:
        algebra, needs = self.algebra, self._needs(x)
        if all(tangents[need] is algebra.zero for need in needs):
            return algebra.zero
        if x.kind == "where":  # where the function has no value, neither has its derivative
            branches = (need if need is algebra.nan else tangents[need] for need in needs)
            return algebra.where(x.operands[0], *branches)
        if x.kind == "power" and algebra.zero not in (x.operands[0], *map(tangents.get, needs)):
            base, exponent = needs
            ratio = algebra.multiply(exponent, algebra.power(base, algebra.number(-1)))
            if not any(tangents[need].pieces for need in needs):  # x^x (log(x) + 1)
                in_exponent = algebra.multiply(tangents[exponent], algebra.log(base))
                in_base = algebra.multiply(ratio, tangents[base])
                return algebra.multiply(x, algebra.add(in_exponent, in_base))
        if x.kind == "sum" or self._definitions.get(x):
            return algebra.add(*(tangents[need] for need in needs))
        return algebra.add(
            *(
                self._chained(self._partial(x, index), tangents[need])
                for index, need in enumerate(needs, len(x.operands) - len(needs))
                if tangents[need] is not algebra.zero
            )
        )

    def _partial(self, x: Expression, index: int) -> Expression:
        """The derivative of x in one of its operands."""
        algebra, operands = self.algebra, x.operands
        if x.kind == "product":
            others = (*operands[:index], *operands[index + 1 :])
            return algebra.multiply(algebra.number(x.value), *others)
        if x.kind != "power":
            return self._applied(self._rules_of(x).partial(index), operands)
        base, exponent = operands
        if index == 1:
            return base if base is algebra.zero else algebra.multiply(x, algebra.log(base))
        lower = algebra.add(exponent, algebra.number(-1))
        return algebra.multiply(exponent, algebra.power(base, lower))

    def _chained(self, partial: Expression, tangent: Expression) -> Expression:
        """Their product. A piece that is 0 stays 0, as in `sqrt(max(x, 0))` left of 0."""
        algebra = self.algebra
        for inner, factor in ((tangent, partial), (partial, tangent)):
            if inner is algebra.zero or inner is algebra.nan:
                return inner
            if not self._has_zero_piece(inner):
                continue
            if inner.kind == "where":
                return self._into_pieces(factor, inner)
            if inner.kind == "sum":
                return algebra.add(*(self._chained(factor, term) for term in inner.operands))
            index = next(i for i, x in enumerate(inner.operands) if self._has_zero_piece(x))
            others = self._chained(factor, self._partial(inner, index))
            return self._chained(others, inner.operands[index])
        return algebra.multiply(partial, tangent)

    def _into_pieces(self, factor: Expression, x: Expression) -> Expression:
        if x.kind != "where":
            return self._chained(factor, x)
        test, *branches = x.operands
        return self.algebra.where(test, *(self._into_pieces(factor, y) for y in branches))

    def _has_zero_piece(self, x: Expression) -> bool:
        if not x.pieces:
            return x is self.algebra.zero
        if x not in self._zero_pieces:
            found = map(self._has_zero_piece, self._needs(x))
            self._zero_pieces[x] = all(found) if x.kind == "sum" else any(found)
        return self._zero_pieces[x]
