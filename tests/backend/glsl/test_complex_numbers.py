"""Complex64 on shaders, against NumPy in complex128."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import workbench as wb
from workbench.core import limits

Z = np.complex64([[0.5 + 2j, -1.5 + 0.25j, -0.6 - 0.8001j], [3 - 1j, -2, 1e-3j]])
UNARY = "abs angle conj cos cosh exp imag log negative real reciprocal sign sin sinh sqrt square"
CASES = {name: lambda xp, z, name=name: getattr(xp, name)(z) for name in UNARY.split()} | {
    "multiply": lambda xp, z: z * z[::-1] * (1 + 2j),
    "divide": lambda xp, z: (z * 1e25) / (z[::-1] * 1e25),
    "pow": lambda xp, z: xp.stack([z**3, z**-2, z**0, z**0.5, 2**z]),
    "where": lambda xp, z: xp.where(z == z[0], z, 1j),
    "matmul": lambda xp, z: z @ xp.conj(z).T,
    "sums": lambda xp, z: xp.cumsum(z, axis=1) + xp.mean(z) - xp.sum(z, axis=0),
    "moves": lambda xp, z: xp.concat(
        [z[np.array([1, 1]), ::2], xp.pad(z, ((0, 0), (1, 0)))], axis=1
    ),
}


def everything(xp, z):
    return {name: case(xp, z) for name, case in CASES.items()}


def assert_as_numpy(results):
    for name, wanted in everything(np, Z.astype(np.complex128)).items():
        assert_allclose(results[name].numpy(), wanted, rtol=1e-6, err_msg=name)


def test_op_by_op():
    assert_as_numpy(everything(wb, wb.asarray(Z, device="glsl")))


def test_fused(glsl_kernels):
    assert_as_numpy(wb.jit(lambda z: everything(wb, z))(Z))


def test_storage_keeps_every_value(glsl_kernels):
    for z in (Z.T, np.complex64([complex(np.inf, 1), complex(-0.0, np.nan)]), Z[0, 0], Z[:0]):
        stored = wb.asarray(z)
        assert (stored.dtype, stored.device) == (np.complex64, glsl_kernels)
        for tensor in (stored, wb.jit(lambda z: z)(stored), wb.jit(lambda x=stored: x)()):
            assert tensor.numpy().tobytes() == z.tobytes()
        assert_array_equal(wb.isfinite(stored).numpy(), np.isfinite(z))


def test_zeros(glsl_kernels):
    zero = wb.zeros(1, wb.complex64)
    assert [y.item() for y in (wb.sign(zero), wb.sqrt(zero), zero**0, zero**1.5)] == [0, 0, 1, 0]
    assert wb.grad(lambda x: wb.sum(wb.abs(wb.fft.rfft(x))))(wb.zeros(4)).tolist() == [0] * 4


def test_a_loop_carries_complex_numbers(glsl_kernels):
    def f(x):
        return wb.real(wb.fori_loop(0, 3, lambda _, z: z * (x + 1j), wb.ones((), wb.complex64)))

    assert [y.item() for y in wb.jit(wb.value_and_grad(f))(2.0)] == [2, 9]


def test_what_shaders_lack_is_an_error(stage):
    with pytest.raises(wb.BackendError, match="Atan has no glsl kernel for complex numbers"):
        wb.atan(Z)
    with pytest.raises(wb.LimitError, match=f"limit is {limits.GLSL_FFT_POINTS:,}"):
        wb.jit(lambda x: wb.fft.fft(x, n=limits.GLSL_FFT_POINTS + 1))(Z)


def test_the_source_of_the_shaders_is_shown():
    assert "Stockham" in "".join(wb.shader_source(wb.fft.rfft, np.ones(8, np.float32)))
