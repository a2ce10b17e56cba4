"""Follows a run of PyTorch's code, and makes each of its ops again of our tensors."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch.utils._python_dispatch import _disable_current_modes

from workbench import ops
from workbench.core import limits
from workbench.core.convert import narrowed
from workbench.core.dispatch import cast
from workbench.core.foreign import to_numpy
from workbench.core.progress import ProgressBar
from workbench.core.state import Setting, state
from workbench.core.tensor import Tensor
from workbench.importers.framework import Framework
from workbench.importers.torch import custom, translation
from workbench.importers.torch.arrays import (
    is_inexact_tensor,
    map_tensors,
    our_dtype,
    tensors_in,
    to_torch,
    with_tensors,
)
from workbench.importers.torch.interception import Listener
from workbench.importers.torch.memory import Memory, TracedValue, straight_through
from workbench.importers.torch.names import SMALLER, HeldTensor, Names
from workbench.importers.torch.preserving import Preserver, storage_id, written_by
from workbench.importers.torch.translation import AtenCall
from workbench.importers.values import captured


class Recorder(Listener):
    """PyTorch runs each op too, so that Python's control flow and the random draws are its own.

    While `is_exact`, its tensors hold the true values. Otherwise, as under `jit`, they give only
    the shapes, and whatever Python reads comes from our tensors.
    """

    def __init__(
        self,
        framework: Framework,
        names: Names,
        preserver: Preserver,
        device: str,
        replaced: Mapping[int, Tensor],
        all_opaque: bool,
        progress: ProgressBar,
    ) -> None:
        super().__init__()
        self.framework, self.device, self.all_opaque = framework, device, all_opaque
        self.memory = Memory(device)
        self.is_exact = not replaced
        self.reads = 0  # how often values have left PyTorch's tensors
        self.used: list[HeldTensor] = []
        self._names, self._preserver, self._replaced = names, preserver, replaced
        self._progress, self._elements = progress, 0
        self._variables: set[int] = set()  # the leaves that our gradients reach
        self._resolved: set[int] = set()  # copies of `z.conj()`, made below autograd for an op
        self._outer_scope = state.scope
        self.is_decomposing = False

    def call_module(self, module: torch.nn.Module, proceed: Callable[[], Any]) -> Any:
        path = self._names.path(module)
        if path is None:
            return proceed()
        with Setting(scope=".".join(filter(None, [self._outer_scope, path]))):
            return proceed()

    def call_function(self, function: Any, args: Any, proceed: Callable[[], Any]) -> Any:
        return custom.follow(self, function, args, proceed)

    def read(self, x: torch.Tensor) -> torch.Tensor:
        with _disable_current_modes():
            if not self.is_traced(x):
                return x
            self.reads += 1
            values = self.memory.read(x).tensor.peek()
            return x if self.is_exact else to_torch(values).to(x.dtype)

    def is_traced(self, x: torch.Tensor) -> bool:
        """Whether it comes from an argument or a weight."""
        if not self.memory.is_bound(x) and not self._preserver.is_new(x):
            held = self._names.held.get(id(x))
            if held is None and x.requires_grad and x.is_leaf:
                held = None if self.memory.knows(x) else self._names.add_tensor(x, "w", "w")
            if held is not None:
                self._capture(held)
        return self.memory.knows(x)

    def _capture(self, held: HeldTensor) -> None:
        x = held.tensor
        if (value := self._replaced.get(id(x))) is None:
            # A buffer may be about to change, as running statistics do.
            array = to_numpy(x) if isinstance(x, torch.nn.Parameter) else to_numpy(x).copy()
            value = captured(held.name, array, self.device, varied=x.requires_grad)
        self._variables.add(id(x))
        self.used.append(held)
        self.memory.bind(x, TracedValue(value, x.requires_grad))

    def operand(self, x: torch.Tensor) -> TracedValue:
        """x as autograd sees it here: a constant after `detach`, and under `no_grad`."""
        value = self.memory.read(x)
        if value.live and not self.is_decomposing and not self._is_recorded(x):
            return TracedValue(ops.stop_gradient(value.tensor))
        return value

    def _is_recorded(self, x: torch.Tensor) -> bool:
        is_variable = not x.is_leaf or id(x) in self._variables
        is_in_graph = (x.requires_grad and is_variable) or id(x) in self._resolved
        return torch.is_grad_enabled() and is_in_graph

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if self.is_decomposing:  # autograd, which breaks up such ops as `to`, is not above us
            with self:
                if (parts := op.decompose(*args, **kwargs)) is not NotImplemented:
                    return parts
        call = AtenCall(op, args, kwargs, written_by(op, args, kwargs))
        # Every tensor is asked about, since a weight is captured when it is first seen.
        traced = [self.is_traced(x) for x in call.tensors]
        is_traced = any(traced)
        if not is_traced and (call.is_view or call.written or not call.tensors):
            return self._run_constant(call)
        if call.ignores_values:
            return self._run_constant(call)
        if not is_traced:
            result = self._run_constant(call)
            # An op of constants is shown only if a NaN or an infinity begins there.
            if not _are_finite(tensors_in(result)) and _are_finite(call.tensors):
                self._follow(call, [*map(self.operand, call.tensors)], result)
            return result
        read = {id(x): self.read(x) for x in call.deciding}
        # A view's gradient is settled where the view is used.
        operands = [*map(self.memory.read if call.is_view else self.operand, call.tensors)]
        call.prepare()
        unseen = [self._unseen_by_autograd(x, call) for x in call.written]
        result = self._run(call, *map_tensors(lambda x: read.get(id(x), x), (args, kwargs)))
        self._follow(call, operands, result, unseen)
        if call.name == "clone" and operands[0].live and (args[0].is_conj() or args[0].is_neg()):
            self._resolved.add(id(result))
        return result

    def _unseen_by_autograd(self, x: torch.Tensor, call: AtenCall) -> TracedValue | None:
        """What x was, if it keeps that gradient through this write, as in `x.data.clamp_(0)`."""
        is_seen = self.is_decomposing or any(map(self._is_recorded, call.tensors))
        return None if is_seen else self.memory.read(x)

    def _run_constant(self, call: AtenCall) -> Any:
        result = self._run(call, call.args, call.kwargs)
        if call.leaves_garbage:
            result.zero_()
        for x in call.written:
            self.memory.forget_constant(x)
            if self.memory.knows(x):
                new, old = TracedValue(self.memory.constant(x)), self._unseen_by_autograd(x, call)
                self.memory.write(x, new if old is None else straight_through(old, new))
        return result

    def _run(self, call: AtenCall, args: Any, kwargs: Any) -> Any:
        try:
            result = call.op(*args, **kwargs)
        except (RuntimeError, IndexError):
            # PyTorch refuses some values, such as a NaN for a probability. Shapes will then do.
            is_about_values = call.name == "_linalg_check_errors" or not _are_finite(call.tensors)
            if self.is_exact and not is_about_values:
                raise
            self.is_exact = False
            result = _shapes_only(call.op, args, kwargs, call.written)
        if not call.is_view and not self.is_decomposing:
            self._elements += sum(y.numel() for y in tensors_in(result))
            what = "The number of elements that the model has computed so far"
            limits.check(what, self._elements, limits.IMPORTED_ELEMENTS, SMALLER)
            self._progress.update()
        return result

    def _follow(
        self,
        call: AtenCall,
        operands: Sequence[TracedValue],
        result: Any,
        unseen: Sequence[TracedValue | None] = (),
    ) -> None:
        outputs = call.outputs(result)
        live = any(x.live for x in operands)
        if call.is_restriding:
            for y in outputs:
                self.memory.bind(y, self.memory.view_of(y), is_view=True)
            return
        if not outputs or (call.is_wholly_read and not any(map(is_inexact_tensor, outputs))):
            return  # as nonzero does, it gives what follows from values that have been read
        made = translation.translate(self, call, [x.tensor for x in operands], outputs)
        olds = dict(zip(map(id, call.written), unseen, strict=False))
        given = {storage_id(x) for x in call.tensors}
        for y, tensor in zip(outputs, made, strict=True):
            if tensor is None:
                continue
            value = TracedValue(self.fitted(tensor, y), live and is_inexact_tensor(y))
            if id(y) not in olds:
                self.memory.bind(y, value, is_view=storage_id(y) in given)
                continue
            self.memory.forget_constant(y)
            old = olds[id(y)]
            self.memory.write(y, value if old is None else straight_through(old, value))

    def fitted(self, x: Tensor, like: torch.Tensor) -> Tensor:
        shape = tuple(like.shape)
        if x.shape != shape:
            x = ops.reshape(x, shape) if x.size == like.numel() else ops.broadcast_to(x, shape)
        return cast(x, narrowed(our_dtype(like.dtype), self.device))

    def decomposed(
        self, function: Callable[..., Any], call: AtenCall, operands: Sequence[Tensor]
    ) -> list[Tensor | None]:
        """Follow PyTorch's own definition of an op in simpler ones."""
        copies = [x.detach().clone() for x in call.before]
        for copy, original, value in zip(copies, call.tensors, operands, strict=True):
            if self.memory.knows(original) or not _are_finite([copy]):
                self.memory.bind(copy, TracedValue(value, True))
        args, kwargs = with_tensors((call.args, call.kwargs), copies)
        outer, self.is_decomposing = self.is_decomposing, True
        try:
            with self, torch.no_grad():
                result = function(*args, **kwargs)
        finally:
            self.is_decomposing = outer
        if result is NotImplemented:
            return NotImplemented
        return [self.memory.read(y).tensor for y in tensors_in(result)]


def _are_finite(tensors: Sequence[torch.Tensor]) -> bool:
    floats = (x for x in tensors if x.is_floating_point() and x.layout == torch.strided)
    return all(bool(x.isfinite().all()) for x in floats)


def _shapes_only(op: Any, args: Any, kwargs: Any, written: Sequence[torch.Tensor]) -> Any:
    if not op._schema.returns:
        return None
    args, kwargs = map_tensors(lambda x: torch.empty_like(x, device="meta"), (args, kwargs))
    result = op(*args, **kwargs)
    if written:
        return with_tensors(result, written)
    return map_tensors(lambda y: torch.zeros_like(y, device="cpu"), result)
