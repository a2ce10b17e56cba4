"""A scene as the `Frame` of static/preview-scene.js, which a page paints."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from workbench.views.plot.scene import Scene

_FAR = 1e6  # in heights of the plot


def packed(scene: Scene, settings: Mapping[str, Any], variables: Sequence[str]) -> dict[str, Any]:
    """JSON has no NaN, and points go as one buffer, in fractions of the window."""
    x, y = np.concatenate([np.empty((0, 2)), *(line.points for line in scene.lines)]).T
    with np.errstate(all="ignore"):
        points = np.column_stack([scene.x_axis.fraction(x), scene.y_axis.fraction(y)])
    shading = scene.shading
    return {
        "settings": settings,
        "variables": variables,
        "kind": scene.kind,
        "axes": scene.axes,
        "scales": scene.scales,
        "x_range": scene.x_range,
        "y_range": scene.y_range,
        "caption": scene.caption,
        "fitted": scene.fitted,
        "notes": scene.notes,
        "remarks": scene.remarks,
        "labels": [label._asdict() for label in scene.labels],
        "inset": scene.inset and packed(scene.inset, {}, scene.axes[:1]),
        "points": points.clip(-_FAR, _FAR).astype(np.float32).tobytes(),
        "lines": [{**line._asdict(), "points": len(line.points)} for line in scene.lines],
        "marks": [{k: _json(v) for k, v in mark._asdict().items()} for mark in scene.marks],
        "probe": scene.probe and [_json(value) for value in scene.probe],
        "shading": None if shading is None else {"size": shading.shape, "ranks": shading.tobytes()},
        "samples": [
            {"at": at.tolist(), "rows": [list(map(_json, row)) for row in rows.tolist()]}
            for at, rows in scene.samples
        ],
    }


def _json(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value
