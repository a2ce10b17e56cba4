"""A graph as labelled boxes and wires, ready to be drawn."""

import unicodedata
from collections import Counter
from collections.abc import Container, Mapping
from typing import NamedTuple

from workbench.analysis.report import counted
from workbench.core.devices import Array
from workbench.core.dtypes import is_float
from workbench.core.graph import INPUT, Node
from workbench.core.origin import GlslSpan
from workbench.core.registry import title_of
from workbench.formulas.render.from_graph import TermBuilder, called
from workbench.formulas.render.printer import write_term
from workbench.formulas.syntax import Term
from workbench.views.graph.folding import Part, PartTree
from workbench.views.graph.layout import GraphLayout, layered

LINE_HEIGHT = 15
PADDING = 6
_LETTER_WIDTH = 6.7  # of an 11 px monospace font
_TITLE_LETTER_WIDTH = 7.4
_LONGEST_LINE = 24
_NUMBER_LETTERS = {False: 11, True: 17}  # room for a number, or for the range of a tensor


class NodeBox(NamedTuple):
    part: Part
    kind: str  # "input", "constant", "op", "composite", "scope" or "fold"
    title: str
    lines: tuple[str, ...]
    description: tuple[str, ...]  # in full, for a tooltip or a screen reader
    backward: bool
    is_output: bool


class Diagram(NamedTuple):
    boxes: list[NodeBox]
    layout: GraphLayout  # its rects and routes are by index into `boxes`
    box_of: dict[Node, int]


def diagram(tree: PartTree, opened: Container[Part] = (), *, numbers: bool = False) -> Diagram:
    """Lay out the visible parts. With `numbers`, each has room for a value and a gradient."""
    graph = tree.graph
    parts = tree.visible(opened)
    outputs = set(graph.outputs)
    boxes = [_box(part, graph.names, outputs) for part in parts]
    box_of = {node: index for index, part in enumerate(parts) for node in part.nodes}
    links = dict.fromkeys(
        (box_of[x], index)
        for node, index in box_of.items()
        for x in node.inputs
        if box_of.get(x, index) != index
    )
    return Diagram(boxes, layered([_size(box, numbers) for box in boxes], list(links)), box_of)


def type_text(node: Node | Array) -> str:
    return f"{node.dtype}[{', '.join(map(str, node.shape))}]"


def _call_text(part: Part, operands: list[str]) -> str:
    terms = [Term("name", operand) for operand in operands]
    if part.name:
        gloss = _plain_call(part.nodes[-1])
        return write_term(
            Term("call", (gloss if gloss.isidentifier() else part.name).lower(), tuple(terms))
        )
    if part.result.result is not None:
        return f"{called(part.result)}({', '.join(operands)})[{part.result.result}]"
    return write_term(TermBuilder({}).op(part.result, terms))


def _box(part: Part, names: Mapping[Node, str], outputs: Container[Node]) -> NodeBox:
    node = part.result
    source, call, derived = node.origin.source, node.origin.composite, node.derived_from
    notes = []
    if part.scope:
        kind, title = "scope", _scope_title(part)
        going = "its tangents" if node.origin.tangent else "going backward"
        lines = [going] if derived else [_contents(part)]
        notes = [part.scope] if part.scope != title else []
    elif part.children and not part.name:
        kind, title = "fold", f"{len(part.nodes):,} nodes"
        common = Counter(title_of(inner.op) for inner in part.nodes).most_common(1)[0]
        lines = [f"{names[part.nodes[0]]} … {names[node]}", f"{common[1]:,} {common[0]}"]
        if len(scopes := _scopes_in(part)) > 1:
            title, lines = _scope_title(scopes[0]), [f"to {_scope_title(scopes[-1])}", title]
    elif node.is_leaf:
        kind, title, lines = "input" if node.op == INPUT else "constant", names[node], []
    else:
        kind, title = ("composite", part.name) if part.name else ("op", node.op)
        operands = [names[x] for x in node.inputs]
        if part.name:
            inside = set(part.nodes)
            used = (x for inner in part.nodes for x in inner.inputs if x.literal is None)
            given = [x for x in call.inputs if isinstance(x, Node) and x in names] if call else []
            operands = [names[x] for x in dict.fromkeys([*given, *used]) if x not in inside]
        lines = [f"{names[node]} = {_call_text(part, operands)}"]
        is_operator = node.config.symbol and not part.name
        # Of a call such as GLSL's dot(p, q), only the scalars that vary are known.
        lacks_arguments = part.name and call and not call.inputs and isinstance(source, GlslSpan)
        if lacks_arguments or (len(lines[0]) > _LONGEST_LINE and not is_operator):
            title, lines = (
                call.title if call and part.name else node.config.title,
                [f"{names[node]} = …({', '.join(operands)})"],
            )
        if derived and part.name:
            lines = [f"{names[part.nodes[0]]} … {names[node]}", f"{derived[0]} {_plain_call(node)}"]
        elif derived:
            lines.append(f"{derived[0]} {_plain_name(derived[1])}")
        elif call and not part.name:
            lines.append(f"in {_plain_call(node)}")
        if node.op == "Scan":
            lines.append(f"{node.attrs['length']:,} steps")
        notes = [f"{name}={value}" for name, value in node.plain_attrs.items() if not part.name]
        notes += [f"in {node.origin.scope}"] if node.origin.scope else []
        notes += [str(source)] if source else []
    if part.outer_scope and not node.is_leaf:
        lines.append(f"in {_cut_start(part.outer_scope, _LONGEST_LINE - 3)}")
    if node.shape or (not is_float(node.dtype) and node.is_leaf):
        lines.append(type_text(node))
    return NodeBox(
        part,
        kind,
        _cut_start(title, _LONGEST_LINE) if part.outer_scope or part.scope else _cut(title),
        tuple(map(_cut, lines)),
        tuple(
            dict.fromkeys([title if lines or kind != "input" else f"Input {title}", *lines, *notes])
        ),
        backward=derived is not None,
        is_output=any(inner in outputs for inner in part.nodes),
    )


def _plain_name(node: Node) -> str:
    """Where a box has no room for both a kernel's name and its gloss."""
    return node.config.gloss or node.op


def _plain_call(node: Node) -> str:
    """The same for the composite that a node is part of, if it is."""
    call = node.origin.composite
    return _plain_name(node) if call is None else call.gloss or call.name


def _scope_title(part: Part) -> str:
    return part.scope.removeprefix(f"{part.outer_scope}.")


def _scopes_in(part: Part) -> list[Part]:
    """The outermost scopes that a fold holds."""
    return [x for child in part.children for x in ([child] if child.scope else _scopes_in(child))]


def _contents(part: Part) -> str:
    """What a scope does, if that is quickly said, and otherwise how much."""
    ops = [node for node in part.nodes if not node.is_leaf]
    calls = dict.fromkeys(
        _plain_call(node)
        for node in ops
        if node.origin.composite or "movement" not in node.config.traits
    )
    return ", ".join(calls) if 0 < len(calls) <= 2 else counted(len(ops), "op")


def _cut_start(path: str, length: int) -> str:
    return path if len(path) <= length else "…" + path[1 - length :]


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_LINE else text[: _LONGEST_LINE - 1] + "…"


def _letters(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def _size(box: NodeBox, numbers: bool) -> tuple[float, float]:
    # The room does not depend on the numbers, so that nothing shifts while a slider moves.
    room = _NUMBER_LETTERS[bool(box.part.result.shape)] if numbers else 3
    title = _letters(box.title) + (2 if box.part.children else 0) + (2 if numbers else 0)
    width = max(_LETTER_WIDTH * max([room, *map(_letters, box.lines)]), _TITLE_LETTER_WIDTH * title)
    rows = 1 + len(box.lines) + (2 if numbers else 0)
    return round(width) + 2 * PADDING, rows * LINE_HEIGHT + 2 * PADDING
