"""What the steppers of both modes share: a schedule, the values, and how numbers are written."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from html import escape
from typing import NamedTuple

import numpy as np

from workbench.core.devices import Array
from workbench.core.dtypes import is_bool, is_complex, kind_of
from workbench.core.graph import CONSTANT, Graph, Node
from workbench.core.tensor import Tensor
from workbench.formulas.syntax import Term
from workbench.views.graph import equations
from workbench.views.graph.diagram import type_text
from workbench.views.graph.equations import LocalRule, equation, number_text

MOST_LISTED = 8


class PassStep(NamedTuple):
    phase: str  # "start", "forward", "seed", "backward" or "end"
    node: Node | None = None


class NodeValues(NamedTuple):
    """What a box shows at one step. A part that has not been reached yet is empty."""

    value: str = ""
    gradient: str = ""
    is_finite: bool = True
    tangent: str = ""  # in forward mode, `gradient` as the second part of a dual number


class StepDetails(NamedTuple):
    """What one step does: a heading as text, and rows of HTML with MathML in them."""

    heading: str
    rows: list[str]


class Schedule(ABC):
    """The steps through a graph: the start, each op going forward, any `later` steps, the end.

    `traced` computes the values, which are the `copies` of the graph's nodes, and the derivatives.
    """

    noun: str  # for its derivatives
    no_gradient = ""  # why there is none
    derivatives: list[Node]  # the nodes of `traced` that the passes are run for

    def __init__(
        self, graph: Graph, traced: Graph, copies: Mapping[Node, Node], later: Sequence[PassStep]
    ) -> None:
        self.graph, self.traced, self.copies = graph, traced, copies
        forward = [PassStep("forward", node) for node in graph.nodes if not node.is_leaf]
        self.schedule = [PassStep("start"), *forward, *later, PassStep("end")]
        self.position_of = {each: position for position, each in enumerate(self.schedule)}
        self.output_name = "f"
        while any(x.attrs["name"] == self.output_name for x in graph.inputs):
            self.output_name += "′"

    def computed_at(self, node: Node) -> int:
        return self.position_of.get(PassStep("forward", node), 0)

    @abstractmethod
    def differentiated_at(self, node: Node) -> int:
        """The step at which the node's rule runs."""

    @abstractmethod
    def derivatives_at(self, node: Node) -> list[Node]:
        """The nodes of `traced` that its rule reads or makes, its own derivative first."""


class StepValues(ABC):
    """The numbers of a schedule at one point, and what each step says of them."""

    def __init__(self, stepper: Schedule, tensors: Mapping[Node, Tensor], device: str) -> None:
        self._stepper, self.tensors, self._device = stepper, tensors, device
        self._names = stepper.graph.names

    @abstractmethod
    def derivative(self, node: Node, position: int) -> Array | None:
        """The node's gradient or tangent, if it has one at this step."""

    @abstractmethod
    def details(self, position: int) -> StepDetails: ...

    @abstractmethod
    def summary(self, node: Node) -> StepDetails: ...

    @abstractmethod
    def _derivative_rows(self, node: Node, position: int) -> list[str]: ...

    def value(self, node: Node) -> Array:
        """A node's forward value. Only those that are looked at leave the device."""
        copy = self._stepper.copies[node]
        return (node.attrs["value"] if node.op == CONSTANT else self.tensors[copy]).numpy()

    def _values_at(self, node: Node) -> dict[Node, Array]:
        return {x: self.value(x) for x in (*node.inputs, node)}

    def node_values(self, node: Node, position: int) -> NodeValues:
        if position < self._stepper.computed_at(node):
            return NodeValues()
        value, gradient = self.value(node), self.derivative(node, position)
        is_finite = all(np.isfinite(x).all() for x in (value, gradient) if x is not None)
        return NodeValues(brief(value), "" if gradient is None else brief(gradient), is_finite)

    def folded(self, title: str, result: Node) -> StepDetails:
        """What comes out of several nodes that are shown as one."""
        hint = note("Open it to see the ops inside and their rules.")
        return StepDetails(title, [*self._result_rows(result), hint])

    def _rule(self, node: Node) -> LocalRule:
        return LocalRule(node, self._names, self._stepper.output_name, self._device)

    def _value_row(self, node: Node, name: str | None = None) -> str:
        return stated(equations.name(name or self._names[node]), self.value(node))

    def _result_rows(self, node: Node) -> list[str]:
        return [
            self._value_row(node),
            *self._derivative_rows(node, len(self._stepper.schedule) - 1),
        ]

    def _more(self) -> list[str]:
        more = len(self._stepper.graph.inputs) - MOST_LISTED
        return [note(f"and {more:,} more inputs")] if more > 0 else []

    def _forward_rows(self, node: Node) -> list[str]:
        if node.result is not None:
            about = f"{node.config.description} " if node.config.description else ""
            hint = "Open it to see the ops inside." if node.holds_graphs else ""
            return [
                self._value_row(node),
                note(f"{about}This is its result {node.result}. {hint}"),
            ]
        row, value = self._rule(node).forward(self._values_at(node)), self.value(node)
        return [row if is_number(value) else row + note(summary(value))]


def is_number(value: Array) -> bool:
    return value.size == 1 and not is_complex(value.dtype)


def note(text: str) -> str:
    return f'<span class="wb-aside">{escape(text)}</span>'


def stated(left: Term, value: Array, *sides: Term, adds: bool = False) -> str:
    if is_number(value):
        return equation(left, *sides, equations.number(value), adds=adds)
    return equation(left, *sides, adds=adds) + note(summary(value))


def _faults(value: Array) -> list[str]:
    counts = {"NaN": np.isnan(value).sum(), "infinite": np.isinf(value).sum()}
    return [f"{count:,} {kind}" for kind, count in counts.items() if count]


def brief(value: Array) -> str:
    """A number, or a tensor's range, in the few letters that a box has room for."""
    if is_number(value):
        return number_text(value.item())
    if not value.size:
        return "empty"
    if is_bool(value.dtype):
        return f"{value.sum():,} true"
    if faults := _faults(value):
        return faults[0]
    sizes = np.abs(value) if is_complex(value.dtype) else value
    ends = [number_text(float(f"{end:.2g}")) for end in (sizes.min(), sizes.max())]
    text = f"all {number_text(sizes.flat[0].item())}" if np.ptp(sizes) == 0 else " … ".join(ends)
    return f"|{text}|" if is_complex(value.dtype) else text


def summary(value: Array) -> str:
    """A tensor's shape, and its elements or else their range and mean.

    >>> summary(np.float32([[1, 2, 3], [4, 5, np.nan]]))
    'float32[2, 3], from 1 to 5, mean 3, 1 NaN'
    """
    facts = [type_text(value)]
    finite = value[np.isfinite(value)]
    if value.size <= 4:
        return f"{facts[0]}: {', '.join(map(number_text, value.ravel().tolist())) or 'empty'}"
    if kind_of(value.dtype) in "bc":
        facts.append(brief(value))
    elif finite.size:
        low, high = (number_text(end.item()) for end in (finite.min(), finite.max()))
        facts += [f"from {low} to {high}", f"mean {number_text(finite.mean(dtype=float))}"]
    return ", ".join(facts + _faults(value))
