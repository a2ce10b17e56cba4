"""float16 and bfloat16: every primitive, promotion as in JAX, and each tool in the dtype's ULP."""

import pickle
import subprocess
import sys

import jax.numpy as jnp
import numpy as np
import pytest

import workbench as wb
from tests.ops.primitives import BUILT_IN, ELEMENTWISE, STRUCTURAL
from workbench.formulas.render.python import definition

pytestmark = pytest.mark.parametrize("name", ["float16", "bfloat16"])
VALUES = [0, -0.0, 2e-4, -0.3, 0.5, 1, -1, 1.7, -2.5, 9, 300, 6e4, np.inf, -np.inf, np.nan]


def assert_within_one_ulp(got, want, dtype, what):
    with np.errstate(all="ignore"):
        if np.asarray(want).dtype.kind != "f":
            return np.testing.assert_array_equal(got, want, what)
        assert got.dtype == dtype, what
        info, rounded = jnp.finfo(dtype), np.asarray(want).astype(dtype).astype(float)
        np.testing.assert_allclose(
            got.numpy().astype(float),
            rounded,
            rtol=float(info.eps),
            atol=float(info.smallest_subnormal),
            err_msg=what,
        )


@pytest.mark.parametrize("device", ["cpu", "exact"])
def test_every_elementwise_op(name, device):
    dtype = getattr(wb, name)
    for op, case in ELEMENTWISE.items():
        if "f" in BUILT_IN[op].accepts.kinds and op not in ("NextAfter", "FloatBitsToInt"):
            count = len(BUILT_IN[op].inputs)
            args = [np.array(VALUES, dtype).reshape(-1, *[1] * axis) for axis in range(count)]
            with np.errstate(all="ignore"):
                want = case.reference(*(x.astype(float) for x in args))
            with wb.use_backend(device):
                assert_within_one_ulp(wb.apply(op, *args), want, dtype, op)
                jitted = wb.jit(lambda *xs, op=op: wb.apply(op, *xs))
                assert_within_one_ulp(jitted(*args), want, dtype, op)
    assert float(wb.nextafter(wb.ones((), dtype, device=device), 2)) == 1 + wb.finfo(dtype).eps


@pytest.mark.parametrize("device", ["cpu", "exact"])
def test_every_other_op(name, device):
    dtype, rng = getattr(wb, name), np.random.default_rng(0)
    for case in STRUCTURAL:
        if case.op != "Cast":
            args = [
                rng.normal(size=x).astype(dtype) if type(x) is tuple else x for x in case.inputs
            ]
            want = case.reference(*(x.astype(float) if x.dtype == dtype else x for x in args))
            with wb.use_backend(device):
                assert_within_one_ulp(wb.apply(case.op, *args, **case.attrs), want, dtype, case.op)


def test_long_sums_do_not_stall(name):
    x = wb.ones((1000, 2), name) * 3
    assert wb.sum(x, axis=0).tolist() == [float(np.array(3000, x.dtype))] * 2
    assert float(wb.grad(lambda a: wb.sum(a * x[:512]))(x[0, 0])) == 3072
    assert wb.argsort(wb.asarray([2, np.nan, -1], name)).tolist() == [2, 0, 1]


def test_promotion_is_that_of_jax(name):
    dtype = getattr(wb, name)
    for other in [wb.float16, wb.bfloat16, wb.float32, wb.int32, wb.bool, wb.complex64, 2.0, 2]:
        assert wb.result_type(dtype, other) == jnp.result_type(dtype, other), other
    assert (wb.asarray(jnp.ones(2, name)) * np.ones(2)).dtype == wb.float64


def test_exact_rounds_once(name):
    eps = wb.finfo(name).eps
    one = wb.ones((), name, device="exact")
    assert float(one + eps / 2 + 2.0**-40) == 1 + eps


def test_a_network_keeps_the_dtype(name):
    rng = np.random.default_rng(0)
    x, w = (rng.normal(size=s).astype(getattr(wb, name)) for s in [(2, 4, 4, 2), (2, 2, 2, 3)])

    def loss(w, x):
        maps = wb.nn.layer_norm(wb.nn.gelu(wb.nn.conv2d(x, w)))
        return wb.nn.cross_entropy(wb.mean(wb.nn.max_pool(maps, 2), axis=(1, 2)), np.int32([0, 2]))

    gradient, wide = wb.jit(wb.grad(loss))(w, x), wb.grad(loss)(w.astype(float), x.astype(float))
    assert gradient.dtype == w.dtype
    error = np.abs(gradient.numpy().astype(float) - wide.numpy()).max()
    assert error < 16 * wb.finfo(name).eps * np.abs(wide).max()
    assert wb.check_grad(loss, w, x).judged


def test_compare_measures_in_its_ulp(name):
    x = np.array([0.02, 1.0], getattr(wb, name))
    good, bad = (wb.compare(f, x, backends=["cpu", "glsl"]) for f in ("exp(x)", "1 - cos(x)"))
    assert 0 < good.max_ulp["cpu"] <= 0.5 and name in good.failures["glsl"]
    assert bad.outputs["cpu"].dtype == x.dtype
    assert (bad.culprit("cpu"), bad.rewrites[0].after < 2) == ("Sub", True)
    assert "cancel" in bad._repr_mimebundle_()["text/html"]
    namespace = {}
    exec(bad.test_case(), namespace)
    with pytest.raises(AssertionError):
        namespace["test_cpu_agrees_with_exact"]()


def test_diagnose_finds_its_overflow(name):
    dtype = getattr(wb, name)
    d = wb.diagnose(lambda x: wb.log(1 + wb.exp(x)), np.array([12, 100], dtype))
    assert (d.kernel, d.index) == ("Exp", (0,) if name == "float16" else (1,))
    assert f"overflows {name}" in d.explanation and "softplus" in d.remedy


def test_it_is_printed_and_pickled(name):
    x = wb.asarray([0.1, 3], name)
    assert pickle.loads(pickle.dumps(x)).tolist() == x.tolist()
    assert f"dtype={name}" in repr(x)
    namespace = {"wb": wb, "np": np}
    exec(definition(wb.trace(lambda y: wb.astype(y, name) * x + 0.3, 1.0)), namespace)
    assert namespace["f"](wb.asarray(2.0)).tolist() == (x * 2 + 0.3).tolist()


def test_ml_dtypes_loads_only_for_bfloat16(name):
    code = f"import sys, workbench as wb; wb.ones(1, wb.{name}); print('ml_dtypes' in sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert output.strip() == str(name == "bfloat16")
