"""Why an op gave NaN or infinity from finite inputs."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from workbench.analysis.diagnose.evaluation import Evaluation, is_own_constant
from workbench.analysis.diagnose.factorizations import matrix_fault
from workbench.analysis.report import forward_node, listed, number
from workbench.backend.cpu.backend import NUMPY_KERNELS
from workbench.backend.exact.lazy import run_in_double
from workbench.core.devices import get_backend
from workbench.core.dtypes import finfo, is_complex, is_float
from workbench.core.graph import Node
from workbench.core.origin import Composite

_GUARDING = {"Add", "Maximum", "Minimum", "ClipByValue"}
_GUARD_DEPTH = 3  # ops before the fault


class Cause(NamedTuple):
    """`why` follows "Its input was 0, ". With `advice`, changing the function is not the cure."""

    why: str
    advice: str = ""


def cause_of(run: Evaluation, failed: Node, index: tuple[int, ...], inputs: Sequence[Any]) -> Cause:
    """`inputs` are those of the op that the user wrote, at that element, if it is elementwise."""
    value, primal = run.value(failed)[index], forward_node(failed)
    if primal.op == "CustomGradient":
        advice = "Look at that rule; wb.check_grad holds it to the function's own derivative."
        return Cause(f"in the {primal.attrs['rule']}", advice)
    if (
        primal.origin.convention
        and (primal.op, failed.op) == ("RealDiv", "Reciprocal")
        and inputs[1]
    ):
        return Cause(f"and JAX's rule takes 1 / b^2 of the divisor, which overflows {failed.dtype}")
    if primal.op == "Opaque":
        call = primal.attrs["call"]
        return Cause(
            f"in {call.framework.title}'s own {'' if primal is failed else 'gradient of '}{call}"
        )
    if primal.holds_graphs:
        return Cause("somewhere inside it", "The op and the step where it began were not found.")
    if failed.op in NUMPY_KERNELS and failed.config.elementwise:
        operands = [run.value(x) for x in failed.inputs]
        operands = [np.broadcast_to(x, failed.shape)[index][None] for x in operands]
        (wanted,) = run_in_double(failed.op, operands, failed.attrs, (1,), failed.dtype)
        if abs(wanted) < finfo(failed.dtype).max / 2:
            return _wrong_kernel(run.device, failed, operands, wanted)
    if "factorizes" in primal.config.traits and (found := matrix_fault(run, failed, index)):
        return Cause(*found)
    call = failed.origin.composite
    if call and any(is_own_constant(failed, x) and np.isnan(x.literal) for x in failed.inputs):
        return _no_answer(call, failed)
    if failed.op == "Select":
        return Cause("and it chose that constant")
    if failed is primal and "movement" in failed.config.traits and np.isnan(value):
        return Cause("since an index is out of range", "Look at where the indices were made.")
    if any(np.isinf(x) for x in inputs):
        return Cause(_infinite_input(primal, inputs))
    if primal is failed:
        return Cause(_forward(failed, inputs, value))
    step = next((s for s in run.passes.steps if s.node is failed.origin.forward), None)
    if step is not None and np.isinf(value):
        arriving = np.abs(run.value(step.dy)).max()
        if np.isfinite(arriving) and arriving > np.sqrt(finfo(failed.dtype).max):
            return Cause(f"and the gradient that arrived, up to {number(arriving)}, explodes here")
    return Cause(_backward(primal, inputs, value))


def lost_constant(run: Evaluation, failed: Node) -> str:
    """A sentence on a small number that was meant to prevent this, and that rounding took away."""
    layer = [failed]
    for _ in range(_GUARD_DEPTH):
        layer = list(dict.fromkeys(x for node in layer for x in node.inputs))
        for node in layer:
            if lost := node.op in _GUARDING and _lost_in(run, node, failed):
                return lost
    return ""


def _lost_in(run: Evaluation, node: Node, failed: Node) -> str:
    if not is_float(node.dtype):
        return ""
    ends = [end for end in (0, *(failed.config.domain or ())) if (run.value(node) == end).any()]
    if node.op != "Add" and (run.value(node) == 1).any():
        ends.append(1)  # the upper bound of clip(p, eps, 1 - eps), which makes 1 - p zero
    for x in node.inputs:
        rounded = run.value(x).item() if isinstance(x.literal, float) else None
        if rounded in ends and rounded != x.literal:
            return (
                f" The constant {x.literal:.15g} does not prevent that, since it rounds to "
                f"{rounded:g} in {node.dtype}."
            )
    return ""


def _wrong_kernel(device: str, node: Node, operands: Sequence[Any], wanted: Any) -> Cause:
    least = finfo(node.dtype).smallest_normal
    if get_backend(device).flushes_subnormals and any(0 < abs(x) < least for x in operands):
        return Cause(f"and {device} reads a subnormal number, one below {least:.2g}, as 0")
    why = f"where the {device} kernel of {node.config.title} should have given {number(wanted)}"
    return Cause(
        why, "That kernel is wrong there. wb.compare measures it, and any other that you register."
    )


def _no_answer(call: Composite, node: Node) -> Cause:
    shapes = [str(x.shape) for x in call.inputs if isinstance(x, Node)]
    options = [f"{name}={x}" for name, x in call.options.items() if isinstance(x, int | float)]
    given = listed([f"shape {listed(shapes)}", *options] if shapes else options)
    if node.op == "Select":
        advice = "Look for a label, an index or a parameter that is out of range."
    else:
        advice = f"Look at its arguments: with {given}, it has too few elements to divide by."
    return Cause(f"and that NaN is how {call.title} says that it has no answer", advice)


def _infinite_input(node: Node, inputs: Sequence[Any]) -> str:
    if node.config.symbol is None or len(inputs) != 2:
        return "and that has no value"
    return f"and {number(inputs[0])} {node.config.symbol} {number(inputs[1])} has no value"


def _forward(node: Node, inputs: Sequence[Any], result: Any) -> str:
    op, name = node.config, node.config.gloss or node.op.lower()
    if is_complex(node.dtype) and "division" not in op.traits and inputs:
        if len(inputs) == 1 and abs(inputs[0]) <= 1:
            return f"where {name} is infinite"
        if op.symbol == "**" and inputs[0] == 0:
            return "and 0 has no such power"
        return f"and the result overflows {node.dtype}"
    if node.op == "Powr" and inputs[0] < 0:
        return "and GLSL's pow has no value for a negative base, even to a whole power"
    if op.domain and inputs and node.op != "Powr":
        (low, high), x = op.domain, inputs[0]
        if x in (low, high):
            return f"where {name} is {number(result)}"
        if high < math.inf:
            return f"and {name} takes only numbers from {low} to {high}"
        return f"and {name} takes no number below {low}"
    if "gamma_poles" in op.traits and inputs[-1] <= 0 and inputs[-1] % 1 == 0:
        return f"a pole of {name}, which has one at 0 and at every negative whole number"
    if "division" in op.traits and inputs[-1] == 0:
        return "and 0 / 0 has no value" if np.isnan(result) else "a division by zero"
    if op.symbol == "**" and np.isnan(result):
        return "and a negative number has no fractional power"
    if node.op in ("Pow", "Powr") and inputs[0] == 0:
        return "and 0 to a negative power is infinite"
    if np.isnan(result) and inputs:
        return f"where {op.title} is not defined"
    if np.isnan(result):
        return "from finite inputs"
    why = f"and the result overflows {node.dtype}"
    if node.op == "Exp":
        why += f", as exp does above {np.log(float(finfo(node.dtype).max)):.4g}"
    return why


def _backward(node: Node, inputs: Sequence[Any], result: Any) -> str:
    op, start = node.config, f"where the derivative of {node.config.gloss or node.op.lower()}"
    if (
        op.symbol == "**"
        and not is_complex(node.dtype)
        and inputs
        and inputs[0] < 0
        and np.isnan(result)
    ):
        return "and the derivative in the exponent is log of the base, which is negative"
    if node.op == "Powr" and inputs and inputs[0] == 0:
        return "where the derivative of pow is infinite"
    if inputs and (op.domain or "division" in op.traits) and inputs[-1] not in (op.domain or (0,)):
        return f"{start} overflows {node.dtype}"
    return f"{start} is {'undefined' if np.isnan(result) else 'infinite'}"
