"""A function and its gradient as GLSL to paste into a shader of one's own."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from workbench.backend.glsl.codegen.naming import comment
from workbench.core.errors import ShapeError
from workbench.core.graph import Graph, Node, ancestors
from workbench.export import accurate
from workbench.export.compact.library import definitions_for
from workbench.export.compact.plain import in_plain_forms
from workbench.export.functions import Functions
from workbench.export.picture import picture
from workbench.export.signature import AXES, Argument, Signature, structs
from workbench.export.tracing import Shapes, traced
from workbench.export.unroll import graph_of_numbers
from workbench.formulas import Formula, as_function

TARGETS = ("glsl330", "webgl2", "shadertoy")
_PRECISE = [
    "// Where the language has `precise`, it stops the driver from reordering the arithmetic.",
    "#if __VERSION__ < 400 && !defined(precise)",
    "#define precise",
    "#endif",
]
_PRECISIONS = ["precision highp float;", "precision highp int;"]
_GIVEN_UP = (
    "// Compact: accuracy and edge cases are the driver's; a kink gets one side's gradient, or NaN."
)
_SETTINGS = {  # by target, and whether it is compact
    ("glsl330", False): _PRECISE,
    ("glsl330", True): [_GIVEN_UP],
    ("webgl2", False): _PRECISIONS,
    ("webgl2", True): [_GIVEN_UP, *_PRECISIONS],
    ("shadertoy", False): _PRECISIONS,
    ("shadertoy", True): [_GIVEN_UP],
}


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
    // sphere_grad is its gradient in p.
    // Compact: ...
    float sphere(vec3 p, float r) {
        return length(p) - r;
    }
    <BLANKLINE>
    vec3 sphere_grad(vec3 p, float r) {
        return normalize(p);
    }
    <BLANKLINE>
    float sphere_value_and_grad(vec3 p, float r, out vec3 grad) {
        grad = normalize(p);
        return length(p) - r;
    }
    <BLANKLINE>
    """
    function = as_function(f)
    graph, signature = traced(function, shapes)
    title = function.text if isinstance(function, Formula) and not function.is_glsl else ""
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
    results = signature.differentiated(_size(graph)).size
    numbers = graph_of_numbers(in_plain_forms(graph) if compact else graph, results)
    functions = Functions(numbers, signature, name, compact, precise=target == "glsl330")
    code = functions.lines()
    opening = [
        *_header(functions, title),
        *_SETTINGS[target, compact],
        *_declarations(numbers, functions.arguments, target),
        "",
    ]
    callers = "\n".join(line.text for line in code)
    needed = (
        definitions_for(callers) if compact else accurate.math_library(callers, target == "glsl330")
    )
    # Each behind a guard of its own, so that several exports share one copy.
    library = [line for key, text in needed.items() for line in _guarded(key, text)]
    before = [*opening, *library, ""] if library else opening
    after = (
        picture(functions.name, functions.arguments, functions.result)
        if target == "shadertoy"
        else []
    )
    lines = [*before, *(line.text for line in code), *after]
    nodes = {n: line.nodes for n, line in enumerate(code, len(before)) if line.nodes}
    return Export("\n".join(lines), range(len(opening), len(opening) + len(library)), nodes)


def _size(graph: Graph) -> int:
    return sum(math.prod(y.shape) for y in graph.outputs)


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
    is_vector = 1 <= _size(graph) <= len(AXES) and all(len(y.shape) < 2 for y in graph.outputs)
    if not (is_vector or signature.is_from_glsl):
        shapes = ", ".join(str(y.shape) for y in graph.outputs) or "nothing"
        raise ShapeError(
            "An exported function must return one number, or a vector of up to 4, "
            f"but this gave {shapes}."
        )


def _header(functions: Functions, title: str) -> list[str]:
    passed = [x for x in functions.arguments if x.role != "uniform"]
    call = f"{functions.name}({', '.join(x.name for x in passed)})"
    variables = ", ".join(x.name for x in passed if x.role == "variable")
    what = "gradient" if functions.result.is_scalar else "derivative"
    own = ", ".join(functions.users_kernels)
    return [
        comment(f"{call} = {title}" if title else call, 100),
        comment(f"{functions.name}_grad is its {what} in {variables}.", 100),
        *([comment(f"It runs your own GLSL kernel for {own}.", 100)] if own else []),
    ]


def _declarations(graph: Graph, arguments: Sequence[Argument], target: str) -> list[str]:
    """Structs, and the uniforms that are read. Shadertoy declares its own, and can set no other."""
    read, inputs = set(ancestors(graph.outputs)), iter(graph.inputs)
    declared = {}
    for x in arguments:
        own = [next(inputs) for _ in range(x.type.size) if x.direction != "out"]
        if x.role == "uniform" and read.isdisjoint(own):
            continue
        for struct in structs(x.type):
            fields = " ".join(f"{field.type} {field.name};" for field in struct.fields)
            declared[f"struct_{struct}"] = f"struct {struct} {{ {fields} }};"
        if x.role == "uniform" and target != "shadertoy":
            declared[f"uniform_{x.name}"] = _uniform(x, target)
        elif x.role == "uniform" and not x.is_shadertoys:
            declared[f"uniform_{x.name}"] = f"const {x.type} {x.name} = {x.constant};"
    return [line for name, text in declared.items() for line in _guarded(name, text)]


def _uniform(x: Argument, target: str) -> str:
    """One that is never set is 0, and GLSL ES allows it no initialiser."""
    declared = f"uniform {x.type} {x.name}"
    if not any(x.values):
        return f"{declared};"
    if target == "glsl330":
        return f"{declared} = {x.constant};"
    return f"{declared}; // set it to {x.constant}"


def _guarded(name: str, definition: str) -> list[str]:
    guard = f"wb_has_{name.removeprefix('wb_')}"
    return [f"#ifndef {guard}", f"#define {guard}", *definition.splitlines(), "#endif"]
