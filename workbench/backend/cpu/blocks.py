"""Elementwise work on large arrays, a block at a time and on several threads.

Intermediates then stay in the processor's cache, and take a fixed amount of memory.
"""

import math
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import wait
from contextlib import suppress
from typing import Any

import numpy as np

from workbench.backend.cpu.calling import QUIET, unshared
from workbench.backend.cpu.codegen import SourceBuilder, ufunc_of
from workbench.backend.threads import core_count, helper_pool
from workbench.core.devices import Array
from workbench.core.dtypes import DType
from workbench.core.graph import Node
from workbench.core.shapes import Shape

BLOCK = 1 << 15
_SMALLEST_BLOCK = 1 << 8
_SCRATCH_ELEMENTS = 1 << 21  # for one thread
_BLOCKS_PER_THREAD = 2
_CACHE_LINE = 64
# Each thread holds the interpreter's lock between NumPy calls, so more would only queue for it.
_MAX_THREADS = 4


class Blocked:
    """Computes `results` from `sources` through `members`, which all have one shape."""

    def __init__(
        self, members: Sequence[Node], sources: Sequence[Node], results: Sequence[Node]
    ) -> None:
        self._shape = shape = members[0].shape
        self._result_dtypes = [node.dtype for node in results]
        self._scratch_dtypes: list[DType] = []
        most_alive = self._write(members, sources, results)
        size = max(_SMALLEST_BLOCK, min(BLOCK, _SCRATCH_ELEMENTS // most_alive))
        # Blocks are runs of rows along the first axis whose rows are small enough.
        self._axis = next(n for n in range(len(shape)) if math.prod(shape[n + 1 :]) <= size)
        row = shape[self._axis + 1 :]
        length = shape[self._axis]
        self._per_axis = math.ceil(length / (size // math.prod(row)))
        self._block_shape = (math.ceil(length / self._per_axis), *row)
        self._count = self._per_axis * math.prod(shape[: self._axis])

    def _write(
        self, members: Sequence[Node], sources: Sequence[Node], results: Sequence[Node]
    ) -> int:
        """Write the function for one block. Returns how many intermediates are alive at once."""
        function = SourceBuilder()
        names = {node: f"x{n}" for n, node in enumerate(sources)}
        targets = {node: f"y{n}" for n, node in enumerate(results)}
        parameters = ["shape", *names.values(), *targets.values()]
        last_reader = {x: node for node in members for x in node.inputs}
        free: dict[DType, list[str]] = defaultdict(list)
        temporary: set[Node] = set()
        most_alive = 1
        for number, node in enumerate(members):
            arguments = [names[x] for x in node.inputs]
            finished = [
                x for x in dict.fromkeys(node.inputs) if x in temporary and last_reader[x] is node
            ]
            dropped = [names[x] for x in finished if names[x].startswith("t")]
            for x in finished:
                temporary.remove(x)
                if names[x].startswith("s"):
                    free[x.dtype].append(names[x])
            if (ufunc := ufunc_of(node)) is not None:
                name = targets.get(node) or self._scratch_name(free[node.dtype], node.dtype)
                line = function.call(ufunc, *arguments, f"out={name}")
            elif node in targets:
                name = targets[node]
                line = f"{name}[...] = {function.kernel_call(node, arguments, 'shape')}"
            else:
                name, result = f"t{number}", function.kernel_call(node, arguments, "shape")
                line = f"{name} = {function.call(unshared, result, *arguments)}"
            names[node] = name
            function.lines += [line, *(f"del {each}" for each in dropped)]
            if node not in targets:
                temporary.add(node)
            most_alive = max(most_alive, len(temporary))
        scratch = [f"s{n}" for n in range(len(self._scratch_dtypes))]
        self._run_block = function.compiled([*parameters, *scratch])
        return most_alive

    def _scratch_name(self, free: list[str], dtype: DType) -> str:
        if free:
            return free.pop()
        self._scratch_dtypes.append(dtype)
        return f"s{len(self._scratch_dtypes) - 1}"

    def __call__(self, *sources: Array) -> list[Array]:
        shape = self._shape
        results = [np.empty(shape, dtype) for dtype in self._result_dtypes]
        arrays = [x if x.shape in (shape, ()) else np.broadcast_to(x, shape) for x in sources]
        arrays += results
        blocks = iter(range(self._count))  # shared: each thread takes the next
        threads = min(core_count(), _MAX_THREADS)
        futures = []
        with suppress(RuntimeError):  # Python has no threads to give, or is exiting
            for _ in range(min(threads, self._count // _BLOCKS_PER_THREAD) - 1):
                pool = helper_pool(threads - 1)
                futures.append(pool.submit(QUIET.copy().run, self._work, blocks, arrays))
        try:
            self._work(blocks, arrays)
        finally:
            deque(blocks, maxlen=0)  # after an error or an interrupt, nobody starts another
            started = [future for future in futures if not future.cancel()]
            wait(started)
        for future in started:
            future.result()
        return results

    def _work(self, blocks: Iterator[int], arrays: Sequence[Array]) -> None:
        rows, length = self._block_shape[0], self._shape[self._axis]
        scratch = [aligned_empty(self._block_shape, dtype) for dtype in self._scratch_dtypes]
        for block in blocks:
            outer, start = divmod(block, self._per_axis)
            start *= rows
            index: Any = slice(start, start + rows)
            if self._axis:
                index = (*np.unravel_index(outer, self._shape[: self._axis]), index)
            parts = [x[index] if x.ndim else x for x in arrays]
            used = scratch if start + rows <= length else [x[: length - start] for x in scratch]
            self._run_block(parts[-1].shape, *parts, *used)


def aligned_empty(shape: Shape, dtype: DType) -> Array:
    """Vector stores that straddle two cache lines take twice as long."""
    size = math.prod(shape) * dtype.itemsize
    raw = np.empty(size + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)
