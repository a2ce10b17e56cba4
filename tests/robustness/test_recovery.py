"""A notebook's kernel lives for hours: whatever goes wrong, the next call must work."""

import sys

import numpy as np
import pytest

import workbench as wb
from workbench.core.state import state

X = np.float32([1, 2, 3])


def assert_healthy(backend):
    assert (state.staging, state.open_traces, state.composite, state.forward) == (
        None,
        0,
        None,
        None,
    )
    slope = wb.jit(wb.grad(lambda x: wb.sum(x * x)))(X)
    assert (slope.device, slope.tolist()) == (backend, [2, 4, 6])


@pytest.mark.parametrize("error", [KeyboardInterrupt, RuntimeError])
def test_after_an_exception_inside_transforms(backend, error):
    def fail(*args):
        raise error

    backward = wb.define_op("Fails", cpu=lambda x: x, glsl="return x;", grad=lambda dy, x: fail())
    for f in (fail, backward):
        with pytest.raises(error):
            wb.jit(wb.vmap(wb.grad(lambda x, f=f: wb.nn.silu(f(x)))))(X)
        assert_healthy(backend)


def test_after_an_interrupt_anywhere(backend):
    compiled = wb.jit(lambda x, a: wb.sum(x * a) + x)

    def work():
        slope = wb.jit(wb.derivative("sin(x)"))(X)
        return compiled(X, 2.0).tolist(), slope.tolist()

    def interrupted_at(target):
        seen = 0

        def tracer(frame, event, arg):
            nonlocal seen
            code = frame.f_code
            if "workbench" not in code.co_filename or code.co_name in ("__del__", "<genexpr>"):
                return None
            # Python looks for signals when a function starts.
            seen += event == "call"
            if seen == target:
                seen += 1
                raise KeyboardInterrupt
            return tracer

        sys.settrace(tracer)
        try:
            work()
        except KeyboardInterrupt:
            return True
        finally:
            sys.settrace(None)
        return seen >= target

    expected, target = work(), 1
    while interrupted_at(target):
        assert work() == expected, f"after an interrupt at call {target}"
        assert_healthy(backend)
        target += 5
    assert target > 200


def test_after_an_allocation_that_is_too_large(backend):
    with pytest.raises((MemoryError, wb.BackendError), match=r"allocate|limit"):
        wb.ones((1 << 24, 1 << 24)) + 1
    assert_healthy(backend)


def test_a_graph_past_the_limit_is_refused(monkeypatch):
    def endless(x):
        while True:
            x = wb.sin(x)

    monkeypatch.setattr("workbench.core.limits.GRAPH_NODES", 1000)
    with pytest.raises(wb.LimitError, match="the limit is 1,000"):
        wb.jit(endless)(X)
    assert_healthy("cpu")


def test_doctor_names_the_driver_and_its_limits(stage):
    report = wb.doctor()
    assert "OpenGL" in report
    assert "elements in a tensor" in report
    assert f"{stage}: works" in report
    wrong = wb.glsl.unary_kernel_func("return x;")
    wb.register_kernel(wb.KernelConfig("Sin", "glsl", wrong))
    assert f"{stage}: WRONG" in wb.doctor()
