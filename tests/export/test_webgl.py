"""Exported GLSL, run in Chromium's WebGL 2."""

import numpy as np
import pytest

import workbench as wb
from tests.export.cases import FUNCTIONS, whole_shader
from workbench.formulas import as_function
from workbench.formulas.signature import variables_and_parameters

_DRAW = """([source, width, height, points]) => {
  const gl = new OffscreenCanvas(1, 1).getContext("webgl2");
  gl.getExtension("EXT_color_buffer_float");
  const program = gl.createProgram();
  const triangle = `#version 300 es
  void main() { gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1); }`;
  for (const [kind, text] of [[gl.VERTEX_SHADER, triangle], [gl.FRAGMENT_SHADER, source]]) {
    const shader = gl.createShader(kind);
    gl.shaderSource(shader, text);
    gl.compileShader(shader);
    if (!gl.getShaderParameter(shader, gl.COMPILE_STATUS)) throw Error(gl.getShaderInfoLog(shader));
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  gl.useProgram(program);
  gl.uniform3f(gl.getUniformLocation(program, "iResolution"), width, height, 1);
  if (points) gl.uniform3fv(gl.getUniformLocation(program, "points"), points);
  const target = gl.createRenderbuffer();
  gl.bindRenderbuffer(gl.RENDERBUFFER, target);
  gl.renderbufferStorage(gl.RENDERBUFFER, gl.RGBA32F, width, height);
  gl.bindFramebuffer(gl.FRAMEBUFFER, gl.createFramebuffer());
  gl.framebufferRenderbuffer(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.RENDERBUFFER, target);
  gl.viewport(0, 0, width, height);
  gl.drawArrays(gl.TRIANGLES, 0, 3);
  const pixels = new Float32Array(4 * width * height);
  gl.readPixels(0, 0, width, height, gl.RGBA, gl.FLOAT, pixels);
  if (gl.getError()) throw Error("WebGL refused to draw: " + gl.getProgramInfoLog(program));
  gl.getExtension("WEBGL_lose_context").loseContext();
  return Array.from(pixels);
}"""
# By `compact`. A driver's own sine need only be within 2^-11, and Chromium's is little better.
TOLERANCES = {False: 1e-4, True: 1e-3}
POINTS = np.random.default_rng(0).uniform(0.1, 0.9, (128, 3)).astype(np.float32)


def draw(lab, source, width, height, points=None):
    pixels = lab.page.evaluate(_DRAW, [source, width, height, points])
    return np.array(pixels, float).reshape(height, width, 4)


@pytest.mark.parametrize("source", FUNCTIONS, ids=range(len(FUNCTIONS)))
@pytest.mark.parametrize("compact", [False, True], ids=["accurate", "compact"])
def test_webgl_gives_our_values_and_gradients(running_lab, source, compact):
    f = as_function(source)
    variables, parameters = variables_and_parameters(f)
    count = len(variables)
    arguments = ", ".join(["p.x", "p.y", "p.z"][:count] + ["1.5"] * len(parameters))
    statement = (
        "vec3 p = points[int(gl_FragCoord.x)]; "
        f"colour = vec4(f({arguments}), f_grad({arguments}){', 0.0' * (3 - count)});"
    )
    text = wb.export_glsl(source, "webgl2", compact=compact)
    text += f"uniform vec3 points[{len(POINTS)}];"
    shader = whole_shader("webgl2", text, statement)
    got = draw(running_lab, shader, len(POINTS), 1, POINTS.ravel().tolist())[0].T

    both = wb.value_and_grad(lambda *p: f(*p, **dict.fromkeys(parameters, 1.5)), range(count))
    value, gradient = wb.vmap(both)(*POINTS.T[:count])
    for theirs, ours in zip(got, map(np.asarray, (value, *gradient)), strict=False):
        assert np.isfinite(ours).all()
        atol = TOLERANCES[compact] * np.abs(ours).max()
        np.testing.assert_allclose(theirs, ours, rtol=0, atol=atol)


def picture(lab, f):
    """Rows run upward, and the origin is between pixels 59 and 60 and rows 29 and 30."""
    return draw(lab, whole_shader("shadertoy", wb.export_glsl(f, "shadertoy")), 120, 60)[..., :3]


def test_shadertoy_draws_a_curve_and_its_slope(running_lab):
    column = picture(running_lab, "a x^2 / 4")[:, 89]  # x is 2.95, at ten pixels a unit
    blueness = column[:, 2] - column[:, 0]
    assert abs(blueness.argmax() - (29.5 + 2.95**2 / 4 * 10)) < 2
    assert abs(blueness.argmin() - (29.5 + 2.95 / 2 * 10)) < 2


def test_shadertoy_colours_a_plane_by_sign(running_lab):
    pixels = picture(running_lab, "hypot(x, y) - 2")
    blue = pixels[..., 2] > pixels[..., 0] + 0.05
    assert blue[30, 60]
    assert blue.sum() == pytest.approx(np.pi * 19**2, rel=0.1)


def test_shadertoy_shades_a_surface_by_its_normal(running_lab):
    pixels = picture(running_lab, "sqrt(x^2 + y^2 + z^2) - 1")
    hit = np.abs(pixels - pixels[:, :1]).max(axis=-1) > 1e-3
    radius = 30 * 2.2 / np.sqrt(4**2 + 2**2 - 1)  # of a unit sphere, from the camera's place
    assert hit.sum() == pytest.approx(np.pi * radius**2, rel=0.05)
    assert pixels[42, 60, 1] > 2 * pixels[18, 60, 1]  # green is the normal's y
