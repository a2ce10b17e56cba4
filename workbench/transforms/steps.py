"""Both modes of autodiff laid out step by step, for the tools that show or check each step."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from workbench.core import tree
from workbench.core.dtypes import is_float
from workbench.core.graph import Graph, Node, ancestors, descendants
from workbench.core.interpreter import (
    InputSpec,
    input_specs,
    make_graph,
    replay,
)
from workbench.core.tensor import Tensor
from workbench.ops.creation import ones_like
from workbench.transforms.autodiff import Recording, require_real, transposed
from workbench.transforms.backward import Cotangent
from workbench.transforms.tape import Entry


class Step(NamedTuple):
    """Going back through one forward node."""

    node: Node
    dy: Node  # the gradient of the node's output, zero where `where` did not take it
    raw_dy: Node  # what the rule was given: the same, but arbitrary outside the mask
    dxs: tuple[Node | None, ...]  # the gradient that each of the node's inputs receives
    raw_dxs: tuple[Node | None, ...]


class Backprop(NamedTuple):
    graph: Graph  # its outputs: the function's, the gradients, then every step's nodes
    forward: dict[Node, Node]  # from each node of the original graph to its copy in this one
    outputs: tuple[Node, ...]
    gradients: dict[Node, Node]  # from inputs of this graph, for the sum of all float outputs
    steps: tuple[Step, ...]  # in the order that they run

    def cotangents(self) -> dict[Node, Node]:
        """For each input and op that a gradient reaches, the node of that gradient."""
        return {step.node: step.dy for step in self.steps} | self.gradients


def backprop(graph: Graph, wrt: Collection[Node] | None = None) -> Backprop:
    """A graph's forward and backward passes as one graph. `wrt` is by default every float input."""
    floats = [x for x in graph.inputs if is_float(x.dtype)]
    chosen = floats if wrt is None else [x for x in graph.inputs if x in wrt and x.passes_gradient]

    def both_passes(*inputs: Tensor) -> tuple[Any, ...]:
        values = dict(zip(graph.inputs, inputs, strict=True))
        steps: list[tuple[Any, ...]] = []

        def run_forward(variables: Sequence[Tensor]) -> list[Tensor]:
            values.update(zip(chosen, variables, strict=True))
            values.update(replay(graph, [values[x] for x in graph.inputs]))
            return [values[y] for y in graph.outputs]

        def observe(entry: Entry, dy: Cotangent, passed: Sequence[Cotangent | None]) -> None:
            masked = tuple(dx and dx.zeroed() for dx in passed)
            raw = tuple(dx and dx.value for dx in passed)
            steps.append((entry.output, dy.zeroed(), dy.value, masked, raw))

        run = Recording("trace", run_forward, [values[x] for x in chosen])
        if chosen:
            require_real("A gradient", run.outputs)
        gradients = run.pull([Cotangent(ones_like(y)) for y in run.outputs], observe)
        copies = [run.tape.split(values[node])[0] for node in graph.nodes]
        return run.outputs, gradients, steps, copies

    whole = make_graph(both_passes, input_specs(graph), graph.device)
    outputs, gradients, steps, copies = tree.unflatten(whole.structure, whole.outputs)
    forward = dict(zip(graph.nodes, copies, strict=True))
    return Backprop(
        whole.with_outputs(whole.outputs[: -len(copies) or None]),
        forward,
        tuple(outputs),
        {forward[x]: gradient for x, gradient in zip(chosen, gradients, strict=True)},
        tuple(Step(*step) for step in steps),
    )


class Pushforward(NamedTuple):
    graph: Graph  # its inputs: the function's, then a tangent for each input that moves
    forward: dict[Node, Node]  # from each node of the original graph to its copy in this one
    tangents: dict[Node, Node]  # of each original node by which those inputs move a result


def pushforward(graph: Graph, wrt: Sequence[Node]) -> Pushforward:
    """A graph's values and tangents as one graph. Inputs that are not in `wrt` are constants."""
    reached = descendants(graph.nodes, wrt, lambda node: node.passes_gradient)
    needed = ancestors(graph.outputs, inputs=lambda x: x.inputs if x in reached else ())
    moving = list(dict.fromkeys([*wrt, *(node for node in needed if node in reached)]))

    def with_tangents(*given: Tensor) -> tuple[Any, ...]:
        values = dict(zip(graph.inputs, given, strict=False))

        def run_forward(variables: Sequence[Tensor]) -> list[Tensor]:
            values.update(zip(wrt, variables, strict=True))
            values.update(replay(graph, [values[x] for x in graph.inputs]))
            return [values[node] for node in moving]

        run = Recording("trace", run_forward, [values[x] for x in wrt])
        tangents = transposed(run)([Cotangent(seed) for seed in given[len(graph.inputs) :]])
        return tangents, [run.tape.split(values[node])[0] for node in graph.nodes]

    seeds = [InputSpec(f"tangent of {x.attrs['name']}", x.shape, x.dtype) for x in wrt]
    whole = make_graph(with_tangents, [*input_specs(graph), *seeds], graph.device)
    tangents, copies = tree.unflatten(whole.structure, whole.outputs)
    return Pushforward(
        whole, dict(zip(graph.nodes, copies, strict=True)), dict(zip(moving, tangents, strict=True))
    )
