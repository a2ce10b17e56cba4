"""How a flat array is spread over work groups and over a texture."""

from functools import lru_cache

GROUP_SIZE = 64
GROUPS_PER_ROW = 32768
_TILE = 64  # llvmpipe's; a texture this narrow keeps each tile together in memory
_TALLEST = 4096


def group_counts(size: int) -> tuple[int, int]:
    groups = -(-size // GROUP_SIZE)
    return min(groups, GROUPS_PER_ROW), -(-groups // GROUPS_PER_ROW)


@lru_cache(maxsize=256)
def texture_shape(size: int) -> tuple[int, int]:
    """The width, a power of two, and the height. A pixel holds four elements."""
    pixels, width = -(-size // 4), 1
    while width * width < pixels and (width < _TILE or width * _TALLEST < pixels):
        width *= 2
    return width, -(-pixels // width)


def padded_size(size: int) -> int:
    width, height = texture_shape(size)
    return 4 * width * height
