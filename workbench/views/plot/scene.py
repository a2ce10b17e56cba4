"""A plot as plain data. The live canvas and matplotlib both draw this."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from workbench.core.devices import Array
from workbench.core.dtypes import FLOAT32, FLOAT64, DType
from workbench.views.plot.axes import Axis
from workbench.views.plot.ranges import Range

Kind = Literal["curves", "parametric", "landscape", "vector field"]
Window = tuple[Range, Range]
DEFAULT_RATE = 0.05

# Okabe and Ito's colours. static/shared.css has them too, with lighter ones for dark themes.
SERIES = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
INK = -1  # in place of a series: the colour of text
DASHES: tuple[tuple[float, ...], ...] = ((), (4, 2), (1, 1.6), (5, 1.6, 1, 1.6), (2, 3))
_NO_POINTS = np.empty((0, 2))
_SAMPLES_KEPT = 24


class Settings(NamedTuple):
    """What may change from one frame to the next without compiling anything."""

    parameters: Mapping[str, float]
    x_range: Range
    y_range: Range | None = None
    probe: tuple[float, ...] = ()
    start: tuple[float, ...] | None = None
    learning_rate: float = DEFAULT_RATE
    aspect: float = 0.55  # height over width
    x_scale: str = "linear"
    y_scale: str = "linear"
    difference_step: float | None = None
    t_range: Range = (0.0, math.tau)
    home: Range = (-6.0, 6.0)  # the `x_range` that nobody chose, which a parametric curve ignores

    @property
    def scales(self) -> tuple[str, str]:
        return self.x_scale, self.y_scale

    @property
    def x_axis(self) -> Axis:
        return Axis(self.x_range, self.x_scale)

    def y_axis(self, ends: Range) -> Axis:
        return Axis(ends, self.y_scale)


class Polyline(NamedTuple):
    """Rows of x and y. A row of NaN lifts the pen. Without a label it has no legend entry."""

    points: Array = _NO_POINTS
    label: str = ""
    series: int = INK
    width: float = 2.0
    dash: tuple[float, ...] = ()
    opacity: float = 1.0
    readout: str = ""
    is_dots: bool = False  # a dot as wide as the line at each point, and no line


class Label(NamedTuple):
    x: float
    y: float
    text: str


class Mark(NamedTuple):
    """A point of note. An "undefined" one runs from `x` to `until`, and y may be NaN."""

    kind: Literal["kink", "jump", "pole", "nan", "undefined", "dot"]
    x: float
    y: float
    label: str = ""
    series: int = 0
    until: float | None = None
    fault: tuple[float, ...] | None = None  # a point at which the value or gradient is not finite
    is_nan: bool = False  # whether it is NaN there, and not infinite
    function: int = 0  # which of those that are drawn it belongs to


@dataclass
class Scene:
    x_range: Range
    y_range: Range
    axes: tuple[str, str]
    scales: tuple[str, str] = ("linear", "linear")
    kind: Kind = "curves"
    lines: list[Polyline] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    probe: tuple[float, float] | None = None
    # For two variables: rows from the bottom up, of ranks from 1 to 255, and 0 where undefined.
    shading: Array | None = None
    labels: list[Label] = field(default_factory=list)
    caption: str = ""
    # What the plot leaves out: with these settings, and whatever the settings are.
    notes: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    fitted: Window | None = None  # the window that suits the curves, unless one was given
    inset: Scene | None = None  # a smaller plot beneath
    # For each function, a few points and its results there: a page checks its shaders by them.
    samples: list[tuple[Array, Array]] = field(default_factory=list)

    @property
    def x_axis(self) -> Axis:
        return Axis(self.x_range, self.scales[0])

    @property
    def y_axis(self) -> Axis:
        return Axis(self.y_range, self.scales[1])

    def note_not_positive(self, names: Sequence[str]) -> None:
        if names:
            self.notes.append(f"A log axis leaves out where {' or '.join(names)} is 0 or negative.")

    def keep_samples(self, coordinates: Sequence[Array], rows: Array) -> None:
        kept = np.linspace(0, rows.shape[1] - 1, _SAMPLES_KEPT).astype(int)
        self.samples.append((np.array(np.broadcast_arrays(*coordinates))[:, kept], rows[:, kept]))


def fault_words(row: int, is_nan: bool) -> str:
    return f"The {('value', 'gradient')[row]} is {'NaN' if is_nan else 'infinite'}"


def number(value: float, dtype: DType = FLOAT32) -> str:
    digits = 10 if dtype == FLOAT64 else 5
    if math.isnan(value):
        return "NaN"
    text = "∞" if math.isinf(value) else f"{abs(value):.{digits}g}".replace("e+", "e")
    return f"−{text}" if value < 0 else text
