"""Measured points, as a user hands them to the bench."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from workbench.core.devices import Array
from workbench.core.dtypes import kind_of

_EXPECTED = "The data must be two columns of numbers, as in w.data = (x, y)"


class _Columns(NamedTuple):
    x: Array
    y: Array


class DataPoints(_Columns):
    """Two read-only float64 arrays of finite numbers, and how many rows were `left_out`."""

    left_out = 0

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, DataPoints)
            and self.left_out == other.left_out
            and all(map(np.array_equal, self, other))
        )

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash((self.x.tobytes(), self.y.tobytes()))

    @property
    def summary(self) -> str:
        points = f"{len(self.x):,} data point{'' if len(self.x) == 1 else 's'}"
        if not self.left_out:
            return f"{points}."
        rows, were = ("row", "was") if self.left_out == 1 else ("rows", "were")
        return f"{points}. {self.left_out:,} {rows} with NaN or infinity {were} left out."


def data_points(given: Any) -> DataPoints:
    """From a pair of columns, or from a frame, a dict or an array that has two.

    >>> from workbench.widgets.state.data import data_points
    >>> data_points(([1, 2, 3], [2.0, np.nan, 6.0])).summary
    '2 data points. 1 row with NaN or infinity was left out.'
    """
    if isinstance(given, DataPoints):
        return given
    x, y = map(_numbers, _two_columns(given), "xy")
    if len(x) != len(y):
        raise ValueError(f"The data has {len(x):,} values of x, but {len(y):,} of y.")
    kept = np.isfinite(x) & np.isfinite(y)
    if not kept.any():
        raise ValueError("The data has no row in which both x and y are finite numbers.")
    points = DataPoints(x[kept], y[kept])
    points.left_out = int((~kept).sum())
    for column in points:
        column.flags.writeable = False
    return points


def _two_columns(given: Any) -> list[Any]:
    if isinstance(given, Mapping) or hasattr(given, "columns"):
        names = list(given if isinstance(given, Mapping) else given.columns)
        if len(names) != 2:
            listed = ", ".join(map(str, names[:8])) or "none"
            raise ValueError(f"{_EXPECTED}, but it has {len(names)}: {listed}. Choose two.")
        return [given[name] for name in names]
    if isinstance(given, str) or not np.iterable(given):
        raise TypeError(f"{_EXPECTED}, not {type(given).__name__}.")
    rows = list(given)
    if len(rows) == 2:
        return rows
    if rows and all(np.shape(row) == (2,) for row in rows):
        return [[row[0] for row in rows], [row[1] for row in rows]]
    raise ValueError(f"{_EXPECTED}, but it has {len(rows):,} items that are not pairs.")


def _numbers(column: Any, name: str) -> Array:
    if hasattr(column, "detach"):  # PyTorch gives NumPy no tensor that has a gradient
        column = column.detach().cpu().tolist()
    try:
        values = np.ma.asarray(column)
        if kind_of(values.dtype) not in "biufO":  # a date or a complex number would be cast
            raise TypeError(f"it holds {values.dtype.name}")
        numbers: Array = np.ma.filled(values.astype(np.float64), np.nan)
    except (TypeError, ValueError) as error:
        raise TypeError(f"The data's {name} must hold real numbers: {error}.") from None
    if numbers.ndim == 0 or numbers.size != len(numbers):
        raise ValueError(f"The data's {name} must be one column, but has shape {numbers.shape}.")
    return numbers.reshape(-1)
