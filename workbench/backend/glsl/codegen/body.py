"""Writing values as GLSL that a person can read: one local for each, with where it came from."""

import math
import re
from collections.abc import Callable, Container, Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from workbench.backend.glsl import library
from workbench.backend.glsl.codegen.naming import Namer, comment
from workbench.backend.glsl.values import VECTOR_NAMES, Given, Mapped, Number, Pass, Value
from workbench.core.graph import ancestors
from workbench.core.origin import Span

_COMMENT_COLUMN = 44
_ONE_EXPRESSION = re.compile(r"\s*return\s+([^;\n{}#]*[^;\s{}#])\s*;\s*")
_VARIABLE = re.compile(r"(?<![\w.])[A-Za-z_]\w*\b(?!\s*\()")
_ASSIGNMENT = re.compile(r"(?<![=!<>])=(?!=)|\+\+|--|<<=|>>=")
_FLOAT_DECLARATION = re.compile(r"((?:^|[;{}])\s*)((?:float|vec[234])\s+[A-Za-z_])", re.MULTILINE)
_QUOTIENT = re.compile(r"return wb_divide\(([a-z]|1\.0), ([a-z])\);")
_RETURN = re.compile(r"\breturn\b([^;]+);")


class ShaderLine(NamedTuple):
    text: str
    value: Value | None = None  # what it computes
    snippet_line: int | None = None  # its number in that value's snippet, from 1


def spelled(number: Number) -> str:
    value = number.value
    if number.type == "bool":
        return "true" if value else "false"
    if number.type == "int":
        text = str(int(value)) if value != -(2**31) else "-2147483647 - 1"
    elif math.isfinite(value):
        text = str(np.float32(value))
    else:
        text = "wb_nan()" if math.isnan(value) else f"{'-' if value < 0 else ''}wb_infinity()"
    return f"({text})" if text.startswith("-") else text


def four_by_one(value: Value, name: str, one: str) -> str:
    vector = VECTOR_NAMES[value.type]
    reads = ", ".join(f"{one}(i + {lane})" for lane in range(4))
    return f"{vector} {name}(int i) {{ return {vector}({reads}); }}"


def _note(value: Value) -> str:
    if (node := value.node) is None:
        return ""
    if derived := node.derived_from:
        return comment(f"{derived[0]} {derived[1].label}")
    source = node.origin.source
    return comment(source.code if isinstance(source, Span) else node.label)


@lru_cache(maxsize=256)
def _expression(snippet: str, names: tuple[str, ...]) -> str | None:
    """What a snippet returns, if it is so plain that it can stand in a statement of ours."""
    found = _ONE_EXPRESSION.fullmatch(library.without_comments(snippet))
    if found is None or _ASSIGNMENT.search(found[1]):
        return None
    return found[1] if set(_VARIABLE.findall(found[1])) <= set(names) else None


def _guarded(snippet: str, result_type: str, qualifier: str) -> str:
    """The snippet on the same lines, with the driver forbidden to rewrite its arithmetic.

    If it loops, it gives NaN once the driver has begun to cut loops short.
    """
    text = _FLOAT_DECLARATION.sub(rf"\1{qualifier}\2", library.without_comments(snippet))
    if result_type == "float":
        result = "wb_unless_cut_short(returned)" if library.has_loop(text) else "returned"
        text = _RETURN.sub(rf"{{ {qualifier}float returned =\1; return {result}; }}", text)
    return text


class Writer:
    """Collects one shader's functions and uniforms while it writes blocks of statements."""

    def __init__(
        self,
        namer: Namer,
        is_computed_by_reader: Callable[[Value], bool],
        *,
        native: bool = False,
        corrected: bool = True,
        hides_numbers: bool = True,
        precise: bool = True,
        prefix: str = "",
    ) -> None:
        self._namer = namer
        self._is_computed_by_reader = is_computed_by_reader
        self._native = native
        self._corrected = corrected
        self._hides_numbers = hides_numbers
        self._qualifier = "precise " if precise else ""
        self._prefix = prefix
        self._function_names: dict[Any, str] = {}
        self.names: dict[Value, str] = {}
        # They see no uniform, so a typo in one cannot bind to it.
        self.snippets: list[ShaderLine] = []
        self.accessors: list[ShaderLine] = []
        self.uniforms: dict[str, Value] = {}
        self.fetched: dict[Value, str] = {}  # stored values read at any index, and by what function
        self.fours: dict[Value, str] = {}  # values read four at a time, and by what function

    def name(self, value: Value) -> str:
        """The identifier of a value from outside the shader."""
        if value not in self.names:
            if isinstance(value, Given):
                self.names[value] = self._namer.name(value.name)
            else:
                self.names[value] = self._namer.numbered("s")
        return self.names[value]

    def block(
        self, roots: Sequence[Value], members: Container[Value], take: Callable[[Value], str | None]
    ) -> tuple[list[ShaderLine], list[str]]:
        """Statements for element `i` of the roots, and what each root is then called.

        `take` may supply a value that comes from outside; otherwise it is read by index.
        """

        def is_local(value: Value) -> bool:
            return isinstance(value, Mapped) and (
                value in members or self._is_computed_by_reader(value)
            )

        known: dict[Value, str] = {}
        lines = []
        for value in _needed(roots, is_local):
            if isinstance(value, Mapped) and is_local(value):
                expression, line = self._applied(value, [known[x] for x in value.inputs])
            elif text := self._scalar(value) or (value not in members and take(value)):
                known[value] = text
                continue
            else:
                function = self._pass(value) if value in members else self._accessor(value)
                expression, line = f"{function}({'i' if value.size > 1 else 0})", None
            known[value] = self._namer.numbered("d" if value.is_backward else "t")
            lines.append(self._declaration(value, known[value], expression, line))
        return lines, [known[root] for root in roots]

    def _declaration(
        self, value: Value, name: str, expression: str, line: int | None
    ) -> ShaderLine:
        # A comparison too, or the driver turns a < b ? a : b into a min that drops NaN.
        compares = value.type == "bool" and any(x.type == "float" for x in value.inputs)
        qualifier = self._qualifier if value.type == "float" or compares else ""
        statement = f"    {qualifier}{value.type} {name} = {expression};"
        return ShaderLine(f"{statement:<{_COMMENT_COLUMN}} {_note(value)}".rstrip(), value, line)

    def _scalar(self, value: Value) -> str | None:
        if isinstance(value, Given) and value.uniform:
            self.uniforms[self.name(value)] = value
            return self.name(value)
        if not isinstance(value, Number):
            return None
        # Drivers turn inf * 0.0 into 0, and x < 0.0 ? 0.0 : x into a max that drops NaN.
        special = value.type == "float" and not (value.value and math.isfinite(value.value))
        if not (self._hides_numbers and (special or value.hidden)):
            return spelled(value)
        key = ("number", value) if value.hidden else ("number", repr(float(value.value)))
        if key not in self._function_names:
            word = {"0.0": "zero", "inf": "infinity", "nan": "nan"}.get(key[1])  # type: ignore[arg-type]
            name = self._namer.name(word) if word else self._namer.numbered("c")
            self._function_names[key], self.uniforms[name] = name, value
        return self._function_names[key]

    def _applied(self, value: Mapped, arguments: list[str]) -> tuple[str, int | None]:
        snippet = library.calling_builtins(value.snippet) if self._native else value.snippet
        if (quotient := _QUOTIENT.fullmatch(snippet)) and value.type == "float":
            dividend, divisor = quotient.groups()
            operands = dict(zip(value.names, value.inputs, strict=True))
            if not self._corrected or _is_power_of_two(operands.get(divisor)):
                snippet = f"return {dividend} / {divisor};"
        snippet = snippet if self._qualifier else library.without_precise(snippet)
        if (expression := _expression(snippet, value.names)) is not None:
            actual = dict(zip(value.names, arguments, strict=True))
            line = library.without_comments(snippet).partition("return")[0].count("\n") + 1
            return _VARIABLE.sub(lambda name: actual[name[0]], expression), line
        parameters = ", ".join(
            f"{x.type} {n}" for x, n in zip(value.inputs, value.names, strict=True)
        )
        key = snippet, parameters, value.type
        if key not in self._function_names:
            name = self._function_names[key] = self._function_name("op", value)
            body = _guarded(snippet, value.type, self._qualifier).rstrip().split("\n")
            lines = [ShaderLine(f"    {s}", value, n) for n, s in enumerate(body, 1) if s.strip()]
            header = ShaderLine(f"{value.type} {name}({parameters}) {{", value, 1)
            self.snippets += [header, *lines, ShaderLine("}", value, len(body)), ShaderLine("")]
        return f"{self._function_names[key]}({', '.join(arguments)})", None

    def _function_name(self, kind: str, value: Value) -> str:
        return self._namer.name(f"{self._prefix}{kind}_{value.node.op if value.node else ''}")

    def _define(self, kind: str, value: Value, body: Iterable[ShaderLine]) -> str:
        name = self._function_names[value] = self._function_name(kind, value)
        header = ShaderLine(f"{value.type} {name}(int i) {{", value)
        self.accessors += [header, *body, ShaderLine("}"), ShaderLine("")]
        return name

    def _pass(self, value: Value) -> str:
        assert isinstance(value, Pass)
        body = library.calling_builtins(value.body) if self._native else value.body
        actual = dict(zip(value.names, map(self._accessor, value.inputs), strict=True))
        for name, x in zip(value.names, value.inputs, strict=True):
            if f"{name}_four(" in body:
                actual[f"{name}_four"] = self._four(x)
        body = re.sub(r"\b(\w+)(?=\()", lambda call: actual.get(call[0], call[0]), body)
        lines = [ShaderLine(f"    {text}", value, n) for n, text in enumerate(body.splitlines(), 1)]
        return self._define("pass", value, lines)

    def _four(self, value: Value) -> str:
        """A function from an index that four divides to the four elements from there on."""
        if value not in self.fours:
            self.fours[value] = name = self._namer.name(f"{self._accessor(value)}_four")
            if value not in self.fetched:
                definition = four_by_one(value, name, self._accessor(value))
                self.accessors += [ShaderLine(definition), ShaderLine("")]
        return self.fours[value]

    def _accessor(self, value: Value) -> str:
        """A function from an index to that element. Fusion bounds how deep these nest."""
        if value in self._function_names:
            return self._function_names[value]
        if not self._is_computed_by_reader(value):
            if value not in self.fetched:
                self.fetched[value] = self._namer.name(f"read_{self.name(value)}")
            return self.fetched[value]
        if isinstance(value, Pass):
            return self._pass(value)
        lines, (result,) = self.block([value], (), lambda _: None)
        return self._define("fused", value, [*lines, ShaderLine(f"    return {result};")])


def _is_power_of_two(value: Value | None) -> bool:
    """Whether it is a literal whose reciprocal is exact, so that any driver can divide by it."""
    if not isinstance(value, Number) or value.hidden:
        return False
    fraction, exponent = math.frexp(value.value)
    return abs(fraction) == 0.5 and abs(exponent) < 100


def _needed(roots: Sequence[Value], is_local: Callable[[Value], bool]) -> list[Value]:
    """What the roots need, in the order in which the function computed it."""
    found = ancestors(roots, inputs=lambda value: value.inputs if is_local(value) else ())
    return sorted(found, key=lambda value: value.serial)
