"""Any graph as Python that runs on tensors, with `wb` and `np` in scope."""

import functools
import itertools
import keyword
import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np

from workbench.core import tree
from workbench.core.control import scan_parts
from workbench.core.dtypes import FLOAT32, finfo, is_bfloat16, is_complex, is_inexact
from workbench.core.graph import CONSTANT, Graph, Node, ancestors
from workbench.core.origin import Composite
from workbench.core.results import RESULT, call_attrs
from workbench.core.tensor import Tensor
from workbench.core.tracing import node_of
from workbench.importers.framework import ImportedFunction, NativeCall

# The binary operators that a tensor overloads, loosest first, which leaves out `and` and `or`.
_BINARY = ("== != < <= > >=", "|", "^", "&", "<< >>", "+ -", "* / // % @")
_COMPARISON, _UNARY, _POWER, _ATOM = 0, 7, 8, 9
_PRECEDENCE = {s: n for n, row in enumerate(_BINARY) for s in row.split()} | {"**": _POWER}
_LONGEST_PART = 60  # characters; in a def, a longer part gets a statement


_imported: ContextVar[ImportedFunction | None] = ContextVar("imported", default=None)


@contextmanager
def written_for(imported: ImportedFunction | None) -> Iterator[None]:
    """Inside a `with` block, write in the library that this function came from."""
    token = _imported.set(imported)
    try:
        yield
    finally:
        _imported.reset(token)


def _native_call(node: Node) -> NativeCall | None:
    imported = _imported.get()
    return None if imported is None else imported.framework.spell(node)


def _held_code(name: str) -> str | None:
    """Python for a weight of an imported model."""
    with suppress(KeyError):
        return imported.held(name)[0] if (imported := _imported.get()) else None
    return None


class _Source(NamedTuple):
    text: str
    level: int = _ATOM

    def at_least(self, level: int) -> str:
        return self.text if self.level >= level else f"({self.text})"


def expression(
    graph: Graph, node: Node, names: Mapping[Node, str] | None = None, longest: int = 500
) -> str | None:
    """One node as an expression, or None if there is none of at most `longest` characters.

    `names` shows a name in place of a node and all that it is made of. A part that is used twice
    is written twice. A part of a function that has a custom rule is written as it stands there.
    """
    shown = {x: _Source(name) for x, name in {**input_names(graph), **(names or {})}.items()}
    arguments = rule_arguments(graph, node)
    for part in ancestors([node], shown, operands):
        if _is_unwritable(part) or _is_only_ours(part):
            return None
        if any(math.prod(x.shape) > longest for x in _arrays(part)):
            return None
        shown[part] = shown[part.inputs[0]] if part in arguments else _source(part, shown)
        if len(shown[part].text) > longest:
            return None
    return shown[node].text


def definition(graph: Graph, name: str = "f", inputs: Mapping[Node, str] | None = None) -> str:
    """The graph as a def of one tensor for each input. Several outputs come as a tuple.

    It gives the graph's values. No gradient passes through a call that has a custom rule.
    """
    inputs = inputs or input_names(graph)
    parts, ends = _named_parts(graph, inputs)
    head = f"def {name}({', '.join(inputs[x] for x in graph.inputs)}):"
    lines = [f"{part} = {text}" for part, text in parts.items()]
    return "\n    ".join([head, *lines, f"return {', '.join(ends)}"])


def results(graph: Graph) -> str | None:
    """The graph's outputs as one expression, however long, or None if none has their values and
    gradients. Several come as a tuple."""
    if any(map(_is_unwritable, graph.nodes)) or _has_only_ours(graph):
        return None
    plain = [expression(graph, y) for y in graph.outputs if y.op != CONSTANT]
    if len(plain) == len(graph.outputs) and all(plain):
        return ", ".join(filter(None, plain))
    parts, ends = _named_parts(graph, input_names(graph))
    last = ends[0] if len(ends) == 1 else f"({', '.join(ends)})"
    steps = [f"{part} := {text}" for part, text in parts.items()]
    return "(\n    " + ",\n    ".join([*steps, last]) + ",\n)[-1]" if steps else last


def _is_unwritable(node: Node) -> bool:
    """A custom rule is the user's Python, and a while_loop's gradient has no public call."""
    if node.op == "CustomGradient" or (node.op == "Cond" and len(node.attrs["branches"]) != 2):
        return True
    return any(_is_unwritable(x) for graph in node.graphs.values() for x in graph.nodes)


def _is_only_ours(node: Node) -> bool:
    """Whether the text is for another library, which has no call or operator for this node."""
    imported = _imported.get()
    if imported is None or _native_call(node) or node.op == "Unmask" or _subscript(node):
        return False
    if node.holds_graphs:
        return not imported.framework.namesakes or any(map(_has_only_ours, node.graphs.values()))
    symbol = node.config.symbol if node.inputs else None
    return not symbol or keyword.iskeyword(symbol) or all(x.op == CONSTANT for x in node.inputs)


def _has_only_ours(graph: Graph) -> bool:
    return any(map(_is_only_ours, ancestors(graph.outputs, graph.inputs, operands)))


def rule_arguments(graph: Graph, node: Node) -> set[Node]:
    """If the node is in a function that has a custom rule: the StopGradient ops through which
    that function gets its arguments."""
    found = set()
    for call in (x for x in graph.nodes if x.op == "CustomGradient"):
        returned, given = call.inputs[: call.attrs["count"]], call.inputs[call.attrs["count"] :]
        if node in (inside := ancestors(returned, given)):
            found |= {x for x in inside if x.op == "StopGradient" and x.inputs[0] in given}
    return found


def _named_parts(graph: Graph, inputs: Mapping[Node, str]) -> tuple[dict[str, str], list[str]]:
    """The parts that are long or used twice, each under a new name, and then the outputs."""
    shown = {x: _Source(text) for x, text in inputs.items()}
    nodes = ancestors(graph.outputs, shown, operands)
    uses = Counter([*graph.outputs, *(x for node in nodes for x in operands(node))])
    fresh = (f"t{n}" for n in itertools.count() if f"t{n}" not in inputs.values())
    parts = {}
    for node in nodes:
        shown[node] = source = _source(node, shown)
        is_long = len(source.text) > _LONGEST_PART and node not in graph.outputs
        if node.literal is None and (uses[node] > 1 or is_long):
            shown[node] = _Source(next(fresh))
            parts[shown[node].text] = source.text
    return parts, [_tensor(y, shown) for y in graph.outputs]


def input_names(graph: Graph, reserved: Collection[str] = ()) -> dict[Node, str]:
    """Each input's own name where Python can use it, and otherwise `x0`, `x1` and so on."""
    own = [str(x.attrs["name"]) for x in graph.inputs]
    taken = {"wb", "np", "complex", "map", "slice", *reserved}
    fresh = (f"x{n}" for n in itertools.count() if f"x{n}" not in own)

    def usable(name: str) -> bool:
        is_plain = name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
        return is_plain and name not in taken and own.count(name) == 1

    def shown(name: str) -> str:
        held = _held_code(name) if own.count(name) == 1 else None
        return held or (name if usable(name) else next(fresh))

    return dict(zip(graph.inputs, map(shown, own), strict=True))


def value(given: Any, variable: Callable[[Node], str] = repr) -> str:
    """An array, number, dtype or nest of them, to the last bit. Anything else is its `repr`."""
    inner = functools.partial(value, variable=variable)
    if (node := _as_node(given)) is not None:
        return variable(node)
    if isinstance(given, NativeCall):
        options = [f"{name}={inner(option)}" for name, option in given.options.items()]
        item = "" if given.item is None else f"[{given.item}]"
        return f"{given.name}({', '.join([*map(inner, given.args), *options])}){item}"
    if isinstance(given, Tensor | np.ndarray | np.generic):
        array = np.asarray(given)
        if array.size == 0:
            return f"np.zeros({array.shape}, {value(array.dtype)})"
        if is_bfloat16(array.dtype):
            return f"np.array({elements(array)}, wb.bfloat16)"
        return f"{value(array.dtype)}({elements(array)})"
    if isinstance(given, np.dtype):
        return "wb.bfloat16" if is_bfloat16(given) else f"np.{given.name}"
    if isinstance(given, list):
        return f"[{', '.join(map(inner, given))}]"
    if isinstance(given, tuple):
        return f"({inner(given[0])},)" if len(given) == 1 else f"({', '.join(map(inner, given))})"
    return elements(given) if isinstance(given, float | complex) else repr(given)


def elements(given: Any) -> str:
    """A number, or an array's numbers as nested lists, with no dtype."""
    array = np.asarray(given)
    if array.ndim:
        return f"[{', '.join(map(elements, array))}]"
    if is_complex(array.dtype):
        return f"complex({elements(array.real)}, {elements(array.imag)})"
    module = imported.framework.numbers if (imported := _imported.get()) else "np"
    if np.isinf(array):
        return f"{module}.inf" if array > 0 else f"-{module}.inf"
    return f"{module}.nan" if np.isnan(array) else str(array[()])


def _as_node(given: Any) -> Node | None:
    return given if isinstance(given, Node) else node_of(given)


def _composite(node: Node) -> tuple[Composite, list[Node]] | None:
    """The public call whose result the node is, and the nodes among its arguments."""
    call = node.origin.composite
    if call is None or call.output is not node or node.origin.forward or _imported.get():
        return None
    # One that stands in for a NumPy function has a signature of its own.
    if not (call.public_name or "").startswith("wb."):
        return None
    nodes = []
    for argument in tree.flatten([list(call.inputs), call.options])[0]:
        if (operand := _as_node(argument)) is not None:
            nodes.append(operand)
        elif isinstance(argument, Tensor):
            if argument.traced_by is not None:
                return None
        elif not isinstance(argument, int | float | str | np.dtype | np.ndarray | None):
            return None
    return None if node in nodes else (call, nodes)


def operands(node: Node) -> Sequence[Node]:
    """The nodes that its text is made of: a composite's arguments, or else the inputs."""
    if native := _native_call(node):
        return native.operands
    if composite := _composite(node):
        return composite[1]
    if part := _complex_part(node):
        return [part[1]]
    return subscript[0].inputs if (subscript := _subscript(node)) else node.inputs


def _complex_part(node: Node) -> tuple[str, Node] | None:
    """If the node is `abs`, `imag` or `real` of complex numbers: that function, and the numbers."""
    if node.op != "Cast" or not is_complex((z := node.inputs[0]).dtype):
        return None
    if node.dtype != finfo(z.dtype).dtype:
        return None
    # Those two ops give complex results, which their functions cast.
    return (f"{z.config.public_name}", z.inputs[0]) if z.op in ("Abs", "Imag") else ("wb.real", z)


def _subscript(node: Node) -> tuple[Node, str] | None:
    """If the node is a slice, perhaps without some axes of length 1: that slice, and its index."""
    part = node.inputs[0] if node.op == "Reshape" else node
    if part.op != "Slice" or part.inputs[0].op == CONSTANT or 0 in part.shape:
        return None
    left, items = list(node.shape), []
    axes = part.attrs["starts"], part.attrs["steps"], part.shape, part.inputs[0].shape
    for start, step, count, size in zip(*axes, strict=True):
        stop = start + step * count
        if left[:1] == [count] and step:
            ends = ["" if (start, step) == (0, 1) else start, stop if 0 <= stop < size else ""]
            items.append(":".join(map(str, ends if step == 1 else [*ends, step])))
            del left[0]
        elif count == 1:
            items.append(str(start))
        else:
            return None
    return None if left or not items else (part, ", ".join(items))


def _arrays(node: Node) -> list[Any]:
    """The arrays whose elements the node's text would list."""
    if composite := _composite(node):
        arguments = tree.flatten([list(composite[0].inputs), composite[0].options])[0]
        return [x for x in arguments if isinstance(x, Tensor | np.ndarray) and not _as_node(x)]
    return [node] if node.op == CONSTANT else []


def _source(node: Node, shown: Mapping[Node, _Source]) -> _Source:
    if native := _native_call(node):
        return _Source(value(native, lambda x: shown[x].text))
    if node.op == "Unmask":
        return shown[node.inputs[0]]
    if node.op == CONSTANT:
        return _Source(value(node.attrs["value"].numpy()))
    if composite := _composite(node):
        call = composite[0]
        spell = functools.partial(value, variable=lambda x: shown[x].text)
        options = [f"{name}={spell(option)}" for name, option in call.options.items()]
        return _Source(f"{call.public_name}({', '.join([*map(spell, call.inputs), *options])})")
    if call_on := _complex_part(node):
        return _Source(f"{call_on[0]}({shown[call_on[1]].text})")
    if subscript := _subscript(node):
        part, index = subscript
        return _Source(f"{shown[part.inputs[0]].at_least(_ATOM)}[{index}]")
    if node.op == "CustomGradient":  # the rule is the user's Python, which a graph does not hold
        return shown[node.inputs[node.attrs[RESULT]]]
    if node.holds_graphs:
        return _Source(_held_call(node, [shown[x].text for x in node.inputs]))
    op = node.config
    # Beside a tensor of its dtype, a Python number takes that dtype.
    dtypes = {x.dtype for x in node.inputs if x.op != CONSTANT and op.elementwise}
    given = [
        _number(x.literal) if x.literal is not None and x.dtype in dtypes else shown[x]
        for x in node.inputs
    ]
    if op.elementwise and all(x.literal is not None and x.dtype == FLOAT32 for x in node.inputs):
        given = [_Source(elements(x.literal)) for x in node.inputs]  # float32 is the default
    # An operator between constants alone would be NumPy's.
    if op.symbol and any(x.op != CONSTANT for x in node.inputs):
        if len(given) == 1 and not keyword.iskeyword(op.symbol):
            return _Source(op.symbol + given[0].at_least(_POWER), _UNARY)
        if (level := _PRECEDENCE.get(op.symbol)) is not None:
            left = given[0].at_least(level + 1 if level in (_COMPARISON, _POWER) else level)
            right = given[1].at_least(_UNARY if level == _POWER else level + 1)
            return _Source(f"{left} {op.symbol} {right}", level)
    arguments = [operand.text for operand in given]
    attrs = [f"{name}={value(option)}" for name, option in node.attrs.items()]
    if not _has_public_call(node):
        return _Source(f"wb.apply({', '.join([repr(op.name), *arguments, *attrs])})")
    if op.variadic:
        arguments = [f"[{', '.join(arguments)}]"]
    if op.elementwise:  # astype takes its dtype by position
        attrs = [value(option) for option in node.attrs.values()]
    elif op.family == "reduction":
        attrs = _reduction_options(node)
    elif node.result is not None:
        attrs = [f"{name}={value(option)}" for name, option in call_attrs(node.attrs).items()]
    chosen = "" if node.result is None else f"[{node.result}]"
    return _Source(f"{op.public_name}({', '.join([*arguments, *attrs])}){chosen}")


def _tuple(items: Sequence[str]) -> str:
    return f"({', '.join(items)}{',' if len(items) == 1 else ''})"


def _lambda(graph: Graph, result: Callable[[list[str]], str] = _tuple) -> str:
    """A held graph as a function of its inputs. `result` arranges its outputs."""
    names = input_names(graph)
    parts, ends = _named_parts(graph, names)
    steps = [f"{part} := {text}" for part, text in parts.items()]
    returned = f"({', '.join([*steps, result(ends)])})[-1]" if steps else result(ends)
    return f"(lambda {', '.join(names.values())}: {returned})"


def _named(function: str) -> str:
    namesakes = imported.framework.namesakes if (imported := _imported.get()) else {}
    return namesakes.get(function, f"wb.{function}")


def _held_call(node: Node, given: Sequence[str]) -> str:
    """Consts are default arguments, so that no parameter's name can hide one of theirs."""
    attrs, pick = node.attrs, f"[{node.result}]"
    if node.op == "Scan":
        consts, init, xs = map(_tuple, scan_parts(given, attrs))
        count = attrs["num_carry"]
        body = _lambda(
            attrs["body"], lambda ends: f"({_tuple(ends[:count])}, {_tuple(ends[count:])})"
        )
        step = f"lambda carry, x, consts={consts}: {body}(*consts, *carry, *x)"
        call = f"{_named('scan')}({step}, {init}, {xs}, {attrs['length']}, {attrs['reverse']})"
        return f"{_named('tree_leaves')}({call}){pick}"
    if node.op == "While":
        consts, init = _tuple(given[: attrs["num_consts"]]), _tuple(given[attrs["num_consts"] :])
        test, step = (
            f"lambda carry, consts={consts}: {function}(*consts, *carry)"
            for function in (_lambda(attrs["cond"], "".join), _lambda(attrs["body"]))
        )
        return f"{_named('while_loop')}({test}, {step}, {init}){pick}"
    if node.op == "Checkpoint":
        arrays = f"map({_named('asarray')}, {_tuple(given)})"
        return f"{_named('checkpoint')}({_lambda(attrs['body'])})(*{arrays}){pick}"
    if len(attrs["branches"]) != 2:
        raise ValueError(
            "The gradient of a while_loop cannot be written as Python. Write wb.grad(f)."
        )
    false, true = map(_lambda, attrs["branches"])
    return f"{_named('cond')}({', '.join([given[0], true, false, *given[1:]])}){pick}"


def _reduction_options(node: Node) -> list[str]:
    """As people write them, without the defaults."""
    options = dict(node.attrs)
    if len(axes := options.pop("axis")) < len(node.inputs[0].shape):
        options = {"axis": axes[0] if len(axes) == 1 else axes, **options}
    return [f"{name}={value(x)}" for name, x in options.items() if (name, x) != ("keepdims", False)]


def _has_public_call(node: Node) -> bool:
    """Whether the op's public function, given the node's inputs and attributes, is just the op."""
    op = node.config
    if op.public_name is None:
        return False
    if op.elementwise:  # abs, imag and astype do more with complex numbers
        return not is_complex(node.inputs[0].dtype)
    if "factorizes" in op.traits:
        return True
    # take and scatter_add arrange their arguments first, and sums widen narrow dtypes.
    keeps_dtype = "movement" in op.traits or (is_inexact(node.dtype) and node.dtype.itemsize >= 4)
    return len(op.inputs) == 1 and keeps_dtype


def _number(number: Any) -> _Source:
    if isinstance(number, complex):
        return _Source(elements(number))
    is_negative = math.copysign(1, number) < 0
    is_whole = isinstance(number, float) and number.is_integer() and abs(number) < 1e6
    if is_whole and (number or not is_negative):
        number = int(number)
    return _Source(elements(number), _UNARY if is_negative else _ATOM)


def _tensor(node: Node, shown: Mapping[Node, _Source]) -> str:
    is_array = node.op == CONSTANT and not _native_call(node)
    return f"wb.asarray({shown[node].text})" if is_array else shown[node].text
