"""The types of constructors, and of taking a value apart again."""

from collections.abc import Sequence
from dataclasses import dataclass

from workbench.backend.glsl.syntax import tree
from workbench.backend.glsl.syntax.constants import constant_value
from workbench.backend.glsl.syntax.conversions import coerced, converted
from workbench.backend.glsl.syntax.faults import check_depth, fault, near_name
from workbench.backend.glsl.syntax.tokens import GlslToken, cover
from workbench.backend.glsl.syntax.tree import ConstructExpr, Expr, TextSpan
from workbench.backend.glsl.syntax.types import (
    INT,
    UINT,
    ArrayType,
    BasicType,
    GlslType,
    StructType,
    basic,
)
from workbench.core import limits

_SWIZZLE_LETTERS = ("xyzw", "rgba", "stpq")


@dataclass(frozen=True)
class WrittenType:
    """A type whose array lengths, outermost first, may be left for a value to settle."""

    element: GlslType
    lengths: tuple[int | None, ...] = ()

    @classmethod
    def of(cls, type_: GlslType) -> "WrittenType":
        lengths = []
        while isinstance(type_, ArrayType):
            lengths.append(type_.length)
            type_ = type_.element
        return cls(type_, tuple(lengths))

    @property
    def inner(self) -> "WrittenType":
        return WrittenType(self.element, self.lengths[1:])

    def settled(self, span: TextSpan, example: GlslType | None = None) -> GlslType:
        lengths = []
        for length in self.lengths:
            if length is None and not isinstance(example, ArrayType):
                raise fault("This array needs a size.", span)
            if isinstance(example, ArrayType):
                length, example = length or example.length, example.element
            lengths.append(length or 0)
        type_ = self.element
        for length in reversed(lengths):
            type_ = within_limits(ArrayType(type_, length), span)
        return type_


def within_limits(type_: ArrayType | StructType, span: TextSpan) -> GlslType:
    check_depth(type_.depth, span)
    what = f"The number of scalars in the {type_} on line {span.line}"
    limits.check(what, type_.size, limits.GLSL_VALUE_SCALARS)
    return type_


def construct(written: WrittenType, arguments: Sequence[Expr], span: TextSpan) -> Expr:
    if not arguments:
        raise fault(f"A constructor of {written.element} needs arguments.", span)
    type_ = written.element
    if written.lengths:
        example = ArrayType(arguments[0].type, len(arguments))
        type_ = written.settled(span, example)
    if isinstance(type_, BasicType):
        return _construct_basic(type_, arguments, span)
    return from_parts(type_, arguments, span)


def part_types(type_: GlslType) -> list[GlslType]:
    """Of its elements, fields, columns or components."""
    if isinstance(type_, ArrayType):
        return [type_.element] * type_.length
    if isinstance(type_, StructType):
        return [field.type for field in type_.fields]
    if isinstance(type_, BasicType) and type_.is_matrix:
        return [basic("float", type_.rows)] * type_.columns
    if isinstance(type_, BasicType) and type_.is_vector:
        return [basic(type_.kind)] * type_.rows
    return []


def from_parts(type_: GlslType, arguments: Sequence[Expr], span: TextSpan) -> Expr:
    wanted = part_types(type_)
    if not wanted:
        raise fault(f"{type_} cannot be made from parts.", span)
    if len(wanted) != len(arguments):
        raise fault(f"{type_} needs {len(wanted)} values, but has {len(arguments)}.", span)
    role = f"This part of {type_}"
    parts = tuple(coerced(value, part, role) for value, part in zip(arguments, wanted, strict=True))
    return ConstructExpr(type_, span, "components", parts)


def _construct_basic(type_: BasicType, arguments: Sequence[Expr], span: TextSpan) -> Expr:
    parts: list[Expr] = []
    size = 0
    for argument in arguments:
        given = argument.type
        if not isinstance(given, BasicType):
            raise fault(f"{type_} cannot be made from {given}.", argument.span)
        if size >= type_.size:
            raise fault(f"{type_} is already full before this argument.", argument.span)
        if given.is_matrix and type_.is_matrix:
            if len(arguments) > 1:
                raise fault("A matrix made from a matrix takes no other argument.", span)
            return ConstructExpr(type_, span, "resize", (argument,))
        if given.is_matrix and type_.kind != "float":
            # There are no matrices of other kinds to convert it to.
            given = basic("float", min(given.size, type_.size))
            argument = ConstructExpr(given, argument.span, "components", (argument,))
        if len(arguments) == 1 and given.with_kind(type_.kind) is type_ and given is not type_:
            return tree.ConvertExpr(type_, span, argument)
        parts.append(converted(argument, given.with_kind(type_.kind)))
        size += given.size
    if size == 1 and not type_.is_scalar:
        return ConstructExpr(type_, span, "diagonal" if type_.is_matrix else "splat", tuple(parts))
    if size < type_.size:
        raise fault(f"{type_} needs {type_.size} components, but has {size}.", span)
    return ConstructExpr(type_, span, "components", tuple(parts))


def member(base: Expr, name: GlslToken) -> Expr:
    type_, span = base.type, cover(base.span, name.span)
    if isinstance(type_, StructType):
        for field in type_.fields:
            if field.name == name.value:
                return tree.FieldExpr(field.type, span, base, field)
        suggestion = near_name(name.value, (field.name for field in type_.fields))
        raise fault(f"{type_} has no field called {name.value}.", name.span, suggestion)
    if not isinstance(type_, BasicType) or type_.is_matrix:
        raise fault(f"{type_} has no .{name.value}.", name.span)
    for letters in _SWIZZLE_LETTERS:
        components = tuple(map(letters[: type_.rows].find, name.value))
        if -1 not in components and len(components) <= 4:
            return tree.SwizzleExpr(basic(type_.kind, len(components)), span, base, components)
    sets = ", or of ".join(letters[: type_.rows] for letters in _SWIZZLE_LETTERS[:2])
    raise fault(f"{type_} has no .{name.value}.", name.span, f"Use up to four of {sets}.")


def element_count(base: Expr, span: TextSpan) -> tuple[GlslType, int]:
    """The type and the number of the things that an index can pick."""
    type_ = base.type
    if isinstance(type_, ArrayType):
        return type_.element, type_.length
    if not isinstance(type_, BasicType) or type_.is_scalar:
        raise fault(f"{type_} is not an array, a matrix or a vector.", span)
    parts = part_types(type_)
    return parts[0], len(parts)


def indexed(base: Expr, index: Expr, span: TextSpan) -> Expr:
    element, count = element_count(base, span)
    if index.type not in (INT, UINT):
        cause = f"An index must be int or uint, but this is {index.type}."
        raise fault(cause, index.span, "Convert it with int(...).")
    value = constant_value(index)
    if value is not None and not 0 <= value[0] < count:
        raise fault(f"The index {value[0]} is outside {base.type}.", index.span)
    return tree.IndexExpr(element, span, base, index)
