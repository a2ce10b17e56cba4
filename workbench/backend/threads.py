"""The threads that help with large arrays."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache


@cache
def core_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return cores or 1


def helper_pool(count: int) -> ThreadPoolExecutor:
    return _pool(os.getpid(), count)


@cache
def _pool(process: int, count: int) -> ThreadPoolExecutor:
    """Keyed on the process, since a forked child has none of its parent's threads."""
    pool = ThreadPoolExecutor(count, thread_name_prefix="workbench-cpu")
    # Start them all now: a submit that cannot start its thread raises, yet leaves its work queued.
    all_started = threading.Event()
    try:
        for _ in range(count):
            pool.submit(all_started.wait)
    except RuntimeError:
        pool.shutdown(wait=False, cancel_futures=True)
    finally:
        all_started.set()
    return pool
