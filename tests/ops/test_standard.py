"""Edges of the array API: random shapes and dtypes against array-api-strict, and inspection."""

import itertools
from functools import partial

import array_api_strict as strict
import numpy as np
import pytest

import workbench as wb
from tests.ops.oracle import assert_same, loss_of, parts, sample

DTYPES = list(strict.__array_namespace_info__().dtypes())

# Each takes the namespace, a tensor of rank 1 or more, and one of its axes.
ANY_DTYPE = {
    "all": lambda xp, x, axis: xp.all(x, axis=axis),
    "any": lambda xp, x, axis: xp.any(x, axis=axis, keepdims=True),
    "concat": lambda xp, x, axis: xp.concat([x, x], axis=axis),
    "count_nonzero": lambda xp, x, axis: xp.count_nonzero(x, axis=axis),
    "expand_dims": lambda xp, x, axis: xp.expand_dims(x, axis=axis),
    "flip": lambda xp, x, axis: xp.flip(x, axis=axis),
    "moveaxis": lambda xp, x, axis: xp.moveaxis(x, axis, 0),
    "nonzero": lambda xp, x, axis: xp.nonzero(x),
    "repeat": lambda xp, x, axis: xp.repeat(x, xp.arange(x.shape[axis]), axis=axis),
    "roll": lambda xp, x, axis: xp.roll(x, 5, axis=axis),
    "stack": lambda xp, x, axis: xp.stack([x, x], axis=axis),
    "take": lambda xp, x, axis: xp.take(x, xp.arange(x.shape[axis]) // 2, axis=axis),
    "tile": lambda xp, x, axis: xp.tile(x, (2, 1, 3)),
    "tril": lambda xp, x, axis: xp.tril(x[None, ...], k=axis),
    "unstack": lambda xp, x, axis: xp.unstack(x, axis=axis),
}
NUMBERS = {
    "cumulative_sum": lambda xp, x, axis: xp.cumulative_sum(x, axis=axis, include_initial=True),
    "cumulative_prod": lambda xp, x, axis: xp.cumulative_prod(x, axis=axis),
    "diff": lambda xp, x, axis: xp.diff(x, axis=axis),
    "matmul": lambda xp, x, axis: x[None, ...] @ x[None, ...].mT,
    "prod": lambda xp, x, axis: xp.prod(x, axis=axis),
    "sum": lambda xp, x, axis: xp.sum(x, axis=axis),
    "tensordot": lambda xp, x, axis: xp.tensordot(x, x, axes=x.ndim),
    "vecdot": lambda xp, x, axis: xp.vecdot(x, x),
}
REALS = {
    "argsort": lambda xp, x, axis: xp.argsort(x, axis=axis, descending=True),
    "sort": lambda xp, x, axis: xp.sort(x, axis=axis),
    "searchsorted": lambda xp, x, axis: xp.searchsorted(xp.sort(xp.reshape(x, (-1,))), x),
    "argmax": lambda xp, x, axis: xp.argmax(x, axis=axis) if x.shape[axis] else x,
    "min": lambda xp, x, axis: xp.min(x, axis=axis) if x.shape[axis] else x,
}


def uses_for(dtype):
    kind = np.dtype(dtype).kind
    return ANY_DTYPE | (NUMBERS if kind != "b" else {}) | (REALS if kind in "iuf" else {})


def random_values(rng, shape, dtype):
    kind = np.dtype(dtype).kind
    values = rng.integers(0 if kind in "bu" else -2, 3, shape).astype(dtype)
    if kind == "c":
        values += rng.integers(-1, 2, shape) * 1j
    if kind == "f":
        values[rng.random(shape) < 0.1] = np.nan
    return values


def strict_answer(use, x, axis):
    return [np.from_dlpack(part) for part in parts(use(strict, strict.asarray(x), axis))]


@pytest.mark.parametrize("dtype", DTYPES)
def test_random_shapes(dtype):
    rng = np.random.default_rng(DTYPES.index(dtype))
    for rank in (1, 1, 2, 2, 3, 3, 4, 8):
        shape = tuple(rng.choice([0, 1, 2, 3, 5] if rank < 8 else [1, 2], rank))
        x, axis = random_values(rng, shape, dtype), int(rng.integers(-rank, rank))
        for use in uses_for(dtype).values():
            assert_same(use(wb, wb.asarray(x), axis), strict_answer(use, x, axis))


@pytest.mark.parametrize(
    ("dtype", "shape"),
    [("bool", (5,)), ("int32", (2, 1, 1, 2, 1, 1, 1, 3)), ("float32", (7,)), ("float32", (2, 0))],
)
def test_each_device_dtype_at_odd_sizes(dtype, shape, glsl_kernels):
    x = random_values(np.random.default_rng(2), shape, dtype)
    for name, use in uses_for(dtype).items():
        run = partial(use, wb, axis=-1)
        run = run if name == "nonzero" else wb.jit(run)  # fewer shaders to compile
        assert_same(run(wb.asarray(x)), strict_answer(use, x, -1))


@pytest.mark.parametrize("shape", [(0,), (2, 0), (0, 3), (1,), (2, 1, 1, 1, 1, 1, 2, 1)])
def test_transforms_at_odd_sizes(shape):
    x = sample(0, shape)
    folds = [wb.mean, wb.std, np.median, np.linalg.norm]
    uses = [partial(use, wb, axis=-1) for name, use in uses_for("f4").items() if name != "nonzero"]
    for use in [*uses, *(partial(fold, axis=-1) for fold in folds)]:
        slope = wb.grad(lambda x, use=use: x.sum() + loss_of(use)(x))
        assert_same(wb.vmap(slope)(np.stack([x, -x])), np.stack([slope(x), slope(-x)]))
        assert wb.vmap(slope)(np.zeros((0, *shape))).shape == (0, *shape)


def test_scalars(backend):
    x = wb.asarray(-3.0)
    same = [wb.sum, wb.prod, wb.max, wb.mean, wb.flip, wb.squeeze, wb.transpose, lambda x: x[()]]
    assert [f(x).tolist() for f in same] == [-3] * len(same)
    vectors = [wb.unique_values, wb.cumulative_sum, wb.ravel, lambda x: x[True], lambda x: x[x < 0]]
    assert [f(x).tolist() for f in vectors] == [[-3]] * len(vectors)
    assert [f(x).item() for f in (wb.argmax, wb.var, wb.all, wb.linalg.vector_norm)] == [0, 0, 1, 3]


def test_a_long_axis(backend):
    x = np.random.default_rng(0).integers(-50, 50, 70_001).astype(np.int32)
    tensor = wb.asarray(x)
    assert_same(tensor[tensor > 40], x[x > 40])
    assert_same(wb.argmax(tensor), np.argmax(x))
    assert_same(wb.bincount(tensor + 50), np.bincount(x + 50))


def test_each_nan_is_distinct_and_zeros_are_not(backend):
    found = wb.unique_counts([np.nan, 0.0, 1.0, -0.0, np.nan])
    assert_same(found, ([0.0, 1.0, np.nan, np.nan], [2, 1, 1, 1]))
    assert_same(wb.unique_all(wb.zeros((0, 2))).inverse_indices, np.zeros((0, 2), int))


@pytest.mark.parametrize("scale", [1e-30, 1.0, 5e37])
@pytest.mark.parametrize("order", [2, 3])
def test_a_norm_neither_overflows_nor_underflows(scale, order, backend):
    unit = np.array([3.0, 0.0, -4.0])
    length = np.linalg.norm(unit, order)
    norm = wb.jit(wb.value_and_grad(lambda x: wb.linalg.vector_norm(x, ord=order)))
    value, slope = norm(wb.asarray(unit * scale, wb.float32))
    np.testing.assert_allclose(value, length * scale, rtol=1e-6)
    np.testing.assert_allclose(slope, np.sign(unit) * (abs(unit) / length) ** (order - 1), 2e-6)


@pytest.mark.parametrize("order", [0.5, 1, 1.5, 2, 3, np.inf, -1, -np.inf])
def test_a_norm_at_its_edges(order):
    def norm(x):
        return wb.linalg.vector_norm(x, ord=order, axis=-1)

    assert wb.grad(norm)(wb.zeros(2)).tolist() == [0, 0]
    edges = np.array([[0, 0], [0, 2], [np.inf, 1], [np.nan, 1], [np.inf, np.inf]])
    with np.errstate(all="ignore"):
        assert_same(norm(edges), np.linalg.vector_norm(edges, ord=order, axis=-1))


def test_spread_at_its_edges(backend):
    assert wb.grad(wb.std)(wb.ones(3)).tolist() == [0, 0, 0]
    assert np.isnan(wb.var([1.0, 2.0], correction=2))
    assert wb.var([10_000.0, 10_001.0]).item() == 0.25


def test_ranges_are_rounded_once(backend):
    assert_same(wb.linspace(-1, 1, 201), np.linspace(-1, 1, 201).astype(np.float32), 0)
    assert_same(wb.arange(0, 1, 0.1), np.arange(0, 1, 0.1).astype(np.float32), 0)
    assert wb.arange(-(2**31), 2**31, 2**32 - 1).tolist() == [-(2**31), 2**31 - 1]
    with pytest.raises(OverflowError, match="int32"):
        wb.arange(2**31 - 1, 2**31 + 1)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_values(dtype):
    z = np.array([3 + 4j, complex(np.inf, -1), complex(0, np.nan), 3 + 4j, 3 - 4j], dtype)
    for name in ("real", "imag", "conj", "abs"):
        for f in (getattr(wb, name), wb.jit(getattr(wb, name))):
            np.testing.assert_array_equal(f(z).numpy(), getattr(np, name)(z), strict=True)
    assert abs(wb.asarray(z)).dtype == z.real.dtype
    assert wb.unique_counts(z).counts.tolist() == [1, 2, 1, 1]
    assert wb.linalg.vector_norm(z[:1]).item() == 5
    assert wb.expm1(np.array(complex(-np.inf, np.inf), dtype)).item() == -1


@pytest.mark.parametrize("part", [wb.real, wb.imag, wb.abs, wb.linalg.vector_norm])
def test_a_gradient_passes_through_complex_values(part):
    assert wb.grad(lambda x: part(x * (3 + 4j)))(1.0) == part(3 + 4j)


def test_a_list_keeps_its_digits_beside_a_float64():
    zero = wb.zeros((), wb.float64)
    assert wb.add(zero, [0.1]).tolist() == [0.1]
    assert wb.asarray([[zero, 0.1], [0.2, 0.3]]).tolist() == [[0, 0.1], [0.2, 0.3]]


def test_dtype_questions():
    kinds = ["bool", "signed integer", "integral", "real floating", "numeric", ("bool", "numeric")]
    for name, kind in itertools.product(DTYPES, kinds):
        assert wb.isdtype(getattr(wb, name), kind) == strict.isdtype(getattr(strict, name), kind)
    for a, b in itertools.product(DTYPES, repeat=2):
        try:
            common = strict.result_type(getattr(strict, a), getattr(strict, b))
        except TypeError:
            continue  # the standard leaves this pair open
        assert getattr(strict, wb.result_type(a, b).name) == common
        assert wb.can_cast(a, b) == (common == getattr(strict, b))
    assert wb.result_type(wb.zeros(1, wb.int8), 300) == wb.int8
    assert wb.finfo(wb.complex64)[:3] == (32, 2.0**-23, float(np.finfo(np.float32).max))
    assert wb.iinfo(wb.zeros(1, wb.uint8)) == (8, 255, 0, wb.uint8)
    assert wb.broadcast_shapes((2, 1), 3, ()) == (2, 3)


def test_the_namespace_describes_itself(backend):
    xp = wb.zeros(1).__array_namespace__(api_version="2024.12")
    info = xp.__array_namespace_info__()
    assert (xp.__array_api_version__, info.default_device()) == ("2024.12", backend)
    on_shaders = ["bool", "int32", "float32", "complex64"]
    assert set(info.dtypes()) == set(DTYPES if backend == "cpu" else on_shaders)
    assert info.default_dtypes()["indexing"] == wb.argmax([1]).dtype


def test_dlpack_never_shares_memory_that_can_change(backend):
    source = np.arange(3, dtype=np.float32)
    x = wb.from_dlpack(source)
    source[0] = 9
    exported = np.from_dlpack(x)
    if exported.flags.writeable:
        exported[1] = 9
    assert (x.device, x.tolist()) == (backend, [0, 1, 2])
    assert np.from_dlpack(x).tolist() == [0, 1, 2]
    with pytest.raises(BufferError):
        wb.from_dlpack(source, copy=False)


@pytest.mark.parametrize(
    ("op", "mistake"),
    [
        ("ArgMax", lambda x: wb.argmax(x, axis=2)),
        ("Bincount", lambda x: wb.bincount([0, 1], x)),
        ("Concat", lambda x: wb.concat([x, x.T])),
        ("Cross", lambda x: wb.linalg.cross(x, x, axis=0)),
        ("Cumsum", lambda x: wb.cumulative_sum(x)),
        ("Dot", lambda x: np.dot(x, x)),
        ("ExpandDims", lambda x: wb.expand_dims(x, axis=3)),
        ("GatherNd", lambda x: wb.gather_nd(x, [0, 0, 0])),
        ("MatrixPower", lambda x: wb.linalg.matrix_power(x, 2)),
        ("Repeat", lambda x: wb.repeat(x, [1, 2], axis=1)),
        ("ScatterAdd", lambda x: wb.scatter_add(x, [0], x)),
        ("SearchSorted", lambda x: wb.searchsorted(x, 1.0)),
        ("Sort", lambda x: wb.sort(x, axis=-3)),
        ("SplitV", lambda x: wb.split(x, 2, axis=1)),
        ("Squeeze", lambda x: wb.squeeze(x, axis=0)),
        ("TakeAlongAxis", lambda x: wb.take_along_axis(x, [0])),
        ("TensorDot", lambda x: wb.tensordot(x, x, axes=1)),
        ("Tile", lambda x: wb.tile(x, -1)),
        ("UnsortedSegmentSum", lambda x: wb.segment_sum(x, [0, 0, 0], 1)),
        ("VecDot", lambda x: wb.vecdot(x, x.T)),
        ("VectorNorm", lambda x: wb.linalg.vector_norm(x, axis=2)),
    ],
)
def test_a_mistake_names_the_op_the_shapes_and_the_line(op, mistake):
    with pytest.raises(wb.ShapeError, match=rf"{op}.*\(2, 3\).*\n.*lambda x.*test_standard.py"):
        mistake(wb.zeros((2, 3)))
