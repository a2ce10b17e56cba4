"""Cuts a text into its functions and declarations by brackets alone, and finds their names.

So each can be parsed when it is needed, and a fault in one leaves the others readable. Unmatched
braces are a fault of the whole text, since they could hide a function.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from workbench.backend.glsl.syntax.faults import fault
from workbench.backend.glsl.syntax.tokens import GlslToken
from workbench.backend.glsl.syntax.types import NAMED_TYPES


@dataclass(frozen=True)
class FunctionText:
    """A definition, or with no body a prototype."""

    name: GlslToken
    returns: str
    header: list[GlslToken]
    body: list[GlslToken] | None


@dataclass(frozen=True)
class DeclarationText:
    """Variables or a struct. If it has a fault, `names` has all that it might have declared."""

    names: frozenset[str]
    tokens: list[GlslToken]


def outline(tokens: list[GlslToken]) -> Iterator[FunctionText | DeclarationText]:
    tokens = _without_layouts(tokens)
    start = 0
    opened: list[int] = []
    brackets: list[int] = []
    opening = 0  # the ( that the latest ) closed
    name: int | None = None  # of the function whose body this is
    for at, token in enumerate(tokens):
        if token.error and at == start:  # a macro that might have declared anything
            raise token.error
        if token.kind != "SYMBOL":
            continue
        if token.value == "(":
            brackets.append(at)
        elif token.value == ")":
            opening = brackets.pop() if brackets else start
        elif token.value == "{":
            named = tokens[at - 1].value == ")" and _is_function_name(tokens, opening - 1, start)
            if named and opened:
                cause = f"The function {tokens[opening - 1].value} is inside other braces."
                raise fault(cause, tokens[opening - 1].span, "Is a } missing above it?")
            if not opened:
                name = opening - 1 if named else _first_function_name(tokens, start, at)
            opened.append(at)
        elif token.value == "}":
            if not opened:
                raise fault("This } closes nothing.", token.span, "Is a { missing above it?")
            body = opened.pop()
            if not opened and name is not None:
                yield from _function(tokens[start:body], name - start, tokens[body : at + 1])
                start = at + 1
        elif token.value == ";" and not opened:
            yield from _statement(tokens[start : at + 1])
            start = at + 1
    if opened:
        raise fault("This { is never closed.", tokens[opened[-1]].span, "Add a }.")
    yield from _statement(tokens[start:])


def _without_layouts(tokens: list[GlslToken]) -> list[GlslToken]:
    """`layout(...)` says nothing about values."""
    kept: list[GlslToken] = []
    start = None
    for token in tokens:
        if token.value == "(":
            start = len(kept) - 1 if kept and kept[-1].value == "layout" else None
        kept.append(token)
        if token.value in (")", ";", "{", "}"):
            if token.value == ")" and start is not None:
                del kept[start:]
            start = None
    return kept


def _is_function_name(tokens: list[GlslToken], at: int, start: int) -> bool:
    """Whether the token before a ( is a name that follows a type."""
    if at <= start or tokens[at].kind != "NAME":
        return False
    return tokens[at - 1].kind == "NAME" or tokens[at - 1].value == "]"


def _first_function_name(tokens: list[GlslToken], start: int, end: int) -> int | None:
    """For a prototype, and for a header that is not well formed."""
    for at in range(start, end):
        if tokens[at].value in ("=", "struct", "{"):
            break
        if tokens[at].value == "(" and at > start and tokens[at - 1].kind == "NAME":
            return at - 1
    return None


def _function(
    header: list[GlslToken], name: int, body: list[GlslToken] | None
) -> Iterator[FunctionText | DeclarationText]:
    start = name - 1
    if start > 0 and header[start].value == "]":
        start = max(0, *(at - 1 for at in range(name) if header[at].value == "["), 0)
    returns = "".join(token.value for token in header[max(start, 0) : name])
    if any(token.kind != "QUALIFIER" for token in header[: max(start, 0)]):
        # Probably a declaration that lacks its semicolon.
        yield DeclarationText(_declared_names(header[:start]), header[:start])
    yield FunctionText(header[name], returns, header, body)


def _statement(tokens: list[GlslToken]) -> Iterator[FunctionText | DeclarationText]:
    name = _first_function_name(tokens, 0, len(tokens))
    if name is not None:
        is_prototype = [token.value for token in tokens[-2:]] == [")", ";"]
        # What is not a prototype is a definition that has gone wrong, and must not be overlooked.
        yield from _function(*((tokens[:-1], name, None) if is_prototype else (tokens, name, [])))
    elif names := _declared_names(tokens):
        yield DeclarationText(names, tokens)


def _declared_names(tokens: list[GlslToken]) -> frozenset[str]:
    values = [token.value for token in tokens]
    # The members of an interface block are globals.
    brackets = "([{" if "struct" in values or "=" in values else "(["
    names = set()
    depth = 0
    for at, token in enumerate(tokens):
        if token.kind == "SYMBOL":
            depth += (token.value in brackets) - (token.value in (")", "]"))
            depth -= token.value == "}" and "{" in brackets
        elif token.kind == "NAME" and at and token.value not in NAMED_TYPES:
            follows_type = tokens[at - 1].kind == "NAME"
            listed = values[at - 1] in ("]", "}", ",", "struct") or values[at + 1 : at + 2] == ["="]
            in_braces = depth > 0 and "struct" in values[:2]
            if (follows_type and not in_braces) or (listed and depth <= 0):
                names.add(token.value)
    return frozenset(names)
