"""Sums, extremes, sorting and products of matrices."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from workbench import ops
from workbench.core.dispatch import cast
from workbench.core.tensor import Tensor
from workbench.importers.torch.rules.table import Result, rule
from workbench.importers.values import unmasked
from workbench.ops.linalg.basic import vector_norm
from workbench.ops.nn import probability

Pair = tuple[Tensor, Tensor]


def _over(x: Tensor, dims: Any, keepdim: bool) -> dict[str, Any]:
    """Our options for PyTorch's. No axes at all means every axis there."""
    axes = (dims,) if isinstance(dims, int) else tuple(dims or ())
    options: dict[str, Any] = {"keepdims": True} if keepdim else {}
    return {"axis": axes if len(axes) > 1 else axes[0], **options} if axes and x.ndim else options


def _reduced(
    function: Callable[..., Tensor],
    y: Result,
    x: Tensor,
    dims: Any = None,
    keepdim: bool = False,
    dtype: Any = None,
) -> Tensor:
    return function(cast(x, y.dtype), **_over(x, dims, keepdim))


def _truth(
    function: Callable[..., Tensor], y: Result, x: Tensor, dims: Any = None, keepdim: bool = False
) -> Tensor:
    """Unlike the other reductions, these take an empty list of axes to mean none."""
    return x != 0 if dims == [] else function(x, **_over(x, dims, keepdim))


for _name in ("sum", "mean"):
    rule(_name, plain=True)(partial(_reduced, getattr(ops, _name)))
for _name in ("any", "all"):
    rule(_name, plain=True)(partial(_truth, getattr(ops, _name)))
rule("prod")(partial(_reduced, ops.prod))
rule("amax")(partial(_reduced, ops.max))
rule("amin")(partial(_reduced, ops.min))
rule("logsumexp")(partial(_reduced, ops.logsumexp))
rule("cumsum", plain=True)(lambda y, x, axis, dtype=None: ops.cumsum(cast(x, y.dtype), axis))
rule("cumprod")(lambda y, x, axis, dtype=None: ops.cumprod(cast(x, y.dtype), axis))


def _position(
    function: Callable[..., Tensor], y: Result, x: Tensor, dim: Any = None, keepdim: bool = False
) -> Tensor:
    return function(x, **_over(x, dim, keepdim))


rule("argmax", plain=True)(partial(_position, ops.argmax))
rule("argmin", plain=True)(partial(_position, ops.argmin))


def _extreme(name: str, y: Any, x: Tensor, dim: Any = None, keepdim: bool = False) -> Tensor | Pair:
    """Along an axis, the whole gradient goes to the first of a tie. Over all, a tie shares it."""
    if dim is None:
        return getattr(ops, name)(x)
    index = getattr(ops, f"arg{name}")(x, dim, keepdims=True)
    return ops.take_along_axis(x, index, dim), index


rule("max")(partial(_extreme, "max"))
rule("min")(partial(_extreme, "min"))


@rule("sort")
def _sort(y: Any, x: Tensor, dim: int = -1, descending: bool = False, stable: Any = None) -> Pair:
    order = ops.argsort(x, dim, descending=descending)
    return ops.take_along_axis(x, order, dim), order


@rule("topk")
def _topk(
    y: Any, x: Tensor, k: int, dim: int = -1, largest: bool = True, ordered: bool = True
) -> Pair:
    if not ordered:  # the order is then whatever PyTorch's kernel leaves
        return NotImplemented
    order = ops.argsort(x, dim, descending=largest)[(*[slice(None)] * (dim % x.ndim), slice(k))]
    return ops.take_along_axis(x, order, dim), order


def _spread(
    function: Callable[..., Tensor],
    y: Result | list[Result],
    x: Tensor,
    dims: Any = None,
    *,
    correction: float | None = None,
    keepdim: bool = False,
) -> Tensor | Pair:
    options = _over(x, dims, keepdim)
    spread = function(unmasked(x), correction=1 if correction is None else correction, **options)
    return spread if isinstance(y, Result) else (spread, ops.mean(x, **options))


rule("var var_mean")(partial(_spread, ops.var))
rule("std std_mean")(partial(_spread, ops.std))


@rule("linalg_vector_norm norm")
def _norm(
    y: Result,
    x: Tensor,
    order: float = 2,
    dims: Any = None,
    keepdim: bool = False,
    dtype: Any = None,
) -> Tensor:
    if order not in (1, 2, math.inf):
        return NotImplemented
    options: dict[str, Any] = _over(x, dims, keepdim) | ({} if order == 2 else {"ord": order})
    return vector_norm(unmasked(cast(x, y.dtype)), **options)


@rule("_cdist_forward", fused=True)
def _distances(y: Result, a: Tensor, b: Tensor, order: float, mode: int | None = None) -> Tensor:
    if order not in (1, 2):
        return NotImplemented
    return _norm(y, a[..., None, :] - b[..., None, :, :], order, -1)


@rule("_pdist_forward", fused=True)
def _pair_distances(y: Result, x: Tensor, order: float = 2) -> Tensor:
    if order not in (1, 2):
        return NotImplemented
    first, second = np.triu_indices(len(x), 1)
    return _norm(y, x[first] - x[second], order, -1)


@rule("_softmax")
def _softmax(y: Result, x: Tensor, axis: int, widen: bool = False) -> Tensor:
    return probability.softmax(cast(x, y.dtype), axis)


@rule("_log_softmax")
def _log_softmax(y: Result, x: Tensor, axis: int, widen: bool = False) -> Tensor:
    return probability.log_softmax(cast(x, y.dtype), axis)


@rule("_safe_softmax", fused=True)
def _safe_softmax(y: Result, x: Tensor, axis: int, dtype: Any = None) -> Tensor:
    """That of scaled_dot_product_attention: a row that is all masked gets zeros."""
    masked = ops.all(x == -math.inf, axis, keepdims=True)
    return ops.where(masked, 0, probability.softmax(ops.where(masked, 0, x), axis))


rule("mm bmm mv dot vdot", plain=True)(lambda y, a, b: ops.matmul(a, b))


@rule("addmm baddbmm addmv", plain=True)
def _add_product(
    y: Result, x: Tensor, a: Tensor, b: Tensor, beta: float = 1, alpha: float = 1
) -> Tensor:
    product = ops.matmul(a, b) if alpha == 1 else ops.matmul(a, b) * alpha
    if beta == 0:  # x is then not read, even if it holds NaN
        return product
    return product + (x if beta == 1 else x * beta)
