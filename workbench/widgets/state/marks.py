"""What every view marks: the selection, and the node that a verdict blames."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import traitlets

from workbench.core.graph import Node
from workbench.views.lines import line_at, nodes_on_line
from workbench.widgets.state.traits import StateTraits

_JUDGED = ("parameters", "probe", "x_range", "y_range", "t_range")  # a verdict is about these


class Annotation(NamedTuple):
    """Why a node is blamed, and a whole formula that would do better, if one is known."""

    reason: str = ""
    rewrite: str = ""


class MarkedState(StateTraits):
    """The marks, each as a node of `graph` and as a place in `text`."""

    span: Any = traitlets.Any(None, read_only=True, help="The selected characters of `text`.")
    line_nodes: Any = traitlets.Any((), read_only=True, help="All the ops of a selected line.")
    blamed: Any = traitlets.Any(None, read_only=True, help="The node that `blame` named.")
    verdict: Any = traitlets.Any(Annotation(), read_only=True)

    text = ""  # the function as a formula; empty for a Python function that has none
    spans: Mapping[Node, tuple[int, int]]  # where each node stands in `text`
    _line: int | None = None  # that of `line_nodes`

    @property
    def selected_line(self) -> int | None:
        if self.line_nodes:
            return self._line
        return line_at(self.text, self.span[0]) if self.span else None

    def select_span(self, span: tuple[int, int] | None) -> None:
        """Select characters of `text`, and the node that they stand for, if there is one."""
        with self.changing():
            nodes = [node for node in self.graph.nodes if self.spans.get(node) == span and span]
            if span and not nodes:  # a name, or a part that is written twice and computed once
                code = self.text[slice(*span)]
                nodes = [n for n, at in self.spans.items() if self.text[slice(*at)] == code]
                nodes += [x for x in self.graph.inputs if x.attrs["name"] == code]
            self.selected = nodes[-1] if nodes else None
            self.set_trait("span", span)

    def select_line(self, line: int | None) -> None:
        """Mark the ops of a line of `text`, and select the last, which is most often its result."""
        with self.changing():
            nodes = nodes_on_line(self.graph, self.spans, self.text, line) if line else ()
            self.selected = nodes[-1] if nodes else None
            self.set_trait("line_nodes", nodes)
            self._line = line

    def blame(self, node: Node | None, reason: str = "", rewrite: str = "") -> None:
        """Mark a node of `graph` in every view. The bar shows the reason, and offers `rewrite`."""
        with self.changing():
            self.set_trait("blamed", node)
            self.set_trait("verdict", Annotation(reason, rewrite))

    @traitlets.observe(*_JUDGED)
    def _drop_verdict(self, change: Any) -> None:
        self.blame(None)

    @traitlets.observe("selected")
    def _follow_selection(self, change: Any) -> None:
        if not self._loading:
            self.set_trait("span", self.spans.get(change.new))
            self.set_trait("line_nodes", ())
