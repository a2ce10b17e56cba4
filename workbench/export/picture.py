"""The `mainImage` that makes a Shadertoy export a picture."""

from collections.abc import Sequence

import numpy as np

from workbench.backend.glsl import library
from workbench.export.signature import AXES, SHADERTOY_UNIFORMS, Argument, float_type

_PICTURES = ("curve", "contours", "surface")  # by the number of variables


def constant(argument: Argument) -> str:
    """An argument's value, as a constructor where it has several components."""
    values = argument.values or (0.0,) * len(argument.components)
    # A constructor takes a matrix a column at a time.
    ordered = sorted(
        zip(argument.components, values, strict=True),
        key=lambda pair: pair[0].partition(".")[0] if argument.type.startswith("mat") else "",
    )
    parts = ", ".join(_spelled(value, argument.scalar) for _, value in ordered)
    return parts if argument.components == ("",) else f"{argument.type}({parts})"


def _spelled(value: float, scalar: str) -> str:
    if scalar == "float":
        return str(np.float32(value))
    return str(bool(value)).lower() if scalar == "bool" else f"{scalar}({int(value)})"


def is_shadertoys(argument: Argument) -> bool:
    return argument.role != "variable" and SHADERTOY_UNIFORMS.get(argument.name) == argument.type


def picture(name: str, arguments: Sequence[Argument], results: int) -> list[str]:
    """Of several results it shows the first, unless they are a curve in the plane."""
    variables = [x for x in arguments if x.role == "variable"]
    count = sum(len(x.components) for x in variables)
    shown = min(count, len(_PICTURES))
    axes = ["wb_at"] if shown == 1 else [f"wb_at.{axis}" for axis in AXES[:shown]]
    waiting = iter([*axes, "0.0"])
    passed = []
    for x in variables:
        parts = ", ".join(next(waiting) for _ in x.components)
        passed.append(parts if x.components == ("",) else f"{x.type}({parts})")
    parameters = [x for x in arguments if x.role == "parameter"]
    passed += [x.name if is_shadertoys(x) else f"wb_given_{x.name}" for x in parameters]
    value, gradient = (f"{name}{suffix}({', '.join(passed)})" for suffix in ("", "_grad"))
    kind, file = float_type(shown), _PICTURES[shown - 1]
    value_kind, gradient_kind = "float", kind
    if results > 1 and count == 1:
        value, gradient, file = f"{value}.xy", f"{gradient}.xy", "path"
        value_kind = gradient_kind = "vec2"
    elif results > 1:
        value, gradient = f"{value}.x", f"transpose({gradient})[0]"
    return [
        "#ifndef wb_has_picture",
        "#define wb_has_picture",
        *(
            f"const {x.type} wb_given_{x.name} = {constant(x)};"
            for x in parameters
            if not is_shadertoys(x)
        ),
        f"{value_kind} wb_picture_value({kind} wb_at) {{ return {value}; }}",
        f"{gradient_kind} wb_picture_gradient({kind} wb_at) {{ "
        f"return {gradient}{'.xyz' if count > shown else ''}; }}",
        "",
        *library.read(f"pictures/{file}").splitlines(),
        "#endif",
        "",
    ]
