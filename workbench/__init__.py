"""An interactive autodiff workbench."""

from workbench import ops

from workbench import cpu, nn  # isort: skip
from workbench.core.devices import backends, set_backend, use_backend
from workbench.core.errors import BackendError, DTypeError, ShapeError, TracerError
from workbench.core.dispatch import apply
from workbench.core.graph import Graph
from workbench.core.limits import LimitError
from workbench.core.registry import *
from workbench.core.tensor import Tensor
from workbench.core.tree import tree_map
from workbench.ops import *
from workbench.transforms.autodiff import grad, value_and_grad, vjp, jvp, derivative
from workbench.transforms.batching import vmap
from workbench.transforms.jacobians import jacobian, hessian
from workbench.transforms.jit import jit
from workbench.transforms.tracing import trace
