"""Tokens to lark's untyped tree, by grammar.lark."""

from collections.abc import Sequence
from functools import cache
from importlib import resources
from typing import Any, Literal

from workbench.backend.glsl.syntax.faults import fault
from workbench.backend.glsl.syntax.tokens import GlslToken, cover
from workbench.backend.glsl.syntax.tree import TextSpan
from workbench.core.formula_error import FormulaError, brief

# A lark.Tree: `data` names its rule, and `children` holds trees and all its tokens.
Parsed = Any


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
    previous = tokens[0]
    for token in (*tokens, end):
        if token.error:
            raise token.error
        token.type = terminals.get(token.value, token.kind)
        try:
            tree = feed(token)
        except UnexpectedToken as error:
            expected = {value for value, name in terminals.items() if name in error.expected}
            raise _syntax_error(previous, token, expected) from None
        previous = token
    return tree


def _syntax_error(previous: GlslToken, token: GlslToken, expected: set[str]) -> FormulaError:
    value, before = brief(token.value), brief(previous.value)
    if token.kind == "INVALID":
        shown = value if value.isprintable() and value else ascii(token.value)
        return fault(f"{shown} has no meaning in GLSL.", token.span)
    ends_statement = token.span.line > previous.span.line or token.value in ("}", "")
    if ";" in expected and ends_statement:
        return fault(f"A ; is missing after {before}.", previous.span)
    if token.kind == "$END":
        return fault(f"Something is missing after {before}.", previous.span)
    if token is previous:
        return fault(f"A declaration cannot start with {value}.", token.span)
    suggestion = ""
    if token.value == "{" and previous.kind == "NAME" and "=" not in expected:
        suggestion = "An interface block is not read. Declare each uniform by itself."
    elif token.value in (";", "{") and (closers := expected & {")", "]"}):
        suggestion = f"Is a {min(closers)} missing?"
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
