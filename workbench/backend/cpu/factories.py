"""Kernels made from plain functions of arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np

from workbench.core.devices import Array
from workbench.core.dtypes import as_dtype
from workbench.core.registry import ElementwiseKernel


class ArrayKernel(ElementwiseKernel):
    """An elementwise function of arrays. `jit` may call it on any block of the elements."""

    def __init__(
        self, function: Callable[..., Any], inputs: tuple[str, ...], dtype: Any = None
    ) -> None:
        if not callable(function):
            raise TypeError(f"A cpu kernel is a function of arrays, not {function!r}.")
        self.function = function
        self.inputs = inputs
        self.dtype = None if dtype is None else as_dtype(dtype)

    def __call__(self, *arrays: Any) -> Array:
        return np.asarray(self.function(*map(np.asarray, arrays)), self.dtype)


def unary_kernel_func(function: Callable[[Any], Any], dtype: Any = None) -> ArrayKernel:
    """A kernel from an elementwise function of one array. `dtype` is the result's, if it differs.

    >>> wb.cpu.unary_kernel_func(lambda x: 1 / x)([2.0, 4.0])
    array([0.5 , 0.25])
    """
    return ArrayKernel(function, ("x",), dtype)


def binary_kernel_func(function: Callable[[Any, Any], Any], dtype: Any = None) -> ArrayKernel:
    """A kernel from an elementwise function of two arrays, which broadcast.

    >>> wb.cpu.binary_kernel_func(lambda a, b: a == b, dtype="bool")([1, 2], 2)
    array([False,  True])
    """
    return ArrayKernel(function, ("a", "b"), dtype)
