"""`Formula.derivative`, against autodiff and SymPy."""

import pickle
import random

import numpy as np
import pytest
import sympy

import workbench as wb
from workbench.formulas import functions
from workbench.formulas.calculus import textbook

X = np.linspace(-2.93, 3.11, 41)


def autodiff(f, order, name="x", **at):
    def of_one(value):
        return f(**{**at, name: value})

    return wb.derivative(of_one, order)(at[name]).numpy()


def assert_agrees(f, order, name="x", **at):
    """Wherever the formula and autodiff have a value. Returns how many points that is."""
    at = {key: at[key] for key in (*f.variables, *f.parameters)}
    expected = autodiff(f, order, name, **at)
    defined = np.isfinite(f(**at).numpy()) & np.isfinite(expected)
    derivative = f.derivative(order, name)
    assert (derivative.variables, derivative.parameters) == (f.variables, f.parameters)
    again = wb.formula(derivative.text)
    assert again.variables == f.variables
    for found in derivative(**at), again(**{k: at[k] for k in again.variables + again.parameters}):
        np.testing.assert_allclose(
            found.numpy()[defined], expected[defined], 1e-7, 1e-9, err_msg=f"{f} -> {derivative}"
        )
    return defined.sum()


@pytest.mark.parametrize(
    ("text", "order", "expected"),
    [
        ("x^2 sin(x)", 1, "2 x sin(x) + x^2 cos(x)"),
        ("3x^3 - 2x^2 + x - 7", 1, "9 x^2 - 4 x + 1"),
        ("x/(1 + x)", 1, "1/(1 + x)^2"),
        ("(x^2 + 1)/(x - 1)", 2, "4/(x - 1)^3"),
        ("e^(-x^2/2)", 2, "(x^2 - 1) e^(-x^2/2)"),
        ("exp(-x^2)", 1, "-2 x exp(-x^2)"),
        ("sqrt(1 - x^2)", 1, "-x/sqrt(1 - x^2)"),
        ("x ln x", 1, "ln(x) + 1"),
        ("log(abs(x))", 1, "1/x"),
        ("log_2 x", 1, "1/(x log(2))"),
        ("log(x, 10)", 2, "-1/(x^2 log(10))"),
        ("2^x", 1, "2^x log(2)"),
        ("x^x", 1, "x^x (log(x) + 1)"),
        ("exp(log(x)) cos(x - x)", 1, "1"),
        ("x^n", 2, "n (n - 1) x^(n - 2)"),
        ("0.1 x^3", 1, "0.3 x^2"),
        ("tan x", 1, "sec(x)^2"),
        ("erf(x)", 1, "2 exp(-x^2)/sqrt(pi)"),
        ("sigmoid(x)", 1, "(1 - sigmoid(x)) sigmoid(x)"),
        ("x < 0 ? -x : x^2", 1, "where(x < 0, -1, 2 x)"),
        ("max(x, x^2)", 1, "where(x > x^2, 1, where(x < x^2, 2 x, x + 1/2))"),
        ("x^2 + y", 1, "f(x, y) = 2 x"),
        ("u = x^2; sin(u)", 1, "2 x cos(x^2)"),
        ("(cos(t), sin(2t))", 1, "(-sin(t), 2 cos(2 t))"),
        ("sin x", 0, "sin x"),
        ("sin x", 101, "cos(x)"),
    ],
)
def test_it_is_written_as_a_person_would(text, order, expected):
    derivative = wb.formula(text).derivative(order)
    assert (derivative.text, derivative.notes) == (expected, ())


def random_formula(rng, depth):
    if depth == 0:
        return rng.choice(["x", "x", "x", "x", "a", "2", "3", "(2*x)", "(x + 1)", "(1 - x)"])
    inner, other = random_formula(rng, depth - 1), random_formula(rng, rng.randrange(depth))
    kind = rng.random()
    if kind < 0.35:
        names = "sin cos tan exp log sqrt tanh sinh cosh atan asin asinh erf"
        return f"{rng.choice(names.split())}({inner})"
    if kind < 0.5:
        return f"({inner})**{rng.choice(['2', '3', '-1', '(1/3)', 'a', 'x'])}"
    left, right = rng.sample([inner, other], 2)
    return f"({left} {rng.choice('+-**/')} {right})"


def length(text):
    """The symbols of a formula in either notation: no spaces, and no sign for a product."""
    return len(text.replace("**", "^").replace("*", "").replace(" ", ""))


def length_ratios(seed):
    rng, ratios = random.Random(seed), {1: [], 2: []}
    while len(ratios[1]) < 100:
        text = random_formula(rng, rng.choice([2, 3, 3, 4]))
        f, theirs = wb.formula(text), sympy.sympify(text)
        values = f(X, **dict.fromkeys(f.parameters, 1.7)).numpy()
        if not theirs.has(sympy.Symbol("x")) or np.mean(abs(values) < 1e6) < 0.2:
            continue
        for order in ratios:
            assert_agrees(f, order, x=X[abs(values) < 1e6], a=1.7)
            ratios[order].append(
                length(f.derivative(order).text) / length(str(theirs.diff("x", order)))
            )
    return ratios


def test_random_formulas_read_back_agree_with_autodiff_and_are_as_short_as_sympys():
    for ratios in length_ratios(seed=0).values():
        assert np.mean(ratios) <= 1.1


def calls():
    """Each function with x for each argument, with and without those that are optional."""
    for function in functions():
        for count in {function.arity, len(function.inputs) + function.variadic}:
            for index in range(count):
                arguments = ["a", "b", "c"][:count]
                arguments[index] = "x"
                yield f"{function.name}({', '.join(arguments)})"


NO_FORMULA = ["gammainc(x, b)", "gammaincc(x, b)", "polygamma(x, b)"]
NO_FORMULA += [f"{name}({x})" for name in ("betainc", "betaincc") for x in ("x, b, c", "a, x, c")]


@pytest.mark.parametrize("text", sorted(set(calls()) - set(NO_FORMULA)))
def test_every_function_agrees_with_its_gradient_config(text):
    f = wb.formula(text)
    for order in (1, 2):
        points = [{"a": 2.0, "b": 3.0, "c": 0.4}, {"a": 1.0, "b": 0.6, "c": 0.9}]
        assert sum(assert_agrees(f, order, x=X, **at) for at in points) > 5


def test_each_textbook_row_is_for_a_function():
    assert textbook.DERIVATIVES.keys() <= {function.name for function in functions()}


@pytest.mark.parametrize("text", NO_FORMULA)
def test_a_gradient_that_has_no_formula_is_refused_by_name(text):
    with pytest.raises(wb.FormulaError, match=f"derivative of {text.partition('(')[0]} in its"):
        wb.formula(text).derivative()


@pytest.mark.parametrize(
    "text",
    [
        "sqrt(x^2) x",
        "(x^2)^(3/2)",
        "(x^2)^a",
        "(x^3)^(1/3) + (x^(1/3))^a",
        "(x^2)^x + (x^x)^a",
        "asin(sin(x + 0.05)) + x tan(atan(x))",
        "(x^3)^2 / x",
        "log(x^2) x",
        "log(x (x - 5)) x",
        "sqrt(x (x - 5)) / (x - 5)",
        "sqrt(-x) sqrt(-2x)",
        "root(x, 3) x + cbrt(x)^2",
        "abs(x)^3 sign(x) + x sign(x)",
        "sqrt(max(x, 0)) + sqrt(relu(x) + relu(x - 1))",
        "x > 0 ? sqrt(x) : x^2",
        "(x > 1) x^2 + (0 < x < 1) x",
        "x % 0.7 + 5 % x + x (x // 2)",
        "stop_gradient(x) x^2",
        "gelu(x, 1) + log(x, 2) + log(a, x)",
        "x^2 {x > 0}",
        "x = 2x; x = sin(x); x^2",
        "rate * (x + 1)^2 + ramp * sin(x) + 2^x x 3^x",
        r"\mathrm{ax} x^2",
        "f(e) = exp(2e)",
    ],
)
def test_tidying_keeps_the_values(text):
    f = wb.formula(text)
    at = {**dict.fromkeys(f.parameters, 1.3), f.variables[0]: X}
    for order in (1, 2, 3):
        assert assert_agrees(f, order, f.variables[0], **at) > 10


def test_kinks_and_ties_follow_autodiff():
    for text in ("abs(x)", "relu(x)", "max(x, 0)", "min(2x, x, 1)", "clamp(x, 0, 1)"):
        assert assert_agrees(wb.formula(text), 1, x=np.array([0.0, 1.0])) == 2


def test_a_high_power_of_a_product_stays_in_range():
    assert float(wb.formula("(x/100)^30").derivative()(100.0)) == pytest.approx(0.3)


def test_names_that_drop_out_are_kept():
    f = wb.formula("a + b x y + at")
    derivative = pickle.loads(pickle.dumps(f.derivative(variable="y")))
    assert (derivative.variables, derivative.parameters) == (("x", "y"), ("a", "at", "b"))
    assert float(derivative(2.0, 5.0, a=7.0, b=3.0)) == 6
    assert float(derivative.derivative(variable="b")(2.0, 5.0, a=7.0)) == 2


def test_a_users_op_has_the_derivative_of_its_gradient():
    wb.define_op(
        "Softsign", cpu=lambda x: x / (1 + abs(x)), grad=lambda dy, x: dy / (1 + abs(x)) ** 2
    )
    wb.define_op("Lean", cpu=lambda a, b: a * b / 3, grad=lambda dy, a, b: (dy * b / 3, dy * a / 3))
    assert wb.formula("softsign(2x)").derivative().text == "2/(abs(2 x) + 1)^2"
    assert wb.formula("lean(x, sin x)").derivative().text == "sin(x)/3 + x cos(x)/3"
    assert assert_agrees(wb.formula("softsign(lean(x, x))"), 2, x=X) == len(X)


@pytest.mark.parametrize(
    ("op", "text"),
    [
        ("Round", "round(x^2)"),
        ("Tan", "tan(x) + cot(x)"),
        ("Exp", "e^(2x)"),
        ("Sqrt", "x sqrt(x)"),
        ("Square", "x^2 + x^3"),
        ("Sigmoid", "silu(x)"),
    ],
)
def test_a_gradient_that_replaces_a_built_in_one_is_used(op, text):
    f = wb.formula(text)
    before = f.derivative()
    wb.register_gradient(wb.GradConfig(op, grad_func=lambda dy: {"x": lambda: 7 * dy}))
    assert f.derivative() != before
    assert assert_agrees(f, 1, x=X) > 10


def test_a_users_op_is_not_taken_for_the_function_of_its_name():
    wb.define_op("Sec", cpu=lambda x: x, grad=lambda dy, x: dy)
    assert assert_agrees(wb.formula("tan(x) + sec(x)"), 2, x=X) == len(X)


def test_an_op_with_no_derivative_is_named():
    wb.define_op("Sealed", cpu=np.sin)
    wb.define_op("Shares", cpu=lambda x: x / x.sum(), grad=lambda dy, x: dy)
    assert wb.formula("x sealed(a)").derivative().text == "sealed(a)"
    for name in ("sealed", "shares"):
        with pytest.raises(wb.FormulaError, match=f"derivative of {name} has no formula"):
            wb.formula(f"{name}(x)").derivative()


def test_a_long_derivative_names_its_parts():
    f = wb.formula("u = x; " + "u = sin(u) + u/2; " * 30 + "u")
    assert assert_agrees(f, 1, x=X) == len(X)
    assert assert_agrees(wb.formula("sin(" * 150 + "x" + ")" * 150), 1, x=X) == len(X)


@pytest.mark.parametrize(
    ("text", "order"),
    [
        ("exp(sin(x)/log(x + tan(x)))", 30),
        ("u = x; " + "u = relu(u) + max(u, 1); " * 300 + "u", 1),
        ("exp(10 x)", 400),
        ("sin x", 10**9),
    ],
    ids=["order", "pieces", "number", "endless"],
)
def test_too_large_a_derivative_is_a_limit_error(text, order):
    with pytest.raises(wb.LimitError, match="derivative"):
        wb.formula(text).derivative(order)


def test_bad_arguments():
    f = wb.formula("a x")
    with pytest.raises(ValueError, match=r"no 'y'\. It has x, a"):
        f.derivative(variable="y")
    with pytest.raises(ValueError, match="negative"):
        f.derivative(-1)
    with pytest.raises(TypeError, match="whole number"):
        f.derivative("x")
