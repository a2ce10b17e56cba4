"""Whole WebGL 2 fragment shaders that run a function at many points, for static/webgl.js."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import TypedDict

from workbench.backend.glsl import library
from workbench.backend.glsl.codegen.body import function_body
from workbench.core import limits
from workbench.core.graph import Graph
from workbench.transforms.simplify import simplify

SURFACE_SHADER_OPS = 20_000  # of a value and its gradient
_OPENING = ["#version 300 es", "precision highp float;", "precision highp int;", ""]
# A picture can do without the last bits of these. The built-in min, max and pow would lose NaN.
_BUILT_IN_FOR_PICTURES = re.compile(r"\bwb_(sin|cos|tan|exp|exp2)\(")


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
    body = function_body(graph, prefix="f_", taken=["f"], precise=False)
    function = [
        *body.helpers,
        f"float wb_results[{4 * math.ceil(len(body.results) / 4)}];",
        "",
        f"void f({', '.join(f'float {x}' for x in body.arguments)}) {{",
        *body.statements,
        *(f"    wb_results[{n}] = {result};" for n, result in enumerate(body.results)),
        "}",
    ]
    uniforms = [f"wb_parameters[{n}]" for n in range(len(graph.inputs) - variables)]
    main = library.template(
        "page/points",
        parameters=max(len(uniforms), 1),
        arguments=", ".join([*(f"wb_at.{axis}" for axis in "xyz"[:variables]), *uniforms]),
        step=library.template("page/descent", **descent) if descent else "",
        entry="wb_descend" if descent else "wb_evaluate",
    )
    return _whole(function, main, rows=3 if descent else len(body.results))


def field_shader(graph: Graph, main: str) -> PointShader:
    """A shader that draws a picture of a field, given the graph of its value and gradient.

    `main` may call `wb_value(vec3)` and `wb_gradient(vec3)`. Inputs after the third are uniforms.
    """
    graph = simplify(graph)[0]
    ops = len(graph.nodes)
    limits.check("The number of ops in a surface's shader", ops, SURFACE_SHADER_OPS)
    uniforms = [f"wb_parameters[{n}]" for n in range(len(graph.inputs) - 3)]
    arguments = ", ".join(["wb_at.x", "wb_at.y", "wb_at.z", *uniforms])
    function, callers = [], [f"uniform float wb_parameters[{max(len(uniforms), 1)}];"]
    for name, caller, kind, outputs in (
        ("f", "wb_value", "float", graph.outputs[:1]),
        ("f_grad", "wb_gradient", "vec3", graph.outputs[1:]),
    ):
        part = graph.with_outputs(outputs)
        body = function_body(part, prefix=f"{name}_", taken=["f", "f_grad"], precise=False)
        function += [
            *body.helpers,
            f"{kind} {name}({', '.join(f'float {x}' for x in body.arguments)}) {{",
            *body.statements,
            f"    return {kind}({', '.join(body.results)});",
            "}",
        ]
        callers.append(f"{kind} {caller}(vec3 wb_at) {{ return {name}({arguments}); }}")
    text = _BUILT_IN_FOR_PICTURES.sub(r"\1(", library.without_comments("\n".join(function)))
    function = [line.strip() for line in text.splitlines()]  # nobody reads it, and pages are small
    return _whole(function, "\n".join([*callers, "", main]), rows=4, corrected=False)


def _whole(function: Sequence[str], main: str, rows: int, corrected: bool = True) -> PointShader:
    called = library.source_for("\n".join([*function, main]), corrected=corrected)
    before = [*_OPENING, *library.without_precise(called).splitlines(), ""]
    return PointShader(
        source="\n".join([*before, *function, "", main]),
        rows=rows,
        function=(len(before), len(before) + len(function)),
    )
