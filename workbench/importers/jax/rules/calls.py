"""Equations that hold jaxprs: calls, loops, branches, checkpoints and custom rules."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax.extend.core import ClosedJaxpr, Jaxpr

from workbench import ops
from workbench.core import tree
from workbench.core.convert import literal
from workbench.core.dispatch import cast
from workbench.core.dtypes import FLOAT64, is_float, is_inexact
from workbench.core.graph import Graph
from workbench.core.interpreter import InputSpec, make_graph
from workbench.core.origin import Composite
from workbench.core.state import Setting, state
from workbench.core.tensor import Tensor
from workbench.importers.jax.arrays import READS_A_VALUE, abstract, spec_of, vjp
from workbench.importers.jax.equation import LIBRARY_CALLS, Equation, rule
from workbench.importers.jax.sources import is_jaxs_own
from workbench.importers.opaque import OpaqueCall
from workbench.transforms.control.calls import apply_checkpoint, apply_cond, apply_scan, apply_while
from workbench.transforms.control.custom_call import CustomRule, apply_rule
from workbench.transforms.control.pullback import NOWHERE, Packed

# Library functions that are best read as the few ops that they are.
_PLAIN_CALLS = {"_where", "clip", "_broadcast_arrays", "_take", "_mean", "cholesky"}


def _library_call(e: Equation, name: str, jaxpr: ClosedJaxpr, operands: Sequence[Tensor]) -> Any:
    """One of our ops, if the jaxpr is that of JAX's function. Its gradient has the same name."""
    theirs, ours = LIBRARY_CALLS.get(name.strip("_"), (None, None))
    if theirs is None or ours is None or not is_jaxs_own(jaxpr) or not is_float(e.dtype):
        return None
    if any(x.dtype != e.dtype for x in operands):
        return None
    try:
        call = jax.make_jaxpr(theirs)(*e.avals).eqns[-1]
    except (TypeError, ValueError):
        return None
    plain = call.params.get("jaxpr") or call.params.get("call_jaxpr")
    if plain is not jaxpr and str(plain) != str(jaxpr):
        return None
    made = ours(*operands)
    return made if isinstance(made, Tensor) else list(made)


@rule("jit", broadcasts=True, takes_keys=True)
def _jit(e: Equation, *operands: Tensor, jaxpr: ClosedJaxpr, name: str, **_: Any) -> Any:
    if (made := _library_call(e, name, jaxpr, operands)) is not None:
        return made
    is_one_op = is_jaxs_own(jaxpr) and len(jaxpr.eqns) > 2 and name not in _PLAIN_CALLS
    if not is_one_op or state.composite is not None:
        return e.walker.walk(jaxpr, operands)
    title = "".join(word.capitalize() for word in name.split("_"))
    with Setting(composite=Composite(title, None)):
        return e.walker.walk(jaxpr, operands)


rule("call closed_call core_call", takes_keys=True)(
    lambda e, *operands, call_jaxpr, **_: e.walker.walk(call_jaxpr, operands)
)


def _held_graph(
    e: Equation, jaxpr: Jaxpr | ClosedJaxpr, consts: Sequence[Tensor], names: Sequence[str]
) -> Graph:
    """The jaxpr as a graph of its inputs after the consts, which have these names."""
    opened = jaxpr.jaxpr if isinstance(jaxpr, ClosedJaxpr) else jaxpr
    pairs = zip(names, opened.invars[len(consts) :], strict=True)
    specs = [InputSpec(name, *e.walker.spec_of(x.aval)) for name, x in pairs]
    return make_graph(
        lambda *inputs: e.walker.walk(jaxpr, [*consts, *inputs]),
        specs,
        e.device,
        e.eqn.primitive.name,
    )


def _numbered(name: str, values: Sequence[Tensor]) -> list[str]:
    return [name] if len(values) == 1 else [f"{name}{n}" for n in range(len(values))]


@rule("scan", takes_keys=True)
def _scan(
    e: Equation,
    *operands: Tensor,
    jaxpr: ClosedJaxpr,
    length: int,
    reverse: bool,
    num_consts: int,
    num_carry: int,
    **_: Any,
) -> list[Tensor]:
    end = num_consts + num_carry
    init, xs = operands[num_consts:end], operands[end:]
    names = [*_numbered("carry", init), *_numbered("x", xs)]
    return apply_scan(
        _held_graph(e, jaxpr, operands[:num_consts], names), init, xs, length, reverse
    )


@rule("while", takes_keys=True)
def _while(
    e: Equation,
    *operands: Tensor,
    cond_jaxpr: ClosedJaxpr,
    cond_nconsts: int,
    body_jaxpr: ClosedJaxpr,
    body_nconsts: int,
) -> Any:
    if cond_jaxpr.out_avals[0].shape:  # under vmap, each row stops by itself
        return NotImplemented
    end = cond_nconsts + body_nconsts
    names = _numbered("val", operands[end:])
    cond = _held_graph(e, cond_jaxpr, operands[:cond_nconsts], names)
    body = _held_graph(e, body_jaxpr, operands[cond_nconsts:end], names)
    return apply_while(cond, body, operands[end:])


def _for_cpu(platforms: Sequence[Sequence[str] | None]) -> int:
    return next(n for n, names in enumerate(platforms) if names is None or "cpu" in names)


rule("platform_index")(lambda e, *, platforms: literal(_for_cpu(platforms), e.dtype, e.device))


@rule("cond", takes_keys=True)
def _cond(
    e: Equation, index: Tensor, *operands: Tensor, branches: Sequence[ClosedJaxpr], **params: Any
) -> Any:
    if platforms := params.get("branches_platforms"):
        return e.walker.walk(branches[_for_cpu(platforms)], operands)
    graphs = [_held_graph(e, branch, (), _numbered("x", operands)) for branch in branches]
    return apply_cond(index, graphs, operands)


@rule("remat2", takes_keys=True)
def _checkpoint(e: Equation, *operands: Tensor, jaxpr: Jaxpr, **_: Any) -> list[Tensor]:
    return apply_checkpoint(_held_graph(e, jaxpr, (), _numbered("x", operands)), operands)


@rule("custom_jvp_call custom_vjp_call", takes_keys=True)
def _custom(
    e: Equation, *operands: Tensor, call_jaxpr: ClosedJaxpr, num_consts: int, **_: Any
) -> Any:
    """The function's own ops give the results, and the jaxpr of its vjp gives their gradient."""
    about = call_jaxpr.jaxpr.debug_info
    if (made := _library_call(e, about.func_name, call_jaxpr, operands)) is not None:
        return made
    floats = [n for n, (_, dtype) in enumerate(e.results) if is_inexact(dtype)]
    varied = [n for n in range(num_consts, len(operands)) if is_inexact(operands[n].dtype)]
    declared = dict(enumerate(about.arg_names or ()))
    names = {n: declared.get(n) or f"argument {n - num_consts}" for n in varied}

    def call(*given: Tensor) -> list[Tensor]:
        stopped = (
            x if x.traced_by is None or not is_inexact(x.dtype) else ops.stop_gradient(x)
            for x in given
        )
        results = _walked(e, call_jaxpr, list(stopped))
        if not floats:
            return results
        with Setting(composite=state.composite or Composite(about.func_name, None)):
            marked = apply_rule([*(results[n] for n in floats), *given], custom, len(floats))
        return tree.replaced(results, floats, marked)

    def float_results(*given: Tensor) -> list[Tensor]:
        return [y for y in call(*given) if is_inexact(y.dtype)]

    kind = e.eqn.primitive.name.removesuffix("_call")
    custom = CustomRule(
        about.func_name, kind, _pull(e, about.func_name, floats), float_results, names
    )
    return call(*operands)


def _walked(e: Equation, jaxpr: ClosedJaxpr, operands: Sequence[Tensor]) -> list[Tensor]:
    """In float64 if it is given that, as it is when `check_grad` holds a rule to a slope."""
    pairs = zip(operands, jaxpr.in_avals, strict=True)
    if not any(x.dtype == FLOAT64 != aval.dtype for x, aval in pairs):
        return e.walker.walk(jaxpr, operands)
    wide = [cast(x, FLOAT64) if is_float(x.dtype) else x for x in operands]
    return e.walker.widened().walk(jaxpr, wide)


def _pull(e: Equation, name: str, floats: Sequence[int]) -> Callable[..., list[Packed]]:
    def pull(operands: Sequence[Tensor], wanted: Sequence[bool], dys: Sequence[Packed]) -> Any:
        inputs = operands[len(dys) :]
        chosen = [n for n, want in enumerate(wanted[len(dys) :]) if want]
        pairs = zip(floats, dys, strict=True)
        seeds = {n: dy.zeroed() for n, each in pairs if (dy := each.unpacked())}

        def backward(*arrays: Any) -> Sequence[Any]:
            given = arrays[: len(inputs)]
            return vjp(
                lambda *variables: e.bind(*tree.replaced(given, chosen, variables)),
                [given[n] for n in chosen],
                tree.replaced([None] * len(e.results), seeds, arrays[len(inputs) :]),
            )[1]

        needed = [*inputs, *seeds.values()]
        traced = e.as_traced(inputs)
        traced += [cast(dy, spec_of(e.eqn.outvars[n].aval, e.device)[1]) for n, dy in seeds.items()]
        try:
            jaxpr = jax.make_jaxpr(backward)(*map(abstract, traced))
        except READS_A_VALUE:  # which only JAX will have
            specs = [(traced[n].shape, traced[n].dtype) for n in chosen]
            dxs = OpaqueCall(e.walker.framework, name, backward, specs)(*traced)
        else:
            dxs = _walked(e, jaxpr, needed)
        found = [Packed(dx, None) for dx in dxs]
        return [NOWHERE] * len(dys) + tree.replaced([NOWHERE] * len(inputs), chosen, found)

    return pull
