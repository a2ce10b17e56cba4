"""All that `compare` and `diagnose` find about a bench's function, as plain data."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from workbench.analysis.bound_graph import flat
from workbench.analysis.compare import tables
from workbench.analysis.compare.run import compare_graph
from workbench.analysis.compare.scoring import Score
from workbench.analysis.diagnose.diagnosis import Diagnosis
from workbench.analysis.diagnose.run import diagnose_graph
from workbench.analysis.report import Column, Table, number
from workbench.analysis.rewrites.wording import formula_graph
from workbench.backend.glsl.backend import has_users_kernel
from workbench.core import tree
from workbench.core.devices import Array, get_backend
from workbench.core.graph import Graph, Node
from workbench.core.interpreter import call_graph, input_specs, make_graph
from workbench.core.tensor import Tensor
from workbench.transforms.steps import backprop
from workbench.views.function import unstacked
from workbench.views.graph.lineage import Lineage
from workbench.views.plot.sampling import curve_graph
from workbench.views.reports.comparison import ErrorCurves, error_curves
from workbench.views.reports.webgl_row import NAME as WEBGL
from workbench.views.reports.webgl_row import WebglRow


class Culprit(NamedTuple):
    node: Node | None = None
    reason: str = ""
    rewrite: str = ""


def _each_result(graph: Graph, variables: int, order: int, shape: tuple[int]) -> Graph:
    """One derivative of every result, at many points."""
    parts = [curve_graph(graph.with_outputs([y]), variables, order, shape) for y in graph.outputs]
    first, *others = [part.with_outputs(part.outputs[-variables:]) for part in parts]
    if not others:
        return first

    def together(*inputs: Tensor) -> list[Tensor]:
        return [y for part in (first, *others) for y in call_graph(part, inputs)]

    return make_graph(together, input_specs(first), graph.device)


class BenchComparison:
    """One derivative of a function, run on every backend.

    With `variables`, the first arguments are rows of points for a graph of numbers. Without,
    the graph is run as it is.
    """

    def __init__(
        self,
        lineage: Lineage,
        variables: int,
        order: int,
        arguments: Sequence[Any],
        is_formula: bool,
        backends: Sequence[str] | None = None,
    ) -> None:
        self.lineage, self._variables, self._arguments = lineage, variables, arguments
        graph = lineage.graph

        def retrace(text: str) -> Graph:
            return self._compared(unstacked(formula_graph(graph, text)), order)

        self.comparison = compare_graph(
            self._compared(graph, order), arguments, backends, retrace if is_formula else None
        )
        self._diagnoses: dict[str, Diagnosis] = {}
        self.webgl = WebglRow(graph, variables, order, arguments)

    @property
    def page_scores(self) -> dict[str, Score]:
        """The score of the viewer's browser, once it has answered."""
        return {WEBGL: self.webgl.score} if self.webgl.score else {}

    def _compared(self, graph: Graph, order: int) -> Graph:
        if self._variables:
            return _each_result(graph, self._variables, order, (len(self._arguments[0]),))
        if order:
            both = backprop(graph)
            return both.graph.with_outputs(list(both.gradients.values()))
        return graph

    def _results(self, backend: str) -> list[Array]:
        if backend == WEBGL:
            return self.webgl.results
        return tree.flatten(self.comparison.outputs[backend])[0]

    def _first(self, backend: str) -> Array:
        """The results at the probe, or else the first element of the first result."""
        results = self._results(backend)[: None if self._variables else 1]
        return flat(np.ravel(result)[:1] for result in results)

    def backend_table(self) -> Table:
        """The comparison's scores, beside each backend's value at the probe."""
        c = self.comparison
        has_exact = "exact" not in c.failures and c.sample is None
        ran = [*c.backends, *([WEBGL] if self.webgl.results else [])]
        names, scores = [*ran, *(["exact"] if has_exact else [])], c.scored | self.page_scores
        rows: dict[str, dict[str, Any]] = {name: {"name": name} for name in names}
        for row in tables.score_table(c.graph, scores).rows:
            rows[row["name"]] = row
            if self._variables and (worst := scores[row["name"]].worst):
                row["point"] = self.point(worst.index[0])
                row["worst"] = ", ".join(f"{x:.4g}" for x in row["point"])
        for name, row in rows.items():
            row["value"] = ", ".join(map(number, self._first(name)))
            if has_exact and name in ran:
                row["off"] = _largest_difference(self._first(name), self._first("exact"))
            if "cpu" in c.backends and name != "cpu":
                row["apart"] = _largest_difference(*(flat(self._results(b)) for b in (name, "cpu")))
        if WEBGL in rows:
            rows[WEBGL]["renderer"] = self.webgl.renderer
        columns = [
            tables.BACKEND,
            Column("value", "at the probe" if self._variables else "first element", "number"),
            Column("off", "off exact", "number", "The difference from exact there"),
            Column("apart", "most off cpu", "number", "The largest difference from cpu anywhere"),
            *tables.ULP_COLUMNS,
            Column("mismatches", "mismatches", help="Wrong NaN or inf, or subnormals flushed to 0"),
            tables.WORST_AT,
        ]
        return Table(columns, list(rows.values()))

    def point(self, index: int) -> list[float]:
        return [float(row[index]) for row in self._arguments[: self._variables]]

    @property
    def curves(self) -> ErrorCurves:
        """The errors over the first variable, or else over the elements of the results."""
        c = self.comparison
        curves = error_curves(c, c.graph.inputs[0] if self._variables else None)
        if self.webgl.score:
            curves.errors[WEBGL] = np.fmax.reduce(self.webgl.errors)
        if self._variables and not curves.x[1:].min() <= curves.x[0] <= curves.x[1:].max():
            curves.x[0] = np.nan  # a probe far outside the range would squeeze all the rest
        return curves

    def diagnosis(self, backend: str) -> Diagnosis:
        """Of the function and its gradient, at the same points."""
        if backend not in self._diagnoses:
            graph = self._compared(self.lineage.graph, 0)
            wrt = graph.inputs[: self._variables] or None
            name_point = self._name_point if self._variables else None
            found = diagnose_graph(graph, self._arguments, wrt, backend, name_point)
            self._diagnoses[backend] = found
        return self._diagnoses[backend]

    def _name_point(self, index: int) -> str:
        """The points are not the user's own array, so an index into them would mean nothing."""
        pairs = zip(self.lineage.graph.inputs, self.point(index), strict=False)
        return ", ".join(f"{x.attrs['name']} = {value:.4g}" for x, value in pairs)

    def leading(self, own: str) -> str:
        """The backend whose fault comes first, on a bench whose backend is `own`.

        A user's wrong kernel comes before a rounding error that all share. The driver's own
        functions may be inexact, so they count only on a bench that has chosen them.
        """
        c = self.comparison
        names = [own, *(name for name in c.scored if not get_backend(name).native_math)]
        wrong = [name for name in names if name in c.scored and not c.scores[name].agrees]
        if any(has_users_kernel(node.op) for node in c.graph.all_nodes()):
            for name in wrong:
                if get_backend(name).kernel_set == "glsl" and self._is_kernels_fault(name):
                    return name
        return next((name for name in (*wrong, own, *c.scored) if name in c.scored), "cpu")

    def _is_kernels_fault(self, backend: str) -> bool:
        return any(op.cause == "kernel" for op in self.comparison.ranking(backend)[:1])

    def uncompiled(self) -> Culprit:
        """The first op whose kernel does not compile."""
        c = self.comparison
        for name, why in c.failures.items():
            for node in c.graph.nodes:
                if node.op == c.uncompiled_kernel(name):
                    return Culprit(self.lineage.owner(node), why)
        return Culprit()

    def culprit(self, backend: str) -> Culprit:
        c = self.comparison
        if backend not in c.scored or c.culprit(backend) is None:
            return Culprit()
        op = c.ranking(backend)[0]
        cures = (r.formula for r in c.rewrites_on(backend) if r.formula)
        rewrite = "" if op.cause == "kernel" else next(cures, "")
        where, why = tables.error_origin(backend, op)
        return Culprit(self.lineage.owner(op.node), f"{where}. {why}", rewrite)

    def marked(self, backend: str) -> Culprit:
        """The one op to mark. A NaN that no equal form cures is most often just the end of the
        domain, so an inaccurate op comes before it."""
        if (broken := self.uncompiled()).node:
            return broken
        culprit, found = self.culprit(backend), self.diagnosis(backend)
        if (
            culprit.node
            and self._is_kernels_fault(backend)
            and has_users_kernel(self.comparison.ranking(backend)[0].kernel)
        ):
            return culprit
        cure = found.formula if found.fix and found.fix.equivalent else None
        if found.node is None or (culprit.node and not cure):
            return culprit
        reason = f"{found.summary or found.headline} {found.explanation}"
        node = self.lineage.owner(found.node)
        return Culprit(node, " ".join([reason, *found.remedy.splitlines()]), cure or "")


def _largest_difference(got: Array, reference: Array) -> str:
    with np.errstate(all="ignore"):
        same = (got == reference) | (np.isnan(got) & np.isnan(reference))
        sizes = np.abs(np.where(same, 0, got.astype(np.result_type(got, float)) - reference))
    largest = sizes.max(initial=0)
    return "NaN" if np.isnan(largest) else f"{largest:.2g}"
