"""Arrows as the points of a line. Lengths on the screen are in widths of the plot."""

import numpy as np

from workbench.core.devices import Array
from workbench.views.plot.axes import Axis


def arrow_strokes(
    axes: tuple[Axis, Axis], aspect: float, at: Array, along: Array, head: float, shift: float = 0
) -> Array:
    """Arrows `along` the screen from the points `at`. `head` and `shift` are parts of each."""
    with np.errstate(all="ignore"):
        back, wing = along * (1 - head), along[:, ::-1] * [-1, 1] * head / 2
        gap = along * np.nan
        strokes = np.stack([0 * along, along, gap, back + wing, along, back - wing, gap], axis=1)
        strokes = (strokes - shift * along[:, None]) * [axes[0].length, axes[1].length / aspect]
        ends = [axes[n].value(axes[n].position(at[:, n, None]) + strokes[..., n]) for n in (0, 1)]
    return np.stack(ends, axis=-1).reshape(-1, 2)


def arrow_field(
    axes: tuple[Axis, Axis], aspect: float, at: Array, vectors: Array, longest: float, centred: bool
) -> Array:
    """Length grows with a vector's, but never past `longest`."""
    with np.errstate(all="ignore"):
        size = np.hypot(*vectors.T)
        drawn = np.isfinite(size) & (size > 0)
        if not drawn.any():
            return np.full((1, 2), np.nan)
        at, size = at[drawn], size[drawn]
        stretch = np.column_stack([axes[n].stretch(at[:, n]) / axes[n].length for n in (0, 1)])
        along = vectors[drawn] * stretch * [1, aspect]
        length = longest * np.sqrt(size / np.percentile(size, 85)).clip(0.25, 1)
        along *= (length / np.hypot(*along.T))[:, None]
    return arrow_strokes(axes, aspect, at, along, *((0.3, 0.5) if centred else (0.2, 0.0)))
