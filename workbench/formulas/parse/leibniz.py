r"""Find `d/dx`, `∂²/∂x∂y`, `\frac{d}{dx}` and their kin among the tokens."""

from dataclasses import replace

from workbench.formulas.parse.spellings import GREEK
from workbench.formulas.syntax import Token

_WORDS = ("WORD", "WHOLE", "KNOWN")


def with_derivatives(tokens: list[Token]) -> list[Token]:
    """Each operator as a DERIVATIVE, its order and its variable. A mixed one becomes several."""
    names = {token.text for token in tokens if token.type in _WORDS}
    result: list[Token] = []
    index = 0
    while index < len(tokens):
        reader = _OperatorReader(tokens, index, names)
        is_operand = bool(result) and (result[-1].type == "POWER" or result[-1].text == "/")
        if is_operand or not (found := reader.operator()):
            result.append(tokens[index])
            index += 1
            continue
        start, index = tokens[index].start, reader.at
        end = tokens[index - 1].end
        for variable, order in found:
            result.append(Token("DERIVATIVE", reader.symbol, start, end))
            result += [Token("NUMBER", str(order), end, end), variable]
    return result


class _OperatorReader:
    """Reads one operator from a position. Each method moves `at` past what it reads."""

    def __init__(self, tokens: list[Token], at: int, names: set[str]) -> None:
        self.tokens, self.at, self.names = tokens, at, names
        self.symbol = "d"

    def take(self, *types: str, text: str | None = None) -> Token | None:
        token = self.tokens[self.at] if self.at < len(self.tokens) else None
        if token is None or token.type not in types or text not in (None, token.text):
            return None
        self.at += 1
        return token

    def operator(self) -> list[tuple[Token, int]]:
        """Each variable with its order, and nothing if no operator stands here."""
        bracketed = self.take("OPEN", text="(")
        is_fraction = self.take("FRAC")
        braced = is_fraction and self.take("OPEN", text="{")
        top = self.take("PARTIAL") or self.take(*_WORDS, text="d")
        if top is None:
            return []
        self.symbol, order = top.text, self.order()
        if braced and not self.take("CLOSE"):
            return []
        if not (self.take("OPEN", text="{") if is_fraction else self.take("TIMES", text="/")):
            return []
        found = []
        while order > 0 and (variable := self.differential()):
            found.append((variable, self.order()))
            order -= found[-1][1]
        closed = all(self.take("CLOSE") for opened in (is_fraction, bracketed) if opened)
        return found if closed and order == 0 and all(n for _, n in found) else []

    def order(self) -> int:
        """A power, 1 if there is none, and 0 if it is not a small whole number."""
        if not self.take("POWER"):
            return 1
        bracketed, number = self.take("OPEN"), self.take("NUMBER")
        if number is None or (bracketed and not self.take("CLOSE")):
            return 0
        return int(number.text) if number.text.isdigit() and len(number.text) < 4 else 0

    def differential(self) -> Token | None:
        """The x of `dx`."""
        if self.take("PARTIAL", *_WORDS, text=self.symbol):
            name = self.take("WORD", "WHOLE")
        elif (word := self.take("WORD")) and word.text.startswith(self.symbol):
            name = replace(word, text=word.text[1:], start=word.start + 1)
        else:
            return None
        if name is None:
            return None
        stem = name.text.partition("_")[0]
        is_name = (len(stem) == 1 and stem.isalpha()) or stem in GREEK or name.text in self.names
        return replace(name, type="VARIABLE") if is_name else None
