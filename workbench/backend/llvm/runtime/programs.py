"""Graphs and loops as programs. Their storage is NumPy's arrays."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from workbench.backend.glsl.values import Number, Value
from workbench.backend.llvm.codegen.groups import Work, fused
from workbench.backend.llvm.codegen.kernels import Kernel, kernel_for
from workbench.backend.llvm.codegen.loops import loop_function
from workbench.backend.llvm.placement import most_work
from workbench.backend.llvm.runtime.machine import COMPILING, MachineCode, register_lanes
from workbench.backend.llvm.runtime.outputs import allocator
from workbench.backend.llvm.runtime.threads import run_in_chunks, run_interruptibly
from workbench.core.cache import Cache
from workbench.core.convert import move
from workbench.core.devices import Array, Program
from workbench.core.graph import CONSTANT, Graph, Node
from workbench.core.tensor import Tensor

_BRIEF_WORK = 1 << 26  # elements, which take well under a second
_code: Cache[Hashable, MachineCode] = Cache(256)


class _Launch(NamedTuple):
    run: Callable[[tuple[Array, ...]], None]
    slots: list[int]  # of its arrays, in order
    new: list[tuple[int, Callable[[], Array]]]  # those that it writes, and how to make each
    finished: list[int]  # those that nothing later needs


def _runner(kernel: Kernel) -> Callable[[tuple[Array, ...]], None]:
    key = kernel.key
    with COMPILING:
        code = _code.get(key) or _code.put(key, MachineCode(kernel.function(register_lanes())))
    return code.run if kernel.chunks == 1 else partial(run_in_chunks, code, kernel.chunks)


def _picker(slots: Sequence[int]) -> Callable[[list[Any]], tuple[Array, ...]]:
    """On a thousand elements, a comprehension here would be a twentieth of the whole call."""
    if len(slots) > 1:
        return itemgetter(*slots)
    return lambda arrays: (arrays[slots[0]],) if slots else ()


def _data(constant: Tensor) -> Array:
    return np.ascontiguousarray(move(constant, "llvm").data)


def compile_kernels(graph: Graph) -> Program:
    """A graph of real numbers with no loop, branch or library call. It may return an input."""
    lowered, fusion = fused(graph)
    slots = {lowered.values[x].base: n for n, x in enumerate(graph.inputs)}
    rest: list[Array | None] = []

    def add(value: Value, data: Array | None) -> int:
        slots[value] = len(graph.inputs) + len(rest)
        rest.append(data)
        return slots[value]

    for node in graph.nodes:
        if node.op == CONSTANT and node.literal is None:
            add(lowered.values[node].base, _data(node.attrs["value"]))
    shapes = {y: node.shape for node, y in zip(graph.outputs, fusion.outputs, strict=True)}
    launches = []
    for group in fusion.groups:
        kernel = kernel_for(Work(fusion, group))
        for x in kernel.reads:
            if isinstance(x, Number) and x not in slots:
                add(x, np.array(x.value, x.dtype))
        new = [(add(y, None), allocator(shapes.get(y, y.shape), y.dtype)) for y in group.writes]
        arrays = [slots[x] for x in (*kernel.reads, *group.writes)]
        launches.append(_Launch(_runner(kernel), arrays, new, []))
    written = {y for group in fusion.groups for y in group.writes}
    results, reshaped = [], []
    for n, (node, y) in enumerate(zip(graph.outputs, fusion.outputs, strict=True)):
        if isinstance(y, Number):
            add(y, np.full(node.shape, y.value, y.dtype))
        results.append(slots[y])
        if y not in written or shapes[y] != node.shape:
            reshaped.append((n, node.shape))
    for slot, launch in {slot: each for each in launches for slot in each.slots}.items():
        if slot >= len(graph.inputs) and slot not in results:
            launch.finished.append(slot)

    steps = [(x.run, _picker(x.slots), x.new, x.finished) for x in launches]
    pick_results = _picker(results)

    def program(inputs: Sequence[Array]) -> list[Array]:
        arrays: list[Any] = [*map(np.ascontiguousarray, inputs), *rest]
        for run, pick, new, finished in steps:
            for slot, allocate in new:
                arrays[slot] = allocate()
            run(pick(arrays))
            for slot in finished:
                arrays[slot] = None
        outputs = [*pick_results(arrays)]
        for n, shape in reshaped:
            outputs[n] = outputs[n].reshape(shape)
        return outputs

    return program


def compile_loop(nodes: Sequence[Node]) -> Program:
    """These results of one call of an op that holds graphs, from its inputs."""
    with COMPILING:
        function, scratch_bytes, tensors = loop_function(nodes, register_lanes())
        code = _code.get(function.text) or _code.put(function.text, MachineCode(function))
    run = partial(run_interruptibly, code) if most_work(nodes[0]) > _BRIEF_WORK else code.run
    constants = [*map(_data, tensors)]
    new_scratch = allocator((scratch_bytes,), np.dtype(np.uint8))
    allocators = [allocator(y.shape, y.dtype) for y in nodes]

    def program(inputs: Sequence[Array]) -> list[Array]:
        results = [allocate() for allocate in allocators]
        scratch = new_scratch()
        scratch[0] = 0
        run((scratch, *map(np.ascontiguousarray, inputs), *results, *constants))
        return results

    return program
