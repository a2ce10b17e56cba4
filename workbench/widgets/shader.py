"""The generated shaders: to read, to edit one op at a time, and to export."""

from __future__ import annotations

from typing import Any

import traitlets
from matplotlib.figure import Figure

from workbench.backend.glsl.backend import GlslBackend
from workbench.backend.glsl.runtime.shaders import ShaderError
from workbench.core.devices import backends, get_backend
from workbench.core.graph import Node
from workbench.export.glsl import TARGETS, export_graph
from workbench.export.signature import numbers
from workbench.views.shader import kernel_edits
from workbench.views.shader.source import Compilation, Page, highlighted, lines_for
from workbench.views.snapshots import text_figure
from workbench.widgets.assets import script, styles
from workbench.widgets.inspector import Inspector

_REGENERATES = frozenset({"graph", "order", "gradients", "fused", "stage"})


class ShaderView(Inspector):
    """The shaders that a function compiles to. It shows them where no driver runs, too.

    >>> view = wb.widgets.ShaderView("sin(x)", stage="fragment", gradients=False)
    >>> print(view.source)
    #version ...
        precise float t0 = wb_sin(x);            // sin(x)
        value = t0;
    ...
    >>> view.close()
    """

    _esm = script("shader.js")
    _css = styles("inspector.css", "editor.css", "shader.css")
    watches = frozenset({"graph", "order", "parameters", "selected", "blamed"})

    gradients = traitlets.Bool(True, help="With the backward pass, or without.").tag(sync=True)
    fused = traitlets.Bool(True, help="As `jit` runs it, or one shader an op.").tag(sync=True)
    stage: Any = traitlets.Enum(["auto", "compute", "fragment"], "auto").tag(sync=True)
    export: Any = traitlets.Enum(["", *TARGETS], "", help="Show this export.").tag(sync=True)
    dispatch = traitlets.Int(0, help="Which of several shaders is on show.").tag(sync=True)
    kernel = traitlets.Unicode(help="The op whose snippet is in the editor.").tag(sync=True)

    listing: Any = traitlets.Dict().tag(sync=True)
    marks: Any = traitlets.Dict().tag(sync=True)
    editor: Any = traitlets.Dict().tag(sync=True)

    _page = Page()
    _pages: list[Page]
    _uses: dict[str, Node]
    _complaint: dict[str, Any] | None = None
    _followed: int | None = None  # a place, which a new trace of the same function keeps
    _is_refreshing = False

    @property
    def source(self) -> str:
        """The text on show."""
        return self._page.text

    @property
    def _runs_shaders(self) -> bool:
        return isinstance(get_backend(self.state.backend), GlslBackend)

    def refresh(self, changed: frozenset[str]) -> None:
        self._is_refreshing = True
        try:
            if changed & _REGENERATES:
                self._generate()
            place = self._place(self.state.selected)
            if place is not None and place != self._followed:
                self._follow(self.state.selected)
            self._followed = place
            self.dispatch = min(max(self.dispatch, 0), max(len(self._pages) - 1, 0))
            if self.kernel not in self._uses:
                self.kernel = next(iter(self._uses), "")
            self._show_editor()
            if changed != {"parameters"} or self.export == "shadertoy":
                self._show_page()
        except Exception:
            self._page, self.listing = Page(), {}  # not another function's shader
            raise
        finally:
            self._is_refreshing = False

    def _generate(self) -> None:
        state = self.state
        backend = state.backend if self._runs_shaders else "glsl"
        if self.stage != "auto" and not get_backend(backend).native_math:
            backend = f"glsl-{self.stage}"
        order = max(state.order, 1) if self.gradients else 0
        with state.working("Writing shaders"):
            made = Compilation(self._lineage(), len(state.variables), order, backend, self.fused)
        self._pages = made.pages
        self._uses = kernel_edits.uses_of_snippets(made.kernels)

    def _follow(self, node: Node) -> None:
        """Turn to a shader that computes the node, and put its kernel in the editor."""
        holding = [index for index, page in enumerate(self._pages) if node in page.lines_of]
        if holding and self.dispatch not in holding:
            self.dispatch = holding[0]
        if node.op in self._uses:
            self.kernel = node.op

    def _exported(self) -> Page:
        state = self.state
        variables = len(state.variables)
        if not variables:
            raise ValueError("Only a function of numbers can be exported, not one of examples.")
        graph = self._for_shaders()
        names = [x.attrs["name"] for x in graph.inputs[variables:]]
        given = list(zip(names, state.arguments[variables:], strict=True))
        made = export_graph(graph, numbers(state.variables, given), self.export, "f", state.text)
        return Page(made.text, made.library)

    def _show_page(self) -> None:
        state = self.state
        nothing = Page("// There is nothing to compute, so no shader runs.\n")
        page = self._exported() if self.export else (self._pages or [nothing])[self.dispatch]
        if page != self._page:
            self._page = page
            self.listing = {
                "text": page.text,
                "lines": highlighted(page.text),
                "library": [page.library.start, page.library.stop],
                "linked": sorted(page.node_at),
                "titles": [] if self.export else [each.title for each in self._pages],
                "has_stages": not get_backend(state.backend).native_math,
                "can_export": bool(state.variables),
            }
        self.marks = {
            "selected": lines_for(page, state.selected),
            "blamed": sorted(page.lines_of.get(state.blamed, ())),
        }

    def _show_editor(self) -> None:
        use = self._uses.get(self.kernel)
        if self._complaint and self._complaint["op"] != self.kernel:
            self._complaint = None
        self.editor = {
            **(kernel_edits.editable(use) if use else {}),
            "op": self.kernel,
            "ops": sorted(self._uses),
            "edited": kernel_edits.edited_ops(),
            "complaint": self._complaint,
        }

    @traitlets.observe("gradients", "fused", "stage", "export", "dispatch", "kernel")
    def _setting_changed(self, change: Any) -> None:
        if not self._is_refreshing:
            self.invalidate(change["name"])

    def edit(self, op: str, snippet: str) -> None:
        """Replace an op's GLSL kernel everywhere, and move the bench to GLSL so that it shows.

        A snippet that does not compile raises `ShaderError`, and the last good one stays.
        """
        with self.state.changing():
            self._generate()
            if op not in self._uses:
                has = ", ".join(sorted(self._uses)) or "none"
                raise ValueError(f"This shader runs no snippet of {op!r}. It has {has}.")
            kernel_edits.edit(self._uses[op], snippet)
            if not self._runs_shaders and "glsl" in backends():
                self.state.backend = "glsl"
            self._complaint, self.kernel = None, op
            self.invalidate("kernel")

    def reset(self, op: str | None = None) -> None:
        """Restore an edited kernel, or all of them."""
        with self.state.changing():
            self._complaint = None
            for name in kernel_edits.edited_ops() if op is None else [op]:
                kernel_edits.reset(name)
            self.invalidate("kernel")

    def on_edit(self, op: str, snippet: str) -> None:
        try:
            self.edit(op, snippet)
        except (ShaderError, ValueError) as error:
            line = error.line if isinstance(error, ShaderError) else None
            self._complaint = {"op": op, "line": line, "message": str(error), "snippet": snippet}
            self.invalidate("kernel")

    on_reset = reset

    def on_pick(self, line: int | None) -> None:
        """Select the node that a line belongs to, and put that line's own kernel in the editor."""
        page = self._page
        self.state.selected = None if line is None else page.node_at.get(line)
        self._followed = self._place(self.state.selected)
        if line is not None and page.op_at.get(line) in self._uses:
            self.kernel = page.op_at[line]

    def snapshot(self) -> Figure | None:
        lines, library = self.source.splitlines(), self._page.library
        if library:
            lines[library.start : library.stop] = [f"// {len(library)} lines of math library"]
        return text_figure(lines) if lines else None
