"""A report's blocks as HTML. Styles are inline, since notebooks strip style sheets from output."""

from base64 import b64encode
from collections.abc import Iterable
from html import escape
from typing import Any

from workbench.analysis.report import Block, Code, Column, Headline, Note, Table

_ALARM = "color: var(--jp-error-color1, #c62828);"
_MUTED = "color: var(--jp-content-font-color2, #616161);"
_CODE = "font-family: var(--jp-code-font-family, monospace);"
_CELL = "padding: 2px 10px; border-bottom: 1px solid var(--jp-border-color2, #e0e0e0);"


def html(blocks: Iterable[Block], after: str = "") -> str:
    # The classes keep MathJax from reading a user's dollar signs as mathematics.
    return (
        '<div class="wb-report tex2jax_ignore mathjax_ignore" '
        'style="color: var(--jp-content-font-color1, inherit); line-height: 1.5;">'
        f"{''.join(map(_block, blocks))}{after}</div>"
    )


def image(png: bytes, description: str) -> str:
    return (
        f'<img alt="{escape(description)}" src="data:image/png;base64,{b64encode(png).decode()}" '
        'style="max-width: 100%; margin-top: 8px;">'
    )


def _text(text: str) -> str:
    return escape(text).replace("$", "<span>$</span>")


def _block(block: Block) -> str:
    if isinstance(block, Table):
        return _table(block)
    if isinstance(block, Headline):
        style = "font-weight: 600; margin: 10px 0 4px;" + (_ALARM if block.alarming else "")
    elif isinstance(block, Code):
        style = f"{_CODE} margin: 4px 0; padding: 4px 10px; white-space: pre-wrap;"
        style += " background: var(--jp-layout-color2, #eeeeee); overflow-wrap: anywhere;"
    else:
        style = "margin: 4px 0; white-space: pre-wrap;" + (
            _MUTED if isinstance(block, Note) else ""
        )
    return f'<div style="{style}">{_text(block if isinstance(block, str) else block.text)}</div>'


def _cell(column: Column, row: dict[str, Any] | None = None) -> str:
    style = f"{_CELL} text-align: {'right' if column.kind == 'number' else 'left'};"
    if row is None:
        return f'<th scope="col" style="{style}">{_text(column.heading)}</th>'
    style += _CODE if column.kind == "code" else " white-space: nowrap;"
    if column.key in row.get("alarming", ()):
        style += f"{_ALARM} font-weight: 600;"
    return f'<td style="{style}">{_text(row[column.key])}</td>'


def _table(table: Table) -> str:
    def line(row: dict[str, Any] | None) -> str:
        return f"<tr>{''.join(_cell(column, row) for column in table.columns)}</tr>"

    return (
        '<div style="overflow-x: auto;"><table style="border-collapse: collapse; margin: 4px 0; '
        'table-layout: auto; font-variant-numeric: tabular-nums;">'
        f"<thead>{line(None)}</thead><tbody>{''.join(map(line, table.rows))}</tbody></table></div>"
    )
