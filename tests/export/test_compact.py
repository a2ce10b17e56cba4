"""The compact export is short, and its algebra and vectors change no result."""

import re

import numpy as np
import pytest

import workbench as wb
from tests.export.cases import whole_shader
from tests.export.test_webgl import POINTS, draw

norm = wb.linalg.vector_norm
YZX = np.array([1, 2, 0])


def compact(f, **shapes):
    return wb.export_glsl(f, "webgl2", compact=True, shapes=shapes)


def body(text, name="f"):
    return [line.strip() for line in re.search(rf" {name}\(.*\{{\n([^}}]*)", text)[1].splitlines()]


def box(p, b=(1.0, 2.0, 3.0)):
    q = abs(p) - b
    return norm(wb.maximum(q, 0)) + wb.minimum(wb.max(q), 0)


@pytest.mark.parametrize("length", [norm, lambda p: wb.sqrt(wb.sum(p * p))])
def test_a_sphere_is_a_few_lines(length):
    text = compact(lambda p, r=1.0: length(p) - r, p=3)
    assert body(text) == ["return length(p) - r;"]
    assert body(text, "f_grad") == ["return normalize(p);"]
    assert len(text.splitlines()) < 20


@pytest.mark.parametrize(
    ("f", "expression"),
    [
        (lambda p: norm(p - np.float32([0, 1, 0])), "length(p - vec3(0.0, 1.0, 0.0))"),
        (
            lambda p: wb.hypot(wb.hypot(p[0], p[2]) - 1, p[1]),
            "length(vec2(length(p.xz) - 1.0, p.y))",
        ),
        (lambda p: wb.sin(p) @ wb.cos(p[YZX]), "dot(sin(p), cos(p.yzx))"),
        (lambda p: wb.mix(p[0], p[1], wb.fract(p[2])), "mix(p.x, p.y, fract(p.z))"),
        (lambda p: wb.smoothstep(-1, 2, p[0]), "smoothstep(-1.0, 2.0, p.x)"),
        (lambda p: p[0] - (p[1] - p[2]) / (p[0] * p[1]), "p.x - (p.y - p.z) / (p.x * p.y)"),
    ],
)
def test_it_reads_as_a_person_writes(f, expression):
    assert body(compact(f, p=3)) == [f"return {expression};"]


def test_every_name_is_read_and_every_function_called():
    text = compact(lambda p, b=1.0: box(p, b) + wb.erf(p[0]), p=3, b=3)
    for function in re.findall(r"^\w+ f\w*\(.*\{\n[^}]*", text, re.MULTILINE):
        for name in re.findall(r"(\w+) = ", function):
            assert len(re.findall(rf"\b{name}\b", function)) > 1
    helpers = re.findall(r"^\w+ (wb_\w+)\(", text, re.MULTILINE)
    assert "wb_compact_erf" in helpers
    assert all(text.count(f"{name}(") > 1 for name in helpers)
    assert "wb_" not in compact(box, p=3, b=3)


def test_a_users_kernel_takes_the_place_of_the_built_in_function():
    wb.register_kernel(wb.KernelConfig("Sin", "glsl", wb.glsl.unary_kernel_func("return 0.9 * x;")))
    text = compact("sin(x)")
    assert "return 0.9 * x;" in text and body(text) == ["return f_op_Sin(x);"]
    assert "your own GLSL kernel for Sin" in text


def in_webgl(lab, f, points, shapes):
    text = compact(f, **shapes) + f"uniform vec3 points[{len(points)}];"
    call = "vec3 g; colour = vec4(f_value_and_grad(points[int(gl_FragCoord.x)], g), g);"
    return draw(lab, whole_shader("webgl2", text, call), len(points), 1, points.ravel().tolist())[0]


def test_a_box_has_its_normal_inside_outside_and_on_its_very_face(running_lab):
    points = np.float32([[0.5, 0, 0], [1, 0.5, 0.5], [0, -2, 0], [0, 0, 4]])
    got = in_webgl(running_lab, lambda p: box(p, np.float32([1, 2, 3])), points, {"p": 3})
    want = [[-0.5, 1, 0, 0], [0, 1, 0, 0], [0, 0, -1, 0], [1, 0, 0, 1]]
    np.testing.assert_allclose(got, want, atol=1e-6)


def random_field(seed):
    """Vector code whose parts are shared, swizzled and taken apart, as a scene's are."""

    def field(p):
        random = np.random.default_rng(seed)
        vectors, floats = [p], [p[0], p[1]]

        def pick(pool):
            return pool[-1 - min(random.geometric(0.4) - 1, len(pool) - 1)]

        for _ in range(14):
            u, v, s, t = pick(vectors), pick(vectors), pick(floats), pick(floats)
            c = random.choice(np.float32([0, 1, -1, 0.5, 2, -0.3]), 3)
            new_vectors = [
                *(u + v, u * v, u - c, u * c, c - u, -u, u * s, s - u, abs(u - 0.37), u[YZX]),
                *(wb.maximum(u, 0.41), wb.minimum(s + 0.013, u), wb.stack([s, u[1], t])),
                *(wb.where(u > 0.43, v, -u), wb.where(s > 0.47, u, v * 2), u / (1 + v * v)),
                *(wb.mix(u, v, s), wb.smoothstep(0.1, 0.9, u), wb.linalg.cross(u, v + c)),
            ]
            new_floats = [
                u @ v,
                norm(u),
                norm(u[:2]),
                wb.max(u + c / 7),
                s * t,
                s - t,
                u[2],
                -s / 3,
            ]
            vectors.append(new_vectors[random.integers(len(new_vectors))])
            floats.append(new_floats[random.integers(len(new_floats))])
        return sum(floats[-4:]) + vectors[-1] @ p

    return field


@pytest.mark.parametrize("seed", range(12))
def test_random_vector_code_keeps_its_values_and_gradients(running_lab, seed):
    f = random_field(seed)
    got = in_webgl(running_lab, f, POINTS, {"p": 3})
    value, gradient = wb.vmap(wb.value_and_grad(f))(POINTS.astype(np.float64))
    want = np.column_stack([value, gradient])
    np.testing.assert_allclose(got, want, rtol=0, atol=1e-4 * np.abs(want).max())


@pytest.mark.parametrize(
    "length",
    [np.linalg.norm, lambda p: wb.linalg.norm(p, 2, -1), lambda p: wb.linalg.norm(x=p, axis=0)],
)
def test_numpys_norm_is_a_length_too(length):
    text = compact(lambda p: length(p), p=3)
    assert "return length(p);" in text and "return normalize(p);" in text


def test_a_norm_of_another_order_is_no_length():
    assert "length" not in compact(lambda p: np.linalg.norm(p, 1), p=3)
    with pytest.raises(ValueError, match="cannot be exported"):
        compact(lambda p: np.linalg.norm(wb.stack([p, p * p]), 2), p=3)
