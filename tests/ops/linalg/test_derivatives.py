"""Derivatives of the factorisations and solves against JAX, to second order and in both modes."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import workbench as wb
from tests.ops.linalg.cases import CALLS, JAX, NUMPY, ON_SHADERS, OURS, matrix

la = wb.linalg


def loss_of(call, namespace):
    """A real loss that is not linear in any result."""

    def loss(x):
        total = 0
        for y in wb.tree_leaves(call(namespace, x)):
            weights = np.cos(1 + np.arange(y.size, dtype="f4")).reshape(y.shape)
            total = total + ((y + y * y / 8) * weights).real.sum()
        return total

    return loss


def two_orders(library, loss, x, direction):
    """The gradient, and its own derivative along a direction."""
    return library.jvp(library.grad(loss), (x,), (direction,))


@functools.cache
def by_jax(name, dtype):
    loss = loss_of(CALLS[name], JAX)
    with jax.enable_x64():
        quickly = {"xla_backend_optimization_level": 0, "xla_cpu_use_fusion_emitters": False}
        run = jax.jit(functools.partial(two_orders, jax, loss), compiler_options=quickly)
        return [*map(np.asarray, run(matrix(0, dtype), matrix(1, dtype)))]


def assert_close(got, wanted, tolerance):
    assert_allclose(np.asarray(got), wanted, rtol=0, atol=tolerance * np.abs(wanted).max())


def differences(loss, x, direction, step=1e-4):
    """The first and second derivatives along a line."""
    values = np.array([loss(x + n * step * direction) for n in range(-2, 3)])
    return values @ [1, -8, 0, 8, -1] / 12 / step, values @ [-1, 16, -30, 16, -1] / 12 / step**2


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("name", CALLS)
def test_both_modes_match_jax_to_second_order(name, dtype):
    loss, x, direction = loss_of(CALLS[name], OURS), matrix(0, dtype), matrix(1, dtype)
    gradient, curvature = by_jax(name, dtype)
    first, second = two_orders(wb, loss, x, direction)
    assert_close(first, gradient, 1e-10)
    assert_close(second, curvature, 1e-9)
    assert_close(wb.jvp(loss, (x,), (direction,))[1], np.sum(gradient * direction).real, 1e-10)
    reverse_twice = wb.grad(lambda x: wb.real(wb.sum(wb.grad(loss)(x) * direction)))
    assert_close(wb.jit(reverse_twice)(x), curvature, 1e-9)


@pytest.mark.parametrize("name", ["cholesky", "det", "slogdet", "solve", "solve_triangular T"])
def test_shaders_match_jax_to_second_order(name, glsl_kernels):
    run = wb.jit(functools.partial(two_orders, wb, loss_of(ON_SHADERS[name], OURS)))
    for got, wanted in zip(
        run(matrix(0, "f4"), matrix(1, "f4")), by_jax(name, "float64"), strict=True
    ):
        assert got.device == glsl_kernels
        assert_close(got, wanted, 1e-4)


# JAX has no derivative of these, or for a pseudoinverse that drops much, an approximate one.
BEYOND_JAX = {
    "eig": lambda la, x: tuple(la.eig(x)),
    "pinv that drops much": lambda la, x: la.pinv(x, rtol=0.5),
    "svd with one more vector": lambda la, x: abs(la.svd(x[:, :3]).U),
}


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("name", BEYOND_JAX)
def test_the_rest_match_differences_of_numpy(name, dtype):
    x, direction = matrix(0, dtype), matrix(1, dtype)
    found = two_orders(wb, loss_of(BEYOND_JAX[name], OURS), x, direction)
    wanted = differences(loss_of(BEYOND_JAX[name], NUMPY), x, direction)
    assert_allclose([np.sum(y.numpy() * direction).real for y in found], wanted, rtol=1e-5)


@pytest.mark.parametrize("name", ["cholesky", "det", "eigh", "pinv", "qr", "solve", "svd tall"])
def test_the_third_order_is_the_slope_of_the_second(name):
    loss, x, direction = loss_of(CALLS[name], OURS), matrix(0), matrix(1)

    def second(x):
        return wb.sum(two_orders(wb, loss, x, direction)[1] * direction)

    wanted = differences(lambda x: second(x).item(), x, direction)[0]
    assert_allclose(wb.jvp(second, (x,), (direction,))[1].item(), wanted, rtol=1e-6)


def test_gradients_pass_through_vmap_and_broadcasts():
    def loss(library, la, a, b):
        return (library.vmap(lambda b: la.solve(a, b))(b) ** 2).sum() + la.det(a).sum()

    a, b = matrix(0, shape=(2, 4, 4)), matrix(1, shape=(3, 1, 4, 4))
    with jax.enable_x64():
        wanted = jax.grad(loss, (2, 3))(jax, jnp.linalg, a, b)
    for got, each in zip(wb.grad(loss, (2, 3))(wb, la, a, b), wanted, strict=True):
        assert_close(got, np.asarray(each), 1e-11)


def factor(la, x):
    return la.cholesky(x)


def by_permutations(x):
    (a, b, c), (d, e, f), (g, h, i) = x
    return a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)


@pytest.mark.parametrize("device", ["cpu", "exact", "glsl-compute", "glsl-fragment", "llvm"])
@pytest.mark.parametrize(
    "x", [np.arange(1, 10), [0, 1, 0, 0, 0, 1, 0, 0, 0], [1] * 9, [0] * 9], ids=str
)
def test_a_singular_determinant_has_its_derivatives(x, device):
    x = np.float32(x).reshape(3, 3)
    for order in (wb.grad, wb.hessian):
        found = order(la.det)(wb.asarray(x, device=device))
        assert_allclose(found.numpy(), order(by_permutations)(x).numpy(), atol=1e-5)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_a_large_cholesky_to_second_order(dtype):
    x, direction = (matrix(seed, dtype, (70, 70)) for seed in range(2))
    x = x @ x.conj().T + np.eye(70)
    assert_close(la.cholesky(x), np.linalg.cholesky(x), 1e-13)
    assert np.isnan(la.cholesky(-x).numpy()).all()
    with jax.enable_x64():
        run = jax.jit(functools.partial(two_orders, jax, loss_of(factor, JAX)))
        wanted = [*map(np.asarray, run(x, direction))]
    for got, each in zip(two_orders(wb, loss_of(factor, OURS), x, direction), wanted, strict=True):
        assert_close(got, each, 1e-10)


def test_a_large_determinant_to_second_order():
    x, direction = matrix(0, shape=(40, 40)) / 4, matrix(1, shape=(40, 40))
    with jax.enable_x64():
        wanted = np.asarray(two_orders(jax, jnp.linalg.det, x, direction)[1])
    assert_close(two_orders(wb, la.det, x, direction)[1], wanted, 1e-10)


def test_repeated_values_harm_only_their_vectors():
    eye = np.eye(3)
    assert_allclose(wb.grad(lambda x: wb.sum(la.eigvalsh(x) ** 2))(eye).numpy(), 2 * eye)
    assert_allclose(wb.grad(lambda x: wb.sum(la.svd(x).S))(eye).numpy(), eye)
    assert_allclose(wb.grad(lambda x: wb.sum(la.pinv(x)))(eye).numpy(), -np.ones((3, 3)))
    assert np.isnan(wb.grad(lambda x: wb.sum(la.eigh(x).eigenvectors))(eye).numpy()).any()


def test_arbitrary_singular_vectors_have_no_gradient():
    with pytest.raises(ValueError, match="Pass full_matrices=False"):
        wb.grad(lambda x: wb.sum(la.svd(x).U))(matrix()[:, :2])


def test_a_gaussian_process_is_fitted_as_jax_fits_it():
    rng = np.random.default_rng(0)
    t = np.sort(rng.uniform(0, 10, 60))
    y = 2 * np.sin(t) + 0.3 * rng.normal(size=60)

    def loss(xp, la, logs):
        scale, length, noise = xp.exp(logs)
        kernel = scale**2 * xp.exp(-0.5 * ((t[:, None] - t) / length) ** 2) + noise**2 * np.eye(60)
        factor = la.cholesky(kernel)
        white = la.solve_triangular(factor, y, lower=True)
        return white @ white / 2 + xp.sum(xp.log(xp.diagonal(factor)))

    ours = wb.jit(wb.grad(functools.partial(loss, wb, OURS)))
    theirs = jax.jit(jax.grad(functools.partial(loss, jnp, JAX)))
    logs = np.zeros(3)
    with jax.enable_x64():
        for _ in range(400):
            gradient = ours(logs).numpy()
            assert_allclose(gradient, theirs(logs), rtol=1e-8, atol=1e-9)
            logs = logs - 0.015 * gradient
    assert np.abs(gradient).max() < 0.01
    assert np.exp(logs[2]) == pytest.approx(0.3, rel=0.2)
