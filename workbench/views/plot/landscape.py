"""The plot of a function of two variables, or of a slice through one of three."""

from collections.abc import Sequence

import numpy as np

from workbench.core.devices import Array
from workbench.views.plot import contours, ranges
from workbench.views.plot.arrows import arrow_field
from workbench.views.plot.sampling import Sampler
from workbench.views.plot.scene import Mark, Polyline, Scene, Settings, fault_words, number

_COLUMNS, _ROWS = 161, 97
_ARROWS_ACROSS = 22
_USUAL_WIDTH = 12.0
_USUAL_LOG_RANGE = (0.01, 100.0)


def landscape_styles(name: str, is_vector_field: bool = False) -> dict[str, Polyline]:
    """Each kind of line, without points."""
    height = f"|{name}|" if is_vector_field else name
    arrows = name if is_vector_field else f"∇{name}" if name == "f" else "its gradient"
    return {
        "contours": Polyline(label=height, series=0, width=1.0, opacity=0.75),
        "zero": Polyline(label=f"{name} = 0", series=0, width=2.4),
        "pole": Polyline(label="pole", series=1, width=3.0, is_dots=True),
        "jump": Polyline(label="jump", series=0, width=2.0, is_dots=True),
        "arrows": Polyline(label=arrows, width=1.0, opacity=0.5),
        "probe": Polyline(width=2.2),
    }


def landscape_scene(samplers: Sequence[Sampler], settings: Settings, name: str = "f") -> Scene:
    """Shading, contours and the gradient field. A third variable is held at the probe's value.

    Several samplers are the components of a vector field, which is drawn over its length.
    """
    variables, dtype = samplers[0].function.variables, samplers[0].function.dtype
    is_vector_field = len(samplers) > 1
    y_range = settings.y_range or _usual_y_range(settings)
    scene = Scene(settings.x_range, y_range, (variables[0], variables[1]), settings.scales)
    scene.kind = "vector field" if is_vector_field else "landscape"
    held = settings.probe[2:] or (0.0,) * (len(variables) - 2)
    if held:
        scene.caption = f"slice at {variables[2]} = {number(held[0])}"
    slice_at = [np.asarray(value) for value in held]

    axes = scene.x_axis, scene.y_axis
    x, y = (a.value(np.linspace(*a.span, n)) for a, n in zip(axes, (_COLUMNS, _ROWS), strict=True))
    lengths = np.array([axes[0].length, axes[1].length / settings.aspect])
    spacing = 2.0 ** (np.round(4 * np.log2(lengths / _ARROWS_ACROSS)) / 4)
    tails = _mesh(*(axes[n].value(ranges.multiples(spacing[n], axes[n].span)) for n in (0, 1)))
    points = np.concatenate([_mesh(x, y), tails, [settings.probe[:2] or (x[0], y[0])]])
    results = [sampler(settings.parameters, *points.T, *slice_at) for sampler in samplers]
    for each in results:
        scene.keep_samples([*points.T, *slice_at], each)
    rows = _joined(results)
    grid, at_tails, at_probe = np.split(rows, [_COLUMNS * _ROWS, -1], axis=1)
    styles = landscape_styles(name, is_vector_field)

    def heights(x: Array, y: Array) -> Array:
        fine = [each.at_least_float32.values_only for each in samplers]
        return _joined([each(settings.parameters, x, y, *slice_at) for each in fine])[:1]

    z = grid[0].reshape(_ROWS, _COLUMNS)
    finite = np.isfinite(z)
    ordered = np.sort(z[finite])
    scene.shading = np.zeros(z.shape, np.uint8)
    if len(ordered):
        # By rank, so that a narrow valley shows as well as a tall peak.
        known = ordered[np.linspace(0, len(ordered) - 1, 33).astype(int)]
        scene.shading[finite] = np.interp(z[finite], known, np.linspace(1, 255, 33)).round()
        is_fine = samplers[0].at_least_float32 is samplers[0]
        fine_z = z if is_fine else heights(*_mesh(x, y).T).reshape(z.shape)
        singular, masked = contours.singular_points(heights, x, y, fine_z)
        z = np.where(np.isnan(masked), np.nan, z)
        levels = contours.levels(ordered, "pole" in singular)
        *every, zero = contours.traced(x, y, z, np.append(levels, 0.0))
        scene.labels = contours.labels(scene, levels, every)
        readout = number(at_probe[0, 0], dtype) if settings.probe else ""
        drawn = np.concatenate([np.empty((0, 2)), *every])
        scene.lines.append(styles["contours"]._replace(points=drawn, readout=readout))
        if ordered[0] < 0 < ordered[-1] and len(zero) > 1:
            scene.lines.append(styles["zero"]._replace(points=zero))
        scene.lines += [styles[kind]._replace(points=at) for kind, at in singular.items()]

    view = axes, settings.aspect
    if len(rows) > 1:
        vector = ", ".join(number(value, dtype) for value in at_probe[1:, 0])
        arrows = arrow_field(*view, tails, at_tails[1:3].T, 0.75 / _ARROWS_ACROSS, centred=True)
        readout = f"({vector})" if settings.probe else ""
        scene.lines.append(styles["arrows"]._replace(points=arrows, readout=readout))
    if settings.probe:
        scene.probe = settings.probe[0], settings.probe[1]
        if len(rows) > 1:
            arrow = arrow_field(*view, points[-1:], at_probe[1:3].T, 0.07, centred=False)
            scene.lines.append(styles["probe"]._replace(points=arrow))
    scene.marks += _faults(scene, points, rows, held, settings.aspect)
    return scene


def _usual_y_range(settings: Settings) -> ranges.Range:
    """Left to itself, y has x's scale, so that gradients cross contours squarely."""
    if settings.y_scale == "log":
        return _USUAL_LOG_RANGE
    width = _USUAL_WIDTH if settings.x_scale == "log" else settings.x_axis.length
    return -width * settings.aspect / 2, width * settings.aspect / 2


def _joined(results: Sequence[Array]) -> Array:
    """A height, and then the components of the arrows."""
    if len(results) == 1:
        return results[0]
    with np.errstate(all="ignore"):
        return np.concatenate([np.sqrt(np.sum(np.square(results), axis=0)), *results])


def _mesh(x: Array, y: Array) -> Array:
    return np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)


def _faults(
    scene: Scene, points: Array, rows: Array, held: tuple[float, ...], aspect: float
) -> list[Mark]:
    """One mark for a bad value and one for a bad gradient, each near the middle of its kind."""
    good = np.isfinite(rows)
    marks = []
    for row, bad in enumerate([~good[0], good[0] & ~good.all(axis=0)]):
        across, up = scene.x_axis.fraction(points[bad, 0]), scene.y_axis.fraction(points[bad, 1])
        if np.isfinite(across + up).any():
            offsets = np.hypot(across - np.nanmean(across), aspect * (up - np.nanmean(up)))
            index = np.flatnonzero(bad)[np.nanargmin(offsets)]
            x, y = map(float, points[index])
            is_nan = bool(np.isnan(rows[: 1 + 3 * row, index]).any())
            place = f"{scene.axes[0]} = {number(x)}, {scene.axes[1]} = {number(y)}"
            label = f"{fault_words(row, is_nan)} at {place}"
            marks.append(Mark("nan", x, y, label, row, fault=(x, y, *held), is_nan=is_nan))
    return marks
