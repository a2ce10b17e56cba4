"""The optimisers' paths on a landscape."""

import math

import numpy as np

from workbench.core.devices import Array
from workbench.views.plot import optimisers
from workbench.views.plot.sampling import Sampler
from workbench.views.plot.scene import DEFAULT_RATE, INK, Mark, Polyline, Settings, number

PATHS = [Polyline(label=name, series=n, width=2.2) for n, name in enumerate(optimisers.NAMES, 1)]
LOWER_RATES = [float(f"{m}e-{power}") for power in range(2, 8) for m in (5, 2, 1)][1:]


def descents(sampler: Sampler, settings: Settings) -> tuple[list[Polyline], list[Mark]]:
    """Each optimiser's path from the start, with the value at which it ends.

    No one rate suits every function. So at the default rate, an optimiser that overshoots and
    ends no lower than it began takes the largest of the lower rates at which it does not.
    """
    start = settings.start
    assert start is not None

    def sample(points: Array) -> Array:
        return sampler(settings.parameters, *points.T, *map(np.asarray, settings.probe[2:]))

    def run(rate: float) -> list[tuple[Array, Array]]:
        """Each optimiser's positions, and the values there."""
        values = []

        def gradient(points: Array) -> Array:
            rows = sample(points)
            values.append(rows[0])
            return rows[1:3].T

        routes = optimisers.paths(gradient, start, rate)
        return list(zip(routes, np.array([*values, sample(routes[:, -1])[0]]).T, strict=True))

    runs = run(settings.learning_rate)
    rates = [settings.learning_rate] * len(runs)
    waiting = [n for n, (_, values) in enumerate(runs) if _overshoots(values)]
    for rate in LOWER_RATES if settings.learning_rate == DEFAULT_RATE else ():
        for n, lower in enumerate(run(rate) if waiting else ()):
            if n in waiting and not _overshoots(lower[1]):
                runs[n], rates[n] = lower, rate
                waiting.remove(n)

    lines, marks = [], [Mark("dot", start[0], start[1], series=INK)]
    for line, (route, values), rate in zip(PATHS, runs, rates, strict=True):
        readout = f"f = {number(values[-1])}" if math.isfinite(values[-1]) else "diverged"
        label = line.label + ("" if rate == settings.learning_rate else f" at rate {number(rate)}")
        lines.append(line._replace(points=route, label=label, readout=readout))
        marks.append(Mark("dot", route[-1, 0], route[-1, 1], series=line.series))
    return lines, marks


def _overshoots(values: Array) -> bool:
    return bool((values > values[0]).any() and not values[-1] <= values[0])
