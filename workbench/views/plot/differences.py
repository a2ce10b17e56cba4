"""A finite difference beside the derivative, and its error against its step."""

import math

import numpy as np

from workbench.core.devices import Array
from workbench.core.dtypes import finfo
from workbench.views.plot import ranges
from workbench.views.plot.axes import Axis
from workbench.views.plot.curve_marks import SampledCurve
from workbench.views.plot.discontinuities import Break, cut
from workbench.views.plot.sampling import Sampler
from workbench.views.plot.scene import DASHES, INK, Mark, Polyline, Scene, Settings, number

_STEPS = 320


def styles(variable: str) -> dict[str, Polyline]:
    """Each line, without points."""
    ahead = f"error of (f({variable} + h) − f({variable}"
    return {
        "curve": Polyline(label="finite difference", width=2.6, opacity=0.85),
        "forward": Polyline(label=f"{ahead})) / h", width=1.8),
        "central": Polyline(label=f"{ahead} − h)) / 2h", width=1.2, dash=DASHES[1], opacity=0.6),
    }


def _difference(sampler: Sampler, settings: Settings, x: Array, h: Array, central: bool) -> Array:
    """Each operation is rounded to the function's dtype, as a program in it would be."""
    rounded = sampler.rounded
    x, h = np.broadcast_arrays(rounded(x), rounded(h))
    values = sampler(settings.parameters, np.concatenate([x + h, x - h if central else x]))
    after, before = np.split(values[0], 2)
    with np.errstate(all="ignore"):
        return rounded(rounded(after - before) / (2 * h if central else h))


def add_difference(
    scene: Scene, sampler: Sampler, curve: SampledCurve, settings: Settings, series: int
) -> None:
    """The forward difference as a curve, and at the probe its errors as the scene's `inset`."""
    h = settings.difference_step
    assert h is not None
    x = np.append(curve.x, curve.spare_x[0])
    y = _difference(sampler, settings, x, np.array(h), central=False)
    # It has the function's poles, and another a step before each.
    places = sorted(at.x - shift for at in curve.breaks_of(0, "pole") for shift in (0, h))
    gaps = [Break(0, "pole", (at, math.nan), (at, math.nan)) for at in places]
    readout = number(y[-1], sampler.function.dtype) if settings.probe else ""
    points = cut(x[:-1], y[:-1], gaps)
    style = styles(scene.axes[0])["curve"]
    scene.lines.append(style._replace(points=points, series=series, readout=readout))
    if settings.probe:
        scene.marks += [Mark("dot", x[-1], y[-1], series=series)] if math.isfinite(y[-1]) else []
        scene.inset = _error_scene(sampler, settings, h, series)


def _error_scene(sampler: Sampler, settings: Settings, h: float, series: int) -> Scene:
    """The V: a large step is cut short by the curve's bend, and a small one by rounding."""
    name, dtype = sampler.function.variables[0], sampler.function.dtype
    smallest = 10.0 ** math.floor(math.log10(float(finfo(dtype).eps)) - 1)
    axis = Axis((min(smallest, h), max(1.0, h)), "log")
    steps, at = np.append(axis.value(np.linspace(*axis.span, _STEPS)), h), np.array(settings.probe)
    # In a half, the derivative's own rounding would pass for the difference's.
    fine = sampler.at_least_float32
    uniforms = sampler.function.uniforms(settings.parameters)
    rounded = {key: float(sampler.rounded(np.array(value))) for key, value in uniforms.items()}
    derivative = fine({**settings.parameters, **rounded}, sampler.rounded(at))[1, 0]
    with np.errstate(all="ignore"):
        found = [_difference(sampler, settings, at, steps, central) for central in (False, True)]
        forward, central = errors = np.abs(np.array(found) - derivative)
    y_range = axis.spanning(ranges.fit([ranges.extent(axis.position(errors), False)], []))
    scene = Scene(axis.ends, y_range, ("h", ""), ("log", "log"), probe=(h, float(forward[-1])))
    true = "f′" if fine is sampler else "float32's f′"
    scene.caption = f"distance from {true} at {name} = {number(at[0])}, in {dtype}"
    for role, error, own in (("forward", forward, series), ("central", central, INK)):
        points = cut(steps[:-1], error[:-1], [])
        line = styles(name)[role]._replace(points=points, series=own, readout=number(error[-1]))
        scene.lines.append(line)
    if not math.isfinite(derivative):
        scene.notes.append("f′ is not finite at the probe.")
    elif (errors[0] == 0).any():
        scene.notes.append("Where the line has a gap, the distance is 0.")
    return scene
