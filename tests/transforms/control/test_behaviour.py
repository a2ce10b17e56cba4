"""What loops and rules promise beyond JAX's numbers: size, memory, masks, dtypes and errors."""

import tracemalloc
from functools import partial

import jax
import numpy as np
import pytest
import scipy.special

import workbench as wb
from tests.transforms.control.programs import JAX
from workbench.core import limits
from workbench.transforms.steps import backprop


def pendulum(m, steps, theta):
    def step(state, _):
        angle, speed = state
        speed = speed - 5 / steps * (theta[0] * m.sin(angle) + theta[1] * speed)
        return (angle + 5 / steps * speed, speed), angle

    return m.scan(step, (1.0, 0.0), length=steps)[1]


def test_an_ode_is_fitted_through_10000_steps_with_jaxs_gradients():
    true = np.float32([2.0, 0.3])
    seen = np.asarray(pendulum(JAX, 10_000, true))

    def residuals(m, theta):
        return (pendulum(m, 10_000, theta) - seen)[::500]

    def loss(m, theta):
        return m.sum(residuals(m, theta) ** 2)

    theta = np.float32([1.8, 0.4])
    wanted = jax.grad(partial(loss, JAX))(theta)
    np.testing.assert_allclose(wb.grad(partial(loss, wb))(theta).numpy(), wanted, rtol=1e-4)
    both = wb.jit(wb.jacobian(lambda theta: (residuals(wb, theta),) * 2, has_aux=True))
    for _ in range(3):  # Gauss and Newton's method
        slopes, errors = both(theta)
        theta = theta - np.linalg.lstsq(slopes.numpy(), errors.numpy())[0]
    np.testing.assert_allclose(theta, true, rtol=1e-3)


@pytest.mark.parametrize("transform", [lambda f: f, wb.grad, wb.hessian])
def test_the_graph_does_not_grow_with_the_steps(transform):
    def size(steps):
        f = transform(lambda theta: wb.sum(pendulum(wb, steps, theta)))
        return len(list(wb.trace(f, [2.0, 0.3]).all_nodes()))

    assert size(10) == size(10_000)


def random_program(m, seed, x):
    rng = np.random.default_rng(seed)

    def expression(depth, names):
        def part(*more):
            return expression(depth - 1, [*names, *more])

        def function():
            """Each trace of it must make the same choices."""
            own = int(rng.integers(1 << 30))

            def run(*more):
                nonlocal rng
                outer, rng = rng, np.random.default_rng(own)
                result = part(*more) + 0.5 * more[0]
                rng = outer
                return result

            return run

        if depth == 0:
            a, b = (names[n] for n in rng.integers(len(names), size=2))
            return m.sin(a * b + rng.uniform(-1, 1))
        kind, f, g, reverse = rng.integers(5), function(), function(), bool(rng.integers(2))
        if kind == 0:
            last, ys = m.scan(lambda c, row: (f(c, row), c * row), part(), x, reverse=reverse)
            return last + m.sum(ys * x)
        if kind == 1:
            return m.cond(part() > 0, f, g, names[-1])
        if kind == 2:
            start = (names[-1] ** 2 + 1, part())
            return m.while_loop(lambda c: c[0] < 3, lambda c: (c[0] * 1.7, f(c[1], c[0])), start)[1]
        return (
            m.checkpoint(f)(part())
            if kind == 3
            else m.fori_loop(0, 2, lambda i, c: f(c, x[i]), part())
        )

    return expression(2, list(x))


@pytest.mark.parametrize("seed", range(6))
def test_random_programs_agree_with_jax(seed):
    xs = np.random.default_rng(seed).uniform(-1, 1, (3, 2)).astype(np.float32)
    ours, theirs = (partial(random_program, m, seed) for m in (wb, JAX))
    values, slopes = jax.jit(jax.vmap(jax.value_and_grad(theirs)))(xs)
    close = partial(np.testing.assert_allclose, rtol=2e-4, atol=2e-5)
    close(wb.vmap(ours)(xs).numpy(), values)
    close(wb.jit(wb.vmap(wb.grad(ours)))(xs).numpy(), slopes)
    close(wb.grad(lambda xs: wb.sum(wb.vmap(ours)(xs)))(xs).numpy(), slopes)
    close(wb.jvp(ours, (xs[0],), (xs[1],))[1].numpy(), slopes[0] @ xs[1])


@pytest.mark.parametrize("device", ["cpu", "exact"])
def test_a_while_loop_has_derivatives_of_high_order(device):
    def f(x):  # x**5, near 2
        return wb.while_loop(lambda y: y < 20, lambda y: y * x, 1.0)

    x = wb.asarray(2.0, device=device)
    assert [wb.jit(wb.derivative(f, order))(x).item() for order in (1, 2, 3)] == [80, 160, 240]


def test_a_while_loop_stops_at_its_limit_and_the_next_call_works(monkeypatch):
    monkeypatch.setattr(limits, "WHILE_STEPS", 50)
    count = wb.jit(wb.grad(lambda x, n: wb.fori_loop(0, n, lambda _, y: y + x, 0.0)))
    with pytest.raises(wb.LimitError, match="still true after 50 steps"):
        count(1.0, 51)
    assert [count(1.0, n).item() for n in (50, 33, 32, 1, 0)] == [50, 33, 32, 1, 0]


def test_what_is_not_taken_adds_nothing_to_a_gradient():
    def roots(x):
        return wb.fori_loop(0, 3, lambda _, y: wb.sqrt(y) * x, x)

    assert wb.grad(lambda x: wb.where(x > 0, roots(x), 2 * x))(-1.0) == 2
    assert wb.grad(lambda x: wb.cond(x > 0, lambda y: y, lambda y: x, wb.sqrt(x)))(-1.0) == 1
    # The last step's carry is the root of 0, and nothing uses it.
    steps = wb.grad(lambda x: wb.sum(wb.scan(lambda y, _: (wb.sqrt(y - 1), y), x, length=2)[1]))
    assert steps(2.0) == 1.5

    def total(w):
        def row(x):
            return wb.cond(x[0] > 0, lambda: wb.sqrt(x) @ w, lambda: 0.0)

        return wb.sum(wb.vmap(row)([[4.0, 9.0], [-1.0, -1.0]]))

    assert wb.grad(total)([1.0, 1.0]).tolist() == [2, 3]


def test_bodies_that_differ_in_a_constants_bits_are_kept_apart():
    def f(x):
        tables = [np.zeros(2000, np.float32), np.eye(1, 2000, 1000, np.float32)[0]]
        sums = [wb.fori_loop(0, 1, lambda _, y, t=t: y + wb.sum(t), x) for t in tables]
        return *sums, *(wb.fori_loop(0, 1, lambda _, y, z=z: 1 / (y * z), x) for z in (0.0, -0.0))

    assert [y.item() for y in wb.jit(f)(1.0)] == [1, 2, np.inf, -np.inf]


def test_python_numbers_take_the_dtype_of_the_body_and_keep_their_digits():
    xs = np.ones(3)
    (total, step), _ = wb.scan(lambda c, x: ((c[0] + c[1] * x, c[1]), None), (0, 0.1), xs)
    assert (total.dtype, total.item(), step.item()) == (np.float64, 0.1 + 0.1 + 0.1, 0.1)
    assert wb.scan(lambda c, x: (c + x, None), 0.0, xs.astype("f2"))[0].dtype == np.float16
    assert wb.cond(False, lambda: xs[0], lambda: 0.1).item() == 0.1


@pytest.mark.parametrize(
    "device", ["cpu", "exact", pytest.param("glsl", marks=pytest.mark.gl), "llvm"]
)
def test_no_steps_no_carry_and_a_closure_on_another_backend(device):
    x = wb.asarray([2.0, 3.0], device=device)
    empty = wb.value_and_grad(lambda x: wb.sum(wb.scan(lambda c, _: (c * x, c), x, length=0)[0]))
    assert wb.tree_map(lambda y: y.tolist(), empty(x)) == (5, [1, 1])
    _, ys = wb.scan(lambda _, row: (None, row * x), None, np.array([1.0, 2.0]))
    assert (ys.device, ys.tolist()) == (device, [[2, 3], [4, 6]])


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: wb.scan(lambda c, x: c + x, 0.0, [1.0]), TypeError, "must return a pair"),
        (lambda: wb.scan(lambda c, x: (c, x), 0.0), ValueError, "needs xs, or else a length"),
        (lambda: wb.scan(lambda c, x: (c, x), 0.0, [1.0], 2), wb.ShapeError, "one length"),
        (lambda: wb.scan(lambda c, x: (c + x, x), 0.0, np.eye(2)), wb.ShapeError, "c went in as"),
        (lambda: wb.fori_loop(0, 2, lambda i, c: c / 2, np.int32(4)), wb.DTypeError, "int32"),
        (lambda: wb.fori_loop(0, 2.5, lambda i, c: c, 1.0), wb.DTypeError, "two integers"),
        (lambda: wb.while_loop(lambda c: True, lambda c: c[0], (1, 2)), TypeError, "nested"),
        (lambda: wb.while_loop(lambda c: c > 0, wb.sin, np.ones(2)), wb.ShapeError, "one value"),
        (lambda: wb.cond(True, lambda: (1, 2), lambda: 1), TypeError, "same way"),
        (lambda: wb.cond(True, lambda: wb.ones(2), lambda: 1.0), wb.ShapeError, "same shapes"),
        (lambda: wb.fori_loop(0, 2, lambda i, c: c if c else -c, 1.0), wb.TracerError, "wb.cond"),
        (lambda: wb.custom_vjp(wb.sin)(1.0), TypeError, "has no rule yet"),
    ],
)
def test_a_mistake_is_named_at_the_users_line(call, error, words):
    with pytest.raises(error, match=rf"(?s){words}.*test_behaviour\.py"):
        call()


@pytest.mark.parametrize("wrap", [lambda f: f, wb.jit], ids=["eager", "jit"])
def test_a_checkpoint_saves_memory(wrap):
    def block(x):
        for _ in range(8):
            x = wb.sin(wb.cumulative_sum(x) * 1e-4)
        return x

    def peak(block):
        def f(x):
            for _ in range(8):
                x = block(x)
            return wb.sum(x)

        x = wb.ones(50_000)
        tracemalloc.start()
        gradient = wrap(wb.grad(f))(x).numpy()
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used, gradient

    (plain, wanted), (saved, got) = peak(block), peak(wb.checkpoint(block))
    np.testing.assert_array_equal(got, wanted)
    assert saved < plain / 2


def test_a_custom_function_may_call_scipy_and_use_if():
    @wb.custom_vjp
    def bessel(x):
        return scipy.special.j0(np.asarray(x)) if x > 0 else 1.0

    bessel.defvjp(lambda x: (bessel(x), np.asarray(x)), lambda x, dy: (-scipy.special.j1(x) * dy,))
    assert wb.grad(bessel)(2.0).item() == pytest.approx(-scipy.special.j1(2.0))
    assert wb.check_grad(bessel, 2.0).kernels == ("bessel",)
    d = wb.diagnose(bessel, 2.0)
    assert d.ok and "gradient was not checked" in repr(d)


def test_a_clip_of_the_gradient_acts_at_each_step():
    def f(m, w):
        clip = m.custom_vjp(lambda x: x)
        clip.defvjp(lambda x: (x, None), lambda _, dy: (m.where(dy > 1, 1.0, dy),))
        return m.fori_loop(0, 3, lambda _, total: total + 5 * clip(w), 0.0)

    assert wb.grad(partial(f, wb))(1.0).item() == jax.grad(partial(f, JAX))(1.0) == 3


def test_a_rule_may_close_over_a_loops_values_to_second_order():
    def f(x, custom):
        def step(y, a):
            g = wb.custom_jvp(lambda y: wb.sin(a * y))
            g.defjvp(lambda y, dy: (g(y[0]), a * wb.cos(a * y[0]) * dy[0] + 0 * g(y[0])))
            return (g if custom else g.fun)(y), None

        return wb.scan(step, x, wb.stack([x, 2.0]))[0]

    got, wanted = (wb.hessian(f)(0.7, custom).item() for custom in (True, False))
    assert got == pytest.approx(wanted, rel=1e-5)


def test_a_scope_is_kept_through_every_transform():
    @wb.named_scope("attn")
    def layer(x):
        return wb.fori_loop(0, 2, lambda _, y: wb.sin(y), x)

    def f(x):
        with wb.named_scope("blocks.3"):
            y = wb.checkpoint(layer)(x)
        return wb.exp(y)

    graphs = [wb.trace(wb.vmap(wb.hessian(f)), [1.0]), backprop(wb.trace(f, 1.0)).graph]
    scopes = {(n.op, n.origin.scope) for graph in graphs for n in graph.all_nodes()}
    assert {pair for pair in scopes if pair[0] in ("Sin", "Cos", "Exp")} == {
        *(("Sin", "blocks.3.attn"), ("Cos", "blocks.3.attn"), ("Exp", ""))
    }


def test_jit_stacks_only_the_rows_that_are_read():
    def f(x):
        last, (_, firsts, _) = wb.scan(lambda c, _: (c + 1, (c, c[0], -c)), x, length=1000)
        return last, firsts

    x = np.zeros(10_000, np.float32)
    tracemalloc.start()
    try:
        last, firsts = wb.jit(f)(x)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (last.numpy() == 1000).all()
    assert firsts.tolist() == [*range(1000)]
    assert peak < 250 * x.nbytes
