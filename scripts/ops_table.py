"""Write docs/ops.md from the registries and the public names: python -m scripts.ops_table"""

import inspect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import workbench as wb
from scripts.tfjs_kernels import ARGUMENTS, COUNTERPARTS
from workbench.core import registry, tree
from workbench.core.devices import get_backend
from workbench.core.tensor import Tensor
from workbench.transforms.jacobians import hessian

PAGE = Path(__file__).parents[1] / "docs" / "ops.md"
KERNEL_SETS = ("cpu", "glsl", "exact")
TFJS_NAMES = {name for family in COUNTERPARTS.values() for name in family}

INTRODUCTION = """\
# Ops

`python -m scripts.ops_table` writes this page from the registries and the public names.

A **primitive** has a kernel for each backend and a gradient config; run one by name with
`wb.apply`. Every **function** is one primitive or is made of several, so it runs on the same
backends and is differentiable to any order in its float arguments. A `glsl` kernel serves all four
GLSL backends, on bool, int32 and float32. The primitives with no gradient give integers or bools,
or take complex numbers alone, which GLSL lacks.

- [Functions](#functions)
- [Primitives](#primitives)
- [TensorFlow.js's kernels](#tensorflowjss-kernels)
"""

TFJS_INTRODUCTION = """\
## TensorFlow.js's kernels

Each call here was run to make its row. `grad` does the job of the backprop kernels, and `jit` that
of the fused ones. In the calls, `x` and `y` are float matrices, `v` is a float vector, `i` holds
integers and `p` bools, and `w` and `w3` are filters. `wb.step` is GLSL's: it gives 1 at the edge.

Not covered: the image, FFT and complex, sparse, ragged and string kernels, morphological dilation,
local response normalization, and the space-to-batch and depth-to-space kernels.
"""


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join("| " + " | ".join(c.replace("|", r"\|") for c in row) + " |\n" for row in lines)


def _code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _backends(ops: Iterable[str]) -> str:
    found = [each for each in KERNEL_SETS if all(registry.get_kernel(op, each) for op in ops)]
    return ", ".join(found)


def _public_functions() -> dict[Any, list[str]]:
    """Each function with its spellings, its own first."""
    spellings = defaultdict(list)
    modules = {"wb": wb.ops, "wb.linalg": wb.linalg, "wb.nn": wb.nn, "wb.random": wb.random}
    for prefix, module in modules.items():
        for name in sorted(vars(module)["__all__"]):
            if inspect.isfunction(function := getattr(module, name)):
                spellings[function].append(f"{prefix}.{name}")
    return {
        function: sorted(names, key=lambda name: not name.endswith(f".{function.__name__}"))
        for function, names in spellings.items()
    }


def _name_in_graphs(function: Any) -> list[str]:
    """A composite's name, or else the primitives that the function applies itself."""
    if hasattr(function, "__wrapped__"):
        return [inspect.getclosurevars(function).nonlocals["name"]]
    if function is wb.where:
        return ["Select"]  # which it applies by a quicker way
    code = function.__code__
    named = [text for text in code.co_consts if isinstance(text, str) and text in registry.op_table]
    return named if "apply" in code.co_names else []


def _function_sections() -> Iterator[str]:
    sections = defaultdict(list)
    for function, names in _public_functions().items():
        summary = " ".join((inspect.getdoc(function) or "").partition("\n\n")[0].split())
        row = _code(names), ", ".join(_name_in_graphs(function)), summary.replace("*", r"\*")
        sections[names[0].rpartition(".")[0]].append(row)
    for module, rows in sections.items():
        yield f"### `{module}`\n"
        yield _table(["function", "name in graphs", "what it gives"], sorted(rows))


def _primitive_row(name: str) -> list[str]:
    op, config = registry.op_table[name], registry.get_gradient(name)
    gradient = "none"
    if config is not None:
        saved = [*config.inputs_to_save, *["y"] * any(config.outputs_to_save)]
        gradient = f"yes, from {_code(['dy', *saved])}"
    tfjs = name if name in TFJS_NAMES else ""
    return [name, _code(op.inputs), _backends([name]), gradient, tfjs]


def evaluate(call: str, **replaced: Tensor) -> list[Any]:
    """The results of one of the calls, on the default backend."""
    arguments = {name: wb.asarray(value) for name, value in ARGUMENTS.items()}
    return tree.flatten(eval(call, {"wb": wb, **arguments, **replaced}))[0]


def _is_differentiable(call: str) -> bool:
    """Whether it takes floats to floats. If so, two orders of gradient must run."""
    code = compile(call, "<call>", "eval")
    words = {*code.co_names, *(n for c in code.co_consts for n in getattr(c, "co_names", ()))}
    floats = {n: x for n, x in ARGUMENTS.items() if n in words and x.dtype.kind == "f"}
    if not floats or evaluate(call)[0].dtype.kind != "f":
        return False
    hessian(lambda floats: wb.sum(evaluate(call, **floats)[0]))(floats)
    return True


def _counterpart_row(name: str, call: str) -> list[str]:
    backend = get_backend("cpu")
    with (
        mock.patch.object(backend, "run", wraps=backend.run) as run,
        mock.patch.object(backend, "compile", wraps=backend.compile) as compiled,
    ):
        evaluate(call)
    ops = {each.args[0] for each in run.call_args_list}
    for each in compiled.call_args_list:
        ops.update(node.op for node in each.args[0].nodes if not node.is_leaf)
    return [name, _code([call]), _backends(ops), "yes" if _is_differentiable(call) else "none"]


def page() -> str:
    parts = [INTRODUCTION, "## Functions\n", *_function_sections(), "## Primitives\n"]
    header = ["primitive", "inputs", "backends", "gradient (`y` is the output)", "TensorFlow.js"]
    parts += [_table(header, map(_primitive_row, sorted(registry.op_table))), TFJS_INTRODUCTION]
    for family, calls in COUNTERPARTS.items():
        rows = [_counterpart_row(name, call) for name, call in sorted(calls.items())]
        parts += [f"### {family}\n", _table(["kernel", "here", "backends", "gradient"], rows)]
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
