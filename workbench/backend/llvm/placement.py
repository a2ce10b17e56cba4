"""Which nodes are not generated kernels: calls of a library, and loops, native or on the host."""

import math
from collections import defaultdict

from workbench.backend.glsl.backend import GLSL_KERNELS
from workbench.backend.glsl.values import TYPE_NAMES
from workbench.core import limits
from workbench.core.graph import Branches, Graph, Node
from workbench.core.registry import kernel_table

_LIBRARY_OPS = frozenset(["BatchMatMul", "TriangularMatMul", "FFT"])  # and all that factorise
_MOST_SORTED_KEYS = 256  # beyond it, NumPy beats the kernels' merge sort
# In a loop, a product of so few terms is over before a library could be called.
_SMALL_PRODUCT_TERMS = 4096
# Beside a step with a larger array, Python's share is small, and the host can use every core.
_NATIVE_STEP_ELEMENTS = 1 << 17
_NATIVE_STEP_NODES = 2000  # the time to compile one function grows faster than its length
_NATIVE_STEPS = 2**31 - 1  # the counter has 32 bits


def _sorted_keys(node: Node) -> int:
    """The length of the rows that its GLSL kernel would sort."""
    if node.op == "ArgSort":
        return node.shape[node.attrs["axis"]]
    return node.inputs[1].shape[1] if node.op == "ScatterAdd" else 0


def calls_library(node: Node) -> bool:
    """Whether the `cpu` kernel runs it. A GLSL kernel of the user's own comes first."""
    always = node.op in _LIBRARY_OPS or "factorizes" in node.config.traits
    if not always and _sorted_keys(node) <= _MOST_SORTED_KEYS:
        return False
    own = kernel_table.get((node.op, "glsl"))
    return own is None or own.kernel_func is GLSL_KERNELS.get(node.op)


def run_apart(graph: Graph) -> set[Node]:
    """Loops, branches and library calls, and the transposes that only a library reads."""
    apart = {node for node in graph.nodes if node.holds_graphs or calls_library(node)}
    readers = defaultdict(list)
    for node in graph.nodes if apart else ():
        for x in node.inputs:
            readers[x].append(node)
    return apart | {
        x
        for x, nodes in readers.items()
        if x.op == "Transpose" and x not in graph.outputs and all(map(calls_library, nodes))
    }


def _is_small_product(node: Node) -> bool:
    if node.op != "BatchMatMul":
        return False
    return math.prod(node.shape) * node.inputs[0].shape[-1] <= _SMALL_PRODUCT_TERMS


def is_native(holder: Node) -> bool:
    """Whether a loop or a branch becomes one function, rather than being driven by Python."""
    inside = [node for graph in holder.graphs.values() for node in graph.all_nodes()]
    if any(isinstance(x.attrs.get("branches"), Branches) for x in (holder, *inside)):
        return False  # they are traced only when they are taken
    if any(x.attrs["length"] > _NATIVE_STEPS for x in (holder, *inside) if x.op == "Scan"):
        return False
    computed = [node for node in inside if not node.is_leaf]
    written = [node for node in computed if node.op != "Reshape"]  # as of a table that is indexed
    return (
        len(computed) <= _NATIVE_STEP_NODES
        and all(node.dtype in TYPE_NAMES for node in inside)
        and all(math.prod(node.shape) <= _NATIVE_STEP_ELEMENTS for node in written)
        and all(_is_small_product(node) for node in computed if calls_library(node))
    )


def most_work(node: Node) -> int:
    """How many elements a call may compute or copy, over all its steps."""
    if not node.holds_graphs:
        return 0 if node.is_leaf else math.prod(node.shape)
    steps = limits.WHILE_STEPS if node.op == "While" else node.attrs.get("length", 1)
    held = node.graphs.values()
    copied = sum(math.prod(y.shape) for graph in held for y in graph.outputs)
    return steps * (1 + copied + sum(most_work(x) for graph in held for x in graph.nodes))
