"""What needs a process of its own: no driver, other drivers, forks and imports."""

import os
import subprocess
import sys
import textwrap

import pytest


def run(code, before="", **environment):
    source = before + "import numpy as np, workbench as wb\n" + textwrap.dedent(code)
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
        assert set(wb.backends()) - {"llvm"} == {"cpu", "exact"}
        assert float(wb.jit(wb.grad("x^2"))(3.0)) == 6
        assert "wb_cos(x)" in wb.shader_source(wb.derivative("sin(x)"))[0]
        assert set(wb.compare("sin(x)", [1.0]).outputs) <= {"cpu", "exact", "llvm"}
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
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
@pytest.mark.parametrize("thread", ["0", "1"])
def test_after_a_fork_glsl_works_or_says_why_not(thread):
    out, _ = run(
        """
        import multiprocessing, os, sys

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
        if (pid := os.fork()) == 0:
            sys.exit()  # unlike multiprocessing, this runs the exit handlers
        assert os.waitpid(pid, 0)[1] == 0
        assert mine.tolist() == [2]
        """,
        WORKBENCH_GL_THREAD=thread,
    )
    before, works, after, refusal = out.splitlines()
    assert (before, works, after) == ("2097152.0", "[3.0]", "2097152.0")
    assert '"spawn"' in refusal


@pytest.mark.gl
def test_python_exits_cleanly_while_the_gl_thread_is_busy():
    out, err = run(
        """
        import atexit, signal, time
        from workbench.backend.glsl.runtime import context

        def slow():
            signal.raise_signal(signal.SIGINT)
            time.sleep(0.5)
            print("finished")

        signal.signal(signal.SIGINT, signal.default_int_handler)
        atexit.register(lambda: print(kept.tolist()))
        kept = wb.ones(2, device="glsl")
        try:
            context.current().call(slow)
        except KeyboardInterrupt:
            print("interrupted")
        """,
        WORKBENCH_GL_THREAD="1",
    )
    assert (sorted(out.splitlines()), err) == (["[1.0, 1.0]", "finished", "interrupted"], "")


LACKING = {
    "cannot start one": """
import threading
def refuse(thread):
    raise RuntimeError("can't start new thread")
threading.Thread.start = refuse
""",
    "pip install moderngl": "import sys; sys.modules['moderngl'] = None\n",
}


@pytest.mark.parametrize("reason", LACKING, ids=["threads", "moderngl"])
def test_without_threads_or_moderngl_all_but_glsl_works(reason):
    work = """
        x = np.linspace(0, 1, 1 << 20, dtype=np.float32)
        for _ in range(2):
            np.testing.assert_array_equal(wb.jit(lambda x: x * x + 1)(x), x * x + 1)
        assert not [name for name in wb.backends() if "glsl" in name]
        assert "Sub" in str(wb.compare("(1 - cos(x)) / x^2", [1e-3]))
        assert "Exp" in str(wb.diagnose("1 / (1 + exp(-x))", -120.0))
        assert "cpu" in str(wb.sweep("sqrt(x)", 1.0, 1.001, "cpu"))
        assert "wb_cos(x)" in wb.export_glsl("sin(x)")
        assert "wb_sin(x)" in wb.shader_source("sin(x)")[0]
        bench = wb.Workbench("a sin(x)")
        bench.formula = "a cos(x)"
        assert bench.error == ""
        print(wb.doctor())
    """
    out, err = run(textwrap.dedent(work), before=LACKING[reason])
    assert "cpu: works" in out
    assert "exact: works" in out
    assert out.count(reason) == 1
    assert "Warning" not in err
