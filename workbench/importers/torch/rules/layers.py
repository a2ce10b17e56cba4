"""Convolution, pooling, normalization and losses. PyTorch has channels first, and we last."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from workbench import ops
from workbench.core.tensor import Tensor
from workbench.importers.torch.rules.table import Result, rule
from workbench.ops.nn import convolution, pooling
from workbench.transforms.control.custom import custom_vjp

Sizes = Sequence[int]
_MEAN, _SUM = 1, 2  # ATen's numbers for a loss's reduction


def _per_axis(sizes: Sizes | int, rank: int) -> tuple[int, ...]:
    given = (sizes,) if isinstance(sizes, int) else tuple(sizes)
    return given * rank if len(given) == 1 else given


def _per_channel(values: Tensor, x: Tensor) -> Tensor:
    return ops.reshape(values, (-1, *[1] * (x.ndim - 2)))


@rule("convolution", fused=True)
def _convolution(
    y: Result,
    x: Tensor,
    w: Tensor,
    bias: Tensor | None,
    strides: Sizes,
    padding: Sizes,
    dilations: Sizes,
    transposed: bool,
    output_padding: Sizes,
    groups: int,
) -> Tensor:
    rank = w.ndim - 2
    margins = [(width, width) for width in _per_axis(padding, rank)]
    options = _per_axis(strides, rank), margins, _per_axis(dilations, rank), groups
    x, w = ops.moveaxis(x, 1, -1), ops.permute_dims(w, (*range(2, w.ndim), 1, 0))
    if transposed:
        made = getattr(convolution, f"conv{rank}d_transpose")(x, w, *options, y.shape[2:])
    else:
        made = getattr(convolution, f"conv{rank}d")(x, w, *options)
    return ops.moveaxis(made if bias is None else made + bias, -1, 1)


def _as_images(x: Tensor, rank: int) -> Tensor:
    """Each channel as an example of its own."""
    return ops.reshape(x, (math.prod(x.shape[:-rank]), *x.shape[-rank:], 1))


def _max_pool(
    rank: int,
    ys: list[Result],
    x: Tensor,
    window: Sizes,
    strides: Sizes = (),
    padding: Sizes | int = 0,
    dilations: Sizes | int = 1,
    ceil_mode: bool = False,
) -> tuple[Tensor, Tensor]:
    """The first of a tie gets the whole gradient."""
    window, strides, padding, dilations = (
        _per_axis(sizes, rank) for sizes in (window, strides or window, padding, dilations)
    )
    axes = zip(
        x.shape[-rank:], ys[0].shape[-rank:], window, strides, padding, dilations, strict=True
    )
    margins = [
        (before, max((count - 1) * stride + dilation * (taps - 1) + 1 - size - before, 0))
        for size, count, taps, stride, before, dilation in axes
    ]
    images = _as_images(x, rank)
    _, index = pooling.max_pool_with_argmax(images, window, strides, margins, dilations)
    rows = (len(images), -1)
    return ops.take_along_axis(ops.reshape(images, rows), ops.reshape(index, rows), 1), index


def _avg_pool(
    rank: int,
    y: Result,
    x: Tensor,
    window: Sizes,
    strides: Sizes = (),
    padding: Sizes | int = 0,
    ceil_mode: bool = False,
    count_padding: bool = True,
    divisor: int | None = None,
) -> Tensor:
    if ceil_mode or divisor is not None:
        return NotImplemented
    images, margins = _as_images(x, rank), [(width, width) for width in _per_axis(padding, rank)]
    if count_padding:
        images, margins = ops.pad(images, [(0, 0), *margins, (0, 0)]), [(0, 0)] * rank
    window, strides = _per_axis(window, rank), _per_axis(strides or window, rank)
    return pooling.avg_pool(images, window, strides, margins)


for _rank in (2, 3):
    rule(f"max_pool{_rank}d_with_indices", fused=True)(partial(_max_pool, _rank))
    rule(f"avg_pool{_rank}d", fused=True)(partial(_avg_pool, _rank))


def _standardized(x: Tensor, axes: Sizes, eps: float) -> tuple[Tensor, Tensor, Tensor]:
    """With the mean and the reciprocal of the deviation, which PyTorch's kernels also give."""
    mean = ops.mean(x, tuple(axes), keepdims=True)
    scale = ops.rsqrt(ops.mean(ops.square(x - mean), tuple(axes), keepdims=True) + eps)
    return (x - mean) * scale, mean, scale


def _affine(x: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
    x = x if weight is None else x * weight
    return x if bias is None else x + bias


def _affine_by_channel(x: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
    return _affine(x, *(None if p is None else _per_channel(p, x) for p in (weight, bias)))


@rule("native_layer_norm", fused=True)
def _layer_norm(ys: Any, x: Tensor, shape: Sizes, weight: Any, bias: Any, eps: float) -> Any:
    x, mean, scale = _standardized(x, range(x.ndim - len(shape), x.ndim), eps)
    return _affine(x, weight, bias), mean, scale


@rule("native_batch_norm", fused=True)
def _batch_norm(
    ys: Any,
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    mean: Tensor,
    variance: Tensor,
    training: bool,
    momentum: float,
    eps: float,
) -> Any:
    if training:
        x, mean, scale = _standardized(x, [0, *range(2, x.ndim)], eps)
        return _affine_by_channel(x, weight, bias), mean, scale
    x = (x - _per_channel(mean, x)) * ops.rsqrt(_per_channel(variance, x) + eps)
    return _affine_by_channel(x, weight, bias), None, None


@rule("_native_batch_norm_legit_no_training", fused=True)
def _frozen_batch_norm(
    ys: Any, x: Tensor, weight: Any, bias: Any, mean: Tensor, variance: Tensor, *rates: float
) -> Any:
    return _batch_norm(ys, x, weight, bias, mean, variance, False, *rates)


@rule("_native_batch_norm_legit", fused=True)
def _exported_batch_norm(ys: Any, x: Tensor, weight: Any, bias: Any, *others: Any) -> Any:
    """The running statistics, where it has them, are among its results."""
    *running, training, momentum, eps = others
    mean, variance = running or (x, x)  # with none it is training, and does not read them
    made = _batch_norm(ys, x, weight, bias, mean, variance, training, momentum, eps)
    if running and training:
        seen, axes = ops.stop_gradient(x), (0, *range(2, x.ndim))
        pairs = zip(running, [ops.mean(seen, axes), ops.var(seen, axes, correction=1)], strict=True)
        running = [old + momentum * (new - old) for old, new in pairs]
    return *made, *running


@rule("native_group_norm", fused=True)
def _group_norm(ys: Any, x: Tensor, weight: Any, bias: Any, *sizes: Any) -> Any:
    *_, groups, eps = sizes
    grouped, mean, scale = _standardized(ops.reshape(x, (len(x), groups, -1)), [2], eps)
    return _affine_by_channel(ops.reshape(grouped, x.shape), weight, bias), mean, scale


def _loss(terms: Tensor, weight: Tensor | None, reduction: int) -> Tensor:
    terms = terms if weight is None else terms * weight
    return ops.mean(terms) if reduction == _MEAN else ops.sum(terms) if reduction == _SUM else terms


@rule("nll_loss_forward nll_loss2d_forward", fused=True)
def _nll_loss(
    ys: Any, x: Tensor, labels: Tensor, weight: Tensor | None, reduction: int, ignored: int
) -> tuple[Tensor, Tensor]:
    counts, axis = labels != ignored, min(x.ndim - 1, 1)
    labels = ops.where(counts, labels, 0)
    picked = ops.squeeze(ops.take_along_axis(x, ops.expand_dims(labels, axis), axis), axis)
    weights = counts.astype(x.dtype) if weight is None else ops.where(counts, weight[labels], 0)
    terms = ops.where(counts, -picked if weight is None else -picked * weights, 0)
    total = ops.sum(weights)
    if reduction == _MEAN:
        return ops.sum(terms) / total, total
    return _loss(terms, None, reduction), total if reduction == _SUM else ops.zeros_like(total)


def _floored_log(p: Tensor) -> Tensor:
    return ops.maximum(ops.log(p), -100)


@custom_vjp
def binary_cross_entropy(p: Tensor, target: Tensor) -> Tensor:
    """PyTorch bounds its value and its gradient apart, so one does not follow from the other."""
    return (target - 1) * ops.maximum(ops.log1p(-p), -100) - target * _floored_log(p)


def _cross_entropy_gradient(saved: tuple[Tensor, Tensor], dy: Tensor) -> tuple[Tensor, Tensor]:
    p, target = saved
    return dy * (p - target) / ops.maximum(p * (1 - p), 1e-12), dy * (ops.log1p(-p) - ops.log(p))


binary_cross_entropy.defvjp(lambda *xs: (binary_cross_entropy(*xs), xs), _cross_entropy_gradient)


@rule("binary_cross_entropy", fused=True)
def _binary_cross_entropy(
    y: Result, p: Tensor, target: Tensor, weight: Any = None, reduction: int = _MEAN
) -> Tensor:
    return _loss(binary_cross_entropy(p, target), weight, reduction)


@rule("binary_cross_entropy_with_logits", fused=True)
def _binary_cross_entropy_with_logits(
    y: Result,
    x: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    positive_weight: Tensor | None = None,
    reduction: int = _MEAN,
) -> Tensor:
    positive = target if positive_weight is None else target * positive_weight
    return _loss((1 - target) * ops.softplus(x) + positive * ops.softplus(-x), weight, reduction)


@rule("xlogy", fused=True)
def _xlogy(y: Result, a: Any, b: Any) -> Tensor:
    has_no_log = ops.less_equal(b, 0) | ops.isinf(b)
    return ops.where(ops.equal(a, 0) & has_no_log, 0, a * ops.log(b))
