"""An interactive autodiff workbench: compose ops, read their shaders, and trust the numbers."""

import importlib
import sys
from typing import TYPE_CHECKING, Any

from workbench import ops  # first: a kernel can be registered only for a declared op

# isort: split
from workbench import cpu, glsl, linalg, nn, random
from workbench.api import (
    define_op,
    derivative,
    grad,
    hessian,
    jacobian,
    jit,
    jvp,
    trace,
    value_and_grad,
    vjp,
    vmap,
)
from workbench.backend import exact as _exact
from workbench.backend.glsl import ShaderError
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
from workbench.formulas import Formula, FormulaError, formula
from workbench.ops import *  # noqa: F403
from workbench.ops.inspection import NamespaceInfo as __array_namespace_info__

__array_api_version__ = "2024.12"

# These load on first use, which keeps `import workbench` quick. Name: module.
_LAZY = {
    "plot": "views.figures",
    "Workbench": "widgets",
    "compare": "analysis.compare",
    "diagnose": "analysis.diagnose",
    "check_grad": "analysis.check_grad",
    "sweep": "analysis.sweep",
    "export_glsl": "analysis.export",
    "doctor": "analysis.doctor",
    "shader_source": "analysis.shaders",
}

if TYPE_CHECKING:
    from workbench import widgets as widgets
    from workbench.analysis.check_grad import check_grad as check_grad
    from workbench.analysis.compare import compare as compare
    from workbench.analysis.diagnose import diagnose as diagnose
    from workbench.analysis.export import export_glsl as export_glsl
    from workbench.analysis.doctor import doctor as doctor
    from workbench.analysis.shaders import shader_source as shader_source
    from workbench.analysis.sweep import sweep as sweep
    from workbench.views.figures import plot as plot
    from workbench.widgets import Workbench as Workbench
else:
    __all__ = [
        *("Tensor", "Graph", "tree_map", "apply", "backends", "set_backend", "use_backend"),
        *("BackendError", "DTypeError", "LimitError", "ShapeError", "TracerError"),
        *("GradConfig", "KernelConfig", "OpConfig", "get_gradient", "get_kernel", "kernels"),
        *("register_gradient", "register_kernel", "register_op"),
        *("derivative", "grad", "hessian", "jacobian", "jit", "jvp", "trace", "value_and_grad"),
        *("vjp", "vmap", "define_op", "formula", "Formula", "FormulaError", "ShaderError"),
        *("cpu", "glsl", "linalg", "nn", "random"),
        *ops.__all__,
        *_LAZY,
    ]

    def __getattr__(name: str) -> Any:
        if name == "widgets":
            return importlib.import_module("workbench.widgets")
        if name not in _LAZY:
            raise AttributeError(f"module 'workbench' has no attribute {name!r}")
        return getattr(importlib.import_module(f"workbench.{_LAZY[name]}"), name)

    def __dir__() -> list[str]:
        return __all__


hooks.namespace = sys.modules[__name__]
