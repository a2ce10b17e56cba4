"""What can run on this machine, and what to install if something cannot."""

import platform
from importlib import metadata

import numpy as np

from workbench.analysis.promises import PROMISES, broken_promises
from workbench.backend.glsl.runtime import context, storage
from workbench.core.devices import backend_table, backends, kernel_set, use_backend
from workbench.core.errors import BackendError
from workbench.ops import asarray, sin, sum
from workbench.transforms.jit import jit

_PACKAGES = (
    *("autodiff-workbench", "numpy", "moderngl", "llvmlite"),
    *("python-flint", "ipywidgets", "anywidget"),
)


class _PlainText(str):
    """Text that shows as it is, without quotes, when it is a cell's result."""

    def __repr__(self) -> str:
        return str(self)


def _version(package: str) -> str:
    try:
        return f"{package} {metadata.version(package)}"
    except metadata.PackageNotFoundError:
        return f"{package} (not installed)"


def _driver() -> list[str]:
    try:
        gl = context.current()
    except BackendError as error:
        return [f"No OpenGL driver. {error}"]
    limits = gl.limits
    stages = {"fragment": True} | ({"compute": False} if limits.has_compute else {})
    rounding = (
        "correctly rounded" if limits.rounds_correctly else "inexact, so shaders correct them"
    )
    return [
        f"Driver: {gl.info['GL_RENDERER']}, OpenGL {gl.info['GL_VERSION']}",
        f"  shaders run on {'the CPU (a software driver)' if limits.software else 'the GPU'}",
        f"  its context is on {'a thread of its own' if gl.has_own_thread else 'any thread'}",
        f"  its division and sqrt are {rounding}",
        f"  a shader binds up to {limits.bindings} tensors",
        *(
            f"  the {stage} stage holds up to {storage.max_elements(limits, texture):,} "
            "elements in a tensor"
            for stage, texture in stages.items()
        ),
    ]


def _makes_promises(name: str) -> bool:
    """A reference does not round each op, and native math is the driver's with all its faults."""
    return not (backend_table[name].is_reference or backend_table[name].native_math)


def _health(backend: str) -> str:
    x = np.linspace(0, 3, 7, dtype=np.float32)
    try:
        with use_backend(backend):
            total = float(jit(lambda x: sum(sin(x)))(asarray(x)))
            broken = list(broken_promises()) if _makes_promises(backend) else []
    except Exception as error:
        no_driver = kernel_set(backend) == "glsl" and str(error) in _driver()[0]
        return "unavailable" if no_driver else f"unavailable: {error}"
    expected = np.sin(x).sum()
    if broken:
        return "\n    BROKEN ".join(["its results cannot be trusted", *broken])
    return "works" if np.isclose(total, expected, rtol=1e-3) else f"WRONG: {total}, not {expected}"


def doctor() -> str:
    """A report of the OpenGL driver, its limits, which backends work, and what to install.

    It tests how each backend treats NaN, cancellation and division, and names what fails.

    >>> print(wb.doctor())
    Python ...
      cpu: works
    ...
    """
    lines = [
        f"Python {platform.python_version()} on {platform.system()} {platform.machine()}",
        "Packages: " + ", ".join(map(_version, _PACKAGES)),
        *_driver(),
        f"Promises tested on {', '.join(filter(_makes_promises, backends()))}:",
        f"  {'; '.join(PROMISES)}",
        "Backends:",
        *(f"  {name}: {_health(name)}" for name in backend_table),
    ]
    return _PlainText("\n".join(lines))
