"""A diagram as SVG. A traced graph draws itself with this, and so does the graph widget."""

from collections.abc import Iterator, Mapping
from html import escape
from itertools import pairwise
from typing import Any, NamedTuple

from workbench.core.graph import Graph
from workbench.views.graph.diagram import LINE_HEIGHT, PADDING, Diagram, NodeBox, diagram
from workbench.views.graph.folding import PartTree
from workbench.views.graph.hidden_faults import HiddenFault
from workbench.views.graph.layout import Link, Point, Rect
from workbench.views.graph.stepping import NodeValues

_LONGEST_LISTING = 200
# In a page the theme's variables apply. In an image the fallbacks do, on a paper of their own.
_STYLE = """
.wb-diagram { font: 11px ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace;
  --ink: var(--jp-ui-font-color0, #111); --faint: var(--jp-ui-font-color1, #444);
  --paper: var(--jp-layout-color0, #fff); --tint: var(--wb-panel, #f2f2f2);
  --forward: var(--wb-series-0, #0072b2); --backward: var(--wb-series-1, #d55e00); }
.wb-diagram .paper { fill: var(--paper); }
.wb-diagram .wire { fill: none; stroke: #8c8c8c; stroke-width: 1.2; }
.wb-diagram .tip { fill: #8c8c8c; }
.wb-diagram .box rect { fill: var(--paper); stroke: #8c8c8c; }
.wb-diagram .input .face, .wb-diagram .constant .face { fill: var(--tint); }
.wb-diagram .output .face { stroke: var(--ink); stroke-width: 1.6; }
.wb-diagram .backward .face { stroke: var(--backward); }
.wb-diagram text { fill: var(--faint); text-anchor: middle; white-space: pre; }
.wb-diagram .title { fill: var(--ink); font: 600 12px system-ui, sans-serif; }
.wb-diagram .value { fill: var(--forward); }
.wb-diagram .gradient { fill: var(--backward); }
.wb-diagram .not-finite .value, .wb-diagram .not-finite .gradient { font-weight: 700; }
.wb-diagram .flows-forward .wire { stroke: var(--forward); stroke-width: 2.4; }
.wb-diagram .flows-forward .tip { fill: var(--forward); }
.wb-diagram .flows-backward .wire { stroke: var(--backward); stroke-width: 2.4; }
.wb-diagram .flows-backward .tip { fill: var(--backward); }
"""


class Marks(NamedTuple):
    """What a widget adds to the picture. Boxes are given by index."""

    values: Mapping[int, NodeValues] = {}
    selected: int | None = None
    blamed: int | None = None
    flowing: int | None = None  # the box whose incoming wires are lit
    flows_backward: bool = False
    hidden: Mapping[int, HiddenFault] = {}
    on_line: frozenset[int | None] = frozenset()  # of the selected line of source


def svg(drawn: Diagram, marks: Marks | None = None) -> str:
    """The picture. With `marks`, its boxes are options of a list, for a page to select among."""
    layout = drawn.layout
    width, height = round(layout.width), round(layout.height)
    role = 'role="img" aria-label="Graph of ops"' if marks is None else 'role="presentation"'
    lit = {link for link in layout.routes if marks and link[1] == marks.flowing}
    flow = "flows-backward" if marks and marks.flows_backward else "flows-forward"
    wires = [_wire(link, route, "") for link, route in layout.routes.items() if link not in lit]
    wires += [_wire(link, layout.routes[link], flow) for link in sorted(lit)]
    boxes = [_box(index, box, layout.rects[index], marks) for index, box in enumerate(drawn.boxes)]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" class="wb-diagram" {role} '
        f'width="{width}" height="{height}" viewBox="0 0 {width} {height}">'
        f'<style>{_STYLE}</style><rect class="paper" width="100%" height="100%" rx="4"/>'
        f"{''.join(wires + boxes)}</svg>"
    )


def curve(route: list[Point]) -> Iterator[tuple[Point, Point, Point]]:
    """The control points and the end of each cubic piece of a wire."""
    for (x0, y0), (x1, y1) in pairwise(route):
        middle = (x0 + x1) / 2
        yield (middle, y0), (middle, y1), (x1, y1)


def _wire(link: Link, route: list[Point], flow: str) -> str:
    (x0, y0), (x1, y1) = route[0], route[-1]
    if flow == "flows-backward":
        route, tip = [(x0 + 6, y0), *route[1:]], f"M{x0:g} {y0:g}l8 -4.5v9z"
    else:
        route, tip = [*route[:-1], (x1 - 5, y1)], f"M{x1:g} {y1:g}l-6 -3.2v6.4z"
    pieces = "".join("C" + " ".join(f"{x:g} {y:g}" for x, y in piece) for piece in curve(route))
    return (
        f'<g class="link {flow}" data-from="{link[0]}" data-to="{link[1]}">'
        f'<path class="wire" d="M{route[0][0]:g} {y0:g}{pieces}"/><path class="tip" d="{tip}"/></g>'
    )


def text_rows(box: NodeBox, values: NodeValues | None, blamed: bool) -> list[tuple[str, str]]:
    """The style and text of each line in a box."""
    title = f"⚠ {box.title}" if blamed else box.title
    rows = [("title", title), *(("line", line) for line in box.lines)]
    if values is not None:
        rows.append(("value", values.value and f"▸ {values.value}"))
        rows.append(("gradient", values.tangent or (values.gradient and f"◂ {values.gradient}")))
    return rows


def _box(index: int, box: NodeBox, rect: Rect, marks: Marks | None) -> str:
    values = marks.values.get(index) if marks else None
    hidden = marks.hidden.get(index) if marks else None
    states = {
        "output": box.is_output,
        "backward": box.backward,
        "selected": bool(marks and marks.selected == index),
        "on-line": bool(marks and index in marks.on_line),
        "blamed": bool(marks and marks.blamed == index),
        "waiting": values is not None and not values.value,
        "not-finite": values is not None and not values.is_finite,
    }
    classes = " ".join(["box", box.kind, *(name for name, holds in states.items() if holds)])
    option = ""
    if marks is not None:
        spoken = list(box.description)
        spoken += [f"value {values.value}"] if values and values.value else []
        if values and values.gradient:
            spoken.append(f"{'tangent' if values.tangent else 'gradient'} {values.gradient}")
        spoken += ["folded"] if box.part.can_open else []
        spoken += [hidden.text] if hidden else []
        spoken += ["blamed"] if states["blamed"] else []
        option = (
            f' role="option" data-box="{index}" aria-label="{escape(", ".join(spoken))}"'
            f' aria-selected="{str(states["selected"]).lower()}"'
        )
    radius = 12 if box.kind == "input" else 4
    size = f'width="{rect.width:g}" height="{rect.height:g}" rx="{radius}"'
    pile = f'<rect x="3" y="3" {size}/>' if box.part.can_open else ""
    texts = "".join(
        f'<text class="{style}" x="{rect.width / 2:g}" y="{PADDING + 11 + row * LINE_HEIGHT}">'
        f"{_legal(escape(text))}</text>"
        for row, (style, text) in enumerate(text_rows(box, values, states["blamed"]))
    )
    opener = ""
    if marks is not None and box.part.can_open:
        opener = (
            f'<g class="opener" transform="translate({rect.width - 2:g} 2)"><circle r="8"/>'
            '<path d="M-4 0h8M0 -4v8"/></g>'
        )
    tooltip = _legal(escape("\n".join(box.description)))
    return (
        f'<g class="{classes}" transform="translate({rect.x:g} {rect.y:g})"{option}>'
        f'<title>{tooltip}</title>{pile}<rect class="face" {size}/>{texts}{opener}'
        f"{_badge(hidden, rect) if hidden else ''}</g>"
    )


def _badge(fault: HiddenFault, rect: Rect) -> str:
    width = 6 * len(fault.text) + 10
    return (
        f'<g class="hidden-fault{" begins" if fault.begins else ""}" '
        f'transform="translate({rect.width / 2:g} {rect.height + 2:g})">'
        f"<title>Go to it</title>"
        f'<rect x="{-width / 2:g}" y="-7" width="{width}" height="15" rx="7"/>'
        f'<text y="4">{fault.text}</text></g>'
    )


def _legal(text: str) -> str:
    """XML has no way to write most control characters."""
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text)


def graph_bundle(graph: Graph) -> dict[str, Any]:
    lines = graph.listing()
    if len(lines) > _LONGEST_LISTING:
        lines[_LONGEST_LISTING - 1 : -1] = [f"... {len(lines) - _LONGEST_LISTING:,} more lines"]
    return {"text/plain": "\n".join(lines), "image/svg+xml": svg(diagram(PartTree(graph)))}
