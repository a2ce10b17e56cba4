"""An interactive autodiff workbench: compose ops, read their shaders, and trust the numbers."""

import importlib
import sys
from typing import TYPE_CHECKING, Any

from workbench import ops  # first: a kernel can be registered only for a declared op

# isort: split
from workbench import cpu, fft, glsl, image, linalg, nn, optimizers, random, special, stats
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
from workbench.backend import llvm as _llvm  # noqa: F401

# isort: split
from workbench.backend import exact as _exact  # noqa: F401  (the reference is listed last)
from workbench.backend.glsl import ShaderError
from workbench.core import dtypes, hooks
from workbench.core.devices import backends, set_backend, use_backend
from workbench.core.dispatch import apply
from workbench.core.errors import BackendError, DTypeError, ShapeError, TracerError
from workbench.core.graph import Graph
from workbench.core.limits import LimitError
from workbench.core.origin import named_scope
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
from workbench.core.tree import (
    register_dataclass,
    tree_flatten,
    tree_leaves,
    tree_map,
    tree_unflatten,
)
from workbench.formulas import Formula, FormulaError, formula
from workbench.importers import opaque as _opaque  # noqa: F401
from workbench.importers.ownership import from_jax, from_torch
from workbench.ops import *  # noqa: F403
from workbench.ops.inspection import NamespaceInfo as __array_namespace_info__  # noqa: F401
from workbench.transforms.control.custom import custom_jvp, custom_vjp
from workbench.transforms.control.functions import checkpoint, cond, fori_loop, scan, while_loop

__array_api_version__ = "2024.12"

__all__ = [
    "BackendError",
    "DTypeError",
    "Formula",
    "FormulaError",
    "GradConfig",
    "Graph",
    "KernelConfig",
    "LimitError",
    "OpConfig",
    "ShaderError",
    "ShapeError",
    "Tensor",
    "TracerError",
    "Workbench",
    "apply",
    "backends",
    "bfloat16",
    "check_grad",
    "checkpoint",
    "compare",
    "cond",
    "cpu",
    "custom_jvp",
    "custom_vjp",
    "define_op",
    "derivative",
    "diagnose",
    "doctor",
    "export_glsl",
    "fft",
    "fori_loop",
    "formula",
    "from_glsl",
    "from_jax",
    "from_torch",
    "get_gradient",
    "get_kernel",
    "glsl",
    "grad",
    "gradient_flow",
    "hessian",
    "image",
    "jacobian",
    "jit",
    "jvp",
    "kernels",
    "linalg",
    "named_scope",
    "nn",
    "optimizers",
    "plot",
    "random",
    "register_dataclass",
    "register_gradient",
    "register_kernel",
    "register_op",
    "scan",
    "set_backend",
    "shader_source",
    "special",
    "stats",
    "sweep",
    "trace",
    "tree_flatten",
    "tree_leaves",
    "tree_map",
    "tree_unflatten",
    "use_backend",
    "value_and_grad",
    "vjp",
    "vmap",
    "while_loop",
    "widgets",
]
__all__ += vars(ops)["__all__"]

# These load on first use, which keeps `import workbench` quick. Name: module.
_LAZY = {
    "plot": "views.plot.figures",
    "Workbench": "widgets",
    "compare": "analysis.compare.run",
    "diagnose": "analysis.diagnose.run",
    "gradient_flow": "analysis.gradient_flow.run",
    "check_grad": "analysis.gradcheck.run",
    "sweep": "analysis.sweep.run",
    "export_glsl": "export.glsl",
    "from_glsl": "importers.glsl.function",
    "doctor": "analysis.doctor",
    "shader_source": "export.shader_source",
}

if TYPE_CHECKING:
    from workbench import widgets
    from workbench.analysis.compare.run import compare
    from workbench.analysis.diagnose.run import diagnose
    from workbench.analysis.doctor import doctor
    from workbench.analysis.gradcheck.run import check_grad
    from workbench.analysis.gradient_flow.run import gradient_flow
    from workbench.analysis.sweep.run import sweep
    from workbench.export.glsl import export_glsl
    from workbench.export.shader_source import shader_source
    from workbench.importers.glsl.function import from_glsl
    from workbench.views.plot.figures import plot
    from workbench.widgets import Workbench

    bfloat16: dtypes.DType
else:

    def __getattr__(name: str) -> Any:
        if name == "bfloat16":
            return dtypes.bfloat16()
        if name == "widgets":
            return importlib.import_module("workbench.widgets")
        if name not in _LAZY:
            raise AttributeError(f"module 'workbench' has no attribute {name!r}")
        return getattr(importlib.import_module(f"workbench.{_LAZY[name]}"), name)

    def __dir__() -> list[str]:
        return __all__


hooks.ops = ops
hooks.namespace = sys.modules[__name__]
