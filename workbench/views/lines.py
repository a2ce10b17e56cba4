"""The lines of a formula's text, and the nodes on them. Lines count from 1."""

from collections.abc import Mapping

from workbench.core.graph import Graph, Node


def line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def nodes_on_line(
    graph: Graph, spans: Mapping[Node, tuple[int, int]], text: str, line: int
) -> tuple[Node, ...]:
    """The ops whose text starts on this line, in the order in which they run."""
    lines = text.split("\n")
    start = sum(len(each) + 1 for each in lines[: line - 1])
    own = range(start, start + len(lines[line - 1])) if 1 <= line <= len(lines) else range(0)
    return tuple(n for n in graph.nodes if not n.is_leaf and n in spans and spans[n][0] in own)
