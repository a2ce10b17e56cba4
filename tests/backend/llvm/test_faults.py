"""Whatever a kernel does, the process lives on, and an error names the cause."""

import gc
import multiprocessing
import signal
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import workbench as wb
from workbench.backend.llvm.codegen.builder import Function
from workbench.backend.llvm.runtime import machine, programs
from workbench.core.cache import Cache

LEAST = -(2**31)


@pytest.mark.parametrize("size", [3, 1000])
@pytest.mark.parametrize(
    "index", ["i + 2000000000", "i - 900000000", "i * 77777777", "-5000000", "int(x(i) / 0.0)"]
)
def test_a_read_out_of_range_gives_zero_or_an_element(index, size):
    def kernel(x):
        return wb.glsl.Pass(f"return x({index});", x.shape, x.dtype, {"x": x})

    wb.register_op(wb.OpConfig("Stray", ["x"], infer=lambda x: (x.shape, x.dtype)))
    wb.register_kernel(wb.KernelConfig("Stray", "glsl", kernel))
    assert set(wb.apply("Stray", wb.full(size, 7.0)).tolist()) <= {0, 7}


@pytest.mark.parametrize("size", [3, 1000])
@pytest.mark.parametrize(
    "loop",
    [
        "for (int k = 0; k < 40; k++) { total += x(i + k * 90000000); }",
        "for (int k = -900; k < 0; k++) { total += x(i + k * 99999); }",
        "for (int k = 0; k < 2 && n < 99; k += int(x(0) < 0.0)) total += x(i + n++ * 99999);",
        "for (int k = 0; k < 20; k++) for (int j = 0; j < 20; j++) total += x(i + n++ * 99999);",
    ],
)
def test_a_loop_that_reads_out_of_range_adds_only_zeros_and_elements(loop, size):
    def kernel(x):
        body = f"float total = 0.0; int n = 0; {loop} return total;"
        return wb.glsl.Pass(body, x.shape, x.dtype, {"x": x}, loops=900)

    wb.register_op(wb.OpConfig("Stray", ["x"], infer=lambda x: (x.shape, x.dtype)))
    wb.register_kernel(wb.KernelConfig("Stray", "glsl", kernel))
    assert set(wb.apply("Stray", wb.full(size, 7.0)).tolist()) <= set(range(0, 7 * 901, 7))


@pytest.mark.parametrize("repeats", [1, 20])
@pytest.mark.parametrize(
    ("expression", "last"),
    [("a / b", 4), ("a % b", 1), ("a << b", 36), ("a >> b", 2), ("int(uint(a) / uint(b))", 4)],
)
def test_undefined_integer_arithmetic_spoils_only_its_own_element(expression, last, repeats):
    kernel = wb.glsl.binary_kernel_func(f"return {expression};", dtype="int32")
    wb.register_kernel(wb.KernelConfig("Risky", "glsl", kernel))
    a, b = np.array([[5, LEAST, 5, 9], [0, -1, 99, 2]], np.int32).repeat(repeats, 1)
    assert wb.apply("Risky", a, b).tolist()[-1] == last
    for n in range(4):
        assert wb.apply("Risky", a[n * repeats], b[n * repeats]).shape == ()


@pytest.mark.parametrize(
    ("snippet", "line", "words"),
    [
        ("float half_x = x / 2.0;\nreturn half_y;", 2, "half_y"),
        ("// a note\n\nreturn wb_sine(x);\n", 3, "wb_sine"),
        ("#define A 1.0\nfloat y = A +;\nreturn y;", 2, "float y = A"),
        ("if (x > 0.0) {\nreturn x;", None, "does not compile"),
        ("float later(float y);\nreturn later(x);", None, "does not compile"),
    ],
)
def test_a_snippet_that_does_not_compile_is_named_with_its_line(snippet, line, words):
    broken = wb.define_op("Broken", glsl=snippet)
    with pytest.raises(wb.ShaderError, match=words) as caught:
        broken([1.0])
    assert caught.value.op == "Broken"
    assert line in (None, caught.value.line)
    assert wb.square(3.0).item() == 9


@pytest.mark.parametrize("body", ["nonsense", "call void @nowhere()\n ret i32 0"])
def test_ir_that_llvm_refuses_is_an_error(body):
    text = f"declare void @nowhere()\ndefine i32 @run(ptr %arrays) {{\n{body}\n}}"
    with pytest.raises(wb.BackendError, match="LLVM refused"):
        machine.MachineCode(Function(text, []))


@pytest.mark.parametrize("size", [1, 300_000])
@pytest.mark.parametrize(
    "snippet",
    [
        "while (x > 1.0) x /= 2.0; return x;",
        "while (x > 1.0) for (int k = 0; k < 90000 && x > 1.0; k++) x /= 2.0; return x;",
    ],
)
def test_a_snippet_that_does_not_end_is_stopped(snippet, size):
    halve, x = wb.define_op("Halve", glsl=snippet), np.full(size, 12.0, np.float32)
    assert (halve(x).numpy() == 0.75).all()
    x[-1] = np.inf
    with pytest.raises(wb.LimitError, match=r"kernel of Halve .* after 100,000 steps") as caught:
        halve(x)
    assert "halve(x)" in str(caught.value)


def test_a_while_loop_may_take_exactly_its_limit():
    count = wb.jit(lambda end: wb.while_loop(lambda n: n < end, lambda n: n + 1, 0))
    assert count(100_000).item() == 100_000
    with pytest.raises(wb.LimitError, match="still true after 100,000 steps"):
        count(100_001)


def test_a_loop_that_runs_on_another_thread_names_the_callers_line():
    endless = wb.jit(lambda x: wb.while_loop(lambda x: x[0] > 0, lambda x: x[::-1], x))
    with pytest.raises(wb.LimitError, match=r"endless\(np.ones"):
        endless(np.ones(1000, np.float32))


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="sends a POSIX signal")
def test_a_loop_of_hours_can_be_interrupted():
    def spin(end, body):
        return lambda x: wb.while_loop(
            lambda s: s[0] < end, lambda s: (s[0] + 1, body(s[1])), (0, x)
        )[1]

    f = wb.jit(lambda x, end: spin(end, spin(end, spin(end, wb.cos)))(x))
    f(1.0, 2)
    timer = threading.Timer(0.2, signal.pthread_kill, [threading.get_ident(), signal.SIGINT])
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            f(1.0, 10_000)
    finally:
        signal.signal(signal.SIGINT, usual)
    assert f(0.0, 1).item() == 1


def test_code_lives_while_a_function_needs_it_and_no_longer(monkeypatch):
    monkeypatch.setattr(programs, "_code", Cache(2))

    def alive():
        gc.collect()
        return sum(type(x) is machine.MachineCode for x in gc.get_objects())

    kept = wb.jit(lambda x: x + 0.5)
    kept(1.0)
    before = alive()
    for n in range(8):
        wb.jit(lambda x, n=n: x * (n + 2))(1.0)
    assert alive() <= before + 2
    assert kept(2.0).item() == 2.5


def scaled(n):
    x = np.arange(400_000, dtype=np.float32)
    with wb.use_backend("llvm"):
        assert_array_equal(
            wb.jit(lambda x: wb.maximum(x * n, 7.0))(x).numpy(), np.maximum(x * n, 7)
        )


def test_threads_compile_and_run_at_once():
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(scaled, range(2, 20)))


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_forked_while_another_thread_compiles_works():
    with ThreadPoolExecutor(1) as pool:
        busy = pool.map(scaled, range(20, 30))
        children = [
            multiprocessing.get_context("fork").Process(target=scaled, args=[n]) for n in (31, 32)
        ]
        for child in children:
            child.start()
        list(busy)
    for child in children:
        child.join(60)
        child.kill()
    assert [child.exitcode for child in children] == [0, 0]


def in_new_process(hidden, code):
    start = f"import sys; sys.modules[{hidden!r}] = None; import workbench as wb\n"
    done = subprocess.run(
        [sys.executable, "-c", start + textwrap.dedent(code)], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_it_needs_no_driver_and_is_loaded_on_first_use():
    code = """
        assert "llvmlite" not in sys.modules
        print(wb.backends(), wb.exp(wb.zeros(300_000, device="llvm")).sum().item())
    """
    assert in_new_process("moderngl", code) == "['cpu', 'llvm', 'exact'] 300000.0\n"


def test_with_no_driver_it_tries_out_and_checks_a_users_kernels():
    code = """
        view = wb.widgets.ShaderView("sin(x)")
        try:
            view.edit("Sin", "return y;")
        except wb.ShaderError as error:
            print(error.line)
        view.edit("Sin", "return 2.0 * x;")
        print(wb.sin(wb.asarray(4.0, device="llvm")).item())
        cube = wb.define_op("Cube", glsl="return x * x * x;", grad=lambda dy, x: 3 * x * x * dy)
        print(wb.check_grad(cube, [1.0, 2.0]).kernels)
    """
    assert in_new_process("moderngl", code) == "1\n8.0\n('Cube',)\n"


def test_without_llvmlite_it_is_not_listed_and_says_what_to_install():
    code = """
        assert "llvm" not in wb.backends()
        try:
            wb.exp(wb.zeros(3, device="llvm"))
        except wb.BackendError as error:
            print(error)
    """
    assert "autodiff-workbench[llvm]" in in_new_process("llvmlite", code)
