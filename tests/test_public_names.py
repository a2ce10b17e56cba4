"""What programs may rely on. public_names.txt may gain names and optional arguments, no more."""

import inspect
import re
from contextlib import closing
from pathlib import Path

import pytest

import workbench as wb

PINNED = Path(__file__).with_name("public_names.txt")
MODULES = [
    wb,
    wb.cpu,
    wb.fft,
    wb.glsl,
    wb.image,
    wb.linalg,
    wb.nn,
    wb.optimizers,
    wb.random,
    wb.special,
    wb.stats,
    wb.widgets,
]
SETTINGS = (
    "formula backend order parameters ranges overlays x_range y_range probe taylor start "
    "learning_rate error function close dtype data x_scale y_scale t_range difference_step "
    "camera colour_by"
)


def comparison():
    return wb.compare("1 - cos(x)", 1e-3, backends=["cpu"])


def fit():
    with closing(wb.Workbench("a x", data=([1, 2, 3], [2, 4, 7]))) as bench:
        return bench.fit()


# Of a class or a report, only the members that the manual names are public.
MEMBERS = [
    (
        "Tensor",
        lambda: wb.eye(2),
        "at shape dtype device ndim size T mT real imag numpy item tolist to_device astype reshape "
        "transpose all any argmax argmin argsort clip conj copy cumprod cumsum diagonal dot "
        "flatten max mean min nonzero prod ravel repeat round squeeze std sum swapaxes take var",
    ),
    ("Tensor.at[i]", lambda: wb.eye(2).at[0], "get set add multiply min max"),
    ("Optimizer", lambda: wb.optimizers.sgd(1.0), "init update"),
    ("Formula", lambda: wb.formula("x"), "text variables parameters notes latex mathml derivative"),
    ("FormulaError", lambda: wb.FormulaError(""), "cause position end suggestion text line"),
    ("Graph", lambda: wb.trace("x", 1.0), "inputs nodes outputs evaluate"),
    ("Node", lambda: wb.trace("x", 1.0).nodes[0], "op inputs attrs shape dtype"),
    (
        "Comparison",
        comparison,
        "outputs ulp max_ulp scores agrees culprit ranking rewrites test_case plot backends "
        "failures undecided sample notes",
    ),
    (
        "Comparison.scores[b]",
        lambda: comparison().scores["cpu"],
        "max_ulp median_ulp worst nan_mismatches inf_mismatches flushed",
    ),
    (
        "Comparison.scores[b].worst",
        lambda: comparison().scores["cpu"].worst,
        "output index inputs got exact",
    ),
    (
        "Comparison.ranking(b)[i]",
        lambda: comparison().ranking("cpu")[0],
        "kernel cause source local_ulp effect_ulp explanation",
    ),
    (
        "Comparison.ranking(b)[i].source",
        lambda: comparison().ranking("cpu")[0].source,
        "code",
    ),
    (
        "Comparison.rewrites[i]",
        lambda: comparison().rewrites[0],
        "old new before after formula",
    ),
    ("Diagnosis.location", lambda: wb.diagnose(wb.log, 0.0).location, "code"),
    ("KernelConfig", lambda: wb.get_kernel("Sin", "glsl"), "kernel_name backend_name kernel_func"),
    ("KernelConfig.kernel_func", lambda: wb.get_kernel("Sin", "glsl").kernel_func, "op_snippet"),
    (
        "GradConfig",
        lambda: wb.get_gradient("Sin"),
        "kernel_name grad_func inputs_to_save outputs_to_save",
    ),
    ("ShaderError", lambda: wb.ShaderError(""), "op line"),
    (
        "Diagnosis",
        lambda: wb.diagnose("x", 1.0),
        "ok kernel composite phase source location index values value count explanation remedy "
        "formula notes module iterations warnings fix",
    ),
    ("Diagnosis.fix", lambda: wb.diagnose(wb.log, 0.0).fix, "function code equivalent"),
    (
        "Diagnosis.warnings",
        lambda: wb.diagnose("round(x)", 1.0).warnings[0],
        "kind kernel source explanation",
    ),
    ("GradientFlow", lambda: wb.gradient_flow("x^2", 1.0), "layers is_finite notes plot"),
    (
        "GradientFlow.layers[i]",
        lambda: wb.gradient_flow("x^2", 1.0).layers[0],
        "name shape activation gradient parameter_gradient headroom underflow",
    ),
    (
        "GradientFlow.layers[i].gradient",
        lambda: wb.gradient_flow("x^2", 1.0).layers[0].gradient,
        "size rms largest zeros nans infs headroom underflow",
    ),
    (
        "Sweep",
        lambda: wb.sweep("x", 1, 1, "cpu", progress=False),
        "count max_ulp worst_input got expected nan_mismatches inf_mismatches flushed",
    ),
    ("GradCheck", lambda: wb.check_grad("x^2", 1.0), "kernels judged skipped unjudged notes"),
    ("State", wb.widgets.State, SETTINGS),
    ("Workbench", wb.Workbench, f"{SETTINGS} state tab snapshot code save_html fit"),
    ("Workbench.fit()", fit, "ok message parameters standard_errors residuals notes"),
    ("GraphView", wb.widgets.GraphView, "step mode direction"),
    ("CompareView", wb.widgets.CompareView, "derivative ranked all_ops comparison"),
    (
        "ShaderView",
        wb.widgets.ShaderView,
        "gradients fused stage dispatch export source edit reset",
    ),
]


def public():
    for module in MODULES:
        for name in module.__all__:
            yield f"{module.__name__.replace('workbench', 'wb')}.{name}", getattr(module, name)


def arguments(function):
    signature = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    return re.sub(r" at 0x\w+", "", str(inspect.Signature(bare)))


def surface():
    for name, value in public():
        is_error = inspect.isclass(value) and issubclass(value, Exception)
        yield name + (arguments(value) if callable(value) and not is_error else "")
    for label, make, names in MEMBERS:
        owner = make()
        for name in names.split():
            member = getattr(owner, name)
            yield f"{label}.{name}" + (arguments(member) if inspect.ismethod(member) else "")
        getattr(owner, "close", lambda: None)()


def is_kept(pinned, found):
    """Whether the line is there, or the same with more keywords at its end."""
    start = pinned.removesuffix(")") + ", "
    more = [line.removeprefix(start) for line in found if line.startswith(start)]
    return pinned in found or any(re.match(r"(\*, )?\w+=", rest) for rest in more)


def test_the_names_and_signatures_are_those_pinned():
    found, pinned = sorted(surface()), PINNED.read_text("utf-8").splitlines()
    lost = [line for line in pinned if not is_kept(line, found)]
    assert not lost, "programs that use these would break"
    assert not sorted(set(found) - set(pinned)), f"new names go into {PINNED.name}"


DOCUMENTED = {name: value for name, value in public() if callable(value)}


@pytest.mark.parametrize("name", DOCUMENTED)
def test_each_function_and_class_has_an_example(name):
    assert ">>> " in (DOCUMENTED[name].__doc__ or "")
