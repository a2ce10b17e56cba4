"""Running GLSL on vector registers, with an element in each lane."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from workbench.backend.glsl.runtime.shaders import kernel_error
from workbench.backend.glsl.scalars.executor import execute
from workbench.backend.glsl.scalars.target import SourceSite, Target
from workbench.backend.glsl.syntax.folding import Number
from workbench.backend.glsl.syntax.types import ScalarKind
from workbench.backend.glsl.values import Mapped, Pass
from workbench.backend.llvm.codegen import sources
from workbench.backend.llvm.codegen.arithmetic import Arithmetic, number
from workbench.backend.llvm.codegen.builder import INT, Register, integer
from workbench.core import limits
from workbench.core.errors import located
from workbench.core.formula_error import FormulaError

Reader = Callable[[Register], Register]
Step = Callable[[Register, Sequence[Register]], tuple[Register, Sequence[Register]]]
# There is no driver to have versions of its own, so these built-in functions are the library's.
_FROM_LIBRARY = {
    *("exp", "exp2", "log", "log2", "pow", "sin", "cos", "tan", "asin", "acos", "atan", "atan2"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
}
_SINCOS = "wb_sincos"
_MOST_UNROLLED = 16


def _refuse_endless(op: str) -> None:
    problem = f"The loops in the GLSL kernel of {op} are still running after "
    raise limits.LimitError(located(f"{problem}{limits.WHILE_STEPS:,} steps, which is the limit."))


@dataclass
class _LoopPlan:
    """What is assumed of a loop's carry. The body is written again until that is what it shows.

    What is the same in all lanes stays a scalar, and a counter has bounds. A read at an index that
    is made from it is then one plain load.
    """

    widths: list[int]
    most_steps: int | None
    counters: dict[int, tuple[int, int]] = field(default_factory=dict)


class VectorTarget(Target[Register]):
    """It runs one kernel once. `readers` give the elements of a pass's inputs."""

    unroll_limit = 0

    def __init__(
        self,
        arithmetic: Arithmetic,
        lanes: int,
        value: Mapped | Pass,
        readers: Mapping[str, Reader],
    ) -> None:
        self._math = arithmetic
        self._builder = arithmetic.builder
        self._lanes = lanes
        self._value = value
        self._op = value.node.op if value.node else "an op"
        self._readers = readers
        self._unrolls = False
        self._steps: Register | None = None  # made so far by the loops that are open

    def run(self, arguments: Sequence[Register]) -> Register:
        # With constant indices, a short loop that is written out reads without computing any.
        self._unrolls = self._value.loops <= _MOST_UNROLLED and all(x.known for x in arguments)
        try:
            return self._call(sources.source_of(self._value), arguments)
        except FormulaError as error:
            line = sources.line_at_fault(self._value, error)
            problem = " ".join(filter(None, [error.cause, error.suggestion]))
            raise kernel_error(self._op, sources.written_for(self._value), line, problem) from None
        except limits.LimitError as error:
            raise limits.LimitError(f"The GLSL kernel of {self._op} cannot run. {error}") from None

    def _call(self, source: sources.ParsedKernel, arguments: Sequence[Register]) -> Register:
        return execute(self, *source, [[x] for x in arguments], externals=[_SINCOS])[0]

    def at(self, site: SourceSite) -> None:
        return

    def constant(self, value: Number, kind: ScalarKind) -> Register:
        return number(value, kind)

    def apply(self, op: str, kind: ScalarKind, *operands: Register) -> Register:
        if op in _FROM_LIBRARY:
            return self._call(sources.library_function(f"wb_{op}", "ab"[: len(operands)]), operands)
        return self._math.apply(op, kind, *operands)

    def convert(self, x: Register, source: ScalarKind, kind: ScalarKind) -> Register:
        return self._math.convert(x, source, kind)

    def bitcast(self, x: Register, source: ScalarKind, kind: ScalarKind) -> Register:
        return self._math.bitcast(x, kind)

    def select(self, kind: ScalarKind, condition: Register, a: Register, b: Register) -> Register:
        return self._math.select(condition, a, b)

    def external(
        self, name: str, arguments: Sequence[Register], kinds: Sequence[ScalarKind], live: Register
    ) -> Sequence[Register]:
        return self._sincos(*arguments) if name == _SINCOS else [self._readers[name](*arguments)]

    def _sincos(self, x: Register) -> Sequence[Register]:
        """A sine's gradient has its cosine, and the two share a long reduction of the angle."""
        found = self._math.sines_and_cosines.get(x.name)
        if found is None or not all(y.region.is_open for y in found):
            source = sources.library_function(_SINCOS, "a", "vec2")
            found = self._math.sines_and_cosines[x.name] = execute(self, *source, [[x]])
        return found

    def loop(
        self,
        kinds: Sequence[ScalarKind],
        live: Register,
        carry: Sequence[Register],
        step: Step,
        most_steps: int | None,
    ) -> Sequence[Register]:
        for _ in range(_MOST_UNROLLED if self._unrolls else 0):
            if live.known and any(live.known):
                again, new = step(live, carry)
                carry = self._chosen(live, new, carry)
                live = self._math.apply("and", "bool", live, again)
        if live.known == (0,):
            return carry
        pairs = zip(kinds, carry, strict=True)
        widths = [self._lanes if kind == "float" else x.lanes for kind, x in pairs]
        plan = _LoopPlan([*widths, live.lanes], most_steps)
        results = None
        while results is None:
            results = self._attempt([*carry, live], step, plan)
        return results

    def _attempt(
        self, initial: list[Register], step: Step, plan: _LoopPlan
    ) -> list[Register] | None:
        """The loop's results, or None if the body has changed the plan. `live` comes last."""
        builder, math, outer_steps = self._builder, self._math, self._steps
        in_step = plan.widths[-1] == 1
        widths = plan.widths if in_step else [self._lanes] * len(initial)
        loop = builder.start_loop(
            [*map(builder.spread, initial, widths), outer_steps or integer(0)]
        )
        *carry, live, steps = loop.carry
        for place, bounds in plan.counters.items():
            carry[place].bounds = bounds
        self._steps = math.apply("add", "int", steps, integer(1))
        too_many = math.apply("gt", "int", self._steps, integer(limits.WHILE_STEPS))
        builder.fail_if(too_many, partial(_refuse_endless, self._op))
        again, new = step(live, carry)
        if not in_step:
            new = self._chosen(live, new, carry)
        following = [*new, math.apply("and", "bool", live, again)]
        steps, self._steps = self._steps, outer_steps
        plan.widths = [max(x.lanes, width) for x, width in zip(following, widths, strict=True)]
        known, plan.counters = plan.counters, self._counters(initial, carry, new, plan.most_steps)
        if plan.widths != widths or plan.counters != known:
            builder.close_region()
            return None
        builder.leave_unless(loop, math.any(following[-1]))
        *results, steps = builder.end_loop(loop, [*following, steps], [*new, steps])
        self._steps = outer_steps and steps
        return self._chosen(initial[-1], results, initial[:-1]) if in_step else results

    def _counters(
        self,
        initial: Sequence[Register],
        carry: Sequence[Register],
        new: Sequence[Register],
        most_steps: int | None,
    ) -> dict[int, tuple[int, int]]:
        """The bounds of each scalar that a pass's loop counts up from a constant."""
        if not (most_steps and self._readers):
            return {}
        return {
            place: (first.known[0], first.known[0] + most_steps - 1)
            for place, (first, x, then) in enumerate(zip(initial, carry, new, strict=False))
            if first.known and x.type == INT and abs(first.known[0]) < 2**30
            if then is self._math.apply("add", "int", x, integer(1))
        }

    def _chosen(
        self, live: Register, new: Sequence[Register], old: Sequence[Register]
    ) -> list[Register]:
        return [self._math.select(live, a, b) for a, b in zip(new, old, strict=True)]
