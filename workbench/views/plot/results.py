"""Which plot suits a function, by its numbers of variables and of results."""

from dataclasses import replace
from typing import Any, NamedTuple

from workbench.formulas import Formula, split_results
from workbench.views.function import BenchFunction
from workbench.views.plot.scene import Kind


class PlotPlan(NamedTuple):
    """`functions` have one result each."""

    kind: Kind
    functions: tuple[BenchFunction, ...]
    name: str = "f"
    note: str = ""


def plot_plan(f: BenchFunction, results: int) -> PlotPlan:
    variables = len(f.variables)
    if results == 1:
        return PlotPlan("curves" if variables == 1 else "landscape", (f,))
    each = tuple(_result(f, index) for index in range(results))
    if variables == 1:
        return PlotPlan("parametric" if results == 2 else "curves", each)
    if results == variables:
        return PlotPlan("vector field", each)
    note = f"This is the first of {results} results. Select another in the formula or the graph."
    return PlotPlan("landscape", each[:1], "f1", note)


def _result(f: BenchFunction, index: int) -> BenchFunction:
    if isinstance(f.function, Formula):
        return replace(f, function=split_results(f.function)[index])

    def result(*args: Any, **keywords: Any) -> Any:
        return f.function(*args, **keywords)[index]

    result.__name__ = f"f{index + 1}"
    return replace(f, function=result)
