"""One function's surface: its first camera, its pictures, and what a page needs to draw it."""

import math
from collections.abc import Mapping
from contextlib import nullcontext
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from workbench.core.devices import Array, get_backend
from workbench.core.dtypes import FLOAT32
from workbench.core.graph import Graph
from workbench.views.function import BenchFunction
from workbench.views.plot.sampling import Progress, Sampler
from workbench.views.surface import camera as cameras
from workbench.views.surface import march, shading
from workbench.views.surface.camera import Camera, pixel_centres
from workbench.views.surface.framing import framed
from workbench.views.surface.shader import surface_shader

_BATCH = 4_096
_SAMPLES = 24
_OPS_IN_A_STEP = 150  # what the march itself costs for a ray, as so many of the function's ops
_LEAST_SIDE = 48

# The `Style` of static/surface-camera.js.
STYLE = {
    "distance": cameras.DISTANCE,
    "focal_length": cameras.FOCAL_LENGTH,
    "reach": cameras.REACH,
    "kinds": list(march.KINDS),
    "colours": shading.COLOURS,
    "nan_opacity": shading.NAN_OPACITY,
    "lengths": shading.LENGTHS,
    "length_colours": shading.LENGTH_COLOURS,
}


class SurfaceSettings(NamedTuple):
    parameters: Mapping[str, float]
    camera: Camera
    colour_by: str = "side"


class SurfacePicture(NamedTuple):
    pixels: Array  # rows from the top down, of red, green, blue and opacity
    summary: shading.Summary


class Surface:
    """`graph` is the function's on this backend. Several results show the first."""

    def __init__(
        self, function: BenchFunction, graph: Graph, backend: str, progress: Progress = nullcontext
    ) -> None:
        self._function, self._graph = function, graph
        # A picture takes millions of values, which would take a reference backend hours.
        backend = "cpu" if get_backend(backend).is_reference else backend
        is_whole = not graph.reads_values and graph.device == backend
        part = graph.with_outputs(graph.outputs[:1]) if is_whole else None
        self._values, self._gradients = (
            Sampler(function, backend, order, _BATCH, part=part, progress=progress)
            for order in (0, 1)
        )

    def _value(self, parameters: Mapping[str, float], points: Array) -> Array:
        return self._values(parameters, *points.T)[0]

    def _gradient(self, parameters: Mapping[str, float], points: Array) -> Array:
        return self._gradients(parameters, *points.T)[1:4].T

    def framed(self, parameters: Mapping[str, float]) -> Camera:
        return framed(partial(self._value, parameters))

    def hits(self, settings: SurfaceSettings, screen: Array) -> march.Hits:
        value, gradient = (partial(f, settings.parameters) for f in (self._value, self._gradient))
        return march.march(value, gradient, settings.camera, screen)

    def picture(self, settings: SurfaceSettings, width: int, height: int) -> SurfacePicture:
        screen = pixel_centres(width, height)
        hits = self.hits(settings, screen)
        pixels = shading.shaded(hits, settings.camera, screen, settings.colour_by)
        return SurfacePicture(pixels.reshape(height, width, 4), shading.summary(hits))

    def size_within(self, work: float, width: int, height: int) -> tuple[int, int]:
        """A picture of this shape, and no larger, whose pixels times ops are about `work`."""
        ops = _OPS_IN_A_STEP + sum(math.prod(node.shape) for node in self._graph.nodes)
        scale = max(math.sqrt(work / ops / (width * height)), _LEAST_SIDE / max(width, height))
        return max(round(width * min(scale, 1)), 1), max(round(height * min(scale, 1)), 1)

    def program(self, parameters: Mapping[str, float], camera: Camera) -> dict[str, Any]:
        """The `Program` of static/surface-renderer.js. It raises if there can be no shader."""
        function, graph = self._function, self._graph
        if function.dtype != FLOAT32:
            raise ValueError(f"Shaders compute in float32, and not in {function.dtype.name}.")
        shader = surface_shader(graph)
        offsets = np.random.default_rng(0).uniform(-1, 1, (_SAMPLES, 3))
        points = (camera.target + camera.radius * offsets).astype(FLOAT32)
        values = self._value(parameters, points).tolist()
        return {
            **shader,
            "parameters": [*function.uniforms(parameters)],
            "fixed": {name: function.keywords(parameters)[name] for name in function.fixed},
            "samples": {
                "parameters": dict(parameters),
                "at": points.T.tolist(),
                "values": [value if math.isfinite(value) else None for value in values],
            },
        }
