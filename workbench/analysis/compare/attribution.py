"""Error attribution: each op's local error, and how much of it reaches the result.

An op's local error is that of running it on its true inputs, rounded. So an op is charged with
its kernel's error and with magnifying one rounding, but never with an earlier op's mistake.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from workbench.analysis import report, ulp
from workbench.analysis.bound_graph import (
    TOLERANCE,
    BoundGraph,
    bits_lost,
    distance,
    flat,
    on_host,
    worst,
)
from workbench.analysis.matrices import within_conditioning
from workbench.backend.exact.lazy import Rounded
from workbench.core.devices import Array, get_backend
from workbench.core.dtypes import finfo, is_float, is_inexact
from workbench.core.graph import Node, evaluate_node
from workbench.core.origin import Source

_ORDINARY = 4  # ULP that a good kernel may be off by
# Following an error to the result reruns the graph, so only the largest errors are followed.
_MOST_FOLLOWED = {True: 64, False: 12}  # by whether the graph is pointwise


class Attribution(NamedTuple):
    """One op of a compared function, on one backend.

    local_ulp: its worst error when given its true inputs, rounded.
    effect_ulp: the result's worst error if this op alone erred; None if it was not followed.
    cause: "kernel", "cancellation", "conditioning", "jump", "overflow", "underflow" or "rounding".

    >>> wb.compare("1 - cos(x)", 1e-4, backends=["cpu"]).ranking("cpu")[0].cause
    'cancellation'
    """

    node: Node
    local_ulp: float
    effect_ulp: float | None
    cause: str
    explanation: str

    @property
    def kernel(self) -> str:
        return self.node.op

    @property
    def source(self) -> Source | None:
        return self.node.origin.source


class _LocalError(NamedTuple):
    node: Node
    got: Array
    errors: Array
    flagged: Array
    cause: str
    at: int  # the flat index that shows it best
    wanted: Array  # what it should have given


class Attributor:
    """Runs each op alone on a backend, and ranks the ops by their share of the error."""

    def __init__(self, bound: BoundGraph) -> None:
        self._bound = bound
        self._effects: dict[tuple[Node, bytes, bytes], Array] = {}
        self._ranked: dict[str, list[tuple[_LocalError, Array | None]]] = {}

    @cached_property
    def _expected(self) -> dict[Node, Rounded]:
        nodes = self._bound.graph.nodes
        return dict(zip(nodes, self._bound.reference.values(nodes), strict=True))

    @cached_property
    def _rounded(self) -> dict[Node, Array]:
        return {
            node: expected.values.astype(node.dtype) for node, expected in self._expected.items()
        }

    def ranking(self, backend: str, equivalent: str) -> list[Attribution]:
        """Every op, the most harmful first. `equivalent` is a backend that acts the same."""
        if equivalent not in self._ranked:
            self._ranked[equivalent] = self._rank(equivalent)
        return [
            self._attribution(local, backend, effect) for local, effect in self._ranked[equivalent]
        ]

    def _rank(self, backend: str) -> list[tuple[_LocalError, Array | None]]:
        with np.errstate(all="ignore"):
            lost: dict[Node, Array] = {}
            ops = [node for node in self._bound.graph.nodes if not node.is_leaf]
            local_errors = [self._local_error(node, backend, lost) for node in ops]
            local_errors.sort(key=lambda each: (each.cause != "kernel", -worst(each.errors)))
            flagged = [each for each in local_errors if each.flagged.any()]
            followed = flagged[: _MOST_FOLLOWED[self._bound.pointwise]]
            effects = {each.node: self._effect(each) for each in followed}

        has_loops = any(node.holds_graphs for node in ops)

        def harm(local: _LocalError) -> tuple[bool, float]:
            effect = effects.get(local.node, np.zeros(0))
            wrong = local.cause == "kernel" and worst(local.errors) > TOLERANCE
            # One step of a long loop stands for them all, though its own effect may be small.
            matters = worst(effect) > TOLERANCE or (
                has_loops and bool(local.node.origin.iterations)
            )
            return wrong and matters, bits_lost(effect)

        local_errors.sort(key=harm, reverse=True)
        return [(each, effects.get(each.node)) for each in local_errors]

    def _local_error(self, node: Node, backend: str, lost: dict[Node, Array]) -> _LocalError:
        """`lost` collects where each node has left the range of its dtype."""
        inputs = [self._rounded[x] for x in node.inputs]
        got = evaluate_node(node, [on_host(x, backend) for x in inputs], backend).numpy()
        expected = self._expected[node]
        inherited = self._any_input(node, [lost.get(x, np.array(False)) for x in node.inputs], got)
        unknown = self._any_input(node, [~self._expected[x].decided for x in node.inputs])
        excused = inherited | unknown | ~expected.decided
        if get_backend(backend).flushes_subnormals and self._bound.pointwise:
            excused = excused | self._any_input(node, [*map(is_subnormal, inputs)])
        errors = np.where(excused, 0.0, distance(got, expected))
        flagged = errors > (_ORDINARY if is_inexact(node.dtype) else 0)
        over, under = self._out_of_range(node, inputs, got)
        own_loss = (over | under) & ~excused
        lost[node] = own_loss | (inherited & (over | under | ~np.isfinite(got)))
        at = int(np.argmax(errors)) if errors.size else 0
        if node.holds_graphs:
            return _LocalError(node, got, errors, flagged, "rounding", at, expected.values)
        if flagged.any():
            own = self._own_errors(node, inputs, got)
            faulty = flagged & (own[0] > _ORDINARY if is_inexact(node.dtype) else own[0] > 0)
            if faulty.any() and worst(own[0][faulty]) >= min(TOLERANCE, worst(errors) / 2):
                at = int(np.argmax(np.where(faulty, own[0], 0)))
                return _LocalError(node, got, errors, flagged | own_loss, "kernel", at, own[1])
            if np.count_nonzero(flagged) >= np.count_nonzero(own_loss):
                both = flagged | own_loss
                return _LocalError(node, got, errors, both, _sensitivity(node), at, expected.values)
        if own_loss.any():
            cause, where = ("overflow", over) if (over & own_loss).any() else ("underflow", under)
            at = int(np.argmax(where & own_loss))
            return _LocalError(node, got, errors, flagged | own_loss, cause, at, expected.values)
        return _LocalError(node, got, errors, flagged, "rounding", at, expected.values)

    def _any_input(self, node: Node, masks: list[Array], got: Array | None = None) -> Array:
        """The elements of the node that may be made from marked elements of its inputs."""
        result = np.zeros(node.shape, bool)
        for mask in masks:
            if node.config.elementwise:
                result = result | mask
            elif mask.any():
                result = result | (True if got is None else ~np.isfinite(got))
        return result

    def _out_of_range(self, node: Node, inputs: list[Array], got: Array) -> tuple[Array, Array]:
        """Where it overflowed and where it underflowed, though as close as its dtype allows."""
        if not is_float(node.dtype):
            return np.zeros(node.shape, bool), np.zeros(node.shape, bool)
        expected, least = self._expected[node].values, finfo(node.dtype).smallest_normal
        over = np.isinf(got) & (got == self._rounded[node])
        small = (np.abs(got) < least) & (np.abs(expected) < least)
        under = small & (got != expected)
        if node.config.elementwise:
            at_zero = self._any_input(node, [x == 0 for x in inputs])
            over = over & ~at_zero & ~self._any_input(node, [np.isinf(x) for x in inputs])
            if (
                "nonvanishing" in node.config.traits
            ):  # these are never truly 0, though float64 says so
                under = small & ~at_zero & (under | (got == 0))
        return np.asarray(over), np.asarray(under)

    def _own_errors(self, node: Node, inputs: list[Array], got: Array) -> tuple[Array, Array]:
        """The kernel's error against the true result of the very inputs that it got."""
        reference = self._bound.reference
        wanted = reference.of_op(node, inputs)
        errors = np.nan_to_num(distance(got, wanted), nan=0.0, posinf=np.inf)
        if "accumulates" in node.config.traits and is_inexact(node.dtype):
            # No kernel in this dtype can add more finely than its terms are spaced.
            sizes = [np.abs(x).astype(x.dtype) if is_inexact(x.dtype) else x for x in inputs]
            total = np.abs(reference.of_op(node, sizes).values)
            if "spans_axis" in node.config.traits:
                total = total.max(node.attrs["axis"], keepdims=True)
            ratio = ulp.spacing(np.abs(wanted.values), node.dtype) / ulp.spacing(total, node.dtype)
            errors = np.where(np.isinf(total.astype(node.dtype)), 0, errors * np.fmin(ratio, 1))
        if "factorizes" in node.config.traits:
            errors = np.where(within_conditioning(node, inputs, got, wanted.values), 0, errors)
        return errors, wanted.values

    def _effect(self, local: _LocalError) -> Array:
        node, got, flagged = local.node, local.got, np.asarray(local.flagged)
        key = node, got.tobytes(), flagged.tobytes()
        if key not in self._effects:
            outputs = self._bound.graph.outputs
            altered = self._bound.reference.outputs_if(node, flagged, got)
            errors = []
            for y, (values, decided) in zip(outputs, altered, strict=True):
                expected = self._expected[y]
                moved = decided & (values != expected.values)
                errors.append(np.where(moved, distance(values.astype(y.dtype), expected), 0))
            self._effects[key] = np.nan_to_num(flat(errors), nan=0.0, posinf=np.inf)
        return self._effects[key]

    def _attribution(self, local: _LocalError, backend: str, effect: Array | None) -> Attribution:
        node = local.node
        explanation = "" if local.cause == "rounding" else self._explain(local, backend)
        if node.holds_graphs and local.flagged.any():
            steps = report.counted(node.attrs["length"], "step")
            explanation = f"The error builds up over {steps}, whose ops were not run one by one."
        elif explanation and node.origin.iterations:
            explanation += f" That was {report.iteration_words(node)}."
        return Attribution(
            self._bound.originals[node],
            worst(local.errors),
            None if effect is None else worst(effect),
            local.cause,
            explanation,
        )

    def _explain(self, local: _LocalError, backend: str) -> str:
        node, at = local.node, local.at
        call = node.config.title
        if node.config.elementwise:
            operands = [np.broadcast_to(self._rounded[x], node.shape).flat[at] for x in node.inputs]
            call = _written(node, [*map(report.number, operands)])
        got, wanted = report.number(local.got.flat[at]), local.wanted.flat[at]
        gave = f"{call} gave {got}"
        if local.cause == "kernel":
            fault = "is wrong" if worst(local.errors) > TOLERANCE else "is inexact"
            leaves_range = (local.flagged & (local.errors == 0)).any()
            also = (
                f" Elsewhere its true value does not fit in {node.dtype}." if leaves_range else ""
            )
            return f"Its {backend} kernel {fault}: {gave}, not {report.number(wanted)}.{also}"
        if local.cause in ("overflow", "underflow"):
            size = "large" if local.cause == "overflow" else "small"
            return f"It {local.cause}s: {gave}, as the true value is too {size} for {node.dtype}."
        why = {
            "cancellation": "Nearly equal numbers cancel, which leaves only their rounding errors",
            "conditioning": "It magnifies the rounding error of its input",
            "jump": "Rounding moved its input across a jump",
        }
        if "factorizes" in node.config.traits:
            why["conditioning"] = "Rounding the matrix's elements moves its result by about as much"
        text = f"{why[local.cause]}: {gave}, where the true value is {report.number(wanted)}."
        return text if "factorizes" in node.config.traits else f"{text} {self._rounding(node, at)}"

    def _rounding(self, node: Node, at: int) -> str:
        """What the inputs truly were, without which the op would seem to have got 1 - 1 wrong."""
        roundings = []
        for x in node.inputs if node.config.elementwise else ():
            true, rounded = (
                np.broadcast_to(each, node.shape).flat[at]
                for each in (self._expected[x].values, self._rounded[x])
            )
            if (
                is_float(x.dtype)
                and np.isfinite(rounded)
                and (lost := float(true) - float(rounded))
            ):
                shown, sign = report.number(rounded), "+" if lost > 0 else "-"
                roundings.append(f"{shown} {sign} {abs(lost):.3g} to {shown}")
        if len(roundings) == 2 and len(set(roundings)) == 1:  # they differ only in later digits
            roundings = [f"two different numbers to {shown}"]
        what = report.listed(roundings) if roundings else "what it was given"
        return f"Before that, {node.inputs[-1].dtype} had rounded {what}."


def _written(node: Node, operands: list[str]) -> str:
    """An op on numbers: `1 / 3`, or `Sin(2)`."""
    if node.config.symbol is None or len(operands) != 2:
        return f"{node.op}({', '.join(operands)})"
    return f" {node.config.symbol} ".join(f"({x})" if x.startswith("-") else x for x in operands)


def is_subnormal(array: Array) -> Array:
    if not is_inexact(array.dtype):
        return np.zeros(array.shape, bool)
    return (array != 0) & (np.abs(array) < finfo(array.dtype).smallest_normal)


def _sensitivity(node: Node) -> str:
    if "discontinuous" in node.config.traits or not is_inexact(node.dtype):
        return "jump"
    return "cancellation" if "additive" in node.config.traits else "conditioning"
