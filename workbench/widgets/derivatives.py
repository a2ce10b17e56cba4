"""The derivatives on show, as formulas."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import traitlets

from workbench.core import registry
from workbench.formulas import formula
from workbench.views.derivatives import derivative_entries
from workbench.widgets.assets import script, styles
from workbench.widgets.base import View
from workbench.widgets.state.state import State


def has_derivative_formulas(state: State) -> bool:
    return bool(state.text and state.variables) and not state.bench_function.shader


class DerivativesView(View):
    """A line of typeset derivatives, to copy or to put on the bench.

    An edit only changes `question`. The page asks for `answer` once the typing pauses, so that
    the plot never waits for the algebra, and shows it only while it is for that question.
    """

    _esm = script("derivatives.js")
    _css = styles("derivatives.css")
    watches = frozenset({"formula", "graph", "order", "typo"})

    question: Any = traitlets.Dict().tag(sync=True)
    answer: Any = traitlets.Dict().tag(sync=True)

    _asked: tuple[str, int, int] | None = None
    _count = 0

    def refresh(self, changed: frozenset[str]) -> None:
        state = self.state
        asked = state.text, state.order, registry.epoch()
        if asked != self._asked:
            self._asked, self._count = asked, self._count + 1
        self.question = {
            "id": self._count,
            "applies": has_derivative_formulas(state) and state.order > 0,
            "has_typo": state.has_typo,
        }

    def _act_for_page(self, message: Mapping[str, Any]) -> None:
        if message["action"] != "write":
            super()._act_for_page(message)
            return
        with self.state.guard(self):  # the user did nothing, so an action's error stays on show
            self.write()

    def write(self) -> None:
        """Answer the present question."""
        if self.question["applies"] and self.answer.get("id") != self._count:
            entries = derivative_entries(formula(self.state.text), self.state.order)
            self.answer = {"id": self._count, "entries": entries}

    def on_load(self, id: int, index: int) -> None:
        if id == self._count == self.answer.get("id"):
            self.state.load(self.answer["entries"][index]["text"])
