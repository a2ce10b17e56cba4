"""The row of a comparison that the viewer's browser computes."""

import uuid
from collections.abc import Sequence
from typing import Any

import numpy as np

from workbench.analysis.compare.comparison import Comparison
from workbench.analysis.compare.scoring import Score
from workbench.core.devices import Array
from workbench.core.dtypes import FLOAT32
from workbench.core.graph import Graph
from workbench.export.webgl import point_shader
from workbench.views.plot.preview import point_graph

NAME = "webgl"


class WebglRow:
    """A `job` for the page, and once that has answered, its results and their score."""

    def __init__(self, graph: Graph, variables: int, order: int, arguments: Sequence[Any]) -> None:
        self.job: dict[str, Any] | None = None
        self.failure = self.renderer = ""
        self.results: list[Array] = []
        self.errors: list[Array] = []
        self.score: Score | None = None
        try:
            if not variables:
                raise ValueError("It runs functions of numbers, and not of example arrays.")
            if len(graph.outputs) > 1:
                raise ValueError("It runs functions with one result.")
            if graph.inputs[0].dtype != FLOAT32:
                raise ValueError("It has only float32.")
            whole = point_graph(graph, variables, order)
            shader = point_shader(whole.with_outputs(whole.outputs[-variables:]), variables)
        except Exception as error:  # a user's gradient config may raise anything
            self.failure = str(error)
            return
        self.job = {
            "id": uuid.uuid4().hex,
            "shader": shader,
            # As bits, like the results: JSON has no infinity and no NaN.
            "points": np.array(arguments[:variables], np.float32).view(np.uint32).tolist(),
            "parameters": [float(value) for value in arguments[variables:]],
        }

    def receive(self, c: Comparison, renderer: str, bits: list[list[int]]) -> None:
        results = np.array(bits, np.uint32).view(np.float32)
        if [y.shape for y in results] != [y.shape for y in c.graph.outputs]:
            raise ValueError(f"The page sent results of shape {results.shape}, which do not fit.")
        self.failure, self.renderer, self.results = "", renderer, list(results)
        if c.scored:
            self.score, self.errors = c.measure(self.results, like="glsl")
