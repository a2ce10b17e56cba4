"""What a page needs to draw a plot by itself: shaders, and the style of each line."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from workbench.core import limits
from workbench.core.devices import Array
from workbench.core.dtypes import FLOAT32
from workbench.core.graph import Graph, Node
from workbench.core.interpreter import input_specs, make_graph
from workbench.core.tensor import Tensor
from workbench.export.unroll import unrolled
from workbench.export.webgl import point_shader
from workbench.ops.elementwise.casting import astype
from workbench.views.function import BenchFunction
from workbench.views.plot import (
    curves,
    data_points,
    descents,
    differences,
    landscape,
    optimisers,
    parametric,
)
from workbench.views.plot.results import PlotPlan
from workbench.views.plot.sampling import with_derivatives
from workbench.views.plot.scene import DEFAULT_RATE, Polyline


def point_graph(graph: Graph, variables: int, order: int) -> Graph:
    """What `curve_graph` computes, at one point and with elementwise ops alone."""
    target = graph.with_outputs(graph.outputs[:1])
    # Refused before the work is done, which would hold up the plot. Measured growth with order.
    likely = sum(math.prod(node.shape) for node in target.nodes) * (1 + order + order**2 // 2)
    limits.check("The likely number of ops in a page's shader", likely, limits.PAGE_SHADER_OPS)

    def at_a_point(*inputs: Tensor) -> list[Tensor]:
        def f(*point: Tensor) -> Tensor:
            return astype(unrolled(target, [*point, *inputs[variables:]]), FLOAT32)

        return with_derivatives(f, inputs[:variables], order)

    return make_graph(at_a_point, input_specs(graph), "glsl", "the page's shader")


def preview(
    plan: PlotPlan,
    overlays: Sequence[BenchFunction],
    parameters: Mapping[str, float],
    probe: Sequence[float],
    order: int,
    part: tuple[str, Graph, Node] | None = None,
    data: Sequence[Array] | None = None,
) -> dict[str, Any]:
    """The `Preview` of static/preview-scene.js. It raises for a function that has no shader.

    `programs` are in the order of a scene's `samples`.
    """
    main, count = plan.functions[0], len(plan.functions[0].variables)
    if main.dtype != FLOAT32:
        raise ValueError(f"A shader computes in float32, and this plot is in {main.dtype}.")
    drawn = [*plan.functions, *(overlays if plan.kind == "curves" else ())]
    graphs = [f.trace(probe, parameters, "glsl") for f in drawn]
    if any(graph.reads_values for graph in graphs):
        raise ValueError("A shader cannot follow Python's `if` or `while`. Use wb.where instead.")

    def program(f: BenchFunction, graph: Graph, **options: Any) -> dict[str, Any]:
        return {**point_shader(graph, count, **options), "parameters": [*f.uniforms(parameters)]}

    def programs(order: int) -> list[dict[str, Any]]:
        pairs = zip(drawn, graphs, strict=True)
        return [{**program(f, point_graph(g, count, order)), "name": f.name} for f, g in pairs]

    selected = part[1].with_outputs([part[2]]) if part else None
    made: dict[str, Any] = {
        "fixed": {name: f.keywords(parameters)[name] for f in drawn for name in f.fixed}
    }
    if data is not None and count == 1:
        points = data_points.drawn(data)
        made["data"] = {"columns": points.T.tolist(), **_styles(data_points.styles(points))}
    if plan.kind == "curves":
        styles = curves.curve_styles([f.name for f in drawn], order, part[0] if part else None)
        of_part = []
        if selected:
            of_part = [{**program(main, point_graph(selected, 1, 0)), "name": styles[-1][0].label}]
        return {
            **made,
            "programs": programs(order) + of_part,
            "curves": [[_style(line) for line in each] for each in styles],
            "tangent": _style(curves.TANGENT),
            "taylor": [_style(curves.taylor_style(degree)) for degree in range(order + 1)],
            "difference": _styles(differences.styles(main.variables[0])),
        }
    if plan.kind == "parametric":
        lines = [_style(line) for line in parametric.STYLES]
        return {**made, "programs": programs(min(order, 2)), "parametric": lines}
    if plan.kind == "vector field" and not part:
        named = landscape.landscape_styles(plan.name, is_vector_field=True)
        return {**made, "programs": programs(0), "landscape": _styles(named)}
    field = point_graph(selected or graphs[0], count, 1)
    return {
        **made,
        "programs": [program(main, field)],
        "descent": None if part else program(main, field, descent=optimisers.CONSTANTS),
        "landscape": _styles(landscape.landscape_styles(part[0] if part else plan.name)),
        "paths": [_style(line) for line in descents.PATHS],
        "steps": optimisers.STEPS,
        "rates": [DEFAULT_RATE, *descents.LOWER_RATES],
    }


def _styles(lines: Mapping[str, Polyline]) -> dict[str, Any]:
    return {role: _style(line) for role, line in lines.items()}


def _style(line: Polyline) -> dict[str, Any]:
    return {**line._asdict(), "points": 0}
