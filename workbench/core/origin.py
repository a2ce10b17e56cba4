"""Where a node came from: a span of a formula or a line of Python, and by which route."""

from __future__ import annotations

import importlib.util
import linecache
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from workbench.core import glosses
from workbench.core.state import Setting, state

if TYPE_CHECKING:
    from workbench.core.graph import Node

_SCIPY = importlib.util.find_spec("scipy")  # found without the time that importing it takes
_LIBRARY_FOLDERS = (
    os.path.dirname(os.path.dirname(__file__)) + os.sep,
    os.path.dirname(np.__file__) + os.sep,
    *(folder + os.sep for folder in (_SCIPY and _SCIPY.submodule_search_locations) or ()),
)


class Span(NamedTuple):
    """The characters `text[start:end]` of a formula."""

    text: str
    start: int
    end: int

    @property
    def code(self) -> str:
        return self.text[self.start : self.end]

    @property
    def place(self) -> str:
        return f"formula, characters {self.start + 1} to {self.end}"

    def __str__(self) -> str:
        return f"{self.code}    ({self.place})"


class GlslSpan(Span):
    """Characters of a GLSL text, which has lines, and which is no formula."""

    # Where the calls that led here start. It is no field, so spans are equal whoever called them.
    callers: tuple[int, ...] = ()

    @property
    def line(self) -> int:
        return self.text.count("\n", 0, self.start) + 1

    @property
    def place(self) -> str:
        return f"line {self.line}"

    def __str__(self) -> str:
        return f"{' '.join(self.code.split())}    ({self.place})"


class Line(NamedTuple):
    """A line of the user's Python."""

    filename: str
    number: int

    @property
    def code(self) -> str:
        return linecache.getline(self.filename, self.number).strip()

    @property
    def place(self) -> str:
        ipython = sys.modules.get("IPython")
        shell = ipython.get_ipython() if ipython else None
        cell = shell.compile.format_code_name(self.filename) if shell else None
        name = f"cell {cell[1]}" if cell else os.path.basename(self.filename)
        return f"{name}, line {self.number}"

    def __str__(self) -> str:
        return f"{self.code}    ({self.place})".lstrip()


Source = Span | Line


class Composite:
    """One call of an op that is made of other ops. All the nodes of that call share it.

    `inputs` holds, for each positional argument, its node, or the argument if it has none.
    """

    __slots__ = ("inputs", "name", "options", "output", "public_name")

    def __init__(self, name: str, public_name: str | None) -> None:
        self.name = name
        self.public_name = public_name
        self.inputs: tuple[object, ...] = ()
        self.options: dict[str, object] = {}
        self.output: Node | None = None

    @property
    def gloss(self) -> str:
        return glosses.gloss(self.name, self.public_name)

    @property
    def title(self) -> str:
        """Its name in a report: "Softmax", or "Pack (stack)"."""
        return glosses.title(self.name, self.gloss)


class Origin(NamedTuple):
    """A backward node has the source and composite of the `forward` node whose rule made it.

    A view sets `owner`, to learn after any transforms which of its own nodes this one works for.
    """

    source: Source | None = None
    composite: Composite | None = None
    forward: Node | None = None
    owner: Node | None = None
    promoted: bool = False  # a cast to float64 that mixed dtypes called for, and not the user
    scope: str = ""  # the named scopes around it, such as "blocks.3.attn"
    iterations: tuple[int, ...] = ()  # of the loops that a tool wrote it out of, outermost first
    convention: str = ""  # the framework whose gradient rules it follows, if not ours
    tangent: bool = False  # forward mode made it, from the rule of `forward`


def add_library(folder: str) -> None:
    """Lines in this folder are never the user's."""
    global _LIBRARY_FOLDERS
    _LIBRARY_FOLDERS = (*_LIBRARY_FOLDERS, folder + os.sep)


def is_library(filename: str) -> bool:
    return filename.startswith(_LIBRARY_FOLDERS)


def current_source() -> Source | None:
    """The formula span being evaluated, or else the innermost line that is the user's."""
    if state.source is not None:
        return state.source
    frame = sys._getframe(1)
    while frame.f_code.co_filename.startswith(_LIBRARY_FOLDERS):
        if frame.f_back is None:
            return None
        frame = frame.f_back
    return Line(frame.f_code.co_filename, frame.f_lineno)


def current() -> Origin:
    return Origin(
        current_source(),
        state.composite,
        state.forward,
        state.owner,
        state.promoted,
        state.scope,
        state.iterations,
        state.convention,
        state.tangent,
    )


def at(source: Source | None) -> Setting:
    """Give this source to the nodes made inside a `with` block."""
    return Setting(source=source)


@contextmanager
def named_scope(name: str) -> Iterator[None]:
    """Name the ops inside a `with` block, or a decorated function, for graphs and reports.

    >>> def f(x):
    ...     with wb.named_scope("blocks"), wb.named_scope("3"):
    ...         return wb.log(x)
    >>> wb.diagnose(f, 0.0).module
    'blocks.3'
    """
    if not isinstance(name, str):
        raise TypeError(f"A scope's name is a string, not {name!r}.")
    with Setting(scope=".".join(filter(None, [state.scope, name]))):
        yield


def restored(origin: Origin) -> Setting:
    """Give this whole origin to the nodes made inside a `with` block."""
    source, composite, forward, owner, promoted, scope, iterations, convention, tangent = origin
    return Setting(
        source=source,
        composite=composite,
        forward=forward,
        owner=owner,
        promoted=promoted,
        scope=scope,
        iterations=iterations,
        convention=convention,
        tangent=tangent,
    )


def backward_through(node: Node) -> Setting:
    """Mark the nodes made inside a `with` block as the backward pass of this one."""
    source, composite, _, owner, _, scope, iterations, *_ = node.origin
    return Setting(
        source=source,
        composite=composite,
        forward=node,
        owner=owner,
        scope=scope,
        iterations=iterations,
    )
