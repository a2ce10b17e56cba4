"""One call of an ATen op, and the three ways to make it of our tensors.

A rule is tried first, then PyTorch's decomposition, and what is left becomes an opaque op.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any, Protocol

import torch

from workbench.core.convert import narrowed
from workbench.core.dispatch import cast
from workbench.core.dtypes import FLOAT32, is_half
from workbench.core.errors import TracerError
from workbench.core.limits import LimitError
from workbench.core.origin import Composite
from workbench.core.state import Setting, state
from workbench.core.tensor import Tensor
from workbench.core.tracing import node_of
from workbench.importers.framework import Framework, Function
from workbench.importers.opaque import OpaqueCall
from workbench.importers.torch.arrays import our_dtype, tensors_in, with_tensors
from workbench.importers.torch.preserving import random_state
from workbench.importers.torch.rules import RULES, TAKE_COMPLEX, decomposition
from workbench.importers.torch.rules.table import Result
from workbench.importers.values import unmasked

# They take only the shape and dtype of the tensor that they are given.
_OF_SHAPE = {
    *("empty_like", "zeros_like", "ones_like", "full_like", "rand_like", "randn_like"),
    *("randint_like", "new_empty", "new_empty_strided", "new_zeros", "new_ones", "new_full"),
    *("zero", "fill", "uniform", "exponential", "cauchy", "log_normal", "geometric", "random"),
}
_UNINITIALIZED = {"empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided"}
_INDEXING = {"index", "_unsafe_index", "index_put", "_index_put_impl"}
_READING = {torch.Tag.dynamic_output_shape, torch.Tag.data_dependent_output}


class AtenCall:
    """`name` is that of the op's form that writes nothing in place: "add", for `add_` too."""

    def __init__(self, op: Any, args: Any, kwargs: Any, written: list[torch.Tensor]) -> None:
        self.op, self.args, self.kwargs = op, args, kwargs
        self.name: str = op.overloadpacket.__name__
        if op.namespace != "aten":
            self.name = f"{op.namespace}.{self.name}"
        elif written and self.name.startswith("__i"):
            self.name = f"__{self.name[3:]}"
        elif written:
            self.name = self.name.removesuffix("_")
        self.tensors = self.before = tensors_in((args, kwargs))
        # An op such as `unsqueeze_` changes how the tensor views its storage, and no element.
        self.is_restriding = self.name == "as_strided" or torch.Tag.inplace_view in op.tags
        self.is_view = op.is_view or self.is_restriding
        self.written = [] if self.is_restriding else written
        self.leaves_garbage = self.name in _UNINITIALIZED
        self.is_wholly_read = self.name not in _INDEXING and not _READING.isdisjoint(op.tags)
        self.is_random = torch.Tag.nondeterministic_seeded in op.tags
        self._generator = kwargs.get("generator") or torch.default_generator
        self._random_state: torch.Tensor | None = None

    @property
    def ignores_values(self) -> bool:
        is_draw = self.name in ("bernoulli", "normal") and bool(self.written)
        return (self.name in _OF_SHAPE or is_draw) and len(self.tensors) == 1

    @property
    def deciding(self) -> list[torch.Tensor]:
        """The tensors whose values decide a shape, or go to Python."""
        if self.name in ("index", "masked_select"):
            return [x for x in self.tensors[1:] if x.dtype == torch.bool]
        return self.tensors if self.is_wholly_read else []

    def prepare(self) -> None:
        """Just before it runs: keep what running it again will need."""
        if self.is_random:
            self._random_state = self._generator.get_state()
        if self.written and self.name not in RULES:
            self.before = [x.detach().clone() if self._writes(x) else x for x in self.tensors]

    def _writes(self, x: torch.Tensor) -> bool:
        return any(x is each for each in self.written)

    def outputs(self, result: Any) -> list[torch.Tensor]:
        returned = tensors_in(result)
        return returned + [x for x in self.written if not any(x is y for y in returned)]

    def repeatable(self) -> Callable[..., list[torch.Tensor]]:
        """The call as a function of its tensors, with the same draws. It holds none of them."""
        op, generator, drawn_from = self.op, self._generator, self._random_state
        written = [n for n, x in enumerate(self.tensors) if self._writes(x)]
        template = with_tensors((self.args, self.kwargs), [torch.empty(0)] * len(self.tensors))
        is_view = self.is_view

        def again(*tensors: torch.Tensor) -> list[torch.Tensor]:
            given = [x.clone() if n in written or is_view else x for n, x in enumerate(tensors)]
            args, kwargs = with_tensors(template, given)
            draws = nullcontext() if drawn_from is None else random_state(generator, drawn_from)
            with draws, torch.autocast("cpu", enabled=False):
                returned = tensors_in(op(*args, **kwargs))
            changed = (given[n] for n in written)
            return returned + [x for x in changed if not any(x is y for y in returned)]

        return again


class OpRecorder(Protocol):
    """What translating an op needs of the recorder."""

    framework: Framework
    device: str
    all_opaque: bool
    is_decomposing: bool

    def fitted(self, x: Tensor, like: torch.Tensor) -> Tensor: ...
    def decomposed(self, function: Function, call: AtenCall, operands: Sequence[Tensor]) -> Any: ...


def translate(
    recorder: OpRecorder, call: AtenCall, operands: Sequence[Tensor], outputs: list[torch.Tensor]
) -> Sequence[Tensor | None]:
    """One of our tensors for each output. None stands for one that only PyTorch's kernels use."""
    device = recorder.device
    results = [Result(tuple(y.shape), narrowed(our_dtype(y.dtype), device)) for y in outputs]
    made: Any = NotImplemented
    if call.name in TAKE_COMPLEX or not any(x.is_complex() for x in (*call.tensors, *outputs)):
        try:
            made = _by_rule(recorder, call, operands, outputs, results)
        except (TracerError, LimitError):
            raise
        except (TypeError, ValueError, IndexError, OverflowError):
            pass  # our op refuses what PyTorch's takes, such as an axis of a scalar, or uint8 * -1
    if made is NotImplemented and recorder.is_decomposing:
        raise TypeError(f"{call.op} has no rule.")  # the op that it is part of becomes opaque
    if made is NotImplemented:
        name = str(call.op.overloadpacket)
        opaque = OpaqueCall(recorder.framework, name, call.repeatable(), results)
        is_plain_call = not (call.is_random or call.written) and call.op.namespace == "aten"
        return (
            _as_one_op(recorder, call, opaque, operands, outputs)
            if is_plain_call
            else opaque(*operands)
        )
    return made


def _by_rule(
    recorder: OpRecorder,
    call: AtenCall,
    operands: Sequence[Tensor],
    outputs: list[torch.Tensor],
    results: list[Result],
) -> Any:
    rule = RULES.get(call.name)
    if recorder.all_opaque and not (rule and rule.is_plain):
        return NotImplemented

    def by_rule(*given: Tensor) -> Any:
        assert rule is not None
        args, kwargs = with_tensors((call.args, call.kwargs), given)
        kwargs.pop("out", None)
        made = rule.function(results[0] if len(results) == 1 else results, *args, **kwargs)
        return [made] if isinstance(made, Tensor) else made

    if rule is not None and not rule.is_fused:
        return by_rule(*operands)
    function = None if rule else decomposition(call.name, call.op)

    def make(*given: Tensor) -> Any:
        if function is not None:
            return recorder.decomposed(function, call, given)
        # PyTorch's kernels work in float32, and round to half precision once.
        return by_rule(*(cast(x, FLOAT32) if is_half(x.dtype) else x for x in given))

    if rule is None and function is None:
        return NotImplemented
    return _as_one_op(recorder, call, make, operands, outputs)


def _as_one_op(
    recorder: OpRecorder,
    call: AtenCall,
    make: Callable[..., Any],
    operands: Sequence[Tensor],
    outputs: list[torch.Tensor],
) -> Any:
    """Its parts share a composite. A `where` among them masks the others, and nothing before."""
    if state.composite is not None:
        return make(*operands)
    packet = getattr(torch.ops.aten, call.name, None)
    composite = Composite(_title(call.name), packet and f"torch.ops.{packet}")
    with Setting(composite=composite):
        made = make(*(operands if isinstance(make, OpaqueCall) else map(unmasked, operands)))
        if made is NotImplemented:
            return made
        pairs = zip(made, outputs, strict=True)
        made = [None if x is None else recorder.fitted(x, y) for x, y in pairs]
    if state.staging is not None:
        nodes = [state.staging.node_for(x) for x in operands]
        composite.inputs, composite.options = with_tensors((call.args, call.kwargs), nodes)
        composite.options.pop("out", None)
        composite.output = node_of(made[0])
    return made


@functools.cache
def _title(name: str) -> str:
    """ "LayerNorm" for "native_layer_norm"."""
    words = name.strip("_").split("_")
    return "".join(x.capitalize() for x in words if x not in ("native", "forward", "linalg"))
