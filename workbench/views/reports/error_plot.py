"""Each backend's error over the input, as HTML that takes its colours and width from the page."""

import math
from html import escape

import numpy as np
from matplotlib.ticker import MaxNLocator

from workbench.analysis.bound_graph import TOLERANCE, spread, worst
from workbench.core.devices import Array
from workbench.views.reports.comparison import ErrorCurves

_HEIGHT, _TOP, _BOTTOM = 154, 24, 134
_WRONG_ROW = 8  # wrong NaN and infinities stand above the scale
_MOST_DRAWN = 600
_LOPSIDED = 8  # the largest point is so many times the median
_MARKERS = "●■▲◆▼"  # so that the backends differ by more than colour


class _InputAxis:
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
        """From 0 at the left to 1 at the right."""
        low, high = map(self._scaled, self.ends)
        return (self._scaled(x) - low) / (high - low)

    def ticks(self) -> dict[float, str]:
        low, high = self.ends
        if self._is_log:
            locator = MaxNLocator(3 if low < 0 < high else 6, integer=True)
            powers = np.asarray(locator.tick_values(*self._decades))
            powers = powers[(self._decades[0] <= powers) & (powers <= self._decades[1])]
            ticks = {s * 10.0**n: f"{s * 10.0**n:.3g}" for s in (-1, 1) for n in powers}
        else:
            ticks = {x: f"{x:.7g}" for x in np.asarray(MaxNLocator(6).tick_values(low, high))}
        return {tick: text for tick, text in ticks.items() if low <= tick <= high}


def nearest(curves: ErrorCurves, across: float) -> int:
    """The index of the point that is drawn nearest to this fraction of the width."""
    return int(np.nanargmin(np.abs(_InputAxis(curves.x).across(curves.x) - across)))


def error_html(curves: ErrorCurves, probe: float | None = None) -> str:
    """The height of a mark is the logarithm of one more than its error."""
    axis = _InputAxis(curves.x)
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

    def rule(kind: str, error: float) -> str:
        return f'<line class="{kind}" x2="100%" y1="{height(error):.1f}" y2="{height(error):.1f}"/>'

    parts = [
        f'{rule("grid", level)}<text x="-8" y="{height(level):.1f}" text-anchor="end">{text}</text>'
        for level, text in levels.items()
    ]
    parts += [
        f'<text x="{axis.across(tick):.2%}" y="{_BOTTOM + 12}">{text.replace("-", "−")}</text>'
        for tick, text in axis.ticks().items()
    ]
    parts.append(rule("tolerance", TOLERANCE))
    if probe is not None and axis.ends[0] <= probe <= axis.ends[1]:
        at = f"{axis.across(probe):.2%}"
        parts.append(f'<line class="probe" x1="{at}" x2="{at}" y2="{_BOTTOM}"/>')
    title = escape(f"ULP over {curves.label}"[:30])
    legend = [f"<strong>{title}</strong>"]
    for index, (names, errors) in enumerate(curves.distinct().items()):
        marker, shown = _MARKERS[index % len(_MARKERS)], _worth_drawing(curves.x, errors)
        colour = f'style="color: var(--wb-series-{index})"'
        xs = " ".join(f"{x:.2%}" for x in axis.across(curves.x[shown]))
        ys = " ".join(f"{y:.1f}" for y in height(errors[shown]))
        parts.append(f'<text class="marks" {colour} x="{xs}" y="{ys}">{marker * shown.size}</text>')
        legend.append(f"<span><span {colour}>{marker}</span> {escape(names)}</span>")
    legend.append(f"<span>- - {TOLERANCE} ULP</span>")
    return (
        f'<div><div class="wb-series">{"".join(legend)}</div><svg height="{_HEIGHT}" role="img" '
        f'aria-label="Error of each backend in {title}">{"".join(parts)}</svg></div>'
    )


def _worth_drawing(x: Array, errors: Array) -> Array:
    """The worst points, and others spread over the input."""
    known = np.flatnonzero(~np.isnan(errors) & np.isfinite(x))
    return np.union1d(spread(known, _MOST_DRAWN), known[np.argsort(errors[known])[-20:]])
