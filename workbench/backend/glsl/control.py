"""Loops and branches. Kernels do all the arithmetic; the host hands them rows and reads tests."""

from collections.abc import Callable, Container, Sequence
from typing import Any

from workbench.backend.glsl.codegen.segments import split
from workbench.core.control import Executor
from workbench.core.devices import Program
from workbench.core.graph import Graph, Node
from workbench.core.results import RESULT


def host_loop(executor: Executor, nodes: Sequence[Node]) -> Program:
    """A program for these results of one call of an op that holds graphs."""

    def call(inputs: Sequence[Any]) -> list[Any]:
        results = executor.run(nodes[0].op, inputs, nodes[0].attrs)
        return [results[node.attrs[RESULT]] for node in nodes]

    return call


def compile_in_segments(
    graph: Graph,
    compile_plain: Callable[[Graph], Program],
    compile_call: Callable[[Sequence[Node]], Program],
    apart: Container[Node] | None = None,
) -> Program:
    segments = split(graph, apart)
    last_reader = {x: n for n, segment in enumerate(segments) for x in segment.sources}
    steps = [
        (
            segment,
            compile_call(segment.results)
            if segment.graph is None
            else compile_plain(segment.graph),
            {x for x in segment.sources if last_reader[x] == n},
        )
        for n, segment in enumerate(segments)
    ]

    def program(inputs: Sequence[Any]) -> Sequence[Any]:
        values = dict(zip(graph.inputs, inputs, strict=True))
        for segment, run, finished in steps:
            results = run([values[x] for x in segment.sources])
            for x in finished:
                del values[x]
            values.update(zip(segment.results, results, strict=True))
        return results

    return program
