"""A part of a graph as a GLSL expression, for advice about a function that was read from GLSL."""

from collections.abc import Mapping
from dataclasses import replace

from workbench.analysis.rewrites.changes import Edit
from workbench.backend.glsl.codegen.naming import Namer
from workbench.backend.glsl.values import TYPE_NAMES
from workbench.core.graph import INPUT, Graph, Node, ancestors
from workbench.core.interpreter import interpret
from workbench.core.origin import GlslSpan
from workbench.export.compact.builtins import Builtins
from workbench.export.compact.expressions import GlslTerm, Terms
from workbench.export.compact.printing import printed

# Advice must be what was run. GLSL's nearest form of an op such as Log1p would undo its cure.
_IN_GLSL = """
Add Sub Multiply RealDiv Neg Square Reciprocal Sqrt Rsqrt Pow Powr Exp Exp2 Log Log2 Abs Sign Floor
Ceil Trunc Round Sin Cos Tan Asin Acos Atan Atan2 Sinh Cosh Tanh Asinh Acosh Atanh Maximum Minimum
ClipByValue Select Less LessEqual Greater GreaterEqual Equal NotEqual LogicalAnd LogicalOr
LogicalNot BitwiseAnd BitwiseOr BitwiseNot Hypot
"""
_SAME_OPS = frozenset(_IN_GLSL.split())
_MOST_OPS = 40


def is_from_glsl(node: Node) -> bool:
    return isinstance(node.origin.source, GlslSpan)


def component_name(node: Node) -> str | None:
    """Its name, if it is an argument or one component of an argument's last axis."""
    if node.op == INPUT:
        return str(node.attrs["name"])
    cut = node.inputs[0] if node.op == "Reshape" else node
    if cut.op != "Slice" or (whole := cut.inputs[0]).op != INPUT or node.shape != whole.shape[:-1]:
        return None
    return f"{whole.attrs['name']}[{cut.attrs['starts'][-1]}]"


def _has_glsl_form(node: Node) -> bool:
    return node.dtype in TYPE_NAMES and (node.is_leaf or node.op in _SAME_OPS)


def _unshared(term: GlslTerm) -> GlslTerm:
    """A copy in which nothing is used twice, so that no part is given a statement of its own."""
    return replace(term, inputs=tuple(map(_unshared, term.inputs)))


def glsl_expression(graph: Graph, node: Node, names: Mapping[Node, str]) -> str | None:
    """None if GLSL has no one expression that means the same."""
    parts = ancestors([node], inputs=lambda x: () if x in names or component_name(x) else x.inputs)
    given = {x: name for x in parts if (name := names.get(x) or component_name(x))}
    is_expressible = all(x.dtype in TYPE_NAMES if x in given else _has_glsl_form(x) for x in parts)
    sizes = interpret(parts, lambda _, inputs: 1 + sum(inputs), dict.fromkeys(given, 1))
    if sizes[node] > _MOST_OPS or not is_expressible:
        return None
    terms = Terms()
    builtins = Builtins(terms, is_from_glsl=True)

    def rule(part: Node, operands: list[GlslTerm | None]) -> GlslTerm | None:
        scalar, known = TYPE_NAMES[part.dtype], [x for x in operands if x is not None]
        if part.is_leaf:
            return terms.number(part.literal, scalar)
        if len(known) < len(operands):
            return None
        # An export makes a length of both of these, but only one has a gradient at 0.
        if part.op == "Sqrt":
            return terms.make("sqrt", *known)
        if part.op == "Hypot":
            return terms.make("length", terms.make("vec2", *known, size=2), size=1)
        return builtins.term(part, scalar, known)

    named: dict[Node, GlslTerm | None] = {
        x: terms.name(text, TYPE_NAMES[x.dtype]) for x, text in given.items()
    }
    if (term := interpret(parts, rule, named)[node]) is None:
        return None
    block = printed([_unshared(term)], Namer())
    return None if block.lines else block.results[0].text


def in_place_of_normalize(edit: Edit, node: Node) -> str | None:
    """An edit of one component's division as one of the vector `v`: a built-in cannot be edited."""
    call = node.origin.composite
    if not (is_from_glsl(node) and call and call.name == "Normalize" and node.op == "RealDiv"):
        return None
    component, length = (edit.copies[x] for x in node.inputs)
    names = {component: "v", length: "length(v)"}
    return glsl_expression(edit.after, edit.copies[node], names) if len(names) == 2 else None
