"""The bounds in docs/accuracy.md, on a small sample, and the script that writes the page."""

import functools
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import workbench as wb
from scripts import accuracy
from scripts import accuracy_cases as cases

BY_NAME = {case.name: case for case in cases.CASES}


@functools.cache
def arguments(arity):
    return cases.inputs(arity, 2**15)


def violations(case, backend):
    args = arguments(case.arity)
    results = cases.evaluate(case, args, backend)
    return cases.violations(case, cases.worst(case, args, results, cases.expected(case, args)))


@pytest.mark.parametrize("name", BY_NAME)
def test_values_and_slopes_are_within_their_bounds(name, backend):
    assert violations(BY_NAME[name], backend) == []


def test_the_bounds_hold_without_avx512():
    """NumPy picks other loops, with other errors, on most laptops."""
    found = np.show_config(mode="dicts")["SIMD Extensions"].get("found", [])
    wide = [name for name in found if name.startswith(("AVX512", "X86_V4"))]
    if not wide:
        pytest.skip("the other tests already ran without AVX-512")
    check = "[text for case in t.cases.CASES for text in t.violations(case, 'cpu')]"
    result = subprocess.run(
        [
            sys.executable,
            "-c",
            f"from tests.ops.elementwise import test_accuracy as t; print({check})",
        ],
        env=os.environ | {"NPY_DISABLE_CPU_FEATURES": " ".join(wide)},
        cwd=accuracy.PAGE.parents[1],
        capture_output=True,
        text=True,
    )
    assert result.stdout == "[]\n", result.stderr


def test_the_textbook_slope_of_tanh_breaks_its_bound():
    rule = lambda dy, y: {"x": lambda: dy * (1 - y * y)}  # noqa: E731
    wb.register_gradient(wb.GradConfig("Tanh", outputs_to_save=["y"], grad_func=rule))
    (text,) = violations(BY_NAME["tanh"], "cpu")
    assert text.startswith("tanh, slope")


def test_the_page_has_a_row_for_every_case():
    rows = "\n".join(accuracy.read_section(accuracy.PAGE, "samples"))
    assert [name for name in BY_NAME if f"| `{name}` |" not in rows] == []


@pytest.mark.gl
def test_the_script_rewrites_only_what_it_measured(tmp_path):
    if not set(accuracy.HELD) <= set(wb.backends()):
        pytest.skip("needs both stages and llvm")
    page = tmp_path / "accuracy.md"
    shutil.copy(accuracy.PAGE, page)
    swept = accuracy.read_section(page, "sweeps")
    assert accuracy.sample(page, [BY_NAME["silu"]], points=2**15) == []
    assert sum(line.startswith("| `") for line in accuracy.read_section(page, "samples")) == 1
    assert accuracy.read_section(page, "sweeps") == swept

    assert accuracy.sweep(page, BY_NAME["square"], 1, 1 + 2**-10) == []
    rows = [line for line in accuracy.read_section(page, "sweeps") if line.startswith("| `")]
    assert "| `square` | 8,193 | 0 / 0 / 0 / 0 | 0.50 | 0.50 | 0.50 | 0.50 |" in rows
    assert {line for line in swept if line.startswith("| `")} < set(rows)
