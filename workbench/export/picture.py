"""The `mainImage` that makes a Shadertoy export a picture."""

from collections.abc import Sequence

from workbench.backend.glsl import library
from workbench.backend.glsl.syntax.types import BasicType
from workbench.export.signature import AXES, Argument, derivative_type, float_type

_PICTURES = ("curve", "contours", "surface")  # by the number of variables


def _given(parameter: Argument) -> str:
    if not parameter.type.size:  # a sampler
        return "iChannel0"
    return parameter.name if parameter.is_shadertoys else f"wb_given_{parameter.name}"


def picture(name: str, arguments: Sequence[Argument], result: BasicType) -> list[str]:
    """Of several results it shows the first, unless they are a curve in the plane."""
    count = sum(x.type.size for x in arguments if x.role == "variable")
    shown = min(count, len(_PICTURES))
    axes = iter(["wb_at"] if shown == 1 else [*(f"wb_at.{x}" for x in AXES[:shown]), "0.0"])
    read = [x for x in arguments if x.role != "uniform" and x.direction != "out"]
    passed = []
    for x in read:
        if x.role == "parameter":
            passed.append(_given(x))
        elif x.type.size == shown:
            passed.append("wb_at")
        else:
            parts = ", ".join(next(axes) for _ in range(x.type.size))
            passed.append(parts if x.type.size == 1 else f"{x.type}({parts})")
    value, gradient = (f"{name}{suffix}({', '.join(passed)})" for suffix in ("", "_grad"))
    unused = ""
    if any(x.direction != "in" for x in arguments):
        unused = f"{derivative_type(result, count)} wb_unused; "
        value = f"{name}_value_and_grad({', '.join(passed)}, wb_unused)"
    kind, file = float_type(shown), _PICTURES[shown - 1]
    value_kind, gradient_kind = float_type(1), kind
    if result.is_matrix:
        matrices = [gradient] if count == 1 else [f"{gradient}[{n}]" for n in range(shown)]
        value, gradient = f"{value}[0].x", f"{kind}({', '.join(f'{x}[0].x' for x in matrices)})"
    elif result.is_vector and count == 1:
        value, gradient, file = f"{value}.xy", f"{gradient}.xy", "path"
        value_kind = gradient_kind = float_type(2)
    elif result.is_vector:
        value, gradient = f"{value}.x", f"{kind}(transpose({gradient})[0])"
    elif count > shown:
        gradient += ".xyz"
    constants = [x for x in read if x.role == "parameter" and x.type.size and not x.is_shadertoys]
    return [
        "#ifndef wb_has_picture",
        "#define wb_has_picture",
        *(f"const {x.type} {_given(x)} = {x.constant};" for x in constants),
        f"{value_kind} wb_picture_value({kind} wb_at) {{ {unused}return {value}; }}",
        f"{gradient_kind} wb_picture_gradient({kind} wb_at) {{ return {gradient}; }}",
        "",
        *library.read(f"pictures/{file}").splitlines(),
        "#endif",
        "",
    ]
