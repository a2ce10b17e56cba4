"""Directives and macros, by pcpp, held to GLSL's tokens, to their places and to the limits.

pcpp evaluates #if with a parser of its own, not with `eval`, and here it opens no file.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NoReturn

import pcpp

from workbench.backend.glsl.syntax.faults import check_depth, fault, near_name
from workbench.backend.glsl.syntax.tokens import GlslToken, cover, kind_of
from workbench.backend.glsl.syntax.tree import TextSpan
from workbench.core import limits
from workbench.core.formula_error import FormulaError, brief

_DIRECTIVES = ("define", "undef", "if", "ifdef", "ifndef", "elif", "else", "endif", "error")
_NAME_LENGTH = 1_024  # GLSL's own limit; pasting could otherwise double a name again and again
_USE_COST = 4  # in tokens, so that macros that expand to nothing are stopped as soon
_SPACE, _NAME = "CPP_WS", "CPP_ID"


@dataclass(slots=True)
class _MacroToken:
    """A token as pcpp wants it."""

    type: str
    value: str
    source: TextSpan  # pcpp passes this to `on_error`
    lineno: int
    span: TextSpan | None  # None in a macro's body, until the macro is used
    expanded_from: list[str] = field(default_factory=list)  # macros that it no longer names
    error: FormulaError | None = None

    def __copy__(self) -> _MacroToken:
        return _MacroToken(
            self.type, self.value, self.source, self.lineno, self.span, self.expanded_from.copy()
        )


class _PasteLexer:
    """Takes the result of ## as one token. C's lexer would split `1.` or `^^`."""

    def __init__(self) -> None:
        self._pending: list[_MacroToken] = []

    def clone(self) -> _PasteLexer:
        return self

    def input(self, value: str) -> None:
        limits.check("The length of a name made with ##", len(value), _NAME_LENGTH)
        type_ = _NAME if value.isidentifier() else "CPP_INTEGER" if value else _SPACE
        self._pending = [_MacroToken(type_, value, TextSpan(0, 0, 1), 1, None)]

    def token(self) -> _MacroToken | None:
        return self._pending.pop() if self._pending else None


class _GlslPreprocessor(pcpp.Preprocessor):
    lexer: Any
    evaluator: Any

    def __init__(self, lines: list[list[GlslToken]], predefined: dict[str, int]) -> None:
        super().__init__()
        self._lines = lines
        self._directive = TextSpan(0, 0, 1)
        self._expanding: list[str] = []
        self._depth = 0
        self._produced = 0
        self._types: dict[str, str] = {}
        self._c_lexer, self.lexer = self.lexer, _PasteLexer()
        self._evaluate, self.evaluator = self.evaluator, self._evaluate_condition
        self.expand_linemacro = self.expand_filemacro = self.expand_countermacro = False
        self.macros.clear()
        for name, value in predefined.items():
            words = [GlslToken(kind_of(word), word, self._directive) for word in (name, str(value))]
            self.define(self._definition(words))

    def run(self) -> list[GlslToken]:
        try:
            tokens = list(self.parsegen(""))
        except IndexError:  # how pcpp meets a directive that stops short
            raise fault("This directive is incomplete.", self._directive) from None
        for token in tokens:
            if token.value == "__LINE__":
                token.value = str(token.span.line)
        kinds = {value: kind_of(value) for value in {token.value for token in tokens}}
        return [GlslToken(kinds[t.value], t.value, t.span, t.error) for t in tokens]

    def group_lines(self, input: str, abssource: str) -> Iterator[list[_MacroToken]]:
        for line in self._lines:
            if line[0].value != "#":
                yield [self._convert(token) for token in line]
                continue
            self._directive = span = cover(line[0].span, line[-1].span)
            start = [_MacroToken(_NAME, token.value, span, span.line, span) for token in line[:2]]
            if line[1].value == "define" and len(line) > 2:
                yield start + self._definition(line[2:])
            else:
                yield start + [self._convert(token) for token in line[2:]]

    def _convert(self, token: GlslToken) -> _MacroToken:
        value = "# " if token.value == "#" else token.value  # GLSL has no strings for # to make
        if value not in self._types:
            self._c_lexer.input(value)
            first = self._c_lexer.token()
            whole = first is not None and first.value == value
            self._types[value] = _NAME if token.kind == "NAME" else first.type if whole else "OTHER"
        return _MacroToken(self._types[value], value, token.span, token.span.line, token.span)

    def _definition(self, words: list[GlslToken]) -> list[_MacroToken]:
        tokens = [self._convert(word) for word in words]
        for token in tokens:
            token.span = None
        name = words[0].span
        if len(words) > 1 and (words[1].value, words[1].span.start) != ("(", name.end):
            tokens.insert(1, _MacroToken(_SPACE, " ", name, name.line, None))
        return tokens

    def define(self, tokens: Any) -> None:
        if not isinstance(tokens, str) and tokens[0].type != _NAME:
            raise fault("A macro needs a name.", self._directive)
        super().define(tokens)

    def expand_macros(self, tokens: list[Any], expanding_from: Any = None) -> list[_MacroToken]:
        """Hands pcpp one use at a time, which keeps the time linear and tells each its place."""
        outer = self._expanding
        # pcpp forgets, in a macro's arguments, which macros it is inside.
        self._expanding = expanding_from or outer
        self._depth += 1
        try:
            return self._expand_uses([token for token in tokens if token.type != _SPACE])
        finally:
            self._expanding = outer
            self._depth -= 1

    def _expand_uses(self, tokens: list[_MacroToken]) -> list[_MacroToken]:
        result: list[_MacroToken] = []
        at = 0
        while at < len(tokens):
            token = tokens[at]
            end = self._end_of_use(tokens, at) if token.value in self.macros else None
            if end is None:
                result.append(token)
                at += 1
                continue
            expansion = self._expand_use(tokens[at:end])
            at = end
            if expansion and at < len(tokens) and tokens[at].value == "(":
                # The expansion may end with the name of a macro whose arguments follow.
                at -= 1
                tokens[at] = expansion.pop()
            result += expansion
        return result

    def _end_of_use(self, tokens: list[_MacroToken], at: int) -> int | None:
        name = tokens[at]
        if name.value in self._expanding:
            name.expanded_from.append(name.value)
        if name.value in name.expanded_from:
            return None
        if self.macros[name.value].arglist is None:
            return at + 1
        if at + 1 == len(tokens) or tokens[at + 1].value != "(":
            return None
        open_brackets = 0
        for end in range(at + 1, len(tokens)):
            open_brackets += (tokens[end].value == "(") - (tokens[end].value == ")")
            if open_brackets == 0:
                return end + 1
        self._count(len(tokens) - at)
        return None

    def _expand_use(self, use: list[_MacroToken]) -> list[_MacroToken]:
        name, last = use[0], use[-1]
        check_depth(self._depth, name.source)
        span = name.span and last.span and cover(name.span, last.span)
        try:
            expansion = super().expand_macros(use, self._expanding)
        except FormulaError as error:
            # It is an error only if the entry point reaches it.
            if span is None:
                raise
            failure = fault(error.cause, span)
            return [_MacroToken("OTHER", name.value, span, span.line, span, [name.value], failure)]
        self._count(len(expansion) + _USE_COST)
        for token in expansion:
            token.span = token.span or span
        return [token for token in expansion if token.type != _SPACE]

    def macro_expand_args(self, macro: Any, args: list[list[_MacroToken]]) -> list[_MacroToken]:
        """Counts the result before pcpp builds it."""
        pasted = {number for how, number, _ in macro.patch if how == "t"}
        self._count(len(macro.value) + sum(map(len, args)))
        for number, uses in Counter(number for _, number, _ in macro.patch).items():
            expanded = self.expand_macros([token.__copy__() for token in args[number]])
            self._count(uses * max(len(expanded), len(args[number])))
            if number not in pasted:
                args[number] = expanded
            elif not args[number]:  # or ## would join the neighbour
                args[number] = [_MacroToken(_SPACE, "", macro.source, macro.lineno, None)]
        return super().macro_expand_args(macro, args)

    def _count(self, tokens: int) -> None:
        self._produced += tokens
        what = "The number of tokens that macros expand to"
        limits.check(what, self._produced, limits.GLSL_MACRO_TOKENS, "Use functions instead.")

    def _evaluate_condition(self, tokens: list[_MacroToken], **names: Any) -> Any:
        # pcpp shifts by any count, and so could be made to fill the memory.
        values = [token.value for token in tokens] + ["", ""]
        for at in (at for at, value in enumerate(values) if value == "<<"):
            count, following = values[at + 1 : at + 3]
            if not count.isdigit() or len(count) > 2 or following in ("+", "-", "*", "/", "%"):
                raise ValueError
        return self._evaluate(tokens, **names)

    def evalexpr(self, tokens: list[_MacroToken]) -> Any:
        try:
            return super().evalexpr(tokens)
        except FormulaError:
            advice = "It may hold whole numbers, macros, defined() and operators."
            raise fault("This condition cannot be worked out.", self._directive, advice) from None

    def on_unknown_macro_in_expr(self, name: str) -> int:
        return self._directive.line if name == "__LINE__" else 0

    def include(self, tokens: list[_MacroToken], original_line: object) -> NoReturn:
        advice = "Paste the file's text in place of this line."
        raise fault("#include cannot be followed, since no file is read.", self._directive, advice)

    def on_directive_unknown(self, directive: _MacroToken, words: list[Any], *_: Any) -> NoReturn:
        if directive.value == "error":
            message = brief(" ".join(word.value for word in words))
            raise fault(f"The text stops itself with #error {message}", self._directive)
        suggestion = near_name(directive.value, _DIRECTIVES)
        raise fault(
            f"There is no directive #{brief(directive.value)}.", self._directive, suggestion
        )

    def on_error(self, span: TextSpan, line: int, message: str) -> NoReturn:
        if not isinstance(span, TextSpan):
            span = self._directive
        if message.startswith("Unterminated"):
            raise fault("This condition has no #endif.", span)
        raise fault(f"{message}.", span)


def expand(lines: list[list[GlslToken]], predefined: dict[str, int]) -> list[GlslToken]:
    return _GlslPreprocessor(lines, predefined).run()
