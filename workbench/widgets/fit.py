"""The row that appears with data: its count, the Fit button, and what the fit found."""

from __future__ import annotations

from typing import Any

import traitlets

from workbench.views.fitting import FitResult, fit
from workbench.views.plot.ranges import Range, round_step, slider_range
from workbench.views.reports import markup
from workbench.widgets.assets import script, styles
from workbench.widgets.base import View
from workbench.widgets.state.state import State

_SLIDER_RESOLUTION = 0.02  # a value this small beside its slider's length needs a shorter one


def _obstacle(state: State) -> str:
    """Why the bench cannot be fitted, if it cannot."""
    if state.data is None:
        return "There is no data to fit. Set it first, as in w.data = (x, y)."
    if len(state.variables) != 1 or state.results != 1:
        return "Fit takes a function of one variable, with one result."
    if not state.bench_function.uniforms(state.parameters):
        return "Fit needs a parameter to move, such as a and b in a x + b."
    return ""


def _ends(value: float, ends: Range) -> Range:
    lo, hi = ends
    suits = lo < value < hi and abs(value) >= _SLIDER_RESOLUTION * (hi - lo)
    if suits:
        return ends
    lo, hi = slider_range(value)
    reach = round_step(2 * abs(value)) if value else hi  # a power of ten may be 20 times the value
    return max(lo, -reach), min(hi, reach)


class FitView(View):
    """Fits the sliders to the bench's data. It shows nothing until there is some."""

    _esm = script("fit.js")
    _css = styles("fit.css")
    watches = frozenset({"data", "graph", "parameters"})

    shown: Any = traitlets.Dict().tag(sync=True)
    _last: tuple[object, FitResult] | None = None  # with the settings that it is true of

    def fit(self) -> FitResult:
        state = self.state
        with state.changing():
            if obstacle := _obstacle(state):
                raise ValueError(obstacle)
            with state.working("Fitting"):
                result = fit(state.bench_function, state.parameters, *state.data)
            found = result.parameters
            with state.one_step():
                state.ranges = {name: _ends(v, state.ranges[name]) for name, v in found.items()}
                state.parameters = found
            self._last = self._settings, result
            self.invalidate()
            return result

    @property
    def _settings(self) -> object:
        f = self.state.bench_function
        return f.function, f.keywords(self.state.parameters), self.state.data

    def refresh(self, changed: frozenset[str]) -> None:
        if (data := self.state.data) is None:
            self.shown = {}
            return
        settings, result = self._last or (None, None)
        self.shown = {
            "summary": data.summary,
            "obstacle": _obstacle(self.state),
            "report": markup.html(result.blocks()) if result and settings == self._settings else "",
        }

    def on_fit(self) -> None:
        self.fit()

    def on_clear(self) -> None:
        self.data = None
