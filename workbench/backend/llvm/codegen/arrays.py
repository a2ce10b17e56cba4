"""Where generated code keeps an array, and how it reads one at any index without leaving it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from workbench.backend.glsl.syntax.types import ScalarKind
from workbench.backend.llvm.codegen.arithmetic import ELEMENTS, Arithmetic, number
from workbench.backend.llvm.codegen.builder import (
    BOOL,
    BYTE,
    POINTER,
    Register,
    integer,
    suffix_of,
    type_of,
)
from workbench.backend.llvm.codegen.indices import is_within

_POINTER_BYTES = tuple.__itemsize__
# The code is given a tuple of NumPy arrays and finds their data itself, since asking NumPy for an
# address takes longer than a small kernel runs. Both layouts are fixed parts of their C interfaces.
_FIRST_ITEM_OFFSET = tuple.__basicsize__
_DATA_OFFSET = object.__basicsize__


@dataclass(frozen=True)
class InMemory:
    """Its elements do not change while the region of `address` is open."""

    address: Register
    size: int
    kind: ScalarKind

    @property
    def element(self) -> str:
        return BYTE if self.kind == "bool" else ELEMENTS[self.kind]


@dataclass(frozen=True)
class InRegister:
    """A small array, with an element in each lane, or the same one in all."""

    register: Register
    size: int
    kind: ScalarKind


@dataclass(frozen=True)
class InScalars:
    """A tiny array. Apart, no element waits for another, as it would in a loop over a vector."""

    elements: tuple[Register, ...]
    kind: ScalarKind

    @property
    def size(self) -> int:
        return len(self.elements)


Stored = InMemory | InRegister | InScalars


class ArrayAccess:
    """A read that is out of range gives zero or some element, as on a GPU."""

    def __init__(self, arithmetic: Arithmetic) -> None:
        self._math = arithmetic
        self._builder = arithmetic.builder
        self.first_column = integer(0)  # that of lane 0, in the sense of `Register.linear`

    def argument(self, position: int) -> Register:
        """The address of the data of one of the arrays that the function is given."""
        address = self._builder.arrays
        for offset in (_FIRST_ITEM_OFFSET + position * _POINTER_BYTES, _DATA_OFFSET):
            field = self.offset(address, BYTE, integer(offset))
            address = self._builder.pure(f"load ptr, {field.typed}", POINTER, 1, field)
        return address

    def offset(self, address: Register, element: str, index: Register) -> Register:
        text = f"getelementptr {element}, {address.typed}, {index.typed}"
        return self._builder.pure(text, POINTER, index.lanes, address, index)

    def row(self, x: InMemory, index: Register, size: int) -> InMemory:
        return InMemory(self.offset(x.address, f"[{size} x {x.element}]", index), size, x.kind)

    def written(self, x: InMemory) -> InMemory:
        """The array as it is from now on: no read of it is moved to before this point."""
        address = self._builder.here(f"getelementptr i8, {x.address.typed}, i32 0", POINTER)
        return InMemory(address, x.size, x.kind)

    def read(self, x: Stored, index: Register) -> Register:
        if isinstance(x, InRegister):
            return self._from_register(x, index)
        if isinstance(x, InScalars):
            return self._among(x.elements, index)
        if x.size == 1:
            index = integer(0)
        elif index.linear and index.linear[1] == 0:
            index = index.linear[0]
        inside = is_within(index, 0, x.size - 1)
        if index.lanes == 1:
            loaded = self._load(x, self._clamped(index, x.size), 1)
        elif (first := self._first_of_run(index)) is None:
            loaded = self._gather(x, self._clamped(index, x.size))
        elif inside:
            loaded = self._load(x, first, index.lanes)
        else:
            mask = self._math.apply("lt", "uint", index, integer(x.size))
            loaded = self._masked("load", self.offset(x.address, x.element, first), x, mask, index)
        return (
            self._math.apply("ne", "int", loaded, integer(0, BYTE)) if x.kind == "bool" else loaded
        )

    def write(self, x: InMemory, first: Register, values: Register) -> None:
        """Store the lanes from an index on. The caller keeps them inside the array."""
        if x.kind == "bool":
            values = self._math.cast("zext", values, BYTE)
        address = self.offset(x.address, x.element, first)
        self._builder.write(f"store {values.typed}, {address.typed}, align 1")

    def copy(self, source: Stored, target: InMemory) -> None:
        if not source.size:
            return
        if isinstance(source, InRegister):
            self.write(target, integer(0), self._builder.spread(source.register, source.size))
            return
        if isinstance(source, InScalars):
            for place, element in enumerate(source.elements):
                self.write(target, integer(place), element)
            return
        length = integer(source.size * (1 if source.kind == "bool" else 4), "i64")
        arguments = target.address, source.address, length, integer(0, BOOL)
        self._builder.write(self._builder.call_text("llvm.memcpy.p0.p0.i64", "void", *arguments))

    def _first_of_run(self, index: Register) -> Register | None:
        """Lane 0, if each lane after it holds one more."""
        if index.known:
            first = index.known[0]
            return integer(first) if index.known == (*range(first, first + index.lanes),) else None
        if index.linear and index.linear[1] == 1:
            return self._math.apply("add", "int", index.linear[0], self.first_column)
        return None

    def _clamped(self, index: Register, size: int) -> Register:
        if is_within(index, 0, size - 1):
            return index
        return self._math.apply("min", "uint", index, integer(size - 1))

    def _load(self, x: InMemory, first: Register, lanes: int) -> Register:
        address = self.offset(x.address, x.element, first)
        text = f"load {type_of(x.element, lanes)}, {address.typed}, align 1"
        return self._builder.pure(text, x.element, lanes, address)

    def _gather(self, x: InMemory, index: Register) -> Register:
        if index.lanes == 1:
            return self._load(x, index, 1)
        addresses = self.offset(x.address, x.element, index)
        return self._masked("gather", addresses, x, integer(1, BOOL), index)

    def _masked(
        self, how: str, address: Register, x: InMemory, mask: Register, index: Register
    ) -> Register:
        lanes = index.lanes
        zero = integer(0, BYTE) if x.kind == "bool" else number(0, x.kind)
        zero, mask = self._builder.spread(zero, lanes), self._builder.spread(mask, lanes)
        name = f"llvm.masked.{how}.{suffix_of(zero)}.{'p0' if how == 'load' else f'v{lanes}p0'}"
        text = self._builder.call_text(name, zero.type, address, integer(1), mask, zero)
        return self._builder.pure(text, x.element, lanes, address, mask)

    def _from_register(self, x: InRegister, index: Register) -> Register:
        whole = x.register
        if whole.lanes == 1 or index.known == (*range(x.size),):
            return whole
        index = self._clamped(index, x.size)
        if index.lanes == 1:
            text = f"extractelement {whole.typed}, {index.typed}"
            return self._builder.pure(text, whole.element, 1, whole, index)
        if index.known:
            text = f"shufflevector {whole.typed}, {whole.type} poison, {index.typed}"
            return self._builder.pure(text, whole.element, index.lanes, whole)
        elements = [self._from_register(x, integer(place)) for place in range(x.size)]
        return self._among(elements, index)

    def _among(self, elements: Sequence[Register], index: Register) -> Register:
        result = elements[0]
        for place, element in enumerate(elements[1:], 1):
            here = self._math.apply("eq", "int", index, integer(place))
            result = self._math.select(here, element, result)
        return result
