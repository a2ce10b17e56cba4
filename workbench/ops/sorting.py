"""Sorting and searching."""

from workbench.core import dtypes, shapes
from workbench.core.registry import OpConfig, register_op

__all__: list[str] = []

# Stable and ascending, with NaN last and -0.0 equal to 0.0.
register_op(
    OpConfig(
        "ArgSort",
        ("x",),
        normalize=lambda x, *, axis=-1: {"axis": shapes.one_axis("ArgSort", axis, x.shape)},
        infer=lambda x, *, axis: (x.shape, dtypes.INT32),
        accepts=dtypes.ORDERED,
    )
)
