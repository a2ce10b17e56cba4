"""Running a function on no values, to refuse it when it is read, and to see what it needs."""

from collections.abc import Callable, Sequence
from typing import Any, Generic

from workbench.backend.glsl.scalars.effects import inlined_size
from workbench.backend.glsl.scalars.emitter import is_constant
from workbench.backend.glsl.scalars.executor import execute, initial_values
from workbench.backend.glsl.scalars.target import SourceSite, Target, V
from workbench.backend.glsl.syntax.folding import Number
from workbench.backend.glsl.syntax.tree import GlslFunction, GlslVariable, TranslationUnit
from workbench.backend.glsl.syntax.types import ScalarKind
from workbench.core import limits
from workbench.core.origin import GlslSpan

FRAME = "iFrame"


class ShadertoyTarget(Target[V], Generic[V]):
    """Reads `min(iFrame, 0)` as 0. Authors write it only to keep a driver from unrolling a loop."""

    unroll_limit = limits.GLSL_UNROLLED_LOOP_OPS
    frame: V | None = None

    def is_frame_or_zero(self, op: str, operands: Sequence[V]) -> bool:
        return (
            op == "min"
            and any(x is self.frame for x in operands)
            and any(map(self.is_zero, operands))
        )

    def is_zero(self, x: V) -> bool:
        raise NotImplementedError


class _Unknown:
    __slots__ = ("is_used", "is_zero")

    def __init__(self, is_zero: bool = False) -> None:
        self.is_zero = is_zero
        self.is_used = False


class _DryTarget(ShadertoyTarget[_Unknown]):
    def __init__(self, text: str) -> None:
        self._text = text
        self._start = 0
        self._passes = 1  # of the open loops, multiplied together

    def at(self, site: SourceSite) -> None:
        self._start = site.start

    def is_zero(self, x: _Unknown) -> bool:
        return x.is_zero

    def constant(self, value: Number, kind: ScalarKind) -> _Unknown:
        return _Unknown(value == 0)

    def _use(self, *operands: _Unknown) -> _Unknown:
        for x in operands:
            x.is_used = True
        return _Unknown()

    def apply(self, op: str, kind: ScalarKind, *operands: _Unknown) -> _Unknown | Number:
        return 0 if self.is_frame_or_zero(op, operands) else self._use(*operands)

    def convert(self, x: _Unknown, source: ScalarKind, kind: ScalarKind) -> _Unknown:
        return self._use(x)

    bitcast = convert

    def select(self, kind: ScalarKind, condition: _Unknown, a: _Unknown, b: _Unknown) -> _Unknown:
        return self._use(condition, a, b)

    def loop(
        self,
        kinds: Sequence[ScalarKind],
        live: _Unknown,
        carry: Sequence[_Unknown],
        step: Callable[[_Unknown, Sequence[_Unknown]], tuple[_Unknown, Sequence[_Unknown]]],
        most_steps: int | None,
    ) -> list[_Unknown]:
        outer, self._passes = self._passes, self._passes * (most_steps or 1)
        place = GlslSpan(self._text, self._start, self._start).place.capitalize()
        what = f"{place}: The number of passes of this loop, with those around it,"
        limits.check(what, self._passes, limits.WHILE_STEPS)
        again, new = step(_Unknown(), [_Unknown() for _ in carry])
        self._use(live, again, *carry, *new)
        self._passes = outer
        return [_Unknown() for _ in carry]


def needed_uniforms(
    unit: TranslationUnit, entry: GlslFunction
) -> dict[GlslVariable, list[Number | None]]:
    """The uniforms that the entry reads, each with its initial scalars, or None where not finite.

    Raises whatever running it would, whatever its arguments.
    """
    reached, target = unit.reach(entry), _DryTarget(unit.text)
    size, most = inlined_size(reached.functions), limits.GLSL_INLINED_NODES
    limits.check(f"With its calls written out, the size of {entry.name}", size, most)

    def unknown(variable: GlslVariable) -> list[Any]:
        return [_Unknown() for _ in range(variable.type.size)]

    uniforms = {x: unknown(x) for x in reached.globals if x.storage == "uniform" and x.type.size}
    by_name = {x.name: scalars for x, scalars in uniforms.items()}
    target.frame = by_name.get(FRAME, [None])[0]
    results = execute(target, unit, entry, [*map(unknown, entry.parameters)], by_name)
    is_idle = target.frame is not None and not target.frame.is_used and target.frame not in results
    initial: dict[GlslVariable, list[Any]] = initial_values(target, unit, entry)
    return {
        x: [scalar if is_constant(scalar) else None for scalar in initial[x]]
        for x in uniforms
        if not (is_idle and x.name == FRAME)
    }
