"""NumPy's functions, called on tensors."""

from typing import Any

import numpy as np

from workbench.core import hooks
from workbench.core.errors import located
from workbench.ops.numpy_ufuncs import counterpart

_RENAMED = {
    "absolute": "abs",
    "power": "pow",
    "arctan": "atan",
    "arcsin": "asin",
    "arccos": "acos",
    "arctan2": "atan2",
}


def _ours(name: str) -> Any:
    function = getattr(hooks.ops, _RENAMED.get(name, name), None)
    if function is None:
        raise TypeError(located(f"np.{name} does not work on tensors."))
    return function


def array_ufunc(ufunc: np.ufunc, method: str, args: Any, kwargs: dict[str, Any]) -> Any:
    if call := counterpart(ufunc.__name__, method, args, kwargs):
        return call()
    return _ours(ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}")(
        *args, **kwargs
    )


def array_function(func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    return _ours(func.__name__)(*args, **kwargs)


hooks.array_ufunc = array_ufunc
hooks.array_function = array_function
