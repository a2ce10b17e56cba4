"""Figures as files."""

from __future__ import annotations

import io
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def render(figure: Figure, kind: str, dpi: float = 80) -> bytes:
    """The figure as a "png" or an "svg" file."""
    file = io.BytesIO()
    figure.savefig(file, format=kind, dpi=dpi)
    return file.getvalue()


def png(figure: Figure) -> bytes:
    return render(figure, "png")
