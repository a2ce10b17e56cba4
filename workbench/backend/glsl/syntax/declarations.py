"""Checks declarations of variables, structs and parameters."""

from collections.abc import Collection

from workbench.backend.glsl.syntax import constants, constructors
from workbench.backend.glsl.syntax.constructors import WrittenType
from workbench.backend.glsl.syntax.conversions import coerced
from workbench.backend.glsl.syntax.expressions import ExpressionChecker
from workbench.backend.glsl.syntax.faults import fault
from workbench.backend.glsl.syntax.parser import Parsed, span_of, subtrees
from workbench.backend.glsl.syntax.tokens import GlslToken
from workbench.backend.glsl.syntax.tree import Direction, Expr, GlslVariable, Storage
from workbench.backend.glsl.syntax.types import (
    NAMED_TYPES,
    VOID,
    GlslType,
    StructField,
    StructType,
)

_ANYWHERE = ("highp", "mediump", "lowp", "precise")
_INPUTS = {"uniform", "in", "varying", "attribute"}
LOCAL_QUALIFIERS = ("const", "precision")
GLOBAL_QUALIFIERS = (
    *LOCAL_QUALIFIERS,
    *_INPUTS,
    *("out", "invariant", "flat", "smooth", "noperspective", "centroid"),
)


class DeclarationChecker(ExpressionChecker):
    def specifier(self, parsed: Parsed, allowed: Collection[str]) -> tuple[set[str], WrittenType]:
        """The qualifiers and the type with which a declaration, parameter or header begins."""
        type_, *rest = parsed.children
        qualifiers = set()
        if type_.data == "qualifiers":
            for token in type_.children:
                if token.value not in allowed and token.value not in _ANYWHERE:
                    raise fault(f"{token.value} cannot be used here.", token.span)
                qualifiers.add(token.value)
            type_ = rest[0]
        if type_.data == "struct":
            return qualifiers, WrittenType(self._struct(type_))
        if parsed.data == "declaration" and len(parsed.children) == 3 and qualifiers:
            if not qualifiers & {"precision", "precise", "invariant"}:
                raise fault("This declaration needs both a type and a name.", span_of(parsed))
            return qualifiers, WrittenType(VOID)  # such as `precision highp float;`
        return qualifiers, self.written_type(type_)

    def variable(
        self, declarator: Parsed, qualifiers: set[str], base: WrittenType, storage: Storage
    ) -> GlslVariable:
        name, written, initial = self._declarator(declarator, base)
        value = None if initial is None else self._initializer(initial, written)
        type_ = written.settled(name.span, value.type if value else None)
        if value:
            value = coerced(value, type_, f"The value of {name.value}")
        elif "const" in qualifiers:
            raise fault(f"{name.value} is const, so it needs a value.", name.span)
        if qualifiers & _INPUTS:
            storage = "uniform"
        elif not type_.size:
            raise fault(f"Only a uniform or a parameter can be {type_}.", name.span)
        is_const = "const" in qualifiers
        variable = GlslVariable(name.value, type_, storage, name.span, value, is_const)
        constants.remember(variable)
        return variable

    def header(self, parsed: Parsed) -> tuple[GlslType, tuple[GlslVariable, ...]]:
        """The return type and the parameters."""
        _, written = self.specifier(parsed, ("const",))
        result = written.settled(span_of(parsed))
        parameters = [self._parameter(parameter) for parameter in subtrees(parsed, "parameter")]
        for parameter in parameters:
            if parameter.type == VOID and len(parameters) > 1:
                raise fault("A parameter cannot be void.", parameter.span)
        return result, tuple(parameter for parameter in parameters if parameter.type != VOID)

    def _parameter(self, parsed: Parsed) -> GlslVariable:
        qualifiers, written = self.specifier(parsed, ("const", "in", "out", "inout"))
        name, span = "", span_of(parsed)
        for declarator in subtrees(parsed, "declarator"):
            token, written, default = self._declarator(declarator, written)
            name, span = token.value, token.span
            if default is not None:
                raise fault("A parameter cannot have a default value.", span_of(default))
        direction: Direction = "out" if "out" in qualifiers else "in"
        if "inout" in qualifiers or {"in", "out"} <= qualifiers:
            direction = "inout"
        is_const = "const" in qualifiers
        if is_const and direction != "in":
            raise fault(f"An {direction} parameter cannot be const.", span)
        type_ = written.settled(span)
        return GlslVariable(name, type_, "parameter", span, None, is_const, direction)

    def _declarator(
        self, parsed: Parsed, base: WrittenType
    ) -> tuple[GlslToken, WrittenType, Parsed | None]:
        name = _new_name(parsed.children[0])
        if base.element == VOID:
            raise fault(f"{name.value} cannot be void.", name.span)
        if len(parsed.children) == 1:
            return name, base, None
        sizes = [subtrees(dimension) for dimension in subtrees(parsed, "dimension")]
        lengths = [self.array_length(size[0] if size else None) for size in sizes]
        last = parsed.children[-1]
        written = WrittenType(base.element, (*lengths, *base.lengths))
        return name, written, None if last.data == "dimension" else last

    def _initializer(self, parsed: Parsed, written: WrittenType) -> Expr:
        if parsed.data != "list":
            return self.expression(parsed)
        self.descend(parsed)
        items, span = subtrees(parsed), span_of(parsed)
        if written.lengths:
            values = [self._initializer(item, written.inner) for item in items]
            result = constructors.construct(written, values, span)
        else:
            parts = constructors.part_types(written.element)
            if len(parts) != len(items):
                cause = f"{written.element} cannot be made from a list of {len(items)}."
                raise fault(cause, span)
            values = list(map(self._initializer, items, map(WrittenType.of, parts)))
            result = constructors.from_parts(written.element, values, span)
        self.depth -= 1
        return result

    def _struct(self, parsed: Parsed) -> StructType:
        self.descend(parsed)
        fields: dict[str, StructField] = {}
        offset = 0
        for declaration in subtrees(parsed):
            _, base = self.specifier(declaration, ())
            for declarator in subtrees(declaration, "declarator"):
                name, written, initial = self._declarator(declarator, base)
                if initial is not None:
                    raise fault("A field cannot have a default value.", span_of(initial))
                if name.value in fields:
                    raise fault(f"There is already a field called {name.value}.", name.span)
                fields[name.value] = StructField(name.value, written.settled(name.span), offset)
                offset += fields[name.value].type.size
        self.depth -= 1
        name = parsed.children[1]
        if not fields:
            raise fault("A struct needs a field.", name.span)
        is_named = name.kind == "NAME"
        struct = StructType(_new_name(name).value if is_named else "struct", (*fields.values(),))
        constructors.within_limits(struct, name.span)
        if is_named:
            self.scope.declare(name.value, struct, name.span)
        return struct


def _new_name(name: GlslToken) -> GlslToken:
    if name.value in NAMED_TYPES:
        raise fault(f"{name.value} is a type, so it cannot be declared as a name.", name.span)
    return name
