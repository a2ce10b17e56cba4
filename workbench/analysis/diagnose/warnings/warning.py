"""One item of `Diagnosis.warnings`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from workbench.analysis import report
from workbench.analysis.report import Block, Code, Headline
from workbench.core.graph import Node
from workbench.core.registry import title_of

Kind = Literal["zero gradient", "vanishing", "exploding", "overflow", "underflow", "promotion"]

_MOST_NAMES = 4
_TITLES: dict[Kind, str] = {
    "zero gradient": "Zero gradient",
    "vanishing": "Vanishing gradient",
    "exploding": "Exploding gradient",
    "overflow": "Overflow",
    "underflow": "Underflow",
    "promotion": "Promotion to float64",
}


@dataclass(frozen=True, repr=False)
class NumericalWarning:
    """Something finite that is probably wrong, and the op where it happens.

    >>> (warning,) = wb.diagnose("2 round(x)", 0.3).warnings
    >>> warning.kind, warning.kernel
    ('zero gradient', 'Round')
    """

    kind: Kind
    node: Node
    explanation: str

    @property
    def kernel(self) -> str:
        composite = self.node.origin.composite
        return self.node.op if composite is None else composite.name

    @property
    def source(self) -> str | None:
        """The line of Python or span of the formula, and where it is."""
        source = self.node.origin.source
        return None if source is None else str(source)

    def blocks(self) -> Iterator[Block]:
        yield Headline(
            f"{_TITLES[self.kind]} at {op_name(self.node)}{', in' if self.source else '.'}"
        )
        if self.source:
            yield Code(self.source)
        yield self.explanation

    def __repr__(self) -> str:
        return report.as_text(self.blocks())


def op_name(node: Node) -> str:
    """The op as the user called it: ArgMax, and not the comparison inside it."""
    composite = node.origin.composite
    return title_of(node.op) if composite is None else composite.title


def input_names(inputs: Sequence[Node]) -> str:
    names = [x.attrs["name"] for x in inputs]
    if len(names) > _MOST_NAMES:
        names[_MOST_NAMES - 1 :] = [f"{len(names) - _MOST_NAMES + 1:,} more"]
    return report.listed(names)
