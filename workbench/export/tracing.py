"""A user's function as a graph of numbers, with the signature that its export will have."""

import inspect
import math
import operator
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from workbench.backend.glsl.syntax.types import BasicType, GlslType
from workbench.core.dtypes import BOOL, FLOAT32, INT32
from workbench.core.errors import ShapeError, TracerError
from workbench.core.graph import Graph, ancestors
from workbench.core.interpreter import InputSpec, make_graph
from workbench.core.shapes import Shape
from workbench.core.tensor import Tensor
from workbench.export.signature import AXES, Argument, Signature, float_type
from workbench.formulas import Formula
from workbench.formulas.function import shader_of
from workbench.formulas.signature import function_of_numbers, variables_and_parameters
from workbench.importers.glsl.function import ShaderFunction
from workbench.ops.shape.shaping import reshape, stack

Shapes = Mapping[str, int | Sequence[int]]
_DTYPES = {"float": FLOAT32, "int": INT32, "uint": INT32, "bool": BOOL}


def traced(f: Callable[..., Any], shapes: Shapes | None) -> tuple[Graph, Signature]:
    given = _checked(shapes)
    if reading := shader_of(f):
        f = reading.function
    if isinstance(f, ShaderFunction):
        if given:
            raise ValueError(f"shapes is for Python functions. {f} has its own types.")
        return traced_shader(f)
    f = f if given else function_of_numbers(f)
    variables, parameters = variables_and_parameters(f)
    defaults: dict[str, Any] = _with_array_defaults(f, variables, parameters, given)
    if unknown := [name for name in given if name not in (*variables, *defaults)]:
        has = ", ".join([*variables, *defaults])
        raise ValueError(f"shapes names {unknown[0]!r}, but the function's arguments are {has}.")
    try:
        graph, signature = _traced(f, variables, defaults, given)
    except (TypeError, TracerError):
        # A whole number may be the length of a loop, and is then part of the function.
        kept = {key: value for key, value in defaults.items() if not isinstance(value, int)}
        graph, signature = _traced(f, variables, kept, given)
    if not given and not isinstance(f, Formula):
        _warn_of_reductions(graph, len(variables))
    return graph, signature


def _checked(shapes: Shapes | None) -> dict[str, Shape]:
    try:
        return {
            name: tuple(map(operator.index, size if isinstance(size, Sequence) else [size]))
            for name, size in ({} if shapes is None else shapes).items()
        }
    except (AttributeError, TypeError):
        raise TypeError(
            f'shapes gives each vector\'s length by name, as in {{"p": 3}}; got {shapes!r}.'
        ) from None


def _with_array_defaults(
    f: Callable[..., Any],
    variables: Sequence[str],
    parameters: Mapping[str, float],
    shapes: Mapping[str, Shape],
) -> dict[str, Any]:
    """The parameters. An argument whose default is an array is one too, if it has a shape."""
    if shapes.keys() <= {*variables, *parameters}:
        return dict(parameters)
    return {
        name: parameters.get(name, declared.default)
        for name, declared in inspect.signature(f).parameters.items()
        if name in parameters or (name in shapes and name not in variables)
    }


def _traced(
    f: Callable[..., Any],
    variables: Sequence[str],
    defaults: Mapping[str, Any],
    shapes: Mapping[str, Shape],
) -> tuple[Graph, Signature]:
    arguments = [
        Argument(name, "variable", _type(name, shapes.get(name, ()))) for name in variables
    ]
    for name, default in defaults.items():
        shape = shapes.get(name, ())
        of, values = _type(name, shape), _spread(name, default, shape)
        arguments.append(Argument(name, "parameter", of, values))

    def call(*inputs: Tensor) -> Any:
        waiting = iter(inputs)
        given = {}
        for argument in arguments:
            shape = shapes.get(argument.name, ())
            parts = [next(waiting) for _ in range(math.prod(shape))]
            given[argument.name] = _by_columns(parts, shape) if shape else parts[0]
        return f(*[given.pop(name) for name in variables], **given)

    try:
        return make_graph(call, _specs(arguments), "glsl", "export_glsl"), Signature(
            tuple(arguments)
        )
    except (IndexError, ShapeError, TypeError) as error:
        is_of_shape = not isinstance(error, TypeError) or "scalar tensor" in str(error)
        if is_of_shape and not shapes and variables and not isinstance(f, Formula):
            error.add_note(f"Each argument was taken to be a float. {_advice(variables[0])}")
        raise


def _type(name: str, shape: Shape) -> GlslType:
    if len(shape) > 2 or not all(2 <= size <= len(AXES) for size in shape):
        raise ShapeError(
            f"GLSL's vectors and matrices have sides of 2 to 4, but {name} has shape {shape}."
        )
    return float_type(*shape or (1,))


def _by_columns(parts: Sequence[Tensor], shape: Shape) -> Tensor:
    return stack(parts) if len(shape) == 1 else reshape(stack(parts), shape[::-1]).T


def _specs(arguments: Sequence[Argument]) -> list[InputSpec]:
    given = (pair for x in arguments if x.direction != "out" for pair in x.operands)
    return [InputSpec(operand.text, (), _DTYPES[kind]) for operand, kind in given]


def traced_shader(
    f: ShaderFunction, values: Mapping[str, Sequence[float]] | None = None
) -> tuple[Graph, Signature]:
    """Its first argument is the variable. `values` are for the picture, by keyword."""
    read = [x for x in f.entry.parameters if x.direction != "out" and x.type.size]
    if not read or not _is_floats(read[0].type) or read[0].type.size > len(AXES):
        raise ValueError(f"A gradient is in a first argument of floats, and {f} has none.")
    if not _is_floats(f.result_types[0]):
        raise ValueError(f"Only a float, a vector or a matrix has a gradient, and {f} gives none.")
    inputs, given = [*f.arguments, *f.uniforms], values or {}
    shown = {x.name: tuple(given.get(x.keyword, ())) for x in f.arguments}
    arguments = [
        Argument(
            x.name,
            "variable" if x is read[0] else "parameter",
            x.type,
            shown.get(x.name, ()),
            x.direction,
        )
        for x in f.entry.parameters
    ]
    for x in f.uniforms:
        initial = tuple(given.get(x.keyword) or x.default or ())
        arguments.append(Argument(x.name, "uniform", x.type, initial))

    def call(*scalars: Tensor) -> list[Tensor]:
        waiting = iter(scalars)
        return f.on_scalars({x.keyword: [next(waiting) for _ in x.type.kinds] for x in inputs})

    graph = make_graph(call, _specs(arguments), "glsl", "export_glsl")
    return graph, Signature(tuple(arguments), f.entry.return_type)


def _is_floats(of: GlslType) -> bool:
    return isinstance(of, BasicType) and of.kind == "float"


def _spread(name: str, default: Any, shape: Shape) -> tuple[float, ...]:
    try:
        return tuple(np.broadcast_to(np.asarray(default, float), shape).ravel("F").tolist())
    except (TypeError, ValueError):
        raise ShapeError(f"The default of {name}, {default!r}, is not of shape {shape}.") from None


def _advice(name: str) -> str:
    return f'If {name} is a vector, pass its length, as in shapes={{"{name}": 3}}.'


def _warn_of_reductions(graph: Graph, variables: int) -> None:
    """A sum or a norm of one number is most likely that of a vector that was traced as a float."""
    for node in graph.nodes:
        composite = node.origin.composite
        is_dot = composite is not None and composite.name == "Dot" and node.op == "Multiply"
        reduces = node.config.family == "reduction" or is_dot
        if reduces and all(math.prod(x.shape) == 1 for x in node.inputs):
            reached = ancestors([node])
            if names := [x.attrs["name"] for x in graph.inputs[:variables] if x in reached]:
                reduction = (composite or node.config).public_name or node.label
                warnings.warn(
                    f"{names[0]} is exported as a float, so {reduction} reduces only one number. "
                    + _advice(names[0]),
                    stacklevel=4,
                )
                return
