"""Putting measured rows in the tables of docs/performance.md."""

from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"


def update(row: str) -> None:
    """Replace the page's row that has the same first two cells, if it has one."""
    cells = [cell for cell in map(str.strip, row.split("|")) if cell]
    start, new = f"| {cells[0]} | {cells[1]} |", f"| {' | '.join(cells)} |\n"
    lines = PAGE.read_text("utf-8").splitlines(keepends=True)
    PAGE.write_text("".join(new if line.startswith(start) else line for line in lines), "utf-8")
