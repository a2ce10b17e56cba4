"""A click on a fault in a picture: the diagnosis at that point, shown in every view."""

from collections.abc import Sequence

from workbench.analysis.diagnose.run import diagnose_graph
from workbench.views.function import BenchFunction
from workbench.widgets.state.state import State


def diagnose_at(state: State, point: Sequence[float], overlay: BenchFunction | None = None) -> None:
    """Move the probe to the point, and blame the node that is at fault there."""
    state.probe = point
    graph, arguments = state.graph, state.arguments
    with state.working("Diagnosing"):
        if overlay:
            graph = overlay.trace(point, state.parameters, state.backend)
            arguments = (*point, *overlay.uniforms(state.parameters).values())
        found = diagnose_graph(graph, arguments, graph.inputs[: len(point)], state.backend)
    if found.warnings:
        state.blame(None, f"{found.headline} {found.warnings[0].explanation}")
    elif found.ok:
        state.blame(None, "The value and the gradient are finite here, run op by op.")
    else:
        where = f" {found.location.code}." if found.location else ""
        reason = f"{found.headline}{where} {found.explanation} {found.remedy}".strip()
        is_rewrite = found.fix is not None and found.fix.equivalent  # a guard is not one
        if overlay:  # neither its node nor its rewrite belongs to the bench's own formula
            state.blame(None, f"In the overlay {overlay.name}: {reason}")
        else:
            state.blame(found.node, reason, (is_rewrite and found.formula) or "")
