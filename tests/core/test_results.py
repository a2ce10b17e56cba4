"""A user's op with several results, through every transform and backend."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import workbench as wb
from workbench.core import registry
from workbench.transforms.steps import backprop

X = np.array([0.5, -1.5, 2.0], np.float32)


def split(x):
    return wb.apply("Parts", x, scale=2.0)


def split_in_jax(x):
    return jnp.sin(2 * x), x > 0, jnp.sum(x * x)


def using(parts, xp):
    def f(x):
        waves, positive, squares = parts(x)
        return xp.sum(xp.where(positive, waves, 3 * waves)) * squares

    return f


@pytest.fixture
def calls():
    made = []

    def on_cpu(x, *, scale):
        made.append(x)
        return np.sin(scale * x), x > 0, np.sum(x * x)

    def on_glsl(x, *, scale):
        total = f"float s = 0.0; for (int k = 0; k < {x.size}; k++) s += x(k) * x(k); return s;"
        return (
            wb.glsl.Pass(f"return wb_sin({scale} * x(i));", x.shape, x.dtype, {"x": x}),
            wb.glsl.Pass("return x(i) > 0.0;", x.shape, "bool", {"x": x}),
            wb.glsl.Pass(total, (), x.dtype, {"x": x}, loops=x.size),
        )

    def gradient(dy, x, *, scale):
        waves, positive, squares = dy
        assert positive is None
        terms = [] if waves is None else [waves * scale * wb.cos(scale * x)]
        terms += [] if squares is None else [2 * squares * x]
        return {"x": lambda: sum(terms)}

    def infer(x, *, scale):
        return (x.shape, x.dtype), (x.shape, bool), ((), x.dtype)

    with registry.sandbox():
        names = ["waves", "positive", "squares"]
        wb.register_op(wb.OpConfig("Parts", ["x"], results=names, infer=infer))
        wb.register_kernel(wb.KernelConfig("Parts", "cpu", on_cpu))
        wb.register_kernel(wb.KernelConfig("Parts", "glsl", on_glsl))
        wb.register_gradient(wb.GradConfig("Parts", inputs_to_save=["x"], grad_func=gradient))
        yield made


TRANSFORMS = {
    "plain": lambda lib, f: f,
    "grad": lambda lib, f: lib.grad(f),
    "hessian": lambda lib, f: lib.hessian(f),
    "jvp": lambda lib, f: lambda x: lib.jvp(f, (x,), (x + 1,))[1],
    "vmap": lambda lib, f: lambda x: lib.vmap(lib.grad(f))(x[:, None] * x),
}


@pytest.mark.parametrize(
    "device", ["cpu", "exact", pytest.param("glsl", marks=pytest.mark.gl), "llvm"]
)
@pytest.mark.parametrize("name", TRANSFORMS)
def test_transforms_agree_with_jax(calls, name, device):
    expected = TRANSFORMS[name](jax, using(split_in_jax, jnp))(X)
    f = TRANSFORMS[name](wb, using(split, wb))
    for run in (f, wb.jit(f)):
        got = run(wb.asarray(X, device=device))
        assert got.device == device
        np.testing.assert_allclose(got.numpy(), expected, rtol=2e-5)


def test_the_kernel_runs_once_for_all_results(calls):
    f = using(split, wb)
    for run in (f, wb.grad(f), wb.jit(wb.value_and_grad(f)), wb.trace(f, X).evaluate):
        calls.clear()
        run(X)
        assert len(calls) == 1


def test_results_are_scheduled_among_large_fused_work(calls):
    def f(x):
        waves, _, squares = split(x + 1)
        return wb.cos(wb.sum(wb.exp(x * squares * 1e-7)) * 1e-5) + waves

    x = np.linspace(0, 1, 1 << 18, dtype=np.float32)
    np.testing.assert_array_equal(wb.jit(f)(x).numpy(), f(x).numpy())


def test_each_node_is_one_array(calls):
    graph = wb.trace(lambda x: split(x)[1:], X)
    found = [(node.op, node.result, node.shape, node.dtype) for node in graph.nodes[1:]]
    assert found == [("Parts", 1, (3,), bool), ("Parts", 2, (), np.float32)]


def test_each_result_that_a_gradient_reaches_has_a_step(calls):
    steps = backprop(wb.trace(using(split, wb), X)).steps
    own = [(s.node.result, s.dxs[0] is not None) for s in steps if s.node.op == "Parts"]
    assert own == [(0, False), (2, True)]


def test_a_kernel_that_gives_too_few_results_is_named(calls):
    wb.register_kernel(wb.KernelConfig("Parts", "cpu", lambda x, scale: (x, x)))
    with pytest.raises(TypeError, match=r"Parts has the results .* a cpu kernel that gave 2 items"):
        split(X)


def test_the_tools_take_it(calls):
    f = using(split, wb)
    assert "Parts" in wb.check_grad(f, X, order=2).kernels
    assert wb.compare(f, X, backends="cpu").agrees("cpu")
    assert wb.diagnose(f, X * 1e20).kernel == "Parts"
    view = wb.widgets.GraphView(f, X)
    for step in range(view.scene["last"]):
        view.step = step
        assert not view.error
    view.close()
