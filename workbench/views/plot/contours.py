"""A landscape's contours: their levels, their labels, and the poles and jumps that cut them."""

from collections.abc import Callable, Sequence

import contourpy
import numpy as np

from workbench.core.devices import Array
from workbench.views.plot import ranges
from workbench.views.plot.discontinuities import find_breaks
from workbench.views.plot.scene import Label, Scene, number

_CONTOURS = 14
_MOST_CANDIDATES = 768  # each way
_TURN = 3  # steps at each end of a row, where a turn would look like a break
_PEN_UP = np.full((1, 2), np.nan)
# In fractions of the window: where labels gather, the room that each takes, and the free border.
_GATHER = (0.64, 0.7)
_ROOM = (0.075, 0.055)
_BORDER = 0.06
_NUMBERS = (0.02, 0.03), (0.05, 0.04)  # an axis's numbers: how far short of 0, and their room
_BUTTONS = (0.89, 0.7)  # the zoom buttons lie beyond both


def levels(ordered: Array, has_pole: bool) -> Array:
    """Even steps, unless nearly all of the picture would lie between two of them."""
    lo, median, hi = ordered[[len(ordered) // 200, len(ordered) // 2, -1 - len(ordered) // 200]]
    if hi == lo:
        return np.unique(ordered[[0, -1]]).mean(keepdims=True)[: int(ordered[0] < ordered[-1])]
    is_even = 0.08 < (median - lo) / (hi - lo) < 0.92
    if is_even and not has_pole:
        return ranges.multiples(ranges.round_step((hi - lo) / (1.5 * _CONTOURS)), (lo, hi))
    power = 1.0 if is_even else 1.8 if median - lo < hi - median else 0.55
    ranks = np.linspace(0, 1, _CONTOURS + 2)[1:-1] ** power
    found = np.unique(ordered[(ranks * (len(ordered) - 1)).astype(int)])
    if len(found) < 2:
        return found
    gaps = np.diff(found)
    room = np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps))
    steps = np.array([ranges.round_step(gap / 4) for gap in room])
    return np.unique(np.round(found / steps) * steps)  # round numbers, for the labels


def singular_points(
    sample: Callable[[Array, Array], Array], x: Array, y: Array, z: Array
) -> tuple[dict[str, Array], Array]:
    """Where the grid's lines cross a "pole" or a "jump", and z with NaN beside those places.

    The rows are walked back and forth as one curve, and then the columns.
    """
    found: dict[str, list[tuple[float, float]]] = {"pole": [], "jump": []}
    masked = z.copy()
    cells, steps = np.arange(z.size).reshape(z.shape), np.arange(float(z.size))
    for lines in (cells.copy(), cells.T.copy()):
        lines[1::2] = lines[1::2, ::-1]
        path, length = lines.ravel(), len(lines[0])
        route = x[path % len(x)], y[path // len(x)]

        def place(along: Array, route: Sequence[Array] = route) -> Array:
            return np.array([np.interp(along, steps, each) for each in route])

        inner = (np.arange(z.size - 1) + _TURN) % length >= 2 * _TURN - 1
        walked = z.ravel()[path][None]
        for at in find_breaks(lambda s: sample(*place(s)), steps, walked, _MOST_CANDIDATES, inner):
            if at.kind != "edge":
                found[at.kind].append(tuple(place(np.array(at.x))))
                masked.flat[path[round(at.x)]] = np.nan
    return {kind: np.array(points) for kind, points in found.items() if points}, masked


def traced(x: Array, y: Array, z: Array, heights: Array) -> list[Array]:
    """The points of each level's contour, which may be none."""
    generator = contourpy.contour_generator(
        x, y, z, line_type="ChunkCombinedNan", corner_mask=False
    )
    pieces = [generator.lines(float(level))[0][0] for level in heights]
    return [_PEN_UP if piece is None else np.concatenate([piece, _PEN_UP]) for piece in pieces]


def labels(scene: Scene, heights: Array, contours: Sequence[Array]) -> list[Label]:
    """A value on each contour that has room for one, as near to the others as may be."""
    placed: list[Label] = []
    taken: list[tuple[float, float]] = []
    column, row = np.array([scene.x_axis.fraction(0), scene.y_axis.fraction(0)]) - _NUMBERS[0]
    for height, points in zip(heights, contours, strict=True):
        x, y = scene.x_axis.fraction(points[:, 0]), scene.y_axis.fraction(points[:, 1])
        free = np.maximum(abs(x - 0.5), abs(y - 0.5)) < 0.5 - _BORDER
        free &= ~((abs(x - column) < _NUMBERS[1][0]) | (abs(y - row) < _NUMBERS[1][1]))
        free &= (x < _BUTTONS[0]) | (y < _BUTTONS[1])
        for other_x, other_y in taken:
            free &= (abs(x - other_x) > _ROOM[0]) | (abs(y - other_y) > _ROOM[1])
        if free.any():
            nearest = np.where(free, np.hypot(x - _GATHER[0], y - _GATHER[1]), np.inf).argmin()
            taken.append((x[nearest], y[nearest]))
            placed.append(Label(points[nearest, 0], points[nearest, 1], number(height)))
    return placed
