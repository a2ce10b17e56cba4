"""The oracle: a GLSL text compiled as it stands, and run by the OpenGL driver."""

import numpy as np

from workbench.backend.glsl.runtime import context
from workbench.importers.glsl.values import scalar_names

SHADERTOY = {"iTime": "float", "iFrame": "int", "iResolution": "vec3", "iMouse": "vec4"}
_FROM_BITS = {"float": "uintBitsToFloat", "int": "int", "uint": "uint", "bool": "bool"}
_TO_BITS = {"float": "floatBitsToUint", "int": "uint", "uint": "uint", "bool": "uint"}
_DTYPES = {"float": np.float32, "int": np.int32, "uint": np.uint32, "bool": np.uint32}


def _main(f):
    """A `main` that calls the entry point on one row of a buffer. Only its types come from us."""
    reads, writes, lines = [], [], []
    if f.entry.return_type.size:
        writes += zip(
            scalar_names("result_", f.entry.return_type), f.entry.return_type.kinds, strict=True
        )
    for n, parameter in enumerate(f.entry.parameters):
        lines.append(f"{parameter.type} a{n}_;")
        scalars = list(
            zip(scalar_names(f"a{n}_", parameter.type), parameter.type.kinds, strict=True)
        )
        reads += scalars if parameter.direction != "out" else []
        writes += scalars if parameter.direction != "in" else []
    for n, (name, kind) in enumerate(reads):
        lines.append(f"{name} = {_FROM_BITS[kind]}(given_[row_ * {len(reads)}u + {n}u]);")
    call = f"{f.name}({', '.join(f'a{n}_' for n in range(len(f.entry.parameters)))});"
    lines.append(f"{f.entry.return_type} result_ = {call}" if f.entry.return_type.size else call)
    for n, (name, kind) in enumerate(writes):
        lines.append(f"results_[row_ * {len(writes)}u + {n}u] = {_TO_BITS[kind]}({name});")
    text = "\n".join(["void main() {", "uint row_ = gl_GlobalInvocationID.x;", *lines, "}"])
    return text, [kind for _, kind in reads], [kind for _, kind in writes]


def run_on_driver(f, columns, uniforms=None):
    """A column for each scalar of the results, from one for each scalar of the arguments."""
    main, given_kinds, result_kinds = _main(f)
    source = "\n".join(
        [
            "#version 430",
            "layout(local_size_x = 1) in;",
            "layout(std430, binding = 0) buffer Given_ { uint given_[]; };",
            "layout(std430, binding = 1) buffer Results_ { uint results_[]; };",
            *(f"uniform {of} {name};" for name, of in SHADERTOY.items()),
            f.text,
            main,
        ]
    )
    pairs = zip(np.broadcast_arrays(*columns), given_kinds, strict=True)
    rows = np.stack([x.astype(_DTYPES[kind]).view(np.uint32) for x, kind in pairs], axis=-1)
    gl = context.current().gl

    def work():
        program = gl.compute_shader(source)
        for name, value in (uniforms or {}).items():
            if program.get(name, None) is not None:
                program[name].value = value
        given, results = gl.buffer(rows), gl.buffer(reserve=4 * len(rows) * len(result_kinds))
        given.bind_to_storage_buffer(0)
        results.bind_to_storage_buffer(1)
        program.run(len(rows))
        gl.memory_barrier()
        return results.read()

    bits = np.frombuffer(context.current().call(work), np.uint32).reshape(len(rows), -1)
    return [bits[:, n].view(_DTYPES[kind]) for n, kind in enumerate(result_kinds)]
