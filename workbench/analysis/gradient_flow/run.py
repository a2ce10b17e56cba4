"""Run both passes once, and measure each layer."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from workbench.analysis.arguments import TracedCall, trace_call
from workbench.analysis.diagnose.evaluation import Evaluation
from workbench.analysis.gradient_flow.flow_report import GradientFlow, Layer
from workbench.analysis.gradient_flow.layers import op_calls, scope_calls
from workbench.analysis.gradient_flow.statistics import Statistics, pooled, statistics
from workbench.core import tree
from workbench.core.dtypes import is_inexact
from workbench.core.graph import Node
from workbench.formulas.function import as_function, reading_notes, with_parameters
from workbench.transforms.control.opening import has_held_graphs, opened

__all__ = ["gradient_flow"]

_MOST_NODES = 5_000  # loops are written out up to this size
_AGREEMENT = 0.05  # of two sizes; half precision alone moves them by a percent or so


def gradient_flow(
    f: str | Callable[..., Any],
    /,
    *args: Any,
    argnums: int | Sequence[int] | None = None,
    **kwargs: Any,
) -> GradientFlow:
    """The size of each layer's output and gradients, and how they would fare in float16.

    Layers are modules or named scopes. The gradient is that of the sum of the results, and the
    arguments are as for `diagnose`.

    >>> def f(x):
    ...     for name in "ab":
    ...         with wb.named_scope(name):
    ...             x = x * 1000
    ...     return x
    >>> flow = wb.gradient_flow(f, 2.0)
    >>> [(layer.name, layer.activation.rms, layer.gradient.rms) for layer in flow.layers]
    [('a', 2000.0, 1000.0), ('b', 2000000.0, 1.0)]
    """
    function = as_function(f)
    call = trace_call("gradient_flow", function, args, with_parameters(function, kwargs), argnums)
    graph = call.graph
    around_loops = {node.origin.scope for node in graph.all_nodes() if node.op in ("Scan", "While")}
    if has_held_graphs(graph):
        graph = opened(graph, call.arrays, _MOST_NODES).graph
    twins = dict(zip(call.graph.inputs, graph.inputs, strict=True))
    run = Evaluation(graph, call.arrays, [twins[x] for x in call.wrt], graph.device)
    passes = run.passes
    gradients = passes.cotangents()

    @functools.cache
    def measured(node: Node) -> Statistics:
        return statistics(run.value(node))

    def gradient(*nodes: Node) -> Statistics | None:
        found = [gradients[y] for x in nodes if (y := passes.forward[x]) in gradients]
        return pooled(map(measured, found)) if found else None

    notes = [*reading_notes(f), *call.notes, *run.notes]
    if not run.wrt:
        notes.append("No gradient is taken: there is no float argument, and no weight that learns.")
    weights = {twins[x] for x in _weights(call, chosen=argnums is not None)}
    if not (calls := scope_calls(graph, around_loops)):
        calls = op_calls(graph)
        notes.append("There are no modules or wb.named_scope blocks, so ops stand for layers.")
    if has_held_graphs(graph):
        notes.append("A loop is too long to write out, so the layers inside it are not listed.")
    layers = []
    for each in calls:
        if y := each.output:
            given_nan = measured(y).nans > 0 and any(measured(x).nans for x in each.inputs)
            both = gradient(y), gradient(*each.parameters(weights))
            layers.append(Layer(each.name, y.shape, measured(y), *both, given_nan))
    results = pooled(measured(y) for y in passes.outputs if is_inexact(y.dtype))
    all_gradients = pooled(map(measured, passes.gradients.values()))
    if call.imported and passes.gradients:
        notes += _disagreements(call, results, all_gradients)
    ends = pooled([results, all_gradients])
    return GradientFlow(tuple(layers), ends.finite_count == ends.size, tuple(notes))


def _weights(call: TracedCall, chosen: bool) -> list[Node]:
    """A model's own, or those that come in a container, or else all that are differentiated."""
    if call.captured:
        return [x for x in call.wrt if x in call.captured]
    containers = [arg for arg in call.arguments[0] if not isinstance(arg, Node)]
    contained = {x for x in tree.flatten(containers)[0] if isinstance(x, Node)}
    return call.wrt if chosen else [x for x in call.wrt if x in contained] or call.wrt


def _disagreements(call: TracedCall, results: Statistics, gradients: Statistics) -> Iterator[str]:
    """The layers are measured on the imported graph, so its ends are checked against the source."""
    assert call.imported is not None
    title = call.imported.framework.title
    try:
        native = call.run_natively()
    except RuntimeError as error:  # such as its refusal of a NaN for a probability
        yield f"{title} itself could not run both passes: {error}"
        return
    floats = [y for y in native.outputs if is_inexact(y.dtype)]
    ends = {"result": (results, floats), "gradient": (gradients, native.gradients.values())}
    for what, (ours, arrays) in ends.items():
        theirs = pooled(map(statistics, arrays))
        is_finite = [x.finite_count == x.size for x in (ours, theirs)]
        if is_finite[0] != is_finite[1]:
            state = "finite" if is_finite[1] else "not finite"
            yield f"In {title}'s own run the {what} is {state}, unlike the one measured here."
        elif all(is_finite) and abs(ours.rms - theirs.rms) > _AGREEMENT * theirs.rms:
            yield (
                f"In {title}'s own run the {what} has a size of {theirs.rms:.2g}, "
                f"and here of {ours.rms:.2g}."
            )
