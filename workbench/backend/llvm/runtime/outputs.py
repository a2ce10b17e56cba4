"""Memory for results."""

from collections.abc import Callable
from functools import partial

import numpy as np

from workbench.core.devices import Array
from workbench.core.dtypes import DType
from workbench.core.shapes import Shape


def allocator(shape: Shape, dtype: DType) -> Callable[[], Array]:
    return partial(np.empty, shape, dtype)
