"""The trace that records a graph without running it, for `jit`, `vmap` and `trace`."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, Self

import numpy as np

from workbench.core import limits, origin, tree
from workbench.core.convert import as_tensor, literal, move
from workbench.core.counterparts import builtin_advice, conversion_advice
from workbench.core.devices import Array, Attrs
from workbench.core.dtypes import DType
from workbench.core.errors import TracerError, located
from workbench.core.graph import (
    INPUT,
    Graph,
    Node,
    ancestors,
    attrs_key,
    constant,
    evaluate_node,
    evaluate_results,
)
from workbench.core.registry import OpConfig
from workbench.core.results import Spec, result_attrs
from workbench.core.shapes import Shape
from workbench.core.state import Setting, state
from workbench.core.tensor import Literal, Tensor
from workbench.core.tracing import Trace, Tracer


class Staged(Tracer):
    __slots__ = ("node", "weak")
    traced_by: Staging

    def __init__(self, trace: Staging, node: Node, device: str, weak: bool = False) -> None:
        super().__init__(None, node.shape, node.dtype, device)
        self.traced_by = trace
        self.node = node
        self.weak = weak

    def numpy(self) -> Array:
        return self.traced_by.compute(
            self, from_examples=self.traced_by.may_read(self.node)
        ).numpy()

    def peek(self) -> Array:
        return self.traced_by.compute(self, from_examples=True).peek()

    def moved(self, device: str) -> Tensor:
        return Staged(self.traced_by, self.node, device, self.weak)

    def staged_node(self) -> Node:
        return self.node


def _is_same(a: Tensor, b: Tensor) -> bool:
    return a.dtype == b.dtype and np.array_equal(a.numpy(), b.numpy(), equal_nan=True)


class Staging(Trace):
    """Records every op, those on constants too, and records a repeated one once."""

    def __init__(self, transform: str, device: str) -> None:
        super().__init__(transform)
        self.device = device
        # Once these are named, Python may read any value that their gradient does not reach.
        self.variables: set[Node] | None = None
        self.on_decision: Callable[[Node], None] | None = None  # told of each value Python reads
        # A tool sets this, to have a model's weights as further inputs: by name, with their values.
        self.captures: dict[str, tuple[Node, Tensor]] | None = None
        self._inputs: list[Node] = []
        self._nodes: dict[Hashable, Node] = {}
        self._varying: set[Node] = set()
        self._values: dict[Node, Tensor] = {}
        self._decisions: dict[Node, Array] = {}
        self._outer = state.staging

    def __enter__(self) -> Self:
        state.staging = self
        return super().__enter__()

    def __exit__(self, *exception: object) -> None:
        state.staging = self._outer
        super().__exit__(*exception)

    def input(
        self, name: str, shape: Shape, dtype: DType, weak: bool, example: Tensor | None
    ) -> Staged:
        node = Node(INPUT, (), {"name": name}, shape, dtype)
        self._inputs.append(node)
        self._nodes[node] = node
        self._varying.add(node)
        if example is not None:
            self._values[node] = example
        return Staged(self, node, self.device, weak)

    def capture(self, name: str, value: Tensor, varied: bool) -> Staged:
        """The input for an array that the function holds. Two arrays never share a name."""
        assert self.captures is not None and self.variables is not None
        while name in self.captures and not _is_same(self.captures[name][1], value):
            name += "'"
        if name not in self.captures:
            node = self.input(name, value.shape, value.dtype, False, value).node
            self.captures[name] = node, value
            self.variables.update([node] if varied else [])
        return Staged(self, self.captures[name][0], self.device)

    def example(self, tensor: Staged) -> Tensor | None:
        """Its value at the examples, if it has one. No decision is recorded."""
        needed = ancestors([tensor.node], self._values)
        return None if any(x.op == INPUT for x in needed) else self._value(tensor, needed)

    def node_for(self, tensor: Tensor) -> Node:
        """The tensor's node. One from outside this trace becomes a constant."""
        if tensor.traced_by is not self and state.substitutes:
            tensor = state.substitutes.get(id(tensor), tensor)
        if isinstance(tensor, Staged) and tensor.traced_by is self:
            return tensor.node
        if tensor.traced_by is not None:
            tensor.traced_by.require_open()
        elif not tensor.shape and type(tensor) is Tensor and type(tensor.data) is np.ndarray:
            tensor = literal(tensor.data.item(), tensor.dtype, tensor.device)
        key = (tensor.dtype, repr(tensor.value)) if isinstance(tensor, Literal) else id(tensor)
        if key not in self._nodes:
            self._nodes[key] = constant(tensor)
        return self._nodes[key]

    def record(
        self,
        op: OpConfig,
        inputs: Sequence[Tensor],
        attrs: Attrs,
        shape: Shape,
        dtype: DType,
        device: str,
    ) -> Tensor:
        parents = tuple(map(self.node_for, inputs))
        key = (op.name, parents, attrs_key(attrs), state.convention)
        node = self._nodes.get(key)
        if node is None:
            limits.check("The number of nodes in the graph", len(self._nodes), limits.GRAPH_NODES)
            node = self._nodes[key] = Node(op.name, parents, attrs, shape, dtype, origin.current())
            if not self._varying.isdisjoint(parents):
                self._varying.add(node)
        if self.device == "cpu":
            self.device = device  # work that touches another backend is never left on the CPU
        return Staged(self, node, device)

    def record_several(
        self,
        op: OpConfig,
        inputs: Sequence[Tensor],
        attrs: Attrs,
        specs: Sequence[Spec],
        device: str,
    ) -> list[Tensor]:
        return [
            self.record(op, inputs, result_attrs(attrs, index), *spec, device)
            for index, spec in enumerate(specs)
        ]

    def finish(self, result: Any) -> Graph:
        """The graph from the inputs to the tensors in `result`."""
        leaves, structure = tree.flatten(result)
        outputs = [self.node_for(as_tensor(leaf, self.device)) for leaf in leaves]
        return Graph(
            self._inputs,
            outputs,
            structure,
            device=self.device,
            decisions=self._decisions,
            order=self._nodes.values(),
        )

    def may_read(self, node: Node) -> bool:
        if self.variables is None:
            return False
        sources = ancestors([node], inputs=lambda x: x.inputs if x.passes_gradient else ())
        return self.variables.isdisjoint(sources)

    def compute(self, tensor: Staged, *, from_examples: bool) -> Tensor:
        """The value of a tensor that depends on constants alone, or on the examples too."""
        self.require_open()
        needed, varies = ancestors([tensor.node], self._values), tensor.node in self._varying
        if varies and (not from_examples or any(node.op == INPUT for node in needed)):
            raise TracerError(located(self._why_unknown(from_examples)))
        value = self._value(tensor, needed)
        if varies:
            self._decisions[tensor.node] = value.peek()
            if self.on_decision is not None:
                self.on_decision(tensor.node)
        return value

    def _value(self, tensor: Staged, needed: Sequence[Node]) -> Tensor:
        from workbench.core.interpreter import interpret  # it imports this module

        def run(node: Node, inputs: Sequence[Tensor]) -> Tensor:
            return evaluate_node(node, [move(x, tensor.device) for x in inputs], tensor.device)

        def run_all(node: Node, inputs: Sequence[Tensor]) -> list[Tensor]:
            return evaluate_results(node, [move(x, tensor.device) for x in inputs], tensor.device)

        with Setting(staging=self._outer):
            return interpret(needed, run, self._values, run_all)[tensor.node]

    def _why_unknown(self, for_a_decision: bool) -> str:
        if advice := conversion_advice(self.transform):
            return advice
        start = (
            f"Python asked for the value of a tensor inside {self.transform}, which records ops "
            "rather than running them."
        )
        if for_a_decision and (advice := builtin_advice()):
            return f"{start} {advice}"
        if for_a_decision:
            return (
                f"{start} Use wb.where(condition, a, b) or wb.cond in place of `if`, and "
                "wb.while_loop in place of `while`; with jit, name an "
                "argument that sets a shape or a loop's length in static_argnums."
            )
        return f"{start} Keep it a tensor: use wb.sin or np.sin, not math.sin, float or np.array."
