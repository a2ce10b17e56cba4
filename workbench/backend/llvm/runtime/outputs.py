"""Memory for results. Large blocks are used again once no array refers to them.

The system clears each page of a fresh block when it is first written, which takes longer than a
light kernel does.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from workbench.backend.cpu.blocks import aligned_empty
from workbench.core.devices import Array
from workbench.core.dtypes import DType
from workbench.core.shapes import Shape

_KEPT_FROM_BYTES = 1 << 17
_MOST_KEPT_BYTES = 1 << 27
_MOST_KEPT_BLOCKS = 16
_BYTE = np.dtype(np.uint8)
# By address, oldest first. Each use of it is one atomic step, so it needs no lock.
_idle: dict[int, Array] = {}


class _Loan:
    """The base of a result and of all its views, so that it lives exactly as long as they do."""

    def __init__(self, address: int, block: Array, shape: Shape, dtype: DType) -> None:
        self._address, self._block = address, block
        self.__array_interface__ = {
            "version": 3,
            "data": (address, False),
            "shape": shape,
            "typestr": dtype.str,
        }

    def __del__(self) -> None:
        _idle[self._address] = self._block
        total = 0
        for count, (address, block) in enumerate(reversed(_idle.copy().items())):
            total += block.size
            if total > _MOST_KEPT_BYTES or count >= _MOST_KEPT_BLOCKS:
                _idle.pop(address, None)


def _borrow(size: int, shape: Shape, dtype: DType) -> Array:
    for address, block in reversed(_idle.copy().items()):
        if block.size == size and _idle.pop(address, None) is block:
            break
    else:
        block = aligned_empty((size,), _BYTE)
        address = block.ctypes.data
    return np.asarray(_Loan(address, block, shape, dtype))


def allocator(shape: Shape, dtype: DType) -> Callable[[], Array]:
    size = math.prod(shape) * dtype.itemsize
    if _KEPT_FROM_BYTES <= size <= _MOST_KEPT_BYTES:
        return partial(_borrow, size, shape, dtype)
    return partial(np.empty, shape, dtype)
