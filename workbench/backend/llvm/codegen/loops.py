"""A scan, a while_loop or a cond as one function, with all that it holds.

The small arrays of a step stay in registers. Each of the others has its own place in one scratch
array.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, cast

from workbench.backend.glsl.codegen.segments import split
from workbench.backend.glsl.syntax.types import ScalarKind
from workbench.backend.glsl.values import TYPE_NAMES, Number, Value
from workbench.backend.llvm.codegen.arithmetic import Arithmetic, number
from workbench.backend.llvm.codegen.arrays import ArrayAccess, InMemory, InRegister, Stored
from workbench.backend.llvm.codegen.builder import (
    BYTE,
    LONG,
    Function,
    FunctionBuilder,
    Register,
    integer,
    integers,
)
from workbench.backend.llvm.codegen.groups import REGISTER_SIZE, GroupWriter, Work, fused, kind_of
from workbench.core import hooks, limits
from workbench.core.control import check_steps, scan_parts
from workbench.core.devices import Attrs
from workbench.core.graph import CONSTANT, Graph, Node
from workbench.core.results import RESULT
from workbench.core.tensor import Tensor

_CACHE_LINE = 64


class LoopFunction(NamedTuple):
    """It takes a scratch array, the call's inputs, the wanted results, and then the constants."""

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
        self._scratch_bytes = 0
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

    def _on_ints(self, op: str, a: Register, b: Register) -> Register:
        return self._math.apply(op, "int", a, b)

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
            if work.size <= REGISTER_SIZE:
                stored.update(zip(work.writes, writer.in_registers(), strict=True))
                continue
            targets = [self._scratch(y.size, kind_of(y)) for y in work.writes]
            tiling = work.tiling(self._lanes)
            writer.to_memory(targets, tiling, integer(0), integer(tiling.vectors))
            stored.update(zip(work.writes, map(self._access.written, targets), strict=True))
        return [
            InRegister(number(y.dtype.type(y.value).item(), y.type), *_spec(node))
            if isinstance(y, Number)
            else stored[y]
            for node, y in zip(graph.outputs, fusion.outputs, strict=True)
        ]

    def _loaded(self, x: Stored) -> Stored:
        """In a register, if it fits."""
        return InRegister(self._whole(x), x.size, x.kind) if x.size <= REGISTER_SIZE else x

    def _whole(self, x: Stored) -> Register:
        if not x.size:
            return number(0, x.kind)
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
        loop = self._builder.start_loop([integer(0), *self._first_carry(initial)])
        step, *carry = loop.carry
        self._builder.leave_unless(loop, self._on_ints("lt", step, integer(length)))
        row = self._on_ints("sub", integer(length - 1), step) if attrs["reverse"] else step
        rows = [access.row(x, row, size) for x, size in zip(xs, row_sizes, strict=True)]
        results = self._graph(body, [*consts, *self._carried(initial, carry), *rows])
        for y, stacked in zip(results[count:], ys, strict=True):
            access.copy(y, access.row(stacked, row, y.size))
        following = [
            self._on_ints("add", step, integer(1)),
            *self._next_carry(results[:count], carry),
        ]
        last = self._builder.end_loop(loop, following, carry)
        return [
            *self._carried(initial, last),
            *(y if n in targets else access.written(y) for n, y in enumerate(ys, count)),
        ]

    def _while(self, inputs: Sequence[Stored], attrs: Attrs) -> list[Stored]:
        consts, initial = inputs[: attrs["num_consts"]], inputs[attrs["num_consts"] :]
        loop = self._builder.start_loop([integer(0), *self._first_carry(initial)])
        step, *carry = loop.carry
        state = [*consts, *self._carried(initial, carry)]
        self._builder.leave_unless(loop, self._whole(*self._graph(attrs["cond"], state)))
        too_many = self._on_ints("ge", step, integer(limits.WHILE_STEPS))
        self._builder.fail_if(too_many, partial(check_steps, limits.WHILE_STEPS + 1))
        following = self._next_carry(self._graph(attrs["body"], state), carry)
        last = self._builder.end_loop(
            loop, [self._on_ints("add", step, integer(1)), *following], carry
        )
        return self._carried(initial, last)

    def _cond(self, inputs: Sequence[Stored], branches: Sequence[Graph]) -> list[Stored]:
        index, *operands = inputs

        def run(branch: Graph) -> list[Register]:
            return [
                self._whole(y) if y.size <= REGISTER_SIZE else self._in_memory(y).address
                for y in self._graph(branch, operands)
            ]

        chosen = self._on_ints("max", self._whole(index), integer(0))
        results = self._builder.switch(chosen, [partial(run, branch) for branch in branches])
        specs = map(_spec, branches[0].outputs)
        return [_stored_as(x, *spec) for x, spec in zip(results, specs, strict=True)]

    def _in_memory(self, x: Stored) -> InMemory:
        return x if isinstance(x, InMemory) else self._copied(x)

    def _copied(self, x: Stored) -> InMemory:
        copy = self._scratch(x.size, x.kind)
        self._access.copy(x, copy)
        return self._access.written(copy)

    # A loop carries a small array in a register. For a large one it carries the addresses of two
    # buffers, which change places at each step, so that no step overwrites what it still reads.
    def _first_carry(self, initial: Sequence[Stored]) -> list[Register]:
        registers = []
        for x in initial:
            if x.size <= REGISTER_SIZE:
                registers += [self._whole(x)]
            else:
                registers += [self._copied(x).address, self._scratch(x.size, x.kind).address]
        return registers

    def _carried(self, like: Sequence[Stored], carry: Sequence[Register]) -> list[Stored]:
        return [_stored_as(own[0], x.size, x.kind) for x, own in _shares(like, carry)]

    def _next_carry(self, results: Sequence[Stored], carry: Sequence[Register]) -> list[Register]:
        registers = []
        for y, own in _shares(results, carry):
            if y.size <= REGISTER_SIZE:
                registers += [self._whole(y)]
            else:
                self._access.copy(y, InMemory(own[1], y.size, y.kind))
                registers += reversed(own)
        return registers


def _stored_as(x: Register, size: int, kind: ScalarKind) -> Stored:
    return InRegister(x, size, kind) if size <= REGISTER_SIZE else InMemory(x, size, kind)


def _shares(
    arrays: Sequence[Stored], carry: Sequence[Register]
) -> list[tuple[Stored, list[Register]]]:
    """Each array with the registers that carry it."""
    rest = iter(carry)
    return [
        (x, [next(rest)] if x.size <= REGISTER_SIZE else [next(rest), next(rest)]) for x in arrays
    ]
