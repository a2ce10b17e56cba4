"""A kernel's GLSL as a typed tree, which may call the math library."""

from functools import cache, lru_cache
from typing import NamedTuple

from workbench.backend.glsl import library
from workbench.backend.glsl.codegen.body import four_by_one
from workbench.backend.glsl.syntax.tree import GlslFunction, TranslationUnit
from workbench.backend.glsl.syntax.unit import parse
from workbench.backend.glsl.values import Mapped, Pass
from workbench.core.formula_error import FormulaError

_KERNEL = "wb_kernel"
_FEW_STATEMENTS = 8


class ParsedKernel(NamedTuple):
    unit: TranslationUnit
    function: GlslFunction


def written_for(value: Mapped | Pass) -> str:
    return value.snippet if isinstance(value, Mapped) else value.body


@lru_cache(maxsize=512)
def is_costly(body: str) -> bool:
    """Whether it needs so much of the math library that it is more than a few instructions."""
    return library.source_for(body, corrected=False).count(";") > _FEW_STATEMENTS


def source_of(value: Mapped | Pass) -> ParsedKernel:
    """A function of a snippet's operands, or of a pass's index. A pass's inputs are prototypes."""
    named = list(zip(value.names, value.inputs, strict=True))
    if isinstance(value, Mapped):
        parameters = ", ".join(f"{x.type} {name}" for name, x in named)
        return _parsed(f"{value.type} {_KERNEL}({parameters})", value.snippet)
    readers = [f"{x.type} {name}(int i);" for name, x in named]
    readers += [four_by_one(x, f"{n}_four", n) for n, x in named if f"{n}_four(" in value.body]
    return _parsed(
        " ".join([*readers, f"{value.type} {_KERNEL}(int i)"]), value.body, has_prototypes=True
    )


def library_function(name: str, parameters: str, returns: str = "float") -> ParsedKernel:
    """A call of one of the math library's functions of floats, whose parameters are letters."""
    declared = ", ".join(f"float {letter}" for letter in parameters)
    return _parsed(f"{returns} {_KERNEL}({declared})", f"return {name}({', '.join(parameters)});")


@cache
def _math_library() -> TranslationUnit:
    """Processors round division and square roots correctly."""
    return parse(library.whole_source(corrected=False))


@lru_cache(maxsize=512)
def _parsed(header: str, body: str, *, has_prototypes: bool = False) -> ParsedKernel:
    """The header shares the body's first line, so that errors have the body's line numbers."""
    gap = "\n" if body.lstrip(" \t").startswith("#") else " "
    unit = parse(
        f"{header} {{{gap}{body}\n}}", _math_library(), needs_definitions=not has_prototypes
    )
    function = unit.overloads(_KERNEL)[-1]
    unit.reach(function)
    return ParsedKernel(unit, function)


def line_at_fault(value: Mapped | Pass, error: FormulaError) -> int:
    """Its number in the kernel's own text. A missing bracket is noticed only after the last."""
    lines = written_for(value).count("\n") + 1
    lines_after = error.text.count("\n", error.position) - 1
    return min(max(lines - lines_after, 1), lines)
