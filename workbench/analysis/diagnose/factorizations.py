"""What is wrong with the matrix of a solve or a factorisation, and how much jitter may cure it."""

import math
from collections.abc import Iterator

import numpy as np

from workbench.analysis.diagnose.evaluation import Evaluation
from workbench.analysis.matrices import has_arbitrary_signs
from workbench.analysis.report import forward_node, number, source_clause
from workbench.backend.exact.lazy import widened
from workbench.core.devices import Array
from workbench.core.dtypes import finfo
from workbench.core.graph import Node

_SPECTRA = {"Eig": "eigenvalue", "Eigh": "eigenvalue", "Svd": "singular value"}
_INVERTING = {"Slogdet", "Solve"}
_JITTERS_TRIED = 3
_INDEFINITE = (
    "That is more than rounding explains, so look at what made the matrix. A matrix that is "
    "learned stays positive definite if it is built as b @ b.mT plus a positive diagonal."
)
_REPEATED = (
    "The values alone have a finite gradient. If the vectors are needed, make the values differ, "
    "as by adding unequal numbers to the diagonal, or state the derivative with wb.custom_vjp."
)


def _wide(x: Array) -> Array:
    return x.astype(widened(x.dtype))


def _rounding(x: Array) -> float:
    """How far rounding the elements may move an eigenvalue or a singular value."""
    return float(finfo(x.dtype).eps) * float(np.abs(_wide(x)).sum(-1).max(initial=0))


def _eigenvalues(x: Array) -> Array:
    return np.linalg.eigvalsh(_wide(x) / 2 + _wide(x).mT.conj() / 2)


def _spectrum(op: str, x: Array) -> Array:
    if op == "Svd":
        return np.linalg.svdvals(_wide(x))
    return _eigenvalues(x) if op == "Eigh" else np.linalg.eigvals(_wide(x))


def _repeated(op: str, x: Array) -> str | None:
    values = _spectrum(op, x)
    close = np.abs(values[:, None] - values) <= _rounding(x)
    if (counts := close.sum(0)).max(initial=0) < 2:
        return None
    value = np.real_if_close(values[counts.argmax()])[()]
    return f"the {_SPECTRA[op]} {value:.4g} is repeated ({counts.max()} times)"


def _rank(x: Array) -> int:
    return int(np.count_nonzero(np.linalg.svdvals(_wide(x)) > _rounding(x)))


def matrix_fault(run: Evaluation, failed: Node, index: tuple[int, ...]) -> tuple[str, str] | None:
    """Why a factorisation or its gradient failed, if its matrix explains that; and advice, where
    no small change of the function can be the cure."""
    primal = forward_node(failed)
    stack = run.value(primal.inputs[0])
    batch = stack.shape[:-2]
    # A rule that folds or adds axes no longer shows which matrix it was at.
    places = [index[: len(batch)]] if failed.shape[: len(batch)] == batch else np.ndindex(batch)
    for place in places:
        x, name = stack[place], f"matrix {list(place)} of the stack" if batch else "the matrix"
        if not np.isfinite(x).all():
            return f"since {name} holds {number(x[~np.isfinite(x)][0])}", ""
        if failed is not primal and primal.op in _SPECTRA and (repeated := _repeated(primal.op, x)):
            why = (
                f"since in {name} {repeated}, so its vectors are not unique and have no derivative"
            )
            return why, _REPEATED
        if fault := (_forward if failed is primal else _backward)(primal, x, name):
            return f"since {fault}", _INDEFINITE if _is_indefinite(primal, x) else ""
    return None


def _forward(node: Node, x: Array, name: str) -> str | None:
    if node.op == "Cholesky":
        return _not_positive_definite(x, name)
    if node.op == "TriangularSolve" and not node.attrs["unit_diagonal"] and not x.diagonal().all():
        return f"{name} is singular: element {np.argmin(x.diagonal() != 0)} of its diagonal is 0"
    if node.op == "Det":
        return (
            f"the determinant of {name} overflows {x.dtype}. wb.linalg.slogdet gives its logarithm"
        )
    return _singular(x, name) if node.op in _INVERTING else None


def _singular(x: Array, name: str) -> str | None:
    if (rank := _rank(x)) == len(x):
        return None
    return f"{name} is singular in {x.dtype}: its rank is {rank} of {len(x)}"


def _is_indefinite(node: Node, x: Array) -> bool:
    """Whether even a matrix that was computed with some cancellation would not be so far off."""
    reach = _rounding(x) / math.sqrt(finfo(x.dtype).eps)
    return node.op == "Cholesky" and bool(_eigenvalues(x)[0] < -reach)


def _not_positive_definite(x: Array, name: str) -> str | None:
    least, *_, most = np.repeat(_eigenvalues(x), 2)
    if least > len(x) * _rounding(x):
        return None
    why = f"its eigenvalues run from {least:.4g} to {most:.4g}"
    if least >= -_rounding(x):
        why += f", and rounding to {x.dtype} cannot tell the least from 0"
    if np.abs(_wide(x) - _wide(x).T.conj()).max() > len(x) * _rounding(x):
        why += ". It is not symmetric either, so those are of its symmetric part"
    return f"{name} is not positive definite{f' enough for {x.dtype}' if least > 0 else ''}: {why}"


def _backward(node: Node, x: Array, name: str) -> str | None:
    if node.op == "Svd" and _rank(x) < min(x.shape):
        return f"{name} has a singular value of 0, whose vectors are not unique"
    if node.op == "Qr" and (rank := _rank(x[:, : len(x)])) < min(x.shape):
        return f"the first {min(x.shape)} columns of {name} have rank {rank}, so Q is not unique"
    return _singular(x, name) if node.op in {*_INVERTING, "Cofactors"} else None


def jitters(run: Evaluation, node: Node) -> list[float]:
    """Powers of ten that are worth adding to the diagonal, the gentlest first."""
    stack = run.value(node.inputs[0])
    if node.op not in {*_INVERTING, "Cholesky", "TriangularSolve"} or not np.isfinite(stack).all():
        return []
    least = 2 * (_rounding(stack) or float(finfo(stack.dtype).eps))
    if node.op == "Cholesky":
        least += max(-float(_eigenvalues(stack).min()), 0)
    first = math.ceil(math.log10(least))
    return [float(f"1e{first + step}") for step in range(_JITTERS_TRIED)]


def near_faults(run: Evaluation) -> Iterator[str]:
    """Notes on matrices that gave finite numbers only by the luck of rounding."""
    differentiated = {step.node for step in run.passes.steps}
    notes: dict[str, None] = {}
    for node, copy in run.passes.forward.items():
        divides_by_gaps = (
            node.op in _SPECTRA and has_arbitrary_signs(node) and copy in differentiated
        )
        if (node.op in _INVERTING or divides_by_gaps) and (doubt := _doubt(run, node)):
            notes[f"For {node.label}{source_clause(node)}, {doubt}."] = None
    yield from notes


def _doubt(run: Evaluation, node: Node) -> str | None:
    stack = run.value(node.inputs[0])
    for x in stack.reshape(math.prod(stack.shape[:-2]), *stack.shape[-2:]):
        if not (np.isfinite(x).all() and x.size):
            continue
        if node.op in _SPECTRA and (repeated := _repeated(node.op, x)):
            return f"{repeated} up to rounding, so the gradient through its vectors may be noise"
        if node.op in _INVERTING and _rank(_equilibrated(x)) < len(x):
            return f"a matrix is singular up to rounding in {x.dtype}, so no digit may be right"
    return None


def _equilibrated(x: Array) -> Array:
    """With rows and columns of like sizes, since their scales alone cost a solve no accuracy."""
    for axis in (0, 1):
        sizes = np.abs(x).max(axis, keepdims=True)
        x = x / np.where(sizes == 0, 1, sizes)
    return x
