"""Editing an op's GLSL snippet in the registry, with a way back to the original."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from workbench.backend.glsl.snippets import Snippet
from workbench.backend.glsl.values import TYPE_NAMES
from workbench.core import registry
from workbench.core.devices import backend_for
from workbench.core.dispatch import apply
from workbench.core.dtypes import kind_of
from workbench.core.graph import Node
from workbench.core.interpreter import InputSpec, make_graph
from workbench.core.registry import KernelConfig
from workbench.transforms.jit import Compiled

# An edit outlives the view that made it, so any view must be able to undo it.
_originals: WeakKeyDictionary[Snippet, Snippet] = WeakKeyDictionary()


def _snippet(op: str) -> Snippet | None:
    config = registry.get_kernel(op, "glsl")
    return config.kernel_func if config and isinstance(config.kernel_func, Snippet) else None


def uses_of_snippets(nodes: Iterable[Node]) -> dict[str, Node]:
    """For each op whose `op_snippet` these nodes run, the first that does."""
    uses: dict[str, Node] = {}
    for node in nodes:
        if kernel := _snippet(node.op):
            variants = {"i": kernel.int_snippet, "b": kernel.bool_snippet}
            if not variants.get(kind_of(node.inputs[-1].dtype)):
                uses.setdefault(node.op, node)
    return uses


def editable(use: Node) -> dict[str, object]:
    """An op's kernel as it stands, for the editor."""
    kernel = _snippet(use.op)
    assert kernel is not None
    pairs = zip(use.inputs, kernel.inputs, strict=True)
    parameters = ", ".join(f"{TYPE_NAMES.get(x.dtype, 'float')} {name}" for x, name in pairs)
    signature = f"{TYPE_NAMES.get(use.dtype, 'float')} {use.op}({parameters})"
    return {"signature": signature, "snippet": kernel.op_snippet, "is_edited": kernel in _originals}


def edited_ops() -> list[str]:
    ops = (config.kernel_name for config in registry.kernels("glsl"))
    return [op for op in ops if _snippet(op) in _originals]


def edit(use: Node, text: str) -> None:
    """Replace the snippet of this node's op. One that does not compile changes nothing."""
    current = _snippet(use.op)
    assert current is not None
    original = _originals.get(current, current)
    if text == current.op_snippet:
        return
    if text == original.op_snippet:
        reset(use.op)
        return
    kernel = replace(original, op_snippet=text, shortcuts={})
    with registry.changing():  # observers hear only of a kernel that compiles
        _register(use.op, kernel)
        try:
            _try_out(use)
        except BaseException:
            _register(use.op, current)
            raise
        _originals[kernel] = original


def reset(op: str) -> None:
    if (kernel := _snippet(op)) and kernel in _originals:
        _register(op, _originals[kernel])


def _register(op: str, kernel: Snippet) -> None:
    registry.register_kernel(KernelConfig(op, "glsl", kernel))


def _try_out(use: Node) -> None:
    if backend := backend_for("glsl"):
        operands = [np.ones(4, x.dtype) for x in use.inputs]
        specs = [InputSpec("given", x.shape, x.dtype) for x in operands]
        graph = make_graph(partial(apply, use.op, **use.attrs), specs, backend)
        Compiled(graph, backend).on_storage(operands)
