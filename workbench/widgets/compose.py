"""Composing by clicks: the palette, the gallery, overlays, and the code to leave with."""

from __future__ import annotations

from functools import cache
from typing import Any

import traitlets

from workbench import formulas
from workbench.formulas.edits import editable
from workbench.formulas.vocabulary import reserved_names
from workbench.widgets.assets import script, styles
from workbench.widgets.base import View
from workbench.widgets.code import python_code, spelling
from workbench.widgets.gallery import GALLERY
from workbench.widgets.state.traits import PLOT_SETTINGS, SURFACE_SETTINGS

_OPERATORS = {"+": "Add", "-": "Subtract, or negate", "*": "Multiply", "/": "Divide", "^": "Power"}


class Composer(View):
    """Edits the selected part of the formula, or all of it, with the ops of a palette.

    >>> composer = wb.widgets.Composer("x^2")
    >>> composer.act("apply", mode="wrap", op="sin")
    >>> composer.act("apply", mode="combine", op="*", operand="a")
    >>> composer.formula
    'sin(x^2) * a'
    """

    _esm = script("compose.js")
    _css = styles("compose.css")
    watches = PLOT_SETTINGS.union(
        SURFACE_SETTINGS, ("graph", "span", "ranges", "held_y_range", "float32_backend")
    )

    palette: Any = traitlets.List().tag(sync=True)
    shown: Any = traitlets.Dict().tag(sync=True)
    code = traitlets.Unicode(help="Always current, so that it outlives the kernel.").tag(sync=True)
    tab = traitlets.Unicode("Plot", help="The tab that the code opens.")

    _example = ""

    def refresh(self, changed: frozenset[str]) -> None:
        state = self.state
        if changed & {"graph", "overlays"}:
            self._spell = cache(spelling)  # a drag cannot wait for a trace or a source file
        if "graph" in changed:
            common = reserved_names()  # the special functions come after these
            functions = sorted(formulas.functions(), key=lambda f: f.name not in common)
            self.palette = [[sign, 2, sign, says] for sign, says in _OPERATORS.items()] + [
                [f.name, f.arity, f.usage, f.description] for f in functions
            ]
        example = GALLERY.get(self._example)
        self.shown = {
            "target": state.text[slice(*state.span)] if state.span else "",
            "overlays": [f.name for f in state.overlaid],
            "can_compose": state.bench_function.shader is None,
            "can_overlay": len(state.variables) == state.results == 1,
            "gallery": list(GALLERY),
            "note": example.note if example and example.formula == state.text else "",
        }
        self.code = python_code(state, self.tab, self._spell)

    def on_apply(self, mode: str, op: str, operand: str = "", first: bool = False) -> None:
        state = self.state
        if not state.text:
            raise formulas.FormulaError(
                f"{state.bench_function.name} cannot be written as a formula, so edit it in Python."
            )
        if state.selected is not None and state.span is None:
            raise formulas.FormulaError("The selected node is no part of the formula's text.")
        span = state.span or editable(state.text).statements[-1].value.span
        if mode == "combine":
            edited = formulas.combine(state.text, span, op, operand, first=first)
        else:
            edited = (formulas.swap if mode == "swap" else formulas.wrap)(state.text, span, op)
        state.load(edited.text)
        if state.text == edited.text:
            state.select_span((edited.start, edited.end))

    def on_example(self, name: str) -> None:
        self._example, example = name, GALLERY[name]
        self.state.start_over(example.formula, **example.settings)
        self.invalidate("span")

    def on_overlay(self, text: str) -> None:
        self.overlays = (*self.overlays, text)

    def on_remove(self, index: int) -> None:
        self.overlays = [each for n, each in enumerate(self.overlays) if n != index]

    @traitlets.observe("tab")
    def _tab_changed(self, change: Any) -> None:
        self.invalidate("span")
