"""The textbook form of each op that ours wraps in care for overflow, infinities and ties.

What holds over a whole region is kept: the gradient of a length is still 0 where the vector is.
"""

import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

from workbench.backend.glsl.backend import has_users_kernel
from workbench.core import origin
from workbench.core.dtypes import is_float
from workbench.core.graph import Graph, Node, map_held
from workbench.core.interpreter import (
    Replacement,
    Values,
    input_specs,
    make_graph,
    rebuild,
    replay,
)
from workbench.core.shapes import many_axes
from workbench.core.state import Setting
from workbench.core.tensor import Literal, Tensor
from workbench.ops.elementwise.arithmetic import sqrt, square
from workbench.ops.elementwise.exponential import pow
from workbench.ops.elementwise.logic import where
from workbench.ops.reduction.reductions import sum
from workbench.transforms.backward import convention_rules, run_gradient_config
from workbench.transforms.tape import Entry

Rule = Callable[[Entry, Tensor], dict[int, Tensor]]
CONVENTION = "compact"
_RULED = ("Maximum", "Minimum", "Max", "Min", "Atan2", "Pow")


def in_plain_forms(graph: Graph) -> Graph:
    def marked(node: Node, inputs: list[Node]) -> Node:
        own = node.origin
        if node.op in _RULED and not own.convention:
            own = own._replace(convention=CONVENTION)
        return node.replace(inputs=inputs, attrs=map_held(in_plain_forms, node), origin=own)

    forms = {
        node: partial(_in_place_of, node, form)
        for node in graph.nodes
        if is_float(node.dtype) and not node.origin.convention and (form := _form(node))
    }

    def run(*inputs: Tensor) -> list[Tensor]:
        values = replay(graph, inputs, forms)
        return [values[y] for y in graph.outputs]

    plain = make_graph(run, input_specs(graph), graph.device, "export_glsl") if forms else graph
    return rebuild(plain, marked)[0]


def _in_place_of(node: Node, form: Replacement, value: Values) -> Tensor:
    with origin.restored(node.origin):
        return form(value)


def _form(node: Node) -> Replacement | None:
    call, inputs = node.origin.composite, node.inputs
    if call is not None and call.name in ("VectorNorm", "Norm") and call.output is node:
        by_position = zip(("x", "ord", "axis", "keepdims"), call.inputs, strict=False)
        options: dict[str, Any] = dict(by_position, **call.options)
        x, order = options.pop("x"), options.pop("ord", None)
        if isinstance(x, Node) and x.dtype == node.dtype:
            # Over two axes, NumPy's norm of order 2 is the largest singular value.
            has_one_axis = len(many_axes(call.name, options.get("axis"), x.shape)) == 1
            if order is None or (order == 2 and (has_one_axis or call.name == "VectorNorm")):
                return partial(_norm, x, options)
    if has_users_kernel(node.op):
        return None
    if node.op == "Hypot":
        return partial(_hypot, _sides(node))
    if node.op == "Multiply" and inputs[0] is inputs[1] and not has_users_kernel("Square"):
        return lambda value: square(value(inputs[0]))
    return None


def _sides(hypot: Node) -> list[Node]:
    """The components of the vector whose length it is: hypot(hypot(x, y), z) has three."""
    sides = list(hypot.inputs)
    while sides[0].op == "Hypot" and len(sides) < 4:
        sides[:1] = sides[0].inputs
    return sides


def _hypot(sides: Sequence[Node], value: Values) -> Tensor:
    return _length(reduce(operator.add, (square(value(x)) for x in sides)))


def _norm(x: Node, options: dict[str, Any], value: Values) -> Tensor:
    return _length(sum(square(value(x)), **options))


def _length(squared: Tensor) -> Tensor:
    with Setting(convention=CONVENTION):
        return sqrt(squared)


def _through_length(entry: Entry, dy: Tensor) -> dict[int, Tensor]:
    return {0: where(entry.output > 0, dy * 0.5 / entry.output, 0)}


def _through_choice(takes_greater: bool, entry: Entry, dy: Tensor) -> dict[int, Tensor]:
    """At a tie, the side that holds just below it. So a box has its normal on its very face."""
    first, second = (1, 0) if isinstance(entry.inputs[0], Literal) else (0, 1)
    is_greater = entry.inputs[first] > entry.inputs[second]
    greater, other = (first, second) if takes_greater else (second, first)
    return {greater: where(is_greater, dy, 0), other: where(is_greater, 0, dy)}


def _through_angle(entry: Entry, dy: Tensor) -> dict[int, Tensor]:
    y, x = entry.inputs
    scale = dy / (square(x) + square(y))
    return {0: scale * x, 1: -(scale * y)}


def _through_power(entry: Entry, dy: Tensor) -> dict[int, Tensor]:
    a, b = entry.inputs
    slopes = run_gradient_config(entry, dy)
    if isinstance(b, Literal):
        return slopes
    return slopes | {0: dy * where(b == 0, 0, b * pow(a, b - 1))}


def _for_variables(rule: Rule, entry: Entry, dy: Tensor) -> dict[int, Tensor]:
    return {n: dx for n, dx in rule(entry, dy).items() if entry.places[n] is not None}


_RULES: dict[str, Rule] = {
    "Sqrt": _through_length,
    "Maximum": partial(_through_choice, True),
    "Minimum": partial(_through_choice, False),
    "Atan2": _through_angle,
    "Pow": _through_power,
}
for _op, _rule in _RULES.items():
    convention_rules[CONVENTION, _op] = partial(_for_variables, _rule)
