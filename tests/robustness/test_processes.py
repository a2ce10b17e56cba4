"""What needs a process of its own: no driver, other drivers, forks and imports."""

import os
import subprocess
import sys
import textwrap

import pytest


def run(code, **environment):
    source = "import numpy as np, workbench as wb\n" + textwrap.dedent(code)
    command = [sys.executable, "-c", source]
    done = subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done.stdout, done.stderr


def test_importing_loads_nothing_heavy():
    loaded = set(run("import sys; print(*sys.modules)")[0].split())
    heavy = {"matplotlib", "moderngl", "ipywidgets", "anywidget", "flint", "scipy", "lark", "tqdm"}
    assert "workbench" in loaded
    assert not loaded & heavy


@pytest.mark.skipif(sys.platform != "linux", reason="hides the driver from Linux's loader")
def test_without_a_driver_the_rest_works_and_one_message_says_what_to_install():
    out, err = run(
        """
        assert wb.backends() == ["cpu", "exact"]
        assert float(wb.jit(wb.grad("x^2"))(3.0)) == 6
        assert "wb_cos(x)" in wb.shader_source(wb.derivative("sin(x)"))[0]
        assert set(wb.compare("sin(x)", [1.0]).outputs) <= {"cpu", "exact"}
        assert wb.Workbench("a sin(x)").error == ""
        assert wb.doctor().count("apt-get install libegl1") == 1
        try:
            wb.asarray([1.0], device="glsl")
        except wb.BackendError as error:
            print(error)
        """,
        __EGL_VENDOR_LIBRARY_FILENAMES="none",
        DISPLAY="",
    )
    assert out.count("apt-get install libegl1") == 1
    assert err == ""


@pytest.mark.gl
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_after_a_fork_glsl_works_or_says_why_not():
    out, _ = run(
        """
        import multiprocessing

        def child():
            print(float(wb.jit(lambda x: wb.sum(x * 2))(large)))
            try:
                print(wb.asarray([3.0], device="glsl").tolist())
            except wb.BackendError as error:
                print(error)

        def fork():
            process = multiprocessing.get_context("fork").Process(target=child)
            process.start()
            process.join(60)
            assert process.exitcode == 0

        large = np.ones(1 << 20, np.float32)
        wb.jit(wb.sin)(large)  # starts the cpu backend's threads
        fork()
        mine = wb.asarray([1.0], device="glsl") + 1
        fork()
        assert mine.tolist() == [2]
        """
    )
    before, works, after, refusal = out.splitlines()
    assert (before, works, after) == ("2097152.0", "[3.0]", "2097152.0")
    assert '"spawn"' in refusal
