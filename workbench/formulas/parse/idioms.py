"""Respell, as tokens, what C, R, MATLAB, SymPy, Wolfram and spreadsheets write in their own way."""

import re
from itertools import pairwise

from workbench.formulas.parse import brackets
from workbench.formulas.parse.brackets import pair, top_level
from workbench.formulas.syntax import Token

_C_LIKE = re.compile(
    r"\b(?:float|double|int|const|let|var|auto)[ \t]+\w+[ \t]*[=(]"
    r"|\bfunction\b[^{}]*\)\s*\{|=>\s*\{|\bstd::|\bMath\.|\bM_PI\b|\((?:float|double|int)\)"
)
_GLSL_DEFINITION = re.compile(
    r"\b(?:void|float|u?int|bool|[biu]?vec[234]|mat[234](?:x[234])?)\s+\w+\s*\(|\bstruct\s+\w+\s*\{"
)
_CASTS = [["(", type, "("] for type in ("float", "double", "int")]
_VALUES = ("WORD", "WHOLE", "KNOWN", "NUMBER", "CONSTANT")


def is_c_like(text: str) -> bool:
    """Whether the text has a mark of C, C++, GLSL or JavaScript."""
    return bool(_C_LIKE.search(text))


def defines_glsl(text: str) -> bool:
    """Whether the text defines a function as GLSL does."""
    return "{" in text and bool(_GLSL_DEFINITION.search(text))


def respelt(tokens: list[Token]) -> list[Token]:
    """The tokens, with each foreign idiom in the formula language's own words."""
    if len(tokens) > 1 and tokens[0].type == "ASSIGN" and not tokens[0].text:
        tokens = _from_spreadsheet(tokens[1:])
    tokens = _with_arrows_assigning(_without_matlab_head(tokens))
    for index in reversed(range(len(tokens))):
        token, after = tokens[index], tokens[index + 1 : index + 3]
        opens = bool(after) and after[0].type == "OPEN"
        if token.text == "Piecewise" and opens:
            tokens = _piecewise(tokens, index)
        elif token.text in ("IF", "If") and opens:
            token.type, token.text = "KNOWN", "where"
        elif token.text in ("AND", "OR", "And", "Or") and opens and _is_call(tokens, index):
            tokens = _connective(tokens, index)
        elif token.text in ("NOT", "Not") and opens:
            token.type, token.text = "KNOWN", "logical_not"
        elif token.text == "PI" and [t.type for t in after] == ["OPEN", "CLOSE"]:
            tokens[index : index + 3] = [Token("CONSTANT", "pi", token.start, after[1].end)]
        elif [t.text for t in tokens[index : index + 3]] in _CASTS and after[1].type == "CLOSE":
            tokens = _cast(tokens, index) if token.type == "OPEN" else tokens
    return tokens


def _empty(type: str, text: str, at: int) -> Token:
    return Token(type, text, at, at)


def _from_spreadsheet(tokens: list[Token]) -> list[Token]:
    for token, after in pairwise(tokens):
        if token.text == "INT" and after.type == "OPEN":
            token.type, token.text = "KNOWN", "floor"
    return tokens


def _without_matlab_head(tokens: list[Token]) -> list[Token]:
    """`function y = f(x) ... end` as `def f(x): ...; y`."""
    if [t.type for t in tokens[:5]] != ["WORD", "WORD", "ASSIGN", "WORD", "OPEN"]:
        return tokens
    if tokens[0].text != "function":
        return tokens
    close = pair(tokens)[4]
    body = tokens[close + 1 :]
    while body and (body[-1].type in ("NEWLINE", "END") or body[-1].text == "end"):
        body.pop()
    targets = [a.text for a, b in pairwise(body) if b.type == "ASSIGN"]
    if targets[-1:] != [tokens[1].text]:
        raise tokens[1].error(f"The last statement must set the result, {tokens[1].text}.")
    head = [Token("WORD", "def", tokens[0].start, tokens[0].end), *tokens[3 : close + 1]]
    return [*head, _empty("COLON", ":", tokens[close].end), *body]


def _with_arrows_assigning(tokens: list[Token]) -> list[Token]:
    """R's `u <- x`, where a comparison with `-x` could not be the formula's result."""
    arrows = [
        i
        for i in range(1, len(tokens) - 2)
        if (tokens[i].text, tokens[i + 1].text) == ("<", "-")
        and tokens[i].end == tokens[i + 1].start
        and tokens[i - 1].type == "WORD"
        and (i == 1 or tokens[i - 2].type in ("NEWLINE", "END") or tokens[i - 2].text == "{")
    ]
    if not arrows:
        return tokens
    partners = pair(tokens)
    last = max(i for i, token in enumerate(tokens) if token.type not in ("NEWLINE", "END"))
    rest = top_level(tokens, arrows[0], last, partners)
    is_followed = any(tokens[i].type in ("NEWLINE", "END") for i in rest)
    if is_followed or any(token.text == "function" for token in tokens):
        for i in reversed(arrows):
            tokens[i : i + 2] = [Token("ASSIGN", "", tokens[i].start, tokens[i + 1].end)]
    return tokens


def _cast(tokens: list[Token], index: int) -> list[Token]:
    """`(int)x` as `int(x)`. A cast takes one name, number, call or bracket."""
    partners = pair(tokens)
    first = last = index + 3
    while last < len(tokens) and tokens[last].type == "SIGN":
        last += 1
    if last == len(tokens) or tokens[last].type not in (*_VALUES, "OPEN"):
        return tokens
    last += _is_call(tokens, last)
    last = partners.get(last, last)
    name = Token("KNOWN", tokens[index + 1].text, tokens[index].start, tokens[index + 2].end)
    return [*tokens[:index], *called(name, tokens[first : last + 1]), *tokens[last + 1 :]]


def called(name: Token, argument: list[Token]) -> list[Token]:
    """A call whose brackets were not written."""
    start, end = argument[0].start, argument[-1].end
    return [name, _empty("OPEN", "(", start), *argument, _empty("CLOSE", "(", end)]


def _is_call(tokens: list[Token], index: int) -> bool:
    is_word = tokens[index].type in ("WORD", "KNOWN")
    return is_word and index + 1 < len(tokens) and tokens[index + 1].type == "OPEN"


def _grouped(tokens: list[Token]) -> list[Token]:
    return called(tokens[0], tokens)[1:]


def _connective(tokens: list[Token], index: int) -> list[Token]:
    """`AND(a, b)` as `((a) and (b))`."""
    name, close = tokens[index], pair(tokens)[index + 1]
    items = brackets.items(tokens[index + 1 : close + 1])
    if len(items) < 2:
        return tokens
    joined = _grouped(items[0])
    for item in items[1:]:
        joined += [_empty(name.text.upper(), name.text.lower(), item[0].start), *_grouped(item)]
    opening = Token("OPEN", "(", name.start, tokens[index + 1].end)
    closing = Token("CLOSE", "(", tokens[close].start, tokens[close].end)
    return [*tokens[:index], opening, *joined, closing, *tokens[close + 1 :]]


def _piecewise(tokens: list[Token], index: int) -> list[Token]:
    """SymPy's `Piecewise((a, c), ...)` and Wolfram's `Piecewise[{{a, c}, ...}, b]` as cases."""
    name, close = tokens[index], pair(tokens)[index + 1]
    items, end = brackets.items(tokens[index + 1 : close + 1]), tokens[close]
    otherwise: list[Token] = []
    if tokens[index + 1].text == "[" and 1 <= len(items) <= 2:
        otherwise = items[1] if len(items) == 2 else [_empty("NUMBER", "0", end.start)]
        items = brackets.items(items[0])
    rows = [brackets.items(item) for item in items]
    if not rows or any(len(row) != 2 for row in rows):
        raise name.error(
            "Piecewise takes pairs of a value and a condition.",
            "Write Piecewise((0, x < 0), (x, True)).",
        )
    if [(token.type, token.text) for token in rows[-1][1]] == [("NUMBER", "1")]:  # True
        otherwise = rows.pop()[0]
    cases = [Token("OPEN", "cases", name.start, tokens[index + 1].end)]
    for value, condition in rows:
        cases += [*_grouped(value), _empty("COLUMN", "", value[-1].end), *_grouped(condition)]
        cases.append(_empty("ROW", "", condition[-1].end))
    if otherwise:
        at = otherwise[-1].end
        cases += [*_grouped(otherwise), _empty("COLUMN", "", at), _empty("ELSE", "else", at)]
    cases.append(Token("CLOSE", "cases", end.start, end.end))
    return [*tokens[:index], *cases, *tokens[close + 1 :]]
