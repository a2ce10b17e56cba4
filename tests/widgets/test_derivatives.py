"""What the line of derivatives holds, and when it is worked out."""

import numpy as np
import pytest

import workbench as wb
from workbench.views.derivatives import derivative_entries
from workbench.widgets.derivatives import DerivativesView


def texts(view):
    view.write()
    return [entry.get("text") or entry["reason"] for entry in view.answer["entries"]]


def test_an_edit_works_nothing_out_until_the_page_asks():
    view = DerivativesView("a x^3", order=2)
    assert view.answer == {}
    assert texts(view) == ["3 a x^2", "6 a x"]
    view.parameters, view.backend = {"a": 2.0}, "exact"
    assert view.question["id"] == view.answer["id"]
    view.formula = "x^2"
    assert view.question["id"] != view.answer["id"]
    view.act("load", id=view.answer["id"], index=0)  # a click that the edit overtook
    assert view.formula == "x^2"


def test_a_new_gradient_changes_the_answer():
    view = DerivativesView("round(x)")
    assert texts(view) == ["0"]
    wb.register_gradient(wb.GradConfig("Round", grad_func=lambda dy: {"x": lambda: dy}))
    assert texts(view) == ["1"]


def test_a_python_function_has_them_if_it_has_a_formula():
    assert texts(DerivativesView(lambda t, k=2.0: wb.sin(k * t))) == ["k cos(k t)"]
    assert not DerivativesView(lambda x: x if x > 0 else -x).question["applies"]


def test_one_that_cannot_be_shown_says_why():
    assert texts(DerivativesView("gammainc(x, 2)", order=2)) == [
        "The derivative of gammainc in its argument a has no formula."
    ]
    assert "too long" in texts(DerivativesView("exp(sin(x)/log(x + tan(x)))", order=8))[-1]


@pytest.mark.parametrize("text", ["a x^2 erf(x)", "max(x, a) sec(x)", "(a x^2, cos x)", "a + x"])
def test_each_copied_form_gives_the_derivative(text):
    f, x = wb.formula(text), np.float32([0.3, 1.1])
    (entry,) = derivative_entries(f, 1)
    expected = wb.jvp(lambda x: f(x, a=0.7), (x,), (np.ones_like(x),))[1].numpy()
    names = {}
    exec(entry["python"], names)
    found = [names["df"](wb.asarray(x), wb.asarray(0.7))]
    for read in map(wb.formula, (entry["text"], entry["latex"])):
        found.append(read(x, **dict.fromkeys(read.parameters, 0.7)))
    for each in found:
        np.testing.assert_allclose(each, expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2^x", lambda x: 2**x * np.log(2)),
        ("erf(x)", lambda x: 2 * np.exp(-x * x) / np.sqrt(np.pi)),
        ("x^(1/3) - e x^2", lambda x: x ** (-2 / 3) / 3 - 2 * np.e * x),
        ("(-2)^3 x^2 cos(1)", lambda x: -16 * np.cos(1) * x),
    ],
)
def test_the_python_is_as_precise_as_its_argument(text, expected):
    names, x = {}, np.array([0.3, 1.1])
    exec(derivative_entries(wb.formula(text), 1)[0]["python"], names)
    np.testing.assert_allclose(names["df"](wb.asarray(x)), expected(x), rtol=1e-14)
    assert names["df"](wb.asarray(x, dtype=wb.float32)).dtype == wb.float32
