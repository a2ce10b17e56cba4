"""What each notebook tells its reader is true of its output, and its cells can be run again."""

import math
import re

import ipywidgets
import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import curve_fit

import workbench as wb
from tests.course.lesson import Lesson
from tests.widgets.test_graph_view import boxes
from workbench.widgets.gallery import GALLERY

pytestmark = pytest.mark.gl


@pytest.fixture(autouse=True)
def _nothing_left_open(monkeypatch):
    monkeypatch.setattr(plt, "show", plt.close)
    yield
    ipywidgets.Widget.close_all()


def numbers(text):
    found = re.findall(r"(?<![\w.])-?\d[\d,]*\.?\d*(?:e[-+]?\d+)?", text.replace("−", "-"))
    return [float(each.replace(",", "")) for each in found]


def lines(bench):
    """The plot's curves, by their names in the legend."""
    return {line.label: line for line in bench.views["Plot"].scene.lines}


def test_1_tour():
    n = Lesson(1)
    slope = (2 * math.cos(1) - math.sin(1) / 4) * math.exp(-1 / 8)
    at_probe = [1, math.sin(1) * math.exp(-1 / 8), slope]
    assert_allclose(numbers(n.printed("w.function")), at_probe, atol=1e-4)
    for slopes in (n.shown("f.derivative()"), wb.derivative(n.f)):
        assert_allclose(slopes(n.x, a=2), n.by_hand, rtol=1e-6)
    assert n.slopes.device == "glsl"
    assert_allclose(n.slopes, n.by_hand, rtol=1e-6)
    assert n.wave.parameters == {"terms": 3}

    compare = n.errors.views["Compare"]
    assert min(compare.comparison.max_ulp[b] for b in compare.comparison.backends) > 1e5
    n.errors.parts["Formula"].act("rewrite")
    assert n.errors.formula == "log1p(x)" and not compare.report["headline"].alarming
    cured = compare.comparison
    assert [name for name in cured.backends if not cured.agrees(name)] == ["glsl-native"]

    n.check_exercise(("range(6)", "range(1)", "slope is still"), ("= 1.0", "= 2.1", "not the peak"))
    assert "Right" in n.answer("solution", "feedback(peak)", "feedback(1.2027)")  # five digits
    assert "Not yet" in n.answer("solution", "feedback(peak)", "feedback(1.2026)")
    for played in ("sin(x) cos(y)", "float f(vec3 p) { return length(p); }", "sin("):
        n.w.formula = played
        assert "slope: 0." in n.answer("w.function", "", "")
    n.check_cells_run_again()


def test_2_backprop():
    n = Lesson(2)
    true = [3 + math.cos(2), 2]
    for cell in ("dt2 = 1.0", "def plain", "def backprop"):
        assert_allclose(numbers(n.printed(cell)), true, atol=1e-4)
    assert_allclose([numbers(box[-1])[0] for box in boxes(n.view, "input")], true, atol=1e-3)
    assert_allclose(numbers(n.printed("wb.grad(wb.grad")), -math.sin(2), atol=1e-4)
    assert numbers(boxes(n.forward)[-1][-1]) == pytest.approx(true[:1], abs=1e-3)
    assert_allclose(numbers(n.printed("wb.jvp"))[2::3], true, atol=1e-4)

    dbias = 2 * (math.tanh(0.5) - 1) / math.cosh(0.5) ** 2
    assert_allclose(numbers(n.printed("solution")), [2 * dbias, dbias], atol=1e-4)
    n.check_exercise(
        ("(d, -d)", "(d, d)", "Sub gives"),  # the loss alone would not show it
        ("(d * 2 * x,)", "(2 * x,)", "Square gives"),
        ("(d * 2 * x,)", "d * 2 * x", "must return a tuple"),
    )
    n.check_cells_run_again()


def test_3_write_an_op():
    n = Lesson(3)
    for cell, device in [("wb.register_op", "cpu"), ("op_snippet", "glsl")]:
        assert n.shown(cell).device == device
        assert_allclose(n.shown(cell), [0.5, 1, 2], rtol=1e-6)
    assert "config of Squareplus is wrong" in n.printed("def hasty")
    assert_allclose(wb.derivative(n.squareplus)(n.x), [0.2, 0.5, 0.8], rtol=1e-6)
    before, after = numbers(n.printed("def install")), numbers(n.printed("def accurate"))
    assert len(before) == len(after) == 2 and min(before) > 1e5 and max(after) < 4
    assert float(n.squareplus(-1000.0)) == pytest.approx((1000004**0.5 - 1000) / 2)
    n.w.tab = "Shader"
    assert "1.0 / y : y;" in n.w.views["Shader"].source

    with pytest.raises(wb.BackendError, match="Squareplus does not compile"):
        n.answer("def accurate", "y : y;", "y : y")
    n.answer("def accurate", "", "")
    n.check_exercise(
        ("abs(x));", "abs(x))", "does not compile"),
        (" ** 2", "", "config of Softsign is wrong"),
        ("(1 + abs(x)),", "(1 + x),", "the cpu kernel gives"),
    )
    n.check_cells_run_again()


def test_4_graph_to_shader():
    n = Lesson(4)
    heart = n.heart(n.source)
    assert heart.count("wb_exp(") == 1 and "1.0 *" not in heart and "uniform float a;" in n.source
    assert wb.shader_source(n.both, n.x, 0.25, backend="glsl-fragment") == [n.source]
    assert max(numbers(n.printed("fused ="))[1::2]) < 1e-6
    *sums, last = wb.shader_source(n.normalised, n.x, backend="glsl-fragment")
    assert sums and " / " in n.heart(last).replace("wb_divide", " / ")

    shader, hearts = n.w.views["Shader"], set()
    for shader.stage in ("compute", "fragment"):
        hearts.add(n.heart(shader.source))
    assert len(hearts) == 1
    shader.edit("Square", "return abs(x);")
    with wb.use_backend("glsl"):
        assert_allclose(n.both(0.5, 1.0), np.exp(-0.5) * np.array([1, -2 * 0.5]), rtol=1e-6)
    assert "Right" in n.answer("solution", "", "")  # for one who forgets to press Reset
    shader.reset()

    cheaper = "(exp(2x) - 1) / (exp(2x) + 1)"
    assert cheaper not in n.printed("solution")  # its output shows while it is folded
    n.check_exercise(
        (cheaper, "(exp(x) - 1) / (exp(x) + 1)", "but tanh is"),
        (cheaper, "sinh(x) / (exp(x) - sinh(x))", "hides exponentials"),
        (cheaper, "tanh(x)", "Use exp"),
        (cheaper, cheaper[:-1], "never closed"),
    )
    n.check_cells_run_again()


def test_5_why_backends_disagree():
    n = Lesson(5)
    kernels = n.shown("sin(x) + tanh(x)")
    assert all(kernels.agrees(name) for name in n.backends if name != "glsl-native")
    assert kernels.culprit("glsl-native") == "Tanh"
    assert n.found.count == np.diff(np.float32([0.001, 0.002]).view(np.int32)) + 1
    assert n.found.max_ulp < 4
    sums = n.shown("terms = ")
    assert sums["exact"] == n.shown("np.float64") == math.fsum(n.terms) == 8
    assert 8 not in (sums["cpu"], sums["glsl"])

    def at_probe(**settings):
        for name, value in settings.items():
            setattr(n.w, name, value)
        return lines(n.w)["f"].readout

    assert at_probe() == at_probe(backend="glsl") == "0.47684"
    assert float(at_probe(backend="exact")) == 0.5
    assert float(at_probe(dtype="float64")) == pytest.approx(0.5, abs=1e-7)
    assert at_probe(dtype="float16") == "0"
    n.w.dtype, n.w.backend, n.w.tab = "float32", "cpu", "Compare"
    assert n.w.state.blamed.op == "Sub" and "sin" in n.w.state.verdict.rewrite
    assert n.report.culprit("cpu") == "Sub" and n.better.after < 4

    true, two, one = n.printed("near, far").splitlines()
    assert "1.0000e-05" in true and all(" is 1.001" in line for line in (two, one))
    for line, last in [(one, 44.3), (two, 88.7)]:
        values = wb.formula(line.split(" is ")[0])([last, last + 0.1])
        assert_allclose(values, [1, np.nan])

    errors = []
    for n.difference.difference_step in (1e-6, 3e-4, 0.3):
        errors.append(abs(float(lines(n.difference)["finite difference"].readout) - math.cos(1)))
    assert errors[1] < min(errors[0], errors[2]) / 50

    stable = "-2 / (x + sqrt(x^2 - 4))"
    n.check_exercise(
        (stable, "-1/x", "another function"),
        (stable, "-1/x - 1/x^3 - 2/x^5", "another function"),
        (stable, "(-x - sqrt(x^2 - 4)) / 2", "another function"),
        (stable, "sqrt(x^2/4 - 1) - x/2", "rounding spoils it"),
        (stable, stable[:-1], "never closed"),
    )
    n.check_cells_run_again()


def test_6_nan_gradient():
    n = Lesson(6)
    assert n.printed("def mean_distance").splitlines()[:2] == [
        f"step 0: loss {np.hypot(*n.towns.T).mean():.3f}, gradient [nan nan]",
        "step 1: loss nan, gradient [nan nan]",
    ]
    found = n.shown("wb.diagnose(mean_distance")
    assert (found.kernel, found.phase) == ("Sqrt", "backward")
    assert "Multiply then made NaN" in str(found) and "vector_norm" in found.fix.code

    (ring,) = [mark for mark in n.w.views["Plot"].scene.marks if mark.fault]
    n.w.views["Plot"].act("diagnose", point=list(ring.fault))
    n.w.tab = "Graph"
    gradients = {box[0]: box[-1] for box in boxes(n.w.views["Graph"])}
    assert (gradients["Square"], gradients["Sub"]) == ("◂ ∞", "◂ NaN")

    assert float(n.mended(n.towns[0])) == pytest.approx(float(n.mean_distance(n.towns[0])))
    pulls = n.towns - n.depot.numpy()  # at the best place, the unit vectors to the towns cancel
    assert_allclose((pulls / np.hypot(*pulls.T)[:, None]).sum(axis=0), 0, atol=1e-3)
    assert (n.overflow.kernel, n.overflow.phase) == ("Exp", "forward")
    assert n.printed("fix.function") == "value 0, gradient 0\n"
    harmless = n.shown("where(")
    assert harmless.ok and not harmless.warnings and "In JAX or PyTorch" in str(harmless)
    assert wb.diagnose("where(x > 0, sqrt(x), 0)", -1.0).warnings[0].kind == "zero gradient"

    right = "wb.logsumexp(scores) - scores[1]"
    n.check_exercise(
        (right, "wb.max(scores) - scores[1]", "another function"),
        (right, "-wb.nn.log_softmax(wb.minimum(scores, 80))[1]", "another function"),
        (right, "wb.log(wb.sum(wb.exp(scores - 50))) + 50 - scores[1]", "not finite"),
    )
    n.check_cells_run_again()


def test_7_optimisers():
    n = Lesson(7)
    plain = lines(n.w)["gradient descent"]
    assert numbers(plain.readout) == pytest.approx([(4 * 0.99**150) ** 2 / 2], rel=1e-3)
    assert_allclose(np.diff(lines(n.w)["Adam"].points[:2], axis=0), [[0.01, -0.01]], atol=1e-5)
    for a, zigzags, flies_off in [(90, False, False), (190, True, False), (210, True, True)]:
        n.w.parameters = {"a": a}
        across = lines(n.w)["gradient descent"].points[:10, 1]
        assert (across[1] < 0, abs(across[-1]) > 1) == (zigzags, flies_off)

    for rate in (0.001, 0.019, 0.021):
        assert_allclose(n.descend(rate), n.start * (1 - rate * np.array([1, 100])) ** 100)
    assert_allclose(n.curvatures, [1, 100])
    assert n.heavy < n.plain / 100 and n.valley(n.adam(0.1)) < n.plain / 10
    assert {"Saddle", "Four minima"} <= GALLERY.keys()

    best, _ = curve_fit(lambda x, a, b, c: a * np.exp(-b * x) + c, n.times, n.readings)
    assert_allclose(list(n.decay.fit().parameters.values()), best, rtol=1e-4)
    assert_allclose(best, [3, 0.8, 0.5], rtol=0.1)

    n.check_exercise(("np.linalg.solve(H, g)", "g / np.diag(H)", "from (1, 1)"))
    n.check_cells_run_again()


def surface(widget):
    view = widget.parts["Surface"] if isinstance(widget, wb.Workbench) else widget
    view.act("draw", width=64, height=64)
    assert widget.error == "" and "reason" not in view.program
    return view.picture["summary"]


def test_8_sdf_normals():
    n = Lesson(8)
    assert surface(n.shown("uniform float melt"))["counts"]["positive_side"] > 500
    coloured = n.shown("colour_by")
    least, greatest = surface(coloured)["lengths"]
    assert least < 0.85 and greatest == pytest.approx(1, abs=1e-5)
    coloured.parameters = {"melt": 0.05}
    assert surface(coloured)["lengths"] == pytest.approx([1, 1], abs=1e-5)
    assert "uniform float melt;" in n.printed("export_glsl")

    plate, diagnosis = n.shown("plate_source ="), n.shown("wb.diagnose")
    assert surface(plate)["counts"]["nan_normal"] > 100
    assert (diagnosis.kernel, diagnosis.node.origin.source.line) == ("Sqrt", 3)
    plate.formula = plate.formula.replace("sqrt(dot(outside, outside))", "length(outside)")
    assert surface(plate)["counts"]["nan_normal"] == 0

    normals, *estimates = n.pictures.values()
    good, too_large, too_small = (n.degrees_apart(each, normals) for each in estimates)
    assert good < 0.01 and too_large > 10 and too_small > 20
    assert np.isfinite(wb.grad(n.shape)(np.float32([0, 1, 0])).numpy()).all()  # on the axis

    assert surface(n.shown("exercise"))["lengths"][1] > 1.5
    assert surface(n.shown("solution"))["lengths"] == pytest.approx([1, 1], abs=1e-5)
    n.check_exercise(("max(abs(p) - 0.5, 0.0)", "p", "the box is"))  # a ball is grey too
    n.check_cells_run_again()


def test_9_train_on_shaders():
    n = Lesson(9)
    assert n.shown("def spirals") == ((256, 2), "glsl")
    assert numbers(n.printed("few ="))[-1] < 1e-6
    weights = wb.tree_leaves(n.trained)
    assert sum(each.size for each in weights) == 337
    assert all(w.device == "glsl" and not isinstance(w.data, np.ndarray) for w in weights)
    assert n.losses[-1] < 0.05 and n.accuracy(n.trained) > 0.95

    orange = n.test_points.numpy()[n.test_labels.numpy() == 1][0]
    n.w.start = tuple(orange.tolist())
    assert n.score(*orange) > 0 > numbers(lines(n.w)["Adam"].readout)[0]

    assert numbers(n.printed("exercise"))[:2] == pytest.approx([3, 100 * 2 / 3], abs=4)
    n.check_exercise(("train(fresh((2, 8, 1)))", "trained, None", "make it smaller"))
    n.check_cells_run_again()


def test_10_nan_in_a_model():
    torch = pytest.importorskip("torch")
    n = Lesson(10)
    full, padded = n.printed("spoilt").splitlines()
    assert "NaN in 0 of" in full and "NaN in 5 of" in padded and "nan" not in padded
    assert not any(layer.activation.nans for layer in n.flow.layers)
    assert [layer.name for layer in n.flow.layers if layer.gradient.nans][-1] == "blocks.0"
    found = n.shown("wb.diagnose(model")
    assert (found.module, found.kernel, found.phase) == ("blocks.1.norm", "Sqrt", "backward")
    assert re.findall(r">([^<>]* begins here)</text>", n.view.scene["svg"]) == ["NaN begins here"]

    assert torch.isclose(n.mended(n.batch), n.model(n.batch), rtol=1e-3)
    gradients = torch.autograd.grad(n.mended(n.batch), list(n.mended.parameters()))
    assert all(g.isfinite().all() for g in gradients)

    n.check_exercise(("torch.eye(real.shape[1],", "torch.ones(6, 6,", "a word must see"))
    n.check_cells_run_again()
