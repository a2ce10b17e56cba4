"""One op and its gradient config typeset as equations, in names and then in numbers.

A rule is found by tracing the registered config, so it is the rule that runs, a user's too.
"""

import math
from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from workbench.core import tree
from workbench.core.devices import Array
from workbench.core.dtypes import is_complex
from workbench.core.graph import CONSTANT, Graph, Node, evaluate_node
from workbench.core.interpreter import InputSpec, interpret, make_graph, rebuild
from workbench.core.origin import Origin
from workbench.core.tensor import Tensor
from workbench.formulas import FormulaError
from workbench.formulas.render.from_graph import TermBuilder
from workbench.formulas.render.notations import MathML
from workbench.formulas.render.printer import write_term
from workbench.formulas.render.typeset import Typesetter
from workbench.formulas.syntax import Term, postorder
from workbench.transforms.autodiff import vjp
from workbench.transforms.simplify import simplify

_DIGITS = 4
_LONGEST_RULE = 64  # characters; a longer one is shown as the chain rule with its derivative
_MOST_CALLS = 7

_Shown = Mapping[Node, str | float | Term]


def number_text(value: float) -> str:
    """Four digits, as the pictures show them.

    >>> number_text(-1 / 3), number_text(2e-9), number_text(float("inf"))
    ('−0.3333', '2e−9', '∞')
    """
    if isinstance(value, bool | np.bool_):
        return str(bool(value)).lower()
    if isinstance(value, int | np.integer):
        return str(value).replace("-", "−")
    text = f"{value:.{_DIGITS}g}".replace("e-0", "e-").replace("e+0", "e").replace("e+", "e")
    return text.replace("-", "−").replace("inf", "∞").replace("nan", "NaN")


def number(value: Array) -> Term:
    return Term("digits", number_text(value.item()))


def name(text: str) -> Term:
    return Term("name", text)


def signed(value: float) -> Term:
    """A number that gets brackets where its sign needs them."""
    return TermBuilder({}, _DIGITS).number(value + 0.0)


def dotted(text: str) -> Term:
    return Term("dotted", text)


def partial(top: str, bottom: str) -> Term:
    return Term("partial", None, (name(top), name(bottom)))


def math_html(term: Term) -> str:
    notation = MathML()
    return notation.lines([Typesetter(notation).side(term)])


def equation(left: Term, *sides: Term, adds: bool = False) -> str:
    """HTML for `left = a = b`, with a side that repeats left out. It can wrap between sides."""
    notation = MathML()
    typeset = Typesetter(notation).side
    distinct = {_structure(side): side for side in sides}
    pieces = [
        notation.operator("+=" if adds and not index else "==") + typeset(side)
        for index, side in enumerate(distinct.values())
    ]
    first = typeset(left) + "".join(pieces[:1])
    return " ".join(notation.lines([piece]) for piece in [first, *pieces[1:]])


def _structure(side: Term) -> Hashable:
    """Equal for sides that say the same. Two lone numbers of one equation always do."""
    unsigned = side.children[0] if side.kind == "neg" else side
    if unsigned.kind in ("number", "constant", "digits"):
        return "number"
    return tuple((term.kind, term.value, len(term.children)) for term in postorder(side))


def times(left: Term, right: Term) -> Term:
    return Term("*", None, (left, right), style="dot")


def with_dots(root: Term) -> Term:
    """Numbers and tensors that stand side by side get the sign that names do without."""
    for term in postorder(root):
        if term.kind == "*":
            term.style = "dot"
    return root


class LocalRule:
    """One node cut out of its graph, with the gradient of its output as one more input."""

    def __init__(self, node: Node, names: Mapping[Node, str], output: str, device: str) -> None:
        self._node, self._names, self._output, self._device = node, names, output, device

    def forward(self, values: Mapping[Node, Array]) -> str:
        node = self._node
        graph = self._traced(None)
        sides = [self._in_names(graph)]
        if are_numbers([node, *node.inputs]):
            sides += self._in_numbers(graph, [values[x].item() for x in self._operands()])
        if are_numbers([node]):
            sides.append(number(values[node]))
        return equation(name(self._names[node]), *sides)

    def backward(self, index: int, values: Mapping[Node, Array], dy: Array | None) -> list[Term]:
        """What input `index` receives, in names, and in numbers too if `dy` is given."""
        node, graph = self._node, self._traced(index)
        if dy is None or not are_numbers([node, *node.inputs]):
            return [self._in_names(graph, index)]
        given = [values[x].item() for x in self._operands()]
        if not self._is_short(graph):
            graph = branches_taken(graph, self._evaluate(graph, [*given, dy.item()]))
        if self._is_short(graph):
            in_numbers = self._in_numbers(graph, [*given, dy.item()], values[node].item())
            return [self._in_names(graph), *in_numbers]
        derivative = self._evaluate(graph, [*given, 1.0])[graph.outputs[0]].numpy()
        factor = Term("neg", None, (number(-derivative),)) if derivative < 0 else number(derivative)
        return [self._chain_rule(index), times(number(dy), factor)]

    def _operands(self) -> list[Node]:
        return [x for x in self._node.inputs if x.literal is None]

    def _evaluate(self, graph: Graph, args: Sequence[float]) -> dict[Node, Tensor]:
        shaped = [np.full(x.shape, arg, x.dtype) for x, arg in zip(graph.inputs, args, strict=True)]
        return graph.evaluate(*shaped, device=self._device)

    def _traced(self, index: int | None) -> Graph:
        """The op's graph, or else that of the gradient which it passes to one of its inputs."""
        node, device = self._node, self._device
        specs = [InputSpec("x", x.shape, x.dtype) for x in self._operands()]

        def call(*given: Tensor) -> Tensor:
            unused = iter(given)
            inputs = [next(unused) if x.literal is None else x.attrs["value"] for x in node.inputs]
            if index is None:
                return evaluate_node(node, inputs, device)

            def run(x: Tensor) -> Tensor:
                return evaluate_node(node, tree.replaced(inputs, [index], [x]), device)

            return vjp(run, inputs[index])[1](next(unused))[0]

        if index is None:
            return make_graph(call, specs, device)
        graph = make_graph(call, [*specs, InputSpec("dy", node.shape, node.dtype)], device)
        # A where's mask selects a second time by the same test, which tidying drops.
        return simplify(graph)[0] if node.op == "Select" else graph

    def _substitutes(
        self, graph: Graph, shown: Sequence[str | float | Term], result: str | float | None
    ) -> _Shown:
        spelled = (str(x).lower() if isinstance(x, bool) else x for x in shown)
        table = dict(zip(graph.inputs, spelled, strict=False))
        if result is not None and len(graph.inputs) > len(self._operands()):
            # A rule that saves the output shows it by name, rather than computing it again.
            ours = iter(graph.inputs)
            inputs = [next(ours) if x.literal is None else x.literal for x in self._node.inputs]
            for node in graph.nodes:
                theirs = [x if x.literal is None else x.literal for x in node.inputs]
                if node.op == self._node.op and theirs == inputs:
                    table[node] = result
        return table

    def _named(self, graph: Graph, dy: str | Term) -> _Shown:
        names = [self._names[x] for x in self._operands()]
        return self._substitutes(graph, [*names, dy], self._names[self._node])

    def _is_short(self, graph: Graph) -> bool:
        term = as_formula(graph, self._named(graph, "d"))
        return term is not None and len(write_term(term)) <= _LONGEST_RULE

    def _chain_rule(self, index: int) -> Term:
        here, there = self._names[self._node], self._names[self._node.inputs[index]]
        return times(partial(self._output, here), partial(here, there))

    def _in_numbers(
        self, graph: Graph, numbers: Sequence[float], result: float | None = None
    ) -> list[Term]:
        term = as_formula(graph, self._substitutes(graph, numbers, result))
        return [] if term is None else [with_dots(term)]

    def _in_names(self, graph: Graph, index: int | None = None) -> Term:
        if index is not None and self._node.inputs[index].shape != self._node.shape:
            root = graph.outputs[0]
            inner = root.inputs[0] if root.op == "Reshape" else root
            if inner.op == "Sum":  # the input was broadcast
                return Term("sum", None, (self._term(graph.with_outputs(inner.inputs), index),))
        return self._term(graph, index)

    def _term(self, graph: Graph, index: int | None) -> Term:
        shown = self._named(graph, partial(self._output, self._names[self._node]))
        is_elementwise = all(node.is_leaf or node.config.elementwise for node in graph.nodes)
        term = as_formula(graph, shown) if is_elementwise else None
        if term is not None and (index is None or self._is_short(graph)):
            return term
        if index is None or len(graph.nodes) - len(graph.inputs) <= _MOST_CALLS:
            return as_calls(graph, shown)
        return self._chain_rule(index)


def are_numbers(nodes: Sequence[Node]) -> bool:
    return all(math.prod(node.shape) == 1 and not is_complex(node.dtype) for node in nodes)


def as_formula(graph: Graph, shown: _Shown) -> Term | None:
    """The graph as one expression of the formula language, if it has one."""
    try:
        *definitions, result = TermBuilder(shown, _DIGITS).statements(graph.outputs[0])[0]
    except FormulaError:
        return None
    return None if definitions else result.value


def branches_taken(graph: Graph, values: Mapping[Node, Tensor]) -> Graph:
    """The graph with each `where` replaced by the side that it takes at these values."""

    def rule(node: Node, inputs: list[Node]) -> Node:
        if node.op == "Select":
            return inputs[1 if values[node.inputs[0]].numpy().all() else 2]
        return node if node.is_leaf else node.replace(inputs=inputs, origin=Origin())

    return rebuild(graph, rule)[0]


def as_calls(graph: Graph, shown: _Shown) -> Term:
    """A small graph of tensor ops as nested calls, with the usual signs for matrices."""
    builder = TermBuilder(shown, _DIGITS)

    def rule(node: Node, inputs: list[Term]) -> Term:
        if node.op == CONSTANT:
            known = node.literal is not None
            return Term("digits", number_text(node.literal)) if known else name("constant")
        if node.op == "Transpose" and len(node.shape) == 2:
            return Term("^", None, (*inputs, Term("text", "T")))
        if len(inputs) > _MOST_CALLS:
            inputs[_MOST_CALLS:] = [Term("text", "…")]
        attrs = [f"{key}={value}"[:40] for key, value in node.attrs.items() if value is not False]
        return builder.op(node, [*inputs, *(Term("text", text) for text in attrs)])

    terms = interpret(graph.nodes, rule, {node: builder.leaf(x) for node, x in shown.items()})
    return with_dots(terms[graph.outputs[0]])
