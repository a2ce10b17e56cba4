"""What the executor asks of whatever it runs GLSL on: operations on 32-bit scalars.

A target's value stands for one scalar in each of many lanes, which all run the same code. The
executor never looks inside one. It keeps constants as Python numbers, and folds them itself.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, TypeVar

from workbench.backend.glsl.syntax.folding import Number
from workbench.backend.glsl.syntax.tree import GlslVariable
from workbench.backend.glsl.syntax.types import ScalarKind

V = TypeVar("V")


class SourceSite(NamedTuple):
    """The characters of the source that are being run, and the calls that led there."""

    start: int
    end: int
    calls: tuple[str, ...]  # outermost first, without the entry point
    callers: tuple[int, ...]  # where each of those calls starts


class Target(Protocol[V]):
    """Subclass it to inherit the hooks, which do nothing by default."""

    # A loop with constant bounds is unrolled if that takes no more operations than this.
    unroll_limit: int

    def constant(self, value: Number, kind: ScalarKind) -> V: ...

    def apply(self, op: str, kind: ScalarKind, *operands: V) -> V | Number:
        """An operation on operands that are all of this kind. No operands may make it trap.

            float, int, uint   add sub mul div neg min max, and lt le gt ge, which give a bool
            any kind           eq ne, which give a bool; with a NaN, only ne holds
            float, int         abs sign
            int, uint          rem shl shr
            int, uint, bool    and or xor not
            float              floor ceil trunc roundEven sqrt inversesqrt exp exp2 log log2 pow
                               sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh,
                               and isnan isinf, which give a bool

        Integers wrap around, and div and rem round toward zero. A shift's count is from 0 to 31.
        A target that knows the result may give the number.
        """

    def convert(self, x: V, source: ScalarKind, kind: ScalarKind) -> V:
        """From float to int or uint, or from int, uint or bool to float; or bool to int or uint."""

    def bitcast(self, x: V, source: ScalarKind, kind: ScalarKind) -> V:
        """The same bits, between any two of float, int and uint."""

    def select(self, kind: ScalarKind, condition: V, a: V, b: V) -> V: ...

    def loop(
        self,
        kinds: Sequence[ScalarKind],
        live: V,
        carry: Sequence[V],
        step: Callable[[V, Sequence[V]], tuple[V, Sequence[V]]],
        most_steps: int | None,
    ) -> Sequence[V]:
        """The last carry of a loop that is not unrolled. `step` may read values from outside.

            while any(live):
                again, new = step(live, carry)
                carry, live = select(live, new, carry), live and again

        No lane is live after `most_steps`, if that is known. `step` may be called more than once.
        """

    def at(self, site: SourceSite) -> None:
        """Told where the next operations come from."""
        return

    def carrying(self, variables: Sequence[GlslVariable]) -> None:
        """Told, before a `loop`, whose scalars its carry begins with."""
        return

    def builtin(
        self,
        name: str,
        kind: ScalarKind,
        arguments: Sequence[Sequence[V | Number]],
        expand: Callable[[], list[V | Number]],
    ) -> list[V | Number]:
        """The result of a built-in function that is no single operation, which `expand` computes.

        `kind` is the first argument's. One that works by component is called for each in turn.
        """
        return expand()

    def external(
        self, name: str, arguments: Sequence[V], kinds: Sequence[ScalarKind], live: V
    ) -> Sequence[V]:
        """Run a function that is left to the target. Its result has scalars of these kinds."""
        message = f"{type(self).__name__} cannot call {name}."
        raise NotImplementedError(message)
