"""The surface's view, with no browser."""

import numpy as np
import pytest

import workbench as wb
from workbench.views.surface import surface as surfaces

BALL = "sqrt(x^2 + y^2 + z^2) - a"
FRONT = {"yaw": 0, "pitch": 0}


def test_it_applies_to_three_variables_and_a_slider_makes_no_new_shader(monkeypatch):
    w = wb.Workbench("x y")
    view = w.parts["Surface"]
    assert view.frame == view.program == {} and view.snapshot() is None
    w.formula = BALL
    home = view.frame["home"]
    monkeypatch.delattr(surfaces, "surface_shader")
    w.parameters = {"a": 2}
    assert view.frame["settings"]["parameters"] == {"a": 2}
    assert view.program["parameters"] == ["a"] and view.picture == {}
    assert view.frame["home"] == home  # a camera that followed would hide what the slider does
    view.act("fit")
    assert view.frame["home"]["radius"] == pytest.approx(2 * home["radius"], rel=0.1)
    w.formula = "x"
    assert view.frame == {} and w.error == ""


def test_the_code_rebuilds_the_camera_and_the_colours():
    w = wb.Workbench(BALL, camera={"yaw": 10, "target": np.ones(3)}, colour_by="gradient")
    exec(w.code(), names := {})
    assert names["w"].camera == {"yaw": 10, "target": (1, 1, 1)}
    assert names["w"].colour_by == "gradient"


@pytest.mark.parametrize(
    ("camera", "words"),
    [
        ({"zoom": 2}, "no 'zoom'"),
        ({"radius": 0}, "radius must be from"),
        ({"pitch": np.nan}, "pitch must be from -90 to 90"),
        ({"target": (0, 0)}, "three numbers"),
    ],
)
def test_a_bad_camera_is_refused(camera, words):
    w = wb.Workbench(BALL, camera=FRONT)
    with pytest.raises(ValueError, match=words):
        w.camera = camera
    assert w.camera == FRONT


def test_a_click_on_a_nan_normal_blames_the_op():
    w = wb.Workbench(f"{BALL} + 0.1 sqrt(abs(y) + y)", camera=FRONT)
    w.parts["Surface"].act("pick", right=0, up=-0.3)
    assert w.state.blamed.op == "Sqrt"
    assert w.probe[1] < 0 and np.linalg.norm(w.probe) == pytest.approx(1, abs=2e-3)


def test_the_kernel_draws_what_has_no_shader_coarsely_until_asked_again():
    def box(x, y, z, half=0.5):
        return max(abs(x), abs(y), abs(z)) - half

    view = wb.widgets.SurfaceView(box, camera={**FRONT, "radius": 1})
    assert "wb.maximum" in view.program["reason"]

    def covered():
        counts = view.picture["summary"]["counts"]
        return sum(counts.values()), counts["positive_side"] / sum(counts.values())

    view.act("draw", width=120, height=120)
    assert covered() == (120**2, pytest.approx((2.9 * 0.5 / 2.7) ** 2, rel=0.04))
    view.parameters = {"half": 0.7}
    assert not view.picture["is_fine"] and covered()[0] < 120**2
    assert covered()[1] == pytest.approx((2.9 * 0.7 / 2.5) ** 2, rel=0.06)


def test_a_loop_of_a_length_on_a_slider_gets_a_new_shader():
    def bumpy(x, y, z, octaves=1):
        return x * x + y * y + z * z - 1 + sum(wb.sin(2**n * x) / 9 for n in range(octaves))

    view = wb.widgets.SurfaceView(bumpy)
    first = view.program["source"]
    view.parameters = {"octaves": 3}
    assert view.program["source"] != first and view.program["fixed"] == {"octaves": 3}


def test_a_saved_notebook_shows_the_surface_with_its_legend():
    w = wb.Workbench("x^2 + y^2 + z^2 - 1", colour_by="gradient")
    picture, scale = w._fallback_figure().axes
    assert picture.get_title() == "x^2 + y^2 + z^2 - 1 = 0"
    assert scale.get_ylabel() == "|∇f|, here 2"
    w.formula = "x^2 + y^2 + z^2 + 1"
    assert [text.get_text() for text in w._fallback_figure().axes[0].texts] == [
        "No surface in view"
    ]
