"""A click on a fault in a picture: the diagnosis at that point, shown in every view."""

from collections.abc import Sequence

from workbench.analysis.diagnose.run import diagnose_graph
from workbench.widgets.state.state import State


def diagnose_at(state: State, point: Sequence[float]) -> None:
    """Move the probe to the point, and blame the node that is at fault there."""
    state.probe = point
    with state.working("Diagnosing"):
        variables = state.graph.inputs[: len(point)]
        found = diagnose_graph(state.graph, state.arguments, variables, state.backend)
    if found.warnings:
        state.blame(None, f"{found.headline} {found.warnings[0].explanation}")
    elif found.ok:
        state.blame(None, "The value and the gradient are finite here, run op by op.")
    else:
        where = f" {found.location.code}." if found.location else ""
        reason = f"{found.headline}{where} {found.explanation} {found.remedy}".strip()
        is_rewrite = found.fix is not None and found.fix.equivalent  # a guard is not one
        state.blame(found.node, reason, (is_rewrite and found.formula) or "")
