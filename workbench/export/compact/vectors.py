"""Vectors, found again in arithmetic that is written out component by component.

Lanes are numbers that one vector would hold. Where they come of the same op, that becomes one op on
vectors. They must lie equally deep, so that no vector can depend on itself.
"""

from collections.abc import Sequence

from workbench.core.graph import ancestors
from workbench.export.compact.expressions import (
    CHOICE,
    NEGATION,
    NUMBER,
    SWIZZLE,
    GlslTerm,
    Terms,
    summands,
)

Lanes = tuple[GlslTerm, ...]
_ARITHMETIC = ("+", "-", "*", "/")
_COMPARISONS = {
    "<": "lessThan",
    "<=": "lessThanEqual",
    ">": "greaterThan",
    ">=": "greaterThanEqual",
    "==": "equal",
    "!=": "notEqual",
}
_EACH_COMPONENT = """
sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp exp2 log log2 pow sqrt inversesqrt
floor ceil trunc roundEven fract sign abs mod min max clamp mix step smoothstep
"""
_ON_VECTORS = {*_ARITHMETIC, *_COMPARISONS, NEGATION, CHOICE, *_EACH_COMPONENT.split()}
# The inputs that may be one number for all the components, if all of these are.
_MAY_BE_SCALAR = {
    "mod": (1,),
    "min": (1,),
    "max": (1,),
    "clamp": (1, 2),
    "mix": (2,),
    "step": (0,),
    "smoothstep": (0, 1),
    CHOICE: (0,),
}


def with_vectors(terms: Terms, groups: Sequence[Lanes]) -> list[GlslTerm]:
    """A term for each group of numbers, in vector ops wherever those are shorter."""
    return _Vectoriser(terms).rewritten(groups)


class _Vectoriser:
    def __init__(self, terms: Terms) -> None:
        self._terms = terms
        self._ops: dict[Lanes, tuple[str, list[Lanes]]] = {}  # the lanes that one op will compute
        self._homes: dict[GlslTerm, tuple[Lanes, int]] = {}  # where in those each number is
        self._dots: dict[GlslTerm, tuple[Lanes, Lanes]] = {}
        self._made: dict[Lanes, GlslTerm] = {}

    def rewritten(self, groups: Sequence[Lanes]) -> list[GlslTerm]:
        scalars = sorted(ancestors(x for group in groups for x in group), key=lambda x: x.depth)
        for size in (4, 3, 2):
            for x in scalars:
                if x.op == "length" and len(x.inputs) == size:
                    self._plan(x.inputs)
                elif x.op == "+" and x.scalar == "float" and x not in self._homes:
                    self._plan_dot(x, size)
        for group in groups:
            self._plan(group)
        for lanes in ancestors(groups, inputs=self._needs):
            self._terms.is_backward = any(x.is_backward for x in lanes)
            term = self._made[lanes] = self._term(lanes)
            if lanes in self._ops or (len(lanes) == 1 and lanes[0] not in self._homes):
                term.nodes += [node for x in lanes if x is not term for node in x.nodes]
        return [self._made[group] for group in groups]

    def _plan_dot(self, total: GlslTerm, size: int) -> None:
        """Only of vectors that are there already, or that are made from such without gathering."""
        parts = summands(total, size)
        if len(parts) == size and all(x.op == "*" for x in parts):
            parts = parts[::-1] if total.is_backward else parts  # that pass meets z before x
            a, b = zip(*(x.inputs for x in parts), strict=True)
            if not (_is_uniform(a) or _is_uniform(b)) and self._is_whole(a) and self._is_whole(b):
                self._plan(a)
                self._plan(b)
                self._dots[total] = a, b

    def _is_whole(self, lanes: Lanes) -> bool:
        below = ancestors([lanes], inputs=self._operands)
        return all(self._is_at_hand(each) or self._split(each) for each in below)

    def _is_at_hand(self, lanes: Lanes) -> bool:
        """Whether it takes no work to have these as a vector."""
        is_constant = all(x.op == NUMBER for x in lanes)
        return _is_uniform(lanes) or is_constant or self._swizzled(lanes) is not None

    def _swizzled(self, lanes: Lanes) -> tuple[Lanes, tuple[int, ...]] | None:
        """The one vector that holds all of these, and where. An argument stands as its own lane."""
        homes = [
            ((x.inputs[0],), x.detail[0]) if x.op == SWIZZLE else self._homes.get(x) for x in lanes
        ]
        vectors = {home and home[0] for home in homes}
        if len(vectors) > 1 or (vector := vectors.pop()) is None:
            return None
        return vector, tuple(home[1] for home in homes if home)

    def _split(self, lanes: Lanes) -> tuple[str, list[Lanes]] | None:
        """The op that could compute them all, and the lanes of its inputs."""
        first = max(lanes, key=lambda x: x.depth)
        alike = [
            x
            for x in lanes
            if (x.op, x.depth, len(x.inputs)) == (first.op, first.depth, len(first.inputs))
        ]
        if (
            len(set(lanes)) < max(len(lanes), 2)
            or first.op not in _ON_VECTORS
            or any(
                x in self._homes or x in self._dots or x.inputs[-1].scalar != "float" for x in alike
            )
        ):
            return None
        rows = [x.inputs if x in alike else self._unchanged_by(first, x) for x in lanes]
        if not all(rows):
            return None
        operands = list(zip(*rows, strict=True))
        if len(alike) < len(lanes) and not all(map(self._is_at_hand, operands)):
            return None
        return first.op, operands

    def _unchanged_by(self, like: GlslTerm, x: GlslTerm) -> Lanes:
        """Inputs for which an op gives x, as `p - vec3(0, 1, 0)` does for two of its components."""
        if like.op not in ("+", "-", "*") or x.depth >= like.depth:
            return ()
        neutral = self._terms.number(like.op == "*")
        return (neutral, x) if like.op != "-" and like.inputs[0].op == NUMBER else (x, neutral)

    def _operands(self, lanes: Lanes) -> list[Lanes]:
        split = None if self._is_at_hand(lanes) else self._split(lanes)
        return split[1] if split else []

    def _plan(self, root: Lanes) -> None:
        """An op on vectors is worth having unless two of its inputs must be gathered for it."""
        worthwhile: dict[Lanes, bool] = {}
        for lanes in ancestors([root], inputs=self._operands):
            operands = self._operands(lanes)
            gathered = [x for x in set(operands) if not (worthwhile[x] or self._is_at_hand(x))]
            worthwhile[lanes] = bool(operands) and len(gathered) < 2
        chosen = ancestors([root], inputs=lambda x: self._operands(x) if worthwhile[x] else [])
        for lanes in chosen:
            if worthwhile[lanes] and (split := self._split(lanes)):
                self._ops[lanes] = split
                deepest = max(x.depth for x in lanes)
                self._homes |= {x: (lanes, n) for n, x in enumerate(lanes) if x.depth == deepest}

    def _needs(self, lanes: Lanes) -> list[Lanes]:
        if lanes in self._ops:
            return self._ops[lanes][1]
        first = lanes[0]
        if len(lanes) > 1 and _is_uniform(lanes):
            return [(first,)]
        if swizzled := self._swizzled(lanes):
            return [swizzled[0]]
        if len(lanes) > 1:
            return [(x,) for x in lanes]
        if first in self._dots:
            return list(self._dots[first])
        return [first.inputs] if first.op == "length" else [(x,) for x in first.inputs]

    def _term(self, lanes: Lanes) -> GlslTerm:
        terms, first, size = self._terms, lanes[0], len(lanes)
        inputs = [self._made[x] for x in self._needs(lanes)]
        if lanes in self._ops:
            return self._on_vectors(self._ops[lanes][0], inputs)
        if (size == 1 or not _is_uniform(lanes)) and (swizzled := self._swizzled(lanes)):
            return terms.swizzle(inputs[0], swizzled[1])
        if size > 1:
            kind = f"{'b' if first.scalar == 'bool' else ''}vec{size}"
            return terms.make(kind, *inputs, size=size)
        if first in self._dots or first.op == "length":
            return terms.make("dot" if first in self._dots else "length", *inputs, size=1)
        if first.op == CHOICE and [x.number for x in inputs[1:]] == [1, 0]:
            return terms.make(first.scalar, inputs[0], scalar=first.scalar)
        return terms.make(
            first.op, *inputs, scalar=first.scalar, size=first.size, detail=first.detail
        )

    def _on_vectors(self, op: str, inputs: list[GlslTerm]) -> GlslTerm:
        terms = self._terms
        if op in ("min", "max") and _repeated(inputs[0]):
            inputs.reverse()
        places = _MAY_BE_SCALAR.get(op, ())
        if op in _ARITHMETIC:
            places = (0,) if _repeated(inputs[0]) else (1,)
        if all(_repeated(inputs[n]) for n in places):
            inputs = [x.inputs[0] if n in places else x for n, x in enumerate(inputs)]
        if op in _COMPARISONS:
            return terms.test(_COMPARISONS[op], *inputs)
        if op == CHOICE and inputs[0].size > 1:
            # With a bvec, `mix` selects: it keeps a NaN on the other side out.
            return terms.make("mix", *inputs[::-1], scalar="float")
        if op == "/" and inputs[1].op == "length" and inputs[1].inputs[0] is inputs[0]:
            return terms.make("normalize", inputs[0])
        return terms.make(op, *inputs)


def _is_uniform(lanes: Lanes) -> bool:
    return len(set(lanes)) == 1


def _repeated(vector: GlslTerm) -> bool:
    """Whether it is one number in every component, such as `vec3(0.0)`."""
    return vector.op == vector.type and len(vector.inputs) == 1 and vector.size > 1
