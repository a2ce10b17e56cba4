"""A bench's function as an export, with each line tied to the nodes that it computes."""

import warnings
from collections.abc import Mapping

from workbench.core.graph import Graph
from workbench.export.glsl import export_graph
from workbench.export.signature import numbers
from workbench.export.tracing import traced_shader
from workbench.formulas.function import shader_of
from workbench.views.function import BenchFunction
from workbench.views.graph.lineage import Lineage
from workbench.views.shader.source import Page, lend_lines


def export_page(
    f: BenchFunction,
    graph: Graph,
    shown: Graph,
    parameters: Mapping[str, float],
    target: str,
    title: str,
    compact: bool,
) -> Page:
    """`graph` is f's in float32, and `shown` the one whose nodes the user selects."""
    if not f.variables:
        raise ValueError("Only a function of numbers can be exported, not one of examples.")
    given = f.uniforms(parameters)
    if reading := shader_of(f.function):
        values = {key: [given.get(x, 0.0) for x in names] for key, names in reading.names.items()}
        # Only a picture follows the sliders. Elsewhere a uniform starts as the text has it.
        graph, signature = traced_shader(reading.function, values if target == "shadertoy" else {})
        title = ""
    else:
        signature = numbers(f.variables, given.items())
    owned = graph if graph.reads_values else Lineage(graph, shown).graph  # the first is refused
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        made = export_graph(owned, signature, target, "f", title, compact)
    said = dict.fromkeys(str(each.message) for each in caught or ())
    page = Page(made.text, made.library, warning=" ".join(said))
    for line, nodes in made.nodes.items():
        for node in nodes:
            if (owner := node.origin.owner) is not None:
                page.lines_of.setdefault(owner, set()).add(line)
                page.node_at[line], page.op_at[line] = owner, node.op  # the outermost is last
    lend_lines([page], shown)
    return page
