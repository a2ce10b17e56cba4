"""The curve that a function with two results traces, with its velocity at the probe."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from workbench.core.devices import Array
from workbench.core.limits import CURVE_POINTS
from workbench.views.plot import data_points, ranges
from workbench.views.plot.arrows import arrow_strokes
from workbench.views.plot.axes import Axis
from workbench.views.plot.discontinuities import find_breaks
from workbench.views.plot.sampling import Sampler
from workbench.views.plot.scene import Mark, Polyline, Scene, Settings, Window, fault_words, number

_POINTS = 2 * CURVE_POINTS - 1  # with the probe, two batches
_HEAD = 0.012  # of the plot's width
_LONGEST = 1.25  # an arrow, over the curve's size
STYLES = [
    Polyline(label="curve", series=0, width=2.8),
    Polyline(label="velocity", series=1, width=2.2),
    Polyline(label="acceleration", series=2, width=2.2),
]


def parametric_scene(
    samplers: Sequence[Sampler], settings: Settings, data: Array | None = None
) -> Scene:
    """The first line's points are evenly spaced in t, by which a page finds the t of a pixel."""
    t = np.append(np.linspace(*settings.t_range, _POINTS), settings.probe or settings.t_range[0])
    both = [sampler(settings.parameters, t) for sampler in samplers]
    rows = np.stack(both, axis=-1)  # by order, t and coordinate
    curve, has_pole = _parted(samplers, settings, t[:-1], rows[0, :-1])

    has_pole |= bool(np.isinf(rows[0]).any())
    extents = [ranges.extent(values, has_pole) or (0.0, 0.0) for values in curve.T]
    size = max(hi - lo for lo, hi in extents)
    factors = [_arrow_factor(vectors[:-1], size, has_pole) for vectors in rows[1:]]
    with np.errstate(all="ignore"):
        arrows = [factor * v[:-1] for factor, v in zip(factors, rows[1:], strict=True)]
        # Where the speed has no bound, as for sqrt(t), its arrows would leave the curve no room.
        tips = [(curve + each)[np.hypot(*each.T) <= _LONGEST * size] for each in arrows]
    held = [curve, *([] if has_pole else tips), *([] if data is None else [data])]
    window = _window(np.concatenate(held), has_pole, settings)
    scene = Scene(*window, ("x", "y"), settings.scales, kind="parametric")
    scene.fitted = None if settings.y_range else window
    for each in both:
        scene.keep_samples([t], each)

    dtype, here = samplers[0].function.dtype, rows[0, -1]
    readouts = [f"({number(x, dtype)}, {number(y, dtype)})" for x, y in rows[:, -1]]
    scene.lines.append(STYLES[0]._replace(points=curve))
    if settings.probe:
        scene.probe = float(here[0]), float(here[1])
        scene.lines[0] = scene.lines[0]._replace(readout=readouts[0])
        for order, factor in enumerate(factors, 1):
            label = STYLES[order].label + ("" if factor == 1 else f" (drawn × {number(factor)})")
            arrow = _arrow(scene, here, factor * rows[order, -1], settings.aspect)
            line = STYLES[order]._replace(points=arrow, label=label, readout=readouts[order])
            scene.lines.append(line)
    logs = zip(scene.axes, scene.scales, curve.T, strict=True)
    scene.note_not_positive([n for n, scale, v in logs if scale == "log" and (v <= 0).any()])
    scene.marks += _faults(t, rows, samplers[0].function.variables[0])
    if data is not None:
        data_points.add_data(scene, data)
    return scene


def _parted(
    samplers: Sequence[Sampler], settings: Settings, t: Array, points: Array
) -> tuple[Array, bool]:
    """The points with the pen lifted at each jump and pole, and whether there is a pole."""
    curve, has_pole = np.where(np.isfinite(points), points, np.nan), False
    for sampler, values in zip(samplers, points.T, strict=True):
        sample = partial(sampler.at_least_float32.values_only, settings.parameters)
        rows = values[None] if sampler.at_least_float32 is sampler else sample(t)
        for at in find_breaks(sample, t, rows):
            if at.kind != "edge":
                curve[round(float(np.interp(at.x, t, np.arange(len(t)))))] = np.nan
                has_pole |= at.kind == "pole"
    curve[np.isnan(curve).any(axis=1)] = np.nan
    return curve, has_pole


def _arrow_factor(vectors: Array, size: float, has_pole: bool) -> float:
    """1, unless arrows at their true length would dwarf the curve, or be lost on it."""
    lengths = np.sort(np.hypot(*vectors.T))
    lengths = lengths[np.isfinite(lengths)]
    usual = float(lengths[int(len(lengths) * (0.5 if has_pole else 0.9))]) if len(lengths) else 0
    if not usual or not size or 0.05 <= usual / size <= _LONGEST:
        return 1.0
    return ranges.round_step(0.25 * size / usual)


def _window(points: Array, has_pole: bool, settings: Settings) -> Window:
    """What is not given is fitted, with one scale for both axes."""
    if settings.y_range:
        return settings.x_range, settings.y_range
    axes = settings.x_axis, settings.y_axis((1.0, 10.0))
    across, up = (
        ranges.fit([ranges.extent(axis.position(values), has_pole)], [])
        for axis, values in zip(axes, points.T, strict=True)
    )
    is_given = settings.x_range != settings.home
    across = axes[0].span if is_given else across
    if settings.x_scale == settings.y_scale:
        width = max(across[1] - across[0], 0 if is_given else (up[1] - up[0]) / settings.aspect)
        across, up = _centred(across, width), _centred(up, width * settings.aspect)
    return settings.x_range if is_given else axes[0].spanning(across), axes[1].spanning(up)


def _centred(span: ranges.Range, length: float) -> ranges.Range:
    return (span[0] + span[1] - length) / 2, (span[0] + span[1] + length) / 2


def _arrow(scene: Scene, tail: Array, vector: Array, aspect: float) -> Array:
    axes: tuple[Axis, Axis] = scene.x_axis, scene.y_axis
    with np.errstate(all="ignore"):
        along = np.array([[axes[n].stretch(tail[n]) * vector[n] for n in (0, 1)]])
        along *= [1 / axes[0].length, aspect / axes[1].length]
        head = min(_HEAD / np.hypot(*along[0]), 0.5)
    return arrow_strokes(axes, aspect, tail[None], along, head)


def _faults(t: Array, rows: Array, name: str) -> list[Mark]:
    """One mark for a bad value and one for a bad velocity, each at the middle one of its kind."""
    good = np.isfinite(rows[:2, :, 0]) & np.isfinite(rows[:2, :, 1])
    marks = []
    for row, bad in enumerate([~good[0], good[0] & ~good[-1]]):
        if bad.any():
            index = np.flatnonzero(bad)[int(bad.sum()) // 2]
            is_nan = bool(np.isnan(rows[row, index]).any())
            label = f"{fault_words(row, is_nan)} at {name} = {number(t[index])}"
            x, y = rows[0, index].tolist() if row else (math.nan, math.nan)
            marks.append(Mark("nan", x, y, label, row, fault=(float(t[index]),), is_nan=is_nan))
    return marks
