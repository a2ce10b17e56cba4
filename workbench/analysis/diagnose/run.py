"""Find the first NaN or infinity that reaches a function's result or its gradient."""

from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from workbench.analysis import report
from workbench.analysis.arguments import TracedCall, trace_call
from workbench.analysis.diagnose.causes import cause_of, lost_constant
from workbench.analysis.diagnose.diagnosis import Diagnosis
from workbench.analysis.diagnose.evaluation import Evaluation
from workbench.analysis.diagnose.factorizations import near_faults
from workbench.analysis.diagnose.faults import (
    Fault,
    faults_behind,
    first_index,
    not_finite,
    unbroadcast,
)
from workbench.analysis.diagnose.imported import diagnose_imported
from workbench.analysis.diagnose.loops import bodies_at, written_out
from workbench.analysis.diagnose.remedy import Place, Remedy, find_remedy
from workbench.analysis.diagnose.warnings.find import doubt, find_warnings
from workbench.analysis.report import forward_node, iteration_words, number
from workbench.core import shapes
from workbench.core.devices import Array
from workbench.core.graph import INPUT, Graph, Node
from workbench.core.limits import LimitError
from workbench.core.origin import GlslSpan
from workbench.formulas.function import as_function, reading_notes, with_parameters
from workbench.importers.ownership import imported_if_in_doubt
from workbench.transforms.control.opening import has_held_graphs

__all__ = ["Diagnosis", "diagnose", "diagnose_graph"]

_MOST_OTHERS = 3


def diagnose(
    f: str | Callable[..., Any],
    /,
    *args: Any,
    argnums: int | Sequence[int] | None = None,
    **kwargs: Any,
) -> Diagnosis:
    """Run f and its gradient, and find the first op that makes a NaN or an infinity that matters.

    The gradient is that of the sum of the results, in every float argument that is given by
    position, or in those of `argnums`. Other keywords go to f. A PyTorch or JAX function is judged
    by that library's own gradient, which is also taken in a model's parameters.

    >>> wb.diagnose("sqrt(x^2 + y^2)", [3.0, 0.0], [4.0, 0.0])
    Sqrt gave an infinite gradient, going backward through
        sqrt(x^2 + y^2)    (formula, characters 1 to 15)
    Its input was 0 at index [1], where the derivative of sqrt is infinite.
    The gradient of Square then made NaN of it.
    Use hypot(x, y) in place of sqrt(x^2 + y^2).
    That is the same function. It gives 0 at index [1], and a finite gradient.
    """
    function = as_function(f)

    def traced(function: Callable[..., Any]) -> TracedCall:
        # A parameter that was left at 1 must still be one in the fix.
        return trace_call("diagnose", function, args, with_parameters(function, kwargs), argnums)

    call = traced(function)
    wants_gradient = bool(args if argnums is None else shapes.integers(argnums))
    if call.imported is not None:
        findings = partial(_Findings, f=None, wants_gradient=wants_gradient and not call.wrt)
        return diagnose_imported(
            call, traced, lambda run, remedy: findings(run, remedy=remedy).diagnosis()
        )
    run = Evaluation(call.graph, call.arrays, call.wrt, call.graph.device)
    run.notes += (*reading_notes(f), *call.notes)
    found = _Findings(run, function, wants_gradient).diagnosis()
    # The same operators may fail in the arrays' own library: JAX's 0 ** 0 has no finite gradient.
    if found.ok and (imported := imported_if_in_doubt(function, (args, kwargs))):
        with suppress(Exception):  # then it is no code of that library, as with np.sin(x)
            theirs = diagnose(imported, *args, argnums=argnums, **kwargs)
            return found if theirs.node is None else theirs
    return found


def diagnose_graph(
    graph: Graph,
    inputs: Sequence[Any],
    wrt: Collection[Node] | None = None,
    device: str | None = None,
    name_point: Callable[[int], str] | None = None,
) -> Diagnosis:
    """Like `diagnose`, from a graph and a value for each input. The report names its own nodes.

    `wrt` is the inputs to differentiate in: by default all the floats, and with `()`, none.
    `name_point` words a place along the only axis, such as "x = 2", where an index would not do.

    >>> from workbench.analysis.diagnose.run import diagnose_graph
    >>> graph = wb.trace(wb.sqrt, 1.0)
    >>> diagnose_graph(graph, [0.0]).node is graph.outputs[0], diagnose_graph(graph, [0.0], ()).ok
    (True, True)
    """
    chosen = graph.inputs if wrt is None else wrt
    run = Evaluation(graph, inputs, chosen, device or graph.device)
    return _Findings(run, None, bool(chosen), name_point).diagnosis()


class _Findings:
    """The faults of one run, in words."""

    def __init__(
        self,
        run: Evaluation,
        f: Callable[..., Any] | None,
        wants_gradient: bool,
        name_point: Callable[[int], str] | None = None,
        remedy: Callable[[Node, Place], Remedy] | None = None,
    ) -> None:
        self._own_remedy = remedy
        self._whole, self._f, self._name_point = run, f, name_point
        self.notes = list(run.notes)
        self.run = run = written_out(run)
        self.graph, self.passes, self.value = run.graph, run.passes, run.value
        if wants_gradient and not run.wrt:
            self.notes.append("No argument is a float, so there is no gradient. Write 3.0 for 3.")

    def _at(self, index: tuple[int, ...], mask: Array | None = None) -> str:
        count = 1 if mask is None else int(np.count_nonzero(mask))
        more = f" (the first of {count:,})" if count > 1 else ""
        if self._name_point and len(index) == 1:
            return f" at {self._name_point(index[0])}{more}"
        return f" at index {list(index)}{more}" if index else ""

    def diagnosis(self) -> Diagnosis:
        faults = self.run.faults
        if not faults:
            what = "result and its gradient are" if self.passes.gradients else "result is"
            notes = (
                *self.notes,
                *self._harmless_inputs(),
                *self._discarded(),
                *near_faults(self.run),
            )
            if has_held_graphs(self.graph):
                notes += ("A loop is too long to write out, so no warning comes from inside it.",)
            warnings = find_warnings(self.graph, self.passes, self.value)
            return Diagnosis(f"The {what} finite{doubt(warnings)}.", notes, warnings=warnings)
        fault, *others = faults
        notes = (*self.notes, *self._others(fault, others))
        if fault.node.is_leaf:
            return self._leaf_diagnosis(fault, notes)
        return self._op_diagnosis(fault, notes)

    def _leaf_diagnosis(self, fault: Fault, notes: tuple[str, ...]) -> Diagnosis:
        node, index = fault.node, first_index(fault.mask)
        value = self.value(node)[index]
        if node.op == INPUT:
            start = f"The input {node.attrs['name']} already holds"
            remedy = "Look at where that input was made, or replace such elements with wb.where."
        else:
            start = "A constant inside the function already holds"
            remedy = "Look at the numbers and arrays that the function uses beside its arguments."
        return Diagnosis(
            f"{start} {number(value)}{self._at(index, fault.mask)}.",
            notes,
            self.run.original(node),
            "forward",
            index,
            value=value.item(),
            count=int(np.count_nonzero(fault.mask)),
            explanation=f"No op is at fault: it was there from the start.{_nan_sentence(fault)}",
            remedy=remedy,
        )

    def _op_diagnosis(self, fault: Fault, notes: tuple[str, ...]) -> Diagnosis:
        failed, index = fault.node, first_index(fault.mask)
        value, primal = self.value(failed)[index], forward_node(failed)
        is_backward = primal is not failed
        # A rule's nodes have the shape of its op, unless they fold a broadcast.
        aligned = primal.config.elementwise and shapes.spreads_to(failed.shape, primal.shape)
        place = (0,) * (len(primal.shape) - len(index)) + index
        inputs = [
            np.broadcast_to(self.value(x), primal.shape)[place] for x in primal.inputs if aligned
        ]
        cause = cause_of(self.run, failed, index, inputs)
        if inputs:
            noun = "input was" if len(inputs) == 1 else "inputs were"
            start = f"Its {noun} {report.listed([*map(number, inputs)])}"
        else:
            start = f"It gave {number(value)}"
        if is_backward:
            kind = "a NaN" if np.isnan(value) else "an infinite"
            what = (
                "tangent, in forward mode" if failed.origin.tangent else "gradient, going backward"
            )
            headline = f"gave {kind} {what}"
        else:
            headline = f"gave {number(value)}, going forward"
        node = self.run.original(primal)
        at_step = iteration_words(node).capitalize()
        start = f"{at_step}, {start[0].lower()}{start[1:]}" if at_step else start
        remedy = Remedy(cause.advice) if cause.advice else self._remedy(node)
        return Diagnosis(
            f"{primal.label} {headline}{' through' if node.origin.source else '.'}",
            notes,
            node,
            "backward" if is_backward else "forward",
            index,
            tuple(x.item() for x in inputs),
            value.item(),
            int(np.count_nonzero(fault.mask)),
            f"{start}{self._at(index, fault.mask)}, {cause.why}."
            f"{lost_constant(self.run, primal)}{_nan_sentence(fault)}",
            remedy.text,
            remedy.formula,
            remedy.fix,
            summary=f"{primal.label} {headline}.",
        )

    def _remedy(self, failed: Node) -> Remedy:
        try:
            if self._own_remedy is not None:
                return self._own_remedy(failed, self._at)
            return find_remedy(self._whole, self._f, self._at, bodies_at(self._whole, failed))
        except LimitError as error:  # a while_loop need not end at the inputs that are tried
            return Remedy(f"No change could be tried. {error}")

    def _others(self, first: Fault, others: Sequence[Fault]) -> Iterator[str]:
        def place(node: Node) -> Hashable:
            # GLSL runs one expression for each component, each call and each pass.
            repeats = node.origin.iterations or isinstance(node.origin.source, GlslSpan)
            return (node.op, node.origin.source) if repeats else node

        seen = {place(forward_node(first.node))}
        for fault in others:
            primal = forward_node(fault.node)
            # The rest of a loop may fail as its first failing step did.
            if place(primal) not in seen and len(seen) <= _MOST_OTHERS and not primal.holds_graphs:
                seen.add(place(primal))
                yield f"There is another fault: {self._describe(fault)}."

    def _describe(self, fault: Fault, article: str = "the") -> str:
        index, primal = first_index(fault.mask), forward_node(fault.node)
        value = f"{number(self.value(fault.node)[index])}{self._at(index, fault.mask)}"
        if primal.is_leaf:
            constant = "A constant" if article.istitle() else "a constant"
            return f"{primal.attrs.get('name', constant)} holds {value}"
        where = report.source_clause(primal)
        where += f", {iteration_words(primal)}" if primal.origin.iterations else ""
        derivative = "tangent" if fault.node.origin.tangent else "gradient"
        gradient = "" if primal is fault.node else f"{article} {derivative} of "
        return f"{gradient}{primal.label} gives {value}{where}"

    def _harmless_inputs(self) -> Iterator[str]:
        for node, array in zip(self.graph.inputs, self.run.arrays, strict=True):
            if (bad := not_finite(array)).any():
                held = f"{number(array[first_index(bad)])}{self._at(first_index(bad), bad)}"
                yield f"The input {node.attrs['name']} holds {held}, which reaches no result."

    def _discarded(self) -> Iterator[str]:
        """What the user's own `where` threw away, going forward or backward."""
        nodes = self.passes.graph.nodes
        untaken: dict[Node, Array] = {}
        for node in nodes:
            if node.op == "Select" and not (node.origin.composite or node.origin.forward):
                taken = np.broadcast_to(self.value(node.inputs[0]), node.shape)
                for branch, mask in zip(node.inputs[1:], (~taken, taken), strict=True):
                    dropped = unbroadcast(mask, branch.shape) & not_finite(self.value(branch))
                    untaken[branch] = untaken.get(branch, np.False_) | dropped
        if not untaken:
            return
        # Without the mask, 0 times each of these derivatives would have been added in.
        has_masks = not any(node.origin.convention or node.op == "Unmask" for node in nodes)
        derivatives = {
            raw: not_finite(self.value(raw))
            for step in self.passes.steps
            if has_masks and not step.node.origin.composite
            for raw in step.raw_dxs
            if raw is not None
        }
        found = [
            f for marks in (untaken, derivatives) for f in faults_behind(marks, nodes, self.value)
        ]
        leaks = any(mask.any() for mask in derivatives.values())
        # A mask's constant is meant to be discarded, and missing data matters only if it leaks.
        ordered = sorted(found, key=lambda each: each.node.is_leaf)
        if not (fault := next((x for x in ordered if leaks or not x.node.is_leaf), None)):
            return
        note = f"{self._describe(fault, 'The')}, but `where` discards it, so it is no fault here."
        if leaks:
            note += " In JAX or PyTorch the gradient would be NaN: they multiply it by 0."
        elif has_masks and self.passes.gradients:
            note += (
                " Its derivative is finite at these inputs; wherever it is not, the gradient would "
                "be NaN in JAX or PyTorch."
            )
        yield note


def _nan_sentence(fault: Fault) -> str:
    return "" if fault.nan_maker is None else f" {_op_phrase(fault.nan_maker)} then made NaN of it."


def _op_phrase(node: Node) -> str:
    if node.origin.forward is None:
        return node.label
    if forward_node(node).op == "Unmask":  # it only hands a gradient on, to be added to others
        return "A sum of gradients"
    return f"The {'tangent' if node.origin.tangent else 'gradient'} of {forward_node(node).label}"
