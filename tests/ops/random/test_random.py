"""Random numbers: their bits against JAX's Threefry, their laws against SciPy."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import workbench as wb

COUNT = 200_000
SIGNIFICANT = 1e-3


@pytest.mark.parametrize("seed", [0, 42, 2**32 - 1, 2**63 + 2**40 + 5])
def test_the_bits_are_threefry(seed):
    key = jax.random.wrap_key_data(np.uint32(divmod(seed, 2**32)), impl="threefry2x32")
    with jax.threefry_partitionable(True):
        keys, numbers = jax.random.split(key, 3), jax.random.uniform(key, (3, 5))
        further = jax.random.uniform(keys[2], (3, 5))
    seeds = wb.random.split(seed, 3)
    assert_array_equal(seeds.numpy().view(np.uint32), jax.random.key_data(keys))
    assert_array_equal(wb.random.uniform(seed, (3, 5)), numbers)
    assert_array_equal(wb.random.uniform(seeds[2], (3, 5)), further)


@pytest.mark.parametrize("bounds", [(0, 1), (-3, 4), (0, 3 << 29), (-(2**31), 2**31 - 1)])
def test_integers_scale_64_bits_exactly(bounds):
    low, high = bounds
    words = wb.random.split(7, 500).numpy().view(np.uint32).tolist()
    expected = [low + (((a << 32) + b) * (high - low) >> 64) for a, b in words]
    assert wb.random.integers(7, low, high, 500).tolist() == expected


def draws(seed):
    return {
        "uniform": wb.random.uniform(seed, 1001, -2.0, 3.1),
        "integers": wb.random.integers(seed, -5, 2**31 - 1, 1001),
        "bernoulli": wb.random.bernoulli(seed, 0.3, 1001),
        "normal": wb.random.normal(seed, 1001),
        "dropout": wb.nn.dropout(wb.ones(1001), 0.5, seed),
        "permutation": wb.random.permutation(seed, 11),
        "categorical": wb.random.categorical(seed, [0.0, 1.0, -np.inf], 11),
    }


def assert_same_draws(actual, seed, device):
    with wb.use_backend("cpu"):
        expected = draws(seed)
    for name, values in actual.items():
        assert (values.device, values.dtype) == (device, expected[name].dtype)
        if name == "normal":
            np.testing.assert_array_max_ulp(values.numpy(), expected[name].numpy(), 6)
        else:
            assert_array_equal(values, expected[name], name)


def test_every_backend_draws_the_same_from_a_traced_seed(backend):
    compiled = wb.jit(draws)
    for seed in (0, -7, 2**31 - 1):
        assert_same_draws(compiled(seed), seed, backend)


def test_an_eager_draw_is_the_same_too(glsl_kernels):
    assert_same_draws({"uniform": wb.random.uniform(3, 1001, -2.0, 3.1)}, 3, glsl_kernels)


def test_vmap_over_seeds():
    for seeds in (wb.asarray([1, 2, 3]), wb.random.split(0, 3)):
        mapped = wb.vmap(draws)(seeds)
        for row, seed in enumerate(seeds):
            assert_same_draws({name: rows[row] for name, rows in mapped.items()}, seed, "cpu")


@pytest.mark.parametrize(
    ("seed", "dtypes"),
    [(5, "i1 u1 i4 u4 i8 u8"), (-5, "i1 i4 i8"), (2**31 + 1, "u4 i8"), (2**63 + 9, "u8")],
)
def test_a_seed_is_its_value_whatever_holds_it(seed, dtypes):
    for dtype in dtypes.split():
        for held in (np.dtype(dtype).type(seed), wb.asarray(np.array(seed, dtype))):
            assert_array_equal(wb.random.split(held), wb.random.split(seed))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_continuous_laws(dtype):
    uniform = wb.random.uniform(1, COUNT, -1, 3, dtype=dtype).numpy()
    normal = wb.random.normal(2, COUNT, 1, 2, dtype=dtype).numpy()
    assert uniform.dtype == normal.dtype == dtype
    assert stats.kstest(uniform, stats.uniform(-1, 4).cdf).pvalue > SIGNIFICANT
    assert stats.kstest(normal, stats.norm(1, 2).cdf).pvalue > SIGNIFICANT
    assert stats.pearsonr(normal[1:], normal[:-1]).pvalue > SIGNIFICANT
    assert stats.pearsonr(uniform, normal).pvalue > SIGNIFICANT


def test_a_numpy_scalar_does_not_widen_a_draw():
    assert wb.random.normal(0, 2, std=np.sqrt(2)).dtype == np.float32


def test_discrete_laws():
    def fits(samples, probabilities):
        counts = np.unique(samples.numpy(), axis=0, return_counts=True)[1]
        return stats.chisquare(counts, np.multiply(probabilities, len(samples))).pvalue

    logits = np.array([0.0, 2.0, -1.0])
    shuffles = wb.vmap(lambda seed: wb.random.permutation(seed, 4))(wb.random.split(4, 24_000))
    assert fits(shuffles, [1 / 24] * 24) > SIGNIFICANT
    assert fits(wb.random.integers(1, -3, 4, COUNT), [1 / 7] * 7) > SIGNIFICANT
    assert fits(wb.random.bernoulli(2, 0.2, COUNT), [0.8, 0.2]) > SIGNIFICANT
    classes = wb.random.categorical(3, np.float32(logits + 1e7), COUNT)
    assert fits(classes, special.softmax(logits)) > SIGNIFICANT


def test_the_upper_bound_is_never_drawn():
    assert set(wb.random.uniform(0, 1000, 2.0**24, 2.0**24 + 4).tolist()) == {2**24, 2**24 + 2}
    assert wb.random.uniform(0, COUNT, dtype=np.float16).numpy().max() < 1


def test_categorical_over_rows():
    logits = [[0, -np.inf, np.nan, -np.inf], [-np.inf, 0, 0, -np.inf], [0, np.inf, 0, -np.inf]]
    drawn = wb.random.categorical(0, logits, (50, 4), axis=0).numpy()
    assert [set(column) for column in drawn.T] == [{0, 2}, {2}, {-1}, {-1}]


def test_permutation_moves_whole_rows():
    x = np.arange(24.0).reshape(2, 4, 3)
    order = wb.random.permutation(5, 4).numpy()
    assert_array_equal(wb.random.permutation(5, x, axis=1), x[:, order])
    slope = wb.grad(lambda x: wb.random.permutation(5, x)[0])(wb.zeros(4))
    assert_array_equal(slope, np.arange(4) == order[0])


def test_gradients_reach_the_parameters():
    slopes = wb.jacobian(lambda mean, std: wb.random.normal(0, 5, mean, std), (0, 1))(1.0, 2.0)
    assert_allclose(np.stack(slopes), [np.ones(5), wb.random.normal(0, 5)])
    slope = wb.jacobian(lambda high: wb.random.uniform(0, 5, high=high))(3.0)
    assert_allclose(slope, wb.random.uniform(0, 5))


def test_dropout():
    x = wb.ones((400, 50))
    dropped = wb.nn.dropout(x, 0.75, 0).numpy()
    assert set(dropped.flat) == {0, 4}
    assert stats.binomtest(int((dropped == 0).sum()), x.size, 0.75).pvalue > SIGNIFICANT
    assert_array_equal(wb.grad(lambda x: wb.sum(wb.nn.dropout(x, 0.75, 0)))(x), dropped)
    assert np.ptp(wb.nn.dropout(x, 0.5, 0, shape=(400, 1)).numpy(), axis=1).max() == 0
    for rate in (0, 1):
        y, slope = wb.value_and_grad(lambda x, rate=rate: wb.nn.dropout(x, rate, 0))(3.0)
        assert (float(y), float(slope)) == (3 - 3 * rate, 1 - rate)


def test_scalars_and_empty_draws(backend):
    assert wb.jit(wb.random.normal)(0).shape == ()
    assert wb.random.uniform(0, (0, 3)).shape == (0, 3)
    assert wb.jit(lambda seed: wb.random.permutation(seed, 0))(0).shape == (0,)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: wb.random.uniform(1.5), wb.DTypeError, r"\(uniform\) takes an integer"),
        (lambda: wb.random.normal(None), wb.DTypeError, "no hidden state"),
        (lambda: wb.random.normal([1, 2, 3]), wb.ShapeError, r"not shape \(3,\)"),
        (lambda: wb.random.normal(2**64), OverflowError, "at most 64 bits"),
        (lambda: wb.random.normal(0, 3, [1, 2]), wb.ShapeError, "cannot broadcast"),
        (lambda: wb.random.normal(0, -1), wb.ShapeError, "cannot make shape"),
        (lambda: wb.random.normal(0, (2**16, 2**16)), wb.LimitError, "2,147,483,647"),
        (lambda: wb.random.uniform(0, dtype=int), wb.DTypeError, "makes real floats"),
        (lambda: wb.random.integers(0, 3, 3), ValueError, "low < high"),
        (lambda: wb.random.integers(0, 0, 2**31), OverflowError, "fit in int32"),
        (lambda: wb.random.integers(0, 0, 2.5), wb.DTypeError, "takes integer"),
        (lambda: wb.random.bernoulli(0, 1.5), ValueError, "between 0 and 1"),
        (lambda: wb.random.categorical(0, wb.zeros(0)), wb.ShapeError, "no class"),
        (lambda: wb.nn.dropout([1.0], -0.1, 0), ValueError, "Dropout takes a rate"),
    ],
)
def test_mistakes(call, error, message):
    with pytest.raises(error, match=f"^.*{message}"):
        call()
