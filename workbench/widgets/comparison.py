"""Every backend's answers, which of them is right, and the op that made the difference."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import traitlets

from workbench.analysis.compare import tables
from workbench.analysis.report import Column
from workbench.analysis.rewrites.wording import formula_graph
from workbench.core import limits
from workbench.core.devices import Array, get_backend
from workbench.formulas import FormulaError, from_graph
from workbench.transforms.jit import Compiled
from workbench.views.function import ExampleCall, example
from workbench.views.graph.lineage import Lineage
from workbench.views.plot.ranges import Range, checked_range
from workbench.views.plot.sampling import curve_graph
from workbench.views.reports import markup
from workbench.views.reports.bench_comparison import BenchComparison
from workbench.views.reports.error_plot import error_html, nearest
from workbench.views.reports.points import every_magnitude, spans_decades, spread_points
from workbench.views.snapshots import text_figure
from workbench.widgets.assets import script, styles
from workbench.widgets.inspector import Inspector

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from workbench.analysis.compare.comparison import Comparison

_WINDOW = ("x_range", "y_range", "t_range", "x_scale")
_RERUNS = frozenset({"graph", "parameters", "probe", "derivative", "over", *_WINDOW})
_OPS_LISTED = {False: tables.OPS_SHOWN, True: 400}  # by `all_ops`
_ULP = "A ULP is the gap between neighbouring floats."
_DERIVATIVES = ("f", "f′", "f″", "f‴", "f⁗")


class CompareView(Inspector):
    """`wb.compare` and `wb.diagnose` over the plot's range, or at example arguments.

    The op at fault is marked in every view of the same state.

    >>> view = wb.widgets.CompareView("log(1 + x)", x_range=(1e-6, 1e-3), probe=1e-6)
    >>> view.comparison.culprit("cpu"), view.state.verdict.rewrite
    ('Log', 'log1p(x)')
    >>> view.close()
    """

    _esm = script("comparison.js")
    _css = styles("inspector.css", "comparison.css")
    watches = frozenset({"graph", "parameters", "probe", "selected", "blamed", *_WINDOW})

    derivative = traitlets.Int(0, min=0, max=limits.DERIVATIVE_ORDER, help="0 is f.").tag(sync=True)
    over: Any = traitlets.Any(
        None, help="The first variable's range, or 'all' for every float. None is the plot's."
    ).tag(sync=True)
    ranked = traitlets.Unicode(help="Whose ops to rank; by default one that is off.").tag(sync=True)
    all_ops = traitlets.Bool(False, help="List every op, not the first few.").tag(sync=True)
    report: Any = traitlets.Dict().tag(sync=True)
    ops: Any = traitlets.Dict().tag(sync=True)
    webgl_job: Any = traitlets.Any(None, help="What the page runs for its row.").tag(sync=True)

    _run: BenchComparison | None = None
    _blamed: Any = None  # the verdict that this view gave last

    @property
    def comparison(self) -> Comparison | None:
        """The comparison on show, as `wb.compare` would return it."""
        return None if self._run is None else self._run.comparison

    def refresh(self, changed: frozenset[str]) -> None:
        state = self.state
        if self._run is None or changed & _RERUNS:
            self._run = None
            try:
                with state.working("Comparing the backends"):
                    self._run = self._compare()
            except Exception:
                self.report = self.ops = {}  # not another function's findings
                raise
        run = self._run
        with state.working("Finding the op at fault"):
            is_chosen = self.ranked in run.comparison.scored
            focus = self.ranked if is_chosen else run.leading(state.backend)
        if changed & {*_RERUNS, "ranked"}:
            with state.working("Finding the op at fault"):
                self._mark(run, focus)
                self.report = self._report(run, focus)
        elif "webgl" in changed:
            self.report = self._report(run, focus)
        self.webgl_job = run.webgl.job
        self.ops = self._ops(run, focus)

    @traitlets.validate("over")
    def _valid_over(self, proposal: Any) -> Any:
        given = proposal.value
        is_word = given is None or (isinstance(given, str) and given == "all")
        return given if is_word else checked_range(given, "the comparison")

    @property
    def _range(self) -> Range:
        """Of the first variable, unless every float is searched."""
        state = self.state
        if isinstance(self.over, tuple):
            return self.over
        is_path = len(state.variables) == 1 and state.results > 1
        ends: Range = state.t_range if is_path else state.x_range
        return ends

    @property
    def _order(self) -> int:
        return self.derivative if len(self.state.variables) == 1 else min(self.derivative, 1)

    def _compare(self) -> BenchComparison:
        state, count = self.state, len(self.state.variables)
        points = self._points() if count else ()
        arguments = [*points, *state.arguments[count:]]
        is_formula = bool(state.bench_function.text)
        if state.dtype == "float32":
            return BenchComparison(self._lineage(), count, self._order, arguments, is_formula)
        lineage = Lineage(state.graph)
        return BenchComparison(lineage, count, self._order, arguments, is_formula, ["cpu"])

    def _points(self) -> Array:
        state, count = self.state, len(self.state.variables)
        second = state.y_range if count > 1 and state.y_range else state.x_range
        dtype, is_log = state.bench_function.dtype, state.x_scale == "log" and state.results == 1
        if self.over == "all":
            points = every_magnitude(state.probe, dtype)
        else:
            is_log = spans_decades(self.over) if self.over else is_log
            points = spread_points(state.probe, [self._range, second, state.x_range], dtype, is_log)
        if not state.graph.reads_values:
            return points
        # The graph is the way that Python took at the probe, so it holds only where tests agree.
        graph = state.bench_function.trace(state.probe, state.parameters, state.backend)
        decisions = graph.decisions
        tests = Compiled(curve_graph(graph, count, 0, (points.shape[1],), decisions=decisions))
        given = [np.asarray(value, dtype) for value in state.arguments[count:]]
        return np.where(tests.on_storage([*points, *given])[-1].numpy() != 0, points, points[:, :1])

    def _report(self, run: BenchComparison, focus: str) -> dict[str, Any]:
        state, c = self.state, run.comparison
        notes = list(c.notes)
        if state.dtype != "float32":
            notes.append(f"In {state.dtype} only cpu is compared, and the ULP are {state.dtype}'s.")
        elif run.webgl.failure and state.variables:
            notes.append(f"webgl did not run: {run.webgl.failure}")
        if state.graph.reads_values and state.variables:
            notes.append("Only points where Python's `if` goes as it does at the probe are used.")
        is_sound = focus in c.scored and c.agrees(focus)  # else the fault may not be the driver's
        excused = [
            name
            for name, score in c.scored.items()
            if get_backend(name).native_math and not score.agrees and is_sound
        ]
        notes += [
            f"{name} calls the driver's own sin, exp and the like, which GLSL allows to be "
            "inexact. Click its name to see the op at fault."
            for name in excused
        ]
        found = run.diagnosis(focus) if focus in c.backends else None
        culprit = run.culprit(focus).reason
        is_in_bar = not self.shows_status and culprit == state.verdict.reason
        has_worst = focus in c.scored and c.scores[focus].worst is not None
        offers = c.rewrites_on(focus)
        if not (offers or is_sound) and {focus, "cpu"} <= c.scored.keys():
            notes += [
                f"{each.new} lowers the error on cpu, but not on {focus}."
                for each in c.rewrites_on("cpu")[:1]
            ]
        curves, rewrites = run.curves, tables.rewrite_table(offers)
        for row, rewrite in zip(rewrites.rows, offers, strict=True):
            row["formula"] = self._applicable(rewrite.formula, self._order)
        backends = run.backend_table()
        return {
            "orders": self._order_names(),
            "order": self._order,
            "fields": self._fields(),
            "headline": c.headline(run.page_scores, excused),
            "scope": f"{self._scope(run)} {_ULP}".lstrip(),
            "range": self._range if state.variables else None,
            "failures": c.failure_notes(),
            "focus": focus,
            "backends": backends.rows,
            "rewrites": rewrites.rows,
            "columns": {"backends": backends.columns, "rewrites": rewrites.columns},
            "rewrite_caption": tables.rewrite_caption(offers),
            "plot": error_html(curves, *state.probe[:1]) if curves.x.size > 1 else "",
            "culprit": "" if is_in_bar else culprit,
            "diagnosis": markup.html(found.blocks()) if found else "",
            "is_finite": found is None or found.ok,
            "cure": self._applicable(found.formula, 0) if found else "",
            "notes": notes,
            "test_case": c.test_case(focus) if has_worst else "",
        }

    def _scope(self, run: BenchComparison) -> str:
        """What the headline is true of."""
        state = self.state
        if not state.variables:
            return ""
        points = f"the probe and {run.curves.x.size - 1:,} points"
        if self.over == "all":
            return f"At {points} of every size that {state.dtype} has."
        return "At {} with {} from {:g} to {:g}.".format(points, state.variables[0], *self._range)

    def _order_names(self) -> list[str]:
        if len(self.state.variables) != 1:
            return ["f", "the gradient"]
        orders = range(max(len(_DERIVATIVES), self.derivative + 1))
        return [_DERIVATIVES[n] if n < len(_DERIVATIVES) else f"derivative {n}" for n in orders]

    def _applicable(self, text: str | None, order: int) -> str:
        """The formula, if it can take the function's place on the bench."""
        state = self.state
        if not text or state.bench_function.text is not None:
            return text or ""
        # A Python function's derivative is rewritten as it stands, which gives no new function.
        if order or not state.variables or state.results > 1 or state.graph.reads_values:
            return ""
        try:
            return from_graph(formula_graph(state.graph, text), variables=state.variables).text
        except (FormulaError, KeyError):
            return ""

    def _mark(self, run: BenchComparison, focus: str) -> None:
        """Mark the op at fault. With none, a mark that another view made is left alone."""
        state = self.state
        if focus not in run.comparison.backends:
            return
        node, reason, rewrite = run.marked(focus)
        if node is not None or state.verdict == self._blamed:
            offered = "" if isinstance(state.bench_function, ExampleCall) else rewrite
            state.blame(node, reason if node else "", self._applicable(offered, self._order))
            self._blamed = state.verdict

    def _ops(self, run: BenchComparison, focus: str) -> dict[str, Any]:
        state, c = self.state, run.comparison
        ranking = c.ranking(focus) if focus in c.scored else []
        owners = [run.lineage.owner(op.node) for op in ranking]
        marked = {x: owners.index(x) for x in (state.blamed, state.selected) if x and x in owners}
        ranks = sorted({*range(min(len(ranking), _OPS_LISTED[self.all_ops])), *marked.values()})
        columns, rows = tables.op_table(focus, [ranking[rank] for rank in ranks])
        for rank, row in zip(ranks, rows, strict=True):
            owner = owners[rank]
            row["rank"], row["node"] = str(rank + 1), self._place(owner)
            row["is_selected"] = owner is not None and owner is state.selected
            row["is_blamed"] = owner is not None and owner is state.blamed and rank == marked[owner]
        columns = [Column("rank", "#", "number"), *columns]
        return {"columns": columns, "rows": rows, "count": len(ranking), "few": tables.OPS_SHOWN}

    @traitlets.observe("derivative", "over", "ranked", "all_ops")
    def _setting_changed(self, change: Any) -> None:
        self.invalidate(change["name"])

    def on_apply(self, formula: str) -> None:
        """Put a rewritten formula on the bench."""
        function = self.state.bench_function
        self.state.load(
            example(formula, function.args) if isinstance(function, ExampleCall) else formula
        )

    def on_webgl(self, job: str, failure: str = "", **answer: Any) -> None:
        """Take the page's results, unless they are for a comparison that has gone."""
        run = self._run
        if run is None or run.webgl.job is None or run.webgl.job["id"] != job:
            return
        if failure:
            run.webgl.failure = "" if run.webgl.results else failure  # another page has answered
        else:
            run.webgl.receive(run.comparison, **answer)
        self.invalidate("webgl")

    def on_range(self, ends: list[float]) -> None:
        self.over = ends

    def on_probe(self, point: list[float]) -> None:
        self.state.probe = point

    def on_point_at(self, across: float) -> None:
        """Move the probe to the point under a click on the plot."""
        if self._run and self.state.variables:
            self.state.probe = self._run.point(nearest(self._run.curves, across))

    def snapshot(self) -> Figure | None:
        return text_figure(str(self.comparison).splitlines()) if self.comparison else None

    def _release(self) -> None:
        super()._release()
        self._run = None
