"""Backpropagation one step at a time: values forward, then gradients backward."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from workbench.core.devices import Array
from workbench.core.dtypes import is_inexact
from workbench.core.errors import TracerError
from workbench.core.graph import Graph, Node
from workbench.core.tensor import TensorLike
from workbench.transforms.steps import Step, backprop
from workbench.views.graph.equations import partial
from workbench.views.graph.stepping import (
    MOST_LISTED,
    PassStep,
    Schedule,
    StepDetails,
    StepValues,
    brief,
    is_number,
    note,
    stated,
)


class Stepper(Schedule):
    """The two passes of reverse mode. The gradient is that of the sum of the graph's outputs."""

    noun = "gradient"

    def __init__(self, graph: Graph) -> None:
        try:
            self.backprop = backprop(graph)
        except (LookupError, TracerError) as error:  # a rule is missing, or needs values
            self.no_gradient = str(error)
            self.backprop = backprop(graph, wrt=())
        original = {copy: node for node, copy in reversed(self.backprop.forward.items())}
        self.steps: dict[Node, Step] = {original[step.node]: step for step in self.backprop.steps}
        seed = [] if self.no_gradient else [PassStep("seed", *graph.outputs[:1])]
        backward = [PassStep("backward", node) for node in self.steps]
        super().__init__(graph, self.backprop.graph, self.backprop.forward, [*seed, *backward])
        self.seeded_at = len(self.schedule) - len(seed) - len(backward) - 1
        self.derivatives = list(self.backprop.gradients.values())
        # For each node, when it receives a cotangent, and that cotangent.
        self.dxs: dict[Node, list[tuple[int, Node]]] = {}
        for node, step in self.steps.items():
            for x, dx in zip(node.inputs, step.dxs, strict=True):
                if dx is not None:
                    position = self.position_of[PassStep("backward", node)]
                    self.dxs.setdefault(x, []).append((position, dx))

    def derivatives_at(self, node: Node) -> list[Node]:
        """The node's gradient, and then what its rule hands to its inputs."""
        if step := self.steps.get(node):
            return [step.dy, *filter(None, step.dxs)]
        gradient = self.backprop.gradients.get(self.copies[node])
        return [gradient] if gradient else []

    def differentiated_at(self, node: Node) -> int:
        return self.position_of.get(PassStep("backward", node), len(self.schedule) - 1)

    def run(self, args: Sequence[TensorLike], device: str) -> PassValues:
        """Both passes at these arguments, computed op by op on one backend."""
        return PassValues(self, self.backprop.graph.evaluate(*args, device=device), device)


class PassValues(StepValues):
    """A stepper's numbers at one point."""

    _stepper: Stepper

    def gradient(self, node: Node, position: int) -> Array | None:
        """All that the node has received up to this step, or None if nothing has reached it."""
        stepper = self._stepper
        if position < stepper.seeded_at or stepper.no_gradient or not is_inexact(node.dtype):
            return None
        cotangents = stepper.dxs.get(node, [])
        arrived = [dx for when, dx in cotangents if when <= position]
        whole = stepper.steps[node].dy if node in stepper.steps else None
        whole = whole or stepper.backprop.gradients.get(stepper.backprop.forward[node])
        is_end = position + 1 == len(stepper.schedule)
        if whole and len(arrived) == len(cotangents) and (cotangents or is_end):
            return self.tensors[whole].numpy()
        seeds = stepper.graph.outputs.count(node)
        if not (arrived or seeds):
            return None
        with np.errstate(all="ignore"):
            start = np.full(node.shape, seeds, node.dtype)
            return sum((self.tensors[dx].numpy() for dx in arrived), start)

    derivative = gradient

    def details(self, position: int) -> StepDetails:
        stepper = self._stepper
        phase, node = stepper.schedule[position]
        inputs, outputs = stepper.graph.inputs[:MOST_LISTED], stepper.graph.outputs
        rest = self._more()
        is_sum = sum(math.prod(y.shape) for y in outputs) != 1
        if phase == "start":
            return StepDetails("The inputs", [self._value_row(x) for x in inputs] + rest)
        if node is None:
            name = stepper.output_name if len(outputs) == 1 else None
            rows = [self._value_row(y, name) for y in outputs[:MOST_LISTED]]
            rows += [row for x in inputs for row in self._derivative_rows(x, position)] + rest
            if stepper.no_gradient:
                rows.append(note(stepper.no_gradient))
            elif is_sum:
                rows.append(note(f"{stepper.output_name} is the sum of all the outputs."))
            return StepDetails("The value and its gradient", rows)
        if phase == "forward":
            return StepDetails(f"Forward through {node.label}", self._forward_rows(node))
        if phase == "backward":
            return StepDetails(f"Back through {node.label}", self._backward_rows(node))
        why = f"{self._names[node]} is {stepper.output_name} itself, so this derivative is 1."
        if is_sum:
            why = f"{stepper.output_name} is the sum of all the outputs, so each derivative is 1."
        rows = [row for y in outputs[:MOST_LISTED] for row in self._derivative_rows(y, position)]
        return StepDetails("The backward pass starts", [*rows, note(why)])

    def summary(self, node: Node) -> StepDetails:
        """All that happens at one node, in both passes."""
        if node.is_leaf:
            return StepDetails(f"{node.op} {self._names[node]}", self._result_rows(node))
        rows = self._forward_rows(node)
        if node in self._stepper.steps:
            return StepDetails(node.label, rows + self._backward_rows(node))
        return StepDetails(node.label, [*rows, note("No gradient passes through this node.")])

    def _derivative_rows(self, node: Node, position: int) -> list[str]:
        gradient = self.gradient(node, position)
        left = partial(self._stepper.output_name, self._names[node])
        return [] if gradient is None else [stated(left, gradient)]

    def _backward_rows(self, node: Node) -> list[str]:
        stepper, rule = self._stepper, self._rule(node)
        step, position = stepper.steps[node], stepper.position_of[PassStep("backward", node)]
        values, dy = self._values_at(node), self.tensors[step.dy].numpy()
        # Outside a where's mask the rule's own numbers are not used, so they are not shown.
        dead = is_number(dy) and self._is_masked(step)
        rows: list[str] = []
        served: set[Node] = set()
        for index, (x, dx) in enumerate(zip(node.inputs, step.dxs, strict=True)):
            if dx is None or len(rows) >= MOST_LISTED:
                continue
            # With several results, what an input receives comes from them all.
            is_single = node.result is None
            sides = rule.backward(index, values, None if dead else dy) if is_single else []
            amount = self.tensors[dx].numpy()
            left = partial(stepper.output_name, self._names[x])
            arrivals = stepper.dxs[x]
            adds = len(arrivals) + stepper.graph.outputs.count(x) > 1
            row = stated(left, amount, *sides, adds=adds)
            is_first = arrivals[0][0] == position and x not in served
            total = self.gradient(x, position)
            served.add(x)
            if adds and total is not None and x not in node.inputs[index + 1 :]:
                is_partial = arrivals[-1][0] > position
                so_far = f"{brief(total)} {'so far' if is_partial else 'in all'}"
                row += note("more is to come" if is_first and is_partial else so_far)
            rows.append(row)
        if node.result is not None and not rows:
            return [note("It went back together with the other results of this op.")]
        if dead:
            rows.append(note("This is on the branch that was not taken, so it passes on 0."))
        return rows or [note("Its derivative is 0 wherever it has one, so it passes nothing on.")]

    def _is_masked(self, step: Step) -> bool:
        pairs = [(step.dy, step.raw_dy)]
        if step.node.op != "Select":
            pairs += [(a, b) for a, b in zip(step.dxs, step.raw_dxs, strict=True) if a and b]
        return not all(
            np.array_equal(self.tensors[a].numpy(), self.tensors[b].numpy(), equal_nan=True)
            for a, b in pairs
        )
