"""Runs a notebook of the course in this process, as a student would."""

import ast
import io
import linecache
from contextlib import redirect_stdout
from pathlib import Path
from typing import NamedTuple

import nbformat

import workbench as wb
from workbench.widgets.base import StateWidget

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"


class Output(NamedTuple):
    printed: str
    shown: object  # the value of the cell's last line, or what it displayed last


class Lesson:
    """A notebook after Run All. Its variables are attributes."""

    def __init__(self, number):
        (path,) = NOTEBOOKS.glob(f"{number:02}_*.ipynb")
        self._cells = [c for c in nbformat.read(path, 4).cells if c.cell_type == "code"]
        self._displayed = []
        self._names = {"__name__": "lesson", "display": self._displayed.append}
        self._outputs = [self._run(cell.source) for cell in self._cells]

    def __getattr__(self, name):
        return self._names[name]

    def _run(self, code):
        # Reports quote the line at fault.
        file = f"cell{abs(hash(code))}"
        linecache.cache[file] = (len(code), None, code.splitlines(keepends=True), file)
        module = ast.parse(code)
        last = module.body.pop() if isinstance(module.body[-1], ast.Expr) else None
        self._displayed[:] = [None]
        with redirect_stdout(io.StringIO()) as printed:
            exec(compile(module, file, "exec"), self._names)
            value = last and eval(compile(ast.Expression(last.value), file, "eval"), self._names)
        shown = self._displayed[-1] if value is None else value
        if isinstance(shown, StateWidget):
            assert shown.error == "", code
        return Output(printed.getvalue(), shown)

    def _index(self, text):
        """Of the first cell that has this tag, or else this in its code."""
        tagged = [text in cell.metadata.get("tags", ()) for cell in self._cells]
        return (tagged if any(tagged) else [text in c.source for c in self._cells]).index(True)

    def printed(self, text):
        return self._outputs[self._index(text)].printed

    def shown(self, text):
        return self._outputs[self._index(text)].shown

    def answer(self, cell, old, new):
        """What the exercise or the solution prints after this edit."""
        code = self._cells[self._index(cell)].source
        assert old in code
        return self._run(code.replace(old, new)).printed

    def check_exercise(self, *wrong_answers):
        """Each wrong answer is an edit of the solution, and words that its feedback must have."""
        assert "Not yet: " in self.printed("exercise") and "Right" not in self.printed("exercise")
        assert "Right: " in self.printed("solution") and "Not yet" not in self.printed("solution")
        for old, new, words in wrong_answers:
            said = self.answer("solution", old, new)
            assert "Not yet: " in said and words in said and "Right" not in said, said

    def check_cells_run_again(self):
        """With every bench changed, and last cell first, each cell prints what it did before."""
        for _, shown in self._outputs:
            if isinstance(shown, wb.Workbench):
                shown.tab, shown.formula = "Plot", "(cos(t), k sin(2t))"
        for cell, before in reversed(list(zip(self._cells, self._outputs, strict=True))):
            again = self._run(cell.source)
            if "w.function" not in cell.source:  # that one is meant to follow the bench
                assert again.printed == before.printed, cell.source
