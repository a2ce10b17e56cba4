"""The special functions in formulas, and as diagnose's fixes."""

import math

import numpy as np
import pytest
from scipy import special

import workbench as wb


@pytest.mark.parametrize(
    ("text", "reference"),
    [
        ("tgamma(x) + lgamma(x) - gammaln(x)", special.gamma),
        ("LogGamma[x]", special.gammaln),
        ("polygamma(2, x)", lambda x: special.polygamma(2, x)),
        ("besselj0(x) besselk1(x)", lambda x: special.j0(x) * special.k1(x)),
        ("log_ndtr(-x) + ndtri(x)", lambda x: special.log_ndtr(-x) + special.ndtri(x)),
        ("betainc(2, 3, x) + xlogy(0, 0)", lambda x: special.betainc(2, 3, x)),
        ("sinc(x) + logit(x)", lambda x: np.sinc(x) + special.logit(x)),
    ],
)
def test_formulas_call_them(text, reference):
    x = np.array([0.2, 0.7])
    np.testing.assert_allclose(wb.formula(text)(x).numpy(), reference(x), 1e-13)


def test_parameters_keep_their_names():
    assert wb.formula("y0 + v0 t").parameters == ("v0", "y0")
    assert wb.formula("exp(-gamma t) + beta t + k1 t").notes == ()
    f = wb.formula("gamma(1 - x^2)")
    assert f.parameters == ("gamma",)
    assert "write tgamma(...)" in f.notes[0]
    for text in ("y0(1 - x)", "k1(1 - x)"):
        with pytest.raises(wb.FormulaError):
            wb.formula(text)


def test_sinc_says_which_it_is():
    assert "sin(pi x)/(pi x)" in wb.formula("Sinc[x]").notes[0]


def test_they_typeset_as_mathematics_does():
    f = wb.formula("tgamma(x) besselj0(x) digamma(x)")
    assert all(f">{symbol}</mi>" in f.mathml() for symbol in "ΓJψ")
    assert float(wb.formula(f.latex())(0.3)) == float(f(0.3))


@pytest.mark.parametrize(
    ("f", "x", "code", "value"),
    [
        (lambda x: wb.log(wb.special.ndtr(x)), -40, "log_ndtr(x)", special.log_ndtr(-40)),
        (
            lambda x: wb.log(0.5 * (1 + wb.erf(x / math.sqrt(2)))),
            -40,
            "log_ndtr(x)",
            special.log_ndtr(-40),
        ),
        ("log(0.5 (1 + erf(x/sqrt(2))))", -40, "log_ndtr(x)", special.log_ndtr(-40)),
        (lambda x: wb.log(wb.erfc(x)), 30, "log_ndtr(", math.log(special.erfcx(30)) - 900),
        (lambda x: x * wb.log(x), 0, "xlogy(x, x)", 0),
        (lambda x: wb.log(wb.special.gamma(x)), 50, "gammaln(x)", special.gammaln(50)),
        ("tgamma(x + 1) / tgamma(x)", 50, "gammaln(", 50),
        ("exp(x^2) erfc(x)", 30, "erfcx(x)", special.erfcx(30)),
    ],
)
def test_diagnose_offers_them(f, x, code, value):
    fix = wb.diagnose(f, float(x)).fix
    assert f"wb.special.{code}" in fix.code
    assert fix.equivalent
    assert float(fix.function(float(x))) == pytest.approx(value, rel=1e-4)


@pytest.mark.parametrize(
    ("text", "x", "cause"),
    [
        ("lgamma(x)", -2.0, "a pole of gammaln"),
        ("tgamma(x)", 50.0, "overflows float32"),
        ("ndtri(x)", 1.5, "only numbers from 0 to 1"),
    ],
)
def test_diagnose_says_why_they_fail(text, x, cause):
    assert cause in " ".join(str(wb.diagnose(text, x)).split())
