"""What `wb.from_jax` returns."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from workbench.core import limits, origin, tree
from workbench.core.convert import as_tensor, device_of, is_list_of_numbers, move
from workbench.core.devices import Array, assuming
from workbench.core.dispatch import cast
from workbench.core.dtypes import FLOAT64
from workbench.core.errors import located
from workbench.core.graph import Graph, Node
from workbench.core.state import Setting, restores_state, state
from workbench.core.tensor import Tensor
from workbench.core.tracing import node_of
from workbench.importers.framework import (
    ArrayFunction,
    Framework,
    Function,
    ImportedFunction,
    NativeCall,
    NativeRun,
)
from workbench.importers.introspection import reachable_values
from workbench.importers.jax import arrays, running, spelling
from workbench.importers.jax.arrays import (
    READS_A_VALUE,
    abstract,
    is_differentiable,
    is_key,
)
from workbench.importers.jax.eager import follow_eagerly
from workbench.importers.jax.gradients import register_gradients
from workbench.importers.jax.walking import Walker
from workbench.importers.values import captured, is_data
from workbench.transforms.tracing import parameter_names

_ADVICE = "Try a smaller batch, or one part of the model at a time."


class Jax(Framework):
    name, title = "jax", "JAX"
    numbers = "jnp"
    unfollowed = "what XLA rewrites under jit"
    namesakes = spelling.NAMESAKES
    unlike_ours = frozenset({"std", "clip"})

    def imported(self, function: Function) -> ImportedFunction:
        return JaxFunction(function)

    def to_native(self, array: Array) -> Any:
        return jnp.array(array)

    def has_method(self, name: str) -> bool:
        return hasattr(jax.Array, name)

    def vjp(
        self, function: ArrayFunction, primals: Sequence[Any], cotangents: Sequence[Any] | None
    ) -> tuple[Sequence[Any], Sequence[Any]]:
        return arrays.vjp(function, primals, cotangents)

    def lacks(self, graph: Graph) -> str | None:
        if jax.enable_x64.value or all(node.dtype != FLOAT64 for node in graph.all_nodes()):
            return None
        return 'JAX has float64 only after jax.config.update("jax_enable_x64", True).'

    def has_values(self, arguments: Any) -> bool:
        tracers = (x for x in jax.tree.leaves(arguments) if isinstance(x, jax.core.Tracer))
        return all(x.to_concrete_value() is not None for x in tracers)

    def as_argument(self, x: Any, is_keyword: bool) -> Any:
        if isinstance(x, jax.core.Tracer) and not is_key(x):
            return arrays.example(x)
        is_python = type(x) in (float, complex, list) and not is_keyword
        return np.asarray(x) if is_python and jax.enable_x64.value else x

    def call(self, name: str, args: Sequence[Any], options: Mapping[str, Any]) -> Any:
        module, _, rest = name.partition(".")
        return super().call(f"jax.numpy.{rest}" if module == "jnp" else name, args, options)

    def call_ours(self, function: Callable[..., Tensor], arrays: Sequence[Any]) -> Any:
        return running.call_ours(function, arrays)

    def run_held(self, node: Node, arrays: Sequence[Any], run: Callable[..., Any]) -> Any:
        return running.run_held(node, arrays, run)

    def spell(self, node: Node) -> NativeCall | None:
        return spelling.spell(node)


FRAMEWORK = Jax()
register_gradients(FRAMEWORK)


class _FlatCall:
    """A call, as a function of some of the leaves of its arguments.

    The function is flattened with them, since a model may be a tree of its own weights.
    """

    def __init__(self, function: Function, args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        declared = dict(enumerate(parameter_names(function)))
        paths, self._structure = jax.tree.flatten_with_path(
            (function, tuple(args), kwargs), is_list_of_numbers
        )
        self.leaves = [leaf for _, leaf in paths]
        self.by_position = [n for n, (path, _) in enumerate(paths) if path[0].idx == 1]

        def name(path: Any) -> str:
            root = [declared.get(path[1].idx, f"x{path[1].idx}")] if path[0].idx == 1 else []
            rest = jax.tree_util.keystr(path[1 + len(root) :], simple=True, separator=".")
            return ".".join(filter(None, [*root, rest]))

        self.names = [name(path) for path, _ in paths]

    def of(self, places: Sequence[int]) -> Callable[..., Any]:
        def call(*given: Any) -> Any:
            function, args, kwargs = jax.tree.unflatten(
                self._structure, tree.replaced(self.leaves, places, given)
            )
            return tree.tree_map(_as_plain_tree, function(*args, **kwargs))

        return call


def _as_plain_tree(result: Any) -> Any:
    """A container that only JAX knows becomes a list of its leaves."""
    leaves, structure = jax.tree.flatten(result)
    leaves = [arrays.without_keys(y) for y in leaves]
    return leaves[0] if jax.tree_util.treedef_is_leaf(structure) and leaves else leaves


def _as_input(leaf: Any, device: str) -> Tensor:
    """In the dtype that JAX would give it, which has 32 bits unless x64 is on."""
    if isinstance(leaf, int | float | complex | list):
        leaf = np.asarray(leaf, jax.dtypes.canonicalize_dtype(np.asarray(leaf).dtype))
    x = as_tensor(leaf, device)
    return cast(x, jax.dtypes.canonicalize_dtype(x.dtype))


class JaxFunction(ImportedFunction):
    """Each call traces the JAX code, and makes its ops again of the tensors that it was given."""

    framework = FRAMEWORK

    def __init__(self, function: Function, all_opaque: bool = False) -> None:
        super().__init__(function)
        self._all_opaque = all_opaque
        self._held: dict[str, Any] = {}
        self._captured: dict[Node | None, int] = {}  # the place among the leaves of each weight
        self._weak: set[Node | None] = set()

    def all_opaque(self) -> ImportedFunction:
        return JaxFunction(self.function, all_opaque=True)

    def held(self, name: str) -> tuple[str, Any]:
        return name.rstrip("'"), jnp.asarray(self._held[name])

    def _capture(self, name: str, array: Any, device: str, varied: bool) -> Tensor:
        if isinstance(array, jax.core.Tracer) and not (
            state.staging and state.staging.captures is not None
        ):
            raise TypeError(located("from_jax cannot run inside JAX's transforms. Use wb.grad."))
        x = captured(
            name, arrays.example(array), device, varied=varied and is_differentiable(array)
        )
        if (node := node_of(x)) is not None and "name" in node.attrs:
            self._held[node.attrs["name"]] = array
        return x

    @restores_state
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        flat = _FlatCall(self.function, args, kwargs)
        device = device_of(flat.leaves)
        inputs, weak = {}, set()
        with assuming(device), Setting(source=origin.current_source()):
            for n, leaf in enumerate(flat.leaves):
                if isinstance(leaf, jax.Array) and not is_key(leaf):
                    inputs[n] = self._capture(flat.names[n], leaf, device, varied=True)
                    self._captured[node_of(inputs[n])] = n
                elif isinstance(leaf, Tensor | np.ndarray) or (
                    n in flat.by_position and is_data(leaf, n == flat.by_position[0])
                ):
                    inputs[n] = move(_as_input(leaf, device), device)
                if type(leaf) in (int, float, complex) or getattr(leaf, "weak", False):
                    weak.add(n)
            self._weak |= {node_of(flat.leaves[n]) for n in weak}
            avals = [abstract(x, n in weak) for n, x in inputs.items()]
            result = self._imported(flat.of(list(inputs)), list(inputs.values()), avals, device)
        if not tree.flatten(result)[0]:
            raise TypeError(located(f"{self.__name__} returned no array."))
        return result

    def _imported(
        self, call: Function, inputs: Sequence[Tensor], avals: Sequence[Any], device: str
    ) -> Any:
        size = sum(x.size for x in inputs)
        limits.check("The size of the arguments", size, limits.IMPORTED_PARAMETERS, _ADVICE)
        walker = Walker(FRAMEWORK, device, all_opaque=self._all_opaque)
        try:
            closed, shapes = jax.make_jaxpr(call, return_shape=True)(*avals)
        except READS_A_VALUE:
            closed = None
        if closed is None:
            return follow_eagerly(walker, call, inputs, avals)
        size = _elements(closed.jaxpr)
        limits.check("The size of all the ops' results", size, limits.IMPORTED_ELEMENTS, _ADVICE)
        names = {id(x): name for name, x in reachable_values(self.function) if name}
        consts = [
            self._capture(names[id(x)], x, device, varied=False)
            if id(x) in names and not is_key(x)
            else walker.constant(x, var.aval)
            for x, var in zip(closed.consts, closed.jaxpr.constvars, strict=True)
        ]
        return jax.tree.unflatten(
            jax.tree.structure(shapes), walker.walk(closed.jaxpr, [*consts, *inputs])
        )

    def run(self, arguments: Any, values: Mapping[Node, Array], wrt: Sequence[Node]) -> NativeRun:
        def native(x: Node) -> Any:
            return jnp.asarray(values[x].item() if x in self._weak else values[x])

        flat = _FlatCall(self.function, *arguments)
        given = {x: n for n, x in enumerate(flat.leaves) if isinstance(x, Node)}
        places = [given[x] if x in given else self._captured[x] for x in wrt]
        flat.leaves = [native(x) if isinstance(x, Node) else x for x in flat.leaves]

        def call(*varied: Any) -> list[Any]:
            return tree.flatten(flat.of(places)(*varied))[0]

        primals = [flat.leaves[n] for n in places]
        outputs, gradients = arrays.vjp(call, primals, None) if wrt else (call(), ())
        return NativeRun(
            [np.asarray(jnp.asarray(y)) for y in outputs],
            {x: np.asarray(dx) for x, dx in zip(wrt, gradients, strict=True)},
        )


def _elements(jaxpr: Any) -> int:
    own = sum(math.prod(getattr(y.aval, "shape", ())) for e in jaxpr.eqns for y in e.outvars)
    return own + sum(map(_elements, jax.extend.core.subjaxprs(jaxpr)))
