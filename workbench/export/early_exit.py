"""The `break` of a loop of fixed length, which a graph has only as a flag that masks each step."""

from workbench.core.dtypes import BOOL
from workbench.core.graph import Graph, Node, ancestors
from workbench.core.interpreter import interpret

_Known = Node | bool  # a truth value, or else the earliest node that is known to be equal


def running_flags(step: Graph) -> list[int]:
    """The places in a loop's state where false means that no output changes from then on."""
    return [n for n, x in enumerate(step.inputs) if x.dtype == BOOL and _is_still(step, x)]


def true_inputs(test: Graph) -> list[int]:
    """The places in a loop's state that are true whenever it passes its test."""
    terms = ancestors(test.outputs, inputs=lambda x: x.inputs if x.op == "LogicalAnd" else ())
    return [n for n, x in enumerate(test.inputs) if x in terms]


def _is_still(step: Graph, flag: Node) -> bool:
    given: dict[Node, _Known] = {x: False if x is flag else x for x in step.inputs}
    known = interpret(step.nodes, _folded, dict(given))
    return all(
        known[new] is given[old] for old, new in zip(step.inputs, step.outputs, strict=False)
    )


def _folded(node: Node, operands: list[_Known]) -> _Known:
    match node.op, operands:
        case "Select", [bool(truth), chosen, other]:
            return chosen if truth else other
        case "LogicalNot", [bool(truth)]:
            return not truth
        case "LogicalAnd" | "BitwiseAnd", [a, b] if a is False or b is False:
            return False
        case "LogicalOr" | "BitwiseOr", [a, b] if a is True or b is True:
            return True
    return node
