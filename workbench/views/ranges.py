"""The ranges of axes and sliders."""

from __future__ import annotations

import math
from typing import Any

Range = tuple[float, float]
_LARGEST = 3.4e38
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
