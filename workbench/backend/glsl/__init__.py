"""Generated shaders. Kernels describe their work as values; the rest fuses, writes and runs them.

graph -> lowering -> values -> fusion -> groups -> body, stages -> text -> dispatch
"""

from workbench.backend.glsl import elementwise, gathering, patches, reductions, shaping  # noqa: F401
from workbench.backend.glsl.shaders import ShaderError

__all__ = ["ShaderError"]
