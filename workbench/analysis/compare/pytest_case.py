"""A point where a backend is wrong, written out as a pytest case that needs nothing else."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from workbench.analysis import ulp
from workbench.analysis.bound_graph import TOLERANCE, BoundGraph
from workbench.analysis.rewrites.wording import own_formula
from workbench.backend.cpu.backend import NUMPY_KERNELS
from workbench.backend.glsl.backend import has_users_kernel
from workbench.backend.glsl.snippets import Snippet
from workbench.core import limits
from workbench.core.devices import Array, backends, kernel_set
from workbench.core.dtypes import is_inexact
from workbench.core.graph import Graph
from workbench.core.registry import kernel_func
from workbench.formulas import formula
from workbench.formulas.render import python

_TEMPLATE = """\
{imports}import numpy as np

import workbench as wb


{helpers}{definition}


def test_{backend_name}_agrees_with_exact():
{remarks}{inputs}
    with wb.use_backend("{backend}"){kernels}:
        got = f({arguments}){select}
    {check}
"""
_KERNEL_IMPORTS = "from contextlib import contextmanager\nfrom dataclasses import replace\n\n"
_KERNEL_HELPER = """\
@contextmanager
def glsl_kernel(op, snippet):
    original = wb.get_kernel(op, "glsl")
    edited = replace(original.kernel_func, op_snippet=snippet, shortcuts={})
    wb.register_kernel(wb.KernelConfig(op, "glsl", edited))
    try:
        yield
    finally:
        wb.register_kernel(original)


"""


def pytest_case(
    whole: Graph, bound: BoundGraph, backend: str, output: int, index: Sequence[int], exact: Any
) -> str:
    """`bound` is the whole graph, or its worst point alone; `index` is into its output."""
    graph = bound.graph.with_outputs([bound.graph.outputs[output]])
    numbers = sum(math.prod(node.shape) for node in graph.nodes if node.is_leaf)
    limits.check("The count of numbers in the test case", numbers, limits.TEST_CASE_NUMBERS)
    given = [str(x.attrs["name"]) for x in graph.inputs]
    inputs = python.input_names(graph, reserved=("f", "got", "exact", "ulp", "abs", "glsl_kernel"))
    names = list(inputs.values())
    own = own_formula(whole)
    if own is not None and set(formula(own[0]).variables) <= set(given) and names == given:
        definition, arguments = _as_formula(*own, names)
    else:
        definition = python.definition(graph, inputs=inputs)
        arguments = [f"wb.asarray({name})" for name in names]
    custom = sorted(
        {node.op for node in graph.all_nodes() if not node.is_leaf} - NUMPY_KERNELS.keys()
    )
    snippets, others = _replaced_kernels(graph, backend)
    remarks = [f"Define the op {op!r} first." for op in custom]
    remarks += [f"Register your own {backend} kernel of {op} first." for op in others]
    with np.errstate(all="ignore"):
        wanted = np.asarray(exact).astype(graph.outputs[0].dtype)
    return _TEMPLATE.format(
        imports=_KERNEL_IMPORTS if snippets else "",
        helpers=_KERNEL_HELPER if snippets else "",
        kernels="".join(f", glsl_kernel({op!r}, {text!r})" for op, text in snippets.items()),
        definition=definition,
        backend=backend,
        backend_name=re.sub(r"\W", "_", backend),
        remarks="".join(f"    # {remark}\n" for remark in remarks),
        inputs="\n".join(
            f"    {name} = {python.value(array)}"
            for name, array in zip(names, bound.arrays, strict=True)
        ),
        arguments=", ".join(arguments),
        select=f".numpy(){list(index) if index else ''}",
        check=_check(wanted, exact),
    )


def _replaced_kernels(graph: Graph, backend: str) -> tuple[dict[str, str], list[str]]:
    """The users' snippets that the backend ran, by op, and the ops of their other GLSL kernels."""
    snippets, others = {}, []
    ops = dict.fromkeys(node.op for node in graph.all_nodes())
    is_ours = backend in backends()  # and not a framework's row
    for op in filter(has_users_kernel, ops if is_ours and kernel_set(backend) == "glsl" else ()):
        if isinstance(kernel := kernel_func(op, "glsl"), Snippet):
            snippets[op] = kernel.op_snippet
        elif op in NUMPY_KERNELS:
            others.append(op)
    return snippets, others


def _check(rounded: Array, exact: Any) -> str:
    if not is_inexact(rounded.dtype) or not np.isfinite(rounded):
        return f"np.testing.assert_array_equal(got, {python.value(rounded)})"
    unit = float(ulp.spacing(abs(exact), rounded.real.dtype))
    return (
        f"exact, ulp = {python.elements(exact)}, 2.0**{math.frexp(unit)[1] - 1}\n"
        f"    assert abs(got.item() - exact) <= {TOLERANCE} * ulp"
    )


def _as_formula(text: str, order: int, names: Sequence[str]) -> tuple[str, list[str]]:
    f = formula(text)
    # Unless it is traced, a derivative may add its terms in another order.
    made = f"wb.jit(wb.derivative({text!r}, order={order}))" if order else f"wb.formula({text!r})"
    return f"f = {made}", [*f.variables, *(f"{p}={p}" for p in f.parameters if p in names)]
