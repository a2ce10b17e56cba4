"""The GLSL backends. They share their kernels, and differ in stage and in math library."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from workbench.backend.glsl.codegen.plan import Plan, Style, make_plan
from workbench.backend.glsl.codegen.stages import COMPUTE, FRAGMENT
from workbench.backend.glsl.complex_numbers.planes import (
    Planes,
    compile_as_planes,
    joined,
    planes_of,
    real_graph,
    uses_complex,
)
from workbench.backend.glsl.control import compile_in_segments, host_loop
from workbench.backend.glsl.kernel_backend import GlslKernelBackend
from workbench.backend.glsl.runtime import context, storage
from workbench.backend.glsl.runtime.dispatch import Runner, SmallRunner
from workbench.core import registry
from workbench.core.cache import Cache
from workbench.core.control import BackendExecutor, holding_ops
from workbench.core.convert import move
from workbench.core.devices import Array, Attrs, Program, register_backend
from workbench.core.dtypes import COMPLEX64, FLOAT32, DType
from workbench.core.errors import BackendError
from workbench.core.graph import CONSTANT, Graph
from workbench.core.results import Spec
from workbench.core.shapes import Shape
from workbench.core.tensor import Tensor


class GlslBackend(GlslKernelBackend):
    def __init__(self, name: str, style: Style) -> None:
        self.name = name
        self.native_math = style.native
        self._style = style

    def require(self) -> None:
        self._context()

    def _context(self) -> context.Context:
        gl = context.current()
        if self._style.stage == COMPUTE and not gl.limits.has_compute:
            raise BackendError(
                "Compute shaders need OpenGL 4.3, and this driver has "
                f"{gl.limits.version / 100:.1f}. Use the glsl or glsl-fragment backend."
            )
        return gl

    def upload(self, array: Array) -> Any:
        gl = self._context()
        if array.ndim == 0 or array.size == 0:
            return array  # a scalar travels as a uniform
        if array.dtype == COMPLEX64:
            return Planes(*map(self.upload, planes_of(array)))
        as_texture = self._style.stage_for(gl.limits, array.size) == FRAGMENT
        return gl.call(storage.upload, gl, array, as_texture)

    def download(self, data: Any, shape: Shape, dtype: DType) -> Array:
        if isinstance(data, Planes):
            return joined(*(Tensor(plane, shape, FLOAT32, self.name).numpy() for plane in data))
        return context.current().call(data.read, dtype).reshape(shape)

    def plan(self, graph: Graph, *, fuse: bool = True) -> Plan:
        """The shaders that `compile` would run on host data. It needs no driver."""
        if uses_complex(graph):
            graph = real_graph(graph, self.name)
        scalars = {node for node in graph.inputs if not node.shape}
        return make_plan(graph, scalars, self._style, context.limits(), fuse=fuse)

    def compile(self, graph: Graph) -> Program:
        self.require()
        if any(node.holds_graphs for node in graph.nodes):
            return compile_in_segments(
                graph, self.compile, partial(host_loop, BackendExecutor(self))
            )
        if uses_complex(graph):
            return compile_as_planes(graph, self.name, self.compile)
        scalars = [index for index, node in enumerate(graph.inputs) if not node.shape]
        # A scalar is a uniform if it comes from the host, and stored if a shader made it.
        runners: Cache[tuple[context.Context, tuple[int, ...]], Runner] = Cache(8)

        def program(inputs: Sequence[Any]) -> Sequence[Any]:
            on_host = tuple([index for index in scalars if type(inputs[index]) is np.ndarray])
            gl = context.current()
            key = gl, on_host
            runner = runners.get(key) or runners.put(key, self._runner(gl, graph, on_host))
            return gl.call(runner.run, inputs)

        return program

    def _runner(self, gl: context.Context, graph: Graph, on_host: Sequence[int]) -> Runner:
        constants = {
            node: self._storage(node.attrs["value"])
            for node in graph.nodes
            if node.op == CONSTANT and node.literal is None
        }
        plan = make_plan(graph, {graph.inputs[n] for n in on_host}, self._style, gl.limits)
        small = self._style.stage is None and SmallRunner.suits(gl.limits, plan)
        return gl.call(SmallRunner if small else Runner, gl, graph, plan, constants)

    def _storage(self, tensor: Tensor) -> Any:
        shared = isinstance(tensor.data, storage.DeviceArray)
        return tensor.data if shared else move(tensor, self.name).data

    def run_several(
        self, op: str, inputs: Sequence[Tensor], attrs: Attrs, specs: Sequence[Spec]
    ) -> Sequence[Any]:
        if attrs and "holds_graphs" in registry.op_table[op].traits:
            return BackendExecutor(self).run(op, [x.data for x in inputs], attrs)
        return super().run_several(op, inputs, attrs, specs)


register_backend(GlslBackend("glsl", Style()))
register_backend(GlslBackend("glsl-compute", Style(COMPUTE)))
register_backend(GlslBackend("glsl-fragment", Style(FRAGMENT)))
register_backend(GlslBackend("glsl-native", Style(native=True)))


# As shipped, whatever is registered later.
GLSL_KERNELS: dict[str, Callable[..., Any]] = {}


def kernel(name: str, kernel_func: Callable[..., Any]) -> None:
    GLSL_KERNELS[name] = kernel_func
    registry.register_kernel(registry.KernelConfig(name, "glsl", kernel_func))


def _across_dispatches(op: str, *inputs: Any, **attrs: Any) -> Any:
    raise BackendError(f"{op} runs across dispatches, so it cannot be part of one shader.")


for _op in holding_ops():
    kernel(_op, partial(_across_dispatches, _op))
kernel("CustomGradient", lambda *values, rule, count: values[:count])


def has_users_kernel(op: str) -> bool:
    """Whether the op's GLSL kernel is one that a user defined or edited."""
    config = registry.get_kernel(op, "glsl")
    return config is not None and config.kernel_func is not GLSL_KERNELS.get(op)
