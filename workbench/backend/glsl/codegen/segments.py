"""Cutting a graph at its loops and branches, which run across dispatches."""

from collections import defaultdict
from collections.abc import Container, Hashable, Sequence
from typing import NamedTuple

from workbench.core.graph import CONSTANT, INPUT, Graph, Node, ancestors
from workbench.core.interpreter import interpret


class Segment(NamedTuple):
    """What computes `results` from `sources`: a graph, or one call of an op."""

    sources: Sequence[Node]
    results: Sequence[Node]
    graph: Graph | None = None
    copies: dict[Node, Node] | None = None  # of the whole graph's nodes, in `graph`


def split(graph: Graph, apart: Container[Node] | None = None) -> list[Segment]:
    """The segments in order. The last is a graph, and gives the outputs.

    apart: the nodes that are calls of their own; by default, those that hold graphs.
    """
    if apart is None:
        apart = {node for node in graph.nodes if node.holds_graphs}

    def calls_before(node: Node, depths: list[int]) -> int:
        return max(depths, default=0) + (node in apart)

    depth: dict[Node, int] = interpret(graph.nodes, calls_before, {})
    last = max(depth.values(), default=0)
    calls: list[dict[Hashable, list[Node]]] = [defaultdict(list) for _ in range(last + 1)]
    # What each plain segment must store: the nodes that a call, or a later segment, reads.
    stored: list[dict[Node, None]] = [{} for _ in range(last + 1)]
    for node in graph.nodes:
        if node in apart:
            calls[depth[node]][node.call].append(node)
        for x in node.inputs:
            if depth[x] < depth[node] and (node in apart or x.op != CONSTANT):
                stored[depth[x]][x] = None
    for y in graph.outputs:
        stored[depth[y]][y] = None
    segments: list[Segment] = []
    known = set(graph.inputs)
    for level in range(last + 1):
        for nodes in calls[level].values():
            segments.append(Segment(nodes[0].inputs, nodes))
            known.update(nodes)
        results = graph.outputs if level == last else [x for x in stored[level] if x not in known]
        if results or level == last:
            segments.append(_plain_segment(graph, results, known))
            known.update(x for x in results if x.op != CONSTANT)
    return segments


def _plain_segment(graph: Graph, results: Sequence[Node], known: set[Node]) -> Segment:
    own = ancestors(results, known)
    read = [*(x for node in own for x in node.inputs), *results]
    inputs = {
        x: Node(INPUT, (), {"name": graph.names[x]}, x.shape, x.dtype) for x in read if x in known
    }
    copies = interpret(own, lambda node, xs: node.replace(inputs=xs), dict(inputs))
    cut = Graph(list(inputs.values()), [copies[y] for y in results], device=graph.device)
    return Segment(list(inputs), results, cut, copies)
