"""The blocks that reports are made of, their layout as text, and the phrases that they share."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from workbench.core.dtypes import is_float
from workbench.core.graph import Node
from workbench.core.registry import title_of


class Column(NamedTuple):
    key: str
    heading: str
    kind: Literal["text", "number", "code"] = "text"
    help: str = ""


class Table(NamedTuple):
    """A row holds a text under each column's key, and under "alarming" the keys to stress.

    It may hold more, such as a node or a formula, for a widget to show or to link to.
    """

    columns: Sequence[Column]
    rows: Sequence[dict[str, Any]]


class Headline(NamedTuple):
    text: str
    alarming: bool = False


class Code(NamedTuple):
    text: str


class Note(NamedTuple):
    text: str


Block = str | Table | Headline | Code | Note


def as_text(blocks: Iterable[Block]) -> str:
    lines: list[str] = []
    for block in blocks:
        if isinstance(block, Table):
            lines += _table_lines(block)
        elif isinstance(block, Headline):
            lines += ["", block.text] if lines else [block.text]
        elif isinstance(block, Code):
            lines.append(f"    {block.text}")
        else:
            lines.append(f"Note: {block.text}" if isinstance(block, Note) else block)
    return "\n".join(lines)


def _table_lines(table: Table) -> list[str]:
    columns = []
    for key, heading, kind, _ in table.columns:
        cells = [heading, *(row[key] for row in table.rows)]
        pad, width = str.rjust if kind == "number" else str.ljust, max(map(len, cells))
        columns.append([pad(cell, width) for cell in cells])
    return ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]


def number(value: Any) -> str:
    """The shortest text that tells a float32 from its neighbours."""
    value = np.asarray(value)[()]
    if not is_float(value.dtype):
        return str(value)
    if np.isnan(value):
        return "NaN"
    if value.dtype == np.float32 and abs(value) >= 1e6:  # NumPy before 2.3 writes up to 16 digits
        return np.format_float_scientific(value, trim="-")
    with np.errstate(all="ignore"):
        text = str(value) if value.dtype.itemsize < 8 else f"{value:.9g}"
    return text.removesuffix(".0")


def ulps(error: float) -> str:
    if math.isinf(error):
        return "NaN or inf"
    return f"{error:.1f}" if error < 100 else f"{error:,.0f}" if error < 1e6 else f"{error:.1e}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def forward_node(node: Node) -> Node:
    """The node itself, or for a backward node of any order, the one that the user wrote."""
    while node.origin.forward is not None:
        node = node.origin.forward
    return node


def label(node: Node) -> str:
    if node.origin.forward is None:
        return node.label
    derivative = "tangent" if node.origin.tangent else "gradient"
    return f"{title_of(node.op)} in the {derivative} of {forward_node(node).label}"


def source_clause(node: Node) -> str:
    """Such as ", in log(x) (model.py, line 3)"."""
    source = node.origin.source
    return f", in {source.code} ({source.place})" if source else ""


def iteration_words(node: Node) -> str:
    """Which step of its loops a node belongs to, such as "at iteration 3 of iteration 7,000"."""
    steps = [f"iteration {step:,}" for step in reversed(node.origin.iterations)]
    return f"at {' of '.join(steps)}" if steps else ""
