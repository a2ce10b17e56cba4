"""Which of the functions of a GLSL text is on the bench."""

import re
from contextlib import suppress

from workbench.backend.glsl.syntax.tree import GlslFunction, TranslationUnit
from workbench.backend.glsl.syntax.unit import parse
from workbench.formulas import Formula, FormulaError
from workbench.importers.glsl.entry import find_entry, prototype
from workbench.importers.glsl.function import ShaderFunction, from_glsl

_MAIN = re.compile(r"\bvoid\s+(main|mainImage)\s*\(")
_SCENES = ("map", "scene", "scenesdf", "sdscene", "sdf", "getdist", "de")


def _is_scene(function: GlslFunction) -> bool:
    """By its name and its point, since `map` is also a common name for rescaling a float."""
    if function.name.lower() in _SCENES and function.returns in ("float", "vec2", "vec3", "vec4"):
        with suppress(FormulaError):
            return [str(x.type) for x in function.parameters[:1]] == ["vec3"]
    return False


def _first_shown(unit: TranslationUnit) -> GlslFunction:
    """In a whole shader, what follows the scene is marching and lighting."""
    scenes = [*filter(_is_scene, unit.functions)] if _MAIN.search(unit.text) else []
    return scenes[-1] if scenes else find_entry(unit, None)


def opened(text: str) -> str | Formula:
    """A whole shader at its scene, and any other text as it is."""
    if not _MAIN.search(text):
        return text
    unit = parse(text)
    first = _first_shown(unit)
    return text if first is find_entry(unit, None) else Formula(from_glsl(text, prototype(first)))


def entry_name(shader: ShaderFunction) -> str:
    """What `from_glsl` takes for this function: its name, with its types if it needs them."""
    is_found = find_entry(shader.unit, shader.name) is shader.entry
    return shader.name if is_found else prototype(shader.entry)


def chosen_entry(shader: ShaderFunction) -> str | None:
    """None for the function that a bench shows when it is given the text alone."""
    return None if _first_shown(shader.unit) is shader.entry else entry_name(shader)


def entry_names(shader: ShaderFunction) -> list[str]:
    """The functions to choose among, in the order of the text."""
    names = [function.name for function in shader.unit.functions if function.returns != "void"]
    return list(dict.fromkeys([*names, entry_name(shader)]))


def edited(shader: ShaderFunction, text: str) -> str | Formula:
    """The new text, with the same choice of function if it still has that one."""
    entry = chosen_entry(shader)
    return Formula(from_glsl(text, entry)) if entry and _defines(text, entry) else text


def _defines(text: str, entry: str) -> bool:
    try:
        find_entry(parse(text), entry)
    except FormulaError:
        return False
    return True
