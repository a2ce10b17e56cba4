"""A diagnosis in a notebook."""

from typing import Any

from workbench.analysis.diagnosis import Diagnosis
from workbench.views import display, reports


def html(diagnosis: Diagnosis) -> str:
    return reports.html(diagnosis.blocks())


@display.mimebundle.register
def _bundle(diagnosis: Diagnosis) -> dict[str, Any]:
    return {"text/plain": repr(diagnosis), "text/html": html(diagnosis)}
