"""From a graph with complex64 nodes to one of real planes, with its inputs and outputs."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from workbench.backend.glsl.complex_numbers.arithmetic import RULES, ComplexParts, zero_like
from workbench.backend.glsl.complex_numbers.fft import fft
from workbench.core.convert import literal, move
from workbench.core.devices import Array, Program
from workbench.core.dispatch import apply, cast
from workbench.core.dtypes import COMPLEX64, FLOAT32, is_bool
from workbench.core.errors import BackendError, DTypeError
from workbench.core.graph import CONSTANT, Graph, Node, evaluate_node, evaluate_results
from workbench.core.interpreter import InputSpec, interpret, make_graph
from workbench.core.origin import restored
from workbench.core.registry import kernel_func
from workbench.core.tensor import Tensor

# With the "movement" ops, these act on each plane alone.
_PLANE_BY_PLANE = {
    *("Add", "AddPatches", "Cumsum", "Neg", "ScatterAdd", "Select", "StopGradient", "Sub", "Sum"),
    "Unmask",
}


class Planes(NamedTuple):
    """The storage of a complex64 tensor: that of two float32 tensors."""

    re: Any
    im: Any


def planes_of(data: Any) -> Planes:
    if isinstance(data, Planes):
        return data
    return Planes(np.array(data.real, order="C"), np.array(data.imag, order="C"))


def joined(re: Array, im: Array) -> Array:
    return np.stack([re, im], axis=-1).view(COMPLEX64).reshape(re.shape)


def uses_complex(graph: Graph) -> bool:
    return any(node.dtype == COMPLEX64 for node in graph.nodes)


def compile_as_planes(graph: Graph, device: str, compile: Callable[[Graph], Program]) -> Program:
    on_planes = compile(real_graph(graph, device))

    def program(inputs: Sequence[Any]) -> list[Any]:
        given: list[Any] = []
        for node, data in zip(graph.inputs, inputs, strict=True):
            given += planes_of(data) if node.dtype == COMPLEX64 else [data]
        return _paired(graph.outputs, on_planes(given), Planes)

    return program


def _paired(nodes: Iterable[Node], items: Iterable[Any], pair: Callable[..., Any]) -> list[Any]:
    """An item for each node, or a pair of them for a complex one."""
    rest = iter(items)
    return [pair(next(rest), next(rest)) if x.dtype == COMPLEX64 else next(rest) for x in nodes]


def real_graph(graph: Graph, device: str) -> Graph:
    """The same function with two inputs or outputs for each complex one. Nodes keep origins."""
    specs = []
    for x in graph.inputs:
        name = x.attrs["name"]
        if x.dtype == COMPLEX64:
            specs += [
                InputSpec(f"{name}_{part}", x.shape, FLOAT32) for part in ComplexParts._fields
            ]
        else:
            specs.append(InputSpec(name, x.shape, x.dtype))

    def rule(node: Node, inputs: list[Any]) -> Any:
        with restored(node.origin):
            if node.op == CONSTANT:
                return _constant(node, device)
            if not _meets_complex(node):
                return evaluate_node(node, inputs, device)
            result = _on_parts(node, inputs, device)
            if isinstance(result, Tensor):
                return result
            return ComplexParts(*(_spread(x, node) for x in result))

    def several(node: Node, inputs: list[Any]) -> Sequence[Any]:
        if node.op == "CustomGradient":
            return inputs[: node.attrs["count"]]
        if _meets_complex(node):
            raise _no_kernel(node)
        with restored(node.origin):
            return evaluate_results(node, inputs, device)

    def function(*inputs: Tensor) -> list[Any]:
        given = dict(zip(graph.inputs, _paired(graph.inputs, inputs, ComplexParts), strict=True))
        values = interpret(graph.nodes, rule, given, several)
        return [values[y] for y in graph.outputs]

    return make_graph(function, specs, device)


def _meets_complex(node: Node) -> bool:
    return any(x.dtype == COMPLEX64 for x in (node, *node.inputs))


def _spread(x: Tensor, node: Node) -> Tensor:
    return x if x.shape == node.shape else apply("BroadcastTo", x, shape=node.shape)


def _constant(node: Node, device: str) -> Tensor | ComplexParts:
    value = node.attrs["value"]
    if node.dtype != COMPLEX64:
        return value
    if node.literal is not None:
        return ComplexParts(
            *(literal(x, FLOAT32, device) for x in (node.literal.real, node.literal.imag))
        )
    data = value.data if isinstance(value.data, Planes) else move(value, device).data
    return ComplexParts(*(Tensor(plane, node.shape, FLOAT32, device) for plane in planes_of(data)))


def _on_parts(node: Node, inputs: list[Any], device: str) -> ComplexParts | Tensor:
    for x in (node, *node.inputs):
        if x.dtype.itemsize > 4 and x.dtype != COMPLEX64:
            raise DTypeError(f"GLSL has no {x.dtype}, which {node.label} needs.")
    if node.op in _PLANE_BY_PLANE or "movement" in node.config.traits:
        real = node.replace(dtype=FLOAT32)
        planes = ([x[n] if isinstance(x, ComplexParts) else x for x in inputs] for n in (0, 1))
        return ComplexParts(*(evaluate_node(real, plane, device) for plane in planes))
    if node.op == "Cast":
        return _cast(inputs[0], node)
    if node.op == "FFT":
        return fft(*inputs, **node.attrs)
    if node.op == "BatchMatMul":
        a, b = inputs
        return ComplexParts(a.re @ b.re - a.im @ b.im, a.re @ b.im + a.im @ b.re)
    if node.op not in RULES:
        raise _no_kernel(node)
    return RULES[node.op](*inputs)


def _cast(x: ComplexParts | Tensor, node: Node) -> ComplexParts | Tensor:
    if isinstance(x, Tensor):
        real = cast(x, FLOAT32)
        return ComplexParts(real, zero_like(real))
    if node.dtype == COMPLEX64:
        return x
    return (x.re != 0) | (x.im != 0) if is_bool(node.dtype) else cast(x.re, node.dtype)


def _no_kernel(node: Node) -> BackendError:
    kernel_func(node.op, "glsl")  # it raises if there is none for real numbers either
    return BackendError(
        f"{node.label} has no glsl kernel for complex numbers. Run it on cpu, or write it in "
        "terms of wb.real and wb.imag."
    )
