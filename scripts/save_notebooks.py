"""Run the notebooks and save their outputs: `python -m scripts.save_notebooks [FILE...]`.

A widget is saved as its picture alone, so the files read well where no kernel runs.
"""

from __future__ import annotations

import base64
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from scripts.pictures import with_palette

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
_METADATA = {
    "kernelspec": {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


def executed(notebook: nbformat.NotebookNode) -> nbformat.NotebookNode:
    """The notebook with fresh outputs, and nothing that belongs to one run or one machine."""
    NotebookClient(
        notebook, kernel_name="python3", record_timing=False, coalesce_streams=True
    ).execute()
    notebook.metadata = nbformat.from_dict(_METADATA)
    for cell in notebook.cells:
        for output in cell.get("outputs", ()):
            data = output.get("data", {})
            if data.pop(WIDGET_VIEW, None) and "image/png" in data:
                small = with_palette(base64.b64decode(data["image/png"]))
                data["image/png"] = base64.b64encode(small).decode()
    return notebook


def main(files: list[Path]) -> None:
    for file in files or sorted(NOTEBOOKS.glob("*.ipynb")):
        nbformat.write(executed(nbformat.read(file, as_version=4)), file)
        print(f"{file.name}: {file.stat().st_size // 1000} kB")


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]])
