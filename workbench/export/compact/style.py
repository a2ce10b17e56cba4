"""From a graph of numbers to compact statements: terms, then vectors, then text."""

from collections.abc import Sequence

from workbench.backend.glsl import library
from workbench.backend.glsl.backend import has_users_kernel
from workbench.backend.glsl.codegen.naming import Namer
from workbench.backend.glsl.values import TYPE_NAMES, Given, Mapped
from workbench.core.errors import DTypeError
from workbench.core.graph import Graph, Node
from workbench.core.interpreter import interpret
from workbench.core.registry import kernel_func
from workbench.export.compact.builtins import Builtins, tested_for_nan
from workbench.export.compact.expressions import GlslTerm, Terms
from workbench.export.compact.library import in_builtins
from workbench.export.compact.printing import printed
from workbench.export.compact.vectors import with_vectors
from workbench.export.conversions import with_explicit_conversions
from workbench.export.signature import Component
from workbench.export.statements import INDENT, Block, CodeLine, ExportStyle


class CompactStyle(ExportStyle):
    def __init__(self, namer: Namer, prefix: str, is_from_glsl: bool) -> None:
        super().__init__(namer)
        self._prefix, self._is_from_glsl = prefix, is_from_glsl
        self._functions: dict[tuple[str, str], str] = {}
        self._helpers: list[CodeLine] = []

    def helpers(self) -> list[CodeLine]:
        return self._helpers

    def block(self, graph: Graph, inputs: Sequence[Component], groups: Sequence[int]) -> Block:
        terms = Terms()
        builtins = Builtins(terms, self._is_from_glsl)
        tested = set() if self._is_from_glsl else tested_for_nan(graph)
        given = {}
        for node, x in zip(graph.inputs, inputs, strict=True):
            given[node] = _read(terms, x, TYPE_NAMES[node.dtype])
            if x.is_variable:
                builtins.variables.add(given[node])

        def rule(node: Node, operands: list[GlslTerm]) -> GlslTerm:
            if (scalar := TYPE_NAMES.get(node.dtype)) is None:
                raise DTypeError(
                    f"GLSL has no {node.dtype}, which {node.label} needs; cast to float32."
                )
            if node.is_leaf:
                return terms.number(node.attrs["value"].item(), scalar)
            terms.is_backward = node.origin.forward is not None
            term = None if has_users_kernel(node.op) else builtins.term(node, scalar, operands)
            term = term or terms.make(self._kernel(node), *operands, scalar=scalar)
            if node in tested:
                term = builtins.nan_outside_domain(node, operands[0], term)
            if term.inputs and term not in operands:
                term.nodes.append(node)
            return term

        values = interpret(graph.nodes, rule, given)
        waiting = (values[y] for y in graph.outputs)
        lanes = [tuple(next(waiting) for _ in range(size)) for size in groups]
        return printed(with_vectors(terms, lanes), self.namer)

    def _kernel(self, node: Node) -> str:
        """The name of a function that runs the node's kernel."""
        operands = [Given("", (), x.dtype, uniform=False) for x in node.inputs]
        value = kernel_func(node.op, "glsl")(*operands, **node.attrs)
        if not isinstance(value, Mapped) or value.inputs != tuple(operands):
            raise ValueError(
                f"Only elementwise functions of numbers fit here, but this has {node.label}."
            )
        snippet = value.snippet
        if has_users_kernel(node.op):
            snippet = with_explicit_conversions(value, node.op)
        body = library.without_comments(in_builtins(snippet)).strip()
        pairs = zip(operands, value.names, strict=True)
        parameters = ", ".join(f"{x.type} {name}" for x, name in pairs)
        called = in_builtins(f"wb_{node.op.lower()}(").removesuffix("(")
        if body == f"return {called}({', '.join(value.names)});":
            return called
        if (body, parameters) not in self._functions:
            name = self.namer.name(f"{self._prefix}op_{node.op}")
            self._functions[body, parameters] = name
            lines = [INDENT + line for line in body.splitlines() if line.strip()]
            whole = [f"{value.type} {name}({parameters}) {{", *lines, "}"]
            self._helpers += [*(CodeLine(line, (node,)) for line in whole), CodeLine("")]
        return self._functions[body, parameters]


def _read(terms: Terms, x: Component, scalar: str) -> GlslTerm:
    """A component of a vector of floats is read from that vector, which ops can take whole."""
    if x.size == 1 or scalar != "float":
        return terms.name(x.text, scalar)
    return terms.swizzle(terms.name(x.name, scalar, x.size), (x.axis,))
