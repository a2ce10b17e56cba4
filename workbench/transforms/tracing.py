"""From a Python function and its arguments to a graph."""

import inspect
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from workbench.core import dtypes, tree
from workbench.core.convert import device_of, host_array, is_list_of_numbers, move
from workbench.core.dtypes import WEAK_KINDS
from workbench.core.foreign import is_foreign_array
from workbench.core.graph import Graph, ancestors, descendants
from workbench.core.interpreter import (
    InputSpec,
    make_graph,
)
from workbench.core.tensor import Tensor
from workbench.transforms.object_state import object_state

_DATA = (Tensor, np.ndarray, np.generic, bool, int, float, complex, list)
_DOUBLE = (dtypes.FLOAT64, np.dtype(np.complex128))


class _Static:
    """An argument that is part of the function rather than an input of its graph."""

    def __init__(self, value: Hashable) -> None:
        self.value = value


class Call:
    """A call's arguments, split into the graph's inputs and all that decides the graph."""

    def __init__(
        self,
        args: Sequence[Any],
        kwargs: dict[str, Any],
        static: Collection[int | str] = (),
        device: str | None = None,
    ) -> None:
        if static:
            args = [_Static(arg) if n in static else arg for n, arg in enumerate(args)]
            kwargs = {name: _Static(arg) if name in static else arg for name, arg in kwargs.items()}
        self._leaves, self._structure = tree.flatten((tuple(args), kwargs), is_list_of_numbers)
        self.device = device or device_of(self._leaves)
        self._inputs = {
            index: self._tensor(leaf)
            for index, leaf in enumerate(self._leaves)
            if isinstance(leaf, _DATA) or is_foreign_array(leaf)
        }
        self._widen_weak_floats()

    def _tensor(self, leaf: Any) -> Tensor:
        if isinstance(leaf, Tensor) and (leaf.device == self.device or leaf.traced_by is not None):
            return move(leaf, self.device)
        array = host_array(leaf, self.device, copy=False)
        return Tensor(array, array.shape, array.dtype, self.device)

    def _widen_weak_floats(self) -> None:
        """Beside float64 data, a Python float keeps all its digits."""
        if any(x.dtype == dtypes.FLOAT64 for x in self._inputs.values()):
            self.widen(range(len(self._inputs)))

    def widen(self, places: Iterable[int]) -> None:
        """Make float64 of the Python floats at these places among the inputs."""
        indices = list(self._inputs)
        for index in (indices[place] for place in places):
            if type(self._leaves[index]) is float:
                self._inputs[index] = self._tensor(np.float64(self._leaves[index]))

    def _floats_that_meet_float64(self, graph: Graph) -> list[int]:
        """The Python floats that the graph would round to float32, only to widen them again."""
        casts = [n for n in graph.nodes if n.op == "Cast" and n.dtype in _DOUBLE]
        floats = {
            x: place
            for place, (index, x) in enumerate(zip(self._inputs, graph.inputs, strict=False))
            if type(self._leaves[index]) is float and x.dtype == dtypes.FLOAT32
        }
        if not (casts and floats):
            return []
        # What Python itself would have computed, had these not been tensors.
        arrays = [n for n in graph.nodes if n.is_leaf and n.shape]
        arrays += [x for x in graph.inputs if x not in floats and dtypes.is_float(x.dtype)]
        rounded = descendants(graph.nodes, arrays)
        reached = ancestors(cast for cast in casts if cast not in rounded)
        return [floats[x] for x in reached if x in floats]

    @property
    def inputs(self) -> list[Tensor]:
        """They borrow the caller's arrays."""
        return list(self._inputs.values())

    @property
    def key(self) -> Hashable:
        """Equal for two calls that give the same graph."""
        parts: list[Hashable] = [self._structure, self.device]
        for index, leaf in enumerate(self._leaves):
            if (x := self._inputs.get(index)) is not None:
                parts.append((x.shape, x.dtype, type(leaf) in WEAK_KINDS))
            else:
                value = leaf.value if type(leaf) is _Static else leaf
                parts.append((value, object_state([value])))
        return tuple(parts)

    def _names(self, f: Callable[..., Any]) -> list[str]:
        args, kwargs = self._structure[2]
        declared = parameter_names(f)
        labels = [declared[n] if n < len(declared) else f"x{n}" for n in range(len(args[2]))]
        parts = zip([*labels, *kwargs[1]], [*args[2], *kwargs[2]], strict=True)
        return [path for label, part in parts for path in tree.paths(part, label)]

    def stage(self, transform: str, f: Callable[..., Any], *, examples: bool = False) -> Graph:
        """The graph. Read `inputs` after this, since it may widen some of them."""
        graph = self._stage(transform, f, examples)
        if narrow := self._floats_that_meet_float64(graph):
            self.widen(narrow)
            return self._stage(transform, f, examples)
        return graph

    def _stage(self, transform: str, f: Callable[..., Any], examples: bool) -> Graph:
        leaves = [leaf.value if type(leaf) is _Static else leaf for leaf in self._leaves]
        names = self._names(f)
        specs = [
            InputSpec(
                names[n], x.shape, x.dtype, type(leaves[n]) in WEAK_KINDS, x if examples else None
            )
            for n, x in self._inputs.items()
        ]

        def call(*inputs: Tensor) -> Any:
            filled = tree.replaced(leaves, self._inputs, inputs)
            args, kwargs = tree.unflatten(self._structure, filled)
            return f(*args, **kwargs)

        return make_graph(call, specs, self.device, transform)


def parameter_names(f: Callable[..., Any]) -> list[str]:
    """The names of the parameters that can be given by position."""
    try:
        parameters = inspect.signature(f).parameters.values()
    except (TypeError, ValueError):
        return []
    return [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]


def trace(f: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Graph:
    """The graph of ops that f runs on these arguments. Python's `if` follows their values.

    >>> [node.op for node in wb.trace(wb.grad(wb.cos), 1.0).nodes]
    ['Input', 'Sin', 'Neg', 'Constant', 'Multiply']
    """
    return Call(args, kwargs).stage("trace", f, examples=True)
