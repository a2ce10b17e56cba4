"""Examples worth studying."""

from __future__ import annotations

from typing import Any, NamedTuple


class GalleryEntry(NamedTuple):
    """A formula, what to look at, and the settings that show it best."""

    formula: str
    note: str
    settings: dict[str, Any]


_BLEND = """\
uniform float blend = 0.4;

float box(vec3 p, vec3 size) {
    vec3 q = abs(p) - size;
    return length(max(q, 0.0)) + min(max(q.x, max(q.y, q.z)), 0.0);
}

float scene(vec3 p) {
    float slab = box(p + vec3(0, 0.6, 0), vec3(1.2, 0.2, 0.9)) - 0.05;
    float ball = length(p - vec3(0, 0.4 + 0.5 * sin(iTime), 0)) - 0.6;
    float h = max(blend - abs(slab - ball), 0.0) / blend;
    return min(slab, ball) - 0.25 * h * h * blend;
}"""

GALLERY = {
    "Activations compared": GalleryEntry(
        "relu(x)",
        "The derivatives of gelu and silu are smooth, and dip below zero. That of relu jumps.",
        {"overlays": ("gelu(x)", "silu(x)"), "x_range": (-4, 3), "probe": -1.0},
    ),
    "Vanishing gradient": GalleryEntry(
        "sigmoid(a sigmoid(a sigmoid(a x)))",
        "Each sigmoid scales the derivative by a/4 at most. Lower a, and watch f′ die.",
        {"parameters": {"a": 3.0}, "x_range": (-3, 3), "probe": -0.5},
    ),
    "Wave packet": GalleryEntry(
        "a sin(x^2) exp(-x^2/8)",
        "By the chain rule the derivative grows with x, until the envelope wins.",
        {},
    ),
    "Taylor polynomial": GalleryEntry(
        "sin(x)",
        "Drag the probe, and change the number of derivatives.",
        {"order": 4, "taylor": True, "y_range": (-2.5, 2.5)},
    ),
    "Poles": GalleryEntry("tan(a x)", "The curve is cut at each pole.", {"y_range": (-6, 6)}),
    "Kinks and jumps": GalleryEntry(
        "abs(x - a) + floor(x / 2)",
        "Autodiff sees the kink, but gives a jump no derivative at all.",
        {"probe": 3.0},
    ),
    "A NaN gradient": GalleryEntry(
        "sqrt(x^2)",
        "The value is fine at 0, but the gradient is not. Click the ring there to learn why.",
        {"x_range": (-3, 3)},
    ),
    "Overflow in softplus": GalleryEntry(
        "log(1 + exp(x))",
        "exp overflows float32 near 88.7. Click the shaded part for a rewrite.",
        {"x_range": (-40, 120), "probe": 20.0},
    ),
    "Cancellation": GalleryEntry(
        "(1 - cos(x)) / x^2",
        "It should be 0.5, but the subtraction loses every digit. Try the exact backend.",
        {"x_range": (-0.004, 0.004), "y_range": (-0.1, 1.1), "order": 0, "probe": 0.002},
    ),
    "Rosenbrock's valley": GalleryEntry(
        "(1 - x)^2 + b (y - x^2)^2",
        "Click to start the optimisers elsewhere. The minimum is at (1, 1).",
        {
            "ranges": {"b": (0, 10)},
            "parameters": {"b": 5.0},
            "x_range": (-2.6, 2.6),
            "y_range": (-0.7, 2.1),
            "start": (-1.3, 1.6),
            "learning_rate": 0.015,
        },
    ),
    "Four minima": GalleryEntry(
        "((x^2 + y - 11)^2 + (x + y^2 - 7)^2) / 50",
        "Himmelblau's function. Click around: the optimisers do not always agree.",
        {"x_range": (-8, 8), "start": (-0.6, -0.7), "learning_rate": 0.1},
    ),
    "Saddle": GalleryEntry(
        "x^2 - a y^2",
        "Near the ridge, plain descent is slow to find the way down.",
        {"x_range": (-3, 3), "start": (-2.5, 0.01), "learning_rate": 0.02},
    ),
    "Distance to a torus": GalleryEntry(
        "hypot(hypot(x, z) - R, y) - r",
        "The bold contour is the surface, and the gradient is its normal. Move the slice in z.",
        {"parameters": {"R": 2.0, "r": 0.8}, "x_range": (-4, 4)},
    ),
    "A shape in GLSL": GalleryEntry(
        _BLEND,
        "Play iTime. Where the two shapes blend, the gradient is shorter than 1: no true distance.",
        {"ranges": {"blend": (0.05, 1)}, "x_range": (-2.5, 2.5)},
    ),
}
