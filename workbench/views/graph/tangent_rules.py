"""One op's tangent rule and its arithmetic on dual numbers, typeset in names and in numbers.

An elementwise op's Jacobian is diagonal, so its gradient config, given an input's tangent in
place of `dy`, is that input's term of the rule.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import reduce

from workbench.core.devices import Array
from workbench.core.graph import INPUT, Graph, Node
from workbench.formulas.calculus import textbook
from workbench.formulas.calculus.rules import argument_names, rules_for
from workbench.formulas.parse.parser import parse
from workbench.formulas.syntax import Term, fold, postorder
from workbench.formulas.vocabulary import vocabulary
from workbench.views.graph.equations import (
    LocalRule,
    are_numbers,
    as_calls,
    as_formula,
    branches_taken,
    dotted,
    name,
    partial,
    signed,
    times,
    with_dots,
)

# A rule is written in the inputs a, b and c, their tangents u, v and w, and the result y.
_TANGENTS = "uvw"
# Built-in rules that a class knows in another form than the config's, by the inputs that move.
_FAMILIAR = {
    ("/", (0, 1)): "(u b - a v) / b^2",
    ("/", (1,)): "-((a v) / b^2)",
    ("pow", (0,)): "b a^(b - 1) u",
    ("pow", (1,)): "a^b log(a) v",
    ("pow", (0, 1)): "b a^(b - 1) u + a^b log(a) v",
    ("sqrt", (0,)): "u / (2 sqrt(a))",
    ("exp", (0,)): "exp(a) u",
}


def dual(value: float, tangent: float) -> Term:
    """`value + tangent ε`."""
    size = Term("*", None, (signed(abs(tangent)), name("ε")))
    return Term("-" if tangent < 0 else "+", None, (signed(value), size))


def total(terms: Sequence[Term]) -> Term:
    def plus(left: Term, right: Term) -> Term:
        if right.kind == "neg":
            return Term("-", None, (left, *right.children))
        return Term("+", None, (left, right))

    return reduce(plus, terms)


class TangentRule(LocalRule):
    """`tangents` holds those of the node's inputs that move."""

    def sides(self, values: Mapping[Node, Array], tangents: Mapping[Node, Array]) -> list[Term]:
        """The node's tangent in names, and then in numbers if they are numbers."""
        node = self._node
        moving = [n for n, x in enumerate(node.inputs) if x in tangents]
        if node.op == "Select" or _is_linear(node):
            return [self._on_tangents(moving)]
        if node.config.symbol == "@":
            return [total([self._on_tangents([index], others_stay=True) for index in moving])]
        numbers = values if are_numbers([node, *node.inputs]) else None
        if rule := self._elementwise(moving, numbers):
            in_names = self._filled(rule, self._name_of, lambda x: dotted(self._names[x]))
            if numbers is None:
                return [in_names]
            in_numbers = self._filled(
                rule, lambda x: signed(values[x].item()), lambda x: signed(tangents[x].item())
            )
            return [in_names, with_dots(in_numbers)]
        inputs = [node.inputs[index] for index in moving]
        here = self._names[node]
        sides = [[times(partial(here, self._names[x]), dotted(self._names[x])) for x in inputs]]
        if numbers is not None:
            slopes = [signed(self._slope(index, values)) for index in moving]
            sides.append(
                [
                    times(slope, signed(tangents[x].item()))
                    for slope, x in zip(slopes, inputs, strict=True)
                ]
            )
        return [total(side) for side in sides]

    def on_duals(self, values: Mapping[Node, Array], tangents: Mapping[Node, Array]) -> Term | None:
        """The op applied to dual numbers, if it reads as a formula."""

        def shown(x: Node) -> Term | float:
            if x not in tangents:
                return values[x].item()
            both = dual(values[x].item(), tangents[x].item())
            return Term("results", None, (both,)) if self._node.op in ("Add", "Sub") else both

        graph = self._traced(None)
        return as_formula(graph, self._substitutes(graph, [*map(shown, self._operands())], None))

    def is_finite(self, values: Mapping[Node, Array], tangents: Mapping[Node, Array]) -> bool:
        """Whether each input whose tangent is 0 has a finite derivative to multiply it by."""
        still = [n for n, x in enumerate(self._node.inputs) if x in tangents and tangents[x] == 0]
        return all(math.isfinite(self._slope(index, values)) for index in still)

    def _name_of(self, x: Node) -> Term:
        return name(self._names[x]) if x.literal is None else signed(x.literal)

    def _slope(self, index: int, values: Mapping[Node, Array]) -> float:
        graph, given = self._traced(index), [values[x].item() for x in self._operands()]
        return float(self._evaluate(graph, [*given, 1.0])[graph.outputs[0]].numpy().item())

    def _on_tangents(self, moving: Sequence[int], others_stay: bool = False) -> Term:
        """The op itself, on these inputs' tangents. Its other float inputs are 0, or else stay."""

        def shown(index: int, x: Node) -> Term:
            if index in moving:
                return dotted(self._names[x])
            return name(self._names[x]) if others_stay or not x.passes_gradient else signed(0)

        # Every input is given a node of its own, since `x @ x` has two terms.
        inputs = [x.replace(op=INPUT, inputs=(), attrs={}) for x in self._node.inputs]
        graph = Graph(inputs, [self._node.replace(inputs=inputs)])
        terms = [shown(index, x) for index, x in enumerate(self._node.inputs)]
        return as_calls(graph, dict(zip(inputs, terms, strict=True)))

    def _elementwise(
        self, moving: Sequence[int], values: Mapping[Node, Array] | None
    ) -> Term | None:
        """The whole rule, if it has a short formula."""
        node = self._node
        if not node.config.elementwise or len(node.inputs) > len(_TANGENTS):
            return None
        if familiar := self._familiar(moving, values):
            return familiar
        # With one element, the backward pass has no broadcast to undo.
        inputs = [x if x.literal is not None else x.replace(shape=()) for x in node.inputs]
        one = node.replace(inputs=inputs, shape=())
        names = dict(zip([one, *inputs], "yabc", strict=False))
        rule = TangentRule(one, names, self._output, self._device)
        given = values and [values[x].item() for x in self._operands()]
        terms = [term for index in moving if (term := rule._from_config(index, given or None))]
        return total(terms) if len(terms) == len(moving) else None

    def _familiar(self, moving: Sequence[int], values: Mapping[Node, Array] | None) -> Term | None:
        """A textbook's form, for as long as the built-in config is the one that runs."""
        node = self._node
        function = vocabulary().get(node.op.lower())
        key = "/" if node.config.symbol == "/" else function.name if function else ""
        if key == "pow":  # its config folds a constant exponent, and takes the limit at 0
            base, exponent = node.inputs
            if exponent.literal is not None or not (values and values[base].item()):
                return None
        row = textbook.DERIVATIVES.get(key, ())
        text = _FAMILIAR.get((key, tuple(moving)))
        if not (text or (len(row) == len(node.inputs) and all(row[n] for n in moving))):
            return None
        if not rules_for(key, [None] * len(node.inputs)).is_built_in:
            return None
        if text:
            return _parsed(text)
        return total(
            [_tangent_last(Term("*", None, (_parsed(row[n]), name(_TANGENTS[n])))) for n in moving]
        )

    def _from_config(self, index: int, given: Sequence[float] | None) -> Term | None:
        """What one input adds to the tangent."""
        graph = self._traced(index)
        if given is not None and not self._is_short(graph):
            graph = branches_taken(graph, self._evaluate(graph, [*given, 1.0]))
        rule = as_formula(graph, self._named(graph, _TANGENTS[index]))
        if rule is None or not self._is_short(graph):
            return None
        # The product rule keeps each factor in its place.
        return rule if (self._node.op, index) == ("Multiply", 0) else _tangent_last(rule)

    def _filled(
        self, rule: Term, value: Callable[[Node], Term], tangent: Callable[[Node], Term]
    ) -> Term:
        inputs = self._node.inputs
        nodes = dict(zip(["y", *argument_names(len(inputs))], [self._node, *inputs], strict=True))

        def filled(term: Term, children: list[Term]) -> Term:
            if _is_tangent(term):
                return tangent(inputs[_TANGENTS.index(term.value)])
            if term.kind == "name":
                return value(nodes[term.value])
            return Term(term.kind, term.value, tuple(children))

        return fold(rule, filled)


def _parsed(text: str) -> Term:
    return parse(text).statements[-1].value


def _is_linear(node: Node) -> bool:
    """In all its float inputs together, as a sum or a reshape is."""
    op = node.config
    adds = "additive" in op.traits and not op.elementwise and len(node.inputs) == 1
    return adds or op.family == "routing"


def _is_tangent(term: Term) -> bool:
    return term.kind == "name" and term.value in _TANGENTS


def _tangent_last(rule: Term) -> Term:
    """`dy * -sin(x)` as `-sin(x) dy`, and `-dy * a / b` as `-(a / b) dy`."""
    if sum(map(_is_tangent, postorder(rule))) != 1:
        return rule
    factors: list[Term] = []
    negations, waiting = 0, [rule]
    while waiting:
        term = waiting.pop()
        if term.kind in ("*", "neg"):
            negations += term.kind == "neg"
            waiting += reversed(term.children)
        elif term.kind == "/" and any(map(_is_tangent, postorder(term.children[0]))):
            top = _tangent_last(term.children[0])
            negations += top.kind == "neg"
            top = top.children[0] if top.kind == "neg" else top
            factors.append(Term("/", None, (top, term.children[1])))
        else:
            factors.append(term)
    product = reduce(lambda a, b: Term("*", None, (a, b)), sorted(factors, key=_is_tangent))
    return Term("neg", None, (product,)) if negations % 2 else product
