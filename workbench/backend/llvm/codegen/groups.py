"""One fused group of values, as a loop that computes a vector of their elements at each pass."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple, cast

from workbench.backend.glsl.backend import GLSL_KERNELS
from workbench.backend.glsl.codegen.fusion import Fusion, Group
from workbench.backend.glsl.codegen.lowering import Lowered, lower
from workbench.backend.glsl.kernels.reductions import REDUCTIONS, fold_interleaved, reduce
from workbench.backend.glsl.syntax.types import ScalarKind
from workbench.backend.glsl.values import Mapped, Number, Pass, Value
from workbench.backend.llvm.codegen.arithmetic import Arithmetic, number
from workbench.backend.llvm.codegen.arrays import (
    ArrayAccess,
    InMemory,
    InRegister,
    InScalars,
    Stored,
)
from workbench.backend.llvm.codegen.builder import FunctionBuilder, Register, integer, integers
from workbench.backend.llvm.codegen.sources import is_costly, written_for
from workbench.backend.llvm.codegen.target import VectorTarget
from workbench.core.graph import Graph, ancestors

REGISTER_SIZE = 16  # an array up to this size is computed all at once
_SHORTEST_ROW = 8
_STEPS_PER_CALL = 32
_STEPS_PER_ARRAY = 4
_MOST_ARRAYS = 64  # that one group reads and writes
_VARIANTS = {GLSL_KERNELS[op]: partial(reduce, op, fold_interleaved) for op in REDUCTIONS}


def fused(graph: Graph) -> tuple[Lowered, Fusion]:
    lowered = lower(graph, {x for x in graph.inputs if not x.shape}, variants=_VARIANTS)
    return lowered, Fusion(lowered.order, lowered.outputs, _MOST_ARRAYS)


def kind_of(value: Value) -> ScalarKind:
    return cast(ScalarKind, value.type)


def rounded_number(value: Number) -> Register:
    return number(value.dtype.type(value.value).item(), value.type)


class Tiling(NamedTuple):
    """Elements as rows, each covered by vectors. The last of a row overlaps the one before it."""

    rows: int
    columns: int
    lanes: int

    @property
    def per_row(self) -> int:
        return -(-self.columns // self.lanes)

    @property
    def vectors(self) -> int:
        return self.rows * self.per_row


class Work:
    """What a group computes, and from which values."""

    def __init__(self, fusion: Fusion, group: Group) -> None:
        self._fusion = fusion
        self._members = set(group.members)
        self.writes = group.writes
        self.size = group.writes[0].size
        self.values = ancestors(group.writes, inputs=lambda x: x.inputs if self.has(x) else ())

    def has(self, value: Value) -> bool:
        """Whether it computes this value, rather than reads it."""
        own = value in self._members or self._fusion.is_computed_by_reader(value)
        return own and isinstance(value, Mapped | Pass)

    @property
    def steps(self) -> int:
        """About how many operations one element takes, with each loop counted once."""
        computed = [x for x in self.values if self.has(x)]
        arrays = sum(x.size > 1 for x in self.values if not self.has(x)) + len(self.writes)
        return len(computed) + _STEPS_PER_CALL * self.calls + _STEPS_PER_ARRAY * arrays

    @property
    def calls(self) -> int:
        """How many of its values are costly functions of the math library."""
        own = (x for x in self.values if isinstance(x, Mapped | Pass) and self.has(x))
        return sum(is_costly(written_for(x)) for x in own if x.size >= self.size)

    def tiling(self, most_lanes: int) -> Tiling:
        """Along a last axis, broadcasts and slices read one element or a run of them."""
        passes = (x for x in self.values if isinstance(x, Pass) and self.has(x))
        rows = [
            next(length for length in reversed(x.shape) if length > 1)
            for x in passes
            if x.size > 1 and any(source.size > 1 for source in x.inputs)
        ]
        columns = math.gcd(self.size, *rows)
        columns = self.size if columns < _SHORTEST_ROW else columns
        return Tiling(self.size // columns, columns, min(most_lanes, 1 << columns.bit_length() - 1))


class GroupWriter:
    """`stored` says where the values that the group reads are. A number needs no place."""

    def __init__(
        self, builder: FunctionBuilder, work: Work, stored: Mapping[Value, Stored]
    ) -> None:
        self._builder = builder
        self._math = Arithmetic(builder)
        self._access = ArrayAccess(self._math)
        self._work = work
        self._stored = stored
        self._lanes = 1
        self._elements: dict[str, dict[Value, Register]] = defaultdict(dict)  # by index

    def in_registers(self) -> list[InRegister]:
        size = self._lanes = self._work.size
        index = integers(range(size))
        return [InRegister(self._element(y, index), size, kind_of(y)) for y in self._work.writes]

    def in_scalars(self) -> list[InScalars]:
        indices = [integer(place) for place in range(self._work.size)]
        return [
            InScalars(tuple(self._element(y, index) for index in indices), kind_of(y))
            for y in self._work.writes
        ]

    def to_memory(
        self, targets: Sequence[InMemory], tiling: Tiling, start: Register, stop: Register
    ) -> None:
        """Compute and store the vectors with these numbers."""
        builder = self._builder
        self._lanes, self._math.columns = tiling.lanes, tiling.columns
        loop = builder.start_loop([start])
        (vector,) = loop.carry
        builder.leave_unless(loop, self._math.on_ints("lt", vector, stop))
        vector.bounds = 0, tiling.vectors - 1
        first, index = self._place(vector, tiling)
        for y, target in zip(self._work.writes, targets, strict=True):
            self._access.write(target, first, builder.spread(self._element(y, index), tiling.lanes))
        builder.end_loop(loop, [self._math.on_ints("add", vector, 1)])

    def _place(self, vector: Register, tiling: Tiling) -> tuple[Register, Register]:
        """The index of a vector's first element, and those of all its elements."""
        on_ints, (_, columns, lanes) = self._math.on_ints, tiling
        row = on_ints("mul", on_ints("div", vector, tiling.per_row), columns)
        column = on_ints("mul", on_ints("rem", vector, tiling.per_row), lanes)
        if columns % lanes:
            column = on_ints("min", column, columns - lanes)
        self._access.first_column = column
        spread = on_ints("add", column, integers(range(lanes)))
        spread.linear, spread.bounds = (integer(0), 1), (0, columns - 1)
        return on_ints("add", row, column), on_ints("add", row, spread)

    def _element(self, value: Value, index: Register) -> Register:
        if value.size == 1:
            index = integer(0)
        found = self._elements[index.name].get(value)
        if found is not None and found.region.is_open:
            return found
        known = self._elements[index.name]

        def operands(x: Value) -> list[Value]:
            if not (isinstance(x, Mapped) and self._work.has(x)):
                return []
            return [source for source in x.inputs if source.size == x.size and source not in known]

        for x in ancestors([value], inputs=operands):  # a chain is too long to recurse along
            known[x] = self._computed(x, index)
        return known[value]

    def _computed(self, value: Value, index: Register) -> Register:
        if value in self._stored and not self._work.has(value):
            return self._access.read(self._stored[value], index)
        if isinstance(value, Number):
            return rounded_number(value)
        if isinstance(value, Mapped):
            operands = [self._element(x, index) for x in value.inputs]
            return VectorTarget(self._math, self._lanes, value, {}).run(operands)
        assert isinstance(value, Pass)
        named = zip(value.names, value.inputs, strict=True)
        readers = {name: partial(self._element, x) for name, x in named}
        return VectorTarget(self._math, self._lanes, value, readers).run([index])
