"""Shaders as pages of highlighted lines, each line tied to the node that it computes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from itertools import pairwise
from textwrap import shorten

from pygments.lexers.asm import LlvmLexer
from pygments.lexers.graphics import GLShaderLexer
from pygments.token import Comment, Keyword, Name, Number, _TokenType

from workbench.backend.llvm.backend import LlvmBackend
from workbench.backend.llvm.listing import ir_listings
from workbench.core.devices import get_backend
from workbench.core.graph import Graph, Node
from workbench.core.registry import title_of
from workbench.export.shader_source import Listing, listings
from workbench.transforms.simplify import simplify
from workbench.transforms.steps import backprop
from workbench.views.graph.lineage import Lineage
from workbench.views.plot.sampling import curve_graph

_LEXERS = {"glsl": GLShaderLexer(stripnl=False), "ll": LlvmLexer(stripnl=False)}
_STYLES = {Comment.Preproc: "meta", Comment: "comment", Keyword: "keyword", Number: "literal"}


@dataclass(frozen=True)
class Page:
    """One shader, and how it is tied to the user's graph, if it is. Lines count from 0."""

    text: str = ""
    library: range = range(0)
    title: str = ""
    lines_of: dict[Node, set[int]] = field(default_factory=dict)  # by node, in either pass
    node_at: dict[int, Node] = field(default_factory=dict)
    op_at: dict[int, str] = field(default_factory=dict)  # its kernel: Cos, going back through Sin
    language: str = "glsl"  # as a file's name ends
    warning: str = ""


def lines_for(page: Page, node: Node | None) -> list[int]:
    """The lines of a node. A composite's result stands for the whole of it."""
    call = node.origin.composite if node else None
    if call is None or call.output is not node:
        return sorted(page.lines_of.get(node, ())) if node else []
    return sorted(line for line, owner in page.node_at.items() if owner.origin.composite is call)


def lend_lines(pages: Sequence[Page], graph: Graph) -> None:
    """An input, or an op that was merged into the next, gets the lines that use it."""
    homes: dict[Node, list[Page]] = {}
    for page in pages:
        for node in page.lines_of:
            homes.setdefault(node, []).append(page)
    own = set(homes)
    for node in reversed(graph.nodes):
        for page in homes.get(node, [])[:1]:
            for x in set(node.inputs) - own:
                page.lines_of.setdefault(x, set()).add(min(page.lines_of[node]))
                homes.setdefault(x, []).append(page)


def _ir_page(text: str) -> Page:
    """Its title is the comment on its first line."""
    title = shorten(text.partition("\n")[0].removeprefix("; "), 48, placeholder="…")
    return Page(text, title=title, language="ll")


class Compilation:
    """The shaders of a graph. With `variables`, they are those that its plot runs.

    >>> from workbench.views.shader.source import Compilation, Lineage
    >>> graph = wb.trace(wb.sin, 1.0)
    >>> (page,) = Compilation(Lineage(graph), 1, 1, "glsl-compute").pages
    >>> [page.text.splitlines()[n].strip() for n in sorted(page.lines_of[graph.outputs[0]])]
    ['precise float t0 = wb_sin(x); // Sin', 'precise float d0 = wb_cos(x); // back through Sin']
    """

    def __init__(
        self, lineage: Lineage, variables: int, order: int, backend: str, fused: bool = True
    ) -> None:
        traceable = lineage.graph
        if variables:
            self._whole = curve_graph(traceable, variables, order)
        elif order:
            both = backprop(traceable)
            self._whole = both.graph.with_outputs([*both.outputs, *both.gradients.values()])
        else:
            self._whole = traceable
        self._order = {node: index for index, node in enumerate(self._whole.nodes)}
        if isinstance(get_backend(backend), LlvmBackend):
            self.pages = [*map(_ir_page, ir_listings(self._whole))]
        else:
            self.pages = [*map(self._page, listings(self._whole, backend, fused))]
        lend_lines(self.pages, lineage.shown)

    @cached_property
    def kernels(self) -> list[Node]:
        """The ops that are left to run, once the graph has been tidied."""
        return [node for node in simplify(self._whole)[0].nodes if not node.is_leaf]

    def _page(self, listing: Listing) -> Page:
        lines_of: dict[Node, set[int]] = {}
        node_at: dict[int, Node] = {}
        op_at: dict[int, str] = {}
        for copy in sorted(listing.lines, key=self._order.__getitem__):
            if (owner := copy.origin.owner) is None:
                continue
            for line in listing.lines[copy]:
                # A gradient that simplifies to a value computed earlier has no line of its own.
                if line not in node_at or copy.origin.forward is None:
                    lines_of.setdefault(owner, set()).add(line)
                node_at.setdefault(line, owner)
                op_at.setdefault(line, listing.kernels[copy])
        ops = list(dict.fromkeys(op_at.values()))
        title = title_of(ops[0]) if len(ops) == 1 else f"{len(ops)} ops" if ops else "a copy"
        title += f", {listing.stage}"
        return Page(listing.text, listing.library, title, lines_of, node_at, op_at)


def _style(kind: _TokenType, text: str, following: str) -> str:
    if text == "precise":
        return "quiet"  # it stands on every line
    if kind in Name and following.startswith("("):
        return "call"
    return next((style for family, style in _STYLES.items() if kind in family), "")


def highlighted(text: str, language: str = "glsl") -> list[str]:
    """Each line as HTML.

    >>> from workbench.views.shader.source import highlighted
    >>> highlighted("return a < 1.0;")
    ['<span class="wb-keyword">return</span> a &lt; <span class="wb-literal">1.0</span>;']
    """
    lines = [""]
    for (kind, token), (_, following) in pairwise(
        [*_LEXERS[language].get_tokens(text), (Name, "")]
    ):
        for index, part in enumerate(token.split("\n")):
            if index:
                lines.append("")
            style, html = part and _style(kind, part, following), escape(part)
            lines[-1] += f'<span class="wb-{style}">{html}</span>' if style else html
    return lines[:-1]
