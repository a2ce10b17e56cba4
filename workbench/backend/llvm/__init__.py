"""The GLSL kernels, compiled for this processor. llvmlite is imported when code is first made.

graph -> the values and groups of backend/glsl -> codegen: LLVM IR as text -> runtime: machine code
"""

from workbench.backend.llvm import backend  # noqa: F401
