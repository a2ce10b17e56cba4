"""The plot of a function of one variable: its derivatives, its odd points, and the probe."""

import math
import re
from collections.abc import Sequence

import numpy as np

from workbench.core.devices import Array
from workbench.core.formula_error import brief
from workbench.core.limits import CURVE_POINTS
from workbench.views.plot import data_points, differences, ranges
from workbench.views.plot.curve_marks import SampledCurve, curve_marks, sample_curve
from workbench.views.plot.discontinuities import cut
from workbench.views.plot.sampling import Sampler
from workbench.views.plot.scene import DASHES, INK, SERIES, Mark, Polyline, Scene, Settings, number

_SPARE_POINTS = 100  # of a batch: for the probe, and for round numbers that the grid misses
_PRIMES = ("", "′", "″", "‴", "⁽⁴⁾", "⁽⁵⁾", "⁽⁶⁾", "⁽⁷⁾", "⁽⁸⁾")
TANGENT = Polyline(label="tangent", width=1.0, opacity=0.65)


def curve_scene(
    samplers: Sequence[Sampler],
    settings: Settings,
    order: int,
    *,
    taylor: bool = False,
    part: tuple[str, Sampler] | None = None,
    data: Array | None = None,
) -> Scene:
    """The first sampler's function is the main one, and the rest are overlays."""
    x = settings.x_axis.grid(CURVE_POINTS - _SPARE_POINTS)
    sampled = [sample_curve(sampler, settings, x) for sampler in samplers]
    main, function = sampled[0], samplers[0].function
    y_range = settings.y_range or _fitted(sampled, settings, order, data)
    scene = Scene(settings.x_range, y_range, (function.variables[0], ""), settings.scales)
    scene.fitted = None if settings.y_range else (scene.x_range, y_range)

    styles = curve_styles([each.function.name for each in samplers], order, part and part[0])
    sampled += [sample_curve(part[1], settings, x)] if part else []
    not_positive = []
    for each, lines in zip(sampled, styles, strict=True):
        scene.keep_samples([x], each.rows)
        for row, line in enumerate(lines):
            value = each.spare[row, 0]
            readout = number(value, function.dtype) if settings.probe else ""
            scene.lines.append(line._replace(points=each.curve(row), readout=readout))
            not_positive += [line.label] if (each.rows[row, 1:-1] <= 0).any() else []
            if settings.probe and math.isfinite(value) and (row or each is not main):
                scene.marks.append(Mark("dot", settings.probe[0], value, series=line.series))
    scene.note_not_positive(not_positive if scene.y_axis.is_log else [])
    for index in range(len(samplers)):
        own = styles[index][0]
        where = f", in {own.label}" if index else ""
        marks = curve_marks(sampled[index], scene.axes[0], scene.x_range, own.series)
        scene.marks += [m._replace(label=m.label + where, function=index) for m in marks]
    if settings.difference_step is not None:
        series = len(samplers) if len(samplers) > 1 else order + 1
        differences.add_difference(scene, samplers[0], main, settings, series % len(SERIES))
    if settings.probe:
        _add_probe(scene, main, settings.probe[0], max(order, 2) if taylor else 0)
    if data is not None:
        data_points.add_data(scene, data, samplers[0](settings.parameters, data[:, 0])[0])
    return scene


def _fitted(
    sampled: Sequence[SampledCurve], settings: Settings, order: int, data: Array | None
) -> ranges.Range:
    """Data decides alone, so that the axis stands still while a curve is fitted to it."""
    axis = settings.y_axis((1.0, 10.0))
    if data is not None and (heights := data_points.heights(data, settings.x_range, axis)):
        return axis.spanning(ranges.fit([heights], []))
    tame = [each for each in sampled if not each.breaks_of(0, "pole")]
    values = [each.extent(0, axis) for each in sampled]
    derivatives = [each.extent(row, axis) for each in tame for row in range(1, order + 1)]
    return axis.spanning(ranges.fit(values, derivatives))


def curve_styles(names: Sequence[str], order: int, part: str | None) -> list[list[Polyline]]:
    """For each function and then the selected part, a line without points for each order."""
    overlaid = len(names) > 1

    def style(index: int, row: int) -> Polyline:
        label = _primed(brief(names[index]) if overlaid else "f", row)
        dashed = overlaid or row >= len(SERIES)
        dash = DASHES[1 + (row - 1) % (len(DASHES) - 1)] if row and dashed else ()
        series = (index if overlaid else row) % len(SERIES)
        return Polyline(label=label, series=series, width=1.8 if row else 2.8, dash=dash)

    styles = [[style(index, row) for row in range(order + 1)] for index in range(len(names))]
    if part is not None:
        styles.append([Polyline(label=brief(part), series=INK, width=5.0, opacity=0.3)])
    return styles


def taylor_style(degree: int) -> Polyline:
    return Polyline(label=f"Taylor, degree {degree}", width=1.6, dash=DASHES[1])


def _primed(name: str, order: int) -> str:
    if call := re.fullmatch(r"(\w+)(\([^\W\d]\))?", name):
        return f"{call[1]}{_PRIMES[order]}{call[2] or ''}"
    return f"({name}){_PRIMES[order]}" if order else name


def _add_probe(scene: Scene, main: SampledCurve, at: float, degree: int) -> None:
    values = main.spare[:, 0]
    scene.probe = at, float(values[0])

    def add_polynomial(style: Polyline, degree: int, x: Array) -> None:
        if np.isfinite(values[: degree + 1]).all():
            terms = [values[n] / math.factorial(n) for n in range(degree + 1)]
            with np.errstate(all="ignore"):
                y = np.polynomial.polynomial.polyval(x - at, terms)
            scene.lines.append(style._replace(points=cut(x, y, [])))

    if len(values) > 1:  # a log axis bends a straight line
        add_polynomial(TANGENT, 1, main.x if "log" in scene.scales else np.array(scene.x_range))
    if degree:
        add_polynomial(taylor_style(degree), degree, main.x)
