"""Convolution and pooling, against loops in NumPy and against JAX's conventions."""

from functools import partial

import jax
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import workbench as wb
from tests.ops.nn.oracles import assert_close, check, check_on_cpu, normal


def windows(x, window, strides, padding, dilations, fill):
    """[batch, *counts, *window, channels], by plain indexing."""
    spans = [(taps - 1) * gap + 1 for taps, gap in zip(window, dilations, strict=True)]
    if isinstance(padding, str):
        padding = jax.lax.padtype_to_pads(x.shape[1:-1], spans, strides, padding.upper())
    x = np.pad(x, [(0, 0), *padding, (0, 0)], constant_values=fill)
    rank = len(window)
    view = np.lib.stride_tricks.sliding_window_view(x, spans, range(1, 1 + rank))
    steps = [slice(None, None, step) for step in (1, *strides, 1, *dilations)]
    return np.moveaxis(view[tuple(steps)], 1 + rank, -1)


def convolve(x, w, strides, padding, dilations, groups):
    cut = windows(x, w.shape[:-2], strides, padding, dilations, 0)
    pairs = zip(np.split(cut, groups, -1), np.split(w, groups, -1), strict=True)
    return np.concatenate([np.tensordot(a, b, w.ndim - 1) for a, b in pairs], -1)


def transposed(y, w, shape, **options):
    """The transpose of the convolution's matrix, written out."""
    basis = np.eye(np.prod(shape[1:])).reshape(-1, *shape[1:])
    matrix = convolve(basis, w, **options).reshape(len(basis), -1)
    return (y.reshape(len(y), -1) @ matrix.T).reshape(shape)


def pool(reduce, x, window, strides, padding, dilations):
    cut = windows(x, window, strides, padding, dilations, np.nan)
    return reduce(cut, tuple(range(-1 - len(window), -1)))


def geometry(seed):
    """A rank, sizes, a window that fits, and its strides, padding and dilations."""
    rng = np.random.default_rng(seed)
    rank = 1 + seed % 3
    window, strides, dilations = (tuple(rng.integers(1, top, rank).tolist()) for top in (4, 4, 3))
    sizes = tuple(
        (taps - 1) * gap + int(rng.integers(1, 7 - rank))
        for taps, gap in zip(window, dilations, strict=True)
    )
    explicit = tuple(tuple(rng.integers(0, taps, 2).tolist()) for taps in window)
    padding = ["same", "valid", explicit][seed // 3 % 3]
    return rank, sizes, window, {"strides": strides, "padding": padding, "dilations": dilations}


def check_convolution(check, seed):
    rank, sizes, window, options = geometry(seed)
    options["groups"] = groups = 1 + seed % 2
    f = getattr(wb.nn, f"conv{rank}d")
    x, w = normal(seed, (2, *sizes, 2 * groups), (*window, 2, 3 * groups))
    check(lambda x, w: f(x, w, **options), lambda x, w: convolve(x, w, **options), x, w)


def check_transposed(check, seed):
    rank, sizes, window, options = geometry(seed)
    options["groups"] = groups = 1 + seed % 2
    f = getattr(wb.nn, f"conv{rank}d_transpose")
    x, w = normal(seed, (2, *sizes, groups), (*window, 1, 2 * groups))
    check(
        lambda y, w: f(y, w, output_size=sizes, **options),
        lambda y, w: transposed(y, w, x.shape, **options),
        *normal(seed, convolve(x, w, **options).shape, w.shape),
    )


def check_depthwise(check, seed):
    rank, sizes, window, options = geometry(seed)
    f = getattr(wb.nn, f"depthwise_conv{rank}d")

    def each_alone(x, w):
        parts = [convolve(x[..., [c]], w[..., [c], :], groups=1, **options) for c in range(3)]
        return np.concatenate(parts, -1)

    x, w = normal(seed, (1, *sizes, 3), (*window, 3, 2))
    check(lambda x, w: f(x, w, **options), each_alone, x, w)


def check_pool(check, seed, f, reduce):
    _, sizes, window, options = geometry(seed)
    check(
        lambda x: f(x, window, **options),
        lambda x: pool(reduce, x, window, **options),
        *normal(seed, (2, *sizes, 3)),
    )


def check_max_pool(check, seed):
    check_pool(check, seed, wb.nn.max_pool, np.nanmax)


def check_avg_pool(check, seed):
    check_pool(check, seed, wb.nn.avg_pool, np.nanmean)


KINDS = [check_convolution, check_transposed, check_depthwise, check_max_pool, check_avg_pool]


@pytest.mark.parametrize("kind", KINDS)
def test_every_rank_and_padding(kind):
    for seed in range(18):
        kind(check_on_cpu, seed)


@pytest.mark.parametrize(("kind", "seed"), list(zip(KINDS, [7, 8, 0, 1, 2], strict=True)))
def test_on_every_backend(kind, seed, backend):
    kind(check, seed)


@pytest.mark.parametrize("padding", ["same", "valid"])
def test_layouts_and_default_sizes_are_those_of_jax(padding):
    x, w = (a.astype(np.float32) for a in normal(0, (2, 6, 7, 4), (3, 4, 2, 6)))
    layout = {"dimension_numbers": ("NHWC", "HWIO", "NHWC")}
    y = jax.lax.conv_general_dilated(x, w, (2, 3), padding.upper(), feature_group_count=2, **layout)
    assert_close(wb.nn.conv2d(x, w, strides=(2, 3), padding=padding, groups=2), y, 1e-6)
    back = jax.lax.conv_transpose(y, w, (2, 3), padding.upper(), transpose_kernel=True, **layout)
    assert_close(wb.nn.conv2d_transpose(np.asarray(y), w, (2, 3), padding), back, 1e-6)


def test_argmax_is_the_first_maximum_and_never_padding(backend):
    x = np.random.default_rng(0).choice(np.float32([-np.inf, -np.inf, -1, 2]), (2, 5, 3, 2))
    x[0, 4, 1, 0] = np.nan
    options = (2, 2), (2, 1), ((1, 0), (0, 1)), (1, 1)
    values, indices = wb.jit(lambda x: wb.nn.max_pool_with_argmax(x, *options))(x)
    places = windows(np.arange(30).reshape(1, 5, 3, 2), *options, fill=-1)[0]
    for batch, row, column, channel in np.ndindex(values.shape):
        inside = [place for place in places[row, column, :, :, channel].flat if place >= 0]
        best = inside[np.argmax(x[batch].flat[inside])]
        assert indices.numpy()[batch, row, column, channel] == best
        assert_array_equal(values.numpy()[batch, row, column, channel], x[batch].flat[best])


def test_integers_and_bools(backend):
    x = np.int32([[[-(2**24) - 1], [-5], [-7]]])
    assert wb.jit(lambda x: wb.nn.conv1d(x, [[[1]], [[2]]]))(x).tolist() == [
        [[-(2**24) - 11], [-19]]
    ]
    pooled = wb.jit(lambda x: [wb.nn.max_pool(each, 2, padding="same") for each in (x, x > -6)])(x)
    assert [each.tolist() for each in pooled] == [[[[-5], [-7]]], [[[True], [False]]]]


@pytest.mark.parametrize(
    ("x", "w", "result"),
    [
        ((0, 4, 2), (3, 2, 5), (0, 4, 5)),
        ((2, 0, 2), (3, 2, 5), (2, 0, 5)),
        ((2, 4, 0), (3, 0, 5), (2, 4, 5)),
        ((2, 4, 2), (3, 2, 0), (2, 4, 0)),
    ],
)
def test_empty_tensors(x, w, result, backend):
    x, w = wb.ones(x), wb.ones(w)
    y, pullback = wb.vjp(lambda x, w: wb.nn.conv1d(x, w, padding="same"), x, w)
    assert_array_equal(y, np.zeros(result, np.float32), strict=True)
    for gradient, like in zip(pullback(wb.ones(result)), (x, w), strict=True):
        assert_array_equal(gradient, np.zeros(like.shape, np.float32), strict=True)


def test_more_overlapping_windows_than_a_shader_may_loop_over(backend):
    taps = 2100  # the middle elements lie in this many windows
    x, w = wb.ones((1, taps, 1), wb.int32), wb.reshape(wb.arange(taps), (taps, 1, 1))
    spread = wb.jit(wb.nn.conv1d_transpose)(x, w)
    assert_array_equal(spread[0, :, 0], np.convolve(np.ones(taps, int), np.arange(taps)))


def test_the_shaders_agree_with_numpy_on_any_geometry(glsl_kernels):
    def there_and_back(x, window, options):
        y, pullback = wb.vjp(lambda x: wb.nn.avg_pool(x, window, **options), x)
        return y, pullback(y)[0]

    for seed in range(18, 27):
        _, sizes, window, options = geometry(seed)
        (x,) = normal(seed, (2, *sizes, 3))
        with wb.use_backend("cpu"):
            expected = there_and_back(x, window, options)
        actual = wb.jit(partial(there_and_back, window=window, options=options))(x)
        for ours, theirs in zip(actual, expected, strict=True):
            assert_close(ours, theirs, 1e-6)


def test_one_window_over_a_long_axis(backend):
    (x,) = normal(0, (1, 70_001, 1))
    mean, slope = wb.jit(wb.value_and_grad(lambda x: wb.sum(wb.nn.avg_pool(x, 70_001))))(
        np.float32(x)
    )
    assert_close(mean, x.mean(), 1e-7)
    assert_close(slope * 70_001, np.ones_like(x), 1e-6)


def test_tied_maxima_share_the_gradient():
    slope = wb.grad(lambda x: wb.sum(wb.nn.max_pool(x, 2)))(wb.asarray([[[1.0], [1], [0], [2]]]))
    assert_array_equal(slope[0, :, 0], [0.5, 0.5, 0, 1])


def test_the_mask_of_a_where_passes_through_pooling():
    def f(x):
        return wb.sum(wb.where([[[False], [True]]], wb.nn.avg_pool(wb.sqrt(x), 2), 0))

    assert_array_equal(
        wb.grad(f)(wb.asarray([[[-1.0], [0], [1], [4]]]))[0, :, 0], [0, 0, 0.25, 0.125]
    )


def test_a_graph_keeps_the_name_of_the_convolution():
    graph = wb.trace(wb.nn.conv2d, wb.ones((1, 4, 4, 1)), wb.ones((2, 2, 1, 3)))
    assert {node.origin.composite.name for node in graph.nodes if not node.is_leaf} == {"Conv2D"}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x, w: wb.nn.conv2d(x[0], w), r"Conv2D takes x as \[batch, height, width, channels"),
        (lambda x, w: wb.nn.conv2d(x, w[:, :, :1]), r"needs 1 channels.*\(1, 4, 4, 2\)"),
        (lambda x, w: wb.nn.conv2d(x, w, groups=2), "cannot split a filter"),
        (lambda x, w: wb.nn.conv2d(x, w, strides=0), "positive integers as strides"),
        (lambda x, w: wb.nn.conv2d(x, w, strides=1.5), "positive integers as strides"),
        (lambda x, w: wb.nn.conv2d(x, w, padding="full"), "as padding, not 'full'"),
        (lambda x, w: wb.nn.conv2d(x, w, padding=-1), "not negative"),
        (lambda x, w: wb.nn.conv2d(x, w, dilations=2), r"spans \(5, 5\) in \(4, 4\)"),
        (lambda x, w: wb.nn.conv2d_transpose(x, w.mT, output_size=9), r"cannot make size \(9, 9\)"),
        (lambda x, w: wb.nn.depthwise_conv2d(x, w.mT), "needs 3 channels"),
        (lambda x, w: wb.nn.max_pool(x, (1, 2, 2, 1)), "MaxPool takes 1 or 2 positive integers"),
        (lambda x, w: wb.nn.avg_pool(x[0, 0], 2), "AvgPool takes a batch axis"),
    ],
)
def test_mistakes_name_the_op_and_the_line(call, message):
    with pytest.raises(wb.ShapeError, match=f"^.*{message}") as caught:
        call(wb.ones((1, 4, 4, 2)), wb.ones((3, 3, 2, 3)))
    assert "test_windows.py, line" in str(caught.value)
