"""Cut the tokens into statements, and take off the heads and declarations around them."""

import re
from collections.abc import Container
from dataclasses import dataclass, field, replace
from itertools import takewhile

from workbench.core.formula_error import FormulaError
from workbench.formulas.parse.brackets import equation, pair
from workbench.formulas.parse.idioms import called
from workbench.formulas.parse.spellings import DECLARATIONS, VECTOR_TYPES
from workbench.formulas.syntax import Token

_WORDS = ("WORD", "WHOLE")
# A text that sets one of these, as in tanh(x) = ..., defines it rather than solves for x.
_OFTEN_DEFINED = re.compile(
    "(?i)(leaky_?)?relu6?|[gs]?elu|silu|swish|softplus|sigmoid|logistic|(ar?c?)?(sin|cos|tan)h"
    "|sech|csch|coth|erfc?|sgn|sign|smoothstep|heaviside"
)
_ENDS_LINE = (*_WORDS, "KNOWN", "NUMBER", "CONSTANT", "CLOSE", "BAR")
_CONTINUES_LINE = ("TIMES", "POWER", "COMPARE", "AND", "OR", "QUESTION", "COLON")


@dataclass
class StatementTokens:
    """One statement, still as tokens."""

    tokens: list[Token]
    span: tuple[int, int]
    target: Token | None = None
    assign: Token | None = None  # =, or += and its kin


@dataclass
class FormulaTokens:
    lines: list[StatementTokens] = field(default_factory=list)
    head: list[Token] | None = None  # the variables that a head names


def split_statements(tokens: list[Token], functions: Container[str]) -> FormulaTokens:
    """Find the statements and the head of a formula."""
    result = FormulaTokens()
    pending = [line for line in _split(tokens) if not _is_import(line)][::-1]
    while pending:
        line = pending.pop()
        head, body, is_block = _take_head(line)
        if head is None:
            result.lines.append(_statement(line, is_last=not pending))
            continue
        if line[0].text.lower() in functions and _is(line, 1, "OPEN") and not is_block:
            uses_head = any(name.text in token.text for name in head for token in body)
            is_definition = uses_head and len(body) > 1 and _OFTEN_DEFINED.fullmatch(line[0].text)
            if not is_definition:
                raise equation(line[pair(line)[1] + 1])  # sin(x) = 0.5
        if result.head is not None or (pending and not _is_word(line, 0, "def")):
            raise line[0].error(
                "A formula defines one function, in its last statement.",
                "Name a shared part instead, as in u = x^2; sin(u) + u.",
            )
        result.head = head
        if integer := _declares_int(line):
            raise integer.error(
                "A formula gives a float, not an int.", "Declare a float, and return int(...)."
            )
        if is_block:
            pending.extend(_split(body)[::-1])
        elif body:
            result.lines.append(StatementTokens(body, (body[0].start, body[-1].end)))
        if not (body or pending) or not (pending or result.lines):
            raise line[-1].error("The function has no body.", "Write its value after the head.")
    if not result.lines:
        raise FormulaError("The formula is empty.", suggestion="Try x^2 or a sin(x).")
    for statement in result.lines[:-1]:
        if statement.target is None:
            raise FormulaError(
                "The value of this statement is never used: only the last one is the result.",
                *statement.span,
                "Give it a name, as in u = x^2, or join it to the next with an operator.",
            )
    return result


def _split(tokens: list[Token]) -> list[list[Token]]:
    """Cut at each `;`, and at each new line that is outside brackets and away from an operator."""
    pair(tokens)
    lines: list[list[Token]] = [[]]
    depth, broken = 0, False
    after_break = set()  # the lines that only a line break parts from the one above
    for token in tokens:
        if token.type == "NEWLINE" and depth == 0:
            broken = True
            continue
        if broken and lines[-1] and lines[-1][-1].type in _ENDS_LINE:
            continues = token.type in _CONTINUES_LINE or token.text == "+"
            if not continues and not (token.text == "{" and lines[-1][-1].type == "CLOSE"):
                after_break.add(len(lines))
                lines.append([])
        broken = False
        depth += (token.type == "OPEN") - (token.type == "CLOSE")
        if token.type == "END" and depth == 0:
            lines.append([])
        else:
            lines[-1].append(token)
    # A line that starts with a minus goes on from the one above, unless it could be the result.
    last = max((index for index, line in enumerate(lines) if line), default=0)
    joined: list[list[Token]] = []
    for index, line in enumerate(lines):
        starts_with_minus = index in after_break and _is(line, 0, "SIGN", "-")
        if starts_with_minus and (index < last or _is_word(joined[-1], 0, "return")):
            joined[-1] += line
        elif line:
            joined.append(line)
    return joined


def _is_word(tokens: list[Token], index: int, *texts: str) -> bool:
    if index >= len(tokens) or tokens[index].type not in _WORDS:
        return False
    return not texts or tokens[index].text in texts


def _is(tokens: list[Token], index: int, type: str, text: str | None = None) -> bool:
    return index < len(tokens) and tokens[index].type == type and text in (None, tokens[index].text)


def _is_import(line: list[Token]) -> bool:
    return _is_word(line, 0, "import", "from") and any(t.text == "import" for t in line[:-1])


def _skip_declarations(tokens: list[Token]) -> int:
    index = 0
    while _is_word(tokens, index, *DECLARATIONS, *VECTOR_TYPES) and _is_word(tokens, index + 1):
        if tokens[index].text in VECTOR_TYPES:
            raise tokens[index].error(
                f"A formula works on plain numbers, and has no {tokens[index].text}.",
                "Use x, y and z for the coordinates.",
            )
        index += 1
    return index


def _declares_int(line: list[Token]) -> Token | None:
    """The `int` in a head such as `int f(float x)`."""
    declarations = line[: _skip_declarations(line)]
    return next((token for token in declarations if token.text == "int"), None)


def _take_head(line: list[Token]) -> tuple[list[Token] | None, list[Token], bool]:
    """The variables in the line's head, what follows the head, and whether that is statements."""
    at = _skip_declarations(line)
    labelled = _is(line, at + 1, "ASSIGN", "") or _is(line, at + 1, "COLON")
    if _is_word(line, at) and labelled:  # f = lambda x: ..., or f: x ↦ ...
        at += 2
    if _is(line, at, "WORD", "lambda"):
        colon = next((i for i in range(at, len(line)) if line[i].type == "COLON"), None)
        if colon is not None and (names := _variables(line[at + 1 : colon])):
            return names, line[colon + 1 :], False
    if _is_word(line, at) and _is(line, at + 1, "ARROW"):
        return [line[at]], *_body(line[at + 2 :])
    keyword = _is_word(line, at, "def", "function")
    at += keyword
    named = _is_word(line, at) or (at == 0 and _is(line, 0, "KNOWN"))
    is_wolfram = _is(line, at + named, "OPEN", "[") and at + 2 < len(line)
    is_wolfram = is_wolfram and line[at + 2].text.endswith("_")  # f[x_] :=
    if not (is_wolfram or _is(line, at + named, "OPEN", "(")):
        return None, line, False
    close = pair(line)[at + named]
    rest = line[close + 1 :]
    declared = keyword or (named and at > 0 and line[at - 1].text in DECLARATIONS)
    is_equation = named and at == 0 and _is(rest, 0, "ASSIGN", "")
    if not (declared or is_equation or _is(rest, 0, "ARROW")):
        return None, line, False
    listed = line[at + named + 1 : close]
    if is_wolfram:
        listed = [replace(token, text=token.text.removesuffix("_")) for token in listed]
    # The parameters of f(x; a) and p(x | a) are parameters here too.
    names = _variables(list(takewhile(lambda token: token.type not in ("END", "BAR"), listed)))
    if names is None:
        if is_equation:
            raise equation(rest[0])
        raise line[at + named].error("A function's head lists plain names, such as (x, y).")
    if is_equation:
        return names, rest[1:], False
    if _is_word(line, 0, "def"):
        colon = next((i for i, token in enumerate(rest) if token.type == "COLON"), -1)
        return names, rest[colon + 1 :], True
    return names, *_body(rest[1:] if _is(rest, 0, "ARROW") else rest)


def _body(tokens: list[Token]) -> tuple[list[Token], bool]:
    if _is(tokens, 0, "OPEN", "{") and pair(tokens)[0] == len(tokens) - 1:
        return tokens[1:-1], True
    return tokens, False


def _variables(tokens: list[Token]) -> list[Token] | None:
    """The names in `x, y`, `float x, float y` or `x: float`; None if there is anything else."""
    groups: list[list[Token]] = [[]]
    for token in tokens:
        if token.type == "COMMA":
            groups.append([])
        elif token.type != "NEWLINE":
            groups[-1].append(token)
    names: list[Token] = []
    for group in groups:
        group = group[_skip_declarations(group) :]
        is_annotated = len(group) == 3 and _is(group, 1, "COLON")
        if not (_is_word(group, 0) and (len(group) == 1 or is_annotated)):
            return None
        if any(name.text == group[0].text for name in names):
            raise group[0].error(f"The head names {group[0].text} twice.")
        names.append(group[0])
    return names


def _statement(line: list[Token], is_last: bool) -> StatementTokens:
    span = line[0].start, line[-1].end
    if _is_word(line, 0, "return"):
        if not is_last or len(line) == 1:
            raise line[0].error("return must come last, with a value after it.")
        return StatementTokens(line[1:], span)
    at = _skip_declarations(line)
    if _is_word(line, at) and _is(line, at + 1, "ASSIGN"):
        if len(line) == at + 2:
            raise line[-1].error("Nothing follows the equals sign.", "Write a value after it.")
        value = line[at + 2 :]
        if _declares_int(line):
            value = called(Token("KNOWN", "trunc", value[0].start, value[0].start), value)
        return StatementTokens(value, span, line[at], line[at + 1])
    if at:
        raise line[at].error(f"{line[at].text} is declared without a value.")
    return StatementTokens(line, span)
