"""The formula bar and the sliders."""

from __future__ import annotations

from typing import Any

import traitlets

from workbench.core.devices import backend_table
from workbench.core.graph import INPUT, ancestors
from workbench.formulas.function import reading_notes
from workbench.importers.glsl.function import from_glsl
from workbench.views.entries import entry_name, entry_names
from workbench.views.function import CLOCK
from workbench.views.lines import line_at
from workbench.widgets.assets import script, styles
from workbench.widgets.base import View
from workbench.widgets.state.state import State
from workbench.widgets.state.traits import DTYPES


class FormulaBar(View):
    """The formula, typed and typeset, with the backend switch, undo and redo.

    >>> bar = wb.widgets.FormulaBar("x^2")
    >>> bar.formula = "sine(x)"
    >>> bar.error
    'There is no function called sine. Did you mean sin?'
    """

    _esm = script("bar.js")
    _css = styles("editor.css", "bar.css")
    watches = frozenset(
        {"formula", "graph", "span", "line_nodes", "blamed", "verdict", "typo", "history"}
        | {"backend", "float32_backend", "dtype"}
    )

    shown: Any = traitlets.Dict().tag(sync=True)

    def refresh(self, changed: frozenset[str]) -> None:
        state, f = self.state, self.state.bench_function
        blamed = state.spans.get(state.blamed)
        signature = ", ".join([*state.variables, *(f"{name}=…" for name in f.defaults)])
        self.shown = {
            "formula": state.formula,
            "is_current": not state.has_typo,
            "mathml": state.mathml,
            "notes": list(reading_notes(f.function)),
            "python": "" if f.text else f"{f.name}({signature})",
            "selected": state.span,
            "blamed": blamed,
            "lines": {
                "selected": state.selected_line,
                "blamed": blamed and line_at(state.text, blamed[0]),
            },
            "typo": state.typo and _fault(state.formula, *state.typo),
            "is_glsl": f.shader is not None,
            "entry": entry_name(f.shader) if f.shader else "",
            "entries": entry_names(f.shader) if f.shader else [],
            "float32_backend": state.float32_backend,
            "verdict": state.verdict._asdict(),
            "backend": state.backend,
            # All of them: choosing one that cannot run here says what to install.
            "backends": list(backend_table),
            "dtype": state.dtype,
            "dtypes": [name for name in DTYPES if name != "float32"],
            "can_undo": state.has_typo or bool(state.history.past),
            "can_redo": bool(state.history.future or state.undone_typo),
        }

    def on_steer(self, typed: str | None = None, run: str = "keys", **settings: Any) -> None:
        if typed is not None:
            self.state.type_formula(typed, run)
        super().on_steer(**settings)

    def on_select(self, span: list[int] | None) -> None:
        wanted = (span[0], span[1]) if span else None
        self.state.select_span(None if wanted == self.state.span else wanted)

    def on_line(self, line: int) -> None:
        state = self.state
        state.select_line(None if line == state.selected_line or state.has_typo else line)

    def on_entry(self, name: str) -> None:
        self.state.load(from_glsl(self.state.text, name))

    def on_undo(self) -> None:
        self.state.undo()

    def on_redo(self) -> None:
        self.state.redo()

    def on_rewrite(self) -> None:
        if rewrite := self.state.verdict.rewrite:
            self.state.load(rewrite)

    def on_dismiss(self) -> None:
        self.state.blame(None)


def _fault(text: str, start: int, end: int) -> dict[str, Any]:
    """A typo's line, and what stands before it and in it there."""
    before, inside = text[:start].rpartition("\n")[2], text[start:end].partition("\n")[0]
    return {"line": line_at(text, start), "before": before, "text": inside or " "}


def slider_rows(state: State) -> list[dict[str, Any]]:
    functions, names = (state.bench_function, *state.overlaid), list(state.parameters)
    if state.bench_function.shader:  # of a vector, the components that are never read come last
        read = {x.attrs["name"] for x in ancestors(state.graph.outputs) if x.op == INPUT}
        names.sort(key=lambda name: name not in read)
    return [
        {
            "name": name,
            "value": state.parameters[name],
            "ends": state.ranges[name],
            "whole": any(f.is_count(name) for f in functions),
            "is_clock": name == CLOCK,
        }
        for name in names
    ]


class Sliders(View):
    """A slider for each parameter, whose value and ends can be typed.

    >>> sliders = wb.widgets.Sliders("a x", ranges={"a": (2, 3)})
    >>> sliders.parameters
    {'a': 2.0}
    """

    _esm = script("sliders.js")
    _css = styles("sliders.css")
    watches = frozenset({"parameters", "ranges", "graph"})

    rows: Any = traitlets.List().tag(sync=True)
    state_id = traitlets.Unicode().tag(sync=True)

    def refresh(self, changed: frozenset[str]) -> None:
        self.state_id, self.rows = self.state.id, slider_rows(self.state)

    def on_steer(self, **settings: Any) -> None:
        # A drag may outlive the formula that it began on.
        given = settings.get("parameters", {})
        self.parameters = {name: v for name, v in given.items() if name in self.parameters}

    def on_end(self, name: str, side: int, end: float) -> None:
        """Move one end. Past the other, it takes that one along: people type them in any order."""
        lo, hi = self.ranges[name]
        if side == 0:
            self.ranges = {name: (end, hi if end < hi else end + (hi - lo))}
        else:
            self.ranges = {name: (lo if lo < end else end - (hi - lo), end)}
