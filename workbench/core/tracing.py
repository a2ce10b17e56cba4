"""Traces and tracers: how a transform sees the ops that a function runs."""

from __future__ import annotations

import itertools
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from workbench.core import hooks
from workbench.core.devices import Attrs, backend_table
from workbench.core.dtypes import DType
from workbench.core.errors import TracerError, located
from workbench.core.registry import OpConfig
from workbench.core.results import RESULT, Spec, call_attrs, result_specs
from workbench.core.shapes import Shape
from workbench.core.state import state
from workbench.core.tensor import Tensor

if TYPE_CHECKING:
    from workbench.core.graph import Node

_levels = itertools.count()


class Trace(ABC):
    """Records ops while it is open. The newest trace sees an op first, so nesting cannot confuse
    one transform's variables with another's."""

    def __init__(self, transform: str) -> None:
        self.transform = transform
        self.level = next(_levels)
        self.closed = False

    def __enter__(self) -> Self:
        hooks.before_tracing()
        state.open_traces += 1
        return self

    def __exit__(self, *exception: object) -> None:
        self.closed = True
        state.open_traces -= 1

    def require_open(self) -> None:
        if self.closed:
            raise TracerError(
                located(
                    f"This tensor escaped from a {self.transform} that has ended: it was stored "
                    "in an outer list, attribute or global. Return it from the function instead "
                    "(grad has has_aux=True for that)."
                )
            )

    @abstractmethod
    def record(
        self,
        op: OpConfig,
        inputs: Sequence[Tensor],
        attrs: Attrs,
        shape: Shape,
        dtype: DType,
        device: str,
    ) -> Tensor: ...

    @abstractmethod
    def record_several(
        self,
        op: OpConfig,
        inputs: Sequence[Tensor],
        attrs: Attrs,
        specs: Sequence[Spec],
        device: str,
    ) -> list[Tensor]: ...


class Tracer(Tensor):
    """Stands in for a tensor inside a transform."""

    __slots__ = ("traced_by",)
    traced_by: Trace

    def __init_subclass__(cls) -> None:
        cls.__name__ = "Tensor"  # what Python's own errors call it, as in "has no attribute"

    # Not an ABC, which would slow down every isinstance. Subclasses also replace numpy and peek.
    def moved(self, device: str) -> Tensor:
        """The same on another backend, which has this dtype."""
        raise NotImplementedError

    def staged_node(self) -> Node | None:
        """The graph node that it stands for, if a graph is being recorded."""
        raise NotImplementedError

    def __repr__(self) -> str:
        try:
            values = f"{self.peek()}, "
        except TracerError:
            values = ""
        return (
            f"Tensor({values}shape={self.shape}, dtype={self.dtype}, in {self.traced_by.transform})"
        )


def node_of(value: object) -> Node | None:
    return value.staged_node() if isinstance(value, Tracer) else None


def run(
    op: OpConfig, inputs: Sequence[Tensor], attrs: Attrs, shape: Shape, dtype: DType, device: str
) -> Tensor:
    """Hand a checked op to the newest trace that it concerns, or else to its backend."""
    if op.results:
        return run_several(op, inputs, call_attrs(attrs), device)[attrs[RESULT]]
    top: Trace | None = state.staging
    for tensor in inputs:
        trace = tensor.traced_by
        if trace is not None and (top is None or trace.level > top.level):
            top = trace
    if top is None:
        data = backend_table[device].run(op.name, inputs, attrs, shape, dtype)
        return Tensor(data, shape, dtype, device)
    if top.closed:
        top.require_open()
    return top.record(op, inputs, attrs, shape, dtype, device)


def run_several(op: OpConfig, inputs: Sequence[Tensor], attrs: Attrs, device: str) -> list[Tensor]:
    """`run` for all the results of an op that has several."""
    specs = result_specs(op, inputs, attrs)
    traces = [
        trace for trace in (state.staging, *(x.traced_by for x in inputs)) if trace is not None
    ]
    if not traces:
        stored = backend_table[device].run_several(op.name, inputs, attrs, specs)
        return [Tensor(data, *spec, device) for data, spec in zip(stored, specs, strict=True)]
    top = max(traces, key=lambda trace: trace.level)
    top.require_open()
    return top.record_several(op, inputs, attrs, specs, device)
