"""Text to a checked `Program`."""

import dataclasses
import functools
from collections.abc import Mapping, Set
from importlib import resources
from itertools import pairwise
from typing import Any

from workbench.core import limits, registry
from workbench.core.formula_error import FormulaError, brief
from workbench.formulas.parse import actions, brackets, checks
from workbench.formulas.parse.identifiers import Reader
from workbench.formulas.parse.leibniz import with_derivatives
from workbench.formulas.parse.notes import doubtful_readings, quotient_notes
from workbench.formulas.parse.scanner import scan
from workbench.formulas.parse.spellings import ADVICE
from workbench.formulas.parse.statements import FormulaTokens, split_statements
from workbench.formulas.syntax import (
    Program,
    Statement,
    Term,
    Token,
    alphabetical,
    default_variables,
    names_in,
    postorder,
)
from workbench.formulas.vocabulary import FunctionSpec, reserved_names, vocabulary

_OPERATORS = ("SIGN", "TIMES", "POWER", "COMPARE", "AND", "OR", "NOT", "BANG", "ROOT")
_OPENINGS = ("OPEN", "FENCE", "INDEX", "PIECES", "CASES")


def parse(text: str, defined: frozenset[str] = frozenset()) -> Program:
    """Read a formula. `defined` holds names that are known already, and so are read whole.

    Programs are cached and shared: never change one.
    """
    if not isinstance(text, str):
        raise TypeError(f"A formula is a string, not {type(text).__name__}.")
    if len(text) > limits.FORMULA_LENGTH:
        raise FormulaError(
            f"The formula is too long: it has {len(text):,} characters, and the limit is "
            f"{limits.FORMULA_LENGTH:,}.",
            limits.FORMULA_LENGTH,
            len(text),
            "Write it as a Python function.",
        )
    try:
        return _parse(text, defined, registry.epoch())
    except FormulaError as error:
        error.text = text
        raise error.with_traceback(None) from None


@functools.lru_cache(maxsize=64)
def _parse(text: str, defined: frozenset[str], epoch: int) -> Program:
    notes: list[str] = []
    tokens, latex = scan(text, notes)
    # d/da sin(a x) has a reading as a product, which holds. Only text with none has derivatives.
    derivatives = with_derivatives(tokens)
    if not any(token.type == "DERIVATIVE" for token in derivatives):
        return _read(tokens, text, latex, defined, notes)
    try:
        return _read(tokens, text, latex, defined, [*notes, *quotient_notes(derivatives, text)])
    except FormulaError:
        return _read(derivatives, text, latex, defined, notes)


def _read(
    tokens: list[Token], text: str, latex: bool, defined: frozenset[str], notes: list[str]
) -> Program:
    functions = vocabulary()
    source = split_statements(tokens, reserved_names())
    expressions = _read_words(source, functions, defined, latex)
    statements = []
    constants: dict[str, float | None] = {}
    for line, expression in zip(source.lines, expressions, strict=True):
        is_result = line is source.lines[-1] and not (line.assign and line.assign.text)
        several = _several_results(expression, text, notes) if is_result else None
        value = several or _expression(brackets.settle(expression), text)
        name = line.target.text if line.target else None
        if line.target and line.assign and line.assign.text:  # u += ...
            old = actions.name([line.target])
            value = Term(line.assign.text, None, (old, value), (old.span[0], value.outer[1]))
        constants[name or ""] = checks.check(value, text, functions, constants)
        statements.append(Statement(name, value))
    program = _program(statements, source)
    notes += _leading_minus(statements, source, text)
    notes += doubtful_readings(program, text, latex)
    return dataclasses.replace(program, notes=tuple(dict.fromkeys(notes)))


def _several_results(tokens: list[Token], text: str, notes: list[str]) -> Term | None:
    """`(a, b)` or `[a, b]`, if the tokens are that and nothing else."""
    items = brackets.items(tokens) if tokens[0].text in ("(", "[") else []
    if len(items) < 2:
        return None
    for before, after in pairwise(items):
        if comma := checks.decimal_comma(text, before[-1].start, after[0].end):
            if not all(any(token.type == "NAME" for token in item) for item in (before, after)):
                comma.suggestion += " Between two results, put a space after the comma."
                raise comma
            written = brief(text[comma.position : comma.end])
            notes.append(f"The comma in {written} ends a result. A number takes a decimal point.")
    results = tuple(_expression(brackets.settle(item), text) for item in items)
    return Term("results", None, results, (tokens[0].start, tokens[-1].end))


def _read_words(
    source: FormulaTokens, functions: Mapping[str, FunctionSpec], known: Set[str], latex: bool
) -> list[list[Token]]:
    head = source.head or []
    targets = [line.target for line in source.lines if line.target]
    local = {line.target.text for line in source.lines[:-1] if line.target}
    defined = {*known, *local, *(token.text for token in head)}

    def read(variables: Set[str]) -> tuple[list[list[Token]], list[Token]]:
        reader = Reader(functions, reserved_names(), defined, variables, latex)
        lines = [reader.read(line.tokens) for line in source.lines]
        return lines, [token for line in lines for token in line if token.type == "NAME"]

    lines, names = read({token.text for token in head} or {"x", "y", "z"})
    if not head and {token.text for token in names}.difference(local).isdisjoint("xyzXYZ"):
        lines, names = read({"t"})
    spelt = {*known, *local, *(token.text for token in (*names, *head))}
    for token in (*names, *head, *targets):
        lower = token.text.lower()
        if token.text in ("X", "Y", "Z") and lower not in spelt and token.text not in known:
            token.text = lower
    return lines


def _program(statements: list[Statement], source: FormulaTokens) -> Program:
    """Sort the names that are left undefined into variables and parameters."""
    free: dict[str, Term] = {}
    defined: set[str | None] = set()
    for statement in statements:
        for term in postorder(statement.value):
            if term.kind == "name" and term.value not in defined:
                free.setdefault(term.value, term)
        defined.add(statement.name)
    head = tuple(token.text for token in source.head or ())
    variables = head or default_variables(free)
    last = source.lines[-1]
    earlier = {statement.name for statement in statements[:-1]}
    if last.assign and statements[-1].name in names_in(statements[-1].value) - earlier:
        raise brackets.equation(last.assign)
    for name, term in free.items():
        if name in defined and name not in variables:
            raise term.error(f"{brief(name)} is used before it is defined.", "Define it first.")
    checks.check_derivatives(statements, variables)
    parameters = alphabetical(free.keys() - set(variables))
    return Program(tuple(statements), variables, parameters, bool(head))


def _leading_minus(statements: list[Statement], source: FormulaTokens, text: str) -> list[str]:
    """A note, or an error, if a last line that starts with a minus may continue the one above."""
    if len(statements) == 1:
        return []
    above, line = source.lines[-2:]
    used = names_in(statements[-1].value)
    first = line.tokens[0]
    starts_line = first.start == line.span[0] and ";" not in text[above.span[1] : first.start]
    if first.text != "-" or not starts_line or statements[-2].name in used:
        return []
    if used.isdisjoint(statement.name for statement in statements[:-1]):
        raise first.error(
            "This line is ambiguous: it could continue the line above, or be the result.",
            "End the line above with the minus sign, or with a semicolon.",
        )
    return [
        f"The last line is read as the whole result, so {statements[-2].name} is not used. "
        "To continue the line above, end it with the minus sign."
    ]


@functools.cache
def _lark() -> Any:
    # Loading lark and building its tables take longer than all the rest of `import workbench`.
    import lark

    grammar = resources.files(__package__).joinpath("grammar.lark").read_text(encoding="utf-8")
    return lark.Lark(grammar, parser="lalr", lexer="basic", transformer=actions)


def _expression(tokens: list[Token], text: str) -> Term:
    from lark import UnexpectedToken

    parser = _lark().parse_interactive("")
    tokens = [*tokens, Token("$END", "", tokens[-1].end, tokens[-1].end)]
    for index, token in enumerate(tokens):
        try:
            result = parser.feed_token(token)
        except UnexpectedToken:
            raise _explain(tokens, index, text) from None
    return result


def _explain(tokens: list[Token], index: int, text: str) -> FormulaError:
    """Say why the token at `index` cannot stand where it does."""

    def quoted(token: Token) -> str:
        return brief(text[token.start : token.end]) or token.text

    token = tokens[index]
    before = tokens[index - 1] if index else Token("", "", token.start, token.start)
    at_end = token.type == "$END"
    if token.type == "COMMA":
        comma = checks.decimal_comma(text, before.start, tokens[index + 1].end)
        if comma:
            return comma
    if token.type == "PARTIAL":
        return token.error(
            f"{quoted(token)} belongs in a derivative.",
            "Write ∂/∂x and then what it applies to, or use wb.derivative.",
        )
    for back in (2, 3):  # at its variable, or just after that
        if index >= back and (operator := tokens[index - back]).type == "DERIVATIVE":
            cause = "needs a variable, not a constant" if back == 2 else "needs a value after it"
            return operator.error(f"{quoted(operator)} {cause}.", "Write d/dx sin(x).")
    if before.type == "FUNCTION":
        return before.error(
            f"{quoted(before)} is a function, and needs an argument.",
            f"Write {vocabulary()[before.text].usage}.",
        )
    if before.type in _OPERATORS:
        if at_end:
            return before.error(
                f"The formula ends after the operator {quoted(before)}.",
                "Add a value after it, or remove it.",
            )
        return before.error(
            f"The operator {quoted(before)} needs a value after it, not {quoted(token)}."
        )
    if before.type in _OPENINGS and token.type == "CLOSE":
        return FormulaError("These brackets are empty.", before.start, token.end)
    if token.type == "BANG":
        return token.error(f"{quoted(token)} means not, and goes before a condition.", ADVICE["!"])
    if token.type in _OPERATORS and before.type not in brackets.ENDS_OPERAND:
        return token.error(f"The operator {quoted(token)} needs a value before it.")
    if token.type == "COMMA" and before.type in brackets.ENDS_OPERAND:
        return token.error(
            "A comma belongs between the arguments of a known function, or between results.",
            "Write several results last, as (cos(t), sin(t)); end a statement with a semicolon.",
        )
    types = [earlier.type for earlier in tokens[: index + 1]]
    if types.count("IF") > types.count("ELSE"):
        culprit = next(earlier for earlier in tokens[index::-1] if earlier.type == "IF")
        return culprit.error("This if is incomplete.", "Write a if x > 0 else b.")
    if types.count("QUESTION") > types.count("COLON"):
        culprit = next(earlier for earlier in tokens[index::-1] if earlier.type == "QUESTION")
        return culprit.error("This choice is incomplete.", "Write x > 0 ? a : b.")
    if at_end:
        return before.error(f"The formula ends too soon, after {quoted(before)}.")
    return token.error(f"{quoted(token)} cannot stand here.")
