"""What all backends that run the GLSL kernels share. They run one op as a graph of its own."""

from collections.abc import Hashable, Sequence
from typing import Any

from workbench.backend.glsl.values import TYPE_NAMES
from workbench.core import registry
from workbench.core.cache import Cache
from workbench.core.devices import Attrs, Backend, Program
from workbench.core.dtypes import COMPLEX64, DType
from workbench.core.graph import INPUT, Graph, Node, attrs_key, constant
from workbench.core.results import Spec, result_attrs
from workbench.core.shapes import Shape
from workbench.core.tensor import Literal, Tensor

_single_ops: Cache[Hashable, Program] = Cache(256)


class GlslKernelBackend(Backend):
    kernel_set = "glsl"
    dtypes = frozenset([*TYPE_NAMES, COMPLEX64])
    flushes_subnormals = True

    def run(
        self, op: str, inputs: Sequence[Tensor], attrs: Attrs, shape: Shape, dtype: DType
    ) -> Any:
        return self.run_several(op, inputs, attrs, ((shape, dtype),))[0]

    def run_several(
        self, op: str, inputs: Sequence[Tensor], attrs: Attrs, specs: Sequence[Spec]
    ) -> Sequence[Any]:
        if op == "CustomGradient":  # no two calls have the same rule, so none could share a program
            return [x.data for x in inputs[: len(specs)]]
        kernel = registry.kernel_table.get((op, "glsl"))  # an op on complex numbers needs none
        # Literals are inputs here, so that x + 1 and x + 2 share their code; but see `shortcuts`.
        shortcuts = getattr(kernel and kernel.kernel_func, "shortcuts", ())
        last = inputs[-1] if inputs else None
        fixed = last if isinstance(last, Literal) and last.value in shortcuts else None
        given = inputs if fixed is None else inputs[:-1]
        given_specs = tuple([(x.shape, x.dtype) for x in given])
        shortcut = None if fixed is None else fixed.value
        key = self.name, op, given_specs, attrs_key(attrs), shortcut, registry.epoch()
        program = _single_ops.get(key)
        if program is None:
            config = registry.get_op(op)
            names = config.inputs
            leaves = [
                Node(INPUT, (), {"name": names[min(n, len(names) - 1)]}, *spec)
                for n, spec in enumerate(given_specs)
            ]
            literal = [] if fixed is None else [constant(fixed)]
            results = [
                Node(
                    op,
                    (*leaves, *literal),
                    result_attrs(attrs, n) if config.results else attrs,
                    *spec,
                )
                for n, spec in enumerate(specs)
            ]
            program = _single_ops.put(key, self.compile(Graph(leaves, results, device=self.name)))
        return program([x.data for x in given])
