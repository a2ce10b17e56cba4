"""Fit, against SciPy's `curve_fit` with Jacobians that are written out by hand."""

import numpy as np
import pytest
from scipy.optimize import curve_fit

import workbench as wb


def decay(x, a, k, c):
    e = np.exp(-k * x)
    return a * e + c, [e, -a * x * e, np.ones_like(x)]


def peak(x, a, m, s):
    e = np.exp(-((x - m) ** 2) / (2 * s**2))
    return a * e, [e, a * e * (x - m) / s**2, a * e * (x - m) ** 2 / s**3]


def logistic(x, a, k, m):
    p = 1 / (1 + np.exp(-k * (x - m)))
    return a * p, [p, a * p * (1 - p) * (x - m), -a * p * (1 - p) * k]


DECAY, PEAK, LOGISTIC = (
    "a exp(-k x) + c",
    "a exp(-(x - m)^2 / (2 s^2))",
    "a / (1 + exp(-k (x - m)))",
)
CASES = [
    (DECAY, decay, (0, 5), {"a": 2.5, "k": 1.3, "c": 0.5}),
    (DECAY, decay, (0, 4e-6), {"a": 3e-9, "k": 1e6, "c": 1e-9}),
    (PEAK, peak, (-4, 4), {"a": 3, "m": 0.7, "s": 0.8}),
    (PEAK, peak, (400, 700), {"a": 9000, "m": 589, "s": 12}),
    (LOGISTIC, logistic, (-5, 5), {"a": 4, "k": 1.5, "m": 0.5}),
    (LOGISTIC, logistic, (1900, 2020), {"a": 3e8, "k": 0.06, "m": 1965}),
]


def noisy(model, ends, truth, count=60):
    x = np.linspace(*ends, count)
    y = model(x, **truth)[0]
    return x, y + np.random.default_rng(1).normal(0, 0.03 * np.ptp(y), count)


@pytest.mark.parametrize(("formula", "model", "ends", "truth"), CASES)
def test_parameters_and_errors_are_those_of_curve_fit(formula, model, ends, truth):
    x, y = noisy(model, ends, truth)
    values, covariance = curve_fit(
        lambda *a: model(*a)[0],
        x,
        y,
        list(truth.values()),
        jac=lambda *a: np.transpose(model(*a)[1]),
        ftol=1e-14,
        xtol=1e-14,
    )
    w = wb.Workbench(formula, data=(x, y))
    result = w.fit()
    assert result.ok
    np.testing.assert_allclose([w.parameters[name] for name in truth], values, rtol=1e-5)
    errors = [result.standard_errors[name] for name in truth]
    np.testing.assert_allclose(errors, np.sqrt(np.diag(covariance)), rtol=1e-5)
    np.testing.assert_allclose(result.residuals, y - model(x, *values)[0], atol=1e-6 * np.ptp(y))
    assert all(lo < w.parameters[name] < hi for name, (lo, hi) in w.ranges.items())
    assert all(note.startswith("The sliders' values") for note in result.notes)


def test_one_undo_takes_a_fit_back_and_its_report_goes_with_it():
    w = wb.Workbench(PEAK, data=noisy(*CASES[3][1:]))
    before = w.parameters, w.ranges
    w.fit()
    assert w.ranges["a"] == (0, 20_000)
    assert "standard error" in w.parts["Fit"].shown["report"]
    w.state.undo()
    assert (w.parameters, w.ranges) == before
    assert w.parts["Fit"].shown["report"] == ""
    assert w.data is not None


def test_a_python_function_may_decide_with_if():
    def bent(x, slope=1.0, knee=0.5, n=2):
        return sum(slope * (x - knee) / n for _ in range(n)) if x > knee else 0 * x

    x = np.linspace(0, 5, 40)
    result = wb.Workbench(bent, data=(x, 3 * np.maximum(x - 2.2, 0))).fit()
    assert result.parameters == pytest.approx({"slope": 3, "knee": 2.2})
    assert result.notes == ("Python needs n as a plain number, so it was not fitted.",)


def test_parameters_that_the_data_cannot_tell_apart_have_no_error():
    x, y = noisy(lambda x: [2 * x + 1], (0, 1), {})
    result = wb.Workbench("a b x + c", data=(x, y)).fit()
    (_, intercept), covariance = np.polyfit(x, y, 1, cov=True)
    assert result.parameters["c"] == pytest.approx(intercept)
    assert result.standard_errors["c"] == pytest.approx(np.sqrt(covariance[1, 1]), rel=0.01)
    assert result.standard_errors["a"] == result.standard_errors["b"] == np.inf
    assert "does not settle a and b" in repr(result)


def test_a_point_with_no_finite_jacobian_does_not_stop_it():
    x = np.linspace(0, 4, 9)
    result = wb.Workbench("sqrt(a x)", data=(x, np.sqrt(3 * x))).fit()
    assert result.parameters == pytest.approx({"a": 3})
    assert "At 1 point the Jacobian is not finite" in repr(result)


@pytest.mark.parametrize(
    ("formula", "name", "wanted", "count"),
    [
        ("a sin(w x + p) + c", "w", 2 * np.pi / 365, 200),
        ("a cos(2 pi x / T + p) + c", "T", 61, 1000),
    ],
)
def test_a_wave_is_found_and_not_its_alias(formula, name, wanted, count):
    w = wanted if name == "w" else 2 * np.pi / wanted
    x, y = noisy(lambda x: [10 * np.sin(w * x + 1) + 12], (0, 1000), {}, count)
    result = wb.Workbench(formula, data=(x, y)).fit()
    assert abs(result.parameters[name]) == pytest.approx(wanted, rel=0.01)
    assert "alias" not in repr(result)


def test_an_alias_that_the_sliders_lead_to_is_doubted():
    x, alias = np.arange(30.0), 0.5 + 2 * np.pi
    result = wb.Workbench("sin(w x)", data=(x, np.sin(x / 2)), parameters={"w": 6.8}).fit()
    assert result.parameters == pytest.approx({"w": alias})
    assert "alias" in repr(result)


def test_a_fit_says_how_its_formula_was_read():
    x = np.linspace(0, 10, 20)
    assert "tau is the constant" in repr(wb.Workbench("a exp(-t/tau)", data=(x, 2**-x)).fit())


def test_a_fit_that_float32_cannot_draw_says_so():
    seconds = np.linspace(0, 3600, 20)
    w = wb.Workbench("m x + c", data=(1.7e9 + seconds, 20 + seconds / 1000))
    assert "rounds to float32" in repr(w.fit())
    w.dtype = "float64"
    assert "rounds to" not in repr(w.fit())


def test_a_curve_of_the_wrong_shape_is_doubted():
    x = np.linspace(0, 4, 50)
    assert "follow a pattern" in repr(wb.Workbench("a x + b", data=(x, x**2)).fit())


@pytest.mark.parametrize(
    ("formula", "x", "words"),
    [
        ("a log(x)", [-2, -1, 1, 2], "NaN or infinite at 2 points of the data, such as x = -2"),
        ("a x^2 + b x + c", [1, 2], "2 points cannot settle 3 parameters"),
    ],
)
def test_a_failure_says_why_and_moves_nothing(formula, x, words):
    w = wb.Workbench(formula, data=(x, x))
    result = w.fit()
    assert not result.ok
    assert words in result.message
    assert words in w.parts["Fit"].shown["report"]
    assert set(w.parameters.values()) == {1}


@pytest.mark.parametrize(
    ("formula", "data", "words"),
    [
        ("a x", None, "no data"),
        ("x^2", ([1, 2], [1, 2]), "needs a parameter"),
        ("a x y", ([1, 2], [1, 2]), "one variable"),
        ("(a x, x)", ([1, 2], [1, 2]), "one result"),
    ],
)
def test_what_cannot_be_fitted_is_refused(formula, data, words):
    with pytest.raises(ValueError, match=words):
        wb.Workbench(formula, data=data).fit()
