"""A function as a graph of named kernels. Everything that the user sees is a view of one."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import count
from operator import attrgetter
from typing import Any, TypeVar

from workbench.core import hooks, tree
from workbench.core.convert import as_tensor, device_of, move
from workbench.core.devices import Array
from workbench.core.dtypes import DType, is_float, is_inexact
from workbench.core.errors import ShapeError
from workbench.core.origin import Origin, current, restored
from workbench.core.registry import OpConfig, get_op, title_of
from workbench.core.results import RESULT, call_attrs
from workbench.core.shapes import Shape
from workbench.core.tensor import Literal, Tensor, TensorLike
from workbench.core.tracing import run, run_several

INPUT = "Input"  # attrs: name
CONSTANT = "Constant"  # attrs: value, a Tensor
_NO_ORIGIN = Origin()
_LEAF = OpConfig("Leaf", (), infer=lambda value: (value.shape, value.dtype))


class Node:
    """One op applied to earlier nodes. Nodes are immutable and compare by identity.

    A node is always one array: an op with several results has a node for each.
    """

    __slots__ = ("attrs", "dtype", "inputs", "op", "origin", "shape")

    def __init__(
        self,
        op: str,
        inputs: tuple[Node, ...],
        attrs: Mapping[str, Any],
        shape: Shape,
        dtype: DType,
        origin: Origin = _NO_ORIGIN,
    ) -> None:
        self.op = op
        self.inputs = inputs
        self.attrs = attrs
        self.shape = shape
        self.dtype = dtype
        self.origin = origin

    def replace(self, **fields: Any) -> Node:
        """A new node that differs in these fields."""
        merged = {name: getattr(self, name) for name in self.__slots__} | fields
        merged["inputs"] = tuple(merged["inputs"])
        return Node(**merged)

    @property
    def is_leaf(self) -> bool:
        return self.op in (INPUT, CONSTANT)

    @property
    def config(self) -> OpConfig:
        """The op's declaration. A leaf has one with no traits, which is not elementwise."""
        return _LEAF if self.is_leaf else get_op(self.op)

    @property
    def passes_gradient(self) -> bool:
        return is_inexact(self.dtype) and "stops_gradient" not in self.config.traits

    @property
    def result(self) -> int | None:
        """Which of its op's results it is, if that has several; otherwise None."""
        return self.attrs[RESULT] if RESULT in self.attrs and self.config.results else None

    @property
    def call(self) -> Hashable:
        """Equal for the nodes that are results of one call."""
        return self.op, self.inputs, attrs_key(call_attrs(self.attrs))

    @property
    def holds_graphs(self) -> bool:
        return RESULT in self.attrs and "holds_graphs" in self.config.traits

    @property
    def graphs(self) -> dict[str, Graph]:
        """The graphs that it holds, by name. Of branches made on demand, only the first."""
        if not self.holds_graphs:
            return {}
        held = {name: value for name, value in self.attrs.items() if isinstance(value, Graph)}
        branches = distinct_branches(self.attrs.get("branches", ()))
        names = ["false", "true"] if len(branches) == 2 else map("branch{}".format, count())
        return held | dict(zip(names, branches, strict=False))

    @property
    def plain_attrs(self) -> dict[str, Any]:
        """Its attributes, without those that are graphs."""
        held = {"branches", *self.graphs} if self.holds_graphs else ()
        return {name: value for name, value in self.attrs.items() if name not in held}

    @property
    def literal(self) -> Any:
        """The unrounded Python number, if this is a scalar constant; otherwise None."""
        value = self.attrs["value"] if self.op == CONSTANT else None
        return value.value if isinstance(value, Literal) else None

    @property
    def label(self) -> str:
        """The op's title, with the name of the composite that it is part of."""
        composite, title = self.origin.composite, title_of(self.op)
        return (
            title
            if composite is None or composite.name == self.op
            else f"{title} in {composite.title}"
        )

    @property
    def derived_from(self) -> tuple[str, Node] | None:
        """In a derivative: "back through" or "tangent of", and the op whose rule made it."""
        node = self.origin.forward
        if node is None:
            return None
        if not self.origin.tangent:
            return "back through", node
        # Forward mode goes back through a backward pass, which is nothing that the user wrote.
        while node.origin.tangent and node.origin.forward is not None:
            node = node.origin.forward
        return "tangent of", node

    def __repr__(self) -> str:
        return f"<{self.op} {self.dtype}{list(self.shape)}>"


N = TypeVar("N")


def ancestors(
    roots: Iterable[N],
    known: Container[N] = (),
    inputs: Callable[[N], Sequence[N]] = attrgetter("inputs"),
) -> list[N]:
    """The roots and all that they need, inputs first, stopping at the known nodes."""
    order: list[N] = []
    seen: set[N] = set()
    stack: list[tuple[Any, Iterator[N]]] = [(None, iter(roots))]
    while stack:
        node, waiting = stack[-1]
        for parent in waiting:
            if parent not in seen and parent not in known:
                seen.add(parent)
                stack.append((parent, iter(inputs(parent))))
                break
        else:
            stack.pop()
            order.append(node)
    return order[:-1]  # the last stands for the roots themselves


def _needed(order: list[Node], live: set[Node]) -> list[Node]:
    for node in reversed(order):
        if node in live:
            live.update(node.inputs)
    return [node for node in order if node in live]


def descendants(
    nodes: Iterable[Node], roots: Iterable[Node], through: Callable[[Node], bool] = lambda _: True
) -> set[Node]:
    """The roots, and the nodes that depend on them by way of those that `through` accepts."""
    found = set(roots)
    for node in nodes:
        if not found.isdisjoint(node.inputs) and through(node):
            found.add(node)
    return found


def constant(value: Tensor) -> Node:
    return Node(CONSTANT, (), {"value": value}, value.shape, value.dtype)


def attrs_key(attrs: Mapping[str, Any]) -> str:
    """Equal for equal attributes. By spelling, since 0.0 == -0.0 and 1 == True."""
    return (
        repr([(name, _spelling(value)) for name, value in sorted(attrs.items())]) if attrs else ""
    )


def _spelling(value: Any) -> Any:
    if isinstance(value, Graph):
        return value.digest
    if isinstance(value, Branches):
        return len(value), value[0].digest
    # An array's repr leaves elements and digits out.
    if hasattr(value, "__array__"):
        array = value.__array__()
        return array.dtype, array.shape, array.tobytes()
    return [_spelling(item) for item in value] if isinstance(value, list | tuple) else value


def evaluate_node(node: Node, inputs: Sequence[Tensor], device: str) -> Tensor:
    """Run one node that is not an input, on tensors of the shapes and dtypes that it expects."""
    if node.op == CONSTANT:
        return move(node.attrs["value"], device)
    return run(get_op(node.op), inputs, node.attrs, node.shape, node.dtype, device)


def evaluate_results(node: Node, inputs: Sequence[Tensor], device: str) -> list[Tensor]:
    """All the results of the call that this node is one of."""
    return run_several(get_op(node.op), inputs, call_attrs(node.attrs), device)


class Graph:
    """What `wb.trace` returns: `inputs`, `outputs`, and the `nodes` between them, in order.

    >>> print(wb.trace(lambda x: wb.sin(x) * 2, 1.0))
    x = Input            float32[]
    t0 = Sin(x)          float32[]
    t1 = Multiply(t0, 2) float32[]
    return t1
    """

    def __init__(
        self,
        inputs: Sequence[Node],
        outputs: Sequence[Node],
        structure: tree.Structure | None = None,
        *,
        device: str = "cpu",
        reads_values: bool = False,
        order: Iterable[Node] | None = None,
        decisions: Mapping[Node, Array] | None = None,
    ) -> None:
        self.inputs = tuple(inputs)
        self.outputs = tuple(outputs)
        # How the function nested its results.
        self.structure = structure or tree.flatten(self.outputs)[1]
        self.device = device
        # What Python's `if` and `while` saw. Inputs that change any of it need a new trace.
        self.decisions = decisions or {}
        self.reads_values = reads_values or bool(decisions)
        ends = [*self.inputs, *self.outputs]
        needed = ancestors(ends) if order is None else _needed(list(order), set(ends))
        self.nodes = tuple(needed)

    def with_outputs(self, outputs: Sequence[Node]) -> Graph:
        """The part of this graph that computes these nodes."""
        return Graph(
            self.inputs,
            outputs,
            device=self.device,
            reads_values=self.reads_values,
            decisions=self.decisions,
            order=self.nodes,
        )

    def on(self, device: str) -> Graph:
        """The same nodes, as a graph for another backend."""
        return Graph(
            self.inputs,
            self.outputs,
            self.structure,
            device=device,
            reads_values=self.reads_values,
            decisions=self.decisions,
            order=self.nodes,
        )

    def signature(self) -> Hashable:
        """Equal for two graphs of the same ops, wiring and constants, whatever their origins."""
        index = {node: position for position, node in enumerate(self.nodes)}

        def row(node: Node) -> Hashable:
            attrs = attrs_key(node.attrs) if node.literal is None else repr(node.literal)
            return node.op, attrs, node.shape, node.dtype, *map(index.get, node.inputs)

        return tuple(map(row, self.nodes)), tuple(map(index.get, self.outputs))

    @cached_property
    def digest(self) -> str:
        """The signature in short, with the order of the inputs: what a held graph is known by."""
        position = {node: n for n, node in enumerate(self.nodes)}
        conventions = [node.origin.convention for node in self.nodes]
        described = repr((self.signature(), [position[x] for x in self.inputs], conventions))
        return hashlib.sha256(described.encode()).hexdigest()

    def all_nodes(self) -> Iterator[Node]:
        """Its nodes, and those of every graph that they hold."""
        yield from self.nodes
        for graph in dict.fromkeys(g for node in self.nodes for g in node.graphs.values()):
            yield from graph.all_nodes()

    def evaluate(
        self,
        *args: TensorLike,
        device: str | None = None,
        run_node: Callable[[Node, Sequence[Tensor], str], Tensor] = evaluate_node,
    ) -> dict[Node, Tensor]:
        """Every node's value, computed op by op from one argument for each input."""
        from workbench.core.interpreter import interpret  # it imports this module

        device = device or device_of(args)
        values = {}
        if len(args) != len(self.inputs):
            names = ", ".join(node.attrs["name"] for node in self.inputs)
            raise TypeError(f"The graph's inputs are ({names}), but it was given {len(args)}.")
        for node, arg in zip(self.inputs, args, strict=True):
            tensor = move(as_tensor(arg, device), device)
            if tensor.shape != node.shape:
                name = node.attrs["name"]
                raise ShapeError(f"{name} was traced with shape {node.shape}, not {tensor.shape}.")
            values[node] = tensor.astype(node.dtype)
        several = partial(evaluate_results, device=device) if run_node is evaluate_node else None
        return interpret(self.nodes, lambda node, xs: run_node(node, xs, device), values, several)

    @cached_property
    def names(self) -> dict[Node, str]:
        """Inputs by their own names, numbers as they are, t0... forward and d0... backward."""
        taken = {node.attrs["name"] for node in self.inputs}
        counts = {"c": 0, "t": 0, "d": 0}
        names = {}
        for node in self.nodes:
            if node.op == INPUT:
                names[node] = node.attrs["name"]
            elif node.literal is not None:
                names[node] = f"{node.literal:.7g}" if is_float(node.dtype) else str(node.literal)
            else:
                prefix = "c" if node.op == CONSTANT else "d" if node.origin.forward else "t"
                while (name := f"{prefix}{counts[prefix]}") in taken:
                    counts[prefix] += 1
                taken.add(name)
                names[node] = name
        return names

    def _call_text(self, node: Node) -> str:
        if node.is_leaf:
            return f"{self.names[node]} = {node.op}"
        arguments = [self.names[parent] for parent in node.inputs]
        arguments += [f"{name}={value}" for name, value in node.plain_attrs.items()]
        return f"{self.names[node]} = {node.op}({', '.join(arguments)})"

    def listing(self) -> list[str]:
        """A line for each node that is not a number, and one for the outputs.

        Held graphs are indented under the first node that holds them.
        """
        shown: set[Graph] = set()
        calls = {node: self._call_text(node) for node in self.nodes if node.literal is None}
        width = min(max(map(len, calls.values()), default=0), 48)
        lines = []
        for node, call in calls.items():
            composite, derived = node.origin.composite, node.derived_from
            notes = [f"{derived[0]} {title_of(derived[1].op)}"] if derived else []
            if (gloss := node.config.gloss) and not (composite and composite.gloss == gloss):
                if symbol := node.config.symbol:  # on its own operands, as `a` may be an input
                    *left, right = (self.names[x] for x in node.inputs)
                    gloss = f"{left[0]} {symbol} {right}" if left else gloss[:-1] + right
                notes.insert(0, f"{gloss}," if notes or composite else gloss)
            notes += [f"in {composite.title}"] if composite else []
            notes += [f"({node.origin.scope})"] if node.origin.scope else []
            comment = f"  # {' '.join(notes)}" if notes else ""
            lines.append(f"{call:<{width}} {node.dtype}{list(node.shape)}{comment}")
            for name, graph in node.graphs.items():
                if graph not in shown:
                    shown.add(graph)
                    lines += [f"  {name}:", *(f"    {line}" for line in graph.listing())]
        return [*lines, "return " + ", ".join(self.names[out] for out in self.outputs)]

    def __str__(self) -> str:
        return "\n".join(self.listing())

    __repr__ = __str__

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        return hooks.mimebundle(self)


class Branches(Sequence[Graph]):
    """Branches of a Cond that differ only in the lengths of their scans, each made when it is read.

    Any later branch gives the same results as the one that is asked for.
    """

    def __init__(self, make: Callable[[int], Graph], length: int) -> None:
        self._make = make
        self._origin = current()
        self._made: list[Graph | None] = [None] * length

    def __len__(self) -> int:
        return len(self._made)

    def __getitem__(self, index: int) -> Graph:  # type: ignore[override]
        if (graph := self._made[index]) is None:
            with restored(self._origin):
                graph = self._made[index] = self._make(index % len(self))
        return graph


def distinct_branches(branches: Sequence[Graph]) -> Sequence[Graph]:
    """Enough of the branches to learn what any of them takes and gives."""
    return [branches[0]] if isinstance(branches, Branches) else branches


def map_branches(function: Callable[[Graph], Graph], branches: Sequence[Graph]) -> Sequence[Graph]:
    if isinstance(branches, Branches):
        return Branches(lambda index: function(branches[index]), len(branches))
    return tuple(map(function, branches))


def map_held(function: Callable[[Graph], Any], node: Node) -> Mapping[str, Any]:
    """The node's attributes, with this function applied to each graph among them."""
    if not node.holds_graphs:
        return node.attrs
    attrs = {name: function(x) if isinstance(x, Graph) else x for name, x in node.attrs.items()}
    if "branches" in attrs:
        attrs["branches"] = map_branches(function, attrs["branches"])
    return attrs
