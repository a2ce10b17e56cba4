"""Recursion on a list in place of Python's stack, which inlined calls would overflow.

A task is a generator. It calls another with `result = yield task`.
"""

from collections.abc import Generator
from typing import Any, TypeVar

T = TypeVar("T")
Task = Generator[Any, Any, T]


def finish(task: Task[T]) -> T:
    callers: list[Task[Any]] = []
    result: Any = None
    while True:
        try:
            called = task.send(result)
        except StopIteration as done:
            result = done.value
            if not callers:
                return result
            task = callers.pop()
        else:
            callers.append(task)
            task, result = called, None
