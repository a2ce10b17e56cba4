"""The names that can be seen at a point in a function or a global declaration."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Protocol

from workbench.backend.glsl.syntax.builtins import GlslSignature
from workbench.backend.glsl.syntax.faults import fault
from workbench.backend.glsl.syntax.tokens import GlslToken
from workbench.backend.glsl.syntax.tree import GlslFunction, GlslVariable, TextSpan
from workbench.backend.glsl.syntax.types import NAMED_TYPES, GlslType, StructType
from workbench.core.formula_error import FormulaError

Declared = GlslVariable | StructType
# The functions and globals that something uses, each with its first use.
Uses = dict[GlslFunction | GlslVariable, TextSpan]
Callee = tuple[GlslSignature, GlslFunction | None]  # None for a built-in function


class FileScope(Protocol):
    """The globals and functions. A `place` counts the text's declarations and definitions."""

    def find(self, name: GlslToken, place: int) -> Declared | None: ...

    def has_function(self, name: str, place: int) -> bool: ...

    def signatures(self, name: str, place: int) -> list[GlslSignature | FormulaError]: ...

    def definition(self, name: GlslToken, signature: GlslSignature) -> GlslFunction: ...

    def declares(self, name: str) -> bool: ...

    def near_name(self, name: str, others: Iterable[str]) -> str: ...


class LexicalScope:
    def __init__(self, file: FileScope, place: int) -> None:
        self.file = file
        self.place = place
        self.uses: Uses = {}
        # Each call that has been resolved, by its name and its arguments' types.
        self.callees: dict[tuple[str, tuple[GlslType, ...]], Callee] = {}
        self._blocks: list[dict[str, Declared]] = [{}]

    @contextmanager
    def block(self) -> Iterator[None]:
        self._blocks.append({})
        try:
            yield
        finally:
            self._blocks.pop()

    def declare(self, name: str, declared: Declared, span: TextSpan) -> None:
        if name in self._blocks[-1]:
            raise fault(f"{name} is already declared in this scope.", span)
        self._blocks[-1][name] = declared

    def find(self, name: GlslToken) -> GlslVariable | GlslType | None:
        if name.value in NAMED_TYPES:
            return NAMED_TYPES[name.value]
        for block in reversed(self._blocks):
            if name.value in block:
                return block[name.value]
        found = self.file.find(name, self.place)
        if isinstance(found, GlslVariable):
            self.uses.setdefault(found, name.span)
        return found

    def local_names(self) -> set[str]:
        return {name for block in self._blocks for name in block}
