"""The tensor: an immutable array on one backend."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from workbench.core import hooks
from workbench.core.counterparts import builtin_advice
from workbench.core.devices import Array, backend_table
from workbench.core.dtypes import DType, as_dtype, is_float, is_integer
from workbench.core.errors import ShapeError, located
from workbench.core.foreign import is_foreign_array
from workbench.core.shapes import Shape

if TYPE_CHECKING:
    from workbench.core.tracing import Trace

_Operator: TypeAlias = "Callable[[Tensor, TensorLike], Tensor]"
_OPERAND_TYPES = (int, float, complex, np.ndarray, np.generic, list, tuple)


def _is_operand(value: object) -> bool:
    return isinstance(value, _OPERAND_TYPES) or is_foreign_array(value)


def _operators(op: str) -> tuple[_Operator, _Operator]:
    def forward(self: Tensor, other: TensorLike) -> Tensor:
        if isinstance(other, Tensor) or _is_operand(other):
            return hooks.apply_binary(op, self, other)
        return NotImplemented

    def reflected(self: Tensor, other: TensorLike) -> Tensor:
        return hooks.apply_binary(op, other, self) if _is_operand(other) else NotImplemented

    return forward, reflected


def _method(name: str) -> Callable[..., Tensor]:
    """A method with the signature of NumPy's function of that name."""

    def method(self: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        return hooks.array_function(getattr(np, name), (self, *args), kwargs)

    method.__name__, method.__doc__ = name, f"The same as `np.{name}(self, ...)`."
    return method


class Tensor:
    """An immutable array on one backend. Make one with `wb.asarray`.

    >>> x = wb.asarray([1.0, 2.0])
    >>> x.shape, x.device, (x * x + 1).numpy()
    ((2,), 'cpu', array([2., 5.], dtype=float32))
    """

    __slots__ = ("__weakref__", "data", "device", "dtype", "shape")

    traced_by: Trace | None = None
    weak = False  # promotes as a Python scalar does

    def __init__(self, data: Any, shape: Shape, dtype: DType, device: str) -> None:
        self.data = data  # the backend's storage, or a NumPy array on any backend
        self.shape = shape
        self.dtype = dtype
        self.device = device

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def numpy(self) -> Array:
        """The values as a NumPy array, read-only where it shares the tensor's memory."""
        data = self.data
        if type(data) is not np.ndarray:
            return backend_table[self.device].download(data, self.shape, self.dtype)
        view = data.view()
        view.setflags(write=False)
        return view

    def peek(self) -> Array:
        """The values, for a decision that no gradient passes through, such as an `if`."""
        return self.numpy()

    def to_device(self, device: str, /, *, stream: None = None) -> Tensor:
        """The same values on another backend."""
        return hooks.move(self, device)

    def item(self) -> Any:
        """The only element, as a Python number."""
        return self._only(self.numpy())

    def tolist(self) -> Any:
        """The values as nested Python lists."""
        return self.numpy().tolist()

    def _only(self, values: Array) -> Any:
        if values.size != 1:
            problem = f"Python needs one value here, but this tensor has shape {self.shape}."
            advice = builtin_advice() or "Use wb.where to choose for each element."
            raise ShapeError(located(f"{problem} {advice}"))
        return values.item()

    def __bool__(self) -> bool:
        return bool(self._only(self.peek()))

    def __int__(self) -> int:
        return int(self._only(self.peek()))

    def __index__(self) -> int:
        if not is_integer(self.dtype) or self.shape:
            raise TypeError(f"Only an integer scalar is an index, not {self.dtype}{self.shape}.")
        return operator.index(self.peek())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __format__(self, spec: str) -> str:
        return format(self.peek(), spec) if spec else str(self)

    def __repr__(self) -> str:
        values = np.array2string(self.numpy(), separator=", ", prefix="Tensor(")
        shape = f", shape={self.shape}" if self.ndim > 1 and not self.size else ""
        device = "" if self.device == "cpu" else f", device={self.device!r}"
        return f"Tensor({values}{shape}, dtype={self.dtype}{device})"

    def __reduce__(self) -> tuple[Any, ...]:
        return unpickle, (self.numpy(), self.device)

    def __copy__(self) -> Tensor:
        return self

    def __deepcopy__(self, memo: object) -> Tensor:
        return self

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        values = self.numpy()
        return values if dtype is None and not copy else np.asarray(values, dtype, copy=copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        return hooks.array_ufunc(ufunc, method, args, kwargs)

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return hooks.array_function(func, args, kwargs)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> Any:
        if api_version not in (None, "2021.12", "2022.12", "2023.12", "2024.12"):
            raise ValueError(f"workbench follows array API 2024.12, not {api_version!r}.")
        return hooks.namespace

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        # From version 1, DLPack can mark memory as read-only. PyTorch writes to it regardless, so
        # it is shared only with one who insists.
        if copy is False and not (self.device == "cpu" and (max_version or (0, 0))[0] >= 1):
            raise BufferError("This tensor can be exported only as a copy.")
        values = self.numpy().copy() if copy is None else self.numpy()
        return values.__dlpack__(
            stream=stream, max_version=max_version, dl_device=dl_device, copy=copy
        )

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0  # the host: other backends export a copy

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("A scalar tensor has no length.")
        return self.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return (self[row] for row in range(len(self)))

    def __getitem__(self, index: Any) -> Tensor:
        return hooks.getitem(self, index)

    @property
    def at(self) -> Any:
        """`x.at[i].set(v)` is x with v at `x[i]`. There are also add, multiply, min and max."""
        return hooks.at(self)

    def __setitem__(self, index: Any, value: Any) -> None:
        raise TypeError(
            located("Tensors are immutable. Use x = x.at[i].set(v), wb.scatter_update or wb.where.")
        )

    __add__, __radd__ = _operators("Add")
    __sub__, __rsub__ = _operators("Sub")
    __mul__, __rmul__ = _operators("Multiply")
    __truediv__, __rtruediv__ = _operators("RealDiv")
    __floordiv__, __rfloordiv__ = _operators("FloorDiv")
    __mod__, __rmod__ = _operators("Mod")
    __and__, __rand__ = _operators("BitwiseAnd")
    __or__, __ror__ = _operators("BitwiseOr")
    __xor__, __rxor__ = _operators("BitwiseXor")
    __lshift__, __rlshift__ = _operators("LeftShift")
    __rshift__, __rrshift__ = _operators("RightShift")
    __lt__ = _operators("Less")[0]
    __le__ = _operators("LessEqual")[0]
    __gt__ = _operators("Greater")[0]
    __ge__ = _operators("GreaterEqual")[0]
    __eq__ = _operators("Equal")[0]  # type: ignore[assignment]
    __ne__ = _operators("NotEqual")[0]  # type: ignore[assignment]

    def __pow__(self, other: TensorLike) -> Tensor:
        return hooks.ops.pow(self, other)

    def __rpow__(self, other: TensorLike) -> Tensor:
        return hooks.ops.pow(other, self)

    def __matmul__(self, other: TensorLike) -> Tensor:
        return hooks.ops.matmul(self, other)

    def __rmatmul__(self, other: TensorLike) -> Tensor:
        return hooks.ops.matmul(other, self)

    def __divmod__(self, other: TensorLike) -> tuple[Tensor, Tensor]:
        return self // other, self % other

    def __rdivmod__(self, other: TensorLike) -> tuple[Tensor, Tensor]:
        return self.__rfloordiv__(other), self.__rmod__(other)

    def __round__(self, ndigits: int | None = None) -> Tensor:
        return self.round(ndigits or 0)

    def __neg__(self) -> Tensor:
        return hooks.apply("Neg", self)

    def __pos__(self) -> Tensor:
        return self

    def __abs__(self) -> Tensor:
        return hooks.ops.abs(self)

    def __invert__(self) -> Tensor:
        return hooks.apply("BitwiseNot", self)

    @property
    def T(self) -> Tensor:
        return hooks.ops.permute_dims(self, tuple(reversed(range(self.ndim))))

    @property
    def mT(self) -> Tensor:
        return hooks.ops.matrix_transpose(self)

    @property
    def real(self) -> Tensor:
        return hooks.ops.real(self)

    @property
    def imag(self) -> Tensor:
        return hooks.ops.imag(self)

    def conj(self) -> Tensor:
        """The same as `wb.conj(self)`."""
        return hooks.ops.conj(self)

    def copy(self) -> Tensor:
        """The tensor itself, since it cannot change."""
        return self

    def astype(self, dtype: Any, *, copy: bool = True) -> Tensor:
        """The same as `wb.astype(self, dtype)`."""
        return hooks.ops.astype(self, dtype)

    def reshape(self, *shape: Any, **options: Any) -> Tensor:
        """The same as `np.reshape`; the sizes may also be given one by one."""
        sizes = shape[0] if len(shape) == 1 else shape
        if options:
            return hooks.array_function(np.reshape, (self, sizes), options)
        return hooks.ops.reshape(self, sizes)

    def transpose(self, *axes: Any) -> Tensor:
        """The same as `wb.permute_dims`; with no axes, it reverses them."""
        order = axes[0] if len(axes) == 1 else axes or None
        return self.T if order is None else hooks.ops.permute_dims(self, order)

    all, any, argmax, argmin = map(_method, ["all", "any", "argmax", "argmin"])
    max, mean, min, prod, sum = map(_method, ["max", "mean", "min", "prod", "sum"])
    clip, cumsum, dot, round = map(_method, ["clip", "cumsum", "dot", "round"])
    ravel, squeeze, std, var = map(_method, ["ravel", "squeeze", "std", "var"])
    argsort, cumprod, nonzero = map(_method, ["argsort", "cumprod", "nonzero"])
    diagonal, repeat, swapaxes = map(_method, ["diagonal", "repeat", "swapaxes"])
    take, trace = map(_method, ["take", "trace"])
    flatten = ravel


TensorLike: TypeAlias = Tensor | Array | np.generic | complex | Sequence[Any]


class Literal(Tensor):
    """A Python scalar used as an operand. `value` is unrounded, for the reference."""

    __slots__ = ("value",)

    def __init__(self, value: Any, dtype: DType, device: str) -> None:
        with np.errstate(over="ignore"):
            super().__init__(np.array(value, dtype), (), dtype, device)
        self.value = float(value) if is_float(dtype) else self.data.item()


def unpickle(values: Array, device: str) -> Tensor:
    """Pickles name this function, so it keeps its name and module."""
    return hooks.move(Tensor(values, values.shape, as_dtype(values.dtype), "cpu"), device)
