"""What `wb.gradient_flow` returns."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from workbench.analysis import report
from workbench.analysis.gradient_flow.statistics import Statistics
from workbench.analysis.report import Block, Column, Headline, Note, Table
from workbench.core import hooks
from workbench.core.registry import op_table

_MOST_ROWS = 100
_MUCH_UNDERFLOW = 0.1
_COLUMNS = (
    Column("name", "layer"),
    Column("activation", "output", "number"),
    Column("zeros", "zeros", "number"),
    Column("gradient", "gradient", "number"),
    Column("parameter_gradient", "parameters' gradient", "number"),
    Column("headroom", "headroom", "number"),
    Column("underflow", "underflow", "number"),
)
_KEY = (
    "Sizes are root mean squares: of a layer's output, of the gradient in that, and of the "
    "gradient in its parameters. In float16, the largest of their elements could grow by the "
    "headroom, and underflow is the larger share of either gradient that would become 0."
)


@dataclass(frozen=True)
class Layer:
    """One call of a module or a scope. A gradient is None if none is taken there."""

    name: str
    shape: tuple[int, ...]
    activation: Statistics
    gradient: Statistics | None
    parameter_gradient: Statistics | None
    given_nan: bool = False  # its output holds NaN, and so did an input or a parameter

    @property
    def title(self) -> str:
        """Its name, with a gloss if it is one op: "BatchMatMul.0 (a @ b)"."""
        op = op_table.get(self.name.rpartition(".")[0])
        return f"{self.name} ({op.gloss})" if op and op.gloss else self.name

    @property
    def measured(self) -> dict[str, Statistics]:
        names = ("activation", "gradient", "parameter_gradient")
        return {name: found for name in names if (found := getattr(self, name)) is not None}

    @property
    def headroom(self) -> float:
        """The least of the three, or NaN if they hold nothing else."""
        known = (x.headroom for x in self.measured.values() if not math.isnan(x.headroom))
        return min(known, default=math.nan)

    @property
    def underflow(self) -> float:
        """The larger share of either gradient that float16 would round to 0."""
        gradients = filter(None, [self.gradient, self.parameter_gradient])
        return max((x.underflow for x in gradients), default=0.0)


@dataclass(frozen=True, repr=False)
class GradientFlow:
    """`layers` are in the order that they finish, so a module comes after those inside it."""

    layers: tuple[Layer, ...]
    is_finite: bool  # the result, and every gradient that was asked for
    notes: tuple[str, ...] = ()

    def plot(self, ax: Any = None) -> Any:
        """The sizes, layer by layer, as a matplotlib figure."""
        return hooks.figure(self, ax=ax)

    def _findings(self) -> Iterator[str]:
        spoilt = [x for x in self.layers if _faults(x.activation)]
        nans = [x for x in spoilt if x.activation.nans]
        for first in spoilt[:1]:
            held = _faults(first.activation)
            yield f"The first output that is not finite is {_named(first)}'s: {held}."
        if nans and nans[0] is not spoilt[0]:
            yield f"The first that holds NaN is {_named(nans[0])}'s."
        if nans and nans[0].given_nan:
            yield "That layer was given NaN, so it did not begin there."
        backward = [x for x in self.layers if _faults(x.gradient)]
        for last in [] if nans and not self.is_finite else backward[-1:]:
            held = _faults(last.gradient)
            yield f"Going backward, the gradient first holds {held} at {_named(last)}."
        if not self.is_finite:
            yield "The result or its gradient is not finite: wb.diagnose names the op."
        elif spoilt or backward:
            yield "The result and its gradient are finite all the same."
        if over := [x for x in self.layers if any(0 < s.headroom < 1 for s in x.measured.values())]:
            yield f"{_some(over)} would overflow float16."
        if lost := [x for x in self.layers if x.underflow >= _MUCH_UNDERFLOW]:
            share = f"{_MUCH_UNDERFLOW:.0%} or more"
            yield f"{_some(lost)} would lose {share} of a gradient's elements in float16."

    def _rows(self) -> list[dict[str, Any]]:
        """Of a very long table, the ends, and the first and last rows to alarm in each column."""
        rows = [_row(layer) for layer in self.layers]
        if len(rows) <= _MOST_ROWS:
            return rows
        places, end = range(len(rows)), _MOST_ROWS // 4
        kept = {*places[:end], *places[-end:]}
        for column in _COLUMNS:
            alarming = [n for n in places if column.key in rows[n]["alarming"]]
            kept.update(alarming[:3], alarming[-3:])
        gap = {column.key: "" for column in _COLUMNS} | {"name": "…"}
        return [rows[n] if n in kept else gap for n in places if n in kept or n - 1 in kept]

    def blocks(self) -> Iterator[Block]:
        findings, rows = list(self._findings()), self._rows()
        what = "Outputs and gradients" if any(x.gradient for x in self.layers) else "Outputs"
        calm = f"{what} are finite in {report.counted(len(self.layers), 'layer')}."
        yield Headline(findings[0] if findings else calm, bool(findings))
        yield from findings[1:]
        if rows:
            yield Table([x for x in _COLUMNS if any(row[x.key] for row in rows)], rows)
            yield Note(_KEY)
        if len(self.layers) > _MOST_ROWS:
            yield Note(f"Rows are left out. All {len(self.layers):,} are in .layers.")
        yield from map(Note, self.notes)

    def __repr__(self) -> str:
        return report.as_text(self.blocks())

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        return hooks.mimebundle(self)


def _some(layers: list[Layer]) -> str:
    others = f" and {report.counted(len(layers) - 1, 'other layer')}" if len(layers) > 1 else ""
    return _named(layers[0], "Layer") + others


def _named(layer: Layer, noun: str = "layer") -> str:
    """The layers of a Sequential are called 0, 1 and so on, which would read as counts."""
    return f"{noun} {layer.name}" if layer.name[:1].isdigit() else layer.title


def _faults(found: Statistics | None) -> str:
    counts = {"NaN": found.nans, "inf": found.infs} if found else {}
    return report.listed([f"{count:,} {kind}" for kind, count in counts.items() if count])


def _size(found: Statistics | None) -> str:
    return "" if found is None else _faults(found) or f"{found.rms:.2g}"


def _share(share: float) -> str:
    """Only none is 0%, and only all is 100%."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def _factor(headroom: float) -> str:
    if not math.isfinite(headroom):
        return ""
    return f"{math.floor(headroom):,}×" if 10 <= headroom < 1e6 else f"{headroom:.2g}×"


def _row(layer: Layer) -> dict[str, Any]:
    alarming = [name for name, found in layer.measured.items() if _faults(found)]
    alarming += ["headroom"] if layer.headroom < 1 else []
    alarming += ["underflow"] if layer.underflow >= _MUCH_UNDERFLOW else []
    gradients = filter(None, [layer.gradient, layer.parameter_gradient])
    return {
        "name": layer.title,
        "activation": _size(layer.activation),
        "zeros": _share(layer.activation.zeros) if layer.activation.finite_count else "",
        "gradient": _size(layer.gradient),
        "parameter_gradient": _size(layer.parameter_gradient),
        "headroom": _factor(layer.headroom),
        "underflow": _share(layer.underflow) if any(x.largest > 0 for x in gradients) else "",
        "alarming": alarming,
    }
