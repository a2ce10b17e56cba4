"""Log axes, parametric curves, finite differences, dtypes, data and landscapes' singularities."""

import math

import numpy as np
import pytest

import workbench as wb
from tests.views.plot.test_curves import line
from workbench.core.dtypes import as_dtype
from workbench.views.snapshots import render

ROSENBROCK = "(1 - x)^2 + 100 (y - x^2)^2"


@pytest.fixture
def view():
    made = []

    def make(source, **settings):
        made.append(wb.widgets.PlotView(source, **settings))
        assert made[-1].error == ""
        return made[-1]

    yield make
    for each in made:
        each.close()


def drawn(scene, label):
    points = line(scene, label).points
    return points[np.isfinite(points).all(axis=1)].T


def labels(scene):
    return [mark.label for mark in scene.marks if mark.label]


def test_a_log_axis_is_sampled_evenly_and_bends_the_tangent(view):
    scene = view("x^3", x_scale="log", y_scale="log", x_range=(1e-4, 1e4), probe=2.0).scene
    x, y = drawn(scene, "f")
    assert np.ptp(np.diff(np.log10(x))) < 1e-12 and x[0] <= 1e-4 and x[-1] >= 1e4
    np.testing.assert_allclose(y, x**3, rtol=1e-6)
    assert 1e-16 < scene.y_range[0] < 1e-12 and 1e12 < scene.y_range[1] < 1e16
    x, y = drawn(scene, "tangent")
    assert len(x) > 400 and y == pytest.approx(8 + 12 * (x - 2))
    assert scene.notes == [] and labels(scene) == []


@pytest.mark.parametrize(
    ("text", "y_scale", "wanted"),
    [
        ("1/(x - 0.003) + 1/(x - 300)", "linear", ["Pole at x = 0.003"]),
        ("abs(x^4/(x - 0.3))", "log", ["Pole at x = 0.3"]),
        ("abs(log(x/20))", "linear", ["Kink at x = 20"]),
        ("max(x^3, 0.008)", "log", ["Kink at x = 0.2"]),
        ("(x - 3)^2", "log", []),
        ("sin(x)/(x - 20) (x - 20)", "linear", ["The value is NaN at x = 20"]),
    ],
)
def test_marks_on_log_axes(view, text, y_scale, wanted):
    x_range = (1e-3, 30) if "sin" in text else (1e-3, 100)
    assert labels(view(text, x_scale="log", y_scale=y_scale, x_range=x_range).scene) == wanted


def test_what_a_log_axis_leaves_out_is_named(view):
    assert view("exp(-x)", y_scale="log").scene.notes == [
        "A log axis leaves out where f′ is 0 or negative."
    ]
    plot = view("-1 - x^2", y_scale="log", order=0, data=([1, 2, 3], [1, 0, -1]))
    assert "where f is" in plot.scene.notes[0] and "2 of the points" in plot.scene.notes[1]


def test_a_landscape_on_log_axes(view):
    scene = view("x y - 1", x_scale="log", y_scale="log").scene
    x, y = drawn(scene, "f = 0")
    assert x.min() < 0.02 and x.max() > 50
    np.testing.assert_allclose(x * y, 1, rtol=1e-2)


@pytest.mark.parametrize("f", ["(cos(t), sin(2t))", lambda t: (wb.cos(t), wb.sin(2 * t))])
def test_a_parametric_curve_and_its_velocity(view, f, backend):
    plot = view(f, backend=backend, probe=0.5, t_range=(0, 5))
    scene, t = plot.scene, np.linspace(0, 5, 2047)
    np.testing.assert_allclose(drawn(scene, "curve"), [np.cos(t), np.sin(2 * t)], atol=2e-6)
    tail, tip = line(scene, "velocity").points[:2]
    assert tail == pytest.approx([math.cos(0.5), math.sin(1)], abs=1e-6)
    assert tip - tail == pytest.approx([-math.sin(0.5), 2 * math.cos(1)], abs=1e-6)
    for aspect in (0.4, 1.5):
        plot.act("steer", aspect=aspect)
        assert np.ptp(plot.scene.y_range) / np.ptp(plot.scene.x_range) == pytest.approx(aspect)


def test_a_long_velocity_is_scaled_and_says_so(view):
    arrow = view("(cos(40t), sin(40t))").scene.lines[1]
    assert arrow.label == "velocity (drawn × 0.02)"
    assert np.hypot(*(arrow.points[1] - arrow.points[0])) == pytest.approx(0.8, rel=1e-5)


def test_a_parametric_curve_is_cut_at_a_pole_and_marks_its_nan(view):
    scene = view("(1/cos(t), tan(t))").scene
    x = line(scene, "curve").points[:, 0]
    assert not (x[:-1] * x[1:] < 0).any() and np.ptp(scene.y_range) < 50
    scene = view("(t, sqrt(t - 1))", probe=2.0).scene
    (mark,) = scene.marks
    assert mark.is_nan and 0 <= mark.fault[0] < 1
    assert scene.y_range[1] < 10  # though the speed has no bound at t = 1


def test_other_shapes_of_several_results(view):
    scene = view("(t, t^2, sin(t))", order=0, probe=2.0).scene
    assert [(each.label, each.readout) for each in scene.lines] == [
        *(("t", "2"), ("t^2", "4"), ("sin(t)", "0.9093"))
    ]
    scene = view("(-y, x)", probe=(3, 4)).scene
    assert (line(scene, "|f|").readout, line(scene, "f").readout) == ("5", "(−4, 3)")
    plot = view("(x y, x + y, x - y)", probe=(3, 4))
    assert line(plot.scene, "f1").readout == "12" and "first of 3" in plot.scene.remarks[0]
    plot.state.selected = plot.state.graph.outputs[1]
    assert line(plot.scene, "x + y").readout == "7"


@pytest.mark.parametrize(
    ("dtype", "h"), [("float16", 0.02), ("bfloat16", 0.1), ("float32", 1e-5), ("float64", 1e-13)]
)
def test_a_finite_difference_is_rounded_as_its_dtype_is(view, dtype, h):
    scene = view("x * x", dtype=dtype, difference_step=h, order=0, probe=1.3).scene
    x, y = drawn(scene, "finite difference")
    x, step = x.astype(as_dtype(dtype)), np.array(h).astype(as_dtype(dtype))
    np.testing.assert_array_equal(y, (((x + step) * (x + step) - x * x) / step).astype(float))
    assert line(scene, "f′")


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_the_error_is_least_near_the_root_of_epsilon(view, dtype):
    inset = view("exp(x)", dtype=dtype, difference_step=0.25).scene.inset
    h, error = inset.lines[0].points.T
    worst_nearby = np.lib.stride_tricks.sliding_window_view(np.nan_to_num(error), 21).max(axis=1)
    assert 0.1 < h[10 + worst_nearby.argmin()] / math.sqrt(np.finfo(dtype).eps) < 10
    assert inset.probe == pytest.approx((0.25, math.e * (math.expm1(0.25) / 0.25 - 1)), rel=0.03)


def test_the_errors_are_named_in_the_function_s_variable(view):
    inset = view("t^2", difference_step=0.25).scene.inset
    assert line(inset, "error of (f(t + h) − f(t)) / h").readout == "0.25"
    assert line(inset, "error of (f(t + h) − f(t − h)) / 2h").readout == "0"


def test_float16_fails_where_float64_does_not(view):
    plot = view("(1 - cos(x)) / x^2", x_range=(0.002, 0.01), dtype="float16", order=0)
    assert (drawn(plot.scene, "f")[1] == 0).all()
    assert "float16 on cpu" in plot.frame["caption"] and "float32" in plot.preview["reason"]
    plot.dtype = "float64"
    x, y = drawn(plot.scene, "f")
    np.testing.assert_allclose(y, 2 * (np.sin(x / 2) / x) ** 2, rtol=1e-9)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64"])
def test_roundings_are_no_jumps_and_poles_are_still_cut(view, dtype):
    assert labels(view("sin(3x) + x^2", dtype=dtype).scene) == []
    scene = view("1/(x - 2.3)", dtype=dtype, order=0).scene
    y = line(scene, "f").points[:, 1]
    assert "Pole at x = 2.3" in labels(scene) and not (y[:-1] * y[1:] < 0).any()


def test_each_dtype_overflows_at_its_own_place(view):
    (band,) = view("exp(x)", dtype="float16", x_range=(0, 20)).scene.marks[1:]
    assert band.x == pytest.approx(math.log(65504), abs=0.04)
    scene = view("exp(x)", dtype="float64", x_range=(600, 700), probe=650.0).scene
    assert labels(scene) == [] and scene.y_range[1] > 1e300


def test_data_has_residuals_and_holds_the_axis_still(view):
    x, y = np.array([10.0, 20, 40]), np.array([105.0, 190, 420])
    plot = view("a x")
    plot.data = x, y
    window = plot.scene.x_range, plot.scene.y_range
    assert 5 < window[0][0] < 10 and 50 < window[1][0] < 105 and 420 < window[1][1] < 500
    plot.parameters = {"a": 10}
    assert (plot.scene.x_range, plot.scene.y_range) == window
    np.testing.assert_array_equal(drawn(plot.scene, "data"), [x, y])
    ends = line(plot.scene, "residuals").points[1::3]
    np.testing.assert_array_equal(ends.T, [x, 10 * x])


def test_much_data_is_thinned_but_keeps_its_extremes(view):
    y = np.zeros(50_000)
    y[12_345] = 9
    scene = view("x", data=(np.arange(50_000), y)).scene
    shown = drawn(scene, "data")[1]
    assert len(shown) <= 2000 and shown.max() == 9 and "of the 50,000" in scene.remarks[0]


@pytest.mark.parametrize(
    ("text", "kind", "distance"),
    [
        ("1/(x - y)", "pole", lambda x, y: x - y),
        ("1/(x - y - 0.01)^2", "pole", lambda x, y: x - y - 0.01),
        ("1/(x^2 + y^2 - 4.1)", "pole", lambda x, y: np.hypot(x, y) - math.sqrt(4.1)),
        ("(1 + x^2)/(y - 0.3)", "pole", lambda x, y: y - 0.3),
        ("sign(x - 0.31) + y/10", "jump", lambda x, y: x - 0.31),
    ],
)
@pytest.mark.parametrize("order", [0, 1])
def test_a_landscape_marks_its_singularity_and_has_no_zero_there(view, text, kind, distance, order):
    scene = view(text, order=order).scene
    x, y = drawn(scene, kind)
    assert len(x) > 50 and abs(distance(x, y)).max() < 1e-3
    assert {each.label for each in scene.lines} <= {"f", kind, "∇f", ""}


@pytest.mark.parametrize("text", [ROSENBROCK, "abs(x) + abs(y)", "tanh(30 x y)", "sin(9x) cos(7y)"])
def test_a_continuous_landscape_has_no_singularity(view, text):
    assert not any(each.is_dots for each in view(text).scene.lines)


def test_a_contour_carries_its_own_value(view):
    found = view("x^2 + 2 y^2").scene.labels
    assert len(found) >= 5
    for x, y, text in found:
        assert x**2 + 2 * y**2 == pytest.approx(float(text), abs=0.01)


def test_contours_values_keep_off_the_axes_numbers(view):
    x, y, _ = zip(*view("1/(x - y)").scene.labels, strict=True)
    assert len(x) >= 10 and min(np.abs(np.add(x, 0.25))) > 0.5 and min(np.abs(np.add(y, 0.2))) > 0.2


@pytest.mark.parametrize("start", [(-1.2, 1.0), (2.0, -1.0), (-3.0, 3.0)])
def test_at_the_default_rate_every_optimiser_descends(view, start):
    plot = view(ROSENBROCK, start=start)
    paths = plot.scene.lines[-3:]
    heights = [(1 - x) ** 2 + 100 * (y - x**2) ** 2 for x, y in (p.points.T for p in paths)]
    assert all(each[-1] < each[0] for each in heights)
    # The rate in the legend is the one that was run.
    rate, (x, y) = float(paths[0].label.split("at rate ")[1]), start
    gradient = np.array([2 * (x - 1) - 400 * x * (y - x**2), 200 * (y - x**2)])
    assert paths[0].points[1] == pytest.approx(start - rate * gradient, rel=1e-5)
    plot.learning_rate = 0.04
    assert line(plot.scene, "gradient descent").readout == "diverged"


def test_an_overlay_has_marks_and_a_diagnosis_of_its_own(view):
    plot = view("x", overlays=["1/(x - 2)", "sqrt(x)"])
    assert labels(plot.scene)[0] == "Pole at x = 2, in 1/(x - 2)"
    band = next(mark for mark in plot.scene.marks if mark.kind == "undefined")
    plot.act("diagnose", point=band.fault, function=band.function)
    assert "overlay sqrt(x)" in plot.state.verdict.reason and plot.state.blamed is None


def test_a_new_formula_drops_a_zoom_but_not_a_range_from_python(view):
    plot = view("sin(x)", y_range=(-2, 2))
    plot.formula = "cos(x)"
    assert plot.y_range == (-2, 2)
    plot.act("steer", x_range=(0, 1), y_range=(0.1, 0.2))
    plot.formula = "100 + x"
    assert (plot.x_range, plot.y_range) == ((0, 1), None) and plot.scene.y_range[1] > 101
    plot.state.undo()
    assert (plot.formula, plot.y_range) == ("cos(x)", (0.1, 0.2))


def test_a_snapshot_s_legend_has_the_heights_and_hides_nothing(view):
    plot = view("(x^2 + 20 y^2) / 2", x_range=(-4.6, 2.6), start=(-4, 1), learning_rate=0.01)
    figure = plot.snapshot()
    render(figure, "png", 40)
    (ax,) = figure.axes
    texts = [text.get_text() for text in ax.get_legend().get_texts()]
    assert f"gradient descent:  f = {(4 * 0.99**150) ** 2 / 2:.5g}" in texts
    box = ax.get_legend().get_window_extent()
    assert box.y0 >= 0 and box.y1 < ax.get_window_extent().y0


def test_a_snapshot_has_the_scales_and_the_error_plot(view):
    top, below = view("x^2", x_scale="log", difference_step=0.1).snapshot().axes
    assert (top.get_xscale(), top.get_yscale(), top.get_xlim()) == ("log", "linear", (0.01, 100))
    assert (below.get_xscale(), below.get_yscale()) == ("log", "log")


def test_plot_takes_the_ends_as_a_parametric_curve_s():
    x, y = wb.plot("(t, t^2)", 1, 3).axes[0].lines[-1].get_data()
    assert (x[0], x[-1], y[-1]) == (1, 3, 9)


@pytest.mark.parametrize(
    "f", ["nan", "0", "-1", "1e38 x^2", "(1, 2)", "(nan, t)", "(x, y) ", "0 x y"]
)
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_every_option_survives_a_degenerate_function(view, f, dtype):
    settings = {"dtype": dtype, "difference_step": 1e-30, "data": ([-1, 1], [0, 0])}
    for scale in ("linear", "log"):
        plot = view(f, x_scale=scale, y_scale=scale, **settings)
    assert render(plot.snapshot(), "png", 20).startswith(b"\x89PNG")
