"""Our counterparts of SciPy's functions that turn their arguments into arrays, with no hook.

A transform cannot follow such a function, so the error names what to call instead. The same holds
for Python's own functions that test their arguments, such as `max`.
"""

import builtins
import dis
import inspect
import operator
import sys
import traceback
from types import FrameType
from typing import Any

from workbench.core.origin import is_library

# From the name that users call, to what they should write. Only imported modules are looked into.
COUNTERPARTS: dict[str, str] = {
    **{
        f"scipy.linalg.{name}": f"wb.linalg.{name}"
        for name in (
            *("det", "eig", "eigh", "eigvals", "eigvalsh", "inv", "lstsq", "norm", "pinv", "qr"),
            *("solve", "solve_triangular", "svd", "svdvals"),
        )
    },
    "scipy.integrate.odeint": "wb.scan over the steps of a solver",
    "scipy.integrate.solve_ivp": "wb.scan over the steps of a solver",
    "scipy.integrate.trapezoid": "np.trapezoid",
    "scipy.linalg.block_diag": "np.block",
    "scipy.linalg.expm": "wb.custom_vjp, with scipy.linalg.expm_frechet for the gradient,",
    "scipy.linalg.cho_factor": "wb.linalg.cholesky(a, upper=not lower)",
    "scipy.linalg.cho_solve": "wb.linalg.solve_triangular with the factor and with its transpose",
    "scipy.linalg.cholesky": "wb.linalg.cholesky(a, upper=not lower)",
    "scipy.linalg.lu_factor": "wb.linalg.solve",
    "scipy.linalg.lu_solve": "wb.linalg.solve",
    # The backend for these is not registered if scipy.fft was first imported inside the transform.
    **{
        f"scipy.fft.{name}": f"np.fft.{name} or wb.fft"
        for name in (
            *("fft", "fft2", "fftn", "hfft", "ifft", "ifft2", "ifftn", "ihfft", "irfft", "irfft2"),
            *("irfftn", "rfft", "rfft2", "rfftn"),
        )
    },
    "scipy.signal.convolve": "np.convolve or wb.nn.conv2d",
    "scipy.signal.correlate": "np.correlate or wb.nn.conv2d",
    "scipy.signal.fftconvolve": "np.convolve or wb.fft",
    "scipy.special.log_softmax": "wb.nn.log_softmax",
    "scipy.special.logsumexp": "wb.logsumexp",
    "scipy.special.multigammaln": "wb.special.multigammaln",
    "scipy.special.polygamma": "wb.special.polygamma",
    "scipy.special.softmax": "wb.nn.softmax",
    **{
        f"scipy.stats.{family}.{method}": f"wb.stats.{family}.{method}"
        for families, methods in (
            ("beta chi2 gamma norm t", "pdf logpdf cdf logcdf sf logsf"),
            ("poisson", "pmf logpmf cdf logcdf sf logsf"),
            ("dirichlet multivariate_normal", "pdf logpdf"),
        )
        for family in families.split()
        for method in methods.split()
    },
}

_BUILTIN_COUNTERPARTS = {
    "max": "wb.maximum(a, b), or wb.max(x) for the largest element",
    "min": "wb.minimum(a, b), or wb.min(x) for the smallest element",
    "sorted": "wb.sort",
    "any": "wb.any",
    "all": "wb.all",
}


def builtin_advice() -> str | None:
    """What to call instead, if it is one of those built-ins that is testing a tensor."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    frame = next((each for each in frames if not is_library(each.f_code.co_filename)), None)
    if frame is None or (name := _name_called(frame)) not in _BUILTIN_COUNTERPARTS:
        return None
    if frame.f_globals.get(name, vars(builtins)[name]) is not vars(builtins)[name]:
        return None
    return f"Python's {name} needs True or False from each test. Use {_BUILTIN_COUNTERPARTS[name]}."


def _name_called(frame: FrameType) -> str:
    """The global that a frame is calling. A built-in has no frame of its own to be known by."""
    *earlier, call = (x for x in dis.get_instructions(frame.f_code) if x.offset <= frame.f_lasti)

    def start(instruction: dis.Instruction) -> tuple[int | None, int | None] | None:
        return (at := instruction.positions) and (at.lineno, at.col_offset)

    loads = (x for x in earlier if x.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
    return next((x.argval for x in loads if "CALL" in call.opname and start(x) == start(call)), "")


def conversion_advice(transform: str) -> str | None:
    """What to call instead, if one of those functions is running."""
    frames = [frame for frame, _ in traceback.walk_stack(sys._getframe())]
    functions = {name: _imported(name) for name in COUNTERPARTS}
    for frame in reversed(frames):  # one of them may call another
        for name, function in functions.items():
            if _is_call_of(frame, function):
                return (
                    f"{name} turns its arguments into NumPy arrays, which {transform} cannot "
                    f"follow. Use {COUNTERPARTS[name]} instead."
                )
    return None


def _imported(name: str) -> Any:
    package, module, attributes = name.split(".", 2)
    try:
        return operator.attrgetter(attributes)(sys.modules[f"{package}.{module}"])
    except (KeyError, AttributeError):
        return None


def _is_call_of(frame: FrameType, function: Any) -> bool:
    if not hasattr(function, "__code__"):  # a dispatcher, which calls a function of its own name
        package = getattr(function, "__module__", "").rpartition(".")[0]
        is_named = frame.f_code.co_name == getattr(function, "__name__", None)
        return is_named and frame.f_globals.get("__package__") == package
    if frame.f_code is not function.__code__:
        return False
    # The distributions share their methods' code, and decorated functions their wrapper's.
    if inspect.ismethod(function):
        return type(frame.f_locals.get("self")) is type(function.__self__)
    cells = zip(frame.f_code.co_freevars, function.__closure__ or (), strict=True)
    return all(frame.f_locals[name] is cell.cell_contents for name, cell in cells)
