"""The statements of a function on numbers: its loops here, and what lies between by a style."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from workbench.backend.glsl.codegen.naming import Namer
from workbench.backend.glsl.values import TYPE_NAMES
from workbench.core import limits
from workbench.core.dtypes import INT32
from workbench.core.graph import Graph, Node, ancestors
from workbench.core.results import RESULT
from workbench.export.derivatives import part_of
from workbench.export.signature import Component
from workbench.transforms.simplify import simplify

INDENT = "    "


class CodeLine(NamedTuple):
    text: str
    nodes: tuple[Node, ...] = ()  # those that it computes


class Block(NamedTuple):
    lines: list[CodeLine]
    results: list[CodeLine]  # an expression for each group of outputs


class ExportStyle(ABC):
    """Writes the graphs without loops that one function is made of."""

    def __init__(self, namer: Namer) -> None:
        self.namer = namer

    @abstractmethod
    def block(self, graph: Graph, inputs: Sequence[Component], groups: Sequence[int]) -> Block:
        """`groups` says how many outputs make up each result: more than one are a vector."""

    @abstractmethod
    def helpers(self) -> list[CodeLine]:
        """The functions made from longer snippets, which the blocks so far call."""

    def declared(self, kind: str, name: str, value: CodeLine) -> CodeLine:
        return CodeLine(f"{INDENT}{kind} {name} = {value.text};", value.nodes)


def statements(
    style: ExportStyle, graph: Graph, inputs: Sequence[Component], groups: Sequence[int]
) -> Block:
    """The lines of a graph of numbers, and an expression for each group of its outputs."""
    graph = simplify(graph)[0]
    known = dict(zip(graph.inputs, inputs, strict=True))
    lines: list[CodeLine] = []
    for loop in graph.nodes:
        if loop.op == "While" and loop not in known:
            lines += _stored(style, graph, known, loop)
            results = [x for x in graph.nodes if x.op == "While" and x.call == loop.call]
            written, carry = _loop(style, loop, [known[x] for x in loop.inputs], results)
            lines += written
            known |= {x: carry[x.attrs[RESULT]] for x in results}
    last = _block(style, graph, known, graph.outputs, groups)
    return Block([*lines, *last.lines], last.results)


def _block(
    style: ExportStyle,
    graph: Graph,
    known: Mapping[Node, Component],
    outputs: Sequence[Node],
    groups: Sequence[int],
) -> Block:
    sources = [x for x in known if x.literal is None]
    return style.block(part_of(graph, sources, outputs), [known[x] for x in sources], groups)


def _stored(
    style: ExportStyle, graph: Graph, known: dict[Node, Component], loop: Node
) -> list[CodeLine]:
    """Compute what the loop reads, and add that to what is known."""
    wanted = [x for x in dict.fromkeys(loop.inputs) if x not in known]
    lines, results = _block(style, graph, known, wanted, [1] * len(wanted))
    for node, result in zip(wanted, results, strict=True):
        if node.literal is not None or result.text.isidentifier():
            known[node] = Component(f"({result.text})" if "-" in result.text else result.text)
        else:
            known[node] = Component(style.namer.numbered("t"))
            lines.append(style.declared(TYPE_NAMES[node.dtype], known[node].name, result))
    return lines


def _loop(
    style: ExportStyle, loop: Node, operands: Sequence[Component], results: Sequence[Node]
) -> tuple[list[CodeLine], dict[int, Component]]:
    """A loop that keeps the part of the state that these results need, and that state by place."""
    cond, body, start = (loop.attrs[name] for name in ("cond", "body", "num_consts"))
    kept = _needed_state(cond, body, start, [x.attrs[RESULT] for x in results])
    state = {n: Component(style.namer.numbered("s")) for n in kept}
    inputs = [*operands[:start], *(state.get(n, x) for n, x in enumerate(operands[start:]))]
    kinds = {n: TYPE_NAMES[body.outputs[n].dtype] for n in kept}
    opening = [
        style.declared(kinds[n], state[n].name, CodeLine(operands[start + n].text)) for n in kept
    ]
    if counted := _counted_steps(cond, body, start):
        place, bound, other_test = counted
        header = f"while ({state[place].name} < {bound})"
    else:  # a shader that never ends takes the whole driver with it
        i, other_test = style.namer.numbered("i"), cond.outputs[0]
        header = f"for (int {i} = 0; {i} < {limits.WHILE_STEPS}; {i}++)"
    tests: list[CodeLine] = []
    if other_test is not None:
        tests, (truth,) = statements(style, cond.with_outputs([other_test]), inputs, [1])
        ends = f"!{truth.text}" if truth.text.isidentifier() else f"!({truth.text})"
        tests.append(CodeLine(f"{INDENT}if ({ends}) break;", truth.nodes))
    stepped = body.with_outputs([body.outputs[n] for n in kept])
    steps, values = statements(style, stepped, inputs, [1] * len(kept))
    if len(kept) > 1:  # every new value is made from the old state, before any of that is replaced
        names = [style.namer.numbered("next") for _ in kept]
        steps += map(style.declared, kinds.values(), names, values)
        values = [*map(CodeLine, names)]
    for n, value in zip(kept, values, strict=True):
        steps.append(value._replace(text=f"{INDENT}{state[n].name} = {value.text};"))
    return [
        *opening,
        CodeLine(f"{INDENT}{header} {{", tuple(results)),
        *(line._replace(text=INDENT + line.text) for line in [*tests, *steps]),
        CodeLine(f"{INDENT}}}"),
    ], state


def _counted_steps(cond: Graph, body: Graph, start: int) -> tuple[int, int, Node | None] | None:
    """Of a loop that counts up to a number: its counter's place, the number, and any other test."""
    (truth,) = cond.outputs
    other_test, truth = truth.inputs if truth.op == "LogicalAnd" else (None, truth)
    if truth.op != "Less" or truth.inputs[0] not in cond.inputs[start:]:
        return None
    place, bound = cond.inputs.index(truth.inputs[0]), truth.inputs[1].literal
    new = body.outputs[place - start]
    counts = new.op == "Add" and new.inputs[0] is body.inputs[place] and new.inputs[1].literal == 1
    if not counts or new.dtype != INT32 or bound is None:
        return None
    return place - start, int(bound), other_test


def _needed_state(cond: Graph, body: Graph, start: int, wanted: Sequence[int]) -> list[int]:
    def read_by(graph: Graph, outputs: Sequence[Node]) -> list[int]:
        reached = set(ancestors(outputs))
        return [n for n, x in enumerate(graph.inputs[start:]) if x in reached]

    roots = [*wanted, *read_by(cond, cond.outputs)]
    return sorted(ancestors(roots, inputs=lambda n: read_by(body, [body.outputs[n]])))
