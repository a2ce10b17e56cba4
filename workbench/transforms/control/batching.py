"""`vmap` of loops, branches and checkpoints. What is the same for every row stays unbatched."""

from collections.abc import Sequence
from functools import cache, partial

from workbench.core import hooks
from workbench.core.control import scan_parts
from workbench.core.devices import Attrs
from workbench.core.dtypes import is_inexact
from workbench.core.graph import Branches, Graph, distinct_branches, map_branches
from workbench.core.interpreter import InputSpec, call_graph, input_specs, make_graph
from workbench.core.tensor import Tensor
from workbench.ops.creation import full
from workbench.ops.elementwise.casting import stop_gradient
from workbench.ops.elementwise.logic import where
from workbench.ops.elementwise.piecewise import clip
from workbench.ops.reduction import reductions
from workbench.ops.shape.shaping import move_axis, with_rank_after_batch
from workbench.transforms.batching import Batch, batching_rules, replay_on_rows, with_rows
from workbench.transforms.control.calls import apply_checkpoint, apply_cond, apply_scan, apply_while


def _specs(graph: Graph, has_rows: Sequence[bool], rows: int) -> list[InputSpec]:
    pairs = zip(input_specs(graph), has_rows, strict=True)
    return [spec._replace(shape=(rows, *spec.shape)) if has else spec for spec, has in pairs]


def _batched(graph: Graph, has_rows: Sequence[bool], rows: int) -> tuple[Graph, list[bool]]:
    """The graph on all rows at once, and which of its outputs have rows."""
    found: list[bool] = []

    def run(*inputs: Tensor) -> list[Tensor]:
        outputs, found[:] = replay_on_rows(graph, inputs, has_rows, rows)
        return outputs

    return make_graph(run, _specs(graph, has_rows, rows), graph.device, "vmap"), found


def _spread(
    xs: Sequence[Tensor], has: Sequence[bool], wanted: Sequence[bool], rows: int
) -> list[Tensor]:
    triples = zip(xs, has, wanted, strict=True)
    return [with_rows(x, has, rows) if want else x for x, has, want in triples]


def _giving_rows(graph: Graph, has: Sequence[bool], wanted: Sequence[bool], rows: int) -> Graph:
    def run(*inputs: Tensor) -> list[Tensor]:
        return _spread(call_graph(graph, inputs), has, wanted, rows)

    return graph if has == wanted else make_graph(run, input_specs(graph), graph.device, "vmap")


def _loop_body(
    body: Graph, consts: list[bool], carry: list[bool], xs: list[bool], rows: int
) -> tuple[Graph, list[bool]]:
    """The batched body, whose carry has rows wherever any step would give it some."""
    while True:
        graph, found = _batched(body, consts + carry + xs, rows)
        if (grown := [a or b for a, b in zip(carry, found, strict=False)]) == carry:
            wanted = carry + found[len(carry) :]
            return _giving_rows(graph, found, wanted, rows), wanted
        carry = grown


def _given(graph: Graph, consts: Sequence[Tensor]) -> Graph:
    """The graph with its first inputs filled in."""
    specs = input_specs(graph)[len(consts) :]
    return make_graph(lambda *xs: call_graph(graph, [*consts, *xs]), specs, graph.device, "vmap")


def _scan(inputs: Sequence[Tensor], has_rows: list[bool], rows: int, attrs: Attrs) -> Batch:
    (consts, init, xs), flags = scan_parts(inputs, attrs), scan_parts(has_rows, attrs)
    body, found = _loop_body(attrs["body"], *flags, rows)
    count = len(init)
    init = _spread(init, flags[1], found[:count], rows)
    xs = _swapped(xs, flags[2])
    results = apply_scan(_given(body, consts), init, xs, attrs["length"], attrs["reverse"])
    return results[:count] + _swapped(results[count:], found[count:]), found


def _swapped(xs: Sequence[Tensor], has_rows: Sequence[bool]) -> list[Tensor]:
    """A scan's steps come first inside it, and the rows outside."""
    return [move_axis(x, 0, 1) if has else x for x, has in zip(xs, has_rows, strict=True)]


def _while(inputs: Sequence[Tensor], has_rows: list[bool], rows: int, attrs: Attrs) -> Batch:
    count = attrs["num_consts"]
    consts, init, const_rows = inputs[:count], inputs[count:], has_rows[:count]
    body, found = _loop_body(attrs["body"], const_rows, has_rows[count:], [], rows)
    cond, (varies,) = _batched(attrs["cond"], const_rows + found, rows)
    if not varies:
        init = _spread(init, has_rows[count:], found, rows)
        return apply_while(_given(cond, consts), _given(body, consts), init), found
    # It runs until the last row is done. Rows that are done keep their carry.
    found = [True] * len(init)
    flags = const_rows + found

    def going(*carry: Tensor) -> Tensor:
        return replay_on_rows(attrs["cond"], [*consts, *carry], flags, rows)[0][0]

    def step(*carry: Tensor) -> list[Tensor]:
        active = going(*carry)
        advanced = _where_taken(active, attrs["body"], [*consts, *carry], flags, rows)
        return [_choose(active, *pair) for pair in zip(advanced, carry, strict=True)]

    specs, device = _specs(attrs["body"], flags, rows)[count:], body.device
    cond = make_graph(lambda *carry: going(*carry).any(), specs, device, "vmap")
    init = _spread(init, has_rows[count:], found, rows)
    return apply_while(cond, make_graph(step, specs, device, "vmap"), init), found


def _choose(taken: Tensor, a: Tensor, b: Tensor) -> Tensor:
    return where(with_rank_after_batch(taken, a.ndim - 1), a, b)


def _where_taken(
    taken: Tensor, graph: Graph, operands: Sequence[Tensor], has_rows: Sequence[bool], rows: int
) -> list[Tensor]:
    """The graph's results on all rows, with no gradient from the rows that do not take it."""
    operands, has_rows = list(operands), list(has_rows)
    # The mask of a `where` on the results would do, but that it ends at ops such as products.
    for n, x in enumerate(operands):
        if is_inexact(x.dtype):
            x = with_rows(x, has_rows[n], rows)
            operands[n], has_rows[n] = _choose(taken, x, stop_gradient(x)), True
    results, found = replay_on_rows(graph, operands, has_rows, rows)
    return [with_rows(y, has, rows) for y, has in zip(results, found, strict=True)]


def _cond(inputs: Sequence[Tensor], has_rows: list[bool], rows: int, attrs: Attrs) -> Batch:
    (index, *operands), (varies, *flags), branches = inputs, has_rows, attrs["branches"]
    if varies and not isinstance(branches, Branches):
        results: list[Tensor] = []
        index = clip(index, 0, len(branches) - 1)
        for number, branch in enumerate(branches):
            taken = index == number
            own = _where_taken(taken, branch, operands, flags, rows)
            results = [*map(partial(_choose, taken), own, results)] if number else own
        return results, [True] * len(results)
    if varies:
        index = reductions.max(index) if rows else full((), 0)
    batched = cache(lambda graph: _batched(graph, flags, rows))
    alike = distinct_branches(branches)
    found = [*map(any, zip(*(batched(graph)[1] for graph in alike), strict=True))]
    branches = map_branches(lambda graph: _giving_rows(*batched(graph), found, rows), branches)
    return apply_cond(index, branches, operands), found


def _checkpoint(inputs: Sequence[Tensor], has_rows: list[bool], rows: int, attrs: Attrs) -> Batch:
    body, found = _batched(attrs["body"], has_rows, rows)
    return apply_checkpoint(body, inputs), found


batching_rules.update(Scan=_scan, While=_while, Cond=_cond, Checkpoint=_checkpoint)
hooks.on_rows = lambda graph, has_rows, rows: _batched(graph, has_rows, rows)[0]
