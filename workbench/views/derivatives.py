"""The derivatives that a plot shows, each typeset and in the forms that can be copied."""

import dataclasses
from contextlib import suppress
from typing import Any

from workbench import ops
from workbench.core.dtypes import FLOAT32, FLOAT64
from workbench.core.interpreter import InputSpec, make_graph
from workbench.core.limits import LimitError
from workbench.core.tensor import Tensor
from workbench.formulas import Formula, FormulaError
from workbench.formulas.evaluate import CompiledFormula
from workbench.formulas.parse.parser import parse
from workbench.formulas.render import python
from workbench.formulas.render.notations import LaTeX, MathML
from workbench.formulas.render.typeset import Typesetter
from workbench.formulas.syntax import Program, Statement, Term, fold

_PRIMES = ("", "′", "″", "‴")
_LONGEST = 600  # characters; the next order would be slow to find, and nobody would read it
_COMPUTED = ("+", "-", "*", "/", "^", "neg", "call")
_IMPORTS = {"np": "import numpy as np\n", "wb": "import workbench as wb\n"}


class _UnmarkedMathML(MathML):
    """No part of a derivative stands for a span of the bench's formula."""

    def marked(self, inner: str, span: tuple[int, int]) -> str:
        return inner


def derivative_entries(f: Formula, order: int) -> list[dict[str, Any]]:
    """Each order up to this one, or each first partial. One that has no formula says why.

    >>> from workbench.views.derivatives import derivative_entries
    >>> [(x["name"], x["text"]) for x in derivative_entries(wb.formula("x^3"), 2)]
    [('f′', '3 x^2'), ('f″', '6 x')]
    """
    if len(f.variables) > 1:
        return [_entry(f, 1, variable) for variable in f.variables if order]
    entries: list[dict[str, Any]] = []
    for n in range(1, order + 1):
        entries.append(_entry(f, n, f.variables[0]))
        if "reason" in entries[-1]:
            break
        if n < order and len(entries[-1]["text"]) > _LONGEST:
            return [*entries, {"reason": "The higher derivatives are too long to show."}]
    return entries


def _entry(f: Formula, order: int, variable: str) -> dict[str, Any]:
    to = _UnmarkedMathML()
    typesetter = Typesetter(to)
    symbol = typesetter.name(variable).markup
    if len(f.variables) > 1:
        name, code_name = f"∂f/∂{variable}", f"df_d{variable}"
        left = to.fraction(to.function("∂") + to.name("f"), to.function("∂") + symbol)
    else:
        primes = _PRIMES[order] if order < len(_PRIMES) else f"({order})"
        name, code_name = f"f{primes}", f"d{order}f" if order > 1 else "df"
        raised = to.power(to.name("f"), to.function(primes))  # a prime is raised already
        left = to.name("f") + to.function(primes) if order < len(_PRIMES) else raised
        left += to.fence("round", symbol)
    try:
        derivative = f.derivative(order, variable)
    except LimitError:
        return {"reason": f"{name} is too long to show."}
    except FormulaError as error:
        return {"reason": error.cause}
    program = dataclasses.replace(parse(derivative.text), has_head=False)
    return {
        "name": name,
        "mathml": typesetter.program(program, left),
        "text": derivative.text,
        "latex": Typesetter(LaTeX()).program(program),
        "python": _as_python(program, (*f.variables, *f.parameters), code_name),
    }


def _as_python(program: Program, names: tuple[str, ...], name: str) -> str:
    statements = (Statement(s.name, fold(s.value, _with_numbers)) for s in program.statements)
    f = CompiledFormula(dataclasses.replace(program, statements=tuple(statements)), "")

    def call(*inputs: Tensor) -> Tensor:
        return f.run(dict(zip(names, inputs, strict=True)))

    graph = make_graph(call, [InputSpec(each, (), FLOAT32) for each in names], "cpu")
    code = python.definition(graph, name)
    imports = "".join(line for module, line in _IMPORTS.items() if f"{module}." in code)
    return f"{imports}\n\n{code}\n".lstrip()


def _with_numbers(term: Term, children: list[Term]) -> Term:
    """A part such as `log(2)` as a number, since `wb.log(2.0)` is float32 whatever x is."""
    term = dataclasses.replace(term, children=tuple(children))
    is_constant = all(child.kind in ("number", "constant") for child in children)
    if not (term.kind in _COMPUTED and is_constant):
        return term
    part = CompiledFormula(Program((Statement(None, term),), ("x",), ()), "")
    with suppress(Exception):  # a user's op may have no kernel for this, and stays a call
        return Term("number", float(part.run({"x": ops.zeros((), dtype=FLOAT64, device="cpu")})))
    return term
