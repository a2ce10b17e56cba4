"""A GLSL function as a formula takes it: one number for each variable and each parameter."""

import functools
import re
from collections.abc import Mapping

import numpy as np

from workbench import ops
from workbench.backend.glsl.syntax.types import BasicType
from workbench.core import dtypes
from workbench.core.convert import as_tensor
from workbench.core.dispatch import cast, promoted
from workbench.core.formula_error import FormulaError
from workbench.core.limits import LimitError
from workbench.core.origin import GlslSpan, at
from workbench.core.tensor import Tensor, TensorLike
from workbench.formulas.evaluate import CompiledFormula
from workbench.formulas.syntax import Program, alphabetical
from workbench.importers.glsl.function import ShaderFunction, ShaderInput, from_glsl

_TRIAL_POINTS = np.array([1.3, 0.4, 2.5, -0.5, -1.7, 5.9])
_TOLERANCE = 1e-5  # GLSL's constants are folded in float32


@functools.lru_cache(maxsize=8)
def _default_entry(text: str) -> ShaderFunction:
    return from_glsl(text)


class ShaderReading:
    """The first argument is the variables. Any other scalar is a parameter, such as `size_x`.

    The results are what the function returns, or for a void one its `out` parameters.
    `chosen` keeps one of them.
    """

    def __init__(self, source: object, chosen: int | None = None) -> None:
        function = _default_entry(source) if isinstance(source, str) else source
        if not isinstance(function, ShaderFunction):
            raise TypeError(f"A formula is a string, not {type(source).__name__}.")
        self.function, self.chosen = function, chosen
        self.span = GlslSpan(function.text, *function.entry.span[:2])
        self.names = self._variables()  # of each input's scalars, by its keyword
        self.variables = tuple(name for names in self.names.values() for name in names) or ("x",)
        starts: dict[str, float] = {}
        for given in (*function.arguments, *function.uniforms):
            if given.keyword in self.names:
                continue
            self.names[given.keyword] = []
            for index, scalar in enumerate(given.scalar_names):
                name = re.sub(
                    r"[.\[\]]+", "_", given.keyword + scalar[len(given.name) :].rstrip("]")
                )
                while name in starts or name in self.variables:
                    name += "_"
                starts[name] = float(given.default[index]) if given.default else 1.0
                self.names[given.keyword].append(name)
        self.defaults = {name: starts[name] for name in alphabetical(starts)}
        size = function.entry.return_type.size or sum(of.size for of in function.result_types)
        self.results = range(size) if chosen is None else range(chosen, chosen + 1)

    def _variables(self) -> dict[str, list[str]]:
        arguments = self.function.arguments
        if not arguments:
            return {}
        first = arguments[0]
        if not isinstance(first.type, BasicType) or first.type.is_matrix:
            raise FormulaError(
                f"A formula's variables are its first argument, which here is a {first.type}.",
                self.span.start,
                self.span.end,
                "End the text with a function of a float, vec2 or vec3, or use wb.from_glsl.",
                self.span.text,
            )
        if first.type.is_vector:
            return {first.keyword: list("xyzw"[: first.type.size])}
        # As in a plain formula, f(float x, float y) is a function of both.
        names = {first.keyword: ["x"]}
        for given, name in zip(arguments[1:], "yz", strict=False):
            if (first.name, given.name, given.type.kinds) != ("x", name, ("float",)):
                break
            names[given.keyword] = [name]
        return names

    def run(self, arguments: Mapping[str, TensorLike]) -> Tensor:
        given = {**self.defaults, **arguments}
        scalars = {key: [given[name] for name in names] for key, names in self.names.items()}
        found = self.function.on_scalars(scalars)
        with at(self.span):
            results = [found[index] for index in self.results]
            if not self.function.arguments:
                (x,) = promoted("A formula", [given["x"]], dtypes.FLOATS)
                results = [ops.broadcast_arrays(cast(y, x.dtype), x)[0] for y in results]
            results = promoted("A formula", results, dtypes.FLOATS)
            return results[0] if len(results) == 1 else ops.stack(results, axis=-1)


def difference_notes(program: Program, text: str) -> tuple[str, ...]:
    """For text that is both a formula and GLSL: a note, if the two differ at a few points."""
    try:
        function = _default_entry(text)
    except (FormulaError, LimitError):
        return ()
    inputs = (*function.arguments, *function.uniforms)
    names = [*program.variables, *(x.name for x in function.uniforms)]
    if len(names) != len(inputs) or any(given.type.size != 1 for given in inputs):
        return ()
    points = {name: _trial_values(inputs[index], index) for index, name in enumerate(names)}
    tensors = {name: as_tensor(values, "cpu") for name, values in points.items()}
    ours = CompiledFormula(program, text).run(tensors).numpy()
    scalars = {given.keyword: [x] for given, x in zip(inputs, tensors.values(), strict=True)}
    theirs = function.on_scalars(scalars)[0].numpy().astype(float)
    agree = np.isclose(ours, theirs, _TOLERANCE, _TOLERANCE, equal_nan=True)
    if agree.all():
        return ()
    first = int(agree.argmin())
    place = ", ".join(f"{name} = {values[first]:g}" for name, values in points.items())
    value = "no value" if np.isnan(theirs[first]) else f"{theirs[first]:.6g}"
    return (
        f"This is read as a formula, which gives {ours[first]:.6g} at {place}, where GLSL gives "
        f"{value}. For GLSL's reading, put precision highp float; on a line above it.",
    )


def _trial_values(given: ShaderInput, index: int) -> np.ndarray:
    values = np.roll(_TRIAL_POINTS, -index)
    if given.type.kinds == ("bool",):
        return (values > 0).astype(float)
    return values if given.type.kinds == ("float",) else np.ceil(abs(values))
