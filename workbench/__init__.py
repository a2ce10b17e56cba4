"""An interactive autodiff workbench: compose ops, read their shaders, and trust the numbers."""

import importlib
import sys
from typing import TYPE_CHECKING, Any

from workbench import ops  # first: a kernel can be registered only for a declared op

# isort: split
from workbench import cpu, nn
from workbench.core import hooks
from workbench.core.devices import backends, set_backend, use_backend
from workbench.core.dispatch import apply
from workbench.core.errors import BackendError, DTypeError, ShapeError, TracerError
from workbench.core.graph import Graph
from workbench.core.limits import LimitError
from workbench.core.registry import (
    GradConfig,
    KernelConfig,
    OpConfig,
    get_gradient,
    get_kernel,
    kernels,
    register_gradient,
    register_kernel,
    register_op,
)
from workbench.core.tensor import Tensor
from workbench.core.tree import tree_map
from workbench.ops import *  # noqa: F403
from workbench.transforms.autodiff import derivative, grad, jvp, value_and_grad, vjp
from workbench.transforms.batching import vmap
from workbench.transforms.jacobians import hessian, jacobian
from workbench.transforms.jit import jit
from workbench.transforms.tracing import trace

# These load on first use, which keeps `import workbench` quick. Name: module.
_LAZY = {
    "shader_source": "analysis.shaders",
}

if TYPE_CHECKING:
    from workbench.analysis.shaders import shader_source as shader_source
else:
    __all__ = [
        *("Tensor", "Graph", "tree_map", "apply", "backends", "set_backend", "use_backend"),
        *("BackendError", "DTypeError", "LimitError", "ShapeError", "TracerError"),
        *("GradConfig", "KernelConfig", "OpConfig", "get_gradient", "get_kernel", "kernels"),
        *("register_gradient", "register_kernel", "register_op"),
        *("derivative", "grad", "hessian", "jacobian", "jit", "jvp", "trace", "value_and_grad"),
        *("vjp", "vmap"),
        *("cpu", "nn"),
        *ops.__all__,
        *_LAZY,
    ]

    def __getattr__(name: str) -> Any:
        if name not in _LAZY:
            raise AttributeError(f"module 'workbench' has no attribute {name!r}")
        return getattr(importlib.import_module(f"workbench.{_LAZY[name]}"), name)

    def __dir__() -> list[str]:
        return __all__


hooks.namespace = sys.modules[__name__]
