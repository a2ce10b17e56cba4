import inspect
import math
import pickle
import subprocess
import sys

import numpy as np
import pytest

import workbench as wb
from workbench.core import registry
from workbench.formulas import FormulaError, as_function, formula, functions


@pytest.mark.parametrize(
    ("argument", "dtype"),
    [
        (3, "float32"),
        ([3, 3], "float32"),
        (np.array([3]), "float32"),
        (np.array([[3.0]]), "float64"),
        (np.float32(3), "float32"),
    ],
)
@pytest.mark.parametrize(
    ("text", "expected"), [("x^-1", 1 / 3), ("x", 3), ("a/3", 1 / 3), ("2", 2)]
)
def test_result_has_the_shape_and_float_dtype_of_the_variables(argument, dtype, text, expected):
    result = formula(text)(argument)
    assert (result.shape, result.dtype) == (np.shape(argument), dtype)
    np.testing.assert_allclose(result.numpy(), expected, rtol=np.finfo(dtype).eps)


def test_variables_and_parameters_broadcast():
    assert formula("f(x, y) = x")(np.ones(3), np.ones((2, 1))).shape == (2, 3)
    assert formula("a")(np.ones(3), a=[[1], [2]]).tolist() == [[1, 1, 1], [2, 2, 2]]


def test_constants_keep_full_precision_in_float64():
    result = formula("sqrt(2) + pi/3 + 0.1a")(np.zeros(1), a=0.7)
    assert result.item() == math.sqrt(2) + math.pi / 3 + 0.1 * 0.7


def test_nodes_know_their_spans():
    text = "\ufeff(1/3) \u200bsin(x) + √2"
    graph = wb.trace(formula(text), 1.0)
    spans = {node.op: node.origin.source.code for node in graph.nodes if not node.is_leaf}
    assert spans == {
        "RealDiv": "1/3",
        "Sin": "sin(x)",
        "Multiply": "(1/3) \u200bsin(x)",
        "Sqrt": "√2",
        "Add": text[1:],
    }


def test_unused_statements_do_not_run():
    with registry.sandbox():
        wb.register_kernel(
            wb.KernelConfig("Broken", "cpu", wb.cpu.unary_kernel_func(lambda x: 1 // 0))
        )
        assert float(formula("u = broken(x); 2x")(3)) == 6


@pytest.mark.parametrize(
    ("text", "at", "slope"),
    [
        ("x^3", -2.0, 12),
        ("x^-2", -1.0, 2),
        ("x > 0 ? sqrt(x) : x", -1.0, 1),
        ("cbrt(x)", -8.0, 1 / 12),
    ],
)
def test_gradient(text, at, slope):
    assert float(wb.grad(formula(text))(at)) == pytest.approx(slope, rel=1e-6)


def test_signature():
    assert str(inspect.signature(formula("b y + a x"))) == "(x, y, *, a=1.0, b=1.0)"
    f = formula(r"\lambda x + \mathrm{self}")
    assert str(inspect.signature(f)) == "(x, *, self=1.0, **others)"
    assert float(f(2, **{"lambda": 3, "self": 4})) == 10


@pytest.mark.parametrize(
    ("args", "kwargs", "message"),
    [
        ((), {}, "needs a value for x"),
        ((1, 2), {}, "by name"),
        ((1,), {"x": 1}, "two values"),
        ((1,), {"rat": 1}, "Did you mean rate"),
    ],
)
def test_bad_call(args, kwargs, message):
    with pytest.raises(TypeError, match=message):
        formula("rate x")(*args, **kwargs)


def test_pickles_after_use():
    f = formula("a x")
    f(1.0)
    copy = pickle.loads(pickle.dumps(f))
    assert copy == f and float(copy(2, a=3)) == 6


def test_new_op_is_usable_at_once_and_goes_with_its_registration():
    def register(name, func):
        wb.register_kernel(wb.KernelConfig(name, "cpu", wb.cpu.unary_kernel_func(func)))

    with pytest.raises(FormulaError):
        formula("triple(x)")
    secant = formula("sec(x)")
    assert float(secant(0)) == 1
    with registry.sandbox():
        register("Triple", lambda x: 3 * x)
        register("Sec", lambda x: x + 60)
        f = formula("triple(x) + Triple x")
        assert (float(f(1)), float(secant(0))) == (6, 60)
        assert ("triple", 1) in [(entry.name, entry.arity) for entry in functions()]
    with pytest.raises(FormulaError, match="no longer registered"):
        f(1)


def test_new_op_need_not_be_elementwise():
    with registry.sandbox():
        wb.register_op(wb.OpConfig("Backwards", ["x"], infer=lambda x: (x.shape, x.dtype)))
        wb.register_kernel(wb.KernelConfig("Backwards", "cpu", lambda x: x[::-1]))
        assert formula("sum backwards(x)")([1, 2], sum=10).tolist() == [20, 10]


def test_every_listed_function_runs():
    for function in functions():
        result = formula(f"{function.name}({', '.join(['x'] * function.arity)})")([0.5, 2.0])
        assert (result.shape, result.dtype) == ((2,), "float32"), function
        assert function.description


def test_as_function():
    assert as_function("x^2") == formula("x^2")
    assert as_function(math.sin) is math.sin
    with pytest.raises(TypeError, match="not its result"):
        as_function(np.ones(3))
    with pytest.raises(TypeError, match="string"):
        formula(3)


def test_lark_loads_on_first_use():
    code = "import sys, workbench.formulas; sys.exit('lark' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
