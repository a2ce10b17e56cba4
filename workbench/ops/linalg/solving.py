"""Linear systems, inverses and the Cholesky factor.

A matrix that is singular, or for `cholesky` not positive definite, gives NaN: an error could not
be raised from a shader, and would lose the rest of a batch.
"""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from workbench.core import dtypes, shapes
from workbench.core.dispatch import apply, composite, promoted
from workbench.core.errors import ShapeError, about
from workbench.core.results import Spec
from workbench.core.tensor import Tensor, TensorLike
from workbench.ops.creation import iota, ones
from workbench.ops.declare import gradient, primitive
from workbench.ops.elementwise.casting import as_float
from workbench.ops.elementwise.logic import where
from workbench.ops.linalg.products import matmul
from workbench.ops.linalg.stacks import (
    adjoint,
    hermitian_part,
    matrix_primitive,
    require_square,
    square_like,
)
from workbench.ops.shape.matrices import diag, tril, triu
from workbench.ops.shape.shaping import broadcast_to, move_axis, reshape


def _misfit(op: str, a: Tensor, b: Tensor) -> ShapeError:
    return ShapeError(about(op, f"cannot solve shape {a.shape} for a right side of {b.shape}"))


def _solution_shape(op: str, a: Tensor, b: Tensor, **attrs: bool) -> Spec:
    require_square(op, a)
    if a.shape[:-1] != b.shape[:-1]:
        raise _misfit(op, a, b)
    return b.shape, b.dtype


def _solve(op: str, matrix: TensorLike, right_side: TensorLike, **attrs: bool) -> Tensor:
    """Apply a solve to a vector, or to matrices whose leading axes broadcast."""
    a, b = promoted(op, [matrix, right_side], dtypes.FLOATS)
    require_square(op, a)
    size = a.shape[-1]
    if not b.shape or b.shape[-min(b.ndim, 2)] != size:
        raise _misfit(op, a, b)
    if b.ndim == 1:
        return reshape(_solve(op, a, reshape(b, (size, 1)), **attrs), a.shape[:-1])
    batch = shapes.broadcast(op, [a.shape[:-2], b.shape[:-2]])
    shape, count = (*batch, *b.shape[-2:]), math.prod(batch)
    if count > 1 and math.prod(a.shape[:-2]) == 1:  # one factorisation serves every right side
        columns = reshape(move_axis(b, -2, 0), (size, count * shape[-1]))
        solved = apply(op, reshape(a, (size, size)), columns, **attrs)
        return move_axis(reshape(solved, (size, *batch, shape[-1])), 0, -2)
    return apply(op, broadcast_to(a, (*batch, size, size)), broadcast_to(b, shape), **attrs)


def _declare_solve(op: str, public_name: str, **facts: Any) -> None:
    primitive(
        op,
        ("a", "b"),
        infer=partial(_solution_shape, op),
        batch=partial(_solve, op),
        broadcasts=True,
        accepts=dtypes.FLOATS,
        traits=["factorizes"],
        public_name=public_name,
        **facts,
    )


def solve(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """The x for which `x1 @ x` is x2, a vector or matrices. It is NaN if x1 is singular.

    >>> wb.linalg.solve([[2, 0], [1, 1]], [4, 5])
    Tensor([2., 3.], dtype=float32)
    """
    return _solve("Solve", x1, x2)


def _matrix_gradient(db: Tensor, solution: Tensor) -> Tensor:
    is_outer = solution.shape[-1] == 1  # then it is elementwise, and fuses with what follows
    return -db * solution.mT if is_outer else matmul(-db, solution.mT)


def _solve_gradient(dy: Tensor, a: Tensor, y: Tensor) -> dict[str, Callable[[], Tensor]]:
    db = cache(lambda: solve(a.mT, dy))
    return {"a": lambda: _matrix_gradient(db(), y), "b": db}


_declare_solve("Solve", "wb.linalg.solve")
gradient("Solve", _solve_gradient)


@composite("Inv", "wb.linalg")
def inv(x: TensorLike, /) -> Tensor:
    """The inverse of each matrix. It is NaN if the matrix is singular.

    >>> wb.linalg.inv([[2, 0], [1, 1]])
    Tensor([[ 0.5,  0. ],
            [-0.5,  1. ]], dtype=float32)
    """
    x = as_float(x)
    require_square("Inv", x)
    return solve(x, diag(ones(x.shape[-1], x.dtype, device=x.device)))


def solve_triangular(
    a: TensorLike,
    b: TensorLike,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Tensor:
    """SciPy's solve by substitution, which reads one triangle of a.

    `trans` is 1 or "T" to solve with a's transpose, and 2 or "C" with its conjugate transpose.
    The last two arguments change nothing.

    >>> wb.linalg.solve_triangular([[2, 0], [1, 1]], [4, 5], lower=True)
    Tensor([2., 3.], dtype=float32)
    """
    if trans not in (0, 1, 2, "N", "T", "C"):
        problem = f"takes trans 0, 1, 2, 'N', 'T' or 'C', not {trans!r}"
        raise ValueError(about("TriangularSolve", problem))
    a, b = promoted("TriangularSolve", [a, b], dtypes.FLOATS)
    require_square("TriangularSolve", a)
    if trans not in (0, "N"):
        a, lower = a.mT if trans in (1, "T") else adjoint(a), not lower
    return _solve("TriangularSolve", a, b, lower=bool(lower), unit_diagonal=bool(unit_diagonal))


def _triangular_gradient(
    dy: Tensor, a: Tensor, y: Tensor, *, lower: bool, unit_diagonal: bool
) -> dict[str, Callable[[], Tensor]]:
    db = cache(lambda: solve_triangular(a, dy, "T", lower, unit_diagonal))

    def da() -> Tensor:
        whole, offset = _matrix_gradient(db(), y), 1 if unit_diagonal else 0
        return tril(whole, -offset) if lower else triu(whole, offset)

    return {"a": da, "b": db}


_declare_solve(
    "TriangularSolve",
    "wb.linalg.solve_triangular",
    normalize=lambda a, b, lower=False, unit_diagonal=False: {
        "lower": lower,
        "unit_diagonal": unit_diagonal,
    },
)
gradient("TriangularSolve", _triangular_gradient)


def _triangular_product_gradient(
    dy: Tensor, a: Tensor, b: Tensor, *, lower: bool
) -> dict[str, Callable[[], Tensor]]:
    return {
        "a": lambda: (tril if lower else triu)(matmul(dy, b.mT)),
        "b": lambda: apply("TriangularMatMul", a.mT, dy, lower=not lower),
    }


# Cholesky's gradient needs it. Beside halving the work, it keeps that gradient in SciPy's BLAS,
# whose threads would otherwise compete with those of NumPy's.
primitive(
    "TriangularMatMul",
    ("a", "b"),
    infer=partial(_solution_shape, "TriangularMatMul"),
    batch=partial(apply, "TriangularMatMul"),
    accepts=dtypes.FLOATS,
    traits=["accumulates", "additive"],
)
gradient("TriangularMatMul", _triangular_product_gradient)


def cholesky(x: TensorLike, /, *, upper: bool = False) -> Tensor:
    """The triangular factor of each matrix's symmetric part. It is NaN unless positive definite.

    >>> wb.linalg.cholesky([[4, 2], [2, 10]])
    Tensor([[2., 0.],
            [1., 3.]], dtype=float32)
    """
    factor = apply("Cholesky", x)
    return adjoint(factor) if upper else factor


def _cholesky_gradient(dy: Tensor, y: Tensor) -> Tensor:
    """Murray, "Differentiation of the Cholesky decomposition" (2016), equation 10."""
    inner = apply("TriangularMatMul", y.mT, dy, lower=False) * 0.5
    places = iota(y.shape[-1], y.device)
    inner = where(places[:, None] >= places, inner, adjoint(inner))
    left = solve_triangular(y, inner, "T", lower=True)
    return hermitian_part(solve_triangular(y, left.mT, "C", lower=True).mT)


matrix_primitive("Cholesky", partial(square_like, "Cholesky"), "wb.linalg.cholesky")
gradient("Cholesky", lambda dy, y: {"x": lambda: _cholesky_gradient(dy, y)})
