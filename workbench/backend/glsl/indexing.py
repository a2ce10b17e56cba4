"""Index arithmetic, written out as GLSL, and the views that need nothing else."""

import math
from collections.abc import Sequence

from workbench.backend.glsl.values import Pass, Value
from workbench.core.shapes import Shape


def strides_of(shape: Sequence[int]) -> list[int]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def coordinate(shape: Sequence[int], axis: int, index: str = "i") -> str:
    """The position along one axis of a flat index."""
    if shape[axis] == 1:
        return "0"
    inner = math.prod(shape[axis + 1 :])
    text = index if inner == 1 else f"{index} / {inner}"
    return text if math.prod(shape[:axis]) == 1 else f"{text} % {shape[axis]}"


def split_at(shape: Shape, axis: int) -> tuple[int, int]:
    """An axis's length, and the number of elements between its neighbours."""
    return shape[axis], math.prod(shape[axis + 1 :])


def strided(x: Value, shape: Shape, strides: Sequence[int], offset: int = 0) -> Value:
    """The view of x whose element at some coordinates is at `offset + coordinates . strides`."""
    sizes: list[int] = []
    steps: list[int] = []
    for size, stride in zip(shape, strides, strict=True):
        if steps and steps[-1] == size * stride:  # one longer axis saves a division
            sizes[-1], steps[-1] = sizes[-1] * size, stride
        elif size != 1:
            sizes.append(size)
            steps.append(stride)
    if math.prod(shape) == x.size and steps in ([], [1]):
        return x.reshaped(shape)
    terms = [str(offset)] if offset else []
    for axis, step in enumerate(steps):
        if step:
            terms.append(coordinate(sizes, axis) + ("" if step == 1 else f" * {step}"))
    return Pass(f"return x({' + '.join(terms) or 0});", shape, x.dtype, {"x": x}, view=True)


def broadcast(x: Value, shape: Shape) -> Value:
    own = (1,) * (len(shape) - len(x.shape)) + x.shape
    strides = [0 if size == 1 else step for size, step in zip(own, strides_of(own), strict=True)]
    return strided(x, shape, strides)


def transposed(x: Value, axes: Sequence[int]) -> Value:
    strides = strides_of(x.shape)
    return strided(x, tuple(x.shape[axis] for axis in axes), [strides[axis] for axis in axes])
