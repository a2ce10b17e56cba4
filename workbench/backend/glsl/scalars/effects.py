"""What a piece of the tree may read and write, found without running it."""

import dataclasses
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from workbench.backend.glsl.syntax import tree
from workbench.backend.glsl.syntax.tree import Expr, GlslFunction, GlslVariable, Stmt, SwitchCase

Syntax = Expr | Stmt | SwitchCase


class Effects(NamedTuple):
    """The variables are those declared outside it, in the order in which they were found."""

    reads: dict[GlslVariable, None]
    writes: dict[GlslVariable, None]


@cache
def _field_names(node_class: type) -> tuple[str, ...]:
    return tuple(f.name for f in dataclasses.fields(node_class) if f.name not in ("type", "span"))


def children(node: Syntax) -> Iterator[Syntax]:
    if isinstance(node, tree.DeclareStmt) and node.variable.initializer is not None:
        yield node.variable.initializer
    for name in _field_names(node.__class__):  # type: ignore[arg-type]
        held = getattr(node, name)
        for child in held if type(held) is tuple else (held,):
            if isinstance(child, Syntax):
                yield child


def walk(roots: Iterable[Syntax | None], into_calls: bool = False) -> Iterator[Syntax]:
    """Every node under the roots, and if asked, once, every node of the functions they reach."""
    waiting, entered = [root for root in roots if root is not None], set[GlslFunction]()
    while waiting:
        node = waiting.pop()
        yield node
        waiting += children(node)
        if into_calls and isinstance(node, tree.CallExpr) and node.function not in entered:
            entered.add(node.function)
            waiting += [node.function.body] if node.function.is_defined else []


def _targets(node: Syntax) -> list[Expr]:
    if isinstance(node, tree.AssignExpr | tree.IncrementExpr):
        return [node.target]
    if isinstance(node, tree.CallExpr):
        directions = tuple(parameter.direction for parameter in node.function.parameters)
    elif isinstance(node, tree.BuiltinExpr):
        directions = node.directions
    else:
        return []
    return [x for x, way in zip(node.arguments, directions, strict=True) if way != "in"]


def root_variable(node: Expr) -> GlslVariable | None:
    """The variable that a chain of swizzles, fields and indices starts from, if it does."""
    while isinstance(node, tree.SwizzleExpr | tree.FieldExpr | tree.IndexExpr):
        node = node.base
    return node.variable if isinstance(node, tree.VariableExpr) else None


def effects(*roots: Syntax | None) -> Effects:
    reads: list[GlslVariable] = []
    writes: list[GlslVariable] = []
    own: set[GlslVariable] = set()
    for node in walk(roots, into_calls=True):
        if isinstance(node, tree.VariableExpr):
            reads.append(node.variable)
        elif isinstance(node, tree.DeclareStmt):
            own.add(node.variable)
        elif isinstance(node, tree.CallExpr):
            own.update(node.function.parameters)
        writes += filter(None, map(root_variable, _targets(node)))
    return Effects(*({x: None for x in found if x not in own} for found in (reads, writes)))


def has_return(body: Stmt) -> bool:
    return any(isinstance(node, tree.ReturnStmt) for node in walk([body]))


def has_break(body: Stmt) -> bool:
    """Whether a loop's body has a `break` that ends that loop."""
    waiting: list[Syntax] = [body]
    while waiting:
        node = waiting.pop()
        if isinstance(node, tree.JumpStmt) and node.keyword == "break":
            return True
        if not isinstance(node, tree.LoopStmt | tree.SwitchStmt | Expr):
            waiting += children(node)
    return False


def inlined_size(functions: Iterable[GlslFunction]) -> int:
    """The last function's nodes, with every call written out. Each follows those that it calls."""
    sizes: dict[GlslFunction, int] = {}
    size = 0
    for function in functions:
        nodes = walk([function.body])
        size = sum(1 + sizes[x.function] if isinstance(x, tree.CallExpr) else 1 for x in nodes)
        sizes[function] = size
    return size
