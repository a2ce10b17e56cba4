"""Arrays on the device: buffers for the compute stage, textures for the fragment stage.

All but dropping an array must happen inside `Context.call`.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from workbench.backend.glsl.layout import padded_size, texture_shape
from workbench.backend.glsl.runtime.context import LOST, Context, Limits
from workbench.core.devices import Array
from workbench.core.dtypes import DType, is_bool
from workbench.core.errors import BackendError


def max_elements(limits: Limits, as_texture: bool) -> int:
    return min(4 * limits.texture_side**2, 1 << 29) if as_texture else limits.block_bytes // 4


def check_size(limits: Limits, size: int, as_texture: bool) -> None:
    """Past its limits a driver may do nothing, and say nothing."""
    if size > (most := max_elements(limits, as_texture)):
        stage = "fragment" if as_texture else "compute"
        raise BackendError(
            f"A tensor of {size:,} elements is past this driver's limit of {most:,} on the "
            f"{stage} stage. Split the work, or run it on cpu."
        )


class DeviceArray:
    """The elements of one tensor, 32 bits each, in the form that the last stage needed."""

    __slots__ = ("_key", "context", "size", "storage")
    storage: Any

    def __init__(self, context: Context, size: int, as_texture: bool) -> None:
        self.context = context
        self.size = size
        self._key = key = as_texture, padded_size(size)
        self.storage = context.pool.take(key) or _allocate(context, size, as_texture)
        context.pool.in_use[id(self.storage)] = self.storage

    def __del__(self) -> None:
        if getattr(self, "storage", None) is not None:  # allocating may have failed
            self.context.pool.dropped.append((self._key, self.storage))

    @property
    def is_texture(self) -> bool:
        return self._key[0]

    def converted(self, context: Context, as_texture: bool) -> DeviceArray:
        """A copy for the other stage, made on the device."""
        other = DeviceArray(context, self.size, as_texture)
        if as_texture:
            other.storage.write(self.storage)
        else:
            self._read_into(other.storage)
        return other

    def read(self, dtype: DType) -> Array:
        if self.context.lost:
            raise BackendError(LOST)
        words = np.empty(self._key[1], np.uint32 if is_bool(dtype) else dtype)
        self._read_into(words)
        if not self.context.limits.software:
            self.context.require_alive()
        words = words[: self.size]
        return words != 0 if is_bool(dtype) else words

    def _read_into(self, target: Any) -> None:
        if self.is_texture:
            # llvmpipe asks only the first queued draw that uses a texture. If that one reads it,
            # as it may before the texture is reused, it does not wait for a later one that writes.
            self.context.gl.finish()
        self.storage.read_into(target)


def _allocate(context: Context, size: int, as_texture: bool) -> Any:
    check_size(context.limits, size, as_texture)
    if not as_texture:
        return context.gl.buffer(reserve=4 * padded_size(size))
    return context.gl.texture(texture_shape(size), 4, dtype="u4")


def as_words(array: Array) -> Array:
    return np.ascontiguousarray(array, np.uint32 if is_bool(array.dtype) else None)


def upload(context: Context, array: Array, as_texture: bool) -> DeviceArray:
    result = DeviceArray(context, array.size, as_texture)
    words = as_words(array)
    if not as_texture:
        result.storage.write(words)
        return result
    width = result.storage.width
    rows, left_over = divmod(array.size, 4 * width)
    words = words.reshape(-1)
    if rows:
        result.storage.write(words[: 4 * width * rows], viewport=(0, 0, width, rows))
    if left_over:
        last = np.zeros(4 * width, words.dtype)
        last[:left_over] = words[-left_over:]
        result.storage.write(last, viewport=(0, rows, width, 1))
    return result
