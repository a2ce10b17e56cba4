"""Running a whole graph on NumPy."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from workbench.core.devices import Program
from workbench.core.graph import Graph


def compile_graph(graph: Graph) -> Program:
    def program(inputs: Sequence[Any]) -> list[Any]:
        values = graph.evaluate(*inputs, device="cpu")
        return [np.array(values[node].data) for node in graph.outputs]

    return program
