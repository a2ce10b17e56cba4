"""What happens when NumPy is called on a tensor.

A call that our ops can honour in full runs as ops. Any other call is NumPy's own, on the values,
and gives NumPy's result; where that would lose a gradient or leave a graph, it raises by name.
"""

import inspect
import warnings
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from workbench.core import hooks
from workbench.core.counterparts import conversion_advice
from workbench.core.errors import TracerError, located
from workbench.core.origin import Line, current_source
from workbench.core.tensor import Tensor
from workbench.ops.numpy_compat.functions import FUNCTIONS, Unsupported
from workbench.ops.numpy_compat.linalg import FACTORIZING
from workbench.ops.numpy_compat.rearranging import REARRANGING
from workbench.ops.numpy_compat.signals import SIGNALS
from workbench.ops.numpy_compat.statistics import STATISTICS
from workbench.ops.numpy_compat.ufuncs import counterpart

# Arguments that ask nothing of us when they have one of these values.
_NEUTRAL: dict[str, tuple[Any, ...]] = {
    "casting": ("same_kind", "unsafe"),
    "order": (None, "A", "C", "K"),
    "out": (None,),
    "subok": (False, True),
    "where": (True,),
}
_NEED_NO_VALUES = {
    *("can_cast", "common_type", "iscomplexobj", "isrealobj", "ndim", "result_type", "shape"),
    "size",
}
# These give a verdict or text, which has no gradient to lose.
_INSPECTING = {
    *("allclose", "array2string", "array_equal", "array_equiv", "array_repr", "array_str"),
    *("may_share_memory", "save", "savetxt", "savez", "savez_compressed", "shares_memory"),
}
# SciPy and matplotlib call these to get an array, which they then hand to C or write into.
_CONVERTING = {"atleast_1d", "atleast_2d", "atleast_3d", "broadcast_arrays", "copy", "copyto"}
_IN_TRANSFORMS = FACTORIZING | REARRANGING | SIGNALS | STATISTICS

_warned: dict[Any, Any] = {}  # where `warnings` notes the lines that it has already told of
_signature = lru_cache(maxsize=256)(inspect.signature)


def _is_neutral(name: str, value: Any) -> bool:
    plain = value is None or isinstance(value, str | bool)
    return plain and value in _NEUTRAL.get(name, ())


def _tensors(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _tensors(item)


def _replaced(value: Any, read: Callable[[Tensor], Any]) -> Any:
    if isinstance(value, Tensor):
        values = read(value).view()
        values.setflags(write=False)  # a write to a copy from the device would be lost in silence
        return values
    if isinstance(value, list | tuple) and next(_tensors(value), None) is not None:
        items = [_replaced(item, read) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return value


def _on_values(function: Any, args: Any, kwargs: Any, read: Callable[[Tensor], Any]) -> Any:
    options = {name: _replaced(value, read) for name, value in kwargs.items()}
    return function(*_replaced(tuple(args), read), **options)


def _left_to_numpy(call: str, function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    def read(x: Tensor) -> Any:
        try:
            return x.numpy()
        except TracerError:
            if x.traced_by is None or x.traced_by.closed:
                raise
            raise TracerError(located(_refusal(call, x.traced_by.transform, kwargs))) from None

    result = _on_values(function, args, kwargs, read)
    devices = {x.device for x in _tensors([args, *kwargs.values()])} - {"cpu"}
    if devices and kwargs.get("out") is None:
        notice = f"{call} has no {min(devices)} kernel, so NumPy ran it on the host."
        source = current_source()
        filename, line = source if isinstance(source, Line) else ("formula", 1)
        advice = "Pass np.asarray(x) to say that you mean it."
        warnings.warn_explicit(f"{notice} {advice}", UserWarning, filename, line, registry=_warned)
    return result


def _refusal(call: str, transform: str, kwargs: dict[str, Any]) -> str:
    if advice := conversion_advice(transform):
        return advice
    problem = f"{call} does not work on tensors inside {transform}, which cannot follow NumPy."
    if kwargs.get("out") is not None:
        return f"{problem} An array cannot hold a tensor: write a = a + x, not a += x."
    return f"{problem} Build it from wb's ops, or add it with wb.define_op."


def array_ufunc(ufunc: np.ufunc, method: str, args: Any, kwargs: dict[str, Any]) -> Any:
    name = ufunc.__name__
    options = {key: value for key, value in kwargs.items() if not _is_neutral(key, value)}
    if call := counterpart(name, method, args, options):
        return call()
    label = f"np.{name}" if hasattr(np, name) else name
    label += "" if method == "__call__" else f".{method}"
    if method == "at" and isinstance(args[0], Tensor):
        raise TypeError(located(f"{label} would change a tensor. Use wb.scatter_add instead."))
    label += f" with {', '.join(f'{key}=' for key in options)}" if options else ""
    return _left_to_numpy(label, getattr(ufunc, method), args, kwargs)


def _as_ops(adapter: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    signature = _signature(adapter)
    options = {}
    for name, value in kwargs.items():
        if value is np._NoValue or _is_neutral(name, value):
            continue
        if name not in signature.parameters:
            raise Unsupported(f"{name}=")
        options[name] = value
    try:
        given = signature.bind(*args, **options).arguments
    except TypeError:
        raise Unsupported("these arguments") from None
    for name, value in given.items():
        if name in _NEUTRAL and not _is_neutral(name, value):
            raise Unsupported(f"{name}=")
    return adapter(*args, **options)


def array_function(func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    module, name = func.__module__, func.__name__
    key = f"{module}.{name}".removeprefix("numpy.")
    # NumPy's own code, without the dispatch that would come straight back here.
    original = getattr(func, "_implementation", func)
    if key in _NEED_NO_VALUES:
        return _on_values(
            original, args, kwargs, lambda x: np.broadcast_to(x.dtype.type(), x.shape)
        )
    if key in _INSPECTING:
        return _on_values(original, args, kwargs, lambda x: x.peek())
    is_traced = any(x.traced_by is not None for x in _tensors([args, *kwargs.values()]))
    if key in _CONVERTING and not is_traced:
        return _on_values(original, args, kwargs, Tensor.numpy)
    label = f"np.{key}"
    if adapter := (_IN_TRANSFORMS.get(key) if is_traced else None) or FUNCTIONS.get(key):
        try:
            return _as_ops(adapter, args, kwargs)
        except Unsupported as what:
            label += f" with {what}"
    return _left_to_numpy(label, original, args, kwargs)


hooks.array_ufunc = array_ufunc
hooks.array_function = array_function
