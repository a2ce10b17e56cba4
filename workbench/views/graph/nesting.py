"""Where a view is: in the whole graph, or in a loop's body or a branch that was opened."""

from collections.abc import Sequence
from typing import NamedTuple

from workbench.core.graph import Graph, Node
from workbench.core.tensor import TensorLike
from workbench.transforms.control.opening import inside


class OpenedNode(NamedTuple):
    node: Node  # it holds graphs
    iteration: int = 0


class Interior(NamedTuple):
    graph: Graph
    arguments: Sequence[TensorLike]
    path: tuple[OpenedNode, ...] = ()  # outermost first
    title: str = ""
    is_loop: bool = False


def interior(
    graph: Graph, arguments: Sequence[TensorLike], path: Sequence[OpenedNode], device: str
) -> Interior:
    """What runs at the end of the path. It stops short at a branch that is no longer taken."""
    found = Interior(graph, arguments)
    for node, iteration in path:
        if node not in found.graph.nodes:
            break
        values = found.graph.with_outputs(node.inputs).evaluate(*found.arguments, device=device)
        body, inputs, length = inside(node, [values[x] for x in node.inputs], iteration, device)
        iteration = max(min(iteration, (length or 0) - 1), 0)
        if length is None:
            title = "the branch that Cond takes" if node.op == "Cond" else node.config.title
        elif length:
            title = f"{node.op}, iteration {iteration:,} of {length:,}"
        else:
            title = f"{node.op}, which takes no step"
        reached = (*found.path, OpenedNode(node, iteration))
        found = Interior(body, inputs, reached, f"Inside {title}", length is not None)
    return found
