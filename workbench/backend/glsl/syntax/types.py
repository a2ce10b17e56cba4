"""GLSL's types. Each knows the scalars that a value of it expands to, in memory order."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

ScalarKind = Literal["bool", "int", "uint", "float"]

_VECTOR_PREFIXES: dict[ScalarKind, str] = {"bool": "b", "int": "i", "uint": "u", "float": ""}


@dataclass(frozen=True, eq=False)
class BasicType:
    """A scalar, a vector of `rows` components, or a matrix, which is stored column by column.

    There is one object for each, from `basic`, so `is` compares them.
    """

    kind: ScalarKind
    rows: int
    columns: int

    @cached_property
    def size(self) -> int:
        return self.rows * self.columns

    @property
    def kinds(self) -> tuple[ScalarKind, ...]:
        return (self.kind,) * self.size

    @property
    def is_scalar(self) -> bool:
        return self.rows == 1

    @property
    def is_vector(self) -> bool:
        return self.rows > 1 and self.columns == 1

    @property
    def is_matrix(self) -> bool:
        return self.columns > 1

    def with_kind(self, kind: ScalarKind) -> BasicType:
        return basic(kind, self.rows, self.columns)

    def __str__(self) -> str:
        if self.is_matrix:
            square = self.rows == self.columns
            return f"mat{self.columns}" if square else f"mat{self.columns}x{self.rows}"
        return self.kind if self.is_scalar else f"{_VECTOR_PREFIXES[self.kind]}vec{self.rows}"

    __repr__ = __str__

    def __reduce__(self) -> tuple[object, ...]:
        return basic, (self.kind, self.rows, self.columns)


@dataclass(frozen=True)
class ArrayType:
    element: GlslType
    length: int

    @cached_property
    def size(self) -> int:
        return self.element.size * self.length

    @property
    def kinds(self) -> tuple[ScalarKind, ...]:
        return self.element.kinds * self.length

    @cached_property
    def depth(self) -> int:
        return 1 + _depth(self.element)

    def __str__(self) -> str:
        name, bracket, inner_lengths = str(self.element).partition("[")
        return f"{name}[{self.length}]{bracket}{inner_lengths}"


@dataclass(frozen=True)
class StructField:
    name: str
    type: GlslType
    offset: int  # scalars that come before it in the struct


@dataclass(frozen=True, eq=False)
class StructType:
    name: str
    fields: tuple[StructField, ...]

    @cached_property
    def size(self) -> int:
        return sum(field.type.size for field in self.fields)

    @cached_property
    def kinds(self) -> tuple[ScalarKind, ...]:
        return tuple(kind for field in self.fields for kind in field.type.kinds)

    @cached_property
    def depth(self) -> int:
        return 1 + max(_depth(field.type) for field in self.fields)

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class OpaqueType:
    """A type with no scalars: void, or a sampler, which can be passed on but not read."""

    name: str

    @property
    def size(self) -> int:
        return 0

    @property
    def kinds(self) -> tuple[ScalarKind, ...]:
        return ()

    def __str__(self) -> str:
        return self.name


GlslType = BasicType | ArrayType | StructType | OpaqueType


def _depth(type_: GlslType) -> int:
    """Of arrays and structs inside each other."""
    return type_.depth if isinstance(type_, ArrayType | StructType) else 0


_BASIC = {
    (kind, rows, columns): BasicType(kind, rows, columns)
    for kind in _VECTOR_PREFIXES
    for rows in range(1, 5)
    for columns in range(1, 5)
    if columns == 1 or (kind == "float" and rows > 1)
}


def basic(kind: ScalarKind, rows: int = 1, columns: int = 1) -> BasicType:
    return _BASIC[kind, rows, columns]


BOOL, INT, UINT, FLOAT = basic("bool"), basic("int"), basic("uint"), basic("float")
VOID = OpaqueType("void")

_SAMPLERS = [
    f"{prefix}sampler{layout}"
    for prefix in ("", "i", "u")
    for layout in ("1D", "2D", "3D", "Cube", "2DArray", "2DRect", "Buffer")
] + ["sampler2DShadow", "samplerCubeShadow", "sampler2DArrayShadow"]

NAMED_TYPES: dict[str, GlslType] = {
    "void": VOID,
    **{str(type_): type_ for type_ in _BASIC.values()},
    **{f"mat{n}x{n}": basic("float", n, n) for n in (2, 3, 4)},
    **{name: OpaqueType(name) for name in _SAMPLERS},
}
