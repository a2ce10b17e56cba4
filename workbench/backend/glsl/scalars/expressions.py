"""Expressions, as the flat list of their scalars."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, ClassVar

from workbench.backend.glsl.scalars import builtins, geometry
from workbench.backend.glsl.scalars.effects import root_variable
from workbench.backend.glsl.scalars.emitter import Components, Emitter, Scalar, is_constant
from workbench.backend.glsl.scalars.memory import CellStack
from workbench.backend.glsl.scalars.tasks import Task
from workbench.backend.glsl.syntax import tree
from workbench.backend.glsl.syntax.folding import ONES, OPERATIONS, to_float32
from workbench.backend.glsl.syntax.tree import Expr, GlslVariable, TextSpan
from workbench.backend.glsl.syntax.types import BasicType, GlslType

# Where an expression's scalars are: for each value of its varying indices, a test and the cells.
Location = list[tuple[Scalar, Sequence[int]]]
Operand = tuple[Components, GlslType]


def _basic(of: GlslType) -> BasicType:
    assert isinstance(of, BasicType)
    return of


class ExpressionExecutor(ABC):
    def __init__(self, emit: Emitter, memory: CellStack) -> None:
        self.emit = emit
        self.memory = memory
        self.addresses: dict[GlslVariable, range] = {}

    @abstractmethod
    def call(self, node: tree.CallExpr) -> Task[Components]: ...

    def evaluate(self, node: Expr) -> Task[Components]:
        return self._RULES[type(node)](self, node)

    def branch(
        self, condition: Scalar, span: TextSpan, true: Task[Any] | None, false: Task[Any] | None
    ) -> Task[list[Any]]:
        """Run both sides, or the one that a constant picks. Give their results, or None."""
        results: list[Any] = [None, None]
        sides = []
        for index, (holds, task) in enumerate([(True, true), (False, false)]):
            if not is_constant(condition):
                self.memory.open_side(condition, holds)
                results[index] = task and (yield task)
                sides.append(self.memory.close_side())
            elif condition == holds:
                results[index] = task and (yield task)
        self.emit.span = span
        if sides:
            self.memory.merge(*sides)
        return results

    def locate(self, node: Expr) -> Task[Location]:
        """A value that is no variable's gets cells, which last until the caller releases them."""
        if isinstance(node, tree.VariableExpr):
            return [(True, self.addresses[node.variable])]
        if not isinstance(node, tree.SwizzleExpr | tree.FieldExpr | tree.IndexExpr):
            return [(True, self.memory.allocate((yield self.evaluate(node)), node.type.kinds))]
        base: Location = yield self.locate(node.base)
        size = node.type.size
        if isinstance(node, tree.SwizzleExpr):
            return [(test, [cells[n] for n in node.components]) for test, cells in base]
        if isinstance(node, tree.FieldExpr):
            start = node.field.offset
            return [(test, cells[start : start + size]) for test, cells in base]
        (index,) = yield self.evaluate(node.index)
        self.emit.span = node.span
        choices = self._choices(index, _basic(node.index.type), node.base.type.size // max(size, 1))
        return [
            (self.emit.both(test, chosen), cells[n * size : (n + 1) * size])
            for test, cells in base
            for n, chosen in choices
        ]

    def _choices(self, index: Scalar, of: BasicType, length: int) -> list[tuple[int, Scalar]]:
        """An index out of range means the nearest end, as in WebGL."""
        last = max(length - 1, 0)
        if is_constant(index) or not last:
            return [(min(max(index, 0), last) if last else 0, True)]
        tests = ["le", *["eq"] * (last - 1), "ge"]
        return [(n, self.emit.apply(test, of.kind, index, n)) for n, test in enumerate(tests)]

    def load(self, location: Location) -> Components:
        values = self.memory.read(location[-1][1])
        for test, cells in location[-2::-1]:
            values = self._selected(test, cells, self.memory.read(cells), values)
        return values

    def store(self, location: Location, values: Components) -> None:
        for test, cells in location:
            if test is True:
                self.memory.write(cells, values)
            else:
                self.memory.write(
                    cells, self._selected(test, cells, values, self.memory.read(cells))
                )

    def _selected(
        self, test: Scalar, like: Sequence[int], a: Components, b: Components
    ) -> Components:
        self.emit.check_cost()
        rows = zip(like, a, b, strict=True)
        return [self.emit.select(self.memory.kinds[at], test, x, y) for at, x, y in rows]

    def _literal(self, node: tree.LiteralExpr) -> Task[Components]:
        yield from ()
        return [to_float32(node.value) if _basic(node.type).kind == "float" else node.value]

    def _variable(self, node: tree.VariableExpr) -> Task[Components]:
        yield from ()
        return self.memory.read(self.addresses[node.variable])

    def _part(self, node: Expr) -> Task[Components]:
        top = len(self.memory.cells)
        values = self.load((yield self.locate(node)))
        if root_variable(node) is None:
            self.memory.release(top)
        return values

    def _convert(self, node: tree.ConvertExpr) -> Task[Components]:
        values = yield self.evaluate(node.operand)
        self.emit.span = node.span
        source, kind = _basic(node.operand.type).kind, _basic(node.type).kind
        return [self.emit.convert(x, source, kind) for x in values]

    def _construct(self, node: tree.ConstructExpr) -> Task[Components]:
        values: Components = []
        for argument in node.arguments:
            values += yield self.evaluate(argument)
        if node.form == "components":
            return values[: node.type.size]
        if node.form == "splat":
            return values * node.type.size
        made, given = _basic(node.type), _basic(node.arguments[0].type)
        places = [(column, row) for column in range(made.columns) for row in range(made.rows)]
        if node.form == "diagonal":
            return [values[0] if column == row else 0.0 for column, row in places]
        return [
            values[column * given.rows + row]
            if column < given.columns and row < given.rows
            else float(column == row)
            for column, row in places
        ]

    def _unary(self, node: tree.UnaryExpr) -> Task[Components]:
        values = yield self.evaluate(node.operand)
        self.emit.span = node.span
        op, kind = "neg" if node.operator == "-" else "not", _basic(node.type).kind
        return [self.emit.apply(op, kind, x) for x in values]

    def _binary(self, node: tree.BinaryExpr) -> Task[Components]:
        left = yield self.evaluate(node.left)
        if node.operator in ("&&", "||"):
            task = self.evaluate(node.right)
            sides = (task, None) if node.operator == "&&" else (None, task)
            true, false = yield self.branch(left[0], node.span, *sides)
            (right,) = true or false or left
            return [(self.emit.both if node.operator == "&&" else self.emit.either)(left[0], right)]
        right = yield self.evaluate(node.right)
        self.emit.span = node.span
        self.emit.check_cost()
        return self._operate(node.operator, (left, node.left.type), (right, node.right.type))

    def _operate(self, operator: str, left: Operand, right: Operand) -> Components:
        emit, (a, a_type), (b, b_type) = self.emit, left, right
        if operator in ("==", "!="):
            op, join = ("eq", emit.both) if operator == "==" else ("ne", emit.either)
            tests = [emit.apply(op, *row) for row in zip(a_type.kinds, a, b, strict=True)]
            return [reduce(join, tests, operator == "==")]
        a_type, b_type = _basic(a_type), _basic(b_type)
        if operator == "@":
            return geometry.matrix_product(emit, a, b, b_type.rows)
        op, kind, pairs = OPERATIONS[operator], a_type.kind, builtins.by_component(a, b)
        if op in ("shl", "shr"):
            return [emit.shift(op, kind, x, n, b_type.kind) for x, n in pairs]
        return [emit.apply(op, kind, x, y) for x, y in pairs]

    def _assign(self, node: tree.AssignExpr) -> Task[Components]:
        location = yield self.locate(node.target)
        values: Components = yield self.evaluate(node.value)
        self.emit.span = node.span
        if node.operator is not None:
            old = self.load(location), node.target.type
            values = self._operate(node.operator, old, (values, node.value.type))
        self.store(location, values)
        return values

    def _increment(self, node: tree.IncrementExpr) -> Task[Components]:
        location = yield self.locate(node.target)
        self.emit.span = node.span
        old, one = self.load(location), [ONES[_basic(node.type).kind]]
        new = self._operate(node.operator, (old, node.type), (one, node.type))
        self.store(location, new)
        return new if node.is_prefix else old

    def _ternary(self, node: tree.TernaryExpr) -> Task[Components]:
        (test,) = yield self.evaluate(node.condition)
        sides = self.evaluate(node.if_true), self.evaluate(node.if_false)
        a, b = yield self.branch(test, node.span, *sides)
        if is_constant(test):
            return list(a if test else b)
        rows = zip(node.type.kinds, a, b, strict=True)
        return [self.emit.select(kind, test, x, y) for kind, x, y in rows]

    def _comma(self, node: tree.CommaExpr) -> Task[Components]:
        yield self.evaluate(node.left)
        values: Components = yield self.evaluate(node.right)
        return values

    def arguments(
        self, nodes: Sequence[Expr], directions: Sequence[tree.Direction]
    ) -> Task[tuple[list[Components], list[Location]]]:
        """The values of a call's arguments, and where the `out` and `inout` ones are."""
        values, locations = [], []
        for node, direction in zip(nodes, directions, strict=True):
            if direction == "in":
                values.append((yield self.evaluate(node)))
            else:
                locations.append((yield self.locate(node)))
                values.append(self.load(locations[-1]))
        return values, locations

    def store_results(self, locations: Sequence[Location], results: Components) -> Components:
        """Give a call's own result, and store the rest, which are its `out` arguments."""
        start = end = len(results) - sum(len(location[0][1]) for location in locations)
        for location in locations:
            size = len(location[0][1])
            self.store(location, results[end : end + size])
            end += size
        return results[:start]

    def _builtin(self, node: tree.BuiltinExpr) -> Task[Components]:
        values, locations = yield self.arguments(node.arguments, node.directions)
        self.emit.span = node.span
        given = [x for x, way in zip(values, node.directions, strict=True) if way != "out"]
        types = [_basic(argument.type) for argument in node.arguments]
        results = builtins.call(self.emit, node.name, given, types)
        return self.store_results(locations, results)

    _RULES: ClassVar[dict[type, Callable[..., Task[Components]]]] = {
        tree.LiteralExpr: _literal,
        tree.VariableExpr: _variable,
        tree.ConvertExpr: _convert,
        tree.ConstructExpr: _construct,
        tree.SwizzleExpr: _part,
        tree.FieldExpr: _part,
        tree.IndexExpr: _part,
        tree.UnaryExpr: _unary,
        tree.BinaryExpr: _binary,
        tree.AssignExpr: _assign,
        tree.IncrementExpr: _increment,
        tree.TernaryExpr: _ternary,
        tree.CommaExpr: _comma,
        tree.CallExpr: lambda self, node: self.call(node),
        tree.BuiltinExpr: _builtin,
    }
