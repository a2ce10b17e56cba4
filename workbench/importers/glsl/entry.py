"""Which function of a text is read."""

import difflib
from contextlib import suppress

from workbench.backend.glsl.syntax.tree import GlslFunction, TranslationUnit
from workbench.core.formula_error import FormulaError, brief


def prototype(function: GlslFunction) -> str:
    """How `entry` names one overload, such as "box(vec3, vec3)"."""
    return f"{function.name}({', '.join(str(x.type) for x in function.parameters)})"


def _has_prototype(function: GlslFunction, wanted: str) -> bool:
    with suppress(FormulaError):  # an overload that cannot be read is not the one
        return "".join(prototype(function).split()) == wanted
    return False


def find_entry(unit: TranslationUnit, entry: str | None) -> GlslFunction:
    """Of those that fit, the last that returns a float, or else the last that returns anything."""
    functions = list(unit.functions)
    if not functions:
        advice = "Write one such as: float shape(vec3 p) { return length(p) - 1.0; }"
        raise FormulaError("This GLSL defines no function.", suggestion=advice)
    if entry is not None:
        wanted = "".join(entry.split())
        name, bracket, _ = wanted.partition("(")
        named = unit.overloads(name)
        functions = [x for x in named if not bracket or _has_prototype(x, wanted)]
        if not functions:
            names = [*map(prototype, named)] or [*dict.fromkeys(x.name for x in unit.functions)]
            close = [] if named else difflib.get_close_matches(name, names, n=1)
            hint = f"Did you mean {close[0]}?" if close else f"It has {', '.join(names[:12])}."
            raise FormulaError(f"This GLSL has no function {brief(entry)}.", suggestion=hint)
    return max(reversed(functions), key=lambda x: (x.returns == "float", x.returns != "void"))
