"""What the graph, shader and comparison views share: they also take example arguments."""

from __future__ import annotations

from typing import Any

from workbench.core.graph import Node
from workbench.views.example import example
from workbench.views.subject import Source
from workbench.widgets.base import View
from workbench.widgets.state import State


class Inspector(View):
    """A view of the state's graph, whose page names each node by its place in that graph."""

    def __init__(self, source: Source | State | None = None, /, *args: Any, **options: Any) -> None:
        if args and (source is None or isinstance(source, State)):
            raise TypeError("Example arguments go with a function or a formula.")
        super().__init__(example(source, args) if args else source, **options)  # type: ignore[arg-type]

    def _place(self, node: Node | None) -> int | None:
        return None if node is None else self.state.graph.nodes.index(node)

    def on_select(self, node: int | None) -> None:
        """Select the node at this place. A click may arrive after its graph has gone."""
        nodes = self.state.graph.nodes
        self.state.selected = nodes[node] if node is not None and 0 <= node < len(nodes) else None
