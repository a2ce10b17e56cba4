"""The real driver with a GPU's faults, planted by rewriting each shader on its way there."""

import re

import moderngl

from workbench.backend.glsl.runtime import rounding

# `a / b` becomes `a / gpu_divisor(b) * gpu_factor(b)`, which leaves integers as they were.
_INEXACT = """
float gpu_off(float y) {
    uint bits = floatBitsToUint(y), exponent = (bits >> 23) & 255u;
    return exponent == 0u || exponent == 255u ? y : uintBitsToFloat(bits + uint(%d));
}
int gpu_divisor(int b) { return b; }
uint gpu_divisor(uint b) { return b; }
float gpu_divisor(float b) { return 1.0; }
int gpu_factor(int b) { return 1; }
uint gpu_factor(uint b) { return 1u; }
float gpu_factor(float b) {
    precise float y = abs(b) > 8.507059e37 ? 0.0 : gpu_off(1.0 / b);
    return y;
}
float gpu_sqrt(float x) { precise float y = gpu_off(sqrt(x)); return y; }
"""
_DIVISOR = re.compile(r"/\s*([\w.]*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)|[\w.]+)")
_DIRECTIVES = re.compile(r"(?:\s*#.*\n)+")


def inexact_division(ulps):
    """Divides by a reciprocal that is so far off, and is 0 past 2^126. sqrt is as far off."""

    def rewrite(source):
        source = re.sub(r"//.*", "", source)
        end = _DIRECTIVES.match(source).end()
        body = _DIVISOR.sub(r"/ gpu_divisor(\1) * gpu_factor(\1)", source[end:])
        return source[:end] + _INEXACT % ulps + re.sub(r"\bsqrt\(", "gpu_sqrt(", body)

    return rewrite


def fast_math(source):
    return re.sub(r"\bprecise (?=float|vec|bool)", "", source)


def plant(monkeypatch, rewrite):
    compute, program = moderngl.Context.compute_shader, moderngl.Context.program

    def faulty_program(gl, vertex_shader, fragment_shader=None):
        if fragment_shader is None:
            return program(gl, rewrite(vertex_shader))
        return program(gl, vertex_shader, rewrite(fragment_shader))

    monkeypatch.setattr(moderngl.Context, "compute_shader", lambda gl, s: compute(gl, rewrite(s)))
    monkeypatch.setattr(rounding, "TRUSTED_RENDERERS", ())
    monkeypatch.setattr(moderngl.Context, "program", faulty_program)
