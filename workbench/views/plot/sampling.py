"""A function and its derivatives at many points, from one compiled program."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property, partial, reduce

import numpy as np

from workbench.core import limits
from workbench.core.convert import as_tensor
from workbench.core.devices import Array, get_backend
from workbench.core.dtypes import FLOAT32, is_float, is_half
from workbench.core.graph import Graph, Node
from workbench.core.interpreter import call_graph, input_specs, make_graph
from workbench.core.tensor import Tensor
from workbench.ops.creation import ones_like
from workbench.ops.elementwise.casting import astype
from workbench.ops.elementwise.logic import equal, logical_and
from workbench.ops.reduction.reductions import min as least
from workbench.transforms.autodiff import derivatives, vjp
from workbench.transforms.batching import vmap
from workbench.transforms.jit import Compiled
from workbench.views.function import BenchFunction, EndlessLoopError

Progress = Callable[[str], AbstractContextManager[object]]
_CLOSER_BATCH = 4_096
_Program = Callable[[Sequence[Array]], list[Array]]


def with_derivatives(f: Callable[..., Tensor], point: Sequence[Tensor], order: int) -> list[Tensor]:
    """f and its derivatives up to `order`; of several variables, f and its gradient."""
    if len(point) == 1:
        return derivatives(f, point[0], order)
    if order == 0:
        return [f(*point)]
    value, pullback = vjp(f, *point)
    return [value, *pullback(ones_like(value))]


def curve_graph(
    graph: Graph,
    variables: int,
    order: int,
    shape: tuple[int] = (limits.CURVE_POINTS,),
    decisions: Mapping[Node, Array] | None = None,
) -> Graph:
    """The graph that a plot runs: a scalar graph's outputs at many points at once.

    For each result in turn it gives the value and each derivative, or for several variables the
    value and the gradient. With `decisions`, a last output says at which points they hold.
    """
    targets = [graph.with_outputs([output]) for output in graph.outputs]
    tests = Graph(graph.inputs, list(decisions or ()), device=graph.device)

    def at_a_point(*inputs: Tensor) -> list[Tensor]:
        def f(target: Graph, *point: Tensor) -> Tensor:
            y = call_graph(target, [*point, *inputs[variables:]])[0]
            return y if is_float(y.dtype) else astype(y, FLOAT32)

        point = inputs[:variables]
        results = [y for each in targets for y in with_derivatives(partial(f, each), point, order)]
        if not decisions:
            return results
        pairs = zip(call_graph(tests, inputs), decisions.values(), strict=True)
        same = [equal(value, as_tensor(wanted, graph.device)) for value, wanted in pairs]
        holds = reduce(logical_and, [least(each) if each.shape else each for each in same])
        return [*results, astype(holds, FLOAT32)]

    def at_every_point(*inputs: Tensor) -> list[Tensor]:
        return vmap(lambda *point: at_a_point(*point, *inputs[variables:]))(*inputs[:variables])

    specs = input_specs(graph)
    specs[:variables] = [spec._replace(shape=shape) for spec in specs[:variables]]
    return make_graph(at_every_point, specs, graph.device, "the plot")


class _Endless:
    """The program for the points where a loop does not end: NaN, and which points those are."""

    def __init__(self, graph: Graph, variables: int, batch: int, rows: int) -> None:
        self._rows, self._wanted = rows, list(graph.decisions.values())
        tests, specs = Graph(graph.inputs, list(graph.decisions)), input_specs(graph)
        specs[:variables] = [spec._replace(shape=(batch,)) for spec in specs[:variables]]

        def at_every_point(*inputs: Tensor) -> list[Tensor]:
            at_a_point = vmap(lambda *point: call_graph(tests, [*point, *inputs[variables:]]))
            return at_a_point(*inputs[:variables])

        # A driver would take minutes over thousands of ops, and no value comes from these.
        self._tests = get_backend("cpu").compile(make_graph(at_every_point, specs, "cpu"))

    def __call__(self, inputs: Sequence[Array]) -> list[Array]:
        count, pairs = len(inputs[0]), zip(self._tests(inputs), self._wanted, strict=True)
        same = [(value == wanted).reshape(count, -1).all(axis=1) for value, wanted in pairs]
        return [*np.full((self._rows, count), np.nan), np.all(same, axis=0)]


class Sampler:
    """Evaluates in batches of one size, so that no number of points compiles anything new.

    A function that decides with Python's `if` or `while` gets a program for each way through it,
    and each program says at which points it applies. With `part`, a graph of the function with
    one output, that output is sampled instead.
    """

    def __init__(
        self,
        function: BenchFunction,
        backend: str,
        order: int,
        batch: int = limits.CURVE_POINTS,
        *,
        part: Graph | None = None,
        progress: Progress = nullcontext,
    ) -> None:
        self.function, self.backend, self.batch = function, backend, batch
        variables = len(function.variables)
        self.rows = 1 + (order if variables == 1 else variables * min(order, 1))
        self._stage = partial(curve_graph, variables=variables, order=order, shape=(batch,))
        self._order, self._part = order, part
        self._progress = progress
        self._programs: list[_Program] = []
        self._fixed: list[float] = []
        self.endless: set[float] = set()  # where a loop was given up, in the last call

    @cached_property
    def at_least_float32(self) -> Sampler:
        """For finding the function's own jumps. In a half, each rounding would count as one."""
        if self._part or not is_half(self.function.dtype):
            return self
        wider = self.function.in_dtype("float32")
        return Sampler(wider, self.backend, self._order, self.batch, progress=self._progress)

    @cached_property
    def values_only(self) -> Sampler:
        """With no derivatives, and in smaller batches: for a closer look at a few places."""
        batch = min(self.batch, _CLOSER_BATCH)
        return Sampler(
            self.function, self.backend, 0, batch, part=self._part, progress=self._progress
        )

    def rounded(self, values: Array) -> Array:
        """The nearest numbers of the function's dtype, as float64."""
        with np.errstate(over="ignore"):
            return np.asarray(values).astype(self.function.dtype).astype(np.float64)

    def __call__(self, parameters: Mapping[str, float], *coordinates: Array) -> Array:
        """One row for the value and one for each derivative, with a column for each point."""
        keywords = self.function.keywords(parameters)
        self.endless = set()
        fixed = [keywords[name] for name in self.function.fixed]
        if fixed != self._fixed:
            self._programs, self._fixed = [], fixed
        with np.errstate(over="ignore"):
            points = np.array(np.broadcast_arrays(*coordinates)).astype(self.function.dtype)
        starts = range(0, points.shape[1], self.batch)
        batches = [self._batch(parameters, points[:, n : n + self.batch]) for n in starts]
        return np.concatenate(batches, axis=1) if batches else np.empty((self.rows, 0))

    def _batch(self, parameters: Mapping[str, float], points: Array) -> Array:
        count = points.shape[1]
        padded = np.empty((len(points), self.batch), points.dtype)
        padded[:, :count], padded[:, count:] = points, points[:, -1:]
        with np.errstate(over="ignore"):
            uniforms = [
                np.asarray(v, points.dtype) for v in self.function.uniforms(parameters).values()
            ]

        def run(program: _Program) -> Array:
            return np.array([y[:count] for y in program([*padded, *uniforms])], np.float64)

        result = np.empty((self.rows, count))
        waiting = np.ones(count, bool)
        known, used = iter(self._programs), 0
        while waiting.any():
            seed = None
            if (program := next(known, None)) is not None:
                rows = run(program)
            else:
                limits.check(
                    "The number of ways through the function's `if` and `while` statements "
                    "(wb.where makes them one)",
                    used + 1,
                    limits.PLOT_BRANCHES,
                )
                seed = int(waiting.argmax())
                with self._progress("Compiling"):
                    program = self._compile(points[:, seed], parameters)
                    rows = run(program)
                self._programs = [*self._programs, program][-limits.PLOT_BRANCHES :]
            if len(rows) == self.rows:
                return rows
            applies = waiting & (rows[-1] != 0)
            if seed is not None:
                applies[seed] = True
            used += bool(applies.any())
            result[:, applies] = rows[:-1, applies]
            waiting &= ~applies
            if isinstance(program, _Endless):
                self.endless.update(points[0, applies].tolist())
        return result

    def _compile(self, point: Array, parameters: Mapping[str, float]) -> _Program:
        try:
            graph = self._part or self.function.trace(point.tolist(), parameters, self.backend)
        except EndlessLoopError as error:
            return _Endless(error.graph, len(point), self.batch, self.rows)
        decisions = None if self._part else graph.decisions
        first = graph.with_outputs(graph.outputs[:1])
        compiled = Compiled(self._stage(first, decisions=decisions), self.backend)
        return lambda inputs: [y.numpy() for y in compiled.on_storage(inputs)]
