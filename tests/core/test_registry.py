import numpy as np
import pytest

import workbench as wb
from workbench.core import registry

X = np.array([-2.0, 0.5, 3.0], np.float32)


def define_softsign():
    return wb.define_op(
        "Softsign",
        cpu=lambda x: x / (1 + abs(x)),
        glsl="return x / (1.0 + abs(x));",
        grad=lambda dy, x: dy / (1 + abs(x)) ** 2,
    )


def test_the_four_model_entries():
    assert wb.get_kernel("Reciprocal", "cpu").kernel_func(np.float32([4])) == 0.25
    assert wb.get_kernel("Square", "glsl-fragment").kernel_func.op_snippet == "return x * x;"
    equal = wb.get_kernel("Equal", "cpu").kernel_func(np.array([[1], [2]]), np.array([1, 2]))
    assert equal.dtype == bool
    assert equal.tolist() == [[True, False], [False, True]]
    config = wb.get_gradient("Cos")
    slope = config.grad_func(wb.asarray(2.0), wb.asarray([1, 2]))["x"]()
    assert slope.dtype == np.float32
    np.testing.assert_allclose(slope, -2 * np.sin([1, 2]), rtol=1e-6)


def test_a_defined_op_works_in_formulas_grad_jit_and_shaders(backend):
    softsign = define_softsign()
    np.testing.assert_allclose(softsign(X), X / (1 + abs(X)), rtol=1e-6)
    slope = wb.jit(wb.derivative("a softsign(x)"))(X, a=2.0)
    np.testing.assert_allclose(slope, 2 / (1 + abs(X)) ** 2, rtol=1e-6)
    assert float(wb.grad(wb.grad(softsign))(1.0)) == pytest.approx(-0.25)
    assert "x / (1.0 + abs(x))" in wb.shader_source("softsign(x)")[0]


def test_a_binary_op_gets_its_broadcast_undone(backend):
    gap = wb.define_op(
        "Gap",
        cpu=lambda a, b: (a - b) ** 2,
        glsl="float d = a - b;\nreturn d * d;",
        grad=lambda dy, a, b: (2 * dy * (a - b), 2 * dy * (b - a)),
    )
    a, b = X[:, None], np.float32([1, 2])
    da, db = wb.grad(lambda a, b: wb.sum(gap(a, b)), argnums=(0, 1))(a, b)
    np.testing.assert_allclose(da, 2 * (a - b).sum(1, keepdims=True))
    np.testing.assert_allclose(db, 2 * (b - a).sum(0))


def test_registering_again_reaches_a_jitted_function(backend):
    f = wb.jit(wb.value_and_grad(wb.square))
    assert [float(each) for each in (*f(3.0), *f(3.0))] == [9, 6, 9, 6]
    wb.register_kernel(wb.KernelConfig("Square", "cpu", wb.cpu.unary_kernel_func(lambda x: -x)))
    wb.register_kernel(wb.KernelConfig("Square", "glsl", wb.glsl.unary_kernel_func("return -x;")))
    wb.register_gradient(wb.GradConfig("Square", grad_func=lambda dy: {"x": lambda: -dy}))
    assert [float(each) for each in f(3.0)] == [-3, -1]


def test_only_the_needed_thunks_are_called():
    called = []

    def grad_func(dy, a, b, y):
        return {
            "a": lambda: called.append("a") or dy * b,
            "b": lambda: called.append("b") or dy * a,
        }

    saved = {"inputs_to_save": ["a", "b"], "outputs_to_save": [True]}
    wb.register_gradient(wb.GradConfig("Multiply", grad_func=grad_func, **saved))
    assert float(wb.grad(lambda x: 3.0 * x)(2.0)) == 3
    assert called == ["b"]


def test_a_declared_op_takes_attributes_and_any_number_of_inputs():
    def infer(*xs, axis):
        return (*xs[0].shape[:axis], *xs[0].shape[axis + 1 :]), xs[0].dtype

    def grad_func(dy, xs, *, axis):
        spread = wb.broadcast_to(wb.expand_dims(dy, axis=axis), xs[0].shape)
        return {"xs": [lambda: spread] * len(xs)}

    wb.register_op(wb.OpConfig("Total", ["*xs"], infer=infer))
    wb.register_kernel(wb.KernelConfig("Total", "cpu", lambda *xs, axis: sum(xs).sum(axis)))
    wb.register_gradient(wb.GradConfig("Total", grad_func=grad_func, inputs_to_save=["xs"]))
    slope = wb.jit(wb.vmap(wb.grad(lambda x: wb.apply("Total", x, x * x, X, axis=0))))
    np.testing.assert_allclose(slope(np.stack([X, -X])), 1 + 2 * np.stack([X, -X]))


def test_a_glsl_op_never_falls_back_to_the_cpu(glsl_kernels):
    cpu_only = wb.define_op("CpuOnly", cpu=np.sin)
    for f in (cpu_only, wb.jit(cpu_only)):
        with pytest.raises(wb.BackendError, match="CpuOnly has no glsl kernel"):
            f(X)


def test_defining_again_replaces_the_whole_op_and_a_mistake_replaces_nothing():
    softsign = define_softsign()
    with pytest.raises(ValueError, match="function's body"):
        wb.define_op("Softsign", cpu=np.cos, glsl="cos(x)")
    assert float(softsign(1.0)) == 0.5
    wb.define_op("Softsign", cpu=np.cos)
    assert wb.get_kernel("Softsign", "glsl") is None
    with pytest.raises(LookupError, match="Softsign has no gradient config"):
        wb.grad(softsign)(1.0)


def test_observers_hear_of_a_definition_once():
    class Listener:
        heard = 0

        def hear(self):
            self.heard += 1

    listener = Listener()
    registry.observe(listener.hear)
    define_softsign()
    assert listener.heard == 1


def test_faulty_entries_are_named():
    with pytest.raises(LookupError, match="Did you mean 'Cos'"):
        wb.apply("cos", 1.0)
    with pytest.raises(ValueError, match="no input 'y' to save"):
        wb.register_gradient(wb.GradConfig("Cos", grad_func=dict, inputs_to_save=["y"]))
    with pytest.raises(wb.ShapeError, match=r"Short has a cpu kernel that gave shape \(1,\)"):
        wb.define_op("Short", cpu=lambda x: x[:1])(X)
    wb.register_gradient(wb.GradConfig("Cos", grad_func=lambda dy: {"x": dy}))
    with pytest.raises(TypeError, match="Cos has a gradient config that must return"):
        wb.grad(wb.cos)(1.0)
