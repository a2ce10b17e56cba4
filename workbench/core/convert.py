"""From Python and NumPy values to tensors, and from one backend to another."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np

from workbench.core import dtypes, hooks, tree
from workbench.core.devices import Array, backend_table, default_device, get_backend
from workbench.core.dtypes import DEFAULT_OF_KIND, DType, is_integer, kind_of
from workbench.core.errors import BackendError, DTypeError, ShapeError, located
from workbench.core.foreign import is_foreign_array, to_numpy
from workbench.core.state import state
from workbench.core.tensor import Literal, Tensor
from workbench.core.tracing import Tracer


def device_of(values: Iterable[object]) -> str:
    """Where an op on these values runs. Host data and `cpu` tensors follow the other tensors."""
    found = None
    for value in values:
        if isinstance(value, Tensor) and value.device != found:
            if found is None or found == "cpu":
                found = value.device
            elif value.device != "cpu":
                clash = f"These tensors are on different backends, {found} and {value.device}."
                raise BackendError(located(f"{clash} Move one with x.to_device({found!r})."))
    return found or default_device()


def require_dtype(dtype: DType, device: str) -> DType:
    available = backend_table[device].dtypes
    if dtype not in available:
        names = ", ".join(sorted(map(str, available)))
        raise DTypeError(located(f"The {device} backend has no {dtype}; it has {names}."))
    return dtype


def narrowed(dtype: DType, device: str) -> DType:
    """The dtype that data gets on a backend when the user has asked for none."""
    if dtype in backend_table[device].dtypes:
        return dtype
    return require_dtype(DEFAULT_OF_KIND[kind_of(dtype)], device)


def _converted(array: Array, dtype: DType) -> Array:
    """A copy. Unlike a cast that the user asked for, it never wraps an integer around."""
    if kind_of(array.dtype) in "iuO" and is_integer(dtype) and array.size:
        bounds = np.iinfo(dtype)
        for extreme in (int(array.min()), int(array.max())):
            if not bounds.min <= extreme <= bounds.max:
                raise OverflowError(located(f"The integer {extreme} does not fit in {dtype}."))
    with np.errstate(all="ignore"):
        return array.astype(dtype)


def _python_data(value: Any, dtype: DType | None) -> Array:
    try:
        array = np.asarray(value)
    except ValueError:
        raise ShapeError(located("A tensor's rows must all have the same length.")) from None
    kind = kind_of(array.dtype)
    if kind == "O" and all(isinstance(item, int | float) for item in array.flat):
        kind = "f" if any(isinstance(item, float) for item in array.flat) else "i"
    if kind not in DEFAULT_OF_KIND:
        raise DTypeError(located(f"A tensor holds numbers; it cannot be made of {value!r:.60}."))
    if dtype is not None and is_integer(dtype) and kind == "f":
        array = np.asarray(value, dtype=object)  # NumPy makes floats of integers past int64
    return _converted(array, DEFAULT_OF_KIND[kind] if dtype is None else dtype)


def _first_leaf(value: Any) -> Any:
    while isinstance(value, list | tuple) and value:
        value = value[0]
    return value


def holds_tensors(value: object) -> bool:
    """Whether a list must be stacked by an op, so that gradients reach what it holds."""
    if not isinstance(value, (list, tuple)):
        return False
    kinds = set(map(type, value))
    if any(issubclass(kind, Tensor) for kind in kinds):
        return True
    return not kinds.isdisjoint((list, tuple)) and any(map(holds_tensors, value))


def is_list_of_numbers(value: object) -> bool:
    """Whether a list spells out one array, like `[1.0, 2.0]`, rather than holding several."""
    if type(value) is not list or not value:
        return False
    if all(isinstance(item, int | float | complex | np.generic) for item in value):
        return True
    return all(map(is_list_of_numbers, value)) and len(set(map(len, value))) == 1


def host_array(value: Any, device: str, dtype: DType | None = None, *, copy: bool = True) -> Array:
    """Host data as an array whose dtype the backend has."""
    if dtype is not None:
        require_dtype(dtype, device)
    elif type(value) is np.ndarray and value.dtype in backend_table[device].dtypes:
        return value.copy() if copy else value
    leaf = _first_leaf(value)
    if is_foreign_array(leaf):
        value = tree.tree_map(lambda x: to_numpy(x) if is_foreign_array(x) else x, value)
    if type(leaf) in dtypes.WEAK_KINDS or isinstance(leaf, list | tuple | range | str | None):
        value, copy = _python_data(value, dtype), False
    if isinstance(value, np.ma.MaskedArray):
        raise DTypeError(located("Tensors have no masks. Pass array.filled(np.nan) instead."))
    array = np.asarray(value)
    own = array.dtype if array.dtype in dtypes.ALL else dtypes.as_dtype(array.dtype)
    if dtype is not None and dtype != array.dtype:
        with np.errstate(all="ignore"):
            return array.astype(dtype)
    wanted = narrowed(own, device)
    if wanted != array.dtype:
        return _converted(array, wanted)
    return array.copy() if copy else array


def from_host(value: Any, device: str, dtype: DType | None = None) -> Tensor:
    """A tensor that belongs to the backend, whose data goes there when an op needs it."""
    array = host_array(value, device, dtype)
    return Tensor(array, array.shape, array.dtype, device)


def uploaded(tensor: Tensor) -> Tensor:
    """The tensor with its data on its device, unless a graph is only being recorded."""
    if (
        state.staging is not None
        or tensor.traced_by is not None
        or type(tensor.data) is not np.ndarray
    ):
        return tensor
    data = backend_table[tensor.device].upload(tensor.data)
    return (
        tensor if data is tensor.data else Tensor(data, tensor.shape, tensor.dtype, tensor.device)
    )


def as_tensor(value: Any, device: str | None = None) -> Tensor:
    """A tensor as it is, or anything else as a tensor on `device` (by default, the default)."""
    if isinstance(value, Tensor):
        return value
    if holds_tensors(value):
        return hooks.ops.stack(value)
    return from_host(value, device or default_device())


def move(tensor: Tensor, device: str) -> Tensor:
    if tensor.device == device:
        return tensor
    dtype = narrowed(tensor.dtype, get_backend(device).name)
    if isinstance(tensor, Tracer):
        cast = tensor if dtype == tensor.dtype else tensor.astype(dtype)
        assert isinstance(cast, Tracer)
        return cast.moved(device)
    if isinstance(tensor, Literal):
        return literal(tensor.value, dtype, device)
    array = host_array(tensor.numpy(), device, copy=False)
    return uploaded(Tensor(array, array.shape, dtype, device))


@lru_cache(maxsize=1024, typed=True)
def _literal(value: Any, spelling: str | None, dtype: DType, device: str) -> Literal:
    try:
        return Literal(value, dtype, device)
    except OverflowError:
        raise OverflowError(located(f"The integer {value} does not fit in {dtype}.")) from None


def literal(value: Any, dtype: DType, device: str) -> Literal:
    # 0.0 equals -0.0, so the cache needs their spelling to tell them apart.
    ambiguous = not value or type(value) is complex
    return _literal(value, repr(value) if ambiguous else None, dtype, device)
