"""Hours of use leave memory flat. Each case runs in a process of its own, to be measured."""

import gc
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import psutil
import pytest

import workbench as wb

BACKENDS = ["cpu", pytest.param("glsl", marks=pytest.mark.gl), "llvm"]
TABS = ["Plot", "Graph", "Shader", "Compare"]


def slider_moves(backend):
    w = wb.Workbench("a sin(x^2) exp(-x^2/8)", backend=backend)

    def move(n):
        w.parameters = {"a": 1 + n / 4096}
        assert w.error == ""

    return move


def formulas(backend):
    w = wb.Workbench(backend=backend)

    def type_one(n):
        w.formula = f"a x^2 + {n}.1 x + {n}.2 + {n}.3 + {n}.4"
        assert w.error == ""

    return type_one


def closed_benches(backend):
    def open_and_close(n):
        w = wb.Workbench("a x^2", backend=backend, tab=TABS[n % 4])
        assert "image/png" in w._repr_mimebundle_()
        assert w.error == ""
        w.close()

    return open_and_close


def figures_and_tensors(backend):
    def draw(n):
        wb.plot("sin(x)", -1, n + 1, backend=backend)
        assert wb.sum(wb.ones(250_000 + n % 4, device=backend) + 1) > 0

    return draw


def growth(scenario, backend, warm_up, count):
    """The Python objects and the megabytes that `count` steps add, once the caches are full."""

    def usage():
        gc.collect()
        return len(gc.get_objects()), psutil.Process().memory_info().rss / 1e6

    step = scenario(backend)
    for n in range(warm_up):
        step(n)
    before = usage()
    for n in range(warm_up, warm_up + count):
        step(n)
    return [after - earlier for after, earlier in zip(usage(), before, strict=True)]


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("scenario", "warm_up", "count"),
    [
        (slider_moves, 1_200, 10_000),
        (formulas, 300, 1_000),
        (closed_benches, 8, 24),
        (figures_and_tensors, 8, 40),
    ],
)
def test_memory_stays_flat(scenario, backend, warm_up, count, monkeypatch):
    # Mesa's compiler takes its memory at the first miss of its disk cache, which may come late.
    monkeypatch.setenv("MESA_SHADER_CACHE_DISABLE", "true")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        objects, megabytes = process.submit(growth, scenario, backend, warm_up, count).result()
    # A bench or a figure is thousands of objects, and a shader or a tensor here 0.1 MB or more.
    assert objects < 500
    assert megabytes < 20
