"""The lines of a formula's text, and the nodes on them. Lines count from 1."""

from collections.abc import Mapping

from workbench.core.graph import Graph, Node
from workbench.core.origin import GlslSpan, Line, Span


def line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def source_spans(graph: Graph) -> dict[Node, tuple[int, int]]:
    sources = {node: node.origin.source for node in graph.nodes}
    return {node: (at.start, at.end) for node, at in sources.items() if isinstance(at, Span)}


def source_line(node: Node) -> tuple[str, str, str, str] | None:
    """A node's line of GLSL or Python: its place, and what is before, in and after its own text."""
    source = node.origin.source
    if isinstance(source, Line):
        return source.place, source.code, "", ""
    if not isinstance(source, GlslSpan):
        return None
    before = source.text[: source.start].rpartition("\n")[2].lstrip()
    after = source.text[source.end :].partition("\n")[0].rstrip()
    return source.place, before, " ".join(source.code.split()), after


def nodes_on_line(
    graph: Graph, spans: Mapping[Node, tuple[int, int]], text: str, line: int
) -> tuple[Node, ...]:
    """The ops whose text, or a call that led to them, starts on this line, in order.

    A loop stands for the ops inside it.
    """
    lines = text.split("\n")
    start = sum(len(each) + 1 for each in lines[: line - 1])
    own = range(start, start + len(lines[line - 1])) if 1 <= line <= len(lines) else range(0)

    def is_on_line(node: Node) -> bool:
        inside = [x.origin.source for held in node.graphs.values() for x in held.all_nodes()]
        starts = [source.start for source in inside if isinstance(source, Span)]
        glsl = (x for x in (node.origin.source, *inside) if isinstance(x, GlslSpan))
        starts += [start for source in glsl for start in source.callers]
        return any(start in own for start in [*spans.get(node, ())[:1], *starts])

    return tuple(node for node in graph.nodes if not node.is_leaf and is_on_line(node))
