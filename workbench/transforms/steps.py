"""Backpropagation laid out step by step, for the tools that show or check each step."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from workbench.core.devices import assuming
from workbench.core.graph import Graph, Node
from workbench.core.staging import Staging
from workbench.core.state import restores_state
from workbench.core.tensor import Tensor
from workbench.core.tracing import node_of
from workbench.ops.creation import ones_like
from workbench.transforms.autodiff import Recording
from workbench.transforms.backward import Cotangent
from workbench.transforms.tape import Entry


class Step(NamedTuple):
    """Going back through one forward node."""

    node: Node
    dy: Node  # the gradient of the node's output, zero where `where` did not take it
    raw_dy: Node  # what the rule was given: the same, but arbitrary outside the mask
    shares: tuple[Node | None, ...]  # what each of the node's inputs receives
    raw_shares: tuple[Node | None, ...]


class Backprop(NamedTuple):
    graph: Graph  # its outputs: the function's, the gradients, then every step's nodes
    forward: dict[Node, Node]  # from each node of the original graph to its copy in this one
    outputs: tuple[Node, ...]
    gradients: dict[Node, Node]  # from inputs of this graph, for the sum of all float outputs
    steps: tuple[Step, ...]  # in the order that they run


@restores_state
def backprop(graph: Graph, wrt: Collection[Node] | None = None) -> Backprop:
    """A graph's forward and backward passes as one graph. `wrt` is by default every float input."""
    chosen = [x for x in graph.inputs if x.dtype.kind == "f" and (wrt is None or x in wrt)]
    steps: list[Step] = []
    with assuming(graph.device), Staging("trace", graph.device) as staging:
        values: dict[Node, Tensor] = {
            x: staging.input(x.attrs["name"], x.shape, x.dtype) for x in graph.inputs
        }
        node_for = staging.node_for

        def run_forward(variables: Sequence[Tensor]) -> list[Tensor]:
            values.update(zip(chosen, variables, strict=True))
            values.update(graph.replay([values[x] for x in graph.inputs]))
            return [values[output] for output in graph.outputs]

        def observe(entry: Entry, dy: Cotangent, shares: Sequence[Cotangent | None]) -> None:
            zeroed = tuple(node_for(share.zeroed()) if share else None for share in shares)
            raw = tuple(node_for(share.value) if share else None for share in shares)
            steps.append(
                Step(node_for(entry[4]), node_for(dy.zeroed()), node_for(dy.value), zeroed, raw)
            )

        run = Recording("trace", run_forward, [values[x] for x in chosen])
        gradients = run.pull([Cotangent(ones_like(y)) for y in run.outputs], observe)
        forward = {node: node_of(value) or node_for(value) for node, value in values.items()}
        outputs = tuple(map(node_for, run.outputs))
        of_inputs = {forward[x]: node_for(g) for x, g in zip(chosen, gradients, strict=True)}
        shown = [n for s in steps for n in (s.dy, s.raw_dy, *s.shares, *s.raw_shares) if n]
        whole = staging.graph_of([*outputs, *of_inputs.values(), *shown])
    return Backprop(whole, forward, outputs, of_inputs, tuple(steps))
