"""A comparison in a notebook: its tables, and each backend's error over the input."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from workbench.analysis.bound_graph import TOLERANCE, flat, worst
from workbench.analysis.compare.comparison import Comparison
from workbench.core import tree
from workbench.core.devices import Array
from workbench.core.dtypes import kind_of
from workbench.core.graph import Node
from workbench.views.plot.scene import SERIES
from workbench.views.reports import markup
from workbench.views.snapshots import ShownFigure, png

_GREY = "#757575"
_MARKERS = "os^vD"
_LOPSIDED = 100  # inputs whose largest is this many times their median get a logarithmic axis


class ErrorCurves(NamedTuple):
    label: str
    x: Array
    errors: dict[str, Array]  # infinite at a wrong NaN or infinity, NaN where undecided

    def distinct(self) -> dict[str, Array]:
        """Backends with the very same errors would hide each other, so they share an entry."""
        groups: dict[bytes, list[str]] = {}
        for name, errors in self.errors.items():
            groups.setdefault(errors.tobytes(), []).append(name)
        return {", ".join(names): self.errors[names[0]] for names in groups.values()}


def error_curves(c: Comparison, over: Node | None = None) -> ErrorCurves:
    """The errors over an input, by default the one that varies, or else over the results."""
    errors = {name: tree.flatten(c.ulp[name])[0] for name in c.scored}
    varying = [node for node, array in c.inputs.items() if array.size > 1]
    if len(varying) == 1 and {y.shape for y in c.graph.outputs} == {varying[0].shape}:
        over = over or varying[0]
    if over is not None and kind_of(over.dtype) in "iuf":
        array = c.inputs[over]
        x = array.ravel() if c.sample is None else array.flat[c.sample]
        merged = {name: np.fmax.reduce([e.ravel() for e in each]) for name, each in errors.items()}
        return ErrorCurves(str(over.attrs["name"]), x.astype(np.float64), merged)
    joined = {name: flat(each) for name, each in errors.items()}
    count = len(next(iter(joined.values()), ()))
    x = np.arange(count) if c.sample is None else np.resize(c.sample, count)
    return ErrorCurves("element of the result", x, joined)


def error_figure(comparison: Comparison, *, ax: Any = None) -> Any:
    if ax is None:
        ax = ShownFigure(figsize=(7.5, 3.2), layout="constrained").add_subplot()
    label, x, errors = curves = error_curves(comparison)
    top = 4 * max(TOLERANCE, *(worst(e[np.isfinite(e)]) for e in errors.values()), 0)
    groups = curves.distinct()
    styles = zip(groups.items(), itertools.cycle(SERIES), itertools.cycle(_MARKERS))
    for row, ((name, error), colour, marker) in enumerate(styles):
        size = 5 if len(x) < 100 else 2.5
        finite, wrong = np.where(np.isinf(error), np.nan, error), np.isinf(error)
        ax.plot(x, finite, marker, color=colour, markersize=size, alpha=0.7, label=name)
        if wrong.any():
            heights = np.full(np.count_nonzero(wrong), top * 2**row)
            ax.plot(x[wrong], heights, "x", color=colour)
    if any(np.isinf(error).any() for error in errors.values()):
        ax.plot([], [], "x", color=_GREY, label="wrong NaN or inf")
    ax.axhline(TOLERANCE, color=_GREY, linewidth=0.8, linestyle="--", label=f"{TOLERANCE} ULP")
    ax.set_yscale("symlog", linthresh=1)
    ax.set_ylim(-0.15, top * 2 ** (len(groups) + 1))
    ax.yaxis.get_major_locator().set_params(numticks=7)
    known = x[np.isfinite(x)]
    if known.size and known.min() > 0 and np.median(known) * _LOPSIDED < known.max():
        ax.set_xscale("log")
    ax.set_xlabel(label, parse_math=False)
    ax.set_ylabel("error in ULP")
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(fontsize="small", frameon=False, ncols=3, loc="lower left", bbox_to_anchor=(0, 1))
    return ax.figure


def comparison_bundle(comparison: Comparison) -> dict[str, Any]:
    picture = ""
    if len(error_curves(comparison).x) > 1:
        picture = markup.image(png(error_figure(comparison)), "Error in ULP of each backend")
    page = markup.html(comparison.blocks(), picture)
    return {"text/plain": repr(comparison), "text/html": page}
