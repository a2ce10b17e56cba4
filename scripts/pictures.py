"""Keeps the pictures in the manual and the notebooks small."""

import io

from PIL import Image


def with_palette(png: bytes) -> bytes:
    """The picture in 256 colours, which takes about a third of the space."""
    picture = Image.open(io.BytesIO(png)).convert("RGB")
    few_colours = picture.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    file = io.BytesIO()
    few_colours.save(file, "png", optimize=True)
    return file.getvalue()
