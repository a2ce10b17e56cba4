"""Whole WebGL 2 fragment shaders that run a function at many points, for static/webgl.js."""

import math
import warnings
from collections.abc import Mapping, Sequence
from typing import TypedDict

from workbench.backend.glsl import library
from workbench.backend.glsl.codegen.naming import Namer
from workbench.core import limits
from workbench.core.graph import Graph
from workbench.export.accurate import AccurateStyle
from workbench.export.signature import Component
from workbench.export.statements import statements
from workbench.transforms.simplify import simplify

_OPENING = ["#version 300 es", "precision highp float;", "precision highp int;", ""]


class PointShader(TypedDict):
    source: str
    rows: int  # how many results a point has
    function: tuple[int, int]  # the lines that are made from the graph, as a slice


def point_shader(
    graph: Graph, variables: int, descent: Mapping[str, float] | None = None
) -> PointShader:
    """The shader of a graph from numbers to floats. Inputs after the variables are uniforms.

    With `descent`, the constants of shaders/page/descent.glsl, the graph gives a value and its
    gradient, and the shader follows the optimisers.
    """
    graph = simplify(graph)[0]
    limits.check("The number of ops in a page's shader", len(graph.nodes), limits.PAGE_SHADER_OPS)
    opening, results = _function(graph, "void", "f")
    function = [
        f"float wb_results[{4 * math.ceil(len(results) / 4)}];",
        "",
        *opening,
        *(f"    wb_results[{n}] = {result};" for n, result in enumerate(results)),
        "}",
    ]
    main = library.template(
        "page/points",
        parameters=max(len(graph.inputs) - variables, 1),
        arguments=_arguments(graph, variables),
        step=library.template("page/descent", **descent) if descent else "",
        entry="wb_descend" if descent else "wb_evaluate",
    )
    return _whole(function, main, rows=3 if descent else len(results))


def field_shader(graph: Graph, main: str) -> PointShader:
    """A shader that draws a picture of a field, given the graph of its value and gradient.

    `main` may call `wb_value(vec3)` and `wb_gradient(vec3)`. Inputs after the third are uniforms.
    """
    ops = sum(1 for _ in graph.all_nodes())
    limits.check("The number of ops in a surface's shader", ops, limits.SURFACE_SHADER_OPS)
    lines = [library.read("page/macros")]
    lines.append(f"uniform float wb_parameters[{max(len(graph.inputs) - 3, 1)}];")
    for name, caller, kind, outputs in (
        ("f", "wb_value", "float", graph.outputs[:1]),
        ("f_grad", "wb_gradient", "vec3", graph.outputs[1:]),
    ):
        opening, results = _function(graph.with_outputs(outputs), kind, name)
        lines += [*opening, f"return {kind}({', '.join(results)});", "}"]
        lines.append(f"{kind} {caller}(vec3 wb_at) {{ return {name}({_arguments(graph, 3)}); }}")
    # Nobody reads it, and a saved page has little room.
    bare = [line.strip() for line in library.without_comments("\n".join(lines)).splitlines()]
    return _whole(bare, main, rows=4, corrected=False)


def _function(graph: Graph, kind: str, name: str) -> tuple[list[str], list[str]]:
    """A function's helpers and its lines but for the end, and an expression for each output."""
    namer = Namer(["f", "f_grad"])
    style = AccurateStyle(namer, f"{name}_", precise=False)
    arguments = [Component(namer.name(x.attrs["name"])) for x in graph.inputs]
    # Nobody pastes this, and the page says so itself if WebGL refuses a user's kernel.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        body, results = statements(style, graph, arguments, [1] * len(graph.outputs))
    header = f"{kind} {name}({', '.join(f'float {x.name}' for x in arguments)}) {{"
    lines = [*(line.text for line in style.helpers()), header, *(line.text for line in body)]
    return lines, [result.text for result in results]


def _arguments(graph: Graph, variables: int) -> str:
    uniforms = [f"wb_parameters[{n}]" for n in range(len(graph.inputs) - variables)]
    return ", ".join([*(f"wb_at.{axis}" for axis in "xyz"[:variables]), *uniforms])


def _whole(function: Sequence[str], main: str, rows: int, corrected: bool = True) -> PointShader:
    called = library.source_for("\n".join([*function, main]), corrected=corrected)
    before = [*_OPENING, *library.without_precise(called).splitlines(), ""]
    return PointShader(
        source="\n".join([*before, *function, "", main]),
        rows=rows,
        function=(len(before), len(before) + len(function)),
    )
