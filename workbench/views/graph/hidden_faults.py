"""The NaN, infinities and large derivatives that a folded box hides."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from workbench.analysis.diagnose.faults import faults_behind, not_finite
from workbench.analysis.report import forward_node
from workbench.core.devices import Array
from workbench.core.graph import CONSTANT, Node
from workbench.core.tensor import Tensor
from workbench.views.graph.equations import number_text
from workbench.views.graph.folding import Part
from workbench.views.graph.stepping import Schedule

_LARGE = 100  # times both 1 and the derivative that the fold shows


class HiddenFault(NamedTuple):
    node: Node
    position: int  # the step at which it appears
    is_nan: bool
    begins: bool = False  # it is made here, and reaches the result or a gradient
    size: float = math.inf  # of a finite derivative
    noun: str = ""  # what that is called

    @property
    def symbol(self) -> str:
        if math.isfinite(self.size):
            return f"large {self.noun}"
        return "NaN" if self.is_nan else "∞"

    @property
    def text(self) -> str:
        if math.isfinite(self.size):
            return f"{self.noun} {number_text(float(f'{self.size:.2g}'))} inside"
        return f"{self.symbol} {'begins here' if self.begins else 'inside'}"


class FaultFinder:
    """For one run of a stepper. Each tensor is looked at once, when a fold first hides it."""

    def __init__(self, stepper: Schedule, tensors: Mapping[Node, Tensor]) -> None:
        self._stepper, self._tensors = stepper, tensors
        self._sizes: dict[Node, float] = {}

    def _value(self, node: Node) -> Array:
        return (node.attrs["value"] if node.op == CONSTANT else self._tensors[node]).numpy()

    def _size(self, node: Node) -> float:
        """The largest magnitude in it, or NaN if it holds one."""
        if node not in self._sizes:
            value = self._value(node)
            self._sizes[node] = float(
                abs(value.item()) if value.size == 1 else np.abs(value).max(initial=0)
            )
        return self._sizes[node]

    @cached_property
    def beginnings(self) -> list[HiddenFault]:
        """Those that matter, as `diagnose` finds them, the earliest first."""
        stepper = self._stepper
        results = (*(stepper.copies[y] for y in stepper.graph.outputs), *stepper.derivatives)
        marks = {node: not_finite(self._value(node)) for node in results}
        originals = {copy: node for node, copy in reversed(list(stepper.copies.items()))}
        found = []
        for failed, _, nan_maker in faults_behind(marks, stepper.traced.nodes, self._value):
            if failed.op == CONSTANT and nan_maker:  # an infinite mask is meant, and its NaN is not
                failed = nan_maker
            node = originals.get(failed) or originals.get(forward_node(failed))
            if node is not None and node.literal is None:
                step = stepper.computed_at if failed in originals else stepper.differentiated_at
                is_nan = bool(np.isnan(self._value(failed)).any())
                found.append(HiddenFault(node, step(node), is_nan, begins=True))
        return found

    def _not_finite(self, node: Node) -> Iterator[HiddenFault]:
        stepper = self._stepper
        own = [(stepper.copies[node], stepper.computed_at)]
        for x, step in own + [
            (x, stepper.differentiated_at) for x in stepper.derivatives_at(node)[:1]
        ]:
            if not math.isfinite(size := self._size(x)):
                yield HiddenFault(node, step(node), math.isnan(size))

    def _large(self, part: Part, position: int) -> HiddenFault | None:
        """The op whose rule first makes the fold's largest derivative, if that is large."""
        stepper = self._stepper
        shown = max([1.0, *map(self._size, stepper.derivatives_at(part.result)[:1])])
        found = [
            HiddenFault(node, step, False, size=size, noun=stepper.noun)
            for node in part.nodes
            if (step := stepper.differentiated_at(node)) <= position
            for size in map(self._size, stepper.derivatives_at(node))
            if _LARGE * shown <= size < math.inf
        ]
        return min(found, key=lambda fault: (-fault.size, fault.position), default=None)

    def inside(self, part: Part, position: int) -> HiddenFault | None:
        """Up to this step: one that begins in the part, or its first NaN, infinity or large one."""
        if not part.children:
            return None
        nodes = set(part.nodes)
        for fault in self.beginnings:
            if fault.node in nodes and fault.position <= position:
                return fault
        if part.name:  # a composite may work out a branch only to discard it
            return None
        met = (x for node in part.nodes for x in self._not_finite(node) if x.position <= position)
        first = min(met, key=lambda fault: (not fault.is_nan, fault.position), default=None)
        return first or self._large(part, position)
