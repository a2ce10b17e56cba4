"""Functions to export, and the frames that an export is pasted into."""

import numpy as np

import workbench as wb

# They are evaluated for x, y and z between 0.1 and 0.9, and each parameter at 1.5.
FORMULAS = [
    "a sin(x*x) exp(-x^2/8)",
    "cos(300x) / 300 + tan(y) + asin(x) acos(y) + atan(5z) - atan2(x - 0.5, y)",
    "sinh(x) cosh(y) + tanh(3z) + asinh(x) + acosh(1 + y) - atanh(z)",
    "exp2(x) + expm1(y) + log(z) + log1p(x) log2(y) + log10(z) + logaddexp(x, 3y)",
    "sqrt(x) + rsqrt(y) + cbrt(x - 2) + hypot(x, y) + reciprocal(y) + x^y + (x - 2)^5",
    "sigmoid(4x - 2) + softplus(y) + erf(x) erfc(y) + gelu(x - y) + silu(y) + elu(x - y)",
    "abs(x - y) + sign(x - 0.5) y + copysign(x, y - 0.5) + max(x, y) - 2min(x, z) + relu(z - y)",
    "clamp(x, 0.3, y + 0.3) + smoothstep(0.2, 0.8, y) + mix(x, y, z) + step(x, y) + fract(3z)",
    "x (floor(7x) + ceil(5x) + trunc(-9x) + round(11x)) + 5x // a + mod(-7x, a) + nextafter(x, 2)",
    "where(x > 0.5, sqrt(x - 0.5), b x) + (x < y) + (x <= z) + (y >= z) + (x == y) + (x != z)",
    "x (isnan(sqrt(x - 0.5)) + isinf(1 / floor(2x)) + 2isfinite(log(x - 0.3)) + signbit(x - 0.7))",
    "x (logicaland(x > y, y > 0.5) + 2logicalor(x > y, y > 0.7) + 4logicalxor(x > y, y > 0.3))",
    "x stopgradient(x) + logicalnot(x > 0.5) + normalpdf(x) + gaussian(x) + sech2(x)",
    "oneminussquare(x) + a",
    "tgamma(x) + lgamma(3y) + digamma(z + 1) + polygamma(2, x + 1) + sinc(3y)",
    "erfcx(x) + erfcxdecay(y) + logndtr(-5z) + erfinv(x) + ndtri(y)",
    "besselj0(9x) + besselj1(9y) + bessely0(9z) + bessely1(1 + x) + besseli0(y) + besseli1(z)",
    "besseli0e(9x) + besseli1e(9y) + besselk0e(3z) + besselk1e(1 + x)",
    "besselk0(y) + besselk1(1 + z)",
    "gammainc(2, 4x) + gammaincc(3, 4y) + betainc(2, 3, z) + betaincc(2, 3, x)",
]


def integers(x):
    n = wb.astype(40 * x - 20, wb.int32)
    return x * ((n // 3 + n % 7 + (n << 2) + (n >> 1) + n**2) + ((n & 5) | (~n ^ 3)))


def torus(x, y, z, radius=1.5):
    p = wb.stack([x, y, z]) @ np.float32([[0.8, 0.6, 0], [-0.6, 0.8, 0], [0, 0, 1]])
    ring = wb.linalg.vector_norm(p[np.array([0, 2])]) - radius
    return wb.linalg.vector_norm(wb.concat([ring[None], p[1:2]])) - 0.4 * wb.max(abs(p) / 9 + 1)


def imported(x):
    doubled = wb.apply("IntBitsToFloat", wb.apply("FloatBitsToInt", x + 4) + 2**23)
    return wb.where(x > 0.5, wb.apply("Unmask", x**2), x) + wb.apply("Powr", doubled, x)


def newton(x, y):
    """A loop of no fixed length, whose result goes through more work."""
    _, root = wb.while_loop(
        lambda both: (both[0] < 20 * y + 6) & (both[1] > 0),
        lambda both: (both[0] + 1, 0.5 * (both[1] + (x + y) / both[1])),
        (0, 1.0),
    )
    return root * x


def nested_loops(x, y):
    """The state starts at 0, where its length has no gradient, and both loops are kept."""

    def outer(i, z):
        count = wb.while_loop(lambda s: s < 3, lambda s: s + 1 + x / 10, y / 100)
        return 0.3 * wb.sqrt(wb.sum(z * z)) + wb.stack([x, y * count]) / (1 + i % 2)

    return wb.sum(wb.fori_loop(0, 400, outer, wb.zeros(2)))


def long_scan(x):
    table = np.linspace(0, 1, 50, dtype=np.float32)

    def step(y, entry):
        for _ in range(30):
            y = 0.9 * y + entry * x / 10
        return y, None

    return wb.scan(step, x, table, reverse=True)[0]


def meanings_that_differ(x, y, z, a=1.5):
    """Where GLSL's built-in function of the same name would give something else."""
    base, zero, half = x - 2, wb.floor(y), wb.floor(9 * z) + 0.5
    powers = base ** (2 * a) + base ** (4 * a) + base**6 + base**-5 + zero ** (a - 1.5)
    rounded = x * (wb.round(half) + wb.round(-half) ** 2 + wb.remainder(-7 * y, a))
    crossed = wb.clip(x, y, z) + wb.tanh(400 * x) + wb.softplus(400 * y) / 400
    return powers + rounded + crossed + z * wb.atan2(zero, zero)


def masks(x, y, z):
    """NaN and infinity on the sides that are not taken."""
    p = wb.stack([x, y, z])
    inside = wb.linalg.vector_norm(p - wb.clip(p, 0.2, 0.8))
    roots = wb.sum(wb.where(p > 0.5, wb.sqrt(p - 0.5), wb.log(0.5 - p) * (0.5 - p)))
    return inside + roots + wb.sqrt(wb.sum(wb.maximum(p - 0.7, 0) ** 2)) + wb.maximum(x, x)


FUNCTIONS = [
    *FORMULAS,
    *(integers, imported, torus, newton, nested_loops, long_scan, meanings_that_differ, masks),
]

_SHADERTOY = """precision highp float;
precision highp int;
uniform vec3 iResolution;
uniform float iTime;
uniform int iFrame;
uniform vec4 iMouse;
uniform sampler2D iChannel0;
"""


def whole_shader(target, text, statement="colour = vec4(0.0);"):
    """A fragment shader with the text pasted in."""
    version = "330" if target == "glsl330" else "300 es"
    if target == "shadertoy":
        text, statement = _SHADERTOY + text, "mainImage(colour, gl_FragCoord.xy);"
    return f"#version {version}\n{text}\nout vec4 colour;\nvoid main() {{ {statement} }}\n"
