import re

import numpy as np
import pytest

import workbench as wb
from workbench.formulas import FormulaError, combine, extract, formula, replace, swap, wrap


def marked(text):
    """`2«x»` as the text `2x` and the span of its x."""
    return re.sub("[«»]", "", text), (text.index("«"), text.index("»") - 1)


@pytest.mark.parametrize(
    ("before", "edit", "arguments", "after"),
    [
        ("2«x»  # kept", wrap, ["sin"], "2 «sin(x)»  # kept"),
        ("a(«x+1»)", wrap, ["exp"], "a «exp(x+1)»"),
        ("sin(«x»)", wrap, ["clamp"], "sin(«clamp(x, 0, 1)»)"),
        ("«x»", wrap, ["max", "a"], "«max(x, a)»"),
        ("«x»²", wrap, ["-"], "(«-x»)²"),
        (r"\frac{«x»}{2}", wrap, ["tanh"], r"\frac{«tanh(x)»}{2}"),
        (r"2\cdot«\pi»", wrap, ["cos"], r"2\cdot «cos(\pi)»"),
        ("«np.sin( x )» + 1", swap, ["cos"], "«cos( x )» + 1"),
        ("1 - «a*x»", swap, ["+"], "1 - («a+x»)"),
        ("«|x|»y", swap, ["relu"], "«relu(x)»y"),
        ("«x²» + 1", swap, ["sqrt"], "«sqrt(x)» + 1"),
        ("«e^x»", swap, ["sin"], "«sin(x)»"),
        ("«sin^2 x»", swap, ["cos"], "«cos^2 x»"),
        ("«x + 1 - y»", swap, ["^"], "«(x + 1)^y»"),
        ("«x - y»", swap, ["max"], "«max(x, y)»"),
        ("«sin x»", combine, ["^", "2"], "«(sin x)^2»"),
        ("sin «x»", combine, ["+", "1"], "sin («x + 1»)"),
        ("|«x»|", combine, ["*", "a - 1"], "|«x * (a - 1)»|"),
        ("dx = x - 1; «x»", combine, ["+", "dx"], "dx = x - 1; «x + dx»"),
        ("2«x»", replace, ["3"], "2(«3»)"),
        ("«a»x", replace, ["rate"], "«rate» x"),
        ("1 +  x«²»", replace, ["a"], "1 +  x^«a»"),
        ("«x» + dt", replace, ["1"], "f(x) = «1» + dt"),
        (r"\sqrt{«x»}", replace, ["rate x"], "sqrt(«rate * x»)"),
    ],
)
def test_edit(before, edit, arguments, after):
    result = edit(*marked(before), *arguments)
    assert (result.text, (result.start, result.end)) == marked(after)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("u = 2x; v = x^2; u = u + 1; «sin u» + v", "u = 2x; u = u + 1; sin u"),
        ("f(s) = «as» + 1", "f(s) = as"),
        ("x + «2a»", "2a"),
        (r"\frac{«abx»}{2}", "a * b * x"),
        ("x«²»", "2"),
    ],
)
def test_extract(before, after):
    assert extract(*marked(before)) == after


@pytest.mark.parametrize(
    "text",
    [
        "2x^2 - sinx cos 2x / (ax³) ",
        "||x| - 2|e⁻ˣ + √x x",
        r"\frac{\sin^{2}x}{\sqrt[3]{ax}}\left\{x>0:\log_{2}x,1\right\}",
        "float u = x * 2.f; u += 1.; return u > 2. ? -u : pow(u, 3.);",
    ],
)
def test_editing_any_node_changes_that_node_alone(text):
    """The oracle is the old graph, run with one node's value changed."""
    points = np.array([0.3, 0.8, 1.7])
    graph = wb.trace(formula(text), points)
    arguments = [points, *[1.0] * len(formula(text).parameters)]
    plain = graph.evaluate(*arguments)
    last_of_span = {node.origin.source: node for node in graph.nodes if not node.is_leaf}
    for span, target in last_of_span.items():
        np.testing.assert_allclose(
            formula(extract(text, span))(points), np.broadcast_to(plain[target], 3) * 1.0
        )
        if target.dtype == bool:
            continue
        for edited, change in [
            (wrap(text, span, "tanh"), wb.tanh),
            (combine(text, span, "-", "0.1", first=True), lambda value: 0.1 - value),
            (combine(text, span, "^", "2"), lambda value: value * value),
        ]:

            def run(node, inputs, device, target=target, change=change):
                value = wb.core.graph.evaluate_node(node, inputs, device)
                return change(value) if node is target else value

            expected = graph.evaluate(*arguments, run_node=run)[graph.outputs[0]]
            np.testing.assert_allclose(formula(edited.text)(points), expected, err_msg=edited.text)


@pytest.mark.parametrize(
    ("before", "edit", "arguments", "message"),
    [
        ("x «+ 1»", wrap, ["sin"], "not a whole part"),
        ("«x»", wrap, ["sine"], "no function"),
        ("«x»", swap, ["sin"], "no operator"),
        ("«sin x»", swap, ["+"], "2 operands"),
        ("«x + 1»", swap, ["sin"], "cannot take 2"),
        ("«x»", replace, ["1 +"], "ends after"),
        ("«x»", replace, ["u = 1; u"], "one expression"),
        ("u = «x»; v = 2; u + v", replace, ["v"], "before it is defined"),
    ],
)
def test_bad_edit(before, edit, arguments, message):
    with pytest.raises(FormulaError, match=message):
        edit(*marked(before), *arguments)
