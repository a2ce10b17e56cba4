"""Keeps the pictures in the manual and the notebooks small."""

import io

from PIL import Image


def with_palette(png: bytes) -> bytes:
    """The picture in 256 colours, which takes about a third of the space."""
    picture = Image.open(io.BytesIO(png)).convert("RGB")
    # Without k-means, a landscape's shades of blue take the tint of the paths drawn over them.
    few_colours = picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1)
    file = io.BytesIO()
    few_colours.save(file, "png", optimize=True)
    return file.getvalue()
