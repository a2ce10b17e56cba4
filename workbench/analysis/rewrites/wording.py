"""An edit of a graph as text: the part that changed, and the whole formula with the change."""

import itertools
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from workbench.analysis.rewrites.changes import Edit
from workbench.analysis.rewrites.in_glsl import component_name, glsl_expression, is_from_glsl
from workbench.core import limits
from workbench.core.graph import INPUT, Graph, Node, ancestors, attrs_key
from workbench.core.interpreter import InputSpec, input_specs, interpret, make_graph
from workbench.core.origin import Line, Span
from workbench.core.tensor import Tensor
from workbench.formulas import FormulaError, formula, from_graph, replace
from workbench.formulas.render import python
from workbench.transforms.autodiff import derivative

_LONGEST_OPERAND = 40  # characters; a longer one gets a letter
_LONGEST_REPEATED = 24
_LONGEST_FORM = 600
_MOST_EDITED = 8  # parts replaced in the user's own text; with more, all of it is written afresh


class Forms(NamedTuple):
    """`names` are of the operands that are too long to write out, or that the user has named.

    `definitions` name the parts that the new form uses twice, as in "m = max(u)".
    """

    old: str
    new: str
    names: Mapping[str, Node]
    definitions: Sequence[str] = ()


def forms(edit: Edit, node: Node, *, as_formula: bool, new_node: Node | None = None) -> Forms:
    """A replaced node before and after: as its own GLSL, as formulas if asked, or as Python."""
    new_node = new_node or edit.copies[node]
    operands = _operands(edit, node, new_node)
    writers = [_formula, _python] if as_formula else [_python]
    for write in [glsl_expression, *writers] if is_from_glsl(node) else writers:
        own = {} if as_formula else _variables(edit.before, operands)
        taken = {*own.values(), *(x.attrs["name"] for x in edit.before.inputs)}
        letters = itertools.chain("uvw", (f"u{n}" for n in itertools.count(1)))
        fresh = (letter for letter in letters if letter not in taken)
        long = [x for x in operands if x not in own and not _is_short(write(edit.before, x, own))]
        if is_from_glsl(node):  # written out, an operand would be in the entry point's names
            long = [x for x in operands if x not in own and (x in long or not component_name(x))]
        names = own | dict(zip(long, fresh, strict=False))
        shown, definitions = {edit.copies[x]: name for x, name in names.items()}, []
        for part in _repeated(new_node, [edit.copies[x] for x in operands]):
            text = write(edit.after, part, shown)
            if text and len(text) > _LONGEST_REPEATED:
                shown[part] = next(fresh)
                definitions.append(f"{shown[part]} = {text}")
        old, new = write(edit.before, node, names), write(edit.after, new_node, shown)
        if old and new:
            span = node.origin.source
            if write is _formula and isinstance(span, Span) and not (names or is_from_glsl(node)):
                old = span.code
            return Forms(old, new, {name: x for x, name in names.items()}, definitions)
    return Forms(node.label, "the form in fix.function", {})


def _operands(edit: Edit, node: Node, new_node: Node) -> list[Node]:
    """The nodes, but for inputs and numbers, from which the new form is made."""
    read = (
        [x for xs in edit.operands.values() for x in xs]
        if node not in edit.operands
        else edit.operands[node]
    )
    copies = {edit.copies[x]: x for x in read}
    used = [y for x in ancestors([new_node], copies) for y in x.inputs] or [new_node]
    return [x for copy, x in copies.items() if copy in used and x.literal is None and x.op != INPUT]


def _is_short(text: str | None) -> bool:
    return text is not None and len(text) <= _LONGEST_OPERAND


def _repeated(root: Node, operands: Sequence[Node]) -> list[Node]:
    parts = ancestors([root], operands, python.operands)
    uses = Counter(x for part in parts for x in python.operands(part))
    return [x for x in parts if uses[x] > 1 and not x.is_leaf]


def _variables(graph: Graph, nodes: Sequence[Node]) -> dict[Node, str]:
    """The nodes that are all of the right side of an assignment, with the names they were given."""
    inner = {x for y in graph.nodes for x in y.inputs if x.origin.source == y.origin.source}
    inner |= {x for x in nodes if x in python.rule_arguments(graph, x)}
    names: dict[Node, str] = {}
    for node in nodes:
        if isinstance(line := node.origin.source, Line) and node not in inner:
            name = line.code.partition("=")[0].strip()
            taken = [*names.values(), *(x.attrs["name"] for x in graph.inputs)]
            if name.isidentifier() and name != line.code and name not in taken:
                names[node] = name
    return names


def _python(graph: Graph, node: Node, names: Mapping[Node, str]) -> str | None:
    return python.expression(graph, node, names, _LONGEST_FORM)


def _formula(graph: Graph, node: Node, names: Mapping[Node, str]) -> str | None:
    parts = ancestors([node], names)
    sizes = interpret(parts, lambda _, inputs: 1 + sum(inputs), dict.fromkeys(names, 1))
    if sizes[node] > _LONGEST_FORM:
        return None
    try:
        inputs = {x: str(x.attrs["name"]) for x in graph.inputs}
        return from_graph(graph, node, substitute={**inputs, **names}, share=False).text
    except FormulaError:
        return None


def whole_formula(edits: Sequence[Edit], text: str | None) -> str | None:
    """The function after these edits, as a formula. It keeps the rest of `text`, if it can."""
    result = edits[-1].after
    if any(map(is_from_glsl, result.nodes)):
        return None  # a formula is no replacement for a shader
    if text is not None and sum(len(edit.operands) for edit in edits) <= _MOST_EDITED:
        with suppress(FormulaError, KeyError):
            changed = _edited_text(edits, text)
            # A part that is written twice is one node, and only its first spelling was replaced.
            if _same_expression(formula_graph(result, changed), result):
                return changed
    try:
        return from_graph(result, variables=None if text is None else formula(text).variables).text
    except ValueError:
        return None


def _edited_text(edits: Sequence[Edit], text: str) -> str:
    parts = {
        span: _formula(edit.after, edit.copies[node], {})
        for edit in edits
        for node in edit.operands
        if isinstance(span := node.origin.source, Span)
    }
    # From the right, so that the spans which are left stay where they are.
    for span in sorted(parts, key=lambda span: -span.start):
        is_inner = any(x != span and x.start <= span.start and span.end <= x.end for x in parts)
        if not is_inner:
            text = replace(text, (span.start, span.end), parts[span] or span.code).text
    return text


def _same_expression(a: Graph, b: Graph) -> bool:
    """Whether the graphs are equal, but for the order of their nodes and how -2 is made."""
    ids: dict[Hashable, int] = {}

    def identify(node: Node, inputs: list[Hashable]) -> Hashable:
        if node.literal is not None:
            return ("literal", node.literal)
        if node.op == "Neg" and node.inputs[0].literal is not None:
            return ("literal", -node.inputs[0].literal)
        return ids.setdefault((node.op, attrs_key(node.attrs), *inputs), len(ids))

    first, second = (interpret(graph.nodes, identify, {}) for graph in (a, b))
    return [first[y] for y in a.outputs] == [second[y] for y in b.outputs]


def formula_graph(like: Graph, text: str, order: int = 0, *, complete: bool = False) -> Graph:
    """A formula or its derivative, on the inputs of `like`, which it takes by name.

    A parameter that is not among them is the number 1, or with `complete`, one more input.
    """
    f, specs = formula(text), input_specs(like)
    if complete:
        missing = [name for name in f.parameters if name not in {spec.name for spec in specs}]
        specs += [InputSpec(name, (), like.outputs[0].dtype) for name in missing]

    def call(*inputs: Tensor) -> Tensor:
        named = {spec.name: value for spec, value in zip(specs, inputs, strict=True)}
        variables = [named[name] for name in f.variables]
        parameters = {name: named[name] for name in f.parameters if name in named}
        return (derivative(f, order) if order else f)(*variables, **parameters)

    return make_graph(call, specs, like.device)


def formula_of(graph: Graph, *, or_glsl: bool = False) -> str | None:
    """The one formula that every op came from, if there is one. GLSL cannot be edited as one."""
    if not or_glsl and any(map(is_from_glsl, graph.nodes)):
        return None
    sources = [node.origin.source for node in graph.nodes if not node.is_leaf]
    texts = {source.text for source in sources if isinstance(source, Span)}
    return texts.pop() if len(texts) == 1 else None


def own_formula(graph: Graph, *, or_glsl: bool = False) -> tuple[str, int] | None:
    """A formula and an order of derivative that give this very graph."""
    text = formula_of(graph, or_glsl=or_glsl)
    if text is None:
        return None
    signature = graph.signature()
    for order in range(limits.DERIVATIVE_ORDER + 1):
        try:
            guess = formula_graph(graph, text, order)
        except (LookupError, TypeError, ValueError):
            return None
        if guess.signature() == signature:
            return text, order
        if order > 1 and len(guess.nodes) > len(graph.nodes):
            break
    return None
