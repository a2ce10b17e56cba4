"""Small arrays written out element by element, so that a vector's length is plain arithmetic."""

import math
import operator
from collections.abc import Callable, Hashable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from workbench.core import limits, origin
from workbench.core.control import scan_parts
from workbench.core.convert import literal
from workbench.core.devices import Array, get_backend
from workbench.core.dtypes import BOOL, FLOAT32, INT32
from workbench.core.graph import CONSTANT, Graph, Node, ancestors, descendants, evaluate_node
from workbench.core.interpreter import InputSpec, input_specs, interpret, make_graph
from workbench.core.results import RESULT
from workbench.core.state import Setting
from workbench.core.tensor import Literal, Tensor
from workbench.core.tracing import run
from workbench.export.early_exit import running_flags, true_inputs
from workbench.ops.elementwise.casting import astype
from workbench.ops.elementwise.logic import logical_and, where
from workbench.ops.elementwise.piecewise import maximum, minimum
from workbench.transforms.control.calls import apply_while
from workbench.transforms.control.opening import has_held_graphs, opened

_FOLDS: dict[str, Callable[[Any, Any], Any]] = {
    "Sum": operator.add,
    "Prod": operator.mul,
    "Max": maximum,
    "Min": minimum,
    "Any": operator.or_,
    "All": operator.and_,
}


def unrolled(graph: Graph, inputs: Sequence[Tensor]) -> Tensor:
    """Run a graph from numbers to one number, with elementwise ops on numbers alone."""
    graph = _loops_opened(graph, limits.EXPORTED_LOOP_OPS)
    _refuse_loops(graph)
    return unrolled_arrays(graph, [_array([x], ()) for x in inputs])[0].item()


def graph_of_numbers(graph: Graph, floats: int) -> Graph:
    """A graph from numbers to the elements of its results, of elementwise ops and loops.

    So many of the first are made floats. Each loop that is too long to write out is a
    While, whose graphs are again of that kind.
    """

    def run_on_numbers(*inputs: Tensor) -> list[Tensor]:
        results = unrolled_arrays(_for_export(graph), [_array([x], ()) for x in inputs])
        return [astype(y, FLOAT32) if n < floats else y for n, y in enumerate(_flat(results))]

    return make_graph(run_on_numbers, input_specs(graph), "glsl", "export_glsl")


def unrolled_arrays(graph: Graph, inputs: Sequence[Array]) -> list[Array]:
    """Run a graph on arrays of objects, each a tensor of one number."""
    largest = max(math.prod(node.shape) for node in graph.nodes)
    limits.check("The size of an array in an exported function", largest, limits.EXPORTED_ELEMENTS)
    fixed = _fixed_arrays(graph)

    def unroll(node: Node, operands: list[Array]) -> Array:
        with origin.restored(node.origin):
            return _array(_elements(node, operands, fixed, graph.device), node.shape)

    loops: dict[Hashable, list[Array]] = {}

    def rule(node: Node, operands: list[Array]) -> Array:
        if node.op not in ("Scan", "While") or node in fixed:
            return unroll(node, operands)
        if (call := node.call) not in loops:
            with origin.restored(node.origin):
                loops[call] = _loop(node, operands)
        if node.attrs[RESULT] >= len(loops[call]):
            raise limits.LimitError(
                f"A scan's stacked results are exported step by step, up to "
                f"{limits.EXPORTED_LOOP_OPS:,} ops in all, and this one has "
                f"{node.attrs['length']:,} steps.{_place(node)}"
            )
        result: Array = loops[call][node.attrs[RESULT]]
        return result

    values = interpret(graph.nodes, rule, dict(zip(graph.inputs, inputs, strict=True)))
    return [values[y] for y in graph.outputs]


def _loops_opened(graph: Graph, most_ops: int) -> Graph:
    return opened(graph, None, most_ops).graph if has_held_graphs(graph) else graph


def _for_export(graph: Graph) -> Graph:
    """With its short loops written out. Those of GLSL were, when it was read: the rest are long."""
    scans = (node for node in graph.all_nodes() if node.op == "Scan")
    return _loops_opened(graph, 0 if all(map(_is_glsl_loop, scans)) else limits.EXPORTED_LOOP_OPS)


def _is_glsl_loop(scan: Node) -> bool:
    """Not its gradient's, which stacks the steps."""
    stacks = len(scan.attrs["body"].outputs) > scan.attrs["num_carry"]
    return isinstance(scan.origin.source, origin.GlslSpan) and not stacks


def _loop(node: Node, operands: list[Array]) -> list[Array]:
    """The last carry of a Scan or a While, from a While on numbers. A Scan counts its steps."""
    attrs, device = node.attrs, node.attrs["body"].device
    is_scan, start = node.op == "Scan", attrs["num_consts"]
    consts, init, xs = (
        scan_parts(operands, attrs) if is_scan else (operands[:start], operands[start:], [])
    )
    body = attrs["body"].with_outputs(attrs["body"].outputs[: len(init)])
    counter = [literal(0, INT32, device)] if is_scan else []

    def arrays(carry: Sequence[Tensor]) -> list[Array]:
        waiting = iter(carry)
        return [_array([next(waiting) for _ in range(x.size)], x.shape) for x in init]

    def test(*carry: Tensor) -> Tensor:
        if is_scan:
            return reduce(logical_and, [*(carry[n] for n in flags), carry[-1] < attrs["length"]])
        truth = unrolled_arrays(_for_export(attrs["cond"]), [*consts, *arrays(carry)])
        return _flat(truth)[0]

    def step(*carry: Tensor) -> list[Tensor]:
        rows = [_row(x[::-1] if attrs["reverse"] else x, carry[-1]) for x in xs]
        results = unrolled_arrays(_for_export(body), [*consts, *arrays(carry), *rows])
        return [*_flat(results), *([carry[-1] + 1] if is_scan else [])]

    state = [*_flat(init), *counter]
    flags = []
    if is_scan and any(x.dtype == BOOL for x in state):
        flags = running_flags(_on_state(lambda *carry: step(*carry)[:-1], state))
    return arrays(while_of_numbers(test, step, state))


def _on_state(f: Callable[..., Any], state: Sequence[Tensor]) -> Graph:
    specs = [InputSpec(f"carry{n}", (), x.dtype) for n, x in enumerate(state)]
    return make_graph(f, specs, "glsl", "export_glsl")


def while_of_numbers(
    test: Callable[..., Tensor], step: Callable[..., list[Tensor]], init: Sequence[Tensor]
) -> list[Tensor]:
    cond = _on_state(test, init)
    held = true_inputs(cond)

    def step_taken(*state: Tensor) -> list[Tensor]:
        """A flag that lets the loop go on has nothing to mask."""
        true = literal(True, BOOL, cond.device)
        return step(*(true if n in held else x for n, x in enumerate(state)))

    return apply_while(cond, _on_state(step_taken, init), init)


def _row(rows: Array, index: Tensor) -> Array:
    """The row that a step of a Scan reads."""

    def element(column: Array) -> Tensor:
        if all(isinstance(x, Literal) and x.value == n for n, x in enumerate(column)):
            return astype(index, column[0].dtype)
        return reduce(lambda y, n: where(index == n, column[n], y), range(len(column)), column[0])

    return _array([element(x) for x in rows.reshape(len(rows), -1).T], rows.shape[1:])


def _flat(arrays: Sequence[Array]) -> list[Tensor]:
    return [x for array in arrays for x in array.flat]


def _refuse_loops(graph: Graph) -> None:
    for node in graph.nodes:
        if node.op == "Scan":
            raise limits.LimitError(
                f"Loops are written out step by step, up to {limits.EXPORTED_LOOP_OPS:,} ops in "
                f"all, and this one has {node.attrs['length']:,} steps.{_place(node)}"
            )
        if node.holds_graphs:
            raise ValueError(
                f"A while_loop has no fixed length, so it cannot be written out.{_place(node)}"
            )


def _place(node: Node) -> str:
    return f"\n    {node.origin.source}" if node.origin.source else ""


def _array(elements: Sequence[Tensor], shape: tuple[int, ...]) -> Array:
    return np.fromiter(elements, object, len(elements)).reshape(shape)


def _on_host(node: Node, operands: Sequence[Array]) -> Array:
    if node.op == CONSTANT:
        return node.attrs["value"].numpy()
    tensors = [Tensor(x, x.shape, x.dtype, "cpu") for x in operands]
    if node.result is not None:
        with Setting(staging=None):
            return evaluate_node(node, tensors, "cpu").numpy()
    return get_backend("cpu").run(node.op, tensors, node.attrs, node.shape, node.dtype)


def _indices(node: Node) -> dict[int, Node]:
    """The inputs that say where a movement op takes its elements from, by position."""
    op = node.config
    names = op.unpromoted if "movement" in op.traits else ()
    return {n: node.inputs[n] for n in map(op.inputs.index, names)}


def _fixed_arrays(graph: Graph) -> dict[Node, Array]:
    """Tables and indices: the arrays that depend on no input."""
    varying = descendants(graph.nodes, graph.inputs)
    indices = {x for node in graph.nodes for x in _indices(node).values()}
    wanted = [n for n in graph.nodes if n not in varying and (n.shape or n in indices)]
    values: dict[Node, Array] = interpret(ancestors(wanted), _on_host, {})
    return {node: values[node] for node in wanted}


def _elements(
    node: Node, operands: list[Array], fixed: dict[Node, Array], device: str
) -> list[Tensor]:
    op, indices = node.config, _indices(node)
    if node in fixed:
        return [literal(x, node.dtype, device) for x in fixed[node].ravel().tolist()]
    if node.op == CONSTANT:
        return [node.attrs["value"]]
    if node.op == "Select" and not node.shape and isinstance(test := operands[0].item(), Literal):
        chosen = operands[1 if test.value else 2].item()
        if chosen.dtype == node.dtype:
            return [chosen]
    if op.elementwise:
        rows = zip(*(np.broadcast_to(x, node.shape).flat for x in operands), strict=True)
        return [run(op, row, node.attrs, (), node.dtype, device) for row in rows]
    if node.op in _FOLDS and operands[0].size:
        axes = node.attrs["axis"]
        lined_up = np.moveaxis(operands[0], axes, range(-len(axes), 0))
        return [reduce(_FOLDS[node.op], row) for row in lined_up.reshape(math.prod(node.shape), -1)]
    if node.op == "BatchMatMul" and operands[0].size:
        return list(np.matmul(*operands).flat)
    if "movement" in op.traits and all(x in fixed for x in indices.values()):
        # The op itself moves each element's number to where that element goes. 0 is padding.
        pool = [literal(0, node.dtype, device)]
        places = []
        for n, x in enumerate(operands):
            numbers = len(pool) + np.arange(x.size, dtype=np.int32).reshape(x.shape)
            places.append(fixed[indices[n]] if n in indices else numbers)
            pool += x.flat
        return [pool[place] for place in _on_host(node.replace(dtype=INT32), places).flat]
    if node.op == "CustomGradient" and not any(x.shape for x in node.inputs):
        return [run(op, [x.item() for x in operands], node.attrs, (), node.dtype, device)]
    raise ValueError(
        f"{node.label} cannot be exported. An exported function may use elementwise ops and, on "
        f"small arrays, stacking, fixed indices, sums, maxima and matrix products.{_place(node)}"
    )
