"""What is in force on the current thread."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from workbench.core.graph import Node
    from workbench.core.origin import Composite, Source
    from workbench.core.staging import Staging


class _State(threading.local):
    device: str | None = None  # set by use_backend
    staging: Staging | None = None  # the innermost trace that records every op
    open_traces: int = 0
    source: Source | None = None
    composite: Composite | None = None
    forward: Node | None = None  # the node that a backward pass is going through


state = _State()
