"""Timing contenders against each other: interleaved, so that all meet the same noise."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

Contenders = Mapping[str, Callable[[], Any]]
# A scheduler may take this long to spread a contender's threads over the cores.
_WARM_UP_SECONDS = 0.1
_BURST_SECONDS = 0.05
# Long enough for a peer's spinning worker threads to go to sleep before the next one starts.
_REST_SECONDS = 0.03


def race(contenders: Contenders, rounds: int = 9, rest: float = _REST_SECONDS) -> dict[str, float]:
    """Each contender's median seconds for a call, over rounds in which each has a short burst."""
    samples: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, work in contenders.items():
            time.sleep(rest)
            _burst(work, _WARM_UP_SECONDS, 1)
            samples[name].append(statistics.median(_burst(work, _BURST_SECONDS, 3)))
    # A shared machine changes speed from round to round, so each is scaled to the usual pace.
    paces = [statistics.geometric_mean(times) for times in zip(*samples.values(), strict=True)]
    scales = statistics.median(paces) / np.array(paces)
    return {name: float(np.median(scales * times)) for name, times in samples.items()}


def _burst(work: Callable[[], Any], duration: float, calls: int) -> list[float]:
    times: list[float] = []
    end = time.perf_counter() + duration
    while len(times) < calls or time.perf_counter() < end:
        times.append(seconds(work))
    return times


def seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def to_numpy(results: Iterable[Any]) -> list[Any]:
    return [np.asarray(result) for result in results]


def require_agreement(results: Mapping[str, Any], tolerance: float = 1e-4) -> None:
    """Every contender's arrays must match the first one's, to a fraction of their scale."""
    (first, expected), *others = results.items()
    for name, arrays in others:
        for got, wanted in zip(arrays, expected, strict=True):
            error = np.max(np.abs(got - wanted)) / np.max(np.abs(wanted))
            if not error <= tolerance:
                raise AssertionError(f"{name} differs from {first} by {error:.2g} of the scale.")


def checked_race(contenders: Contenders, **options: Any) -> dict[str, float]:
    require_agreement({name: work() for name, work in contenders.items()})
    return race(contenders, **options)
