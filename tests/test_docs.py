"""The manual's examples run, its links lead somewhere, and the notebooks are fit to publish."""

import json
import re
from pathlib import Path

import ipywidgets
import pytest

from workbench.core import limits

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!https?:)([^)#\s]*)(?:#([^)]+))?\)")


def name(path):
    return path.name


def prose(path):
    if path.suffix == ".md":
        return re.sub(r"```.*?```", "", path.read_text("utf-8"), flags=re.DOTALL)
    cells = json.loads(path.read_text("utf-8"))["cells"]
    return "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")


@pytest.mark.gl
@pytest.mark.parametrize(
    "page", [p for p in PAGES if EXAMPLE.search(p.read_text("utf-8"))], ids=name
)
def test_the_examples_run(page):
    text, namespace = page.read_text("utf-8"), {"__name__": "example"}
    try:
        for example in EXAMPLE.finditer(text):
            lines_before = "\n" * text.count("\n", 0, example.start(1))
            exec(compile(lines_before + example[1], page, "exec"), namespace)
    finally:
        ipywidgets.Widget.close_all()


@pytest.mark.parametrize("page", PAGES + NOTEBOOKS, ids=name)
def test_links_lead_to_files_and_headings(page):
    for target, anchor in LINK.findall(prose(page)):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(file), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_page_of_limits_states_each_one():
    stated = re.findall(r"\| ([\d,]+) \|.*\| `(\w+)` \|$", prose(ROOT / "docs/limits.md"), re.M)
    assert {constant: int(number.replace(",", "")) for number, constant in stated} == {
        constant: value for constant, value in vars(limits).items() if constant.isupper()
    }


@pytest.mark.parametrize("path", NOTEBOOKS, ids=name)
def test_a_notebook_is_a_whole_lesson_with_small_saved_outputs(path):
    text = path.read_text("utf-8")
    cells = [cell for cell in json.loads(text)["cells"] if cell["cell_type"] == "code"]
    tags = {tag for cell in cells for tag in cell["metadata"].get("tags", ())}
    assert {"feedback", "exercise", "solution"} <= tags
    assert [cell["execution_count"] for cell in cells] == list(range(1, len(cells) + 1))
    checks = [line for c in cells for line in c["source"] if line.lstrip().startswith("assert ")]
    assert not checks, "checks belong in tests/course"
    assert "](../" not in prose(path), "a server of this folder cannot follow a link out of it"
    assert '"image/png"' in text
    assert "jupyter.widget" not in text, "save it with `python -m scripts.save_notebooks`"
    assert len(text) < 300_000
