"""Decide what each word is: a function, a constant, a name, or several of these run together."""

import difflib
import re
from collections.abc import Mapping, Set
from dataclasses import dataclass

from workbench.core.formula_error import FormulaError, brief
from workbench.formulas.parse.brackets import ENDS_OPERAND
from workbench.formulas.parse.spellings import ADVICE, CONSTANT_WORDS, CONTROL_WORDS, GREEK
from workbench.formulas.syntax import CONSTANTS, Token
from workbench.formulas.vocabulary import FunctionSpec

_Piece = tuple[str, str]  # a token's type and text
_COSECANTS = ("cosec", "cosech")  # textbooks write them without brackets, as they do sin
_STARTS_ARGUMENT = ("WORD", "WHOLE", "NUMBER", "OPEN", "FRAC", "POWER")
_LONGEST_RUN = 24  # no longer word is taken apart, which bounds the search


@dataclass(frozen=True)
class Reader:
    """Reads the words of one formula."""

    functions: Mapping[str, FunctionSpec]
    reserved: Set[str]  # those of the functions that need no bracket
    defined: Set[str]  # names that the formula's head or statements give a meaning
    variables: Set[str]  # the letters that may end a run such as ax or sinx
    latex: bool

    def read(self, tokens: list[Token]) -> list[Token]:
        """New tokens, in which no word is left."""
        result: list[Token] = []
        tokens = [token for token in tokens if token.type != "NEWLINE"]
        callers: list[Token | None] = []
        for index, token in enumerate(tokens):
            before = result[-1] if result else None
            if token.type == "VARIABLE":  # of a derivative
                result.append(Token(*self._single(token.text), token.start, token.end))
                continue
            if token.type not in ("WORD", "WHOLE", "KNOWN"):
                if token.type == "OPEN":
                    callers.append(before if before and before.type == "FUNCTION" else None)
                elif token.type == "CLOSE":
                    callers.pop()
                result.append(Token(token.type, token.text, token.start, token.end))
                continue
            after = tokens[index + 1] if index + 1 < len(tokens) else Token("", "", 0, 0)
            names_argument = after.type == "ASSIGN" and token.text not in self.variables
            follows_operand = before and before.type in ENDS_OPERAND
            if names_argument and callers and callers[-1] and tokens[index - 1].type == "COMMA":
                pieces = [("KEYWORD", token.text)]
            elif token.text == "mod" and follows_operand and after.text != "(":
                pieces = [("TIMES", "%")]
            else:
                pieces = self._pieces(token, after)
            result.extend(_placed(pieces, token))
        return result

    def _pieces(self, token: Token, after: Token) -> list[_Piece]:
        word, lower = token.text, token.text.lower()
        called = after.type == "OPEN" and after.text in ("(", "[")
        if lower in _COSECANTS and word not in self.defined and after.type in _STARTS_ARGUMENT:
            return [("FUNCTION", lower)]
        if token.type == "KNOWN":
            if lower in (self.functions if after.type in ("OPEN", "POWER") else self.reserved):
                return [("FUNCTION", lower)]
            if lower in CONSTANTS:
                return [("CONSTANT", lower)]
            raise self._unknown_function(token)
        is_name = word in self.variables or word in self.defined
        round_bracket = called and after.text == "("
        if lower in self.reserved and word not in self.variables and (round_bracket or not is_name):
            return [("FUNCTION", lower)]
        if word in CONTROL_WORDS and not is_name:
            raise token.error(
                f"A formula has no {word} statement here.",
                "Choose with a if x > 0 else b, or pass a Python function.",
            )
        is_whole = is_name or word in CONSTANT_WORDS or word in GREEK or token.type == "WHOLE"
        if not is_whole and (pieces := self._taken_apart(token, after, called)):
            return pieces
        stem = word.partition("_")[0] if self.latex else word
        if called and len(stem) > 1 and stem not in GREEK and word not in CONSTANT_WORDS:
            if is_name and not round_bracket:
                return [self._single(word)]
            if lower in self.functions:
                return [("FUNCTION", lower)]
            raise self._unknown_function(token)
        return [self._single(word)]

    def _single(self, word: str) -> _Piece:
        if word in CONSTANT_WORDS and word not in self.defined:
            return CONSTANT_WORDS[word]
        return "NAME", word

    def _is_variable(self, letter: str) -> bool:
        return letter in self.variables or (letter in "XYZ" and letter.lower() in self.variables)

    def _taken_apart(self, token: Token, after: Token, called: bool) -> list[_Piece] | None:
        word = token.text
        if len(word) == 2 and word.isalpha():
            # Nobody who types xe^x means a parameter called xe.
            if self._is_variable(word[1]) or (word[1] == "e" and after.type == "POWER"):
                return [self._single(letter) for letter in word]
        elif not called and len(word) <= _LONGEST_RUN:
            if pieces := self._applications(word, token):
                return pieces
            if pieces := self._applications(word[1:], token):
                return [self._single(word[0]), *pieces] if word[0].isalpha() else None
        stem, _, subscript = word.partition("_")
        if self.latex and stem.isalpha() and len(stem) > 1 and stem not in GREEK:
            # LaTeX multiplies letters, but a backslash left off a function must not.
            if called and len(stem) > 2 and not self._is_variable(stem[-1]):
                return None
            letters = [*stem[:-1], f"{stem[-1]}_{subscript}" if subscript else stem[-1]]
            return [self._single(letter) for letter in letters]
        return None

    def _applications(self, word: str, token: Token) -> list[_Piece] | None:
        """`sinx`, `sin2x`, `sqrt2` or `sinxcosx` as functions and their arguments."""
        for cut in range(len(word) - 1, 1, -1):
            name, rest = word[:cut].lower(), word[cut:]
            if name not in self.reserved or self.functions[name].arity != 1:
                continue
            if rest.isascii() and rest.isdigit() and name.isalpha():
                return [("FUNCTION", name), ("NUMBER", rest)]
            for factor in ("", "pi", rest.lstrip("0123456789")[:1]):
                match = re.fullmatch(f"([0-9]*){re.escape(factor)}(.)(.*)", rest)
                if not match or not self._is_variable(match[2]) or factor == "_":
                    continue
                others = self._applications(match[3], token) if match[3] else []
                if others is None:
                    continue
                stem = name.rstrip("0123456789")
                if stem != name and stem in self.reserved:
                    raise token.error(
                        f"{word} is ambiguous: it could be {name}({rest}) or "
                        f"{stem}({word[len(stem) :]}).",
                        "Write the one you mean.",
                    )
                number = [("NUMBER", match[1])] if match[1] else []
                names = [self._single(part) for part in (factor, match[2]) if part]
                return [("FUNCTION", name), *number, *names, *others]
        return None

    def _unknown_function(self, token: Token) -> FormulaError:
        word = token.text
        lower = word.lower()
        close = difflib.get_close_matches(lower, self.functions, n=1)
        stems = [name for name in self.reserved if len(name) > 2 and lower.startswith(name)]
        if lower in ("diff", "deriv", "derivative", "grad"):
            suggestion = ADVICE["'"]
        elif word[0].isalpha() and lower[1:] in self.functions:
            suggestion = f"Did you mean {word[0]} {lower[1:]}(...)?"
        elif stems or close:
            # The longest stem wins, so that cosine finds cos and logarithm finds log.
            suggestion = f"Did you mean {max(stems, key=len) if stems else close[0]}?"
        else:
            suggestion = f"To multiply, write {brief(word)} * (...)."
        return token.error(f"There is no function called {brief(word)}.", suggestion)


def _placed(pieces: list[_Piece], token: Token) -> list[Token]:
    """Share the token's span among its pieces."""
    tokens, start = [], token.start
    for type, text in pieces:
        end = min(start + len(text), token.end)
        tokens.append(Token(type, text, start, end))
        start = end
    tokens[-1].end = token.end
    return tokens
