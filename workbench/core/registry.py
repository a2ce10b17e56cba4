"""Three tables keyed on an op's name: what it is, how each backend runs it, and its gradient."""

import difflib
import weakref
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field
from functools import cache
from typing import Any, Literal, get_args

from workbench.core import devices, dtypes, glosses
from workbench.core.dtypes import Accepts, DType, kind_of
from workbench.core.errors import BackendError

Family = Literal["elementwise", "routing", "reduction", "general"]
# What tools ask about an op, so that none keeps a list of names.
Trait = Literal[
    "accumulates",  # adds up many terms, rounding as it goes
    "additive",  # adds or subtracts, so nearly equal terms cancel
    "arbitrary_signs",  # each vector in its results could as well have the other sign
    "commutative",  # swapping its two inputs keeps every bit of the result
    "comparison",
    "discontinuous",  # it has jumps at ordinary inputs, as floor does
    "division",  # its last input is a divisor
    "ends_mask",  # going backward, what a `where` did not take becomes plain zeros
    "gamma_poles",  # it has no finite value where its last input is 0, -1, -2 and so on
    "holds_graphs",  # a loop, a branch or a checkpoint; see core/control.py
    "factorizes",  # works on whole matrices, whose condition magnifies its own roundings
    "logarithm",
    "movement",  # each element of the result is one of an input's, or zero
    "nonvanishing",  # its true result is not zero unless an input is
    "spans_axis",  # each element of the result adds up every term along `axis`
    "stops_gradient",
]


@cache
def _shortcuts(accepts: Accepts, result: DType | None) -> Mapping[DType, DType]:
    accepted = [given for given in dtypes.ALL if kind_of(given) in accepts.kinds]
    return {given: given if result is None else result for given in accepted}


@dataclass(frozen=True, eq=False)
class OpConfig:
    """What an op takes and gives, whatever the backend.

    inputs: their names. A last name that starts with `*` stands for one or more tensors.
    infer: `(*inputs, **attrs) -> (shape, dtype)`. Without it the op is elementwise: its inputs
        broadcast, and the result has their dtype, or `dtype` if that is given.
    results: their names, if it has several. `infer`, `batch`, the kernels and `wb.apply` then
        return a tuple, with an item for each.
    normalize: `(*inputs, **attrs) -> attrs`, to check attributes and fill in defaults.
    batch: `(*inputs, **attrs) -> output`, where all have an extra leading axis. By default an
        `axis` attribute is shifted by one; an op with neither is run once a row. With
        `broadcasts`, an input that is the same for every row has length 1 along that axis.
    family: how the mask of a `where` passes backward. "routing" ops only move or add up
        elements, a "reduction" folds `axis` away, and the mask ends at a "general" op.
    accepts: the dtypes that it computes in. Inputs are cast to one, but for those in `unpromoted`.
    traits: what tools may assume of it; `Trait` in this module lists them.
    domain: the ends of the interval outside which a unary op has no real value.
    symbol: the Python operator for it, such as "+".
    public_name: the function that users call for it, such as "wb.sin".

    >>> wb.register_op(wb.OpConfig("First", ["x"], infer=lambda x: (x.shape[1:], x.dtype)))
    >>> wb.register_kernel(wb.KernelConfig("First", "cpu", lambda x: x[0]))
    >>> wb.apply("First", [[1, 2], [3, 4]])
    Tensor([1, 2], dtype=int32)
    """

    name: str
    inputs: Sequence[str]
    _: KW_ONLY
    infer: Callable[..., Any] | None = None
    normalize: Callable[..., dict[str, Any]] | None = None
    batch: Callable[..., Any] | None = None
    broadcasts: bool = False
    family: Family = "general"
    accepts: Accepts = dtypes.ANY
    unpromoted: Sequence[str] = ()
    dtype: DType | None = None
    description: str = ""
    traits: Collection[Trait] = ()
    symbol: str | None = None
    public_name: str | None = None
    results: Sequence[str] = ()
    domain: tuple[float, float] | None = None
    variadic: bool = field(init=False, repr=False)
    # Input dtypes that need no cast or check, each with the result's dtype.
    shortcuts: Mapping[DType, DType] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and self.name and self.name.isprintable()):
            raise ValueError(f"An op's name must be a line of text, not {self.name!r}.")
        if unknown := set(self.traits).difference(get_args(Trait)):
            raise ValueError(f"There is no trait {min(unknown)!r}. Choose from {get_args(Trait)}.")
        if self.results and self.infer is None:
            raise ValueError(f"{self.name} has several results, so it needs an infer rule.")
        inputs = tuple(self.inputs)
        dtype = None if self.dtype is None else dtypes.as_dtype(self.dtype)
        plain = self.infer is None and self.normalize is None and not self.unpromoted
        derived = {
            "inputs": inputs,
            "results": tuple(self.results),
            "dtype": dtype,
            "traits": frozenset(self.traits),
            "family": "elementwise" if self.infer is None else self.family,
            "variadic": bool(inputs) and inputs[-1].startswith("*"),
            "shortcuts": _shortcuts(self.accepts, dtype) if plain else {},
        }
        for name, value in derived.items():
            object.__setattr__(self, name, value)

    @property
    def elementwise(self) -> bool:
        return self.family == "elementwise"

    @property
    def gloss(self) -> str:
        """What a user writes for it, such as "a / b" or "take", unless its name says as much."""
        return glosses.gloss(self.name, self.public_name, self.symbol, len(self.inputs))

    @property
    def title(self) -> str:
        """Its name in a report: "Sin", or "RealDiv (a / b)"."""
        return glosses.title(self.name, self.gloss)


@dataclass(frozen=True)
class KernelConfig:
    """How one backend runs one op. A "glsl" kernel serves every GLSL backend.

    >>> wb.KernelConfig("Halve", "cpu", wb.cpu.unary_kernel_func(lambda x: x / 2)).kernel_name
    'Halve'
    """

    kernel_name: str
    backend_name: str
    kernel_func: Callable[..., Any]


@dataclass(frozen=True)
class GradConfig:
    """How a gradient passes back through an op.

    `grad_func` gets `dy`, the saved inputs, the output if `outputs_to_save` is `["y"]` or
    `[True]`, and the attributes by keyword. It returns a thunk for each input by name (a list of
    them for a variadic input). A thunk must be linear in `dy`, and may return None for zero.
    If the op has several results, `dy` and the output are tuples, and `dy` has None for a result
    that no gradient reaches.

    >>> config = wb.get_gradient("Cos")
    >>> config.grad_func(wb.asarray(2.0), wb.asarray(np.pi / 2))["x"]()
    Tensor(-2., dtype=float32)
    """

    kernel_name: str
    _: KW_ONLY
    grad_func: Callable[..., Mapping[str, Any]]
    inputs_to_save: Sequence[str] = ()
    outputs_to_save: Sequence[str | bool] = ()


class ElementwiseKernel:
    """A kernel that knows its inputs, so that registering it is enough to declare a new op."""

    inputs: tuple[str, ...]
    dtype: DType | None


op_table: dict[str, OpConfig] = {}
kernel_table: dict[tuple[str, str], KernelConfig] = {}
gradient_table: dict[str, GradConfig] = {}
_observers: list[weakref.WeakMethod[Callable[[], None]]] = []
_epoch = 0
_held_back = 0


def epoch() -> int:
    """A number that every registration raises. Caches are keyed on it."""
    return _epoch


def observe(method: Callable[[], None]) -> None:
    """Call a bound method after each registration, without keeping its object alive."""
    _observers[:] = [*(seen for seen in _observers if seen()), weakref.WeakMethod(method)]


def unobserve(method: Callable[[], None]) -> None:
    _observers[:] = [seen for seen in _observers if seen() not in (None, method)]


@contextmanager
def changing() -> Iterator[None]:
    """Tell observers once, when the outermost group of registrations is complete."""
    global _epoch, _held_back
    _held_back += 1
    try:
        yield
    finally:
        _epoch += 1
        _held_back -= 1
    for reference in [] if _held_back else list(_observers):
        if method := reference():
            method()


@contextmanager
def sandbox() -> Iterator[None]:
    """Undo, on leaving, every registration made inside."""
    tables: list[dict[Any, Any]] = [op_table, kernel_table, gradient_table]
    saved = [dict(table) for table in tables]
    try:
        yield
    finally:
        if tables != saved:
            with changing():
                for table, entries in zip(tables, saved, strict=True):
                    table.update(entries)
                    for key in table.keys() - entries.keys():
                        del table[key]


def register_op(config: OpConfig) -> None:
    """Declare an op. An elementwise one needs no declaration: its first kernel makes one.

    >>> wb.register_op(wb.OpConfig("Trace", ["x"], infer=lambda x: ((), x.dtype)))
    """
    with changing():
        op_table[config.name] = config


def register_kernel(config: KernelConfig) -> None:
    """Add a kernel, or replace one at once, in jitted functions and open widgets too.

    >>> halve = wb.cpu.unary_kernel_func(lambda x: x / 2)
    >>> wb.register_kernel(wb.KernelConfig("Halve", "cpu", halve))
    >>> wb.apply("Halve", 3.0)
    Tensor(1.5, dtype=float32)
    """
    name, func = config.kernel_name, config.kernel_func
    kernel_set = devices.kernel_set(config.backend_name)
    if not callable(func):
        raise TypeError(
            f"The {kernel_set} kernel of {name} must be callable, not {type(func).__name__}. "
            "wb.cpu.unary_kernel_func and wb.glsl.unary_kernel_func make one."
        )
    op = op_table.get(name)
    if isinstance(func, ElementwiseKernel):
        accepts = dtypes.FLOATS if func.dtype is None else dtypes.ANY
        op = op or OpConfig(name, func.inputs, accepts=accepts, dtype=func.dtype)
        if len(op.inputs) != len(func.inputs):
            raise ValueError(f"{name} takes {op.inputs}, but this kernel takes {func.inputs}.")
    elif op is None:
        raise ValueError(f"Declare {name} with wb.register_op, or use a unary or binary kernel.")
    with changing():
        op_table[name] = op
        kernel_table[name, kernel_set] = config


def register_gradient(config: GradConfig) -> None:
    """Add a gradient config, or replace one at once.

    >>> wb.register_gradient(wb.GradConfig("Floor", grad_func=lambda dy: {"x": lambda: dy}))
    >>> wb.grad(wb.floor)(2.5)
    Tensor(1., dtype=float32)
    """
    if op := op_table.get(config.kernel_name):
        names = [name.lstrip("*") for name in op.inputs]
        for saved in config.inputs_to_save:
            if saved not in names:
                raise ValueError(f"{op.name} has no input {saved!r} to save; it has {names}.")
    with changing():
        gradient_table[config.kernel_name] = config


def forget(name: str) -> None:
    """Remove an op's kernels and gradient config."""
    with changing():
        gradient_table.pop(name, None)
        for key in [key for key in kernel_table if key[0] == name]:
            del kernel_table[key]


def get_op(name: str) -> OpConfig:
    try:
        return op_table[name]
    except KeyError:
        close = difflib.get_close_matches(str(name).capitalize(), op_table, n=1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        raise LookupError(f"There is no op named {name!r}.{hint}") from None


def title_of(name: str) -> str:
    """An op's `title`. Any other name, such as a composite's, stays as it is."""
    return op_table[name].title if name in op_table else name


def get_kernel(kernel_name: str, backend_name: str) -> KernelConfig | None:
    """The registered kernel, or None.

    >>> wb.get_kernel("Square", "glsl").kernel_func.op_snippet
    'return x * x;'
    """
    return kernel_table.get((kernel_name, devices.kernel_set(backend_name)))


def kernel_func(name: str, kernel_set: str) -> Callable[..., Any]:
    """The kernel to run. No backend ever borrows another's in silence."""
    try:
        return kernel_table[name, kernel_set].kernel_func
    except KeyError:
        on_cpu = (name, "cpu") in kernel_table
        way_out = ', so it needs the cpu backend, as with x.to_device("cpu")' if on_cpu else ""
        raise BackendError(
            f"{title_of(name)} has no {kernel_set} kernel{way_out}. Add one with "
            f"wb.register_kernel, or pass {kernel_set}=... to wb.define_op."
        ) from None


def get_gradient(kernel_name: str) -> GradConfig | None:
    """The registered gradient config, or None.

    >>> list(wb.get_gradient("Cos").inputs_to_save)
    ['x']
    """
    return gradient_table.get(kernel_name)


def kernels(backend_name: str) -> list[KernelConfig]:
    """Every kernel of a backend, in order of name.

    >>> wb.kernels("cpu")[0].kernel_name
    'Abs'
    """
    wanted = devices.kernel_set(backend_name)
    return [kernel_table[key] for key in sorted(kernel_table) if key[1] == wanted]
