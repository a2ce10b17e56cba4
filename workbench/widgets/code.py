"""The Python that rebuilds a bench."""

from __future__ import annotations

import inspect
import re
import textwrap
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from workbench.core.registry import kernel_func
from workbench.formulas import formula
from workbench.formulas.function import reads_as_glsl
from workbench.views.entries import chosen_entry
from workbench.views.function import BenchFunction
from workbench.views.graph.spans import spelled
from workbench.views.plot.ranges import slider_range
from workbench.views.shader.kernel_edits import edited_ops
from workbench.widgets.state.data import DataPoints
from workbench.widgets.state.state import State
from workbench.widgets.state.traits import OPTIONAL_SETTINGS, SURFACE_SETTINGS

_POINTS_WRITTEN = 2_000
_LONGEST_STEM = 40


class Spelling(NamedTuple):
    """A function as code: a formula, which stands alone, or else its definition."""

    formula: str | None
    definition: str
    argument: str


def spelling(f: BenchFunction) -> Spelling:
    text = f.text or _as_formula(f)
    return Spelling(text, "" if text else _definition(f), _argument(f, text))


def python_code(
    state: State, tab: str, spell: Callable[[BenchFunction], Spelling] = spelling
) -> str:
    """Statements that leave a `wb.Workbench` in this state in `w`."""
    functions = state.bench_function, *state.overlaid
    texts = {f: spell(f).formula for f in functions}
    main, *overlays = (spell(f).argument for f in functions)
    definitions = [spell(f).definition for f in functions if not texts[f]]
    is_formula = state.text == texts[state.bench_function]
    settings: dict[str, Any] = {"backend": state.float32_backend, "order": state.order}
    if state.parameters:
        settings["parameters"] = state.parameters
        if not is_formula or set(state.ranges.values()) != {slider_range(1.0)}:
            settings["ranges"] = state.ranges
    settings["probe"] = state.probe
    optional = {name: getattr(state, name) for name in (*OPTIONAL_SETTINGS, *SURFACE_SETTINGS)}
    settings |= {name: v for name, v in optional.items() if v != state.trait_defaults(name)}
    if state.x_range == state.home_range:
        settings.pop("x_range", None)
    else:
        settings["x_range"] = state.x_range
    if state.y_range is None and state.held_y_range:
        settings["y_range"] = tuple(float(f"{end:.6g}") for end in state.held_y_range)
    if tab != "Plot":
        settings["tab"] = tab
    arguments = [main, *(f"{name}={value!r}" for name, value in settings.items())]
    if overlays:
        arguments.insert(1, f"overlays=[{', '.join(overlays)}]")
    if state.data is not None:
        arguments.append(_data_argument(state.data))
    call = "w = wb.Workbench(\n" + "".join(f"    {each},\n" for each in arguments) + ")\n"
    if state.span and is_formula:
        call += f"w.state.select_span({state.span})\n"
    edits = [_kernel_edit(op) for op in edited_ops()]
    imports = ["from dataclasses import replace"] if edits else []
    return "\n\n".join([*imports, "import workbench as wb", *edits, *definitions, call])


def _argument(f: BenchFunction, text: str | None) -> str:
    if not text:
        return f.name
    literal = repr(text)
    is_plain = text.replace("\n", "").replace("\t", "").isprintable()
    if "\n" in text and is_plain and '"' not in text and "\\" not in text:
        literal = f'"""{text}"""'
    if f.shader and (entry := chosen_entry(f.shader)):
        return f"wb.from_glsl({literal}, entry={entry!r})"
    if f.shader and not reads_as_glsl(text):  # a function of floats alone reads as a formula
        return f"wb.from_glsl({literal})"
    return literal


def file_stem(state: State) -> str:
    """A name for the files that are saved from this bench.

    >>> from workbench.widgets.code import file_stem
    >>> file_stem(wb.widgets.State("a sin(x) / x"))
    'a-sin-x-x'
    """
    words = re.findall(r"\w+", state.bench_function.name)
    return "-".join(words)[:_LONGEST_STEM].rstrip("-") or "plot"


@lru_cache(maxsize=1)  # a drag writes the code again
def _data_argument(data: DataPoints) -> str:
    if len(data.x) > _POINTS_WRITTEN:
        return f"# data=(x, y): the {len(data.x):,} points are too many to write here"
    return f"data=({data.x.tolist()}, {data.y.tolist()})"


def _kernel_edit(op: str) -> str:
    snippet = kernel_func(op, "glsl").op_snippet  # type: ignore[attr-defined]
    return (
        f"kernel = wb.get_kernel({op!r}, 'glsl').kernel_func\n"
        f"kernel = replace(kernel, op_snippet={snippet!r}, shortcuts={{}})\n"
        f"wb.register_kernel(wb.KernelConfig({op!r}, 'glsl', kernel))"
    )


def _definition(f: BenchFunction) -> str:
    with suppress(AttributeError, OSError, TypeError):
        if f.function.__name__ == f.name:
            return textwrap.dedent(inspect.getsource(f.function)).strip()
    return f"# Define {f.name} here: Python does not have its source."


def _as_formula(f: BenchFunction) -> str | None:
    text = ""
    with suppress(Exception):  # the user's function may refuse this point, and still have a source
        text = "" if f.fixed else spelled(f, f.trace([1.0] * len(f.variables), {}))[0]
    return text if text and set(formula(text).parameters) == set(f.defaults) else None
