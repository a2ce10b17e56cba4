"""How a flat array is spread over work groups and over a texture."""

from functools import lru_cache

GROUP_SIZE = 64
GROUPS_PER_ROW = 32768


def group_counts(size: int) -> tuple[int, int]:
    groups = -(-size // GROUP_SIZE)
    return min(groups, GROUPS_PER_ROW), -(-groups // GROUPS_PER_ROW)


@lru_cache(maxsize=256)
def texture_shape(size: int) -> tuple[int, int]:
    """Nearly square: the width, a power of two, and the height. A pixel holds four elements."""
    pixels, width = -(-size // 4), 1
    while width * width < pixels:
        width *= 2
    return width, -(-pixels // width)


def padded_size(size: int) -> int:
    width, height = texture_shape(size)
    return 4 * width * height
