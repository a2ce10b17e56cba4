"""Pair the brackets, and decide what each bar, brace and equals sign stands for."""

from collections.abc import Iterator
from itertools import pairwise

from workbench.core import limits
from workbench.core.formula_error import FormulaError
from workbench.formulas.syntax import Token, too_deep

ENDS_OPERAND = frozenset({"NUMBER", "NAME", "CONSTANT", "CLOSE"})
_STARTS_OPERAND = frozenset(
    {"NUMBER", "NAME", "CONSTANT", "OPEN", "FUNCTION", "ROOT", "SQRT", "FRAC", "DERIVATIVE"}
)
_SHAPES = {
    "(": "()",
    "[": "[]",
    "{": "{}",
    "pieces": (r"\{", r"\}"),
    "cases": (r"\begin{cases}", r"\end{cases}"),
    "abs": (r"\left|", r"\right|"),
    "floor": "⌊⌋",
    "ceil": "⌈⌉",
}
_FENCES = ("abs", "floor", "ceil")
_TERMINALS = {"pieces": "PIECES", "cases": "CASES"} | dict.fromkeys(_FENCES, "FENCE")


def pair(tokens: list[Token]) -> dict[int, int]:
    """The index of each bracket's partner, both ways."""
    partners: dict[int, int] = {}
    opened: list[int] = []
    for index, token in enumerate(tokens):
        if token.type == "OPEN":
            opened.append(index)
            if len(opened) > limits.FORMULA_DEPTH:
                raise too_deep(token.start, token.end)
        elif token.type == "CLOSE":
            left, right = _SHAPES[token.text]
            if not opened:
                raise token.error(
                    f"The closing bracket {right} has no opening one.",
                    f"Remove it, or add {left} before it.",
                )
            first = opened.pop()
            if tokens[first].text != token.text:
                left, wanted = _SHAPES[tokens[first].text]
                raise token.error(f"The bracket {left} is closed by {right}.", f"Use {wanted}.")
            partners[first], partners[index] = index, first
    if opened:
        left, right = _SHAPES[tokens[opened[-1]].text]
        raise tokens[opened[-1]].error(f"The bracket {left} is never closed.", f"Add {right}.")
    return partners


def top_level(tokens: list[Token], start: int, end: int, partners: dict[int, int]) -> Iterator[int]:
    """The indices from `start` up to `end`, without those inside brackets."""
    while start < end:
        yield start
        start = max(start, partners.get(start, start)) + 1


def items(tokens: list[Token]) -> list[list[Token]]:
    """The items of a list that is one pair of brackets; none if it is anything else."""
    tokens = [token for token in tokens if token.type != "NEWLINE"]
    partners = pair(tokens)
    if partners.get(0) != len(tokens) - 1:
        return []
    inside = top_level(tokens, 1, len(tokens) - 1, partners)
    cuts = [0, *(i for i in inside if tokens[i].type == "COMMA"), len(tokens) - 1]
    found = [tokens[a + 1 : b] for a, b in pairwise(cuts)]
    return found if all(found) else []


def settle(tokens: list[Token]) -> list[Token]:
    """Give the tokens of one expression the types that the grammar knows them by."""
    partners = pair(tokens)
    levels: dict[int, list[int]] = {}
    opened = [-1]
    for index, token in enumerate(tokens):
        if token.type == "OPEN":
            opened.append(index)
            if token.text == "pieces" and not _holds_pieces(tokens, index, partners):
                token.text = "("  # as in \max\{0, x\}
        elif token.type == "CLOSE":
            opened.pop()
        elif token.type == "BAR":
            levels.setdefault(opened[-1], []).append(index)
        elif token.type == "ASSIGN":
            _settle_equals(tokens, index, opened[-1])
        elif token.text == "&" and opened[-1] >= 0 and tokens[opened[-1]].text == "cases":
            token.type = "COLUMN"
    for bars in levels.values():
        _settle_bars(tokens, bars, partners)
    for index, token in enumerate(tokens):
        if token.type == "FUNCTION":
            if (opening := _arguments_at(tokens, index + 1, partners)) is not None:
                token.type = "CALL"
                _drop_inner_brackets(tokens, opening, partners)
        elif token.type == "OPEN":
            token.type = _opening_type(tokens, index, partners)
    return [token for token in tokens if token.type != "DROPPED"]


def _type(tokens: list[Token], index: int) -> str:
    return tokens[index].type if 0 <= index < len(tokens) else ""


def _settle_equals(tokens: list[Token], index: int, opening: int) -> None:
    token = tokens[index]
    if opening < 0 or token.text:
        raise equation(token)
    if _type(tokens, index - 1) == "KEYWORD":
        token.type = "DROPPED"
    else:
        token.type, token.text = "COMPARE", "=="


def equation(token: Token) -> FormulaError:
    return token.error(
        "This is an equation, not a function.",
        "Write one side alone, or the difference of the two. To compare them, use ==.",
    )


def _arguments_at(tokens: list[Token], index: int, partners: dict[int, int]) -> int | None:
    """The bracket, if one follows a function's name and any power or base that it carries."""
    while _type(tokens, index) in ("POWER", "BASE"):
        index += 2 if _type(tokens, index + 1) == "SIGN" else 1
        index = max(index, partners.get(index, index)) + 1
    is_bracket = _type(tokens, index) == "OPEN" and tokens[index].text in ("(", "[", "{")
    return index if is_bracket else None


def _drop_inner_brackets(tokens: list[Token], opening: int, partners: dict[int, int]) -> None:
    """SymPy puts a call's brackets inside braces, as in f{(a, b)}, and one pair is enough."""
    first, last = opening + 1, partners[opening] - 1
    if (tokens[opening].text, tokens[first].text) != ("{", "(") or partners.get(first) != last:
        return
    if any(tokens[at].type == "COMMA" for at in top_level(tokens, first + 1, last, partners)):
        tokens[first].type = tokens[last].type = "DROPPED"


def _opening_type(tokens: list[Token], index: int, partners: dict[int, int]) -> str:
    token, before = tokens[index], _type(tokens, index - 1)
    if token.text == "[" and before == "SQRT":
        return "INDEX"
    if token.text == "[" and before == "NAME" and partners[index] == index + 2:
        if tokens[index + 1].text.isdigit():
            raise token.error("A formula cannot index.", "Use x, y and z for the coordinates.")
        return "OPEN"
    if token.text == "{" and before not in ("POWER", "BASE", "FRAC", "SQRT", "CALL"):
        # Braces group in LaTeX, and hold the pieces of a function as typed into Desmos.
        for at in top_level(tokens, index + 1, partners[index], partners):
            if tokens[at].type == "QUESTION":
                break
            if tokens[at].type in ("COMPARE", "COLON"):
                return "PIECES"
    return _TERMINALS.get(token.text, "OPEN")


def _holds_pieces(tokens: list[Token], index: int, partners: dict[int, int]) -> bool:
    inside = top_level(tokens, index + 1, partners[index], partners)
    return any(tokens[at].type in ("COMPARE", "COLON", "ASSIGN") for at in inside)


def _settle_bars(tokens: list[Token], bars: list[int], partners: dict[int, int]) -> None:
    """Make each bar of one bracket level open an absolute value, close one, or mean `or`."""

    def after_operand(index: int) -> bool:
        return _type(tokens, index - 1) in ENDS_OPERAND

    def is_condition(bracket: int) -> bool:
        first, last = sorted((bracket, partners.get(bracket, bracket)))
        return any(token.type == "COMPARE" for token in tokens[first:last])

    # A bar between two operands, as in |x - 2|y||, closes unless an opening one would be missing.
    between = {i for i in bars if after_operand(i) and _type(tokens, i + 1) in _STARTS_OPERAND}
    forced = set()
    for index in bars:
        if index - 1 in forced or not (after_operand(index) or _type(tokens, index - 1) == "BAR"):
            forced.add(index)
    missing = len(bars) // 2 - len(forced)
    opened: list[int] = []
    for index in bars:
        token = tokens[index]
        if token.type != "BAR":
            continue
        could_open = index in between
        between.discard(index)
        if after_operand(index) and not opened:
            following = tokens[index + 1] if index + 1 < len(tokens) else token
            if following.type == "BAR" and following.start == token.end:
                spaced = index + 2 < len(tokens) and tokens[index + 2].start > following.end
                is_last = index + 1 == bars[-1]
                if spaced or is_last or is_condition(index - 1) or _compares(tokens, index):
                    token.type, token.text, token.end = "OR", "or", following.end
                    following.type = "DROPPED"
                    missing -= 1
                    continue
            elif following is not token and (
                (index == bars[-1] and _compares(tokens, index))
                or (is_condition(index - 1) and is_condition(index + 1))
            ):
                token.type = "OR"
                continue
        if after_operand(index) and opened and not (could_open and len(between) < missing):
            token.type, token.text = "CLOSE", "abs"
            first = opened.pop()
            partners[first], partners[index] = index, first
        else:
            token.type, token.text = "OPEN", "abs"
            missing -= index not in forced
            opened.append(index)
    if opened:
        raise tokens[opened[-1]].error("The bar | is never closed.", "Add |, or use abs(...).")


def _compares(tokens: list[Token], index: int) -> bool:
    """Whether the few tokens before `index` end a comparison."""
    return any(token.type == "COMPARE" for token in tokens[max(0, index - 4) : index])
