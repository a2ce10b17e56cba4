"""Tidying a graph before it is compiled. Every rewrite keeps each result's bits."""

import math
import operator
from collections import defaultdict
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from workbench.core import hooks, shapes
from workbench.core.convert import literal
from workbench.core.dtypes import is_float
from workbench.core.graph import Graph, Node, attrs_key, constant
from workbench.core.interpreter import rebuild
from workbench.core.registry import op_table
from workbench.core.results import RESULT
from workbench.transforms.conditions import Conditions

# IEEE 754 fixes these results, so folding them asks nothing of any backend's kernels.
_FOLDED: dict[str, Any] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Multiply": operator.mul,
    "RealDiv": operator.truediv,
    "Neg": operator.neg,
}


def simplify(graph: Graph) -> tuple[Graph, dict[Node, Node]]:
    """The tidied graph, and for each old node the new one that stands for it."""
    with np.errstate(all="ignore"):
        tidy, renamed = rebuild(graph, _Simplifier(graph.device).simplified)
        if not (changes := _without_unread_rows(tidy)):
            return tidy, renamed
        again = _Simplifier(graph.device)  # scans that differed only in those rows become one
        tidy, pruned = rebuild(tidy, lambda node, xs: again.simplified(changes.get(node, node), xs))
    return tidy, {old: pruned.get(new, new) for old, new in renamed.items()}


def _without_unread_rows(graph: Graph) -> dict[Node, Node]:
    """What replaces the results of each scan that would stack rows which nothing reads."""
    calls: dict[Hashable, list[Node]] = defaultdict(list)
    for node in graph.nodes:
        if node.op == "Scan":
            calls[node.call].append(node)
    changes: dict[Node, Node] = {}
    for results in calls.values():
        attrs, body = results[0].attrs, results[0].attrs["body"]
        kept = sorted({*range(attrs["num_carry"]), *(y.attrs[RESULT] for y in results)})
        if len(kept) < len(body.outputs):
            step = body.with_outputs([body.outputs[n] for n in kept])
            for y in results:
                place = kept.index(y.attrs[RESULT])
                changes[y] = y.replace(attrs={**attrs, "body": step, RESULT: place})
    return changes


class _Simplifier:
    def __init__(self, device: str) -> None:
        self._device = device
        self._known: dict[Hashable, Node] = {}
        self._conditions = Conditions()

    def simplified(self, node: Node, inputs: list[Node]) -> Node:
        if node.op == "CustomGradient":
            return inputs[node.attrs[RESULT]]
        return self._leaf(node) if node.is_leaf else self._emit(node, tuple(inputs))

    def _leaf(self, node: Node) -> Node:
        key = node if node.literal is None else (node.dtype, repr(node.literal))
        return self._known.setdefault(key, node)

    def _number(self, value: Any, like: Node) -> Node:
        return self._leaf(constant(literal(value, like.dtype, self._device)))

    def _node(
        self, like: Node, op: str, inputs: tuple[Node, ...], attrs: Mapping[str, Any], shape: Any
    ) -> Node:
        key = (
            op,
            frozenset(inputs) if "commutative" in op_table[op].traits else inputs,
            attrs_key(attrs),
        )
        if key not in self._known:
            self._known[key] = Node(op, inputs, attrs, shape, like.dtype, like.origin)
        return self._known[key]

    def _emit(self, like: Node, inputs: tuple[Node, ...]) -> Node:
        """A node that computes the op of `like` on these inputs."""
        op, attrs = like.op, like.attrs
        if op_table[op].elementwise:
            # Work on what was broadcast, and broadcast the result only if someone needs that.
            inputs = tuple(x.inputs[0] if x.op == "BroadcastTo" else x for x in inputs)
            result = self._elementwise(like, op, inputs, attrs)
            op, inputs, attrs = "BroadcastTo", (result,), {"shape": like.shape}
        if op in ("BroadcastTo", "Reshape"):
            source = inputs[0].inputs[0] if inputs[0].op == op else inputs[0]
            if source.shape == like.shape:
                return source
            inputs = (source,)
        return self._node(like, op, inputs, attrs, like.shape)

    def _elementwise(
        self, like: Node, op: str, inputs: tuple[Node, ...], attrs: Mapping[str, Any]
    ) -> Node:
        if op in ("StopGradient", "Unmask"):
            return inputs[0]
        if op == "Select":
            inputs = self._choice(*inputs)
            if len(inputs) == 1:
                return inputs[0]
        if op in _FOLDED and is_float(like.dtype) and (simpler := self._algebra(like, op, inputs)):
            return simpler
        shape = shapes.broadcast(op, [x.shape for x in inputs])
        return self._conditions.simplest(self._node(like, op, inputs, attrs, shape))

    def _choice(self, test: Node, a: Node, b: Node) -> tuple[Node, ...]:
        """The inputs of an equal Select, or else the one side that it always gives."""
        if test.op == "LogicalNot":
            test, a, b = test.inputs[0], b, a
        # Masks select again by conditions that a gradient config has already selected by.
        a, b = self._conditions.given(test, True, a), self._conditions.given(test, False, b)
        always = self._conditions.constant(test)
        return (test, a, b) if always is None and a is not b else (a if always else b,)

    def _algebra(self, like: Node, op: str, inputs: tuple[Node, ...]) -> Node | None:
        def make(op: str, *inputs: Node) -> Node:
            return self._elementwise(like, op, inputs, {})

        if all(x.literal is not None for x in inputs):
            return self._number(_FOLDED[op](*(x.attrs["value"].data for x in inputs)).item(), like)
        a, b = inputs[0], inputs[-1]
        if op == "Neg":
            return a.inputs[0] if a.op == "Neg" else None
        if op in ("Add", "Sub") and b.op == "Neg":
            return make("Sub" if op == "Add" else "Add", a, b.inputs[0])
        if op == "Add" and a.op == "Neg":
            return make("Sub", b, a.inputs[0])
        if op == "RealDiv" and _is_modest_power_of_two(b.literal):
            return make("Multiply", a, self._number(1 / b.literal, like))
        if op == "Multiply":
            factor, other = (a.literal, b) if b.literal is None else (b.literal, a)
            if factor in (1, -1):
                return other if factor == 1 else make("Neg", other)
            if factor and other.op == "Neg":
                return make("Multiply", other.inputs[0], self._number(-factor, like))
        if op in ("Multiply", "RealDiv") and "Neg" in (a.op, b.op):
            # Signs move outward, where a sum or another sign absorbs them.
            bare = (a.inputs[0], b) if a.op == "Neg" else (a, b.inputs[0])
            return make("Neg", make(op, *bare))
        return None


def _is_modest_power_of_two(value: float | None) -> bool:
    return value is not None and abs(math.frexp(value)[0]) == 0.5 and 2**-14 <= abs(value) <= 2**14


hooks.simplify = lambda graph: simplify(graph)[0]
