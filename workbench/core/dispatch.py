"""`apply`, the one door that every op goes through."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from workbench.core import dtypes, hooks, shapes
from workbench.core.convert import as_tensor, device_of, literal, move, require_dtype
from workbench.core.dtypes import WEAK_KINDS, Accepts, DType
from workbench.core.errors import about
from workbench.core.origin import Composite
from workbench.core.registry import OpConfig, get_op, op_table
from workbench.core.state import state
from workbench.core.tensor import Tensor, TensorLike
from workbench.core.tracing import node_of, run

P = ParamSpec("P")
R = TypeVar("R")


def apply(name: str, /, *inputs: TensorLike, **attrs: Any) -> Tensor:
    """Run the op of this name. Attributes such as `axis` go by keyword.

    >>> wb.apply("Sum", [[1, 2], [3, 4]], axis=0)
    Tensor([4, 6], dtype=int32)
    """
    op = op_table.get(name) or get_op(name)
    # Most calls are elementwise ops on inputs that already agree; those skip the checks.
    if not attrs and 0 < len(inputs) == len(op.inputs) <= 2:
        a, b = inputs[0], inputs[-1]
        if isinstance(a, Tensor):
            if type(b) in (float, int) and a.dtype.kind == "f":
                b = literal(b, a.dtype, a.device)
        elif type(a) in (float, int) and isinstance(b, Tensor) and b.dtype.kind == "f":
            a = literal(a, b.dtype, b.device)
        if (
            isinstance(a, Tensor)
            and isinstance(b, Tensor)
            and a.dtype is b.dtype
            and a.device == b.device
            and (a.shape == b.shape or not a.shape or not b.shape)
            and (dtype := op.shortcuts.get(a.dtype)) is not None
        ):
            operands = (a, b) if len(inputs) == 2 else (a,)
            return run(op, operands, attrs, a.shape or b.shape, dtype, a.device)
    return _checked(op, inputs, attrs)


def _checked(op: OpConfig, values: Sequence[TensorLike], attrs: dict[str, Any]) -> Tensor:
    if len(values) != len(op.inputs) and not (op.variadic and len(values) > len(op.inputs)):
        raise TypeError(about(op.name, f"takes inputs {op.inputs}, but got {len(values)} of them"))
    device = device_of(values)
    own = {op.inputs.index(name) for name in op.unpromoted}
    shared = [value for index, value in enumerate(values) if index not in own]
    common = promoted(op.name, shared, op.accepts, device)
    remaining = iter(common)
    inputs = [
        move(as_tensor(value, device), device) if index in own else next(remaining)
        for index, value in enumerate(values)
    ]
    if op.normalize is not None:
        attrs = op.normalize(*inputs, **attrs)
    if op.infer is not None:
        shape, dtype = op.infer(*inputs, **attrs)
        shape, dtype = tuple(shape), dtype if dtype in dtypes.ALL else dtypes.as_dtype(dtype)
    else:
        shape = shapes.broadcast(op.name, [tensor.shape for tensor in inputs])
        dtype = common[0].dtype if op.dtype is None else op.dtype
    return run(op, inputs, attrs, shape, require_dtype(dtype, device), device)


def promoted(
    op: str,
    values: Sequence[TensorLike],
    accepts: Accepts = dtypes.ANY,
    device: str | None = None,
) -> list[Tensor]:
    """The values as tensors of one dtype, on one device."""
    device = device or device_of(values)
    operands: list[Any] = [
        value if type(value) in WEAK_KINDS else move(as_tensor(value, device), device)
        for value in values
    ]
    strong = [x.dtype for x in operands if isinstance(x, Tensor) and not x.weak]
    weak = [
        x.dtype.kind if isinstance(x, Tensor) else WEAK_KINDS[type(x)]
        for x in operands
        if not isinstance(x, Tensor) or x.weak
    ]
    dtype = accepts.working_dtype(op, dtypes.promote(strong, weak))
    require_dtype(dtype, device)
    return [
        cast(x, dtype) if isinstance(x, Tensor) else literal(x, dtype, device) for x in operands
    ]


def cast(x: Tensor, dtype: DType) -> Tensor:
    if x.dtype == dtype:
        return x
    dtype = require_dtype(dtype, x.device)
    return run(op_table["Cast"], (x,), {"dtype": dtype}, x.shape, dtype, x.device)


def composite(name: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Mark a function made of other ops, so that graphs, reports and errors use its name."""

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @wraps(function)
        def named(*args: P.args, **kwargs: P.kwargs) -> R:
            if state.composite is not None or state.forward is not None:
                return function(*args, **kwargs)
            call = state.composite = Composite(name)
            try:
                result = function(*args, **kwargs)
            finally:
                state.composite = None
            if state.staging is not None:
                call.inputs = tuple(node_of(arg) or arg for arg in args)
                call.options = {key: node_of(arg) or arg for key, arg in kwargs.items()}
                call.output = node_of(result)
            return result

        return named

    return decorate


hooks.apply = apply
hooks.move = move
