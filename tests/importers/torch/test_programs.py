"""Imported programs give PyTorch's values and gradients."""

import numpy as np
import pytest
import torch

import workbench as wb
from tests.importers.torch.programs import DATA_DEPENDENT, PROGRAMS, WITH_OPAQUE_OPS
from workbench.importers.torch.arrays import as_tree

ALL = PROGRAMS | DATA_DEPENDENT | WITH_OPAQUE_OPS


def weights_like(y):
    return np.cos(np.arange(np.prod(y.shape, dtype=int), dtype=np.float32)).reshape(y.shape)


def by_torch(f, args, parameters):
    """The results, and the gradient of a weighted sum of them in the floats and the parameters."""
    leaves = [x.clone().requires_grad_(x.is_floating_point()) for x in args]
    outputs = wb.tree_leaves(as_tree(f(*(x.clone() for x in leaves))))
    sum((y * torch.tensor(weights_like(y))).sum() for y in outputs).backward()
    variables = [*(x for x in leaves if x.requires_grad), *parameters]
    return [y.detach() for y in outputs], [x.grad for x in variables]


def by_workbench(g, args, transform):
    floats = {n: wb.asarray(x) for n, x in enumerate(args) if x.is_floating_point()}

    def loss(floats, parameters, others):
        given = [floats.get(n, x) for n, x in enumerate(others)]
        outputs = wb.tree_leaves(g(*given, parameters=parameters))
        return sum(wb.sum(y * weights_like(y)) for y in outputs), outputs

    run = transform(wb.grad(loss, (0, 1), has_aux=True))
    (in_floats, in_parameters), outputs = run(floats, g.parameters, [*map(wb.asarray, args)])
    return outputs, [*in_floats.values(), *(in_parameters[name] for name in g.parameters)]


def assert_matches(name, transform=lambda f: f):
    f, *args = ALL[name]()
    g = wb.from_torch(f)
    outputs, gradients = by_workbench(g, args, transform)
    parameters = [g.held(name)[1] for name in g.parameters]
    expected_outputs, expected_gradients = by_torch(f, args, parameters)
    pairs = zip([*outputs, *gradients], [*expected_outputs, *expected_gradients], strict=True)
    for got, expected in pairs:
        assert got.shape == expected.shape
        np.testing.assert_allclose(got.numpy(), expected.numpy(), rtol=2e-4, atol=2e-5)


@pytest.mark.parametrize("name", ALL)
def test_values_and_gradients(name):
    assert_matches(name)


@pytest.mark.parametrize("name", PROGRAMS | WITH_OPAQUE_OPS)
def test_under_jit(name):
    assert_matches(name, wb.jit)


@pytest.mark.parametrize("name", PROGRAMS)
def test_every_op_is_ours(name):
    f, *args = PROGRAMS[name]()
    assert [x.attrs["call"].name for x in wb.trace(f, *args).nodes if x.op == "Opaque"] == []


@pytest.mark.gl
@pytest.mark.parametrize("name", ["mlp", "cross_entropy", "gru", "views_written_in_place"])
def test_on_shaders(name):
    with wb.use_backend("glsl"):
        assert_matches(name, wb.jit)


@pytest.mark.parametrize("f", [torch.fft.fft, lambda x: torch.exp(x * 1j)])
def test_complex_results_join_our_own_ops(f):
    x = torch.randn(4, requires_grad=True)
    (f(x) ** 2 * (1 + 2j)).real.sum().backward()
    g = wb.from_torch(f)
    got = wb.grad(lambda x: wb.sum(wb.real(g(x) ** 2 * (1 + 2j))))(wb.asarray(x.detach()))
    np.testing.assert_allclose(got.numpy(), x.grad, rtol=2e-4, atol=2e-5)


def test_the_gradient_in_complex_numbers_is_the_conjugate_of_pytorchs():
    z = torch.randn(3, dtype=torch.complex64, requires_grad=True)
    g = wb.from_torch(lambda z: (z.exp() * z).imag.sum())
    g.function(z).backward()
    got = wb.grad(g)(wb.asarray(z.detach()))
    np.testing.assert_allclose(got.numpy(), z.grad.numpy().conj(), rtol=2e-4)
    assert not any("disagree" in note for note in wb.diagnose(g, z.detach()).notes)


@pytest.mark.parametrize("reduce", [torch.any, torch.all])
def test_any_and_all_over_no_axes(reduce):
    x = torch.tensor([1.0, -1.0])
    assert wb.from_torch(lambda x: reduce(x > 0, dim=()))(x).tolist() == [True, False]


def test_a_complex_number_as_the_argument():
    np.testing.assert_allclose(wb.from_torch(torch.exp)(1j), np.exp(1j), rtol=1e-6)


@pytest.mark.gl
def test_the_gradient_through_a_spectrum_on_shaders():
    f = wb.from_torch(lambda x: torch.fft.irfft(torch.fft.rfft(x)).square().sum())
    x = wb.asarray([1.0, 2.0, 3.0, 4.0], device="glsl")
    np.testing.assert_allclose(wb.grad(f)(x), [2, 4, 6, 8], rtol=1e-5)


@pytest.mark.parametrize("f", [torch.fmod, lambda a, b: torch.div(a, b, rounding_mode="trunc")])
def test_division_of_and_by_the_lowest_integer(f):
    a, b = torch.tensor([[-128, -128, 5, -7], [3, -3, -128, 2]], dtype=torch.int8)
    assert wb.from_torch(f)(a, b).tolist() == f(a, b).tolist()


@pytest.mark.parametrize("f", [lambda x: x * -1, lambda x: x + 300, lambda x: x > -1])
def test_a_python_integer_that_does_not_fit_the_dtype(f):
    x = torch.tensor([0, 200, 255], dtype=torch.uint8)
    assert wb.from_torch(f)(x).tolist() == f(x).tolist()


@pytest.mark.parametrize("f", [torch.sign, torch.sgn, lambda x: torch.xlogy(torch.zeros(5), x)])
def test_where_pytorch_gives_0_for_nan_or_infinity(f):
    x = torch.tensor([np.nan, np.inf, -np.inf, 0.0, -2.0])
    np.testing.assert_array_equal(wb.from_torch(f)(x), f(x))
