"""`wb.glsl`: factories for GLSL kernels."""

from workbench.backend.glsl.snippets import binary_kernel_func, unary_kernel_func
from workbench.backend.glsl.values import Pass

__all__ = ["Pass", "binary_kernel_func", "unary_kernel_func"]
