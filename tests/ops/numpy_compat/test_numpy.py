"""NumPy, SciPy and matplotlib, called on tensors."""

import warnings

import numpy as np
import pytest
import scipy.optimize
import scipy.special
from matplotlib.figure import Figure

import workbench as wb
from tests.ops.oracle import (
    assert_derivatives,
    assert_same,
    derivatives,
    differences,
    loss_of,
    parts,
    sample,
)
from workbench.ops.numpy_compat.functions import FUNCTIONS

GAPS = np.where(np.arange(12).reshape(3, 4) % 5 == 0, np.nan, 0)
KNOTS = np.array([-1.0, -0.25, 0.5, 1.0])

# Each runs on an array, then on a tensor, of shape (3, 4). Its name is the function it tests.
CALLS = {
    "all": lambda x: np.all(x > -1, 0, None, True),
    "amax": lambda x: np.amax(x),
    "amin": lambda x: np.amin(x, axis=0),
    "any": lambda x: (x > 1).any(axis=1),
    "append": lambda x: np.append(x, [1.0, 2.0]),
    "argmax": lambda x: x.argmax(1),
    "argmin": lambda x: np.argmin(x, keepdims=True),
    "argsort": lambda x: np.argsort(x, axis=None, kind="stable"),
    "argwhere": lambda x: np.argwhere(x > 0),
    "around": lambda x: np.around((x * 1000).astype(np.int32) // 5 * 5, -1),
    "array_split": lambda x: np.array_split(x, 3, axis=1),
    "astype": lambda x: np.astype(x * 3, np.int32),
    "atleast_1d": lambda x: np.atleast_1d(x[0, 0], x),
    "atleast_2d": lambda x: np.atleast_2d(x[0]),
    "atleast_3d": lambda x: np.atleast_3d(x[0], x, x[0, 0]),
    "average": lambda x: np.average(x, 0, x[:, 0] ** 2, returned=True),
    "bincount": lambda x: np.bincount([0, 2, 2], weights=x[:, 0], minlength=5),
    "broadcast_arrays": lambda x: np.broadcast_arrays(x[:, :1], x[0]),
    "broadcast_to": lambda x: np.broadcast_to(x, shape=(2, 3, 4)),
    "clip": lambda x: (np.clip(x, a_min=None, a_max=0.5), x.clip(min=-0.5), x.clip(0, 1)),
    "column_stack": lambda x: np.column_stack([x, x[:, 0]]),
    "concatenate": lambda x: (np.concatenate([x, np.ones((1, 4))]), np.concatenate([x, x], None)),
    "copy": lambda x: np.copy(x),
    "count_nonzero": lambda x: np.count_nonzero(x > 0, 1),
    "cross": lambda x: np.cross(x, x[:, 0], axisa=0, axisc=0),
    "cumprod": lambda x: x.cumprod(1),
    "cumsum": lambda x: x.cumsum(),
    "cumulative_prod": lambda x: np.cumulative_prod(x[0], include_initial=True),
    "cumulative_sum": lambda x: np.cumulative_sum(x, axis=1),
    "diag": lambda x: (np.diag(x, 1), np.diag(x[0], k=2)),
    "diagonal": lambda x: x.diagonal(offset=-1),
    "diff": lambda x: np.diff(x, 2, 0),
    "dot": lambda x: (np.dot(x, x.T), x.dot(x[0]), np.dot(2, x)),
    "dstack": lambda x: np.dstack([x, x]),
    "einsum": lambda x: np.einsum("ij,kj->ik", x, x, optimize=True),
    "einsum, by lists of axes": lambda x: np.einsum(x, [0, 1], x, [2, 1], [0, 2]),
    "empty_like": lambda x: np.empty_like(x, shape=(0, 2)),
    "expand_dims": lambda x: np.expand_dims(x, 1),
    "flatnonzero": lambda x: np.flatnonzero(x > 0),
    "flip": lambda x: np.flip(x),
    "fliplr": lambda x: np.fliplr(x),
    "flipud": lambda x: np.flipud(x),
    "full_like": lambda x: np.full_like(x, 2.5, shape=3),
    "hsplit": lambda x: np.hsplit(x, 2),
    "hstack": lambda x: np.hstack((x, x)),
    "imag": lambda x: np.imag(x),
    "inner": lambda x: np.inner(x, x),
    "interp": lambda x: np.interp(x, KNOTS, x[0], right=3),
    "isclose": lambda x: np.isclose(x + GAPS, x[0] + GAPS, atol=0.4, equal_nan=True),
    "isneginf": lambda x: np.isneginf(x * np.inf),
    "isposinf": lambda x: np.isposinf(x * np.inf),
    "kron": lambda x: np.kron(x, x[0]),
    "linspace": lambda x: np.linspace(x[0], 2, 3, False, axis=1),
    "matrix_transpose": lambda x: np.matrix_transpose(x),
    "max": lambda x: x.max(1, keepdims=True),
    "mean": lambda x: np.mean(x, 0, np.float64),
    "median": lambda x: (np.median(x), np.median(x, 0, keepdims=True)),
    "meshgrid": lambda x: np.meshgrid(x[0], x[:, 0], sparse=True),
    "min": lambda x: x.min(),
    "moveaxis": lambda x: np.moveaxis(x, source=0, destination=1),
    "nan_to_num": lambda x: np.nan_to_num(x + GAPS, nan=2),
    "nanmax": lambda x: np.nanmax(x + GAPS, 0),
    "nanmean": lambda x: np.nanmean(x + GAPS, 1),
    "nanmin": lambda x: np.nanmin(x + GAPS),
    "nanprod": lambda x: np.nanprod(x + GAPS, 0),
    "nansum": lambda x: np.nansum(x + GAPS),
    "nonzero": lambda x: (x > 0).nonzero(),
    "ones_like": lambda x: np.ones_like(x, dtype=bool),
    "outer": lambda x: np.outer(x, KNOTS),
    "pad": lambda x: (np.pad(x, 1, constant_values=2), np.pad(x, ((0, 1), (2, 0)), "reflect")),
    "polyval": lambda x: (np.polyval(x[0], x), np.polyval([1, 0.1, 2], x)),
    "prod": lambda x: x.prod(axis=0),
    "ptp": lambda x: np.ptp(x, 1),
    "ravel": lambda x: x.flatten(),
    "real": lambda x: np.real(x),
    "repeat": lambda x: x.repeat(2),
    "reshape": lambda x: (np.reshape(x, (2, -1)), x.reshape(6, 2, order="C")),
    "roll": lambda x: np.roll(x, 5),
    "round": lambda x: (x.round(1), round(x[0, 0], 2)),
    "searchsorted": lambda x: np.searchsorted(x[0], x, "right", np.argsort(x[0])),
    "select": lambda x: np.select([x > 1, x > 0], [x * x, -x], 0.5),
    "sinc": lambda x: np.sinc(x - x[0, 0]),
    "sort": lambda x: np.sort(x, 0),
    "split": lambda x: np.split(x, 2, 1),
    "squeeze": lambda x: x[:1].squeeze(),
    "stack": lambda x: np.stack([x, x], -1),
    "std": lambda x: (x.std(), np.std(x, 0, None, None, 1)),
    "sum": lambda x: np.sum(x, 1, keepdims=True),
    "swapaxes": lambda x: x.swapaxes(0, 1),
    "take": lambda x: x.take([0, 11]),
    "take_along_axis": lambda x: np.take_along_axis(x, np.argsort(x, 0), 0),
    "tensordot": lambda x: np.tensordot(x, x.T, 1),
    "tile": lambda x: np.tile(x, reps=2),
    "trace": lambda x: np.trace(x, 1) + x.trace(),
    "transpose": lambda x: np.transpose(x),
    "trapezoid": lambda x: (np.trapezoid(x, x[:, 0], axis=0), np.trapezoid(x, x**2, axis=0)),
    "tril": lambda x: np.tril(x, -1),
    "triu": lambda x: np.triu(x[0]),
    "unique": lambda x: np.unique(np.round(x) + GAPS, return_counts=True)[1],
    "unique_all": lambda x: np.unique_all(x).inverse_indices.max(),
    "unique_counts": lambda x: np.sort(np.unique_counts(x > 0).counts),
    "unique_inverse": lambda x: np.sort(np.unique_inverse(x).values),
    "unique_values": lambda x: np.sort(np.unique_values(x)),
    "unstack": lambda x: np.unstack(x),
    "var": lambda x: (x.var(ddof=2), np.var(x, axis=1, correction=1)),
    "vdot": lambda x: np.vdot(x, x.T),
    "vsplit": lambda x: np.vsplit(x, [1]),
    "vstack": lambda x: np.vstack([x, KNOTS]),
    "where": lambda x: (np.where(x > 0, x, 0.1), *np.where(x > 0)),
    "zeros_like": lambda x: np.zeros_like(x),
    "linalg.cross": lambda x: np.linalg.cross(x[:, :3], x[:, 1:]),
    "linalg.diagonal": lambda x: np.linalg.diagonal(x),
    "linalg.matmul": lambda x: np.linalg.matmul(x, x.T),
    "linalg.matrix_norm": lambda x: np.linalg.matrix_norm(x, ord=-np.inf, keepdims=True),
    "linalg.matrix_power": lambda x: [np.linalg.matrix_power(x[:, :3], n) for n in (0, 2)],
    "linalg.matrix_transpose": lambda x: np.linalg.matrix_transpose(x),
    "linalg.norm": lambda x: (np.linalg.norm(x), np.linalg.norm(x, 1), np.linalg.norm(x, 2, 1)),
    "linalg.outer": lambda x: np.linalg.outer(x[0], x[1]),
    "linalg.tensordot": lambda x: np.linalg.tensordot(x, x),
    "linalg.trace": lambda x: np.linalg.trace(x),
    "linalg.vecdot": lambda x: np.linalg.vecdot(x, x, axis=0),
    "linalg.vector_norm": lambda x: [
        np.linalg.vector_norm(x, axis=0, ord=p) for p in (0, 0.5, 1, -2, np.inf, -np.inf)
    ],
    "ufunc methods": lambda x: (
        *(np.add.reduce(x), np.maximum.reduce(x, None), np.logaddexp.reduce(x, 1, keepdims=True)),
        *(np.multiply.accumulate(x), np.subtract.outer(x[0], x), np.logical_or.reduce(x > 1)),
    ),
    "operators": lambda x: (
        KNOTS * x,
        KNOTS @ x.T,
        np.zeros(4) < x,
        np.float64(2) ** x,
        *divmod(x, 0.7),
        *divmod(7, x),
    ),
    "gufuncs": lambda x: (np.vecdot(x, x, axis=0), np.matmul(x, KNOTS)),
    "scipy": lambda x: [
        *(getattr(scipy.special, name)(x) for name in ("expit", "erf", "erfc", "ndtr")),
        *(scipy.special.log_expit(x), scipy.special.logit(abs(x) / 2)),
        *(scipy.special.xlogy(x, x * x), scipy.special.xlog1py(x, x * x)),
    ],
}


def test_every_function_has_a_call():
    assert FUNCTIONS.keys() <= CALLS.keys()


@pytest.mark.parametrize("name", CALLS)
def test_functions_keep_numpys_meaning_and_their_gradient(name):
    call, x, direction = CALLS[name], sample(1, (3, 4)), sample(2, (3, 4))
    assert_same(call(wb.asarray(x)), call(x), 1e-12)

    def floats(x):
        return [x, *(part for part in parts(call(x)) if part.dtype.kind == "f")]

    actual = derivatives(loss_of(floats), wb.asarray(x), direction)
    assert_derivatives(actual, differences(loss_of(floats), x, direction))


UFUNCS = sorted({each.__name__ for each in vars(np).values() if isinstance(each, np.ufunc)})
WITHOUT_A_COUNTERPART = {"bitwise_count", "frexp", "gcd", "isnat", "lcm", "spacing"}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", sorted(set(UFUNCS) - WITHOUT_A_COUNTERPART))
def test_ufuncs(name):
    ufunc = getattr(np, name)
    kinds = next((types for types in ufunc.types if types[0] == "d"), "ii")[: ufunc.nin]
    floats = np.array([-2.5, -1, -0.3, -0.0, 0, 0.6, 1, 3, np.inf, -np.inf, np.nan])
    columns = [floats if kind == "d" else np.arange(11) for kind in kinds]
    if ufunc.signature:
        columns = [sample(0, (3, 3)), sample(1, (3, 3))]
    elif ufunc.nin == 2:
        columns[0] = columns[0][:, None] - (kinds[0] != "d") * 5
    actual = wb.jit(lambda *inputs: ufunc(*inputs))(*columns)
    assert_same(actual, ufunc(*columns), 1e-12)


REFUSED = {
    "np.unwrap": lambda x: np.unwrap(x),
    "np.spacing": lambda x: np.spacing(x),
    "np.subtract.reduce": lambda x: np.subtract.reduce(x),
    "dawsn": lambda x: scipy.special.dawsn(x),
    "np.sum with where=": lambda x: np.sum(x, where=KNOTS > 0),
    "np.max with initial=": lambda x: x.max(initial=9),
    "np.add.reduce with initial=": lambda x: np.add.reduce(x, initial=9),
    "np.cumsum with out=": lambda x: np.cumsum(x, 0, None, np.zeros((3, 4))),
    "np.sin with out=": lambda x: np.sin(x, out=np.zeros((3, 4))),
    "np.reshape with order=": lambda x: np.reshape(x, -1, order="F"),
    "np.take with mode='wrap'": lambda x: np.take(x, [13], mode="wrap"),
    "np.pad with mode='mean'": lambda x: np.pad(x, 1, "mean"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_other_calls_raise_by_name_in_a_transform_and_are_numpys_outside(name):
    call, x = REFUSED[name], sample(1, (3, 4))
    for transform in (wb.grad, wb.jit):
        with pytest.raises(wb.TracerError, match=rf"^{name} does not work(.|\n)*test_numpy.py"):
            transform(call)(x)
    result = call(wb.asarray(x))
    assert not isinstance(result, wb.Tensor)
    np.testing.assert_array_equal(result, call(x))


def test_work_that_leaves_the_device_is_announced(stage):
    x = wb.asarray([[2.0, 0.0], [0.0, 4.0]])
    with pytest.warns(UserWarning, match=r"np.linalg.inv has no .* on the host") as caught:
        np.testing.assert_array_equal(np.linalg.inv(x), [[0.5, 0], [0, 0.25]])
    assert caught[0].filename == __file__
    assert np.sum(x * np.ones(2)).device == stage


def test_adding_into_an_array(backend):
    def accumulate(x):
        total = np.ones(2)
        total += x
        return total

    np.testing.assert_array_equal(accumulate(wb.asarray([1.0, 2.0])), [2, 3])
    with pytest.raises(wb.TracerError, match=r"write a = a \+ x"):
        wb.grad(accumulate)(wb.asarray([1.0, 2.0]))


@pytest.mark.parametrize(
    "write",
    [
        lambda x: np.add(x, 1, out=x),
        lambda x: np.add.at(x, [0], 1),
        lambda x: np.copyto(x, 0),
        lambda x: np.fill_diagonal(x, 0),
        lambda x: np.nan_to_num(x, copy=False),
    ],
)
def test_numpy_cannot_change_a_tensor(write, backend):
    x = wb.asarray([[1.0, 2.0]])
    with pytest.raises((TypeError, ValueError), match=r"read-only|change a tensor"):
        write(x)
    assert x.tolist() == [[1, 2]]


def test_inspection_needs_no_conversion(backend):
    x = wb.asarray([1.0, 2.0])
    with warnings.catch_warnings(action="error"):
        assert (np.shape(x), np.ndim(x), np.size(x), np.iscomplexobj(x)) == ((2,), 1, 2, False)
        assert np.allclose(x, [1, 2]) is True
        assert np.array_equal(x, [1, 3]) is False
        np.testing.assert_allclose(x, x)
        np.testing.assert_array_equal(x, [1, 2])
        np.testing.assert_array_almost_equal(x, [1, 2])
        with pytest.raises(AssertionError):
            np.testing.assert_allclose([1, 3], x)
    assert wb.jit(lambda x: x * np.shape(x)[0])(x).tolist() == [2, 4]
    assert wb.grad(lambda x: x.sum() * np.allclose(x, x))(x).tolist() == [1, 1]


def test_matplotlib_draws_tensors(backend):
    x = wb.linspace(0, 1, 5)
    grid = wb.outer(x, x)
    axes = Figure().subplots()
    with warnings.catch_warnings(action="error"):
        (line,) = axes.plot(x, x * x)
        axes.scatter(x, x, c=x)
        axes.hist(x)
        axes.bar(x, x)
        axes.fill_between(x, x, 2 * x)
        axes.errorbar(x, x, x)
        axes.imshow(grid)
        axes.contourf(x, x, grid)
        axes.pcolormesh(x, x, grid)
        axes.quiver(grid, grid)
        axes.axhline(x[1])
    np.testing.assert_array_equal(line.get_ydata(), np.linspace(0, 1, 5) ** 2)


@pytest.mark.parametrize(
    "method", ["BFGS", "L-BFGS-B", "SLSQP", "Newton-CG", "trust-exact", "trust-constr"]
)
def test_scipy_minimises_rosenbrock(method):
    def rosenbrock(x):
        return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)

    second = {} if method in ("BFGS", "L-BFGS-B", "SLSQP") else {"hess": wb.hessian(rosenbrock)}
    found = scipy.optimize.minimize(
        wb.jit(rosenbrock), [1.3, 0.7, 0.8], method=method, jac=wb.grad(rosenbrock), **second
    )
    np.testing.assert_allclose(found.x, 1, atol=2e-3)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_ldexp_where_the_power_of_two_alone_is_out_of_range(dtype):
    info = np.finfo(dtype)
    x = np.array([0, 3, info.smallest_subnormal, -info.max, np.inf], dtype)[:, None]
    n = np.array([-3000, -2090, -270, -130, -30, -1, 0, 20, 130, 270, 2090, 3000], np.int32)
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(np.ldexp(wb.asarray(x), n), np.ldexp(x, n))


def test_logaddexp2_keeps_the_digits_of_a_python_number():
    x = np.array([1.0])
    np.testing.assert_allclose(np.logaddexp2(wb.asarray(x), 0.1), np.logaddexp2(x, 0.1), 1e-15)


def test_fmod_keeps_the_sign_of_a_zero():
    x = np.array([-0.0, 0.0, -4.0, 4.0])
    assert np.fmod(wb.asarray(x), 2).numpy().tobytes() == np.fmod(x, 2).tobytes()


def test_fmod_of_the_lowest_integer(backend):
    lowest = np.iinfo(np.int32).min
    a, b = np.meshgrid(np.int32([lowest, -7, 0, 5]), np.int32([lowest, -3, 0, 2, 3]))
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(np.fmod(wb.asarray(a), b), np.fmod(a, b))


@pytest.mark.parametrize("mean", [np.average, np.nanmean])
def test_a_mean_in_half_precision_whose_sum_would_overflow(mean):
    result = mean(wb.full(70_000, 100, wb.float16))
    assert (result.item(), result.dtype) == (100, wb.float16)


def test_nan_to_num_keeps_the_part_beside_an_infinite_one():
    z = np.complex64([complex(1, np.inf), complex(np.nan, 2)])
    result = np.nan_to_num(wb.asarray(z), posinf=np.inf)
    assert result.tolist() == np.nan_to_num(z, posinf=np.inf).tolist()
