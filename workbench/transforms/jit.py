"""Compile a function once for each kind of argument, and rerun it from then on."""

from collections.abc import Callable, Hashable, Sequence
from functools import wraps
from itertools import repeat
from typing import Any

import numpy as np

from workbench.core import registry, shapes, tree
from workbench.core.cache import Cache
from workbench.core.convert import move
from workbench.core.devices import default_device, get_backend
from workbench.core.errors import located
from workbench.core.graph import Graph
from workbench.core.state import state
from workbench.core.tensor import Tensor
from workbench.transforms.object_state import bound_objects, object_state
from workbench.transforms.simplify import simplify
from workbench.transforms.tracing import Call, parameter_names

_VERSIONS_KEPT = 32


class Compiled:
    """A graph made ready to run on one backend."""

    def __init__(self, graph: Graph, device: str | None = None) -> None:
        backend = get_backend(device or graph.device)
        self.device = backend.name
        self.program = backend.compile(graph if backend.is_reference else simplify(graph)[0])
        outputs = graph.outputs
        self._specs = [y.shape for y in outputs], [y.dtype for y in outputs], repeat(self.device)
        self._structure = graph.structure
        self._is_tuple = graph.structure == tree.flatten(graph.outputs)[1]
        self.scalar_inputs = [(n, x.dtype) for n, x in enumerate(graph.inputs) if not x.shape]

    def __call__(self, inputs: Sequence[Tensor]) -> Any:
        """Run it on tensors with the shapes and dtypes of the graph's inputs."""
        device = self.device
        return self.on_storage(
            [(x if x.device == device else move(x, device)).data for x in inputs]
        )

    def on_storage(self, inputs: Sequence[Any]) -> Any:
        results = tuple(map(Tensor, self.program(inputs), *self._specs))
        return results if self._is_tuple else tree.unflatten(self._structure, results)


def _static_arguments(
    f: Callable[..., Any], argnums: int | Sequence[int], argnames: str | Sequence[str]
) -> frozenset[int | str]:
    """Each static argument by position and by name, since a call may give it either way."""
    static: set[int | str] = {*shapes.integers(argnums)}
    static.update([argnames] if isinstance(argnames, str) else argnames)
    for both in enumerate(parameter_names(f) if static else ()):
        if not static.isdisjoint(both):
            static.update(both)
    return frozenset(static)


def jit(
    f: Callable[..., Any],
    static_argnums: int | Sequence[int] = (),
    static_argnames: str | Sequence[str] = (),
) -> Callable[..., Any]:
    """f, traced once for each shape and dtype and then run fused: on GLSL, as few shaders.

    Numbers among the arguments are inputs (uniforms), so changing one compiles nothing. Static
    arguments stay Python values, and each new one is traced afresh. Inside another transform,
    f is simply called: put `jit` outermost.

    >>> wb.jit(wb.derivative(lambda x, a: a * x**2))([1.0, 2.0], a=3.0)
    Tensor([ 6., 12.], dtype=float32)
    """
    static = _static_arguments(f, static_argnums, static_argnames)
    bound = bound_objects(f)
    versions: Cache[Hashable, Compiled] = Cache(_VERSIONS_KEPT)
    shortcuts: Cache[Hashable, Compiled] = Cache(_VERSIONS_KEPT)

    def compile_for(call: Call) -> Compiled:
        key = call.key, registry.epoch(), object_state(bound)
        try:
            compiled = versions.get(key)
        except TypeError:
            raise TypeError(
                located(
                    "jit takes tensors, arrays, numbers and containers of them. Any other "
                    "argument is static, and must be hashable: pass a tuple, not a list or array."
                )
            ) from None
        return compiled or versions.put(key, Compiled(call.stage("jit", f)))

    @wraps(f, updated=())
    def jitted(*args: Any, **kwargs: Any) -> Any:
        if state.open_traces:
            return f(*args, **kwargs)
        signature, data = (None, []) if static or bound else _plain_signature(args, kwargs)
        if (compiled := shortcuts.get(signature)) is not None:
            for index, dtype in compiled.scalar_inputs:
                if type(data[index]) is float:
                    data[index] = np.array(data[index], dtype)
            return compiled.on_storage(data)
        call = Call(args, kwargs, static)
        inputs = call.inputs
        if any(x.traced_by is not None for x in inputs):  # from a transform on another thread
            return f(*args, **kwargs)
        compiled = compile_for(call)
        if wide := [n for n, dtype in compiled.scalar_inputs if dtype != inputs[n].dtype]:
            call.widen(wide)
            inputs = call.inputs
        if signature is not None and _needs_no_conversion(data, inputs, compiled.device):
            shortcuts.put(signature, compiled)
        return compiled(inputs)

    return jitted


def _plain_signature(args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[Hashable, list[Any]]:
    """For flat arguments of the commonest types: all that decides the version, and their data."""
    signature: list[Hashable] = [registry.epoch(), default_device()]
    if kwargs:
        names = sorted(kwargs)
        signature.append(tuple(names))
        args = [*args, *[kwargs[name] for name in names]]
    data = []
    for arg in args:
        if type(arg) is np.ndarray:
            signature.append((arg.shape, arg.dtype))
        elif type(arg) is Tensor:
            signature.append((arg.shape, arg.dtype, arg.device))
            arg = arg.data
        elif type(arg) is float:
            signature.append(float)
        else:
            return None, []
        data.append(arg)
    return tuple(signature), data


def _needs_no_conversion(data: Sequence[Any], inputs: Sequence[Tensor], device: str) -> bool:
    pairs = zip(data, inputs, strict=True)
    return all(
        type(given) is float or (x.data is given and x.device == device) for given, x in pairs
    )
