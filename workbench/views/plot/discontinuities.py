"""Where a sampled curve jumps, has a pole, or stops being defined.

Samples alone cannot tell a jump from a steep slope. So each suspect step is sampled again, ten
times as closely each round: a slope flattens under that, a jump stays, and a pole grows.
"""

import itertools
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from workbench.core.devices import Array
from workbench.core.dtypes import DType, finfo

_ROUNDS = 3
_CLOSER_POINTS = 32
_MOST_CANDIDATES = 128
_VISIBLE = 2e-3  # of the curve's height: a smaller step is under a pixel
_SURVIVES = 0.4  # of a step, each round; the steepest common slope, cbrt at 0, keeps about 0.46
_KEEPS_RISING = 0.6  # of the last round's rise; the slowest pole, a logarithm's, keeps all of it
_NEAR_OVERFLOW = 1e30
_ROUNDING = 4  # ULP of a value


class Break(NamedTuple):
    """A curve is cut between two points that lie very close together."""

    row: int
    kind: Literal["jump", "pole", "edge"]
    left: tuple[float, float]
    right: tuple[float, float]

    @property
    def x(self) -> float:
        return (self.left[0] + self.right[0]) / 2


def _surprise(y: Array) -> Array:
    """How far each step along the last axis is from the mean of its neighbours."""
    steps = y[..., 1:] - y[..., :-1]
    padded = np.concatenate([steps[..., 1:2], steps, steps[..., -2:-1]], axis=-1)
    surprise = np.abs(steps - (padded[..., :-2] + padded[..., 2:]) / 2)
    return np.where(np.isfinite(surprise), surprise, 0.0)


def _candidates(y: Array) -> list[tuple[float, int]]:
    """The steps that may hide a break, each with its urgency."""
    finite = np.isfinite(y)
    if finite.sum() < 4:
        return []
    values = np.sort(y[finite])
    low, high = values[len(values) // 20], values[-1 - len(values) // 20]
    height = max(high - low or values[-1] - values[0], 1e-3 * max(abs(low), abs(high)))
    solid = finite.copy()
    for i in 1 + np.flatnonzero(np.isnan(y[1:-1]) & finite[:-2] & finite[2:]):
        # Beside a lone NaN, as in sin(x)/x, a closer look finds only rounding noise, unless the
        # curve is running away.
        climb = -np.diff(np.abs(y[i + 1 : i + 8]))
        solid[i] = not (climb.size and climb[0] > 0.02 * height and (np.diff(climb) < 0).all())
    edges = [(np.inf, int(i)) for i in np.flatnonzero(solid[:-1] != solid[1:])]
    surprise = _surprise(y)
    around = np.concatenate([[0.0] * 3, surprise, [0.0] * 3])
    stands_out = (
        (surprise > _VISIBLE * height)
        & (surprise >= around[2:-4])
        & (surprise > around[4:-2])
        & (surprise > 1.5 * np.minimum(around[:-6], around[6:]))
    )
    return edges + [(surprise[i] / height, int(i)) for i in np.flatnonzero(stands_out)]


def find_breaks(
    sample: Callable[[Array], Array],
    x: Array,
    rows: Array,
    most: int = _MOST_CANDIDATES,
    searched: Array | None = None,
) -> list[Break]:
    """The breaks in each row of `rows = sample(x)`, from left to right.

    `searched` says which steps may have one, if not all.
    """
    with np.errstate(all="ignore"):
        ranked = [(-u, row, i) for row, y in enumerate(rows) for u, i in _candidates(y)]
        ranked = [each for each in ranked if searched is None or searched[each[2]]]
        if not ranked:
            return []
        ranked = sorted(ranked, key=lambda s: (s[0] > -np.inf, s[1], s[0]))[:most]
        urgency, row, step = map(np.array, zip(*ranked, strict=True))
        found = _look_closer(sample, x, rows, row, step, np.isinf(urgency))
        found.sort(key=lambda found: found.x)
        moved = [_past_overflow(x, y, _distinct(found, n)) for n, y in enumerate(rows)]
    return sorted((at for row in moved for at in row), key=lambda found: found.x)


def with_log_breaks(
    breaks: list[Break], sample: Callable[[Array], Array], x: Array, rows: Array
) -> list[Break]:
    """These breaks, and those that only a log axis shows: at a zero, or among small values."""

    def logs(values: Array) -> Array:
        return np.log10(np.where(values > 0, values, np.nan))

    known = {(at.row, int(np.searchsorted(x, at.x)) + n) for at in breaks for n in range(-2, 3)}
    found, heights = list(breaks), logs(rows)
    for at in find_breaks(lambda x: logs(sample(x)), x, heights):
        step = int(np.searchsorted(x, at.x))
        if (at.row, step) in known:
            continue
        beside = heights[at.row, np.clip([step - 3, step + 2], 0, len(x) - 1)]
        rises = np.fmax(at.left[1], at.right[1]) > np.fmax(*beside)
        with np.errstate(over="ignore"):
            left, right = ((place, float(np.power(10.0, y))) for place, y in (at.left, at.right))
        found.append(Break(at.row, "pole" if at.kind == "pole" and rises else "edge", left, right))
    return sorted(found, key=lambda at: at.x)


def _distinct(found: list[Break], row: int) -> list[Break]:
    """One row's breaks. A pole halfway between two samples is found from both sides."""
    kept: list[Break] = []
    for at in found:
        if at.row == row and not (kept and at.kind == "pole" and at.left[0] < kept[-1].right[0]):
            kept.append(at)
    return kept


def _overflows(at: Break) -> bool:
    sizes = abs(at.left[1]), abs(at.right[1])
    return _NEAR_OVERFLOW < min(sizes) < max(sizes) == np.inf


def _past_overflow(x: Array, y: Array, breaks: list[Break]) -> list[Break]:
    """exp(1/x) is infinite from 0.011 down. Its pole is not there, but where that stretch ends."""
    found = [at._replace(kind="edge") if _overflows(at) else at for at in breaks]
    for n, (before, after) in enumerate(itertools.pairwise(breaks)):
        if not (np.isinf(before.right[1]) and np.isinf(after.left[1])):
            continue
        if _overflows(before) != _overflows(after):
            far = n + _overflows(before)
            found[far] = found[far]._replace(kind="pole")
        elif _overflows(before) and _steepens(x, y, before):
            found[n] = found[n + 1] = Break(before.row, "pole", before.left, after.right)
    return [at for at, _ in itertools.groupby(found)]


def _steepens(x: Array, y: Array, at: Break) -> bool:
    """Whether log|y| climbs ever faster on the left, as toward a pole and not toward a hill."""
    logs = np.log(np.abs(y[: np.searchsorted(x, at.left[0], "right")][-3:]))
    return len(logs) == 3 and bool(np.diff(logs, 2)[0] > 0.01)


def _look_closer(
    sample: Callable[[Array], Array], x: Array, rows: Array, row: Array, step: Array, edge: Array
) -> list[Break]:
    xs, ys = np.broadcast_to(x, (len(row), len(x))), rows[row]
    reach = first_size = base = level = rise = np.zeros(len(row))
    for round_number in range(_ROUNDS + 1):
        each = np.arange(len(row))[:, None]
        # A pole may lie in the step beside the most surprising one.
        near = np.where(edge[:, None], [0, 0, 1, 1], [-1, 0, 1, 2]) + step[:, None]
        near = near.clip(0, xs.shape[1] - 1)
        near_x, near_y = xs[each, near], ys[each, near]
        earlier_reach, reach = reach, near_y[:, [0, -1]]
        size = np.ptp(near_y, axis=1)
        first_size = first_size if round_number else size
        # A sample that all but hits a pole makes a step that no closer look can match. The middle
        # values are safe from that, and beside a pole they move further away with each round.
        base = base if round_number else np.median(near_y, axis=1)
        earlier_level, level = level, np.median(np.abs(near_y - base[:, None]), axis=1)
        earlier_rise, rise = rise, level - earlier_level
        rising = (rise > _KEEPS_RISING * earlier_rise) & (rise > 0.1 * level)
        keep = edge | rising | ~(size < first_size * _SURVIVES ** min(round_number, 1.5))
        if round_number == _ROUNDS or not keep.any():
            break
        row, edge, first_size, reach = row[keep], edge[keep], first_size[keep], reach[keep]
        base, level, rise = base[keep], level[keep], rise[keep]
        xs = np.linspace(near_x[keep, 0], near_x[keep, -1], _CLOSER_POINTS, axis=1)
        ys = sample(xs.ravel()).reshape(-1, *xs.shape)[row, np.arange(len(row))]
        finite = np.isfinite(ys)
        changes = finite[:, :-1] != finite[:, 1:]
        inner = np.where(finite, ys, np.nan)
        step = np.where(edge, changes.argmax(axis=1), _surprise(inner).argmax(axis=1))
        # Landing on the singular point itself shows where to look. Of a stretch that has
        # overflowed, it is the end whose neighbour is smaller.
        beside = np.where(changes, np.fmin(np.abs(inner[:, :-1]), np.abs(inner[:, 1:])), np.inf)
        step = np.where(~edge & np.isinf(ys).any(axis=1), beside.argmin(axis=1), step)

    found = []
    for i in np.flatnonzero(keep):
        ends = [(float(near_x[i, n]), float(near_y[i, n])) for n in (0, -1)]
        growth = np.nanmax([0, *(np.abs(reach[i]) - np.abs(earlier_reach[i]))])
        if edge[i]:
            before = np.abs(earlier_reach[i])
            is_pole = np.isfinite(growth) and growth > 0.1 * np.nanmin([np.inf, *before]) > 0.1
            found.append(Break(int(row[i]), "pole" if is_pole else "edge", *ends))
        else:
            grows = growth > 0.1 * min(size[i], np.abs(reach[i]).max())
            is_pole = np.isinf(size[i]) or grows or rising[i]
            found.append(Break(int(row[i]), "pole" if is_pole else "jump", *ends))
    return found


def is_kink(x: Array, rows: Array, jump: Break, dtype: DType) -> bool:
    """Whether the function's own slope follows its derivative on both sides of a jump in that.

    It does not where the derivative has underflowed, or a rule clips it.
    """
    before = np.searchsorted(x, jump.left[0], "right") - 2
    steps = np.clip([before, np.searchsorted(x, jump.right[0])], 0, len(x) - 2)
    (y, slope), (next_y, next_slope) = rows[:2, steps], rows[:2, steps + 1]
    with np.errstate(all="ignore"):
        widths = x[steps + 1] - x[steps]
        apart = np.abs((next_y - y) / widths - (slope + next_slope) / 2)
        rounding = _ROUNDING * float(finfo(dtype).eps) * np.abs(y) / widths
        return bool((apart - rounding <= abs(jump.right[1] - jump.left[1]) / 2).all())


def cut(x: Array, y: Array, breaks: list[Break]) -> Array:
    """A curve's points, carried up to each break and parted there by a row of NaN."""
    points = np.column_stack([x, y])
    if breaks:
        outside = np.ones(len(x), bool)
        for at in breaks:
            outside[slice(*np.searchsorted(x, [at.left[0], at.right[0]]))] = False
        extra = [point for at in breaks for point in (at.left, (at.x, np.nan), at.right)]
        points = np.concatenate([points[outside], extra])
        points = points[np.argsort(points[:, 0], kind="stable")]
    points[~np.isfinite(points[:, 1]), 1] = np.nan
    return points


def runs(mask: Array) -> list[tuple[int, int]]:
    """The first and the last index of each run of True."""
    if not mask.any():
        return []
    changes = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return [(int(first), int(end) - 1) for first, end in changes.reshape(-1, 2)]
