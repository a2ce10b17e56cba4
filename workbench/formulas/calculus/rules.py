"""What the registry says about one operator or function: what it is made of, and its gradient.

Both are found by tracing, so they are what runs, for a user's op too. They come as statements in
the arguments `a`, `b`, `c` and so on.
"""

import functools
from collections.abc import Sequence

from workbench.core import dtypes, registry, tree
from workbench.core.dispatch import apply
from workbench.core.formula_error import FormulaError
from workbench.core.graph import Graph, Node
from workbench.core.interpreter import InputSpec, make_graph
from workbench.core.tensor import Tensor
from workbench.formulas.calculus import textbook
from workbench.formulas.parse.parser import parse
from workbench.formulas.render.from_graph import TermBuilder
from workbench.formulas.syntax import Statement, postorder
from workbench.formulas.vocabulary import OPERATORS, FunctionSpec, users_names, vocabulary
from workbench.transforms.autodiff import grad

Statements = Sequence[Statement]
_BUILT_IN = dict(registry.gradient_table)


def argument_names(count: int) -> list[str]:
    return ["abc"[i] if i < 3 else f"c{i}" for i in range(count)]


def function_named(name: str) -> FunctionSpec:
    """A function of the vocabulary, or an operator as one."""
    if name in OPERATORS:
        return FunctionSpec(name, 0, "", (), functools.partial(apply, OPERATORS[name]))
    return vocabulary()[name]


class _PrimitiveWriter(TermBuilder):
    def composite(self, node: Node) -> None:
        return None


class FunctionRules:
    """For one function. `numbers` has each argument that it takes as a plain number, else None."""

    def __init__(self, name: str, numbers: tuple[float | None, ...]) -> None:
        self._function, self._numbers = function_named(name), numbers
        self._partials: dict[int, Statements] = {}
        self._specs = [
            InputSpec(name, (), dtypes.BOOL if i < self._function.conditions else dtypes.FLOAT64)
            for i, name in enumerate(argument_names(len(numbers)))
        ]

    def _call(self, *inputs: Tensor) -> Tensor:
        given = (x if n is None else n for x, n in zip(inputs, self._numbers, strict=True))
        return self._function.build(*given)

    @functools.cached_property
    def _graph(self) -> Graph:
        return make_graph(self._call, self._specs, "cpu")

    @functools.cached_property
    def is_built_in(self) -> bool:
        """Whether no user has given it, or an op that it is made of, a gradient."""
        ops = (node.op for node in self._graph.nodes if not node.is_leaf)
        same = all(registry.gradient_table.get(op) is _BUILT_IN.get(op) for op in ops)
        return same and self._function.name not in users_names()

    def differentiable_arguments(self) -> range:
        is_float = dtypes.is_float(self._graph.outputs[0].dtype)
        return range(self._function.conditions, len(self._numbers) if is_float else 0)

    @functools.cached_property
    def definition(self) -> Statements | None:
        """The function in primitive ops, unless it is one or has a derivative of its own."""
        if self._textbook or sum(not node.is_leaf for node in self._graph.nodes) < 2:
            return None
        return _written(self._graph)

    @functools.cached_property
    def _textbook(self) -> list[Statements | None]:
        row = textbook.DERIVATIVES.get(self._function.name, ())
        if len(row) != len(self._numbers) or not self.is_built_in:
            return []
        try:
            forms: list[Statements | None] = [
                parse(text).statements if text else None for text in row
            ]
        except FormulaError:  # a user's op has the name of a function in it
            return []
        lines = (line for form in forms for line in form or ())
        called = {term.value for line in lines for term in postorder(line.value)}
        return forms if called.isdisjoint(users_names()) else []

    def partial(self, index: int) -> Statements:
        """The derivative in one argument."""
        if index not in self._partials:
            known = self._textbook[index] if self._textbook else None
            self._partials[index] = known or self._traced(index)
        return self._partials[index]

    def _traced(self, index: int) -> Statements:
        def slope(*inputs: Tensor) -> Tensor:
            return grad(lambda x: self._call(*tree.replaced(inputs, [index], [x])))(inputs[index])

        name, inputs = self._function.name, self._function.inputs
        which = f" in its argument {inputs[index]}" if 1 < len(inputs) > index else ""
        cause = f"The derivative of {name}{which} has no formula."
        if not all(node.is_leaf or node.config.elementwise for node in self._graph.nodes):
            raise FormulaError(cause, suggestion=f"{name} mixes the elements of its argument.")
        try:
            return _written(make_graph(slope, self._specs, "cpu"))
        except FormulaError:
            advice = "Its gradient is not written in elementwise ops. wb.derivative gives values."
            raise FormulaError(cause, suggestion=advice) from None
        except Exception as error:  # there is no gradient config, or the user's one failed
            raise FormulaError(cause, suggestion=str(error).partition("\n")[0]) from error


def _written(graph: Graph) -> Statements:
    names = {node: node.attrs["name"] for node in graph.inputs}
    return _PrimitiveWriter(names).statements(graph.outputs[0])[0]


@functools.lru_cache(maxsize=512)
def _rules(name: str, numbers: tuple[float | None, ...], epoch: int) -> FunctionRules:
    return FunctionRules(name, numbers)


def rules_for(name: str, numbers: Sequence[float | None]) -> FunctionRules:
    """The rules as the registry stands. `numbers` has each argument's value, if it is a number."""
    takes_number = function_named(name).takes_number
    kept = tuple(n if takes_number and i == 1 else None for i, n in enumerate(numbers))
    return _rules(name, kept, registry.epoch())
