"""Which of a function's arguments are its variables, and which its parameters."""

import inspect
import itertools
import math
import numbers
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from workbench.core import limits
from workbench.core.dtypes import FLOAT32
from workbench.core.graph import Node
from workbench.core.interpreter import InputSpec, make_graph
from workbench.core.state import state
from workbench.core.tensor import Tensor
from workbench.formulas import Formula
from workbench.importers.ownership import as_its_owner_runs_it, is_any_framework_loaded


def variables_and_parameters(
    function: Callable[..., Any],
) -> tuple[tuple[str, ...], dict[str, float]]:
    """Arguments without defaults are variables, and those with a number as default parameters.

    >>> variables_and_parameters(lambda x, y, radius=2.0, label="": x)
    (('x', 'y'), {'radius': 2.0})
    """
    if isinstance(function, Formula):
        return function.variables, function.defaults
    if isinstance(function, np.ufunc):
        return ("x", "y", "z")[: function.nin], {}
    try:
        declared = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return ("x",), {}
    positional = [p for p in declared if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    required = [p.name for p in positional if p.default is p.empty]
    variables = tuple(required or [p.name for p in positional[:1]])
    if not variables and any(p.kind is p.VAR_POSITIONAL for p in declared):
        variables = ("x",)
    defaults: dict[str, float] = {}
    for p in declared:
        if p.name in variables or p.kind not in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY):
            continue
        value = 1.0 if p.default is p.empty else p.default
        if isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value):
            defaults[p.name] = int(value) if isinstance(value, numbers.Integral) else float(value)
    return variables, defaults


class _Decision(BaseException):
    """Ends a trial call whose loop may never end."""


def _count_decision(count: Iterator[int], node: Node) -> None:
    if next(count) == limits.PLOT_DECISIONS:
        raise _Decision


def function_of_numbers(f: Callable[..., Any]) -> Callable[..., Any]:
    """A function of a few numbers: imported, if one call shows it to be a framework's code."""
    if isinstance(f, Formula) or not is_any_framework_loaded():
        return f
    variables, defaults = variables_and_parameters(f)
    one = Tensor(np.ones((), FLOAT32), (), FLOAT32, "cpu")
    tried: list[Callable[..., Any]] = []

    def until_a_decision(function: Callable[..., Any], *inputs: Tensor) -> Any:
        assert state.staging is not None
        state.staging.on_decision = partial(_count_decision, itertools.count())
        return function(*inputs, **defaults)

    def call(function: Callable[..., Any]) -> Callable[..., Any]:
        tried.append(function)
        specs = [InputSpec(name, (), FLOAT32, example=one) for name in variables]
        with suppress(_Decision):
            make_graph(partial(until_a_decision, function), specs, "cpu")
        return function

    try:
        return as_its_owner_runs_it(f, call)
    except Exception:  # whoever traces it next reports that, in its own words
        return next(iter(tried), f)
