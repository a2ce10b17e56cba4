"""GLSL's operations on registers. No operand makes one trap, or gives LLVM's `poison`."""

from collections.abc import Sequence
from functools import partial

from workbench.backend.glsl.syntax.folding import wrapped
from workbench.backend.glsl.syntax.types import ScalarKind
from workbench.backend.llvm.codegen import indices
from workbench.backend.llvm.codegen.builder import (
    BOOL,
    FLOAT,
    INT,
    FunctionBuilder,
    Register,
    integer,
    integers,
    real,
    suffix_of,
    type_of,
)

ELEMENTS: dict[str, str] = {"float": FLOAT, "int": INT, "uint": INT, "bool": BOOL}
# By operation, for float, int and uint. A bool takes the last.
_INSTRUCTIONS = {
    "add": ("fadd", "add", "add"),
    "sub": ("fsub", "sub", "sub"),
    "mul": ("fmul", "mul", "mul"),
    "div": ("fdiv", "sdiv", "udiv"),
    "rem": ("", "srem", "urem"),
    "shl": ("", "shl", "shl"),
    "shr": ("", "ashr", "lshr"),
    "and": ("", "and", "and"),
    "or": ("", "or", "or"),
    "xor": ("", "xor", "xor"),
}
_COMPARISONS = {
    "lt": ("fcmp olt", "icmp slt", "icmp ult"),
    "le": ("fcmp ole", "icmp sle", "icmp ule"),
    "gt": ("fcmp ogt", "icmp sgt", "icmp ugt"),
    "ge": ("fcmp oge", "icmp sge", "icmp uge"),
    "eq": ("fcmp oeq", "icmp eq", "icmp eq"),
    "ne": ("fcmp une", "icmp ne", "icmp ne"),
}
_COLUMNS = {"float": 0, "int": 1, "uint": 2, "bool": 2}
# Where the processor lacks one, it becomes a call that every C library has; roundeven's would not.
_INTRINSICS = {
    "abs": "fabs",
    "floor": "floor",
    "ceil": "ceil",
    "trunc": "trunc",
    "roundEven": "rint",
    "sqrt": "sqrt",
}
_CONVERSIONS = {
    ("float", "int"): "fptosi",
    ("float", "uint"): "fptoui",
    ("int", "float"): "sitofp",
    ("uint", "float"): "uitofp",
    ("bool", "float"): "uitofp",
    ("bool", "int"): "zext",
    ("bool", "uint"): "zext",
}
TRUE = integer(1, BOOL)


def number(value: float, kind: str) -> Register:
    if kind == "float":
        return real(value)
    return integer(wrapped(int(value), "int"), ELEMENTS[kind])


class Arithmetic:
    """A scalar operand stands for the same value in every lane."""

    def __init__(self, builder: FunctionBuilder) -> None:
        self.builder = builder
        self.columns = 1  # how many there are, in the sense of `Register.linear`
        self.sines_and_cosines: dict[str, Sequence[Register]] = {}  # by the angle's name

    def apply(self, op: str, kind: ScalarKind, *operands: Register) -> Register:
        if len(operands) == 1:
            return self._unary(op, kind, *operands)
        a, b = operands
        if kind == "float":
            return self._binary(op, kind, a, b)
        if (simpler := indices.simplified(op, kind, a, b)) is not None:
            return simpler
        if op in ("div", "rem") and indices.stays_in_row(a, b, self.columns):
            assert a.linear is not None
            offset = a.linear[0]
            if op == "div":
                return self.apply(op, kind, offset, b)
            column = self.apply("sub", kind, a, offset)
            return self.apply("add", kind, self.apply(op, kind, offset, b), column)
        result = self._binary(op, kind, a, b)
        if result.element == INT:
            indices.describe(result, op, a, b, partial(self.on_ints, op), self.columns)
        return result

    def on_ints(self, op: str, a: Register, b: Register | int) -> Register:
        return self.apply(op, "int", a, integer(b) if isinstance(b, int) else b)

    def _binary(self, op: str, kind: ScalarKind, a: Register, b: Register) -> Register:
        if op in ("min", "max"):
            takes_b = self.apply("lt", kind, *((b, a) if op == "min" else (a, b)))
            return self.select(takes_b, b, a)
        if op in ("div", "rem") and kind != "float" and not (b.bounds and b.bounds[0] > 0):
            b = self._safe_divisor(kind, a, b)
        lanes = max(a.lanes, b.lanes)
        a, b = self.builder.spread(a, lanes), self.builder.spread(b, lanes)
        table, element = (_COMPARISONS, BOOL) if op in _COMPARISONS else (_INSTRUCTIONS, a.element)
        text = f"{table[op][_COLUMNS[kind]]} {a.typed}, {b.name}"
        return self.builder.pure(text, element, lanes, a, b)

    def _safe_divisor(self, kind: ScalarKind, a: Register, b: Register) -> Register:
        traps = self.apply("eq", kind, b, integer(0))
        if kind == "int":
            least = self.apply("eq", kind, a, integer(-(2**31)))
            overflows = self.apply("and", "bool", least, self.apply("eq", kind, b, integer(-1)))
            traps = self.apply("or", "bool", traps, overflows)
        return self.select(traps, integer(1), b)

    def _unary(self, op: str, kind: ScalarKind, x: Register) -> Register:
        if kind == "float" and op in _INTRINSICS:
            text = self.builder.call_text(f"llvm.{_INTRINSICS[op]}.{suffix_of(x)}", x.type, x)
            return self.builder.pure(text, FLOAT, x.lanes, x)
        zero, one = number(0, kind), number(1, kind)
        match op:
            case "neg" if kind == "float":
                return self.builder.pure(f"fneg {x.typed}", FLOAT, x.lanes, x)
            case "neg":
                return self.apply("sub", kind, zero, x)
            case "not":
                return self.apply("xor", kind, x, one if kind == "bool" else integer(-1))
            case "abs":
                return self.apply("max", kind, x, self.apply("neg", kind, x))
            case "sign":
                rest = self.select(self.apply("lt", kind, x, zero), number(-1, kind), zero)
                return self.select(self.apply("gt", kind, x, zero), one, rest)
            case "inversesqrt":
                return self.apply("div", kind, one, self.apply("sqrt", kind, x))
            case "isnan":
                return self.apply("ne", kind, x, x)
            case "isinf":
                return self.apply("eq", kind, self.apply("abs", kind, x), real(float("inf")))
        raise ValueError(f"There is no operation {op} on {kind}.")

    def convert(self, x: Register, source: ScalarKind, kind: ScalarKind) -> Register:
        result = self.cast(_CONVERSIONS[source, kind], x, ELEMENTS[kind])
        if source != "float":
            return result
        # Out of range it is poison, which this turns into some number.
        return self.builder.pure(f"freeze {result.typed}", INT, x.lanes, result)

    def bitcast(self, x: Register, kind: ScalarKind) -> Register:
        return x if x.element == ELEMENTS[kind] else self.cast("bitcast", x, ELEMENTS[kind])

    def cast(self, instruction: str, x: Register, element: str) -> Register:
        text = f"{instruction} {x.typed} to {type_of(element, x.lanes)}"
        return self.builder.pure(text, element, x.lanes, x)

    def select(self, condition: Register, a: Register, b: Register) -> Register:
        lanes = max(condition.lanes, a.lanes, b.lanes)
        if condition.known and condition.lanes == 1:
            return a if condition.known[0] else b
        if a.name == b.name:
            return a
        if condition.known and a.known and b.known:
            rows = indices.lanes_of(condition, a, b)
            return integers([x if takes_a else y for takes_a, x, y in rows], a.element)
        a, b = self.builder.spread(a, lanes), self.builder.spread(b, lanes)
        text = f"select {condition.typed}, {a.typed}, {b.typed}"
        return self.builder.pure(text, a.element, lanes, condition, a, b)

    def any(self, x: Register) -> Register:
        if x.known:
            return integer(max(x.known), BOOL)
        if x.lanes == 1:
            return x
        bits = self.builder.pure(f"bitcast {x.typed} to i{x.lanes}", f"i{x.lanes}", 1, x)
        return self.builder.pure(f"icmp ne {bits.typed}, 0", BOOL, 1, bits)
