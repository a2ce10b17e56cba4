"""The generated shaders: to read, to edit one op at a time, and to export."""

from __future__ import annotations

from typing import Any
from weakref import WeakKeyDictionary

import traitlets
from matplotlib.figure import Figure

from workbench.backend.glsl.runtime.shaders import ShaderError
from workbench.core.devices import backends, get_backend
from workbench.core.graph import Node
from workbench.core.registry import title_of
from workbench.export.glsl import TARGETS
from workbench.views.shader import kernel_edits
from workbench.views.shader.exports import export_page
from workbench.views.shader.source import Compilation, Page, highlighted, lines_for
from workbench.views.snapshots import text_figure
from workbench.widgets.assets import script, styles
from workbench.widgets.inspector import Inspector
from workbench.widgets.state.state import State

_REGENERATES = frozenset({"graph", "order", "gradients", "fused", "stage"})
_REEXPORTS = frozenset({"graph", "export", "compact"})
# Where each bench was before an edit moved it to glsl. An edit outlives the view that made it.
_backends_before: WeakKeyDictionary[State, str] = WeakKeyDictionary()


def _runs_glsl_kernels(state: State) -> bool:
    return get_backend(state.float32_backend).kernel_set == "glsl"


def _restore_backends() -> None:
    """Once no kernel is edited, move back each bench that is still where an edit put it."""
    while _backends_before and not kernel_edits.edited_ops():
        state, before = _backends_before.popitem()
        if state.float32_backend == "glsl":
            with state.changing():
                state.backend = before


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
    watches = frozenset({"graph", "order", "parameters", "selected", "line_nodes", "blamed"})

    gradients = traitlets.Bool(True, help="With the backward pass, or without.").tag(sync=True)
    fused = traitlets.Bool(True, help="As `jit` runs it, or one shader an op.").tag(sync=True)
    stage: Any = traitlets.Enum(["auto", "compute", "fragment"], "auto").tag(sync=True)
    export: Any = traitlets.Enum(["", *TARGETS], "", help="Show this export.").tag(sync=True)
    compact = traitlets.Bool(False, help="The export in built-in functions.").tag(sync=True)
    dispatch = traitlets.Int(0, help="Which of several shaders is on show.").tag(sync=True)
    kernel = traitlets.Unicode(help="The op whose snippet is in the editor.").tag(sync=True)

    listing: Any = traitlets.Dict().tag(sync=True)
    marks: Any = traitlets.Dict().tag(sync=True)
    editor: Any = traitlets.Dict().tag(sync=True)

    _page = Page()
    _export: Page | None = None
    _pages: list[Page]
    _uses: dict[str, Node]
    _complaint: dict[str, Any] | None = None
    _followed: int | None = None  # a place, which a new trace of the same function keeps
    _is_refreshing = False

    @property
    def source(self) -> str:
        """The text on show."""
        return self._page.text

    def refresh(self, changed: frozenset[str]) -> None:
        self._is_refreshing = True
        try:
            if changed & _REGENERATES:
                self._generate()
            if changed & _REEXPORTS or ("parameters" in changed and self.export == "shadertoy"):
                self._export = None
            place = self._place(self.state.selected)
            if place is not None and place != self._followed:
                self._follow(self.state.selected)
            elif place is not None and changed & _REGENERATES:
                self._turn_to(self.state.selected)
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
        backend = state.float32_backend if _runs_glsl_kernels(state) else "glsl"
        if self.stage != "auto" and not get_backend(backend).native_math:
            backend = f"glsl-{self.stage}"
        order = max(state.order, 1) if self.gradients else 0
        with state.working("Writing shaders"):
            made = Compilation(self._lineage(), len(state.variables), order, backend, self.fused)
        self._pages = made.pages
        self._uses = kernel_edits.uses_of_snippets(made.kernels)

    def _follow(self, node: Node) -> None:
        """Turn to a shader that computes the node, and put its kernel in the editor."""
        self._turn_to(node)
        if node.op in self._uses:
            self.kernel = node.op

    def _turn_to(self, node: Node) -> None:
        holding = [index for index, page in enumerate(self._pages) if node in page.lines_of]
        if holding and self.dispatch not in holding:
            self.dispatch = holding[0]

    def _exported(self) -> Page:
        state = self.state
        graphs = self._for_shaders(), state.graph
        with state.working("Writing the export"):
            return export_page(
                state.bench_function,
                *graphs,
                state.parameters,
                self.export,
                state.text,
                self.compact,
            )

    def _show_page(self) -> None:
        state = self.state
        nothing = Page("// There is nothing to compute, so no shader runs.\n")
        if self.export:
            page = self._export = self._export or self._exported()
        else:
            page = (self._pages or [nothing])[self.dispatch]
        note = f"Shaders have no {state.dtype}, so this is the function in float32."
        note = page.warning if state.dtype == "float32" else f"{note} {page.warning}".strip()
        if page != self._page or note != self.listing.get("note"):
            self._page = page
            self.listing = {
                "text": page.text,
                "lines": highlighted(page.text, page.language),
                "language": page.language,
                "note": note,
                "library": [page.library.start, page.library.stop],
                "linked": sorted(page.node_at),
                "titles": [] if self.export else [each.title for each in self._pages],
                "has_stages": not get_backend(state.float32_backend).native_math,
                "can_export": bool(state.variables),
            }
        selected = state.line_nodes or [state.selected]
        self.marks = {
            "selected": sorted({line for node in selected for line in lines_for(page, node)}),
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
            "titles": {op: title_of(op) for op in self._uses},
            "edited": kernel_edits.edited_ops(),
            "complaint": self._complaint,
        }

    @traitlets.observe("gradients", "fused", "stage", "export", "compact", "dispatch", "kernel")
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
            if (
                kernel_edits.edited_ops()
                and not _runs_glsl_kernels(self.state)
                and "glsl" in backends()
            ):
                _backends_before[self.state] = self.state.float32_backend
                self.state.backend = "glsl"
            _restore_backends()  # the original may have been typed in again
            self._complaint, self.kernel = None, op
            self.invalidate("kernel")

    def reset(self, op: str | None = None) -> None:
        """Restore an edited kernel, or all of them. With the last, the backend goes back too."""
        with self.state.changing():
            self._complaint = None
            for name in kernel_edits.edited_ops() if op is None else [op]:
                kernel_edits.reset(name)
            _restore_backends()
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
