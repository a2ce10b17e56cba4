"""Distributions of one number, each written once in its standard form."""

import inspect
import math
from collections.abc import Callable
from functools import partial, reduce
from types import SimpleNamespace
from typing import Any

from workbench.core.dispatch import cast, composite
from workbench.core.tensor import Tensor
from workbench.ops.elementwise.arithmetic import sqrt
from workbench.ops.elementwise.exponential import exp, log, log1p
from workbench.ops.elementwise.logic import isinf, isnan, logical_and, where
from workbench.ops.elementwise.rounding import floor
from workbench.ops.elementwise.special import normal_cdf
from workbench.ops.special.common import working_floats
from workbench.ops.special.gamma import HALF_LOG_TAU, betaln, gamma_log_density, nan_unless
from workbench.ops.special.incomplete import (
    beta_log_density,
    betainc,
    betaincc,
    gammainc,
    gammaincc,
)
from workbench.ops.special.normal import log_ndtr

Function = Callable[..., Tensor]

_MEANINGS = {
    "logpdf": "The logarithm of the density; -inf outside the support.",
    "pdf": "The density; 0 outside the support.",
    "logpmf": "The logarithm of the chance of k; -inf outside the support.",
    "pmf": "The chance of k; 0 outside the support.",
    "cdf": "The chance of a value that is at most this one.",
    "sf": "1 - cdf, accurate where that is small.",
    "logcdf": "The logarithm of cdf.",
    "logsf": "The logarithm of sf.",
}


def _log_of(chance: Function, complement: Function) -> Function:
    def logarithm(*args: Tensor) -> Tensor:
        p = chance(*args)
        return where(p > 0.5, log1p(-complement(*args)), where(p == 0, -math.inf, log(p)))

    return logarithm


class Distribution:
    """A family with SciPy's methods. Calling it fixes its parameters, as in `norm(0, 2).cdf(x)`.

    It is made from functions of the standardized value and the shape parameters. Each of those
    must be positive, or for a discrete family, at least 0.

    >>> wb.stats.norm(loc=1.0, scale=2.0).cdf(1.0)
    Tensor(0.5, dtype=float32)
    """

    pdf: Function
    logpdf: Function
    pmf: Function
    logpmf: Function

    def __init__(
        self,
        name: str,
        shapes: tuple[str, ...],
        log_density: Function,
        cdf: Function,
        sf: Function,
        *,
        logcdf: Function | None = None,
        logsf: Function | None = None,
        discrete: bool = False,
    ) -> None:
        self._name, self._discrete = name, discrete
        defaults = {"loc": 0} if discrete else {"loc": 0, "scale": 1}
        parameter = partial(inspect.Parameter, kind=inspect.Parameter.POSITIONAL_OR_KEYWORD)
        required = map(parameter, ("k" if discrete else "x", *shapes))
        optional = (parameter(key, default=value) for key, value in defaults.items())
        self._signature = inspect.Signature([*required, *optional])

        def log_scaled(z: Tensor, scale: Tensor, *parameters: Tensor) -> Tensor:
            y = log_density(z, *parameters)
            return y if discrete else where(y == -math.inf, -math.inf, y - log(scale))

        def unscaled(method: str, function: Function) -> Function:
            return self._method(method, lambda z, scale, *parameters: function(z, *parameters))

        density = "pmf" if discrete else "pdf"
        setattr(self, f"log{density}", self._method(f"log{density}", log_scaled))
        setattr(self, density, self._method(density, lambda *args: exp(log_scaled(*args))))
        self.cdf = unscaled("cdf", cdf)
        self.sf = unscaled("sf", sf)
        self.logcdf = unscaled("logcdf", logcdf or _log_of(cdf, sf))
        self.logsf = unscaled("logsf", logsf or _log_of(sf, cdf))

    def _method(self, method: str, standard: Function) -> Function:
        label = f"{self._name.capitalize()}{method.capitalize()}"

        def function(*args: Any, **kwargs: Any) -> Tensor:
            try:
                given = self._signature.bind(*args, **kwargs)
            except TypeError as error:
                raise TypeError(f"{self!r}.{method}{self._signature}: {error}.") from None
            given.apply_defaults()
            with_scale = (*given.args, 1) if self._discrete else given.args
            values, dtype = working_floats(label, *with_scale)
            x, *parameters, loc, scale = values
            # An infinite x stays so whatever the scale, and so passes it no gradient.
            z = where(isinf(x), x, (x - loc) / scale)
            tests = [p >= 0 if self._discrete else p > 0 for p in parameters]
            valid = reduce(logical_and, tests, scale > 0)
            return cast(nan_unless(valid, standard(z, scale, *parameters)), dtype)

        function.__name__, function.__doc__ = method, _MEANINGS[method]
        vars(function)["__signature__"] = self._signature
        return composite(label, repr(self))(function)

    def __call__(self, *args: Any, **kwargs: Any) -> SimpleNamespace:
        self._signature.bind(0, *args, **kwargs)

        def fixed(method: Function) -> Function:
            return lambda x: method(x, *args, **kwargs)

        methods = {name: fixed(vars(self)[name]) for name in _MEANINGS if name in vars(self)}
        return SimpleNamespace(**methods)

    def __repr__(self) -> str:
        return f"wb.stats.{self._name}"


def _within(z: Tensor, low: float, high: float, chance: Tensor, rising: bool) -> Tensor:
    """A distribution function, or its complement, made flat up to `low` and from `high`."""
    below, above = (0, 1) if rising else (1, 0)
    return where(z <= low, below, where(z >= high, above, chance))


def _normal_log_density(z: Tensor) -> Tensor:
    return -0.5 * z * z - HALF_LOG_TAU


def _t_log_density(z: Tensor, df: Tensor) -> Tensor:
    u = z / sqrt(df)
    spread = where(abs(u) > 1e9, 2 * log(abs(u)), log1p(u * u))
    y = -0.5 * (df + 1) * spread - (betaln(df / 2, 0.5) + 0.5 * log(df))
    return where(isinf(df), _normal_log_density(z), y)


def _t_cdf(z: Tensor, df: Tensor) -> Tensor:
    ratio = z * z / df
    # Each form gets an argument below one half, which has all its digits.
    beyond = where(
        ratio < 1,
        betaincc(0.5, df / 2, ratio / (1 + ratio)),
        betainc(df / 2, 0.5, 1 / (1 + ratio)),
    )
    y = where(z < 0, 0.5 * beyond, 1 - 0.5 * beyond)
    # Those have infinite slopes in z^2 at 0, where the density's series is integrated instead.
    series: Any = 1 / 17
    for k in range(7, -1, -1):
        series = 1 / (2 * k + 1) - series * ratio * ((df + 1) / 2 + k) / (k + 1)
    middle = 0.5 + z * series * exp(-betaln(df / 2, 0.5)) / sqrt(df)
    y = where(ratio * (df + 1) < 0.01, middle, y)
    return where(isinf(df) | isinf(z), normal_cdf(z), y)


def _gamma_log_density(z: Tensor, a: Tensor) -> Tensor:
    return where(z < 0, -math.inf, gamma_log_density(a, z))


def _gamma_cdf(z: Tensor, a: Tensor) -> Tensor:
    return _within(z, 0, math.inf, gammainc(a, z), rising=True)


def _gamma_sf(z: Tensor, a: Tensor) -> Tensor:
    return _within(z, 0, math.inf, gammaincc(a, z), rising=False)


def _poisson_log_mass(k: Tensor, mu: Tensor) -> Tensor:
    counts = (k >= 0) & (k == floor(k)) & ~isinf(k)
    return where(counts | isnan(k), gamma_log_density(k + 1, mu), -math.inf)


norm = Distribution(
    "norm",
    (),
    _normal_log_density,
    normal_cdf,
    lambda z: normal_cdf(-z),
    logcdf=log_ndtr,
    logsf=lambda z: log_ndtr(-z),
)
t = Distribution("t", ("df",), _t_log_density, _t_cdf, lambda z, df: _t_cdf(-z, df))
gamma = Distribution("gamma", ("a",), _gamma_log_density, _gamma_cdf, _gamma_sf)
chi2 = Distribution(
    "chi2",
    ("df",),
    lambda z, df: _gamma_log_density(z / 2, df / 2) - math.log(2),
    lambda z, df: _gamma_cdf(z / 2, df / 2),
    lambda z, df: _gamma_sf(z / 2, df / 2),
)
beta = Distribution(
    "beta",
    ("a", "b"),
    lambda z, a, b: where((z < 0) | (z > 1), -math.inf, beta_log_density(a, b, z)),
    lambda z, a, b: _within(z, 0, 1, betainc(a, b, z), rising=True),
    lambda z, a, b: _within(z, 0, 1, betaincc(a, b, z), rising=False),
)
poisson = Distribution(
    "poisson",
    ("mu",),
    _poisson_log_mass,
    lambda k, mu: _within(floor(k), -1, math.inf, gammaincc(floor(k) + 1, mu), rising=True),
    lambda k, mu: _within(floor(k), -1, math.inf, gammainc(floor(k) + 1, mu), rising=False),
    discrete=True,
)
