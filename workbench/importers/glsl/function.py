"""`from_glsl`, and the function that it gives."""

import difflib
import inspect
import keyword
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from workbench.backend.glsl.scalars.executor import execute
from workbench.backend.glsl.syntax.builtins import SHADERTOY_UNIFORMS
from workbench.backend.glsl.syntax.folding import ZEROS, Number, wrapped
from workbench.backend.glsl.syntax.tree import GlslVariable, TextSpan
from workbench.backend.glsl.syntax.types import GlslType, ScalarKind
from workbench.backend.glsl.syntax.unit import parse
from workbench.core import dtypes, origin, shapes
from workbench.core.convert import as_tensor, device_of, literal, move
from workbench.core.devices import get_backend
from workbench.core.dispatch import cast
from workbench.core.errors import DTypeError, located
from workbench.core.formula_error import FormulaError
from workbench.core.origin import GlslSpan
from workbench.core.state import restores_state, state
from workbench.core.tensor import Tensor, TensorLike
from workbench.importers.glsl import values
from workbench.importers.glsl.dry_run import FRAME, needed_uniforms
from workbench.importers.glsl.entry import find_entry
from workbench.importers.glsl.tensors import TensorTarget, as_written

_UINT32 = np.dtype("uint32")
_SHADERTOY_DEFAULTS = {"iResolution": (800.0, 450.0, 1.0)}  # zeros would only give NaN


class ShaderInput(NamedTuple):
    """An argument of the entry point, or a uniform."""

    name: str  # as in the GLSL
    keyword: str  # as in Python: the name, with a `_` after it if that is reserved or taken
    type: GlslType
    default: tuple[Number, ...] | None  # a uniform's scalars; an argument has none

    @property
    def scalar_names(self) -> list[str]:
        return values.scalar_names(self.name, self.type)


def _default(uniform: GlslVariable, initial: Sequence[Number | None]) -> tuple[Number, ...]:
    usual = _SHADERTOY_DEFAULTS.get(uniform.name, ())
    if uniform.initializer is None and usual and set(uniform.type.kinds) == {"float"}:
        initial = [*usual, *initial[len(usual) :]][: len(initial)]
    known = [float("nan") if x is None else x for x in initial]
    return tuple(as_written(x) if isinstance(x, float) else x for x in known)


class ShaderFunction:
    """A function of a GLSL text. Call it with arguments as in GLSL, and uniforms by keyword.

    `arguments` are its `in` and `inout` parameters. `result_types` are of what it returns, unless
    that is void, and then of its `out` and `inout` parameters.
    """

    def __init__(self, text: str, entry: str | None = None) -> None:
        self.text, self._entry_given = text, entry
        self.unit = parse(text)
        self.entry = find_entry(self.unit, entry)
        self.name = self.__name__ = self.entry.name
        uniforms, parameters = needed_uniforms(self.unit, self.entry), self.entry.parameters
        written = [x.type for x in parameters if x.direction != "in"]
        self.result_types = tuple(of for of in (self.entry.return_type, *written) if of.size)
        if not self.result_types:
            cause = f"{self.name} returns nothing, and has no out parameter."
            raise FormulaError(cause, *self.entry.span[:2], "Name another as entry.", text)
        self._declarations: dict[str, GlslSpan] = {}  # by keyword

        def described(x: GlslVariable, default: tuple[Number, ...] | None) -> ShaderInput:
            name = x.name or "unnamed"
            while name in self._declarations or keyword.iskeyword(name):
                name += "_"
            self._declarations[name] = self._span(x.span)
            return ShaderInput(x.name, name, x.type, default)

        given = [x for x in parameters if x.direction != "out" and x.type.size]
        self._inputs = {x: described(x, None) for x in given}
        self.arguments = tuple(self._inputs.values())
        self.uniforms = tuple(described(x, _default(x, found)) for x, found in uniforms.items())
        self._initialised = {x.name for x in uniforms if x.initializer is not None}
        self.__signature__ = _signature(self.arguments, self.uniforms)

    def _span(self, span: TextSpan) -> GlslSpan:
        return GlslSpan(self.text, span.start, span.end)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        inputs = {x.keyword: x for x in (*self.arguments, *self.uniforms)}
        given = self._bound(args, kwargs, list(inputs))
        scalars = {}
        for name, value in given.items():
            with origin.at(self._declarations[name]):
                scalars[name] = values.split(name, inputs[name].type, value)
        results = iter(self.on_scalars(scalars))
        with origin.at(self._span(self.entry.span)):
            joined = tuple(values.join(of, results) for of in self.result_types)
        return joined[0] if len(joined) == 1 else joined

    def _bound(
        self, args: Sequence[Any], kwargs: dict[str, Any], names: Sequence[str]
    ) -> dict[str, Any]:
        for name in kwargs.keys() - {*names, *SHADERTOY_UNIFORMS}:
            close = difflib.get_close_matches(name, names, n=1)
            hint = f"Did you mean {close[0]}?" if close else f"It has {', '.join(names) or 'none'}."
            raise TypeError(f"{self.name} reads no argument or uniform called {name}. {hint}")
        try:
            known = {name: x for name, x in kwargs.items() if name in names}
            return dict(self.__signature__.bind(*args, **known).arguments)
        except TypeError as error:
            raise TypeError(f"{self}: {error}.") from None

    @restores_state
    def on_scalars(self, given: Mapping[str, Sequence[TensorLike]]) -> list[Tensor]:
        """All the results' scalars, from those of each input, by keyword. They broadcast together.

        A uniform may be left out. An int or a bool that is a Python number counts as a constant.
        """
        inputs = {x.keyword: x for x in (*self.arguments, *self.uniforms)}
        known = {
            name: [x if type(x) in (bool, int, float) else as_tensor(x) for x in scalars]
            for name, scalars in given.items()
        }
        rows = [
            row for n, xs in known.items() for row in zip(inputs[n].type.kinds, xs, strict=True)
        ]
        tensors = [(kind, x) for kind, x in rows if isinstance(x, Tensor)]
        device = device_of(x for _, x in tensors)
        batch = shapes.broadcast(self.name, [(), *(x.shape for _, x in tensors)])
        real = dtypes.promote([x.dtype for k, x in tensors if k == "float" and not x.weak], "f")
        real = dtypes.REAL_FLOATS.working_dtype(self.name, real)
        state.source = self._span(self.entry.span)
        target = TensorTarget(self.text, real, batch, device)

        def scalars(of: ShaderInput) -> list[Any]:
            if of.keyword not in known:
                return list(of.default or ())
            pairs = zip(known[of.keyword], of.type.kinds, strict=True)
            return [_typed(of.name, x, kind, target.dtypes[kind], device) for x, kind in pairs]

        arguments = [
            scalars(self._inputs[x]) if x in self._inputs else [ZEROS[k] for k in x.type.kinds]
            for x in self.entry.parameters
        ]
        # One that is left out runs its own initialiser, so a NaN made there has its line.
        uniforms = {
            x.name: scalars(x)
            for x in self.uniforms
            if x.keyword in known or x.name not in self._initialised
        }
        target.frame = uniforms.get(FRAME, [None])[0]
        results = execute(target, self.unit, self.entry, arguments, uniforms)
        state.source = self._span(self.entry.span)
        kinds = [kind for of in self.result_types for kind in of.kinds]
        has_uint = _UINT32 in get_backend(device).dtypes
        return [
            target.spread(cast(y, _UINT32) if kind == "uint" and has_uint else y)
            for y, kind in zip(results, kinds, strict=True)
        ]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ShaderFunction) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def _identity(self) -> tuple[str, int]:
        return self.text, self.unit.functions.index(self.entry)

    def __reduce__(self) -> tuple[Any, ...]:
        return from_glsl, (self.text, self._entry_given)

    def __str__(self) -> str:
        parameters = [
            f"{'' if x.direction == 'in' else f'{x.direction} '}{x.type} {x.name}".strip()
            for x in self.entry.parameters
        ]
        return f"{self.entry.return_type} {self.name}({', '.join(parameters)})"

    def __repr__(self) -> str:
        uniforms = "".join(f"; uniform {x.type} {x.name}" for x in self.uniforms)
        return f"<GLSL {self}{uniforms}>"


def _signature(
    arguments: Iterable[ShaderInput], uniforms: Iterable[ShaderInput]
) -> inspect.Signature:
    make = inspect.Parameter
    entries = [make(x.keyword, make.POSITIONAL_OR_KEYWORD) for x in arguments]
    for x in uniforms:
        default = x.default[0] if x.default and len(x.default) == 1 else x.default
        entries.append(make(x.keyword, make.KEYWORD_ONLY, default=default))
    return inspect.Signature(entries)


def _typed(name: str, x: Any, kind: ScalarKind, dtype: dtypes.DType, device: str) -> Any:
    """A scalar as the executor takes it. A float is never folded, so that its ops are all shown."""
    if isinstance(x, Tensor):
        return cast(move(x, device), dtype)
    if kind == "float":
        return literal(float(x), dtype, device)
    if kind != "bool" and not (x % 1 == 0 and -(2**31) <= x < 2**32):
        raise DTypeError(located(f"{name} takes a whole number of 32 bits, not {x}."))
    return bool(x) if kind == "bool" else wrapped(int(x), kind)


def from_glsl(source: str, entry: str | None = None) -> ShaderFunction:
    """One function of a GLSL text as a function of our tensors, for every transform and backend.

    `entry` is its name, or one overload such as "box(vec3, vec3)". By default it is the last that
    returns a float. A vec3 is a last axis of 3, any axes before that are a batch, and uniforms go
    by keyword. Text that cannot be read raises `FormulaError`, or `LimitError`.

    >>> ball = wb.from_glsl("uniform float r = 1.0; float ball(vec3 p) { return length(p) - r; }")
    >>> ball([[3, 4, 0], [0, 0, 0]], r=2.0)
    Tensor([ 3., -2.], dtype=float32)
    >>> wb.grad(ball)([3.0, 4.0, 0.0])
    Tensor([0.6, 0.8, 0. ], dtype=float32)
    """
    if not isinstance(source, str):
        raise TypeError(f"from_glsl takes the text of a shader, not {type(source).__name__}.")
    if not isinstance(entry, str | None):
        raise TypeError(f"entry is the name of a function, not {type(entry).__name__}.")
    return ShaderFunction(source, entry)
