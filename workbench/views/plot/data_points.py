"""Measured points on a plot, and their residuals."""

from collections.abc import Sequence

import numpy as np

from workbench.core.devices import Array
from workbench.views.plot import ranges
from workbench.views.plot.axes import Axis
from workbench.views.plot.scene import Polyline, Scene

MOST_DRAWN = 2_000
STYLES = {
    "data": Polyline(label="data", width=5.0, opacity=0.75, is_dots=True),
    "residuals": Polyline(label="residuals", width=0.8, opacity=0.5),
}
_CROWD = 300  # points, beyond which the dots are smaller


def drawn(columns: Sequence[Array]) -> Array:
    """Rows of x and y: all, or an even choice that has the extremes of both."""
    points = np.column_stack(columns)
    if len(points) <= MOST_DRAWN:
        return points
    even = np.linspace(0, len(points) - 1, MOST_DRAWN - 4).astype(int)
    return points[np.unique([*even, *points.argmin(axis=0), *points.argmax(axis=0)])]


def styles(data: Array) -> dict[str, Polyline]:
    if len(data) <= _CROWD:
        return STYLES
    return {
        "data": STYLES["data"]._replace(width=2.5),
        "residuals": STYLES["residuals"]._replace(opacity=0.15),
    }


def heights(data: Array, x_range: ranges.Range, axis: Axis) -> ranges.Range | None:
    """The positions on the y-axis that the points within the window take up."""
    x, y = data.T
    return ranges.extent(axis.position(y[(x_range[0] <= x) & (x <= x_range[1])]), singular=False)


def add_data(scene: Scene, data: Array, predicted: Array | None = None) -> None:
    """The points, and a line from each to the function's value at its x."""
    own = styles(data)
    scene.lines.append(own["data"]._replace(points=data))
    if predicted is not None:
        ends = np.column_stack([data[:, 0], np.where(np.isfinite(predicted), predicted, np.nan)])
        strokes = np.stack([data, ends, np.full_like(data, np.nan)], axis=1)
        scene.lines.append(own["residuals"]._replace(points=strokes.reshape(-1, 2)))
    places = scene.x_axis.position(data[:, 0]) + scene.y_axis.position(data[:, 1])
    if hidden := int(np.isnan(places).sum()):
        scene.notes.append(f"A log axis has no place for {hidden} of the points, at or below 0.")
