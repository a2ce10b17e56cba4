"""A user's function as a graph of numbers, with the signature that its export will have."""

import inspect
import math
import operator
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from workbench.core.dtypes import FLOAT32
from workbench.core.errors import ShapeError, TracerError
from workbench.core.graph import Graph, ancestors
from workbench.core.interpreter import InputSpec, make_graph
from workbench.core.shapes import Shape
from workbench.core.tensor import Tensor
from workbench.export.signature import Argument, Signature, with_shape
from workbench.formulas import Formula
from workbench.formulas.signature import function_of_numbers, variables_and_parameters
from workbench.ops.shape.shaping import reshape, stack

Shapes = Mapping[str, int | Sequence[int]]


def traced(f: Callable[..., Any], shapes: Shapes | None) -> tuple[Graph, Signature]:
    given = _checked(shapes)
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
    arguments = [with_shape(Argument(name, "variable"), shapes.get(name, ())) for name in variables]
    for name, default in defaults.items():
        shape = shapes.get(name, ())
        argument = with_shape(Argument(name, "parameter"), shape)
        arguments.append(argument._replace(values=_spread(name, default, shape)))

    def call(*inputs: Tensor) -> Any:
        waiting = iter(inputs)
        given = {}
        for argument in arguments:
            shape = shapes.get(argument.name, ())
            parts = [next(waiting) for _ in range(math.prod(shape))]
            given[argument.name] = reshape(stack(parts), shape) if shape else parts[0]
        return f(*[given.pop(name) for name in variables], **given)

    specs = [InputSpec(x.name + part, (), FLOAT32) for x in arguments for part in x.components]
    try:
        return make_graph(call, specs, "glsl", "export_glsl"), Signature(tuple(arguments))
    except (IndexError, ShapeError) as error:
        if not shapes and variables and not isinstance(f, Formula):
            error.add_note(f"Each argument was taken to be a float. {_advice(variables[0])}")
        raise


def _spread(name: str, default: Any, shape: Shape) -> tuple[float, ...]:
    try:
        return tuple(np.broadcast_to(np.asarray(default, float), shape).ravel().tolist())
    except (TypeError, ValueError):
        raise ShapeError(f"The default of {name}, {default!r}, is not of shape {shape}.") from None


def _advice(name: str) -> str:
    return f'If {name} is a vector, pass its length, as in shapes={{"{name}": 3}}.'


def _warn_of_reductions(graph: Graph, variables: int) -> None:
    """A sum or a norm of one number is most likely that of a vector that was traced as a float."""
    for node in graph.nodes:
        if node.config.family == "reduction" and math.prod(node.inputs[0].shape) == 1:
            reached = ancestors([node])
            if names := [x.attrs["name"] for x in graph.inputs[:variables] if x in reached]:
                composite = node.origin.composite
                reduction = (composite or node.config).public_name or node.label
                warnings.warn(
                    f"{names[0]} is exported as a float, so {reduction} reduces only one number. "
                    + _advice(names[0]),
                    stacklevel=4,
                )
                return
