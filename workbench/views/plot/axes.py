"""An axis, linear or logarithmic. static/axes.js is its twin."""

import math
from typing import Any, NamedTuple

import numpy as np

from workbench.core.devices import Array
from workbench.views.plot import ranges
from workbench.views.plot.ranges import Range

_MOST_DECADES = 300


class Axis(NamedTuple):
    """A value's position is what the axis spaces evenly: the value, or its logarithm."""

    ends: Range
    scale: str = "linear"

    @property
    def is_log(self) -> bool:
        return self.scale == "log"

    def position(self, values: Any) -> Array:
        """NaN for a value that has no place on the axis."""
        values = np.asarray(values, np.float64)
        return np.log10(np.where(values > 0, values, np.nan)) if self.is_log else values

    def value(self, positions: Any) -> Array:
        positions = np.asarray(positions, np.float64)
        return 10.0 ** positions.clip(-_MOST_DECADES, _MOST_DECADES) if self.is_log else positions

    @property
    def span(self) -> Range:
        """The positions of the ends."""
        lo, hi = self.position(self.ends).tolist()
        return lo, hi

    @property
    def length(self) -> float:
        return self.span[1] - self.span[0]

    def spanning(self, span: Range) -> Range:
        """The ends that lie at these positions."""
        lo, hi = self.value(span).tolist()
        return lo, hi

    def fraction(self, values: Any) -> Array:
        """How far along the axis each value lies, from 0 to 1."""
        return (self.position(values) - self.span[0]) / self.length

    def stretch(self, values: Array) -> Array:
        """The derivative of `position`."""
        return 1 / (values * math.log(10)) if self.is_log else np.ones_like(values)

    def grid(self, most: int) -> Array:
        """At multiples of a power of two, which hold the integers, and stay put during a pan."""
        step = 2.0 ** math.ceil(math.log2(self.length / most))
        return self.value(ranges.multiples(step, (self.span[0] - step, self.span[1] + step)))

    def round_numbers(self, most: int) -> Array:
        lo, hi = self.ends
        if not self.is_log or self.length < 1:
            return ranges.multiples(ranges.round_step((hi - lo) / most), self.ends)
        decades = 10.0 ** np.arange(math.floor(self.span[0]), self.span[1])
        return np.outer(decades, range(1, 10) if 9 * len(decades) <= most else [1]).ravel()
