"""The surface in JupyterLab and in a saved page."""

import base64

import numpy as np
import pytest
from playwright.sync_api import expect

import workbench as wb
from tests.views.surface.test_surface_pictures import on_sphere, surface_of
from tests.widgets.browser.test_saved_page import NO_WEBGL, opened  # noqa: F401
from workbench.views.surface.camera import Camera, pixel_centres
from workbench.views.surface.figures import from_png
from workbench.views.surface.surface import SurfaceSettings
from workbench.widgets.assets import script

BALL = "sqrt(x^2 + y^2 + z^2) - a"
FRONT = {"yaw": 0, "pitch": 0, "radius": 1.3}
SET = "(slider, value) => { slider.value = value; slider.dispatchEvent(new Event('input')); }"
WITHOUT_WEBGL = f"""() => {{
  {NO_WEBGL}
  const shared = globalThis[Symbol.for("workbench.webgl")];
  shared?.context?.gl.getExtension("WEBGL_lose_context").loseContext();
  window.restoreWebGL = () => void (HTMLCanvasElement.prototype.getContext = original);
}}"""
SAMPLED = """async ([module, program, at]) => {
  const url = URL.createObjectURL(new Blob([module], { type: "text/javascript" }));
  const { prepare, evaluate } = await import(url);
  await prepare(program.source);
  return [...evaluate(program, at, [], { wb_samples: [1] })[2]];
}"""


class Shown:
    def __init__(self, root):
        self.root = root
        self.canvas = root.get_by_role("img", name="Surface", exact=True)
        self.colours = root.get_by_role("list", name="Colours")

    def settle(self, by="webgl"):
        expect(self.canvas).to_have_attribute("data-drawn-by", by)
        expect(self.canvas).to_have_attribute("data-is-fine", "true")

    def after(self, action, by="webgl"):
        """Do something that changes the picture, and wait for the full one."""
        self.canvas.evaluate("canvas => { delete canvas.dataset.isFine; }")
        action()
        self.settle(by)

    def slide(self, value, by="webgl"):
        self.after(lambda: self.root.get_by_role("slider", name="a").evaluate(SET, value), by)

    def pixels(self):
        return from_png(base64.b64decode(self.canvas.evaluate("c => c.toDataURL()").split(",")[1]))

    def assert_is_sphere(self, radius):
        """Seen from FRONT, by its silhouette and the light on its normals."""
        pixels = self.pixels()
        points, miss = on_sphere(pixel_centres(*pixels.shape[1::-1]), 3.2 * 1.3, radius)
        pixels, inside = pixels.reshape(-1, 4), miss < -0.005
        assert set(pixels[inside, 3]) == {255} and set(pixels[miss > 0.005, 3]) == {0}
        facing = 0.5 + 0.5 * points[inside] / radius @ [-0.4, 0.64, 0.656]
        red = 0x4A * (0.25 + 0.75 * facing**3) + 255 * 0.25 * facing**64
        np.testing.assert_allclose(pixels[inside, 0], red, atol=2)

    def click(self, right, up):
        box = self.canvas.bounding_box()
        unit = min(box["width"], box["height"]) / 2
        place = {"x": box["width"] / 2 + right * unit, "y": box["height"] / 2 - up * unit}
        self.canvas.click(position=place)


def test_sliders_keys_and_drags_need_no_kernel(lab):
    s = Shown(lab.run(f"w = wb.Workbench({BALL!r}, camera={FRONT}); w"))
    s.settle()
    s.assert_is_sphere(1)
    lab.wait_for("w.parts['Surface'].drawn.get('serial') == w.parts['Surface'].frame['serial']")
    lab.execute(
        "import threading; from workbench.widgets.state.store import LOCK\n"
        f"def hold():\n  import os, time\n  with LOCK:\n"
        f"    while not os.path.exists({str(lab.folder / 'go')!r}): time.sleep(0.02)\n"
        "threading.Thread(target=hold).start()"
    )
    try:  # the kernel now answers nothing
        s.slide(0.6)
        s.assert_is_sphere(0.6)
        s.after(lambda: s.canvas.press("ArrowDown"))
    finally:
        (lab.folder / "go").touch()
    lab.wait_for("w.parameters, w.camera['pitch']", ({"a": 0.6}, 15))

    s.canvas.blur()
    s.canvas.hover()
    lab.page.mouse.wheel(0, 100)  # before a click, it is the notebook's
    box = s.canvas.bounding_box()
    s.canvas.hover()
    lab.page.mouse.down()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    lab.page.mouse.move(x - min(box["width"], box["height"]) / 4, y, steps=3)
    lab.page.mouse.up()
    lab.wait_for("abs(w.camera['yaw'] - 45) < 1, w.camera['radius']", (True, 1.3))
    lab.page.wait_for_timeout(400)
    lab.page.mouse.wheel(0, 100)
    lab.wait_for("w.camera['radius'] > 1.3")
    s.canvas.press("0")
    lab.wait_for("w.camera", {})


def test_colours_faults_and_clicks(narrow_lab):
    lab = narrow_lab
    s = Shown(lab.run(f"w = wb.Workbench('x^2 + y^2 + z^2 - a', camera={FRONT}); w"))
    s.settle()
    slice_box = s.root.get_by_role("img", name="Plot", exact=True).bounding_box()
    assert slice_box["y"] == s.canvas.bounding_box()["y"]
    assert slice_box["x"] + slice_box["width"] < 800
    s.after(lambda: s.root.get_by_label("Colour by").select_option("gradient"))
    expect(s.colours.locator("b")).to_have_text("2")
    s.click(0.3, 0.2)
    lab.wait_for("w.colour_by, w.probe[2] > 0", ("gradient", True))
    wanted = on_sphere(np.array([[0.3, 0.2]]), 3.2 * 1.3)[0][0]
    assert lab.value("w.probe") == pytest.approx(wanted, abs=0.015)

    s.slide(-1)
    expect(s.root.get_by_text("No surface in view")).to_be_visible()
    lab.wait_for("w.parameters", {"a": -1})
    s.after(lambda: lab.execute("w.formula = 'x^2 + y^2 + z^2 - 1 + sqrt(abs(y) + y)'"))
    marked = np.all(s.pixels() == [0xE6, 0x19, 0x9F, 255], axis=-1).sum()
    expect(s.root.get_by_role("list", name="Faults")).to_contain_text(f"normal: {marked:,} of")
    s.click(0, -0.3)
    lab.wait_for("getattr(w.state.blamed, 'op', '')", "Sqrt")
    lab.execute("w.formula = 'x y'")
    expect(s.canvas).to_be_hidden()


def test_the_kernel_draws_a_function_that_has_no_shader(lab):
    define = "def f(x, y, z, a=1.0):\n    d = wb.sqrt(x*x + y*y + z*z) - a\n"
    define += "    return d if d < 1 else 2 * d\n"
    s = Shown(lab.run(f"{define}w = wb.Workbench(f, camera={FRONT}); w"))
    s.settle("kernel")
    expect(s.root.get_by_text("The kernel draws this surface.")).to_contain_text("`if`")
    s.slide(0.6, "kernel")
    s.assert_is_sphere(0.6)
    s.click(0, 0)
    lab.wait_for("round(w.probe[2], 2)", 0.6)


def test_with_no_webgl_the_kernel_draws_and_follows_the_keys(lab):
    lab.page.evaluate(WITHOUT_WEBGL)
    try:
        s = Shown(lab.run(f"w = wb.widgets.SurfaceView({BALL!r}, camera={FRONT}); w"))
        s.settle("kernel")
        expect(s.root.get_by_text("The kernel draws this surface.")).to_contain_text("no WebGL 2")
        s.after(lambda: s.canvas.press("-"), "kernel")
        s.assert_is_sphere(1 / 1.25)
    finally:
        lab.page.evaluate("restoreWebGL()")


@pytest.mark.parametrize(
    ("text", "colour_by"),
    [
        ("sin(x) cos(y) + sin(y) cos(z) + sin(z) cos(x)", "side"),
        ("sqrt(1 - x^2 - z^2) - y + 0.1 sqrt(abs(x) + x)", "gradient"),
        ("1/x - y + 0.1 z", "side"),
        ("abs(hypot(hypot(x, z) - 1, y) - 0.3)", "gradient"),
    ],
)
def test_the_page_draws_what_the_kernel_would(opened, text, colour_by):  # noqa: F811
    w = wb.Workbench(text, colour_by=colour_by)
    page = opened(w).page
    page.add_style_tag(content=".wb .wb-surface canvas { width: 70px; height: 60px }")
    s = Shown(page)
    page.wait_for_function("document.querySelector('.wb-surface canvas').width <= 140")
    s.settle()
    ours = s.pixels().astype(int)
    settings = SurfaceSettings({}, Camera(**w.parts["Surface"].frame["home"]), colour_by)
    theirs = surface_of(text).picture(settings, *ours.shape[1::-1]).pixels
    assert theirs[..., 3].mean() > 40
    assert np.mean(abs(ours - theirs).max(axis=-1) <= 3) > 0.995


def test_a_saved_page_moves_and_shares_its_probe(opened):  # noqa: F811
    page = opened(wb.Workbench(BALL, camera=FRONT)).page
    s = Shown(page)
    s.slide(0.8)
    s.assert_is_sphere(0.8)
    s.canvas.press("Enter")
    expect(page.get_by_role("textbox", name="Probe z")).to_have_value("0.8")


def test_a_saved_page_keeps_a_surface_whose_slice_is_too_large(opened):  # noqa: F811
    def f(x, y, z, a=1.0):
        return wb.sqrt(x * x + y * y + z * z) - a + sum(1e-12 * (x + n) for n in range(350))

    saved = opened(wb.Workbench(f, camera=FRONT), moves=False)
    expect(saved.note).to_contain_text("The slice is left out.")
    s = Shown(saved.page)
    s.slide(0.8)
    s.assert_is_sphere(0.8)


def test_with_no_webgl_a_saved_page_shows_the_saved_picture(opened):  # noqa: F811
    saved = opened(wb.Workbench(BALL, camera=FRONT), moves=False, before=NO_WEBGL)
    s = Shown(saved.page)
    s.settle("kernel")
    s.assert_is_sphere(1)
    expect(saved.page.get_by_text("This is the surface as it was saved.")).to_be_visible()
    expect(saved.slider("a")).to_be_disabled()


def test_the_macros_keep_numpys_values_and_its_nan(running_lab):
    unary = ["sign", "floor", "ceil", "trunc", "round", "sqrt", "exp", "exp2", "log", "log2"]
    unary += ["sin", "cos", "tan", "asin", "acos", "atan"]
    binary = ["divide", "minimum", "maximum", "remainder", "hypot", "atan2", "pow"]

    def each(xp, x, y):
        return [getattr(xp, n)(x) for n in unary] + [getattr(xp, n)(x, y) for n in binary]

    def chosen(x, y, z):
        return sum(wb.where(z == n, value, 0) for n, value in enumerate(each(wb, x, y)))

    numbers = np.array([-3, -2, -0.5, 0, 0.75, 1, 2.5, np.nan])
    x, y = (part.ravel() for part in np.meshgrid(numbers, numbers))
    with np.errstate(all="ignore"):
        wanted = np.array(each(np, x, y))
    at = [np.tile(x, len(wanted)), np.tile(y, len(wanted)), np.repeat(range(len(wanted)), len(x))]
    program = surface_of(chosen).program({}, Camera())
    found = running_lab.page.evaluate(SAMPLED, [script("webgl.js"), program, np.array(at).tolist()])
    for name, ours, theirs in zip(
        unary + binary, np.reshape(found, wanted.shape), wanted, strict=True
    ):
        np.testing.assert_allclose(ours, theirs, rtol=2e-3, atol=1e-3, err_msg=name)


def test_a_glsl_loop_too_long_to_write_out_is_drawn_in_the_page(opened):  # noqa: F811
    source = """uniform float a;
    float shape(vec3 p) {  // Newton's method for the length
        float r = 2.0;
        for (int i = 0; i < 3000; i++) {
            float next = 0.5 * (r + dot(p, p) / r);
            if (abs(next - r) < 1e-5 * r) break;
            r = next;
        }
        return r - a;
    }"""
    page = opened(wb.Workbench(source, camera=FRONT, parameters={"a": 1}), moves=False).page
    expect(page.get_by_text("Newton's method")).to_be_visible()
    page.add_style_tag(content=".wb .wb-surface canvas { width: 40px; height: 40px }")
    s = Shown(page)
    s.settle()
    s.slide(0.8)
    s.assert_is_sphere(0.8)
