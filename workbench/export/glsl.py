"""A function and its gradient as GLSL to paste into a shader of one's own."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from workbench.backend.glsl.backend import has_users_kernel
from workbench.backend.glsl.codegen.naming import Namer, comment
from workbench.backend.glsl.values import TYPE_NAMES
from workbench.core.errors import ShapeError
from workbench.core.graph import Graph, Node, ancestors
from workbench.export import accurate
from workbench.export.compact import functions
from workbench.export.compact.plain import in_plain_forms
from workbench.export.compact.style import CompactStyle
from workbench.export.derivatives import with_jacobian
from workbench.export.picture import constant, is_shadertoys, picture
from workbench.export.signature import AXES, Argument, Signature, float_type
from workbench.export.statements import INDENT, CodeLine, Operand, Style, statements
from workbench.export.tracing import Shapes, traced
from workbench.export.unroll import graph_of_numbers
from workbench.formulas import Formula, as_function

TARGETS = ("glsl330", "webgl2", "shadertoy")
_SHADERTOY_NAMES = re.compile(r"mainImage|mainSound|mainVR|i[A-Z]\w*|webgl_.*")
_PRECISE = [
    "// Where the language has `precise`, it stops the driver from reordering the arithmetic.",
    "#if __VERSION__ < 400 && !defined(precise)",
    "#define precise",
    "#endif",
]
_PRECISIONS = ["precision highp float;", "precision highp int;"]
_GIVEN_UP = "// Compact: accuracy, NaN, infinity and the gradient at a kink are left to the driver."
_SHORT_GRADIENT = 8  # lines; a longer compact one is not written twice


class Export(NamedTuple):
    """Lines count from 0."""

    text: str
    library: range  # the lines that hold the math library
    nodes: dict[int, tuple[Node, ...]]  # what each line computes; they keep the graph's origins


def export_glsl(
    f: Callable[..., Any] | str,
    target: str = "glsl330",
    name: str = "f",
    *,
    compact: bool = False,
    shapes: Shapes | None = None,
) -> str:
    """GLSL that defines `f`, its analytic gradient `f_grad`, and `f_value_and_grad` for both.

    Each takes the variables and then the parameters. A Python function's parameters are its
    arguments with a number as default, and a function that came from GLSL keeps its signature.
    For "glsl330" and "webgl2", paste the text below the `#version` line; for "shadertoy" it is a
    whole picture. It needs no driver.

    compact: use GLSL's built-in functions, in place of the accurate math library.
    shapes: the arguments of a Python function that are vectors or matrices, such as `{"p": 3}`.

    >>> def sphere(p, r=1.0):
    ...     return wb.linalg.vector_norm(p) - r
    >>> print(wb.export_glsl(sphere, name="sphere", compact=True, shapes={"p": 3}))
    // sphere(p, r)
    ...
    float sphere(vec3 p, float r) {
        return length(p) - r;
    }
    ...
    vec3 sphere_grad(vec3 p, float r) {
        return normalize(p);
    }
    ...
    """
    function = as_function(f)
    graph, signature = traced(function, shapes)
    title = function.text if isinstance(function, Formula) else ""
    return export_graph(graph, signature, target, name, title, compact).text


def export_graph(
    graph: Graph,
    signature: Signature,
    target: str,
    name: str,
    title: str = "",
    compact: bool = False,
) -> Export:
    """Export a graph whose inputs are the components of the signature's arguments."""
    if target not in TARGETS:
        raise ValueError(f"There is no target {target!r}. Choose from {', '.join(TARGETS)}.")
    if not isinstance(name, str):
        raise TypeError(f"The name must be text, not {type(name).__name__}.")
    _check(graph, signature)
    numbers = graph_of_numbers(in_plain_forms(graph) if compact else graph)
    exporter = _Exporter(numbers, signature, target, name, compact)
    code = exporter.functions()
    opening = exporter.opening(title)
    callers = "\n".join(line.text for line in code)
    needed = (
        functions.definitions_for(callers)
        if compact
        else accurate.math_library(callers, target == "glsl330")
    )
    # Each behind a guard of its own, so that several exports share one copy.
    library = [line for key, text in needed.items() for line in _guarded(key, text)]
    before = [*opening, *library, ""] if library else opening
    after = picture(exporter.name, exporter.arguments, len(numbers.outputs))
    lines = [*before, *(line.text for line in code), *(after if target == "shadertoy" else ())]
    nodes = {n: line.nodes for n, line in enumerate(code, len(before)) if line.nodes}
    return Export("\n".join(lines), range(len(opening), len(opening) + len(library)), nodes)


def _check(graph: Graph, signature: Signature) -> None:
    count = signature.variables
    is_one_vector = sum(x.role == "variable" for x in signature.arguments) == 1
    if not 1 <= count <= (len(AXES) if is_one_vector else 3):
        raise ValueError(
            f"An exported function has 1 to 3 variables, but this one has {count}. One vec4 will "
            "do too. Arguments with a number as default become parameters."
        )
    if graph.reads_values:
        raise ValueError("A shader cannot follow Python's `if` or `while`. Use wb.where instead.")
    size = sum(math.prod(y.shape) for y in graph.outputs)
    if not 1 <= size <= len(AXES) or any(len(y.shape) > 1 for y in graph.outputs):
        shapes = ", ".join(str(y.shape) for y in graph.outputs) or "nothing"
        raise ShapeError(
            "An exported function must return one number, or a vector of up to 4, "
            f"but this gave {shapes}."
        )


def _guarded(name: str, definition: str) -> list[str]:
    guard = f"wb_has_{name.removeprefix('wb_')}"
    return [f"#ifndef {guard}", f"#define {guard}", *definition.splitlines(), "#endif"]


class _Exporter:
    def __init__(
        self, graph: Graph, signature: Signature, target: str, name: str, compact: bool
    ) -> None:
        self._graph, self._signature, self._target, self._compact = (
            graph,
            signature,
            target,
            compact,
        )
        uniforms = [x.name for x in signature.arguments if x.role == "uniform"]
        name = Namer(uniforms).name(name)
        self.name = f"my_{name}" if _SHADERTOY_NAMES.fullmatch(name) else name
        self._gradient, self._both = f"{self.name}_grad", f"{self.name}_value_and_grad"
        self._taken = [self.name, self._gradient, self._both, "returned", *uniforms]
        namer = Namer(self._taken)
        self.arguments = [
            x if x.role == "uniform" else x._replace(name=namer.name(x.name))
            for x in signature.arguments
        ]
        self._out = namer.name("grad")
        self._passed = [x for x in self.arguments if x.role != "uniform"]
        self._taken += [self._out, *(x.name for x in self._passed)]

    def opening(self, title: str) -> list[str]:
        call = f"{self.name}({', '.join(x.name for x in self._passed)})"
        variables = ", ".join(x.name for x in self._passed if x.role == "variable")
        what = "gradient" if len(self._graph.outputs) == 1 else "derivative"
        ops = dict.fromkeys(node.op for node in self._graph.all_nodes())
        own = ", ".join(filter(has_users_kernel, ops))
        settings = _PRECISIONS
        if self._target == "glsl330":
            settings = [] if self._compact else _PRECISE
        elif self._target == "shadertoy" and self._compact:
            settings = []
        return [
            comment(f"{call} = {title}" if title else call, 100),
            comment(f"{self._gradient} is its {what} in {variables}.", 100),
            *([comment(f"It runs your own GLSL kernel for {own}.", 100)] if own else []),
            *([_GIVEN_UP] if self._compact else []),
            *settings,
            *self._uniforms(),
            "",
        ]

    def _uniforms(self) -> list[str]:
        """Those that are read. Shadertoy declares its own, and has no way to set any other."""
        read = set(ancestors(self._graph.outputs))
        inputs = iter(self._graph.inputs)
        lines = []
        for x in self.arguments:
            is_read = not read.isdisjoint([next(inputs) for _ in x.components])
            if x.role != "uniform" or not is_read:
                continue
            if self._target != "shadertoy":
                lines += _guarded(f"uniform_{x.name}", f"uniform {x.type} {x.name};")
            elif not is_shadertoys(x):
                lines += _guarded(f"uniform_{x.name}", f"const {x.type} {x.name} = {constant(x)};")
        return lines

    def functions(self) -> list[CodeLine]:
        rows, columns = len(self._graph.outputs), self._signature.variables
        both = with_jacobian(self._graph, columns)
        gradient = both.with_outputs(both.outputs[rows:])
        kind, gradient_kind = float_type(rows), float_type(rows, columns)
        groups = [rows] * columns if rows > 1 else [columns]
        out = f"out {gradient_kind} {self._out}"

        def joined(parts: Sequence[CodeLine]) -> CodeLine:
            text = ", ".join(part.text for part in parts)
            nodes = tuple(node for part in parts for node in part.nodes)
            return CodeLine(text if len(parts) == 1 else f"{gradient_kind}({text})", nodes)

        helpers, lines, (result,) = self._body(self.name, self._graph, [rows])
        first = [*helpers, *self._function(kind, self.name, lines, result)]
        helpers, lines, (result, *parts) = self._body(self._both, both, [rows, *groups])
        slopes = joined(parts)
        lines.append(slopes._replace(text=f"{INDENT}{self._out} = {slopes.text};"))
        together = [*helpers, *self._function(kind, self._both, lines, result, out)]
        if self._compact and len(lines) > _SHORT_GRADIENT:
            passed = ", ".join([*(x.name for x in self._passed), self._out])
            calls = [f"{gradient_kind} {self._out};", f"{self._both}({passed});"]
            lines = [CodeLine(INDENT + text) for text in calls]
            alone = self._function(gradient_kind, self._gradient, lines, CodeLine(self._out))
            return [*first, *together, *alone]
        helpers, lines, parts = self._body(self._gradient, gradient, groups)
        alone = self._function(gradient_kind, self._gradient, lines, joined(parts))
        return [*first, *helpers, *alone, *together]

    def _body(
        self, name: str, graph: Graph, groups: Sequence[int]
    ) -> tuple[list[CodeLine], list[CodeLine], list[CodeLine]]:
        """The helper functions, the statements, and an expression for each group of outputs."""
        namer = Namer(self._taken)
        style: Style
        if self._compact:
            style = CompactStyle(namer, f"{name}_", self._signature.is_from_glsl, self.arguments)
        else:
            style = accurate.AccurateStyle(namer, f"{name}_", precise=self._target == "glsl330")
        components = [(x, part) for x in self.arguments for part in x.components]
        inputs = [
            _operand(argument, part, TYPE_NAMES[node.dtype])
            for (argument, part), node in zip(components, graph.inputs, strict=True)
        ]
        lines, results = statements(style, graph, inputs, groups)
        return style.helpers(), lines, results

    def _function(
        self, kind: str, name: str, lines: Sequence[CodeLine], result: CodeLine, *more: str
    ) -> list[CodeLine]:
        declared = ", ".join([*(f"{x.type} {x.name}" for x in self._passed), *more])
        return [
            CodeLine(f"{kind} {name}({declared}) {{"),
            *lines,
            result._replace(text=f"{INDENT}return {result.text};"),
            CodeLine("}"),
            CodeLine(""),
        ]


def _operand(argument: Argument, component: str, kind: str) -> Operand:
    """A component as the graph takes it: a slider gives a float for an int."""
    if kind == argument.scalar:
        return Operand(argument.name, component)
    return Operand(f"{kind}({argument.name}{component})")
