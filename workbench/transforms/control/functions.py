"""`scan`, `fori_loop`, `while_loop`, `cond` and `checkpoint`, with the signatures of JAX's."""

import operator
from collections.abc import Callable, Sequence
from functools import partial, wraps
from typing import Any

import numpy as np

from workbench.core import shapes, tree
from workbench.core.convert import as_tensor, device_of, move
from workbench.core.dtypes import DType, is_bool, is_integer
from workbench.core.errors import DTypeError, ShapeError, located
from workbench.core.graph import Graph
from workbench.core.interpreter import InputSpec, make_graph
from workbench.core.state import state
from workbench.core.tensor import Tensor
from workbench.transforms.control.calls import apply_checkpoint, apply_cond, apply_scan, apply_while
from workbench.transforms.control.operands import Operands, as_result, can_become, is_weak, labels

Function = Callable[..., Any]


def scan(
    f: Function,
    init: Any,
    xs: Any = None,
    length: int | None = None,
    reverse: bool = False,
    unroll: int | bool = 1,
) -> tuple[Any, Any]:
    """Run `carry, y = f(carry, x)` on each row of xs, and give the last carry and the stacked ys.

    f is traced, so the graph does not grow with the number of steps. `unroll` is ignored.

    >>> wb.scan(lambda total, x: (total + x, total), 0.0, [1.0, 2.0, 3.0])
    (Tensor(6., dtype=float32), Tensor([0., 1., 3.], dtype=float32))
    """
    return named_scan("scan", f, init, xs, length, reverse, labels(f, ["carry", "x"]))


def named_scan(
    function: str,
    f: Function,
    init: Any,
    xs: Any,
    length: int | None,
    reverse: bool,
    names: Sequence[str],
) -> tuple[Any, Any]:
    """`scan`, whose errors speak of `function`, and whose inputs' names begin with `names`."""
    operands = Operands([init, xs], names, has_carry=True)
    count = operands.num_carry
    steps = _length(operands.values[count:], length)

    def step(*inputs: Tensor) -> Any:
        result = f(*operands.nested(inputs))
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise TypeError(
                located("The body of scan must return a pair (carry, y); y may be None.")
            )
        return operands.next_carry(function, result[0]), result[1]

    def trace() -> list[Graph]:
        specs = operands.specs()
        specs[count:] = [spec._replace(shape=spec.shape[1:]) for spec in specs[count:]]
        return [make_graph(step, specs, operands.device, function)]

    (body,) = operands.traced(function, trace)
    values = operands.values
    results = apply_scan(body, values[:count], values[count:], steps, bool(reverse))
    carry, ys = tree.unflatten(body.structure, results)
    return operands.nested_carry(carry), ys


def _length(xs: Sequence[Tensor], length: int | None) -> int:
    if any(not x.shape for x in xs):
        raise ShapeError(located("scan goes along the first axis of xs, but one of them has none."))
    lengths = {x.shape[0] for x in xs} | (set() if length is None else {operator.index(length)})
    if not lengths:
        raise ValueError(located("scan needs xs, or else a length."))
    if len(lengths) > 1:
        raise ShapeError(located(f"scan needs one length, but got {sorted(lengths)}."))
    if (steps := lengths.pop()) < 0:
        raise ValueError(located(f"The length of a scan cannot be negative, but it is {steps}."))
    return steps


def while_loop(cond_fun: Function, body_fun: Function, init_val: Any) -> Any:
    """Run `val = body_fun(val)` for as long as `cond_fun(val)` holds, and give the last val.

    >>> wb.grad(lambda x: wb.while_loop(lambda y: y < 100, lambda y: y * x, 1.0))(5.0)
    Tensor(75., dtype=float32)
    """
    return named_while_loop("while_loop", cond_fun, body_fun, init_val, labels(body_fun, ["val"]))


def named_while_loop(
    function: str, cond_fun: Function, body_fun: Function, init: Any, names: Sequence[str]
) -> Any:
    """`while_loop`, named as in `named_scan`."""
    operands = Operands([init], names, has_carry=True)

    def test(*carry: Tensor) -> Tensor:
        return _truth("The condition of while_loop", cond_fun(operands.nested_carry(carry)))

    def step(*carry: Tensor) -> list[Tensor]:
        return operands.next_carry(function, body_fun(operands.nested_carry(carry)))

    def trace() -> list[Graph]:
        return [make_graph(f, operands.specs(), operands.device, function) for f in (test, step)]

    cond, body = operands.traced(function, trace)
    return operands.nested_carry(apply_while(cond, body, operands.values))


def _truth(what: str, value: Any) -> Tensor:
    truth = as_tensor(value)
    if truth.shape:
        advice = "Use wb.any or wb.all, or vmap or wb.where to choose for each element."
        raise ShapeError(located(f"{what} must be one value, not shape {truth.shape}. {advice}"))
    return truth if is_bool(truth.dtype) else truth != 0


def fori_loop(
    lower: Any, upper: Any, body_fun: Function, init_val: Any, *, unroll: int | bool | None = None
) -> Any:
    """Run `val = body_fun(i, val)` for each i in `range(lower, upper)`, and give the last val.

    It is a `scan`, or a `while_loop` if a bound is traced. `unroll` is ignored.

    >>> wb.fori_loop(1, 5, lambda i, product: i * product, 1)
    Tensor(24, dtype=int32)
    """
    bounds = [as_tensor(lower), as_tensor(upper)]
    if any(x.shape or not is_integer(x.dtype) for x in bounds):
        got = " and ".join(f"{x.dtype}{list(x.shape)}" for x in bounds)
        raise DTypeError(located(f"The bounds of fori_loop must be two integers, not {got}."))
    index, carry = labels(body_fun, ["i", "val"])

    def step(both: dict[str, Any]) -> dict[str, Any]:
        return {index: both[index] + 1, carry: body_fun(both[index], both[carry])}

    init = {index: lower, carry: init_val}
    if any(x.traced_by is not None for x in bounds):
        return named_while_loop("fori_loop", lambda both: both[index] < upper, step, init, [""])[
            carry
        ]
    length = max(int(bounds[1]) - int(bounds[0]), 0)
    last, _ = named_scan(
        "fori_loop", lambda both, _: (step(both), None), init, None, length, False, ["", ""]
    )
    return last[carry]


def cond(pred: Any, true_fun: Function, false_fun: Function, *operands: Any) -> Any:
    """`true_fun(*operands)` if pred holds, else `false_fun(*operands)`. Only that one is run.

    Both are traced, and must give the same shapes and dtypes.

    >>> wb.jit(lambda x: wb.cond(x > 0, wb.sqrt, wb.negative, x))(-2.0)
    Tensor(2., dtype=float32)
    """
    index = _truth("The predicate of cond", pred)
    names = labels(true_fun, [f"x{n}" for n in range(len(operands))])
    given = Operands(operands, names, has_carry=False)
    weak: dict[Function, list[bool]] = {}
    wanted: dict[int, DType] = {}

    def branch(f: Function, *inputs: Tensor) -> Any:
        leaves, structure = tree.flatten(f(*given.nested(inputs)))
        weak[f] = [*map(is_weak, leaves)]
        return tree.unflatten(
            structure, [as_result(y, wanted.get(n)) for n, y in enumerate(leaves)]
        )

    def trace() -> list[Graph]:
        branches = [partial(branch, false_fun), partial(branch, true_fun)]
        return [make_graph(f, given.specs(), given.device, "cond") for f in branches]

    branches = given.traced("cond", trace)
    wanted.update(_common_dtypes(branches, [weak[false_fun], weak[true_fun]]))
    branches = trace() if wanted else branches
    return tree.unflatten(branches[0].structure, apply_cond(index, branches, given.values))


def _common_dtypes(branches: Sequence[Graph], weak: Sequence[Sequence[bool]]) -> dict[int, DType]:
    """For each result where a Python number in one branch must take on the other's dtype."""
    false, true = branches
    if false.structure != true.structure:
        raise TypeError(located("The branches of cond must nest their results in the same way."))
    found = {}
    for n, pair in enumerate(zip(false.outputs, true.outputs, strict=True)):
        a, b = pair
        problem = (
            f"The branches of cond must give the same shapes and dtypes, but true_fun gave "
            f"{b.dtype}{list(b.shape)} where false_fun gave {a.dtype}{list(a.shape)}."
        )
        if a.shape != b.shape:
            raise ShapeError(located(problem))
        if a.dtype == b.dtype:
            continue
        if weak[0][n] and can_become(a.dtype, b.dtype):
            found[n] = b.dtype
        elif weak[1][n] and can_become(b.dtype, a.dtype):
            found[n] = a.dtype
        else:
            raise DTypeError(located(problem))
    return found


def checkpoint(fun: Function, *, static_argnums: int | Sequence[int] = ()) -> Function:
    """fun, whose gradient keeps only its arguments, and computes what lay between them again.

    >>> wb.grad(wb.checkpoint(lambda x: wb.sin(wb.sin(x))))(0.0)
    Tensor(1., dtype=float32)
    """

    @wraps(fun, updated=())
    def recomputed(*args: Any, **kwargs: Any) -> Any:
        if not state.open_traces:
            return fun(*args, **kwargs)
        body, operands = trace_call(
            "checkpoint", fun, args, kwargs, shapes.integers(static_argnums)
        )
        return tree.unflatten(body.structure, apply_checkpoint(body, operands))

    return recomputed


def trace_call(
    transform: str,
    f: Function,
    args: Sequence[Any],
    kwargs: dict[str, Any],
    static: Sequence[int] = (),
) -> tuple[Graph, list[Tensor]]:
    """The graph of a call, and its inputs: the arrays among the arguments.

    Python may ask for any value in there that it could ask for outside.
    """
    fixed = {n % len(args) for n in static}
    names = labels(f, [f"x{n}" for n in range(len(args))])
    varied = {n: arg for n, arg in enumerate(args) if n not in fixed}
    leaves, structure = tree.flatten((varied, kwargs))
    paths = [
        path
        for name, arg in [*((names[n], varied[n]) for n in varied), *sorted(kwargs.items())]
        for path in tree.paths(tree.flatten(arg)[1], name)
    ]
    device = device_of(leaves)
    arrays = {
        n: move(as_tensor(leaf, device), device)
        for n, leaf in enumerate(leaves)
        if isinstance(leaf, Tensor | np.ndarray)
    }

    def call(*inputs: Tensor) -> Any:
        assert state.staging is not None
        state.staging.variables = set()  # the examples decide for themselves what may be read
        given, keywords = tree.unflatten(structure, tree.replaced(leaves, arrays, inputs))
        return f(*(given.get(n, arg) for n, arg in enumerate(args)), **keywords)

    specs = [InputSpec(paths[n], x.shape, x.dtype, x.weak, x) for n, x in arrays.items()]
    return make_graph(call, specs, device, transform), list(arrays.values())
