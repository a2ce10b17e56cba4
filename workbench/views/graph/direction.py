"""The direction of forward mode: a tangent for each of a graph's inputs, by name."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from workbench.analysis.report import listed
from workbench.core.devices import Array
from workbench.core.dtypes import is_float
from workbench.core.graph import Graph, Node


def movable(graph: Graph) -> dict[str, Node]:
    return {x.attrs["name"]: x for x in graph.inputs if is_float(x.dtype)}


def _tangent(x: Node, given: Any) -> Array:
    """A number stands for every element."""
    name, array = x.attrs["name"], np.asarray(given)
    if array.dtype.kind not in "iuf" or not np.isfinite(array).all():
        raise ValueError(f"The tangent of {name} must be finite and real, not {given!r}.")
    if array.shape not in ((), x.shape):
        raise ValueError(f"The tangent of {name} must have shape {x.shape}, not {array.shape}.")
    return np.full(x.shape, array, x.dtype)


def check_direction(graph: Graph, direction: Mapping[str, Any]) -> None:
    inputs = movable(graph)
    for name, given in direction.items():
        if name not in inputs:
            known = listed(list(inputs)[:8]) or "none"
            raise ValueError(f"A direction names float inputs ({known}), and {name!r} is not one.")
        _tangent(inputs[name], given)


def applicable(graph: Graph, direction: Mapping[str, Any]) -> dict[str, Any]:
    """What applies to this graph. If that is nothing, the first input moves, at a rate of 1."""
    inputs = movable(graph)
    own = {
        name: given
        for name, given in direction.items()
        if name in inputs and np.shape(given) in ((), inputs[name].shape)
    }
    return own or dict.fromkeys(list(inputs)[:1], 1.0)


def tangents(graph: Graph, direction: Mapping[str, Any]) -> dict[Node, Array]:
    """Those of the inputs that move. The others are constants, so that 0 × ∞ cannot arise."""
    own = applicable(graph, direction)
    return {
        x: _tangent(x, own[name]) for name, x in movable(graph).items() if np.any(own.get(name))
    }
