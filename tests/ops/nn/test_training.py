"""Whole programs: SciPy's optimizers on our derivatives, and networks that learn the digits."""

import moderngl
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import workbench as wb

START = np.array([1.3, 0.7, 0.8, 1.9, 1.2])
BATCH = 64


def rosenbrock(x):
    return wb.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def test_the_derivatives_of_rosenbrock(backend):
    assert_allclose(wb.jit(wb.grad(rosenbrock))(START), optimize.rosen_der(START), rtol=1e-5)
    assert_allclose(wb.jit(wb.hessian(rosenbrock))(START), optimize.rosen_hess(START), rtol=1e-5)


@pytest.mark.parametrize("wrap", [wb.jit, lambda f: f], ids=["jit", "eager"])
@pytest.mark.parametrize(
    ("method", "second"),
    [
        *((method, None) for method in ["BFGS", "CG", "L-BFGS-B", "SLSQP", "TNC"]),
        *((method, "hess") for method in ["Newton-CG", "trust-exact", "trust-ncg", "trust-constr"]),
        ("trust-krylov", "hessp"),
    ],
)
def test_scipy_minimizes_rosenbrock(method, second, wrap):
    gradient = wb.grad(rosenbrock)
    curvature = {
        "hess": wb.hessian(rosenbrock),
        "hessp": lambda x, v: wb.jvp(gradient, (x,), (v,))[1],
    }
    options = {second: wrap(curvature[second])} if second else {}
    result = optimize.minimize(
        wrap(rosenbrock), START, method=method, jac=wrap(gradient), tol=1e-10, **options
    )
    assert_allclose(result.x, 1, atol=1e-5)


def mlp(weights, images):
    hidden = wb.nn.relu(wb.reshape(images, (-1, 64)) @ weights[0] + weights[1])
    return hidden @ weights[2] + weights[3]


def convnet(weights, images):
    maps = wb.nn.relu(wb.nn.conv2d(images, weights[0], padding="same") + weights[1])
    return wb.reshape(wb.nn.max_pool(maps, 2), (len(images), -1)) @ weights[2] + weights[3]


NETWORKS = {
    mlp: [(64, 32), (32,), (32, 10), (10,)],
    convnet: [(3, 3, 1, 8), (8,), (128, 10), (10,)],
}


def initial_weights(network):
    def draw(seed, shape):
        return wb.random.normal(seed, shape, std=np.sqrt(2 / np.prod(shape[:-1])))

    with wb.use_backend("cpu"):
        pairs = enumerate(NETWORKS[network])
        return [draw(n, shape) if len(shape) > 1 else wb.zeros(shape) for n, shape in pairs]


@pytest.fixture(scope="module")
def digits():
    data = load_digits()
    images = np.float32(data.images[..., None] / 16)
    return train_test_split(images, np.int32(data.target), test_size=0.25, random_state=0)


@pytest.fixture
def transfers(monkeypatch):
    """Every copy between host memory and the driver, by direction."""
    seen = []

    def watch(kind, name):
        original = getattr(kind, name)

        def watched(self, *args, **kwargs):
            if not (args and isinstance(args[0], moderngl.Buffer)):
                seen.append(name.removesuffix("_into"))
            return original(self, *args, **kwargs)

        monkeypatch.setattr(kind, name, watched)

    for kind in (moderngl.Buffer, moderngl.Texture):
        for name in ("read", "read_into", "write"):
            watch(kind, name)
    return seen


@pytest.mark.parametrize("device", ["cpu", pytest.param("glsl", marks=pytest.mark.gl), "llvm"])
@pytest.mark.parametrize("network", NETWORKS)
def test_a_network_learns_the_digits_without_leaving_the_device(network, device, digits, transfers):
    images, held_out, labels, answers = (wb.asarray(part, device=device) for part in digits)

    @wb.jit
    def step(weights, speeds, seed):
        rows = wb.random.integers(seed, 0, len(images), BATCH)
        slopes = wb.grad(lambda w: wb.nn.cross_entropy(network(w, images[rows]), labels[rows]))
        speeds = wb.tree_map(lambda v, g: 0.9 * v + g, speeds, slopes(weights))
        return wb.tree_map(lambda w, v: w - 0.08 * v, weights, speeds), speeds

    weights = [w.to_device(device) for w in initial_weights(network)]
    speeds = wb.tree_map(wb.zeros_like, weights)
    assert bool(transfers) == (device == "glsl")
    transfers.clear()
    for seed in range(400):
        weights, speeds = step(weights, speeds, seed)
    assert transfers == []
    assert {w.device for w in weights} == {device}

    score = wb.jit(lambda w: wb.mean(wb.argmax(network(w, held_out), axis=1) == answers))
    assert float(score(weights)) >= 0.95
    assert transfers == (["read"] if device == "glsl" else [])
