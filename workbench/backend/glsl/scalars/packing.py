"""The built-in functions that pack a vector into a uint, first component lowest, and back."""

from collections.abc import Callable
from functools import partial, reduce

from workbench.backend.glsl.scalars.emitter import Components, Emitter, Scalar

_REBIAS = (127 - 15) << 23  # from a float32's exponent to a float16's
_HALF_INFINITY, _HALF_NAN, _HALF_SMALLEST_NORMAL = 0x7C00, 0x7E00, 0x0400
_INFINITY = 0x7F800000


def _to_norm(emit: Emitter, x: Scalar, width: int, is_signed: bool) -> Scalar:
    low, scale = (-1.0, 2.0 ** (width - 1) - 1) if is_signed else (0.0, 2.0**width - 1)
    held = emit.apply("min", "float", emit.apply("max", "float", x, low), 1.0)
    whole = emit.apply("roundEven", "float", emit.apply("mul", "float", held, scale))
    bits = emit.convert(emit.convert(whole, "float", "int"), "int", "uint")
    return emit.apply("and", "uint", bits, 2**width - 1)


def _from_norm(emit: Emitter, bits: Scalar, width: int, is_signed: bool) -> Scalar:
    whole = emit.convert(bits, "uint", "int")
    if is_signed:
        whole = emit.apply("shr", "int", emit.apply("shl", "int", whole, 32 - width), 32 - width)
    scale = 2.0 ** (width - 1 if is_signed else width) - 1
    ratio = emit.apply("div", "float", emit.convert(whole, "int", "float"), scale)
    return emit.apply("max", "float", ratio, -1.0) if is_signed else ratio


def _to_half(emit: Emitter, x: Scalar) -> Scalar:
    def op(name: str, *operands: Scalar) -> Scalar:
        return emit.apply(name, "uint", *operands)

    bits = emit.bitcast(x, "float", "uint")
    size = op("and", bits, 0x7FFFFFFF)
    to_even = op("add", op("and", op("shr", size, 13), 1), 0xFFF)
    normal = op("min", op("shr", op("add", op("sub", size, _REBIAS), to_even), 13), _HALF_INFINITY)
    units = emit.apply("mul", "float", emit.apply("abs", "float", x), 2.0**24)
    subnormal = emit.convert(emit.apply("roundEven", "float", units), "float", "uint")
    is_small = op("lt", size, _REBIAS + (_HALF_SMALLEST_NORMAL << 13))
    half = emit.select("uint", is_small, subnormal, normal)
    half = emit.select("uint", op("gt", size, _INFINITY), _HALF_NAN, half)
    return op("or", half, op("and", op("shr", bits, 16), 0x8000))


def _from_half(emit: Emitter, half: Scalar) -> Scalar:
    def op(name: str, *operands: Scalar) -> Scalar:
        return emit.apply(name, "uint", *operands)

    size = op("and", half, 0x7FFF)
    moved, is_special = op("shl", size, 13), op("ge", size, _HALF_INFINITY)
    bits = emit.select("uint", is_special, op("or", moved, _INFINITY), op("add", moved, _REBIAS))
    subnormal = emit.apply("mul", "float", emit.convert(size, "uint", "float"), 2.0**-24)
    is_small = op("lt", size, _HALF_SMALLEST_NORMAL)
    bits = emit.select("uint", is_small, emit.bitcast(subnormal, "float", "uint"), bits)
    return emit.bitcast(op("or", bits, op("shl", op("and", half, 0x8000), 16)), "uint", "float")


def _pack(encode: Callable[..., Scalar], width: int, emit: Emitter, v: Components) -> Components:
    fields = [emit.apply("shl", "uint", encode(emit, x), n * width) for n, x in enumerate(v)]
    return [reduce(partial(emit.apply, "or", "uint"), fields)]


def _unpack(decode: Callable[..., Scalar], width: int, emit: Emitter, u: Components) -> Components:
    moved = [emit.apply("shr", "uint", u[0], start) for start in range(0, 32, width)]
    return [decode(emit, emit.apply("and", "uint", x, 2**width - 1)) for x in moved]


RULES: dict[str, Callable[..., Components]] = {
    "packHalf2x16": partial(_pack, _to_half, 16),
    "unpackHalf2x16": partial(_unpack, _from_half, 16),
    **{
        f"{verb}{letter}norm{32 // width}x{width}": partial(
            whole, partial(part, width=width, is_signed=letter == "S"), width
        )
        for verb, whole, part in [("pack", _pack, _to_norm), ("unpack", _unpack, _from_norm)]
        for letter in "US"
        for width in (8, 16)
    },
}
