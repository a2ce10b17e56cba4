"""The whole bench: every view of one state, laid out."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from os import PathLike
from typing import Any, cast

import traitlets
from matplotlib.figure import Figure

from workbench.views.fitting import FitResult
from workbench.views.function import Source
from workbench.views.shader.kernel_edits import edited_ops
from workbench.widgets.assets import script, styles
from workbench.widgets.bar import FormulaBar, Sliders
from workbench.widgets.base import StateWidget, View
from workbench.widgets.code import python_code
from workbench.widgets.comparison import CompareView
from workbench.widgets.compose import Composer
from workbench.widgets.derivatives import DerivativesView
from workbench.widgets.fit import FitView
from workbench.widgets.graph import GraphView
from workbench.widgets.plot import PlotView
from workbench.widgets.shader import ShaderView
from workbench.widgets.slot import Slot
from workbench.widgets.state.state import State
from workbench.widgets.surface import SurfaceView

_CONTROLS: dict[str, Callable[..., View]] = {
    "Formula": FormulaBar,
    "Derivatives": DerivativesView,
    "Sliders": Sliders,
    "Fit": FitView,
    "Compose": Composer,
}
_TABS: dict[str, Callable[..., View]] = {
    "Plot": PlotView,
    "Graph": GraphView,
    "Shader": ShaderView,
    "Compare": CompareView,
}


class Workbench(StateWidget):
    """A formula or a Python function, with sliders, its plot, graph, shader and comparison.

    `formula`, `backend`, `dtype`, `order`, `parameters`, `ranges`, `overlays`, `data`, `x_range`,
    `y_range`, `x_scale`, `y_scale`, `probe`, `taylor`, `difference_step`, `start`,
    `learning_rate` and `tab` are observable traits, and can be given by keyword.
    `error` is the message on show, and `function` is what is on the bench.

    >>> w = wb.Workbench("a sin(x) / x", order=2)
    >>> w.parameters = {"a": 3.0}
    >>> w.function(np.pi / 2)
    Tensor(1.9098593, dtype=float32)
    >>> w.error
    ''
    >>> w.close()
    """

    _esm = script("bench.js")
    _css = styles(
        *(
            "bench.css",
            "editor.css",
            "bar.css",
            "derivatives.css",
            "sliders.css",
            "fit.css",
            "compose.css",
            "plot.css",
        ),
        *("inspector.css", "graph.css", "shader.css", "comparison.css", "surface.css"),
    )

    tab = traitlets.Enum(list(_TABS), "Plot", help="The others compute nothing.").tag(sync=True)
    _plot_is_beneath = traitlets.Bool(False).tag(sync=True)

    def __init__(self, source: Source | State | None = None, **options: Any) -> None:
        self.parts: dict[str, View] = {}
        self._bind(source, options)
        self.tab = options.pop("tab", self.tab)
        for name, make in {**_CONTROLS, **_TABS, "Surface": SurfaceView}.items():
            self.parts[name] = make(
                self.state,
                slot=Slot(self, name),
                active=name in _CONTROLS,
                shows_status=name == "Formula",
            )
        mirrors = {k: t for v in self.parts.values() for k, t in v.slot.mirrors(v).items()}
        self.add_traits(**mirrors)
        self._copy_from_parts(mirrors)
        self._show_tab()
        super().__init__(**options)

    @property
    def views(self) -> dict[str, View]:
        """The view of each tab."""
        return {name: self.parts[name] for name in _TABS}

    def snapshot(self) -> Figure:
        """The plot as it stands, as a matplotlib figure.

        >>> wb.Workbench("x^2").snapshot().axes[0].get_title()
        'x^2'
        """
        return cast(Figure, self.views["Plot"].snapshot())

    def save_html(self, path: str | PathLike[str]) -> None:
        """Write the formula, the sliders, the live plot and its shader as one web page.

        The file is under 1 MB, and needs no kernel and no network.

        >>> import os, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     wb.Workbench("a sin(x)").save_html(f"{folder}/sine.html")
        ...     os.listdir(folder)
        ['sine.html']
        """
        cast(PlotView, self.views["Plot"]).save_html(path)

    def fit(self) -> FitResult:
        """Move the sliders to the least-squares fit of `data`, as one step to undo.

        >>> w = wb.Workbench("a x + b", data=([0, 1, 2], [1.0, 3.1, 4.9]))
        >>> round(w.fit().standard_errors["a"], 4), round(w.parameters["a"], 4)
        (0.0866, 1.95)
        """
        return cast(FitView, self.parts["Fit"]).fit()

    def code(self) -> str:
        """The Python that rebuilds this bench.

        >>> print(wb.Workbench("x^2", order=2).code())
        import workbench as wb
        <BLANKLINE>
        w = wb.Workbench(
            'x^2',
            backend='cpu',
            order=2,
            probe=(1.0,),
        )
        w
        """
        with self.state.changing():
            return python_code(self.state, self.tab) + "w\n"

    def _fallback_figure(self) -> Figure | None:
        surface = self.parts["Surface"].snapshot() if self.tab == "Plot" else None
        return surface or self.views[self.tab].snapshot()

    def _fallback_code(self) -> str:
        return self.code()

    def _shows_in_saved(self, key: str) -> bool:
        view, _, trait = key.partition(".")
        view = "Plot" if view == "Surface" else view
        return key in ("tab", "Compose.code") or (
            view == self.tab and super()._shows_in_saved(trait)
        )

    def set_state(self, sync_data: dict[str, Any]) -> None:
        """Take traits from the page. All that the views answer goes back as one message."""
        with self.hold_sync():
            with self.state.guard("tab"):
                super().set_state(sync_data)
            for view in self.parts.values():
                if share := view.slot.share(sync_data):
                    view.set_state(share)
            self._copy_from_parts(sync_data)  # a view may have refused a value

    def _copy_from_parts(self, keys: dict[str, Any]) -> None:
        for view in self.parts.values():
            for trait in view.slot.share(keys):
                view.slot.copy(view, trait)

    def _act_for_page(self, message: Mapping[str, Any]) -> None:
        self.parts[message["view"]]._act_for_page(message)

    def _after_batch(self, change: Any) -> None:
        if "graph" in change.new:
            self._show_tab()

    @traitlets.observe("tab")
    def _show_tab(self, change: Any = None) -> None:
        if self.parts:
            with self.state.changing():
                # Beneath an edited kernel, the plot shows what the edit does.
                self._plot_is_beneath = self.tab == "Shader" and bool(edited_ops())
                self.parts["Compose"].tab = self.tab
                for name, view in self.views.items():
                    view.active = name == self.tab or (name == "Plot" and self._plot_is_beneath)
                self.parts["Surface"].active = self.views["Plot"].active  # it stands beside it

    def _release(self) -> None:
        for part in self.parts.values():
            part.close()
        self.parts = {}
