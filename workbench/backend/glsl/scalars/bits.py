"""The built-in functions of a number's bits, for one component."""

from collections.abc import Callable

from workbench.backend.glsl.scalars.emitter import Components, Emitter, Scalar
from workbench.backend.glsl.syntax.types import ScalarKind

_EVERY_OTHER = {1: 0x55555555, 2: 0x33333333, 4: 0x0F0F0F0F, 8: 0x00FF00FF, 16: 0x0000FFFF}


class Bits:
    """Each method is the GLSL function of its name, on integers of this kind."""

    def __init__(self, emit: Emitter, kind: ScalarKind) -> None:
        self._emit = emit
        self._kind = kind

    def _uint(self, op: str, *operands: Scalar) -> Scalar:
        return self._emit.apply(op, "uint", *operands)

    def _unsigned(self, x: Scalar) -> Scalar:
        return self._emit.convert(x, self._kind, "uint")

    def _halves(self, x: Scalar, width: int) -> tuple[Scalar, Scalar]:
        """Every other group of this many bits, and the groups above those, moved down."""
        mask = _EVERY_OTHER[width]
        return self._uint("and", x, mask), self._uint("and", self._uint("shr", x, width), mask)

    def _ones(self, x: Scalar) -> Scalar:
        for width in _EVERY_OTHER:
            x = self._uint("add", *self._halves(x, width))
        return self._emit.convert(x, "uint", "int")

    def bit_count(self, x: Scalar) -> Components:
        return [self._ones(self._unsigned(x))]

    def reverse(self, x: Scalar) -> Components:
        x = self._unsigned(x)
        for width in _EVERY_OTHER:
            low, high = self._halves(x, width)
            x = self._uint("or", self._uint("shl", low, width), high)
        return [self._emit.convert(x, "uint", self._kind)]

    def find_lsb(self, x: Scalar) -> Components:
        x = self._unsigned(x)
        below = self._ones(self._uint("and", self._uint("not", x), self._uint("sub", x, 1)))
        return [self._emit.select("int", self._uint("eq", x, 0), -1, below)]

    def find_msb(self, x: Scalar) -> Components:
        apply = self._emit.apply
        if self._kind == "int":  # a negative number's highest zero
            x = apply("xor", "int", x, apply("shr", "int", x, 31))
        x = self._unsigned(x)
        for width in _EVERY_OTHER:
            x = self._uint("or", x, self._uint("shr", x, width))
        return [apply("sub", "int", self._ones(x), 1)]

    def extract(self, x: Scalar, offset: Scalar, count: Scalar) -> Components:
        emit, kind = self._emit, self._kind
        spare = emit.apply("sub", "int", 32, count)
        at_top = emit.shift("shl", kind, x, emit.apply("sub", "int", spare, offset), "int")
        field = emit.shift("shr", kind, at_top, spare, "int")
        return [emit.select(kind, emit.apply("eq", "int", count, 0), 0, field)]

    def insert(self, base: Scalar, new: Scalar, offset: Scalar, count: Scalar) -> Components:
        emit, kind = self._emit, self._kind
        ones = emit.shift("shr", "uint", 0xFFFFFFFF, emit.apply("sub", "int", 32, count), "int")
        mask = emit.convert(emit.shift("shl", "uint", ones, offset, "int"), "uint", kind)
        changes = emit.apply("xor", kind, base, emit.shift("shl", kind, new, offset, "int"))
        merged = emit.apply("xor", kind, base, emit.apply("and", kind, changes, mask))
        return [emit.select(kind, emit.apply("eq", "int", count, 0), base, merged)]

    def add_carry(self, a: Scalar, b: Scalar) -> Components:
        total = self._uint("add", a, b)
        return [total, self._emit.convert(self._uint("lt", total, a), "bool", "uint")]

    def sub_borrow(self, a: Scalar, b: Scalar) -> Components:
        return [self._uint("sub", a, b), self._emit.convert(self._uint("lt", a, b), "bool", "uint")]

    def mul_extended(self, a: Scalar, b: Scalar) -> Components:
        """The high and low words of a product, from the products of 16-bit halves."""
        emit, op, kind = self._emit, self._uint, self._kind
        (a0, a1), (b0, b1) = (self._halves(self._unsigned(x), 16) for x in (a, b))
        first = op("add", op("mul", a1, b0), op("shr", op("mul", a0, b0), 16))
        second = op("add", op("mul", a0, b1), op("and", first, 0xFFFF))
        carried = op("add", op("shr", first, 16), op("shr", second, 16))
        high = emit.convert(op("add", op("mul", a1, b1), carried), "uint", kind)
        if kind == "int":
            for x, other in [(a, b), (b, a)]:
                if_negative = emit.apply("and", kind, emit.apply("shr", kind, x, 31), other)
                high = emit.apply("sub", kind, high, if_negative)
        return [high, emit.apply("mul", kind, a, b)]

    def frexp(self, x: Scalar) -> Components:
        emit = self._emit
        field = self._uint("and", self._uint("shr", emit.bitcast(x, "float", "uint"), 23), 0xFF)
        exponent = emit.apply("sub", "int", emit.convert(field, "uint", "int"), 126)
        exponent = emit.select("int", self._uint("eq", field, 0), 0, exponent)
        return [*self.ldexp(x, emit.apply("neg", "int", exponent)), exponent]

    def ldexp(self, x: Scalar, exponent: Scalar) -> Components:
        """In two steps, since the power itself may be beyond a float's range."""
        apply = self._emit.apply
        exponent = apply("min", "int", apply("max", "int", exponent, -252), 254)
        half = apply("shr", "int", exponent, 1)
        for part in (half, apply("sub", "int", exponent, half)):
            power = apply("shl", "int", apply("add", "int", part, 127), 23)
            x = apply("mul", "float", x, self._emit.bitcast(power, "int", "float"))
        return [x]


RULES: dict[str, Callable[..., Components]] = {
    "bitCount": Bits.bit_count,
    "bitfieldReverse": Bits.reverse,
    "findLSB": Bits.find_lsb,
    "findMSB": Bits.find_msb,
    "bitfieldExtract": Bits.extract,
    "bitfieldInsert": Bits.insert,
    "uaddCarry": Bits.add_carry,
    "usubBorrow": Bits.sub_borrow,
    "umulExtended": Bits.mul_extended,
    "imulExtended": Bits.mul_extended,
    "frexp": Bits.frexp,
    "ldexp": Bits.ldexp,
}
