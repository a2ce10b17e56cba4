"""What is in force on the current thread."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

if TYPE_CHECKING:
    from workbench.core.graph import Node
    from workbench.core.origin import Composite, Source
    from workbench.core.staging import Staging
    from workbench.core.tensor import Tensor


P = ParamSpec("P")
R = TypeVar("R")


class _ThreadState(threading.local):
    def __init__(self) -> None:
        self.device: str | None = None  # set by use_backend
        self.staging: Staging | None = None  # the innermost trace that records every op
        self.open_traces = 0
        self.source: Source | None = None
        self.composite: Composite | None = None
        self.forward: Node | None = None  # the node that a backward pass is going through
        self.tangent = False  # that pass is one of the two that make up forward mode
        self.owner: Node | None = None
        self.promoted = False
        self.scope = ""  # the named scopes that are open, joined by dots
        self.iterations: tuple[int, ...] = ()
        self.convention = ""
        # For a custom rule that runs late: what stands now for each tracer that it closes over.
        self.substitutes: dict[int, Tensor] = {}


state = _ThreadState()


class Setting:
    """Sets fields of the state inside a `with` block."""

    def __init__(self, **fields: Any) -> None:
        self._fields = fields

    def __enter__(self) -> None:
        current = vars(state)
        self._outer = {name: current[name] for name in self._fields}
        current.update(self._fields)

    def __exit__(self, *exception: object) -> None:
        vars(state).update(self._outer)


def restores_state(function: Callable[P, R]) -> Callable[P, R]:
    """An interrupt can land inside an `__exit__`. This puts the state back in a single step."""

    @wraps(function)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> R:
        current = state.__dict__
        outer = current.copy()
        try:
            return function(*args, **kwargs)
        finally:
            current |= outer

    return guarded
