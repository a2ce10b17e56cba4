"""The dtype, the scales, the finite difference and the data of a bench."""

import numpy as np
import pytest
from traitlets import TraitError

import workbench as wb
from workbench.widgets import State
from workbench.widgets.code import python_code

SETTINGS = {
    "dtype": "float64",
    "x_scale": "log",
    "y_scale": "log",
    "difference_step": 0.25,
    "data": ([1.0, 2.0, 4.0], [0.1, 0.2, 0.3]),
}


@pytest.mark.parametrize("name", SETTINGS)
def test_a_setting_is_undone_and_redone(name):
    state = State("a x")
    before = getattr(state, name), state.x_range, state.probe
    setattr(state, name, SETTINGS[name])
    after = getattr(state, name), state.x_range, state.probe
    state.undo()
    assert (getattr(state, name), state.x_range, state.probe) == before != after
    state.redo()
    assert (getattr(state, name), state.x_range, state.probe) == after


def test_the_code_rebuilds_every_setting():
    state, namespace = State("a x", x_range=(0.5, 9), **SETTINGS), {}
    exec(python_code(state, "Plot"), namespace)
    for name in [*SETTINGS, "x_range", "probe"]:
        assert getattr(namespace["w"], name) == getattr(state, name)
    namespace["w"].close()


def test_one_step_takes_back_sliders_and_their_ends():
    state = State("a x + b", parameters={"a": 2.0})
    before = state.parameters, state.ranges
    with state.one_step():
        state.ranges = {"a": (0, 100)}
        state.parameters = {"a": 70.0, "b": -300.0}
    state.undo()
    assert (state.parameters, state.ranges) == before
    assert not state.history.past


@pytest.mark.parametrize("dtype", ["float64", "float16", "bfloat16"])
def test_another_dtype_runs_on_cpu_until_float32_is_back(dtype):
    state = State("a x + 1", backend="exact", overlays=["2"], dtype=dtype)
    assert state.backend == "cpu"
    assert state.graph.outputs[0].dtype.name == dtype
    assert state.overlaid[0].trace([1.0], {}).outputs[0].dtype.name == dtype
    state.formula = "x^2"
    assert state.graph.outputs[0].dtype.name == dtype
    state.dtype = wb.float32
    assert (state.backend, state.dtype) == ("exact", "float32")


def test_a_log_axis_is_positive():
    state = State("x", x_range=(-1, 10), y_range=(-1, 1), probe=-0.5)
    state.x_scale = state.y_scale = "log"
    assert (state.x_range, state.y_range) == ((0.01, 10), None)
    assert 0.01 < state.probe[0] < 10


class Frame:
    def __init__(self, **columns):
        self.columns, self._values = list(columns), columns

    def __getitem__(self, name):
        return self._values[name]


X, Y = [10, 20, 30, 40], [1.0, np.nan, 3.0, 4.0]


@pytest.mark.parametrize(
    "given",
    [
        (X, Y),
        (X, [1, None, 3, 4]),
        (wb.asarray(X), np.array(Y)[:, None]),
        (X, np.ma.masked_equal([1, 2, 3, 4], 2)),
        np.array([X, Y]),
        np.array([X, Y]).T,
        zip(X, Y, strict=True),
        {"t": X, "v": Y},
        Frame(t=X, v=Y),
    ],
)
def test_data_leaves_out_rows_with_nan(given):
    state = State("a x", data=given)
    x, y = state.data
    assert (x.tolist(), y.tolist(), state.data.left_out) == ([10, 30, 40], [1, 3, 4], 1)
    assert state.x_range == (8.5, 41.5)


@pytest.mark.parametrize(
    ("name", "value", "says"),
    [
        ("dtype", "int32", "must be 'float32', 'float64', 'float16' or 'bfloat16'"),
        ("y_scale", "Log", "must be 'linear' or 'log'"),
        ("x_range", (0, 1), "must start above 0"),
        ("difference_step", 0, "must be positive"),
        ("difference_step", "h", "must be a finite"),
        ("data", "file.csv", "two columns of numbers"),
        ("data", [1, 2, 3], "not pairs"),
        ("data", ([1, 2], [1, 2, 3]), "2 values of x, but 3 of y"),
        ("data", ([1], [np.nan]), "no row"),
        ("data", (["a"], [1]), "x must hold real numbers"),
        ("data", ([1], [1j]), "y must hold real numbers"),
        ("data", (np.ones((2, 2)), [1, 2]), "one column"),
        ("data", Frame(a=X, b=X, c=X), "has 3: a, b, c"),
    ],
)
def test_a_wrong_setting_says_why_and_changes_nothing(name, value, says):
    state = State("x", x_scale="log")
    before = getattr(state, name)
    with pytest.raises((TraitError, TypeError, ValueError), match=says):
        setattr(state, name, value)
    assert getattr(state, name) == before
