"""vmap against Python loops, and jacobian and hessian against JAX and closed forms."""

from collections import namedtuple

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import workbench as wb

Pair = namedtuple("Pair", "first second")


def normal(*shapes):
    rng = np.random.default_rng(0)
    return [rng.standard_normal(shape).astype(np.float32) for shape in shapes]


def assert_trees_close(actual, expected):
    assert jax.tree.structure(actual) == jax.tree.structure(expected)
    for ours, theirs in zip(jax.tree.leaves(actual), jax.tree.leaves(expected), strict=True):
        assert ours.shape == np.shape(theirs)
        assert_allclose(ours.numpy(), theirs, rtol=2e-5, atol=2e-6)


# Functions of two (3, 3) tensors which between them reach every batching rule.
ROW_FUNCTIONS = {
    "broadcast": lambda a, b: a[0] * b + b[1, 1],
    "where": lambda a, b: wb.where(a[0] > 0, b, 2.0),
    "cast": lambda a, b: wb.astype(a * 3, wb.int32) + wb.broadcast_to(b[0], (2, 3, 3)),
    "reductions": lambda a, b: wb.sum(a, 0) * wb.max(b) + wb.prod(a * b, -1, keepdims=True),
    "shapes": lambda a, b: wb.concat([a.T, wb.reshape(b, (1, 9))[:, ::-3]]),
    "pad": lambda a, b: wb.pad(a, 1) + wb.pad(b, 1, "reflect"),
    "matmul": lambda a, b: a @ b + a[0] @ b + a @ b[0] + wb.stack([a, b]) @ wb.stack([b, b]),
    "scans": lambda a, b: wb.apply("Cumsum", a, axis=1) * wb.apply("Cumprod", b, axis=-2),
    "gather": lambda a, b: a[wb.apply("ArgSort", b[0])],
    "gather along": lambda a, b: wb.take_along_axis(a, wb.apply("ArgSort", b), axis=1),
    "convolution": lambda a, b: wb.nn.conv1d(a[None], b[..., None], padding="same"),
    "unused and constant": lambda a, b: wb.ones(2) * b[0, 0],
}


@pytest.mark.parametrize("in_axes", [(0, 0), (1, None), (None, -1)])
@pytest.mark.parametrize("name", ROW_FUNCTIONS)
def test_vmap_agrees_with_a_loop_inside_and_outside_grad(name, in_axes):
    f = ROW_FUNCTIONS[name]
    rows = normal((4, 3, 3), (4, 3, 3))

    def laid_out(rows):
        pairs = zip(rows, in_axes, strict=True)
        return [x[0] if axis is None else wb.stack(list(x), axis) for x, axis in pairs]

    def mapped(g, rows):
        return wb.vmap(g, in_axes)(*laid_out(rows))

    def looped(g, rows):
        pairs = list(zip(rows, in_axes, strict=True))
        results = [g(*(x[0 if axis is None else row] for x, axis in pairs)) for row in range(4)]
        return wb.tree_map(lambda *parts: wb.stack(parts), *results)

    def all_of(way):
        tensors = tuple(map(wb.asarray, rows))
        per_row = wb.grad(lambda a, b: wb.sum(wb.sin(f(a, b))), (0, 1))
        through = wb.grad(lambda rows: wb.sum(wb.sin(way(f, rows))))
        return way(f, tensors), way(per_row, tensors), through(tensors)

    assert_trees_close(all_of(mapped), all_of(looped))


@pytest.mark.parametrize("name", ROW_FUNCTIONS)
def test_vmap_over_no_rows_or_one(name):
    a, b = map(wb.asarray, normal((3, 3), (3, 3)))
    f = wb.grad(lambda a, b: wb.sum(wb.sin(ROW_FUNCTIONS[name](a, b))), 1)
    for rows in (0, 1):
        expected = np.broadcast_to(f(a, b), (rows, 3, 3))
        assert_trees_close(wb.vmap(f, (0, None))(a[None][:rows], b), expected)
        assert_trees_close(wb.vmap(f, (None, 0))(a, b[None][:rows]), expected)


@pytest.mark.parametrize("name", ROW_FUNCTIONS)
def test_the_graph_does_not_grow_with_the_rows(name):
    per_row = wb.vmap(wb.grad(lambda a, b: wb.sum(wb.sin(ROW_FUNCTIONS[name](a, b))), (0, 1)))
    few, many = (wb.trace(per_row, *normal((rows, 3, 3), (rows, 3, 3))) for rows in (5, 50))
    assert len(few.nodes) == len(many.nodes)


def containers(lib, xp):
    def f(params, pair, scale=1.0):
        y = xp.tanh(params["w"] @ pair.first + params["b"][0]) * scale
        return {"y": y, "rest": [pair.second * 2, xp.sum(params["w"]), None]}

    w, b, x, z, scale = normal((2, 3), (2, 5), (5, 3), (2, 5), (5,))
    in_axes = {"w": None, "b": 1}, Pair(0, -1)
    out_axes = {"y": 1, "rest": [0, None, None]}
    return lib.vmap(f, in_axes, out_axes)({"w": w, "b": (b,)}, Pair(x, z), scale=scale)


def nested_maps(lib, xp):
    x, y = normal((2, 3), (5, 3))
    by_closure = lib.vmap(lambda a: lib.vmap(lambda b: xp.sum((a - b) ** 2))(y))
    by_axes = lib.vmap(lib.vmap(xp.matmul, (None, 0)), (0, None), -1)
    return by_closure(x), by_axes(x, y), lib.vmap(lambda a: 3.0)(x)


def maps_with_jvp_and_jit(lib, xp):
    def f(x):
        return xp.sin(x) * xp.sum(x)

    x, v = normal((5, 3), (5, 3))
    inside = lib.vmap(lambda x, v: lib.jvp(lib.jit(f), (x,), (v,)))(x, v)
    return inside, lib.jvp(lib.vmap(f), (x,), (v,))


def closure_over_a_variable(lib, xp):
    w, x = normal((3,), (5, 3))
    return lib.hessian(lambda w: xp.sum(lib.vmap(lambda row: xp.tanh(row @ w))(x)))(w)


def jacobians_of_containers(lib, xp):
    def f(params, x):
        y = xp.tanh(params["w"] @ x + params["b"])
        return {"y": y, "total": (xp.sum(y), xp.ones(2))}, xp.max(y)

    w, b, x = normal((2, 3), (), (3,))
    wide = lib.jacobian(f, (0, 1), has_aux=True)({"w": w, "b": b}, x)
    tall = lib.jacobian(lambda p: [p[0][:, None] * p[0], xp.exp(p[0] * p[1])])((x, b))
    return wide, tall


def hessians_of_containers(lib, xp):
    def f(params, x):
        return xp.sum(xp.sin(params["w"] @ x) ** 2), x * 2

    w, x = normal((2, 3), (3,))
    return lib.hessian(f, (0, 1), has_aux=True)({"w": w}, x)


def hessians_in_any_nesting(lib, xp):
    def f(x):
        return xp.log(xp.sum(xp.exp(x)))

    (x,) = normal((5, 3))
    of_vector = lib.hessian(lambda x: xp.sin(x * x[0]))(x[0])
    third = lib.grad(lambda x: xp.sum(lib.hessian(f)(x) ** 2))(x[0])
    return lib.vmap(lib.hessian(f))(x), lib.jacobian(lib.vmap(lib.grad(f)))(x), of_vector, third


PROGRAMS = [
    containers,
    nested_maps,
    maps_with_jvp_and_jit,
    closure_over_a_variable,
    jacobians_of_containers,
    hessians_of_containers,
    hessians_in_any_nesting,
]


@pytest.mark.parametrize("program", PROGRAMS)
def test_programs_give_what_jax_gives(program):
    expected = jax.jit(lambda: program(jax, jax.numpy))()
    assert_trees_close(program(wb, wb), expected)
    assert_trees_close(wb.jit(lambda: program(wb, wb))(), expected)


def test_on_every_backend(backend):
    (x,) = normal((5, 3))
    p = np.exp(x) / np.exp(x).sum(1, keepdims=True)
    hessians = wb.jit(wb.vmap(wb.hessian(wb.logsumexp)))(x)
    assert hessians.device == backend
    assert_trees_close(hessians, p[:, None] * (np.eye(3) - p[:, :, None]))
    assert_trees_close(wb.jacobian(wb.square)(x[0]), np.diag(2 * x[0]))


def test_an_elementwise_op_of_the_users(backend):
    softsign = wb.define_op(
        "Softsign",
        cpu=lambda x: x / (1 + abs(x)),
        glsl="return x / (1.0 + abs(x));",
        grad=lambda dy, x: dy / (1 + abs(x)) ** 2,
    )
    (x,) = normal((5, 3))
    both = wb.vmap(lambda x: (softsign(x), wb.hessian(lambda x: wb.sum(softsign(x)))(x)))
    curvature = -2 * np.sign(x) / (1 + abs(x)) ** 3
    assert_trees_close(wb.jit(both)(x), (x / (1 + abs(x)), curvature[:, None] * np.eye(3)))


@pytest.mark.parametrize(
    ("rule", "attrs", "calls"),
    [({}, {}, 5), ({}, {"axis": 0}, 1), ({"batch": lambda x: wb.apply("Flip", x, axis=1)}, {}, 1)],
)
def test_a_general_op_of_the_users(rule, attrs, calls):
    seen = []

    def flip(x, axis=0):
        seen.append(x.shape)
        return np.flip(x, axis)

    wb.register_op(wb.OpConfig("Flip", ["x"], infer=lambda x, axis=0: (x.shape, x.dtype), **rule))
    wb.register_kernel(wb.KernelConfig("Flip", "cpu", flip))
    wb.register_gradient(
        wb.GradConfig("Flip", grad_func=lambda dy, **a: {"x": lambda: wb.apply("Flip", dy, **a)})
    )
    (x,) = normal((5, 3))
    assert_array_equal(wb.vmap(lambda row: wb.apply("Flip", row, **attrs))(x), x[:, ::-1])
    assert len(seen) == calls
    assert_array_equal(wb.jacobian(lambda x: wb.apply("Flip", x, **attrs))(x[0]), np.eye(3)[::-1])


def test_one_infinite_slope_stays_in_its_own_entry():
    x = wb.asarray([0.0, 4.0])
    assert_array_equal(wb.jacobian(wb.sqrt)(x), [[np.inf, 0], [0, 0.25]])
    tall = wb.jacobian(lambda x: wb.concat([wb.sqrt(x), x]))(x)
    assert_array_equal(tall, [[np.inf, 0], [0, 0.25], [1, 0], [0, 1]])
    assert_array_equal(wb.hessian(lambda x: wb.sum(wb.sqrt(x)))(x), [[-np.inf, 0], [0, -1 / 32]])


def test_jacobians_of_scalars_empty_tensors_and_python_control_flow():
    assert float(wb.hessian(lambda x: x**3 if x > 0 else -x)(2.0)) == 12
    assert wb.jacobian(wb.sin)(wb.zeros((0, 2))).shape == (0, 2, 0, 2)
    assert wb.jacobian(wb.sum)(wb.zeros(0)).shape == (0,)
    assert_array_equal(wb.hessian(wb.sum)(wb.ones(2)), np.zeros((2, 2)))


def test_a_jacobian_takes_the_mode_with_fewer_rows():
    for f, size in [(lambda x: wb.sin(x[0] * wb.ones(1000)), 2), (lambda x: wb.sin(x)[:2], 1000)]:
        graph = wb.trace(wb.jacobian(f), wb.ones(size))
        assert max(np.prod(node.shape) for node in graph.nodes) == 2000


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: wb.vmap(wb.add)(x, x.T), wb.ShapeError, r"one length, but got \[2, 3\]"),
        (lambda x: wb.vmap(wb.sin, 2)(x), wb.ShapeError, r"vmap got axis 2.*\(2, 3\)"),
        (lambda x: wb.vmap(wb.sin, None)(x), ValueError, "at least one"),
        (lambda x: wb.vmap(wb.add, (0,))(x, x), (TypeError, ValueError), "in_axes"),
        (lambda x: wb.vmap(wb.sin, 0, None)(x), ValueError, "varies by row"),
        (lambda x: wb.vmap(lambda r: r if r[0] > 0 else -r)(x), wb.TracerError, "wb.where"),
        (lambda x: wb.jacobian(wb.sin)(wb.astype(x, int)), wb.DTypeError, "real floats"),
    ],
)
def test_mistakes(call, error, message):
    with pytest.raises(error, match=f"^.*{message}"):
        call(wb.ones((2, 3)))
