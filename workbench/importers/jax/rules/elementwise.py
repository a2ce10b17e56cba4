"""Arithmetic, comparisons, choices and special functions."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from workbench import ops
from workbench.core.convert import literal
from workbench.core.dispatch import cast
from workbench.core.dtypes import is_bool, is_complex, is_float, is_inexact, is_integer
from workbench.core.state import Setting
from workbench.core.tensor import Literal, Tensor
from workbench.importers.jax.equation import LIBRARY_CALLS, Equation, rule
from workbench.ops.elementwise.complex_parts import from_parts
from workbench.ops.elementwise.rounding import (
    round_half_away,
    truncated_quotient,
    truncated_remainder,
)
from workbench.ops.nn.activations import relu
from workbench.ops.special import bessel, gamma, incomplete, normal

# With the same name here, unless another follows a colon.
_SAME = """abs acos acosh add add_any:add asin asinh atan atan2 atanh cbrt ceil conj cos cosh erf
    erfc exp exp2 expm1 floor imag log log1p logistic:sigmoid max:maximum min:minimum nextafter
    neg:negative real rsqrt sign sin sinh sqrt square stop_gradient sub:subtract tan tanh
    eq:equal ne:not_equal lt:less le:less_equal gt:greater ge:greater_equal is_finite:isfinite
    shift_left:left_shift"""
_SPECIAL: dict[str, Callable[..., Tensor]] = {
    "bessel_i0e": bessel.i0e,
    "bessel_i1e": bessel.i1e,
    "digamma": gamma.digamma,
    "erf_inv": normal.erfinv,
    "igamma": incomplete.gammainc,
    "igammac": incomplete.gammaincc,
    "lgamma": gamma.gammaln,
    "regularized_incomplete_beta": incomplete.betainc,
}


def _as_given(function: Callable[..., Tensor], e: Equation, *operands: Tensor, **_: Any) -> Tensor:
    return function(*operands)


def _special(function: Callable[..., Tensor], e: Equation, *operands: Tensor) -> Tensor:
    with Setting(convention=""):  # a `where` among its own parts must mask
        return function(*operands)


def _bitwise(name: str, e: Equation, *operands: Tensor) -> Tensor:
    on_bits = "bitwise_invert" if name == "not" else f"bitwise_{name}"
    return getattr(ops, f"logical_{name}" if is_bool(e.dtype) else on_bits)(*operands)


for _name in _SAME.split():
    _theirs, _, _ours = _name.partition(":")
    rule(_theirs, broadcasts=True)(partial(_as_given, getattr(ops, _ours or _theirs)))
for _name, _function in _SPECIAL.items():
    rule(_name, broadcasts=True)(partial(_special, _function))
for _name in ("and", "or", "xor", "not"):
    rule(_name, broadcasts=True)(partial(_bitwise, _name))
rule("complex", broadcasts=True)(partial(_as_given, from_parts))
rule("rem", broadcasts=True)(partial(_as_given, truncated_remainder))
rule("clamp", broadcasts=True)(lambda e, low, x, high: ops.clip(x, low, high))
rule("mul", broadcasts=True)(lambda e, a, b, **_: cast(a, e.dtype) * cast(b, e.dtype))

LIBRARY_CALLS["relu"] = jax.nn.relu, relu
LIBRARY_CALLS["softplus"] = jax.nn.softplus, ops.softplus
LIBRARY_CALLS["logaddexp"] = jnp.logaddexp, ops.logaddexp


@rule("convert_element_type", broadcasts=True)
def _converted(e: Equation, x: Tensor, **_: Any) -> Tensor:
    if is_complex(x.dtype) and not is_complex(e.dtype):
        x = ops.real(x)
    if isinstance(x, Literal) and is_float(e.dtype):
        return literal(float(x.value), e.dtype, e.device)
    if isinstance(x, Literal) and not is_inexact(x.dtype):
        return literal(np.asarray(x.value).astype(e.dtype).item(), e.dtype, e.device)
    return cast(x, e.dtype)


rule("pow", broadcasts=True)(lambda e, a, b: ops.pow(a, _converted(e, b)))


@rule("integer_pow", broadcasts=True)
def _integer_pow(e: Equation, x: Tensor, *, y: int) -> Tensor:
    if y in (1, 2):
        return x if y == 1 else ops.square(x)
    if y == 0:
        return literal(1, e.dtype, e.device)
    # XLA takes the reciprocal last, so a power that underflows gives an infinity.
    return ops.pow(x, y) if y > 0 else ops.reciprocal(_integer_pow(e, x, y=-y))


@rule("div", broadcasts=True)
def _div(e: Equation, a: Tensor, b: Tensor) -> Tensor:
    return truncated_quotient(a, b) if is_integer(e.dtype) else a / b


@rule("round", broadcasts=True)
def _round(e: Equation, x: Tensor, *, rounding_method: Any) -> Tensor:
    if rounding_method == lax.RoundingMethod.TO_NEAREST_EVEN:
        return ops.round(x)
    return round_half_away(x)


@rule("select_n", broadcasts=True)
def _select_n(e: Equation, which: Tensor, *cases: Tensor) -> Tensor:
    chosen = cases[0]
    for n, case in enumerate(cases[1:], 1):
        chosen = ops.where(which if is_bool(which.dtype) else which >= n, case, chosen)
    return chosen


@rule("shift_right_arithmetic", broadcasts=True)
def _shift_right_arithmetic(e: Equation, x: Tensor, count: Tensor) -> Any:
    return x >> count if x.dtype.kind == "i" else NotImplemented


@rule("shift_right_logical", broadcasts=True)
def _shift_right_logical(e: Equation, x: Tensor, count: Tensor) -> Any:
    if x.dtype.kind == "u":
        return x >> count
    if not isinstance(count, Literal) or not 0 < count.value < (bits := 8 * x.dtype.itemsize):
        return NotImplemented
    return (x >> count) & (2 ** (bits - count.value) - 1)


@rule("polygamma", broadcasts=True)
def _polygamma(e: Equation, order: Tensor, x: Tensor) -> Any:
    if not isinstance(order, Literal):
        return NotImplemented
    return _special(partial(gamma.polygamma, int(order.value)), e, x)
