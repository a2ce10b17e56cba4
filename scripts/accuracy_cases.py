"""The functions in the accuracy table, their references, and how an error is measured."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy import special

import workbench as wb
from workbench.analysis.ulp import ulp_error
from workbench.core.devices import Array

Function = Callable[..., Any]

VALUE_ULP = 4
SLOPE_ULP = 16
ABSOLUTE = 2.0**-21  # 4 ULP of 1
_TINY = float(np.finfo(np.float32).smallest_normal)
_HUGE = float(np.finfo(np.float32).max)


class Region(NamedTuple):
    """Where a result must cancel, and so has an absolute bound."""

    words: str
    holds: Function


@dataclass(frozen=True)
class Case:
    """`references` are the value, then the slope in each argument, in float64 and closed form."""

    name: str
    function: Function
    references: Sequence[Function]
    cancels: Mapping[int, Region] = field(default_factory=dict)  # by index of reference
    value_ulp: float = VALUE_ULP

    @property
    def arity(self) -> int:
        return len(self.references) - 1


def _density(x: Array) -> Array:
    return np.exp(-x * x / 2) / math.sqrt(2 * math.pi)


def _erf_slope(x: Array) -> Array:
    return 2 / math.sqrt(math.pi) * np.exp(-x * x)


def _logistic_slope(x: Array) -> Array:
    return special.expit(x) * special.expit(-x)


def _cubic(x: Array) -> Array:
    return math.sqrt(8 / math.pi) * (x + 0.044715 * x**3)


def _gelu_tanh_slope(x: Array) -> Array:
    inner = math.sqrt(8 / math.pi) * (1 + 3 * 0.044715 * x**2)
    return special.expit(_cubic(x)) + x * inner * _logistic_slope(_cubic(x))


def _elu(x: Array, alpha: float = 1) -> Array:
    return np.where(x > 0, x, alpha * np.expm1(x))


def _elu_slope(x: Array, alpha: float = 1) -> Array:
    return np.where(x > 0, 1, alpha * np.exp(x))


def _unit(x: Array) -> Array:
    return np.clip(x, 0, 1)


def _plain(function: Function, *references: Function) -> Case:
    return Case(function.__name__, function, references)


def _power(exponent: float) -> Case:
    """A constant exponent takes its own route through both the kernel and the gradient config."""
    b = float(np.float32(exponent))
    references = [lambda x: np.power(x, b), lambda x: b * np.power(x, b - 1)]
    return Case(f"x ** {exponent}", lambda x: x**exponent, references)


_SELU_SCALE, _SELU_ALPHA = 1.0507009873554805, 1.6732632423543772

CASES = [
    _plain(wb.add, np.add, lambda a, b: 1, lambda a, b: 1),
    _plain(wb.subtract, np.subtract, lambda a, b: 1, lambda a, b: -1),
    _plain(wb.multiply, np.multiply, lambda a, b: b, lambda a, b: a),
    _plain(wb.divide, np.divide, lambda a, b: 1 / b, lambda a, b: -a / b**2),
    _plain(wb.remainder, np.remainder, lambda a, b: 1, lambda a, b: -np.floor_divide(a, b)),
    _plain(wb.reciprocal, np.reciprocal, lambda x: -1 / x**2),
    _plain(wb.square, np.square, lambda x: 2 * x),
    _plain(wb.sqrt, np.sqrt, lambda x: 0.5 / np.sqrt(x)),
    _plain(wb.rsqrt, lambda x: 1 / np.sqrt(x), lambda x: -0.5 * x**-1.5),
    _plain(wb.cbrt, np.cbrt, lambda x: np.abs(x) ** (-2 / 3) / 3),
    _plain(wb.hypot, np.hypot, lambda a, b: a / np.hypot(a, b), lambda a, b: b / np.hypot(a, b)),
    _plain(wb.pow, np.power, lambda a, b: b * a**b / a, lambda a, b: a**b * np.log(a)),
    *map(_power, [3, 4, -2, 2.2, 0.3]),
    _plain(wb.exp, np.exp, np.exp),
    _plain(wb.exp2, np.exp2, lambda x: np.exp2(x) * math.log(2)),
    _plain(wb.expm1, np.expm1, np.exp),
    _plain(wb.log, np.log, np.reciprocal),
    _plain(wb.log1p, np.log1p, lambda x: 1 / (1 + x)),
    _plain(wb.log2, np.log2, lambda x: 1 / (x * math.log(2))),
    _plain(wb.log10, np.log10, lambda x: 1 / (x * math.log(10))),
    Case(
        "logaddexp",
        wb.logaddexp,
        [np.logaddexp, lambda a, b: special.expit(a - b), lambda a, b: special.expit(b - a)],
        {
            0: Region("the value is within 1 of 0", lambda a, b: np.abs(np.logaddexp(a, b)) < 1),
            1: Region("a < b - 8", lambda a, b: a < b - 8),
            2: Region("b < a - 8", lambda a, b: b < a - 8),
        },
    ),
    _plain(wb.sin, np.sin, np.cos),
    _plain(wb.cos, np.cos, lambda x: -np.sin(x)),
    _plain(wb.tan, np.tan, lambda x: np.cos(x) ** -2),
    _plain(wb.asin, np.arcsin, lambda x: 1 / np.sqrt(1 - x * x)),
    _plain(wb.acos, np.arccos, lambda x: -1 / np.sqrt(1 - x * x)),
    _plain(wb.atan, np.arctan, lambda x: 1 / (1 + x * x)),
    _plain(wb.atan2, np.arctan2, lambda a, b: b / (a**2 + b**2), lambda a, b: -a / (a**2 + b**2)),
    _plain(wb.sinh, np.sinh, np.cosh),
    _plain(wb.cosh, np.cosh, np.sinh),
    _plain(wb.tanh, np.tanh, lambda x: np.cosh(x) ** -2),
    _plain(wb.asinh, np.arcsinh, lambda x: 1 / np.sqrt(x * x + 1)),
    _plain(wb.acosh, np.arccosh, lambda x: 1 / np.sqrt(x * x - 1)),
    _plain(wb.atanh, np.arctanh, lambda x: 1 / (1 - x * x)),
    _plain(wb.erf, special.erf, _erf_slope),
    _plain(wb.erfc, special.erfc, lambda x: -_erf_slope(x)),
    _plain(wb.sigmoid, special.expit, _logistic_slope),
    _plain(wb.softplus, lambda x: np.logaddexp(x, 0), special.expit),
    _plain(wb.nn.elu, _elu, _elu_slope),
    Case(
        "selu",
        wb.nn.selu,
        [
            lambda x: _SELU_SCALE * _elu(x, _SELU_ALPHA),
            lambda x: _SELU_SCALE * _elu_slope(x, _SELU_ALPHA),
        ],
        value_ulp=8,
    ),
    Case(
        "silu",
        wb.nn.silu,
        [lambda x: x * special.expit(x), lambda x: special.expit(x) + x * _logistic_slope(x)],
        {
            0: Region("x < -87", lambda x: x < -87),
            1: Region("-3 < x < -0.5, or x < -87", lambda x: (x > -3) & (x < -0.5) | (x < -87)),
        },
        value_ulp=8,
    ),
    Case(
        "gelu",
        wb.nn.gelu,
        [lambda x: x * special.ndtr(x), lambda x: special.ndtr(x) + x * _density(x)],
        {
            0: Region("x < -12.9", lambda x: x < -12.9),
            1: Region(
                "-1.5 < x < -0.25, or x < -12.9", lambda x: (x > -1.5) & (x < -0.25) | (x < -12.9)
            ),
        },
        value_ulp=8,
    ),
    Case(
        "gelu, approximate",
        lambda x: wb.nn.gelu(x, approximate=True),
        [lambda x: x * special.expit(_cubic(x)), _gelu_tanh_slope],
        {0: Region("x < -1", lambda x: x < -1), 1: Region("x < -0.25", lambda x: x < -0.25)},
        value_ulp=8,
    ),
    Case(
        "smoothstep(0, 1, x)",
        lambda x: wb.smoothstep(0, 1, x),
        [lambda x: _unit(x) ** 2 * (3 - 2 * _unit(x)), lambda x: 6 * _unit(x) * (1 - _unit(x))],
        {1: Region("x > 0.75", lambda x: x > 0.75)},
    ),
]


def _normal(*parts: Array) -> Array:
    """One float32 array, with 1 in place of each zero, subnormal, infinity and NaN."""
    x = np.concatenate([part.astype(np.float32) for part in parts])
    return np.where((np.abs(x) >= _TINY) & (np.abs(x) <= _HUGE), x, np.float32(1))


def inputs(arity: int, count: int) -> list[Array]:
    """`count` points for each argument, in equal parts from four families."""
    rng, part = np.random.default_rng(arity), count // 4

    def sized(low: float, high: float) -> Array:
        return np.exp2(rng.uniform(low, high, part)) * rng.choice([-1, 1], part)

    with np.errstate(all="ignore"):
        near_one = np.sign(sized(0, 1)) * (1 + sized(-24, 0))
        first = [sized(-126, 128), sized(-8, 7), near_one, rng.uniform(-10, 10, part)]
        if arity == 1:
            return [_normal(*first)]
        # The last two partners spread a power over the whole range, and keep a sum's terms alike.
        exponents = rng.uniform(-126, 128, part) / np.log2(np.abs(near_one))
        first[3] = sized(-126, 128)
        second = [sized(-126, 128), sized(-8, 7), exponents, first[3] * sized(-3, 3)]
        first[0][::2] = np.abs(first[0][::2])
        second[0][::2] = (rng.uniform(-126, 128, part) / np.log2(first[0]))[::2]
        return [_normal(*first), _normal(*second)]


def evaluate(case: Case, args: Sequence[Array], backend: str) -> list[Array]:
    """The value and each slope, from one jitted function."""
    slopes = [wb.derivative(case.function, argnum=index) for index in range(case.arity)]
    with wb.use_backend(backend):
        results = wb.jit(lambda *xs: [f(*xs) for f in (case.function, *slopes)])(*args)
    return [result.numpy() for result in results]


def expected(case: Case, args: Sequence[Array]) -> list[Array]:
    wide = [x.astype(np.float64) for x in args]
    with np.errstate(all="ignore"):
        return [np.asarray(f(*wide)) + np.zeros(args[0].shape) for f in case.references]


class Worst(NamedTuple):
    ulp: float  # infinite for a wrong NaN or infinity
    at: tuple[float, ...]
    absolute: float  # in the region where the result cancels


def worst(
    case: Case, args: Sequence[Array], results: Sequence[Array], answers: Sequence[Array]
) -> list[Worst]:
    """For the value and each slope. A slope counts only where the value is in float32's range."""
    found = []
    in_range = (np.abs(answers[0]) <= _HUGE) & (np.abs(answers[0]) >= _TINY)
    with np.errstate(all="ignore"):
        for index, (got, answer) in enumerate(zip(results, answers, strict=True)):
            vanishes = (np.abs(answer) < 4 * _TINY) & (np.abs(got) <= 8 * _TINY)
            counted = ~vanishes & (in_range | (index == 0))
            region = case.cancels.get(index)
            cancels = region.holds(*(x.astype(np.float64) for x in args)) if region else False
            errors = np.where(counted & ~np.asarray(cancels), ulp_error(got, answer), 0)
            distance = np.nan_to_num(np.abs(got - answer), nan=np.inf)
            at = errors.argmax()
            found.append(
                Worst(
                    float(errors[at]),
                    tuple(float(x[at]) for x in args),
                    float(distance.max(where=counted & cancels, initial=0)),
                )
            )
    return found


def violations(case: Case, found: Sequence[Worst]) -> list[str]:
    bounds = [case.value_ulp, *[SLOPE_ULP] * case.arity]
    return [
        f"{case.name}, {'slope' if index else 'value'}: {error}"
        for index, (error, bound) in enumerate(zip(found, bounds, strict=True))
        if error.ulp > bound or error.absolute > ABSOLUTE
    ]
