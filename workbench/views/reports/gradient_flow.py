"""A gradient flow as a figure and as HTML."""

import math
from typing import Any

from matplotlib.axes import Axes

from workbench.analysis.gradient_flow.flow_report import GradientFlow
from workbench.analysis.gradient_flow.statistics import FLOAT16_LARGEST, FLOAT16_LOST
from workbench.views.reports import markup
from workbench.views.snapshots import ShownFigure, png

_INK = "#7d7d7d"  # on a clear background it can be read in either theme
_MOST_LABELS = 36
_LONGEST_LABEL = 28
_SERIES = {
    "activation": ("output", "#2b8fd0", "o-"),
    "gradient": ("gradient", "#d55e00", "s-"),
    "parameter_gradient": ("parameters' gradient", "#009e73", "^"),
}


def flow_figure(flow: GradientFlow, ax: Axes | None = None) -> Any:
    """A size that a logarithmic scale cannot show is marked above it or beneath it."""
    if ax is None:
        figure = ShownFigure(figsize=(9, 4), layout="constrained", facecolor="none")
        ax = figure.add_subplot(facecolor="none")
    ax.set_yscale("log")
    edge = ax.get_xaxis_transform()
    marks: dict[str, str] = {}
    for row, (name, (label, colour, style)) in enumerate(_SERIES.items()):
        found = {n: x.measured[name] for n, x in enumerate(flow.layers) if name in x.measured}
        if not found:
            continue
        sizes = [x.rms or math.nan for x in found.values()]
        ax.plot(list(found), sizes, style, color=colour, markersize=4, linewidth=1, label=label)
        wrong = [n for n, x in found.items() if x.nans or x.infs]
        zero = [n for n, x in found.items() if x.zeros == 1]
        for places, height, marker, meaning in (
            (wrong, 0.97 - 0.045 * row, "x", "NaN or inf"),
            (zero, 0.03 + 0.045 * row, "_", "all 0"),
        ):
            if places:
                ax.plot(places, [height] * len(places), marker, color=colour, transform=edge)
                marks[meaning] = marker
    ax.margins(y=0.25 if marks else 0.08)
    low, high = ax.get_ylim()
    for meaning, marker in marks.items():
        ax.plot([], [], marker, color=_INK, label=meaning)
    for level, label in ((FLOAT16_LARGEST, "overflows"), (FLOAT16_LOST, "rounds to 0")):
        if low / 100 < level < high * 100:
            ax.axhline(level, color=_INK, linewidth=0.8, linestyle="--")
            ax.text(-0.4, level, f"float16 {label}", color=_INK, size="small", va="bottom")
            low, high = min(low, level / 3), max(high, level * 5)
    ax.set_ylim(low, high)
    _label(ax, [layer.title for layer in flow.layers])
    return ax.figure


def _label(ax: Axes, names: list[str]) -> None:
    places = range(0, len(names), math.ceil(len(names) / _MOST_LABELS) or 1)
    labels = [x if len(x) <= _LONGEST_LABEL else "…" + x[1 - _LONGEST_LABEL :] for x in names]
    shown = [labels[n] for n in places]
    ax.set_xticks(places, shown, rotation=45, ha="right", rotation_mode="anchor", parse_math=False)
    ax.set_xlim(-0.5, max(len(names), 1) - 0.5)
    ax.set_ylabel("root mean square", color=_INK)
    ax.tick_params(which="both", colors=_INK, labelsize="small")
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(_INK)
    if names:
        ax.legend(frameon=False, ncols=5, loc="lower left", bbox_to_anchor=(0, 1), labelcolor=_INK)


def flow_bundle(flow: GradientFlow) -> dict[str, Any]:
    picture = ""
    if len(flow.layers) > 1:
        described = "The size of each layer's output and gradients"
        picture = markup.image(png(flow_figure(flow)), described)
    return {"text/plain": repr(flow), "text/html": markup.html(flow.blocks(), picture)}
