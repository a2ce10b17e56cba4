"""Resizing and sampling against JAX and SciPy, and TensorFlow's image ops against loops."""

import itertools

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage

import workbench as wb
from tests.ops.nn.oracles import check, check_on_cpu, normal

MODES = ["constant", "nearest", "wrap", "mirror", "reflect"]


@pytest.mark.parametrize("antialias", [True, False])
@pytest.mark.parametrize("method", ["nearest", "linear", "cubic", "lanczos3", "lanczos5"])
def test_resize(method, antialias):
    def by_jax(x):
        with jax.enable_x64():
            return np.asarray(jax.image.resize(x, (2, 7, 3), method, antialias))

    check(lambda x: wb.image.resize(x, (2, 7, 3), method, antialias), by_jax, *normal(0, (2, 4, 8)))


@pytest.mark.parametrize("order", [0, 1])
@pytest.mark.parametrize("mode", MODES)
def test_map_coordinates(mode, order):
    theirs = {"constant": "grid-constant", "wrap": "grid-wrap"}.get(mode, mode)
    x, at = normal(0, (4, 3), (2, 25))
    check_on_cpu(
        lambda x, at: wb.image.map_coordinates(x, at, order, mode, cval=0.5),
        lambda x, at: ndimage.map_coordinates(x, at, order=order, mode=theirs, cval=0.5),
        x,
        5 * at,
    )


@pytest.mark.parametrize("mode", MODES)
def test_map_coordinates_of_integers_at_halves(mode, backend):
    x, at = np.int32([[3, -8, 5]]), [np.zeros(13, "f"), np.arange(-3, 3.5, 0.5, dtype="f")]
    for order in (0, 1):
        expected = jax.scipy.ndimage.map_coordinates(x, at, order, mode)
        assert wb.image.map_coordinates(x, at, order, mode).tolist() == expected.tolist()


@pytest.mark.parametrize("method", ["bilinear", "nearest"])
def test_crop_and_resize(method, backend):
    boxes, which = np.float32([[0.1, 0.2, 0.8, 0.9], [0.9, -0.3, 0.3, 1.2]]).astype(float), [1, 0]

    def by_loop(x, boxes):
        result = np.full((2, 3, 4, 2), -1.0)
        for n, i, j, c in np.ndindex(result.shape):
            top, left, bottom, right = boxes[n]
            row, column = 4 * (top + i / 2 * (bottom - top)), 5 * (left + j / 3 * (right - left))
            if 0 <= row <= 4 and 0 <= column <= 5:
                order = int(method == "bilinear")
                plane = x[which[n], ..., c]
                (result[n, i, j, c],) = ndimage.map_coordinates(
                    plane, [[row], [column]], order=order
                )
        return result

    def ours(x, boxes):
        return wb.image.crop_and_resize(x, boxes, which, (3, 4), method, -1.0)

    boxes += 2**-7  # off the pixels' centres and edges, where there are kinks
    check(ours, by_loop, *normal(0, (2, 5, 6, 2)), boxes)


def test_a_whole_crop_is_the_image():
    (x,) = normal(0, (1, 7, 11, 1))
    assert_allclose(wb.image.crop_and_resize(x, [[0, 0, 1, 1]], [0], (7, 11)), x, atol=1e-14)


def test_local_response_norm(backend):
    def by_loop(x):
        sums = [(x[..., max(c - 2, 0) : c + 3] ** 2).sum(-1) for c in range(7)]
        return x / (2 + 0.5 * np.stack(sums, -1)) ** 0.75

    check(
        lambda x: wb.nn.local_response_norm(x, 2, 2, 0.5, 0.75), by_loop, *normal(0, (1, 2, 2, 7))
    )


def test_dilation2d(backend):
    def by_loop(x, w):
        result = np.full((1, 3, 4, 2), -np.inf)
        for i, j, a, b in itertools.product(range(3), range(4), range(3), range(2)):
            row, column = 2 * i + a - 1, j + 2 * b - 1
            if 0 <= row < 5 and 0 <= column < 4:
                result[:, i, j] = np.maximum(result[:, i, j], x[:, row, column] + w[a, b])
        return result

    def ours(x, w):
        return wb.nn.dilation2d(x, w, [1, 2, 1, 1], "SAME", "NHWC", [1, 1, 2, 1])

    check(ours, by_loop, *normal(0, (1, 5, 4, 2), (3, 2, 2)))


def test_space_to_batch_and_back(backend):
    margins = [[1, 0], [0, 2]]

    def by_slices(x):
        padded = np.pad(x, [(0, 0), *margins, (0, 0)])
        return np.concatenate([padded[:, i::2, j::3] for i in range(2) for j in range(3)])

    (x,) = normal(0, (2, 3, 4, 2))
    check(lambda x: wb.nn.space_to_batch(x, [2, 3], margins), by_slices, x)
    assert_allclose(wb.nn.batch_to_space(by_slices(x), [2, 3], margins), x)


def test_depth_to_space():
    def by_slices(x):
        result = np.empty((1, 4, 6, 2))
        for i, j in np.ndindex(2, 2):
            result[:, i::2, j::2] = x[..., (2 * i + j) * 2 :][..., :2]
        return result

    (x,) = normal(0, (1, 2, 3, 8))
    check(lambda x: wb.nn.depth_to_space(x, 2), by_slices, x)
    channels_first = wb.nn.depth_to_space(x.transpose(0, 3, 1, 2), 2, "NCHW")
    assert_allclose(channels_first, by_slices(x).transpose(0, 3, 1, 2))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: wb.image.resize(x, (4, 4), "linear"), "a size for every axis"),
        (lambda x: wb.image.resize(x, x.shape, "area"), "as method, not 'area'"),
        (lambda x: wb.image.map_coordinates(x, [0.5], 1), "at 1 coordinates"),
        (lambda x: wb.image.map_coordinates(x, [0.5] * 4, 3), "as order, not 3"),
        (lambda x: wb.image.crop_and_resize(x, [0, 0, 1, 1], [0], (2, 2)), r"boxes \[n, 4\]"),
        (lambda x: wb.nn.space_to_batch(x, [2, 2]), "cannot fill padded sizes"),
        (lambda x: wb.nn.batch_to_space(x, [2, 2]), "cannot make blocks"),
        (lambda x: wb.nn.depth_to_space(x, 2), "cannot spread"),
        (lambda x: wb.nn.dilation2d(x, wb.ones((2, 2, 1))), "filters"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(wb.ones((1, 3, 3, 2)))


def test_map_coordinates_where_adding_a_half_would_round():
    labels = np.int32([2**23 + 1, 7])
    assert wb.image.map_coordinates(labels, [[0.49999997]], 0).tolist() == [2**23 + 1]
