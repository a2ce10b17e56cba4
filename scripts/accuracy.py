"""Measure every elementwise function and its derivatives, and write the tables in docs/accuracy.md.

    python -m scripts.accuracy                    the table of samples, in about a minute
    python -m scripts.accuracy --sweep            exp, log, sin and tanh on every float32
    python -m scripts.accuracy --sweep sin erf    or the functions that you name

It exits with status 1 if `cpu`, either stage or `llvm` is outside a bound.
"""

import argparse
import math
import platform
import sys
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np

from scripts import accuracy_cases as cases
from workbench.analysis.sweep.run import sweep_backends
from workbench.backend.glsl.runtime import context
from workbench.core import devices

PAGE = Path(__file__).parents[1] / "docs" / "accuracy.md"
HELD = ("cpu", "glsl-compute", "glsl-fragment", "llvm")
POINTS = 2**20
SWEPT = ("exp", "log", "sin", "tanh")


def figure(ulp: float) -> str:
    """Rounded up, so that the figure is a bound."""
    if math.isinf(ulp):
        return "∞"
    if ulp < 100:
        return f"{math.ceil(ulp * 10) / 10:g}"
    unit = 10 ** (math.floor(math.log10(ulp)) - 1)
    return f"{math.ceil(ulp / unit) * unit:{',' if ulp < 1e5 else '.1e'}}"


def table_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def table_head(labels: Sequence[str], backends: Sequence[str]) -> list[str]:
    return [
        table_row([*labels, *(f"`{backend}`" for backend in backends)]),
        table_row([*["---"] * len(labels), *["---:"] * len(backends)]),
    ]


def machine() -> str:
    info = context.current().info
    simd = np.show_config(mode="dicts")["SIMD Extensions"].get("found") or ["no SIMD extension"]
    return (
        f"Measured on {platform.system()} {platform.machine()} with NumPy {np.__version__} "
        f"({simd[-1]}); {info['GL_RENDERER']}, OpenGL {info['GL_VERSION']}; "
        f"and llvmlite {version('llvmlite')}."
    )


def _markers(section: str) -> tuple[str, str]:
    return f"<!-- {section}: written by scripts/accuracy.py -->\n", f"<!-- end of {section} -->"


def read_section(page: Path, section: str) -> list[str]:
    start, end = _markers(section)
    return page.read_text("utf-8").partition(start)[2].partition(end)[0].splitlines()


def write_section(page: Path, section: str, lines: Sequence[str]) -> None:
    start, end = _markers(section)
    before, _, rest = page.read_text("utf-8").partition(start)
    after = rest[rest.index(end) :]
    page.write_text(before + start + "\n".join(["", *lines, "", after]), "utf-8")


def _errors_cell(case: cases.Case, errors: Sequence[cases.Worst]) -> str:
    """The value's error and then each derivative's, with † where a region is left out."""
    return "; ".join(
        figure(error.ulp) + ("†" if index in case.cancels else "")
        for index, error in enumerate(errors)
    )


def sample(page: Path, chosen: Sequence[cases.Case], points: int = POINTS) -> list[str]:
    """Write the tables of samples, and return the bounds that were broken."""
    backends = [name for name in (*HELD, "glsl-native") if name in devices.backends()]
    relative = table_head(["function"], backends)
    absolute = table_head(["function", "", "where"], backends)
    arguments = {arity: cases.inputs(arity, points) for arity in (1, 2)}
    broken = []
    for case in chosen:
        args = arguments[case.arity]
        answers = cases.expected(case, args)
        found = {
            b: cases.worst(case, args, cases.evaluate(case, args, b), answers) for b in backends
        }
        for backend in found.keys() & HELD:
            broken += [f"{backend}: {text}" for text in cases.violations(case, found[backend])]
        name = f"`{case.name}`"
        relative.append(table_row([name, *(_errors_cell(case, found[b]) for b in backends)]))
        derivatives = ["derivative"] if case.arity == 1 else ["derivative in a", "derivative in b"]
        for index, label in enumerate(["value", *derivatives]):
            if region := case.cancels.get(index):
                sizes = (f"{found[b][index].absolute:.1e}".replace("inf", "∞") for b in backends)
                absolute.append(table_row([name, label, region.words, *sizes]))
    write_section(page, "samples", [f"{points:,} points a row. {machine()}", "", *relative])
    write_section(page, "cancellations", absolute)
    return broken


def sweep(page: Path, case: cases.Case, lo: float = -math.inf, hi: float = math.inf) -> list[str]:
    """Add or replace one function's row, and return the bounds that were broken."""
    found = sweep_backends(case.function, lo, hi, HELD)
    cells = [
        f"{math.ceil(each.max_ulp * 100) / 100:.2f}" if each.max_ulp < 100 else figure(each.max_ulp)
        for each in found
    ]
    flushed = " / ".join(f"{each.flushed:,}" for each in found)
    name = f"`{case.name}`"
    rows = {
        line.split(" | ")[0]: line for line in read_section(page, "sweeps") if line[:3] == "| `"
    }
    rows[f"| {name}"] = table_row([name, f"{found[0].count:,}", flushed, *cells])
    head = table_head(["function", "floats", "subnormals flushed"], HELD)
    write_section(page, "sweeps", [machine(), "", *head, *sorted(rows.values())])
    print(case.name, *found, sep="\n")
    return [f"{case.name}: {each}" for each in found if each.max_ulp > case.value_ulp]


def main() -> int:
    unary = {case.name: case for case in cases.CASES if case.arity == 1 and not case.cancels}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--sweep", nargs="*", metavar="FUNCTION")
    names = parser.parse_args().sweep
    if unknown := set(names or ()) - unary.keys():
        parser.error(f"cannot sweep {', '.join(unknown)}; choose from {', '.join(unary)}")
    if names is None:
        broken = sample(PAGE, cases.CASES)
    else:
        broken = [text for name in names or SWEPT for text in sweep(PAGE, unary[name])]
    for text in broken:
        print(text, file=sys.stderr)
    return int(bool(broken))


if __name__ == "__main__":
    sys.exit(main())
