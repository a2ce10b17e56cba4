"""Forward mode one step at a time: each op takes values and tangents together, as dual numbers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from workbench.core.devices import Array
from workbench.core.errors import TracerError
from workbench.core.graph import Graph, Node, descendants
from workbench.core.tensor import TensorLike
from workbench.transforms.steps import pushforward
from workbench.views.graph.equations import are_numbers, dotted, equation, partial, times
from workbench.views.graph.stepping import (
    MOST_LISTED,
    NodeValues,
    Schedule,
    StepDetails,
    StepValues,
    brief,
    is_number,
    note,
    stated,
)
from workbench.views.graph.tangent_rules import TangentRule, dual, total

_DUALS = "Each number carries its tangent, as value + tangent ε. The rules follow from ε² = 0."


class ForwardStepper(Schedule):
    """The one pass of forward mode. Inputs that are not `moving` are constants, as in `wb.jvp`."""

    noun = "tangent"

    def __init__(self, graph: Graph, moving: Sequence[Node]) -> None:
        self.moving = tuple(moving)
        try:
            traced = pushforward(graph, moving)
        except (LookupError, TracerError) as error:  # a rule is missing, or needs values
            self.no_gradient = str(error)
            traced = pushforward(graph, ())
        super().__init__(graph, traced.graph, traced.forward, [])
        self.tangents = traced.tangents
        self.reached = descendants(graph.nodes, moving, lambda node: node.passes_gradient)
        self.derivatives = [self.tangents[y] for y in graph.outputs if y in self.tangents]

    def derivatives_at(self, node: Node) -> list[Node]:
        return [self.tangents[node]] if node in self.tangents else []

    def differentiated_at(self, node: Node) -> int:
        return self.computed_at(node)

    def run(
        self, args: Sequence[TensorLike], device: str, direction: Mapping[Node, Array]
    ) -> DualValues:
        """The pass at these arguments, computed op by op on one backend."""
        seeds = [] if self.no_gradient else [direction[x] for x in self.moving]
        return DualValues(self, self.traced.evaluate(*args, *seeds, device=device), device)


class DualValues(StepValues):
    """A forward stepper's numbers at one point, in one direction."""

    _stepper: ForwardStepper

    def derivative(self, node: Node, position: int = 0) -> Array | None:
        """The node's tangent. One that moves but moves no result has none."""
        stepper = self._stepper
        if node in stepper.tangents:
            return self.tensors[stepper.tangents[node]].numpy()
        if stepper.no_gradient or node in stepper.reached or not node.passes_gradient:
            return None
        return np.zeros(node.shape, node.dtype)

    def node_values(self, node: Node, position: int) -> NodeValues:
        shown, tangent = super().node_values(node, position), self.derivative(node)
        if not shown.value or tangent is None:
            return shown
        text = brief(tangent)
        if not is_number(tangent):
            text = f"ε {text}"
        else:
            text = f"− {text[1:]} ε" if tangent.item() < 0 else f"+ {text.lstrip('−')} ε"
        return shown._replace(tangent=text)

    def details(self, position: int) -> StepDetails:
        stepper = self._stepper
        phase, node = stepper.schedule[position]
        if node is not None:
            return StepDetails(f"Forward through {node.label}", self._op_rows(node))
        if phase == "start":
            listed = sorted(stepper.graph.inputs, key=lambda x: x not in stepper.moving)
            rows = [row for x in listed[:MOST_LISTED] for row in self._result_rows(x)]
            return StepDetails(
                "The inputs and their tangents", [*rows, *self._more(), note(_DUALS)]
            )
        outputs = stepper.graph.outputs
        rows = []
        for y in outputs[:MOST_LISTED]:
            name = stepper.output_name if len(outputs) == 1 else self._names[y]
            rows += [self._value_row(y, name), *self._directional(y, name)]
        rows += [note(stepper.no_gradient)] if stepper.no_gradient else []
        return StepDetails("The value and its derivative in this direction", rows)

    def summary(self, node: Node) -> StepDetails:
        if node.is_leaf:
            return StepDetails(f"{node.op} {self._names[node]}", self._result_rows(node))
        return StepDetails(node.label, self._op_rows(node))

    def _derivative_rows(self, node: Node, position: int = 0) -> list[str]:
        tangent = self.derivative(node)
        return [] if tangent is None else [stated(dotted(self._names[node]), tangent)]

    def _directional(self, y: Node, name: str) -> list[str]:
        """A result's tangent, as the partial derivatives that it is made of."""
        tangent, moving = self.derivative(y), self._stepper.moving
        if tangent is None:
            return []
        terms = [times(partial(name, self._names[x]), dotted(self._names[x])) for x in moving]
        if len(moving) == 1 and are_numbers(moving) and self.derivative(moving[0]) == 1:
            terms = [terms[0].children[0]]
        sides = [total(terms)] if 0 < len(terms) <= MOST_LISTED else []
        return [stated(dotted(name), tangent, *sides)]

    def _op_rows(self, node: Node) -> list[str]:
        stepper, rows = self._stepper, self._forward_rows(node)
        if (tangent := self.derivative(node)) is None:
            why = (
                stepper.no_gradient
                or "It passes no derivative to the result, so it has no tangent."
            )
            return [*rows, note(why)]
        left = dotted(self._names[node])
        if node not in stepper.tangents:
            return [
                *rows,
                stated(left, tangent) + note("None of its inputs moves in this direction."),
            ]
        if node.result is not None:
            return [*rows, stated(left, tangent)]
        values = self._values_at(node)
        tangents = {
            x: self.tensors[stepper.tangents[x]].numpy()
            for x in node.inputs
            if x in stepper.tangents
        }
        rule = TangentRule(node, self._names, stepper.output_name, self._device)
        sides = rule.sides(values, tangents)
        if not are_numbers([node, *node.inputs]):
            return [*rows, stated(left, tangent, *sides)]
        if np.isfinite(tangent) and not rule.is_finite(values, tangents):
            why = "An input is constant on the branch that was taken, so its term is 0."
            return [*rows, stated(left, tangent, sides[0]) + note(why)]
        rows.append(stated(left, tangent, *sides))
        if node.config.elementwise and (on_duals := rule.on_duals(values, tangents)):
            both = dual(values[node].item(), tangent.item())
            rows.append(equation(on_duals, both) + note("as dual numbers"))
        return rows
