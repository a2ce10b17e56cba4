"""Pasted text is read rightly, or refused, or noted. Expected values come from Python's math."""

# ruff: noqa: E501  (a paste stays in one piece)

import html
import json
import random
import re
from math import (
    asin,
    atan,
    atan2,
    cos,
    cosh,
    e,
    erf,
    exp,
    floor,
    fmod,
    hypot,
    log,
    log10,
    pi,
    sin,
    sinh,
    sqrt,
    tan,
    tanh,
)
from pathlib import Path

import numpy as np
import pytest

import workbench as wb
from workbench.formulas import FormulaError, formula

x, a = 2.0, 3.0  # every other name is 3 too
SIGMOID = 1 / (1 + exp(-x))
PHI = (1 + erf(x / sqrt(2))) / 2
NORMAL = exp(-((x - a) ** 2) / (2 * a * a)) / (a * sqrt(2 * pi))
GELU = x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x**3)))

WIKIPEDIA = {
    r"{\displaystyle f(x)={\frac {1}{1+e^{-x}}}}": SIGMOID,
    r"{\displaystyle y=x^{2}}": 4,
    r"{\textstyle y=ax+b}": 9,
    r"{\displaystyle \sigma (x)={\frac {1}{1+e^{-x}}}.}": SIGMOID,
    r"{\displaystyle f(x)={\frac {1}{\sigma {\sqrt {2\pi }}}}e^{-{\frac {1}{2}}\left({\frac {x-\mu }{\sigma }}\right)^{2}}}": NORMAL,
    r"{\displaystyle f(x\mid \mu ,b)={\frac {1}{2b}}\exp \left(-{\frac {|x-\mu |}{b}}\right),}": exp(
        -1 / 3
    )
    / 6,
    r"{\displaystyle f(x;\lambda )={\begin{cases}\lambda e^{-\lambda x}&x\geq 0,\\0&x<0.\end{cases}}}": 3
    * exp(-6),
    r"{\displaystyle \tanh(x)={\frac {e^{x}-e^{-x}}{e^{x}+e^{-x}}}}": tanh(x),
    r"{\displaystyle \operatorname {ReLU} (x)=\max(0,x)}": 2,
    r"{\displaystyle \operatorname {sinc} (x)={\frac {\sin(\pi x)}{\pi x}}+1}": 1,
    r"{\displaystyle f(x)=\ln(1+e^{x}),}": log(1 + exp(x)),
    r"{\displaystyle f(x)={\begin{cases}x&{\text{if }}x>0,\\0.01x&{\text{otherwise}}.\end{cases}}}": 2,
    r"{\displaystyle f(x)={\begin{cases}1,&{\mbox{if }}x<0\\5,&{\mbox{otherwise}}\end{cases}}}": 5,
    r"{\displaystyle L_{\delta }(a)={\begin{cases}{\frac {1}{2}}{a^{2}}&{\text{for }}|a|\leq \delta ,\\\delta \cdot \left(|a|-{\frac {1}{2}}\delta \right),&{\text{otherwise.}}\end{cases}}}": 4.5,
    r"{\displaystyle f(x)={x \over 1+|x|}}": 2 / 3,
    r"{\displaystyle y={1 \over 2}x^{2}+{{x+1} \over {x-1}}}": 5,
    r"{\displaystyle f(x)={\frac {L}{1+e^{-k(x-x_{0})}}}}": 3 / (1 + exp(3)),
    r"{\displaystyle y=a\cosh \left({\frac {x}{a}}\right)\,.}": 3 * cosh(2 / 3),
    r"{\displaystyle {\sqrt[{3}]{x}}}": x ** (1 / 3),
    r"{\displaystyle H(x):={\begin{cases}1,&x\geq 0\\0,&x<0\end{cases}}}": 1,
    r"{\displaystyle \mathrm {e} ^{-x}\sin {\frac {x}{2}}}": exp(-x) * sin(1),
    r"{\displaystyle x\mapsto x^{3}}": 8,
    r"{\displaystyle abx}": 18,
    r"x 3 + 1 {\displaystyle x^{3}+1}": 9,
    r"f ( x ) = 1 1 + e − x {\displaystyle f(x)={\frac {1}{1+e^{-x}}}}": SIGMOID,
    r"5{\displaystyle {\frac {x}{4}}}": 2.5,
    r"<math>x^2 + 1</math>": 5,
    r"{\displaystyle {\begin{aligned}u&=x^{2}\\y&=u+1\end{aligned}}}": 5,
}
PAPERS = {
    r"\exp\{-x\}(1+x)": 3 * exp(-x),
    r"\max\{0,x\}": 2,
    r"\min\left\{1, \frac{x}{4}\right\} x": 1,
    r"\ln\{1+x\}^2": log(3) ** 2,
    r"x\{1 + [x - (1 - x)]\}": 8,
    r"x^2 \qquad (3)": 4,
    r"x^2, \qquad (3.1)": 4,
    r"y = x^3 \quad\quad (12a)": 8,
    r"y = e^{x}. \eqno(A.2)": exp(x),
    r"x^2 \tag{7}": 4,
    r"$f(x) = x^3$.": 8,
    r"\[ f(x) = \frac{x}{1+x}\,, \]": 2 / 3,
    "\\begin{equation}\n  f(x) = x^2 + 1.\n  \\label{eq:f}\n\\end{equation}": 5,
    "\\begin{equation*}\\label{eq:1}\n y = x^3\n - x\n\\end{equation*}": 6,
    "\\begin{align}\n f(x) &= x^3 \\nonumber \\\\\n &\\quad - 2x \\\\\n &\\quad + 1,\n\\end{align}": 5,
    r"\begin{aligned} u &= x + 1, \\[4pt] f(x) &= u^2 \end{aligned}": 9,
    r"\begin{eqnarray} y &=& 3x \end{eqnarray}": 6,
    r"f(x) &= 2x \\": 4,
    "\\begin{equation} % the loss\n L = x^2\n\\end{equation}": 4,
    r"\text{GELU}(x) \approx 0.5x\left(1+\tanh\left[\sqrt{2/\pi}\left(x+0.044715x^3\right)\right]\right)": GELU,
    r"\mathrm{softplus}(x) \triangleq \ln(1+\exp(x))": log(1 + exp(x)),
    r"\text{swish}(x) \coloneqq x \cdot \text{sigmoid}(\beta x)": x / (1 + exp(-6)),
    r"f(x) = \left\{ \begin{array}{ll} x^2 & \mbox{if $x > 3$} \\ -x & \mbox{otherwise} \end{array} \right.": -2,
    r"\begin{dcases} 1 & \text{when } x < 1 \\ x^3 & \text{elsewhere} \end{dcases}": 8,
    r"\begin{cases} 7 & \text{if } x > 0 \text{ and } x < 3 \\ 0 & \text{else} \end{cases}": 7,
    r"\begin{cases} 0, & \text{if}\ x = 0, \\ \frac{\sin x}{x}, & \text{if}\ x \neq 0. \end{cases}": sin(
        x
    )
    / x,
    r"\frac{1}{2}\|x - \mu\|^2": 0.5,
    r"\left\| x - 5 \right\| + \lVert x \rVert": 5,
    r"\bigl(1 + x\bigr)\Bigl[x - 5\Bigr]": -9,
    r"3~x \hspace{1mm} + {\rm e}^{x}": 6 + exp(x),
    r"\boldsymbol{\alpha} \mathbf{x} + \ell": 9,
    r"\exp\left(-\frac{(x-\mu)^2}{2\sigma^2}\right)": exp(-1 / 18),
    r"1.5 \times 10^{-3} x": 0.003,
    r"\alpha(1 - x) + \lambda(x + 1)": 6,
    r"\mathrm{cosec}^2 x": sin(x) ** -2,
    r"\mathbf{rate} x + \pi \cdot ~(x > 0)": 6,
    "cosec x": 1 / sin(x),
    "cosech 2x": 1 / sinh(4),
    "x^2 + 3x.": 10,
    "u = x^3\n  - x\nu + 1": 7,
    "y = sin(x),": sin(x),
}
WOLFRAM = {
    "Log[10, x]": log10(x),
    "Log[x, 8]": 3,
    "Log[x]": log(x),
    "ArcTan[x, 1]": atan2(1, x),
    "ArcTan[x]": atan(x),
    "ArcTan[-1, Log[3, x]]": atan2(log(x, 3), -1),
    "Sin[x]^2/Sqrt[1 + x^2]": sin(x) ** 2 / sqrt(5),
    "Exp[-x^2/2]/Sqrt[2 Pi]": exp(-2) / sqrt(2 * pi),
    "f[x_] := x^2 + 1": 5,
    "g[x_, y_] = x - y": -1,
    "If[x > 3, x, -x]": -2,
    "If[And[x > 0, Not[x > 3]], 1, 5]": 1,
    "Piecewise[{{x^2, x < 0}, {x^3, x > 0}}]": 8,
    "Piecewise[{{x^2, x < 0}}]": 0,
    "1 + Piecewise[{{1, x < 0 || x > 5}, {2, 0 < x < 1}}, 7]": 8,
    "Max[0, x] + Min[x, 1] + Abs[-x] + Sign[x]": 6,
    "Mod[-x, 3] + Floor[x/3] + Ceiling[x/3]": 2,
    "LogisticSigmoid[x] + Ramp[-x]": SIGMOID,
    "Surd[-4 x, 3] + CubeRoot[4 x]": 0,
    "Boole[x > 1] HeavisideTheta[x]": 1,
    "1.5*^-3 x": 0.003,
    "x^2 (* a parabola *)": 4,
    "Power[x, 3] Rational[1, 2]": 4,
    "IntegerPart[-x/3] + ArcSin[1/x]": asin(0.5),
}
SYMPY = {
    "x**2*exp(-x)/2": 2 * exp(-x),
    "Abs(x - 5) + Max(0, x) + Min(1, x)": 6,
    "Rational(1, 3)*x**Rational(3, 2)": x**1.5 / 3,
    "sqrt(2)*exp(-x**2/2)/(2*sqrt(pi))": exp(-2) / sqrt(2 * pi),
    "Piecewise((0, x < 0), (x**2, True))": 4,
    "Piecewise((1, Eq(x, 0)), (sin(x)/x, Ne(x, 0)))": sin(x) / x,
    "Piecewise((5, (x > 0) & (x < 3)), (0, True))": 5,
    "2*Piecewise((5, (x < 0) | (x > 3)), (Piecewise((1, x > 1), (0, True)), True))": 2,
    "sp.Piecewise((x, x > 3), (-x, x <= 3))": -2,
    "Heaviside(x - 2) + ceiling(x/3) + Mod(x, 3)": 3.5,
    "erf(sqrt(2)*x/2)/2 + 1/2": PHI,
    "real_root(-4*x, 3)": -2,
    r"\operatorname{atan}_{2}{\left(x,- x \right)}": 3 * pi / 4,
    r"\operatorname{asec}^{2}{\left(x \right)}": (pi / 3) ** 2,
    "acsc(x) + ArcSec[-x]": pi / 6 + 2 * pi / 3,
    "acoth(x) + asech(1/x) + acsch(x)": log(3**0.5 * (2 + 3**0.5) * (1 + 5**0.5) / 2),
    r"\frac{\sin{\left(x \right)}}{x}": sin(x) / x,
    r"\sin^{2}{\left(x \right)} \cos{\left(2 x \right)}": sin(x) ** 2 * cos(4),
    r"\operatorname{atan}{\left(x \right)} + \left|{x - 5}\right|": atan(x) + 3,
    r"x \left(- x y + 1\right)": -10,
    r"\begin{cases} 0 & \text{for}\: x < 0 \\x^{2} & \text{otherwise} \end{cases}": 4,
    r"\begin{cases} 1 & \text{for}\: x > 0 \wedge x < 1 \\3 & \text{otherwise} \end{cases}": 3,
    r"\left\lfloor{\frac{x}{3}}\right\rfloor + \max\left(0, x\right)": 2,
    r"\frac{\sqrt{2} e^{- \frac{x^{2}}{2}}}{2 \sqrt{\pi}}": exp(-2) / sqrt(2 * pi),
}
C = {
    "fmax(x, 1) + fmin(x, 1) + fma(x, 2, 1) + fmod(x, 3)": 10,
    "fmod(-x, 1.5)": fmod(-x, 1.5),
    "int n = int(x / 3.0); return n;": 0,
    "int n = x * 1.4; return n;": 2,
    "const int n = -x * 1.4; return n + x;": 0,
    "(int)(x * 1.4) + (int)-2.5 + (int)sqrt(x) * 1.5": 1.5,
    "(float)x / (double) 4": 0.5,
    "float f(float x) {\n  return 0.3 * x * x // gain\n    + 1.;\n}": 2.2,
    "float f(float x) {\n  return x * x // the square of it\n    - 1.;\n}": 3,
    "float f(float x) // cube\n{\n  return x * x * x;\n}": 8,
    "float f(float x) {\n  return x + // first\n    max(x, // then\n 5.);\n}": 7,
    "function f(x) {\n  const u = x * x // square\n  return u + 1\n}": 5,
    "float u = x * x // square\n;return u;": 4,
    "1.0f / (1.0f + expf(-x))": SIGMOID,
    "0.5f * x * (1.0f + tanhf(sqrtf(2.0f / M_PI) * (x + 0.044715f * powf(x, 3.0f))))": GELU,
    "static inline double sq(const double x) { return x * x; }": 4,
    "constexpr float k = 2.5f; return fmaxf(k, fabsf(x));": 2.5,
    "std::fmax(x, 0.0) + std::hypot(x, 1.0)": 2 + hypot(x, 1),
    "x < 0 ? 0 : x > 1 ? 1 : x": 1,
    "double(x > 1) * log1pf(x)": log(3),
}
MATLAB_AND_R = {
    "@(x) x.^2 + 1": 5,
    "f = @(x, y) x.*y ./ (1 + x);": 2,
    "y = exp(-x.^2/2); % a bell": exp(-2),
    "% a comment\ny = 2.*x.^3;": 16,
    "y = x.^3 ...\n  - x;": 6,
    "(x ~= 0) .* nthroot(-4*x, 3)": -2,
    "rem(-x, 1.5) + mod(-x, 1.5) + fix(-x/3)": 0.5,
    "function y = f(x)\n  % twice the square\n  u = x.^2;\n  y = 2*u;\nend": 8,
    "normcdf(x) + normpdf(x)": PHI + exp(-2) / sqrt(2 * pi),
    "f <- function(x) x^2 + 1": 5,
    "f <- function(x) {\n  u <- x^2  # square\n  return(u + 1)\n}": 5,
    "u <- x^2\ny <- u + 1": 5,
    "ifelse(x<-1, 0, x)": 2,
    "pmax(x, 0) + pmin(x, 0) + plogis(x)": 2 + SIGMOID,
    "-x %% 3 + 7 %/% x": 4,
    "log(x, base = 10) * pnorm(x)": log10(x) * PHI,
}
SPREADSHEETS_AND_DESMOS = {
    "=1/(1+EXP(-x))": SIGMOID,
    "=IF(x>3,x,0.01*x)": 0.02,
    "=IF(AND(x>0,x<3,x<>1),1,5)": 1,
    "=IF(OR(x=2,x>9),7,5)": 7,
    "=SIN(PI()*x/4)": 1,
    "=POWER(A1,2)+SQRT(ABS(B2))": 9 + sqrt(3),
    "=LN(x)+LOG10(x)+LOG(8,x)": log(x) + log10(x) + 3,
    "=INT(-x/3)+MOD(-x,3)": floor(-x / 3) + 1,
    r"y=\frac{1}{1+e^{-kx}}": 1 / (1 + exp(-6)),
    r"f\left(x\right)=\left\{x<0:0,x<3:x^{2},9\right\}": 4,
    r"y=\sin\left(x\right)\left\{x>0\right\}": sin(x),
    r"\operatorname{sign}\left(x\right)\cdot\operatorname{round}\left(x\right)": 2,
    r"y=a\left(x-h\right)^{2}+k": 6,
    r"\log_{10}\left(x\right)+\ln\left(x\right)\tan\left(x\right)": log10(x) + log(x) * tan(x),
}
READ = WIKIPEDIA | PAPERS | WOLFRAM | SYMPY | C | MATLAB_AND_R | SPREADSHEETS_AND_DESMOS

# text -> its value as the manual reads it, and words of its note
NOTED = {
    "a = 2\ny = a x^2\n  - a x": (-4, "end it with the minus"),
    "x*E**x": (18, "write e"),
    "E^(-x) Sin[x]": (sin(x) / 9, "write e"),
    "E*x**2": (12, "write e"),
    "x + E*x": (8, "write e"),
    "acot(1 - x)": (-pi / 4, "from 0 to pi"),
    r"\theta\left(2 x\right)": (12, "multiplies (2 x). For the step function"),
    "exp(I*x)": (exp(6), "imaginary"),
    "x**2 + I": (7, "imaginary"),
    r"e^{-i\omega x}": (exp(-18), "imaginary"),
    "x + 2j": (8, "imaginary"),
    "Min(x, oo)": (2, "write inf"),
    "x * M_SQRT1_2": (6, "sqrt(1/2)"),
    "Sin[x Degree]": (sin(6), "pi/180"),
    "sin(0.25pix)": (sin(0.75), "pi x"),
    "sin(omegat)": (sin(3), "omega t"),
    "x + kxy": (5, "k x y"),
    "abx + 1": (4, "a b x"),
    "b^2 - 4ac + x": (-1, "a c"),
    r"\{x\}": (2, "write fract(x)"),
    r"x-\left\{\frac{x}{4}\right\}": (1.5, r"write fract(\frac{x}{4})"),
    r"(\lbrace x\rbrace)^2": (4, "write fract(x)"),
    "2{x + 1}": (6, "write fract(x + 1)"),
    "sin^{(2)}(x)": (sin(x) ** 2, "d^2/dx^2 sin(x)"),
    r"\cos^{\left(n\right)}x": (cos(x) ** 3, "cos^(n) is read as a power"),
    "x2 + 3x": (9, "x^2"),
    "1/(1+e−x)": (1 / (e - 1), "e^(-x)"),
    "x^2 dx": (24, "d times x"),
    "x*x/3 // parabola": (0, "comment"),
    "Sin[x] // N": (0, "floor division"),
    "float u = x // 2; return u;": (1, "floor division"),
    "x*5% + 1": (0, "5/100"),
    "y = x.^2 % parabola": (1, "comment"),
    "Math.abs(x) % 3": (2, "fmod"),
    "2*x %% 3": (1, "as R does"),
    "y <- x^2": (0, "assignment"),
    "y == x^2": (0, "single ="),
    "(- (exp (+ x 2)) (exp x))": (-exp(4) * exp(2), "prefix"),
    "(+ x 1)": (2, "prefix"),
    r"3\log\left(x\right)": (3 * log(x), r"\log_{10}"),
    "=LOG(x)": (log(x), "LOG10"),
    "log(10, x)": (log(10, x), "log(x, 10)"),
    "=ATAN2(x,1)": (atan2(x, 1), "swap"),
    "=EXP(-x^2)": (exp(-4), "(-x)^2"),
    "x.^3.^2": (512, "(a^b)^c"),
    "Math.round(x + 0.5)": (2, "floor(x + 0.5)"),
    "std::remainder(x, 3.0)": (2, "round(a/b)"),
    "double y = 1/2 * x; return y;": (1, "int(1/2)"),
    "int n = int(x); return n / 4;": (0.5, "int(n/4)"),
    "int n = 3; n /= 2; return n * x;": (3, "as C does"),
    "np.log(x)[0]": (0, "index"),
    "x 3 + 1": (7, "x^3"),
    r"x + 3 \mod 2": (3, "whole sum"),
    "2L * x": (12, "drop L"),
    r"\sigma(x)": (6, "sigmoid"),
    "σ(2x + 1)": (15, "sigmoid"),
    r"x \Phi(x)": (12, "normalcdf"),
    "gamma(x + 3)": (15, "the gamma function"),
    "Gamma[x]": (6, "the gamma function"),
    r"\Gamma\left(x + 1\right)": (9, "the gamma function"),
    r"\theta\left(x\right)": (6, "heaviside"),
    r"J_{0}\left(x\right)": (6, "definition"),
    "1 - f(x - 1)": (-2, "definition"),
    "x**(S(1)/2)": (x**1.5, "definition"),
    "lg x": (6, "log10"),
    "ramp x": (6, "ramp(...)"),
    r"e^{-x/\tau}": (exp(-1 / pi), "time constant"),
    "x^1/2": (1, "x^(1/2)"),
    r"x^2 / 2 \sigma^2": (18, "divide by both"),
    r"2\frac{1}{2}x": (2, "mixed number"),
    r"\ln x(1 + x)": (log(6), "sooner"),
    r"\sin{x}^2": (sin(x) ** 2, "inside the braces"),
    "y = x^2     (3)": (12, "numbers the equation"),
    r"x^2 \quad (x > 0)": (4, "domain"),
    r"5x \quad \text{meters}": (30, "unit"),
}
REFUSED = {
    r"\frac{dy}{dx}": "derivative",
    r"\frac{\mathrm{d}^2 y}{\mathrm{d}x^2}": "derivative",
    r"\frac{\partial f}{\partial x}": "wb.derivative",
    r"\int_0^x t\,dt": "integral",
    r"\sum_{n=0}^{5} x^n": "terms out",
    r"\hat{y} = 2x": "plain name",
    r"\begin{pmatrix} x \\ y \end{pmatrix}": "environment",
    r"f(x) = x^2, \quad x > 0": "comma",
    r"\begin{aligned} y &= (x+1)^2 \\ &= x^2+2x+1 \end{aligned}": "equation",
    r"e^{-x^2/2\sigma^2}": "ambiguous",
    "tanh(x) = 0.5": "equation",
    "cos(x) = x^2": "equation",
    "AiryAi[x]": "no function called AiryAi",
    "Zeta[2, x]": "comma",
    "Piecewise(x, 1)": "pairs",
    "(* x 2)": "before it",
    "int f(float x) { return x; }": "must be int",
    "function y = f(x)\n y = x;\n u = 2*y;\nend": "must set the result",
    "=$A$1*2": "dollar",
    "=ROUND(x,2)": "1 argument",
}
PLAIN = [
    *(
        "a(x+1)",
        "x // 2",
        "x % 3",
        "x%2",
        "x^2/2",
        "1/2 x",
        "E x",
        "I R x",
        "w1 x + b",
        "x1 + x2 + x",
    ),
    *("rate x", "decay x + xmax", "a exp(-(x - mu)^2 / (2 sigma^2))", "sin(tau x)", "x < -y"),
    *(
        "u = x^2\n-u",
        "e - x",
        "sin 2(x + 1)",
        "gamma x + beta",
        "x (-y) z",
        "log(x, 2)",
        "x % period",
    ),
]


def value(text):
    f = formula(text)
    return float(f(**{n: np.float64(x if n == "x" else a) for n in f.variables + f.parameters}))


@pytest.mark.parametrize("text", READ)
def test_read_without_a_note(text):
    assert value(text) == pytest.approx(READ[text], rel=1e-12)
    assert formula(text).notes == ()


@pytest.mark.parametrize("text", NOTED)
def test_a_doubtful_reading_stays_and_is_noted(text):
    expected, words = NOTED[text]
    assert value(text) == pytest.approx(expected, rel=1e-12)
    [note] = formula(text).notes
    assert words in note


@pytest.mark.parametrize("text", REFUSED)
def test_refused(text):
    with pytest.raises(FormulaError) as caught:
        formula(text)
    assert REFUSED[text] in f"{caught.value.cause} {caught.value.suggestion}"


def test_ordinary_formulas_have_no_notes():
    released = json.loads((Path(__file__).parents[2] / "released/formulas.json").read_text("utf-8"))
    texts = [*PLAIN, *(case["text"] for case in released)]  # the gallery and the manual
    assert {text for text in texts if formula(text).notes} == {
        *("gamma(1 - x^2)", "sigma(x + 1)", "phi(x)", r"\log x", "sinc x + logit"),
        "a = 2\ny = a x^2\n  - a x",
    }


def test_notes_are_shown():
    text = "gamma(x<1) + 1"
    f = formula(text)
    [note] = f.notes
    assert note in repr(f)
    assert html.escape(note) in f._repr_html_() and "x<1" not in f._repr_html_()
    assert formula("x")._repr_html_() is None
    assert note in " ".join(wb.diagnose(text, 2.0).notes)
    assert note in wb.compare(text, 2.0, backends=["cpu"]).notes
    bar = wb.widgets.FormulaBar(text)
    assert bar.shown["notes"] == [note]
    bar.close()


def test_spliced_pastes_raise_only_formula_errors():
    rng, seeds, read = random.Random(0), [*READ, *NOTED, *REFUSED], 0
    for _ in range(4000):
        parts = re.findall(r"\\?\w+|.", rng.choice(seeds), re.DOTALL)
        other = re.findall(r"\\?\w+|.", rng.choice(seeds), re.DOTALL)
        at, start = rng.randint(0, len(parts)), rng.randrange(len(other))
        parts[at : at + rng.choice([0, 1, 2, 5, 99])] = other[
            start : start + rng.choice([0, 1, 3, 99])
        ]
        text = "".join(parts)
        try:
            f = formula(text)
        except FormulaError as error:
            assert 0 <= error.position <= error.end <= len(text), text
            continue
        read += 1
        results = (f.result_count,) if f.result_count > 1 else ()
        assert f(*[[0.5, 2.0]] * len(f.variables)).shape == (2, *results), text
        assert (f.is_glsl or (f.mathml() and f.latex())) and repr(f)
    assert read > 500
