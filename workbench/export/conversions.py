"""A user's snippet for GLSL ES, which never turns an int into a float by itself."""

import re
import warnings
from collections.abc import Iterator
from functools import lru_cache

from workbench.backend.glsl import library
from workbench.backend.glsl.scalars.effects import Syntax, walk
from workbench.backend.glsl.syntax.tree import (
    ConvertExpr,
    LiteralExpr,
)
from workbench.backend.glsl.syntax.types import FLOAT, UINT
from workbench.backend.glsl.syntax.unit import parse
from workbench.backend.glsl.values import Mapped
from workbench.core.formula_error import FormulaError

_WHOLE_NUMBER = re.compile(r"(0[xX][\da-fA-F]+|\d+)[uU]?")


def with_explicit_conversions(value: Mapped, op: str) -> str:
    """The value's snippet on the same lines, with `6` as `6.0` and `i` as `float(i)` as needed."""
    pairs = zip(value.inputs, value.names, strict=True)
    header = f"{value.type} snippet({', '.join(f'{x.type} {name}' for x, name in pairs)})"
    converted = _converted(header, value.snippet)
    if converted is None:
        warnings.warn(
            f"The GLSL kernel of {op} is exported as it is, and was not checked. WebGL will refuse "
            "it if it has an int where a float belongs: write 6.0 for 6.",
            stacklevel=2,
        )
    return converted or value.snippet


@lru_cache(maxsize=64)
def _converted(header: str, snippet: str) -> str | None:
    if "#" in library.without_comments(snippet):
        return None  # what a macro gives has no place of its own in the text
    before = f"{library.source_for(snippet)}\n{header} {{\n"
    text = f"{before}{snippet}\n}}"
    try:
        body = parse(text).functions[-1].body
    except FormulaError:
        return None
    edits = [edit for part in walk([body]) for edit in _edits(part, text)]
    # From the right, so that the other places stay as they are.
    for start, end, new in sorted(edits, key=lambda edit: edit[:2], reverse=True):
        text = text[:start] + new + text[end:]
    return text[len(before) :].removesuffix("\n}")


def _edits(part: Syntax, text: str) -> Iterator[tuple[int, int, str]]:
    """What to put in place of `text[start:end]`."""
    start, end, _ = part.span
    if isinstance(part, LiteralExpr) and _WHOLE_NUMBER.fullmatch(text[start:end]):
        if part.type in (FLOAT, UINT):
            yield start, end, f"{part.value}{'u' if part.type is UINT else ''}"
    elif isinstance(part, ConvertExpr) and part.span == part.operand.span:
        yield from ((start, start, f"{part.type}("), (end, end, ")"))
