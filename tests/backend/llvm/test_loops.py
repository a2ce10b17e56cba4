"""Native loops, against the same steps in Python and NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import workbench as wb
from workbench.backend.llvm import hoisting
from workbench.backend.llvm.listing import ir_listings

# Scalars, one register, and memory; see codegen/loops.py.
SIZES = [0, 1, 3, 9, 40]


def titles(f, *args):
    return [text.partition("\n")[0] for text in ir_listings(wb.trace(f, *args))]


def python_scan(step, carry, xs, reverse=False):
    ys = []
    for x in xs[::-1] if reverse else xs:
        carry, y = step(carry, x)
        ys.append(y)
    return carry, np.array(ys[::-1] if reverse else ys)


def assert_same(ours, theirs):
    for got, wanted in zip(wb.tree_leaves(ours), wb.tree_leaves(theirs), strict=True):
        assert_array_equal(got.numpy(), wanted)


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("size", SIZES)
def test_a_scan_that_swaps_and_reverses_its_carry(size, reverse):
    xs, table = np.arange(7 * size, dtype=np.int32).reshape(7, size), np.arange(size, dtype="i4")

    def step(carry, x):
        a, b, flags = carry
        return (b, a[::-1] + x * table, flags ^ (x % 3 == 0)), a

    start = xs[0], xs[1] * 5, xs[2] > 20
    found = wb.jit(lambda start, xs: wb.scan(step, start, xs, reverse=reverse))(start, xs)
    assert_same(found, python_scan(step, start, xs, reverse))


@pytest.mark.parametrize("size", SIZES[1:])
def test_a_branch_and_a_while_loop_inside_a_scan(size):
    def run(xp, scan, cond, while_loop, start, counts):
        def step(x, count):
            _, x = while_loop(lambda s: s[0] < count, lambda s: (s[0] + 1, s[1] * 3 % 101), (0, x))
            x = cond(count % 2 == 0, lambda x: x, lambda x: x[::-1] + x[count % size], x)
            return x, xp.sum(x)

        return scan(step, start, counts)

    def python_while(test, body, state):
        while test(state):
            state = body(state)
        return state

    def ours(*args):
        return run(wb, wb.scan, wb.cond, wb.while_loop, *args)

    args = np.arange(1, size + 1, dtype=np.int32), np.array([2, 0, 5, 1, 4, 7], np.int32)
    wanted = run(np, python_scan, lambda p, f, g, x: (f if p else g)(x), python_while, *args)
    assert_same(wb.jit(ours)(*args), wanted)
    assert titles(ours, *args) == ["; Scan, with its body"]


def test_a_carry_that_is_handed_on_is_copied_only_once():
    def step(carry, n):
        table, x = carry
        return (table, x[::-1] + table[n]), x

    start, steps = (np.arange(50, dtype="i4"), np.arange(40, dtype="i4")), np.arange(7, dtype="i4")

    def f(start):
        return wb.scan(step, start, steps)

    assert_same(wb.jit(f)(start), python_scan(step, start, steps))
    (text,) = ir_listings(wb.trace(f, start))
    assert text.count("i64 200,") == 2  # into the loop, and out of it


def test_a_loop_that_only_indexes_a_large_table_is_native():
    table = np.arange(200_000, dtype=np.int32)

    def f(table):
        return wb.fori_loop(0, 200, lambda n, total: total + table[1000 * n], 0)

    assert "; Scan, with its body" in titles(f, table)
    assert wb.jit(f)(table).item() == table[::1000].sum()


def test_scans_that_differ_only_in_unread_rows_run_once():
    def f(xs):
        return [wb.scan(lambda c, x, n=n: (c + x, n * c), 0, xs)[0] for n in (2, 3)]

    xs = np.arange(9, dtype=np.int32)
    assert [y.item() for y in wb.jit(f)(xs)] == [36, 36]
    assert titles(f, xs) == ["; Scan, with its body"]


def pendulum(stiffness, pushes):
    def step(state, push):
        force = wb.tanh(push) - stiffness * wb.sin(state[0])
        return state + 0.01 * wb.stack([state[1], force]), state[0] ** 2

    return wb.sum(wb.scan(step, wb.asarray([2.0, 0.0]), pushes)[1])


def test_the_gradient_of_a_long_scan_is_native_and_keeps_its_bits_when_work_is_hoisted(monkeypatch):
    slopes, args = wb.grad(pendulum, (0, 1)), (3.0, np.linspace(-1, 1, 300, dtype=np.float32))
    found = titles(slopes, *args)
    assert found.count("; Scan, with its body") == 2
    assert any("Cos" in title and title.endswith("on 300 elements") for title in found)
    ours = wb.jit(slopes)(*args)
    with wb.use_backend("cpu"):
        for got, wanted in zip(ours, wb.jit(slopes)(*args), strict=True):
            assert_allclose(got.numpy(), wanted.numpy(), rtol=1e-3, atol=1e-4)
    monkeypatch.setattr(hoisting, "_FEWEST_STEPS", 1000)
    assert not any("Cos" in title for title in titles(slopes, *args))
    assert_same(ours, [y.numpy() for y in wb.jit(slopes)(*args)])


@pytest.mark.parametrize(("size", "where"), [(5, "with its body"), (100, "driven by Python")])
def test_only_a_small_product_stays_in_a_native_loop(size, where):
    a = np.random.default_rng(0).integers(-2, 3, (size, size)).astype(np.float32)

    def f(a):
        return wb.fori_loop(0, 3, lambda _, x: a @ x, a[0])

    assert any(where in title for title in titles(f, a))
    assert_array_equal(wb.jit(f)(a).numpy(), a @ a @ a @ a[0])


@pytest.mark.parametrize(("length", "where"), [(2**31 - 1, "its body"), (2**32 + 3, "by Python")])
def test_a_scan_is_native_only_if_its_counter_fits(length, where):
    def f(x):
        return wb.scan(lambda total, _: (total + 1, None), x, None, length=length)[0]

    assert where in titles(f, 1.0)[0]


def test_a_sine_in_a_branch_is_not_the_one_after_it():
    def step(x, _):
        inside = wb.cond(x > 0, lambda: wb.sin(x), lambda: wb.cos(x))
        return inside - 2 * wb.cos(x) + wb.sin(x), None

    expected = 0.5
    for _ in range(4):
        inside = np.sin(expected) if expected > 0 else np.cos(expected)
        expected = inside - 2 * np.cos(expected) + np.sin(expected)
    got = wb.jit(lambda x: wb.scan(step, x, None, length=4)[0])(wb.asarray(0.5, device="llvm"))
    assert float(got) == pytest.approx(expected, rel=1e-5)
