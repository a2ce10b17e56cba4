"""What an importer needs of our tensors, inside any transform."""

import numpy as np

from workbench.core.convert import as_tensor, move
from workbench.core.devices import Array
from workbench.core.dispatch import apply
from workbench.core.dtypes import is_inexact
from workbench.core.staging import Staged
from workbench.core.state import state
from workbench.core.tensor import Tensor
from workbench.transforms.tape import Taped


def example_of(x: Tensor) -> Array | None:
    """Its values, if they are known. Unlike `peek`, this does not tie a graph to them."""
    known: Tensor | None = x
    while isinstance(known, Taped | Staged):
        known = known.value if isinstance(known, Taped) else known.traced_by.example(known)
    return None if known is None else known.peek()


def is_data(leaf: object, is_first: bool) -> bool:
    """Whether Python numbers stand for an array. Later integers are sizes, axes or flags."""
    if not isinstance(leaf, int | float | complex | np.number | list):
        return False
    return is_first or is_inexact(as_tensor(leaf, "cpu").dtype)


def captured(name: str, array: Array, device: str, *, varied: bool) -> Tensor:
    """An array that a function holds, such as a weight.

    Under a checking tool it is one more input, which borrows the array. Elsewhere it is a copy.
    """
    staging = state.staging
    is_input = staging is not None and staging.captures is not None
    array = array if is_input else array.copy()
    value = move(Tensor(array, array.shape, array.dtype, "cpu"), device)
    return staging.capture(name, value, varied) if staging and is_input else value


def unmasked(x: Tensor) -> Tensor:
    """x as a branch of the framework's `where`, whose gradient is a plain 0 where it is not taken.

    The ops that made x then multiply that 0 by their derivative, infinite or not.
    """
    return apply("Unmask", x) if x.traced_by is not None and is_inexact(x.dtype) else x
