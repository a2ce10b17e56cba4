"""A program's derivative as text, and a program with each `d/dx` in it worked out."""

import dataclasses
from collections.abc import Iterator

from workbench.core import limits
from workbench.core.formula_error import FormulaError
from workbench.formulas.calculus.algebra import Expression, too_large
from workbench.formulas.calculus.differentiate import Differentiator
from workbench.formulas.calculus.writing import ExpressionWriter
from workbench.formulas.parse.parser import parse
from workbench.formulas.render import printer
from workbench.formulas.syntax import Program, Statement, Term, fold, meaning, terms_in


def derivative_text(program: Program, variable: str, order: int) -> str:
    """Text that reads as the derivative, with the program's variables."""
    differentiator = Differentiator()
    scope: dict[str | None, Expression] = {}
    for statement in program.statements[:-1]:
        scope[statement.name] = differentiator.read(statement.value, scope)
    by = differentiator.algebra.make("name", variable)
    values = [differentiator.read(result, scope) for result in program.results]
    roots = [differentiator.derivative(value, by, order) for value in values]
    definitions, results = ExpressionWriter(differentiator, program).write(roots)
    last = results[0] if len(results) == 1 else Term("results", None, tuple(results))
    wanted = Program((*definitions, Statement(None, last)), program.variables, program.parameters)
    for text in _spellings(wanted):
        if len(text) > limits.FORMULA_LENGTH:
            raise too_large()
        try:
            read = parse(text)
        except FormulaError:
            continue
        if read.variables == wanted.variables and meaning(read) == meaning(wanted):
            return text
    raise FormulaError(
        "The derivative needs a name that the formula uses for something else.",
        suggestion="Rename any variable that is called pi, or the like.",
    )


def _spellings(program: Program) -> Iterator[str]:
    """The plainest first. A head keeps a variable that drops out, and the names that end in it."""
    yield printer.write(program)[0]
    headed = dataclasses.replace(program, has_head=True)
    yield printer.write(headed)[0]

    def kept_whole(term: Term, children: list[Term]) -> Term:
        if term.kind == "name" and term.value in program.parameters and len(term.value) > 1:
            return Term("name", rf"\mathrm{{{term.value}}}")
        return dataclasses.replace(term, children=tuple(children))

    statements = (Statement(s.name, fold(s.value, kept_whole)) for s in program.statements)
    yield printer.write(dataclasses.replace(headed, statements=tuple(statements)))[0]


def has_derivatives(program: Program) -> bool:
    return any(term.kind == "derivative" for term in terms_in(program))


def worked_out(program: Program, text: str) -> Program:
    """The program without `d/dx`. What takes the place of one has its span."""
    if not has_derivatives(program):
        return program
    differentiator = Differentiator()
    writer = ExpressionWriter(differentiator, program)
    scope: dict[str | None, Expression] = {}
    statements: list[Statement] = []

    def replaced(term: Term) -> Term:
        try:
            definitions, (result,) = writer.write([differentiator.read(term, scope)])
        except FormulaError as error:
            raise FormulaError(error.cause, *term.span, error.suggestion, text) from error.__cause__

        def placed(part: Term, children: list[Term]) -> Term:
            return dataclasses.replace(part, children=tuple(children), span=term.span)

        statements.extend(Statement(s.name, fold(s.value, placed)) for s in definitions)
        return fold(result, placed)

    def rule(term: Term, children: list[Term]) -> Term:
        if term.kind == "derivative":
            return replaced(term)
        return dataclasses.replace(term, children=tuple(children))

    for statement in program.statements:
        value = fold(statement.value, rule)
        statements.append(Statement(statement.name, value))
        if statement is not program.statements[-1]:
            scope[statement.name] = differentiator.read(statement.value, scope)
    return dataclasses.replace(program, statements=tuple(statements))
