"""Terms as statements. One gets a name if it is used twice, or would make its line too long."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workbench.backend.glsl.codegen.naming import Namer
from workbench.core.graph import Node, ancestors
from workbench.export.compact.expressions import (
    CHOICE,
    NAME,
    NEGATION,
    NUMBER,
    SWIZZLE,
    GlslTerm,
    is_modest,
)
from workbench.export.signature import AXES
from workbench.export.statements import INDENT, Block, CodeLine

_LEVELS = (CHOICE, "||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* /")
_BINDING = {op: level for level, ops in enumerate(_LEVELS) for op in ops.split()}
_PREFIX, _ATOM = len(_LEVELS), len(_LEVELS) + 1
# Few readers know how tightly these bind, so their operands get brackets below this level.
_UNFAMILIAR = {"||": _BINDING["=="], **dict.fromkeys(["|", "^", "&", "<<", ">>"], _PREFIX)}
_WIDTH = 72


class _Printed(NamedTuple):
    text: str
    binding: int = _ATOM
    nodes: tuple[Node, ...] = ()

    def at(self, level: int) -> str:
        return self.text if self.binding >= level else f"({self.text})"


def printed(roots: Sequence[GlslTerm], namer: Namer) -> Block:
    order = ancestors(roots)
    uses = Counter([*roots, *(x for term in order for x in term.inputs)])
    codes: dict[GlslTerm, _Printed] = {}
    lines = []

    def store(term: GlslTerm) -> None:
        code, name = codes[term], namer.numbered("d" if term.is_backward else "t")
        lines.append(CodeLine(f"{INDENT}{term.type} {name} = {code.text};", code.nodes))
        codes[term] = _Printed(name)

    for term in order:
        longest = sorted(set(term.inputs), key=lambda x: (len(codes[x].text), term.inputs.index(x)))
        while len((code := _code(term, [codes[x] for x in term.inputs])).text) > _WIDTH:
            if not longest or _is_trivial(longest[-1]) or len(codes[longest[-1]].text) < 12:
                break
            store(longest.pop())
        nodes = (*(node for x in term.inputs for node in codes[x].nodes), *term.nodes)
        codes[term] = code._replace(nodes=nodes)
        if uses[term] > 1 and not _is_trivial(term):
            store(term)
        if term.op == SWIZZLE and uses[term] > 1 and not codes[term.inputs[0]].text.isidentifier():
            store(term)
    return Block(lines, [CodeLine(codes[x].text, codes[x].nodes) for x in roots])


def _is_trivial(term: GlslTerm) -> bool:
    """Whether it is as short as a name."""
    is_constant = term.op == term.type and [x.op for x in term.inputs] == [NUMBER]
    return is_constant or term.op in (NAME, NUMBER, SWIZZLE)


def _code(term: GlslTerm, inputs: Sequence[_Printed]) -> _Printed:
    op = term.op
    if op == NAME:
        return _Printed(term.detail)
    if op == NUMBER:
        text = _spelled(term.number, term.scalar)
        return _Printed(text, _PREFIX if text.startswith("-") else _ATOM)
    if op == SWIZZLE:
        return _Printed(f"{inputs[0].at(_ATOM)}.{''.join(AXES[n] for n in term.detail)}")
    if op in (NEGATION, "!", "~"):
        return _Printed(("-" if op == NEGATION else op) + inputs[0].at(_ATOM), _PREFIX)
    if op == CHOICE:
        test, a, b = inputs
        return _Printed(f"{test.at(1)} ? {a.at(1)} : {b.at(0)}", 0)
    if op in _BINDING:
        level = _BINDING[op]
        if op in _UNFAMILIAR:
            left = inputs[0].text if inputs[0].binding == level else inputs[0].at(_UNFAMILIAR[op])
            return _Printed(f"{left} {op} {inputs[1].at(_UNFAMILIAR[op])}", level)
        # In 2 * (a / b) the brackets change nothing but the rounding.
        is_factor = op == "*" and term.scalar == "float" and is_modest(term.inputs[0].number)
        return _Printed(
            f"{inputs[0].at(level)} {op} {inputs[1].at(level + (not is_factor))}", level
        )
    return _Printed(f"{op}({', '.join(x.text for x in inputs)})")


def _spelled(value: float, scalar: str) -> str:
    if scalar == "bool":
        return "true" if value else "false"
    if scalar == "int":
        return str(value) if value != -(2**31) else "(-2147483647 - 1)"
    if math.isfinite(value):
        return str(np.float32(value))
    return f"uintBitsToFloat({np.float32(value).view(np.uint32):#x}u)"
