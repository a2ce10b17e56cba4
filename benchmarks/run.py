"""Times workbench beside JAX, PyTorch and HIPS autograd, and prints ratios as Markdown.

    python -m benchmarks.run [--write] [section ...]

Every time runs from NumPy input to NumPy output, and the answers are checked to agree. The mean
is the geometric mean of a row's ratios.
"""

from __future__ import annotations

import argparse
import gc
import os
import platform
import statistics
import subprocess
import sys
import time
import tracemalloc
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import autograd
import autograd.numpy as anp
import jax
import jax.numpy as jnp
import jax.scipy.linalg
import numpy as np
import scipy.special
import torch

import workbench as wb
from benchmarks import page
from benchmarks.timing import checked_race, race, require_agreement, seconds, to_numpy
from benchmarks.workloads import (
    FORMULAS,
    Workload,
    cholesky_and_solve,
    covariance,
    network,
    oscillator,
    oscillator_gradient,
    points,
    training_step,
)
from workbench.backend.glsl.runtime import context
from workbench.core.devices import default_device

Function = Callable[..., Any]
Times = Mapping[str, Mapping[str, float]]  # by workload, then by contender
BACKENDS = ("llvm", "glsl", "cpu")
_HOST_BACKENDS = ("llvm", "cpu")  # for work in which each dispatch of a shader would be waited for
_HOST_PAIRS = [(backend, "JAX") for backend in _HOST_BACKENDS]


def _with_derivative(library: Any, f: Function) -> Function:
    def both(x: Any) -> tuple[Any, Any]:
        y, pullback = library.vjp(f, x)
        return y, pullback((jnp if library is jax else wb).ones_like(y))[0]

    return both


def _of(workload: Workload, xp: Any, c: float = 1.0) -> Function:
    return lambda x: workload.function(xp, x, c)


def _on(backend: str, f: Function, *args: Any) -> Callable[[], Any]:
    def work() -> Any:
        if default_device() != backend:
            wb.set_backend(backend)
        return to_numpy(f(*args))

    return work


def _autograd(workload: Workload, x: Any) -> list[Any]:
    pullback, y = autograd.make_vjp(_of(workload, anp))(x)
    return [y, pullback(np.ones_like(y))]


def _torch(workload: Workload, x: Any) -> list[Any]:
    leaf = torch.from_numpy(x).requires_grad_()
    y = _of(workload, torch)(leaf)
    return [y.detach().numpy(), torch.autograd.grad(y, leaf, torch.ones_like(y))[0].numpy()]


def _ms(time_taken: float) -> str:
    return f"{float(f'{time_taken * 1e3:.3g}'):,g}"


def _rows(work: str, times: Times, pairs: Sequence[tuple[str, str]]) -> Iterator[str]:
    for ours, peer in pairs:
        first = next(iter(times.values()))
        ratios = [each[ours] / each[peer] for each in times.values()]
        cells = [work, f"`{ours}` / {peer}", f"{_ms(first[ours])} / {_ms(first[peer])}"]
        cells.append(f"{statistics.geometric_mean(ratios):.2f}")
        cells += [f"{ratio:.2f}" for ratio in ratios] if len(ratios) > 1 else [""] * len(FORMULAS)
        yield f"| {' | '.join(cells)} |"


def warm() -> Iterator[str]:
    for label, count in [("2^20", 1 << 20), ("2^22", 1 << 22), ("1,024", 1024)]:
        x, times = points(count), {}
        for name, workload in FORMULAS.items():
            ours = wb.jit(_with_derivative(wb, _of(workload, wb)))
            theirs = jax.jit(_with_derivative(jax, _of(workload, jnp)))
            contenders = {"JAX": _on("cpu", theirs, x)} | {b: _on(b, ours, x) for b in BACKENDS}
            contenders["autograd"] = partial(_autograd, workload, x)
            contenders["PyTorch"] = partial(_torch, workload, x)
            times[name] = checked_race(contenders, rounds=5)
        pairs = [*((b, "JAX") for b in BACKENDS), ("cpu", "autograd"), ("cpu", "PyTorch")]
        yield from _rows(f"`jit`, {label} points", times, pairs)


def _first_call(contender: str, workload: Workload, c: float, x: Any) -> Any:
    if contender == "JAX":
        return to_numpy(jax.jit(_with_derivative(jax, _of(workload, jnp, c)))(x))
    return _on(contender, wb.jit(_with_derivative(wb, wb.formula(workload.text.format(c=c)))), x)()


def cold() -> Iterator[str]:
    x, times = points(1024), {}
    for name, workload in FORMULAS.items():
        samples = defaultdict(list)
        for c in 1 + np.arange(1, 11) / 16:
            results = {}
            for contender in ("JAX", *BACKENDS):
                start = time.perf_counter()
                results[contender] = _first_call(contender, workload, float(c), x)
                samples[contender].append(time.perf_counter() - start)
            require_agreement(results)
        times[name] = {contender: statistics.median(each) for contender, each in samples.items()}
    yield from _rows("new formula, 1,024 points", times, [(b, "JAX") for b in BACKENDS])


def _eager(workload: Workload, x: Any) -> dict[str, float]:
    theirs = autograd.grad(lambda x: anp.sum(_of(workload, anp)(x)))
    ours = wb.grad(lambda x: wb.sum(_of(workload, wb)(x)))
    return checked_race(
        {
            "autograd": lambda: [theirs(x)],
            "cpu": _on("cpu", _listed(ours), x),
            "PyTorch": lambda: _torch(workload, x)[1:],
        },
        rounds=15,
    )


def eager() -> Iterator[str]:
    times = {name: _eager(workload, points(1024)) for name, workload in FORMULAS.items()}
    yield from _rows("eager `grad`, 1,024 points", times, [("cpu", "autograd"), ("cpu", "PyTorch")])


def _fourth(workload: Workload, x: Any) -> dict[str, float]:
    ours, theirs = wb.derivative(_of(workload, wb), order=4), _of(workload, jnp)
    for _ in range(4):
        theirs = jax.grad(theirs)
    vectorised = jax.vmap(theirs)
    return checked_race(
        {
            "JAX": _on("cpu", jax.jit(lambda x: [vectorised(x)]), x),
            **{b: _on(b, wb.jit(lambda x: [ours(x)]), x) for b in ("llvm", "glsl")},
        },
        rounds=5,
    )


def fourth() -> Iterator[str]:
    times = {name: _fourth(workload, points(1 << 20)) for name, workload in FORMULAS.items()}
    yield from _rows("fourth derivative, 2^20 points", times, [("llvm", "JAX"), ("glsl", "JAX")])


def scan() -> Iterator[str]:
    ours, theirs = oscillator_gradient(wb, wb, wb.scan), oscillator_gradient(jax, jnp, jax.lax.scan)
    contenders = {"JAX": _on("cpu", theirs, *oscillator())}
    contenders |= {backend: _on(backend, ours, *oscillator()) for backend in _HOST_BACKENDS}
    times = {"": checked_race(contenders, rounds=5)}
    yield from _rows("gradient through a 10,000-step `scan`", times, _HOST_PAIRS)


def training() -> Iterator[str]:
    contenders = {
        "JAX": _on("cpu", training_step(jax, jnp), *network()),
        **{b: _on(b, training_step(wb, wb), *network()) for b in _HOST_BACKENDS},
    }
    # OpenBLAS's threads spin for a tenth of a second after each call.
    yield from _rows("MLP training step", {"": checked_race(contenders, rest=0.3)}, _HOST_PAIRS)


def cholesky() -> Iterator[str]:
    ours = cholesky_and_solve(wb, wb, wb.linalg.solve_triangular)
    theirs = cholesky_and_solve(jax, jnp, jax.scipy.linalg.solve_triangular)
    contenders = {"JAX": _on("cpu", theirs, *covariance())}
    contenders |= {backend: _on(backend, ours, *covariance()) for backend in _HOST_BACKENDS}
    times = {"": checked_race(contenders, rest=0.3)}
    yield from _rows("500 x 500 Cholesky and solve, with gradient", times, _HOST_PAIRS)


def _import_seconds(module: str) -> float:
    code = f"import time; t = time.perf_counter(); import {module}; print(time.perf_counter() - t)"
    # As in an installed package, the bytecode is cached: the first round writes it.
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
    return float(subprocess.check_output([sys.executable, "-c", code], env=environment))


def imports() -> Iterator[str]:
    modules = {"workbench": "workbench", "JAX": "jax", "numpy": "numpy"}
    rounds = [
        {name: _import_seconds(module) for name, module in modules.items()} for _ in range(11)
    ]
    times = {name: statistics.median(each[name] for each in rounds) for name in modules}
    yield from _rows("import", {"": times}, [("workbench", "JAX"), ("numpy", "JAX")])


def _numpy_conv2d(x: Any, w: Any) -> Any:
    windows = np.lib.stride_tricks.sliding_window_view(x, w.shape[:2], axis=(1, 2))
    return np.tensordot(windows, w, axes=([4, 5, 3], [0, 1, 2]))


def kernels() -> Iterator[str]:
    cases: dict[str, tuple[Function, Function, list[tuple[int, ...]]]] = {
        "`sum`, 2^22": (wb.sum, np.sum, [(1 << 22,)]),
        "`softmax`, 1024 × 1024": (
            wb.nn.softmax,
            partial(scipy.special.softmax, axis=-1),
            [(1024, 1024)],
        ),
        "`matmul`, 256 × 256": (wb.matmul, np.matmul, [(256, 256)] * 2),
        "`conv2d`, 16 × 32 × 32 × 8 by 3 × 3 × 8 × 16": (
            partial(wb.nn.conv2d, padding="valid"),
            _numpy_conv2d,
            [(16, 32, 32, 8), (3, 3, 8, 16)],
        ),
    }
    rng = np.random.default_rng(0)
    for name, (ours, theirs, shapes) in cases.items():
        args = [rng.random(shape, np.float32) for shape in shapes]
        contenders = {"NumPy": _on("cpu", _listed(theirs), *args)}
        contenders |= {backend: _on(backend, wb.jit(_listed(ours)), *args) for backend in BACKENDS}
        times = checked_race(contenders, rounds=5, rest=0.15)
        yield from _rows(name, {"": times}, [(backend, "NumPy") for backend in BACKENDS])


def _listed(f: Function) -> Function:
    return lambda *args: [f(*args)]


def _chain(length: int) -> Function:
    def f(x: Any) -> Any:
        for _ in range(length // 2):
            x = wb.sin(x) * 1.001
        return x

    return _with_derivative(wb, f)


def _peak_bytes(work: Callable[[], Any]) -> int:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def _first_seconds(fresh: Callable[[], Callable[[], Any]]) -> float:
    """With the collector paused: one pass over the peers' objects would outweigh a small graph."""
    gc.disable()
    try:
        return statistics.median(seconds(fresh()) for _ in range(3))
    finally:
        gc.enable()


def scaling() -> Iterator[str]:
    print("\n| ten times the | backend | time grows | host memory grows |\n|---|---|---|---|")
    reference = wb.jit(_with_derivative(wb, _of(FORMULAS["reference"], wb)))
    for backend in BACKENDS:
        small, large = (_on(backend, reference, points(count)) for count in (10**6, 10**7))
        times = race({"small": small, "large": large}, rounds=3)
        growth = times["large"] / times["small"], _peak_bytes(large) / _peak_bytes(small)
        yield f"| points, 10^6 to 10^7 | `{backend}` | {growth[0]:.1f} | {growth[1]:.1f} |"
    for backend in BACKENDS:

        def first_call(length: int, backend: str = backend) -> Callable[[], Any]:
            return _on(backend, wb.jit(_chain(length)), points(1024))

        first_call(1000)()  # compiles the few kernels that both lengths share
        growth = (
            _first_seconds(partial(first_call, 10_000)) / _first_seconds(partial(first_call, 1000)),
            _peak_bytes(first_call(10_000)) / _peak_bytes(first_call(1000)),
        )
        yield f"| nodes, 1,000 to 10,000 | `{backend}` | {growth[0]:.1f} | {growth[1]:.1f} |"
    yield from _diagnosing()


def _overflowing_terms(count: int) -> Callable[[], Any]:
    def f(x: Any) -> Any:
        return sum(wb.log(1 + wb.exp(x + n)) for n in range(count))

    return lambda: wb.diagnose(f, wb.asarray(100.0, device="cpu"))


def _diagnosing() -> Iterator[str]:
    _overflowing_terms(2)()  # traces the table of equal forms
    small, large = (_first_seconds(partial(_overflowing_terms, count)) for count in (20, 200))
    memory = _peak_bytes(_overflowing_terms(200)) / _peak_bytes(_overflowing_terms(20))
    yield f"| terms for `diagnose` to fix, 20 to 200 | `cpu` | {large / small:.1f} | {memory:.1f} |"


def _hardware() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    model = next((line.partition(": ")[2] for line in lines if "model name" in line), "")
    gl = context.current().info
    peers = ", ".join(
        f"{name} {version(name)}" for name in ("numpy", "llvmlite", "jax", "torch", "autograd")
    )
    return (
        f"{model or platform.processor()}, {os.cpu_count()} cores; {gl['GL_RENDERER']}, "
        f"OpenGL {gl['GL_VERSION']}; Python {platform.python_version()}, {peers}."
    )


def main() -> None:
    sections = {
        f.__name__: f
        for f in (warm, cold, eager, fourth, scan, training, cholesky, imports, kernels, scaling)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(sections)}")
    parser.add_argument("--write", action="store_true", help="update docs/performance.md")
    arguments = parser.parse_args()
    chosen = arguments.sections or list(sections)
    if unknown := set(chosen) - set(sections):
        parser.error(f"there is no section named {unknown.pop()}")
    os.environ.update(MESA_SHADER_CACHE_DISABLE="true", __GL_SHADER_DISK_CACHE="0")
    print(_hardware(), end="\n\n")
    columns = ["work", "ours / peer", "ms", "mean", *FORMULAS]
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for name in chosen:
        for row in sections[name]():
            print(row, flush=True)
            if arguments.write:
                page.update(row)


if __name__ == "__main__":
    main()
