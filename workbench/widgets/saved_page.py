"""A bench as a web page that needs no kernel and no network."""

from __future__ import annotations

from typing import Any

from workbench.core.limits import PAGE_BYTES
from workbench.export.page import html_page
from workbench.formulas import formula
from workbench.views.derivatives import derivative_entries
from workbench.widgets.assets import script, styles
from workbench.widgets.bar import slider_rows
from workbench.widgets.code import spelling
from workbench.widgets.derivatives import has_derivative_formulas
from workbench.widgets.state.state import State
from workbench.widgets.surface import saved_surface

_LONGEST_TITLE = 80
_TOO_LONG = {"reason": "Its shaders are too long for a saved page."}


def saved_page(state: State, frame: dict[str, Any], preview: dict[str, Any]) -> bytes:
    """The page of static/page.js. Past the size limit, its largest parts give way."""
    function = state.bench_function
    name = function.name if function.shader else state.text or function.name
    definition = state.text if function.shader else spelling(function).definition
    order = max(state.order, 2) if has_derivative_formulas(state) else 0  # as far as its menu goes
    shown = {
        "formula": name,
        "mathml": state.mathml,
        "definition": "" if state.mathml else definition,
        "derivatives": derivative_entries(formula(state.text), order) if order else [],
        "rows": slider_rows(state),
        "frame": frame,
        "preview": {**preview, "home": state.x_range},
        "surface": (surface := saved_surface(state)),
    }
    lines = [{**line, "points": 0} for line in frame["lines"]]
    caption = " ".join([frame["caption"], "(the lines were too many to save)"]).strip()
    smaller: dict[str, Any] = {
        "frame": {**frame, "points": b"", "lines": lines, "caption": caption, "is_bare": True},
        "mathml": "",
        "definition": "",
        "derivatives": [],
        "preview": _TOO_LONG,
        "surface": surface and {**surface, "program": _TOO_LONG},
    }
    code = script("page.js")
    css = styles("bar.css", "derivatives.css", "sliders.css", "plot.css", "surface.css", "page.css")

    def page() -> bytes:
        return html_page(name[:_LONGEST_TITLE], shown, code, css)

    for key in sorted(smaller, key=lambda key: -len(html_page("", {key: shown[key]}, "", ""))):
        if len(page()) >= PAGE_BYTES:
            shown[key] = smaller[key]
    return page()
