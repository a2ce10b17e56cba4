"""The colour of each pixel. They suit both themes, and the background is transparent."""

from typing import TypedDict

import numpy as np
from matplotlib.colors import to_rgb

from workbench.core.devices import Array
from workbench.views.surface import march
from workbench.views.surface.camera import Camera

COLOURINGS = ("side", "gradient")
COLOURS = {
    "positive_side": "#4aa3df",
    "negative_side": "#e8b04a",
    "nan_normal": "#e6199f",
    "nan_value": "#e6199f",
    "unfinished": "#808080",
}
NAN_OPACITY = 0.3  # a NaN value fills space, where a NaN normal is on the surface
LENGTHS = (0.25, 0.5, 1.0, 2.0, 4.0)  # of the gradient, evenly spaced in the logarithm
LENGTH_COLOURS = ("#123f8c", "#2f8fdd", "#dcdcd6", "#ee7d23", "#8f2a0a")
LIGHT = (-0.4, 0.64, 0.656)  # along the camera's axes


class Summary(TypedDict):
    """The `Summary` of static/surface-key.js."""

    counts: dict[str, int]  # of pixels, by kind
    lengths: list[float] | None  # the least and the greatest of the gradient


def shaded(hits: march.Hits, camera: Camera, screen: Array, colour_by: str) -> Array:
    """Red, green, blue and opacity from 0 to 255, in a row for each ray."""
    pixels = np.zeros((len(screen), 4))
    for name, colour in COLOURS.items():
        opacity = NAN_OPACITY if name == "nan_value" else 1
        pixels[hits.kinds == march.KINDS[name]] = *to_rgb(colour), opacity
    lit = _has_normal(hits)
    lengths = np.linalg.norm(hits.gradients[lit], axis=1, keepdims=True)
    normals, rays = hits.gradients[lit] / lengths, camera.rays(screen[lit])
    normals *= np.where(np.sum(normals * rays, axis=1, keepdims=True) > 0, -1, 1)
    facing = (0.5 + 0.5 * normals @ (LIGHT @ camera.axes))[:, None]
    if colour_by == "gradient":  # little shade, so that the colours can be read
        channels = np.transpose([to_rgb(colour) for colour in LENGTH_COLOURS])
        colours = [np.interp(np.log2(lengths), np.log2(LENGTHS), each) for each in channels]
        pixels[lit, :3] = np.hstack(colours) * (0.6 + 0.4 * facing**2)
    else:
        pixels[lit, :3] = pixels[lit, :3] * (0.25 + 0.75 * facing**3) + 0.25 * facing**64
    return np.round(255 * pixels.clip(0, 1)).astype(np.uint8)


def summary(hits: march.Hits) -> Summary:
    lengths = np.linalg.norm(hits.gradients[_has_normal(hits)], axis=1)
    return Summary(
        counts={name: int(np.sum(hits.kinds == kind)) for name, kind in march.KINDS.items()},
        lengths=[float(lengths.min()), float(lengths.max())] if len(lengths) else None,
    )


def _has_normal(hits: march.Hits) -> Array:
    return np.isin(hits.kinds, (march.POSITIVE_SIDE, march.NEGATIVE_SIDE))
