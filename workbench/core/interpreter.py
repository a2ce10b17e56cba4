"""The one way to run a graph, to rebuild it, and to make one from a function.

Transforms, backends, tools and views give these a rule for one node. None has a loop of its own.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from workbench.core import tree
from workbench.core.convert import move
from workbench.core.devices import assuming
from workbench.core.dtypes import DType
from workbench.core.graph import CONSTANT, Graph, Node, ancestors, evaluate_node, evaluate_results
from workbench.core.origin import Composite, restored
from workbench.core.shapes import Shape
from workbench.core.staging import Staging
from workbench.core.state import restores_state, state
from workbench.core.tensor import Tensor
from workbench.core.tracing import node_of

T = TypeVar("T")
Values = Callable[[Node], Tensor]
Replacement = Callable[[Values], Tensor]  # makes a node's value from those of any earlier nodes


def interpret(
    nodes: Iterable[Node],
    rule: Callable[[Node, list[T]], T],
    values: dict[Node, T],
    several: Callable[[Node, list[T]], Sequence[T]] | None = None,
) -> dict[Node, T]:
    """Fill in `values` for the nodes that lack one, by `rule(node, its inputs' values)`.

    The nodes come inputs first, as `Graph.nodes` and `ancestors` give them. `several` is the rule
    for all the results of an op that has several. Without it, `rule` runs for each of them.
    """
    calls: dict[Hashable, Sequence[T]] = {}
    for node in nodes:
        if node in values:
            continue
        inputs = [values[x] for x in node.inputs]
        if several is None or not node.attrs or (index := node.result) is None:
            values[node] = rule(node, inputs)
            continue
        if (call := node.call) not in calls:
            calls[call] = several(node, inputs)
        values[node] = calls[call][index]
    return values


def replay_node(node: Node, inputs: Sequence[Tensor], device: str) -> Tensor:
    """Run a node inside another trace, whose new nodes get the same origin."""
    if node.op == CONSTANT:
        value = node.attrs["value"]  # of the backend that the function was first traced on
        return value if value.device in ("cpu", device) else move(value, "cpu")
    with restored(node.origin):
        return evaluate_node(node, inputs, device)


def replay(
    graph: Graph, inputs: Sequence[Tensor], replaced: Mapping[Node, Replacement] | None = None
) -> dict[Node, Tensor]:
    """Every node's value inside another trace. Those in `replaced` are made in another way."""
    values, others = dict(zip(graph.inputs, inputs, strict=True)), replaced or {}

    def rule(node: Node, operands: list[Tensor]) -> Tensor:
        if node in others:
            return others[node](values.__getitem__)
        return replay_node(node, operands, graph.device)

    def several(node: Node, operands: Sequence[Tensor]) -> list[Tensor]:
        with restored(node.origin):
            results = list(evaluate_results(node, operands, graph.device))
        for other, replacement in others.items():
            if other.result is not None and other.call == node.call:
                results[other.result] = replacement(values.__getitem__)
        return results

    interpret(graph.nodes, rule, values, several)
    if state.staging is not None:
        _copy_composites(graph, {node: node_of(x) or x for node, x in values.items()})
    return values


def call_graph(graph: Graph, inputs: Sequence[Tensor]) -> list[Tensor]:
    """The graph as a function, which any transform can take."""
    values = replay(graph, inputs)
    return [values[y] for y in graph.outputs]


def rebuild(
    graph: Graph, rule: Callable[[Node, list[Node]], Node]
) -> tuple[Graph, dict[Node, Node]]:
    """A graph with `rule(node, its new inputs)` for each node, and the map from old to new.

    The rule gives `node.replace(inputs=inputs)` for a node that it leaves as it is.
    """
    new: dict[Node, Node] = interpret(graph.nodes, rule, {})
    inputs, outputs = ([new[node] for node in ends] for ends in (graph.inputs, graph.outputs))
    order = ancestors(new.values())
    _copy_composites(graph, new)
    return Graph(inputs, outputs, graph.structure, device=graph.device, order=order), new


def _copy_composites(graph: Graph, new: Mapping[Node, Node | Tensor]) -> None:
    """Give each call that was copied unchanged a record of its own, which names the copies."""

    def is_unchanged(node: Node, call: Composite) -> bool:
        copy = new[node]
        if not isinstance(copy, Node) or copy is node or len(copy.inputs) != len(node.inputs):
            return False
        pairs = zip(node.inputs, copy.inputs, strict=True)
        return (
            (copy.op, copy.shape, copy.dtype) == (node.op, node.shape, node.dtype)
            and (copy.origin.composite is call or node.origin.composite is not call)
            and all(new[x] is y or not isinstance(new[x], Node) for x, y in pairs)
        )

    def copied(argument: Any) -> Any:
        node = argument if isinstance(argument, Node) else node_of(argument)
        return argument if node is None else new[node]

    members: dict[Composite, list[Node]] = {}
    for node in graph.nodes:
        if node.origin.composite is not None:
            members.setdefault(node.origin.composite, []).append(node)
    for call, nodes in members.items():
        if call.output not in nodes:
            continue
        # A part that the user had also written is one node, which is not marked as the call's.
        given = tree.flatten([list(call.inputs), call.options])[0]
        arguments = set(filter(None, (x if isinstance(x, Node) else node_of(x) for x in given)))
        shared = [x for x in ancestors(nodes, arguments) if not x.is_leaf]
        if not all(is_unchanged(x, call) for x in (*nodes, *shared)):
            continue
        copy = Composite(call.name, call.public_name)
        try:
            copy.inputs, copy.options, copy.output = tree.tree_map(
                copied, (call.inputs, call.options, call.output)
            )
        except KeyError:  # an argument that the result does not need is not in the graph
            continue
        for made in (new[x] for x in nodes):
            assert isinstance(made, Node)
            made.origin = made.origin._replace(composite=copy)


class InputSpec(NamedTuple):
    """An input of a graph. With an `example` for each, Python's `if` and `while` are followed."""

    name: str
    shape: Shape
    dtype: DType
    weak: bool = False
    example: Tensor | None = None


def input_specs(graph: Graph) -> list[InputSpec]:
    return [InputSpec(x.attrs["name"], x.shape, x.dtype) for x in graph.inputs]


@restores_state
def make_graph(
    f: Callable[..., Any], inputs: Iterable[InputSpec], device: str, transform: str = "trace"
) -> Graph:
    """The ops that f runs, given a tensor for each input. Errors speak of `transform`."""
    with assuming(device), Staging(transform, device) as staging:
        return staging.finish(f(*[staging.input(*spec) for spec in inputs]))
