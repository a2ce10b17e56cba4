"""The errors that users meet, and the wording that they share."""

from workbench.core.origin import current_source
from workbench.core.state import state


class ShapeError(ValueError):
    """An op was given shapes or axes that do not fit.

    >>> wb.add([1, 2], [1, 2, 3])
    Traceback (most recent call last):
    workbench.core.errors.ShapeError: Add cannot broadcast shapes (2,) and (3,) together...
    """


class AxisError(ShapeError, IndexError):
    """An axis is out of range. Like NumPy's, it is both a ValueError and an IndexError."""


class DTypeError(TypeError):
    """An op or a backend was given a dtype that it cannot take.

    >>> wb.bitwise_and(1.5, 2)
    Traceback (most recent call last):
    workbench.core.errors.DTypeError: BitwiseAnd takes bool or integer tensors, not float32...
    """


class TracerError(TypeError):
    """A value inside `grad`, `jit` or `vmap` was used in a way that the transform cannot follow.

    >>> wb.jit(lambda x: x if x > 0 else -x)(1.0)
    Traceback (most recent call last):
    workbench.core.errors.TracerError: Python asked for the value of a tensor inside jit...
    """


class BackendError(RuntimeError):
    """A backend cannot run here, or cannot run this work.

    >>> wb.register_op(wb.OpConfig("Unfinished", ["x"]))
    >>> wb.apply("Unfinished", 1.0)
    Traceback (most recent call last):
    workbench.core.errors.BackendError: Unfinished has no cpu kernel...
    """


def located(message: str) -> str:
    """The message, followed by the user's own line."""
    source = current_source()
    return message if source is None else f"{message}\n    {source}"


def about(op: str, complaint: str) -> str:
    """A located sentence about an op, under the name that the user called it by."""
    from workbench.core.registry import title_of  # it imports this module

    outer = state.composite
    if outer is None:
        name = title_of(op)
    else:
        name = outer.title if outer.name == op else f"{op} (inside {outer.gloss or outer.name})"
    return located(f"{name} {complaint}.")
