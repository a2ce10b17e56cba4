"""`wb.cpu`: factories for NumPy kernels."""

from workbench.backend.cpu.factories import binary_kernel_func, unary_kernel_func

__all__ = ["binary_kernel_func", "unary_kernel_func"]
