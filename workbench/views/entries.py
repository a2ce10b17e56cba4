"""Which of the functions of a GLSL text is on the bench."""

from workbench.backend.glsl.syntax.unit import parse
from workbench.formulas import Formula, FormulaError
from workbench.importers.glsl.entry import find_entry, prototype
from workbench.importers.glsl.function import ShaderFunction, from_glsl


def entry_name(shader: ShaderFunction) -> str:
    """What `from_glsl` takes for this function: its name, with its types if it needs them."""
    is_found = find_entry(shader.unit, shader.name) is shader.entry
    return shader.name if is_found else prototype(shader.entry)


def chosen_entry(shader: ShaderFunction) -> str | None:
    """None for the function that the text alone gives."""
    return None if find_entry(shader.unit, None) is shader.entry else entry_name(shader)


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
