"""Choosing among an equal form, a wider dtype and a guard, and saying what was found."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from workbench.analysis.diagnose.evaluation import Evaluation
from workbench.analysis.diagnose.faults import first_index, not_finite
from workbench.analysis.diagnose.fix import (
    Fix,
    Function,
    changed_throughout,
    computed_in,
    is_narrower,
    retraced,
    site,
    widened_specs,
    with_steps,
)
from workbench.analysis.diagnose.judging import Judge
from workbench.analysis.diagnose.nearby import missed_slope
from workbench.analysis.diagnose.search import Attempt, Search
from workbench.analysis.report import counted, listed, number
from workbench.analysis.rewrites.changes import Edit
from workbench.analysis.rewrites.exponents import MOVES
from workbench.analysis.rewrites.in_glsl import (
    component_name,
    glsl_expression,
    in_place_of_normalize,
    is_from_glsl,
)
from workbench.analysis.rewrites.wording import (
    forms,
    formula_graph,
    formula_of,
    own_formula,
    whole_formula,
)
from workbench.core import tree
from workbench.core.devices import get_backend
from workbench.core.dtypes import FLOAT32, FLOAT64, DType, is_complex
from workbench.core.errors import BackendError
from workbench.core.formula_error import brief
from workbench.core.graph import Graph, Node
from workbench.core.interpreter import call_graph, input_specs, make_graph
from workbench.core.origin import Span
from workbench.core.tensor import Tensor
from workbench.formulas import formula
from workbench.formulas.render import python
from workbench.ops.elementwise.casting import asarray
from workbench.transforms.autodiff import derivative

Place = Callable[[tuple[int, ...]], str]  # words for an element, such as " at index [2]"
NO_CURE = "No change that was tried makes both the result and the gradient finite."
_MOST_SHOWN = 3  # of the places that one rule changes
_LONGEST_OPERAND = 100  # characters


class Remedy(NamedTuple):
    text: str
    fix: Fix | None = None
    formula: str | None = None


class _Widening(NamedTuple):
    """A run with wider inputs and ops that is finite and right."""

    dtype: DType
    run: Evaluation
    failed: DType | None  # a narrower dtype that was tried first


def find_remedy(
    run: Evaluation,
    f: Function | None,
    place: Place,
    bodies: Iterable[Evaluation] = (),
    judge: Judge | None = None,
) -> Remedy:
    """With no `f`, a fix is a function of the graph's inputs.

    `bodies` are runs of single steps of the loops and branches around the fault.
    """
    judge, f = judge or Judge(run), f or _as_function(run.graph)
    primal, order = run.graph, 0
    if any(x.origin.forward for x in primal.nodes) and (own := own_formula(primal, or_glsl=True)):
        # The formula is changed, and its derivative is taken afresh.
        primal, order, f = formula_graph(primal, own[0]), own[1], formula(own[0])
    derive = functools.partial(_derivative, order=order) if order else None
    search = Search(Attempt(primal, run), judge, derive)

    def offered(cure: Attempt, *more: str) -> Remedy:
        function = with_steps(f, cure.steps)
        function = derivative(function, order) if order else function
        fix = Fix(function, cure.is_equivalent, cure.run.graph)
        remarks = dict.fromkeys(step.rule.remark for step in cure.steps)
        verdict = filter(None, [_verdict(cure, judge, place), *remarks, _doubt(cure), *more])
        text = "\n".join([*instructions(cure), " ".join(verdict)])
        return Remedy(text, fix, None if inner else whole_formula(cure.edits, formula_of(primal)))

    inner = [] if order else [Search(Attempt(x.graph, x), Judge(x)) for x in bodies]

    def found(guarded: bool) -> Attempt | None:
        # What cures one step is made at every step, and is offered if it cures the whole.
        for cure in filter(None, (each.cure(guarded=guarded) for each in inner)):
            whole = run.like(functools.reduce(changed_throughout, cure.steps, run.graph))
            if cure.steps and not whole.count_not_finite and judge.accepts(whole, cure.steps):
                return cure._replace(run=whole)
        return (
            None if any(x.node.holds_graphs for x in run.faults) else search.cure(guarded=guarded)
        )

    if cure := found(guarded=False):
        return offered(cure)
    wide = _cured_by_widening(run, judge)
    guard = found(guarded=True)
    # If only the range or the precision is at fault, a guard that gives a wrong value is no cure.
    if guard and (wide is None or judge.is_near(guard.run)):
        return offered(guard, f"Computing in {wide.dtype} also cures it here." if wide else "")
    if wide is not None:
        return _widening_remedy(run, wide, derivative(f, order) if order else f, place)
    return Remedy(NO_CURE)


def _as_function(graph: Graph) -> Function:
    def function(*inputs: Tensor) -> object:
        given = [asarray(x, node.dtype) for x, node in zip(inputs, graph.inputs, strict=True)]
        return tree.unflatten(graph.structure, call_graph(graph, given))

    return function


def _derivative(graph: Graph, order: int) -> Graph:
    highest = derivative(lambda *inputs: call_graph(graph, inputs)[0], order)
    return make_graph(highest, input_specs(graph), graph.device)


def _cured_by_widening(run: Evaluation, judge: Judge) -> _Widening | None:
    """Float32 comes first for a graph that has half precision."""
    graph, failed = run.graph, None
    # An op that holds a graph, as a loop does, would still run it in the narrow dtype.
    if any(isinstance(x, Graph) for node in graph.nodes for x in tree.flatten(dict(node.attrs))[0]):
        return None
    for dtype in (FLOAT32, FLOAT64):
        if not any(is_narrower(x.dtype, dtype) for x in graph.nodes):
            continue
        try:
            wide = run.like(computed_in(graph, dtype, widened_specs(graph, dtype)), "cpu")
            if not wide.count_not_finite and judge.is_equal(wide):
                return _Widening(dtype, wide, failed)
        except BackendError:  # an op has no cpu kernel
            return None
        failed = dtype
    return None


def _narrow_dtype(nodes: Iterable[Node], wide: DType) -> DType:
    return next(x.dtype for x in nodes if is_narrower(x.dtype, wide))


def _widening_remedy(run: Evaluation, widening: _Widening, f: Function, place: Place) -> Remedy:
    wide, (output, index) = widening.dtype, _worst_element(run)
    value = f"{widening.run.outputs[output][index]:.7g}{place(index)}"
    narrow = _narrow_dtype([*(fault.node for fault in run.faults), *run.graph.nodes], wide)
    has_it = wide in get_backend(run.device).dtypes
    text = (
        f"Compute in {wide}{'' if has_it else ', on cpu'}: the range or the precision of {narrow} "
        f"is the cause. In {wide} the result is {value}, and the gradient is finite."
    )
    if widening.failed is not None:
        text += f" It was tried in {widening.failed} first, which is not enough."
    if not has_it:
        return Remedy(text)
    change = functools.partial(computed_in, wide=wide)
    cast = run.like(change(run.graph))
    if cast.count_not_finite:
        given = _narrow_dtype(run.graph.nodes, wide)
        return Remedy(f"{text} It does not fit {given}, so pass {wide} arguments.")
    return Remedy(text, Fix(retraced(f, change), True, cast.graph))


def instructions(cure: Attempt) -> Iterator[str]:
    for count, edit in enumerate(cure.edits):
        kept = set(edit.after.nodes)
        nodes = [x for x in edit.operands if edit.copies[x] in kept]
        # A line that ran many times, as in a loop, is shown once.
        lines = list({site(x): x for x in reversed(nodes)}.values())[::-1]
        for n, node in enumerate(lines[:_MOST_SHOWN]):
            yield _instruction(edit, node, "Also use" if count or n else "Use")
        if more := lines[_MOST_SHOWN:]:
            yield f"Do the same in {counted(len(more), 'more place')}."


def _instruction(edit: Edit, node: Node, start: str) -> str:
    if whole := in_place_of_normalize(edit, node):
        return f"{start} {whole} in place of normalize(v)."
    old, new, tail = node, edit.copies[node], ""
    # A logarithm that moved ahead of some indexing is shown where it went.
    if "logarithm" in node.config.traits and new.op == node.inputs[0].op and new.op in MOVES:
        old, tail = node.inputs[0], f", and leave out the {node.op.lower()} that follows"
        while old.op == new.op and old.op in MOVES:
            old, new = old.inputs[0], new.inputs[0]
    elif (call := node.origin.composite) and call.output is not node:
        tail = f", inside {call.title}"
    text = forms(edit, old, as_formula=isinstance(node.origin.source, Span), new_node=new)
    # The call as a whole would not show the operands, which are made inside it.
    call = old.origin.composite
    if call and call.output is old and any(x.origin.composite is call for x in text.names.values()):
        last_step = old.replace(origin=old.origin._replace(composite=None))
        names = {x: name for name, x in text.names.items()}
        if written := python.expression(edit.before, last_step, names, _LONGEST_OPERAND):
            text, tail = text._replace(old=written), f", inside {call.title}"
    meanings = _meanings({n: _described(edit.before, x, node) for n, x in text.names.items()}, node)
    legend = listed([*meanings, *text.definitions])
    return f"{start} {text.new} in place of {text.old}{tail}." + (legend and f" Here {legend}.")


def _meanings(described: Mapping[str, str], user: Node) -> list[str]:
    """In GLSL, the operands that come from the same text are the components of one vector."""
    first, *others = described.values() or [""]
    if is_from_glsl(user) and set(others) == {first} and first.startswith("from "):
        return [f"{listed(list(described))} are components {first}"]
    return [f"{name} is {words}" for name, words in described.items()]


def _described(graph: Graph, operand: Node, user: Node) -> str:
    if operand in python.rule_arguments(graph, user):
        return _described(graph, operand.inputs[0], user)
    if operand.is_leaf:
        return f"the array of shape {operand.shape}"
    source, call = operand.origin.source, operand.origin.composite
    op = call if call and call.output is operand else operand.config
    name = op.gloss or op.name
    if op is operand.config and op.gloss and (symbol := operand.config.symbol):
        name = f"the operator {symbol}"  # the letters of "a - b" may be the user's names
    if operand.op == "CustomGradient":
        name = operand.attrs["rule"].name
    if name == "astype" and is_complex((whole := operand.inputs[0]).dtype):
        name = whole.op if whole.op in ("Abs", "Imag") else "Real"  # those give complex results
    if is_from_glsl(operand):
        written = glsl_expression(graph, operand, {})
        if source and source != user.origin.source and not component_name(operand):
            return f"from {brief(source.code)} ({source.place})"
        return written or ("the length" if operand.op == "Hypot" else f"the result of {name}")
    if source is None or source == user.origin.source:
        # Its line does not tell it from another op of that name.
        return (
            python.expression(graph, operand, longest=_LONGEST_OPERAND) or f"the result of {name}"
        )
    return source.code if isinstance(source, Span) else f"the result of {name} ({source.place})"


def _verdict(cure: Attempt, judge: Judge, place: Place) -> str:
    output, index = _worst_element(judge.original)
    gives = f"It gives {number(cure.run.outputs[output][index] + 0)}{place(index)}"
    finite = ", and a finite gradient" if cure.run.passes.gradients else ""
    if cure.is_equivalent:
        return f"That is the same function. {gives}{finite}."
    true = None if judge.truth is None else judge.truth[output][index]
    if true is not None and np.isfinite(true):
        gives += f", where the true value is {true:.7g}"
    elif np.isfinite(before := judge.original.outputs[output][index]):
        gives += f", where the original gives {number(before + 0)}"
    elif true is not None and judge.is_exact and np.isnan(true):
        gives += ", where the original has no value"
    elif true is not None and judge.is_exact:
        gives += ", where the true value is infinite or beyond float64"
    return f"That is a guard, which changes the function. {gives}{finite}."


def _doubt(cure: Attempt) -> str:
    """Finite is not yet right: a change for one point may give it the wrong derivative."""
    cured = cure.run
    missed = missed_slope(cured.passes, cured.value, list(cured.passes.gradients))
    if missed is None:
        return ""
    if any("factorizes" in x.config.traits for edit in cure.edits for x in edit.operands):
        return f"Its {missed.words}."  # no series gets past a singular matrix
    return f"Its {missed.words}. If that matters, use the first terms of a Taylor series there."


def _worst_element(run: Evaluation) -> tuple[int, tuple[int, ...]]:
    """The first result that is not finite, or else the one at the place of the first fault."""
    for output, values in enumerate(run.outputs):
        if (mask := not_finite(values)).any():
            return output, first_index(mask)
    mask = run.faults[0].mask
    shape = run.outputs[0].shape
    return 0, first_index(mask) if mask.shape == shape else (0,) * len(shape)
