"""Measure the special functions and their derivatives, and write their table in docs/accuracy.md.

    python -m scripts.special_accuracy

It exits with status 1 if `cpu`, either stage or `llvm` is outside a bound.
"""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import special

import workbench as wb
from scripts import accuracy
from scripts.accuracy_cases import Function, inputs
from workbench.core.devices import Array

POINTS = 2**16
_TINY = float(np.finfo(np.float32).smallest_normal)
_HUGE = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Case:
    """`value` and `slope` are float64 references. The slope is in the last argument.

    `sizes` gives, for each, the size of the terms that cancel near its zeros, or 0.
    """

    name: str
    function: Function
    value: Function
    slope: Function
    bounds: tuple[float, float] = (16, 16)
    sizes: Function = lambda *args: (0, 0)
    points: Function = lambda count: inputs(1, count)


def _far_from(start: float, near: Function, far: Function) -> Function:
    def reference(x: Array) -> Array:
        y = near(x)
        y[x > start] = far(x[x > start])
        return y

    return reference


def _bessel(kind: str, n: int) -> Function:
    """Far out, the leading term, whose phase NumPy keeps."""

    def far(x: Array) -> Array:
        wave = np.exp(1j * x) * np.exp(-0.25j * np.pi * (2 * n + 1)) * np.sqrt(2 / np.pi / x)
        return wave.real if kind == "j" else wave.imag

    right = _far_from(1e8, lambda x: getattr(special, f"{kind}v")(n, x), far)
    return (lambda x: np.sign(x) ** n * right(abs(x))) if kind == "j" else right


def _wave(x: Array) -> tuple[Array, Array]:
    size = np.where(abs(x) > 0.5, np.sqrt(2 / np.pi / np.maximum(abs(x), 1)), 0)
    return size, size


def _hankel_slope(near: Function, factor: float, second: float) -> Function:
    def far(x: Array) -> Array:
        return -factor * x**-1.5 * (0.5 + 1.5 * second / x)

    return _far_from(1e5, near, far)


def _polygamma(n: int) -> Function:
    def reference(x: Array) -> Array:
        cot = 1 / np.tan(np.pi * (x - np.round(x)))
        poles = [cot, -(1 + cot**2), 2 * cot * (1 + cot**2), -(1 + cot**2) * (2 + 6 * cot**2)][n]
        left = (-1) ** n * special.polygamma(n, 1 + abs(x)) - np.pi ** (n + 1) * poles
        return np.where(x < 0, left, special.polygamma(n, abs(x)))

    return reference


def _off_poles(count: int) -> list[Array]:
    (x,) = inputs(1, count)
    return [np.where((x < 0) & (x == np.round(x)), -x, x)]


def _left(x: Array, size: Array | float) -> Array:
    return np.where(x < 0, size, 0)


def _log_size(x: Array) -> Array:
    return _left(x, np.log(3 + abs(x)))


def _chances(count: int) -> list[Array]:
    (x,) = inputs(1, count)
    return [np.where(abs(x) < 1, abs(x), 1 / abs(x) / 4 + np.float32(2e-38))]


def _spread(count: int, low: float, high: float, seed: int) -> Array:
    return np.exp(np.random.default_rng(seed).uniform(math.log(low), math.log(high), count))


def _quantiles(inverse: Function, parameters: int) -> Function:
    """Parameters from 0.1 to 1,000, and an x whose chance is from 1e-6 to 1 - 1e-6."""

    def points(count: int) -> list[Array]:
        shapes = [_spread(count, 0.1, 1000, seed) for seed in range(parameters)]
        chance = special.expit(np.random.default_rng(9).uniform(-13.8, 13.8, count))
        x = inverse(*shapes, chance).astype(np.float32)
        return [*(a.astype(np.float32) for a in shapes), np.where((x < 1e-30) | (x == 1), 0.5, x)]

    return points


def _pairs(count: int) -> list[Array]:
    return [_spread(count, 0.01, 1e4, seed).astype(np.float32) for seed in range(2)]


def _gamma_density(a: Array, x: Array) -> Array:
    return np.exp((a - 1) * np.log(x) - x - special.gammaln(a))


def _beta_density(a: Array, b: Array, x: Array) -> Array:
    return np.exp((a - 1) * np.log(x) + (b - 1) * np.log1p(-x) - special.betaln(a, b))


def _sinc(x: Array) -> Array:
    return np.sin(np.pi * (x - np.round(x))) * (-1) ** (np.round(x) % 2) / (np.pi * x)


def _sinc_slope(x: Array) -> Array:
    closed = (np.cos(np.pi * (x % 2)) - _sinc(x)) / x
    return np.where(abs(x) < 1e-4, -(np.pi**2) / 3 * x, closed)


def _case(name: str, slope: Function, value: Function | None = None, **more: Any) -> Case:
    function = getattr(wb.special, name)
    return Case(name, function, value or getattr(special, name), slope, **more)


_J0, _J1, _Y0, _Y1 = (_bessel(kind, n) for kind in "jy" for n in (0, 1))
_I, _K = 1 / math.sqrt(math.tau), math.sqrt(math.pi / 2)
_i0e_slope = _hankel_slope(lambda x: special.i1e(x) - special.i0e(x), _I, 1 / 8)
_i1e_slope = _hankel_slope(lambda x: special.i0e(x) - special.i1e(x) * (1 + 1 / x), _I, -3 / 8)
_GAMMA: dict[str, Any] = {"points": _quantiles(special.gammaincinv, 1), "bounds": (512, 512)}
_BETA: dict[str, Any] = {"points": _quantiles(special.betaincinv, 2), "bounds": (512, 512)}

CASES = [
    _case(
        "gamma",
        lambda x: special.gamma(x) * _polygamma(0)(x),
        points=_off_poles,
        sizes=lambda x: (0, abs(special.gamma(x)) * _log_size(x)),
    ),
    _case(
        "gammaln",
        _polygamma(0),
        points=_off_poles,
        sizes=lambda x: (_left(x, 1 + abs(special.gammaln(1 + abs(x)))), _log_size(x)),
    ),
    _case(
        "digamma",
        _polygamma(1),
        _polygamma(0),
        points=_off_poles,
        sizes=lambda x: (_log_size(x), 0),
    ),
    Case(
        "polygamma(2, x)",
        lambda x: wb.special.polygamma(2, x),
        _polygamma(2),
        _polygamma(3),
        points=_off_poles,
        sizes=lambda x: (_left(x, 16), 0),
    ),
    _case(
        "betaln",
        lambda a, b: special.psi(b) - special.psi(a + b),
        points=_pairs,
        sizes=lambda a, b: (np.where(np.minimum(a, b) < 1, 4, 1), np.where(b < 20, 1, 0)),
    ),
    _case(
        "erfcx",
        _far_from(
            1e3,
            lambda x: 2 * x * special.erfcx(x) - 2 / math.sqrt(math.pi),
            lambda x: -special.erfcx(x) / (x + 1 / x),
        ),
    ),
    _case("log_ndtr", lambda x: math.sqrt(2 / math.pi) / special.erfcx(-x / math.sqrt(2))),
    _case("erfinv", lambda x: math.sqrt(math.pi) / 2 * np.exp(special.erfinv(x) ** 2)),
    _case(
        "erfcinv",
        lambda x: -math.sqrt(math.pi) / 2 * np.exp(special.erfcinv(x) ** 2),
        points=lambda count: [2 * _chances(count)[0]],
    ),
    _case("ndtri", lambda p: np.exp(special.ndtri(p) ** 2 / 2) / _I, points=_chances),
    _case("logit", lambda p: 1 / (p * (1 - p)), points=_chances),
    _case("log_expit", lambda x: special.expit(-x)),
    _case("sinc", _sinc_slope, _sinc, sizes=lambda x: (0, np.where(abs(x) > 1, 1 / abs(x), 0))),
    _case("j0", lambda x: -_J1(x), _J0, sizes=_wave),
    _case("j1", lambda x: _J0(x) - _J1(x) / x, _J1, sizes=_wave),
    _case("y0", lambda x: -_Y1(x), _Y0, sizes=_wave),
    _case("y1", lambda x: _Y0(x) - _Y1(x) / x, _Y1, sizes=_wave),
    _case("i0", special.i1),
    _case("i1", lambda x: special.i0(x) - special.i1(x) / x),
    _case("i0e", lambda x: np.sign(x) * _i0e_slope(abs(x)), bounds=(16, 256)),
    _case(
        "i1e",
        lambda x: _i1e_slope(abs(x)),
        bounds=(16, 256),
        sizes=lambda x: (0, np.where(abs(x) < 3, special.i0e(x), 0)),
    ),
    _case("k0", lambda x: -special.k1(x)),
    _case("k1", lambda x: -special.k0(x) - special.k1(x) / x),
    _case(
        "k0e",
        _hankel_slope(lambda x: special.k0e(x) - special.k1e(x), _K, -1 / 8),
        bounds=(16, 256),
    ),
    _case(
        "k1e",
        _hankel_slope(lambda x: special.k1e(x) * (1 - 1 / x) - special.k0e(x), _K, 3 / 8),
        bounds=(16, 256),
    ),
    _case("gammainc", _gamma_density, **_GAMMA),
    _case("gammaincc", lambda *args: -_gamma_density(*args), **_GAMMA),
    _case("betainc", _beta_density, **_BETA),
    _case("betaincc", lambda *args: -_beta_density(*args), **_BETA),
]


def errors(case: Case, backend: str, count: int) -> list[tuple[float, list[float]]]:
    """The worst error in ULP of the value and of the slope, each with where it is."""
    args = [x.astype(np.float32) for x in case.points(count)]
    slope = wb.derivative(case.function, argnum=len(args) - 1)
    with wb.use_backend(backend):
        results = wb.jit(lambda *xs: [case.function(*xs), slope(*xs)])(*args)
    wide, found = [x.astype(np.float64) for x in args], []
    with np.errstate(all="ignore"):
        answers = case.value(*wide), case.slope(*wide)
        in_range = (abs(answers[0]) >= _TINY) & (abs(answers[0]) <= _HUGE)
        for result, answer, size, counted in zip(
            results, answers, case.sizes(*wide), (True, in_range), strict=True
        ):
            got = result.numpy()
            unit = np.exp2(np.floor(np.log2(np.maximum(abs(answer), size))) - 23)
            ulp = np.nan_to_num(abs(got - answer) / unit, nan=np.inf, posinf=np.inf)
            same = (got == answer.astype(np.float32)) & ~np.isfinite(got)
            same |= np.isnan(got) & np.isnan(answer)
            vanishes = (abs(answer) < 4 * _TINY) & (abs(got) <= 8 * _TINY)
            ulp = np.where(counted & ~same & ~vanishes, ulp, 0)
            found.append((float(ulp.max()), [float(x[ulp.argmax()]) for x in args]))
    return found


def violations(case: Case, found: Sequence[tuple[float, list[float]]]) -> list[str]:
    return [
        f"{case.name}, {what}: {ulp:.1f} ULP at {at}"
        for what, (ulp, at), bound in zip(("value", "slope"), found, case.bounds, strict=True)
        if ulp > bound
    ]


def sample(page: Path, count: int = POINTS) -> list[str]:
    """Write the table, and return the bounds that were broken."""
    backends = [name for name in accuracy.HELD if name in wb.backends()]
    lines, broken = accuracy.table_head(["function", "bounds"], backends), []
    for case in CASES:
        with np.errstate(all="ignore"):
            marks = ["†" if np.any(size) else "" for size in case.sizes(*case.points(64))]
        cells = [f"`{case.name}`", "; ".join(f"{bound:,}" for bound in case.bounds)]
        for backend in backends:
            found = errors(case, backend, count)
            broken += [f"{backend}: {text}" for text in violations(case, found)]
            figures = (accuracy.figure(ulp) for ulp, _ in found)
            cells.append("; ".join(map(str.__add__, figures, marks)))
        lines.append(accuracy.table_row(cells))
    title = f"{count:,} points a row. {accuracy.machine()}"
    accuracy.write_section(page, "special functions", [title, "", *lines])
    return broken


if __name__ == "__main__":
    sys.exit("\n".join(sample(accuracy.PAGE)) or 0)
