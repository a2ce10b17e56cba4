"""Text to tokens, each with its place in the text."""

import re
from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate

from workbench.backend.glsl.syntax.faults import fault
from workbench.backend.glsl.syntax.tree import TextSpan
from workbench.core.formula_error import FormulaError

_QUALIFIERS = """
const in out inout uniform attribute varying precise invariant
precision highp mediump lowp flat smooth noperspective centroid
"""
_KEYWORDS = "if else for while do switch case default break continue discard return struct"
_WORD_KINDS = {
    **dict.fromkeys(_QUALIFIERS.split(), "QUALIFIER"),
    **dict.fromkeys(_KEYWORDS.split(), "KEYWORD"),
    **dict.fromkeys(("true", "false"), "LITERAL"),
}

# A number takes in any letters that follow it, so that `2x` is one bad number.
_TOKEN = re.compile(
    r"""[ \t\f\v\xa0\u200b\ufeff]*+(?:
      (?P<NAME>[A-Za-z_]\w*)
    | (?P<LITERAL>(?:0[xX]|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\w*)
    | (?P<NEWLINE>\r\n?|\n|\Z)
    | (?P<COMMENT>//[^\r\n]*|/\*.*?\*/)
    | (?P<UNCLOSED>/\*)
    | (?P<SYMBOL>\+\+|--|&&|\|\||\^\^|\#\#|(?:<<|>>|[-+*/%&|^<>=!])=?|[][(){}.,;:?~\#])
    | (?P<INVALID>.)
    )""",
    re.VERBOSE | re.ASCII | re.DOTALL,
)
_CONTINUATION = re.compile(r"(\\(?:\r\n?|\n))")


class GlslToken:
    __slots__ = ("error", "kind", "span", "type", "value")

    type: str  # the grammar's name for it, which the parser sets

    def __init__(
        self, kind: str, value: str, span: TextSpan, error: FormulaError | None = None
    ) -> None:
        self.kind = kind
        self.value = value
        self.span = span
        self.error = error  # stands for a macro that failed, and is raised if it is parsed


def kind_of(value: str) -> str:
    match = _TOKEN.fullmatch(value)
    return _WORD_KINDS.get(value) or (match and match.lastgroup) or "INVALID"


def tokenize(text: str) -> list[list[GlslToken]]:
    """The tokens of each line that has any. A comment or a backslash may join lines."""
    joined, original = _join_continued_lines(text)
    line_starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    lines: list[list[GlslToken]] = [[]]
    for match in _TOKEN.finditer(joined):
        kind = match.lastgroup
        assert kind is not None
        if kind == "NEWLINE":
            lines.append([])
        elif kind != "COMMENT":
            start, end = match.span(kind)
            if original:
                start, end = original(start), original(end - 1) + 1
            span = TextSpan(start, end, bisect_right(line_starts, start))
            if kind == "UNCLOSED":
                raise fault("This comment is never closed.", span, "End it with */.")
            value = match[kind]
            lines[-1].append(GlslToken(_WORD_KINDS.get(value, kind), value, span))
    return [line for line in lines if line]


def _join_continued_lines(text: str) -> tuple[str, Callable[[int], int] | None]:
    """The joined text, and the map from its positions to the original's if they differ."""
    parts = _CONTINUATION.split(text)
    if len(parts) == 1:
        return text, None
    joints = list(accumulate(map(len, parts[:-1:2])))
    removed = [0, *accumulate(map(len, parts[1::2]))]
    return "".join(parts[::2]), lambda at: at + removed[bisect_right(joints, at)]


def cover(first: TextSpan, second: TextSpan) -> TextSpan:
    """Either may come first in the text, since a macro can reorder its arguments."""
    if second.start < first.start:
        first, second = second, first
    return first if second.end <= first.end else TextSpan(first.start, second.end, first.line)
