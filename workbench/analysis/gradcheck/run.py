"""Name the wrong gradient config. Each op is checked alone, on the values that reach it."""

import operator
from collections import Counter
from collections.abc import Callable, Collection, Container, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from workbench.analysis.arguments import trace_call
from workbench.analysis.bound_graph import on_host
from workbench.analysis.gradcheck.op_call import CheckResult, OpCall, weights_like
from workbench.analysis.gradcheck.op_check import check_call
from workbench.analysis.matrices import has_arbitrary_signs, with_steady_signs
from workbench.analysis.report import listed
from workbench.core import limits, registry
from workbench.core.convert import from_host, move, narrowed
from workbench.core.devices import assuming, backend_for
from workbench.core.dispatch import apply
from workbench.core.errors import ShapeError, TracerError
from workbench.core.graph import Graph, Node, ancestors, attrs_key, descendants, evaluate_node
from workbench.core.origin import Source
from workbench.core.tensor import Literal, Tensor
from workbench.transforms.autodiff import vjp
from workbench.transforms.control.opening import has_held_graphs, opened
from workbench.transforms.tracing import parameter_names, trace

__all__ = ["GradCheck", "check_grad"]

# Rules use other ops, so each order has several times the nodes of the last, and few new ops.
_REPEATS_WITHIN_RULES = 32
# Loops are written out up to this many ops. Of a longer one, some steps are.
_MOST_OPENED, _STEPS_CHECKED = 300, 8


@dataclass(frozen=True)
class GradCheck:
    """What a passing `wb.check_grad` covered.

    `judged` counts the derivatives that were checked against finite differences, and `skipped`
    those that could not be: at a kink, a pole or a NaN, or where rounding hides them.
    `unjudged` names those of the `kernels` of which every derivative was skipped.

    >>> wb.check_grad(wb.abs, [-1.0, 0.0, 2.0])
    The gradient configs of Abs hold to order 1: 2 derivatives checked, 1 skipped.
    """

    kernels: tuple[str, ...]
    order: int
    judged: int
    skipped: int
    unjudged: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        sentences = []
        if not self.kernels:
            sentences += [
                "Nothing to check: no gradient passes from the result to a float argument."
            ]
        if held := [name for name in self.kernels if name not in self.unjudged]:
            sentences += [
                f"The gradient configs of {', '.join(held)} hold to order {self.order}: "
                f"{self.judged:,} derivatives checked, {self.skipped:,} skipped."
            ]
        if self.unjudged:
            sentences += [
                f"Nothing was checked of {listed(self.unjudged)}: no derivative was measurable at "
                "these values, as at a kink, a pole or a NaN. Try other points."
            ]
        return "\n".join([*sentences, *self.notes])


class _OpUse(NamedTuple):
    """One use of an op: in the user's function, or in the rule of another op."""

    op: str
    attrs: str
    call: OpCall
    source: Source | None
    route: tuple[str, ...]  # the ops whose rules led here
    title: str = ""  # for a rule that is not a gradient config


def check_grad(
    f: Callable[..., Any] | str, /, *args: Any, order: int = 1, **parameters: Any
) -> GradCheck:
    """Check every gradient config that differentiating f to this order would use.

    Each is held to float64 finite differences of its own kernel, at the values that reach it, and
    must be linear in `dy`. It is then run in the dtype of those values. An AssertionError names
    those that fail.

    >>> wb.check_grad("exp(x) cos(x)", [0.5, 2.0], order=2).kernels
    ('Cos', 'Exp', 'Multiply', 'Neg', 'Sin')
    >>> forgets_the_sign = lambda dy, x: {"x": lambda: wb.sin(x) * dy}
    >>> wb.register_gradient(wb.GradConfig("Cos", inputs_to_save=["x"], grad_func=forgets_the_sign))
    >>> wb.check_grad("exp(x) cos(x)", 0.5)
    Traceback (most recent call last):
    AssertionError: The gradient config of Cos is wrong, going back through
        cos(x)    (formula, characters 8 to 13)
    At x = 0.5 it gives a derivative of 0.479426 in x, but the kernel's own derivative is -0.479426.
    """
    __tracebackhide__ = True  # pytest shows the caller's line
    if operator.index(order) < 1:
        raise ValueError(f"check_grad needs an order of 1 or more, not {order}.")
    limits.check_order(order)
    # A function of no arguments may close over a model, whose parameters are the point.
    is_callable = args or parameters or not (isinstance(f, str) or parameter_names(f))
    traced = trace_call("check_grad", f, args, parameters, vary_all=True) if is_callable else None
    if traced is None or not traced.wrt:
        raise TypeError("check_grad needs a point to check at, as in check_grad(f, [0.5, 2.0]).")
    uses = list(_uses(traced.graph, list(map(on_host, traced.arrays)), traced.wrt))
    faults: dict[str, str] = {}
    judged: Counter[str] = Counter()
    skipped = 0
    seen: set[Hashable] = set()
    for level in range(1, order + 1):
        repeats: Counter[Hashable] = Counter()
        deeper: list[_OpUse] = []
        for use in uses:
            kind = use.op, use.route[-1:], tuple(use.call.varied)
            if use.op in faults or repeats[kind] == _REPEATS_WITHIN_RULES:
                continue
            if (key := _identity(use)) in seen:
                continue
            seen.add(key)
            repeats[kind] += level > 1
            found = _check(use, deeper if level < order else None)
            judged[use.op] += found.judged
            skipped += found.skipped
            if found.problem:
                faults[use.op] = _message(use, found)
        uses = deeper
    if faults:
        raise AssertionError("\n\n".join(faults.values()))
    kernels = tuple(sorted(judged))
    unjudged = tuple(name for name in kernels if not judged[name])
    notes = traced.notes
    if (
        has_held_graphs(traced.graph)
        and opened(traced.graph, traced.arrays, _MOST_OPENED).stretches
    ):
        notes += (
            f"A long loop was checked at {_STEPS_CHECKED} steps, from its first to its last.",
        )
    return GradCheck(kernels, order, judged.total(), skipped, unjudged, notes)


def _device_for(op: str, otherwise: str) -> str:
    """`cpu` has float64, and nothing to compile."""
    if registry.get_kernel(op, "cpu"):
        return "cpu"
    if otherwise == "cpu" and registry.get_kernel(op, "glsl"):
        return backend_for("glsl") or "glsl"
    return otherwise


def _run_node(node: Node, inputs: Sequence[Tensor], device: str) -> Tensor:
    device = "cpu" if node.is_leaf else _device_for(node.op, device)
    operands, dtype = [move(x, device) for x in inputs], narrowed(node.dtype, device)
    if dtype == node.dtype:
        return evaluate_node(node, operands, device)
    # An op that has only a shader runs in float32, whatever surrounds it.
    result = evaluate_node(node.replace(dtype=dtype), operands, device)
    return on_host(result.numpy().astype(node.dtype))


def _uses(graph: Graph, inputs: Sequence[Tensor], variables: Collection[Node]) -> Iterator[_OpUse]:
    """The ops on some path that a gradient takes from the outputs to the variables."""
    if has_held_graphs(graph):
        places = [graph.inputs.index(x) for x in variables]
        graph = opened(
            graph, [x.numpy() for x in inputs], _MOST_OPENED, samples=_STEPS_CHECKED
        ).graph
        variables = [graph.inputs[place] for place in places]
    varying = descendants(graph.nodes, variables, lambda node: node.passes_gradient)
    reached = set(ancestors(graph.outputs, known=set(graph.nodes) - varying))
    values = graph.evaluate(*inputs, device=graph.device, run_node=_run_node)
    for node in graph.nodes:
        if node in reached and node.op == "CustomGradient":
            yield from _rule_use(node, values, varying, graph.device)
        elif node in reached and not (node.is_leaf or node.holds_graphs):
            op = registry.get_op(node.op)
            call = OpCall(
                op,
                partial(with_steady_signs, node, values[node].numpy())
                if has_arbitrary_signs(node)
                else partial(apply, node.op, **node.attrs),
                [values[parent] for parent in node.inputs],
                _input_names(op.inputs, len(node.inputs)),
                [index for index, parent in enumerate(node.inputs) if parent in varying],
                op.elementwise,
                _device_for(node.op, graph.device),
            )
            yield _OpUse(node.op, attrs_key(node.attrs), call.sampled(), node.origin.source, ())


def _rule_use(
    node: Node, values: Mapping[Node, Tensor], varying: Container[Node], device: str
) -> Iterator[_OpUse]:
    """A custom rule is held to the derivative of its whole function."""
    rule, operands = node.attrs["rule"], node.inputs[node.attrs["count"] :]
    if varied := [index for index in rule.varied if operands[index] in varying]:
        call = OpCall(
            node.config,
            lambda *inputs: rule.call(*inputs)[node.result],
            [values[x] for x in operands],
            [rule.varied.get(index, "") for index in range(len(operands))],
            varied,
            False,
            _device_for(node.op, device),
        )
        title = f"The {rule}"
        yield _OpUse(
            rule.name, attrs_key(node.attrs), call.sampled(), node.origin.source, (), title
        )


def _input_names(declared: Sequence[str], count: int) -> list[str]:
    *fixed, last = declared
    if not last.startswith("*"):
        return [*fixed, last]
    return [*fixed, *(f"{last[1:]}[{index}]" for index in range(count - len(fixed)))]


def _identity(use: _OpUse) -> Hashable:
    inputs = [
        (x.shape, x.dtype, type(x) is Literal, hash(x.numpy().tobytes())) for x in use.call.inputs
    ]
    return use.op, use.attrs, *use.call.varied, *inputs


def _check(use: _OpUse, deeper: list[_OpUse] | None) -> CheckResult:
    """Check one op, and add the ops of its rule to `deeper` if another order is to follow."""
    with assuming(use.call.device):
        try:
            found = check_call(use.call)
        except ShapeError as error:
            return CheckResult("does not fit its op's shapes", str(error))
        if found.problem or deeper is None:
            return found
        try:
            for position in range(len(use.call.varied)):
                if fault := _follow_rule(use, position, deeper):
                    return fault
        except TracerError as error:
            return CheckResult("cannot be differentiated again", str(error))
    return found


def _follow_rule(use: _OpUse, position: int, deeper: list[_OpUse]) -> CheckResult | None:
    """A rule made of sound ops has sound derivatives, unless it stops a gradient itself."""
    call = use.call.widened()
    y = call.function(*call.inputs)
    dy = from_host(weights_like(y), call.device)

    def dx(*values: Tensor) -> Tensor:
        _, pullback = vjp(
            replace(call, inputs=values[:-1]).of_varied, *(values[i] for i in call.varied)
        )
        return pullback(values[-1])[position]

    rule = replace(
        call,
        function=dx,
        inputs=[*call.inputs, dy],
        names=[*call.names, "dy"],
        varied=[*call.varied, len(call.inputs)],
    )
    variables = [rule.inputs[index] for index in rule.varied]
    graph = trace(rule.of_varied, *variables)
    route = (*use.route, use.op)
    deeper += (
        inner._replace(source=use.source, route=route)
        for inner in _uses(graph, variables, graph.inputs)
    )
    if any("stops_gradient" in node.config.traits for node in graph.nodes):
        # Its inputs must keep their shape, since `dx` undoes broadcasting.
        found = check_call(replace(rule, elementwise=False))
        if found.problem:
            advice = "Its values are right, but it calls stop_gradient on something that varies."
            return CheckResult("has a wrong derivative of its own", f"{advice} {found.detail}")
    return None


def _message(use: _OpUse, found: CheckResult) -> str:
    title = use.title or f"The gradient config of {registry.title_of(use.op)}"
    lines = [f"{title} {found.problem}"]
    if use.source is None:
        lines[0] += "."
    else:
        lines = [f"{lines[0]}, going back through", f"    {use.source}"]
    if use.route:
        lines += [
            f"It is first needed at order {len(use.route) + 1}, since the rule of "
            f"{registry.title_of(use.route[-1])} uses {registry.title_of(use.op)}."
        ]
    return "\n".join([*lines, found.detail])
