"""What an exported function takes, and which inputs of its graph each argument holds."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from workbench.core.errors import ShapeError
from workbench.core.shapes import Shape

AXES = "xyzw"
SHADERTOY_UNIFORMS = {
    "iResolution": "vec3",
    "iTime": "float",
    "iTimeDelta": "float",
    "iFrameRate": "float",
    "iFrame": "int",
    "iMouse": "vec4",
    "iDate": "vec4",
    "iSampleRate": "float",
    "iChannelTime": "float[4]",
    "iChannelResolution": "vec3[4]",
}


class Argument(NamedTuple):
    """The gradient is in the variables. A uniform is declared outside the function."""

    name: str
    role: Literal["variable", "parameter", "uniform"]
    type: str = "float"
    components: tuple[str, ...] = ("",)  # what follows its name to read each, such as ".x"
    scalar: str = "float"  # the type of a component
    values: tuple[float, ...] = ()  # of the components, in a picture


class Signature(NamedTuple):
    """The graph has an input for each component of each argument, in order, variables first."""

    arguments: tuple[Argument, ...]
    is_from_glsl: bool = False  # then `pow` and the like already had GLSL's meanings

    @property
    def variables(self) -> int:
        """How many numbers the gradient has."""
        return sum(len(x.components) for x in self.arguments if x.role == "variable")


def numbers(variables: Sequence[str], parameters: Sequence[tuple[str, float]] = ()) -> Signature:
    """The signature of a function of floats, with the value of each parameter."""
    given = (Argument(name, "parameter", values=(value,)) for name, value in parameters)
    return Signature((*(Argument(name, "variable") for name in variables), *given))


def float_type(rows: int, columns: int = 1) -> str:
    """The type of so many floats. One row of several columns is a vector, as a gradient is."""
    if rows > 1 and columns > 1:
        return f"mat{rows}" if rows == columns else f"mat{columns}x{rows}"
    return "float" if rows * columns == 1 else f"vec{rows * columns}"


def with_shape(argument: Argument, shape: Shape) -> Argument:
    """The argument as a vector or a matrix, whose components are in NumPy's order."""
    if len(shape) > 2 or not all(2 <= size <= len(AXES) for size in shape):
        raise ShapeError(
            f"GLSL's vectors and matrices have sides of 2 to 4, but {argument.name} has "
            f"shape {shape}."
        )
    if not shape:
        return argument
    rows = [f".{axis}" for axis in AXES[: shape[0]]]
    if len(shape) == 2:
        rows = [f"[{column}]{row}" for row in rows for column in range(shape[1])]
    return argument._replace(type=float_type(*shape), components=tuple(rows))
