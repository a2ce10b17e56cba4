"""compare judges the dtype that the user runs, and its headline claims only what it judged."""

import jax.numpy as jnp
import numpy as np
import pytest

import workbench as wb

H = np.float16


def on_cpu(f, *args, **kwargs):
    return wb.compare(f, *args, backends=["cpu"], **kwargs)


@pytest.mark.parametrize("x", [H([12]), H(12), wb.asarray(H([12])), jnp.asarray(H([12]))])
def test_float16_is_judged_as_float16(x):
    assert np.isinf(on_cpu(wb.exp, x).outputs["cpu"]).all()
    c = on_cpu("log(exp(a x))", x, a=1.0)
    assert c.outputs["cpu"].dtype == H and c.outputs["exact"] == 12
    assert c.culprit("cpu") == "Exp" and "too large for float16" in repr(c)


def test_float16_inside_the_function():
    weights = H([12])
    assert on_cpu(lambda x: wb.log(wb.exp(weights)) + x, 1.0).culprit("cpu") == "Exp"
    assert on_cpu(lambda x: wb.log(wb.exp(wb.astype(x, H))), 12.0).culprit("cpu") == "Exp"


def test_a_small_float16_that_is_lost_is_an_error_with_a_rewrite_and_a_test():
    x = H([0.005, 0.007])
    c = on_cpu("1 - cos(x)", x)
    assert c.culprit("cpu") == "Sub" and c.scores["cpu"].flushed == 0
    assert on_cpu(c.rewrites[0].formula, x).agrees("cpu")
    exec(c.test_case(), scope := {})
    with pytest.raises(AssertionError):
        scope["test_cpu_agrees_with_exact"]()


@pytest.mark.gl
def test_shaders_say_that_they_lack_float16():
    c = wb.compare(wb.sin, H([1, 2]), backends=["cpu", "glsl"])
    assert c.backends == ("cpu",) and "float16" in c.failures["glsl"]
    assert c.headline() == ("glsl did not run. cpu is within 16 ULP of exact.", True)


@pytest.mark.gl
def test_asking_after_a_kernel_that_does_not_compile_gives_the_compilers_message():
    op = wb.define_op("Twice", cpu=lambda x: 2 * x, glsl="return 2.0 * x")
    c = wb.compare(op, [1.0], backends=["cpu", "glsl"])
    for ask in (c.max_ulp.__getitem__, c.outputs.__getitem__, c.agrees, c.culprit):
        with pytest.raises(wb.BackendError, match=r"^glsl did not run: .*Twice does not compile"):
            ask("glsl")
    assert c.max_ulp == {"cpu": 0} and c.outputs.get("glsl") is None
    with pytest.raises(KeyError, match=r"^llvm was not among"):
        c.max_ulp["llvm"]


def test_every_change_of_dtype_is_reported():
    wide = np.array([1.0, 2.0])
    assert "rounded to float32" in on_cpu(wb.sin, wide).notes[0]
    assert "rounded to float32" in on_cpu(lambda x: x * wide, 1.0).notes[0]
    assert "widened to int32" in on_cpu(lambda x: x + x, np.uint8([200])).notes[0]
    assert on_cpu(wb.sin, np.float32(wide)).notes == on_cpu(wb.sin, [0.1]).notes == []


@pytest.mark.gl
def test_a_shader_that_does_not_compile_gets_no_all_clear():
    op = wb.define_op("Typo", cpu=np.sin, glsl="return sine(x);")
    text, alarming = wb.compare(op, [1.0], backends=["cpu", "glsl"]).headline()
    assert alarming and text.startswith("glsl did not run.")


def test_nothing_judged_is_no_all_clear():
    c = on_cpu("floor(sqrt(x)^2)", 2.0)
    assert c.headline() == ("Nothing was judged: exact is undecided everywhere.", True)
    assert not c.agrees("cpu") and c.culprit("cpu") is None
    assert "the points that were judged" in on_cpu("floor(sqrt(x)^2)", [2.0, 2.5]).headline().text
    assert on_cpu(wb.sin, np.zeros(0)).headline().text.startswith("Nothing was judged")


def test_a_backend_that_gave_only_nan_is_not_shown_as_0_ulp_off():
    report = repr(wb.compare("exp(x) / exp(x)", [100.0, 200.0], backends=["cpu"]))
    (row,) = (line for line in report.splitlines() if line.startswith("cpu  "))
    assert row.split()[:2] == ["cpu", "2"]
