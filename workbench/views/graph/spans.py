"""A function's graph beside its formula: which characters stand for which node."""

from workbench.core.graph import Graph, Node
from workbench.formulas import Formula, FormulaError, from_graph
from workbench.formulas.parse.parser import parse
from workbench.formulas.syntax import CONSTANTS, postorder
from workbench.views.function import BenchFunction
from workbench.views.lines import source_spans


def spelled(f: BenchFunction, graph: Graph) -> tuple[str, str, dict[Node, tuple[int, int]]]:
    """The formula, its MathML, and the span of each node. A Python function is written as one."""
    if isinstance(written := f.function, Formula):
        spans = source_spans(graph)
        if written.is_glsl:
            return written.text, "", spans
        leaves = {x.attrs["name"]: x for x in graph.inputs}
        leaves |= {node.literal: node for node in graph.nodes if node.literal is not None}
        for statement in parse(written.text).statements:
            for term in postorder(statement.value):
                leaf = None if term.children else leaves.get(CONSTANTS.get(term.value, term.value))
                if leaf:
                    spans.setdefault(leaf, term.span)
        return written.text, written.mathml(), spans
    if not graph.reads_values:
        try:
            found = from_graph(graph, variables=f.variables)
            return found.text, found.mathml(), dict(found.spans)
        except FormulaError:
            pass
    return "", "", {}
