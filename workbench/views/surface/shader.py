"""The fragment shader with which a page draws a surface by itself."""

import math
from collections.abc import Iterable
from functools import cache

from matplotlib.colors import to_rgb

from workbench.backend.glsl import library
from workbench.core import limits
from workbench.core.graph import Graph
from workbench.export.derivatives import with_jacobian
from workbench.export.unroll import graph_of_numbers
from workbench.export.webgl import PointShader, field_shader
from workbench.views.surface import camera, march, shading


def surface_shader(graph: Graph) -> PointShader:
    """Of the first output of a float32 graph. It raises for a function that has no shader."""
    if graph.reads_values:
        raise ValueError(
            "A shader cannot follow Python's `if`, `while`, `max` or `min`. "
            "Use wb.where, wb.maximum or wb.minimum instead."
        )
    target = graph.with_outputs(graph.outputs[:1])
    likely = 2 * sum(math.prod(node.shape) for node in target.nodes)  # before the work is done
    limits.check("The likely number of ops in its shader", likely, limits.SURFACE_SHADER_OPS)
    return field_shader(with_jacobian(graph_of_numbers(target, 1), 3), _main())


@cache
def _main() -> str:
    return library.template(
        "page/surface",
        **march.KINDS,
        **{f"{name}_colour": _vec3(to_rgb(colour)) for name, colour in shading.COLOURS.items()},
        length_colours=", ".join(_vec3(to_rgb(colour)) for colour in shading.LENGTH_COLOURS),
        nan_opacity=shading.NAN_OPACITY,
        light=_vec3(shading.LIGHT),
        focal_length=camera.FOCAL_LENGTH,
        tolerance=march.TOLERANCE,
        least_step=march.LEAST_STEP,
        greatest_step=march.GREATEST_STEP,
        most_steps=march.MOST_STEPS,
        slope_memory=march.SLOPE_MEMORY,
        huge=march.HUGE,
    )


def _vec3(parts: Iterable[float]) -> str:
    return f"vec3({', '.join(f'{x:.4f}' for x in parts)})"
