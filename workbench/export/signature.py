"""What an exported function takes, and which inputs of its graph each argument holds."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from workbench.backend.glsl.syntax.builtins import SHADERTOY_UNIFORMS
from workbench.backend.glsl.syntax.types import (
    FLOAT,
    ArrayType,
    BasicType,
    GlslType,
    ScalarKind,
    StructType,
    basic,
)

AXES = "xyzw"


class Component(NamedTuple):
    """How to read one number: by an expression, or as a component of the vector that it gives."""

    name: str
    axis: int = 0
    size: int = 1
    is_variable: bool = False

    @property
    def text(self) -> str:
        return self.name if self.size == 1 else f"{self.name}.{AXES[self.axis]}"


class Argument(NamedTuple):
    """The gradient is in the variables. A uniform is declared outside the function."""

    name: str
    role: Literal["variable", "parameter", "uniform"]
    type: GlslType = FLOAT
    values: tuple[float, ...] = ()  # of its numbers, in a picture or a uniform's initialiser
    direction: Literal["in", "out", "inout"] = "in"

    @property
    def operands(self) -> list[tuple[Component, ScalarKind]]:
        """Each of its numbers. A matrix gives them a column at a time."""
        return [
            (Component(name, axis, of.rows, self.role == "variable"), of.kind)
            for name, of in _vectors(self.name, self.type)
            for axis in range(of.rows)
        ]

    @property
    def is_shadertoys(self) -> bool:
        return self.role != "variable" and SHADERTOY_UNIFORMS.get(self.name) == self.type

    @property
    def constant(self) -> str:
        """Its value in a picture."""
        return _constant(self.type, iter(self.values or [1.0] * self.type.size))


class Signature(NamedTuple):
    """The graph has an input for each number that the arguments bring, variables first.

    Its outputs are the result, and then the numbers of each `out` and `inout` argument.
    """

    arguments: tuple[Argument, ...]
    returns: GlslType | None = None  # given only for a function that was written in GLSL

    @property
    def is_from_glsl(self) -> bool:
        """Then `atan` and the like already had GLSL's meanings."""
        return self.returns is not None

    def differentiated(self, outputs: int) -> BasicType:
        """The type of the first outputs: what is returned, or else the first `out` argument."""
        if self.returns is None:
            return float_type(outputs)
        written = (x.type for x in self.arguments if x.direction != "in")
        first = self.returns if self.returns.size else next(written)
        assert isinstance(first, BasicType)
        return first

    @property
    def variables(self) -> int:
        """How many numbers the gradient has."""
        return sum(x.type.size for x in self.arguments if x.role == "variable")


def numbers(variables: Sequence[str], parameters: Iterable[tuple[str, float]] = ()) -> Signature:
    """The signature of a function of floats, with the value of each parameter."""
    given = (Argument(name, "parameter", values=(value,)) for name, value in parameters)
    return Signature((*(Argument(name, "variable") for name in variables), *given))


def float_type(rows: int, columns: int = 1) -> BasicType:
    """The type of so many floats. One row of several columns is a vector, as a gradient is."""
    return basic("float", rows, columns) if rows > 1 else basic("float", columns)


def derivative_type(of: BasicType, variables: int) -> GlslType:
    """That of the derivatives in all the variables: columns, or else an array of matrices."""
    if of.is_matrix:
        return of if variables == 1 else ArrayType(of, variables)
    return float_type(of.size, variables)


def structs(of: GlslType) -> Iterator[StructType]:
    """Those that a type is made of, each after those inside it."""
    if isinstance(of, ArrayType):
        yield from structs(of.element)
    elif isinstance(of, StructType):
        yield from (inner for field in of.fields for inner in structs(field.type))
        yield of


def _members(of: GlslType) -> list[tuple[str, GlslType]]:
    """What follows a name to read each part of it."""
    if isinstance(of, StructType):
        return [(f".{field.name}", field.type) for field in of.fields]
    if isinstance(of, ArrayType):
        return [(f"[{n}]", of.element) for n in range(of.length)]
    if isinstance(of, BasicType) and of.is_matrix:
        return [(f"[{n}]", basic(of.kind, of.rows)) for n in range(of.columns)]
    return []


def _vectors(name: str, of: GlslType) -> Iterator[tuple[str, BasicType]]:
    if isinstance(of, BasicType) and not of.is_matrix:
        yield name, of
    for path, member in _members(of):
        yield from _vectors(name + path, member)


def _constant(of: GlslType, values: Iterator[float]) -> str:
    if not isinstance(of, BasicType):
        return f"{of}({', '.join(_constant(member, values) for _, member in _members(of))})"
    parts = ", ".join(_spelled(next(values), of.kind) for _ in range(of.size))
    return parts if of.is_scalar else f"{of}({parts})"


def _spelled(value: float, kind: ScalarKind) -> str:
    if kind == "float" and not np.isfinite(value):
        return f"{np.nan_to_num(np.sign(value))} / 0.0"
    if kind == "float":
        return str(np.float32(value))
    if kind == "bool":
        return "true" if value else "false"
    return f"{int(value) % 2**32}u" if kind == "uint" else str(int(value))
