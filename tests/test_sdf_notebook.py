"""What notebook 8 tells its reader is true of its output. Its cells hold no checks of their own."""

import ast
import json
from pathlib import Path

import ipywidgets
import matplotlib.pyplot as plt
import numpy as np
import pytest

import workbench as wb

NOTEBOOK = Path(__file__).parents[1] / "notebooks/08_sdf_normals.ipynb"
CELLS = [
    "".join(cell["source"])
    for cell in json.loads(NOTEBOOK.read_text("utf-8"))["cells"]
    if cell["cell_type"] == "code"
]


def run_cell(code, names):
    """The value of its last line."""
    *statements, last = ast.parse(code).body
    exec(compile(ast.Module(statements, []), "cell", "exec"), names)
    return eval(compile(ast.Expression(last.value), "cell", "eval"), names)


@pytest.fixture(scope="module")
def notebook():
    """Its names, and what each cell shows, after Run All and then each cell again, last first."""
    names = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plt, "show", plt.close)
        shown = [run_cell(code, names) for code in (*CELLS, *reversed(CELLS))]
    yield names, shown[: len(CELLS) - 1 : -1]
    ipywidgets.Widget.close_all()


def summary(widget):
    view = widget.parts["Surface"] if isinstance(widget, wb.Workbench) else widget
    view.act("draw", width=64, height=64)
    assert widget.error == "" and "reason" not in view.program
    return view.picture["summary"]


def test_the_gradient_is_short_in_the_blend_and_of_length_1_on_the_box(notebook):
    first, coloured, *_, egg, box = notebook[1]
    assert summary(first)["counts"]["positive_side"] > 500
    least, greatest = summary(coloured)["lengths"]
    assert least < 0.85 and greatest == pytest.approx(1, abs=1e-5)
    assert summary(egg)["lengths"][1] > 1.5
    assert summary(box)["lengths"] == pytest.approx([1, 1], abs=1e-5)
    assert float(box.function(0.3, 0.7, -0.1)) == pytest.approx(0, abs=1e-6)


def test_the_nan_normal_is_in_line_3_and_length_cures_it(notebook):
    _, _, plate, diagnosis, *_ = notebook[1]
    assert summary(plate)["counts"]["nan_normal"] > 100
    assert (diagnosis.kernel, diagnosis.node.origin.source.line) == ("Sqrt", 3)
    plate.formula = plate.formula.replace("sqrt(dot(outside, outside))", "length(outside)")
    assert summary(plate)["counts"]["nan_normal"] == 0


def test_differences_need_a_good_step(notebook):
    names = notebook[0]
    normals, *estimates = names["pictures"].values()
    good, too_large, too_small = (names["degrees_apart"](each, normals) for each in estimates)
    assert good < 0.01 and too_large > 10 and too_small > 20


def test_the_gradient_on_the_axis_is_finite_as_the_longer_export_has_it(notebook):
    assert np.isfinite(wb.grad(notebook[0]["shape"])(np.float32([0, 1, 0])).numpy()).all()
