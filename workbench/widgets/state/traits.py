"""The traits of the shared state that users set, and the values that each accepts."""

from __future__ import annotations

import math
import numbers
from typing import Any

import numpy as np
import traitlets
from traitlets import TraitError

from workbench.core import limits
from workbench.core.devices import get_backend
from workbench.core.dtypes import as_dtype
from workbench.core.graph import Node
from workbench.views.function import BenchFunction, Source, read_overlay
from workbench.views.plot.ranges import Range, checked_range
from workbench.views.surface.camera import checked_camera
from workbench.views.surface.shading import COLOURINGS
from workbench.widgets.state.data import DataPoints, data_points
from workbench.widgets.state.store import Store

DEFAULT_RANGE = (-6.0, 6.0)
DEFAULT_LOG_RANGE = (0.01, 100.0)
_ONE_TURN = (0.0, math.tau)
_MARGIN = 0.05  # of the data's extent, on each side
DTYPES = ("float32", "float64", "float16", "bfloat16")
SCALES = ("linear", "log")
OPTIONAL_SETTINGS = (
    *("dtype", "x_scale", "y_scale", "x_range", "y_range", "t_range"),
    *("taylor", "difference_step", "start", "learning_rate"),
)
PLOT_SETTINGS = frozenset({*OPTIONAL_SETTINGS, "data", "order", "overlays", "parameters", "probe"})
SURFACE_SETTINGS = ("camera", "colour_by")


class StateTraits(Store):
    """A value that does not fit raises and changes nothing. The formula alone may be wrong."""

    formula = traitlets.Unicode(help="The text in the bar, which may hold a typo.")
    backend = traitlets.Unicode("cpu")
    dtype: Any = traitlets.TraitType("float32", help="Any other is computed on cpu.")
    order = traitlets.Int(1, help="The highest derivative on the plot.")
    parameters: Any = traitlets.Dict(help="The value of each slider.")
    ranges: Any = traitlets.Dict(help="The ends of each slider.")
    overlays: Any = traitlets.TraitType((), help="More functions to draw on the same axes.")
    x_range: Any = traitlets.TraitType(DEFAULT_RANGE, help="None resets it.")
    y_range: Any = traitlets.Any(None, allow_none=True, help="None fits the range to the curves.")
    t_range: Any = traitlets.TraitType(_ONE_TURN, help="Of a parametric curve. None resets it.")
    x_scale = traitlets.Unicode("linear", help="On a log axis, the range is positive.")
    y_scale = traitlets.Unicode("linear")
    difference_step: Any = traitlets.Any(None, allow_none=True, help="A finite difference's h.")
    data: Any = traitlets.Any(None, allow_none=True, help="Points on the plot, as (x, y).")
    probe: Any = traitlets.TraitType((), help="The point under study: a number for each variable.")
    taylor = traitlets.Bool(False, help="Whether the probe shows its Taylor polynomial.")
    start: Any = traitlets.Any(None, allow_none=True, help="Where the optimisers set out from.")
    learning_rate = traitlets.Float(0.05)
    camera: Any = traitlets.Dict(help="Where it differs from the one that frames the surface.")
    colour_by = traitlets.Enum(COLOURINGS, "side", help="What the colours of a surface show.")
    selected: Any = traitlets.Instance(Node, allow_none=True)

    graph: Any = traitlets.Any(read_only=True, help="The function, traced on scalars.")
    held_y_range: Any = traitlets.Any(
        None, allow_none=True, help="A fitted y-range that the plot has kept while a slider moved."
    )
    float32_backend = traitlets.Unicode(
        "cpu", read_only=True, help="The backend that was chosen, which only float32 runs on."
    )

    bench_function: BenchFunction  # the last good function
    _loading = False  # whether traits are being set as part of a larger change

    @property
    def variables(self) -> tuple[str, ...]:
        return self.bench_function.variables

    @property
    def home_range(self) -> Range:
        """The `x_range` that None stands for. It holds the data, if there is any."""
        is_log = self.x_scale == "log"
        x = () if self.data is None else self.data.x[self.data.x > 0] if is_log else self.data.x
        if not len(x):
            return DEFAULT_LOG_RANGE if is_log else DEFAULT_RANGE
        lo, hi = float(np.min(x)), float(np.max(x))
        if is_log:
            factor = (hi / lo) ** _MARGIN if lo < hi else 10.0
            return lo / factor, hi * factor
        margin = _MARGIN * (hi - lo) or abs(lo) or 1.0
        return lo - margin, hi + margin

    @traitlets.validate("backend")
    def _valid_backend(self, proposal: Any) -> str:
        get_backend(proposal.value).require()
        if not self._loading:
            self.set_trait("float32_backend", proposal.value)
        return proposal.value if self.dtype == "float32" else "cpu"

    @traitlets.validate("dtype")
    def _valid_dtype(self, proposal: Any) -> str:
        given = proposal.value
        is_dtype = isinstance(given, type | np.dtype)
        return _one_of(DTYPES, as_dtype(given).name if is_dtype else given, "dtype")

    @traitlets.validate("x_scale", "y_scale")
    def _valid_scale(self, proposal: Any) -> str:
        return _one_of(SCALES, proposal.value, proposal.trait.name)

    @traitlets.validate("difference_step")
    def _valid_step(self, proposal: Any) -> float:
        if (step := _number(proposal.value, "The step")) <= 0:
            raise TraitError(f"The step of a finite difference must be positive, not {step:g}.")
        return step

    @traitlets.validate("data")
    def _valid_data(self, proposal: Any) -> DataPoints:
        return data_points(proposal.value)

    @traitlets.validate("order")
    def _valid_order(self, proposal: Any) -> int:
        limits.check_order(proposal.value)
        return proposal.value

    @traitlets.validate("parameters", "ranges")
    def _valid_sliders(self, proposal: Any) -> dict[str, Any]:
        if self._loading:
            return proposal.value
        if unknown := [name for name in proposal.value if name not in self.parameters]:
            has = ", ".join(self.parameters) or "none"
            raise TraitError(f"There is no parameter {unknown[0]!r}. The bench has {has}.")
        check = checked_range if proposal.trait.name == "ranges" else _number
        given = {name: check(value, name) for name, value in proposal.value.items()}
        return {**getattr(self, proposal.trait.name), **given}

    @traitlets.validate("overlays")
    def _valid_overlays(self, proposal: Any) -> tuple[Source, ...]:
        given = proposal.value or ()
        overlays = (given,) if isinstance(given, str) or callable(given) else tuple(given)
        limits.check("The number of overlays", len(overlays), limits.PLOT_OVERLAYS)
        for f in map(read_overlay, overlays):
            if len(f.variables) != 1:
                raise TraitError(f"An overlay has one variable, but {f.name} has more.")
            if len(f.trace([1.0], {}).outputs) != 1:
                raise TraitError(f"An overlay has one result, but {f.name} has more.")
        return overlays

    @traitlets.validate("x_range", "y_range")
    def _valid_range(self, proposal: Any) -> Range:
        if proposal.value is None:
            return self.home_range
        name = proposal.trait.name
        lo, hi = checked_range(proposal.value, name)
        scale = self.x_scale if name == "x_range" else self.y_scale
        if scale == "log" and lo <= 0 and not self._loading:
            raise TraitError(f"On a log axis, the {name} must start above 0, not at {lo:g}.")
        return lo, hi

    @traitlets.validate("t_range")
    def _valid_t_range(self, proposal: Any) -> Range:
        return _ONE_TURN if proposal.value is None else checked_range(proposal.value, "t")

    @traitlets.validate("probe", "start")
    def _valid_point(self, proposal: Any) -> tuple[float, ...]:
        name, point = proposal.trait.name, proposal.value
        if self._loading:
            return point
        point = tuple(point) if hasattr(point, "__len__") else (point,)
        wanted = self.variables[:2] if name == "start" else self.variables
        if len(point) != len(wanted):
            raise TraitError(f"The {name} needs one number for each of {', '.join(wanted)}.")
        return tuple(_number(value, f"The {name}") for value in point)

    @traitlets.validate("learning_rate")
    def _valid_rate(self, proposal: Any) -> float:
        if not 0 < proposal.value < math.inf:
            raise TraitError(f"The learning rate must be positive, not {proposal.value:g}.")
        return proposal.value

    @traitlets.validate("camera")
    def _valid_camera(self, proposal: Any) -> dict[str, Any]:
        return checked_camera(proposal.value)

    @traitlets.validate("selected")
    def _valid_node(self, proposal: Any) -> Node | None:
        if proposal.value is not None and proposal.value not in self.graph.nodes:
            raise TraitError("Only a node of the bench's own graph can be selected.")
        return proposal.value


def _one_of(choices: tuple[str, ...], value: Any, name: str) -> str:
    if value not in choices:
        listed = f"{', '.join(map(repr, choices[:-1]))} or {choices[-1]!r}"
        raise TraitError(f"The {name} must be {listed}, not {value!r}.")
    return str(value)


def _number(value: Any, name: str) -> float:
    is_scalar = isinstance(value, numbers.Real) or getattr(value, "shape", None) == ()
    if not is_scalar or not abs(float(value)) <= 3.4e38:
        raise TraitError(f"{name} must be a finite float32 number, not {value!r}.")
    return float(value)
