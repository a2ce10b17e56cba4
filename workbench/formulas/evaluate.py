"""Run a program on tensors, op by op, so that each graph node knows its span of the text."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from workbench import ops
from workbench.core import dtypes, origin, shapes
from workbench.core.convert import literal as literal_tensor
from workbench.core.dispatch import apply, cast, promoted
from workbench.core.formula_error import FormulaError
from workbench.core.origin import Span
from workbench.core.tensor import Tensor, TensorLike
from workbench.formulas.syntax import CONSTANTS, Program, Term, fold, literal, needed
from workbench.formulas.vocabulary import COMPARISONS, OPERATORS, vocabulary

_Operand = int | float  # an int is a slot, which holds an argument or an earlier result


class _Instruction(NamedTuple):
    build: Callable[..., Tensor]
    operands: tuple[_Operand, ...]
    span: Span
    conditions: int = 0
    takes_number: bool = False


def _compare(operators: tuple[str, ...], *values: Tensor) -> Tensor:
    pairs = zip(operators, values, values[1:], strict=False)
    return functools.reduce(ops.logical_and, [apply(COMPARISONS[op], a, b) for op, a, b in pairs])


class CompiledFormula:
    """A program as a flat list of steps. Each step fills the next slot."""

    def __init__(self, program: Program, text: str) -> None:
        self.program = program
        self.text = text
        self.steps: list[_Instruction] = []
        self.inputs = (*program.variables, *program.parameters)
        self.scope: dict[str | None, _Operand] = {name: i for i, name in enumerate(self.inputs)}
        *definitions, last = program.statements
        for statement in needed(definitions, last.value):
            self.scope[statement.name] = fold(statement.value, self._add)
        self.results = [fold(result, self._add) for result in program.results]
        self.result_span = Span(text, *last.value.span)
        # An array is let go after its last use, or a long formula would hold them all.
        last_use = {
            operand: index
            for index, step in enumerate(self.steps)
            for operand in step.operands
            if isinstance(operand, int)
        }
        self.spent: list[list[int]] = [[] for _ in self.steps]
        for slot, index in last_use.items():
            if not any(isinstance(result, int) and result == slot for result in self.results):
                self.spent[index].append(slot)

    def _add(self, term: Term, operands: list[_Operand]) -> _Operand:
        kind = term.kind
        if kind == "name":
            return self.scope[term.value]
        if kind == "constant":
            return CONSTANTS[term.value]
        if (number := literal(term)) is not None:
            return number
        where = tuple(operands), Span(self.text, *term.span)
        if kind in OPERATORS:
            conditions = len(operands) if kind in ("and", "or", "not") else 0
            step = _Instruction(functools.partial(apply, OPERATORS[kind]), *where, conditions)
        elif kind == "compare":
            step = _Instruction(functools.partial(_compare, term.value), *where)
        elif kind == "^" and term.children[0].kind == "constant" and term.children[0].value == "e":
            # exp is more accurate than a power of e rounded to a float.
            step = _Instruction(ops.exp, (operands[1],), where[1])
        else:
            name = {"^": "pow", "if": "where"}.get(kind, term.value)
            function = vocabulary().get(name)
            if function is None:
                cause = f"The op {name} is no longer registered."
                raise FormulaError(cause, *term.span, text=self.text)
            step = _Instruction(function.build, *where, function.conditions, function.takes_number)
        self.steps.append(step)
        return len(self.inputs) + len(self.steps) - 1

    def run(self, arguments: Mapping[str, TensorLike]) -> Tensor:
        given = [arguments.get(name, 1.0) for name in self.inputs]
        slots: list[Any] = promoted("A formula", given, dtypes.FLOATS)
        dtype, device = slots[0].dtype, slots[0].device
        domain = [tensor.shape for tensor in slots[: len(self.program.variables)]]

        def number(operand: _Operand) -> Tensor:
            if isinstance(operand, float):
                return literal_tensor(operand, dtype, device)
            return cast(slots[operand], dtype)

        def truth(operand: _Operand) -> Tensor:
            if isinstance(operand, int) and slots[operand].dtype == dtypes.BOOL:
                return slots[operand]
            return apply("NotEqual", number(operand), 0.0)

        for step, spent in zip(self.steps, self.spent, strict=True):
            with origin.at(step.span):
                values: list[Any] = [
                    truth(operand) if index < step.conditions else number(operand)
                    for index, operand in enumerate(step.operands)
                ]
                if step.takes_number and len(values) > 1 and type(step.operands[1]) is float:
                    value = step.operands[1]
                    is_whole = value and value % 1 == 0 and abs(value) < 2**24
                    values[1] = int(value) if is_whole else value
                slots.append(step.build(*values))
            for slot in spent:
                slots[slot] = None
        with origin.at(self.result_span):
            result, *others = map(number, self.results)
            if others:
                results = [result, *others]
                shape = shapes.broadcast("A formula", [*(y.shape for y in results), *domain])
                whole = [y if y.shape == shape else ops.broadcast_to(y, shape) for y in results]
                return ops.stack(whole, axis=-1)
            if all(shape in ((), result.shape) for shape in domain):
                return result
            shape = shapes.broadcast("A formula", [result.shape, *domain])
            return result if shape == result.shape else ops.broadcast_to(result, shape)
