"""Forward mode step by step: its tangents, its typeset rules, and the Jacobian and Hessian."""

import math
import re

import numpy as np
import pytest
import sympy

import workbench as wb
from tests.views.graph.test_stepper import plain
from workbench.formulas.render.printer import write_term
from workbench.views.graph.forward_mode import ForwardStepper
from workbench.views.graph.tangent_rules import TangentRule

X, Y = sympy.symbols("x y", real=True)


@pytest.fixture
def view():
    views = []

    def made(*args, **options):
        views.append(wb.widgets.GraphView(*args, **options))
        return views[-1]

    yield made
    for each in views:
        assert each.error == ""
        each.close()


def rows(view, step):
    """With a prime for a dot."""
    view.step = step
    primed = r"\1<mi>′</mi>"
    return [
        plain(re.sub('<mover accent="true">(.*?)<mo>˙</mo></mover>', primed, row))
        for row in view.scene["rows"]
    ]


def cells(view):
    body = view.scene["matrix"]["html"].split("<tbody>")[1].replace("−", "-").replace("∞", "inf")
    return [[*map(float, re.findall("<td>(.*?)</td>", row))] for row in body.split("</tr>")[:-1]]


def test_each_step_shows_the_value_the_tangent_and_the_dual_numbers(view):
    v = view("sin(x^2)", probe=2.0, mode="forward")
    assert v.scene["last"] == 3
    assert rows(v, 0)[:2] == ["x=2", "x′=1"]
    assert rows(v, 2) == [
        "t1=sin(t0)=sin(4)=−0.7568",
        "t′1=cos(t0)t′0=cos(4)⋅4=−2.615",
        "sin(4+4ε)=−0.7568−2.615εas dual numbers",
    ]
    assert "− 2.615 ε" in v.scene["svg"] and "◂" not in v.scene["svg"]
    assert rows(v, -1) == ["f=−0.7568", "f′=[∂f|∂x]=−2.615"]


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("x y", "x′y+xy′=1⋅3+2⋅(−2)=−1"),
        ("x / y", "[x′y−xy′|y2]=[1⋅3−2⋅(−2)|32]=0.7778"),
        ("x - y", "x′−y′=1−(−2)=3"),
        ("x^y", "yxy−1x′+xylog(x)y′=3⋅23−1⋅1+23⋅log(2)⋅(−2)=0.9096"),
        ("f(x, y) = cos(y)", "−sin(y)y′=−sin(3)⋅(−2)=0.2822"),
        ("f(x, y) = x^3", "3x2x′=3⋅22⋅1=12"),
        ("f(x, y) = log(y)", "[y′|y]=[−2|3]=−0.6667"),
    ],
)
def test_rules_are_written_as_in_a_textbook(view, text, rule):
    v = view(text, probe=(2.0, 3.0), mode="forward", direction={"x": 1, "y": -2})
    assert rows(v, 1)[1] == f"t′0={rule}"


UNARY = "sin cos tan asin acos atan sinh cosh tanh asinh atanh exp log sqrt erf erfc abs"
CASES = {
    **{f"{f}(x y)": getattr(sympy, f.replace("abs", "Abs"))(X * Y) for f in UNARY.split()},
    "(x - y) / (x + y) + 2 / y": (X - Y) / (X + Y) + 2 / Y,
    "x^y + 2^x - y^3 + x x": X**Y + 2**X - Y**3 + X * X,
    "hypot(x, y) atan2(x, y)": sympy.sqrt(X**2 + Y**2) * sympy.atan2(X, Y),
    "sigmoid(x) log10(y) + cbrt(x)": sympy.log(Y, 10) / (1 + sympy.exp(-X)) + sympy.cbrt(X),
    "max(x, y) min(x, 2y) + relu(-x)": Y * X,
    "lgamma(x) + softplus(y)": sympy.loggamma(X) + sympy.log(1 + sympy.exp(Y)),
}


@pytest.mark.parametrize("text", CASES)
def test_tangents_match_sympy_and_each_rule_in_numbers_gives_its_tangent(text):
    at, direction = (0.375, 0.75), (2.0, -0.5)
    graph = wb.trace(wb.formula(text), *at)
    seeds = dict(zip(graph.inputs, np.float32(direction), strict=True))
    passes = ForwardStepper(graph, graph.inputs).run(at, "cpu", seeds)
    wanted = direction[0] * CASES[text].diff(X) + direction[1] * CASES[text].diff(Y)
    wanted = float(wanted.subs({X: at[0], Y: at[1]}))
    assert passes.derivative(graph.outputs[0]) == pytest.approx(wanted, rel=1e-5)
    for node in (node for node in graph.nodes if not node.is_leaf):
        values = {x: passes.value(x) for x in (node, *node.inputs)}
        tangents = {x: passes.derivative(x) for x in node.inputs if x.literal is None}
        _, in_numbers = TangentRule(node, graph.names, "f", "cpu").sides(values, tangents)
        written = float(wb.formula(write_term(in_numbers))(0.0))
        # Its numbers have four digits.
        assert written == pytest.approx(float(passes.derivative(node)), rel=2e-3, abs=2e-3)


def test_tangents_of_tensors_match_jax(view):
    jax = pytest.importorskip("jax")

    def f(xp, w, x):
        return xp.sum(xp.max(xp.tanh(x @ w + w[0]) * x[:, :2], axis=0))

    rng = np.random.default_rng(0)
    w, x, dw = (rng.normal(size=shape).astype("f") for shape in [(3, 2), (5, 3), (3, 2)])
    v = view(lambda w, x: f(wb, w, x), w, x, mode="forward", direction={"w": dw, "x": 2})
    wanted = jax.jvp(lambda w, x: f(jax.numpy, w, x), (w, x), (dw, np.full_like(x, 2)))[1]
    assert rows(v, -1)[1].endswith(f"={wanted:.4g}".replace("-", "−"))
    assert "21 passes in forward mode" in v.scene["passes"]
    assert v.scene["direction"]["choices"] == ["w", "x"]
    assert rows(v, 1)[1].startswith("t′0=(x′@w)+(x@w′)")
    v.act("move", name="x")
    assert v.direction == {"x": 1} and rows(v, 1)[1].startswith("t′0=x′@wfloat32")


def test_a_users_rule_is_shown_in_place_of_the_textbooks(view):
    v = view("exp(x)", probe=0.0, mode="forward")
    wb.register_gradient(wb.GradConfig("Exp", grad_func=lambda dy: {"x": lambda: dy * 7}))
    assert rows(v, 1)[1] == "t′0=7x′=7⋅1=7"


def test_what_does_not_move_is_a_constant_and_adds_no_nan(view):
    v = view("x^a + sqrt(relu(x))", probe=-2.0, parameters={"a": 2.0}, mode="forward")
    assert rows(v, -1)[1] == "f′=[∂f|∂x]=−4"
    assert "so its term is 0" in rows(v, 3)[1]
    v.direction = {"x": 0}
    assert rows(v, -1)[1] == "f′=0"


def test_a_direction_is_checked_and_outlives_a_change_of_formula(view):
    v = view("x y", mode="forward", direction={"y": 2})
    for bad in {"q": 1}, {"x": math.nan}, {"x": [1, 2]}, {"x": "1"}:
        with pytest.raises(ValueError, match=r"'q' is not one|The tangent of x must"):
            v.direction = bad
    v.formula = "x + y"
    assert v.scene["direction"]["fields"] == [("x", 0), ("y", 2)]
    v.formula = "x^2"
    assert v.scene["direction"]["fields"] == [("x", 1)]


def test_a_loop_has_a_tangent_and_its_body_a_direction_of_its_own(view):
    v = view(lambda x: wb.fori_loop(0, 3, lambda i, y: wb.sin(y), x), mode="forward")
    once = math.sin(1)
    wanted = math.cos(1) * math.cos(once) * math.cos(math.sin(once))
    assert rows(v, -1)[1].endswith(f"={wanted:.4g}")
    v.act("open", box=1)
    ((name, _),) = v.scene["direction"]["fields"]
    v.act("move", name=name, rate=2.0)
    assert f"+ {2 * math.cos(1):.4g} ε" in v.scene["svg"] and v.direction == {}


@pytest.mark.parametrize("mode", ["reverse", "forward"])
def test_the_jacobian_and_the_hessian_match_sympy(view, mode):
    at = {X: 0.5, Y: 2}
    v = view("x^3 y + a sin(x y)", probe=(0.5, 2.0), mode=mode)
    wanted = sympy.hessian(X**3 * Y + sympy.sin(X * Y), (X, Y)).subs(at)
    assert v.scene["matrix"]["name"] == "Hessian"
    np.testing.assert_allclose(cells(v), np.float64(wanted), rtol=1e-3)
    assert re.search("3 passes in forward mode .*x, y, a.* 1 in reverse mode", v.scene["passes"])
    v.function = lambda x, y: (x * y, wb.sin(x), y / x)
    wanted = sympy.Matrix([X * Y, sympy.sin(X), Y / X]).jacobian([X, Y]).subs(at)
    assert v.scene["matrix"]["name"] == "Jacobian"
    np.testing.assert_allclose(cells(v), np.float64(wanted), rtol=1e-3)
    v.formula, v.probe = "(cos(t), sin(2t))", 0.25
    np.testing.assert_allclose(cells(v), [[-math.sin(0.25)], [2 * math.cos(0.5)]], rtol=1e-3)
    v.formula = "a sin(x)"
    assert v.scene["matrix"] is None


def test_a_small_vector_has_a_jacobian_and_a_large_graph_waits_to_be_asked(view):
    assert cells(view(wb.sqrt, np.float32([0, 4]))) == [[math.inf, 0], [0, 0.25]]
    v = view(lambda x, y: sum((x - i) * (y + i) for i in range(60)))
    assert v.scene["matrix"] == {"name": "Hessian", "html": ""}
    v.act("matrix")
    assert cells(v) == [[0, 60], [60, 0]]


@pytest.mark.parametrize("mode", ["reverse", "forward"])
def test_a_fold_that_hides_a_nan_is_marked_and_leads_to_it(view, mode):
    v = view(lambda w: sum(wb.sqrt((w - i) ** 2) for i in range(75)), probe=41.0, mode=mode)
    assert v.scene["svg"].count("begins here</text>") == 1
    v.act("find")
    assert v.state.selected.op == "Sqrt" and rows(v, -1)[0].endswith("=0")


def test_a_fold_that_hides_a_large_gradient_is_marked_and_leads_to_it(view):
    v = view(lambda w: sum(wb.log(abs(w - i)) for i in range(75)), probe=41 + 2**-10)
    assert re.findall(">([^>]*) inside</text>", v.scene["svg"]) == ["gradient 1000"]
    assert v.scene["fault"] == "large gradient"
    v.act("find")
    assert v.state.selected.op == "Log" and rows(v, -1)[1].endswith("=1024")
    v.act("fold")
    v.probe = 41.5
    assert "inside</text>" not in v.scene["svg"] and v.scene["fault"] == ""


def test_a_hessian_that_cannot_be_had_says_why_and_leaves_the_gradient(view):
    for name in "Double", "Twice":
        wb.register_kernel(wb.KernelConfig(name, "cpu", wb.cpu.unary_kernel_func(lambda x: 2 * x)))
    config = wb.GradConfig("Double", grad_func=lambda dy: {"x": lambda: wb.apply("Twice", dy)})
    wb.register_gradient(config)
    v = view(lambda x, y: wb.apply("Double", x) * y, probe=(1.0, 3.0))
    assert "There is no Hessian. Twice has no gradient config" in v.scene["matrix"]["html"]
    assert "[∂f|∂x]=6" in rows(v, -1)
