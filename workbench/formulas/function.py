"""A formula as a Python function."""

from __future__ import annotations

import dataclasses
import difflib
import html
import inspect
import keyword
import numbers
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from workbench.core import registry
from workbench.core.formula_error import FormulaError
from workbench.core.state import restores_state
from workbench.core.tensor import Tensor, TensorLike
from workbench.formulas.calculus.derivative import derivative_text, has_derivatives, worked_out
from workbench.formulas.evaluate import CompiledFormula
from workbench.formulas.parse.idioms import defines_glsl
from workbench.formulas.parse.parser import parse
from workbench.formulas.render.typeset import Typeset
from workbench.formulas.syntax import Program
from workbench.importers.ownership import imported_if_foreign

if TYPE_CHECKING:
    from workbench.formulas.shaders import ShaderReading
    from workbench.importers.glsl.function import ShaderFunction


class _OfInstances(property):
    """A property that is None on the class, so that `inspect` can still describe the class."""

    def __get__(self, instance: Any, owner: type | None = None, /) -> Any:
        return None if instance is None else super().__get__(instance, owner)


class Formula(Typeset):
    """A formula that has been read. Call it with variables by position and parameters by name.

    >>> f = wb.formula("a x^2 + b")
    >>> f.text, f.variables, f.parameters
    ('a x^2 + b', ('x',), ('a', 'b'))
    >>> f([1, 2], a=3.0)
    Tensor([ 4., 13.], dtype=float32)
    """

    __slots__ = ("__weakref__", "_compiled", "_notes", "_program", "_shader", "_text")

    def __init__(self, text: str | ShaderFunction) -> None:
        self._compiled: tuple[int, CompiledFormula] | None = None
        self._notes: tuple[str, ...] | None = None
        self._shader: ShaderReading | None = None
        if isinstance(text, str) and (program := _as_formula(text)):
            self._program, self._text = program, text
            if has_derivatives(program):
                self._compile()  # one that has no formula is an error of the text
        else:
            self._shader = _shader_reading(text)
            self._program = Program((), self._shader.variables, tuple(self._shader.defaults))
            self._text = self._shader.function.text

    @property
    def text(self) -> str:
        """The formula as it was written."""
        return self._text

    @property
    def variables(self) -> tuple[str, ...]:
        """x, y and z as far as they appear, or the names in a head such as `f(t) =`."""
        return self._program.variables

    @property
    def parameters(self) -> tuple[str, ...]:
        """All other names, in alphabetical order."""
        return self._program.parameters

    @property
    def defaults(self) -> dict[str, float]:
        """What each parameter is unless it is given: 1.0, or a GLSL uniform's initial value."""
        return dict(self._shader.defaults) if self._shader else dict.fromkeys(self.parameters, 1.0)

    @property
    def is_glsl(self) -> bool:
        """Whether it was read as GLSL. It is then not typeset, edited or written as a derivative.

        >>> f = wb.formula("uniform float r = 2.0; float ball(vec3 p) { return length(p) - r; }")
        >>> f.is_glsl, f.variables, f.defaults
        (True, ('x', 'y', 'z'), {'r': 2.0})
        """
        return self._shader is not None

    @property
    def result_count(self) -> int:
        """How many results it has. If more than one, they lie along a last axis.

        >>> curve = wb.formula("(cos(t), sin(2t))")
        >>> curve.result_count, curve([0.0, 1.0, 2.0]).shape
        (2, (3, 2))
        """
        return len((self._shader or self._program).results)

    @property
    def notes(self) -> tuple[str, ...]:
        """For each doubtful reading, how it was read and how to write the other.

        >>> wb.formula("x E**x").notes
        ("E is read as a parameter. For Euler's number, write e.",)
        """
        if self._notes is None:
            self._notes = self._program.notes
            if not (self._notes or self._shader) and defines_glsl(self._text):
                from workbench.formulas.shaders import difference_notes

                self._notes = difference_notes(self._compile().program, self._text)
        return self._notes

    @restores_state
    def __call__(self, /, *variables: TensorLike, **parameters: TensorLike) -> Tensor:
        names = self.variables
        if len(variables) > len(names):
            example = next(iter(self.parameters), None)
            hint = f" Pass parameters by name, as in {example}=2.0." if example else ""
            raise TypeError(
                f"The formula is a function of {', '.join(names)}, but got {len(variables)} "
                f"arguments by position.{hint}"
            )
        arguments = dict(zip(names, variables, strict=False))
        for name, value in parameters.items():
            if name in arguments:
                raise TypeError(f"The formula got two values for {name}.")
            if name not in self.parameters and name not in names:
                raise TypeError(self._no_such_parameter(name))
            arguments[name] = value
        if missing := [name for name in names if name not in arguments]:
            raise TypeError(f"The formula needs a value for {', '.join(missing)}.")
        return (self._shader or self._compile()).run(arguments)

    def _compile(self) -> CompiledFormula:
        epoch = registry.epoch()
        if self._compiled is None or self._compiled[0] != epoch:
            program = worked_out(self._program, self._text)
            self._compiled = epoch, CompiledFormula(program, self._text)
        return self._compiled[1]

    def derivative(self, order: int = 1, variable: str | None = None) -> Formula:
        """The derivative as a formula, with the same variables and parameters.

        `variable` names a variable or a parameter, and is the first variable if it is left out.

        >>> f = wb.formula("a x^2 sin(x)")
        >>> f.derivative(), f.derivative(variable="a")
        (formula('2 a x sin(x) + a x^2 cos(x)'), formula('x^2 sin(x)'))
        """
        if isinstance(order, bool) or not isinstance(order, numbers.Integral):
            raise TypeError(f"The order of a derivative is a whole number, not {order!r}.")
        if order < 0:
            raise ValueError(f"The order of a derivative cannot be negative, and is {order}.")
        names = (*self.variables, *self.parameters)
        if variable is not None and variable not in names:
            raise ValueError(f"The formula has no {variable!r}. It has {', '.join(names)}.")
        if order == 0:
            return self
        if self._shader:
            raise FormulaError(
                "The derivative of GLSL is not written as a formula.",
                suggestion="wb.export_glsl writes it as GLSL, and wb.grad gives its values.",
            )
        text = derivative_text(self._program, variable or names[0], int(order))
        return keeping_parameters(text, self.parameters)

    def _no_such_parameter(self, name: str) -> str:
        close = difflib.get_close_matches(name, self.parameters, n=1)
        has = ", ".join(self.parameters) or "none"
        hint = f"Did you mean {close[0]}?" if close else f"It has {has}."
        return f"The formula has no parameter {name}. {hint}"

    @_OfInstances
    def __signature__(self) -> inspect.Signature:
        make = inspect.Parameter
        reserved = any(map(keyword.iskeyword, self.variables))
        kind = make.POSITIONAL_ONLY if reserved else make.POSITIONAL_OR_KEYWORD
        entries = [make(name, kind) for name in self.variables]
        named = {name: x for name, x in self.defaults.items() if not keyword.iskeyword(name)}
        entries += [make(name, make.KEYWORD_ONLY, default=x) for name, x in named.items()]
        if len(named) < len(self.parameters):  # lambda can only be passed as **{"lambda": 2}
            rest = "others"
            while rest in (*self.variables, *named):
                rest += "_"
            entries.append(make(rest, make.VAR_KEYWORD))
        return inspect.Signature(entries)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Formula) and other.__reduce__() == self.__reduce__()

    def __hash__(self) -> int:
        return hash(self._text)

    def __reduce__(self) -> tuple[Any, ...]:
        if self._shader:
            return Formula, (self._shader.function,), {"result": self._shader.chosen}
        return Formula, (self._text,), {"parameters": self.parameters}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if self._shader:
            self._shader = _shader_reading(self._shader.function, state["result"])
        else:
            self._program = dataclasses.replace(self._program, parameters=state["parameters"])
            self._compiled = None

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return "\n".join([f"formula({self._text!r})", *(f"# {note}" for note in self.notes)])

    def _repr_html_(self) -> str | None:
        # A notebook prefers HTML to LaTeX, and typesets the mathematics in it, but not in code.
        if self._shader:
            return f"<pre>{html.escape(self._text)}</pre>"
        if not self.notes:
            return None
        notes = "".join(f"<p><code>{html.escape(note)}</code></p>" for note in self.notes)
        return f"<p>{html.escape(str(self._repr_latex_()))}</p>{notes}"


def _as_formula(text: str) -> Program | None:
    """None for GLSL that is no formula. Text that is both is a formula."""
    try:
        return parse(text)
    except FormulaError:
        if defines_glsl(text):
            return None
        raise


def reads_as_glsl(text: str) -> bool:
    """Whether `formula` would hand this text to the GLSL reader."""
    return _as_formula(text) is None


def _shader_reading(source: str | ShaderFunction, chosen: int | None = None) -> ShaderReading:
    from workbench.formulas.shaders import ShaderReading  # the GLSL reader loads on first use

    return ShaderReading(source, chosen)


def shader_of(f: object) -> ShaderReading | None:
    """For a formula that was read as GLSL: its function, and the names of its scalars."""
    return f._shader if isinstance(f, Formula) else None


def formula(text: str | Formula | ShaderFunction) -> Formula:
    """Read a formula as people type or paste it: Python, JavaScript, GLSL, Unicode or LaTeX.

    It also takes what `wb.from_glsl` gives.
    Text that is wrong or ambiguous raises `FormulaError`. It is never passed to `eval`.

    >>> f = wb.formula("a sin(2x) + x^2")
    >>> f.variables, f.parameters
    (('x',), ('a',))
    >>> wb.grad(f)(0.0, a=3.0)
    Tensor(6., dtype=float32)
    """
    return text if isinstance(text, Formula) else Formula(text)


def keeping_parameters(text: str, parameters: tuple[str, ...]) -> Formula:
    """A formula made from another, which takes that one's parameters even if it uses fewer."""
    result = Formula(text)
    result.__setstate__({"parameters": parameters})
    return result


def shader_result(shader: ShaderReading, index: int) -> Formula:
    """One of the results of a GLSL function, as a formula."""
    result = Formula(shader.function)
    result.__setstate__({"result": index})
    return result


def as_function(f: str | Callable[..., Any]) -> Callable[..., Any]:
    """A formula string as a `Formula`, a framework's function imported, and any other as it is.

    >>> from workbench.formulas import as_function
    >>> as_function("x^2"), as_function(abs)
    (formula('x^2'), <built-in function abs>)
    """
    if isinstance(f, str):
        return Formula(f)
    if callable(f):
        return imported_if_foreign(f)
    hint = " Pass the function itself, not its result." if hasattr(f, "shape") else ""
    raise TypeError(
        f'Expected a function or a formula such as "x^2", not {type(f).__name__}.{hint}'
    )


def reading_notes(f: str | Callable[..., Any]) -> tuple[str, ...]:
    """A formula's notes, and none for any other function."""
    return formula(f).notes if isinstance(f, str | Formula) else ()


def with_parameters(f: Callable[..., Any], given: dict[str, Any]) -> dict[str, Any]:
    """The keywords, with a formula's missing parameters filled in, so that all become inputs."""
    inner = inspect.unwrap(f)
    return inner.defaults | given if isinstance(inner, Formula) else given
