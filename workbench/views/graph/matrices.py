"""A graph's Jacobian or Hessian at a point, and how many passes each mode takes to fill it."""

import math
from collections.abc import Sequence
from functools import cached_property
from html import escape

import numpy as np

from workbench.core import tree
from workbench.core.devices import Array
from workbench.core.dtypes import is_float
from workbench.core.graph import Graph, Node
from workbench.core.interpreter import call_graph, input_specs, make_graph
from workbench.core.tensor import Tensor, TensorLike
from workbench.transforms.jacobians import hessian, jacobian
from workbench.views.graph.equations import math_html, name, number_text, partial
from workbench.views.graph.stepping import note

_LONGEST_SIDE = 8


def _size(nodes: Sequence[Node]) -> int:
    return sum(math.prod(node.shape) for node in nodes if is_float(node.dtype))


def pass_counts(graph: Graph) -> str:
    """What all the first derivatives cost in each mode."""
    inputs = [x for x in graph.inputs if is_float(x.dtype)]
    forward, reverse = _size(inputs), _size(graph.outputs)
    if not (forward and reverse):
        return ""
    if forward == reverse == 1:
        return "The derivative takes 1 pass in forward mode, or 1 in reverse mode."

    def each(nodes: Sequence[Node], noun: str) -> str:
        return f"one for each {noun}{' element' if any(node.shape for node in nodes) else ''}"

    names = f": {', '.join(x.attrs['name'] for x in inputs)}" if len(inputs) <= 4 else ""
    return (
        f"All the derivatives take {forward:,} pass{'es' if forward > 1 else ''} in forward mode "
        f"({each(inputs, 'input')}{names}), or {reverse:,} in reverse mode "
        f"({each(graph.outputs, 'result')})."
    )


class DerivativeMatrix:
    """The Jacobian of several results, or the Hessian of one result of several variables.

    `name` is empty if the graph has neither, or if it is too large to read.
    """

    def __init__(self, graph: Graph, variables: Sequence[Node], output_name: str) -> None:
        self._graph, self._output_name = graph, output_name
        self._variables = [x for x in variables if is_float(x.dtype)]
        rows, columns = _size(graph.outputs), _size(variables)
        fits = min(rows, columns) > 0 and max(rows, columns) <= _LONGEST_SIDE
        is_real = all(is_float(y.dtype) for y in graph.outputs)
        self.name = ""
        if fits and is_real and max(rows, columns) > 1:
            self.name = "Jacobian" if rows > 1 else "Hessian"

    @cached_property
    def _traced(self) -> Graph:
        graph = self._graph
        transform = jacobian if self.name == "Jacobian" else hessian
        argnums = tuple(map(graph.inputs.index, self._variables))

        def blocks(*inputs: Tensor) -> list[Tensor]:
            return tree.flatten(transform(lambda *xs: call_graph(graph, xs), argnums)(*inputs))[0]

        return make_graph(blocks, input_specs(graph), graph.device)

    @property
    def _rows(self) -> Sequence[Node]:
        return self._graph.outputs if self.name == "Jacobian" else self._variables

    def values(self, args: Sequence[TensorLike], device: str) -> Array:
        tensors = self._traced.evaluate(*args, device=device)
        blocks = (tensors[block].numpy() for block in self._traced.outputs)
        return np.block(
            [
                [next(blocks).reshape(_size([y]), _size([x])) for x in self._variables]
                for y in self._rows
            ]
        )

    def html(self, args: Sequence[TensorLike], device: str) -> str:
        """A table, in which each cell is its column's derivative of its row's heading."""
        try:
            values = self.values(args, device)
        except Exception as error:  # a rule may be missing, or have no derivative of its own
            return note(f"There is no {self.name}. {error}")
        is_hessian = self.name == "Hessian"
        columns = [math_html(partial("", x)) for x in self._elements(self._variables)]
        labels = [
            math_html(partial(self._output_name, row) if is_hessian else name(row))
            for row in self._elements(self._rows)
        ]
        head = "".join(f'<th scope="col">{column}</th>' for column in columns)
        body = "".join(
            f'<tr><th scope="row">{label}</th>'
            f"{''.join(f'<td>{number_text(cell + 0)}</td>' for cell in row)}</tr>"
            for label, row in zip(labels, values.tolist(), strict=True)
        )
        return (
            f'<table class="wb-matrix" aria-label="{self.name}"><thead><tr>'
            f"<th>{escape(self.name)}</th>{head}</tr></thead><tbody>{body}</tbody></table>"
        )

    def _elements(self, nodes: Sequence[Node]) -> list[str]:
        names = self._graph.names
        return [
            f"{names[node]}{list(index) if index else ''}"
            for node in nodes
            for index in np.ndindex(node.shape)
        ]
