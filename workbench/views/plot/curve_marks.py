"""A sampled curve, and the marks at its poles, jumps, kinks and NaNs."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from workbench.core.devices import Array
from workbench.core.dtypes import finfo
from workbench.core.limits import PLOT_DECISIONS
from workbench.views.plot import ranges
from workbench.views.plot.axes import Axis
from workbench.views.plot.discontinuities import (
    Break,
    cut,
    find_breaks,
    is_kink,
    runs,
    with_log_breaks,
)
from workbench.views.plot.sampling import Sampler
from workbench.views.plot.scene import Mark, Settings, fault_words, number

_MOST_MARKS = 40
_ROUND_NUMBERS = 70


class SampledCurve(NamedTuple):
    x: Array
    rows: Array
    breaks: list[Break]
    kinks: list[float]
    spare_x: Array  # places off the grid; the probe comes first
    spare: Array
    endless: set[float]  # where a Python loop was given up

    def breaks_of(self, row: int, kind: str) -> list[Break]:
        return [at for at in self.breaks if at.row == row and at.kind == kind]

    def curve(self, row: int) -> Array:
        return cut(self.x, self.rows[row], [at for at in self.breaks if at.row == row])

    def extent(self, row: int, axis: Axis) -> ranges.Range | None:
        """In positions on the y-axis."""
        y = self.rows[row]
        has_hole = any(first == last for first, last in runs(~np.isfinite(y)))
        singular = bool(self.breaks_of(row, "pole") or np.isinf(y).any() or (has_hole and row))
        return ranges.extent(axis.position(y), singular, trimmed=0.25 if row else 0.1)

    def step(self, place: float) -> float:
        """The grid's spacing there."""
        after = int(np.clip(np.searchsorted(self.x, place), 1, len(self.x) - 1))
        return float(self.x[after] - self.x[after - 1])


def sample_curve(sampler: Sampler, settings: Settings, x: Array) -> SampledCurve:
    values = list(settings.parameters.values())[:8]
    usual = [*values, *(-v for v in values), *settings.x_axis.round_numbers(_ROUND_NUMBERS)]
    spare_x = np.array([*(settings.probe or x[:1]), *usual])
    rows, spare = np.split(sampler(settings.parameters, np.append(x, spare_x)), [len(x)], axis=1)
    endless = set(spare_x[np.isin(sampler.rounded(spare_x), list(sampler.endless))].tolist())
    endless.update(x[np.isin(sampler.rounded(x), list(sampler.endless))].tolist())

    fine = sampler.at_least_float32
    sample = partial(fine, settings.parameters)
    fine_rows = rows if fine is sampler else sample(x)
    breaks = find_breaks(sample, x, fine_rows)
    if settings.y_scale == "log":
        breaks = with_log_breaks(breaks, sample, x, fine_rows)
    jumps = [at for at in breaks if at.row == 1 and at.kind == "jump"]
    kinks = [at.x for at in jumps if is_kink(x, fine_rows, at, fine.function.dtype)]
    if len(rows) > 1 and "log" in settings.scales:
        kinks += _log_kinks(fine, settings, x, fine_rows)
    if fine is not sampler:
        breaks = [_widened(at, sampler, settings) for at in breaks]
    return SampledCurve(x, rows, breaks, kinks, spare_x, spare, endless)


def _log_kinks(sampler: Sampler, settings: Settings, x: Array, rows: Array) -> list[float]:
    """Kinks in the curve as log axes draw it, whose jump in f′ may be tiny beside the rest."""
    across, up = settings.x_axis, settings.y_axis((1.0, 10.0))

    def drawn(x: Array, rows: Array) -> Array:
        with np.errstate(all="ignore"):
            slope = rows[1] * up.stretch(rows[0]) / across.stretch(x)
        return np.array([up.position(rows[0]), slope])

    def closer(positions: Array) -> Array:
        x = across.value(positions)
        return drawn(x, sampler(settings.parameters, x))[1:]

    positions, curve, dtype = across.position(x), drawn(x, rows), sampler.function.dtype
    jumps = [at for at in find_breaks(closer, positions, curve[1:]) if at.kind == "jump"]
    return [float(across.value(at.x)) for at in jumps if is_kink(positions, curve, at, dtype)]


def _widened(at: Break, sampler: Sampler, settings: Settings) -> Break:
    """A break that was found in float32, with ends that a half cannot round across it."""
    margin = 2 * float(finfo(sampler.function.dtype).eps) * abs(at.x)
    x = np.array([at.left[0] - margin, at.right[0] + margin])
    left, right = zip(x.tolist(), sampler(settings.parameters, x)[at.row].tolist(), strict=True)
    return at._replace(left=left, right=right)


def curve_marks(curve: SampledCurve, name: str, x_range: ranges.Range, series: int) -> list[Mark]:
    """At most one mark at a place: a pole before a NaN, a NaN before a jump or a kink."""
    finite = np.isfinite(curve.rows[0])
    faults = _faults(curve, name)
    marks = [mark for mark in faults if mark.kind == "undefined"]

    def offer(mark: Mark) -> None:
        taken, near = (m.x for m in marks if m.kind != "undefined"), 3 * curve.step(mark.x)
        if x_range[0] <= mark.x <= x_range[1] and all(abs(mark.x - x) > near for x in taken):
            marks.append(mark)

    def place(x: float) -> str:
        return f"{name} = {number(round(x, 1 - math.floor(math.log10(curve.step(x)))))}"

    for at in curve.breaks_of(0, "pole"):
        fault = next((m.fault for m in faults if abs(m.x - at.x) <= curve.step(at.x)), None)
        offer(Mark("pole", at.x, math.nan, f"Pole at {place(at.x)}", series, fault=fault))
    for mark in faults:
        if mark.kind == "nan":
            offer(mark)
    for at in curve.breaks_of(0, "jump"):
        offer(Mark("jump", at.x, at.right[1], f"Jump at {place(at.x)}", series))
    for x in curve.kinks if finite.any() else ():
        y = float(np.interp(x, curve.x[finite], curve.rows[0, finite]))
        offer(Mark("kink", x, y, f"Kink at {place(x)}", series))
    return marks[:_MOST_MARKS]


def _faults(curve: SampledCurve, name: str) -> list[Mark]:
    """Marks where the value, or else the gradient, is NaN or infinite."""
    if np.isfinite(curve.rows[:2]).all() and np.isfinite(curve.spare[:2]).all():
        return []
    x, first_seen = np.unique(np.concatenate([curve.x, curve.spare_x]), return_index=True)
    rows = np.concatenate([curve.rows, curve.spare], axis=1)[:2, first_seen]
    inside = (curve.x[0] <= x) & (x <= curve.x[-1])
    x, rows = x[inside], rows[:, inside]
    good = np.isfinite(rows)
    marks = []
    for row, bad in enumerate([~good[0], good[0] & ~good[-1]]):
        for first, last in runs(bad)[:_MOST_MARKS]:
            middle = (first + last) // 2
            is_nan = bool(np.isnan(rows[row, middle]))
            what, fault = fault_words(row, is_nan), (float(x[middle]),)
            if fault[0] in curve.endless:
                what = f"A loop does not end in {PLOT_DECISIONS} tests"
            if x[last] - x[first] >= curve.step(x[first]):
                ends = float(x[first]), float(x[last])
                where = [f"from {name} = {number(ends[0])}"] if first else []
                if last < len(x) - 1:
                    where.append(f"{'to' if first else 'up to'} {name} = {number(ends[1])}")
                label = f"{what} {' '.join(where) or 'here'}"
                marks.append(
                    Mark("undefined", ends[0], math.nan, label, row, ends[1], fault, is_nan)
                )
                continue
            beside = rows[0, max(first - 1, 0) : last + 2]
            beside = beside[np.isfinite(beside)]
            y = rows[0, middle] if row else beside.mean() if len(beside) else math.nan
            label = f"{what} at {name} = {number(fault[0])}"
            marks.append(Mark("nan", fault[0], float(y), label, row, fault=fault, is_nan=is_nan))
    return marks
