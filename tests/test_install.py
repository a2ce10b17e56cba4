"""The package as users get it: installed in a new environment, away from the checkout."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import sympy

import workbench as wb

pytestmark = [pytest.mark.install, pytest.mark.gl]
ROOT = Path(__file__).parents[1]
PYTHON = "env/Scripts/python.exe" if sys.platform == "win32" else "env/bin/python"
PROGRAM = """
import importlib.resources, json, sys
import numpy as np
import workbench as wb

assert sys.prefix in wb.__file__
assert importlib.resources.files("workbench").joinpath("py.typed").is_file()
assert wb.Workbench("a sin(x)/x").error == ""
slope = wb.jit(wb.derivative("a sin(x*x) exp(-x^2/8)"))
x = np.linspace(-4, 4, 101, dtype=np.float32)
results = [slope(wb.asarray(x, device=name), a=1.5) for name in sys.argv[1:]]
print(json.dumps({y.device: y.tolist() for y in results}))
"""


def run(*command, cwd):
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, capture_output=True, encoding="utf-8", errors="replace"
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def uv(*arguments, cwd):
    return run(sys.executable, "-m", "uv", "--quiet", *arguments, cwd=cwd)


def wheel(folder):
    uv("build", "--python", sys.executable, "--out-dir", folder, ROOT, cwd=folder)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """A repository of the working files, so that what is tested need not be committed yet."""
    clone = folder / "repository"
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            (clone / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, clone / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Test"]):
        run("git", *command, cwd=clone)
    return f"git+{clone.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_agrees_with_sympy(tmp_path, source):
    uv("venv", "--python", sys.executable, "env", cwd=tmp_path)
    python = tmp_path / PYTHON
    uv("pip", "install", "--python", python, source(tmp_path), cwd=tmp_path)
    backends = [name for name in ("cpu", "glsl-compute", "glsl-fragment") if name in wb.backends()]
    results = json.loads(run(python, "-I", "-c", PROGRAM, *backends, cwd=tmp_path))
    x = sympy.Symbol("x")
    slope = sympy.lambdify(x, (1.5 * sympy.sin(x * x) * sympy.exp(-(x**2) / 8)).diff(x))
    expected = slope(np.linspace(-4, 4, 101, dtype=np.float32).astype(np.float64))
    assert list(results) == backends
    for got in results.values():
        np.testing.assert_allclose(got, expected, rtol=1e-5, atol=2e-6)


def test_the_oldest_dependencies_that_we_allow_run_the_examples_and_the_widgets(tmp_path):
    uv("venv", "--python", sys.executable, "env", cwd=tmp_path)
    python = tmp_path / PYTHON
    install = ["pip", "install", "--python", python]
    uv(*install, "--resolution", "lowest-direct", "-r", ROOT / "pyproject.toml", cwd=tmp_path)
    uv(*install, "pytest", "sympy", cwd=tmp_path)
    oldest = "import numpy; print(numpy.__version__)"
    assert run(python, "-c", oldest, cwd=tmp_path).startswith("2.1.")
    chosen = ["workbench", "tests/test_docs.py", "tests/widgets", "tests/views"]
    chosen += ["--ignore", "tests/widgets/browser"]  # those need Playwright
    run(python, "-m", "pytest", "-q", "-p", "no:cacheprovider", *chosen, cwd=ROOT)
