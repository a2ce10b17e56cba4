"""Reading an image between its pixels. These are public as `wb.image`."""

import functools
import itertools
import operator
from collections.abc import Callable, Sequence

import numpy as np

from workbench.core import shapes
from workbench.core.convert import as_tensor, device_of, from_host, move
from workbench.core.devices import Array
from workbench.core.dispatch import cast, composite, promoted
from workbench.core.dtypes import FLOATS, INT32, REAL_FLOATS, is_inexact
from workbench.core.errors import ShapeError, about
from workbench.core.tensor import Tensor, TensorLike
from workbench.ops.elementwise.casting import as_float
from workbench.ops.elementwise.logic import where
from workbench.ops.elementwise.piecewise import abs, clip
from workbench.ops.elementwise.rounding import floor, round_half_away
from workbench.ops.indexing.getitem import take
from workbench.ops.indexing.positions import as_integers
from workbench.ops.linalg.products import matmul
from workbench.ops.shape.shaping import move_axis, reshape


def _cubic(t: Array) -> Array:
    """Keys' kernel, with a = -1/2."""
    near, far = (1.5 * t - 2.5) * t * t + 1, ((2.5 - 0.5 * t) * t - 4) * t + 2
    return np.select([t < 1, t < 2], [near, far])


def _lanczos(radius: int) -> Callable[[Array], Array]:
    return lambda t: np.where(t < radius, np.sinc(t) * np.sinc(t / radius), 0)


# Each gives a pixel's weight from its distance.
_FILTERS: dict[str, Callable[[Array], Array]] = {
    **dict.fromkeys(["linear", "bilinear", "trilinear", "triangle"], lambda t: np.fmax(1 - t, 0)),
    **dict.fromkeys(["cubic", "bicubic", "tricubic"], _cubic),
    "lanczos3": _lanczos(3),
    "lanczos5": _lanczos(5),
}
# Each brings any integer into range(size).
_BOUNDARIES: dict[str, Callable[[Tensor, int], Tensor]] = {
    "constant": lambda i, size: clip(i, 0, size - 1),
    "nearest": lambda i, size: clip(i, 0, size - 1),
    "wrap": lambda i, size: i % size,
    "mirror": lambda i, size: abs((i + size - 1) % max(2 * size - 2, 1) - (size - 1)),
    "reflect": lambda i, size: abs((2 * i + 1 + 2 * size) % (4 * size) - 2 * size) // 2,
}


def _check_choice(op: str, name: str, value: object, choices: Sequence[object]) -> None:
    if value not in choices:
        raise ValueError(about(op, f"takes one of {list(choices)} as {name}, not {value!r}"))


@composite("Resize", "wb.image")
def resize(image: TensorLike, shape: Sequence[int], method: str, antialias: bool = True) -> Tensor:
    """The image in a new shape, which has a size for every axis. Pixels are centred, as in JAX.

    `method` is "nearest", "linear", "cubic", "lanczos3" or "lanczos5". With `antialias`, the
    filter widens along an axis that shrinks.

    >>> wb.image.resize([0.0, 4.0], (4,), "linear")
    Tensor([0., 1., 3., 4.], dtype=float32)
    """
    x, sizes = as_tensor(image), shapes.integers(shape)
    _check_choice("Resize", "method", method, ["nearest", *_FILTERS])
    if len(sizes) != x.ndim or min(sizes, default=0) < 0 or (not x.size and all(sizes)):
        problem = f"cannot make shape {sizes} of shape {x.shape}; give a size for every axis"
        raise ShapeError(about("Resize", problem))
    x = x if method == "nearest" else as_float(x)
    for axis, (old, new) in enumerate(zip(x.shape, sizes, strict=True)):
        if old == new:
            continue
        centres = (np.arange(new) + 0.5) * old / max(new, 1)
        if method == "nearest":
            x = take(x, centres.astype(np.int32), axis=axis)
            continue
        width = max(old / max(new, 1), 1) if antialias else 1
        weights = _FILTERS[method](np.abs(np.arange(old)[:, None] + 0.5 - centres) / width)
        matrix = from_host(weights / weights.sum(axis=0), x.device, x.dtype)
        x = move_axis(matmul(move_axis(x, axis, -1), matrix), -1, axis)
    return x


def _neighbours(coordinate: Tensor, order: int) -> list[tuple[Tensor, Tensor | int]]:
    """The pixels that a coordinate reads along its axis, each with its weight."""
    if order == 0:
        return [(cast(round_half_away(coordinate), INT32), 1)]
    below = floor(coordinate)
    index, past = cast(below, INT32), coordinate - below
    return [(index, 1 - past), (index + 1, past)]


@composite("MapCoordinates", "wb.image")
def map_coordinates(
    input: TensorLike,
    coordinates: Sequence[TensorLike] | TensorLike,
    order: int,
    mode: str = "constant",
    cval: TensorLike = 0.0,
) -> Tensor:
    """The input at these coordinates, an array for each of its axes, as in JAX.

    `order` is 0 for the nearest element or 1 to interpolate. Outside, `mode` gives `cval`
    ("constant"), or the "nearest" element, or makes the input "wrap", "mirror" or "reflect".

    >>> wb.image.map_coordinates([[0.0, 1.0], [2.0, 3.0]], [[0.5, 1.0], [0.5, 0.25]], 1)
    Tensor([1.5 , 2.25], dtype=float32)
    """
    op, given = "MapCoordinates", list(coordinates)  # type: ignore[arg-type]
    _check_choice(op, "order", order, [0, 1])
    _check_choice(op, "mode", mode, list(_BOUNDARIES))
    device = device_of([input, *given])
    x = move(as_tensor(input, device), device)
    if len(given) != x.ndim or not x.size or not x.ndim:
        raise ShapeError(about(op, f"cannot read shape {x.shape} at {len(given)} coordinates"))
    axes = [_neighbours(c, order) for c in promoted(op, given, REAL_FLOATS, device)]
    terms = []
    for corner in itertools.product(*axes):
        pairs = [(i, size) for (i, _), size in zip(corner, x.shape, strict=True)]
        value = x[tuple(_BOUNDARIES[mode](i, size) for i, size in pairs)]
        if mode == "constant":
            inside = functools.reduce(operator.and_, [(i >= 0) & (i < size) for i, size in pairs])
            value = where(inside, value, cval)
        terms.append(functools.reduce(operator.mul, [weight for _, weight in corner], value))
    total = functools.reduce(operator.add, terms)
    return cast(total if is_inexact(x.dtype) else round_half_away(total), x.dtype)


def _samples(start: Tensor, stop: Tensor, count: int, size: int) -> Tensor:
    """For each box, the coordinates of its samples along one axis."""
    fractions = np.linspace(0, 1, count) if count > 1 else np.full(count, 0.5)
    along = from_host(fractions, start.device, start.dtype)
    # In this form the last sample is the box's edge exactly, and cannot round to outside.
    return (start[:, None] * (1 - along) + stop[:, None] * along) * (size - 1)


@composite("CropAndResize", "wb.image")
def crop_and_resize(
    image: TensorLike,
    boxes: TensorLike,
    box_indices: TensorLike,
    crop_size: Sequence[int],
    method: str = "bilinear",
    extrapolation_value: TensorLike = 0.0,
) -> Tensor:
    """For each box, a crop of `image[box_index]`, sampled corner to corner as in TensorFlow.

    Images are `[batch, height, width, channels]`. A box is `(top, left, bottom, right)`, where 0
    and 1 are the centres of the first and last pixels. `method` may also be "nearest".

    >>> image = np.float32([[0, 1], [2, 3]]).reshape(1, 2, 2, 1)
    >>> wb.image.crop_and_resize(image, [[0, 0, 1, 0.5]], [0], (2, 2))[0, ..., 0].tolist()
    [[0.0, 0.5], [2.0, 2.5]]
    """
    op, sizes = "CropAndResize", shapes.integers(crop_size)
    _check_choice(op, "method", method, ["bilinear", "nearest"])
    x, boxes = promoted(op, [image, boxes], FLOATS, device_of([image, boxes, box_indices]))
    which = as_integers(op, box_indices)
    if x.ndim != 4 or which.ndim != 1 or boxes.shape != (len(which), 4):
        wanted = "images [batch, height, width, channels], boxes [n, 4] and indices [n]"
        raise ShapeError(about(op, f"takes {wanted}, not {x.shape}, {boxes.shape}, {which.shape}"))
    if len(sizes) != 2 or min(sizes) < 1:
        raise ShapeError(about(op, f"takes a positive height and width, not {crop_size!r}"))
    height, width = x.shape[1:3]
    rows = _samples(boxes[:, 0], boxes[:, 2], sizes[0], height)[:, :, None]
    columns = _samples(boxes[:, 1], boxes[:, 3], sizes[1], width)[:, None, :]
    order = 1 if method == "bilinear" else 0
    total: TensorLike = 0
    for (i, down), (j, across) in itertools.product(
        *[_neighbours(c, order) for c in (rows, columns)]
    ):
        pixels = x[which[:, None, None], clip(i, 0, height - 1), clip(j, 0, width - 1)]
        weight = down * across
        total = total + pixels * (weight if isinstance(weight, int) else weight[..., None])
    inside = (rows >= 0) & (rows <= height - 1) & (columns >= 0) & (columns <= width - 1)
    return where(reshape(inside, (*inside.shape, 1)), total, extrapolation_value)
