"""Where a surface is seen from. static/surface-camera.js places the same camera in the page."""

import math
import numbers
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from workbench.core.devices import Array

DISTANCE = 3.2  # from the eye to the target, in radii
FOCAL_LENGTH = 2.9  # in halves of the picture's shorter side
REACH = 12.0  # how far from the target rays go, in radii, unless the surface is cut


class Camera(NamedTuple):
    """It looks at a ball, which just fits the picture. y is up."""

    target: tuple[float, ...] = (0.0, 0.0, 0.0)
    radius: float = 4.0
    yaw: float = 35.0  # degrees about the y axis; at 0 the eye is on the side of +z
    pitch: float = 25.0  # degrees above the target
    cut: bool = False  # whether only what is inside the ball is drawn

    @property
    def axes(self) -> Array:
        """Unit vectors, as rows: to the right, upward, and back towards the eye."""
        yaw, pitch = math.radians(self.yaw), math.radians(self.pitch)
        right = [math.cos(yaw), 0.0, -math.sin(yaw)]
        back = [math.sin(yaw) * math.cos(pitch), math.sin(pitch), math.cos(yaw) * math.cos(pitch)]
        return np.array([right, np.cross(back, right), back])

    @property
    def eye(self) -> Array:
        return np.array(self.target) + DISTANCE * self.radius * self.axes[2]

    def rays(self, screen: Array) -> Array:
        """A direction for each row (right, up), in halves of the picture's shorter side."""
        rays = np.column_stack([screen, np.full(len(screen), -FOCAL_LENGTH)]) @ self.axes
        return rays / np.linalg.norm(rays, axis=1, keepdims=True)


def pixel_centres(width: int, height: int) -> Array:
    """Each pixel's place on the screen, in rows from the top down."""
    right, down = np.meshgrid(*(2 * np.arange(n) + 1 - n for n in (width, height)))
    return np.column_stack([right.ravel(), -down.ravel()]) / min(width, height)


def checked_camera(given: Mapping[str, Any]) -> dict[str, Any]:
    """Some of a camera's fields, as plain values."""
    if unknown := [name for name in given if name not in Camera._fields]:
        raise ValueError(f"A camera has no {unknown[0]!r}. It has {', '.join(Camera._fields)}.")
    return {name: _checked_field(name, value) for name, value in given.items()}


def _checked_field(name: str, value: Any) -> Any:
    if name == "cut":
        return bool(value)
    if name == "target":
        if np.shape(value) != (3,):
            raise ValueError(f"The camera's target is three numbers, not {value!r}.")
        return tuple(_within(name, x, -1e12, 1e12) for x in value)
    ends = {"radius": (1e-12, 1e12), "yaw": (-1e6, 1e6), "pitch": (-90, 90)}
    return _within(name, value, *ends[name])


def _within(name: str, value: Any, lo: float, hi: float) -> float:
    if not isinstance(value, numbers.Real) or not lo <= float(value) <= hi:
        raise ValueError(f"The camera's {name} must be from {lo:g} to {hi:g}, not {value!r}.")
    return float(value)
