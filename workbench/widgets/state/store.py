"""How the shared state changes: under one lock, in batches, with failures put on show."""

from __future__ import annotations

import threading
import traceback
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any

import traitlets

from workbench.core import origin
from workbench.formulas import FormulaError

# One lock for all benches: a kernel registered from one of them reaches every other.
LOCK = threading.RLock()


def describe(error: BaseException) -> str:
    """An exception in words, with the user's own line if it was raised under one."""
    if isinstance(error, FormulaError):
        return f"{error.cause} {error.suggestion}".strip()
    if type(error).__module__.startswith("workbench."):
        return str(error)
    message = f"{type(error).__name__}: {error}"
    line = None
    for frame, number in traceback.walk_tb(error.__traceback__):
        filename, module = frame.f_code.co_filename, frame.f_globals.get("__name__")
        if not origin.is_library(filename) and module not in ("contextlib", "traitlets.traitlets"):
            line = origin.Line(filename, number)
    if line is None and isinstance(error, traitlets.TraitError | ValueError | TypeError):
        return str(error)  # a refusal in the bench's own words
    return message if line is None or str(line) in message else f"{message}\n    {line}"


class Store(traitlets.HasTraits):
    """Traits that change in batches.

    `observe(handler, type="batch")` hears once after each, with the traits' names as `change.new`.
    """

    error = traitlets.Unicode(read_only=True, help="The message on show, or nothing.")
    busy = traitlets.Unicode(read_only=True, help="What slow work is under way, or nothing.")

    def __init__(self) -> None:
        self._changed: set[str] = set()
        self._depth = 0
        self._errors: dict[Hashable, tuple[str, object]] = {}  # a message, and its occasion
        super().__init__()

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_") or not self.has_trait(name):
            super().__setattr__(name, value)
        else:
            with self.changing():
                super().__setattr__(name, value)

    def notify_change(self, change: Any) -> None:
        self._changed.add(change["name"])
        super().notify_change(change)

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Make the changes inside as one batch. No other thread sees them half made."""
        with LOCK:
            self._depth += 1
            try:
                yield
            finally:
                try:
                    while self._depth == 1 and self._changed:
                        changed, self._changed = frozenset(self._changed), set()
                        super().notify_change(traitlets.Bunch(type="batch", name="", new=changed))
                finally:
                    self._depth -= 1

    def report(self, owner: Hashable, message: str) -> None:
        """Show a message until its owner withdraws it. The newest is on top."""
        with self.changing():
            self._errors.pop(owner, None)
            self._errors[owner] = message, object()
            self.set_trait("error", message)

    def withdraw(self, owner: Hashable) -> bool:
        """Take back the owner's message, and say whether there was one."""
        with self.changing():
            if self._errors.pop(owner, None) is None:
                return False
            self.set_trait("error", next(reversed(self._errors.values()), [""])[0])
            return True

    @contextmanager
    def guard(self, owner: Hashable) -> Iterator[None]:
        """One batch, whose exception is shown instead of raised. Success withdraws the last."""
        with self.changing():
            earlier = self._errors.get(owner)
            try:
                yield
            except Exception as error:
                self.report(owner, describe(error))
            else:
                if self._errors.get(owner) is earlier:
                    self.withdraw(owner)

    @contextmanager
    def working(self, label: str) -> Iterator[None]:
        """Show a progress bar with this label, should the work inside take long."""
        with self.changing():
            outer = self.busy
            self.set_trait("busy", label)
            try:
                yield
            finally:
                self.set_trait("busy", outer)
