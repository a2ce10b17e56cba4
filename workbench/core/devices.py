"""What a backend must offer, the table of backends, and the default one."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence, Set
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from workbench.core import dtypes
from workbench.core.dtypes import DType
from workbench.core.errors import BackendError
from workbench.core.shapes import Shape
from workbench.core.state import Setting, state

if TYPE_CHECKING:
    from workbench.core.graph import Graph
    from workbench.core.results import Spec
    from workbench.core.tensor import Tensor

Array = NDArray[Any]
Attrs = Mapping[str, Any]
# From the storage of each of a graph's inputs to that of each of its outputs.
Program = Callable[[Sequence[Any]], Sequence[Any]]


class Backend(ABC):
    """Runs ops. Its storage is its own affair, but it also takes a NumPy array for any input."""

    name: str
    kernel_set: str
    dtypes: Set[DType] = dtypes.ALL
    flushes_subnormals: bool = False  # it may read or write a subnormal number as zero
    native_math: bool = False  # it calls the driver's own sin, exp and the rest
    # Others are measured against it. It is slow, and jit gives it a graph as it was written.
    is_reference: bool = False

    def require(self) -> None:  # noqa: B027
        """Raise a BackendError that says what to install, unless it can run here."""

    def upload(self, array: Array) -> Any:
        """Storage for an array that nobody will change."""
        return array

    @abstractmethod
    def download(self, data: Any, shape: Shape, dtype: DType) -> Array: ...

    @abstractmethod
    def run(
        self, op: str, inputs: Sequence[Tensor], attrs: Attrs, shape: Shape, dtype: DType
    ) -> Any:
        """Run one op and return the result's storage."""

    def run_several(
        self, op: str, inputs: Sequence[Tensor], attrs: Attrs, specs: Sequence[Spec]
    ) -> Sequence[Any]:
        """Run an op that has several results, and return the storage of each."""
        return [self.run(op, inputs, {**attrs, "result": n}, *spec) for n, spec in enumerate(specs)]

    @abstractmethod
    def compile(self, graph: Graph) -> Program:
        """A function that runs the whole graph. Inputs are lent to it for the call alone."""


backend_table: dict[str, Backend] = {}
_default = "cpu"


def register_backend(backend: Backend) -> None:
    backend_table[backend.name] = backend


def get_backend(name: str) -> Backend:
    try:
        return backend_table[name]
    except (KeyError, TypeError):
        known = ", ".join(backend_table)
        raise ValueError(f"There is no backend named {name!r}. Choose from {known}.") from None


def kernel_set(name: str) -> str:
    return get_backend(name).kernel_set


def default_device() -> str:
    return state.device or _default


def backends() -> list[str]:
    """The names of the backends that can run on this machine.

    >>> wb.backends()[0]
    'cpu'
    """
    return [name for name, backend in backend_table.items() if _can_run(backend)]


def backend_for(kernels: str) -> str | None:
    """The first backend that runs this set of kernels on this machine."""
    having = (backend for backend in backend_table.values() if backend.kernel_set == kernels)
    return next((backend.name for backend in having if _can_run(backend)), None)


def _can_run(backend: Backend) -> bool:
    try:
        backend.require()
    except BackendError:
        return False
    return True


def set_backend(name: str) -> None:
    """Make this the default device of the whole process.

    >>> wb.set_backend("cpu")
    """
    global _default
    get_backend(name).require()
    _default = name


def assuming(name: str) -> AbstractContextManager[None]:
    """Like use_backend, for tracing: the backend need not be able to run here."""
    return Setting(device=get_backend(name).name)


def use_backend(name: str) -> AbstractContextManager[None]:
    """Make this the default device inside a `with` block, on this thread.

    >>> with wb.use_backend("glsl"):
    ...     wb.square([1.0, 2.0])
    Tensor([1., 4.], dtype=float32, device='glsl')
    """
    get_backend(name).require()
    return assuming(name)
