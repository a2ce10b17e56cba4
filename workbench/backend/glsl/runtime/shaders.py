"""Compiling a shader's text, and saying whose line is at fault when that fails."""

import re
from typing import Any

from workbench.backend.glsl import library
from workbench.backend.glsl.codegen.stages import COMPUTE, Text
from workbench.backend.glsl.layout import GROUP_SIZE
from workbench.backend.glsl.runtime.context import Context
from workbench.backend.glsl.values import Mapped, Pass
from workbench.core.errors import BackendError

# Mesa writes 0:12(5): error: ..., NVIDIA 0(12) : error C0000: ..., others ERROR: 0:12: ...
_COMPLAINT = re.compile(
    r"(?:ERROR: \d+:(\d+):|\d+[:(](\d+)(?:\(\d+)?\) ?: (?:\w+ )?error[^:]*:) *(.*)"
)
_WORK_GROUP = f"\nlayout(local_size_x = {GROUP_SIZE}) in;"
_VERTEX_AS_INVOCATION = "\n#define gl_GlobalInvocationID uvec3(gl_VertexID)"


class ShaderError(BackendError):
    """GLSL did not compile. `op` and `line` say where, if a kernel's snippet is at fault.

    >>> broken = wb.define_op("Broken", glsl="float half_x = x / 2.0;\\nreturn half_y;")
    >>> try:
    ...     broken(wb.asarray([1.0], device="glsl"))
    ... except wb.ShaderError as error:
    ...     print(error.op, error.line)
    Broken 2
    """

    def __init__(self, message: str, op: str | None = None, line: int | None = None) -> None:
        super().__init__(message)
        self.op = op
        self.line = line


def kernel_error(op: str, written: str, line: int, complaint: str) -> ShaderError:
    code = written.split("\n")[line - 1].strip()
    problem = f"The GLSL kernel of {op} does not compile, at its line {line}"
    return ShaderError(f"{problem}: {complaint}\n    {code}", op, line)


def explain(text: Text, log: str) -> ShaderError:
    found = _COMPLAINT.search(log)
    if found is not None:
        # A missing bracket or semicolon is noticed only on a later line.
        for line in reversed(text.lines[: int(found[1] or found[2])]):
            value, number = line.value, line.snippet_line
            if number and isinstance(value, Mapped | Pass) and value.node is not None:
                written = value.snippet if isinstance(value, Mapped) else value.body
                return kernel_error(value.node.op, written, number, found[3])
    return ShaderError(f"The driver refused a generated shader:\n{log.strip()}")


class Shader:
    """A linked program. Whoever runs it sets its uniforms, since several plans may share it."""

    def __init__(self, context: Context, text: Text, source: str, as_vertices: bool) -> None:
        gl = context.gl
        try:
            if as_vertices:
                self.program = gl.program(vertex_shader=source)
            elif text.stage == COMPUTE:
                self.program = gl.compute_shader(source)
            else:
                vertex = library.read("stages/vertex")
                self.program = gl.program(vertex_shader=vertex, fragment_shader=source)
        except Exception as error:
            raise explain(text, str(error)) from None
        if as_vertices or text.stage != COMPUTE:
            self.vertices = gl.vertex_array(self.program, [])
        if text.stage != COMPUTE:
            fixed = {"lanes": 4} | {name: unit for unit, name in enumerate(text.reads)}
            for name, value in fixed.items():
                if (uniform := self.uniform(name)) is not None:
                    uniform.value = value
        self.constants: object = None  # whose constant uniforms it holds now

    def uniform(self, name: str) -> Any:
        """None for one that the driver found unused and dropped."""
        return self.program.get(name, None)


_compile_count = 0


def compile_count() -> int:
    """How many shaders the driver has been asked to compile so far."""
    return _compile_count


def shader_for(context: Context, text: Text, as_vertices: bool = False) -> Shader:
    """as_vertices: run a compute shader on the vertex stage, one vertex for each invocation."""
    global _compile_count
    source = text.source.replace(_WORK_GROUP, _VERTEX_AS_INVOCATION) if as_vertices else text.source
    if (shader := context.shaders.get(source)) is not None:
        return shader
    _compile_count += 1
    return context.shaders.put(source, Shader(context, text, source, as_vertices))
