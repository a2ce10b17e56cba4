"""A scan, a while_loop or a cond as one function, with all that it holds.

The small arrays of a step stay in registers. Each of the others has its own place in one scratch
array.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple, cast

from workbench.backend.glsl.codegen.segments import split
from workbench.backend.glsl.syntax.types import ScalarKind
from workbench.backend.glsl.values import TYPE_NAMES, Number, Value
from workbench.backend.llvm.codegen.arithmetic import Arithmetic
from workbench.backend.llvm.codegen.arrays import (
    ArrayAccess,
    InMemory,
    InRegister,
    InScalars,
    Stored,
)
from workbench.backend.llvm.codegen.builder import (
    BYTE,
    LONG,
    Function,
    FunctionBuilder,
    OpenLoop,
    Register,
    integer,
    integers,
)
from workbench.backend.llvm.codegen.groups import (
    REGISTER_SIZE,
    GroupWriter,
    Work,
    fused,
    kind_of,
    rounded_number,
)
from workbench.core import hooks, limits
from workbench.core.control import check_steps, scan_parts
from workbench.core.devices import Attrs
from workbench.core.graph import CONSTANT, Graph, Node
from workbench.core.results import RESULT
from workbench.core.tensor import Tensor

_CACHE_LINE = 64
_SCALARS_SIZE = 4


class LoopFunction(NamedTuple):
    """It takes a scratch array, the call's inputs, the wanted results, and then the constants.

    It gives up at its next step if the scratch array's first byte is set.
    """

    function: Function
    scratch_bytes: int
    constants: list[Tensor]


def loop_function(nodes: Sequence[Node], register_lanes: int) -> LoopFunction:
    """The function for these results of one call of an op that holds graphs."""
    return _LoopWriter(nodes, register_lanes).finish()


def _spec(node: Node) -> tuple[int, ScalarKind]:
    return math.prod(node.shape), cast(ScalarKind, TYPE_NAMES[node.dtype])


class _LoopWriter:
    def __init__(self, nodes: Sequence[Node], register_lanes: int) -> None:
        self._builder = FunctionBuilder()
        self._math = Arithmetic(self._builder)
        self._access = ArrayAccess(self._math)
        self._lanes = register_lanes
        self._scratch_bytes = _CACHE_LINE
        self._constants: list[Tensor] = []
        self._arguments = 1
        inputs = [self._argument(x) for x in nodes[0].inputs]
        targets = {node.attrs[RESULT]: self._argument(node) for node in nodes}
        results = self._call(nodes[0].op, inputs, nodes[0].attrs, targets)
        for index, target in targets.items():
            if results[index] is not target:
                self._access.copy(results[index], target)

    def finish(self) -> LoopFunction:
        return LoopFunction(self._builder.finish(), self._scratch_bytes, self._constants)

    def _argument(self, node: Node) -> InMemory:
        self._arguments += 1
        return InMemory(self._access.argument(self._arguments - 1), *_spec(node))

    def _scratch(self, size: int, kind: ScalarKind) -> InMemory:
        start = integer(self._scratch_bytes, LONG)
        self._scratch_bytes += -(-4 * size // _CACHE_LINE) * _CACHE_LINE
        return InMemory(self._access.offset(self._access.argument(0), BYTE, start), size, kind)

    def _start_loop(self, initial: Sequence[Stored]) -> OpenLoop:
        """Its carry is the number of the step, and then the registers of these arrays."""
        loop = self._builder.start_loop([integer(0), *self._first_carry(initial)])
        flag = self._builder.here(f"load volatile i8, {self._access.argument(0).typed}", BYTE)
        self._builder.fail_if(self._math.on_ints("ne", flag, integer(0, BYTE)), lambda: None)
        return loop

    def _graph(self, graph: Graph, inputs: Sequence[Stored]) -> list[Stored]:
        graph = hooks.simplify(graph)
        values = dict(zip(graph.inputs, inputs, strict=True))
        for segment in split(graph):
            sources = [values[x] for x in segment.sources]
            if segment.graph is not None:
                results = self._plain(segment.graph, sources)
            else:
                first = segment.results[0]
                every = self._call(first.op, sources, first.attrs, {})
                results = [every[node.attrs[RESULT]] for node in segment.results]
            values.update(zip(segment.results, results, strict=True))
        return results

    def _plain(self, graph: Graph, inputs: Sequence[Stored]) -> list[Stored]:
        lowered, fusion = fused(graph)
        stored: dict[Value, Stored] = {}
        for node, x in zip(graph.inputs, inputs, strict=True):
            if x.size:
                stored[lowered.values[node].base] = self._loaded(x)
        for node in graph.nodes:
            if node.op == CONSTANT and node.literal is None and 0 not in node.shape:
                self._constants.append(node.attrs["value"])
                stored[lowered.values[node].base] = self._loaded(self._argument(node))
        for group in fusion.groups:
            work = Work(fusion, group)
            writer = GroupWriter(self._builder, work, stored)
            stored.update(zip(work.writes, self._results(work, writer), strict=True))
        return [
            InRegister(rounded_number(y), *_spec(node)) if isinstance(y, Number) else stored[y]
            for node, y in zip(graph.outputs, fusion.outputs, strict=True)
        ]

    def _results(self, work: Work, writer: GroupWriter) -> Sequence[Stored]:
        if work.size <= _SCALARS_SIZE and not work.calls:
            return writer.in_scalars()
        if work.size <= REGISTER_SIZE:
            return writer.in_registers()
        targets = [self._scratch(y.size, kind_of(y)) for y in work.writes]
        tiling = work.tiling(self._lanes)
        writer.to_memory(targets, tiling, integer(0), integer(tiling.vectors))
        return [*map(self._access.written, targets)]

    def _registers(self, x: Stored) -> list[Register]:
        """The elements of a tiny array, the vector of a small one, or a large one's address."""
        if x.size <= _SCALARS_SIZE:
            return [self._access.read(x, integer(place)) for place in range(x.size)]
        return [self._whole(x) if x.size <= REGISTER_SIZE else self._in_memory(x).address]

    def _loaded(self, x: Stored) -> Stored:
        if not isinstance(x, InMemory):
            return x
        return _stored_as(iter(self._registers(x)), x.size, x.kind)

    def _whole(self, x: Stored) -> Register:
        return self._builder.spread(self._access.read(x, integers(range(x.size))), x.size)

    def _call(
        self, op: str, inputs: Sequence[Stored], attrs: Attrs, targets: dict[int, InMemory]
    ) -> list[Stored]:
        """All the results. A scan stacks its rows straight into those that have a target."""
        if op == "Scan":
            return self._scan(inputs, attrs, targets)
        if op == "While":
            return self._while(inputs, attrs)
        if op == "Cond":
            return self._cond(inputs, attrs["branches"])
        return self._graph(attrs["body"], inputs)

    def _scan(
        self, inputs: Sequence[Stored], attrs: Attrs, targets: dict[int, InMemory]
    ) -> list[Stored]:
        body, length, access = attrs["body"], attrs["length"], self._access
        consts, initial, stacks = scan_parts(inputs, attrs)
        row_sizes = [_spec(x)[0] for x in scan_parts(body.inputs, attrs)[2]]
        xs, count = [*map(self._in_memory, stacks)], len(initial)
        ys = [
            targets.get(n) or self._scratch(length * size, kind)
            for n, (size, kind) in enumerate(map(_spec, body.outputs[count:]), count)
        ]
        loop = self._start_loop(initial)
        step, *carry = loop.carry
        self._builder.leave_unless(loop, self._math.on_ints("lt", step, length))
        row = self._math.on_ints("sub", integer(length - 1), step) if attrs["reverse"] else step
        rows = [access.row(x, row, size) for x, size in zip(xs, row_sizes, strict=True)]
        results = self._graph(body, [*consts, *_carried(initial, carry), *rows])
        for y, stacked in zip(results[count:], ys, strict=True):
            access.copy(y, access.row(stacked, row, y.size))
        following = [
            self._math.on_ints("add", step, 1),
            *self._next_carry(results[:count], carry),
        ]
        last = self._builder.end_loop(loop, following, carry)
        return [
            *_carried(initial, last),
            *(y if n in targets else access.written(y) for n, y in enumerate(ys, count)),
        ]

    def _while(self, inputs: Sequence[Stored], attrs: Attrs) -> list[Stored]:
        consts, initial = inputs[: attrs["num_consts"]], inputs[attrs["num_consts"] :]
        loop = self._start_loop(initial)
        step, *carry = loop.carry
        state = [*consts, *_carried(initial, carry)]
        self._builder.leave_unless(loop, self._whole(*self._graph(attrs["cond"], state)))
        too_many = self._math.on_ints("ge", step, limits.WHILE_STEPS)
        self._builder.fail_if(too_many, partial(check_steps, limits.WHILE_STEPS + 1))
        following = self._next_carry(self._graph(attrs["body"], state), carry)
        last = self._builder.end_loop(loop, [self._math.on_ints("add", step, 1), *following], carry)
        return _carried(initial, last)

    def _cond(self, inputs: Sequence[Stored], branches: Sequence[Graph]) -> list[Stored]:
        index, *operands = inputs

        def run(branch: Graph) -> list[Register]:
            return [x for y in self._graph(branch, operands) for x in self._registers(y)]

        chosen = self._math.on_ints("max", self._whole(index), 0)
        results = self._builder.switch(chosen, [partial(run, branch) for branch in branches])
        registers = iter(results)
        return [_stored_as(registers, *_spec(y)) for y in branches[0].outputs]

    def _in_memory(self, x: Stored) -> InMemory:
        return x if isinstance(x, InMemory) else self._copied(x)

    def _copied(self, x: Stored) -> InMemory:
        copy = self._scratch(x.size, x.kind)
        self._access.copy(x, copy)
        return self._access.written(copy)

    # A large carry has two buffers, which change places at each step, so that no step overwrites
    # what it still reads. The addresses of the spare ones come after all other registers.
    def _first_carry(self, initial: Sequence[Stored]) -> list[Register]:
        own = [self._copied(x) if x.size > REGISTER_SIZE else x for x in initial]
        spare = [self._scratch(x.size, x.kind).address for x in own if x.size > REGISTER_SIZE]
        return [*(register for x in own for register in self._registers(x)), *spare]

    def _next_carry(self, results: Sequence[Stored], carry: Sequence[Register]) -> list[Register]:
        rest = iter(carry)
        before = [_stored_as(rest, y.size, y.kind) for y in results]
        registers, spare = [], []
        for x, y in zip(before, results, strict=True):
            if not isinstance(x, InMemory):
                registers += self._registers(y)
            elif y == x:  # the step hands it on unchanged
                registers.append(x.address)
                spare.append(next(rest))
            else:
                registers.append(next(rest))
                self._access.copy(y, InMemory(registers[-1], y.size, y.kind))
                spare.append(x.address)
        return [*registers, *spare]


def _stored_as(registers: Iterator[Register], size: int, kind: ScalarKind) -> Stored:
    """The inverse of `_registers`."""
    if size <= _SCALARS_SIZE:
        return InScalars(tuple(islice(registers, size)), kind)
    return (InRegister if size <= REGISTER_SIZE else InMemory)(next(registers), size, kind)


def _carried(like: Sequence[Stored], carry: Sequence[Register]) -> list[Stored]:
    registers = iter(carry)
    return [_stored_as(registers, x.size, x.kind) for x in like]
