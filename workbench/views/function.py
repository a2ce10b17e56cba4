"""A formula or a Python function, seen as a function of a few numbers with some parameters."""

from __future__ import annotations

import difflib
import itertools
import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from workbench.analysis.arguments import trace_call
from workbench.core import limits
from workbench.core.convert import as_tensor
from workbench.core.devices import assuming
from workbench.core.dtypes import FLOAT32, DType, as_dtype, is_float
from workbench.core.errors import ShapeError, located
from workbench.core.graph import Graph, Node, ancestors
from workbench.core.interpreter import InputSpec, make_graph
from workbench.core.state import state
from workbench.core.tensor import Tensor
from workbench.core.tracing import node_of
from workbench.formulas import Formula, FormulaError, as_function
from workbench.formulas.function import shader_of
from workbench.formulas.signature import function_of_numbers, variables_and_parameters
from workbench.formulas.vocabulary import reserved_names, vocabulary
from workbench.importers.framework import ImportedFunction
from workbench.importers.glsl.function import ShaderFunction
from workbench.importers.ownership import as_its_owner_runs_it
from workbench.ops.elementwise.casting import astype
from workbench.transforms.tracing import Call
from workbench.views.entries import opened
from workbench.views.plot.ranges import Range, slider_range

Source = str | Callable[..., Any]
MOST_VARIABLES = 3
CLOCK = "iTime"  # Shadertoy's parameter, in seconds
# iMouse is in the pixels of iResolution's default.
_SHADERTOY_ENDS = {CLOCK: (0.0, 20.0), "iMouse_x": (0.0, 800.0), "iMouse_y": (0.0, 450.0)}
_OTHER_BRANCHES = (-6.0, -1.0, 0.0, 0.5, 6.0)


class EndlessLoopError(limits.LimitError):
    """`graph` has no outputs, and holds the decisions that were made until then."""

    graph: Graph


def _limit_decisions(variables: Sequence[Tensor], point: Mapping[str, float]) -> None:
    """Stop a loop that does not end at this point. One that parameters alone steer may go on."""
    staging, nodes, count = state.staging, set(map(node_of, variables)), itertools.count(1)
    assert staging is not None

    def check(decision: Node) -> None:
        if next(count) % limits.PLOT_DECISIONS or nodes.isdisjoint(ancestors([decision])):
            return
        at = ", ".join(f"{name} = {x:g}" for name, x in point.items())
        error = EndlessLoopError(
            located(f"At {at}, this loop had not ended after {limits.PLOT_DECISIONS} tests.")
        )
        error.graph = staging.finish(())
        raise error

    staging.on_decision = check


def unstacked(graph: Graph) -> Graph:
    """With an output for each number, if the graph's one output is a stack of numbers."""
    y, *others = graph.outputs
    if others or y.op != "Concat" or y.shape != (len(y.inputs),):
        return graph
    if not all(x.op == "Reshape" and x.inputs[0].shape == () for x in y.inputs):
        return graph
    return graph.with_outputs([x.inputs[0] for x in y.inputs])


@dataclass(frozen=True, eq=False)
class BenchFunction:
    """What is plotted. Its graph's inputs are its variables and then its parameters.

    `fixed` parameters are those that the function needs as Python numbers, such as a loop's
    length. They are no inputs: each value has a graph of its own.
    """

    function: Callable[..., Any]
    variables: tuple[str, ...]
    defaults: Mapping[str, float]
    fixed: frozenset[str] = frozenset()
    dtype: DType = FLOAT32  # of its inputs

    def in_dtype(self, dtype: str) -> BenchFunction:
        return self if self.dtype == as_dtype(dtype) else replace(self, dtype=as_dtype(dtype))

    @property
    def text(self) -> str | None:
        """The formula, unless it is a Python function."""
        return self.function.text if isinstance(self.function, Formula) else None

    @property
    def shader(self) -> ShaderFunction | None:
        """The function of the text, if that is GLSL."""
        reading = shader_of(self.function)
        return reading.function if reading else None

    @property
    def name(self) -> str:
        if self.shader:
            return self.shader.name
        name = getattr(self.function, "__name__", "")
        return self.text or (name if name.isidentifier() else "f")

    def is_count(self, name: str) -> bool:
        """Whether a parameter takes whole numbers only."""
        return self._kinds.get(name, "float") != "float" or (
            name in self.fixed and isinstance(self.defaults[name], int)
        )

    @cached_property
    def _kinds(self) -> dict[str, str]:
        """The GLSL type of each parameter."""
        if not (reading := shader_of(self.function)):
            return {}
        inputs = (*reading.function.arguments, *reading.function.uniforms)
        pairs = (zip(reading.names[x.keyword], x.type.kinds, strict=True) for x in inputs)
        return dict(itertools.chain.from_iterable(pairs))

    def slider_ends(self, name: str) -> Range:
        """Those that suit a parameter's default."""
        value = self.keywords({})[name]
        if self._kinds.get(name) == "bool":
            return 0, 1
        return _SHADERTOY_ENDS.get(name) or slider_range(value)

    def keywords(self, parameters: Mapping[str, float]) -> dict[str, float]:
        """This function's own parameters, as it wants them."""
        given = {name: parameters.get(name, value) for name, value in self.defaults.items()}
        return {name: round(v) if self.is_count(name) else float(v) for name, v in given.items()}

    def uniforms(self, parameters: Mapping[str, float]) -> dict[str, float]:
        """The parameters that are inputs of the graph."""
        return {n: v for n, v in self.keywords(parameters).items() if n not in self.fixed}

    def trace(
        self, point: Sequence[float], parameters: Mapping[str, float], backend: str = "cpu"
    ) -> Graph:
        """The graph at one point, with an output for each result. `if` follows the point."""
        variables = dict(zip(self.variables, point, strict=False))
        uniforms = self.uniforms(parameters)

        def call(*inputs: Tensor) -> list[Tensor | float]:
            named = dict(zip(uniforms, inputs[len(variables) :], strict=True))
            keywords = self.keywords(parameters) | named
            _limit_decisions(inputs[: len(variables)], variables)
            result = self.function(*inputs[: len(variables)], **keywords)
            several = isinstance(result, tuple | list) and len(result) > 0
            return [self._as_float(each) for each in (result if several else [result])]

        def spec(name: str, value: float) -> InputSpec:
            with np.errstate(over="ignore"):  # float16 ends at 65,504
                array = np.asarray(value, self.dtype)
            return InputSpec(name, (), self.dtype, example=Tensor(array, (), self.dtype, "cpu"))

        specs = [spec(name, x) for name, x in (*variables.items(), *uniforms.items())]
        graph = unstacked(make_graph(call, specs, backend, "the plot"))
        if shape := next((y.shape for y in graph.outputs if y.shape), ()):
            raise ShapeError(
                f"{self.name} must return one number at each point, but it gave shape {shape}. "
                "Reduce it, with wb.sum for instance, or return several as a tuple."
            )
        return graph

    def _as_float(self, result: Any) -> Tensor | float:
        if not isinstance(result, Tensor | numbers.Real | np.ndarray | np.bool_):
            raise TypeError(f"{self.name} must return one number, not {type(result).__name__}.")
        if not isinstance(result, Tensor):
            if self.dtype == FLOAT32 and not isinstance(result, np.ndarray):
                return float(result)
            return as_tensor(np.asarray(result, self.dtype), "cpu")
        return result if is_float(result.dtype) else astype(result, self.dtype)


@dataclass(frozen=True, eq=False)
class ExampleCall(BenchFunction):
    """A function with example arguments. Their tensors are its inputs, and it has no variables."""

    args: tuple[Any, ...] = ()

    def uniforms(self, parameters: Mapping[str, float]) -> dict[str, Any]:
        """A value for each input of the graph, in their order."""
        inputs = Call(self.args, self.keywords(parameters), device="cpu").inputs
        return {str(index): tensor.numpy() for index, tensor in enumerate(inputs)}

    def trace(
        self, point: Sequence[float], parameters: Mapping[str, float], backend: str = "cpu"
    ) -> Graph:
        with assuming(backend):
            call = Call(self.args, self.keywords(parameters), device=backend)
            return call.stage("trace", self.function, examples=True)


@dataclass(frozen=True, eq=False)
class ModelCall(ExampleCall):
    """An imported function. Its weights are inputs too, so that they have names and gradients."""

    @cached_property
    def _inputs(self) -> dict[str, Any]:
        """Copies, since the model may go on training."""
        inputs = trace_call("trace", self.function, self.args, {}, device="cpu").inputs
        return {str(index): tensor.numpy().copy() for index, tensor in enumerate(inputs)}

    def uniforms(self, parameters: Mapping[str, float]) -> dict[str, Any]:
        return self._inputs

    def trace(
        self, point: Sequence[float], parameters: Mapping[str, float], backend: str = "cpu"
    ) -> Graph:
        return trace_call("trace", self.function, self.args, {}, device=backend).graph


def example(source: Source, args: Sequence[Any]) -> ExampleCall:
    """A formula keeps its parameters. A Python function's keep their defaults.

    >>> from workbench.views.function import example
    >>> example("a x^2", [[1.0, 2.0]]).trace((), {}).inputs
    (<Input float32[2]>, <Input float32[]>)
    """

    def called(function: Callable[..., Any]) -> ExampleCall:
        defaults = function.defaults if isinstance(function, Formula) else {}
        kind = ModelCall if isinstance(function, ImportedFunction) else ExampleCall
        f = kind(function, (), defaults, args=tuple(args))
        f.trace((), {})  # arguments that do not fit raise here, in the user's own cell
        return f

    return as_its_owner_runs_it(as_function(source), called, args)


def read(source: Source | BenchFunction) -> BenchFunction:
    """A Python function's variables are its arguments without defaults, and its parameters
    those with a number as default. A function's bare name, such as "relu", is that function."""
    if isinstance(source, BenchFunction):
        return source
    if isinstance(source, str):
        name = source.strip()
        named = vocabulary().get(name.lower())
        if named and named.arity == 1 and (named.name == name or name.lower() in reserved_names()):
            source = f"{named.name}(x)"
        source = opened(source)
    elif isinstance(source, ShaderFunction):
        source = Formula(source)
    function = function_of_numbers(as_function(source))
    f = BenchFunction(function, *variables_and_parameters(function))
    if not 1 <= len(f.variables) <= MOST_VARIABLES:
        raise ValueError(
            f"A plot takes a function of 1 to {MOST_VARIABLES} variables, but this one has "
            f"{len(f.variables)}. Arguments with a number as default become parameters."
        )
    return f if f.text else _with_fixed_parameters(f)


def read_overlay(source: Source) -> BenchFunction:
    """As `read`, but a word on its own is meant as a function, and never as a new parameter."""
    name = source.strip() if isinstance(source, str) else ""
    if name.isidentifier() and len(name.rstrip("0123456789_")) > 1:
        if name.lower() in vocabulary():
            source = f"{name}(x)"
        elif name in read(name).defaults:
            close = difflib.get_close_matches(name.lower(), vocabulary(), n=1, cutoff=0.75)
            hint = f"Did you mean {close[0]}?" if close else "Type its formula, in x."
            raise FormulaError(f"There is no function called {name}. {hint}")
    return read(source)


def _with_fixed_parameters(f: BenchFunction) -> BenchFunction:
    """Make an input of every parameter that can be one."""

    def traces(fixed: frozenset[str], at: float) -> bool | None:
        """Whether Python reads a value; None if it cannot be traced."""
        try:
            return replace(f, fixed=fixed).trace([at] * MOST_VARIABLES, {}).reads_values
        except Exception:  # it is raised again when the function is traced for a view
            return None

    fixed = frozenset(f.defaults)
    best = {1.0: traces(fixed, 1.0) if fixed else None}
    if best[1.0]:  # it has branches, and another may need the parameter as a number
        best |= {at: traces(fixed, at) for at in _OTHER_BRANCHES}
    for name in f.defaults if best[1.0] is not None else ():
        if all(traces(fixed - {name}, at) == reads for at, reads in best.items()):
            fixed -= {name}
    return replace(f, fixed=fixed)
