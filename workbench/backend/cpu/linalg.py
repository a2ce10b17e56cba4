"""Factorisations and solves, by LAPACK. A matrix that it refuses gives NaN, and the rest go on."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from workbench.backend.cpu.backend import kernel
from workbench.backend.cpu.structural import at_least_float32
from workbench.core.devices import Array
from workbench.core.registry import KernelConfig, register_kernel

_LARGE = 64  # rows, from which SciPy's routines are much quicker than NumPy's


def _double(x: Array) -> Array:
    return x.astype(np.promote_types(at_least_float32(x).dtype, np.float64))


def _with_nan(result: Any, failed: Array) -> Any:
    """Each array of a result, with NaN for the matrices that failed."""
    if isinstance(result, tuple):
        return tuple(_with_nan(part, failed) for part in result)
    return np.where(
        failed.reshape(failed.shape + (1,) * (result.ndim - failed.ndim)), np.nan, result
    )


def _or_nan(function: Callable[..., Any], x: Array, *others: Array) -> Any:
    """NumPy raises for a whole stack, so then the matrices at fault are found and left out."""
    x, *rest = map(at_least_float32, (x, *others))
    try:
        return function(x, *rest)
    except np.linalg.LinAlgError:
        failed = np.zeros(x.shape[:-2], bool)
    for index in np.ndindex(failed.shape):
        try:
            function(x[index], *(each[index] for each in rest))
        except np.linalg.LinAlgError:
            failed[index] = True
    harmless = np.where(failed[..., None, None], np.eye(*x.shape[-2:], dtype=x.dtype), x)
    return _with_nan(function(harmless, *rest), failed)


def _if_finite(function: Callable[..., Any], x: Array) -> Any:
    """LAPACK's iterations may never end on an infinity, or may pass over a NaN."""
    failed = np.asarray(~np.isfinite(x).all((-2, -1)))
    if not failed.any():
        return _or_nan(function, x)
    return _with_nan(_or_nan(function, np.where(failed[..., None, None], 0, x)), failed)


def _determinant(function: Callable[..., Any], x: Array) -> Any:
    """LAPACK may take a 0 for its pivot where there is a NaN, and find the matrix singular."""
    return _with_nan(function(at_least_float32(x)), np.asarray(np.isnan(x).any((-2, -1))))


def _hermitian_part(x: Array) -> Array:
    """This form keeps every bit of a matrix that is Hermitian already."""
    x = at_least_float32(x)
    part = x.mT.conj() - x
    part *= 0.5
    part += x
    return part


def _cholesky(x: Array) -> Array:
    if x.ndim > 2 or len(x) < _LARGE:
        return np.linalg.cholesky(x)
    from scipy.linalg import get_lapack_funcs  # slow to import

    columns = _double(x).T  # LAPACK reads by columns
    factor, failure = get_lapack_funcs("potrf", (columns,))(columns, overwrite_a=True)
    return np.full_like(x, np.nan) if failure else np.asarray(factor.T)


def _substitute_together(a: Array, b: Array, lower: bool, unit_diagonal: bool) -> Array:
    """Row by row through a whole stack, for more matrices than rows."""
    x, size = b.copy(), a.shape[-1]
    for row in range(size) if lower else reversed(range(size)):
        known = slice(0, row) if lower else slice(row + 1, size)
        x[..., row, :] -= (a[..., row, None, known] @ x[..., known, :])[..., 0, :]
        if not unit_diagonal:
            x[..., row, :] /= a[..., row, row, None]
    return x


def _by_blas(name: str, a: Array, b: Array, lower: bool, unit_diagonal: bool = False) -> Array:
    """A triangular matrix's solve ("trs") or product ("trm") with a matrix."""
    from scipy.linalg import get_blas_funcs  # slow to import

    # BLAS reads by columns, so it gets the transpose of an array that is stored by rows.
    flip_a, flip_b = not a.flags.f_contiguous, not b.flags.f_contiguous
    a, options = a.T if flip_a else a, {"lower": lower != flip_a, "diag": unit_diagonal}
    x: Array
    if b.shape[1] == 1:
        x = get_blas_funcs(f"{name}v", (a, b))(a, b[:, 0], trans=flip_a, **options)[:, None]
        return x
    function = get_blas_funcs(f"{name}m", (a, b))
    x = function(1.0, a, b.T if flip_b else b, side=flip_b, trans_a=flip_a != flip_b, **options)
    return x.T if flip_b else x


def _triangular_product(a: Array, b: Array, *, lower: bool) -> Array:
    if a.ndim > 2 or len(a) < _LARGE:
        return np.asarray((np.tril(a) if lower else np.triu(a)) @ b)
    return _by_blas("trm", at_least_float32(a), at_least_float32(b), lower)


def _triangular_solve(a: Array, b: Array, *, lower: bool, unit_diagonal: bool) -> Any:
    a, b, batch = at_least_float32(a), at_least_float32(b), a.shape[:-2]
    if not b.size or math.prod(batch) > a.shape[-1]:
        x = _substitute_together(a, b, lower, unit_diagonal)
    elif not batch:
        x = _by_blas("trs", a, b, lower, unit_diagonal)
    else:
        parts = [_by_blas("trs", a[at], b[at], lower, unit_diagonal) for at in np.ndindex(batch)]
        x = np.stack(parts).reshape(b.shape)
    singular = np.asarray((a.diagonal(0, -2, -1) == 0).any(-1) & (not unit_diagonal))
    return _with_nan(x, singular) if singular.any() else x


def _cofactors_without_division(x: Array) -> Array:
    """With x as P L U, the adjugate of U is a product of one simple matrix for each column."""
    from scipy.linalg import lu  # slow to import

    permutation, lower, upper = lu(x, check_finite=False)
    adjugate = _by_blas("trs", lower, permutation.T.astype(x.dtype), True, True)
    for k in reversed(range(len(x))):
        row = adjugate[k].copy()
        adjugate *= upper[k, k]
        adjugate[:k] -= upper[:k, k, None] * row
        adjugate[k] = row
    return np.asarray(adjugate.T * np.linalg.det(permutation))


def _cofactors(x: Array) -> Array:
    x = _double(x)
    det = np.asarray(np.linalg.det(x))
    result: Array = det[..., None, None] * _or_nan(np.linalg.inv, x).mT
    usable = (abs(det) >= np.finfo(det.dtype).smallest_normal) & np.isfinite(result).all((-2, -1))
    for index in map(tuple, np.argwhere(~usable)):
        result[index] = _cofactors_without_division(x[index])
    return result


kernel("Cholesky", lambda x: _if_finite(_cholesky, _hermitian_part(x)))
kernel("TriangularSolve", _triangular_solve)
kernel("TriangularMatMul", _triangular_product)
kernel("Solve", partial(_or_nan, np.linalg.solve))
kernel("Det", partial(_determinant, np.linalg.det))
kernel("Slogdet", partial(_determinant, np.linalg.slogdet))
kernel("Cofactors", _cofactors)

# These have no exact kernel, so the reference runs them in float64, and reports say so.
_WITHOUT_EXACT_KERNEL: dict[str, Callable[..., Any]] = {
    "Eig": partial(_if_finite, np.linalg.eig),
    "Eigh": lambda x: _if_finite(np.linalg.eigh, _hermitian_part(x)),
    "Pinv": lambda x, *, rtol: _if_finite(partial(np.linalg.pinv, rtol=rtol), _double(x)),
    "Qr": lambda x, *, mode: _if_finite(partial(np.linalg.qr, mode=mode), x),
    "Svd": lambda x, *, full_matrices: _if_finite(
        partial(np.linalg.svd, full_matrices=full_matrices), x
    ),
}
for _name, _kernel in _WITHOUT_EXACT_KERNEL.items():
    register_kernel(KernelConfig(_name, "cpu", _kernel))
