"""The IR that a graph compiles to, to be read."""

from collections.abc import Iterator, Sequence

from workbench.backend.glsl.codegen.segments import split
from workbench.backend.glsl.complex_numbers.planes import real_graph, uses_complex
from workbench.backend.llvm import placement
from workbench.backend.llvm.codegen.groups import Work, fused
from workbench.backend.llvm.codegen.kernels import kernel_for
from workbench.backend.llvm.codegen.loops import loop_function
from workbench.backend.llvm.hoisting import hoisted
from workbench.backend.llvm.runtime.machine import COMPILING, register_lanes
from workbench.core import hooks
from workbench.core.graph import Graph, Node


def ir_listings(graph: Graph) -> list[str]:
    """The text of each function that `jit` compiles for a graph, in order, under a comment.

    A call of a library is only a comment. So is a loop that Python drives, and its body follows.
    """
    with COMPILING:
        return list(_listings(hooks.simplify(graph)))


def _listings(graph: Graph) -> Iterator[str]:
    for segment in split(graph, placement.run_apart(graph)):
        yield from _call(segment.results) if segment.graph is None else _kernels(segment.graph)


def _kernels(graph: Graph) -> Iterator[str]:
    _, fusion = fused(real_graph(graph, "llvm") if uses_complex(graph) else graph)
    for group in fusion.groups:
        kernel = kernel_for(Work(fusion, group))
        ops = dict.fromkeys(x.node.op for x in kernel.work.values if x.node and kernel.work.has(x))
        title = f"{', '.join(ops)}, on {kernel.work.size:,} elements"
        yield f"; {title}\n{kernel.function(register_lanes()).text}"


def _call(nodes: Sequence[Node]) -> Iterator[str]:
    node = nodes[0]
    if not node.holds_graphs:
        yield f"; {node.op} runs as on cpu, in NumPy or SciPy\n"
    elif placement.is_native(node):
        if (parts := hoisted(nodes)) is not None:
            yield from _kernels(parts.ahead)
            nodes = parts.results
        yield f"; {node.op}, with its body\n{loop_function(nodes, register_lanes()).function.text}"
    else:
        yield f"; {node.op} is driven by Python, and runs what follows\n"
        for held in node.graphs.values():
            yield from _listings(hooks.simplify(held))
