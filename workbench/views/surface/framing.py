"""The first camera: a search of ever finer grids for where the surface is."""

import numpy as np

from workbench.core.devices import Array
from workbench.views.surface.camera import Camera
from workbench.views.surface.march import Field

_ACROSS = 16  # points along a grid's side
_HALF_WIDTHS = (8.0, 1.5, 64.0, 4096.0)  # of the grids about the origin, in the order tried
_WIDER = 8.0  # a surface that also leaves a grid this many times as wide is taken to have no end
_MOST_REFINEMENTS = 8
_MARGIN = 1.15
_HALVINGS = 8  # of the step with which a dip is followed down
_NEIGHBOURS = np.indices((3, 3, 3)).reshape(3, -1).T - 1


def framed(field: Field) -> Camera:
    """A camera whose ball holds the shape. It cuts a surface that has no end."""
    for half in _HALF_WIDTHS:
        near, points = _search(field, np.zeros(3), half)
        if _reaches_edge(near):
            wide, wide_points = _search(field, np.zeros(3), _WIDER * half)
            if not wide.any() or _reaches_edge(wide):
                return _on_floor(field, half / 2) or _by_origin(points[near], half / 2)
            near, points = wide, wide_points
        if near.any() and (camera := _closed_in(field, near, points)):
            return camera
    return Camera()


def _sampled(field: Field, centre: Array, half: float | Array, across: int) -> tuple[Array, Array]:
    side = np.linspace(-1, 1, across)
    points = centre + half * np.stack(np.meshgrid(side, side, side, indexing="ij"), axis=-1)
    return field(points.reshape(-1, 3)).reshape(points.shape[:3]), points


def _search(field: Field, centre: Array, half: float | Array) -> tuple[Array, Array]:
    """Which points of a grid may be beside the surface, and the grid."""
    values, points = _sampled(field, centre, half, _ACROSS)
    near, dips = np.zeros((2, *values.shape), bool)
    for axis in range(3):
        along, found, dip = (np.moveaxis(a, axis, 0) for a in (values, near, dips))
        size, crossed = abs(along), abs(np.diff(np.sign(along), axis=0)) > 0
        found[1:] |= crossed & (size[1:] <= size[:-1])
        found[:-1] |= crossed & (size[:-1] <= size[1:])
        # A shape that is thinner than a cell changes no sign, but the values dip towards it.
        lower, higher = np.minimum(size[:-2], size[2:]), np.maximum(size[:-2], size[2:])
        dip[1:-1] |= (size[1:-1] <= lower) & (size[1:-1] < 0.56 * higher)
    if near.any():  # only dips outside the box of what is certain could change the frame
        dips &= ((points < points[near].min(axis=0)) | (points > points[near].max(axis=0))).any(-1)
    cell = points[1, 1, 1] - points[0, 0, 0]
    near[dips] = _reach_zero(field, points[dips], values[dips], cell)
    return near, points


def _reach_zero(field: Field, points: Array, values: Array, cell: Array) -> Array:
    """Which dips lead down to the surface. A bound on a distance also has valleys that do not."""
    points, signs, reached = points.copy(), np.sign(values), np.zeros(len(points), bool)
    for halving in range(1, _HALVINGS + 1):
        (going,) = np.nonzero(~reached)
        if not len(going):
            break
        around = points[going, None] + _NEIGHBOURS * cell / 2**halving
        heights = signs[going, None] * field(around.reshape(-1, 3)).reshape(len(going), -1)
        lowest, highest = np.fmin.reduce(heights, axis=1), np.fmax.reduce(heights, axis=1)
        points[going] = around[np.arange(len(going)), (heights == lowest[:, None]).argmax(axis=1)]
        # A field that only touches zero ends nearer to it than the last step changes it by.
        reached[going] = lowest <= 0 if halving < _HALVINGS else lowest < highest / 2
    return reached


def _reaches_edge(near: Array) -> bool:
    return bool(near.sum() > near[1:-1, 1:-1, 1:-1].sum())


def _closed_in(field: Field, near: Array, points: Array) -> Camera | None:
    """None if a finer grid shows that nothing is there."""
    for _ in range(_MOST_REFINEMENTS):
        found, cell = points[near], points[1, 1, 1] - points[0, 0, 0]
        centre, half = (found.max(axis=0) + found.min(axis=0)) / 2, np.ptp(found, axis=0) / 2
        if half.max() > 4.5 * cell.max():
            break
        near, points = _search(field, centre, half + 1.5 * cell)
        if not near.any():
            return None
    return _holding(found, cell.max() / 8)


def _holding(points: Array, spare: float) -> Camera:
    """In round numbers, since they appear in the bench's code."""
    centre = (points.max(axis=0) + points.min(axis=0)) / 2
    radius = _MARGIN * (np.linalg.norm(points - centre, axis=1).max() + spare)
    unit = 10 ** np.floor(np.log10(radius) - 1)
    target = tuple(float(f"{x:.7g}") + 0.0 for x in np.round(centre / unit) * unit)
    return Camera(target, float(f"{radius:.3g}"))


def _on_floor(field: Field, half: float) -> Camera | None:
    """Frame what stands on the ground, if the scene has solid ground below and open sky above."""
    values, points = _sampled(field, np.zeros(3), half, 2 * _ACROSS)
    solid = values < 0
    rim = solid.copy()
    rim[1:-1, :, 1:-1] = False
    if not solid[:, 0].all() or solid[:, -1].any():
        return None
    standing = solid & (points[..., 1] > points[rim][:, 1].max())
    if not standing.any():
        return None
    return _holding(points[standing], 1.5 * half / _ACROSS)._replace(cut=True)


def _by_origin(found: Array, radius: float) -> Camera:
    nearest = found[np.linalg.norm(found, axis=1).argmin()]
    target = nearest if np.linalg.norm(nearest) > 0.75 * radius else np.zeros(3)
    return Camera(tuple(float(f"{x:.2g}") for x in target), radius, cut=True)
