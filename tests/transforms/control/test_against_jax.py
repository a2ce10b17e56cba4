"""Loops, branches and custom rules give JAX's results, under every transform and backend."""

from functools import cache, partial

import jax
import numpy as np
import pytest

import workbench as wb
from tests.transforms.control.programs import JAX, PROGRAMS, TRANSFORMS, X

each_program = pytest.mark.parametrize("program", PROGRAMS, ids=lambda f: f.__name__)


@cache
def expected(program, name):
    run = jax.jit(TRANSFORMS[name](JAX, partial(program, JAX))).lower(X)
    return np.asarray(run.compile({"xla_backend_optimization_level": 0})(X))


def check(program, name, device):
    f = TRANSFORMS[name](wb, partial(program, wb))
    for run in (f, wb.jit(f)):
        got = run(wb.asarray(X, device=device))
        assert got.device == device
        np.testing.assert_allclose(
            got.numpy(), expected(program, name), 2e-5, 1e-6, equal_nan=False
        )


@each_program
@pytest.mark.parametrize("name", TRANSFORMS)
def test_transforms(program, name):
    check(program, name, "cpu")


@each_program
def test_exact(program):
    check(program, "vmap of grad", "exact")


@each_program
def test_glsl_kernels(program, glsl_kernels, monkeypatch):
    monkeypatch.setattr("workbench.backend.cpu.backend.CpuBackend.compile", None)
    monkeypatch.setattr("workbench.backend.cpu.backend.CpuBackend.run", None)
    if glsl_kernels != "glsl-fragment":
        check(program, "grad", glsl_kernels)
    if glsl_kernels != "glsl-compute":
        check(program, "vmap of grad", glsl_kernels)
