"""A jaxpr as ops of our tensors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend import core

from workbench import ops
from workbench.core.convert import move
from workbench.core.dispatch import cast
from workbench.core.dtypes import FLOAT64, is_float, is_inexact
from workbench.core.errors import DTypeError, ShapeError
from workbench.core.results import Spec
from workbench.core.state import Setting
from workbench.core.tensor import Literal, Tensor
from workbench.importers.framework import Framework
from workbench.importers.jax.arrays import constant, is_key, spec_of
from workbench.importers.jax.equation import CONVENTION, Equation
from workbench.importers.jax.rules import RULES
from workbench.importers.jax.sources import is_jaxs_own, scope_named, source_of
from workbench.importers.opaque import OpaqueCall

# They do no arithmetic on floats that could differ from JAX's, or else hold other equations.
_ALWAYS_OURS = """add add_any sub neg select_n stop_gradient convert_element_type broadcast_in_dim
    reshape squeeze transpose slice concatenate jit scan while cond remat2 custom_jvp_call
    custom_vjp_call"""


def _is_draw(eqn: core.JaxprEqn) -> bool:
    """Of an equation with keys: whether it holds none of the user's ops, which must be seen."""
    if eqn.primitive.name == "jit":
        return is_jaxs_own(eqn.params["jaxpr"])
    return not any(core.jaxprs_in_params(eqn.params))


@dataclass(frozen=True)
class Walker:
    """A value that is one number everywhere stays a scalar until an op needs its whole shape.

    broadcasts: the jaxprs are of scalars, and stand for the same at every element of the operands.
    all_opaque: JAX does the arithmetic, op by op.
    widens: every float is a float64.
    """

    framework: Framework
    device: str
    broadcasts: bool = False
    all_opaque: bool = False
    widens: bool = False

    def widened(self) -> "Walker":
        return replace(self, widens=True)

    def spec_of(self, aval: Any) -> Spec:
        shape, dtype = spec_of(aval, self.device)
        return shape, FLOAT64 if self.widens and is_float(dtype) else dtype

    def constant(self, value: Any, aval: Any) -> Tensor:
        return constant(value, self.spec_of(aval)[1], self.device)

    def walk(
        self, jaxpr: core.Jaxpr | core.ClosedJaxpr, operands: Sequence[Tensor]
    ) -> list[Tensor]:
        """The operands of a jaxpr that is not closed begin with its constants."""
        if isinstance(jaxpr, core.ClosedJaxpr):
            pairs = zip(jaxpr.consts, jaxpr.jaxpr.constvars, strict=True)
            operands = [*(self.constant(x, var.aval) for x, var in pairs), *operands]
            jaxpr = jaxpr.jaxpr
        values = dict(zip([*jaxpr.constvars, *jaxpr.invars], operands, strict=True))

        def read(x: Any) -> Tensor:
            return self.constant(x.val, x.aval) if isinstance(x, core.Literal) else values[x]

        with Setting(convention=CONVENTION):
            for eqn in jaxpr.eqns:
                if eqn.outvars:  # one with no result only prints or checks
                    with Setting(
                        source=source_of(eqn), scope=scope_named(eqn.source_info.name_stack)
                    ):
                        results = self._apply(eqn, jaxpr, [*map(read, eqn.invars)])
                    values.update(zip(eqn.outvars, results, strict=True))
            return [self._whole(read(y), y.aval) for y in jaxpr.outvars]

    def _whole(self, x: Tensor, aval: Any) -> Tensor:
        return x if x.shape or not aval.shape else ops.broadcast_to(x, aval.shape)

    def _apply(
        self, eqn: core.JaxprEqn, parent: core.Jaxpr, operands: list[Tensor]
    ) -> list[Tensor]:
        results = [self.spec_of(y.aval) for y in eqn.outvars]
        e = Equation(eqn, parent, results, self)
        name, rule = eqn.primitive.name, RULES.get(eqn.primitive.name)
        if self.all_opaque and name not in _ALWAYS_OURS.split() and is_inexact(e.dtype):
            rule = None
        has_keys = any(is_key(x.aval) for x in (*eqn.invars, *eqn.outvars))
        if rule is None or not rule.broadcasts:
            operands = [*map(self._whole, operands, e.avals)]
        if has_keys and _is_draw(eqn) and all(x.traced_by is None for x in operands):
            return self._drawn(e, operands)
        if rule is not None and (rule.takes_keys or not has_keys):
            try:
                made = rule.function(e, *operands, **eqn.params)
            except (DTypeError, ShapeError):  # our op refuses what JAX's takes
                made = NotImplemented
            if made is not NotImplemented:
                made = [made] if isinstance(made, Tensor) else made
                return [self._fitted(y, spec) for y, spec in zip(made, results, strict=True)]
        return self._opaque(e, [*map(self._whole, operands, e.avals)])

    def _fitted(self, y: Tensor, spec: Spec) -> Tensor:
        shape, dtype = spec
        if isinstance(y, Literal) and y.dtype == dtype:
            return y
        y = cast(move(y, self.device), dtype)
        return y if y.shape == shape or self.broadcasts else ops.broadcast_to(y, shape)

    def _drawn(self, e: Equation, operands: Sequence[Tensor]) -> list[Tensor]:
        """What comes of a fixed key is a constant."""
        with jax.ensure_compile_time_eval():
            specs = (spec_of(aval, self.device) for aval in e.avals)
            pairs = zip(operands, specs, strict=True)
            arrays = e.bind(*(jnp.full(shape, x.numpy(), dtype) for x, (shape, dtype) in pairs))
        return [self.constant(y, jax.typeof(y)) for y in arrays]

    def _opaque(self, e: Equation, operands: Sequence[Tensor]) -> list[Tensor]:
        name = str(e.eqn.params.get("name", e.eqn.primitive.name))
        specs = [spec_of(y.aval, self.device) for y in e.eqn.outvars]
        results = OpaqueCall(self.framework, name, e.bind, specs)(*e.as_traced(operands))
        return [*map(self._fitted, results, e.results)]
