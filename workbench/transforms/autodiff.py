"""Reverse mode, and the transforms that are made of it."""

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any

import numpy as np

from workbench.core import limits, shapes, tree
from workbench.core.convert import as_tensor, device_of, is_list_of_numbers, move, uploaded
from workbench.core.dispatch import cast
from workbench.core.dtypes import finfo, is_complex, is_inexact
from workbench.core.errors import DTypeError, ShapeError, located
from workbench.core.state import Setting, restores_state, state
from workbench.core.tensor import Tensor
from workbench.ops.creation import ones_like, zeros_like
from workbench.ops.elementwise.casting import as_float, asarray
from workbench.ops.elementwise.logic import where
from workbench.ops.reduction.statistics import any as any_true
from workbench.ops.shape.shaping import broadcast_to
from workbench.transforms.backward import Cotangent, Observer, backward
from workbench.transforms.mixing import mixes_elements
from workbench.transforms.tape import Tape

Function = Callable[..., Any]
ArgNums = int | Sequence[int]

_FORWARD_FROM_ORDER = 3


class Recording:
    """One run of a function on a tape, which can then be pulled back any number of times."""

    @restores_state
    def __init__(
        self,
        transform: str,
        f: Function,
        primals: Any,
        has_aux: bool = False,
        device: str | None = None,
    ) -> None:
        leaves, self.input_structure = tree.flatten(primals, is_list_of_numbers)
        device = device or device_of(leaves)
        self.inputs = [_variable(transform, leaf, device) for leaf in leaves]
        with Tape(transform) as tape:
            result = f(tree.unflatten(self.input_structure, map(tape.variable, self.inputs)))
            result, aux = _with_aux(result) if has_aux else (result, None)
            leaves, self.output_structure = tree.flatten(result)
            outputs = [tape.split(as_tensor(leaf, device)) for leaf in leaves]
        self.outputs = [value for value, _ in outputs]
        self.result = tree.unflatten(self.output_structure, self.outputs)
        if has_aux:
            aux = tree.tree_map(lambda x: tape.split(x)[0] if isinstance(x, Tensor) else x, aux)
        self.aux: Any = aux
        self._places = [place for _, place in outputs]
        self.tape = tape

    @property
    def is_constant(self) -> bool:
        return all(place is None for place in self._places)

    def mixes_elements(self) -> bool | None:
        """For one array in and one out. None if only the values could tell."""
        (x,), (y,), (place,) = self.inputs, self.outputs, self._places
        return place is not None and mixes_elements(self.tape.entries, x, y, place)

    @restores_state
    def pull(
        self, seeds: Iterable[Cotangent | None], observer: Observer | None = None
    ) -> list[Tensor]:
        """The cotangent of each input, from one for each output."""
        pairs = zip(self._places, seeds, strict=True)
        live = [(place, seed) for place, seed in pairs if place is not None and seed is not None]
        reached = backward(self.tape.entries, live, observer)
        return [
            move(reached[place].zeroed(), x.device) if place in reached else zeros_like(x)
            for place, x in enumerate(self.inputs)
        ]

    def nested(self, cotangents: Iterable[Any]) -> Any:
        return tree.unflatten(self.input_structure, cotangents)


def _variable(transform: str, leaf: Any, device: str) -> Tensor:
    x = uploaded(as_tensor(leaf, device))
    if not is_inexact(x.dtype):
        raise DTypeError(
            located(
                f"{transform} differentiates with respect to real floats and complex numbers, but "
                f"got {x.dtype}. Write 3.0 for 3, or cast with wb.astype(x, wb.float32)."
            )
        )
    return x


def require_real(transform: str, results: Iterable[Tensor]) -> None:
    if any(is_complex(y.dtype) for y in results):
        advice = "Take wb.real, wb.imag or wb.abs of it, or use wb.jvp or wb.vjp."
        raise DTypeError(located(f"{transform} needs a real result, but it is complex. {advice}"))


def _with_aux(result: Any) -> tuple[Any, Any]:
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise TypeError(located("With has_aux=True, the function must return (result, aux)."))
    return result[0], result[1]


def _seeds(what: str, given: Any, structure: tree.Structure, like: Sequence[Tensor]) -> list[Any]:
    seeds: list[Cotangent | None] = []
    for leaf, x in zip(tree.matching(given, structure, what), like, strict=True):
        if not is_inexact(x.dtype):
            seeds.append(None)
            continue
        seed = leaf if isinstance(leaf, Tensor) else asarray(leaf, x.dtype, x.device)
        if seed.shape != x.shape:
            raise ShapeError(located(f"{what} must have shape {x.shape}, not {seed.shape}."))
        seeds.append(Cotangent(cast(seed, x.dtype)))
    return seeds


def select_arguments(
    f: Function, argnums: ArgNums, args: Sequence[Any], kwargs: dict[str, Any]
) -> tuple[Function, Any]:
    """f as a function of the chosen arguments alone, and their values."""
    if argnums == 0 and args:
        return lambda x: f(x, *args[1:], **kwargs), args[0]
    single = not isinstance(argnums, Sequence)
    chosen = [operator.index(n) for n in (argnums if isinstance(argnums, Sequence) else [argnums])]
    if not all(-len(args) <= n < len(args) for n in chosen):
        problem = f"Cannot differentiate argument {argnums}: only {len(args)} came by position."
        raise TypeError(located(problem))
    if len({n % len(args) for n in chosen}) < len(chosen):
        raise ValueError(located(f"argnums={argnums} names an argument twice."))

    def partial(values: Any) -> Any:
        filled = list(args)
        for n, value in zip(chosen, [values] if single else values, strict=True):
            filled[n] = value
        return f(*filled, **kwargs)

    return partial, args[chosen[0]] if single else tuple(args[n] for n in chosen)


def record_call(
    transform: str,
    f: Function,
    argnums: ArgNums,
    has_aux: bool,
    args: Sequence[Any],
    kwargs: dict[str, Any],
) -> Recording:
    device = device_of(tree.flatten((*args, *kwargs.values()))[0])
    return Recording(transform, *select_arguments(f, argnums, args, kwargs), has_aux, device)


def vjp(f: Function, *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """f's result, and a function from a cotangent of it to one for each argument.

    >>> y, pullback = wb.vjp(lambda a, b: a * b, 2.0, 5.0)
    >>> pullback(1.0)
    (Tensor(5., dtype=float32), Tensor(2., dtype=float32))
    """
    run = Recording("vjp", lambda args: f(*args), primals, has_aux)

    def pullback(cotangent: Any) -> tuple[Any, ...]:
        seeds = _seeds("The cotangents", cotangent, run.output_structure, run.outputs)
        return run.nested(run.pull(seeds))

    return (run.result, pullback, run.aux) if has_aux else (run.result, pullback)


def transposed(run: Recording) -> Callable[[Sequence[Cotangent | None]], list[Tensor]]:
    """Forward mode. The backward pass is linear, so pulling back through it pushes forward."""
    floats = [y for y in run.outputs if is_inexact(y.dtype)]

    def pull(dummies: Sequence[Tensor]) -> list[Tensor]:
        unused = iter(dummies)
        return run.pull(
            Cotangent(next(unused)) if is_inexact(y.dtype) else None for y in run.outputs
        )

    with Setting(tangent=True):
        reverse = Recording("jvp", pull, [zeros_like(y) for y in floats])

    def push(tangents: Sequence[Cotangent | None]) -> list[Tensor]:
        with Setting(tangent=True):
            pushed = iter(reverse.pull(tangents))
        return [next(pushed) if is_inexact(y.dtype) else zeros_like(y) for y in run.outputs]

    return push


def jvp(
    f: Function, primals: Sequence[Any], tangents: Sequence[Any], has_aux: bool = False
) -> tuple[Any, ...]:
    """f's result, and how fast it changes as the arguments move along the tangents.

    >>> wb.jvp(wb.square, (3.0,), (1.0,))
    (Tensor(9., dtype=float32), Tensor(6., dtype=float32))
    """
    if not (isinstance(primals, tuple | list) and isinstance(tangents, tuple | list)):
        raise TypeError(located("jvp takes tuples, an item an argument: wb.jvp(f, (x,), (dx,))."))
    run = Recording("jvp", lambda args: f(*args), tuple(primals), has_aux)
    seeds = _seeds("The tangents", tangents, run.input_structure, run.inputs)
    pushed = tree.unflatten(run.output_structure, transposed(run)(seeds))
    return (run.result, pushed, run.aux) if has_aux else (run.result, pushed)


def value_and_grad(f: Function, argnums: ArgNums = 0, has_aux: bool = False) -> Function:
    """Like `grad`, but the new function returns `(value, gradient)`.

    >>> wb.value_and_grad(lambda x: x**3)(2.0)
    (Tensor(8., dtype=float32), Tensor(12., dtype=float32))
    """

    @wraps(f, updated=())
    def evaluate(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        run = record_call("grad", f, argnums, has_aux, args, kwargs)
        y = run.result
        if not isinstance(y, Tensor) or y.size != 1:
            got = f"shape {y.shape}" if isinstance(y, Tensor) else f"a {type(y).__name__}"
            raise TypeError(
                located(
                    f"grad needs a function that returns one number, but this returned {got}. "
                    "Sum the result, or use wb.derivative (one at each point) or wb.jacobian."
                )
            )
        require_real("grad", [y])
        gradient = run.nested(run.pull([Cotangent(ones_like(y))]))
        return ((y, run.aux) if has_aux else y), gradient

    return evaluate


def grad(f: Function, argnums: ArgNums = 0, has_aux: bool = False) -> Function:
    """The gradient of a function that returns one number. Arguments may be nested containers.

    >>> wb.grad(lambda p: p["w"] * p["b"])({"w": 2.0, "b": 5.0})
    {'b': Tensor(2., dtype=float32), 'w': Tensor(5., dtype=float32)}
    """
    both = value_and_grad(f, argnums, has_aux)

    @wraps(f, updated=())
    def evaluate(*args: Any, **kwargs: Any) -> Any:
        value, gradient = both(*args, **kwargs)
        return (gradient, value[1]) if has_aux else gradient

    return evaluate


def derivative(f: Function, order: int = 1, argnum: int = 0) -> Function:
    """A derivative of an elementwise function, at every point at once.

    >>> wb.derivative(lambda x: x**3, order=2)([1, 2])
    Tensor([ 6., 12.], dtype=float32)
    """
    limits.check_order(order)

    @wraps(f, updated=())
    def evaluate(*args: Any, **kwargs: Any) -> Tensor:
        device = device_of([*args, *kwargs.values()])
        args = tuple(as_tensor(arg, device) if is_list_of_numbers(arg) else arg for arg in args)
        of_x, x = select_arguments(f, argnum, args, kwargs)
        return derivatives(of_x, as_float(as_tensor(x, device)), order)[-1]

    return evaluate


def derivatives(f: Function, x: Tensor, order: int) -> list[Tensor]:
    """An elementwise function, and each of its derivatives up to this order."""
    if is_complex(x.dtype):
        raise DTypeError(located("derivative needs real points, not complex ones. Use wb.jvp."))
    # In a graph, forward mode shares each order's work with the next; reverse mode triples it.
    forward = order >= _FORWARD_FROM_ORDER and state.staging is not None

    def up_to(order: int, x: Tensor) -> tuple[Tensor, list[Tensor]]:
        if order == 0:
            return as_tensor(f(x), x.device), []
        run = Recording("derivative", lambda x: up_to(order - 1, x), x, has_aux=True)
        return _derivative(run, forward, order == 1), [*run.aux, run.result]

    highest, lower = up_to(order, x)
    return [*lower, highest]


def _derivative(run: Recording, forward: bool, is_first: bool) -> Tensor:
    """Only the first derivative is checked: if f does not mix elements, nor do the others."""
    (x,), y = run.inputs, run.result
    if run.is_constant:
        return broadcast_to(zeros_like(x), shapes.broadcast("derivative", [x.shape, y.shape]))
    if not shapes.spreads_to(x.shape, y.shape):
        raise _not_elementwise(f"shape {x.shape} went in and {y.shape} came out")
    forward = forward or is_complex(y.dtype)  # one pull would give the real part's alone
    # If another argument was larger, each element of x acts at several points.
    times_jacobian = run.pull if y.shape == x.shape and not forward else transposed(run)
    like = y if y.shape == x.shape and not forward else x
    result = times_jacobian([Cotangent(ones_like(like))])[0]
    mixes = is_first and run.mixes_elements()
    if mixes is None:
        # Powers of two go through an elementwise function's derivative unchanged in every bit.
        powers = np.random.default_rng(0).permutation(x.size).reshape(x.shape) % 7 - 3
        weights = asarray(2.0**powers, like.dtype, like.device)
        weighted = times_jacobian([Cotangent(weights)])[0]
        size = abs(weighted) + abs(result) + float(finfo(result.dtype).smallest_normal) ** 0.5
        differs = abs(weighted - weights * result) > 1e-3 * size
        if state.staging is not None:
            return result * cast(where(any_true(differs), np.nan, 1.0), result.dtype)
        mixes = bool(differs.peek().any())
    if mixes:
        raise _not_elementwise("an element of this one's result depends on other elements")
    return result


def _not_elementwise(problem: str) -> ShapeError:
    advice = "Use wb.grad or wb.jacobian."
    return ShapeError(located(f"derivative needs an elementwise function, but {problem}. {advice}"))
