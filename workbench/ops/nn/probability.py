"""Softmax and its relatives, which work in log space without overflow or cancellation."""

from typing import Literal

import numpy as np

from workbench.core import dtypes, shapes
from workbench.core.convert import as_tensor, device_of
from workbench.core.dispatch import cast, composite, promoted
from workbench.core.dtypes import finfo, kind_of
from workbench.core.errors import ShapeError, about
from workbench.core.shapes import Axes, Shape
from workbench.core.tensor import Tensor, TensorLike
from workbench.ops.creation import full
from workbench.ops.elementwise.casting import at_least_single, stop_gradient
from workbench.ops.elementwise.exponential import exp, expm1, log, log1p
from workbench.ops.elementwise.logic import isinf, where
from workbench.ops.elementwise.piecewise import clip, maximum
from workbench.ops.elementwise.special import softplus
from workbench.ops.indexing.ranking import one_hot
from workbench.ops.nn.activations import relu
from workbench.ops.reduction.reductions import max, mean, sum
from workbench.ops.shape.shaping import reshape

__all__ = ["logsumexp"]

Reduction = Literal["mean", "sum", "none"]

# Past this probability, 1 - p would cancel, so it is taken as the sum of the other probabilities.
_DOMINANT = 0.7


def widened(op: str, x: TensorLike) -> tuple[Tensor, dtypes.DType]:
    """x as a real float that is wide enough to sum in, and the dtype that the result gets."""
    (x,) = promoted(op, [x], dtypes.REAL_FLOATS)
    return at_least_single(x), x.dtype


def _peak(x: Tensor, axes: Shape) -> Tensor:
    """The shift that keeps exp in range. No result depends on it, so no gradient goes to it."""
    return max(stop_gradient(x), axes, keepdims=True)


def _finite(x: Tensor) -> Tensor:
    largest = float(finfo(x.dtype).max)
    return clip(x, -largest, largest)


@composite("LogSumExp")
def logsumexp(x: TensorLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """log(sum(exp(x))), with no overflow. A row of -inf gives -inf, and a gradient of 0.

    >>> wb.logsumexp([[500.0, 500.0], [-np.inf, -np.inf]], axis=1)
    Tensor([500.69315,      -inf], dtype=float32)
    """
    x, dtype = widened("LogSumExp", x)
    axes = shapes.many_axes("LogSumExp", axis, x.shape)
    shape = [
        1 if i in axes else size for i, size in enumerate(x.shape) if keepdims or i not in axes
    ]
    if x.size == 0:
        return full(shape, -np.inf, dtype, device=x.device)
    peak = _peak(x, axes)
    shifted = x - _finite(peak)
    # The peak's own term is 1. Leaving it to log1p keeps the digits of the small terms.
    ones = cast(shifted == 0, x.dtype)
    ties = maximum(sum(ones, axes, keepdims=True) - 1, 0)
    excess = sum(exp(shifted) - ones, axes, keepdims=True) + ties
    return cast(reshape(peak + log1p(excess), shape), dtype)


@composite("Softmax", "wb.nn")
def softmax(x: TensorLike, /, axis: Axes = -1) -> Tensor:
    """exp(x), scaled to sum to 1 along an axis. An element of -inf is masked out.

    >>> wb.nn.softmax([1000.0, -np.inf, 1000.0])
    Tensor([0.5, 0. , 0.5], dtype=float32)
    """
    x, dtype = widened("Softmax", x)
    axes = shapes.many_axes("Softmax", axis, x.shape)
    if x.size == 0:
        return cast(x, dtype)
    weights = exp(x - _peak(x, axes))
    probabilities = weights / sum(weights, axes, keepdims=True)
    # All is finite here, so factors of 0 and 1 can choose, and the backward pass needs no mask.
    dominant = cast(probabilities > _DOMINANT, x.dtype)
    others = probabilities * (1 - dominant)
    return cast(others + dominant * (1 - sum(others, axes, keepdims=True)), dtype)


@composite("LogSoftmax", "wb.nn")
def log_softmax(x: TensorLike, /, axis: Axes = -1) -> Tensor:
    """log(softmax(x)). It and its gradient keep their digits where one class takes nearly all.

    >>> wb.nn.log_softmax([0.0, -50.0])
    Tensor([-1.9287499e-22, -5.0000000e+01], dtype=float32)
    """
    x, dtype = widened("LogSoftmax", x)
    axes = shapes.many_axes("LogSoftmax", axis, x.shape)
    if x.size == 0:
        return cast(x, dtype)
    shifted = x - _peak(x, axes)
    weights = exp(shifted)
    total = sum(weights, axes, keepdims=True)
    dominant = cast(weights > _DOMINANT * total, x.dtype)
    ordinary = 1 - dominant
    # In a row with no dominant class this is not used; the factor keeps its logarithm finite.
    scale = cast(_DOMINANT * total < 1, x.dtype) / total
    rest = sum(weights * ordinary, axes, keepdims=True) * scale
    return cast(ordinary * (shifted - log(total)) + dominant * log1p(-rest), dtype)


def _reduced(op: str, losses: Tensor, reduction: Reduction) -> Tensor:
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(about(op, f'takes reduction "mean", "sum" or "none", not {reduction!r}'))
    return losses if reduction == "none" else (mean if reduction == "mean" else sum)(losses)


def _weighted(weight: Tensor, value: Tensor) -> Tensor:
    """Their product, where an outcome of weight 0 costs nothing even if it is impossible."""
    return weight * where((weight == 0) & isinf(value), 0, value)


def _nan_unless_in_range(values: Tensor, labels: Tensor, count: int) -> Tensor:
    """Labels that lie in host memory are checked at once. Reading any others would be slow."""
    if labels.traced_by is None and type(labels.data) is np.ndarray:
        if (outside := labels.data[(labels.data < 0) | (labels.data >= count)]).size:
            raise IndexError(about("CrossEntropy", f"got label {outside[0]} for {count} classes"))
        return values
    last = min(count - 1, dtypes.extremes(labels.dtype)[1])
    return where((labels >= 0) & (labels <= last), values, np.nan)


def _loss_of_classes(logits: Tensor, labels: Tensor, axis: int) -> Tensor:
    """log(1 + the odds against the label): nothing cancels, and the backward pass has no sum."""
    count = logits.shape[axis]
    chosen = one_hot(labels, count, dtypes.BOOL, axis=axis)
    others = logits + cast(where(chosen, -np.inf, 0.0), logits.dtype)
    peak = _peak(others, (axis,))
    total = sum(exp(others - _finite(peak)), axis)
    own = sum(where(chosen, logits, 0), axis)
    lead = _nan_unless_in_range(reshape(peak, labels.shape), labels, count) - own
    # The odds are total * exp(lead). At a lead of 0, clip passes the gradient and relu does not.
    ahead, behind = relu(lead), clip(lead, -np.inf, 0)
    return ahead + log1p(total * exp(behind) + expm1(-ahead))


@composite("CrossEntropy", "wb.nn")
def cross_entropy(
    logits: TensorLike, /, labels: TensorLike, axis: int = -1, *, reduction: Reduction = "mean"
) -> Tensor:
    """The loss of softmax(logits), for labels that are class numbers or probabilities.

    Class numbers are integers in the shape of the logits without `axis`. One that is out of range
    raises, or gives NaN where it cannot be seen (inside `jit`, or on a GLSL backend).

    >>> wb.nn.cross_entropy([[0.0, 0.0], [0.0, 100.0]], [0, 0], reduction="none")
    Tensor([  0.6931472, 100.       ], dtype=float32)
    """
    device = device_of([logits, labels])
    logits, dtype = widened("CrossEntropy", as_tensor(logits, device))
    labels = as_tensor(labels, device)
    axis = shapes.one_axis("CrossEntropy", axis, logits.shape)
    examples = logits.shape[:axis] + logits.shape[axis + 1 :]
    if labels.shape == logits.shape:
        logits, labels = promoted("CrossEntropy", [logits, labels], dtypes.REAL_FLOATS)
        losses = sum(_weighted(labels, -log_softmax(logits, axis)), axis)
    elif labels.shape == examples and kind_of(labels.dtype) in "biu":
        losses = _loss_of_classes(logits, labels, axis)
    else:
        wanted = f"integer labels of shape {examples} or probabilities of shape {logits.shape}"
        raise ShapeError(about("CrossEntropy", f"needs {wanted}, not {labels.dtype}{labels.shape}"))
    return cast(_reduced("CrossEntropy", losses, reduction), dtype)


@composite("BinaryCrossEntropy", "wb.nn")
def binary_cross_entropy(
    logits: TensorLike, /, labels: TensorLike, *, reduction: Reduction = "mean"
) -> Tensor:
    """The loss of sigmoid(logits), for labels of the same shape between 0 and 1.

    >>> wb.nn.binary_cross_entropy([0.0, 100.0], [1, 0], reduction="none")
    Tensor([  0.6931472, 100.       ], dtype=float32)
    """
    op = "BinaryCrossEntropy"
    logits, labels = promoted(op, [logits, labels], dtypes.REAL_FLOATS)
    if labels.shape not in (logits.shape, ()):  # (n, 1) against (n,) would broadcast in silence
        raise ShapeError(about(op, f"needs labels of shape {logits.shape}, not {labels.shape}"))
    losses = _weighted(labels, softplus(-logits)) + _weighted(1 - labels, softplus(logits))
    return _reduced(op, losses, reduction)
