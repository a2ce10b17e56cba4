"""The few calls that point from core to later layers, which fill them in when imported."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from workbench.core.graph import Graph
    from workbench.core.tensor import Tensor, TensorLike


class TensorOps(Protocol):
    """The ops behind a tensor's methods."""

    def abs(self, x: TensorLike, /) -> Tensor: ...
    def astype(self, x: TensorLike, dtype: Any, /) -> Tensor: ...
    def conj(self, x: TensorLike, /) -> Tensor: ...
    def imag(self, x: TensorLike, /) -> Tensor: ...
    def matmul(self, a: TensorLike, b: TensorLike, /) -> Tensor: ...
    def matrix_transpose(self, x: TensorLike, /) -> Tensor: ...
    def permute_dims(self, x: TensorLike, axes: Any, /) -> Tensor: ...
    def pow(self, a: TensorLike, b: TensorLike, /) -> Tensor: ...
    def real(self, x: TensorLike, /) -> Tensor: ...
    def reshape(self, x: TensorLike, shape: Any, /) -> Tensor: ...
    def stack(self, arrays: Any, /) -> Tensor: ...


# Filled by core.dispatch: a tensor's operators.
apply: Callable[..., Tensor]
apply_binary: Callable[[str, Any, Any], Tensor]
move: Callable[[Tensor, str], Tensor]

# Filled by ops: indexing, and NumPy's protocols.
at: Callable[[Tensor], Any]
getitem: Callable[[Tensor, Any], Tensor]
array_ufunc: Callable[..., Any]
array_function: Callable[..., Any]
before_tracing: Callable[[], None]

# Filled by transforms: backends tidy the graphs that loops and branches hold, as jit would.
simplify: Callable[[Graph], Graph]
# And run a scan's body on many rows at once: from a graph, which inputs have rows, and how many.
on_rows: Callable[[Graph, Sequence[bool], int], Graph]

# Filled at the top: the ops, the array API namespace, and how graphs and reports draw themselves.
ops: TensorOps
namespace: ModuleType
mimebundle: Callable[[object], dict[str, Any]]
figure: Callable[..., Any]
