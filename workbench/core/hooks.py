"""The few calls that point from core to later layers, which fill them in when imported."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from workbench.core.tensor import Tensor

# Filled by core.dispatch: a tensor's operators.
apply: Callable[..., Tensor]
apply_binary: Callable[[str, Any, Any], Tensor]
move: Callable[[Tensor, str], Tensor]

# Filled by ops: a tensor's methods and indexing, and NumPy's protocols.
ops: Any
getitem: Callable[[Tensor, Any], Tensor]
array_ufunc: Callable[..., Any]
array_function: Callable[..., Any]

# Filled by api: the array API namespace, and how graphs and reports draw themselves.
namespace: Any
mimebundle: Callable[[object], dict[str, Any]]
figure: Callable[..., Any]
