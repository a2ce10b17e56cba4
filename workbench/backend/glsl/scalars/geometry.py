"""The built-in functions of whole vectors and matrices. A matrix is stored column by column."""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial, reduce

from workbench.backend.glsl.scalars.emitter import Components, Emitter, Scalar


def _sum(emit: Emitter, terms: Sequence[Scalar]) -> Scalar:
    return reduce(partial(emit.apply, "add", "float"), terms)


def _scaled(emit: Emitter, factor: Scalar, v: Components) -> Components:
    return [emit.apply("mul", "float", factor, x) for x in v]


def _difference(emit: Emitter, a: Components, b: Components) -> Components:
    return [emit.apply("sub", "float", x, y) for x, y in zip(a, b, strict=True)]


def _dot(emit: Emitter, a: Components, b: Components) -> Scalar:
    return _sum(emit, [emit.apply("mul", "float", x, y) for x, y in zip(a, b, strict=True)])


def matrix_product(emit: Emitter, a: Components, b: Components, inner: int) -> Components:
    """A vector on the left is one row, and on the right one column."""
    rows = len(a) // inner
    columns = [b[start : start + inner] for start in range(0, len(b), inner)]
    return [_dot(emit, a[row::rows], column) for column in columns for row in range(rows)]


def _length(emit: Emitter, v: Components) -> Components:
    if len(v) == 1:
        return [emit.apply("abs", "float", v[0])]
    return [emit.apply("sqrt", "float", _dot(emit, v, v))]


def _length_by_target(emit: Emitter, v: Components) -> Components:
    """A target may have a length of its own, such as one with a gradient at zero."""
    return emit.builtin("length", "float", [v], lambda: _length(emit, v))


def _normalize(emit: Emitter, v: Components) -> Components:
    (length,) = _length_by_target(emit, v)
    return [emit.apply("div", "float", x, length) for x in v]


def _cross(emit: Emitter, a: Components, b: Components) -> Components:
    def products(left: int, right: int) -> Components:
        return [emit.apply("mul", "float", a[n - left], b[n - right]) for n in range(3)]

    return _difference(emit, products(2, 1), products(1, 2))


def _faceforward(emit: Emitter, n: Components, i: Components, reference: Components) -> Components:
    faces = emit.apply("lt", "float", _dot(emit, reference, i), 0.0)
    return [emit.select("float", faces, x, emit.apply("neg", "float", x)) for x in n]


def _reflect(emit: Emitter, i: Components, n: Components) -> Components:
    twice = emit.apply("mul", "float", 2.0, _dot(emit, n, i))
    return _difference(emit, i, _scaled(emit, twice, n))


def _refract(emit: Emitter, i: Components, n: Components, ratio: Components) -> Components:
    def op(name: str, *operands: Scalar) -> Scalar:
        return emit.apply(name, "float", *operands)

    (eta,), cosine = ratio, _dot(emit, n, i)
    k = op("sub", 1.0, op("mul", op("mul", eta, eta), op("sub", 1.0, op("mul", cosine, cosine))))
    along_normal = op("add", op("mul", eta, cosine), op("sqrt", k))
    bent = _difference(emit, _scaled(emit, eta, i), _scaled(emit, along_normal, n))
    is_reflected = op("lt", k, 0.0)
    return [emit.select("float", is_reflected, 0.0, x) for x in bent]


class _Minors:
    """The determinants of a square matrix's parts, each computed once."""

    def __init__(self, emit: Emitter, matrix: Components) -> None:
        self._emit = emit
        self._matrix = matrix
        self.all = tuple(range(math.isqrt(len(matrix))))
        self.determinant = cache(self._determinant)

    def _determinant(self, columns: tuple[int, ...], rows: tuple[int, ...]) -> Scalar:
        entries = [self._matrix[columns[0] * len(self.all) + row] for row in rows]
        if len(rows) == 1:
            return entries[0]
        apply, total = self._emit.apply, None
        for n, entry in enumerate(entries):
            term = apply("mul", "float", entry, self.determinant(columns[1:], _without(rows, n)))
            total = apply("sub" if n % 2 else "add", "float", total, term) if n else term
        return total


def _without(items: tuple[int, ...], place: int) -> tuple[int, ...]:
    return items[:place] + items[place + 1 :]


def _determinant(emit: Emitter, matrix: Components) -> Components:
    minors = _Minors(emit, matrix)
    return [minors.determinant(minors.all, minors.all)]


def _inverse(emit: Emitter, matrix: Components) -> Components:
    minors = _Minors(emit, matrix)
    whole = minors.determinant(minors.all, minors.all)

    def entry(column: int, row: int) -> Scalar:
        minor = minors.determinant(_without(minors.all, row), _without(minors.all, column))
        signed = emit.apply("neg", "float", minor) if (column + row) % 2 else minor
        return emit.apply("div", "float", signed, whole)

    return [entry(column, row) for column in minors.all for row in minors.all]


RULES: dict[str, Callable[..., Components]] = {
    "dot": lambda emit, a, b: [_dot(emit, a, b)],
    "length": _length,
    "distance": lambda emit, a, b: _length_by_target(emit, _difference(emit, a, b)),
    "normalize": _normalize,
    "cross": _cross,
    "faceforward": _faceforward,
    "reflect": _reflect,
    "refract": _refract,
    "outerProduct": lambda emit, column, row: matrix_product(emit, column, row, 1),
    "determinant": _determinant,
    "inverse": _inverse,
}
