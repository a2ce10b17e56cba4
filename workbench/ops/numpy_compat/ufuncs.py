"""NumPy's and SciPy's ufuncs, and their methods, in terms of our ops."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from workbench.core import hooks
from workbench.core.convert import as_tensor, device_of
from workbench.core.dispatch import apply, promoted
from workbench.core.dtypes import REAL_FLOATS, as_dtype, finfo, is_bool
from workbench.core.tensor import Tensor
from workbench.ops.elementwise.casting import as_float, astype
from workbench.ops.elementwise.complex_parts import conj
from workbench.ops.elementwise.exponential import exp2, logaddexp, pow
from workbench.ops.elementwise.logic import isinf, isnan, where
from workbench.ops.elementwise.piecewise import abs, clip, copysign, maximum, minimum, sign
from workbench.ops.elementwise.rounding import floor_divide, remainder, trunc, truncated_remainder
from workbench.ops.elementwise.special import erf, erfc, normal_cdf, sigmoid
from workbench.ops.linalg.products import matmul
from workbench.ops.nn.probability import logsumexp
from workbench.ops.reduction import reductions, statistics
from workbench.ops.reduction.cumulative import cumulative_prod, cumulative_sum
from workbench.ops.shape.shaping import reshape
from workbench.ops.special import bessel, gamma, incomplete, normal
from workbench.ops.special.common import working_floats
from workbench.ops.special.logarithmic import log_expit, logit, xlog1py, xlogy

Function = Callable[..., Any]


def _ignoring_nan(choose: Function) -> Function:
    def extreme(x1: Any, x2: Any) -> Tensor:
        a, b = promoted("Select", [x1, x2])
        return where(isnan(a), b, where(isnan(b), a, choose(a, b)))

    return extreme


def _heaviside(x: Any, at_zero: Any) -> Tensor:
    x, at_zero = map(as_float, promoted("Select", [x, at_zero]))
    return where(x == 0, at_zero, maximum(sign(x), 0))


def _modf(x: Tensor) -> tuple[Tensor, Tensor]:
    x = as_float(x)
    return copysign(where(isinf(x), 0, x - trunc(x)), x), trunc(x)


def _matvec(matrix: Any, vector: Any) -> Tensor:
    matrix, vector = promoted("BatchMatMul", [matrix, vector])
    return matmul(matrix, vector[..., None])[..., 0]


def _vecmat(vector: Any, matrix: Any) -> Tensor:
    vector, matrix = promoted("BatchMatMul", [vector, matrix])
    return matmul(conj(vector)[..., None, :], matrix)[..., 0, :]


def _logaddexp2(x1: Any, x2: Any) -> Tensor:
    a, b = promoted("LogAddExp", [x1, x2], REAL_FLOATS)
    return logaddexp(a * math.log(2), b * math.log(2)) / math.log(2)


def _ldexp(x1: Any, x2: Any) -> Tensor:
    """By three factors, since 2^n may be out of range where the product is not."""
    (x, n), dtype = working_floats("Ldexp", x1, x2)
    most = finfo(x.dtype).maxexp - 2
    one, two, three = (clip(n, -count * most, count * most) for count in (1, 2, 3))
    return astype(x * exp2(three - two) * exp2(two - one) * exp2(one), dtype)


# By the ufunc's name, where `wb` has no function that NumPy calls by that name.
_CALLS: dict[str, Function] = {
    "conjugate": conj,
    "erf": erf,
    "erfc": erfc,
    "expit": sigmoid,
    "deg2rad": lambda x: x * (math.pi / 180),
    "degrees": lambda x: x * (180 / math.pi),
    "divmod": lambda a, b: (floor_divide(a, b), remainder(a, b)),
    "fabs": lambda x: abs(as_float(x)),
    "float_power": lambda a, b: pow(*map(as_float, promoted("Pow", [a, b]))),
    "fmax": _ignoring_nan(maximum),
    "fmin": _ignoring_nan(minimum),
    "fmod": truncated_remainder,
    "heaviside": _heaviside,
    "ldexp": _ldexp,
    "log_expit": log_expit,
    "logaddexp2": _logaddexp2,
    "logit": logit,
    "matvec": _matvec,
    "modf": _modf,
    "ndtr": normal_cdf,
    "rad2deg": lambda x: x * (180 / math.pi),
    "radians": lambda x: x * (math.pi / 180),
    "rint": lambda x: apply("Round", as_float(x)),
    "vecmat": _vecmat,
    "xlog1py": xlog1py,
    "xlogy": xlogy,
}
# Outside a transform these are SciPy's own, and give its arrays.
_WHEN_TRACED: dict[str, Function] = {
    name: getattr(module, name)
    for module, names in (
        (bessel, "i0 i0e i1 i1e j0 j1 k0 k0e k1 k1e y0 y1"),
        (gamma, "beta betaln gamma gammaln gammasgn loggamma"),
        (incomplete, "betainc betaincc gammainc gammaincc"),
        (normal, "erfcinv erfcx erfinv log_ndtr ndtri"),
    )
    for name in names.split()
} | {"psi": gamma.digamma}
_REDUCTIONS: dict[str, Function] = {
    "add": reductions.sum,
    "logaddexp": logsumexp,
    "logical_and": statistics.all,
    "logical_or": statistics.any,
    "maximum": reductions.max,
    "minimum": reductions.min,
    "multiply": reductions.prod,
}
_SCANS: dict[str, Function] = {"add": cumulative_sum, "multiply": cumulative_prod}


def _call(function: Function, inputs: Any, *, dtype: Any = None) -> Any:
    if dtype is None:
        return function(*inputs)
    device = device_of(inputs)
    if is_bool(as_dtype(dtype)):  # that of the result, not of a comparison's inputs
        return astype(function(*inputs), dtype)
    return function(*(astype(as_tensor(x, device), dtype) for x in inputs))


def _outer(function: Function, inputs: Any) -> Any:
    a, b = (as_tensor(x, device_of(inputs)) for x in inputs)
    return function(reshape(a, (*a.shape, *(1,) * b.ndim)), b)


def _reduce(
    name: str, x: Tensor, *, axis: Any = 0, dtype: Any = None, keepdims: bool = False
) -> Any:
    x = x if dtype is None else astype(x, dtype)
    axis = None if not x.shape and axis in (0, -1) else axis
    result = _REDUCTIONS[name](x, axis=axis, keepdims=keepdims)
    return result if dtype is None else astype(result, dtype)


def counterpart(name: str, method: str, inputs: Any, options: dict[str, Any]) -> Function | None:
    """A thunk that does this call with our ops, or None if we cannot honour all of it."""
    function, given = _CALLS.get(name), options.keys()
    if function is None and any(isinstance(x, Tensor) and x.traced_by is not None for x in inputs):
        function = _WHEN_TRACED.get(name)
    if function is None and name in vars(np):
        function = getattr(hooks.ops, name, None)
    if function is None:
        return None
    if method == "__call__" and name == "vecdot" and given <= {"axis"}:
        return lambda: function(*inputs, **options)
    if method == "__call__" and given <= {"dtype"}:
        return lambda: _call(function, inputs, **options)
    if method == "outer" and not given:
        return lambda: _outer(function, inputs)
    if method == "reduce" and name in _REDUCTIONS and given <= {"axis", "dtype", "keepdims"}:
        return lambda: _reduce(name, inputs[0], **options)
    if method == "accumulate" and name in _SCANS and given <= {"axis", "dtype"}:
        return lambda: _SCANS[name](inputs[0], **{"axis": 0, **options})
    return None
