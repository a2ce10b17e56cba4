"""What `wb.from_torch` returns."""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import torch

from workbench.core import tree
from workbench.core.convert import as_tensor, device_of, is_list_of_numbers, move
from workbench.core.devices import Array, assuming
from workbench.core.dtypes import INT32, is_inexact
from workbench.core.errors import ShapeError, located
from workbench.core.foreign import is_foreign_array, to_numpy
from workbench.core.graph import Node
from workbench.core.progress import progress
from workbench.core.state import restores_state, state
from workbench.core.tensor import Tensor
from workbench.core.tracing import node_of
from workbench.importers.framework import (
    ArrayFunction,
    Framework,
    Function,
    ImportedFunction,
    NativeCall,
    NativeRun,
)
from workbench.importers.torch import arrays, spelling
from workbench.importers.torch.arrays import as_tree, gradients_of, to_torch
from workbench.importers.torch.exporting import OurOp
from workbench.importers.torch.interception import guarded, listening
from workbench.importers.torch.memory import TracedValue
from workbench.importers.torch.names import HeldTensor, Names
from workbench.importers.torch.preserving import Preserver
from workbench.importers.torch.recorder import Recorder
from workbench.importers.values import example_of, is_data


class Torch(Framework):
    name, title, numbers = "torch", "PyTorch", "torch"
    conjugates = True
    unlike_ours = frozenset(
        {"std", "var", "min", "max", "transpose", "repeat", "nonzero", "data", "clip"}
    )

    def imported(self, function: Function) -> ImportedFunction:
        return TorchFunction(function)

    def to_native(self, array: Array) -> Any:
        return to_torch(array)

    def has_method(self, name: str) -> bool:
        return hasattr(torch.Tensor, name)

    def vjp(
        self, function: ArrayFunction, primals: Sequence[Any], cotangents: Sequence[Any] | None
    ) -> tuple[Sequence[Any], Sequence[Any]]:
        return arrays.vjp(function, primals, cotangents)

    def preserving(self) -> AbstractContextManager[Any]:
        return guarded()

    def call(self, name: str, args: Sequence[Any], options: Mapping[str, Any]) -> Any:
        with torch.autocast("cpu", enabled=False):  # a graph holds the casts that it made
            return operator.attrgetter(name.partition(".")[2])(torch)(*args, **options)

    def call_ours(self, function: Callable[..., Tensor], arrays: Sequence[Any]) -> Any:
        return OurOp.apply(function, *arrays)

    def spell(self, node: Node) -> NativeCall | None:
        return spelling.spell(node)


FRAMEWORK = Torch()


class TorchFunction(ImportedFunction):
    """Each call runs the PyTorch code once, and makes its ops again of the tensors it was given."""

    framework = FRAMEWORK

    def __init__(self, function: Function, all_opaque: bool = False) -> None:
        super().__init__(function)
        self._all_opaque = all_opaque
        self._used: dict[str, HeldTensor] = {}
        Names(function)  # a model that cannot be followed is refused at once

    @property
    def __signature__(self) -> inspect.Signature:
        if isinstance(self.function, torch.nn.Module):
            return inspect.signature(self.function.forward)
        return super().__signature__

    @property
    def parameters(self) -> dict[str, Tensor]:
        """A copy of each, under the name that `named_parameters` gives it."""
        held = Names(self.function).held.values()
        learned = (
            x for x in held if isinstance(x.tensor, torch.nn.Parameter) or x.tensor.requires_grad
        )
        return {x.name: as_tensor(x.tensor) for x in learned}

    def all_opaque(self) -> ImportedFunction:
        return TorchFunction(self.function, all_opaque=True)

    def held(self, name: str) -> tuple[str, Any]:
        return self._used[name].code, self._used[name].tensor

    @restores_state
    def __call__(self, /, *args: Any, parameters: Any = None, **kwargs: Any) -> Any:
        names = Names(self.function, (args, kwargs))
        leaves, structure = tree.flatten((args, kwargs), is_list_of_numbers)
        device = device_of([*leaves, *tree.flatten(parameters)[0]])
        by_position = len(tree.flatten(args, is_list_of_numbers)[0])
        given = {
            n: move(as_tensor(x, device), device)
            for n, x in enumerate(leaves)
            if _is_array(x) or (n < by_position and is_data(x, is_first=n == 0 and x is args[0]))
        }
        replaced = _replacements(names, parameters or {}, device)
        with assuming(device), progress("Following PyTorch") as bar, guarded() as preserver:
            _save_models(names, preserver)
            recorder = Recorder(
                FRAMEWORK, names, preserver, device, replaced, self._all_opaque, bar
            )
            for held in names.held.values():
                if id(held.tensor) in replaced and held.tensor.is_floating_point():
                    held.tensor.requires_grad_()
            inputs = [_argument(recorder, x) for x in given.values()]
            args, kwargs = tree.unflatten(structure, tree.replaced(leaves, given, inputs))
            with listening(recorder):
                result = as_tree(self.function(*args, **kwargs))
            if not (outputs := tree.flatten(result)[0]):
                raise TypeError(located(f"{self.__name__} returned no tensor."))
            if preserver.ran_backward and all(map(_is_detached_number, outputs)):
                raise RuntimeError(
                    "The function calls backward() and returns a detached number, which hides its "
                    "gradient. Return the loss itself, without .detach() or .item()."
                )
            for y in outputs:
                recorder.is_traced(y)
            self._used = {held.name: held for held in recorder.used}
            return tree.tree_map(lambda y: move(recorder.operand(y).tensor, device), result)

    def run(self, arguments: Any, values: Mapping[Node, Array], wrt: Sequence[Node]) -> NativeRun:
        with guarded() as preserver:
            _save_models(Names(self.function, arguments), preserver)
            nodes = [x for x in tree.flatten(arguments)[0] if isinstance(x, Node)]
            leaves = {x: _native(values[x]).requires_grad_(x in wrt) for x in nodes}
            args, kwargs = tree.tree_map(
                lambda x: leaves[x].clone() if isinstance(x, Node) else x, arguments
            )
            outputs = tree.flatten(as_tree(self.function(*args, **kwargs)))[0]
            variables = [leaves[x] if x in leaves else self.held(x.attrs["name"])[1] for x in wrt]
            gradients = gradients_of(outputs, variables, None)
            return NativeRun(
                [to_numpy(y).copy() for y in outputs],
                {x: to_numpy(dx) for x, dx in zip(wrt, gradients, strict=True)},
            )


def _is_array(leaf: Any) -> bool:
    return isinstance(leaf, Tensor | np.ndarray) or is_foreign_array(leaf)


def _is_detached_number(y: Any) -> bool:
    return not isinstance(y, torch.Tensor) or (y.ndim == 0 and not y.requires_grad)


def _save_models(names: Names, preserver: Preserver) -> None:
    for module in names.modules:
        preserver.save_module(module)


def _replacements(names: Names, parameters: Mapping[str, Any], device: str) -> dict[int, Tensor]:
    """By the id of the tensor that each stands for."""
    known, replaced = {held.name: held.tensor for held in names.held.values()}, {}
    for name, given in parameters.items():
        if name not in known:
            some = ", ".join(list(known)[:8]) or "none"
            raise KeyError(f"There is no parameter named {name!r}. The model's include: {some}.")
        value, shape = move(as_tensor(given, device), device), tuple(known[name].shape)
        if value.shape != shape:
            raise ShapeError(located(f"{name} must have shape {shape}, not {value.shape}."))
        replaced[id(known[name])] = value
    return replaced


def _native(array: Array) -> torch.Tensor:
    """Our default integers become PyTorch's, which its losses insist on."""
    return to_torch(array).long() if array.dtype == INT32 else to_torch(array)


def _argument(recorder: Recorder, x: Tensor) -> torch.Tensor:
    if (values := example_of(x)) is None:
        recorder.is_exact = False
        values = np.full(x.shape, 0.5 if is_inexact(x.dtype) else 0, x.dtype)
    node, staging = node_of(x), state.staging
    is_fixed = node is not None and staging is not None and staging.may_read(node)
    live = is_inexact(x.dtype) and not is_fixed
    # A leaf that requires a gradient may not be changed in place, and its clone may.
    native = _native(values).requires_grad_(live).clone()
    recorder.memory.bind(native, TracedValue(recorder.fitted(x, native), live))
    return native
