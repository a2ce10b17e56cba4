"""The functions that a formula may call: the ops, a few made of them, and other names for both.

To add one, add an elementwise op, a row of `_FUNCTIONS` or an alias. Its name takes nothing from a
parameter: see `reserved_names`. So its own name must be an error before a bracket otherwise, which
a single letter or a Greek letter's name is not: `tgamma`, never `gamma`.
"""

import functools
import math
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field, replace
from typing import Any

from workbench import ops
from workbench.core import registry
from workbench.core.convert import literal
from workbench.core.dispatch import apply
from workbench.core.tensor import Tensor
from workbench.ops.nn import activations
from workbench.ops.special import bessel, gamma, logarithmic, normal


@dataclass(frozen=True)
class FunctionSpec:
    """A function of the formula language. `arity` is the number of arguments that it needs.

    >>> from workbench.formulas import functions
    >>> clamp = next(f for f in functions() if f.name == "clamp")
    >>> clamp.arity, clamp.usage, clamp.description
    (3, 'clamp(x, min, max)', 'x held between min and max.')
    """

    name: str
    arity: int
    description: str
    inputs: tuple[str, ...] = field(repr=False)
    build: Callable[..., Tensor] = field(repr=False)
    defaults: Mapping[str, float] = field(default_factory=dict, repr=False, hash=False)
    variadic: bool = field(default=False, repr=False)
    conditions: int = field(default=0, repr=False)  # how many leading arguments are truths
    takes_number: bool = field(default=False, repr=False)  # a literal second argument stays one

    @property
    def usage(self) -> str:
        """A call with its arguments named."""
        return f"{self.name}({', '.join(self.inputs)}{', ...' if self.variadic else ''})"

    def accepts(self, count: int) -> bool:
        """Whether it can take this many arguments."""
        return count >= self.arity and (self.variadic or count <= len(self.inputs))


def _like(value: Tensor | float, x: Tensor) -> Tensor:
    return value if isinstance(value, Tensor) else literal(value, x.dtype, x.device)


def _atan(y: Tensor, x: Tensor | None = None) -> Tensor:
    return ops.atan(y) if x is None else ops.atan2(y, x)


def _acot(x: Tensor) -> Tensor:
    return ops.where(x < 0, -ops.atan2(1, -x), ops.atan2(1, x))  # with a finite slope at 0


def _log(x: Tensor, base: Tensor | float | None = None) -> Tensor:
    if base is None:
        return ops.log(x)
    if not isinstance(base, Tensor) and base in (2, 10):
        return ops.log2(x) if base == 2 else ops.log10(x)
    return ops.log(x) / ops.log(_like(base, x))


def _root(x: Tensor, n: Tensor | float) -> Tensor:
    if not isinstance(n, Tensor) and n == 2:
        return ops.sqrt(x)
    exponent = 1 / _like(n, x)
    if not isinstance(n, Tensor) and n % 2 != 1:
        return ops.pow(x, exponent)
    mirrored = x < 0 if not isinstance(n, Tensor) else ops.logical_and(x < 0, n % 2 == 1)
    return ops.where(mirrored, -ops.pow(-x, exponent), ops.pow(x, exponent))


def _gelu(x: Tensor, approximate: Tensor | float = 0) -> Tensor:
    if isinstance(approximate, Tensor):
        return ops.where(
            approximate != 0, activations.gelu(x, approximate=True), activations.gelu(x)
        )
    return activations.gelu(x, approximate=bool(approximate))


def _heaviside(x: Tensor, at_zero: Tensor | float = 0.5) -> Tensor:
    return ops.where(x == 0, at_zero, (ops.sign(x) + 1) / 2)


def _fmod(a: Tensor, b: Tensor) -> Tensor:
    return ops.where(a < 0, -ops.remainder(-a, abs(b)), ops.remainder(a, abs(b)))


def _skipping_nan(binary: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda a, b: ops.where(ops.isnan(a), b, ops.where(ops.isnan(b), a, binary(a, b)))


def _folded(binary: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda *values: functools.reduce(binary, values)


def _function(usage: str, description: str = "", build: Any = None, **more: Any) -> FunctionSpec:
    """`usage` is as in `elu(x, alpha=1)`; `?` marks an optional input, and `...` any number."""
    name, _, rest = usage.rstrip(")").partition("(")
    parts = [part.partition("=") for part in rest.split(", ") if part != "..."]
    build = build or getattr(ops, name, None) or getattr(activations, name)
    return FunctionSpec(
        name,
        sum(not (default or input.endswith("?")) for input, _, default in parts),
        description or (build.__doc__ or "").partition("\n")[0],
        tuple(input.rstrip("?") for input, _, _ in parts),
        build,
        {input: float(default) for input, _, default in parts if default},
        variadic=rest.endswith("..."),
        **more,
    )


# What the registry does not say: composites, optional arguments, and names for arguments.
_FUNCTIONS = [
    _function("atan(y, x?)", "Inverse tangent, in radians; with two arguments, atan2.", _atan),
    _function("atan2(y, x)", "The angle of the point (x, y), from -pi to pi."),
    _function("clamp(x, min=-inf, max=inf)", "x held between min and max."),
    _function("copysign(x, y)", "The size of x with the sign of y."),
    _function("elu(x, alpha=1)"),
    _function("fract(x)"),
    _function("gelu(x, approximate=0)", "Gaussian error linear unit.", _gelu, takes_number=True),
    _function("hypot(x, y, ...)", "Length of a vector, without overflow.", _folded(ops.hypot)),
    _function("leaky_relu(x, alpha?)"),
    _function("log(x, base?)", "Natural logarithm, or that to a base.", _log, takes_number=True),
    _function("logaddexp(a, b)", "log(exp(a) + exp(b)), without overflow."),
    _function("max(a, b, ...)", "The largest argument.", _folded(ops.maximum)),
    _function("min(a, b, ...)", "The smallest argument.", _folded(ops.minimum)),
    _function("mix(a, b, t)"),
    _function("mod(a, b)", "Remainder, with the sign of b.", ops.remainder),
    _function("pow(x, y)", "x to the power y.", takes_number=True),
    _function("relu6(x)"),
    _function("selu(x)"),
    _function("silu(x)"),
    _function("smoothstep(edge0, edge1, x)"),
    _function("step(edge, x)"),
    _function("where(condition, a, b)", "a where the condition holds, else b.", conditions=1),
    _function("acot(x)", "atan(1 / x).", _acot),
    _function("acoth(x)", "atanh(1 / x).", lambda x: ops.atanh(1 / x)),
    _function("acsc(x)", "asin(1 / x).", lambda x: ops.asin(1 / x)),
    _function("acsch(x)", "asinh(1 / x).", lambda x: ops.asinh(1 / x)),
    _function("asec(x)", "acos(1 / x).", lambda x: ops.acos(1 / x)),
    _function("asech(x)", "acosh(1 / x).", lambda x: ops.acosh(1 / x)),
    _function("cot(x)", "1 / tan(x).", lambda x: 1 / ops.tan(x)),
    _function("coth(x)", "1 / tanh(x).", lambda x: 1 / ops.tanh(x)),
    _function("csc(x)", "1 / sin(x).", lambda x: 1 / ops.sin(x)),
    _function("csch(x)", "1 / sinh(x).", lambda x: 1 / ops.sinh(x)),
    _function("degrees(x)", "Radians to degrees.", lambda x: x * (180 / math.pi)),
    _function("float(x)", "x as a number: a condition gives 0 or 1.", lambda x: x),
    _function("fma(a, b, c)", "a b + c, rounded twice.", lambda a, b, c: a * b + c),
    _function("fmax(a, b)", "The larger argument, ignoring NaN.", _skipping_nan(ops.maximum)),
    _function("fmin(a, b)", "The smaller argument, ignoring NaN.", _skipping_nan(ops.minimum)),
    _function("fmod(a, b)", "Remainder, with the sign of a.", _fmod),
    _function("heaviside(x, at_zero=0.5)", "0 below 0, and 1 above it.", _heaviside),
    _function("radians(x)", "Degrees to radians.", lambda x: x * (math.pi / 180)),
    _function("root(x, n)", "Real nth root.", _root, takes_number=True),
    _function("saturate(x)", "x held between 0 and 1.", lambda x: ops.clamp(x, 0.0, 1.0)),
    _function("sec(x)", "1 / cos(x).", lambda x: 1 / ops.cos(x)),
    _function("sech(x)", "1 / cosh(x).", lambda x: 1 / ops.cosh(x)),
    _function("betaln(a, b)", build=gamma.betaln),
    _function("erfcinv(x)", build=normal.erfcinv),
    _function("gammasgn(x)", build=gamma.gammasgn),
    _function("log_expit(x)", build=logarithmic.log_expit),
    _function("logit(p)", build=logarithmic.logit),
    _function("polygamma(n, x)", build=gamma.polygamma),
    _function("sinc(x)", build=bessel.sinc),
    _function("xlog1py(x, y)", build=logarithmic.xlog1py),
    _function("xlogy(x, y)", build=logarithmic.xlogy),
]

_ALIASES = {
    **{f"a{name}": f"arc{name}" for name in ("cos", "sin", "tan", "tan2")},
    **{f"a{name}": f"arc{name} ar{name}" for name in ("cosh", "sinh", "tanh")},
    "abs": "fabs absolute",
    "ceil": "ceiling",
    "clamp": "clip clipbyvalue",
    "degrees": "rad2deg",
    "leaky_relu": "leakyrelu",
    "log": "ln",
    "max": "maximum",
    "min": "minimum",
    "mix": "lerp",
    "pow": "power",
    "radians": "deg2rad",
    "round": "rint roundeven",
    "rsqrt": "inversesqrt",
    "sigmoid": "expit logistic",
    "sign": "sgn",
    "silu": "swish",
    "where": "select",
}
# What C, MATLAB, R, SymPy, Wolfram and spreadsheets call the same functions.
_FOREIGN_ALIASES = {
    **{f"a{name}": f"arc{name}" for name in ("cot", "coth", "csc", "csch", "sec", "sech")},
    "atan2": "atan_2",
    "betaln": "lbeta",
    "cbrt": "cuberoot",
    "erfcinv": "inverseerfc",
    "erfinv": "inverseerf",
    "lgamma": "gammaln loggamma",
    "logit": "qlogis",
    "logndtr": "log_ndtr",
    "ndtri": "qnorm norminv probit",
    "csc": "cosec",
    "csch": "cosech",
    "cot": "cotan",
    "equal": "eq",
    "float": "double boole",
    "fmod": "rem",
    "heaviside": "heavisidetheta",
    "max": "pmax",
    "min": "pmin",
    "normalcdf": "pnorm normcdf ndtr",
    "normalpdf": "dnorm normpdf",
    "notequal": "ne",
    "realdiv": "rational",
    "relu": "ramp",
    "root": "nthroot surd real_root",
    "sigmoid": "logisticsigmoid plogis",
    "trunc": "int fix integerpart",
    "where": "ifelse",
}
# C has each of these for floats too, with an f at the end.
_C_FUNCTIONS = """
    acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 expm1 fabs
    floor fma fmax fmin fmod hypot log log10 log1p log2 pow rint round rsqrt sin sinh sqrt tan tanh
    trunc lgamma tgamma
"""
# The names that are functions wherever they stand. One more would take a name from a parameter.
_RESERVED = """
    abs absolute acos acosh add arccos arccosh arcosh arcsin arcsinh arctan arctan2 arctanh
    arsinh artanh asin asinh atan atan2 atanh cbrt ceil ceiling clamp clip clipbyvalue copysign
    cos cosh cot coth csc csch deg2rad degrees divide elu equal erf erfc exp exp2 expit expm1
    fabs float floor floor_divide floordiv fract gaussian gelu greater greater_equal
    greaterequal heaviside hypot inversesqrt isfinite isinf isnan leaky_relu leakyrelu lerp less
    less_equal lessequal ln log log10 log1p log2 logaddexp logical_and logical_not logical_or
    logical_xor logicaland logicalnot logicalor logicalxor logistic max maximum min minimum mix
    mod multiply neg negative nextafter normalcdf normalpdf not_equal notequal oneminussquare
    pow power rad2deg radians realdiv reciprocal relu relu6 remainder rint root round roundeven
    rsqrt saturate sec sech sech2 select selu sgn sigmoid sign signbit silu sin sinh smoothstep
    softplus sqrt square step stop_gradient stopgradient sub subtract swish tan tanh trunc where
"""
# Of these only the elementwise ops are functions, which leaves sum, pad and the like as names.
_BUILT_IN = frozenset(registry.op_table)
# The op behind each kind of term that is an operator, and behind each comparison.
OPERATORS = {
    "neg" if op.symbol == "-" and len(op.inputs) == 1 else op.symbol: op.name
    for op in registry.op_table.values()
    if op.symbol in ("+", "-", "*", "/", "//", "%", "and", "or", "not")
}
COMPARISONS = {op.symbol: op.name for op in registry.op_table.values() if "comparison" in op.traits}
# Ops whose function above does more than apply them, or that need an attribute.
_NOT_DIRECT = {"Atan", "Cast", "ClipByValue", "Hypot", "Log", "Maximum", "Minimum", "Pow", "Select"}


def _registered(op: registry.OpConfig, known: FunctionSpec | None) -> FunctionSpec:
    build = functools.partial(apply, op.name)
    count = len(op.inputs)
    if known is not None and known.arity == count == len(known.inputs):
        return replace(known, build=build)
    description = op.description.strip().partition("\n")[0] or f"The op {op.name}."
    # The binary ops' descriptions use the array API's names for their inputs.
    inputs = ("x1", "x2") if count == 2 and "x1" in description else op.inputs
    return FunctionSpec(
        op.name.lower(),
        count,
        description,
        tuple(name.lstrip("*") for name in inputs),
        build,
        variadic=op.variadic,
        conditions=count if op.accepts.kinds == "b" else 0,
    )


@functools.lru_cache(maxsize=1)
def _vocabulary(epoch: int) -> Mapping[str, FunctionSpec]:
    table = {function.name: function for function in _FUNCTIONS}
    table["clamp"] = replace(table["clamp"], arity=3)  # one bound alone must go by name
    # An op that a user registers takes the place of a function of the same name.
    for op in list(registry.op_table.values()):
        on_numbers = "f" in op.accepts.kinds or op.accepts.kinds == "b"
        fits = (op.elementwise and on_numbers) if op.name in _BUILT_IN else bool(op.inputs)
        # A formula has one real value, and no use for the ops that importers add.
        fits = fits and not (op.results or op.name == "Complex" or "ends_mask" in op.traits)
        if fits and op.name not in _NOT_DIRECT:
            table[op.name.lower()] = _registered(op, table.get(op.name.lower()))
            # Such as wb.subtract for Sub. SciPy's gamma and y0 are parameters' names.
            if op.public_name and not op.public_name.startswith("wb.special."):
                table.setdefault(op.public_name.rpartition(".")[2], table[op.name.lower()])
    for_floats = [(name, f"{name}f") for name in _C_FUNCTIONS.split()]
    for name, aliases in (*_ALIASES.items(), *_FOREIGN_ALIASES.items(), *for_floats):
        for alias in aliases.split() if name in table else ():
            table.setdefault(alias, table[name])
    return table


def vocabulary() -> Mapping[str, FunctionSpec]:
    """Every function under each of its lower-case names, as the registry stands."""
    return _vocabulary(registry.epoch())


def reserved_names() -> Set[str]:
    """The names that are functions even without a bracket, as in `sin x`, and users' ops.

    Any other name in the vocabulary is a function only directly before a bracket, and only where
    the text has no other reading. Everywhere else it is a parameter.
    """
    return vocabulary().keys() & {*_RESERVED.split(), *users_names()}


def users_names() -> Set[str]:
    """What formulas call the ops that users have registered."""
    return {name.lower() for name in registry.op_table.keys() - _BUILT_IN}


def functions() -> list[FunctionSpec]:
    """The functions that a formula may call, by name, with users' ops and without aliases.

    >>> from workbench.formulas import functions
    >>> [(f.name, f.arity, f.description) for f in functions()][0]
    ('abs', 1, 'The absolute value. Its gradient at 0 is 0.')
    """
    return [function for name, function in sorted(vocabulary().items()) if function.name == name]
