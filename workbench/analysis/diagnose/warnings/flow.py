"""How large the values and the gradients are at each node of a forward pass."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from workbench.analysis.diagnose.faults import Values
from workbench.core.devices import Array
from workbench.core.dtypes import finfo, is_float
from workbench.core.graph import Node, ancestors
from workbench.transforms.steps import Backprop


class Use(NamedTuple):
    """A node as one input of another."""

    user: Node
    place: int


def largest(array: Array) -> float:
    """The largest finite magnitude, or 0."""
    if not array.size:
        return 0.0
    if is_float(array.dtype):
        found = max(float(array.max()), -float(array.min()))
        if np.isfinite(found):
            return abs(found)
    return float(np.abs(array[np.isfinite(array)]).max(initial=0))


def is_negligible(size: float, node: Node) -> bool:
    """Whether it is so near the bottom of the node's dtype that a step or two may underflow it."""
    return size < float(finfo(node.dtype).smallest_normal) ** 0.75


class Flow:
    """Each size is measured once, when it is first asked for."""

    def __init__(self, passes: Backprop, value: Values) -> None:
        self.value = value
        self.outputs = passes.outputs
        self.variables = [x for x in passes.gradients if 0 not in x.shape]
        self.nodes = ancestors(passes.outputs)
        self.uses: dict[Node, list[Use]] = defaultdict(list)
        for node in self.nodes:
            for place, x in enumerate(node.inputs):
                self.uses[x].append(Use(node, place))
        self._steps = {step.node: step for step in passes.steps}
        self._gradients = passes.cotangents()
        self._sizes: dict[Node, float] = {}
        self.result_size = max((self.size(y) for y in self.outputs if is_float(y.dtype)), default=0)

    def size(self, node: Node | None) -> float:
        if node is None:
            return 0.0
        if node not in self._sizes:
            self._sizes[node] = largest(self.value(node))
        return self._sizes[node]

    def gradient(self, node: Node) -> float:
        """The size of the gradient of the results in this node."""
        return self.size(self._gradients.get(node))

    def passed(self, use: Use) -> float:
        """The size of the part of that gradient which comes by one use."""
        step = self._steps.get(use.user)
        return 0.0 if step is None else self.size(step.dxs[use.place])
