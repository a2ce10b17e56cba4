"""An elementwise graph, written back as a formula."""

import functools
import itertools
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from workbench.core import limits
from workbench.core.dtypes import is_bool, is_complex, kind_of
from workbench.core.formula_error import FormulaError
from workbench.core.graph import CONSTANT, INPUT, Graph, Node, ancestors
from workbench.core.tensor import Literal, Tensor
from workbench.formulas.parse.parser import parse
from workbench.formulas.render import printer
from workbench.formulas.render.typeset import Typeset
from workbench.formulas.syntax import (
    CONSTANTS,
    Program,
    Statement,
    Term,
    default_variables,
    names_in,
)
from workbench.formulas.vocabulary import OPERATORS, vocabulary

_KINDS = {op: kind for kind, op in OPERATORS.items()}
_KINDS_ON_TRUTHS = {"+": "or", "|": "or", "&": "and", "~": "not"}  # by the op's symbol
_DEEPEST = 50  # a deeper part gets a name, which keeps the text inside the limit on nesting


@dataclass(frozen=True, eq=False)
class GraphFormula(Typeset):
    """A graph as a formula: its `text`, and the `spans` of its nodes in that text.

    A node that is used twice has the span of its definition; an input, that of its first use.

    >>> from workbench.formulas import from_graph
    >>> graph = wb.trace(lambda x: 2 * wb.sin(x), 1.0)
    >>> result = from_graph(graph)
    >>> result.text, result.spans[graph.outputs[0].inputs[1]]
    ('2 * sin(x)', (4, 10))
    """

    text: str
    spans: Mapping[Node, tuple[int, int]] = field(repr=False)
    inputs: Mapping[Node, str] = field(repr=False)  # the name that each input has in the text
    _program: Program = field(repr=False)

    def __str__(self) -> str:
        return self.text


class _Form(NamedTuple):
    """How to write one node. With no kind, it is written as its only operand is."""

    kind: str | None
    value: Any = None
    operands: Sequence[Node | float] = ()


def from_graph(
    graph: Graph,
    node: Node | None = None,
    *,
    substitute: Mapping[Node, str | float] | None = None,
    variables: Sequence[str] | None = None,
    digits: int | None = None,
    share: bool = True,
) -> GraphFormula:
    """Write an elementwise graph's output, or one `node` of it, as a formula.

    The text reads back to the same values. `substitute` shows a name or a number in place of a
    node and all that it is made of, and `digits` rounds numbers for display. `variables` says
    which inputs are variables: by default those called x, y and z, or else all. Without `share`, a
    part that is used twice is written twice. A graph with no formula raises `FormulaError`.

    >>> from workbench.formulas import from_graph
    >>> graph = wb.trace(lambda x, a: a * wb.exp(x) / (1 + wb.exp(x)), 0.0, 1.0)
    >>> from_graph(graph).text
    'u = exp(x); a * u / (1 + u)'
    >>> x, a = graph.inputs
    >>> from_graph(graph, substitute={x: -1 / 3, a: "alpha"}, digits=2).text
    'u = exp(-0.33); alpha * u / (1 + u)'
    """
    if node is None:
        if len(graph.outputs) != 1:
            raise FormulaError(
                f"A formula has one value, but this graph has {len(graph.outputs)} outputs.",
                suggestion="Pass the node to write.",
            )
        node = graph.outputs[0]
    given = [str(input.attrs["name"]) for input in graph.inputs]
    if variables is None:
        variables = [name for name in given if name in ("x", "y", "z")] or given
    elif unknown := set(variables) - set(given):
        raise ValueError(f"The graph has no input called {min(unknown)}; it has {given}.")
    inputs = _input_names(graph, variables)
    head = tuple(inputs[graph.inputs[given.index(name)]] for name in variables)
    statements, terms = TermBuilder({**inputs, **(substitute or {})}, digits).statements(
        node, share
    )
    free = set().union(*(names_in(statement.value) for statement in statements))
    free -= {statement.name for statement in statements}
    has_head = bool(head) and not substitute and head != default_variables(free)
    program = Program(tuple(statements), head, (), has_head)
    text, spans = printer.write(program)
    if len(text) > limits.FORMULA_LENGTH:
        raise FormulaError(
            f"The graph is too large for a formula: it takes {len(text):,} characters, and the "
            f"limit is {limits.FORMULA_LENGTH:,}."
        )
    for term, span in spans.items():
        term.span = span
    return GraphFormula(text, {node: term.span for node, term in terms.items()}, inputs, program)


def _input_names(graph: Graph, variables: Sequence[str]) -> dict[Node, str]:
    """Each input's own name, changed as little as it takes to read back as that one name."""

    def reads_back(name: str, is_variable: bool) -> bool:
        try:
            if is_variable:
                program = parse(f"f({name}) = {name}")
                return program.variables == (name,) and name not in CONSTANTS
            head = "f(t, x, y, z) = x + " if name not in "txyz" else "f(q) = "
            ends_in_variable = len(name) == 2 and name[1] in variables
            return parse(head + name).parameters == (name,) and not ends_in_variable
        except FormulaError:
            return False

    names: dict[Node, str] = {}
    for node in graph.inputs:
        own = str(node.attrs["name"])
        stem = re.sub(r"\W+", "_", own).strip("_")[:40]
        stem = stem if stem.isascii() and stem.isidentifier() else "p"
        choices = itertools.chain([own, stem], (f"{stem}_{n}" for n in itertools.count(1)))
        names[node] = next(
            name
            for name in choices
            if name not in names.values() and reads_back(name, own in variables)
        )
    return names


class TermBuilder:
    """Nodes as syntax trees, with a name, a number or a term in place of those in `shown`."""

    def __init__(self, shown: Mapping[Node, str | float | Term], digits: int | None = None) -> None:
        self.shown = shown
        self.digits = digits
        self.functions = vocabulary()

    def op(self, node: Node, inputs: Sequence[Term]) -> Term:
        """One op of any kind, given a term for each input. For display: it may not read back."""
        function = self.functions.get(node.op.lower()) if node.config.elementwise else None
        form = _operator(node)
        if form is None and node.config.symbol == "@":
            return Term("@", None, tuple(inputs))
        if form is None:
            return Term("call", function.name if function else called(node), tuple(inputs))
        given = iter(inputs)
        children = [next(given) if isinstance(x, Node) else self.number(x) for x in form.operands]
        return Term(form.kind or "", form.value, tuple(children))

    def statements(
        self, root: Node, share: bool = True
    ) -> tuple[list[Statement], dict[Node, Term]]:
        """The statements, and the term at which each node is written."""
        form_of = functools.cache(self.form)

        def parents(node: Node) -> list[Node]:
            return [x for x in form_of(node).operands if isinstance(x, Node)]

        forms = {node: form_of(node) for node in ancestors([root], (), parents)}
        same: dict[Node, Node] = {}  # casts and broadcasts, to the node that is written for them
        for node, form in forms.items():
            first = form.operands[0] if form.kind is None else None
            same[node] = same[first] if isinstance(first, Node) else node
        uses = Counter(same[x] for node in forms if forms[node].kind for x in parents(node))
        fresh = self.fresh_names()
        statements: list[Statement] = []
        terms: dict[Node, Term] = {}
        names: dict[Node, str] = {}

        def use(operand: Node | float) -> Term:
            if not isinstance(operand, Node):
                return self.number(operand)
            node = same[operand]
            if node in names:
                return Term("name", names[node])
            form = forms[node]
            if form.operands:
                return terms[node]
            leaf = self.leaf(form.value)
            terms.setdefault(node, leaf)
            return leaf

        for node, (kind, value, operands) in forms.items():
            if kind is None or not operands:
                continue
            children = tuple(map(use, operands))
            # A chain such as a + b + c needs no brackets, so its length is no depth.
            level = printer.PRECEDENCE.get
            chained = kind in "+-*/" and level(children[0].kind) == level(kind)
            depth = max(x.depth + (not (chained and x is children[0])) for x in children)
            terms[node] = Term(kind, value, children, depth=depth)
            if node is not same[root] and ((share and uses[node] > 1) or depth >= _DEEPEST):
                names[node] = next(fresh)
                statements.append(Statement(names[node], terms[node]))
        statements.append(Statement(None, use(root)))
        return statements, {node: terms[same[node]] for node in forms}

    def fresh_names(self) -> Iterator[str]:
        taken = set(self.shown.values())
        names = itertools.chain("uvw", (f"u{n}" for n in itertools.count(1)))
        return (name for name in names if name not in taken and name not in self.functions)

    def leaf(self, shown: str | float | Term) -> Term:
        if isinstance(shown, Term):
            return shown
        return Term("name", shown) if isinstance(shown, str) else self.number(float(shown))

    def number(self, value: float) -> Term:
        size = abs(value)
        if math.isnan(value):
            return Term("constant", "nan")
        name = next((name for name, known in CONSTANTS.items() if known == size), None)
        if self.digits is not None:
            size = float(f"{size:.{self.digits}g}")
        term = Term("constant", name) if name else Term("number", size)
        return Term("neg", None, (term,)) if math.copysign(1, value) < 0 else term

    def form(self, node: Node) -> _Form:
        if node in self.shown:
            return _Form("leaf", self.shown[node])
        if is_complex(node.dtype):
            raise _no_formula(node, "works on complex numbers")
        if node.op == CONSTANT:
            value = _scalar(node.attrs["value"])
            if value is None:
                raise _no_formula(node, f"is an array of shape {node.shape}")
            return _Form("leaf", value)
        if node.op == INPUT:
            raise _no_formula(node, "belongs to another graph")
        return self.composite(node) or self.primitive(node)

    def composite(self, node: Node) -> _Form | None:
        call = node.origin.composite
        if call is None or call.output is not node or node.origin.forward is not None:
            return None
        function = self.functions.get(call.name.lower())
        if function is None:
            return None
        arguments, options = list(call.inputs), dict(call.options)
        for name in function.inputs[len(arguments) :]:
            if name not in options:
                break
            arguments.append(options.pop(name))
        operands = [x if isinstance(x, Node) else _scalar(x) for x in arguments]
        known = [x for x in operands if x is not None and x is not node]
        if options or len(known) < len(operands) or not function.accepts(len(known)):
            return None
        if function.name == "pow":
            return _Form("^", None, known)
        return _Form("call", function.name, known)

    def primitive(self, node: Node) -> _Form:
        op, inputs = node.op, node.inputs
        if op == "Cast":
            before, after = kind_of(inputs[0].dtype), kind_of(node.dtype)
            if after == "b":
                return _Form("compare", ("!=",), [inputs[0], 0.0])
            truncates = before == "f" and after != "f"
            return _Form("call", "trunc", inputs) if truncates else _Form(None, None, inputs)
        if op == "BroadcastTo" or (op in ("Reshape", "Sum") and math.prod(inputs[0].shape) == 1):
            return _Form(None, None, inputs)
        if form := _operator(node):
            return form
        if op == "OneMinusSquare":
            one = Node(CONSTANT, (), {"value": Literal(1, node.dtype, "cpu")}, (), node.dtype)
            factors = [Node(f, (one, *inputs), {}, node.shape, node.dtype) for f in ("Sub", "Add")]
            return _Form("*", None, factors)
        function = self.functions.get(op.lower())
        if function is None or node.attrs or not op.isidentifier():
            raise _no_formula(node, "is not an elementwise function of numbers")
        return _Form("call", function.name, inputs)


def called(node: Node) -> str:
    """The function that a user calls for an op, or failing that the op's name."""
    gloss = node.config.gloss
    return gloss if gloss.isidentifier() else node.op.lower()


def _operator(node: Node) -> _Form | None:
    """The node as an operator of the formula language, if it is one."""
    symbol, inputs = node.config.symbol, node.inputs
    if is_bool(node.dtype) and symbol in _KINDS_ON_TRUTHS:
        return _Form(_KINDS_ON_TRUTHS[symbol], None, inputs)
    if is_bool(node.dtype) and symbol == "^":
        return _Form("compare", ("!=",), inputs)
    if "comparison" in node.config.traits and symbol:
        return _Form("compare", (symbol,), inputs)
    if node.op in _KINDS or symbol == "**":
        return _Form(_KINDS.get(node.op, "^"), None, inputs)
    if node.op == "Square":
        return _Form("^", None, [*inputs, 2.0])
    return _Form("/", None, [1.0, *inputs]) if node.op == "Reciprocal" else None


def _scalar(value: object) -> float | None:
    """The one real number that a value is, or that fills it."""
    if isinstance(value, Literal):
        value = value.value
    if not isinstance(value, Tensor | np.ndarray | np.generic | int | float):
        return None
    if isinstance(value, Tensor) and value.traced_by is not None:
        return None
    array = np.asarray(value)
    if not array.size or is_complex(array.dtype) or np.unique(array).size > 1:
        return None
    return float(array.flat[0])


def _no_formula(node: Node, why: str) -> FormulaError:
    source = node.origin.source
    return FormulaError(
        f"This graph has no formula: {node.label} {why}.",
        suggestion=f"It comes from {source}" if source else "",
    )
