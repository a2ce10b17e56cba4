"""The typed syntax tree: names and overloads are resolved, and every conversion is written out.

    unit = parse(text)                      # raises only for a fault of the text as a whole
    entry = unit.overloads("map")[0]        # or one of unit.functions
    reached = unit.reach(entry)             # checks all that it uses; raises FormulaError
    entry.parameters, entry.return_type, entry.body

Nodes compare by identity, so they can be keys.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal, NamedTuple

from workbench.backend.glsl.syntax.types import GlslType, StructField

Direction = Literal["in", "out", "inout"]
Storage = Literal["local", "parameter", "global", "uniform"]


class TextSpan(NamedTuple):
    """`text[start:end]` of the user's own text, starting on `line` (from 1).

    What a macro's body gives has the span of the macro's use. Its arguments keep their own.
    """

    start: int
    end: int
    line: int


@dataclass(frozen=True, eq=False, slots=True, weakref_slot=True)
class GlslVariable:
    """One declaration. Every use of the name refers to this object."""

    name: str
    type: GlslType
    storage: Storage
    span: TextSpan  # of a predeclared uniform such as iTime: its first use that was checked
    initializer: Expr | None = None  # of the same type; for a uniform, its default
    is_const: bool = False
    direction: Direction = "in"  # of a parameter


@dataclass(frozen=True, eq=False, slots=True)
class Expr:
    type: GlslType
    span: TextSpan


@dataclass(frozen=True, eq=False, slots=True)
class LiteralExpr(Expr):
    """A scalar. An int or uint is in its 32-bit range; a float is as written, not yet rounded.

    `.length()` becomes one, and so does a literal that is implicitly converted.
    """

    value: bool | int | float


@dataclass(frozen=True, eq=False, slots=True)
class VariableExpr(Expr):
    variable: GlslVariable


@dataclass(frozen=True, eq=False, slots=True)
class ConvertExpr(Expr):
    """The same shape with another kind of scalar: `float(i)`, `ivec2(v)`, or an implicit one."""

    operand: Expr


@dataclass(frozen=True, eq=False, slots=True)
class ConstructExpr(Expr):
    """A constructor or an initialiser list. The arguments already have the right kind of scalar.

    components  the arguments' scalars in order, cut to `type.size`; also structs and arrays
    splat       one scalar in every component of a vector
    diagonal    one scalar on a matrix's diagonal, and 0 elsewhere
    resize      one matrix's upper left corner, and the identity elsewhere
    """

    form: Literal["components", "splat", "diagonal", "resize"]
    arguments: tuple[Expr, ...]


@dataclass(frozen=True, eq=False, slots=True)
class SwizzleExpr(Expr):
    base: Expr  # a vector or a scalar
    components: tuple[int, ...]


@dataclass(frozen=True, eq=False, slots=True)
class FieldExpr(Expr):
    base: Expr
    field: StructField


@dataclass(frozen=True, eq=False, slots=True)
class IndexExpr(Expr):
    """An array's element, a matrix's column or a vector's component: `type.size` scalars."""

    base: Expr
    index: Expr  # int or uint


@dataclass(frozen=True, eq=False, slots=True)
class UnaryExpr(Expr):
    operator: Literal["-", "!", "~"]
    operand: Expr


@dataclass(frozen=True, eq=False, slots=True)
class BinaryExpr(Expr):
    """Both sides have one kind of scalar, except that a shift may mix int and uint.

    + - * / % & | ^ << >>   by component; a scalar side stands for every component
    @                       GLSL's `*` between a matrix and a matrix or vector
    < <= > >=               of scalars
    == !=                   of any one type, giving one bool
    && || ^^                of bools; the first two evaluate `right` only if it matters
    """

    operator: str
    left: Expr
    right: Expr


@dataclass(frozen=True, eq=False, slots=True)
class AssignExpr(Expr):
    """`target = value`, or `target op= value` with an operator of `BinaryExpr` (`@` too).

    A target is a variable under any swizzles, fields and indices, which are evaluated once.
    """

    operator: str | None
    target: Expr
    value: Expr


@dataclass(frozen=True, eq=False, slots=True)
class IncrementExpr(Expr):
    operator: Literal["+", "-"]
    target: Expr
    is_prefix: bool  # then it gives the new value


@dataclass(frozen=True, eq=False, slots=True)
class TernaryExpr(Expr):
    condition: Expr
    if_true: Expr
    if_false: Expr


@dataclass(frozen=True, eq=False, slots=True)
class CommaExpr(Expr):
    left: Expr
    right: Expr


@dataclass(frozen=True, eq=False, slots=True)
class CallExpr(Expr):
    """Each argument has exactly its parameter's type. An `out` or `inout` one is a target."""

    function: GlslFunction
    arguments: tuple[Expr, ...]


@dataclass(frozen=True, eq=False, slots=True)
class BuiltinExpr(Expr):
    """A call of one overload in builtins.py. In `min(vec3, float)` the scalar stays a scalar."""

    name: str
    arguments: tuple[Expr, ...]
    directions: tuple[Direction, ...]


@dataclass(frozen=True, eq=False, slots=True)
class Stmt:
    span: TextSpan


@dataclass(frozen=True, eq=False, slots=True)
class BlockStmt(Stmt):
    statements: tuple[Stmt, ...]


@dataclass(frozen=True, eq=False, slots=True)
class DeclareStmt(Stmt):
    """Sets a local to `variable.initializer`, if it has one. `float a, b;` gives two."""

    variable: GlslVariable


@dataclass(frozen=True, eq=False, slots=True)
class ExprStmt(Stmt):
    expression: Expr


@dataclass(frozen=True, eq=False, slots=True)
class IfStmt(Stmt):
    condition: Expr
    if_true: BlockStmt
    if_false: BlockStmt | None


@dataclass(frozen=True, eq=False, slots=True)
class LoopStmt(Stmt):
    """`for`, `while`, or with `tests_first` false `do`. `continue` goes on to `step`."""

    setup: tuple[Stmt, ...]
    condition: Expr | None
    step: Expr | None
    body: BlockStmt
    tests_first: bool


@dataclass(frozen=True, eq=False, slots=True)
class SwitchCase:
    """One label and the statements up to the next, into which they fall unless they jump."""

    span: TextSpan
    value: int | None  # None for `default`
    statements: tuple[Stmt, ...]


@dataclass(frozen=True, eq=False, slots=True)
class SwitchStmt(Stmt):
    selector: Expr  # int or uint
    cases: tuple[SwitchCase, ...]


@dataclass(frozen=True, eq=False, slots=True)
class JumpStmt(Stmt):
    keyword: Literal["break", "continue", "discard"]


@dataclass(frozen=True, eq=False, slots=True)
class ReturnStmt(Stmt):
    value: Expr | None


class GlslFunction(ABC):
    """A definition. Its properties are checked when first read, and may raise FormulaError."""

    name: str
    span: TextSpan  # of the name
    returns: str  # the return type as written, which is known even if the rest has a fault
    is_defined: bool  # false for a prototype, which has no `body`; see `parse`

    @property
    @abstractmethod
    def return_type(self) -> GlslType: ...

    @property
    @abstractmethod
    def parameters(self) -> tuple[GlslVariable, ...]: ...

    @property
    @abstractmethod
    def body(self) -> BlockStmt: ...


@dataclass(frozen=True)
class Reached:
    """All that an entry point uses, checked, and free of recursion."""

    functions: tuple[GlslFunction, ...]  # each after those that it calls; the entry is last
    globals: tuple[GlslVariable, ...]  # uniforms and constants too, in the order to initialise them


class TranslationUnit(ABC):
    text: str
    functions: tuple[GlslFunction, ...]  # every definition, in the order of the text

    def overloads(self, name: str) -> tuple[GlslFunction, ...]:
        return tuple(function for function in self.functions if function.name == name)

    @abstractmethod
    def reach(self, entry: GlslFunction) -> Reached: ...
