"""Where rays first meet the surface. shaders/page/surface.glsl takes the same steps in the page.

The field need not be a distance. A step is |f| over the steepest slope lately seen on the ray, and
has a least and a greatest length. A change of sign is then closed in on by bisection. A field that
only touches zero is met where its slope puts the zero within the tolerance.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from workbench.core.devices import Array
from workbench.views.surface.camera import REACH, Camera

Field = Callable[[Array], Array]  # from points, as rows, to a value or a row for each

# Lengths are in units of the camera's radius, or of the distance from its target if that is more.
TOLERANCE = 5e-4
LEAST_STEP = 1 / 64
GREATEST_STEP = 1 / 6
MOST_STEPS = 600
SLOPE_MEMORY = 0.9  # how much of the steepest slope is kept from one step to the next
HUGE = 1e30  # values are clipped to it, and a field that fades below its reciprocal has no zero

# What a pixel shows.
EMPTY, POSITIVE_SIDE, NEGATIVE_SIDE, NAN_NORMAL, NAN_VALUE, UNFINISHED = range(6)
KINDS = {
    "empty": EMPTY,
    "positive_side": POSITIVE_SIDE,
    "negative_side": NEGATIVE_SIDE,
    "nan_normal": NAN_NORMAL,
    "nan_value": NAN_VALUE,
    "unfinished": UNFINISHED,
}


class Hits(NamedTuple):
    """A row for each ray."""

    kinds: Array
    points: Array  # on the surface, or else the first at which the value was NaN
    gradients: Array


@dataclass
class _Rays:
    """The rays that are still going. `near` is the last sample that crossed nothing."""

    index: Array
    end: Array
    t: Array
    near_t: Array  # NaN where a ray starts, or starts again
    near: Array
    far_t: Array  # NaN unless it is bisecting
    far: Array
    first: Array  # |f| where it started
    gap: Array  # the smaller |f| of the two ends, when the bisection began
    steepest: Array
    last_sign: Array  # of the last value before a stretch of NaN

    def only(self, kept: Array) -> "_Rays":
        return _Rays(*(getattr(self, field.name)[kept] for field in fields(self)))


def march(value: Field, gradient: Field, camera: Camera, screen: Array) -> Hits:
    """Follow the ray through each row (right, up) of `screen`."""
    directions, eye = camera.rays(screen), camera.eye
    middle = directions @ (camera.target - eye)
    reach = camera.radius * (1 if camera.cut else REACH)
    half_chord_squared = reach**2 - np.sum((camera.target - eye) ** 2) + middle**2
    (index,) = np.nonzero(half_chord_squared > 0)
    half_chord = np.sqrt(half_chord_squared[index])
    start, end = np.maximum(middle[index] - half_chord, 0), middle[index] + half_chord
    rays = _Rays(index, end, start, *np.full((8, len(index)), np.nan))

    kinds, depths = np.full(len(screen), EMPTY), np.zeros(len(screen))
    for _ in range(MOST_STEPS):
        if not len(rays.index):
            break
        points = eye + rays.t[:, None] * directions[rays.index]
        values = value(points).clip(-HUGE, HUGE)
        first_nan = np.isnan(values) & (kinds[rays.index] == EMPTY)
        kinds[rays.index[first_nan]], depths[rays.index[first_nan]] = NAN_VALUE, rays.t[first_nan]
        scale = np.maximum(np.linalg.norm(points - camera.target, axis=1), camera.radius)
        with np.errstate(all="ignore"):
            is_hit, is_over = _step(rays, values, scale)
        hit = rays.index[is_hit]
        kinds[hit] = np.where(rays.near[is_hit] < 0, NEGATIVE_SIDE, POSITIVE_SIDE)
        depths[hit] = rays.near_t[is_hit]
        rays = rays.only(~(is_hit | is_over))
    kinds[rays.index[kinds[rays.index] == EMPTY]] = UNFINISHED

    points, gradients = eye + depths[:, None] * directions, np.zeros_like(directions)
    on_surface = np.isin(kinds, (POSITIVE_SIDE, NEGATIVE_SIDE))
    if on_surface.any():
        gradients[on_surface] = gradient(points[on_surface])
    has_normal = np.isfinite(gradients).all(axis=1) & gradients.any(axis=1)
    return Hits(np.where(on_surface & ~has_normal, NAN_NORMAL, kinds), points, gradients)


def _side(values: Array) -> Array:
    return np.where(np.isnan(values), 2, np.sign(values))


def _step(rays: _Rays, values: Array, scale: Array) -> tuple[Array, Array]:
    """Take in the values at `t`, and move `t`. Which rays have hit, and which have ended."""
    t, size, tolerance = rays.t, abs(values), TOLERANCE * scale
    is_fresh, was_bisecting = np.isnan(rays.near_t), ~np.isnan(rays.far_t)
    crossed = ~is_fresh & (_side(values) != _side(rays.near))
    is_bisecting = was_bisecting | crossed

    fall = np.nan_to_num((abs(rays.near) - size) / (t - rays.near_t))  # how fast |f| nears zero
    rays.first = np.where(is_fresh, size, rays.first)
    # A slope that grows fast may lead to a pole, and one step could pass both it and a zero.
    greatest = np.where(abs(fall) > 1.5 * rays.steepest, 2 * LEAST_STEP, GREATEST_STEP)
    rays.steepest = np.where(is_fresh, 1, np.fmax(SLOPE_MEMORY * rays.steepest, abs(fall)).clip(1))
    touches = (t - rays.near_t <= 4 * tolerance) & (size < tolerance * fall) & (size < rays.first)
    step = np.fmin(size / rays.steepest, greatest * scale).clip(LEAST_STEP * scale)
    step = np.where(fall > 0, np.minimum(step, 0.9 * size / fall).clip(tolerance / 64), step)
    step = np.where(is_fresh, tolerance, step)

    rays.gap = np.where(crossed & ~was_bisecting, np.minimum(abs(rays.near), size), rays.gap)
    rays.far_t, rays.far = np.where(crossed, [t, values], [rays.far_t, rays.far])
    rays.near_t, rays.near = np.where(crossed, [rays.near_t, rays.near], [t, values])

    is_closed = is_bisecting & (rays.far_t - rays.near_t <= tolerance / 8)
    ends = abs(rays.near), abs(rays.far)
    is_pole = np.minimum(*ends) > 2 * rays.gap  # closing in made the values larger
    is_zero = is_closed & ~is_pole & (np.maximum(*ends) > 1 / HUGE)
    is_in_nan = is_closed & np.isnan(rays.near) & (rays.last_sign * rays.far < 0)
    rays.last_sign = np.where(is_closed & np.isnan(rays.far), np.sign(rays.near), rays.last_sign)

    onward = np.where(is_bisecting, (rays.near_t + rays.far_t) / 2, np.minimum(t + step, rays.end))
    rays.t = np.where(is_closed, rays.far_t + np.where(is_pole, LEAST_STEP * scale, 0), onward)
    starts_again = is_closed & ~is_zero
    rays.near_t, rays.far_t = np.where(starts_again, np.nan, [rays.near_t, rays.far_t])
    return is_zero | (touches & ~is_bisecting), is_in_nan | (~is_bisecting & (t >= rays.end))
