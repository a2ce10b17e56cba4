"""Text to tokens, each with its position in the text as the user wrote it.

Words stay whole here. What one means depends on the rest of the formula: see `Reader`.
"""

import re
import unicodedata

from workbench.core.formula_error import FormulaError, brief
from workbench.formulas.parse.idioms import is_c_like, respelt
from workbench.formulas.parse.latex import unwrapped, without_layout
from workbench.formulas.parse.spellings import (
    ADVICE,
    DASHES,
    FRACTIONS,
    GREEK,
    KEYWORDS,
    LAYOUT_COMMANDS,
    MODULES,
    SUBSCRIPTS,
    SUPERSCRIPTS,
    SYMBOLS,
)
from workbench.formulas.syntax import Token

_SMALL = SUPERSCRIPTS + SUBSCRIPTS + FRACTIONS
_LETTER = rf"[^\W\d_{_SMALL}πτˆ]"
_WORD = rf"(?:{_LETTER}|_+(?={_LETTER}))(?:{_LETTER}|[0-9]|_(?![{{\\]))*"
_SUBSCRIPT = rf"_\{{[^{{}}]*\}}|_\\[A-Za-z]+|_[A-Za-z0-9]|[{SUBSCRIPTS}]+"
_DIGITS = "[0-9]+(?:_[0-9]+)*"
_PUNCTUATION = sorted((s for s in SYMBOLS if not s[-1].isalpha()), key=len, reverse=True)
_SPACING = r"(?:\s|\\[,;:! ])*"
_LINE_END = (
    r"\Z|\}\s*\Z|\\\\|\\(?:end|label|tag|nonumber|notag|eqno)\b|(?:\\q?quad\s*)+\([\w.]+\)\s*\Z"
)
_DISPLAYS = "equation|align|aligned|gather|gathered|split|multline|eqnarray|displaymath|math"
_TEXT = r"\\(?:text(?:rm|it)?|mathrm|mbox) *\{(?:\s|\\[,;: ])*"
_PATTERNS = {
    "punctuation": rf"[.,](?={_SPACING}(?:{_LINE_END}))|\$\s*[.,]?\}}",
    "display": rf"\\(?:begin|end) *\{{(?:{_DISPLAYS})\*?\}}|\\(?:label|tag\*?) *\{{[^{{}}]*\}}",
    "array": r"\\left *\\\{\s*\\begin *\{(?:array\} *\{[lcr ]*|matrix)\}"
    r"|\\end *\{(?:array|matrix)\}\s*\\right *\.",
    "row": r"\\\\\[[0-9.]+(?:pt|ex|em|mm)\]",
    "condition": rf"{_TEXT}(?:if|for|when){_SPACING}(?:\}}|\$)",
    "otherwise": rf"{_TEXT}(?:[Oo]therwise|else|elsewhere)[.,]?{_SPACING}\}}",
    "handle": r"@(?= *\()",
    "space": r"[ \t]+|\\[,;:! ]|\\\r?\n|/\*.*?\*/|\\(?:left|right)\."
    r"|\(\*.*?\*\)|\.\.\. *\r?\n|\\hspace\{[^{}]*\}",
    "define": r"\#define[ \t]+\w+(?=[ \t])",
    "comment": r"\#[^\r\n]*",
    "newline": r"[\r\n]",
    "hexadecimal": r"0[xX][0-9][0-9a-fA-F]*",
    "number": rf"(?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:(?:[eE]|\*\^)[-+]?[0-9]+)?",
    "fraction": f"[{FRACTIONS}]",
    "superscript": f"[{SUPERSCRIPTS}]+",
    "log": rf"\\?(?i:log)(?:_(?=[0-9{{(\\]|{_LETTER}(?!\w))|[{SUBSCRIPTS}]+)",
    "symbol": "|".join(map(re.escape, _PUNCTUATION)),
    "qualified": rf"(?:{'|'.join(sorted(MODULES))})(?:(?:\.|::)[A-Za-z][A-Za-z0-9_]*)+",
    "word": rf"(?:{_WORD}|[πτ])(?:{_SUBSCRIPT})?",
    "font": r"\\(?:operatorname\*?|math(?:rm|it|bf|sf)|text(?:rm)?) *\{(?:[\w ]|\\_)*\}",
    "command": r"\\(?:left\\vert|right\\vert|[A-Za-z]+)",
    "other": ".",
}
_TOKEN = re.compile("|".join(f"(?P<{k}>{v})" for k, v in _PATTERNS.items()), re.DOTALL)
_SUBSCRIPT_AT = re.compile(_SUBSCRIPT)
_FLOAT_SUFFIX = re.compile(r"(?:lf|LF|[fF])(?!\w)")
_REST_OF_LINE = re.compile(r"[^\r\n]*")
_PROSE = re.compile(r" +[A-Za-z]{2,} +[A-Za-z]{2,}")
_DIVISOR = re.compile(r"[ \t]*(?:[-0-9.(]|\w\b(?! +\w))|[^\r\n]*;[ \t]*(?:\}|[\r\n]|\Z)")
_COMMAND = re.compile(r"\\[A-Za-z]")
_LATEX = re.compile(r"\\[A-Za-z\\]|[_^]\{|&=")


def scan(text: str, notes: list[str]) -> tuple[list[Token], bool]:
    """The tokens of `text`, and whether it is LaTeX. Doubtful readings are added to `notes`."""
    tokens, latex = _scan(text)
    return respelt(without_layout(tokens, text, notes) if latex else tokens), latex


def _scan(text: str) -> tuple[list[Token], bool]:
    if text.isascii():
        scanner = _Scanner(text)
        return scanner.run(), scanner.latex
    # Invisible characters are dropped, so positions have to be mapped back.
    kept = [i for i, c in enumerate(text) if unicodedata.category(c) != "Cf"]
    starts, ends = [*kept, len(text)], [0, *(i + 1 for i in kept)]
    scanner = _Scanner("".join(_plain(text[i]) for i in kept))
    try:
        tokens = scanner.run()
    except FormulaError as error:
        error.position, error.end = starts[error.position], ends[error.end]
        raise
    for token in tokens:
        empty = token.start == token.end
        token.start, token.end = (ends if empty else starts)[token.start], ends[token.end]
    return tokens, scanner.latex


def _plain(character: str) -> str:
    """The ordinary form of a full-width, italic or otherwise dressed-up character."""
    if character in DASHES:
        return "-"
    if character in "\u2028\u2029\x85":
        return "\n"
    if character in _SMALL or character in SYMBOLS:
        return character
    plain = unicodedata.normalize("NFKC", character)
    return plain if len(plain) == 1 else character


def _with_subscript(word: str) -> str:
    """`a_{1}` and `a₁` as `a_1`."""
    word = re.sub(f"[{SUBSCRIPTS}]+", lambda m: "_" + unicodedata.normalize("NFKC", m[0]), word)
    return re.sub(r"\\(?:mathrm|text)|[{}\\ ]", "", word)


class _Scanner:
    """One method for each pattern. A method may move `at` on past its match."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.at, self.stop = unwrapped(text)
        self.start = self.at
        self.tokens: list[Token] = []
        self.latex = "style" in text[: self.at] and "\\" in text[: self.at]
        self.c_like = is_c_like(text)

    def run(self) -> list[Token]:
        while match := _TOKEN.match(self.text, self.at, self.stop):
            self.start, self.at = match.span()
            if match.lastgroup not in ("space", "comment", "punctuation"):
                getattr(self, str(match.lastgroup))(match[0])
                self.latex |= bool(_LATEX.search(self.text, self.start, self.at + 1))
        return self.tokens

    def add(self, type: str, text: str) -> None:
        self.tokens.append(Token(type, text, self.start, self.at))

    def error(self, cause: str, suggestion: str = "") -> FormulaError:
        return FormulaError(cause, self.start, self.at, suggestion)

    def take(self, pattern: re.Pattern[str]) -> str:
        match = pattern.match(self.text, self.at, self.stop)
        if match is None:
            return ""
        self.at = match.end()
        return match[0]

    def previous(self, back: int = 1) -> str:
        return self.tokens[-back].type if len(self.tokens) >= back else "NEWLINE"

    def define(self, text: str) -> None:
        self.add("WORD", text.split()[1])
        self.tokens.append(Token("ASSIGN", "", self.at, self.at))

    def display(self, text: str) -> None:
        self.add("DISPLAY", "")

    def array(self, text: str) -> None:
        self.add("OPEN" if "begin" in text else "CLOSE", "cases")

    def row(self, text: str) -> None:
        self.add("ROW", "")

    def condition(self, text: str) -> None:
        self.add("IF", "if")

    def otherwise(self, text: str) -> None:
        self.add("ELSE", "else")

    def handle(self, text: str) -> None:
        self.add("WORD", "function")  # MATLAB's @(x)

    def newline(self, text: str) -> None:
        self.add("NEWLINE", text)

    def hexadecimal(self, text: str) -> None:
        raise self.error("Hexadecimal numbers are not read.", "Write the number in decimal.")

    def number(self, text: str) -> None:
        after_numerator = self.previous(2) == "FRAC" and self.previous() == "NUMBER"
        if text[0] != "." and (self.previous() in ("FRAC", "SQRT") or after_numerator):
            text, self.at = text[0], self.start + 1  # \frac12 is a half
        if not text.isdigit():
            self.take(_FLOAT_SUFFIX)
        self.add("NUMBER", text.replace("*^", "e"))

    def fraction(self, text: str) -> None:
        self.add("NUMBER", repr(unicodedata.numeric(text)))

    def superscript(self, text: str) -> None:
        plain = unicodedata.normalize("NFKC", text).replace("−", "-")
        self.tokens.append(Token("POWER", "^", self.start, self.start))
        self.tokens.append(Token("OPEN", "(", self.start, self.start))
        for part in re.finditer("[0-9]+|.", plain):
            start, end = self.start + part.start(), self.start + part.end()
            if part[0].isdigit() and self.previous() == "WORD":  # e⁻ˣ² is e^(-x^2)
                self.tokens.append(Token("POWER", "^", start, start))
            fallback = ("NUMBER" if part[0].isdigit() else "WORD", part[0])
            self.tokens.append(Token(*SYMBOLS.get(part[0], fallback), start, end))
        self.tokens.append(Token("CLOSE", "(", self.at, self.at))

    def log(self, text: str) -> None:
        base = unicodedata.normalize("NFKC", text.lstrip("\\")[3:])
        middle = self.at - len(base)
        self.tokens.append(Token("KNOWN", "log", self.start, middle))
        self.tokens.append(Token("BASE", "_", middle, self.at))
        if base != "_":
            self.tokens.append(Token("NUMBER" if base.isdigit() else "WORD", base, middle, self.at))

    def symbol(self, text: str) -> None:
        negates = self.previous() in ("NEWLINE", "OPEN", "TIMES", "AND", "OR", "COMMA", "END")
        if text == "~" and not negates and _COMMAND.search(self.text):
            return  # LaTeX's space
        if text in ("%", "%%") and self.starts_comment():
            self.take(_REST_OF_LINE)
            return
        if text == "//":
            in_body = self.previous() == "OPEN" and self.tokens[-1].text == "{"
            in_c = self.c_like and not _DIVISOR.match(self.text, self.at)
            if self.previous() in ("NEWLINE", "END", "COMMA", "SIGN", "TIMES") or in_body or in_c:
                self.take(_REST_OF_LINE)
                return
            if _PROSE.match(self.text, self.at):
                raise self.error(
                    "// is ambiguous here: it could divide or start a comment.",
                    "Start a comment with #, or bracket the divisor.",
                )
        self.add(*SYMBOLS[text])

    def starts_comment(self) -> bool:
        """Whether a % is MATLAB's or LaTeX's, since it has nothing to divide."""
        if self.previous() == "NEWLINE":
            before = next((t.type for t in reversed(self.tokens) if t.type != "NEWLINE"), "END")
            return before == "END" or bool(_PROSE.match(self.text, self.at))
        return self.previous() in ("END", "ROW", "DISPLAY")

    def qualified(self, text: str) -> None:
        self.add("KNOWN", re.split(r"\.|::", text)[-1])

    def word(self, text: str) -> None:
        name = _with_subscript(text)
        if not name.isidentifier():
            raise self.error(f"{brief(text)} is not a name.", "A name holds letters and digits.")
        if name in KEYWORDS:
            self.add(*KEYWORDS[name])
        else:
            self.add("WORD", name)

    def font(self, text: str) -> None:
        name = text[text.index("{") + 1 : -1].strip().replace("\\_", "_")
        if name:
            self.word(name + self.take(_SUBSCRIPT_AT))
            if self.previous() == "WORD":
                self.tokens[-1].type = "KNOWN" if text.startswith(r"\op") else "WHOLE"

    def command(self, text: str) -> None:
        name = text[1:].removeprefix("var")
        if text in SYMBOLS:
            self.add(*SYMBOLS[text])
        elif name in GREEK:
            self.word(name + self.take(_SUBSCRIPT_AT))
            self.tokens[-1].type = "WHOLE"
        elif text == r"\ell":
            self.word("l" + self.take(_SUBSCRIPT_AT))
        elif text in (r"\begin", r"\end"):
            raise self.error(
                "This LaTeX environment is not read.", "Use cases, aligned, align or equation."
            )
        elif text in ADVICE:
            self.other(text)
        elif text not in LAYOUT_COMMANDS:
            self.add("KNOWN", text[1:])

    def other(self, text: str) -> None:
        if text.isspace():
            return
        if text in "'\"" and self.previous() not in ("WORD", "CLOSE"):
            raise self.error(
                "This is not a formula: it holds quoted text.",
                "A formula is made of numbers, names, operators and functions.",
            )
        shown = text if text.isprintable() else f"U+{ord(text):04X}"
        raise self.error(f"The symbol {shown} has no meaning in a formula.", ADVICE.get(text, ""))
