"""NumPy kernels."""

from workbench.backend.cpu import elementwise, patches, structural  # noqa: F401
