"""The trace that records with values, so that Python's control flow works under `grad`."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from workbench.core.convert import move
from workbench.core.counterparts import conversion_advice
from workbench.core.devices import Array, Attrs
from workbench.core.dtypes import DType, is_inexact
from workbench.core.errors import TracerError, located
from workbench.core.graph import Node
from workbench.core.registry import OpConfig
from workbench.core.results import Spec, result_attrs
from workbench.core.shapes import Shape
from workbench.core.state import state
from workbench.core.tensor import Tensor
from workbench.core.tracing import Trace, Tracer, node_of, run, run_several


@dataclass(slots=True)
class Entry:
    op: OpConfig
    inputs: Sequence[Tensor]
    places: Sequence[int | None]  # of the inputs on the tape; None for a constant
    attrs: Attrs
    output: Tensor
    convention: str  # as in `Origin`
    # Of an op with several results: all of them, and the place of each that has a gradient.
    outputs: Sequence[Tensor] = ()
    output_places: Sequence[int | None] = ()


class Taped(Tracer):
    """A value that depends on a variable being differentiated."""

    __slots__ = ("place", "value")
    traced_by: Tape

    def __init__(self, tape: Tape, value: Tensor, place: int) -> None:
        self.shape = value.shape
        self.dtype = value.dtype
        self.device = value.device
        self.traced_by = tape
        self.value = value
        self.place = place

    def numpy(self) -> Array:
        self.traced_by.require_open()
        raise TracerError(
            located(
                conversion_advice(self.traced_by.transform)
                or f"Turning a tensor into a Python number or NumPy array inside "
                f"{self.traced_by.transform} would drop its gradient. Keep it a tensor (wb.sin or "
                "np.sin, not math.sin; wb.stack, not np.array), or say that you mean it with "
                "wb.stop_gradient(x)."
            )
        )

    def peek(self) -> Array:
        self.traced_by.require_open()
        return self.value.peek()

    def moved(self, device: str) -> Tensor:
        self.traced_by.require_open()
        return Taped(self.traced_by, move(self.value, device), self.place)

    def staged_node(self) -> Node | None:
        return node_of(self.value)


class Tape(Trace):
    def __init__(self, transform: str) -> None:
        super().__init__(transform)
        self.entries: list[Entry | None] = []  # None stands for a variable
        self._seen: dict[Hashable, Taped] = {}

    def __exit__(self, *exception: object) -> None:
        self._seen.clear()  # a cycle, which would keep the tape's arrays alive
        super().__exit__(*exception)

    def variable(self, value: Tensor) -> Taped:
        self.entries.append(None)
        return Taped(self, value, len(self.entries) - 1)

    def split(self, tensor: Tensor) -> tuple[Tensor, int | None]:
        """A tensor's value, and its place if it is on this tape."""
        if type(tensor) is Taped and tensor.traced_by is self:
            return tensor.value, tensor.place
        return tensor, None

    def record(
        self,
        op: OpConfig,
        inputs: Sequence[Tensor],
        attrs: Attrs,
        shape: Shape,
        dtype: DType,
        device: str,
    ) -> Tensor:
        values: list[Tensor] = []
        places: list[int | None] = []
        for x in inputs:
            if type(x) is Taped and x.traced_by is self:
                values.append(x.value)
                places.append(x.place)
            else:
                values.append(x)
                places.append(None)
        output = run(op, values, attrs, shape, dtype, device)
        if not is_inexact(dtype) or "stops_gradient" in op.traits:
            return output
        result = Taped(self, output, len(self.entries))
        if state.staging is not None and (node := node_of(output)) is not None:
            # Share what the graph shares, or each order would differentiate every copy again.
            key = node, *places, output.place if type(output) is Taped else None
            if (earlier := self._seen.setdefault(key, result)) is not result:
                return earlier
        self.entries.append(Entry(op, values, places, attrs, output, state.convention))
        return result

    def record_several(
        self,
        op: OpConfig,
        inputs: Sequence[Tensor],
        attrs: Attrs,
        specs: Sequence[Spec],
        device: str,
    ) -> list[Tensor]:
        values, places = zip(*map(self.split, inputs), strict=True)
        outputs = run_several(op, values, attrs, device)
        if "stops_gradient" in op.traits:
            return outputs
        results = list(outputs)
        output_places: list[int | None] = [None] * len(outputs)
        for index, output in enumerate(outputs):
            if is_inexact(output.dtype):
                place = output_places[index] = len(self.entries)
                results[index] = Taped(self, output, place)
                own = result_attrs(attrs, index)
                self.entries.append(
                    Entry(op, values, places, own, output, state.convention, outputs, output_places)
                )
        return results
