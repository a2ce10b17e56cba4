"""The Jacobian of a graph of numbers.

Reverse mode would have to keep each step of a loop, and a shader has nowhere to keep them. So a
loop carries the derivatives of its state along, and reverse mode serves between loops.
"""

import operator
from collections.abc import Hashable, Mapping, Sequence
from functools import reduce

from workbench.core import origin
from workbench.core.convert import literal
from workbench.core.dtypes import FLOAT32, is_float
from workbench.core.graph import INPUT, Graph, Node, ancestors
from workbench.core.interpreter import call_graph, input_specs, interpret, make_graph, replay_node
from workbench.core.results import RESULT
from workbench.core.tensor import Literal, Tensor
from workbench.export.unroll import while_of_numbers
from workbench.ops.elementwise.logic import where
from workbench.transforms.autodiff import value_and_grad
from workbench.transforms.control.pullback import reached_outputs

Tangent = Sequence[Tensor] | None  # the derivative in each variable; None where all are 0


def with_jacobian(graph: Graph, variables: int) -> Graph:
    """The results, and then their derivatives in each of the first inputs, a column at a time."""

    def differentiated(*inputs: Tensor) -> list[Tensor]:
        seeds: list[Tangent] = [
            [_number(n == axis) for axis in range(variables)] if n < variables else None
            for n in range(len(inputs))
        ]
        results, tangents = _forward(graph, inputs, seeds)
        rows = [row or [_number(0)] * variables for row in tangents]
        return [*results, *(row[axis] for axis in range(variables) for row in rows)]

    return make_graph(differentiated, input_specs(graph), "glsl", "export_glsl")


def part_of(graph: Graph, sources: Sequence[Node], results: Sequence[Node]) -> Graph:
    """What computes the results from the sources, which become its inputs."""
    inputs = [Node(INPUT, (), {"name": "given"}, (), x.dtype) for x in sources]
    copies = dict(zip(sources, inputs, strict=True))
    needed = set(ancestors(results, copies))
    order = [node for node in graph.nodes if node in needed]
    interpret(order, lambda node, parents: node.replace(inputs=parents), copies)
    outputs = [copies[y] for y in results]
    return Graph(inputs, outputs, device=graph.device, order=copies.values())


def _number(value: float) -> Tensor:
    return literal(float(value), FLOAT32, "glsl")


def _forward(
    graph: Graph, inputs: Sequence[Tensor], seeds: Sequence[Tangent]
) -> tuple[list[Tensor], list[Tangent]]:
    values = dict(zip(graph.inputs, inputs, strict=True))
    sources = dict(zip(graph.inputs, seeds, strict=True))  # and then the results of loops
    loops: dict[Hashable, tuple[list[Tensor], list[Tangent]]] = {}

    def tangents(nodes: Sequence[Node]) -> list[Tangent]:
        return [_tangent(graph, node, sources, values) for node in nodes]

    def rule(node: Node, operands: list[Tensor]) -> Tensor:
        if node.op != "While":
            return replay_node(node, operands, graph.device)
        if (call := node.call) not in loops:
            given = tangents(node.inputs)
            with origin.restored(node.origin):
                loops[call] = _loop(node, operands, given)
        results, derivatives = loops[call]
        sources[node] = derivatives[node.attrs[RESULT]]
        return results[node.attrs[RESULT]]

    interpret(graph.nodes, rule, values)
    return [values[y] for y in graph.outputs], tangents(graph.outputs)


def _tangent(
    graph: Graph, node: Node, sources: Mapping[Node, Tangent], values: Mapping[Node, Tensor]
) -> Tangent:
    """By the chain rule, from the node's gradient in the sources."""
    if node in sources or not is_float(node.dtype):
        return sources.get(node)
    read = {x for each in ancestors([node], sources) for x in each.inputs}
    used = [x for x in sources if x in read]
    varying = {n: tangent for n, x in enumerate(used) if (tangent := sources[x])}
    if not varying:
        return None
    part = part_of(graph, used, [node])
    differentiated = value_and_grad(lambda *xs: call_graph(part, xs)[0], tuple(varying))
    slopes = differentiated(*(values[x] for x in used))[1]
    return [_chained(slopes, column) for column in zip(*varying.values(), strict=True)]


def _chained(slopes: Sequence[Tensor], tangents: Sequence[Tensor]) -> Tensor:
    terms = []
    for slope, tangent in zip(slopes, tangents, strict=True):
        if isinstance(tangent, Literal) or isinstance(slope, Literal):
            factor, other = (tangent, slope) if isinstance(tangent, Literal) else (slope, tangent)
            assert isinstance(factor, Literal)
            terms += [other if factor.value == 1 else factor * other] if factor.value else []
        else:
            # As a mask would: what does not vary, or is not used, adds nothing, even if it is NaN.
            terms.append(where((slope == 0) | (tangent == 0), 0, slope * tangent))
    return reduce(operator.add, terms) if terms else _number(0)


def _loop(
    node: Node, operands: Sequence[Tensor], given: Sequence[Tangent]
) -> tuple[list[Tensor], list[Tangent]]:
    cond, body, start = (node.attrs[name] for name in ("cond", "body", "num_consts"))
    consts, init = operands[:start], operands[start:]
    varies = [tangent is not None for tangent in given]
    # A variable reaches a carry that starts as a constant, once it is mixed into it.
    while True:
        reached = [
            *varies[:start],
            *map(operator.or_, varies[start:], reached_outputs(body, varies)),
        ]
        if reached == varies:
            break
        varies = reached
    zeros = [_number(0)] * max((len(tangent or ()) for tangent in given), default=0)

    def packed(carry: Sequence[Tensor], tangents: Sequence[Tangent]) -> list[Tensor]:
        kept = zip(tangents, varies[start:], strict=True)
        return [*carry, *(x for tangent, wanted in kept if wanted for x in tangent or zeros)]

    def unpacked(state: Sequence[Tensor]) -> tuple[list[Tensor], list[Tangent]]:
        waiting = iter(state[len(init) :])
        tangents = [[next(waiting) for _ in zeros] if each else None for each in varies[start:]]
        return list(state[: len(init)]), [*tangents]

    def test(*state: Tensor) -> Tensor:
        return call_graph(cond, [*consts, *state[: len(init)]])[0]

    def step(*state: Tensor) -> list[Tensor]:
        carry, tangents = unpacked(state)
        return packed(*_forward(body, [*consts, *carry], [*given[:start], *tangents]))

    return unpacked(while_of_numbers(test, step, packed(init, given[start:])))
