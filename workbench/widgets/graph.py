"""The graph of ops, and either mode of autodiff through it one step at a time."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import traitlets
from matplotlib.figure import Figure

from workbench.core.graph import Graph, Node
from workbench.views.graph.diagram import Diagram, diagram
from workbench.views.graph.direction import applicable, check_direction, movable, tangents
from workbench.views.graph.figure import diagram_figure
from workbench.views.graph.folding import Part, PartTree
from workbench.views.graph.forward_mode import ForwardStepper
from workbench.views.graph.hidden_faults import FaultFinder, HiddenFault
from workbench.views.graph.lineage import matching_nodes
from workbench.views.graph.matrices import DerivativeMatrix, pass_counts
from workbench.views.graph.nesting import Interior, OpenedNode, interior
from workbench.views.graph.stepper import Stepper
from workbench.views.graph.stepping import Schedule, StepDetails, StepValues
from workbench.views.graph.svg import Marks, svg
from workbench.views.graph.tensor_picture import tensor_picture
from workbench.views.lines import nodes_on_line, source_line, source_spans
from workbench.widgets.assets import script, styles
from workbench.widgets.inspector import Inspector

_END = -1
_ITERATION = "loop iteration"  # with a space, so that no variable has this name
_MOST_TANGENT_FIELDS = 6  # with more inputs, the page chooses one to move
_MOST_NODES_UNASKED = 200  # a larger graph's Jacobian or Hessian waits for its button
_NEW_NUMBERS = frozenset({"graph", "probe", "parameters", "path", "mode", "direction"})


class GraphView(Inspector):
    """A function's graph, with its values and gradients at the probe or at example arguments.

    `step` walks through the passes: 0 is the start, and -1 the end. `mode` is "reverse" or
    "forward". In forward mode, `direction` has a tangent for each input that moves, by name.

    >>> view = wb.widgets.GraphView("sin(x^2)", probe=2.0)
    >>> view.step = 4
    >>> view.scene["heading"]
    'Back through Sin'
    >>> view.mode, view.direction, view.step = "forward", {"x": 0.5}, 2
    >>> view.scene["heading"]
    'Forward through Sin'
    >>> layer = wb.widgets.GraphView(lambda w, x: wb.sum(x @ w), np.ones((3, 2)), np.ones((5, 3)))
    >>> layer.scene["heading"]
    'The value and its gradient'
    >>> view.close()
    >>> layer.close()
    """

    _esm = script("graph.js")
    _css = styles("inspector.css", "graph.css")
    watches = frozenset({"graph", "probe", "parameters", "selected", "line_nodes", "blamed"})

    step = traitlets.Int(_END, help="Negative steps count from the end.").tag(sync=True)
    mode = traitlets.Enum(["reverse", "forward"], "reverse").tag(sync=True)
    direction: Any = traitlets.Dict(help="If it is empty, the first input moves at a rate of 1.")
    scene: Any = traitlets.Dict(help="What the page shows.").tag(sync=True)

    _stepper: Stepper | ForwardStepper | None = None
    _shown_step = _END
    _tree: PartTree
    _drawn: Diagram
    _passes: StepValues | None = None
    _faults: FaultFinder
    _marks: Marks
    _matrix: DerivativeMatrix
    _matrix_html: str | None = None  # at this point, once it has been shown
    _wants_matrix = False
    _shows_tensor = False
    _opened: frozenset[Part] = frozenset()  # by the user
    _revealed: frozenset[Part] = frozenset()  # for as long as the step or the selection is inside

    _path: tuple[OpenedNode, ...] = ()  # to the body or the branch that is shown
    _interior: Interior
    _selected_inside: Node | None = None
    _direction_inside: Mapping[str, float] = {}

    @property
    def _selected(self) -> Node | None:
        """Other views know only the whole graph, so they are not told of a node in a body."""
        return self._selected_inside if self._path else self.state.selected

    @_selected.setter
    def _selected(self, node: Node | None) -> None:
        if self._path:
            self._selected_inside = node
            self.invalidate("selected")
        else:
            self.state.selected = node

    def refresh(self, changed: frozenset[str]) -> None:
        state = self.state
        if changed & {"graph", "probe", "parameters", "path"} or self._stepper is None:
            # If it cannot be followed, the whole graph shows next.
            path, self._path = self._path, ()
            self._interior = interior(state.graph, state.arguments, path, state.backend)
            self._path = self._interior.path
            self._matrix_html = None
        graph, arguments = self._interior.graph, self._interior.arguments
        seeds = tangents(graph, self._direction) if self.mode == "forward" else {}
        stepper = self._stepper_for(graph, tuple(seeds))
        try:
            if changed & _NEW_NUMBERS:
                self._passes = None
                with state.working("Computing the derivatives"):
                    if isinstance(stepper, ForwardStepper):
                        self._passes = stepper.run(arguments, state.backend, seeds)
                    else:
                        self._passes = stepper.run(arguments, state.backend)
                    self._faults = FaultFinder(stepper, self._passes.tensors)
        finally:  # a graph that this backend cannot run is still drawn, without numbers
            self._show(stepper, changed)

    @property
    def _direction(self) -> dict[str, Any]:
        """A body has inputs of its own, and so a direction of its own."""
        given = self._direction_inside if self._path else self.direction
        return applicable(self._interior.graph, given)

    def _stepper_for(self, graph: Graph, moving: tuple[Node, ...]) -> Stepper | ForwardStepper:
        old, is_forward = self._stepper, self.mode == "forward"
        fits = (
            is_forward and old.moving == moving
            if isinstance(old, ForwardStepper)
            else not is_forward
        )
        if old and old.graph is graph and fits:
            return old
        with self.state.working("Laying out the graph"):
            new = ForwardStepper(graph, moving) if is_forward else Stepper(graph)
            if old is None or old.graph is not graph:
                self._adopt(new)
            if old and type(old) is not type(new):
                self._shown_step = self.step = _END
        self._stepper = new
        return new

    def _show(self, stepper: Schedule, changed: frozenset[str]) -> None:
        schedule = stepper.schedule
        last = len(schedule) - 1
        position = max(last + 1 + self.step, 0) if self.step < 0 else min(self.step, last)
        before = self._opened | self._revealed
        if self.step != self._shown_step:
            self._shown_step = self.step
            self._selected = schedule[position].node
            self._reveal(self._selected)
        elif "selected" in changed and self._selected and not self._has_box(self._selected):
            self._reveal(self._selected)
        if "folds" in changed or before != self._opened | self._revealed:
            self._lay_out()
        self._draw(stepper, position)

    def _adopt(self, stepper: Schedule) -> None:
        """Another trace of the same ops keeps the step and the open folds."""
        tree = PartTree(stepper.graph)
        if self._stepper and (twins := matching_nodes(self._stepper.graph, stepper.graph)):

            def carried(parts: frozenset[Part]) -> frozenset[Part]:
                ends = {(twins[part.nodes[-1]], len(part.nodes)) for part in parts}
                around = (part for node, _ in ends for part in _enclosing(tree, node))
                return frozenset(p for p in around if (p.nodes[-1], len(p.nodes)) in ends)

            self._opened, self._revealed = carried(self._opened), carried(self._revealed)
        elif self._stepper:
            self._opened = self._revealed = frozenset()
            self._shown_step = self.step = _END
            self._wants_matrix = False
        self._tree, self._selected_inside = tree, None
        variables = stepper.graph.inputs[: len(self.state.variables) or None]
        self._matrix = DerivativeMatrix(
            stepper.graph, () if self._path else variables, stepper.output_name
        )
        self._lay_out()

    def _lay_out(self) -> None:
        self._drawn = diagram(self._tree, self._opened | self._revealed, numbers=True)

    def _has_box(self, node: Node) -> bool:
        index = self._drawn.box_of.get(node)
        return index is None or self._drawn.boxes[index].part.result is node

    def _reveal(self, node: Node | None) -> None:
        self._revealed = frozenset(_enclosing(self._tree, node))

    def _draw(self, stepper: Schedule, position: int) -> None:
        state, drawn, passes = self.state, self._drawn, self._passes
        (phase, node), chosen = stepper.schedule[position], self._selected
        parts = [box.part for box in drawn.boxes]
        selected = drawn.box_of.get(chosen) if chosen else None
        values = [passes.node_values(part.result, position) for part in parts] if passes else []
        hidden = [self._faults.inside(part, position) for part in parts] if passes else []
        self._marks = Marks(
            dict(enumerate(values)),
            selected,
            drawn.box_of.get(state.blamed),
            flowing=drawn.box_of[node] if node and phase != "seed" else None,
            flows_backward=phase == "backward",
            hidden={index: fault for index, fault in enumerate(hidden) if fault},
            on_line=frozenset(map(drawn.box_of.get, self._line_nodes())),
        )
        is_fold = selected is not None and parts[selected].children and not parts[selected].name
        follows_step = chosen is None or chosen is node
        can_open = selected is not None and (parts[selected].can_open or _is_array(chosen))
        if passes is None:
            details = StepDetails(f"It does not run on {state.backend}", [])
        elif chosen is None or follows_step:
            details = passes.details(position)
        elif selected is not None and parts[selected].children:
            details = passes.folded(parts[selected].scope or drawn.boxes[selected].title, chosen)
        else:
            details = passes.summary(chosen)
        title, fields = self._interior.title, self._fields()
        if self._interior.is_loop:
            fields.append((_ITERATION, self._path[-1].iteration))
        if title and phase == "end" and follows_step:
            what = (
                "its tangents"
                if self.mode == "forward"
                else "the gradient of the sum of its results"
            )
            details = details._replace(heading=f"One step, and {what}")
        is_outcome = phase == "end" and follows_step and passes is not None and not title
        self.scene = {
            "svg": svg(drawn, self._marks),
            "position": position,
            "last": len(stepper.schedule) - 1,
            "phase": phase if follows_step else "",
            "heading": f"{title}: {details.heading}" if title else details.heading,
            "rows": details.rows,
            "source": source_line(chosen) if chosen and not is_fold else None,
            "fields": fields,
            "mode": self.mode,
            "direction": self._direction_controls() if self.mode == "forward" else None,
            "passes": pass_counts(stepper.graph) if is_outcome else "",
            "matrix": self._matrix_part() if is_outcome and self._matrix.name else None,
            "can_open": can_open,
            "can_fold": bool(self._opened | self._revealed or self._path),
            "has_arrays": any(_is_array(part.result) for part in parts),
            "tensor": self._pictures(chosen, position) if self._shows_tensor else None,
            "fault": fault.symbol if (fault := self._fault_to_find()) else "",
        }

    def _line_nodes(self) -> Sequence[Node]:
        """The ops of the selected line, in the graph or the body that is on show."""
        state, graph = self.state, self._interior.graph
        if not (self._path and state.line_nodes):
            return state.line_nodes
        return nodes_on_line(graph, source_spans(graph), state.text, state.selected_line or 0)

    def _direction_controls(self) -> dict[str, Any]:
        """A field for each input's tangent, or if they are many, their names to choose from."""
        names, own = list(movable(self._interior.graph)), self._direction
        if len(names) <= _MOST_TANGENT_FIELDS and not any(map(np.ndim, own.values())):
            return {"fields": [(name, float(own.get(name, 0))) for name in names], "choices": []}
        is_one = len(own) == 1 and all(np.array_equal(rate, 1) for rate in own.values())
        return {"fields": [], "choices": names, "chosen": next(iter(own)) if is_one else ""}

    def _matrix_part(self) -> dict[str, str]:
        """With no HTML, the page offers a button."""
        is_due = self._wants_matrix or len(self._interior.graph.nodes) <= _MOST_NODES_UNASKED
        if is_due and self._matrix_html is None:
            with self.state.working(f"Computing the {self._matrix.name}"):
                self._matrix_html = self._matrix.html(self._interior.arguments, self.state.backend)
        return {"name": self._matrix.name, "html": self._matrix_html or ""}

    def _pictures(self, node: Node | None, position: int) -> list[dict[str, Any]]:
        """Of the node's value and derivative, as far as this step has them."""
        passes = self._passes
        if not (passes and node and 0 not in node.shape):
            return []
        if not passes.node_values(node, position).value:
            return []
        name = self._interior.graph.names[node]
        what = f"tangent of {name}" if self.mode == "forward" else f"gradient in {name}"
        both = {name: passes.value(node), what: passes.derivative(node, position)}
        return [tensor_picture(title, x) for title, x in both.items() if x is not None]

    def _fault_to_find(self, box: int | None = None) -> HiddenFault | None:
        """What this box hides, or else the first that a fold hides and that matters."""
        hidden = self._marks.hidden
        if box is not None and box in hidden:
            return hidden[box]
        return min(hidden.values(), key=lambda x: (not x.begins, -x.size, x.position), default=None)

    @traitlets.observe("step")
    def _step_changed(self, change: Any) -> None:
        if self.step != self._shown_step:
            self.invalidate("step")

    @traitlets.validate("direction")
    def _check_direction(self, proposal: Any) -> Any:
        check_direction(self.state.graph, proposal.value)
        return proposal.value

    @traitlets.observe("mode", "direction")
    def _setting_changed(self, change: Any) -> None:
        self.invalidate(change.name)

    def on_move(self, name: str, rate: float | None = None) -> None:
        """Set one input's tangent. With no rate, move that input alone."""
        direction = {name: 1.0} if rate is None else self._direction | {name: rate}
        if self._path:
            check_direction(self._interior.graph, direction)
            self._direction_inside = direction
            self.invalidate("direction")
        else:
            self.direction = direction

    def on_matrix(self) -> None:
        """Compute the Jacobian or Hessian of a large graph, from now on."""
        self._wants_matrix = True
        self.invalidate("matrix")

    def _part(self, box: int | None) -> Part | None:
        boxes = self._drawn.boxes
        return boxes[box].part if box is not None and 0 <= box < len(boxes) else None

    def on_pick(self, box: int | None) -> None:
        """Select what a box shows."""
        part = self._part(box)
        self._selected = part.result if part else None

    def on_open(self, box: int) -> None:
        """Show what is inside a box, or else its tensor. Other long runs fold again."""
        if (part := self._part(box)) and part.children:
            kept = {other for other in self._opened if other.name or part.name}
            self._refold({*kept, part, *part.enclosing()}, part.children[0])
        elif part and part.can_open:
            self._go_to((*self._path, OpenedNode(part.result)))
        elif part and _is_array(part.result):
            self._selected = part.result
            self.on_values(True)

    def on_values(self, shown: bool) -> None:
        """Show or hide the pictures of the selected tensor."""
        self._shows_tensor = shown
        self.invalidate("tensor")

    def on_find(self, box: int | None = None) -> None:
        """Open the folds around a hidden NaN, infinity or large derivative, and select its op."""
        if fault := self._fault_to_find(box):
            part = self._tree.part_of[fault.node]
            self._refold(set(part.enclosing()), part)

    def on_set(self, name: str, value: float) -> None:
        if name != _ITERATION:
            super().on_set(name, value)
        elif self._path and math.isfinite(value):
            self._go_to((*self._path[:-1], self._path[-1]._replace(iteration=int(value))))

    def _go_to(self, path: tuple[OpenedNode, ...]) -> None:
        self._path = path
        self.invalidate("path")

    def on_fold(self, box: int | None = None) -> None:
        """Fold the part that holds a box, or else everything, or else leave a loop's body."""
        part = self._part(box)
        if outer := part and part.parent:
            self._refold({*self._opened, *outer.enclosing()} - {outer}, outer)
        elif self._path and not self._opened | self._revealed:
            self._go_to(self._path[:-1])
        else:
            self._refold(set(), part)

    def _refold(self, opened: set[Part], selected: Part | None) -> None:
        self._opened, self._revealed = frozenset(opened), frozenset()
        self._lay_out()
        self._selected = selected.result if selected else None
        self.invalidate("folds")

    def snapshot(self) -> Figure | None:
        return diagram_figure(self._drawn, self._marks) if self.scene else None


def _is_array(node: Node | None) -> bool:
    return node is not None and math.prod(node.shape) > 1


def _enclosing(tree: PartTree, node: Node | None) -> list[Part]:
    return list(tree.part_of[node].enclosing()) if node in tree.part_of else []
