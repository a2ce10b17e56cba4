"""Arithmetic, comparisons, choices and activations."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from workbench import ops
from workbench.core.convert import literal
from workbench.core.dispatch import cast
from workbench.core.dtypes import FLOAT32, DType, finfo, is_bool, is_float, is_half, is_integer
from workbench.core.tensor import Tensor
from workbench.importers.torch.rules.table import Result, rule
from workbench.importers.values import unmasked
from workbench.ops.elementwise.rounding import truncated_quotient, truncated_remainder
from workbench.ops.nn import activations

Operand = Tensor | float


def as_dtype(x: Any, dtype: DType) -> Any:
    """A tensor in this dtype. A Python number takes it by itself."""
    return cast(x, dtype) if isinstance(x, Tensor) else x


def _in_result_dtype(function: Callable[..., Tensor], y: Result, *operands: Operand) -> Tensor:
    return function(*(as_dtype(x, y.dtype) for x in operands))


def _as_given(function: Callable[..., Tensor], y: Result, *operands: Operand) -> Tensor:
    return function(*operands)


# With the same name here, unless another follows a colon.
_SAME = """abs acos acosh asin asinh atan atan2 atanh ceil copysign cos cosh erf erfc exp2 expm1
    floor floor_divide hypot log10 log1p log2 logaddexp maximum minimum nextafter pow reciprocal
    remainder rsqrt sigmoid sin sinh tan tanh trunc"""
_PLAIN = """exp log sqrt neg:negative bitwise_and bitwise_or bitwise_xor bitwise_not:bitwise_invert
    bitwise_left_shift bitwise_right_shift __lshift__:left_shift __rshift__:right_shift"""
_TESTS = """eq:equal ne:not_equal lt:less le:less_equal gt:greater ge:greater_equal isnan isinf
    signbit logical_and logical_or logical_xor logical_not"""
for _names, _how in [(_SAME, _in_result_dtype), (_PLAIN, _in_result_dtype), (_TESTS, _as_given)]:
    for _name in _names.split():
        _theirs, _, _ours = _name.partition(":")
        rule(_theirs, plain=_names is not _SAME)(partial(_how, getattr(ops, _ours or _theirs)))
rule("fmod", fused=True)(partial(_in_result_dtype, truncated_remainder))
rule("relu", plain=True)(partial(_in_result_dtype, activations.relu))


def _scaled(x: Operand, alpha: float) -> Operand:
    return x if alpha == 1 else x * alpha


@rule("add", plain=True)
def _add(y: Result, a: Operand, b: Operand, alpha: float = 1) -> Tensor:
    if is_bool(y.dtype):
        return ops.logical_or(a, b)
    a, b = as_dtype(a, y.dtype), _scaled(as_dtype(b, y.dtype), alpha)
    return ops.add(a, b)


@rule("sub", plain=True)
def _sub(y: Result, a: Operand, b: Operand, alpha: float = 1) -> Tensor:
    return ops.subtract(as_dtype(a, y.dtype), _scaled(as_dtype(b, y.dtype), alpha))


@rule("rsub", plain=True)
def _rsub(y: Result, a: Operand, b: Operand, alpha: float = 1) -> Tensor:
    return _sub(y, b, a, alpha)


def _scaling_dtype(y: Result, factor: Operand) -> DType:
    """PyTorch scales a half-precision tensor by a number that it has not rounded to half."""
    if not is_half(y.dtype):
        return y.dtype
    if isinstance(factor, Tensor):
        return FLOAT32 if not factor.shape and not is_half(factor.dtype) else y.dtype
    info = finfo(y.dtype)
    fits = not factor or float(info.smallest_normal) <= abs(factor) <= float(info.max)
    return y.dtype if fits else FLOAT32


@rule("mul", plain=True)
def _mul(y: Result, a: Operand, b: Operand) -> Tensor:
    if is_bool(y.dtype):
        return ops.logical_and(a, b)
    dtype = _scaling_dtype(y, b)
    return ops.multiply(as_dtype(a, dtype), as_dtype(b, dtype))


@rule("div")
def _div(y: Result, a: Operand, b: Operand, rounding_mode: str | None = None) -> Tensor:
    dtype = _scaling_dtype(y, b)
    a, b = as_dtype(a, dtype), as_dtype(b, dtype)
    if rounding_mode is None:
        return ops.divide(a, b)
    if rounding_mode == "floor":
        return ops.floor_divide(a, b)
    if is_integer(y.dtype):
        return truncated_quotient(a, b)
    return ops.trunc(ops.divide(a, b))


@rule("sign sgn", fused=True)
def _sign(y: Result, x: Tensor) -> Tensor:
    """PyTorch's sign of a real NaN is 0."""
    x = as_dtype(x, y.dtype)
    return ops.where(ops.isnan(x), 0, ops.sign(x)) if is_float(y.dtype) else ops.sign(x)


@rule("round")
def _round(y: Result, x: Tensor, decimals: int = 0) -> Tensor:
    return ops.round(x * 10.0**decimals) / 10.0**decimals if decimals else ops.round(x)


def choose(condition: Tensor, a: Operand, b: Operand, dtype: DType) -> Tensor:
    """PyTorch's `where`, which lets a NaN through from the branch that it did not take."""
    sides = [
        unmasked(cast(x, dtype)) if isinstance(x, Tensor) else literal(x, dtype, condition.device)
        for x in (a, b)
    ]
    return ops.where(condition, *sides)


@rule("where", plain=True)
def _where(y: Result, condition: Tensor, a: Operand, b: Operand) -> Tensor:
    return choose(condition, a, b, y.dtype)


@rule("masked_fill", plain=True)
def _masked_fill(y: Result, x: Tensor, mask: Tensor, value: Operand) -> Tensor:
    return choose(mask, value, x, y.dtype)


@rule("clamp")
def _clamp(y: Result, x: Tensor, min: Operand | None = None, max: Operand | None = None) -> Tensor:
    return ops.clip(*(as_dtype(each, y.dtype) for each in (x, min, max)))


rule("clamp_min")(lambda y, x, low: _clamp(y, x, low, None))
rule("clamp_max")(lambda y, x, high: _clamp(y, x, None, high))


@rule("hardtanh", fused=True)
def _hardtanh(y: Result, x: Tensor, low: float = -1, high: float = 1) -> Tensor:
    return ops.where(x <= low, low, ops.where(x >= high, high, x))


@rule("hardsigmoid", fused=True)
def _hardsigmoid(y: Result, x: Tensor) -> Tensor:
    return _hardtanh(y, x + 3, 0, 6) / 6


rule("hardswish", fused=True)(lambda y, x: x * _hardsigmoid(y, x))
rule("fmax", fused=True)(lambda y, a, b: ops.where((a >= b) | ops.isnan(b), a, b))
rule("fmin", fused=True)(lambda y, a, b: ops.where((a <= b) | ops.isnan(b), a, b))


@rule("threshold", fused=True)
def _threshold(y: Result, x: Tensor, threshold: float, value: float) -> Tensor:
    return ops.where(x <= threshold, value, x)


@rule("leaky_relu", fused=True)
def _leaky_relu(y: Result, x: Tensor, slope: float = 0.01) -> Tensor:
    return activations.leaky_relu(x, slope)


@rule("elu", fused=True)
def _elu(y: Result, x: Tensor, alpha: float = 1, scale: float = 1, inner: float = 1) -> Operand:
    return _scaled(ops.where(x > 0, x, _scaled(ops.expm1(_scaled(x, inner)), alpha)), scale)


@rule("gelu", fused=True)
def _gelu(y: Result, x: Tensor, approximate: str = "none") -> Tensor:
    return activations.gelu(x, approximate == "tanh")


rule("silu", fused=True)(lambda y, x: activations.silu(x))
rule("mish", fused=True)(lambda y, x: x * ops.tanh(ops.softplus(x)))
rule("log_sigmoid_forward", fused=True)(lambda y, x: (-ops.softplus(-x), None))


@rule("softplus")
def _softplus(y: Result, x: Tensor, beta: float = 1, threshold: float = 20) -> Tensor:
    smooth = ops.softplus(x) if beta == 1 else ops.softplus(x * beta) / beta
    # Past the threshold PyTorch gives x, which a narrow dtype cannot tell from softplus.
    if math.exp(-max(threshold, 0)) < float(finfo(y.dtype).eps) / 4:
        return smooth
    return choose(x * beta > threshold, x, smooth, y.dtype)


@rule("logit", fused=True)
def _logit(y: Result, x: Tensor, eps: float | None = None) -> Tensor:
    x = x if eps is None else ops.clip(x, eps, 1 - eps)
    return ops.log(x / (1 - x))
