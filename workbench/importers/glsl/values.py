"""Between a GLSL value as its caller gives it and the flat list of its scalars.

A vector is a last axis. A matrix is two, `m[..., column, row]` as in GLSL. An array adds an axis
before those, and a struct is a dict of its fields. Any axes further left are the batch.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from workbench import ops
from workbench.backend.glsl.syntax.types import ArrayType, BasicType, GlslType, StructType
from workbench.core.convert import as_tensor, holds_tensors
from workbench.core.errors import ShapeError, located
from workbench.core.shapes import Shape
from workbench.core.tensor import Tensor


def shape_of(of: GlslType) -> Shape | None:
    """The axes that a value has of its own, or None if it is not one array."""
    if isinstance(of, BasicType):
        return tuple(n for n in (of.columns, of.rows) if n > 1)
    if isinstance(of, ArrayType) and (inner := shape_of(of.element)) is not None:
        return (of.length, *inner)
    return None


def scalar_names(name: str, of: GlslType) -> list[str]:
    """Each scalar as GLSL spells it, such as "p.x", "m[1].y" or "ray.origin.z"."""
    if isinstance(of, StructType):
        return [x for field in of.fields for x in scalar_names(f"{name}.{field.name}", field.type)]
    if isinstance(of, ArrayType):
        return [x for n in range(of.length) for x in scalar_names(f"{name}[{n}]", of.element)]
    if not isinstance(of, BasicType):
        return []
    columns = [f"{name}[{n}]" for n in range(of.columns)] if of.is_matrix else [name]
    return [name] if of.is_scalar else [f"{c}.{row}" for c in columns for row in "xyzw"[: of.rows]]


def _is_numbers(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_numbers, value))
    return type(value) in (bool, int, float)


def split(name: str, of: GlslType, value: Any) -> list[Any]:
    """The scalars, each a tensor of the batch's shape or a Python number."""
    shape = shape_of(of)
    if isinstance(of, StructType):
        fields = [field.name for field in of.fields]
        if not isinstance(value, Mapping) or set(value) != set(fields):
            raise TypeError(located(f"{name} is a {of}: pass a dict of {', '.join(fields)}."))
        return [x for f in of.fields for x in split(f"{name}.{f.name}", f.type, value[f.name])]
    if isinstance(of, ArrayType) and shape is None:
        if not isinstance(value, Sequence) or len(value) != of.length:
            raise TypeError(located(f"{name} is a {of}: pass a list of {of.length}."))
        return [x for n, item in enumerate(value) for x in split(f"{name}[{n}]", of.element, item)]
    if shape is None:
        return []
    if _is_numbers(value) and (numbers := np.array(value, object)).shape == shape:
        return list(numbers.flat)  # unrounded, in case another argument is a float64
    if of.kinds[0] == "uint" and not (isinstance(value, Tensor) or holds_tensors(value)):
        value = np.asarray(value)
        value = value.astype(np.int32) if value.dtype.kind in "iu" else value
    tensor = as_tensor(value)
    batch = tensor.shape[: tensor.ndim - len(shape)]
    if (*batch, *shape) != tensor.shape:
        axes = f"axis must be {shape[0]}" if len(shape) == 1 else f"axes must be {shape}"
        problem = f"{name} is a {of}, so its last {axes}, but its shape is {tensor.shape}."
        raise ShapeError(located(problem))
    if not shape:
        return [tensor]
    flat = tensor.reshape((*batch, math.prod(shape))) if len(shape) > 1 else tensor
    return [flat[..., n] for n in range(math.prod(shape))]


def join(of: GlslType, scalars: Iterator[Tensor]) -> Any:
    """The value that the next scalars make up. They all have the batch's shape."""
    shape = shape_of(of)
    if isinstance(of, StructType):
        return {field.name: join(field.type, scalars) for field in of.fields}
    if shape is None:
        assert isinstance(of, ArrayType)
        return [join(of.element, scalars) for _ in range(of.length)]
    parts = [next(scalars) for _ in range(of.size)]
    if not shape:
        return parts[0]
    stacked = ops.stack(parts, axis=-1)
    return stacked.reshape((*parts[0].shape, *shape)) if len(shape) > 1 else stacked
