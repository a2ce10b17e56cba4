"""The `llvm` backend. Its storage is a NumPy array."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from workbench.backend.cpu.calling import QUIET, array_function, call_several, conform, unshared
from workbench.backend.glsl.complex_numbers.planes import (
    Planes,
    compile_as_planes,
    joined,
    uses_complex,
)
from workbench.backend.glsl.control import compile_in_segments, host_loop
from workbench.backend.glsl.kernel_backend import GlslKernelBackend
from workbench.backend.glsl.snippets import Snippet
from workbench.backend.llvm import placement
from workbench.backend.llvm.hoisting import hoisted
from workbench.backend.llvm.runtime import machine
from workbench.backend.llvm.runtime.programs import compile_kernels, compile_loop
from workbench.core.control import BackendExecutor, scan_parts
from workbench.core.devices import Array, Program, register_backend
from workbench.core.dtypes import DType
from workbench.core.graph import Graph, Node
from workbench.core.registry import get_kernel
from workbench.core.results import call_attrs
from workbench.core.shapes import Shape


class LlvmBackend(GlslKernelBackend):
    name = "llvm"

    def require(self) -> None:
        machine.require()

    def download(self, data: Any, shape: Shape, dtype: DType) -> Array:
        return np.asarray(data)

    def compile(self, graph: Graph) -> Program:
        if apart := placement.run_apart(graph):
            run = compile_in_segments(graph, self._compile_plain, self._compile_call, apart)
        else:
            run = self._compile_plain(graph)
        if not apart and all(map(_is_new, graph.outputs)):
            return run
        return lambda inputs: [unshared(y, *inputs) for y in run(inputs)]

    def _compile_plain(self, graph: Graph) -> Program:
        if not uses_complex(graph):
            return compile_kernels(graph)
        on_planes = compile_as_planes(graph, self.name, compile_kernels)
        return lambda inputs: [joined(*y) if type(y) is Planes else y for y in on_planes(inputs)]

    def _compile_call(self, nodes: Sequence[Node]) -> Program:
        if not nodes[0].holds_graphs:
            return _library_call(nodes)
        if not placement.is_native(nodes[0]):
            return host_loop(BackendExecutor(self), nodes)
        if (parts := hoisted(nodes)) is None:
            return compile_loop(nodes)
        ahead, loop = compile_kernels(parts.ahead), compile_loop(parts.results)

        def program(inputs: Sequence[Array]) -> Sequence[Array]:
            consts, _, xs = scan_parts(inputs, nodes[0].attrs)
            return loop([*inputs, *ahead([*consts, *xs])])

        return program


def _is_new(node: Node) -> bool:
    """Whether a kernel writes it. Other ops, such as a reshape, may hand their input on."""
    return isinstance(getattr(get_kernel(node.op, "glsl"), "kernel_func", None), Snippet)


def _library_call(nodes: Sequence[Node]) -> Program:
    """The `cpu` kernel, for these results of one call."""
    op, attrs, function = nodes[0].op, nodes[0].attrs, array_function(nodes[0].op)
    wanted = [(y.result or 0, (y.shape, y.dtype)) for y in nodes]

    def run(*inputs: Array) -> list[Array]:
        if nodes[0].result is not None:
            return call_several(op, call_attrs(attrs), wanted, *inputs)
        return [conform(op, function(*inputs, **attrs), *wanted[0][1])] * len(nodes)

    return lambda inputs: QUIET.copy().run(run, *inputs)


register_backend(LlvmBackend())
