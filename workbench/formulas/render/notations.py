"""The same few typographic shapes in MathML and in LaTeX."""

import re
from html import escape

from workbench.formulas.parse.spellings import GREEK

# operator -> (character, LaTeX)
_OPERATORS = {
    "+": ("+", "+"),
    "-": ("−", "-"),
    "*": ("⋅", r"\cdot"),
    "times": ("×", r"\times"),
    "%": ("mod", r"\bmod"),
    "<": ("<", "<"),
    ">": (">", ">"),
    "<=": ("≤", r"\le"),
    ">=": ("≥", r"\ge"),
    "==": ("=", "="),
    "!=": ("≠", r"\ne"),
    "and": ("∧", r"\land"),
    "or": ("∨", r"\lor"),
    "not": ("¬", r"\lnot"),
    "@": ("@", "@"),
    "+=": ("+=", r"\mathrel{+}="),
    ",": (",", ","),
}
_FENCES = {
    "round": ("(", ")", "(", ")"),
    "abs": ("|", "|", "|", "|"),
    "floor": ("⌊", "⌋", r"\lfloor", r"\rfloor"),
    "ceil": ("⌈", "⌉", r"\lceil", r"\rceil"),
}
_LATEX_FUNCTIONS = re.compile("(sin|cos|tan|cot)h?|arc(sin|cos|tan)|sec|csc|exp|ln|log|max|min")
# LaTeX has no command for a Greek letter that looks like a Latin one.
_LATEX_GREEK = {c: f"\\{name}" for name, c in GREEK.items() if c not in "οΑΒΕΖΗΙΚΜΝΟΡΤΧ"}
_LATEX_ESCAPES = {
    **{c: f"\\{c}" for c in "#$%&_{} "},
    "\\": r"\backslash ",
    "^": r"\hat{}",
    "~": r"\sim ",
    "<": r"\lt ",
    ">": r"\gt ",
    "∞": r"\infty ",
    "∂": r"\partial ",
    **{c: f"{command} " for c, command in _LATEX_GREEK.items()},
}


class MathML:
    """Presentation MathML, in the subset that browsers draw natively."""

    def number(self, digits: str) -> str:
        return f"<mn>{digits}</mn>"

    def name(self, text: str) -> str:
        return f"<mi>{escape(text)}</mi>"

    def function(self, name: str) -> str:
        return f'<mi mathvariant="normal">{escape(name)}</mi>'

    def operator(self, operator: str) -> str:
        spacing = ' lspace="0.3em" rspace="0.3em"' if operator == "%" else ""
        return f"<mo{spacing}>{escape(_OPERATORS[operator][0])}</mo>"

    def prefix(self, operator: str) -> str:
        return f'<mo form="prefix">{_OPERATORS[operator][0]}</mo>'

    def beside(self, spaced: bool) -> str:
        return '<mspace width="0.17em"></mspace>' if spaced else "<mo>&#x2062;</mo>"

    def fence(self, kind: str, inner: str) -> str:
        # Some fonts' stretched brackets overshoot, so only what is tall gets them.
        tall = "true" if "<mfrac>" in inner or "<mtable" in inner else "false"
        opening = f'<mo lspace="0" rspace="0" stretchy="{tall}">'
        left, right = (f"{opening}{side}</mo>" for side in _FENCES[kind][:2])
        return f"<mrow>{left}{inner}{right}</mrow>"

    def fraction(self, top: str, bottom: str) -> str:
        return self._pair("mfrac", top, bottom)

    def power(self, base: str, exponent: str) -> str:
        return self._pair("msup", base, exponent)

    def subscript(self, base: str, index: str) -> str:
        return self._pair("msub", base, index)

    def dot(self, base: str) -> str:
        return f'<mover accent="true">{base}<mo>˙</mo></mover>'

    def root(self, inner: str, index: str | None) -> str:
        return f"<msqrt>{inner}</msqrt>" if index is None else self._pair("mroot", inner, index)

    def cases(self, rows: list[tuple[str, str | None]]) -> str:
        cells = [
            (value, f"<mtext>if&#xa0;</mtext>{test}" if test else "<mtext>otherwise</mtext>")
            for value, test in rows
        ]
        return f"<mrow><mo>{{</mo>{self._table(cells)}</mrow>"

    def marked(self, inner: str, span: tuple[int, int]) -> str:
        return f'<mrow data-start="{span[0]}" data-end="{span[1]}">{inner}</mrow>'

    def lines(self, lines: list[str]) -> str:
        body = lines[0] if len(lines) == 1 else self._table([(line,) for line in lines])
        return f'<math xmlns="http://www.w3.org/1998/Math/MathML" displaystyle="true">{body}</math>'

    def _pair(self, tag: str, first: str, second: str) -> str:
        return f"<{tag}><mrow>{first}</mrow><mrow>{second}</mrow></{tag}>"

    def _table(self, rows: list[tuple[str, str]] | list[tuple[str]]) -> str:
        cell = '<mtd style="text-align:left">{}</mtd>'
        body = "".join(f"<mtr>{''.join(map(cell.format, row))}</mtr>" for row in rows)
        return f'<mtable displaystyle="true">{body}</mtable>'


class LaTeX:
    """LaTeX for math mode, with amsmath's `cases`."""

    def number(self, digits: str) -> str:
        return digits

    def name(self, text: str) -> str:
        escaped = "".join(_LATEX_ESCAPES.get(c, c) for c in text)
        return escaped if len(text) == 1 else rf"\mathrm{{{escaped}}}"

    def function(self, name: str) -> str:
        if _LATEX_FUNCTIONS.fullmatch(name):
            return f"\\{name}"
        return rf"\operatorname{{{''.join(_LATEX_ESCAPES.get(c, c) for c in name)}}}"

    def operator(self, operator: str) -> str:
        return ", " if operator == "," else f" {_OPERATORS[operator][1]} "

    def prefix(self, operator: str) -> str:
        return "-" if operator == "-" else r"\lnot "

    def beside(self, spaced: bool) -> str:
        return " "

    def fence(self, kind: str, inner: str) -> str:
        left, right = _FENCES[kind][2:]
        gap = " " if left[-1].isalpha() else ""
        return rf"\left{left}{gap}{inner}\right{right}{gap}"

    def fraction(self, top: str, bottom: str) -> str:
        return rf"\frac{{{top}}}{{{bottom}}}"

    def power(self, base: str, exponent: str) -> str:
        return f"{base.rstrip()}^{{{exponent}}}"

    def subscript(self, base: str, index: str) -> str:
        return f"{base.rstrip()}_{{{index}}}"

    def dot(self, base: str) -> str:
        return rf"\dot{{{base}}}"

    def root(self, inner: str, index: str | None) -> str:
        return rf"\sqrt{{{inner}}}" if index is None else rf"\sqrt[{index}]{{{inner}}}"

    def cases(self, rows: list[tuple[str, str | None]]) -> str:
        lines = [
            rf"{value} & \text{{if }} {test}" if test else rf"{value} & \text{{otherwise}}"
            for value, test in rows
        ]
        return r"\begin{cases} " + r" \\ ".join(lines) + r" \end{cases}"

    def marked(self, inner: str, span: tuple[int, int]) -> str:
        return inner

    def lines(self, lines: list[str]) -> str:
        return re.sub(" {2,}", " ", r";\quad ".join(lines)).strip()


Notation = MathML | LaTeX
