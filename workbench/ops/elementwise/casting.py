"""Making a tensor of other data, and changing its dtype."""

from typing import Any

import numpy as np

from workbench.core import dtypes, tree
from workbench.core.convert import (
    as_tensor,
    from_host,
    holds_tensors,
    is_list_of_numbers,
    move,
    uploaded,
)
from workbench.core.devices import default_device, get_backend
from workbench.core.dispatch import apply, cast
from workbench.core.dtypes import is_inexact, kind_of
from workbench.core.tensor import Tensor, TensorLike
from workbench.ops.declare import gradient, primitive

__all__ = ["asarray", "astype", "from_dlpack", "stop_gradient"]


def asarray(
    obj: Any, /, dtype: Any = None, device: str | None = None, *, copy: bool | None = None
) -> Tensor:
    """A tensor of a NumPy array, a list or a scalar. Host data is always copied.

    >>> wb.asarray([1.0, 2.0], device="glsl")
    Tensor([1., 2.], dtype=float32, device='glsl')
    """
    wanted = None if dtype is None else dtypes.as_dtype(dtype)
    if not (isinstance(obj, Tensor) or holds_tensors(obj)):
        result = uploaded(from_host(obj, get_backend(device or default_device()).name, wanted))
    elif wanted is not None:
        result = astype(obj, wanted, device=device)
    else:
        result = as_tensor(obj) if device is None else move(as_tensor(obj), device)
    if copy is False and result is not obj:
        raise ValueError("This needs a copy, since tensors are immutable; leave out copy=False.")
    return result


def from_dlpack(x: Any, /, *, device: str | None = None, copy: bool | None = None) -> Tensor:
    """A tensor of another library's array, which is copied so that it cannot change.

    >>> wb.from_dlpack(np.arange(3, dtype=np.int32))
    Tensor([0, 1, 2], dtype=int32)
    """
    if isinstance(x, Tensor):
        return asarray(x, device=device, copy=copy)
    if copy is False:
        raise BufferError("This needs a copy, since tensors are immutable; leave out copy=False.")
    return asarray(np.from_dlpack(x), device=device)


def astype(x: TensorLike, dtype: Any, /, *, copy: bool = True, device: str | None = None) -> Tensor:
    """The same values in another dtype. A float becomes an integer by dropping its fraction.

    Floats beyond an integer dtype's range give its nearest end, and NaN gives 0.

    >>> wb.astype([1.9, -1.9, 1e20], wb.int32)
    Tensor([         1,         -1, 2147483647], dtype=int32)
    """
    x, dtype = as_tensor(x, device), dtypes.as_dtype(dtype)
    if device is None or device == x.device:
        return cast(x, dtype)
    if dtype in get_backend(x.device).dtypes and dtype in get_backend(device).dtypes:
        return move(cast(x, dtype), device)
    return cast(move(x, device), dtype)


primitive(
    "Cast",
    normalize=lambda x, *, dtype: {"dtype": dtypes.as_dtype(dtype)},
    infer=lambda x, *, dtype: (x.shape, dtype),
    family="elementwise",
    public_name="wb.astype",
)
gradient("Cast", lambda dy, x, *, dtype: {"x": lambda: cast(dy, x.dtype)})


primitive(
    "FloatBitsToInt",
    accepts=dtypes.REAL_FLOATS,
    dtype=dtypes.INT32,
    description="The int32 that has the bits of x as a float32.",
)
primitive(
    "IntBitsToFloat",
    accepts=dtypes.INTEGERS,
    dtype=dtypes.FLOAT32,
    description="The float32 that has the bits of x as an int32.",
)


def as_float(x: TensorLike) -> Tensor:
    """The tensor itself if it is of a float dtype, else as float32."""
    x = as_tensor(x)
    return x if is_inexact(x.dtype) else cast(x, dtypes.FLOAT32)


def at_least_single(x: Tensor) -> Tensor:
    """Half precision widened, since its sums, squares and counts overflow so soon."""
    return cast(x, dtypes.promote_pair(x.dtype, dtypes.FLOAT32))


def for_accumulating(x: TensorLike, dtype: Any) -> Tensor:
    """x in the dtype asked for, or else with narrow integers widened to 32 bits."""
    x = as_tensor(x)
    if dtype is None and kind_of(x.dtype) in "biu" and x.dtype.itemsize < 4:
        dtype = np.uint32 if kind_of(x.dtype) == "u" else np.int32
    return x if dtype is None else astype(x, dtype)


def stop_gradient(x: Any, /) -> Any:
    """The same values, which no gradient passes through. It takes nested containers too.

    >>> wb.grad(lambda x: x * wb.stop_gradient(x))(3.0)
    Tensor(3., dtype=float32)
    """
    leaves, structure = tree.flatten(x, is_list_of_numbers)
    return tree.unflatten(structure, [apply("StopGradient", leaf) for leaf in leaves])


primitive(
    "StopGradient",
    description="x, which no gradient passes through.",
    traits=["stops_gradient"],
    public_name="wb.stop_gradient",
)
gradient("StopGradient", lambda dy: {"x": lambda: None})

primitive(
    "Unmask",
    description="x. The mask of a `where` ends here, as imported code has none.",
    traits=["ends_mask"],
)
gradient("Unmask", lambda dy: {"x": lambda: dy})
