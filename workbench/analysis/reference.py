"""The true value of any node of a graph, which the backends are measured against."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from workbench.backend.exact.evaluation import evaluate_lazy
from workbench.backend.exact.lazy import (
    CpuFallback,
    Rounded,
    given,
    kernel_for,
    lazy_node,
    run_in_double,
    unrounded,
    widened,
)
from workbench.core import limits
from workbench.core.devices import Array
from workbench.core.dtypes import is_float
from workbench.core.graph import CONSTANT, Graph, Node, descendants
from workbench.core.interpreter import interpret

MOST_EXACT_WORK = 20_000  # for `diagnose`; beyond it, the reference is float64
_PRODUCTS = ("BatchMatMul", "TriangularMatMul")
_PRODUCTS_PER_ELEMENT = 25  # flint multiplies matrices in C, so each product costs far less
_WORK_PER_OP = 4  # in a loop, starting an op costs as much as this many elements
_LIKELY_STEPS = 100  # of a while_loop


def exact_work(graph: Graph) -> int:
    """Roughly how many elements the exact backend would compute one by one."""
    total = 0
    calls = {node.call: node for node in graph.nodes if node.holds_graphs}
    for node in calls.values():
        steps = node.attrs.get("length", _LIKELY_STEPS if node.op == "While" else 1)
        total += steps * sum(
            exact_work(x) + _WORK_PER_OP * len(x.nodes) for x in node.graphs.values()
        )
    for node in graph.nodes:
        size = math.prod(node.shape)
        depth = node.inputs[0].shape[-1] if node.op in _PRODUCTS else 0
        total += size + size * depth // _PRODUCTS_PER_ELEMENT
        if not node.is_leaf and "factorizes" in node.config.traits:
            matrices = node.inputs[0].shape
            total += max(size, math.prod(matrices)) * matrices[-1] // 2
    return total


def fallback_ops(graph: Graph) -> list[str]:
    """The ops that have no exact kernel, whose reference is their cpu kernel in float64."""
    ops = {node.op for node in graph.all_nodes() if not node.is_leaf}
    return sorted(op for op in ops if isinstance(kernel_for(op), CpuFallback))


class Reference:
    """Exact, or if that would take too long, NumPy's kernels in float64. Values are float64."""

    def __init__(self, graph: Graph, arrays: Sequence[Array], *, exact: bool | None = None) -> None:
        self.graph = graph
        self.exact = exact_work(graph) <= limits.COMPARE_WORK if exact is None else exact
        inputs = {x: self._leaf(array, x) for x, array in zip(graph.inputs, arrays, strict=True)}
        self._made = interpret(graph.nodes, self._op, inputs)

    def values(self, nodes: Sequence[Node]) -> list[Rounded]:
        return self._evaluate([self._made[node] for node in nodes])

    def rounded(self, nodes: Sequence[Node]) -> list[Array]:
        """The values rounded once to each node's dtype; NaN or 0 where they are undecided."""
        made = [self._made[node] for node in nodes]
        if self.exact:
            return [values for values, _ in evaluate_lazy(made)]
        with np.errstate(all="ignore"):
            return [x.astype(node.dtype) for x, node in zip(made, nodes, strict=True)]

    def of_op(self, node: Node, inputs: Sequence[Array]) -> Rounded:
        """The true result of the node's op on other inputs."""
        leaves = [self._leaf(array, x) for array, x in zip(inputs, node.inputs, strict=True)]
        return self._evaluate([self._op(node, leaves)])[0]

    def outputs_if(self, altered: Node, where: Array, values: Array) -> list[Rounded]:
        """The outputs if one node had these values in these places, and nothing else erred."""
        choice = Node("Select", (), {}, altered.shape, altered.dtype)
        parts = [self._leaf(where), self._leaf(values), self._made[altered]]
        stale = descendants(self.graph.nodes, [altered])
        made = {node: value for node, value in self._made.items() if node not in stale}
        made[altered] = self._op(choice, parts)
        interpret(self.graph.nodes, self._op, made)
        return self._evaluate([made[y] for y in self.graph.outputs])

    def _leaf(self, array: Array, node: Node | None = None) -> Any:
        array = np.asarray(array)
        if self.exact:
            return given(array, None if node is None else node.dtype)
        return array.astype(widened(array.dtype))

    def _op(self, node: Node, inputs: Sequence[Any]) -> Any:
        if self.exact:
            return lazy_node(node, inputs)
        if node.op == CONSTANT:
            return self._leaf(unrounded(node.attrs["value"]))
        return run_in_double(node.op, inputs, node.attrs, node.shape, node.dtype)

    def _evaluate(self, made: Sequence[Any]) -> list[Rounded]:
        if not self.exact:
            return [Rounded(array, np.ones(array.shape, bool)) for array in made]
        # Either side of a float64 tie is close enough to measure by.
        return [
            Rounded(values, decided | is_float(values.dtype) & ~np.isnan(values))
            for values, decided in evaluate_lazy(made, wide=True, signed_zeros=False)
        ]
