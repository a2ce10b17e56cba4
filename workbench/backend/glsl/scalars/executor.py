"""Statements and calls, and `execute`, which runs a function of the typed tree on a target."""

from collections.abc import Collection, Mapping, Sequence
from functools import reduce
from typing import Any

from workbench.backend.glsl.scalars.emitter import Components, Emitter, Scalar
from workbench.backend.glsl.scalars.loops import LoopExecutor
from workbench.backend.glsl.scalars.memory import CellStack
from workbench.backend.glsl.scalars.target import Target, V
from workbench.backend.glsl.scalars.tasks import Task, finish
from workbench.backend.glsl.syntax import tree
from workbench.backend.glsl.syntax.folding import ZEROS, Number
from workbench.backend.glsl.syntax.tree import GlslFunction, GlslVariable, Stmt, TranslationUnit
from workbench.core.formula_error import FormulaError


def execute(
    target: Target[V],
    unit: TranslationUnit,
    function: GlslFunction,
    arguments: Sequence[Sequence[V | Number]],
    uniforms: Mapping[str, Sequence[V | Number]] | None = None,
    *,
    live: V | bool = True,
    externals: Collection[str] = (),
) -> list[V]:
    """The scalars of the function's result, and then those of its `out` and `inout` parameters.

    `arguments` has the scalars of each parameter. A uniform that is not given has its initialiser.
    The target runs the functions that have no body, and those named in `externals`.
    """
    executor = _FunctionExecutor(Emitter(target, function.span), live, unit.text, externals)
    executor.set_globals(unit.reach(function).globals, uniforms or {})
    results = finish(executor.inline(function, [list(argument) for argument in arguments]))
    written = [x.type for x in function.parameters if x.direction != "in"]
    kinds = [kind for of in (function.return_type, *written) for kind in of.kinds]
    return executor.emit.values(results, kinds)


def initial_values(
    target: Target[V], unit: TranslationUnit, function: GlslFunction
) -> dict[GlslVariable, list[V | Number]]:
    """What the globals that a function reaches start as, where no uniform is given."""
    executor = _FunctionExecutor(Emitter(target, function.span), True, unit.text, ())
    executor.set_globals(unit.reach(function).globals, {})
    found = executor.addresses
    return {x: executor.memory.read(found[x]) for x in unit.reach(function).globals}


def _zeros(variable: GlslVariable) -> Components:
    return [ZEROS[kind] for kind in variable.type.kinds]


class _FunctionExecutor(LoopExecutor):
    def __init__(self, emit: Emitter, live: Scalar, text: str, externals: Collection[str]) -> None:
        super().__init__(emit, CellStack(emit, live))
        self._text = text
        self._externals = externals

    def set_globals(
        self, variables: Sequence[GlslVariable], uniforms: Mapping[str, Sequence[Any]]
    ) -> None:
        for variable in variables:
            if variable.storage == "uniform" and variable.name in uniforms:
                self._bind(variable, list(uniforms[variable.name]))
            else:
                self._bind(variable, finish(self._initial(variable)))

    def _bind(self, variable: GlslVariable, values: Components) -> None:
        self.addresses[variable] = self.memory.allocate(values, variable.type.kinds)

    def _initial(self, variable: GlslVariable) -> Task[Components]:
        if variable.initializer is None:
            return _zeros(variable)
        values: Components = yield self.evaluate(variable.initializer)
        return values

    def call(self, node: tree.CallExpr) -> Task[Components]:
        emit, function = self.emit, node.function
        directions = [parameter.direction for parameter in function.parameters]
        values, locations = yield self.arguments(node.arguments, directions)
        emit.span = node.span
        if function.name in self._externals or not function.is_defined:
            kinds = [kind for argument in node.arguments for kind in argument.type.kinds]
            given = emit.values([x for value in values for x in value], kinds)
            live = emit.value(self.memory.live(), "bool")
            return list(emit.located().external(function.name, given, node.type.kinds, live))
        calls, callers = emit.calls, emit.callers
        emit.calls, emit.callers = (*calls, function.name), (*callers, node.span.start)
        results = yield self.inline(function, values)
        emit.span, emit.calls, emit.callers = node.span, calls, callers
        return self.store_results(locations, results)

    def inline(self, function: GlslFunction, arguments: Sequence[Components]) -> Task[Components]:
        memory, outer_result, returns = self.memory, self.result, function.return_type
        result = self.result = memory.allocate([None] * returns.size, returns.kinds)
        given = list(zip(function.parameters, arguments, strict=True))
        for parameter, values in given:
            if parameter.direction != "in":
                self._bind(parameter, _zeros(parameter) if parameter.direction == "out" else values)
        kept = range(result.start, len(memory.cells))
        memory.open("return")  # what is bound after this need not be merged at a return
        for parameter, values in given:
            if parameter.direction == "in":
                self._bind(parameter, values)
        yield self.run(function.body.statements)
        memory.close()
        results = memory.settled(kept)
        memory.release(result.start)
        self.result = outer_result
        return results

    def run(self, statements: Sequence[Stmt]) -> Task[None]:
        emit, memory = self.emit, self.memory
        for node in statements:
            if memory.running is False:
                return
            emit.span = node.span
            emit.folds += 1
            emit.check_cost()
            if isinstance(node, tree.ExprStmt):
                yield self.evaluate(node.expression)
            elif isinstance(node, tree.DeclareStmt):
                self._bind(node.variable, (yield self._initial(node.variable)))
            elif isinstance(node, tree.ReturnStmt):
                if node.value is not None:
                    memory.write(self.result, (yield self.evaluate(node.value)))
                emit.span = node.span
                memory.jump("return")
            elif isinstance(node, tree.IfStmt):
                (test,) = yield self.evaluate(node.condition)
                otherwise = self._block(node.if_false) if node.if_false else None
                yield self.branch(test, node.condition.span, self._block(node.if_true), otherwise)
            elif isinstance(node, tree.BlockStmt):
                yield self._block(node)
            elif isinstance(node, tree.LoopStmt):
                yield self.loop(node)
            elif isinstance(node, tree.SwitchStmt):
                yield self._switch(node)
            elif isinstance(node, tree.JumpStmt) and node.keyword != "discard":
                memory.jump(node.keyword)
            else:
                cause = "discard leaves a pixel with no value, and a function needs one."
                raise FormulaError(cause, *node.span[:2], "Return a number there.", self._text)

    def _block(self, block: tree.BlockStmt) -> Task[None]:
        top = len(self.memory.cells)
        yield self.run(block.statements)
        self.memory.release(top)

    def _switch(self, node: tree.SwitchStmt) -> Task[None]:
        """Each case is a branch for the lanes whose label has been passed."""
        emit, memory, kind = self.emit, self.memory, node.selector.type.kinds[0]
        (selector,) = yield self.evaluate(node.selector)
        emit.span = node.selector.span
        labels = [case.value for case in node.cases if case.value is not None]
        matches = {label: emit.apply("eq", kind, selector, label) for label in labels}
        memory.open("break")
        for statement in (x for case in node.cases for x in case.statements):
            if isinstance(statement, tree.DeclareStmt):  # later cases see it too
                self._bind(statement.variable, _zeros(statement.variable))
        entered: Scalar = False
        for case in node.cases:
            emit.span = case.span
            if case.value is None:
                match = emit.negated(reduce(emit.either, matches.values(), False))
            else:
                match = matches[case.value]
            entered = emit.either(entered, match)
            if memory.running is not False:
                yield self.branch(entered, case.span, self._case(case), None)
        memory.close()

    def _case(self, case: tree.SwitchCase) -> Task[None]:
        for node in case.statements:
            if not isinstance(node, tree.DeclareStmt):
                yield self.run([node])
            elif self.memory.running is not False:
                self.memory.write(
                    self.addresses[node.variable], (yield self._initial(node.variable))
                )
