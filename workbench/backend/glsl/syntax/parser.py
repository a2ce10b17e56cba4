"""Tokens to lark's untyped tree, by grammar.lark."""

from collections.abc import Sequence
from functools import cache
from importlib import resources
from typing import Any, Literal

from workbench.backend.glsl.syntax.faults import fault
from workbench.backend.glsl.syntax.tokens import GlslToken, cover
from workbench.backend.glsl.syntax.tree import TextSpan
from workbench.core.formula_error import FormulaError, brief

_DASHES = ("\N{MINUS SIGN}", "\N{EN DASH}", "\N{EM DASH}")  # as a web page sets a minus
# A lark.Tree: `data` names its rule, and `children` holds trees and all its tokens.
Parsed = Any

_CLOSERS = {"(": ")", "[": "]", "{": "}"}


@cache
def _lark() -> tuple[Any, dict[str, str]]:
    """The parser, and its names for the keywords and symbols."""
    import lark

    grammar = resources.files(__package__).joinpath("grammar.lark").read_text(encoding="utf-8")
    starts = ["header", "declaration", "block"]
    parser = lark.Lark(grammar, parser="lalr", lexer="basic", start=starts, keep_all_tokens=True)
    return parser, {terminal.pattern.value: terminal.name for terminal in parser.terminals}


def parse_tokens(
    tokens: Sequence[GlslToken], start: Literal["header", "declaration", "block"]
) -> Parsed:
    from lark import UnexpectedToken

    parser, terminals = _lark()
    feed = parser.parse_interactive("", start).feed_token
    end = GlslToken("$END", "", tokens[-1].span)
    for at, token in enumerate((*tokens, end)):
        if token.error:
            raise token.error
        token.type = terminals.get(token.value, token.kind)
        try:
            tree = feed(token)
        except UnexpectedToken as error:
            expected = {value for value, name in terminals.items() if name in error.expected}
            raise _syntax_error(tokens[:at], token, expected) from None
    return tree


def _awaited_bracket(tokens: Sequence[GlslToken]) -> str:
    """What closes the innermost open bracket, if there is one."""
    awaited = [""]
    for token in tokens:
        if token.value in _CLOSERS:
            awaited.append(_CLOSERS[token.value])
        elif token.value == awaited[-1]:
            awaited.pop()
    return awaited[-1]


def _syntax_error(read: Sequence[GlslToken], token: GlslToken, expected: set[str]) -> FormulaError:
    """`expected` may hold more than fits here, since LALR merges states."""
    previous, awaited = read[-1] if read else token, _awaited_bracket(read)
    in_brackets = awaited in (")", "]")
    value, before = brief(token.value), brief(previous.value)
    if token.kind == "INVALID":
        shown = value if value.isprintable() and value else ascii(token.value)
        advice = "Type - in its place." if token.value in _DASHES else ""
        return fault(f"{shown} has no meaning in GLSL.", token.span, advice)
    ends_statement = token.span.line > previous.span.line or token.value in ("}", "")
    if ";" in expected and ends_statement and not in_brackets:
        return fault(f"A ; is missing after {before}.", previous.span)
    if token.kind == "$END":
        return fault(f"Something is missing after {before}.", previous.span)
    if token is previous:
        return fault(f"A declaration cannot start with {value}.", token.span)
    suggestion = ""
    if in_brackets and token.value in (";", "{", "}"):
        suggestion = f"Is a {awaited} missing?"
    elif token.value == "{" and read[0].value == "uniform":
        suggestion = "An interface block is not read. Declare each uniform by itself."
    elif token.kind in ("QUALIFIER", "KEYWORD") and previous.kind == "NAME":
        suggestion = f"{value} is a keyword, so it cannot be a name."
    elif previous.value == token.value == "*":
        suggestion = "Write pow(x, y) for a power."
    elif token.kind in ("NAME", "LITERAL") and "*" in expected:
        suggestion = "Is an operator or a comma missing?"
    return fault(f"{value} cannot come after {before} here.", token.span, suggestion)


def span_of(tree: Parsed) -> TextSpan:
    first = last = tree
    while not isinstance(first, GlslToken):
        first = first.children[0]
    while not isinstance(last, GlslToken):
        last = last.children[-1]
    return cover(first.span, last.span)


def subtrees(tree: Parsed, *rules: str) -> list[Parsed]:
    """The children that are not tokens; with `rules`, only those of these rules."""
    trees = [child for child in tree.children if not isinstance(child, GlslToken)]
    return [child for child in trees if child.data in rules] if rules else trees
