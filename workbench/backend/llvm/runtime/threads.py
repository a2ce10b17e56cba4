"""Running one kernel on every core, and a long loop where it can be interrupted."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial

import numpy as np

from workbench.backend.llvm.runtime.machine import MachineCode
from workbench.backend.threads import core_count, helper_pool
from workbench.core.devices import Array
from workbench.core.origin import Source, at, current_source


def _on_behalf(source: Source | None, work: Callable[[], None]) -> None:
    """On another thread, an error still names the caller's line."""
    with at(source):
        work()


def run_in_chunks(code: MachineCode, chunks: int, arrays: tuple[Array, ...]) -> None:
    """Any thread may take any chunk: an element's result does not depend on who computes it."""
    counter = np.zeros(1, np.int32)

    def work() -> None:
        try:
            code.run((*arrays, counter))
        finally:
            counter[0] = chunks  # after an error, nobody starts another

    futures, source = [], current_source()
    with suppress(RuntimeError):  # Python has no threads to give, or is exiting
        for _ in range(min(core_count(), chunks // 2) - 1):
            futures.append(helper_pool(core_count() - 1).submit(_on_behalf, source, work))
    try:
        work()
    finally:
        started = [future for future in futures if not future.cancel()]
        wait(started)
    for future in started:
        future.result()


def run_interruptibly(code: MachineCode, arrays: tuple[Array, ...]) -> None:
    """Python handles Ctrl-C only between calls, so another thread makes this one."""
    with ThreadPoolExecutor(1, thread_name_prefix="workbench-loop") as thread:
        try:
            future = thread.submit(_on_behalf, current_source(), partial(code.run, arrays))
        except RuntimeError:  # Python has no threads to give, or is exiting
            return code.run(arrays)
        try:
            future.result()
        finally:
            arrays[0][0] = 1  # see `LoopFunction`
