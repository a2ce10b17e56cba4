"""The GLSL math library, on the real driver, against float64 NumPy and SciPy."""

import re
import shutil
import subprocess

import numpy as np
import pytest

import workbench as wb
from scripts import fit_coefficients
from tests.backend.glsl import math_cases as cases
from workbench.ops.elementwise import hyperbolic, special

LIBRARY = fit_coefficients.TARGET.parent
INT32 = np.iinfo(np.int32)
HOMES = {"relu": wb.nn, "sech2": hyperbolic}
HOMES |= dict.fromkeys(["gaussian", "normal_pdf", "normal_cdf"], special)


@pytest.fixture
def run(glsl_kernels):
    """Calls an op on one backend, from NumPy arrays to a NumPy array."""
    return lambda op, *args: op(*(wb.asarray(x, device=glsl_kernels) for x in args)).numpy()


@pytest.fixture(scope="module")
def x():
    return cases.unary_inputs(40_000)


@pytest.fixture(scope="module")
def pairs():
    return cases.binary_inputs(20_000)


@pytest.fixture(scope="module")
def integer_pairs():
    rng = np.random.default_rng(3)
    edges = [0, 1, -1, 2, -2, 3, 7, -7, 31, 32, 33, 511, 512, 513, INT32.max, -INT32.max, INT32.min]
    drawn = rng.integers(INT32.min, INT32.max, (2, 20_000)) >> rng.integers(0, 32, (2, 20_000))
    return np.hstack([np.reshape(np.meshgrid(edges, edges), (2, -1)), drawn]).astype(np.int32)


def assert_within(bound, got, want, *args):
    errors = cases.ulp_errors(got, want)
    i = errors.argmax()
    assert errors[i] <= bound, f"at {[a[i] for a in args]}: got {got[i]!r}, want {want[i]!r}"


@pytest.mark.parametrize("name", cases.UNARY)
def test_unary_function_over_all_magnitudes_and_edges(run, x, name):
    function, bound = cases.UNARY[name]
    op = getattr(HOMES.get(name, wb), name)
    assert_within(bound, run(op, x), cases.reference(function, x), x)


@pytest.mark.parametrize(
    ("name", "bound"), [("pow", 1), ("atan2", 2), ("hypot", 1.5), ("copysign", 0)]
)
def test_binary_function_over_all_magnitudes_and_edges(run, pairs, name, bound):
    want = cases.reference(getattr(np, name), *pairs)
    assert_within(bound, run(getattr(wb, name), *pairs), want, *pairs)


@pytest.mark.parametrize("name", ["remainder", "floor_divide", "nextafter"])
def test_matches_numpys_float32_result(run, pairs, name):
    with np.errstate(all="ignore"):
        want = getattr(np, name)(*pairs).astype(np.float64)
    assert_within(0, run(getattr(wb, name), *pairs), want, *pairs)


@pytest.mark.parametrize("name", ["minimum", "maximum"])
def test_extrema_keep_nan(run, pairs, name):
    # NumPy's choice between two zeros depends on the processor, so their signs are not compared.
    np.testing.assert_array_equal(run(getattr(wb, name), *pairs), getattr(np, name)(*pairs))


def test_logaddexp_is_relatively_accurate_except_where_it_cancels(run, pairs):
    got, want = run(wb.logaddexp, *pairs), cases.reference(np.logaddexp, *pairs)
    larger = np.maximum(*pairs)
    cancels = (larger > -2) & (larger < 0)
    assert_within(3, got[~cancels], want[~cancels], *(a[~cancels] for a in pairs))
    assert np.abs(got[cancels] - want[cancels]).max() < 2**-22


def test_pow_up_to_overflow(run):
    args = cases.power_inputs(20_000)
    assert_within(1, run(wb.pow, *args), cases.reference(np.power, *args), *args)


def test_representable_powers_are_exact(run):
    a, b = map(cases.floats, np.meshgrid(np.arange(-4096, 4097), np.arange(-20, 41)))
    want = cases.reference(np.power, a, b)
    exact = want == cases.floats(want)
    assert exact.sum() > 25_000
    np.testing.assert_array_equal(run(wb.pow, a[exact], b[exact]), want[exact])


@pytest.mark.parametrize(
    ("name", "inverse", "low", "high"),
    [
        ("log2", np.exp2, -126, 127),
        ("log10", lambda k: 10**k, -37, 38),
        ("cbrt", lambda k: k**3, -256, 256),
    ],
)
def test_whole_logarithms_and_roots_are_exact(run, name, inverse, low, high):
    whole = np.arange(low, high + 1.0)
    np.testing.assert_array_equal(run(getattr(wb, name), cases.floats(inverse(whole))), whole)


@pytest.mark.parametrize(
    "name", ["floor_divide", "remainder", "bitwise_left_shift", "bitwise_right_shift"]
)
def test_integer_function_is_exact(run, integer_pairs, name):
    with np.errstate(all="ignore"):
        want = getattr(np, name)(*integer_pairs)
    np.testing.assert_array_equal(run(getattr(wb, name), *integer_pairs), want)


def test_integer_powers_wrap_as_numpys_do(run, integer_pairs):
    base, exponent = integer_pairs[0], integer_pairs[1] & INT32.max
    np.testing.assert_array_equal(run(wb.pow, base, exponent), base**exponent)


def test_the_fitting_script_reproduces_the_coefficients():
    written = fit_coefficients.render(fit_coefficients.FITS, "fit_coefficients")
    assert written == fit_coefficients.TARGET.read_text(encoding="utf-8")


@pytest.mark.skipif(not shutil.which("glslangValidator"), reason="needs glslangValidator")
@pytest.mark.parametrize("version", ["300 es", "330"])
def test_the_whole_library_is_valid_in_older_dialects(version):
    text = "\n".join(path.read_text(encoding="utf-8") for path in LIBRARY.glob("*.glsl"))
    prototypes = "".join(f"{p};\n" for p in re.findall(r"^\w+ wb_\w+\(.*?\)", text, re.MULTILINE))
    header = f"#version {version}\n#define precise\nprecision highp float;\nprecision highp int;\n"
    result = subprocess.run(
        ["glslangValidator", "--stdin", "-S", "frag"],
        input=f"{header}{prototypes}{text}\nvoid main() {{}}\n",
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout
