"""The points at which a bench's function is compared: a row for each variable, the probe first."""

from collections.abc import Sequence

import numpy as np

from workbench.core.devices import Array
from workbench.core.dtypes import DType, finfo
from workbench.views.plot.ranges import Range

POINTS = 256  # even, so that a range that is even about 0 leaves 0 out
SEARCHED = 2_048  # four between any two powers of two in float32, on each side of 0
_STRIDES = (0.7548776662, 0.5698402910)  # they spread points evenly over a square or a cube
_WIDE = 100  # one end of a typed range is so many times the other


def _fractions(count: int) -> list[Array]:
    return [np.linspace(0, 1, count), *(np.arange(count) * stride % 1 for stride in _STRIDES)]


def spans_decades(ends: Range) -> bool:
    smaller, larger = sorted(map(abs, ends))
    return (ends[0] > 0 or ends[1] < 0) and larger > _WIDE * smaller


def spread_points(
    probe: Sequence[float], ranges: Sequence[Range], dtype: DType, is_log: bool = False
) -> Array:
    """With `is_log`, the first variable's are evenly spaced on a log axis."""
    rows = [
        [at, *(low + (high - low) * along)]
        for at, (low, high), along in zip(probe, ranges, _fractions(POINTS), strict=False)
    ]
    if is_log:
        rows[0][1:] = np.geomspace(*ranges[0], POINTS)
    with np.errstate(over="ignore"):
        return np.array(rows, dtype)


def every_magnitude(probe: Sequence[float], dtype: DType) -> Array:
    """From the least normal number to the greatest, of both signs, evenly in the exponent."""
    least, greatest = (np.log2(float(x)) for x in (finfo(dtype).smallest_normal, finfo(dtype).max))
    rows = []
    for at, along in zip(probe, _fractions(SEARCHED), strict=False):
        with np.errstate(over="ignore"):
            sizes = np.exp2(least + (greatest - least) * np.abs(2 * along - 1))
        rows.append([at, *np.copysign(np.fmin(sizes, float(finfo(dtype).max)), along - 0.5)])
    with np.errstate(over="ignore"):
        return np.array(rows, dtype)
