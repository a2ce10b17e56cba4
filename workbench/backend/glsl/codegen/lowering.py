"""From a graph to values, by asking each node's kernel to describe its work."""

from collections.abc import Callable, Container, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from workbench.backend.glsl.snippets import Snippet
from workbench.backend.glsl.values import TYPE_NAMES, Given, Number, Value
from workbench.core.errors import BackendError, DTypeError
from workbench.core.graph import INPUT, Graph, Node, ancestors
from workbench.core.interpreter import interpret
from workbench.core.registry import kernel_func
from workbench.core.results import call_attrs, checked_results

Kernel = Callable[..., Any]
_MAX_INDEX = 2**31 - 1


class Lowered(NamedTuple):
    values: dict[Node, Value]
    order: list[Value]  # what the outputs need, inputs first
    outputs: list[Value]


def lower(
    graph: Graph,
    uniforms: Container[Node],
    *,
    native: bool = False,
    variants: Mapping[Kernel, Kernel] | None = None,
) -> Lowered:
    """`variants` has kernels to use in place of others, where those are still registered."""
    made: dict[Value, None] = {}

    calls: dict[Hashable, Sequence[Any]] = {}

    def rule(node: Node, inputs: list[Value]) -> Value:
        if node.dtype not in TYPE_NAMES:
            raise DTypeError(
                f"GLSL has no {node.dtype}, which {node.label} needs; cast to float32."
            )
        value = _lower(node, inputs, uniforms, native, variants or {}, calls)
        for new in ancestors([value.base], made):
            if new.size > _MAX_INDEX:
                raise BackendError(
                    f"{node.label} needs {new.size:,} elements; a kernel's limit is {_MAX_INDEX:,}."
                )
            new.node, made[new] = node, None
        return value

    values = interpret(graph.nodes, rule, {})
    outputs = [values[node].base for node in graph.outputs]
    needed = set(ancestors(outputs))
    return Lowered(values, [value for value in made if value in needed], outputs)


def _lower(
    node: Node,
    inputs: list[Value],
    uniforms: Container[Node],
    native: bool,
    variants: Mapping[Kernel, Kernel],
    calls: dict[Hashable, Sequence[Any]],
) -> Value:
    if node.literal is not None:
        return Number(node.attrs["value"].data.item(), node.dtype)
    if 0 in node.shape:
        return Number(0, node.dtype).reshaped(node.shape)
    if node.is_leaf:
        name = node.attrs["name"] if node.op == INPUT else "constant"
        return Given(name, node.shape, node.dtype, uniform=node in uniforms)
    kernel = kernel_func(node.op, "glsl")
    kernel = next((new for old, new in variants.items() if old is kernel), kernel)
    if isinstance(kernel, Snippet):
        if all(isinstance(x.base, Number) for x in inputs):
            # The driver would work it out in its own way, and then fold the result: 0 * inf.
            first = inputs[0].base
            assert isinstance(first, Number)
            inputs[0] = Number(first.value, first.dtype, hidden=True).reshaped(inputs[0].shape)
        value = kernel(*inputs, native=native)
    elif node.result is not None:
        if node.call not in calls:
            results = kernel(*inputs, **call_attrs(node.attrs))
            calls[node.call] = checked_results(node.config, "a glsl kernel", results)
        value = calls[node.call][node.result]
    else:
        value = kernel(*inputs, **node.attrs)
    if not isinstance(value, Value):
        raise TypeError(f"The glsl kernel of {node.op} must return a wb.glsl.Pass, not {value!r}.")
    result = value if value.shape == node.shape else value.reshaped(node.shape)
    if (value.size, value.dtype) != (result.size, node.dtype):
        raise BackendError(
            f"The glsl kernel of {node.op} gives {value.dtype}{list(value.shape)}, "
            f"but the op gives {node.dtype}{list(node.shape)}."
        )
    return result
