"""The backward pass over a tape.

A cotangent may carry a mask of where it is live. Outside the mask it counts as exactly zero,
whatever it holds, so the branch that `where` did not take can be NaN and still add nothing.
Elementwise ops hand the mask on untouched; the zeros are written only when they must be.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from workbench.core import origin
from workbench.core.convert import as_tensor
from workbench.core.dispatch import cast
from workbench.core.errors import DTypeError, ShapeError, about
from workbench.core.registry import OpConfig, gradient_table
from workbench.core.shapes import Shape
from workbench.core.state import state
from workbench.core.tensor import Tensor
from workbench.core.tracing import node_of
from workbench.ops.logic import logical_not, where
from workbench.ops.reductions import aligned
from workbench.ops.shaping import broadcast_to, sum_to_shape
from workbench.transforms.tape import Entry


class Cotangent(NamedTuple):
    value: Tensor
    mask: Tensor | None = None  # broadcasts to the value's shape; None is live everywhere

    def zeroed(self) -> Tensor:
        return self.value if self.mask is None else where(self.mask, self.value, 0)


# Told of each step: the entry, the cotangent of its output, and what each input receives.
Observer = Callable[[Entry, Cotangent, Sequence[Cotangent | None]], None]


def backward(
    entries: Sequence[Entry | None],
    seeds: Iterable[tuple[int, Cotangent]],
    observer: Observer | None = None,
) -> dict[int, Cotangent]:
    """From cotangents at some places on a tape to those of its variables."""
    pending: dict[int, Cotangent] = {}
    for place, seed in seeds:
        _accumulate(pending, place, seed)
    for place in range(max(pending, default=-1), -1, -1):
        entry = entries[place]
        if entry is None or place not in pending:
            continue
        forward = node_of(entry[4]) if state.staging is not None else None
        if forward is None:
            _step(entry, pending.pop(place), pending, observer)
        else:
            with origin.restored(forward.origin._replace(forward=forward)):
                _step(entry, pending.pop(place), pending, observer)
    return pending


def _accumulate(pending: dict[int, Cotangent], place: int, new: Cotangent) -> None:
    old = pending.get(place)
    if old is None:
        pending[place] = new
    elif old.mask is new.mask:
        pending[place] = Cotangent(old.value + new.value, old.mask)
    else:
        mask = None if old.mask is None or new.mask is None else old.mask | new.mask
        pending[place] = Cotangent(old.zeroed() + new.zeroed(), mask)


def _step(
    entry: Entry, dy: Cotangent, pending: dict[int, Cotangent], observer: Observer | None
) -> None:
    op, inputs, places, _, output = entry
    if output.dtype.kind == "c":
        raise DTypeError(about(op.name, "has a complex result; gradients are of real values only"))
    shares = _shares(entry, dy)
    for index, share in enumerate(shares):
        place = places[index]
        if share is not None and place is not None:
            value, target = share.value, inputs[index]
            if value.shape != target.shape or value.dtype is not target.dtype:
                share = shares[index] = _fitted(op, share, target, output.shape)
            _accumulate(pending, place, share)
    if observer is not None:
        observer(entry, dy, shares)


def _shares(entry: Entry, dy: Cotangent) -> list[Cotangent | None]:
    """What each input receives, before broadcasting is undone."""
    op, inputs, places, attrs, _ = entry
    value, mask = dy
    masks: Sequence[Tensor | None]
    if op.name == "Select":
        taken = [None if places[1] is None else inputs[0]]
        taken += [None if places[2] is None else logical_not(inputs[0])]
        masks = [None, *(side if side is None or mask is None else mask & side for side in taken)]
    elif mask is None or op.elementwise:
        masks = [mask] * len(inputs)
    elif op.family == "reduction":
        rows = aligned(broadcast_to(mask, value.shape), inputs[0].shape, attrs["axis"])
        masks = [rows] * len(inputs)
    elif op.family == "routing":
        live = _run_rule(entry, cast(broadcast_to(mask, value.shape), value.dtype))
        value, masks = dy.zeroed(), [None if count is None else count != 0 for count in live]
    else:
        value, masks = dy.zeroed(), [None] * len(inputs)
    return [
        None if share is None else Cotangent(share, live_at)
        for share, live_at in zip(_run_rule(entry, value), masks, strict=True)
    ]


def _run_rule(entry: Entry, dy: Tensor) -> list[Tensor | None]:
    """Call the op's gradient config, and of its thunks those that are needed."""
    op, inputs, places, attrs, output = entry
    config = gradient_table.get(op.name)
    if config is None:
        advice = "Add one with wb.register_gradient, or pass grad=... to wb.define_op"
        raise LookupError(about(op.name, f"has no gradient config. {advice}"))
    names = op.inputs
    saved: list[Any] = [
        inputs[names.index(name)] if name in names else tuple(inputs[len(names) - 1 :])
        for name in config.inputs_to_save
    ]
    if any(config.outputs_to_save):
        saved.append(output)
    thunks = config.grad_func(dy, *saved, **attrs)
    shares = []
    for index, place in enumerate(places):
        share = None if place is None else _thunk(op, thunks, index)()
        shares.append(share if share is None else as_tensor(share, dy.device))
    return shares


def _thunk(op: OpConfig, thunks: Mapping[str, Any], index: int) -> Callable[[], Any]:
    last = len(op.inputs) - 1
    name = op.inputs[min(index, last)]
    try:
        thunk = thunks[name[1:]][index - last] if name[0] == "*" else thunks[name]
    except (KeyError, IndexError, TypeError):
        thunk = None
    if not callable(thunk):
        wanted = f'{{"{name.lstrip("*")}": lambda: ...}}'
        raise TypeError(about(op.name, f"has a gradient config that must return {wanted}"))
    return thunk


def _fitted(op: OpConfig, share: Cotangent, target: Tensor, output_shape: Shape) -> Cotangent:
    """The share in the shape and dtype of its input: no rule has to undo a broadcast."""
    value, mask = share
    if value.shape != target.shape:
        spread = output_shape if op.elementwise else value.shape
        if not (_broadcasts(value.shape, spread) and _broadcasts(target.shape, spread)):
            shapes = f"shape {value.shape} for an input of shape {target.shape}"
            raise ShapeError(about(op.name, f"has a gradient config that gave {shapes}"))
        value = sum_to_shape(broadcast_to(share.zeroed(), spread), target.shape)
        if mask is not None:
            mask = sum_to_shape(cast(broadcast_to(mask, spread), value.dtype), target.shape) != 0
    return Cotangent(cast(value, target.dtype), mask)


def _broadcasts(small: Shape, large: Shape) -> bool:
    pairs = zip(reversed(small), reversed(large), strict=False)
    return len(small) <= len(large) and all(a in (1, b) for a, b in pairs)
