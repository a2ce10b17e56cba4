"""Formulas as people type and paste them. Expected values come from Python's own math."""

import json
import pickle
import random
from math import acos, atan, atan2, cos, e, exp, floor, inf, log, nan, pi, sin, sinh, sqrt, tanh
from pathlib import Path

import numpy as np
import pytest

from workbench.core import limits
from workbench.formulas import FormulaError, formula

CASES = json.loads(Path(__file__).with_name("cases.json").read_text(encoding="utf-8"))
x, y, z, t, a, b = 0.7, -1.3, 0.4, 0.9, 1.5, 0.25
AT = {"x": x, "y": y, "z": z, "t": t, "a": a, "b": b}
AT |= {"a_1": 3.0, "alpha": 5.0, "μ": 7.0, "rate": 11.0, "X": 13.0, "lambda": 17.0, "dt": 19.0}

TYPED = {
    "-2^2": -4,
    "2^3^2": 512,
    "x^-2": x**-2,
    "2^-x y": 2**-x * y,
    "+x - -y": x + y,
    "2e^x": 2 * exp(x),
    "2e-x": 2 * e - x,
    "xe^-x": x * exp(-x),
    "ex": e * x,
    "ax^2 + bx": a * x * x + b * x,
    "ax(x+1)": a * x * (x + 1),
    "x^2(x+1)": x * x * (x + 1),
    "1/sqrt(2pi)exp(-x)": exp(-x) / sqrt(2 * pi),
    "x/2 y": x / 2 * y,
    "(x+1)2": 2 * (x + 1),
    "[x+1]{x-1}": x * x - 1,
    "at^2": a * t * t,
    "cost": cos(t),
    "x + dt": x + 19,
    "x + X": x + 13,
    "aX + Y": a * x + y,
    "lambda x": 17 * x,
    "pi(x+1)": pi * (x + 1),
    "sin x^2": sin(x * x),
    "sin x/2": sin(x) / 2,
    "sin -x": -sin(x),
    "sin 2 pi x": sin(2 * pi * x),
    "sin cos x": sin(cos(x)),
    "sin x cos(y) z": sin(x) * cos(y) * z,
    "sin (x) y": sin(x) * y,
    "sin^2 x + cos^2x": 1,
    "sin^-2(x)": sin(x) ** -2,
    "sin2x": sin(2 * x),
    "sinpix": sin(pi * x),
    "sinhx": sinh(x),
    "sinx^2": sin(x * x),
    "xsinx": x * sin(x),
    "sinxcosx": sin(x) * cos(x),
    "lnx + sqrt2": log(x) + sqrt(2),
    "e^sin x": exp(sin(x)),
    "ln|y|": log(-y),
    "log_2(x) + log_3 x + log(x, 5)": log(x, 2) + log(x, 3) + log(x, 5),
    "||y| - 2|": 0.7,
    "|x||y|": -x * y,
    "|x| - 2|y|": x + 2 * y,
    "|x - 2|y||": abs(x + 2 * y),
    "|2|y| - 1|": -2 * y - 1,
    "|x-2|y + |z|": (2 - x) * y + z,
    "2|-x|": 2 * x,
    "y mod 1": y % 1,
    "x if x < 0 else y if y > 0 else z": z,
    "-(x > 0) + (y < 0)/2": -0.5,
    "(x > 0) + (x > 0)": 2,
    "max(x > 0, 0.5) exp(y < 0)": e,
    "x and 0 or y": 1,
    "x > 0": 1,
    "a = 2; b = a x\nb + a": 2 * x + 2,
    "x = 2x; sin(x)": sin(2 * x),
    "step = 2; step x": 2 * x,
    "dx = x - 1; dx^2": (x - 1) ** 2,
    "f(x) = x # the identity; really\n": x,
    "f: x ↦ x^2": x * x,
    "sec x + cot x + cbrt(y)": 1 / cos(x) + cos(x) / sin(x) - 1.3 ** (1 / 3),
}
PYTHON = {
    "y // 1 + 1_000": 998,
    "np.where((x > 0) & ~(y > 0), np.arccos(x), 0.)": acos(x),
    "(x < 0) | (y > 0) | (z > 0)": 1,
    "math.log(x, 10) * math.tau": log(x, 10) * 2 * pi,
    "torch.nn.functional.leaky_relu(y, alpha=0.1)": 0.1 * y,
    "torch.clamp(y, min=-1)": -1,
    "np.clip(x, max=0.5, min=0)": 0.5,
    "jax.nn.gelu(x, approximate=True)": x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x**3))),
    "np.logical_and(x > 0, y) + np.maximum(x, y)": 1 + x,
    "min(x, np.inf)": x,
    "f = lambda x, y: x - y": x - y,
    "import numpy as np\ndef f(x: float) -> float:\n    u = x**2\n    u += 1\n    return u": 1.49,
    "(x\n  - y)": x - y,
    "x + \\\n y": x + y,
    "x *\r\n y\r\n + 1\r\n": x * y + 1,
    "`x + 1`": x + 1,
    "```python\nx + 1\n```": x + 1,
}
C_LIKE = {
    "x => Math.sin(x) * Math.PI": sin(x) * pi,
    "const f = (x, y) => { const u = x * y; return u + 1; };": x * y + 1,
    "function f(x) {\n  // halve\n  return x / 2;\n}": x / 2,
    "x > 0 && y > 0 || !(z === 1) ? 1 : 2": 1,
    "x < 0 || |y| > 1": 1,
    "x<0||y<0": 1,
    "float u = 2.0f * x; // twice\nu *= u;\nreturn u + .5F;": 4 * x * x + 0.5,
    "float f(in float x, float y)\n{\n  return atan(y, x) /* angle */;\n}": atan2(y, x),
    "#define K 3.0\nK * float(x > 0.)": 3,
    "mix(x, y, 0.25) + step(0.5, x) + fract(y) + inversesqrt(4.)": 0.2 + 1 + 0.7 + 0.5,
    "smoothstep(0., 1., x)": x * x * (3 - 2 * x),
    "std::exp(x) * M_PI": exp(x) * pi,
}
UNICODE = {
    "\ufeff2\u00a0x\u2009–\u200b1": 2 * x - 1,
    "si\u200bn(x)": sin(x),
    "2πx ÷ 3": 2 * pi * x / 3,
    "x⁻¹ + x¹⁰ + x²y": 1 / x + x**10 + x * x * y,
    "e⁻ˣ²": exp(-x * x),
    "sin²x": sin(x) ** 2,
    "½x": x / 2,
    "2√(x+1) + ∛y + ∜x": 2 * sqrt(x + 1) - 1.3 ** (1 / 3) + x**0.25,
    "⌊y⌋ + ⌈x⌉": -1,
    "a₁x + log₂ x": 3 * x + log(x, 2),
    "𝑥 + 𝜋 + µ": x + pi + 7,
    "x ≠ 0 ∧ y ≤ 0": 1,
    "ｓｉｎ（ｘ）": sin(x),
    "−∞": -inf,
}
LATEX = {
    r"$x^{2}$": x * x,
    r"$$\frac12x$$": x / 2,
    r"\(\dfrac{x}{y}\)": x / y,
    r"y=abx^{2}": a * b * x * x,
    r"f\left(x\right)=a_{1}x+\alpha\ x": 8 * x,
    r"\operatorname{floor}\left(y\right)+\operatorname{mod}\left(x,0.5\right)": floor(y) + 0.2,
    r"\left|y\right|\left|\left|y\right|-2\right|": 1.3 * 0.7,
    r"\log_{2}\left(x\right)+\log_{10}x+\log_2x": 2 * log(x, 2) + log(x, 10),
    r"\sqrt[3]{y}+\sqrt[4]{x}+\sqrt2x": -(1.3 ** (1 / 3)) + x**0.25 + sqrt(2) * x,
    r"\sin^{2}x\cos2\pi x": sin(x) ** 2 * cos(2 * pi * x),
    r"\sin\frac{x}{2}\cdot\arctan{y}": sin(x / 2) * atan(y),
    r"x^2\sin x": x * x * sin(x),
    r"\mathrm{e}^{x}\,\mathrm{rate}": 11 * exp(x),
    r"\left\{x<0:-x,x\le1:2x,3\right\}": 2 * x,
    r"\left\{x=0.7:5,6\right\}": 5,
    r"\left\{x<0:1\right\}": nan,
    r"x^{2}\left\{0<x<1\right\}": x * x,
    "{x < 0: 1, 2}": 2,
    r"\begin{cases} 1 & \text{if } x < 0 \\ y, & \text{otherwise} \end{cases}": y,
    r"\lfloor y\rfloor\times\max\left(x,y\right)": -2 * x,
}
READ = TYPED | PYTHON | C_LIKE | UNICODE | LATEX

# text -> words of the message
REFUSED = {
    "1/2x": ["1/(2x)", "(1/2)x"],
    "e^2x": ["e^(2x)", "(e^2)x"],
    "3 e^-2x": ["e^(-2x)"],
    "e^ax": ["e^(ax)"],
    "x/2pi": ["x/(2pi)"],
    "1/2(x+1)": ["ambiguous"],
    "1/(x+1)(x-1)": ["ambiguous"],
    "x % 2π": ["ambiguous"],
    "√2x": ["√(2x)"],
    "log2x": ["log2(x)", "log(2x)"],
    r"\tan^{-1}x": ["atan", "1/tan"],
    "cos⁻¹ x": ["acos"],
    "sin(0,5x)": ["0.5"],
    "(1,000 x)": ["1000"],
    "x, y": ["comma"],
    "xsin(x)": ["x sin"],
    "cosine(x)": ["cos?"],
    "rate(x+1)": ["no function called rate"],
    "np.nothing(x)": ["nothing"],
    r"\foo{x}": ["foo"],
    "x)": ["no opening"],
    "(x]": ["closed by ]"],
    "|x": ["never closed"],
    "()": ["empty"],
    "  # nothing": ["empty"],
    "* x": ["before it"],
    "x * / y": ["after it"],
    "2 3": ["Two numbers"],
    "1.2.3": ["Two numbers"],
    "x + sin": ["needs an argument"],
    "sin(x, y)": ["1 argument", "not 2"],
    "max(x)": ["or more"],
    "clamp(x, 0)": ["3 arguments"],
    "elu(x, beta=2)": ["beta"],
    "x!": ["factorial"],
    "x if x > 0": ["else"],
    "x > 0 ? 1": ["incomplete"],
    "x & 1": ["bitwise"],
    "x[0]": ["index"],
    "p.x": ["plain numbers"],
    "vec2 p = x; p": ["vec2"],
    "0x10": ["Hexadecimal"],
    "sin(30°)": ["radians"],
    "y = x + y": ["equation"],
    "sin(x) = 1": ["equation"],
    "f(0) = 1": ["equation"],
    "x; y": ["never used"],
    "y = a x; a = 2": ["before it is defined"],
    "y = x\n- 1": ["ambiguous"],
    "g(x) = x^2; g(x) + 1": ["one function"],
    "f(x, x) = x": ["twice"],
    "f(x) =": ["no body"],
    "x * x // the square": ["comment"],
    r"\frac{dy}{dx}": ["derivative"],
    "__import__('os')": ["not a formula"],
    "x\x00": ["U+0000"],
    "1e999": ["too large"],
    "9^9^9^9": ["too large"],
    "u = 9^9; pow(9, u) x": ["too large"],
}


def value(text, at=AT):
    f = formula(text)
    return float(f(**{name: np.float64(at[name]) for name in f.variables + f.parameters}))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["text"])
def test_reference_case(case):
    if "refused" in case:
        with pytest.raises(FormulaError) as caught:
            formula(case["text"])
        assert all(word in str(caught.value) for word in case.get("says", []))
    else:
        f = formula(case["text"])
        assert {*f.variables, *f.parameters} == set(case["at"])
        assert value(case["text"], case["at"]) == pytest.approx(case["value"], rel=1e-11)


@pytest.mark.parametrize("text", READ)
def test_value(text):
    assert value(text) == pytest.approx(READ[text], rel=1e-13, nan_ok=True)


def test_typeset_latex_reads_back():
    for text in [*READ, *(case["text"] for case in CASES if "value" in case)]:
        f = formula(text)
        if f.parameters in [(), ("a",), ("a", "b")]:
            assert value(f.latex()) == pytest.approx(value(text), rel=1e-13, nan_ok=True), text


@pytest.mark.parametrize("text", REFUSED)
def test_refusal_names_the_cause(text):
    with pytest.raises(FormulaError) as caught:
        formula(text)
    said = f"{caught.value.cause} {caught.value.suggestion}"
    assert all(word in said for word in REFUSED[text]), said


@pytest.mark.parametrize(
    ("text", "variables", "parameters"),
    [
        ("z + b + x + A + a", "x z", "A a b"),
        ("y", "y", ""),
        ("a + b", "x", "a b"),
        ("sin(wt)", "t", "w"),
        ("x t", "x", "t"),
        ("f(v, u) = au + x", "v u", "a x"),
        ("f(u) = mu u", "u", "mu"),
        ("y = 2t; y + 1", "t", ""),
        ("cost x + x0 + E", "x", "cost E x0"),
    ],
)
def test_names(text, variables, parameters):
    f = formula(text)
    assert (f.variables, f.parameters) == (tuple(variables.split()), tuple(parameters.split()))


def test_error_points_into_the_original_text_and_pickles():
    text = "\ufeff$\u200bx² + sine(x)$"
    with pytest.raises(FormulaError) as caught:
        formula(text)
    error = pickle.loads(pickle.dumps(caught.value))
    assert text[error.position : error.end] == "sine"
    assert (str(error), error.suggestion) == (str(caught.value), "Did you mean sin?")


DEPTH = limits.FORMULA_DEPTH


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("+".join(["x"] * 3000), 3000 * x),
        ("(" * DEPTH + "x" + ")" * DEPTH, x),
        ("abs(1+" * (DEPTH - 1) + "x" + ")" * (DEPTH - 1), DEPTH - 1 + x),
        ("u=x;" + "u=u+1;" * 1500 + "u", 1500 + x),
    ],
    ids=["sum", "brackets", "calls", "statements"],
)
def test_large_formulas_work(text, expected):
    f = pickle.loads(pickle.dumps(formula(text)))
    assert float(f(np.float64(x))) == pytest.approx(expected)
    assert "<mi>x</mi>" in f.mathml() and "x" in f.latex()


@pytest.mark.parametrize(
    ("opening", "closing"),
    [("(", ")"), ("-", ""), ("x^", ""), ("sin ", ""), ("√", ""), ("|1+", "|"), ("x?1:", "")],
)
def test_deep_nesting_is_refused(opening, closing):
    with pytest.raises(FormulaError, match=f"{DEPTH} levels"):
        formula(opening * (DEPTH + 5) + "x" + closing * (DEPTH + 5))


def test_long_text_is_refused():
    assert formula("x".ljust(limits.FORMULA_LENGTH)).variables == ("x",)
    with pytest.raises(FormulaError, match="10,000"):
        formula("x".ljust(limits.FORMULA_LENGTH + 1))


def fuzzed(rng):
    """Known formulas, spliced into each other and sprinkled with stray characters."""
    seeds = [*READ, *REFUSED]
    text = rng.choice(seeds)
    for _ in range(rng.randint(1, 3)):
        at, other = rng.randint(0, len(text)), rng.choice(seeds)
        start = rng.randint(0, len(other))
        stray = chr(rng.choice([rng.randrange(128), rng.randrange(0x2300), rng.randrange(0x1F000)]))
        piece = rng.choice([other[start : start + rng.randint(1, 8)], other, stray, ""])
        text = text[:at] + piece + text[at + rng.choice([0, 0, 1, 3]) :]
    return text


def test_fuzzed_text_raises_only_formula_errors():
    rng, read = random.Random(0), 0
    for _ in range(8000):
        text = fuzzed(rng)
        try:
            f = formula(text)
        except FormulaError as error:
            assert 0 <= error.position <= error.end <= len(text), text
            assert error.cause in str(error)
            continue
        read += 1
        results = (f.result_count,) if f.result_count > 1 else ()
        assert f(*[[0.5, 2.0]] * len(f.variables)).shape == (2, *results), text
        assert f.__signature__ and (f.is_glsl or (f.mathml() and f.latex()))
    assert read > 1000
