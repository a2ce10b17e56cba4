"""Remakes the pictures in docs/images from a live JupyterLab.

python -m scripts.screenshots [name ...]
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import Locator, expect

from scripts.live_lab import Lab, live_lab
from scripts.pictures import with_palette

FOLDER = Path(__file__).parent.parent / "docs" / "images"
SHOTS: dict[str, Callable[[Lab], Locator]] = {}


def shot(stage: Callable[[Lab], Locator]) -> Callable[[Lab], Locator]:
    """Register a function that sets a scene and returns the element to photograph."""
    SHOTS[stage.__name__] = stage
    return stage


def bench(lab: Lab, arguments: str = "", example: str = "") -> Locator:
    shown = lab.run(f"w = wb.Workbench({arguments})\nw").locator(".wb-bench")
    if example:
        shown.get_by_label("Examples").select_option(example)
        shown.locator(".wb-hint").wait_for()
    return shown


@shot
def workbench(lab: Lab) -> Locator:
    settings = "backend='glsl', parameters={'a': 1.5}, probe=0.8, x_range=(-5, 5)"
    return bench(lab, f"'a sin(x^2) exp(-x^2/8)', {settings}")


@shot
def plot(lab: Lab) -> Locator:
    formula = "sqrt(abs(x + 2)) + abs(x - 4) / 2 + 1 / (2x - 2) - 2"
    out = lab.run(f"wb.widgets.PlotView({formula!r}, order=2, taylor=True, probe=2.0)")
    return out.locator(".wb-plot")


@shot
def parametric(lab: Lab) -> Locator:
    return bench(lab, "'(cos(t), sin(2t))', order=2, probe=0.4").locator(".wb-plot")


@shot
def difference(lab: Lab) -> Locator:
    return bench(lab, "'sin(x)', difference_step=0.4").locator(".wb-plot")


@shot
def landscape(lab: Lab) -> Locator:
    lab.theme("Dark")
    return bench(lab, example="Rosenbrock's valley").locator(".wb-plot")


@shot
def compose(lab: Lab) -> Locator:
    shown = bench(lab, "'x sigmoid(a x)', overlays=['relu'], x_range=(-4, 3)")
    shown.get_by_role("button", name="Compose").click()
    shown.locator(".wb-math mi", has_text="sigmoid").click()
    expect(shown.locator(".wb-target")).to_have_text("sigmoid(a x)")
    return shown


@shot
def diagnosis(lab: Lab) -> Locator:
    shown = bench(lab, example="Overflow in softplus")
    shown.get_by_role("button", name="The value is infinite").click()
    shown.get_by_role("button", name="Rewrite as").wait_for()
    return shown


@shot
def graph(lab: Lab) -> Locator:
    shown = bench(lab, "'a sin(x^2) exp(-x/4)', probe=1.2, parameters={'a': 2.0}, tab='Graph'")
    for _ in range(2):
        shown.get_by_role("button", name="Back").click()
    expect(shown.get_by_role("status", name="Rule")).to_contain_text("Back through Sin")
    return shown


@shot
def network(lab: Lab) -> Locator:
    lab.theme("Dark")
    code = """
def loss(w, b, x, labels):
    return wb.nn.cross_entropy(wb.tanh(x @ w + b), labels)

rng = np.random.default_rng(0)
w, b, x = (rng.normal(size=shape).astype("float32") for shape in [(4, 3), 3, (16, 4)])
wb.widgets.GraphView(loss, w, b, x, rng.integers(0, 3, 16), step=-2)
"""
    return lab.run(code).locator(".wb-graph")


@shot
def shader(lab: Lab) -> Locator:
    lab.theme("Dark")
    shown = bench(lab, "'a sin(x^2)', backend='glsl', tab='Shader'")
    shown.get_by_text("// sin(x^2)", exact=True).click()
    expect(shown.get_by_role("textbox", name="Snippet")).to_have_value("return wb_sin(x);")
    return shown


@shot
def comparison(lab: Lab) -> Locator:
    shown = bench(lab, "'(1 - cos(x)) / x^2', x_range=(-1, 1), probe=0.01, tab='Compare'")
    shown.get_by_role("table", name="Rewrites").wait_for()
    return shown


def main(names: list[str]) -> None:
    if unknown := set(names) - set(SHOTS):
        sys.exit(f"There is no picture called {min(unknown)}. Choose from {', '.join(SHOTS)}.")
    FOLDER.mkdir(exist_ok=True)
    with live_lab(width=940, height=1300) as lab:
        for name in names or SHOTS:
            take(lab, name)


def take(lab: Lab, name: str) -> None:
    element = SHOTS[name](lab)
    element.wait_for()
    lab.page.mouse.move(0, 0)
    lab.page.wait_for_timeout(1000)
    expect(lab.output.get_by_role("progressbar")).to_have_count(0)
    if problems := lab.errors_on_show() + lab.take_problems():
        raise RuntimeError(f"{name}: {problems}")
    (FOLDER / f"{name}.png").write_bytes(with_palette(element.screenshot()))
    lab.reset()


if __name__ == "__main__":
    main(sys.argv[1:])
