"""The executor's target whose scalars are tensors, with a lane for each element of the batch."""

from collections.abc import Callable, Sequence
from typing import Any

from workbench import ops
from workbench.backend.glsl.scalars.emitter import is_constant
from workbench.backend.glsl.scalars.target import SourceSite
from workbench.backend.glsl.syntax.folding import Number, to_float32, wrapped
from workbench.backend.glsl.syntax.tree import GlslVariable
from workbench.backend.glsl.syntax.types import ScalarKind
from workbench.core import dtypes
from workbench.core.convert import literal
from workbench.core.dispatch import apply, cast
from workbench.core.dtypes import DType
from workbench.core.origin import Composite, GlslSpan
from workbench.core.shapes import Shape
from workbench.core.state import Setting, state
from workbench.core.tensor import Literal, Tensor
from workbench.core.tracing import node_of
from workbench.importers.glsl import integers
from workbench.importers.glsl.dry_run import ShadertoyTarget
from workbench.importers.glsl.values import scalar_names
from workbench.transforms.control.functions import named_scan, named_while_loop

_LIVE = "still looping"
_SAME_NAME = """
add sub neg abs sign floor ceil trunc sqrt exp exp2 log log2
sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh
"""
_KERNELS = {name: name.capitalize() for name in _SAME_NAME.split()} | {
    "mul": "Multiply",
    "div": "RealDiv",
    "min": "Minimum",
    "max": "Maximum",
    "lt": "Less",
    "le": "LessEqual",
    "gt": "Greater",
    "ge": "GreaterEqual",
    "eq": "Equal",
    "ne": "NotEqual",
    "shl": "LeftShift",
    "shr": "RightShift",
    "and": "BitwiseAnd",
    "or": "BitwiseOr",
    "xor": "BitwiseXor",
    "not": "BitwiseNot",
    "roundEven": "Round",
    "inversesqrt": "Rsqrt",
    "pow": "Powr",
    "isnan": "IsNan",
    "isinf": "IsInf",
}
_LOGIC = {"and": "LogicalAnd", "or": "LogicalOr", "xor": "LogicalXor", "not": "LogicalNot"}
_INTEGER_RULES = {"int": integers.SIGNED, "uint": integers.UNSIGNED}
# Ours have GLSL's meaning, and tools know them by name.
_OURS: dict[str, Callable[..., Tensor]] = {
    "clamp": ops.clamp,
    "fract": ops.fract,
    "mix": ops.mix,
    "smoothstep": ops.smoothstep,
}


def as_written(x: float) -> float:
    """The short decimal that a float32 stands for, such as 0.3, for reports and exports."""
    short = float(f"{x:.7g}")
    return short if not x.is_integer() and to_float32(short) == x else x


def _length(*components: Tensor) -> Tensor:
    """By `hypot`, whose gradient is 0 at the origin, as deep inside a box."""
    total, *others = components
    for x in others:
        total = ops.hypot(total, x)
    return total if others else abs(total)


class TensorTarget(ShadertoyTarget[Tensor]):
    """It sets the origin in `state` as it goes, so whoever runs it must put that back."""

    def __init__(self, text: str, real: DType, batch: Shape, device: str) -> None:
        self._text = text
        self._batch = batch
        self._carried: list[str] = []
        self._device = device
        self._outer_scope = [state.scope] if state.scope else []
        self.dtypes = {
            "float": real,
            "int": dtypes.INT32,
            "uint": dtypes.INT32,
            "bool": dtypes.BOOL,
        }

    def at(self, site: SourceSite) -> None:
        span = state.source = GlslSpan(self._text, site.start, site.end)
        span.callers = site.callers
        state.scope = ".".join([*self._outer_scope, *site.calls])

    def is_zero(self, x: Tensor) -> bool:
        return isinstance(x, Literal) and x.value == 0

    def constant(self, value: Number, kind: ScalarKind) -> Tensor:
        if kind == "float":
            value = as_written(float(value))
        elif kind == "uint":
            value = wrapped(int(value), "int")
        return literal(value, self.dtypes[kind], self._device)

    def apply(self, op: str, kind: ScalarKind, *operands: Tensor) -> Tensor | Number:
        if kind == "bool":
            return apply(_LOGIC.get(op) or _KERNELS[op], *operands)
        if kind != "float":
            if self.is_frame_or_zero(op, operands):
                return 0
            if op in _INTEGER_RULES[kind]:
                return _INTEGER_RULES[kind][op](*operands)
        elif op == "pow" and isinstance(power := operands[1], Literal) and power.value % 1 > 0:
            return apply("Pow", *operands)  # which has no such power of a negative number either
        return apply(_KERNELS[op], *operands)

    def convert(self, x: Tensor, source: ScalarKind, kind: ScalarKind) -> Tensor:
        if source == "uint":
            return integers.uint_to_float(x, self.dtypes[kind])
        if (source, kind) == ("float", "uint"):
            return integers.float_to_uint(x)
        return cast(x, self.dtypes[kind])

    def bitcast(self, x: Tensor, source: ScalarKind, kind: ScalarKind) -> Tensor:
        if kind == "float":
            return cast(apply("IntBitsToFloat", x), self.dtypes[kind])
        return apply("FloatBitsToInt", x) if source == "float" else x

    def select(self, kind: ScalarKind, condition: Tensor, a: Tensor, b: Tensor) -> Tensor:
        return ops.where(condition, a, b)

    def builtin(
        self,
        name: str,
        kind: ScalarKind,
        arguments: Sequence[Sequence[Tensor | Number]],
        expand: Callable[[], list[Tensor | Number]],
    ) -> list[Tensor | Number]:
        scalars: list[Any] = [x for argument in arguments for x in argument]
        varies = kind == "float" and not all(map(is_constant, scalars))

        def tensors() -> list[Tensor]:
            return [self.constant(x, kind) if is_constant(x) else x for x in scalars]

        if varies and name in _OURS:
            return [_OURS[name](*tensors())]
        call = state.composite or Composite(name[0].upper() + name[1:], None)
        is_outermost = state.composite is None
        results: list[Tensor | Number]
        with Setting(composite=call):
            results = [_length(*tensors())] if varies and name == "length" else expand()
        if is_outermost and len(results) == 1 and name in ("length", "mod", "step"):
            call.inputs = tuple(node_of(x) or x for x in scalars)
            call.output = node_of(results[0])
        return results

    def carrying(self, variables: Sequence[GlslVariable]) -> None:
        names: dict[str, GlslVariable] = {}
        for variable in variables:
            name = variable.name
            while name in names:  # a local may hide a global
                name += "_"
            names[name] = variable
        self._carried = [x for name, of in names.items() for x in scalar_names(name, of.type)]

    def spread(self, x: Tensor) -> Tensor:
        return x if x.shape == self._batch else ops.broadcast_to(x, self._batch)

    def loop(
        self,
        kinds: Sequence[ScalarKind],
        live: Tensor,
        carry: Sequence[Tensor],
        step: Callable[[Tensor, Sequence[Tensor]], tuple[Tensor, Sequence[Tensor]]],
        most_steps: int | None,
    ) -> list[Tensor]:
        header = Setting(source=state.source, scope=state.scope)
        # The body's inputs are named after these keys. No variable's name has a space in it.
        others = (f"result {n}" for n in range(len(carry) - len(self._carried)))
        names = [*self._carried, *others]

        def named(live: Tensor, scalars: Sequence[Tensor]) -> dict[str, Tensor]:
            return dict(zip([_LIVE, *names], map(self.spread, [live, *scalars]), strict=True))

        def advance(old: dict[str, Tensor]) -> dict[str, Tensor]:
            live = old[_LIVE]
            with header:
                again, new = step(live, [old[name] for name in names])
            kept = [ops.where(live, x, old[name]) for x, name in zip(new, names, strict=True)]
            return named(live & again, kept)

        first = named(live, carry)
        if most_steps is None:
            last = named_while_loop("while", lambda now: ops.any(now[_LIVE]), advance, first, [""])
        else:
            last, _ = named_scan(
                "for", lambda now, _: (advance(now), None), first, None, most_steps, False, ["", ""]
            )
        return [last[name] for name in names]
