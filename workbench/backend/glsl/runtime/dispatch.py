"""Running a plan on the driver."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from workbench.backend.glsl.codegen.plan import Plan
from workbench.backend.glsl.codegen.stages import COMPUTE, FRAGMENT, Text
from workbench.backend.glsl.layout import GROUP_SIZE, MAX_GROUPS, strips, texture_shape
from workbench.backend.glsl.runtime.context import LOST, Context, Limits
from workbench.backend.glsl.runtime.shaders import shader_for
from workbench.backend.glsl.runtime.storage import DeviceArray, as_words, check_size, upload
from workbench.backend.glsl.values import Number, Value
from workbench.core.errors import BackendError
from workbench.core.graph import Graph

_POINTS = 0  # GL_POINTS
_SMALL = 1 << 12  # elements; for more, it is worth waiting for every core


class _Dispatch:
    """One shader, with the slots that it reads and writes."""

    def __init__(
        self, context: Context, text: Text, slots: Mapping[Value, int], as_vertices: bool
    ) -> None:
        self._shader = shader = shader_for(context, text, as_vertices)
        self._as_vertices = as_vertices
        self._on_textures = text.stage == FRAGMENT
        self._size = size = text.writes[0].size
        self._width, height = texture_shape(size)
        # It runs in strips of whole rows of pixels, or of whole work groups.
        unit = 4 * self._width if self._on_textures else GROUP_SIZE
        self._unit_steps = unit * text.steps
        most = height if self._on_textures else MAX_GROUPS
        if context.limits.steps is not None:
            most = max(1, min(most, context.limits.steps // self._unit_steps))
        self._strips = strips(-(-size // unit), most)
        self.reads = [slots[value] for value in text.reads.values()]
        self.writes = [slots[value] for value in text.writes]
        self.last_to_read: list[int] = []
        constants = {"count": size, "width": self._width, "first": 0}
        self._scalars = []
        for name, value in text.uniforms.items():
            if isinstance(value, Number):
                constants[name] = value.dtype.type(value.value).item()
            elif (uniform := shader.uniform(name)) is not None:
                self._scalars.append((uniform, slots[value]))
        found = ((shader.uniform(name), value) for name, value in constants.items())
        self._constants = [(uniform, value) for uniform, value in found if uniform is not None]

    def run(self, context: Context, slots: list[Any]) -> None:
        shader = self._shader
        if shader.constants is not self._constants:
            shader.constants = None
            for uniform, value in self._constants:
                uniform.value = value
            shader.constants = self._constants
        for uniform, slot in self._scalars:
            uniform.value = slots[slot].item()
        for slot in self.writes:
            if slots[slot] is None:
                slots[slot] = DeviceArray(context, self._size, self._on_textures)
        if self._on_textures:
            for unit, slot in enumerate(self.reads):
                slots[slot].storage.use(unit)
            self._draw(context, [slots[slot].storage for slot in self.writes])
        else:
            for binding, slot in enumerate(self.reads + self.writes):
                slots[slot].storage.bind_to_storage_buffer(binding)
            if self._as_vertices:
                context.discard_pixels()
                shader.vertices.render(_POINTS, self._size)
            else:
                self._compute(context)
        for slot in self.last_to_read:
            slots[slot] = None

    def _draw(self, context: Context, textures: list[Any]) -> None:
        target = context.gl.framebuffer(textures)
        context.draw_to(target)
        for start, rows in self._strips:
            if context.limits.steps is not None:
                context.make_room(rows * self._unit_steps, context.limits.steps)
                target.scissor = 0, start, self._width, rows
            self._shader.vertices.render(vertices=3)

    def _compute(self, context: Context) -> None:
        shader = self._shader
        for start, groups in self._strips:
            if context.limits.steps is not None:
                context.make_room(groups * self._unit_steps, context.limits.steps)
            if start:
                shader.constants = None
                shader.uniform("first").value = start * GROUP_SIZE
            shader.program.run(groups)
        context.gl.memory_barrier()  # llvmpipe needs none, but a GPU does


class Runner:
    """A plan with its shaders compiled and its constants uploaded. Use it inside `Context.call`."""

    as_vertices = False

    def __init__(
        self, context: Context, graph: Graph, plan: Plan, constants: Mapping[Any, Any]
    ) -> None:
        self._context = context
        self._on_textures = plan.stage == FRAGMENT
        leaves = [*graph.inputs, *constants]
        slots = {plan.values[node].base: slot for slot, node in enumerate(leaves)}
        written = [value for text in plan.texts for value in text.writes]
        stored = _stored_values(plan)
        for value in stored:
            check_size(context.limits, value.size, self._on_textures)
        slots.update((value, len(leaves) + n) for n, value in enumerate(written))
        self._dispatches = [_Dispatch(context, t, slots, self.as_vertices) for t in plan.texts]
        self._sizes = {slots[value]: value.size for value in stored}
        last_reader = {slot: each for each in self._dispatches for slot in each.reads}
        self._stored_inputs = [slot for slot in last_reader if slot < len(graph.inputs)]
        self._rest = [
            self._stored(data) if slot in last_reader else data
            for slot, data in enumerate(constants.values(), len(graph.inputs))
        ] + [None] * len(written)
        self._results = []
        for node, value in zip(graph.outputs, plan.outputs, strict=True):
            if isinstance(value, Number):
                self._results.append(len(graph.inputs) + len(self._rest))
                self._rest.append(np.full(node.shape, value.value, node.dtype))
            else:
                self._results.append(slots[value])
        self._shapes = [node.shape for node in graph.outputs]
        for slot, reader in last_reader.items():
            if slot not in self._results:
                reader.last_to_read.append(slot)

    def _stored(self, data: Any) -> DeviceArray:
        if type(data) is np.ndarray:
            return upload(self._context, data, self._on_textures)
        if data.context is not self._context:
            raise BackendError(LOST)
        if data.is_texture == self._on_textures:
            return data
        return data.converted(self._context, self._on_textures)

    def run(self, inputs: Sequence[Any]) -> list[Any]:
        slots: list[Any] = [*inputs, *self._rest]
        for slot in self._stored_inputs:
            slots[slot] = self._stored(slots[slot])
        for dispatch in self._dispatches:
            dispatch.run(self._context, slots)
        # Host data that only passed through was lent, so it is copied.
        return [
            slots[slot].reshape(shape).copy() if type(slots[slot]) is np.ndarray else slots[slot]
            for slot, shape in zip(self._results, self._shapes, strict=True)
        ]


class SmallRunner(Runner):
    """For work so small that starting it is most of its cost, on a driver in this process.

    Its compute shaders run on the vertex stage, and so on the calling thread. Given only host
    arrays, it reuses its own buffers, and reads the results back before it leaves the context.
    """

    as_vertices = True

    @staticmethod
    def suits(limits: Limits, plan: Plan) -> bool:
        small = all(value.size <= _SMALL for value in _stored_values(plan))
        return limits.vertices_start_sooner and plan.stage == COMPUTE and small

    def __init__(
        self, context: Context, graph: Graph, plan: Plan, constants: Mapping[Any, Any]
    ) -> None:
        super().__init__(context, graph, plan, constants)
        written = [slot for dispatch in self._dispatches for slot in dispatch.writes]
        self._buffers: list[Any] = [*[None] * len(graph.inputs), *self._rest]
        for slot in (*self._stored_inputs, *written):
            self._buffers[slot] = DeviceArray(context, self._sizes[slot], as_texture=False)
        self._outputs = [
            (slot, node.shape, node.dtype)
            for slot, node in zip(self._results, graph.outputs, strict=True)
        ]

    def run(self, inputs: Sequence[Any]) -> list[Any]:
        if not self._stored_inputs:  # what is made from nothing, such as zeros, stays on the device
            return super().run(inputs)
        slots = self._buffers.copy()
        for slot, data in enumerate(inputs):
            if type(data) is not np.ndarray:
                return super().run(inputs)
            if slots[slot] is None:
                slots[slot] = data
            else:
                slots[slot].storage.write(as_words(data))
        for dispatch in self._dispatches:
            dispatch.run(self._context, slots)
        results = []
        for slot, shape, dtype in self._outputs:
            data = slots[slot]
            values = data.copy() if type(data) is np.ndarray else data.read(dtype)
            results.append(values.reshape(shape))
        return results


def _stored_values(plan: Plan) -> list[Value]:
    return [value for text in plan.texts for value in (*text.writes, *text.reads.values())]
