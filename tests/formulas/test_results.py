"""Formulas with several results."""

import pickle

import numpy as np
import pytest

import workbench as wb
from workbench.formulas import split_results, wrap

T = np.linspace(0.1, 2, 5)


@pytest.mark.parametrize(
    "text",
    [
        "(cos(t), sin(2t))",
        "[cos t, sin 2t]",
        "r(t) = (cos(t), sin(2t))",
        "u = 2t; (cos(t),\n sin(u))",
        "lambda t: (np.cos(t), np.sin(2*t))",
        r"\left(\cos t,\ \sin\left(2t\right)\right)",
    ],
)
def test_a_curve_has_a_last_axis_of_results(text):
    f = wb.formula(text)
    assert (f.variables, f.parameters, f.result_count, f.notes) == (("t",), (), 2, ())
    np.testing.assert_allclose(f(T), np.stack([np.cos(T), np.sin(2 * T)], -1))
    np.testing.assert_allclose(wb.formula(f.latex())(T), f(T))


def test_results_broadcast_and_may_be_used_again():
    f = wb.formula("u = x y; (u, x, 1, u + a, x > y)")
    expected = np.stack([2 * T, T, T**0, 2 * T + 3, T > 2], -1)
    np.testing.assert_allclose(f(T, 2.0, a=3.0), expected)


def test_the_jacobian():
    f = wb.formula("(x y, x + y, sin(x))")
    jacobian = wb.jacobian(lambda p: f(p[0], p[1]))(np.array([2.0, 3.0]))
    np.testing.assert_allclose(jacobian, [[3, 2], [1, 1], [np.cos(2), 0]])


def test_each_result_alone_takes_the_arguments_of_the_whole():
    f = wb.formula("u = a x; (u y, sin(x), b)")
    for index, part in enumerate(split_results(f)):
        part = pickle.loads(pickle.dumps(part))
        assert (part.variables, part.parameters) == (f.variables, f.parameters)
        np.testing.assert_array_equal(part(T, T, a=2.0, b=3.0), f(T, T, a=2.0, b=3.0)[:, index])


@pytest.mark.parametrize(
    "text", ["2 (x, y)", "(x, y) + 1", "((x, y), z)", "u = (x, y); u", "x, y", "(x, )", r"\{x, y\}"]
)
def test_results_are_not_a_value(text):
    with pytest.raises(wb.FormulaError):
        wb.formula(text)


def test_a_decimal_comma_is_not_taken_for_two_results_in_silence():
    for text in ("(0,5x)", "(x + 0,5)"):
        with pytest.raises(wb.FormulaError, match="decimal point"):
            wb.formula(text)
    assert "ends a result" in wb.formula("(t^2,3t)").notes[0]


def test_one_result_can_be_edited_and_the_whole_cannot():
    assert wrap("(t, 2t)", (4, 6), "sin").text == "(t, sin(2t))"
    with pytest.raises(wb.FormulaError):
        wrap("(t, 2t)", (0, 7), "sin")
