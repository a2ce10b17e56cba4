"""Every tool goes inside loops, branches and custom rules."""

import multiprocessing
import pickle
import re
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import cloudpickle
import numpy as np
import pytest

import workbench as wb
from tests.transforms.control.programs import PROGRAMS, X, until_large
from workbench.analysis.sweep import pickling
from workbench.core import registry
from workbench.formulas.render import python
from workbench.views.function import BenchFunction
from workbench.views.plot.sampling import Sampler

STEPS = 10_000
each_program = pytest.mark.parametrize("program", PROGRAMS, ids=lambda f: f.__name__)


def drift(rate, levels, reverse=False):
    def step(y, level):
        with wb.named_scope("solver"), wb.named_scope("force"):
            force = wb.sqrt(level * rate)
        return y + 1e-3 * (force - y), y

    return wb.sum(wb.scan(step, rate, levels, reverse=reverse)[1])


def levels_with(value, at, steps=STEPS):
    levels = np.ones(steps, np.float32)
    levels[at] = value
    return levels


@pytest.mark.parametrize(("level", "phase"), [(-1, "forward"), (0, "backward")])
def test_a_fault_is_found_at_step_7000(level, phase):
    d = wb.diagnose(drift, 2.0, levels_with(level, 7000), argnums=0)
    assert (d.kernel, d.phase, d.iterations, d.module) == ("Sqrt", phase, (7000,), "solver.force")
    assert d.location.code == "force = wb.sqrt(level * rate)"
    assert "At iteration 7,000, its input was" in repr(d)


@pytest.mark.parametrize("steps", [20, 900])
@pytest.mark.parametrize("reverse", [False, True])
def test_the_first_step_to_fail_is_named(steps, reverse):
    d = wb.diagnose(partial(drift, reverse=reverse), 2.0, levels_with(-1, [5, 12], steps))
    assert (d.kernel, d.iterations) == ("Sqrt", (12,) if reverse else (5,))


def test_a_nan_among_the_rows_is_put_down_to_the_input():
    d = wb.diagnose(drift, 2.0, levels_with(np.nan, 700, 900))
    assert (d.kernel, d.index) == ("Input", (700,))


def test_an_overflow_is_named_and_not_the_nan_that_follows():
    def f(x):
        return wb.scan(lambda y, _: (y * x - 1e-9 * y, None), 1.0, length=2000)[0]

    d = wb.diagnose(f, 2.0)
    assert (d.kernel, d.iterations, d.value) == ("Multiply", (127,), np.inf)


def test_an_infinite_start_and_missing_rows_are_not_blamed():
    def f(xs):
        def step(best, x):
            return wb.maximum(best, wb.log(wb.where(wb.isnan(x), 1, x))), None

        return wb.scan(step, -np.inf, xs)[0]

    xs = levels_with(np.nan, 3, 900)
    xs[600] = -1
    d = wb.diagnose(f, xs)
    assert (d.kernel, d.iterations) == ("Log", (600,))


def test_a_buffer_of_nan_is_blamed_only_where_it_is_left_unfilled():
    def f(xs, steps=500):
        return wb.fori_loop(0, steps, lambda i, b: b.at[i].set(wb.log(xs[i])), wb.full(500, np.nan))

    d = wb.diagnose(f, levels_with(-1, [300, 400], 500))
    assert (d.kernel, d.iterations) == ("Log", (300,))
    assert wb.diagnose(partial(f, steps=499), np.ones(500)).kernel == "Constant"


def test_a_sweep_runs_a_loop_in_another_process():
    @wb.vmap
    def f(x):
        return wb.fori_loop(0, 3, lambda _, y: wb.cond(y > 0, wb.sqrt, cube(wb.sin), y), x)

    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        there = wb.sweep(f, 2.0, 2.001, "cpu", pool, progress=False)
    assert 0 < there.max_ulp == wb.sweep(f, 2.0, 2.001, "cpu", progress=False).max_ulp < 2


def test_nested_loops_and_branches_give_each_iteration():
    def f(x):
        def inner(i, total):
            def step(both):
                j, y = both
                return j + 1, wb.cond(j > 3, lambda: y + wb.log(x + 500 - 100 * i - j), lambda: y)

            return wb.while_loop(lambda both: both[0] < 400, step, (0, total))[1]

        return wb.fori_loop(0, 4, inner, 0.0)

    d = wb.diagnose(f, 0.5)
    assert (d.kernel, d.iterations) == ("Log", (2, 301))


def test_a_fix_inside_a_loop_is_made_at_every_step():
    def f(xs):
        return wb.scan(lambda total, x: (total + wb.log(1 + wb.exp(x)), None), 0.0, xs)[0]

    xs = levels_with(100, 400, 500)
    d = wb.diagnose(f, xs)
    wanted = np.logaddexp(0, xs.astype(float)).sum()
    assert d.fix.equivalent and "softplus" in d.remedy
    assert d.fix.function(xs).item() == pytest.approx(wanted, rel=1e-5)
    assert eval(d.fix.code, {"wb": wb, "np": np, "xs": xs}).item() == pytest.approx(
        wanted, rel=1e-5
    )


def test_warnings_come_from_a_short_loop_and_a_long_one_says_that_they_cannot():
    def f(x, steps):
        return wb.fori_loop(0, steps, lambda _, y: wb.floor(y) + 0.5, x)

    assert [w.kernel for w in wb.diagnose(lambda x: f(x, 3), 1.5).warnings] == ["Floor"]
    assert "too long" in repr(wb.diagnose(lambda x: f(x, 3000), 1.5))


def cube(slope):
    @wb.custom_vjp
    def cube(x):
        return x**3

    cube.defvjp(lambda x: (cube(x), x), lambda x, dy: (slope(x) * dy,))
    return cube


def test_a_fault_in_a_custom_rule_is_named():
    d = wb.diagnose(cube(lambda x: 3 * x**3 / x), 0.0)
    assert d.phase == "backward" and "custom_vjp rule of cube" in d.explanation
    assert not wb.diagnose(cube(lambda x: 3 * x**2), 2.0).warnings


@pytest.mark.parametrize("steps", [2, 500])
def test_check_grad_names_a_wrong_rule_in_a_loop(steps):
    def f(g, x):
        return wb.fori_loop(0, steps, lambda _, y: y - 1e-3 * g(y), x)

    checked = wb.check_grad(partial(f, cube(lambda x: 3 * x**2)), [0.5, 2.0], order=2)
    assert "cube" in checked.kernels and bool(checked.notes) == (steps == 500)
    with pytest.raises(AssertionError, match="The custom_vjp rule of cube is wrong"):
        wb.check_grad(partial(f, cube(lambda x: 2 * x**2)), [0.5, 2.0])


def test_check_grad_checks_a_jvp_rule_that_closes_over_an_argument():
    def f(x, a, slip):
        g = wb.custom_jvp(lambda x: wb.sin(a * x))
        g.defjvps(lambda dx, _, x: slip * a * wb.cos(a * x) * dx)
        return wb.vmap(g)(x)

    wb.check_grad(partial(f, slip=1), [0.5, 1.0], 2.0)
    with pytest.raises(AssertionError, match="The custom_jvp rule of <lambda> is wrong"):
        wb.check_grad(partial(f, slip=2), [0.5, 1.0], 2.0)


def test_check_grad_names_a_wrong_config_in_a_while_loop():
    with registry.sandbox():
        wb.register_gradient(wb.GradConfig("Sin", grad_func=lambda dy: {"x": lambda: dy}))
        with pytest.raises(AssertionError, match="config of Sin is wrong"):
            wb.check_grad(partial(until_large, wb), X)


@pytest.mark.parametrize("steps", [3, 400])
def test_compare_names_a_wrong_kernel_in_a_loop(steps):
    def f(x):
        return wb.fori_loop(0, steps, lambda _, y: y + 1e-2 * wb.cos(y), x)

    with registry.sandbox():
        wrong = wb.cpu.unary_kernel_func(lambda x: np.cos(x) * 1.001)
        wb.register_kernel(wb.KernelConfig("Cos", "cpu", wrong))
        c = wb.compare(f, [0.0, 0.1], backends="cpu")
        assert c.culprit("cpu") == "Cos" and "at iteration" in repr(c)


@each_program
def test_a_graph_survives_the_python_printer_and_a_pickle(program):
    graph = wb.trace(partial(program, wb), X)
    wanted, namespace = program(wb, wb.asarray(X)).item(), {"wb": wb, "np": np}
    exec(python.definition(graph), namespace)
    assert namespace["f"](wb.asarray(X)).item() == wanted
    copy = pickling._unpacked(*pickle.loads(cloudpickle.dumps(pickling._packed(graph))))
    assert copy.evaluate(X)[copy.outputs[0]].item() == wanted


@each_program
def test_a_sound_program_is_found_sound(program):
    assert wb.diagnose(partial(program, wb), X).ok
    assert wb.compare(partial(program, wb), X, backends="cpu").max_ulp["cpu"] < 200


def test_shader_source_lists_a_body_once():
    def f(x):
        return wb.exp(wb.fori_loop(0, 1000, lambda _, y: wb.sin(y), wb.tanh(x)))

    texts = wb.shader_source(f)
    assert re.findall(r"float t\d+ = wb_(tanh|sin|exp)\(", "".join(texts)) == ["tanh", "sin", "exp"]


def test_export_writes_out_a_short_loop_and_keeps_the_rest_as_loops():
    def step(_, y):
        return wb.cond(y > 0, wb.sin, cube(lambda x: 7.5 * x), y)

    text = wb.export_glsl(lambda x: wb.fori_loop(0, 3, step, x))
    value, _, gradient = text.partition("float f(")[2].partition("f_grad(")
    assert value.count("wb_sin(") == 3 and "7.5" in gradient
    assert "while (" not in text
    assert " < 9000) {" in wb.export_glsl(lambda x: wb.fori_loop(0, 9000, step, x))
    assert "for (" in wb.export_glsl(lambda x: wb.while_loop(lambda y: y < 9, wb.exp, x))
    with pytest.raises(wb.LimitError, match="has 4,000 steps"):
        wb.export_glsl(lambda x: wb.scan(lambda y, _: (step(0, y), y), x, length=4000)[1][7])


def powers(x):
    def step(_, y):
        return wb.cond(y < 5, lambda: y * x, lambda: wb.sin(y))

    return wb.fori_loop(0, 4, step, 1.0)


def test_the_graph_view_opens_a_body_at_any_iteration():
    view = wb.widgets.GraphView(powers, probe=2.0)

    def titles():
        return [box.title for box in view._drawn.boxes]

    def walk():
        for step in [*range(view.scene["last"]), -1]:
            view.step = step
            assert not view.error and view.scene["rows"]

    walk()
    view.on_open(titles().index("Scan"))
    assert view.scene["heading"].startswith("Inside Scan, iteration 0 of 4")
    walk()
    for iteration, op in [(2, "Multiply"), (3, "Sin")]:
        view.on_set("loop iteration", iteration)
        view.on_open(titles().index("Cond"))
        assert op in titles()
        walk()
        view.on_fold()
    view.on_fold()
    assert "Scan" in titles() and not view.scene["can_fold"]
    view.close()


def test_a_plot_of_loops_has_their_values_and_slopes(backend):
    def root(a):
        return wb.while_loop(lambda x: abs(x * x - a) > 1e-5 * a, lambda x: (x + a / x) / 2, a)

    a = np.linspace(0.5, 9, 20)
    rows = Sampler(BenchFunction(root, ("a",), {}), backend, 2)({}, a)
    np.testing.assert_allclose(rows[:2], [a**0.5, 0.5 * a**-0.5], rtol=1e-3)
    np.testing.assert_allclose(rows[2], -0.25 * a**-1.5, rtol=2e-2)


def with_own_rule(f, slope):
    ruled = wb.custom_jvp(f)
    ruled.defjvps(lambda dx, y, x: dx * slope(x))
    return ruled


def twice(x):
    return 2 * x


def naive_softplus(x):
    return wb.log(1 + wb.exp(x))


doubled = with_own_rule(twice, lambda x: 2)


def after_a_rule(x):
    return wb.log(1 + wb.exp(doubled(x)))


@pytest.mark.parametrize(
    ("f", "slope", "advice"),
    [
        (after_a_rule, 2, "Here u is the result of twice."),
        (with_own_rule(naive_softplus, wb.sigmoid), 1, "Use wb.softplus(x) in place of"),
        (lambda x: wb.fori_loop(0, 2, lambda _, y: after_a_rule(y), x), 4, "Use wb.softplus(u)"),
    ],
)
def test_a_fix_gives_no_code_or_advice_that_would_drop_a_rule(f, slope, advice):
    d = wb.diagnose(f, 100.0)
    assert wb.grad(d.fix.function)(100.0) == slope
    assert d.fix.code is None
    assert advice in d.remedy
    assert "stop_gradient" not in d.remedy


def test_a_fix_keeps_a_stop_gradient_that_the_user_wrote():
    def f(x):
        y = doubled(x)
        return y + wb.log(1 + wb.exp(wb.stop_gradient(x)))

    assert "Use wb.softplus(wb.stop_gradient(x))" in wb.diagnose(f, 100.0).remedy


def test_the_gradient_of_a_while_loop_has_no_expression():
    slope = wb.grad(lambda x: wb.while_loop(lambda y: y < 200, lambda y: y * x, x))
    assert python.results(wb.trace(slope, 3.0)) is None
