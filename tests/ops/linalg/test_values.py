"""The factorisations and solves against NumPy and SciPy, on each backend that has them."""

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose, assert_array_equal

import workbench as wb
from tests.ops.linalg.cases import CALLS, NUMPY, ON_CPU, ON_SHADERS, OURS, matrix, positive
from workbench.core import limits

la = wb.linalg
SINGULAR = np.float32([[1, 2], [2, 4]])


def assert_close(ours, theirs, tolerance):
    for got, wanted in zip(wb.tree_leaves(ours), wb.tree_leaves(theirs), strict=True):
        assert got.shape == np.shape(wanted)
        assert_allclose(got.numpy(), wanted, rtol=0, atol=tolerance * np.abs(wanted).max(initial=0))


@pytest.fixture(params=["cpu", "exact", "glsl-compute", "glsl-fragment", "llvm"])
def anywhere(request):
    with wb.use_backend(request.param):
        yield request.param


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize("device", ["cpu", "exact"])
@pytest.mark.parametrize("name", CALLS)
def test_values(name, device, dtype):
    x = matrix(dtype=dtype)
    ours = CALLS[name](OURS, wb.asarray(x, device=device))
    assert {np.finfo(y.dtype).bits for y in wb.tree_leaves(ours)} == {np.finfo(dtype).bits}
    wide = x.astype(np.promote_types(dtype, "float64"))
    assert_close(ours, CALLS[name](NUMPY, wide), 200 * np.finfo(dtype).eps)


@pytest.mark.parametrize("name", ON_SHADERS)
def test_values_on_shaders(name, glsl_kernels):
    x = matrix(dtype=np.float32)
    ours = wb.jit(lambda x: CALLS[name](OURS, x))(x)
    assert {y.device for y in wb.tree_leaves(ours)} == {glsl_kernels}
    assert_close(ours, CALLS[name](NUMPY, x.astype(np.float64)), 1e-5)


def test_larger_stacks(backend):
    a = matrix(1, np.float32, (3, 37, 37))
    b, gram = matrix(2, np.float32, (2, 1, 37, 37))[..., :5], a @ a.mT + np.eye(37, dtype="f4")
    assert_close(la.solve(a, b), np.linalg.solve(a, b), 1e-4)
    assert_close(la.solve(a[0], b), np.linalg.solve(a[0], b), 1e-4)
    assert_close(la.cholesky(gram), np.linalg.cholesky(gram), 1e-5)
    assert_close(la.solve_triangular(gram, b), np.linalg.solve(np.triu(gram), b), 1e-5)
    assert_close(tuple(la.slogdet(a)), tuple(np.linalg.slogdet(a)), 1e-6)
    assert_allclose(la.det(a).numpy(), np.linalg.det(a), rtol=1e-4)


@pytest.mark.parametrize("rows", [2, 6])  # fewer and more matrices than each has rows
@pytest.mark.parametrize("name", CALLS)
def test_vmap_is_a_loop(name, rows):
    xs = matrix(3, shape=(rows, 4, 4))
    looped = zip(*(wb.tree_leaves(CALLS[name](NUMPY, x)) for x in xs), strict=True)
    assert_close(wb.vmap(lambda x: CALLS[name](OURS, x))(xs), [*map(np.stack, looped)], 1e-11)


def test_right_sides_under_vmap_share_one_factorisation():
    a, bs = matrix(), matrix(1, shape=(7, 4, 4))[:, 0]
    solve = wb.vmap(la.solve, in_axes=(None, 0))
    assert_close(solve(a, bs), np.linalg.solve(a, bs.T).T, 1e-13)
    (node,) = [node for node in wb.trace(solve, a, bs).nodes if node.op == "Solve"]
    assert node.inputs[0].shape == (4, 4)


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("orders", ["CC", "CF", "FC", "FF"])
def test_a_triangular_solve_reads_one_triangle_in_any_layout(orders, lower):
    a, b = matrix(), matrix(1)[:, :3]
    wanted = scipy.linalg.solve_triangular(a, b, lower=lower)
    a = np.where(np.tri(4) == lower, a, np.nan)
    np.fill_diagonal(a, matrix().diagonal())
    pairs = zip((a, b), orders, strict=True)
    given = [wb.asarray(x) if order == "C" else wb.asarray(x.T.copy()).T for x, order in pairs]
    assert_close(la.solve_triangular(*given, lower=lower), wanted, 1e-13)


def test_vectors_have_numpys_signs():
    x = matrix()
    assert_close(tuple(la.eigh(positive(x))), tuple(np.linalg.eigh(positive(x))), 1e-13)
    assert_close(tuple(la.svd(x[:2])), tuple(np.linalg.svd(x[:2])), 1e-13)
    assert_close(tuple(la.eig(x)), tuple(np.linalg.eig(x)), 1e-13)
    assert la.eigvals(np.eye(2)).dtype == wb.complex128


def test_rank_and_tolerances():
    x = np.diag([1, 1e-3, 1e-9])
    assert [la.matrix_rank(x).item(), la.matrix_rank(x.astype("f4")).item()] == [3, 2]
    assert la.matrix_rank(np.stack([x, x]), rtol=[1e-2, 1e-4]).tolist() == [1, 2]
    assert_close(la.pinv(x, rtol=0.01), np.diag([1.0, 0, 0]), 0)
    assert_close(la.lstsq(x, np.ones(3), 1e-6), np.linalg.lstsq(x, np.ones(3), 1e-6), 1e-15)


def test_a_bad_matrix_gives_nan_and_spares_the_rest_of_its_stack(anywhere):
    stack, b = np.stack([SINGULAR, np.eye(2, dtype="f4")]), np.float32([1, 1])
    results = [la.inv(stack), la.cholesky(stack), la.solve(stack, b)]
    results += [la.cholesky(stack - 2 * SINGULAR * np.float32([[[1]], [[0]]]))]
    results += [la.solve_triangular(stack * np.float32([[[0, 1]], [[1, 1]]]), b)]
    for bad, good in (y.numpy() for y in results):
        assert np.isnan(bad).all()
        assert_array_equal(good, b if good.ndim == 1 else np.eye(2))
    assert la.det(stack).tolist() == [0, 1]
    assert [y.tolist() for y in la.slogdet(stack)] == [[0, 1], [-np.inf, 0]]


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("f", [la.eigh, la.eig, la.svd, la.qr, la.pinv, la.cholesky])
def test_a_matrix_that_is_not_finite_gives_nan(f, bad):
    stack = np.stack([np.diag([1, bad, 2]), np.eye(3)])
    for y in wb.tree_leaves(f(stack)):
        assert np.isnan(y.numpy()[0]).all()
        assert np.isfinite(y.numpy()[1]).all()


def test_nan_is_not_passed_over_as_a_pivot(anywhere):
    x = np.float32([[0, 1], [np.nan, 1]])
    assert np.isnan(la.det(x).item())
    assert np.isnan(la.solve(x, [1.0, 1.0]).numpy()).any()


def test_only_the_whole_determinant_overflows(anywhere):
    assert_allclose(la.det(np.diag(np.float32([1e30, -1e30, 1e-30, 1e-20]))).item(), -1e10, 1e-6)
    assert la.det(np.diag(np.float32([1e30, -1e30]))).item() == -np.inf


@pytest.mark.parametrize("shape", [(0, 0), (0, 2, 2), (2, 0, 0), (1, 1)])
def test_the_smallest_shapes(shape, anywhere):
    x = np.full(shape, 4, np.float32)
    names = ["cholesky", "det", "inv", "slogdet"]
    for name in names if "glsl" in anywhere else [*names, "eigh", "eig", "svd", "qr", "pinv"]:
        assert_close(getattr(la, name)(x), getattr(np.linalg, name)(x), 1e-6)
    assert la.solve_triangular(x, x).shape == shape


def test_exact_solves_what_float64_cannot():
    whole = np.rint(scipy.linalg.hilbert(14) * 80313433200)  # the least common multiple of 1 to 27
    wanted = scipy.linalg.invhilbert(14, exact=True).astype(float) / 80313433200
    assert_allclose(la.inv(wb.asarray(whole, device="exact")).numpy(), wanted, rtol=3e-16)
    assert np.abs(la.inv(whole).numpy() / wanted - 1).max() > 0.01
    assert la.det(wb.asarray(np.arange(1.0, 10).reshape(3, 3) * 3, device="exact")).item() == 0


@pytest.mark.parametrize("name", ON_CPU)
def test_the_other_factorisations_say_that_they_need_cpu(name, stage):
    with pytest.raises(wb.BackendError, match="has no glsl kernel, so it needs the cpu backend"):
        CALLS[name](OURS, wb.asarray(matrix(dtype=np.float32)))
    assert la.det(wb.eye(2)).item() == 1


def test_shaders_state_their_largest_matrix(stage):
    with pytest.raises(wb.LimitError, match=r"cpu has no such limit.* the limit is 512"):
        la.cholesky(wb.eye(limits.GLSL_MATRIX_ROWS + 1))


@pytest.mark.parametrize(
    ("words", "call"),
    [
        ("Cholesky needs square", lambda x: la.cholesky(x)),
        ("Det needs square", lambda x: la.det(x[0])),
        ("Eigh needs square", lambda x: la.eigvalsh(x)),
        ("Inv needs square", lambda x: la.inv(x)),
        ("Lstsq cannot fit", lambda x: la.lstsq(x, x[0])),
        ("Qr needs a matrix", lambda x: la.qr(x[0])),
        ("Solve cannot solve", lambda x: la.solve(x[:, :2], x[0])),
        ("Solve cannot broadcast", lambda x: la.solve(wb.ones((2, 2, 2)), wb.ones((3, 2, 2)))),
        (r"Svd \(inside MatrixRank\) needs a matrix", lambda x: la.matrix_rank(x[0])),
        ("TriangularSolve cannot solve", lambda x: la.solve_triangular(x[:, :2], 1.0)),
    ],
)
def test_shape_mistakes_are_named(words, call):
    with pytest.raises(wb.ShapeError, match=rf"{words}(.|\n)*test_values.py"):
        call(wb.ones((2, 3)))
