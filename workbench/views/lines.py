"""The lines of a formula's text, and the nodes on them. Lines count from 1."""

from collections.abc import Mapping

from workbench.core.graph import Graph, Node
from workbench.core.origin import Span


def line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def nodes_on_line(
    graph: Graph, spans: Mapping[Node, tuple[int, int]], text: str, line: int
) -> tuple[Node, ...]:
    """The ops whose text starts on this line, in order. A loop stands for those inside it."""
    lines = text.split("\n")
    start = sum(len(each) + 1 for each in lines[: line - 1])
    own = range(start, start + len(lines[line - 1])) if 1 <= line <= len(lines) else range(0)

    def is_on_line(node: Node) -> bool:
        inside = (x.origin.source for held in node.graphs.values() for x in held.all_nodes())
        starts = [source.start for source in inside if isinstance(source, Span)]
        return any(start in own for start in [*spans.get(node, ())[:1], *starts])

    return tuple(node for node in graph.nodes if not node.is_leaf and is_on_line(node))
