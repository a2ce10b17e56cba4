"""wb.special: values against SciPy on each backend, and derivatives against mpmath."""

import itertools
import subprocess
import sys

import mpmath as mp
import numpy as np
import pytest
from scipy import special

import workbench as wb
from scripts import accuracy, special_accuracy, special_fits
from tests.ops.primitives import SPECIAL

ANY, POSITIVE = [-6.3, -0.7, 0.2, 1.3, 4.6, 31.5], [0.03, 0.7, 1.3, 4.6, 31.5]
CHANCES = [1e-9, 0.1, 0.5, 0.7, 0.999]


def _erfcx(x):
    return mp.exp(x * x) * mp.erfc(x)


def _betainc(a, b, x):
    return mp.betainc(a, b, 0, x, regularized=True)


def _scaled(function, order, sign):
    return lambda x: function(order, x) * mp.exp(sign * abs(x))


GAMMAS = [(0.05, 0.4), (0.6, 1e-4), (1, 1), (2.5, 1.2), (3, 30), (40, 44), (300, 250)]
BETAS = [(0.05, 0.3, 0.2), (2, 3, 0.5), (0.5, 400, 0.004), (60, 0.5, 0.99), (30, 50, 0.2)]
# Name: mpmath's function, and points.
ORACLES = {
    "gamma": (mp.gamma, ANY),
    "gammaln": (lambda x: mp.log(abs(mp.gamma(x))), [*ANY, 1, 2, 1e6]),
    "loggamma": (mp.loggamma, POSITIVE),
    "digamma": (mp.digamma, [*ANY, 1e6]),
    "betaln": (lambda a, b: mp.log(abs(mp.beta(a, b))), [(2, 2), (12, 12), (0.5, 1e3), (-0.5, 3)]),
    "beta": (mp.beta, [(2, 2), (11, 0.3), (-0.5, 3), (-1.5, 20.25)]),
    "erfcx": (_erfcx, [-3.3, 0, 0.7, 3.9, 4.1, 1e4]),
    "erfinv": (mp.erfinv, [-0.999, 0, 0.3, 0.9]),
    "erfcinv": (lambda y: mp.erfinv(1 - y), [*CHANCES, 1, 1.9]),
    "ndtr": (mp.ncdf, [-6.3, 0.2, 4.6]),
    "log_ndtr": (lambda x: mp.log(mp.ncdf(x)), [-1e4, -40, -3, 0, 0.4, 6]),
    "ndtri": (lambda p: mp.sqrt(2) * mp.erfinv(2 * p - 1), CHANCES),
    "logit": (lambda p: mp.log(p / (1 - p)), CHANCES),
    "log_expit": (lambda x: -mp.log1p(mp.exp(-x)), ANY),
    "xlogy": (lambda x, y: x * mp.log(y), [(0, 2), (3, 0.5)]),
    "xlog1py": (lambda x, y: x * mp.log1p(y), [(0, 2), (3, 1e-9)]),
    "sinc": (mp.sincpi, [*ANY, 0, 1e-5]),
    "j0": (mp.j0, [*ANY, 0, 1e-5]),
    "j1": (mp.j1, [*ANY, 0, 1e-5]),
    "y0": (lambda x: mp.bessely(0, x), [0.03, 4.6]),
    "y1": (lambda x: mp.bessely(1, x), [0.03, 4.6]),
    "i0": (lambda x: mp.besseli(0, x), [*ANY, 0]),
    "i1": (lambda x: mp.besseli(1, x), [*ANY, 0]),
    "i0e": (_scaled(mp.besseli, 0, -1), [*ANY, -1e5]),
    "i1e": (_scaled(mp.besseli, 1, -1), [*ANY, -1e5]),
    "k0": (lambda x: mp.besselk(0, x), [0.03, 1.3]),
    "k1": (lambda x: mp.besselk(1, x), [0.03, 1.3]),
    "k0e": (_scaled(mp.besselk, 0, 1), [0.7, 4.6, 1e3]),
    "k1e": (_scaled(mp.besselk, 1, 1), [0.7, 4.6, 1e3]),
    "gammainc": (lambda a, x: mp.gammainc(a, 0, x, regularized=True), GAMMAS),
    "gammaincc": (lambda a, x: 1 - mp.gammainc(a, 0, x, regularized=True), GAMMAS),
    "betainc": (_betainc, BETAS),
    "betaincc": (lambda a, b, x: 1 - _betainc(a, b, x), BETAS),
}
EDGES = [0.0, -0.0, np.inf, -np.inf, np.nan, 1, -1, 0.5, -0.5, 2, -2, 2.5, -2.5, 7, 200.5, -200.5]
INCOMPLETE = [name for name in ORACLES if name.startswith(("gammainc", "betainc"))]
UNARY = [name for name, (_, points) in ORACLES.items() if np.ndim(points) == 1] + ["gammasgn"]
# SciPy gives NaN or -inf at these, where the limit is plain.
LIMITS = {("i0", np.inf): np.inf, ("i0", -np.inf): np.inf, ("gammaln", -np.inf): np.inf}
LIMITS |= {("i1", np.inf): np.inf, ("i1", -np.inf): -np.inf}


def columns(name, dtype):
    points = ORACLES[name][1]
    return list(np.float32(points).reshape(len(points), -1).T.astype(dtype))


def derivatives(f, *xs):
    """The value, and every first and second partial derivative, by how often in each argument."""
    found = {(): f}
    for order in (1, 2):
        for key in itertools.combinations_with_replacement(range(len(xs)), order):
            found[key] = wb.derivative(found[key[:-1]], argnum=key[-1])
    return {tuple(map(key.count, range(len(xs)))): g(*xs) for key, g in found.items()}


def by_mpmath(oracle, xs, orders):
    with mp.workdps(50):
        points = [[mp.mpf(float(v)) for v in point] for point in zip(*xs, strict=True)]
        return [float(mp.diff(oracle, p, orders, h=mp.mpf(2) ** -80)) for p in points]


@pytest.mark.parametrize("name", ORACLES)
def test_derivatives_to_second_order(name):
    xs = columns(name, np.float64)
    for orders, got in derivatives(getattr(wb.special, name), *xs).items():
        want = by_mpmath(ORACLES[name][0], xs, orders)
        np.testing.assert_allclose(got.numpy(), want, 1e-9, 1e-25, err_msg=str(orders))


@pytest.mark.parametrize("device", ["cpu", pytest.param("glsl", marks=pytest.mark.gl), "llvm"])
@pytest.mark.parametrize("name", [n for n in ORACLES if n not in ("beta", "gammaincc", "betaincc")])
def test_derivatives_in_float32(name, device):
    """Against those in float64, which the test above holds to mpmath."""
    f = getattr(wb.special, name)
    with wb.use_backend(device):
        found = wb.jit(lambda *xs: derivatives(f, *xs))(*columns(name, np.float32))
    with wb.use_backend("cpu"):
        wanted = derivatives(f, *columns(name, np.float64))
    for orders, got in found.items():
        tolerance = 2e-3 if sum(orders) == 2 else 2e-4
        want = wanted[orders].numpy()
        np.testing.assert_allclose(got.numpy(), want, tolerance, 1e-30, err_msg=str(orders))


@pytest.mark.parametrize("name", ["sinc", "j0", "j1", "i1"])
def test_high_derivatives_at_a_removable_singularity(name):
    for order in range(3, 6):
        got = wb.derivative(getattr(wb.special, name), order=order)(np.zeros(1))
        want = by_mpmath(ORACLES[name][0], [[0]], (order,))
        np.testing.assert_allclose(got.numpy(), want, 1e-12, 1e-25)


@pytest.mark.parametrize("name", ORACLES)
def test_exact(name):
    xs = columns(name, np.float64)
    with wb.use_backend("exact"):
        got = getattr(wb.special, name)(*xs).numpy()
        is_primitive = len(wb.trace(getattr(wb.special, name), *xs).nodes) <= len(xs) + 1
    want = by_mpmath(ORACLES[name][0], xs, (0,) * len(xs))
    np.testing.assert_allclose(got, want, 0 if is_primitive else 1e-14)


def assert_edges(rtol, atol):
    x = np.float32(EDGES)
    for name in UNARY:
        with np.errstate(all="ignore"):
            values = getattr(special, name)(x.astype(float))
            want = np.float32([LIMITS.get((name, v), y) for v, y in zip(x, values, strict=True)])
        got = getattr(wb.special, name)(x).numpy()
        np.testing.assert_allclose(got, want, rtol, atol, err_msg=name)
    few = np.float32([0, np.inf, np.nan, -1, 0.5, 1, 3])
    for name in INCOMPLETE:
        grid = np.meshgrid(*[few] * len(ORACLES[name][1][0]))
        want = getattr(special, name)(*(x.astype(float) for x in grid))
        got = getattr(wb.special, name)(*grid).numpy()
        np.testing.assert_allclose(got, want, rtol, atol, err_msg=name)
    n, x = np.meshgrid(np.float32([0, 1, 2, 3, 6]), x[x != -np.inf])
    got = wb.special.polygamma(n, x).numpy()
    np.testing.assert_allclose(got, special.polygamma(n.astype(int), x.astype(float)), 1e-5, 1e-3)
    assert np.isnan(wb.special.polygamma([-1, 0.5, np.nan], 2.0).numpy()).all()


def test_edges_are_scipys(backend):
    assert_edges(2e-5, 1e-15)


def test_edges_are_scipys_on_exact():
    with wb.use_backend("exact"):
        assert_edges(2e-7, 1e-15)


@pytest.mark.parametrize("case", special_accuracy.CASES, ids=lambda case: case.name)
def test_values_and_slopes_are_within_their_bounds(case, backend):
    assert special_accuracy.violations(case, special_accuracy.errors(case, backend, 2**11)) == []


def test_the_page_has_a_row_for_every_case():
    rows = "\n".join(accuracy.read_section(accuracy.PAGE, "special functions"))
    assert [case.name for case in special_accuracy.CASES if f"| `{case.name}` |" not in rows] == []


def test_the_fitting_script_reproduces_the_coefficients():
    written = special_fits.render(special_fits.FITS, "special_fits")
    assert written == special_fits.TARGET.read_text(encoding="utf-8")


def test_every_op_is_reached_by_these_tests():
    reached = set()
    for name in ORACLES:
        xs = columns(name, np.float64)
        slope = wb.derivative(getattr(wb.special, name), argnum=len(xs) - 1)
        reached |= {
            n.op for f in (getattr(wb.special, name), slope) for n in wb.trace(f, *xs).nodes
        }
    assert reached >= SPECIAL


@pytest.mark.parametrize("device", ["cpu", "exact"])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_half_precision(dtype, device):
    dtype = getattr(wb, dtype)
    info = wb.finfo(dtype)
    for name in ORACLES:
        f, xs = getattr(wb.special, name), [x[1:3] for x in columns(name, float)]
        xs = [x.astype(dtype) for x in xs]
        with wb.use_backend(device):
            got = f(*xs)
            slope = wb.derivative(f, argnum=len(xs) - 1)(*xs)
        assert got.dtype == slope.dtype == dtype, name
        want = getattr(special, name)(*(x.astype(float) for x in xs)).astype(dtype)
        tolerance = float(info.eps), float(info.smallest_normal)
        np.testing.assert_allclose(
            np.float64(got.numpy()), np.float64(want), *tolerance, err_msg=name
        )


def test_huge_parameters_take_no_more_steps(backend):
    a = np.float32([1e4, 1e6, 1e10])
    x = a + np.sqrt(a)
    want = special.gammainc(a.astype(float), x.astype(float))
    np.testing.assert_allclose(wb.special.gammainc(a, x).numpy(), want, 1e-5)
    want = special.betaincc(0.5, a.astype(float), (2 / a).astype(float))
    np.testing.assert_allclose(wb.special.betaincc(0.5, a, 2 / a).numpy(), want, 1e-4)


def test_tiny_parameters(backend):
    a, x = np.meshgrid(np.float32([1e-30, 1e-8, 1e-2]), np.float32([1e-37, 1e-3, 0.6]))
    wide = a.astype(float), x.astype(float)
    np.testing.assert_allclose(wb.special.gammaincc(a, x), special.gammaincc(*wide), atol=1e-5)
    want = special.betainc(wide[0], *wide)
    np.testing.assert_allclose(wb.special.betainc(a, a, x), want, atol=1e-5)


def test_exact_takes_large_parameters():
    a, x = np.array([150, 1e5, 1e5, 1e5]), np.array([280, 99_000, 1e5, 103_000])
    with wb.use_backend("exact"):
        for name in ("gammainc", "gammaincc"):
            got = getattr(wb.special, name)(a, x).numpy()
            np.testing.assert_allclose(got, getattr(special, name)(a, x), 1e-11)
        got = wb.special.betainc(a, x, 0.5).numpy()
    np.testing.assert_allclose(got, special.betainc(a, x, 0.5), 1e-11)


def test_small_factorials_are_whole(backend):
    n = np.arange(1, 15)
    np.testing.assert_array_equal(wb.special.gamma(n).numpy(), special.gamma(n))


def test_polygamma_has_no_derivative_in_its_order():
    assert float(wb.grad(lambda x: wb.special.polygamma(2, x))(1.0)) == pytest.approx(np.pi**4 / 15)
    with pytest.raises(TypeError, match="no derivative in its order"):
        wb.grad(wb.special.polygamma)(1.0, 2.0)


def test_xlogy_at_zero():
    assert wb.grad(wb.special.xlogy, argnums=(0, 1))(0.0, 0.0) == (0, 0)
    assert np.isnan(float(wb.special.xlogy(0.0, np.nan)))


def test_multigammaln():
    a = np.array([1.2, 9.5])
    np.testing.assert_allclose(wb.special.multigammaln(a, 3).numpy(), special.multigammaln(a, 3))
    assert np.isnan(wb.value_and_grad(lambda a: wb.special.multigammaln(a, 3))(0.7)).all()
    with pytest.raises(ValueError, match="whole dimension"):
        wb.special.multigammaln(a, 2.5)


@pytest.mark.parametrize("options", [{}, {"axis": 1, "keepdims": True}, {"axis": 0}])
def test_logsumexp_and_softmax_have_scipys_arguments(options):
    a, b = np.array([[900.0, 899, 2000], [-3, 1, 2]]), np.array([[1.0, -4, 0], [1, 2, 3]])
    got = wb.special.logsumexp(a, b=b, return_sign=True, **options)
    np.testing.assert_allclose(got, special.logsumexp(a, b=b, return_sign=True, **options))
    np.testing.assert_allclose(wb.special.logsumexp(a, **options), special.logsumexp(a, **options))
    for name in ("softmax", "log_softmax"):
        got, want = (getattr(m, name)(a / 100, options.get("axis")) for m in (wb.special, special))
        np.testing.assert_allclose(got, want, atol=1e-15)


@pytest.mark.parametrize("name", ORACLES)
def test_scipys_own_function_works_inside_a_transform(name):
    xs, theirs = columns(name, np.float64), getattr(special, name)
    got, want = (wb.derivative(f)(*xs) for f in (theirs, getattr(wb.special, name)))
    np.testing.assert_array_equal(got.numpy(), want.numpy())


def test_outside_a_transform_scipy_gives_its_own_array():
    assert type(special.gammaln(wb.ones(2))) is np.ndarray


def test_importing_workbench_leaves_scipy_alone():
    code = "import sys, workbench; workbench.special.gamma; print('scipy' in sys.modules)"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout == "False\n", result.stderr
