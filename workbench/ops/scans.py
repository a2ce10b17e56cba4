"""Running sums and products."""

from workbench.core import dtypes, shapes
from workbench.core.dispatch import apply
from workbench.core.registry import OpConfig, register_op
from workbench.core.tensor import Tensor
from workbench.ops.creation import full_like, zeros_like
from workbench.ops.declare import gradient
from workbench.ops.shaping import concat, slice_axis

__all__: list[str] = []


def _declare_scan(name: str) -> None:
    register_op(
        OpConfig(
            name,
            ("x",),
            normalize=lambda x, *, axis=0: {"axis": shapes.one_axis(name, axis, x.shape)},
            infer=lambda x, *, axis: (x.shape, x.dtype),
            accepts=dtypes.NUMBERS,
        )
    )


def reverse(x: Tensor, axis: int) -> Tensor:
    return slice_axis(x, axis, slice(None, None, -1))


_declare_scan("Cumsum")
gradient(
    "Cumsum",
    lambda dy, *, axis: {"x": lambda: reverse(apply("Cumsum", reverse(dy, axis), axis=axis), axis)},
)


def products_before(running: Tensor, axis: int) -> Tensor:
    """From running products, those that stop just short of each element."""
    one = full_like(slice_axis(running, axis, slice(1)), 1)
    return concat([one, slice_axis(running, axis, slice(-1))], axis)


def _ahead(x: Tensor, axis: int, distance: int) -> Tensor:
    past_the_end = zeros_like(slice_axis(x, axis, slice(distance)))
    return concat([slice_axis(x, axis, slice(distance, None)), past_the_end], axis)


def _through_cumprod(dy: Tensor, x: Tensor, y: Tensor, axis: int) -> Tensor:
    # Solves total[i] = dy[i] + x[i+1] total[i+1] by doubling. Dividing y by x would be shorter,
    # and NaN at a zero.
    total, factor, distance = dy, _ahead(x, axis, 1), 1
    while distance < x.shape[axis]:
        total = total + factor * _ahead(total, axis, distance)
        factor = factor * _ahead(factor, axis, distance)
        distance *= 2
    return products_before(y, axis) * total


_declare_scan("Cumprod")
gradient("Cumprod", lambda dy, x, y, *, axis: {"x": lambda: _through_cumprod(dy, x, y, axis)})
