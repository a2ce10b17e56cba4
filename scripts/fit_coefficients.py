"""Fit the math library's polynomials and write them to shaders/math/polynomials.glsl.

Run `python scripts/fit_coefficients.py` after changing a fit. Each is a weighted minimax fit by
Remez exchange on a fixed grid, in mpmath, so every machine gets the same digits.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, TypeAlias

import mpmath as mp
import numpy as np

Real: TypeAlias = Any  # mpmath has no type annotations

TARGET = Path(__file__).resolve().parent.parent / "shaders" / "math" / "polynomials.glsl"
GRID_POINTS = 200
DIGITS = 50
MAX_EXCHANGES = 30
TERMS_PER_LINE = 3


@dataclass(frozen=True)
class Fit:
    """A polynomial P(t) that stands in for `target` on an interval.

    `weight` turns an error in P into the relative error of the function that is built from it.
    """

    name: str
    identity: str
    interval: tuple[float, float]
    terms: int
    target: Callable[[Real], Real]
    weight: Callable[[Real], Real]


def odd_fit(name: str, function: Callable[[Real], Real], limit: float, terms: int) -> Fit:
    """Fit what an odd function with slope 1 at the origin adds to its argument."""
    return Fit(
        name,
        f"{name}(x) = x + x t P(t), t = x^2",
        (0, limit**2),
        terms,
        lambda t: (function(mp.sqrt(t)) / mp.sqrt(t) - 1) / t,
        lambda t: t * mp.sqrt(t) / function(mp.sqrt(t)),
    )


def erfc_denominator(t: Real) -> Real:
    """exp(-x^2) / (sqrt(pi) erfc(x)) at the x for which t = x / (x + 2)."""
    x = 2 * t / (1 - t)
    return mp.exp(-x * x) / (mp.sqrt(mp.pi) * mp.erfc(x))


FITS = (
    odd_fit("sin", mp.sin, 1, 3),
    Fit(
        "cos",
        "cos(x) = 1 - t / 2 + t^2 P(t), t = x^2",
        (0, 1),
        3,
        lambda t: (mp.cos(mp.sqrt(t)) - 1 + t / 2) / t**2,
        lambda t: t**2 / mp.cos(mp.sqrt(t)),
    ),
    odd_fit("tan", mp.tan, 0.786, 7),
    odd_fit("asin", mp.asin, 0.5, 5),
    odd_fit("atan", mp.atan, 1, 8),
    odd_fit("sinh", mp.sinh, 1, 3),
    Fit(
        "exp",
        "exp(t) = 1 + t + t^2 P(t)",
        (-0.347, 0.347),
        5,
        lambda t: (mp.expm1(t) - t) / t**2,
        lambda t: abs(t**2 / mp.expm1(t)),
    ),
    Fit(
        "exp2",
        "2^t = 1 + t ln(2) + t^2 P(t)",
        (-0.501, 0.501),
        5,
        lambda t: (2**t - 1 - t * mp.ln2) / t**2,
        lambda t: t**2 / 2**t,
    ),
    Fit(
        "tanh",
        "(exp(2 t) - 1) / 2 = t + t^2 P(t)",
        (0, 0.347),
        5,
        lambda t: (mp.expm1(2 * t) / 2 - t) / t**2,
        lambda t: 2 * t**2 / mp.expm1(2 * t),
    ),
    Fit(
        "log",
        "log((1 + s) / (1 - s)) = 2 s + s t P(t), t = s^2",
        (0, 0.0295),
        3,
        lambda t: (2 * mp.atanh(mp.sqrt(t)) / mp.sqrt(t) - 2) / t,
        lambda t: t / 2,
    ),
    Fit(
        "log2",
        "log2((1 + s) / (1 - s)) = 2 s / ln(2) + s t P(t), t = s^2",
        (0, 0.004),
        3,
        lambda t: (2 * mp.atanh(mp.sqrt(t)) / mp.sqrt(t) - 2) / (t * mp.ln2),
        lambda t: t * mp.ln2 / 2,
    ),
    Fit(
        "erf",
        "erf(x) = x + x P(t), t = x^2",
        (0, 1),
        7,
        lambda t: mp.erf(mp.sqrt(t)) / mp.sqrt(t) - 1,
        lambda t: mp.sqrt(t) / mp.erf(mp.sqrt(t)),
    ),
    Fit(
        "erf_tail",
        "erf(1 + t) = 1 - exp(P(t))",
        (0, 3),
        7,
        lambda t: mp.log(mp.erfc(1 + t)),
        lambda t: mp.erfc(1 + t) / mp.erf(1 + t),
    ),
    Fit(
        "erfc",
        "erfc(x) = exp(-x^2) / sqrt(pi) / (x + 1 / sqrt(pi) + t P(t)), t = x / (x + 2)",
        (0, 0.825),
        10,
        lambda t: (erfc_denominator(t) - 2 * t / (1 - t) - 1 / mp.sqrt(mp.pi)) / t,
        lambda t: t / erfc_denominator(t),
    ),
)


def alternating_peaks(errors: Sequence[Real], count: int) -> list[int]:
    """Indices of `count` peaks of the error that alternate in sign, the highest among them."""
    runs = groupby(range(len(errors)), key=lambda i: errors[i] > 0)
    peaks = [max(run, key=lambda i: abs(errors[i])) for _, run in runs]
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def minimax(fit: Fit) -> tuple[list[Real], Real]:
    """The best coefficients, highest power first, and their worst weighted error."""
    low, high = map(mp.mpf, fit.interval)
    # Chebyshev nodes leave out the ends and the middle, where targets have removable poles.
    grid = [
        low + (high - low) * (1 - mp.cospi(mp.mpf(2 * i + 1) / (2 * GRID_POINTS))) / 2
        for i in range(GRID_POINTS)
    ]
    targets = [fit.target(t) for t in grid]
    weights = [fit.weight(t) for t in grid]
    count = fit.terms + 1
    reference = [(3 * k + 2) * GRID_POINTS // (3 * count + 1) for k in range(count)]
    for _ in range(MAX_EXCHANGES):
        rows = [
            [grid[i] ** power for power in reversed(range(fit.terms))] + [(-1) ** k / weights[i]]
            for k, i in enumerate(reference)
        ]
        *coefficients, _level = mp.lu_solve(rows, [targets[i] for i in reference])
        errors = [
            (mp.polyval(coefficients, t) - target) * weight
            for t, target, weight in zip(grid, targets, weights, strict=True)
        ]
        previous, reference = reference, alternating_peaks(errors, count)
        if reference == previous:
            return coefficients, max(map(abs, errors))
    raise ArithmeticError(f"The fit of {fit.name} did not settle in {MAX_EXCHANGES} exchanges.")


def literal(value: Real) -> str:
    """The shortest GLSL literal that reads back as the float32 nearest to `value`."""
    return np.format_float_positional(np.float32(float(value)), trim="0")


def glsl_function(fit: Fit) -> str:
    """The fit as a GLSL function: Horner's form in one expression, which compiles fastest."""
    coefficients, error = minimax(fit)
    *outer, innermost = (literal(c) for c in reversed(coefficients))
    terms = [outer[0], *(f"+ t * ({c}" for c in outer[1:]), f"+ t * {innermost}"]
    rows = (" ".join(terms[i : i + TERMS_PER_LINE]) for i in range(0, len(terms), TERMS_PER_LINE))
    horner = "\n        ".join(rows) + ")" * (len(outer) - 1)
    low, high = fit.interval
    lines = [
        f"// {fit.identity}",
        f"// Fitted for t in [{low:g}, {high:g}], to a relative error of {float(error):.1e}.",
        f"float wb_{fit.name}_polynomial(float t) {{",
        f"    precise float p = {horner};",
        "    return p;",
        "}",
    ]
    return "\n".join(lines)


def render(fits: Sequence[Fit], script: str) -> str:
    """The whole text of a file of polynomials, whose fits are in this script."""
    with mp.workdps(DIGITS):
        functions = [glsl_function(fit) for fit in fits]
    header = f"// Written by scripts/{script}.py: change the fits there."
    return "\n\n".join([header, *functions]) + "\n"


if __name__ == "__main__":
    TARGET.write_text(render(FITS, "fit_coefficients"), encoding="utf-8")
