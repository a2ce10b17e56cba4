"""Fit the special functions' polynomials and write them to shaders/math/special_polynomials.glsl.

Run `python -m scripts.special_fits` after changing a fit.
"""

from collections.abc import Callable
from dataclasses import replace

import mpmath as mp
from flint import arb, good

from scripts import fit_coefficients
from scripts.fit_coefficients import DIGITS, Fit, Real, render

TARGET = fit_coefficients.TARGET.with_name("special_polynomials.glsl")
Function = Callable[[Real], Real]


def by_flint(method: str, x: Real, *args: int) -> Real:
    """mpmath takes a hundred times as long over Bessel functions of whole order."""
    ball = good(lambda: getattr(arb(x), method)(*args), dps=DIGITS)
    return mp.mpf(ball.str(DIGITS, radius=False))


def relative(
    name: str, identity: str, interval: tuple[float, float], terms: int, target: Function
) -> Fit:
    """A fit of a factor of the function."""
    return Fit(name, identity, interval, terms, target, lambda t: 1 / abs(target(t)))


def stirling_remainder(x: Real) -> Real:
    return mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2


def erfinv_of(w: Real) -> Real:
    """erfinv(x) / x at the x for which w = -log(1 - x^2)."""
    x = mp.sqrt(-mp.expm1(-w))
    return by_flint("erfcinv", mp.exp(-w) / (1 + x)) / x


def erfcx_decay(x: Real) -> Real:
    return mp.exp(-x * x) / (mp.sqrt(mp.pi) * mp.erfc(x)) - x


def bessel_fits(n: int) -> list[Fit]:
    def at(kind: str, x: Real) -> Real:
        return by_flint(f"bessel_{kind}", x, n)

    def near(kind: str, rest: str, end: float, terms: int, target: Function) -> Fit:
        identity = f"{kind.upper()}{n}(x) = {rest}{'x ' if n else ''}P(t), t = x^2"
        scaled = lambda t: target(mp.sqrt(t)) / mp.sqrt(t) ** n  # noqa: E731
        fit = relative(f"{kind}{n}", identity, (0, end**2), terms, scaled)
        return replace(fit, weight=lambda t: 1) if rest else fit

    def hankel(x: Real) -> Real:
        wave = mp.mpc(at("j", x), at("y", x)) * mp.expj(mp.pi * (2 * n + 1) / 4 - x)
        return wave * mp.sqrt(mp.pi * x / 2)

    wave = f"J{n}(x) + i Y{n}(x) = (p + i q) sqrt(2 / (pi x)) exp(i (x - {2 * n + 1} pi / 4))"
    return [
        near("j", "", 2, 6 - n, lambda x: at("j", x)),
        near(
            "y",
            "(log(x) J1(x) - 1 / x) 2 / pi + " if n else "(log(x) J0(x)) 2 / pi + ",
            2,
            6,
            lambda x: at("y", x) - 2 / mp.pi * (mp.log(x) * at("j", x) - n / x),
        ),
        near("i", "", 8, 11, lambda x: at("i", x)),
        near(
            "k",
            "log(x) I1(x) + 1 / x + " if n else "-log(x) I0(x) + ",
            1,
            5,
            lambda x: at("k", x) + (-1) ** n * mp.log(x) * at("i", x) - n / x,
        ),
        relative(f"p{n}", f"{wave}, p = P(t), t = 2 / x", (0, 1), 9, lambda t: hankel(2 / t).real),
        Fit(
            f"q{n}",
            f"{wave}, q = t P(t), t = 2 / x",
            (0, 1),
            8,
            lambda t: hankel(2 / t).imag / t,
            lambda t: t,
        ),
        relative(
            f"i{n}_far",
            f"I{n}(x) = exp(x) P(t) / sqrt(x), t = 8 / x",
            (0, 1),
            7,
            lambda t: at("i", 8 / t) * mp.exp(-8 / t) * mp.sqrt(8 / t),
        ),
        relative(
            f"k{n}_far",
            f"K{n}(x) = exp(-x) P(t) / sqrt(x), t = 1 / x",
            (0, 1),
            10,
            lambda t: at("k", 1 / t) * mp.exp(1 / t) / mp.sqrt(t),
        ),
    ]


DIGAMMA_ROOT = "1.4616321449683623412626595423257213284681962"
FITS = (
    relative(
        "lgamma",
        "lgamma(2 + t) = t (1 + t) P(t)",
        (-1, 1),
        13,
        lambda t: mp.loggamma(2 + t) / (t * (1 + t)),
    ),
    relative(
        "stirling",
        "lgamma(x) = (x - 1 / 2) log(x) - x + log(2 pi) / 2 + P(t) / x, t = 1 / x^2",
        (0, 0.112),
        4,
        lambda t: stirling_remainder(t**-0.5) * t**-0.5,
    ),
    relative(
        "digamma",
        "digamma(2 + t) = (2 + t - 1.4616...) P(t)",
        (-1, 1),
        14,
        lambda t: mp.digamma(2 + t) / (2 + t - mp.mpf(DIGAMMA_ROOT)),
    ),
    relative(
        "digamma_far",
        "digamma(x) = log(x) - 1 / (2 x) - t P(t), t = 1 / x^2",
        (0, 0.112),
        4,
        lambda t: (-mp.log(t) / 2 - mp.sqrt(t) / 2 - mp.digamma(t**-0.5)) / t,
    ),
    relative(
        "erfcx_decay",
        "1 / (sqrt(pi) erfcx(x)) - x = P(t) / (x + 2), t = 2 / (x + 2) - 1 / 2",
        (-0.5, 0.5),
        13,
        lambda t: erfcx_decay(2 / (t + 0.5) - 2) * 2 / (t + 0.5),
    ),
    relative(
        "erfinv",
        "erfinv(x) = x P(t), t = -log(1 - x^2) - 2.5",
        (-2.5, 2.5),
        10,
        lambda t: erfinv_of(t + 2.5),
    ),
    relative(
        "erfinv_tail",
        "erfinv(x) = x s P(t), s = sqrt(-log(1 - x^2)), t = 1 / s - 1 / 4",
        (-0.144, 0.198),
        12,
        lambda t: erfinv_of((t + 0.25) ** -2) * (t + 0.25),
    ),
    *bessel_fits(0),
    *bessel_fits(1),
)


if __name__ == "__main__":
    TARGET.write_text(render(FITS, "special_fits"), encoding="utf-8")
