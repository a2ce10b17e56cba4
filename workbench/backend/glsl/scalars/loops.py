"""Loops: unrolled while that is cheap, and what is left handed to the target as one loop."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

from workbench.backend.glsl.scalars.emitter import Emitter, Scalar, is_constant
from workbench.backend.glsl.scalars.expressions import ExpressionExecutor
from workbench.backend.glsl.scalars.memory import CellStack, Jump
from workbench.backend.glsl.scalars.tasks import Task, finish
from workbench.backend.glsl.scalars.trips import LoopFacts, count_trips, is_conjunction, loop_facts
from workbench.backend.glsl.syntax.folding import ONES
from workbench.backend.glsl.syntax.tree import LoopStmt, Stmt, TextSpan
from workbench.core import limits


def _header(loop: LoopStmt) -> TextSpan:
    return (loop.condition or loop).span


class LoopExecutor(ExpressionExecutor):
    def __init__(self, emit: Emitter, memory: CellStack) -> None:
        super().__init__(emit, memory)
        self.result = range(0)  # the cells of the innermost function's result
        self._facts: dict[LoopStmt, LoopFacts] = {}
        self._target_loops = 0  # that are open

    @abstractmethod
    def run(self, statements: Sequence[Stmt]) -> Task[None]: ...

    def loop(self, loop: LoopStmt) -> Task[None]:
        if loop not in self._facts:
            self._facts[loop] = loop_facts(loop)
        facts, emit, memory = self._facts[loop], self.emit, self.memory
        emit.folds += 16
        memory.open("break")
        yield self.run(loop.setup)
        if not loop.tests_first:
            yield self._pass(loop)
        left = yield self._most_trips(loop, facts)
        start, last_cost = emit.cost, facts.cost
        while memory.running is not False:
            before = emit.cost
            test = yield self._test(loop)
            if test is False:
                break
            if left is None:
                can_end = not facts.has_fixed_condition or memory.running is True
                unrolls = test is True and can_end and before - start <= emit.target.unroll_limit
            else:
                # In a target's loop, each pass would have to select among an array's elements.
                unrolls = left <= max(1, facts.longest_array)
                unrolls |= before - start + last_cost * left <= emit.target.unroll_limit
            if not unrolls:
                yield self._hand_over(loop, facts, test, left)
                break
            yield self.branch(test, _header(loop), None, self._jump("break"))
            yield self._pass(loop)
            emit.folds += 8
            last_cost, left = max(emit.cost - before, 1), left and left - 1
        memory.close()

    def _jump(self, jump: Jump) -> Task[None]:
        yield from ()
        self.memory.jump(jump)

    def _test(self, loop: LoopStmt) -> Task[Scalar]:
        test = True if loop.condition is None else (yield self.evaluate(loop.condition))[0]
        self.emit.span = _header(loop)
        return test

    def _pass(self, loop: LoopStmt) -> Task[None]:
        self.memory.open("continue")
        yield self.run(loop.body.statements)
        self.memory.close()
        if loop.step is not None and self.memory.running is not False:
            yield self.evaluate(loop.step)

    def _most_trips(self, loop: LoopStmt, facts: LoopFacts) -> Task[int | None]:
        counts = []
        for counter in facts.counters:
            (start,) = self.memory.read(self.addresses[counter.variable])
            amount = ONES[counter.variable.type.kinds[0]]
            if counter.amount is not None:
                (amount,) = yield self.evaluate(counter.amount)
            (bound,) = yield self.evaluate(counter.bound)
            if all(map(is_constant, (start, amount, bound))):
                counts.append(count_trips(counter, start, amount, bound))
                self.emit.folds += counts[-1] or 0
        most = min((count for count in counts if count is not None), default=None)
        if most is None or most <= limits.WHILE_STEPS:
            return most
        if not facts.has_exit and not is_conjunction(loop.condition):
            self.emit.span = _header(loop)
            self.emit.refuse(f"This loop makes over {limits.WHILE_STEPS:,} passes, the limit.")
        return None

    def _hand_over(
        self, loop: LoopStmt, facts: LoopFacts, test: Scalar, left: int | None
    ) -> Task[None]:
        emit, memory = self.emit, self.memory
        endless = "This loop never ends: nothing in it can make its condition false."
        if facts.has_fixed_condition and not facts.has_exit:
            emit.refuse(endless)
        if self._target_loops >= limits.GLSL_LOOP_DEPTH:
            emit.refuse(f"Loops are nested over {limits.GLSL_LOOP_DEPTH} deep, which is the limit.")
        again, returned = memory.allocate([False, False], ["bool", "bool"])
        cells = [at for variable in facts.writes for at in self.addresses[variable]]
        cells += [*self.result, returned] if facts.has_return else []
        kinds = [memory.kinds[at] for at in cells]

        def step(live: Any, carry: Sequence[Any]) -> tuple[Any, list[Any]]:
            emit.forget_site()
            with memory.apart(live, [again, returned, *cells], [False, False, *carry]):
                finish(self._carried_pass(loop, again, returned))
                goes_on, new = memory.cells[again], memory.read(cells)
            emit.span = _header(loop)
            if goes_on is True:
                emit.refuse(endless)
            emit.located()
            return emit.value(goes_on, "bool"), emit.values(new, kinds)

        live = emit.value(emit.both(memory.live(), test), "bool")
        emit.target.carrying(facts.writes)
        self._target_loops += 1
        last = emit.located().loop(
            kinds, live, emit.values(memory.settled(cells), kinds), step, left
        )
        self._target_loops -= 1
        emit.forget_site()
        memory.write(cells, last)
        yield self.branch(memory.cells[returned], _header(loop), self._jump("return"), None)

    def _carried_pass(self, loop: LoopStmt, again: int, returned: int) -> Task[None]:
        """One pass, in which jumps only set the two flags."""
        memory = self.memory
        memory.write([again, returned], [False, True])
        memory.open("return")
        memory.open("break")
        yield self._pass(loop)
        if memory.running is not False:
            memory.write([again], [(yield self._test(loop))])
        memory.close()
        memory.write([returned], [False])
        memory.close()
