"""The three functions of an export: the value, the gradient, and the two together."""

import re
from collections.abc import Sequence

from workbench.backend.glsl.backend import has_users_kernel
from workbench.backend.glsl.codegen.naming import Namer
from workbench.backend.glsl.syntax.types import VOID, ArrayType, BasicType, GlslType
from workbench.backend.glsl.values import TYPE_NAMES
from workbench.core.graph import Graph
from workbench.export.accurate import AccurateStyle
from workbench.export.compact.style import CompactStyle
from workbench.export.derivatives import with_jacobian
from workbench.export.signature import Argument, Component, Signature, derivative_type, structs
from workbench.export.statements import INDENT, Block, CodeLine, ExportStyle, statements

_SHADERTOY_NAMES = re.compile(r"main(Image|Sound|VR|Cubemap)|i[A-Z]\w*|webgl_.*")
_SHORT_GRADIENT = 8  # lines; a longer compact one is not written twice


class Functions:
    """`name` and `arguments` are as they stand in the text."""

    def __init__(
        self, graph: Graph, signature: Signature, name: str, compact: bool, precise: bool
    ) -> None:
        self._graph, self._signature = graph, signature
        self._compact, self._precise = compact, precise
        self.result = signature.differentiated(len(graph.outputs))
        ops = dict.fromkeys(node.op for node in graph.all_nodes())
        self.users_kernels = [op for op in ops if has_users_kernel(op)]
        outside = [x.name for x in signature.arguments if x.role == "uniform"]
        outside += [struct.name for x in signature.arguments for struct in structs(x.type)]
        name = Namer(outside).name(name)
        self.name = f"my_{name}" if _SHADERTOY_NAMES.fullmatch(name) else name
        self._gradient, self._both = f"{self.name}_grad", f"{self.name}_value_and_grad"
        self._taken = [self.name, self._gradient, self._both, "returned", *outside]
        namer = Namer(self._taken)
        self.arguments = [
            x if x.role == "uniform" else x._replace(name=namer.name(x.name))
            for x in signature.arguments
        ]
        self._out = namer.name("grad")
        self._taken += [self._out, *(x.name for x in self.arguments)]

    def lines(self) -> list[CodeLine]:
        return [*self._value(), *self._gradients()]

    def _value(self) -> list[CodeLine]:
        """It alone has the function's `out` arguments."""
        passed = [x for x in self.arguments if x.role != "uniform"]
        written = [pair for x in passed if x.direction != "in" for pair in x.operands]
        style = self._style(self.name)
        kind = self._signature.returns or self.result
        groups = [] if kind is VOID else _columns(self.result)
        lines, values = self._body(style, self._graph, [*groups, *[1] * len(written)])
        values[: len(groups)] = [_joined(kind, values[: len(groups)])] if groups else []
        if any(x.direction == "inout" for x in passed):  # read before any of them is written
            kinds = [str(kind)] if groups else []
            kinds += [TYPE_NAMES[y.dtype] for y in self._graph.outputs[kind.size :]]
            names = [style.namer.numbered("t") for _ in values]
            lines += map(style.declared, kinds, names, values)
            values = [*map(CodeLine, names)]
        result = values.pop(0) if groups else None
        for (place, scalar), value in zip(written, values, strict=True):
            text = f"uint({value.text})" if scalar == "uint" else value.text
            lines.append(value._replace(text=f"{INDENT}{place.text} = {text};"))
        declared = [f"{x.direction} {x.type} {x.name}".removeprefix("in ") for x in passed]
        return [*style.helpers(), *_function(kind, self.name, declared, lines, result)]

    def _gradients(self) -> list[CodeLine]:
        rows, columns = self.result.size, self._signature.variables
        both = with_jacobian(self._graph.with_outputs(self._graph.outputs[:rows]), columns)
        ops = (node.op for node in both.all_nodes() if has_users_kernel(node.op))
        self.users_kernels = list(dict.fromkeys([*self.users_kernels, *ops]))
        kind, out = derivative_type(self.result, columns), self._out
        own = _columns(self.result)
        groups = own * columns if rows > 1 else [columns]
        passed = [x for x in self.arguments if x.role != "uniform" and x.direction != "out"]
        declared = [f"{x.type} {x.name}" for x in passed]

        style = self._style(self._both)
        lines, parts = self._body(style, both, [*own, *groups])
        value, gradient = _joined(self.result, parts[: len(own)]), _joined(kind, parts[len(own) :])
        lines.append(gradient._replace(text=f"{INDENT}{out} = {gradient.text};"))
        together = style.helpers() + _function(
            self.result, self._both, [*declared, f"out {kind} {out}"], lines, value
        )
        if self._compact and len(lines) > _SHORT_GRADIENT:
            call = f"{self._both}({', '.join([*(x.name for x in passed), out])});"
            lines = [CodeLine(f"{INDENT}{kind} {out};"), CodeLine(INDENT + call)]
            return together + _function(kind, self._gradient, declared, lines, CodeLine(out))
        style = self._style(self._gradient)
        lines, parts = self._body(style, both.with_outputs(both.outputs[rows:]), groups)
        alone = _function(kind, self._gradient, declared, lines, _joined(kind, parts))
        return style.helpers() + alone + together

    def _style(self, function: str) -> ExportStyle:
        namer, prefix = Namer(self._taken), f"{function}_"
        if self._compact:
            return CompactStyle(namer, prefix, self._signature.is_from_glsl)
        return AccurateStyle(namer, prefix, self._precise)

    def _body(self, style: ExportStyle, graph: Graph, groups: Sequence[int]) -> Block:
        return statements(style, graph, _operands(self.arguments), groups)


def _operands(arguments: Sequence[Argument]) -> list[Component]:
    """A graph keeps a uint's bits in an int."""
    given = (pair for x in arguments if x.direction != "out" for pair in x.operands)
    return [Component(f"int({x.text})") if kind == "uint" else x for x, kind in given]


def _columns(of: BasicType) -> list[int]:
    return [of.rows] * of.columns


def _joined(kind: GlslType, parts: Sequence[CodeLine]) -> CodeLine:
    """A value from its columns."""
    if isinstance(kind, ArrayType):
        each = len(parts) // kind.length
        parts = [_joined(kind.element, parts[n : n + each]) for n in range(0, len(parts), each)]
    text = ", ".join(part.text for part in parts)
    nodes = tuple(node for part in parts for node in part.nodes)
    return CodeLine(text if len(parts) == 1 else f"{kind}({text})", nodes)


def _function(
    kind: GlslType,
    name: str,
    declared: Sequence[str],
    lines: Sequence[CodeLine],
    result: CodeLine | None,
) -> list[CodeLine]:
    return [
        CodeLine(f"{kind} {name}({', '.join(declared)}) {{"),
        *lines,
        *([result._replace(text=f"{INDENT}return {result.text};")] if result else []),
        CodeLine("}"),
        CodeLine(""),
    ]
