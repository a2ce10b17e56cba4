"""Scenes as matplotlib figures, and `wb.plot`."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from matplotlib.transforms import ScaledTranslation

from workbench.core import limits
from workbench.core.devices import Array, default_device, get_backend
from workbench.views.function import BenchFunction, EndlessLoopError, Source, read
from workbench.views.plot.plotter import Plotter
from workbench.views.plot.ranges import Range, checked_range
from workbench.views.plot.scene import INK, SERIES, Mark, Polyline, Scene, Settings
from workbench.views.snapshots import ShownFigure

_INK = "#212121"
_INSET_INCHES = 1.9
_LEGEND_LETTERS = 115  # that fit across a figure
_SHADES = LinearSegmentedColormap.from_list("depth", ["#9cc8e1", "#ffffff"]).with_extremes(
    bad="#f3d9c5"
)


def plot(
    f: Source | Sequence[Source],
    lo: float = -6.0,
    hi: float = 6.0,
    order: int = 1,
    *,
    ax: Axes | None = None,
    parameters: Mapping[str, float] | None = None,
    backend: str | None = None,
    y_range: Range | None = None,
    start: tuple[float, float] | None = None,
    learning_rate: float = 0.05,
) -> Figure:
    """A figure of a function and its derivatives up to `order`, cut at poles and jumps.

    A list of functions is overlaid. A function of two variables gets contours and its gradient
    field, and from a `start` the paths of three optimisers; one of three is sliced at z = 0.
    One with two results is a parametric curve, whose variable runs from `lo` to `hi`.

    >>> figure = wb.plot("a sin(x) / x", -10, 10, order=2, parameters={"a": 3})
    >>> [text.get_text() for text in figure.axes[0].get_legend().get_texts()]
    ['f', 'f′', 'f″']
    """
    functions = [read(each) for each in (f if isinstance(f, list | tuple) else [f])]  # type: ignore[arg-type]
    if not functions or (len(functions) > 1 and any(len(s.variables) > 1 for s in functions)):
        raise ValueError("plot takes one function, or a list of functions of one variable.")
    limits.check_order(order)
    known = [name for each in functions for name in each.defaults]
    if unknown := [name for name in parameters or {} if name not in known]:
        has = ", ".join(known) or "none"
        raise ValueError(f"There is no parameter {unknown[0]!r}, only: {has}.")
    backend = backend or default_device()
    get_backend(backend).require()
    variables = functions[0].variables
    x_range = checked_range((lo, hi), variables[0])
    is_field = len(variables) > 1
    if y_range is not None:
        y_range = checked_range(y_range, "y")
    elif is_field:
        y_range = x_range
    aspect = np.ptp(y_range) / np.ptp(x_range) if y_range and is_field else 0.55
    aspect = float(np.clip(aspect, 0.4, 1.0))
    settings = Settings(parameters or {}, x_range, y_range, (), start, learning_rate, aspect)
    results = [_results(each, parameters or {}) for each in functions]
    if len(functions) > 1 and max(results) > 1:
        raise ValueError("In a list, each function must have one result.")
    settings = settings._replace(t_range=x_range, home=x_range)
    if (len(variables), results[0]) == (1, 2):  # with no probe, it has no velocity
        scene = Plotter().scene(functions, settings._replace(y_range=None), backend, 0, results=2)
        if y_range:
            scene.y_range, scene.fitted = y_range, None
    else:
        scene = Plotter().scene(functions, settings, backend, order, results=results[0])
    return draw(scene, functions[0].name if len(functions) == 1 else "", ax, aspect)


def _results(f: BenchFunction, parameters: Mapping[str, float]) -> int:
    try:
        return len(f.trace([1.0] * len(f.variables), parameters).outputs)
    except EndlessLoopError:
        return 1


def draw(scene: Scene, title: str = "", ax: Axes | None = None, aspect: float = 0.55) -> Figure:
    """Without `ax`, the figure is not pyplot's, so it is freed with its last reference."""
    # Beneath the axes, a legend with values hides neither the probe nor a path.
    is_beneath = ax is None and any(line.readout for line in scene.lines)
    if ax is None:
        width = min(7.5, 5.5 / aspect)
        heights = [width * aspect, *([_INSET_INCHES] if scene.inset else [])]
        size = width, sum(heights) + len(heights) * (0.9 if is_beneath else 0.3)
        made = ShownFigure(figsize=size, layout="constrained")
        ax, *below = made.subplots(len(heights), squeeze=False, height_ratios=heights).flat
        if scene.inset:
            _draw_on(below[0], scene.inset, "", is_beneath=True)
    assert ax is not None
    _draw_on(ax, scene, title, is_beneath)
    figure: Any = ax.figure
    return figure.figure  # the whole, should the axes be in a subfigure


def _draw_on(ax: Axes, scene: Scene, title: str, is_beneath: bool) -> None:
    ax.set(xscale=scene.scales[0], yscale=scene.scales[1], axisbelow=True)
    ax.set(xlim=scene.x_range, ylim=scene.y_range, autoscale_on=False)
    if scene.shading is None:
        ax.grid(color="0.92")
        for axis, draw_zero in ((scene.y_axis, ax.axhline), (scene.x_axis, ax.axvline)):
            if not axis.is_log:
                draw_zero(0, color="0.5", linewidth=0.8)
    else:
        ax.imshow(
            np.ma.masked_equal(scene.shading, 0),
            _SHADES,
            vmin=1,
            vmax=255,
            origin="lower",
            extent=(0, 1, 0, 1),
            transform=ax.transAxes,  # its pixels are even on a log axis too
            aspect="auto",
            interpolation="bilinear",
        )
    if scene.kind == "parametric" and scene.fitted and scene.scales[0] == scene.scales[1]:
        ax.set_box_aspect(scene.y_axis.length / scene.x_axis.length)
    drawn = [(_draw_line(ax, scene, line), line) for line in scene.lines]
    for mark in scene.marks:
        _draw_mark(ax, mark)
    halo = [withStroke(linewidth=2.5, foreground="white")]
    for x, y, text in scene.labels:
        ax.text(x, y, text, color=SERIES[0], size=8, ha="center", va="center", path_effects=halo)
    if scene.probe is not None:
        colour = _colour(scene.lines[0].series if scene.lines else 0)
        ax.plot(*_placed(scene, np.array([scene.probe])), "o", color=colour, mec="white", ms=8)
    if notes := "\n".join([*scene.notes, *scene.remarks]):
        place: dict[str, Any] = {"transform": ax.transAxes, "va": "top", "path_effects": halo}
        ax.text(0.01, 0.98, notes, color="0.3", size=8, parse_math=False, **place)
    title = ", ".join(filter(None, [" ".join(title.split()), scene.caption]))
    ax.set_title(title if len(title) <= 80 else f"{title[:78]} …", parse_math=False, fontsize=11)
    ax.set_xlabel(scene.axes[0], parse_math=False)
    ax.set_ylabel(scene.axes[1], parse_math=False)
    _draw_legend(ax, [(handle, line) for handle, line in drawn if line.label], is_beneath)


def _placed(scene: Scene, points: Array) -> list[Array]:
    """x and y, with NaN for what a log axis has no place for."""
    placed = []
    for axis, values in zip((scene.x_axis, scene.y_axis), points.T, strict=True):
        far = 1e4 * axis.length  # Agg misdraws lines that end much further out
        positions = axis.position(values).clip(axis.span[0] - far, axis.span[1] + far)
        placed.append(axis.value(positions))
    return placed


def _draw_line(ax: Axes, scene: Scene, line: Polyline) -> Line2D:
    (drawn,) = ax.plot(
        *_placed(scene, line.points),
        color=_colour(line.series),
        linewidth=0.75 * line.width,
        linestyle=(0, line.dash) if line.dash else "-",
        alpha=line.opacity,
        label=line.label or None,
    )
    if line.is_dots:
        drawn.set(linestyle="none", marker="o", markersize=0.75 * line.width, markeredgewidth=0)
    return drawn


def _draw_legend(ax: Axes, named: Sequence[tuple[Line2D, Polyline]], is_beneath: bool) -> None:
    if not named:
        return
    handles = [handle for handle, _ in named]
    texts = [f"{line.label}:  {line.readout}" if line.readout else line.label for _, line in named]
    if is_beneath:
        columns = max(_LEGEND_LETTERS // (max(map(len, texts)) + 7), 1)
        below = ax.transAxes + ScaledTranslation(0, -0.42, ax.figure.dpi_scale_trans)
        place = {"bbox_to_anchor": (0.5, 0), "bbox_transform": below, "ncols": columns}
        legend = ax.legend(handles, texts, loc="upper center", fontsize=9, frameon=False, **place)
    else:
        legend = ax.legend(handles, texts, loc="best", fontsize=9, framealpha=0.9)
    for text in legend.get_texts():
        text.set_parse_math(False)


def _colour(series: int) -> str:
    return _INK if series == INK else SERIES[series]


def _draw_mark(ax: Axes, mark: Mark) -> None:
    colour = _colour(mark.series)
    if mark.kind == "undefined":
        ax.axvspan(mark.x, mark.until or 0.0, color=SERIES[1], alpha=0.08, linewidth=0)
    elif mark.kind == "pole":
        ax.axvline(
            mark.x, color=colour if mark.function else "0.55", linewidth=0.8, linestyle=(0, (4, 4))
        )
    elif mark.kind == "dot":
        ax.plot(mark.x, mark.y, "o", color=colour, markersize=4.5)
    elif mark.kind != "jump" and math.isfinite(mark.y):
        shape = "D" if mark.kind == "kink" else "o"
        ax.plot(mark.x, mark.y, shape, color=colour, markerfacecolor="white", markersize=6)
