"""Reports say what the user wrote beside a kernel's name, and tell tangents from gradients."""

import numpy as np
import pytest

import workbench as wb
from workbench.core.registry import get_op
from workbench.views.graph.diagram import diagram
from workbench.views.graph.folding import PartTree

V = np.float32([1, 2, 3])


def drawn(graph):
    tree = PartTree(graph)
    boxes = diagram(tree, {part for x in tree.part_of.values() for part in x.enclosing()}).boxes
    return "\n".join(line for box in boxes for line in (box.title, *box.lines))


@pytest.mark.parametrize(
    "title",
    [
        *("RealDiv (a / b)", "GatherV2 (take)", "BatchMatMul (a @ b)", "Select (where)"),
        *("ClipByValue (clip)", "Neg (-x)", "PadV2 (pad)", "Lgamma (gammaln)", "Cast (astype)"),
        *("Sin", "Multiply", "LogAddExp", "StopGradient"),
    ],
)
def test_a_name_is_glossed_unless_it_is_the_users_own_word(title):
    assert get_op(title.split()[0]).title == title


def test_reports_gloss_a_kernel_and_keep_its_name_for_programs():
    d = wb.diagnose("sin(x) / x", 0.0)
    assert d.kernel == "RealDiv" and str(d).startswith("RealDiv (a / b) gave NaN")
    (warning,) = wb.diagnose(lambda p: -wb.log(wb.clip(p, 1e-7, 1)), 1e-9).warnings
    assert warning.kernel == "ClipByValue" and "at ClipByValue (clip)" in repr(warning)
    assert "born in Sub (a - b)" in str(wb.compare("1 - cos(x)", 1e-3, backends=["cpu"]))
    flow = wb.gradient_flow(lambda w: wb.sum(wb.tanh(w @ w) @ w), np.eye(2, dtype="f"))
    assert flow.layers[0].name == "BatchMatMul.0" and "BatchMatMul.0 (a @ b)" in str(flow)
    with pytest.raises(wb.ShapeError, match=r"RealDiv \(a / b\) cannot broadcast"):
        wb.divide(V, V[:2])


def test_a_graph_writes_the_function_that_was_called():
    graph = wb.trace(lambda x, i: wb.take(x, i), V, np.int32([0, 2]))
    assert "in GatherV2 (take)" in str(graph)
    assert diagram(PartTree(graph)).boxes[-1].lines[0].endswith(" = take(x, i)")
    listing = str(wb.trace(lambda a, x: x / -a, 1.0, 2.0))
    assert "# -a\n" in listing and "# x / t0\n" in listing
    assert "back through a / b" in drawn(wb.trace(wb.grad(lambda x: wb.sin(x) / x), 1.0))


@pytest.mark.parametrize("transform", [wb.jit, wb.grad])
def test_pythons_own_errors_call_a_traced_tensor_a_tensor(transform):
    with pytest.raises(AttributeError, match="'Tensor' object has no attribute 'colour'"):
        transform(lambda x: x.colour)(1.0)


def looped(x):
    return wb.fori_loop(0, 3, lambda i, y: wb.sin(y), x)


@pytest.mark.parametrize(
    "f", [wb.sin, lambda x: wb.sin(x) / x, lambda x: wb.where(x > 0, wb.sin(x), x), looped]
)
def test_nothing_in_forward_mode_is_said_to_go_back(f):
    def tangent(x):
        return wb.jvp(f, (x,), (x,))[1]

    assert "back through Sin" in str(wb.trace(wb.grad(f), 1.0))
    for graph in wb.trace(tangent, 1.0), wb.trace(wb.vmap(tangent), V):
        assert "tangent of Sin" in str(graph) and "back through" not in str(graph) + drawn(graph)
    assert "back through Sin" in str(wb.trace(wb.grad(f), 1.0))


def test_shaders_and_diagnoses_name_a_tangent():
    (source,) = wb.shader_source(lambda x: wb.jvp(wb.sin, (x,), (x,))[1], V)
    assert "tangent of Sin" in source and "back through" not in source
    d = wb.diagnose(lambda x: wb.jvp(wb.sqrt, (x,), (1.0,))[1], 0.0)
    assert str(d).startswith("Sqrt gave an infinite tangent, in forward mode")
