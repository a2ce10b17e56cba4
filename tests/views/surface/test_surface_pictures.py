"""The kernel's pictures, against the closed forms of spheres and planes."""

import numpy as np
import pytest

from workbench.views.function import read
from workbench.views.surface import march
from workbench.views.surface.camera import Camera, pixel_centres
from workbench.views.surface.surface import Surface, SurfaceSettings

R = "sqrt(x^2 + y^2 + z^2)"
SIDE = 48
SCREEN = pixel_centres(SIDE, SIDE)
FRONT = Camera(radius=1.3, yaw=0, pitch=0)


def surface_of(source, backend="cpu"):
    f = read(source)
    return Surface(f, f.trace((1.0, 0.5, 0.0), {}, backend), backend)


def hits_of(source, camera=FRONT, backend="cpu"):
    return surface_of(source, backend).hits(SurfaceSettings({}, camera), SCREEN)


def on_sphere(screen, eye_z, radius=1.0):
    """For an eye on the z axis: each ray's first point on the sphere, and by how much it misses."""
    rays = np.column_stack([screen, np.full(len(screen), -2.9)])
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    eye = np.array([0, 0, eye_z])
    middle = -rays @ eye
    closest = np.sqrt(np.maximum(eye_z**2 - middle**2, 0))
    half_chord = np.sqrt(np.maximum(radius**2 - closest**2, 0))
    depth = middle - half_chord if eye_z > radius else middle + half_chord
    return eye + depth[:, None] * rays, closest - radius


@pytest.mark.parametrize(
    ("text", "kind", "slope"),
    [
        (f"{R} - 1", march.POSITIVE_SIDE, 1),
        ("x^2 + y^2 + z^2 - 1", march.POSITIVE_SIDE, 2),
        (f"1 - {R}", march.NEGATIVE_SIDE, -1),
        (f"1000 ({R} - 1)", march.POSITIVE_SIDE, 1000),
        (f"({R} - 1) / 1000", march.POSITIVE_SIDE, 0.001),
        (f"abs({R} - 1)", march.POSITIVE_SIDE, 1),
        (f"max({R} - 1, 0)", march.POSITIVE_SIDE, 1),
        (f"abs({R} - 0.998) - 0.002", march.POSITIVE_SIDE, 1),
        (f"1/{R} - 1", march.NEGATIVE_SIDE, -1),
        (f"tanh(8 ({R} - 1))", march.POSITIVE_SIDE, 8),
        (f"({R} - 1) / ({R} - 2)", march.NEGATIVE_SIDE, -1),  # rays pass a pole first
    ],
)
def test_every_field_of_the_unit_sphere_draws_it(text, kind, slope):
    hits = hits_of(text)
    points, miss = on_sphere(SCREEN, 3.2 * 1.3)
    inside = miss < -0.005
    assert inside.sum() > 900
    assert set(hits.kinds[inside]) == {kind}
    assert set(hits.kinds[miss > 0.005]) == {march.EMPTY}
    np.testing.assert_allclose(hits.points[inside], points[inside], atol=1.5e-3)
    np.testing.assert_allclose(hits.gradients[inside] / slope, points[inside], atol=4e-3)


@pytest.mark.parametrize("backend", [pytest.param("glsl", marks=pytest.mark.gl), "exact"])
def test_other_backends_draw_the_same(backend):
    assert (hits_of(f"{R} - 1", backend=backend).kinds == hits_of(f"{R} - 1").kinds).all()


def test_a_camera_inside_sees_the_far_wall():
    hits = hits_of(f"{R} - 1", FRONT._replace(radius=0.2))
    assert set(hits.kinds) == {march.NEGATIVE_SIDE}
    np.testing.assert_allclose(hits.points, on_sphere(SCREEN, 3.2 * 0.2)[0], atol=1.5e-3)


def test_a_gyroid_is_met_at_the_first_change_of_sign():
    camera = Camera(radius=7, cut=True)
    hits = hits_of("sin(x) cos(y) + sin(y) cos(z) + sin(z) cos(x)", camera)
    depths = np.linspace(2.2 * 7, 4.2 * 7, 1400)
    points = camera.eye + depths[:, None, None] * camera.rays(SCREEN)
    values = np.sum(np.sin(points) * np.cos(np.roll(points, -1, axis=-1)), axis=-1)
    values[np.linalg.norm(points, axis=-1) > 7] = np.nan
    crossed = values[1:] * values[:-1] < 0
    found = np.where(hits.kinds != march.EMPTY, np.linalg.norm(hits.points - camera.eye, axis=1), 0)
    wanted = np.where(crossed.any(axis=0), depths[crossed.argmax(axis=0)], 0)
    assert np.mean(abs(found - wanted) < 0.02) > 0.995  # the others graze it, or its cut edge


@pytest.mark.parametrize(
    "text", ["x^2 + y^2 + z^2 + 1", "exp(-30 (x^2 + y^2 + z^2))", "1/(x + y + z)"]
)
def test_a_field_with_no_zero_has_no_surface(text):
    assert set(hits_of(text).kinds) == {march.EMPTY}


def test_a_nan_normal_is_marked_where_it_is():
    hits = hits_of(f"{R} - 1 + 1e-6 sqrt(abs(y) + y)")  # 0 × ∞ below the equator
    points, miss = on_sphere(SCREEN, 3.2 * 1.3)
    wanted = np.where(points[:, 1] < 0, march.NAN_NORMAL, march.POSITIVE_SIDE)
    assert (hits.kinds == wanted)[miss < -0.005].all()


def test_a_surface_is_seen_through_nan_but_a_hole_of_nan_is_marked():
    points, miss = on_sphere(SCREEN, 3.2 * 1.3)
    inside = miss < -0.005
    hits = hits_of(f"{R} - 1 + 0 sqrt(1.1 - {R})")
    assert set(hits.kinds[inside]) == {march.POSITIVE_SIDE}
    assert set(hits.kinds[miss > 0.005]) == {march.NAN_VALUE}

    hits = hits_of(f"{R} - 1 + 0 sqrt(x^2 + y^2 + (z - 1)^2 - 0.25)")
    from_pole = np.linalg.norm(points - [0, 0, 1], axis=1)
    assert set(hits.kinds[inside & (from_pole < 0.49)]) == {march.NAN_VALUE}
    assert set(hits.kinds[inside & (from_pole > 0.51)]) == {march.POSITIVE_SIDE}
    marked = hits.points[hits.kinds == march.NAN_VALUE]
    assert np.linalg.norm(marked - [0, 0, 1], axis=1).max() < 0.5


def test_colours_follow_the_normal_or_the_length_of_the_gradient():
    def picture(text, colour_by):
        return surface_of(text).picture(SurfaceSettings({}, FRONT, colour_by), SIDE, SIDE)

    normals, miss = on_sphere(SCREEN, 3.2 * 1.3)
    pixels = picture(f"{R} - 1", "side").pixels.reshape(-1, 4)
    assert set(pixels[miss > 0.005, 3]) == {0}
    brightest = normals[pixels[:, 0].argmax()]
    np.testing.assert_allclose(brightest, [-0.4, 0.64, 0.656], atol=0.06)
    for factor, hue in ((0.5, (47, 143, 221)), (1, (220, 220, 214)), (2, (238, 125, 35))):
        drawn = picture(f"{factor} ({R} - 1)", "gradient")
        assert drawn.summary["lengths"] == pytest.approx([factor, factor], rel=1e-5)
        middle = drawn.pixels[SIDE // 2, SIDE // 2, :3]
        np.testing.assert_allclose(middle / middle.max(), np.divide(hue, max(hue)), atol=0.01)


@pytest.mark.parametrize(
    ("text", "centre", "size"),
    [
        (f"{R} - 1", (0, 0, 0), 1),
        ("x^2 + y^2 + z^2 - 0.0001", (0, 0, 0), 0.01),
        ("x^2 + y^2 + z^2 - 250000", (0, 0, 0), 500),
        ("sqrt((x - 20)^2 + y^2 + (z + 3)^2) - 2", (20, 0, -3), 2),
        ("hypot(hypot(x, z) - 3, y) - 0.02", (0, 0, 0), 3),
        (f"abs({R} - 12)", (0, 0, 0), 12),
        ("0.5 - exp(-20 (x^2 + y^2 + z^2))", (0, 0, 0), 0.186),
        ("(x^2 + y^2 + z^2 - 1)^3", (0, 0, 0), 1),
        (f"min({R} - 1, y + 1)", (0, 0, 0), 1),
        (f"-max(1 - {R}, 0.01 - hypot(hypot(x, z) - 4, y))", (0, 0, 0), 4),
        ("exp(x^2 + y^2 + z^2) - 2", (0, 0, 0), 0.833),
        ("x^2 + y^2 + 1000 z^2 - 1", (0, 0, 0), 1),
        # Bounds on the distance to flat ellipsoids, which stay low far from them.
        ("0.1 (sqrt(x^2 + 100 y^2 + z^2) - 1)", (0, 0, 0), 1),
        (f"-max(1 - {R}, 0.02 (1 - sqrt(4 x^2 + 2500 y^2 + 4 z^2)))", (0, 0, 0), 1),
    ],
)
def test_the_first_camera_frames_the_shape(text, centre, size):
    camera = surface_of(text).framed({})
    assert np.linalg.norm(np.subtract(camera.target, centre)) + size < camera.radius < 1.9 * size
    assert camera.cut == text.startswith("min")


@pytest.mark.parametrize("text", ["sin(x) + sin(y) + sin(z)", "x y z - 1", "y - 30 + 0 x z"])
def test_a_surface_with_no_end_is_cut_and_in_view(text):
    camera = surface_of(text).framed({})
    assert camera.cut
    assert np.mean(hits_of(text, camera).kinds != march.EMPTY) > 0.1
