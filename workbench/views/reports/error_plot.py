"""Each backend's error over the input, as SVG that takes its colours from the page."""

import math
from html import escape

import numpy as np
from matplotlib.ticker import MaxNLocator

from workbench.analysis.bound_graph import TOLERANCE, spread, worst
from workbench.core.devices import Array
from workbench.views.reports.comparison import ErrorCurves

WIDTH, _HEIGHT = 760, 176
_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 745, 46, 156
_WRONG_ROW = 32  # wrong NaN and infinities stand above the scale
_MOST_DRAWN = 600
_LOPSIDED = 8  # the largest point is so many times the median
# Shapes, so that the backends differ by more than colour.
_MARKERS = (
    "m-2.2 0a2.2 2.2 0 1 0 4.4 0a2.2 2.2 0 1 0 -4.4 0",
    "m-2 -2h4v4h-4z",
    "m0 -2.8l2.6 4.6h-5.2z",
    "m0 -2.8l2.8 2.8l-2.8 2.8l-2.8 -2.8z",
    "m0 2.8l2.6 -4.6h-5.2z",
)


class _Axis:
    """Linear, unless the points span decades. Then it is logarithmic on each side of 0."""

    def __init__(self, x: Array) -> None:
        known = x[np.isfinite(x)]
        low, high = (float(known.min()), float(known.max())) if known.size else (0.0, 0.0)
        self.ends = (low, high) if low < high else (low - 1 - abs(low), high + 1 + abs(high))
        sizes = np.sort(np.abs(known[known != 0]))
        self._is_log = bool(sizes.size) and sizes[sizes.size // 2] < sizes[-1] / _LOPSIDED
        self._decades = np.log10(sizes[[0, -1]]) if self._is_log else np.zeros(2)

    def _scaled(self, x: Array | float) -> Array:
        x = np.asarray(x, float)
        if not self._is_log:
            return x
        least, greatest = self._decades
        with np.errstate(divide="ignore"):
            above = np.maximum(np.log10(np.abs(x)) - least, 0)
        return np.sign(x) * (above + (greatest - least) / 20)  # the gap keeps the sides apart

    def across(self, x: Array | float) -> Array:
        low, high = map(self._scaled, self.ends)
        return _LEFT + (_RIGHT - _LEFT) * (self._scaled(x) - low) / (high - low)

    def ticks(self) -> list[float]:
        low, high = self.ends
        if self._is_log:
            locator = MaxNLocator(4 if low < 0 < high else 7, integer=True)
            powers = np.asarray(locator.tick_values(*self._decades))
            sizes = [10.0**n for n in powers if self._decades[0] <= n <= self._decades[1]]
            ticks = [sign * size for sign in (-1, 1) for size in sizes]
        else:
            ticks = [*np.asarray(MaxNLocator(7).tick_values(low, high))]
        return [tick for tick in ticks if low <= tick <= high]


def nearest(curves: ErrorCurves, across: float) -> int:
    """The index of the point that is drawn nearest to this place along the picture."""
    return int(np.nanargmin(np.abs(_Axis(curves.x).across(curves.x) - across)))


def error_svg(curves: ErrorCurves, probe: float | None = None) -> str:
    """The height of a mark is the logarithm of one more than its error."""
    axis = _Axis(curves.x)
    largest = max([TOLERANCE, *(worst(e[np.isfinite(e)]) for e in curves.errors.values())])
    decades = math.ceil(math.log10(1 + largest))

    def height(error: Array | float) -> Array:
        scaled = _BOTTOM - (_BOTTOM - _TOP) * np.log10(1 + np.asarray(error, float)) / decades
        return np.where(np.isinf(error), _WRONG_ROW, scaled)

    levels = {0.0: "0"} | {
        10.0**n: f"{10**n:,}" if n < 4 else f"1e{n}"
        for n in range(decades, 0, -math.ceil(decades / 4))
    }
    if any(np.isinf(errors).any() for errors in curves.errors.values()):
        levels[math.inf] = "NaN, inf"
    parts = [
        f'<path class="grid" d="M{_LEFT} {height(level):.1f}H{_RIGHT}"/>'
        f'<text x="{_LEFT - 8}" y="{height(level) + 4:.1f}" text-anchor="end">{text}</text>'
        for level, text in levels.items()
    ]
    parts += [
        f'<text x="{axis.across(tick):.1f}" y="{_BOTTOM + 16}" text-anchor="middle">'
        f"{f'{tick:.7g}'.replace('-', '−')}</text>"
        for tick in axis.ticks()
    ]
    parts.append(f'<path class="tolerance" d="M{_LEFT} {height(TOLERANCE):.1f}H{_RIGHT}"/>')
    if probe is not None and axis.ends[0] <= probe <= axis.ends[1]:
        at = axis.across(probe)
        parts.append(f'<path class="probe" d="M{at:.1f} {_WRONG_ROW - 6}V{_BOTTOM}"/>')
    title = f"ULP over {curves.label}"[:30]
    parts.append(f'<text class="caption" x="2" y="13">{escape(title)}</text>')
    left = 30 + 6.5 * len(title)
    for index, (names, errors) in enumerate(curves.distinct().items()):
        marker, shown = _MARKERS[index % len(_MARKERS)], _worth_drawing(curves.x, errors)
        places = zip(axis.across(curves.x[shown]), height(errors[shown]), strict=True)
        marks = "".join(f"M{x:.1f} {y:.1f}{marker}" for x, y in [(left, 9), *places])
        parts.append(f'<path class="marks" style="fill: var(--wb-series-{index})" d="{marks}"/>')
        parts.append(f'<text x="{left + 8:.1f}" y="13">{escape(names)}</text>')
        left += 26 + 5.8 * len(names)
    parts.append(f'<text x="{_RIGHT}" y="13" text-anchor="end">- - {TOLERANCE} ULP</text>')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {_HEIGHT}" role="img" '
        f'aria-label="Error of each backend in {escape(title)}">{"".join(parts)}</svg>'
    )


def _worth_drawing(x: Array, errors: Array) -> Array:
    """The worst points, and others spread over the input."""
    known = np.flatnonzero(~np.isnan(errors) & np.isfinite(x))
    return np.union1d(spread(known, _MOST_DRAWN), known[np.argsort(errors[known])[-20:]])
