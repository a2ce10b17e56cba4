"""The one error that reading a formula or GLSL can raise."""

_CONTEXT = 36  # characters quoted on either side of a fault


class FormulaError(ValueError):
    """A formula, or GLSL, could not be read.

    `cause` says why, `text[position:end]` is the part at fault, and `suggestion` says what to
    write instead (it may be empty). `line` counts from 1.

    >>> try:
    ...     wb.formula("2 + sine(x)")
    ... except wb.FormulaError as error:
    ...     print(error.cause, error.position, error.end, error.suggestion)
    There is no function called sine. 4 8 Did you mean sin?
    """

    def __init__(
        self,
        cause: str,
        position: int = 0,
        end: int | None = None,
        suggestion: str = "",
        text: str = "",
    ) -> None:
        super().__init__(cause)
        self.cause = cause
        self.position = position
        self.end = position if end is None else end
        self.suggestion = suggestion
        self.text = text

    @property
    def line(self) -> int:
        return self.text.count("\n", 0, self.position) + 1

    def __str__(self) -> str:
        place = f"Line {self.line}: " if "\n" in self.text.strip() else ""
        return "\n".join(filter(None, [place + self.cause, self._excerpt(), self.suggestion]))

    def _excerpt(self) -> str:
        """The line at fault, with carets under the fault."""
        line_end = self.text.find("\n", self.position)
        line_start = self.text.rfind("\n", 0, self.position) + 1
        first = max(line_start, self.position - _CONTEXT)
        last = min(len(self.text) if line_end < 0 else line_end, self.position + _CONTEXT)
        line = "".join(c if c.isprintable() else " " for c in self.text[first:last])
        if not line.strip():
            return ""
        carets = "^" * max(1, min(self.end, last) - self.position)
        return f"    {line}\n    {' ' * (self.position - first)}{carets}"


def brief(text: str) -> str:
    """The user's text, cut to a length that suits a message."""
    text = " ".join(text.split())
    return text if len(text) <= 40 else f"{text[:18]} … {text[-18:]}"
