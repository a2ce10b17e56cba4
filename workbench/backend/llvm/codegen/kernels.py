"""A group as a whole function, which threads may share."""

from collections.abc import Hashable
from typing import NamedTuple

from workbench.backend.glsl.values import Mapped, Number, Pass, Value
from workbench.backend.llvm.codegen.arithmetic import Arithmetic
from workbench.backend.llvm.codegen.arrays import ArrayAccess, InMemory
from workbench.backend.llvm.codegen.builder import INT, Function, FunctionBuilder, integer
from workbench.backend.llvm.codegen.groups import REGISTER_SIZE, GroupWriter, Work, kind_of
from workbench.backend.llvm.codegen.sources import written_for

# Operations on one element, times elements. A chunk takes about as long as waking a thread.
_CHUNK_STEPS = 1 << 20
_CHUNKS_FOR_THREADS = 4
# Several registers at a time hide each instruction's latency, but take longer to compile. Here are
# how many, for at least so many elements, of at most so many steps.
_WIDTHS = [(4, 1 << 17, 400), (2, 1 << 13, 1600), (2, 1 << 9, 160)]


def _registers_at_a_time(work: Work) -> int:
    steps = work.steps
    return next((n for n, size, most in _WIDTHS if work.size >= size and steps <= most), 1)


class Kernel(NamedTuple):
    """Its function takes the arrays of `reads`, and then those of `work.writes`.

    If it has several chunks, a last array holds the number of the next one. Each thread that calls
    the function takes chunks until none is left.
    """

    work: Work
    reads: list[Value]
    chunks: int

    @property
    def key(self) -> Hashable:
        """Equal for kernels that have the same code."""
        position = {value: n for n, value in enumerate(self.work.values)}

        def row(x: Value) -> Hashable:
            if isinstance(x, Mapped | Pass) and self.work.has(x):
                code = written_for(x), x.names, x.loops, x.node and x.node.op
                shape = x.shape if isinstance(x, Pass) else x.size
                return code, shape, x.type, *map(position.get, x.inputs)
            return (repr(x.value) if _is_literal(x) and isinstance(x, Number) else x.size), x.type

        return tuple(map(row, self.work.values)), tuple(map(position.get, self.work.writes))

    def function(self, register_lanes: int) -> Function:
        work, builder = self.work, FunctionBuilder()
        math = Arithmetic(builder)
        access = ArrayAccess(math)
        arrays = [
            InMemory(access.argument(n), x.size, kind_of(x))
            for n, x in enumerate([*self.reads, *work.writes])
        ]
        writer = GroupWriter(builder, work, dict(zip(self.reads, arrays, strict=False)))
        targets = arrays[len(self.reads) :]
        tiling = work.tiling(register_lanes * _registers_at_a_time(work))
        total = integer(tiling.vectors)
        if work.size <= REGISTER_SIZE:
            for result, target in zip(writer.in_registers(), targets, strict=True):
                access.copy(result, target)
        elif self.chunks == 1:
            writer.to_memory(targets, tiling, integer(0), total)
        else:
            counter, length = access.argument(len(arrays)), -(-tiling.vectors // self.chunks)
            loop = builder.start_loop([])
            chunk = builder.here(f"atomicrmw add {counter.typed}, i32 1 monotonic", INT)
            builder.leave_unless(loop, math.apply("lt", "int", chunk, integer(self.chunks)))
            start = math.apply("mul", "int", chunk, integer(length))
            stop = math.apply("min", "int", math.apply("add", "int", start, integer(length)), total)
            writer.to_memory(targets, tiling, start, stop)
            builder.end_loop(loop, [])
        return builder.finish()


def _is_literal(value: Value) -> bool:
    return isinstance(value, Number) and not value.hidden


def kernel_for(work: Work) -> Kernel:
    reads = [x for x in work.values if not (work.has(x) or _is_literal(x))]
    loops = max(1, *(x.loops for x in work.values if work.has(x)))
    chunks = min(work.size * work.steps * loops // _CHUNK_STEPS, work.size // REGISTER_SIZE)
    return Kernel(work, reads, chunks if chunks >= _CHUNKS_FOR_THREADS else 1)
