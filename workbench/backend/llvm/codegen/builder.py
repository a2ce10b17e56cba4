"""One function of LLVM IR, written as text.

An instruction without side effects is written once, and outside every loop that it does not depend
on. That is all the optimisation that the kernels need, so none of LLVM's slow passes is run.
"""

from __future__ import annotations

import itertools
import struct
from collections.abc import Callable, Sequence
from typing import NamedTuple

FLOAT, INT, BOOL, BYTE, LONG, POINTER = "float", "i32", "i1", "i8", "i64", "ptr"
ENTRY = "run"
Failure = Callable[[], None]  # raises the error that a status stands for


class IrRegion:
    """The function's body, a loop's or a branch's. Nothing is moved out of a branch."""

    def __init__(self, parent: IrRegion | None, *, is_loop: bool = False) -> None:
        self.lines: list[str] = []
        self.is_open = True
        self.depth: int = parent.depth + 1 if parent else 0
        self.outermost: IrRegion = parent.outermost if parent and is_loop else self


_EVERYWHERE = IrRegion(None)


class Register:
    """A scalar, which has one lane, or a vector. The last four fields are for indices.py."""

    __slots__ = (
        *("element", "lanes", "name", "region", "type", "typed"),
        *("bounds", "known", "linear", "multiple"),
    )

    def __init__(self, name: str, element: str, lanes: int, region: IrRegion) -> None:
        self.name = name
        self.element = element
        self.lanes = lanes
        self.region = region
        self.type = type_of(element, lanes)
        self.typed = f"{self.type} {name}"
        self.known: tuple[int, ...] | None = None  # each lane of a constant integer or bool
        self.bounds: tuple[int, int] | None = None  # the least and the most that a lane holds
        self.multiple = 1  # a number that divides it
        self.linear: tuple[Register, int] | None = None  # it is offset + step * column


def type_of(element: str, lanes: int) -> str:
    return element if lanes == 1 else f"<{lanes} x {element}>"


def suffix_of(x: Register) -> str:
    """How an intrinsic's name says that it is for this type."""
    element = "f32" if x.element == FLOAT else x.element
    return element if x.lanes == 1 else f"v{x.lanes}{element}"


def integers(values: Sequence[int], element: str = INT) -> Register:
    """A constant with these lanes, or a scalar if they are all alike."""
    low, high = min(values), max(values)
    if low == high:
        x = Register(str(low), element, 1, _EVERYWHERE)
        x.known, x.multiple = (low,), abs(low)
    else:
        name = f"<{', '.join(f'{element} {value}' for value in values)}>"
        x = Register(name, element, len(values), _EVERYWHERE)
        x.known = tuple(values)
    x.bounds = low, high
    return x


def integer(value: int, element: str = INT) -> Register:
    return integers((value,), element)


def real(value: float) -> Register:
    """A float32, which IR spells by the bits of the equal double."""
    return Register(f"0x{struct.pack('>d', value).hex()}", FLOAT, 1, _EVERYWHERE)


class Function(NamedTuple):
    """The text of `i32 run(ptr arrays)`, which returns 0, or n + 1 to ask for `failures[n]`."""

    text: str
    failures: Sequence[Failure]


class FunctionBuilder:
    def __init__(self) -> None:
        self._regions = [IrRegion(None)]
        self._numbers = itertools.count()
        self._written: dict[str, Register] = {}
        self._declarations: dict[str, str] = {}
        self._failures: list[Failure] = []
        self.arrays = Register("%arrays", POINTER, 1, self._regions[0])

    def pure(self, text: str, element: str, lanes: int, *operands: Register) -> Register:
        """The result of an instruction that depends on its operands alone, and cannot trap."""
        found = self._written.get(text)
        if found is not None and found.region.is_open:
            return found
        region = self._regions[-1].outermost
        for x in operands:
            if x.region.depth > region.depth:
                region = x.region
        result = self._written[text] = self._register(element, lanes, region)
        region.lines.append(f"  {result.name} = {text}")
        return result

    def here(self, text: str, element: str, lanes: int = 1) -> Register:
        """The result of an instruction that must run at this point."""
        result = self._register(element, lanes, self._regions[-1])
        self.write(f"{result.name} = {text}")
        return result

    def write(self, text: str) -> None:
        self._regions[-1].lines.append(f"  {text}")

    def call_text(self, name: str, result_type: str, *arguments: Register) -> str:
        parameters = ", ".join(x.type for x in arguments)
        self._declarations[f"@{name}("] = f"declare {result_type} @{name}({parameters})"
        return f"call {result_type} @{name}({', '.join(x.typed for x in arguments)})"

    def spread(self, x: Register, lanes: int) -> Register:
        """A vector as it is, or a scalar in each of these lanes."""
        if x.lanes == lanes:
            return x
        if x.region is _EVERYWHERE:
            return Register(f"splat ({x.typed})", x.element, lanes, _EVERYWHERE)
        vector = type_of(x.element, lanes)
        first = self.pure(f"insertelement {vector} poison, {x.typed}, i32 0", x.element, lanes, x)
        text = f"shufflevector {first.typed}, {vector} poison, <{lanes} x i32> zeroinitializer"
        return self.pure(text, x.element, lanes, first)

    def fail_if(self, condition: Register, failure: Failure) -> None:
        self._failures.append(failure)
        label = f"check{next(self._numbers)}"
        self.write(f"br {condition.typed}, label %{label}.failed, label %{label}.passed")
        self._label(f"{label}.failed")
        self.write(f"ret i32 {len(self._failures)}")
        self._label(f"{label}.passed")

    def start_loop(self, initial: Sequence[Register]) -> OpenLoop:
        """What follows is a loop's body, which calls `leave_unless` once, up to `end_loop`."""
        region = IrRegion(self._regions[-1], is_loop=True)
        self._regions.append(region)
        carry = [self._register(x.element, x.lanes, region) for x in initial]
        return OpenLoop(f"loop{next(self._numbers)}", initial, carry)

    def leave_unless(self, loop: OpenLoop, condition: Register) -> None:
        self.write(f"br {condition.typed}, label %{loop.label}.stay, label %{loop.label}.end")
        self._label(f"{loop.label}.stay")

    def end_loop(
        self, loop: OpenLoop, following: Sequence[Register], results: Sequence[Register] = ()
    ) -> list[Register]:
        """Go round with the following carry. Gives `results` as they were when the loop left."""
        label, phis = loop.label, []
        for x, first, then in zip(loop.carry, loop.initial, following, strict=True):
            sources = f"[{first.name}, %{label}.start], [{self.spread(then, x.lanes).name}, "
            phis.append(f"  {x.name} = phi {x.type} {sources}%{label}.again]")
        body = self.close_region()
        self._continue_at(f"{label}.start")
        self._continue_at(label)
        self._regions[-1].lines += [*phis, *body.lines]
        self._continue_at(f"{label}.again")
        self.write(f"br label %{label}")
        self._label(f"{label}.end")
        outside = self._regions[-1]
        return [
            Register(x.name, x.element, x.lanes, outside) if x.region is body else x
            for x in results
        ]

    def close_region(self) -> IrRegion:
        """Called on its own, it discards the loop that was started last."""
        region = self._regions.pop()
        region.is_open = False
        return region

    def switch(
        self, index: Register, branches: Sequence[Callable[[], Sequence[Register]]]
    ) -> list[Register]:
        """The results of the branch at this index, or of the last one."""
        label = f"switch{next(self._numbers)}"
        cases = " ".join(f"i32 {n}, label %{label}.{n}" for n in range(len(branches) - 1))
        self.write(f"switch {index.typed}, label %{label}.{len(branches) - 1} [{cases}]")
        given = []
        for n, branch in enumerate(branches):
            self._label(f"{label}.{n}")
            self._regions.append(IrRegion(self._regions[-1]))
            given.append(branch())
            lines = self.close_region().lines
            self._regions[-1].lines += lines
            self._continue_at(f"{label}.{n}.end")
            self.write(f"br label %{label}.end")
        self._label(f"{label}.end")
        results = []
        for each in zip(*given, strict=True):
            sources = ", ".join(f"[{x.name}, %{label}.{n}.end]" for n, x in enumerate(each))
            results.append(
                self.here(f"phi {each[0].type} {sources}", each[0].element, each[0].lanes)
            )
        return results

    def finish(self) -> Function:
        (body,) = self._regions
        header = f"define i32 @{ENTRY}({self.arrays.typed}) nounwind {{"
        text = "\n".join([header, "entry:", *body.lines, "  ret i32 0", "}\n"])
        used = [f"{line}\n" for call, line in self._declarations.items() if call in text]
        return Function(text + "".join(used), self._failures)

    def _register(self, element: str, lanes: int, region: IrRegion) -> Register:
        return Register(f"%v{next(self._numbers)}", element, lanes, region)

    def _label(self, label: str) -> None:
        self._regions[-1].lines.append(f"{label}:")

    def _continue_at(self, label: str) -> None:
        self.write(f"br label %{label}")
        self._label(label)


class OpenLoop(NamedTuple):
    label: str
    initial: Sequence[Register]
    carry: list[Register]
