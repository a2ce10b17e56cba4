"""Checks a function's body."""

from collections.abc import Callable, Iterable

from workbench.backend.glsl.syntax import tree
from workbench.backend.glsl.syntax.conversions import coerced
from workbench.backend.glsl.syntax.declarations import LOCAL_QUALIFIERS, DeclarationChecker
from workbench.backend.glsl.syntax.faults import fault
from workbench.backend.glsl.syntax.folding import wrapped
from workbench.backend.glsl.syntax.parser import Parsed, span_of, subtrees
from workbench.backend.glsl.syntax.scope import LexicalScope
from workbench.backend.glsl.syntax.tree import BlockStmt, Expr, GlslFunction, Stmt
from workbench.backend.glsl.syntax.types import BOOL, INT, UINT, VOID


class BodyChecker(DeclarationChecker):
    def __init__(self, scope: LexicalScope, function: GlslFunction) -> None:
        super().__init__(scope)
        self._function = function
        self._enclosing: list[str] = []  # "loop" and "switch"
        self._returns = False

    def body(self, parsed: Parsed) -> BlockStmt:
        function = self._function
        for parameter in function.parameters:
            if parameter.name:
                self.scope.declare(parameter.name, parameter, parameter.span)
        body = BlockStmt(span_of(parsed), self._statements(subtrees(parsed)))
        if function.return_type != VOID and not self._returns:
            cause = f"{function.name} should return {function.return_type}, but has no return."
            raise fault(cause, function.span)
        return body

    def _statements(self, statements: Iterable[Parsed]) -> tuple[Stmt, ...]:
        checked: list[Stmt] = []
        for parsed in statements:
            self.descend(parsed)
            checked += _RULES[parsed.data](self, parsed)
            self.depth -= 1
        return tuple(checked)

    def _scoped(self, parsed: Parsed) -> BlockStmt:
        with self.scope.block():
            statements = subtrees(parsed) if parsed.data == "block" else [parsed]
            return BlockStmt(span_of(parsed), self._statements(statements))

    def _condition(self, parsed: Parsed) -> Expr:
        return coerced(self.expression(parsed), BOOL, "A condition")

    def _block(self, parsed: Parsed) -> list[Stmt]:
        return [self._scoped(parsed)]

    def _declaration(self, parsed: Parsed) -> list[Stmt]:
        qualifiers, base = self.specifier(parsed, LOCAL_QUALIFIERS)
        statements: list[Stmt] = []
        for declarator in subtrees(parsed, "declarator"):
            variable = self.variable(declarator, qualifiers, base, "local")
            self.scope.declare(variable.name, variable, variable.span)
            statements.append(tree.DeclareStmt(span_of(declarator), variable))
        return statements

    def _evaluate(self, parsed: Parsed) -> list[Stmt]:
        return [
            tree.ExprStmt(value.span, value) for value in map(self.expression, subtrees(parsed))
        ]

    def _if(self, parsed: Parsed) -> list[Stmt]:
        test, first, *second = subtrees(parsed)
        condition, if_true = self._condition(test), self._scoped(first)
        if_false = self._scoped(second[0]) if second else None
        return [tree.IfStmt(span_of(parsed), condition, if_true, if_false)]

    def _loop_body(self, parsed: Parsed) -> BlockStmt:
        self._enclosing.append("loop")
        body = self._scoped(parsed)
        self._enclosing.pop()
        return body

    def _for(self, parsed: Parsed) -> list[Stmt]:
        first, test, advance, body = subtrees(parsed)
        with self.scope.block():
            setup = self._statements([first])
            condition = self._condition(test.children[0]) if test.children else None
            step = self.expression(advance.children[0]) if advance.children else None
            block = self._loop_body(body)
        return [tree.LoopStmt(span_of(parsed), setup, condition, step, block, tests_first=True)]

    def _while(self, parsed: Parsed) -> list[Stmt]:
        test, body = subtrees(parsed)
        condition, block = self._condition(test), self._loop_body(body)
        return [tree.LoopStmt(span_of(parsed), (), condition, None, block, tests_first=True)]

    def _do(self, parsed: Parsed) -> list[Stmt]:
        body, test = subtrees(parsed)
        block, condition = self._loop_body(body), self._condition(test)
        return [tree.LoopStmt(span_of(parsed), (), condition, None, block, tests_first=False)]

    def _switch(self, parsed: Parsed) -> list[Stmt]:
        chosen, body = subtrees(parsed)
        selector = self.expression(chosen)
        if selector.type not in (INT, UINT):
            raise fault(f"switch needs int or uint, but this is {selector.type}.", selector.span)
        groups: list[list[Parsed]] = []
        for statement in subtrees(body):
            if statement.data == "label":
                groups.append([])
            elif not groups:
                raise fault("This comes before the first case.", span_of(statement))
            groups[-1].append(statement)
        cases: dict[int | None, tree.SwitchCase] = {}
        self._enclosing.append("switch")
        with self.scope.block():
            for label, *statements in groups:
                value = None
                for number in subtrees(label):
                    value = wrapped(self.integer(number, "A case"), selector.type.kinds[0])
                if value in cases:
                    raise fault("The switch already has this case.", span_of(label))
                cases[value] = tree.SwitchCase(span_of(label), value, self._statements(statements))
        self._enclosing.pop()
        return [tree.SwitchStmt(span_of(parsed), selector, tuple(cases.values()))]

    def _label(self, parsed: Parsed) -> list[Stmt]:
        raise fault("A case must be directly inside a switch.", span_of(parsed))

    def _jump(self, parsed: Parsed) -> list[Stmt]:
        keyword = parsed.children[0]
        allowed = {"break": self._enclosing, "continue": "loop" in self._enclosing, "discard": True}
        if not allowed[keyword.value]:
            raise fault(f"This {keyword.value} is not inside a loop.", keyword.span)
        return [tree.JumpStmt(keyword.span, keyword.value)]

    def _return(self, parsed: Parsed) -> list[Stmt]:
        self._returns = True
        name, type_, span = self._function.name, self._function.return_type, span_of(parsed)
        given = subtrees(parsed)
        if type_ == VOID and given:
            raise fault(f"{name} is void, so it cannot return a value.", span)
        if type_ != VOID and not given:
            raise fault(f"{name} must return {type_}.", span)
        role = f"The result of {name}"
        value = coerced(self.expression(given[0]), type_, role) if given else None
        return [tree.ReturnStmt(span, value)]


_RULES: dict[str, Callable[[BodyChecker, Parsed], list[Stmt]]] = {
    "block": BodyChecker._block,
    "declaration": BodyChecker._declaration,
    "evaluate": BodyChecker._evaluate,
    "if": BodyChecker._if,
    "for": BodyChecker._for,
    "while": BodyChecker._while,
    "do": BodyChecker._do,
    "switch": BodyChecker._switch,
    "label": BodyChecker._label,
    "jump": BodyChecker._jump,
    "return": BodyChecker._return,
}
