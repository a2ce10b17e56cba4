"""NumPy kernels."""

from workbench.backend.cpu import elementwise, structural  # noqa: F401
