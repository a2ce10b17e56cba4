"""A picture of a surface as a PNG file, and as a matplotlib figure with its legend."""

import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.image import imread, imsave
from matplotlib.patches import Patch

from workbench.core.devices import Array
from workbench.views.snapshots import ShownFigure
from workbench.views.surface import shading
from workbench.views.surface.surface import SurfacePicture

_LONGEST_TITLE = 70
_SIDES = {"positive_side": "seen from f > 0", "negative_side": "seen from f < 0"}
_FAULTS = {"nan_normal": "NaN normal", "nan_value": "NaN value", "unfinished": "Ray gave up"}


def to_png(pixels: Array) -> bytes:
    file = io.BytesIO()
    imsave(file, pixels, format="png")
    return file.getvalue()


def from_png(data: bytes) -> Array:
    return np.round(255 * imread(io.BytesIO(data))).astype(np.uint8)


def surface_figure(picture: SurfacePicture, colour_by: str, title: str) -> Figure:
    figure = ShownFigure(figsize=(6.4, 4.6), layout="constrained")
    ax = figure.subplots()
    ax.imshow(picture.pixels, interpolation="bilinear")
    ax.set_axis_off()
    title = " ".join(title.split())
    title = title if len(title) <= _LONGEST_TITLE else f"{title[: _LONGEST_TITLE - 2]} …"
    ax.set_title(title, parse_math=False, fontsize=11)

    counts = picture.summary["counts"]
    labels = dict(_SIDES) if colour_by == "side" else {}
    labels |= {kind: f"{name}: {_share(counts, kind)}" for kind, name in _FAULTS.items()}
    handles = [_swatch(kind, label) for kind, label in labels.items() if counts[kind]]
    if handles:
        figure.legend(handles=handles, loc="outside lower center", ncols=3, frameon=False)
    if not any(counts[kind] for kind in (*_SIDES, "nan_normal")):
        ax.text(0.5, 0.5, "No surface in view", ha="center", transform=ax.transAxes)
    if colour_by == "gradient" and (lengths := picture.summary["lengths"]):
        _colour_bar(figure, ax, lengths)
    return figure


def _share(counts: dict[str, int], kind: str) -> str:
    return f"{counts[kind]:,} of {sum(counts.values()):,} pixels"


def _swatch(kind: str, label: str) -> Patch:
    opacity = shading.NAN_OPACITY if kind == "nan_value" else 1
    return Patch(color=shading.COLOURS[kind], alpha=opacity, label=label)


def _colour_bar(figure: Figure, ax: Axes, lengths: list[float]) -> None:
    colours = LinearSegmentedColormap.from_list("lengths", shading.LENGTH_COLOURS)
    scale = ScalarMappable(LogNorm(shading.LENGTHS[0], shading.LENGTHS[-1]), colours)
    least, greatest = (f"{length:.3g}" for length in lengths)
    here = least if least == greatest else f"from {least} to {greatest}"
    bar = figure.colorbar(scale, ax=ax, shrink=0.7, label=f"|∇f|, here {here}")
    bar.set_ticks(shading.LENGTHS, labels=[f"{length:g}" for length in shading.LENGTHS])
    bar.minorticks_off()
