"""What is known of an integer before the code runs.

A kernel computes the index of what it reads. If that is `offset + column`, with the same offset in
every lane, the read is one vector load, and if its bounds are known it needs no check.
"""

import math
import operator
from collections.abc import Callable, Iterator

from workbench.backend.glsl.syntax.folding import TESTS, wrapped
from workbench.backend.llvm.codegen.builder import BOOL, Register, integer, integers

_FOLDS: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "min": min,
    "max": max,
}
_DIVISIONS: dict[str, Callable[[int, int], int]] = {"div": operator.floordiv, "rem": operator.mod}


def lanes_of(*constants: Register) -> Iterator[tuple[int, ...]]:
    lanes = max(x.lanes for x in constants)
    return zip(*((x.known or ()) * (lanes // x.lanes) for x in constants), strict=True)


def is_within(x: Register, low: int, high: int) -> bool:
    return x.bounds is not None and low <= x.bounds[0] and x.bounds[1] <= high


def _divisor(a: Register, b: Register) -> int | None:
    """b, if it is one positive number and a is not negative."""
    fits = b.known and b.lanes == 1 and b.known[0] > 0 and is_within(a, 0, 2**31)
    return b.known[0] if fits and b.known else None


def simplified(op: str, kind: str, a: Register, b: Register) -> Register | None:
    """The result of an operation on integers or bools, if it takes no instruction."""
    divisor = _divisor(a, b) if op in _DIVISIONS else None
    if a.known and b.known:
        pairs = lanes_of(a, b)
        if kind == "uint":
            pairs = ((x % 2**32, y % 2**32) for x, y in pairs)
        if op in TESTS:
            return integers([int(TESTS[op](*pair)) for pair in pairs], BOOL)
        if fold := _DIVISIONS[op] if divisor else _FOLDS.get(op):
            return integers([wrapped(fold(*pair), "int") for pair in pairs], a.element)
    if divisor and is_within(a, 0, divisor - 1):
        return integer(0) if op == "div" else a
    if b.known == (1,) and op in _DIVISIONS:
        return a if op == "div" else integer(0)
    if op == "sub" and (b.known == (0,) or a is b):
        return integer(0) if a is b else a
    if op in ("lt", "ge") and a.bounds and b.bounds and min(a.bounds[0], b.bounds[0]) >= 0:
        always, never = a.bounds[1] < b.bounds[0], a.bounds[0] >= b.bounds[1]
        return integer(int(always == (op == "lt")), BOOL) if always or never else None
    for x, other in ((a, b), (b, a)):
        if x.known == (0,) and op in ("add", "or", "mul", "and"):
            return other if op in ("add", "or") else x
        if x.known == (1,) and (op == "mul" or (kind == "bool" and op in ("and", "or"))):
            return x if op == "or" else other
    return None


def stays_in_row(a: Register, b: Register, columns: int) -> bool:
    """Whether every lane of `a / b` is the same."""
    if a.linear is None or not (divisor := _divisor(a.linear[0], b)):
        return False
    offset, step = a.linear
    return 0 < step * (columns - 1) < math.gcd(offset.multiple, divisor) and a.bounds is not None


def describe(
    result: Register,
    op: str,
    a: Register,
    b: Register,
    on_offsets: Callable[[Register, Register], Register],
    columns: int,
) -> None:
    """Note what follows about the result from what is known of the operands."""
    if result.known or result is a or result is b:
        return
    if a.bounds and b.bounds:
        _bound(result, op, a, b)
    if result.lanes == 1 or op not in ("add", "sub", "mul"):
        return
    first, second = (x.linear if x.lanes > 1 else (x, 0) for x in (a, b))
    if first is None or second is None:
        return
    if op != "mul":
        step = _FOLDS[op](first[1], second[1])
    elif factor := a.known or b.known:
        step = factor[0] * (first[1] + second[1])
    else:
        return
    offset = on_offsets(first[0], second[0])
    result.linear = offset, step
    if offset.bounds:
        reach = step * (columns - 1)
        _set_bounds(result, offset.bounds[0] + min(reach, 0), offset.bounds[1] + max(reach, 0))


def _bound(result: Register, op: str, a: Register, b: Register) -> None:
    assert a.bounds and b.bounds
    divisor = _divisor(a, b)
    if op in ("add", "sub", "mul") or (op == "div" and divisor):
        ends = [(_FOLDS | _DIVISIONS)[op](x, y) for x in a.bounds for y in b.bounds]
        if _set_bounds(result, min(ends), max(ends)) and op != "div":
            combine = operator.mul if op == "mul" else math.gcd
            result.multiple = combine(a.multiple, b.multiple)
    elif op == "rem" and divisor:
        result.multiple = math.gcd(a.multiple, divisor)
        result.bounds = 0, divisor - result.multiple


def _set_bounds(x: Register, low: int, high: int) -> bool:
    """Past 32 bits it wraps around, and then nothing is known."""
    fits = low >= -(2**31) and high < 2**31
    x.bounds = (low, high) if fits else None
    return fits
