"""Elementwise kernels on floats: each a function of single elements (see `reals`)."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from flint import arb

from workbench.backend.exact import reals
from workbench.backend.exact.reals import Huge, Real, by_numpy, checked, monotonic, order, sign_of
from workbench.core.dtypes import DType, is_bool, is_float

KERNELS: dict[str, reals.Function] = {}
_FAR = 2**60  # exp of this is still cheap, and far past any float


def _unary(
    name: str, function: Callable[[arb], arb], lowest: float = -math.inf, highest: float = math.inf
) -> reals.Function:
    """A kernel from a function of balls. NumPy gives the results at the edges of its domain."""

    @monotonic
    def kernel(x: Real) -> Real:
        if type(x) is float:
            edge = by_numpy(name, x)
            return checked(function(reals.ZERO)) if x == 0 and type(edge) is arb else edge
        if (result := checked(function(x))) is not None:
            return result
        if x < lowest or x > highest:
            return math.nan
        return by_numpy(name, float(x)) if x in (lowest, highest) else None

    KERNELS[name] = kernel
    return kernel


def _growing(name: str, function: Callable[[arb], arb]) -> reals.Function:
    """Like `_unary`, for a function that can outgrow a ball."""
    plain = _unary(name, function)

    @monotonic
    def kernel(x: Real) -> Real:
        result = plain(x)
        if type(x) is arb and (result is None or type(result) is arb) and abs(x) > 2**20:
            reach = x.abs_lower().min(arb(_FAR))
            if result is None or result.rel_accuracy_bits() < 8:
                bound = function(reach if x > 0 else -reach)
                if abs(bound) > 2:
                    return Huge(bound.lower() if bound > 0 else bound.upper())
        return result

    KERNELS[name] = kernel
    return kernel


def _periodic(name: str, function: Callable[[arb], arb]) -> None:
    plain = _unary(name, function)
    KERNELS[name] = lambda x: checked(function(arb(0, 4))) if type(x) is Huge else plain(x)


# casting
def _cast(x: Real, *, dtype: DType) -> Real:
    if x is None:
        return None
    if is_float(dtype):
        return (arb(int(x)) if x else 0.0) if isinstance(x, int) else x
    if is_bool(dtype):
        return KERNELS["NotEqual"](x, 0.0)
    bounds = np.iinfo(dtype)
    if reals.is_nan(x):
        return 0
    if order(x, arb(bounds.max)) == 1:
        return bounds.max
    if order(x, reals.real(bounds.min)) == -1:
        return bounds.min
    if type(x) is Huge:
        return None
    if abs(x) < 1:
        return 0
    whole = _trunc(x)
    number = whole.unique_fmpz() if type(whole) is arb and whole.is_exact() else None
    return None if number is None else int(number)


KERNELS["Cast"] = _cast
KERNELS["StopGradient"] = KERNELS["Unmask"] = lambda x: x


# logic
def _comparison(name: str, holds: Callable[[Any, Any], bool]) -> None:
    KERNELS[name] = lambda a, b: None if (side := order(a, b)) is None else holds(side, 0)


def _property(name: str, test: Callable[[float], bool]) -> None:
    KERNELS[name] = lambda x: None if x is None else test(x if type(x) is float else 1.0)


@monotonic
def _signbit(x: Real) -> bool | None:
    return None if (sign := sign_of(x)) is None else math.copysign(1, sign) < 0


_comparison("Equal", operator.eq)
_comparison("NotEqual", operator.ne)
_comparison("Less", operator.lt)
_comparison("LessEqual", operator.le)
_comparison("Greater", operator.gt)
_comparison("GreaterEqual", operator.ge)
_property("IsNan", math.isnan)
_property("IsInf", math.isinf)
_property("IsFinite", math.isfinite)
KERNELS["Signbit"] = _signbit
KERNELS["Select"] = reals.select


# rounding
def _rounding(name: str, function: Callable[[arb], arb]) -> reals.Function:
    @monotonic
    def kernel(x: Real) -> Real:
        if type(x) is float:
            return x
        whole = function(x)
        return reals.multiply(0.0, x) if whole.is_zero() else checked(whole)

    KERNELS[name] = kernel
    return kernel


def _nearest(x: arb) -> arb:
    raised = x + 0.5
    if raised.is_integer():  # a tie, which goes to the even side
        return (raised / 2).floor() * 2
    return raised.floor()


def _toward_zero(x: arb) -> arb:
    return x.floor() if x > 0 else x.ceil() if x < 0 else reals.ZERO if abs(x) < 1 else arb.nan()


def _floor_divide(a: Real, b: Real) -> Real:
    if not {type(a), type(b)} <= {arb, float}:
        return None
    if type(a) is float or type(b) is float:
        return by_numpy("FloorDiv", sign_of(a), sign_of(b))
    return _floor(reals.divide(a, b))


def _remainder(a: Real, b: Real) -> Real:
    if not {type(a), type(b)} <= {arb, float}:
        return None
    if type(a) is float or type(b) is float:
        edge = by_numpy("Mod", sign_of(a), sign_of(b))
        return a if type(edge) is arb else edge
    rest = (
        0.0 if a is b and sign_of(a) else reals.subtract(a, reals.multiply(_floor_divide(a, b), b))
    )
    return reals.multiply(0.0, b) if type(rest) is float else rest


_floor = _rounding("Floor", arb.floor)
_rounding("Ceil", arb.ceil)
_trunc = _rounding("Trunc", _toward_zero)
_rounding("Round", _nearest)
KERNELS["FloorDiv"] = _floor_divide
KERNELS["Mod"] = _remainder


# arithmetic
def _cube_root(x: arb) -> arb:
    if not (x > 0 or x < 0):
        return arb(0, x.abs_upper().root(3).upper())
    root = x.root(3) if x > 0 else -(-x).root(3)
    guess = arb(float(root))  # flint does not notice a perfect cube
    return guess if guess * guess * guess == x else root


@monotonic
def _hypot(a: Real, b: Real) -> Real:
    edges = [abs(x) for x in (a, b) if type(x) is float and x != 0]
    if edges:
        return math.inf if math.inf in edges else math.nan
    if type(a) is float or type(b) is float:
        return reals.absolute(b if type(a) is float else a)
    return checked((a * a + b * b).nonnegative_part().sqrt())


KERNELS["Add"] = reals.add
KERNELS["Sub"] = reals.subtract
KERNELS["Multiply"] = reals.multiply
KERNELS["RealDiv"] = reals.divide
KERNELS["Neg"] = reals.negative
KERNELS["Reciprocal"] = lambda x: reals.divide(arb(1), x)
KERNELS["Square"] = lambda x: reals.multiply(x, x)
KERNELS["OneMinusSquare"] = lambda x: reals.subtract(arb(1), reals.multiply(x, x))
_unary("Sqrt", arb.sqrt, 0)
_unary("Rsqrt", arb.rsqrt, 0)
_unary("Cbrt", _cube_root)
KERNELS["Hypot"] = _hypot


# kinks
def _copy_sign(a: Real, b: Real) -> Real:
    negative, size = _signbit(b), reals.absolute(a)
    return reals.select(negative, reals.negative(size), size)


KERNELS["Sign"] = monotonic(lambda x: by_numpy("Sign", sign_of(x)))
KERNELS["Abs"] = reals.absolute
KERNELS["CopySign"] = _copy_sign
KERNELS["Maximum"] = reals.maximum
KERNELS["Minimum"] = reals.minimum
KERNELS["ClipByValue"] = lambda x, lo, hi: reals.minimum(reals.maximum(x, lo), hi)
KERNELS["Relu"] = lambda x: reals.maximum(x, 0.0)


# exponential
@monotonic
def _log_add_exp(a: Real, b: Real) -> Real:
    if reals.is_nan(a) or reals.is_nan(b):
        return math.nan
    if any(type(x) is float and math.isinf(x) for x in (a, b)):
        return reals.add(reals.maximum(a, b), 0.0)
    low, high = sorted((reals.as_ball(a), reals.as_ball(b)), key=arb.mid)
    return checked(high + (low - high).exp().log1p())


def _parity(x: arb) -> float | None:
    """A stand-in for an exponent: 1.0 if it is odd, 2.0 if even, 0.5 if it is no integer."""
    if not x.is_integer():
        return None if x.contains_integer() else 0.5
    half = x / 2
    return None if not half.is_exact() else 2.0 if half.is_integer() else 1.0


def _power_at_edge(a: Real, b: Real) -> Real:
    """A power whose base or exponent is a zero, an infinity or NaN."""
    if type(a) is arb:
        size = 0.5 if abs(a) < 1 else 2.0 if abs(a) > 1 else 1.0 if abs(a) == 1 else None
        a = None if size is None else -size if a < 0 else size
    if type(b) is arb:
        sign, parity = sign_of(b), _parity(b) if math.copysign(1, a) < 0 else 1.0
        b = None if sign is None or parity is None else sign * parity
    return None if a is None or b is None else reals.real(float(np.power(a, [b, b])[0]))


@monotonic
def _bounded_power(a: Real, b: Real) -> Real:
    if type(a) is float or type(b) is float:
        return _power_at_edge(a, b)
    if a > 0:
        result = checked(a**b)
        if type(result) is arb and result.rel_accuracy_bits() >= 8:
            return result
        return _exp(checked(b * a.log()))
    parity = _parity(b)
    if a < 0 and parity is not None:
        size = math.nan if parity == 0.5 else _bounded_power(-a, b)
        return reals.negative(size) if parity == 1 else size
    if parity in (1, 2) and b > 0:  # the base may be zero
        return checked(arb(0, 1) * a.abs_upper() ** b)
    return None


def _power(a: Real, b: Real) -> Real:
    if type(b) is float and b == 0:
        return arb(1)
    if type(b) is Huge and order(a, 0.0) != 1:  # the sign would hang on the exponent's last bit
        return None
    return _bounded_power(a, b)


_exp = _growing("Exp", arb.exp)
_growing("Exp2", lambda x: arb(2) ** x if abs(x) < _FAR else (x * arb.const_log2()).exp())
_growing("Expm1", arb.expm1)
_unary("Log", arb.log, 0)
_unary("Log1p", arb.log1p, -1)
_unary("Log2", lambda x: x.log_base(2), 0)
_unary("Log10", lambda x: x.log_base(10), 0)
KERNELS["LogAddExp"] = _log_add_exp
KERNELS["Pow"] = _power
KERNELS["Powr"] = lambda a, b: reals.select(KERNELS["Less"](a, 0.0), math.nan, _power(a, b))


# trigonometric
@monotonic
def _atan2(a: Real, b: Real) -> Real:
    if type(a) is type(b) is arb:
        return checked(arb.atan2(a, b))
    edge = by_numpy("Atan2", sign_of(a), sign_of(b))
    if type(edge) is arb:
        return arb.pi() * round(float(edge) * 4 / math.pi) / 4
    return checked(arb.atan2(reals.as_ball(a), reals.as_ball(b))) if edge is None else edge


_periodic("Sin", arb.sin)
_periodic("Cos", arb.cos)
_periodic("Tan", arb.tan)
_unary("Asin", arb.asin, -1, 1)
_unary("Acos", arb.acos, -1, 1)
KERNELS["Atan"] = lambda x: checked(x.atan()) if type(x) is arb else _atan2(x, arb(1))
KERNELS["Atan2"] = _atan2

# hyperbolic
_growing("Sinh", arb.sinh)
_growing("Cosh", arb.cosh)
_unary("Tanh", arb.tanh)
_unary("Sech2", lambda x: (y := x.sech()) * y)
_unary("Asinh", arb.asinh)
_unary("Acosh", arb.acosh, 1)
_unary("Atanh", arb.atanh, -1, 1)

# special
_unary("Sigmoid", lambda x: 1 / (1 + (-x).exp()) if x > 0 else (e := x.exp()) / (1 + e))
_unary("Softplus", lambda x: x + (-x).exp().log1p() if x > 0 else x.exp().log1p())
_unary("Erf", arb.erf)
_unary("Erfc", arb.erfc)
_unary("NormalCdf", lambda x: (-x / arb(2).sqrt()).erfc() / 2)
_unary("Gaussian", lambda x: (-x * x).exp())
_unary("NormalPdf", lambda x: (-x * x / 2).exp() / (2 * arb.pi()).sqrt())
