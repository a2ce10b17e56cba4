"""Taking out of a scan the costly work that does not depend on its carry.

Inside the loop it would use one lane of each vector; outside, it runs on many steps at once. The
backward scan of a gradient is mostly such work, since it repeats the forward step on saved rows.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from workbench.backend.glsl.snippets import Snippet
from workbench.backend.llvm.codegen.sources import is_costly
from workbench.core import hooks
from workbench.core.control import scan_parts
from workbench.core.graph import INPUT, Graph, Node, ancestors, descendants
from workbench.core.interpreter import rebuild
from workbench.core.registry import kernel_func

_FEWEST_STEPS = 256
_LARGEST_ROW = 4  # a larger one fills a vector as it is
_MOST_ELEMENTS = 1 << 24


class Hoisted(NamedTuple):
    ahead: Graph  # from the scan's consts and xs to more xs
    results: list[Node]  # of a scan that takes those after its own inputs


def _is_worth_moving(node: Node) -> bool:
    if node.is_leaf or not 0 < math.prod(node.shape) <= _LARGEST_ROW:
        return False
    kernel = kernel_func(node.op, "glsl")
    return isinstance(kernel, Snippet) and is_costly(kernel.op_snippet)


def _keeps_its_bits(node: Node) -> bool:
    """Whether it gives the same on all rows at once, and takes little memory there."""
    plain = node.is_leaf or node.config.elementwise or "movement" in node.config.traits
    return plain and (node.is_leaf or math.prod(node.shape) <= _LARGEST_ROW**2)


def hoisted(results: Sequence[Node]) -> Hoisted | None:
    """For the wanted results of one call; None if it is no scan, or has no such work."""
    attrs = results[0].attrs
    if results[0].op != "Scan" or attrs["length"] < _FEWEST_STEPS:
        return None
    body, length = hooks.simplify(attrs["body"]), attrs["length"]
    consts, carry, xs = scan_parts(body.inputs, attrs)
    staying = [*carry, *(node for node in body.nodes if not _keeps_its_bits(node))]
    movable = descendants(body.nodes, xs) - descendants(body.nodes, staying)
    costly = set(filter(_is_worth_moving, movable))
    read = {*body.outputs, *(x for node in ancestors(body.outputs, costly) for x in node.inputs)}
    moved = [node for node in body.nodes if node in costly and node in read]
    if not moved or length * sum(math.prod(node.shape) for node in moved) > _MOST_ELEMENTS:
        return None
    one_row = Graph([*consts, *xs], moved, device=body.device)
    ahead = hooks.on_rows(one_row, [x in xs for x in one_row.inputs], length)
    rows = {node: Node(INPUT, (), {"name": "row"}, node.shape, node.dtype) for node in moved}
    rest, _ = rebuild(body, lambda node, inputs: rows.get(node) or node.replace(inputs=inputs))
    step = Graph([*rest.inputs, *rows.values()], rest.outputs, device=body.device)
    inputs = (*results[0].inputs, *ahead.outputs)
    scans = [y.replace(inputs=inputs, attrs={**y.attrs, "body": step}) for y in results]
    return Hoisted(hooks.simplify(ahead), scans)
