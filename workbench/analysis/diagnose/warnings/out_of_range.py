"""An overflow or an underflow that ends in a finite wrong number.

Most do no harm, as with the small terms of a softmax. So the graph is run with a wider range, with
and without the zeros and infinities in question, and only a change in a result counts.
"""

import bisect
import functools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from workbench.analysis.bound_graph import on_host
from workbench.analysis.diagnose.faults import Values, first_index
from workbench.analysis.diagnose.warnings.flow import largest
from workbench.analysis.diagnose.warnings.warning import NumericalWarning, op_name
from workbench.analysis.reference import MOST_EXACT_WORK, Reference, exact_work
from workbench.analysis.report import forward_node, number
from workbench.core.devices import Array
from workbench.core.dtypes import finfo, is_float, is_half
from workbench.core.errors import BackendError
from workbench.core.graph import CONSTANT, Graph, Node, constant
from workbench.core.interpreter import rebuild
from workbench.transforms.steps import Backprop

_WRONG = 1e-2  # relative error
_LEAST_THAT_MATTERS = 1e-30
# Elements. Most softmaxes underflow, and running so large a graph in float64 takes gigabytes.
_LARGE = 100_000_000
_MULTIPLYING = {"BatchMatMul", "Prod", "Cumprod", "Cast"}  # beside the "nonvanishing" ops
_SATURATING = {"Sigmoid", "Softplus"}  # 0 is where they are meant to end


def _escaped(node: Node, value: Values, is_large: bool) -> Array | None:
    """The elements that may have left the dtype's range at this node, if there are any."""
    if not is_float(node.dtype) or "movement" in node.config.traits or node.op == "Select":
        return None
    result = value(node)
    if node.is_leaf:
        written = node.literal
        lost = written and np.isfinite(written) and not 0 < abs(result) < np.inf
        return np.asarray(True) if lost else None
    elementwise = node.config.elementwise
    mask = np.isinf(result)
    if elementwise and mask.any():
        for x in node.inputs:
            mask = mask & np.isfinite(value(x))
    may_vanish = "nonvanishing" in node.config.traits or node.op in _MULTIPLYING
    if may_vanish and (is_half(node.dtype) or not is_large):
        tiny = np.abs(result) < finfo(node.dtype).smallest_normal
        if tiny.any() and elementwise:
            for x in node.inputs:
                tiny = tiny & (value(x) != 0) & np.isfinite(value(x))
        elif tiny.any():
            # Zeros are common in products, so ask whether the factors are small enough.
            least = [np.abs(value(x)[value(x) != 0]).min(initial=1) for x in node.inputs]
            if len(least) > 1 and np.prod(least) >= finfo(node.dtype).smallest_normal:
                tiny = np.False_
        mask = mask | tiny
    return np.asarray(mask) if mask.any() else None


def _keeping(graph: Graph, masks: dict[Node, Array], value: Values) -> Graph:
    """The graph with these elements held at the values that they had in the real run."""

    def hold(node: Node, inputs: list[Node]) -> Node:
        new = node.replace(inputs=inputs)
        if node not in masks:
            return new
        mask, held = (constant(on_host(np.asarray(x))) for x in (masks[node], value(node)))
        return Node("Select", (mask, held, new), {}, node.shape, node.dtype)

    return rebuild(graph, hold)[0]


def _wrong_elements(got: Array, true: Array, node: Node, is_gradient: bool) -> Array:
    info = finfo(node.dtype)
    with np.errstate(all="ignore"):
        wrong = np.isfinite(true) & ~(np.abs(got - true) <= _WRONG * np.abs(true))
    # Near the bottom of the range, 0 is as good an answer as any, unless nothing else is left.
    if not is_gradient and not got.any():
        return wrong
    floor = float(info.smallest_normal) / float(info.eps)
    # But float16's bottom is so high that a whole gradient can sink below it, and still matter.
    size = largest(true)
    if size > _LEAST_THAT_MATTERS and largest(got) < size / 2:
        floor = min(floor, size)
    return wrong & (np.maximum(np.abs(true), np.abs(got)) >= floor)


def overflow_and_underflow(passes: Backprop, value: Values) -> Iterator[NumericalWarning]:
    """The first op whose loss of range changes the result or the gradient."""
    names = dict.fromkeys(passes.outputs, "the result")
    for x, gradient in passes.gradients.items():
        names.setdefault(gradient, f"the gradient in {x.attrs['name']}")
    results = [y for y in names if is_float(y.dtype)]
    graph = passes.graph.with_outputs(results)
    is_large = sum(math.prod(n.shape) for n in graph.nodes) > _LARGE
    escaped = {n: m for n in graph.nodes if (m := _escaped(n, value, is_large)) is not None}
    if not escaped:
        return
    suspects, arrays = list(escaped), [value(x) for x in graph.inputs]
    exact = exact_work(graph) <= MOST_EXACT_WORK and any(n.dtype.itemsize > 4 for n in suspects)

    def run(count: int) -> list[Array]:
        held = _keeping(graph, {node: escaped[node] for node in suspects[:count]}, value)
        return [y.values for y in Reference(held, arrays, exact=exact).values(held.outputs)]

    def errors(got: Sequence[Array]) -> list[Array]:
        rows = zip(got, true, results, strict=True)
        return [_wrong_elements(a, b, y, y not in passes.outputs) for a, b, y in rows]

    @functools.cache
    def first_error(count: int) -> tuple[int, tuple[int, ...]] | None:
        """A result and an element that are wrong, and that the first suspects alone make so."""
        for n, (seen, caused) in enumerate(zip(observed, errors(run(count)), strict=True)):
            if (both := seen & caused).any():
                return n, first_index(both)
        return None

    try:
        true = run(0)
    except BackendError:  # an op that has only a GLSL kernel
        return
    observed = errors([value(y) for y in results])
    if not any(mask.any() for mask in observed) or first_error(len(suspects)) is None:
        return
    count = bisect.bisect(range(len(suspects)), False, 1, key=lambda n: bool(first_error(n)))
    culprit, error = suspects[count - 1], first_error(count)
    assert error is not None
    n, index = error
    is_meant = culprit.origin.composite is not None or culprit.op in _SATURATING
    if is_meant and largest(true[n]) < finfo(results[n].dtype).smallest_normal:
        return
    got = value(results[n])[index]
    place = f" at index {list(index)}" if index else ""
    effect = f"{names[results[n]]} is {number(got)}{place}, and should be {true[n][index]:.7g}"
    yield _warning(graph, culprit, value(culprit)[escaped[culprit]], effect)


def _warning(graph: Graph, culprit: Node, values: Array, effect: str) -> NumericalWarning:
    node, info = forward_node(culprit), finfo(culprit.dtype)
    what = f"{'' if node is culprit else 'The gradient of '}{op_name(node)} gives a number that"
    if culprit.op == CONSTANT:
        what = f"The constant {culprit.literal:g}"
        node = forward_node(next((x for x in graph.nodes if culprit in x.inputs), culprit))
    if np.isinf(values).any():
        cause = f"is too large for {culprit.dtype}, which ends at {float(info.max):.2g}"
        return NumericalWarning("overflow", node, f"{what} {cause}. So {effect}.")
    least = float(info.smallest_normal)
    cause = f"is too small for {culprit.dtype}, which loses digits below {least:.2g}"
    return NumericalWarning("underflow", node, f"{what} {cause}. So {effect}.")
