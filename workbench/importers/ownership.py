"""Whose a function is: ours, or a framework's. What it calls decides, not what it is given."""

import inspect
import sys
import traceback
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, TypeVar

from workbench.core import tree
from workbench.core.foreign import is_foreign_array
from workbench.core.limits import LimitError
from workbench.core.tensor import Tensor
from workbench.importers.framework import Framework, Function, ImportedFunction
from workbench.importers.introspection import (
    OURS,
    PACKAGES,
    loaded_names,
    owner_of,
    owner_of_module,
    reachable_values,
)

T = TypeVar("T")


def get_framework(name: str) -> Framework:
    """Each importer loads its library, so it is imported only when that library's code arrives."""
    if name == "torch":
        from workbench.importers import torch

        return torch.FRAMEWORK
    from workbench.importers import jax

    return jax.FRAMEWORK


def from_torch(module_or_function: Function) -> ImportedFunction:
    """A PyTorch module or function as a function of our tensors, for every transform and backend.

    `.parameters` holds a module's by name, and `g(x, parameters=p)` uses others, so that `grad`
    reaches them. The gradient is PyTorch's, and the module is left as it was.

    >>> import torch
    >>> wb.grad(wb.from_torch(torch.nn.functional.softplus))(0.0)
    Tensor(0.5, dtype=float32)
    """
    return _imported("torch", module_or_function)


def from_jax(function: Function) -> ImportedFunction:
    """A JAX function as a function of our tensors, for every transform and backend.

    The gradient is JAX's, at kinks and through `where` too.

    >>> import jax.numpy as jnp
    >>> wb.grad(wb.from_jax(jnp.abs))(0.0)
    Tensor(1., dtype=float32)
    """
    return _imported("jax", function)


def _imported(name: str, f: Function) -> ImportedFunction:
    if isinstance(f, ImportedFunction) and f.framework.name == name:
        return f
    if not callable(f):
        raise TypeError(f"from_{name} takes a function or a model, not {type(f).__name__}.")
    return get_framework(name).imported(f)


def is_any_framework_loaded() -> bool:
    return any(package in sys.modules for package in PACKAGES)


def imported_if_foreign(f: Function) -> Function:
    """A framework's own function, or a model built on it, imported. Any other f as it is."""
    owner = owner_of(f) if is_any_framework_loaded() else None
    return f if owner is None or owner == OURS else _imported(owner, f)


def _named_by(f: Function, leaves: list[Any]) -> list[Any]:
    """What f may call: the models among its arguments, and whatever its code names."""
    return [*filter(callable, leaves), *(value for _, value in reachable_values(f))]


def _owners_of_arrays(leaves: list[Any]) -> list[str]:
    return sorted(filter(None, {owner_of(type(x)) for x in leaves if is_foreign_array(x)}))


def imported_if_in_doubt(f: Function, arguments: Any) -> ImportedFunction | None:
    """f as code of the framework whose arrays it is given, if it names no library at all."""
    leaves = tree.flatten(arguments)[0]
    given = _owners_of_arrays(leaves)
    if not given or any(map(owner_of, [f, *_named_by(f, leaves)])):
        return None
    return _imported(given[0], f)


def _owner_by_methods(functions: list[Any], leaves: list[Any]) -> str | None:
    """The arrays' framework, if a method is used that would mean something else on our tensors."""
    used = {
        name
        for f in functions
        if inspect.isfunction(f) and owner_of(f) is None
        for name in loaded_names(f.__code__, "LOAD_ATTR", "LOAD_METHOD")
    }
    given = _owners_of_arrays(leaves)
    return next((name for name in given if used & get_framework(name).unlike_ours), None)


class _ForeignResultError(TypeError):
    owner: str


def require_own_result(result: Any) -> None:
    """A function that returns only a framework's arrays did its work there, out of our sight."""
    owners = {owner_of(type(x)) if is_foreign_array(x) else None for x in tree.flatten(result)[0]}
    if len(owners) == 1 and (owner := owners.pop()):
        error = _ForeignResultError(f"The function returned {owner}'s arrays. Use wb.from_{owner}.")
        error.owner = owner
        raise error


def _owner_by_error(error: Exception, arguments: Any) -> str | None:
    """The framework that f was trying to use, when it failed on our tensors."""
    if isinstance(error, _ForeignResultError):
        return error.owner
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if (owner := owner_of_module(frame.f_globals.get("__name__"))) not in (None, OURS):
            return owner
    loaded = list(dict.fromkeys(name for key, name in PACKAGES.items() if key in sys.modules))
    # Where the frameworks' methods are alike, the arguments are all there is to go by.
    given = {owner_of(type(x)) for x in tree.flatten(arguments)[0]}
    loaded.sort(key=lambda name: name not in given)
    if isinstance(error, AttributeError) and isinstance(error.obj, Tensor):
        return next((x for x in loaded if get_framework(x).has_method(error.name or "")), None)
    return loaded[0] if type(error) is TypeError and loaded[0] in given else None


def as_its_owner_runs_it(f: Function, attempt: Callable[[Function], T], arguments: Any = ()) -> T:
    """`attempt(f)`, or `attempt` of f imported, if f turns out to be a framework's code."""
    f = imported_if_foreign(f)
    if not is_any_framework_loaded() or owner_of(f) == OURS:
        return attempt(f)
    leaves = tree.flatten(arguments)[0]
    named = _named_by(f, leaves)
    owners = {owner_of(x) for x in named}
    foreign = min(filter(None, owners - {OURS}), default=None)
    if not any(owners):
        foreign = _owner_by_methods([f, *named], leaves)
    if foreign is None:
        try:
            with ExitStack() as stack:  # it may yet reach a model by a way that was not read
                for name in filter(None, {owner_of(type(x)) for x in leaves} - {OURS}):
                    stack.enter_context(get_framework(name).preserving())
                return attempt(f)
        except Exception as error:
            if OURS in owners or (foreign := _owner_by_error(error, arguments)) is None:
                raise
        return attempt(_imported(foreign, f))
    # It names the framework, but may want only a constant or a utility from it.
    imported = _imported(foreign, f)
    first, second = (f, imported) if OURS in owners else (imported, f)
    with get_framework(foreign).preserving():
        try:
            return attempt(first)
        except LimitError:
            raise
        except Exception as error:
            try:
                return attempt(second)
            except LimitError:
                raise
            except Exception as other:
                # Of our tensors, a framework says only that they are not its own.
                is_refusal = first is f and type(error) in (
                    TypeError,
                    AttributeError,
                    _ForeignResultError,
                )
                raise (other if is_refusal else error) from None
