"""Reductions, running totals and sorting."""

from collections.abc import Callable
from functools import partial
from typing import Any

from workbench import ops
from workbench.core.dtypes import is_bool
from workbench.core.shapes import Shape
from workbench.core.tensor import Tensor
from workbench.importers.jax.equation import Equation, rule
from workbench.ops.indexing.getitem import gather_along
from workbench.ops.shape.shaping import slice_axis


def _reduce(
    function: Callable[..., Tensor], e: Equation, x: Tensor, *, axes: Shape, **_: Any
) -> Any:
    if function in (ops.all, ops.any) and not is_bool(x.dtype):
        return NotImplemented
    return function(x, tuple(axes)) if axes else x


for _name in ("sum", "prod", "max", "min"):
    rule(f"reduce_{_name}")(partial(_reduce, getattr(ops, _name)))
rule("reduce_and")(partial(_reduce, ops.all))
rule("reduce_or")(partial(_reduce, ops.any))
rule("argmax")(lambda e, x, *, axes, **_: ops.argmax(x, axes[0]))
rule("argmin")(lambda e, x, *, axes, **_: ops.argmin(x, axes[0]))


def _running(
    function: Callable[[Tensor, int], Tensor], e: Equation, x: Tensor, *, axis: int, reverse: bool
) -> Tensor:
    return ops.flip(function(ops.flip(x, axis), axis), axis) if reverse else function(x, axis)


def _associative_scan(combine: Callable[[Tensor, Tensor], Tensor], x: Tensor, axis: int) -> Tensor:
    """Pairs first, as JAX does, since the order decides how tied elements share a gradient."""

    def part(y: Tensor, *bounds: int | None) -> Tensor:
        return slice_axis(y, axis, slice(*bounds))

    if (size := x.shape[axis]) < 2:
        return x
    odd = _associative_scan(combine, combine(part(x, 0, -1, 2), part(x, 1, None, 2)), axis)
    even = combine(part(odd, (size - 1) // 2), part(x, 2, None, 2))
    evens_then_odds = ops.concat([part(x, 1), even, odd], axis)
    return ops.take(
        evens_then_odds, [n // 2 + n % 2 * ((size + 1) // 2) for n in range(size)], axis
    )


rule("cumsum")(partial(_running, ops.cumsum))
rule("cumprod")(partial(_running, ops.cumprod))
rule("cummax")(partial(_running, partial(_associative_scan, ops.maximum)))
rule("cummin")(partial(_running, partial(_associative_scan, ops.minimum)))
rule("cumlogsumexp")(partial(_running, partial(_associative_scan, ops.logaddexp)))


@rule("sort")
def _sort(e: Equation, *operands: Tensor, dimension: int, num_keys: int, **_: Any) -> list[Tensor]:
    ordered = list(operands)
    for key in reversed(range(num_keys)):
        order = ops.argsort(ordered[key], dimension)
        ordered = [gather_along(x, order, dimension) for x in ordered]
    return ordered


rule("top_k")(lambda e, x, *, k, axis=-1: list(ops.top_k(x, k, axis)))
