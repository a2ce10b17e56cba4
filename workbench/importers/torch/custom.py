"""`torch.autograd.Function`: its forward ops are followed, and its `backward` is their rule."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import torch
from torch.utils._python_dispatch import _disable_current_modes

from workbench import ops
from workbench.core import tree
from workbench.core.errors import TracerError
from workbench.core.origin import Composite
from workbench.core.state import Setting
from workbench.core.tensor import Tensor
from workbench.importers.framework import ArrayFunction, Framework
from workbench.importers.opaque import OpaqueCall
from workbench.importers.torch.arrays import tensors_in, vjp
from workbench.importers.torch.memory import Memory, TracedValue
from workbench.importers.torch.preserving import random_state, storage_id
from workbench.transforms.control.custom_call import CustomRule, apply_rule
from workbench.transforms.control.pullback import NOWHERE, Packed


class CallRecorder(Protocol):
    """What following a custom function needs of the recorder."""

    framework: Framework
    memory: Memory
    reads: int

    def is_traced(self, x: torch.Tensor) -> bool: ...
    def operand(self, x: torch.Tensor) -> TracedValue: ...


def follow(
    recorder: CallRecorder, function: Any, args: Sequence[Any], run: Callable[[], Any]
) -> Any:
    places = [n for n, x in enumerate(args) if isinstance(x, torch.Tensor)]
    with _disable_current_modes():
        for n in places:
            recorder.is_traced(args[n])
        operands = [recorder.operand(args[n]) for n in places]
        drawn_from, reads = torch.get_rng_state(), recorder.reads
    result = run()
    returned = tensors_in(result)
    floats = [n for n, y in enumerate(returned) if y.requires_grad]
    if not floats or not any(x.live for x in operands):
        return result
    others = tree.replaced(args, places, [None] * len(places))

    def again(*tensors: torch.Tensor) -> list[torch.Tensor]:
        given = tree.replaced(others, places, [x.clone() for x in tensors])
        with random_state(torch.default_generator, drawn_from):
            results = tensors_in(function.apply(*given))
        return [results[n] for n in floats]

    with _disable_current_modes():
        outputs, inputs = [returned[n] for n in floats], [x.tensor for x in operands]
        values = [recorder.memory.read(y).tensor for y in outputs]
        specs = [(y.shape, y.dtype) for y in values]
        # Values that went through NumPy or a kernel of the user's cannot be followed.
        if recorder.reads > reads or not all(map(recorder.memory.knows, outputs)):
            values = OpaqueCall(recorder.framework, function.__name__, again, specs)(*inputs)
            values = ops.stop_gradient(values)
        names = _argument_names(function, len(args))
        varied = {n: names[places[n]] for n, x in enumerate(operands) if x.live}
        rule = _rule(recorder.framework, function.__name__, again, varied)
        with Setting(composite=Composite(function.__name__, None)):
            marked = apply_rule([*values, *inputs], rule, len(values))
        shared = {storage_id(args[n]) for n in places}
        for y, value in zip(outputs, marked, strict=True):
            if any(y is args[n] for n in places):
                recorder.memory.write(y, TracedValue(value, True))
            else:
                recorder.memory.bind(y, TracedValue(value, True), is_view=storage_id(y) in shared)
    return result


def _argument_names(function: Any, count: int) -> list[str]:
    takes_context = function.setup_context is torch.autograd.Function.setup_context
    declared = list(inspect.signature(function.forward).parameters)
    declared = declared[1:] if takes_context else declared
    return [declared[n] if n < len(declared) else f"argument {n}" for n in range(count)]


def _rule(
    framework: Framework, name: str, again: ArrayFunction, varied: dict[int, str]
) -> CustomRule:
    def pull(operands: Sequence[Tensor], wanted: Sequence[bool], dys: Sequence[Packed]) -> Any:
        inputs = operands[len(dys) :]
        chosen = [n for n in varied if wanted[len(dys) + n]]
        convert = framework.converted_gradient
        seeds = {n: convert(dy.zeroed()) for n, each in enumerate(dys) if (dy := each.unpacked())}

        def backward(*tensors: torch.Tensor) -> Sequence[torch.Tensor]:
            given = tensors[: len(inputs)]
            return vjp(
                lambda *variables: again(*tree.replaced(given, chosen, variables)),
                [given[n] for n in chosen],
                tree.replaced([None] * len(dys), seeds, tensors[len(inputs) :]),
            )[1]

        try:
            dxs = framework.imported(backward)(*inputs, *seeds.values())
        except TracerError:  # it reads values, which only PyTorch will have
            specs = [(inputs[n].shape, inputs[n].dtype) for n in chosen]
            dxs = OpaqueCall(framework, name, backward, specs)(*inputs, *seeds.values())
        found = [Packed(convert(dx), None) for dx in dxs]
        return [NOWHERE] * len(dys) + tree.replaced([NOWHERE] * len(inputs), chosen, found)

    return CustomRule(name, "autograd.Function", pull, framework.imported(again), varied)
