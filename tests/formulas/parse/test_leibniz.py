"""d/dx in a formula."""

import math

import pytest

import workbench as wb
from workbench.formulas import replace, wrap

AT = {"x": 2.0, "y": 3.0, "t": 2.0, "a": 5.0, "theta": 5.0, "rate": 5.0}


def value(f):
    return float(f(**{name: AT[name] for name in f.variables + f.parameters}))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("d/dx sin(x)", math.cos(2)),
        ("d/dx (x^2 + y)", 4),
        ("d/dx[x^2]", 4),
        ("(d/dx) x^2", 4),
        ("d/dx x^2 + x", 6),
        ("d/dx x^2 y / 2", 6),
        ("1 + 3 d/dx -x^2", -11),
        ("(d/dx x^2) x", 8),
        ("|d/dx |x||", 1),
        ("d^2/dx^2 x^4", 48),
        ("d²/dx² x⁴", 48),
        ("d/dx d/dx x^4", 48),
        ("d/dt t^3", 12),
        ("d/dy x", 0),
        ("∂/∂y x y^2", 12),
        ("∂^3/∂x^2∂y x^3 y^2", 72),
        ("d/da (a^2 x)", 20),
        ("∂/∂rate rate^2 x", 20),
        ("u = x^2; v = d/dx u^2; d/dx v", 48),
        (r"\frac{d}{dx}\sin x", math.cos(2)),
        (r"\frac{d}{dx}\left(x^{2}\right)", 4),
        (r"\frac{\mathrm{d}^{2}}{\mathrm{d}\theta^{2}} \theta^3 x", 60),
        (r"\frac{\partial^2}{\partial x \partial y} x^2 y^2", 24),
    ],
)
def test_it_is_read_and_typeset(text, expected):
    f = wb.formula(text)
    assert value(f) == pytest.approx(expected)
    assert value(wb.formula(f.latex())) == pytest.approx(expected)
    assert f.notes == ()
    assert "<mfrac>" in f.mathml()


def test_text_that_reads_as_a_quotient_still_does_and_has_a_note():
    f = wb.formula("d/da sin(a x)")
    assert f.parameters == ("a", "d", "da")
    assert "d/da is read as a quotient. For a derivative, write ∂/∂a." in f.notes
    assert float(wb.formula("dx = 4; d/dx")(0.0, d=2.0)) == 0.5
    assert "write d^2/dx^2." in wb.formula("d2/dx2 x^3").notes[0]
    assert wb.formula("d/depth + x").notes == ()


@pytest.mark.parametrize("text", ["d/dx (x^2) x", "d/dx x * d/dx x^2"])
def test_a_doubtful_reach_has_a_note(text):
    assert "The derivative is of all of" in wb.formula(text).notes[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("d/dx", "needs a value after it"),
        ("d/de (x)", "not a constant"),
        ("∂x", "belongs in a derivative"),
        ("d^2/dx (x)", "ambiguous"),
        ("d/dist (x)", "no function called dist"),
        (r"\frac{dy}{dx}", "operator first"),
        ("dy/dx", "operator first"),
        ("d(x^2)/dx", "operator first"),
        ("diff(x^2, x)", "Write a derivative as d/dx"),
        ("u = x^2; ∂/∂u u", "a statement sets u"),
        ("x = 2x; ∂/∂x x", "a statement sets x"),
        ("1 + d/dx gammainc(x, 2)", "no formula"),
    ],
)
def test_what_is_refused(text, cause):
    with pytest.raises(wb.FormulaError, match=cause) as caught:
        wb.formula(text)
    assert caught.value.text == text


def test_tools_and_edits_work_on_it():
    assert float(wb.grad("d/dx x^3")(2.0)) == 12
    assert wb.formula("d/dx x^3").derivative().text == "6 x"
    assert wb.diagnose("1 + d/dx sqrt(x)", 0.0).source.startswith("d/dx sqrt(x) ")
    assert value(wb.formula(replace("d/dx x^2", (5, 8), "x + y").text)) == 1
    assert wrap("d/dx x^2", (0, 8), "sin").text == "sin(d/dx x^2)"
