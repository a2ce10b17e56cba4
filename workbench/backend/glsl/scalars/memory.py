"""Variables under control flow, with every branch run and its results merged by selects.

Each scalar of a variable is a cell on one stack. A region records the cells that it changes, so a
merge costs only as much as the writes before it. A lane that jumps out of a region leaves a copy of
those cells behind and runs on, unmasked, so a loop's counter stays constant after a `break`.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import reduce
from typing import Literal

from workbench.backend.glsl.scalars.emitter import Components, Emitter, Scalar
from workbench.backend.glsl.syntax.folding import ZEROS
from workbench.backend.glsl.syntax.tree import TextSpan
from workbench.backend.glsl.syntax.types import ScalarKind

Jump = Literal["break", "continue", "return"]
Changes = dict[int, Scalar]  # by address


@dataclass(slots=True)
class Region:
    """A side of a branch, or what a jump leaves: a loop, one pass of it, or a function."""

    left_by: Jump | None
    base: int  # cells from here on are its own
    condition: Scalar = True
    holds: bool = True  # whether it runs where the condition holds, or where it does not
    running: Scalar = True  # which of the lanes that came in have not jumped
    saved: Changes = field(default_factory=dict)  # what the changed cells held at its start
    exits: list[tuple[Scalar, Changes, TextSpan]] = field(default_factory=list)
    is_escaped: bool = False  # a jump has gone further out


class CellStack:
    """A cell holds None while it is a result that no `return` has set."""

    def __init__(self, emit: Emitter, live: Scalar) -> None:
        self._emit = emit
        self.cells: Components = []
        self.kinds: list[ScalarKind] = []
        self._regions = [Region(None, 0, live)]

    @property
    def running(self) -> Scalar:
        """False once every lane has left the innermost region."""
        return self._regions[-1].running

    def live(self) -> Scalar:
        """The lanes that are really here."""
        return self._mask(self._regions)

    def _mask(self, regions: Iterable[Region]) -> Scalar:
        emit, mask = self._emit, True
        for region in regions:
            entered = region.condition if region.holds else emit.negated(region.condition)
            mask = emit.both(emit.both(mask, entered), region.running)
        return mask

    def allocate(self, values: Sequence[Scalar], kinds: Sequence[ScalarKind]) -> range:
        start = len(self.cells)
        self.cells += values
        self.kinds += kinds
        self._emit.folds += len(values)
        return range(start, len(self.cells))

    def release(self, start: int) -> None:
        del self.cells[start:], self.kinds[start:]

    def read(self, addresses: Sequence[int]) -> Components:
        self._emit.folds += len(addresses) // 4
        return [self.cells[address] for address in addresses]

    def settled(self, addresses: Sequence[int]) -> Components:
        """What they hold, with zero for a result that was never set."""
        cells, kinds = self.cells, self.kinds
        return [ZEROS[kinds[at]] if cells[at] is None else cells[at] for at in addresses]

    def write(self, addresses: Iterable[int], values: Iterable[Scalar]) -> None:
        region, cells = self._regions[-1], self.cells
        for address, value in zip(addresses, values, strict=True):
            if address < region.base and address not in region.saved:
                region.saved[address] = cells[address]
            cells[address] = value

    def open(self, left_by: Jump) -> None:
        self._regions.append(Region(left_by, len(self.cells)))

    def open_side(self, condition: Scalar, holds: bool) -> None:
        self._regions.append(Region(None, len(self.cells), condition, holds))

    def _pop(self) -> Region:
        region = self._regions.pop()
        outer = self._regions[-1]
        for address, old in region.saved.items():
            if address < outer.base:
                outer.saved.setdefault(address, old)
        self._emit.folds += len(region.saved)
        self.release(region.base)
        return region

    def _select(self, address: int, condition: Scalar, a: Scalar, b: Scalar) -> Scalar:
        if a is None or b is None:
            return b if a is None else a
        return self._emit.select(self.kinds[address], condition, a, b)

    def close_side(self) -> tuple[Region, Changes]:
        """Undo a side of a branch, and give what it wrote."""
        region = self._pop()
        written = {address: self.cells[address] for address in region.saved}
        for address, old in region.saved.items():
            self.cells[address] = old
        return region, written

    def merge(self, true: tuple[Region, Changes], false: tuple[Region, Changes]) -> None:
        (first, a), (second, b), cells = true, false, self.cells
        if first.running is False or second.running is False:
            merged = b if first.running is False else a
        else:
            merged = {
                at: self._select(at, first.condition, a.get(at, cells[at]), b.get(at, cells[at]))
                for at in a | b
            }
        self.write(merged, merged.values())
        self._narrow(self._emit.select("bool", first.condition, first.running, second.running))

    def _narrow(self, still_running: Scalar) -> None:
        region = self._regions[-1]
        region.running = self._emit.both(region.running, still_running)

    def jump(self, jump: Jump) -> None:
        depth = len(self._regions) - 1
        while self._regions[depth].left_by != jump:
            self._regions[depth].is_escaped = True
            depth -= 1
        left, goal = self._regions[depth:], self._regions[depth]
        copy = {at: self.cells[at] for region in left for at in region.saved if at < goal.base}
        self._emit.folds += len(copy)
        goal.exits.append((self._mask(left), copy, self._emit.span))
        left[-1].running = False

    def close(self) -> None:
        """End the innermost region that is not a side, and take back the lanes that left it."""
        region, emit, cells = self._pop(), self._emit, self.cells
        outer_span, is_set = emit.span, region.running is not False
        for mask, copy, span in reversed(region.exits):
            emit.span = span
            emit.folds += len(region.saved)
            for at, old in region.saved.items():
                value = copy.get(at, old)
                cells[at] = self._select(at, mask, value, cells[at]) if is_set else value
            is_set = True
        if region.is_escaped:
            masks = [mask for mask, _, _ in region.exits]
            self._narrow(reduce(emit.either, masks, region.running))
        emit.span = outer_span

    @contextmanager
    def apart(self, live: Scalar, addresses: Sequence[int], values: Components) -> Iterator[None]:
        """Run a loop's body with these in the cells, which it alone may write. All is undone."""
        regions, before = self._regions, self.read(addresses)
        self._regions = [Region(None, 0, live)]
        self.write(addresses, values)
        yield
        self.write(addresses, before)
        self._regions = regions
