"""The live plot."""

from __future__ import annotations

import time
import warnings
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import Any

import traitlets
from matplotlib.figure import Figure

from workbench.core.devices import get_backend
from workbench.core.formula_error import brief
from workbench.core.graph import Graph, Node
from workbench.views.function import BenchFunction
from workbench.views.plot.axes import Axis
from workbench.views.plot.figures import draw
from workbench.views.plot.frame import packed
from workbench.views.plot.plotter import Plotter
from workbench.views.plot.preview import preview
from workbench.views.plot.results import PlotPlan
from workbench.views.plot.scene import Scene, Settings, Window
from workbench.views.snapshots import render
from workbench.widgets.assets import script, styles
from workbench.widgets.base import View
from workbench.widgets.code import file_stem
from workbench.widgets.diagnosis import diagnose_at
from workbench.widgets.saved_page import saved_page
from workbench.widgets.state.store import describe
from workbench.widgets.state.traits import PLOT_SETTINGS

_SLOW_FRAME = 0.15  # seconds
_OUTGROWN = 3.0  # how many times too tall a curve gets before a slider rescales the axis


class PlotView(View):
    """A function with its derivatives, or its contours and gradient field, under a probe.

    >>> plot = wb.widgets.PlotView("x^3", order=2, probe=2.0)
    >>> [(line.label, line.readout) for line in plot.scene.lines]
    [('f', '8'), ('f′', '12'), ('f″', '12'), ('tangent', '')]
    """

    _esm = script("plot.js")
    _css = styles("plot.css")
    watches = PLOT_SETTINGS | {"graph", "selected"}

    frame: Any = traitlets.Dict().tag(sync=True)
    preview: Any = traitlets.Dict(help="What the page needs to draw a drag.").tag(sync=True)
    state_id = traitlets.Unicode().tag(sync=True)

    def __init__(self, source: Any = None, **options: Any) -> None:
        self.scene: Scene | None = None  # the last one that could be drawn
        self._plotter = Plotter(lambda label: self.state.working(label))
        self._aspect = Settings._field_defaults["aspect"]
        self._fitted: Window | None = None
        self._fitted_for: tuple[Any, ...] = ()
        self._zoomed: Window | None = None  # the last window that a gesture chose
        self._drawn: BenchFunction | None = None
        self._is_slow = False
        self._previewed: tuple[Any, ...] = ()
        super().__init__(source, **options)

    @traitlets.default("state_id")
    def _state_id(self) -> str:
        return self.state.id

    def snapshot(self) -> Figure:
        """The plot as it stands, as a matplotlib figure."""
        with self.state.changing():
            scene = self._scene(frozenset(self._stale))
            f = self.state.bench_function
            name = f.name if f.shader else self.state.text or f.name
            title = "" if self.state.overlaid else name
            values = [f"{name} = {value:g}" for name, value in self.state.parameters.items()]
            values += [] if self.state.dtype == "float32" else [self.state.dtype]
            return draw(scene, ",   ".join(filter(None, [title, *values])), aspect=self._aspect)

    def refresh(self, changed: frozenset[str]) -> None:
        state = self.state
        self._forget_zoom(changed)
        began = time.monotonic()
        # Announcing work costs two messages, which quick frames are spared.
        slow = self._is_slow or get_backend(state.backend).is_reference
        with state.working("Plotting") if slow else nullcontext():
            self.scene = self._scene(changed)
        self._is_slow = time.monotonic() - began > _SLOW_FRAME
        self.frame = self._frame(self.scene)
        # A function that decides with Python's `if` has no shader, whichever way it went.
        graph = state.bench_function if state.graph.reads_values else state.graph
        fixed = [state.parameters[name] for f in state.overlaid for name in f.fixed]
        order = max(self._order, 2) if state.taylor else self._order
        key = graph, state.overlaid, fixed, order, self._part(), state.data, state.home_range
        if key != self._previewed:
            self._previewed, self.preview = key, self._preview(order)
        is_held = self.scene.kind == "curves" and self.scene.fitted not in (None, self._fitted)
        state.held_y_range = self.scene.y_range if is_held else None

    @property
    def _plan(self) -> PlotPlan:
        return self._plotter.plan(self.state.bench_function, self.state.results)

    @property
    def _order(self) -> int:
        """A finite difference is always drawn beside the derivative."""
        return max(self.state.order, int(self.state.difference_step is not None))

    def _forget_zoom(self, changed: frozenset[str]) -> None:
        """Heights that were zoomed to for one function need not suit the next."""
        state, scene = self.state, self.scene
        before, self._drawn = self._drawn, state.bench_function
        if not (before and scene) or before.function == state.bench_function.function:
            return
        is_zoomed = self._zoomed == (state.x_range, state.y_range) and "y_range" not in changed
        if is_zoomed and len(state.variables) == 1:
            state.y_range = None
            if "parametric" in (scene.kind, self._plan.kind):  # where x is a result too
                state.x_range = None

    def _frame(self, scene: Scene) -> dict[str, Any]:
        state = self.state
        settings = {**self._settings()._asdict(), "order": state.order, "taylor": state.taylor}
        frame = {**packed(scene, settings, state.variables), "dtype": state.dtype}
        if state.dtype != "float32":
            where = f"in {state.dtype} on cpu"
            frame["caption"] = ", ".join(filter(None, [scene.caption, where]))
        return frame

    def _preview(self, order: int) -> dict[str, Any]:
        state = self.state
        at = state.parameters, state.probe
        try:
            made = preview(self._plan, state.overlaid, *at, order, self._part(), state.data)
        except ValueError as refusal:
            return {"reason": str(refusal)}
        except Exception as error:  # a user's function may raise anything; the kernel still draws
            return {"reason": describe(error)}
        return {**made, "home": state.home_range}

    def save_html(self, path: str | PathLike[str]) -> None:
        """Write the formula, the sliders, the plot and its shader as one web page."""
        page, warning = self._page()
        Path(path).write_bytes(page)
        if warning:
            warnings.warn(warning, stacklevel=3 if self.slot else 2)

    def _page(self) -> tuple[bytes, str]:
        """The page, and a warning if it will not move."""
        state = self.state
        with state.changing():
            frame = self._frame(self._scene(frozenset(self._stale)))
            # The second derivative too, if it fits, so that the page can show a Taylor polynomial.
            shaders = self._preview(max(state.order, 2))
            if "reason" in shaders:
                shaders = self._preview(self._order)
            reason = shaders.get("reason")
            warning = f"The saved page shows the plot but will not move. {reason}" if reason else ""
            return saved_page(state, frame, shaders), warning

    def _settings(self) -> Settings:
        own = {"aspect": self._aspect, "home": self.state.home_range}
        shared = {name: getattr(self.state, name) for name in Settings._fields if name not in own}
        return Settings(**shared, **own)

    def _scene(self, changed: frozenset[str]) -> Scene:
        state, settings = self.state, self._settings()
        functions = [state.bench_function, *state.overlaid]
        # An axis that followed a slider would hide what the slider does.
        key = functions, state.order, state.x_range, state.t_range, settings.scales, state.data
        is_held = key == self._fitted_for and "y_range" not in changed
        scene = self._plotter.scene(
            functions,
            settings,
            state.backend,
            state.order,
            results=state.results,
            taylor=state.taylor,
            part=self._part(),
            data=state.data,
        )
        if scene.fitted and is_held and self._fitted and not _outgrew(scene, self._fitted):
            scene.x_range, scene.y_range = self._fitted
        self._fitted, self._fitted_for = scene.fitted and (scene.x_range, scene.y_range), key
        return scene

    def _part(self) -> tuple[str, Graph, Node] | None:
        state, node = self.state, self.state.selected
        if node is None or node.shape or self._plan.kind == "parametric":
            return None
        if node in state.graph.outputs and (state.results == 1 or len(state.variables) == 1):
            return None  # it is on the plot already
        name = brief(state.text[slice(*state.span)]) if state.span else node.label
        return name, state.graph, node

    def on_steer(self, aspect: float | None = None, **settings: Any) -> None:
        super().on_steer(**settings)
        if settings.get("y_range"):
            self._zoomed = self.state.x_range, self.state.y_range
        if aspect is not None and aspect != self._aspect:
            self._aspect = min(max(float(aspect), 0.1), 10.0)
            if self._plan.kind != "curves":
                self._fitted = None
                self.invalidate("probe")

    def on_fit(self) -> None:
        self.state.y_range = None
        self._fitted = None
        self.invalidate("probe")

    def on_diagnose(self, point: list[float], function: int = 0) -> None:
        """`function` counts the results, and then the overlays."""
        index = function - self.state.results
        diagnose_at(self.state, point, self.state.overlaid[index] if index >= 0 else None)

    def on_save(self, kind: str) -> None:
        with self.state.working("Saving"):
            data, warning = self._page() if kind == "html" else (self._picture_file(kind), "")
            self.send({"file": f"{file_stem(self.state)}.{kind}"}, [data])
        if warning:
            self.state.blame(None, warning)

    def _picture_file(self, kind: str) -> bytes:
        return render(self.snapshot(), kind, dpi=200)

    def _release(self) -> None:
        super()._release()
        self._plotter, self.scene, self._previewed = Plotter(), None, ()
        self._drawn, self._fitted_for = None, ()


def _outgrew(scene: Scene, shown: Window) -> bool:
    """Whether the scene's own window lies far beyond the one on show."""

    def beyond(needed: Axis, held: Axis) -> bool:
        ends = [*needed.span, *held.span]
        return max(ends) - min(ends) > _OUTGROWN * held.length

    axes = scene.x_axis, scene.y_axis
    return any(beyond(a, a._replace(ends=ends)) for a, ends in zip(axes, shown, strict=True))
