"""The default style: a line for each op, which runs the same kernel as the `glsl` backend."""

from collections.abc import Sequence

from workbench.backend.glsl import library
from workbench.backend.glsl.backend import has_users_kernel
from workbench.backend.glsl.codegen.body import Writer
from workbench.backend.glsl.codegen.lowering import lower
from workbench.backend.glsl.codegen.naming import Namer
from workbench.backend.glsl.values import Given, Mapped, Pass, Value
from workbench.core.graph import Graph
from workbench.export.conversions import with_explicit_conversions
from workbench.export.signature import Component, float_type
from workbench.export.statements import Block, CodeLine, ExportStyle


class AccurateStyle(ExportStyle):
    def __init__(self, namer: Namer, prefix: str, precise: bool) -> None:
        super().__init__(namer)
        self._precise = precise
        self._writer = Writer(
            namer, lambda _: True, hides_numbers=False, precise=precise, prefix=prefix
        )

    def helpers(self) -> list[CodeLine]:
        return [_line(line.text, line.value) for line in self._writer.snippets]

    def declared(self, kind: str, name: str, value: CodeLine) -> CodeLine:
        qualifier = "precise " if self._precise and kind == "float" else ""
        return super().declared(qualifier + kind, name, value)

    def block(self, graph: Graph, inputs: Sequence[Component], groups: Sequence[int]) -> Block:
        lowered = lower(graph, ())
        given = {lowered.values[x]: each.text for x, each in zip(graph.inputs, inputs, strict=True)}
        for value in lowered.order:
            if isinstance(value, Pass | Given) and value not in given:
                what = value.node.label if isinstance(value, Pass) and value.node else "an array"
                raise ValueError(
                    f"Only elementwise functions of numbers fit here, but this has {what}."
                )
            op = value.node.op if value.node else ""
            if isinstance(value, Mapped) and not self._precise and has_users_kernel(op):
                value.snippet = with_explicit_conversions(value, op)
        lines, names = self._writer.block(lowered.outputs, (), given.get)
        waiting = iter(names)
        results = []
        for size in groups:
            parts = ", ".join(next(waiting) for _ in range(size))
            results.append(CodeLine(parts if size == 1 else f"{float_type(size)}({parts})"))
        return Block([_line(line.text, line.value) for line in lines], results)


def _line(text: str, value: Value | None) -> CodeLine:
    return CodeLine(text, (value.node,) if value is not None and value.node else ())


def math_library(callers: str, precise: bool) -> dict[str, str]:
    definitions = library.definitions_for(callers)
    return {
        name: text if precise else library.without_precise(text)
        for name, text in definitions.items()
    }
