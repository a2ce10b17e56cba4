"""The ranges of axes and sliders."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from workbench.core.devices import Array

Range = tuple[float, float]
_LARGEST = 3.4e38
_LARGEST_FITTED = 1e300  # float64 has room for margins around this
_SLIDER = (-5.0, 5.0)


def checked_range(ends: Any, name: str) -> Range:
    try:
        lo, hi = map(float, ends)
    except (TypeError, ValueError):
        raise ValueError(f"The range of {name} must be two numbers, not {ends!r}.") from None
    if not -_LARGEST <= lo < hi <= _LARGEST:
        raise ValueError(
            f"The range of {name} must run from a finite number to a larger one, "
            f"not from {lo:g} to {hi:g}."
        )
    return lo, hi


def slider_range(value: float, ends: Range | None = None) -> Range:
    """The ends that a slider has, widened to hold `value`, or else ends that suit it."""
    if ends is not None:
        return min(ends[0], value), max(ends[1], value)
    if isinstance(value, int):
        return min(0, 2 * value), max(10, 2 * value)
    if value == 0 or 0.1 <= abs(value) <= _SLIDER[1]:
        return _SLIDER
    far = min(10.0 ** math.ceil(math.log10(2 * abs(value))), _LARGEST)
    return (0.0, far) if value > 0 else (-far, 0.0)


def round_step(least: float) -> float:
    """The smallest of 1, 2 or 5 times a power of ten that is at least this."""
    unit = 10.0 ** math.floor(math.log10(least))
    return next(unit * m for m in (1, 2, 5, 10) if unit * m >= least)


def multiples(step: float, ends: Range) -> Array:
    """The multiples of `step` between the ends."""
    first = math.ceil(ends[0] / step)
    return (float(first) + np.arange(max(math.floor(ends[1] / step) - first + 1, 0))) * step


def extent(y: Array, singular: bool, trimmed: float = 0.1) -> Range | None:
    """The heights worth showing. Near a singularity, the bulk of the curve decides."""
    values = np.sort(y[np.isfinite(y)]).clip(-_LARGEST_FITTED, _LARGEST_FITTED)
    if not len(values):
        return None
    lo, hi = float(values[0]), float(values[-1])
    if singular:
        outliers = int(len(values) * trimmed)
        low, high = float(values[outliers]), float(values[-1 - outliers])
        reach = high - low or max(abs(high), 1.0)
        lo, hi = max(lo, low - reach), min(hi, high + reach)
    return lo, hi


def fit(values: Sequence[Range | None], derivatives: Sequence[Range | None]) -> Range:
    """A y-range that holds the functions, and their derivatives unless these would dwarf them."""
    lo, hi = _union(values) or _union(derivatives) or (-1.0, 1.0)
    if others := _union(derivatives):
        reach = 1.5 * max(hi - lo, abs(lo), abs(hi)) or math.inf
        lo, hi = max(min(lo, others[0]), lo - reach), min(max(hi, others[1]), hi + reach)
    if hi - lo <= 1e-6 * max(abs(lo), abs(hi)):
        lo, hi = lo - (abs(lo) or 1.0), hi + (abs(hi) or 1.0)
    margin = 0.12 * (hi - lo)
    return lo - margin, hi + margin


def _union(ranges: Sequence[Range | None]) -> Range | None:
    known = [ends for ends in ranges if ends is not None]
    return (min(lo for lo, _ in known), max(hi for _, hi in known)) if known else None
