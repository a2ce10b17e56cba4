"""What the graph, shader and comparison views share: they also take example arguments."""

from __future__ import annotations

from typing import Any

from workbench.backend.glsl.values import TYPE_NAMES
from workbench.core.graph import Graph, Node
from workbench.views.function import Source, example
from workbench.views.graph.lineage import Lineage
from workbench.widgets.base import View
from workbench.widgets.state.state import State


class Inspector(View):
    """A view of the state's graph, whose page names each node by its place in that graph."""

    def __init__(self, source: Source | State | None = None, /, *args: Any, **options: Any) -> None:
        if args:
            if source is None or isinstance(source, State):
                raise TypeError("Example arguments go with a function or a formula.")
            source = example(source, args)  # type: ignore[assignment]
        super().__init__(source, **options)

    def _place(self, node: Node | None) -> int | None:
        return None if node is None else self.state.graph.nodes.index(node)

    def _for_shaders(self) -> Graph:
        """The graph as GLSL would trace it, with the float64 arrays that it uses narrowed."""
        state = self.state
        if all(node.dtype in TYPE_NAMES for node in state.graph.nodes):
            return state.graph
        f = state.bench_function.in_dtype("float32")
        return f.trace(state.probe, state.parameters, "glsl")

    def _lineage(self) -> Lineage:
        return Lineage(self._for_shaders(), self.state.graph)

    def _fields(self) -> list[tuple[str, float]]:
        """What the page lets one type: the probe, and the parameters if the view stands alone."""
        state = self.state
        probe = zip(state.variables, state.probe, strict=True)
        return [*probe, *(state.parameters.items() if self.shows_status else ())]

    def on_set(self, name: str, value: float) -> None:
        """Move one coordinate of the probe, or one parameter."""
        state = self.state
        if name in state.variables:
            pairs = zip(state.variables, state.probe, strict=True)
            state.probe = tuple(value if own == name else old for own, old in pairs)
        else:
            state.parameters = {name: value}

    def on_select(self, node: int | None) -> None:
        """Select the node at this place. A click may arrive after its graph has gone."""
        nodes = self.state.graph.nodes
        self.state.selected = nodes[node] if node is not None and 0 <= node < len(nodes) else None
