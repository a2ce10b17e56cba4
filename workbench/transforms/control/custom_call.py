"""Calling a function that has a derivative of the user's own.

The function's ops run as they are, on arguments that no gradient reaches. A CustomGradient op then
hands on the results unchanged, and calls the rule when a gradient comes back through it.
"""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, update_wrapper
from typing import Any

import numpy as np

from workbench.core import shapes, tree
from workbench.core.convert import as_tensor, device_of, move
from workbench.core.devices import Attrs
from workbench.core.dtypes import is_inexact
from workbench.core.errors import ShapeError, TracerError, located
from workbench.core.interpreter import InputSpec, call_graph, make_graph
from workbench.core.origin import Composite
from workbench.core.registry import get_op
from workbench.core.state import Setting, state
from workbench.core.tensor import Tensor
from workbench.core.tracing import Tracer, run_several
from workbench.ops.elementwise.casting import stop_gradient
from workbench.transforms.backward import Cotangent, cotangent_rules
from workbench.transforms.batching import Batch, batching_rules, vmap, with_rows
from workbench.transforms.control.calls import outside_tensors
from workbench.transforms.control.functions import trace_call
from workbench.transforms.control.operands import labels
from workbench.transforms.control.pullback import NOWHERE, Packed, Pullback, packed
from workbench.transforms.tape import Entry

Function = Callable[..., Any]
# From a CustomGradient's operands, which of them are wanted, and its results' cotangents.
Pull = Callable[[Sequence[Tensor], Sequence[bool], Sequence[Packed]], list[Packed]]
_serials = itertools.count(1)


@dataclass(frozen=True, eq=False, repr=False)
class CustomRule:
    """The attribute of a CustomGradient op. It gives a cotangent for each operand."""

    name: str  # of the user's function
    kind: str  # "custom_vjp" or "custom_jvp"
    pull: Pull
    call: Callable[..., list[Tensor]]  # the function again, from the operands after its results
    varied: Mapping[int, str]  # the names of those among them that the rule gives a gradient
    _serial: int = field(default_factory=lambda: next(_serials), init=False)

    def __str__(self) -> str:
        return f"{self.kind} rule of {self.name}"

    def __repr__(self) -> str:
        """Graphs compare attributes by this, and no two rules are known to be the same."""
        return f"<{self}, call {self._serial}>"


class CustomCall:
    """One call of a function that has a rule."""

    def __init__(self, owner: CustomFunction, args: Sequence[Any]) -> None:
        self.owner = owner
        self.static = sorted(n % len(args) for n in owner.nondiff_argnums)
        self.varied = [n for n in range(len(args)) if n not in self.static]
        self._leaves, self._structure = tree.flatten(list(args))
        self.device = device_of(self._leaves)
        names = labels(owner.fun, [f"x{n}" for n in range(len(args))])
        pairs = zip(self._structure[2], names, strict=True)
        self._names = [path for part, name in pairs for path in tree.paths(part, name)]
        owners = [n for n, arg in enumerate(args) for _ in tree.flatten(arg)[0]]
        # NumPy data that is not differentiated stays as it is, since it may be a shape or an axis.
        self.arrays = {
            place: as_tensor(leaf, self.device)
            for place, (leaf, n) in enumerate(zip(self._leaves, owners, strict=True))
            if isinstance(leaf, Tensor) or (isinstance(leaf, np.ndarray) and n in self.varied)
        }
        self.varied_places = [place for place, n in enumerate(owners) if n in self.varied]
        self._leaves = tree.replaced(self._leaves, self.arrays, [None] * len(self.arrays))
        self._places = list(self.arrays)
        self._captured: list[Tensor] = []
        self._substitutes = state.substitutes

    def _arguments(self, arrays: Sequence[Any]) -> list[Any]:
        return tree.unflatten(self._structure, tree.replaced(self._leaves, self._places, arrays))

    def run(self) -> Any:
        arrays = list(self.arrays.values())
        stopped = [
            x if x.traced_by is None or not is_inexact(x.dtype) else stop_gradient(x)
            for x in arrays
        ]
        leaves: list[Any] = []
        if state.staging is None:
            leaves, self.result_structure = tree.flatten(self._flat(*stopped))
        if state.staging is not None or any(isinstance(leaf, Tracer) for leaf in leaves):
            # The rule may run when this trace has ended, so it must know what f closes over.
            body, inputs = trace_call(self.owner.kind, self._flat, stopped, {})
            self._captured = [x for x in outside_tensors([body]) if x.traced_by is not None]
            leaves, self.result_structure = call_graph(body, inputs), body.structure
        results = [as_tensor(leaf, self.device) for leaf in leaves]
        self.result_specs = [(y.shape, y.dtype) for y in results]
        self._floats = [n for n, y in enumerate(results) if is_inexact(y.dtype)]
        operands = [*(results[n] for n in self._floats), *arrays, *self._captured]
        varied = {n: self._names[p] for n, p in enumerate(self._places) if p in self.varied_places}
        rule = CustomRule(self.owner.name, self.owner.kind, self._pull, self._again, varied)
        with Setting(composite=Composite(self.owner.name, None)):
            marked = apply_rule(operands, rule, len(self._floats))
        return tree.unflatten(self.result_structure, tree.replaced(results, self._floats, marked))

    def _flat(self, *arrays: Tensor) -> Any:
        return self.owner.fun(*self._arguments(arrays))

    def _again(self, *operands: Tensor) -> list[Tensor]:
        arrays, captured = operands[: len(self._places)], operands[len(self._places) :]
        results = self._with_closure(lambda: self.owner(*self._arguments(arrays)), captured)
        return [as_tensor(tree.flatten(results)[0][n], self.device) for n in self._floats]

    def _pull(
        self, operands: Sequence[Tensor], wanted: Sequence[bool], dys: Sequence[Packed]
    ) -> list[Packed]:
        count, end = len(dys), len(dys) + len(self._places)
        chosen = [
            p
            for p, want in zip(self._places, wanted[count:], strict=False)
            if want and p in self.varied_places
        ]

        def by_rule() -> dict[int, Packed]:
            seeds = tree.replaced([NOWHERE] * len(self.result_specs), self._floats, dys)
            return self.owner.pull(self, self._arguments(operands[count:end]), chosen, seeds)

        found = self._with_closure(by_rule, operands[end:]) if chosen else {}
        through_closure = self._pull_closure(operands[count:end], operands[end:], wanted[end:], dys)
        return [
            *[NOWHERE] * count,
            *(found.get(p, NOWHERE) for p in self._places),
            *through_closure,
        ]

    def _pull_closure(
        self,
        arrays: Sequence[Tensor],
        captured: Sequence[Tensor],
        wanted: Sequence[bool],
        dys: Sequence[Packed],
    ) -> list[Packed]:
        """The rule says nothing of what f closes over, so that gets the gradient of f's own ops."""
        if not any(wanted):
            return [NOWHERE] * len(captured)

        def plain(*inputs: Tensor) -> list[Tensor]:
            given, closure = inputs[: len(arrays)], inputs[len(arrays) :]
            results = tree.flatten(self._with_closure(partial(self._flat, *given), closure))[0]
            return [results[n] for n in self._floats]

        specs = [InputSpec(f"x{n}", x.shape, x.dtype) for n, x in enumerate([*arrays, *captured])]
        graph = make_graph(plain, specs, self.device, self.owner.kind)
        pullback = Pullback(graph, [*[False] * len(arrays), *wanted], [dy.liveness for dy in dys])
        return pullback(*arrays, *captured, *tree.flatten(list(dys))[0])[len(arrays) :]

    def _with_closure(self, by_rule: Callable[[], Any], captured: Sequence[Tensor]) -> Any:
        """Run the rule with today's tensors in place of those that it closes over."""
        now = {id(old): new for old, new in zip(self._captured, captured, strict=True)}
        now |= {key: now.get(id(old), old) for key, old in self._substitutes.items()}
        try:
            if not now:
                return by_rule()
            with Setting(substitutes=now):
                graph = make_graph(by_rule, [], self.device, self.owner.kind)
            return tree.unflatten(graph.structure, call_graph(graph, []))
        except TracerError as error:
            error.add_note(
                f"This was in the {self.owner.kind} rule of {self.owner.name}. If the rule closes "
                "over a traced value, pass that to the function as an argument instead."
            )
            raise

    def results(self, returned: Any, what: str) -> list[Any]:
        """The leaves of what a rule gave for the function's results."""
        leaves = tree.matching(
            returned, self.result_structure, f"The result of {self.owner.name} and {what}"
        )
        for leaf, (shape, _) in zip(leaves, self.result_specs, strict=True):
            require_shape(leaf, shape, what)
        return leaves


def require_shape(leaf: Any, shape: shapes.Shape, what: str) -> None:
    if leaf is not None and (got := as_tensor(leaf).shape) != shape:
        raise ShapeError(
            located(f"{what[0].upper()}{what[1:]} must have shape {shape}, not {got}.")
        )


class CustomFunction:
    kind: str

    def __init__(self, fun: Function, nondiff_argnums: Sequence[int] = ()) -> None:
        update_wrapper(self, fun, updated=())
        self.fun = fun
        self.name: str = getattr(fun, "__name__", type(fun).__name__)
        self.nondiff_argnums = shapes.integers(nondiff_argnums)
        self._rules: tuple[Function, ...] = ()

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not self._rules:
            define = "defvjp" if self.kind == "custom_vjp" else "defjvp"
            raise TypeError(located(f"{self.name} has no rule yet. Give it one with {define}."))
        if not state.open_traces:
            return self.fun(*args, **kwargs)
        return CustomCall(self, self._by_position(args, kwargs)).run()

    def _by_position(self, args: Sequence[Any], kwargs: dict[str, Any]) -> Sequence[Any]:
        try:
            signature = inspect.signature(self.fun)
        except ValueError:  # a built-in function may have none
            signature = inspect.signature(lambda *args: None)
        bound = signature.bind(*args, **kwargs)
        named = set(bound.kwargs)
        bound.apply_defaults()
        if lost := named & set(bound.kwargs):
            problem = (
                f"A rule gets the arguments of {self.name} by position, and {min(lost)} has none."
            )
            raise TypeError(located(problem))
        return bound.args

    def pull(
        self, call: CustomCall, args: Sequence[Any], chosen: Sequence[int], dys: Sequence[Packed]
    ) -> dict[int, Packed]:
        """The cotangents of the chosen leaves of the arguments, by their places among leaves."""
        raise NotImplementedError


def apply_rule(operands: Sequence[Tensor], rule: CustomRule, count: int) -> list[Tensor]:
    device, attrs = device_of(operands), {"rule": rule, "count": count}
    return run_several(get_op("CustomGradient"), [move(x, device) for x in operands], attrs, device)


def _gradient(entry: Entry, given: list[Cotangent | None]) -> list[Cotangent | None]:
    wanted = [place is not None for place in entry.places]
    dxs = entry.attrs["rule"].pull(entry.inputs, wanted, [*map(packed, given)])
    return [dx.unpacked() for dx in dxs]


def _batch(inputs: Sequence[Tensor], has_rows: list[bool], rows: int, attrs: Attrs) -> Batch:
    rule, count = attrs["rule"], attrs["count"]

    def pull(operands: Sequence[Tensor], wanted: Sequence[bool], dys: Sequence[Packed]) -> Any:
        return vmap(lambda xs, dys: rule.pull(xs, wanted, dys))(list(operands), list(dys))

    operands = [with_rows(x, has, rows) for x, has in zip(inputs, has_rows, strict=True)]
    return apply_rule(operands, replace(rule, pull=pull, call=vmap(rule.call)), count), [
        True
    ] * count


cotangent_rules["CustomGradient"] = _gradient
batching_rules["CustomGradient"] = _batch
