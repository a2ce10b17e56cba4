"""Each of the library's ops in GLSL's built-in functions, with a guard where those mean less."""

import math
from collections.abc import Callable, Container

from workbench.core.graph import Graph, Node, ancestors
from workbench.export.compact.expressions import (
    NAME,
    NUMBER,
    SWIZZLE,
    GlslTerm,
    Terms,
    is_modest,
    summands,
)
from workbench.export.compact.library import PREFIX

_SAME_MEANING = """
Sin Cos Tan Asin Acos Atan Sinh Cosh Asinh Acosh Atanh Exp Exp2 Log Log2 Floor Ceil Trunc Sign Abs
Mod
"""
_FUNCTIONS = {op: op.lower() for op in _SAME_MEANING.split()} | {
    "Round": "roundEven",  # GLSL's `round` may send a half either way
    "Rsqrt": "inversesqrt",
    "Powr": "pow",
    "Maximum": "max",
    "Minimum": "min",
}
_TESTS = {
    "Less": "<",
    "LessEqual": "<=",
    "Greater": ">",
    "GreaterEqual": ">=",
    "Equal": "==",
    "NotEqual": "!=",
    "LogicalXor": "!=",
    "IsNan": "isnan",
    "IsInf": "isinf",
}
_CONNECTIVES = {"LogicalAnd": "&&", "BitwiseAnd": "&&", "LogicalOr": "||", "BitwiseOr": "||"}
_BITWISE = {"BitwiseAnd": "&", "BitwiseOr": "|", "BitwiseXor": "^", "BitwiseNot": "~"}
_SHIFTS = {"LeftShift": "<<", "RightShift": ">>"}
_BIT_CASTS = {"FloatBitsToInt": "floatBitsToInt", "IntBitsToFloat": "intBitsToFloat"}
_NEVER_NEGATIVE = ("abs", "exp", "exp2", "sqrt", "length", "cosh", "fract", "smoothstep")
_ON_INTEGERS = ("Add", "Sub", "Multiply", "Neg", "Square", "Abs", "Sign", "Maximum", "Minimum")
_TANH_IS_ONE = 10.0  # some drivers divide one infinity by another, further out


class Builtins:
    """`is_from_glsl`: the function was written with GLSL's meanings, and needs no guards."""

    def __init__(self, terms: Terms, is_from_glsl: bool) -> None:
        self._terms, self._is_from_glsl = terms, is_from_glsl
        self.variables: set[GlslTerm] = set()
        call, number = terms.make, terms.number
        add, subtract, multiply, divide = terms.add, terms.subtract, terms.multiply, terms.divide
        one, zero = number(1), number(0)

        def softplus_tail(x: GlslTerm) -> GlslTerm:
            return call("log", add(one, call("exp", terms.negated(call("abs", x)))))

        def gaussian(x: GlslTerm, scale: float) -> GlslTerm:
            return call("exp", multiply(multiply(number(scale), x), x))

        self._rules: dict[str, Callable[..., GlslTerm]] = {
            "Add": self._sum,
            "Sub": self._difference,
            "Multiply": self._product,
            "RealDiv": divide,
            "Neg": terms.negated,
            "Square": lambda x: multiply(x, x),
            "Reciprocal": lambda x: divide(one, x),
            "OneMinusSquare": lambda x: subtract(one, multiply(x, x)),
            "Sqrt": self._root,
            "Cbrt": lambda x: multiply(call("sign", x), call("pow", call("abs", x), number(1 / 3))),
            "Hypot": lambda a, b: call("length", a, b),
            "Pow": self._power,
            "Atan2": self._angle,
            "Tanh": self._tanh,
            "ClipByValue": self._clamp,
            "Relu": lambda x: call("max", x, zero),
            "FloorDiv": lambda a, b: call("floor", divide(a, b)),
            "Expm1": lambda x: subtract(call("exp", x), one),
            "Log1p": lambda x: call("log", add(one, x)),
            "Log10": lambda x: multiply(number(1 / math.log(10)), call("log", x)),
            "LogAddExp": lambda a, b: add(call("max", a, b), softplus_tail(subtract(a, b))),
            "Softplus": lambda x: add(call("max", x, zero), softplus_tail(x)),
            "Sigmoid": lambda x: divide(one, add(one, call("exp", terms.negated(x)))),
            "Sech2": lambda x: divide(one, multiply(call("cosh", x), call("cosh", x))),
            "Gaussian": lambda x: call("exp", terms.negated(multiply(x, x))),
            "NormalPdf": lambda x: multiply(number(1 / math.sqrt(2 * math.pi)), gaussian(x, -0.5)),
        }

    def term(self, node: Node, scalar: str, inputs: list[GlslTerm]) -> GlslTerm | None:
        """None for an op that has no short form, and needs its kernel."""
        terms, op, given = self._terms, node.op, inputs[-1].scalar
        if op == "Select":
            test, a, b = inputs
            is_step = (test.op, a.number, b.number) == ("<", 0, 1) and not node.origin.forward
            if is_step and test.inputs[0].scalar == scalar == "float":
                return terms.make("step", *test.inputs[::-1])
            return terms.choice(test, a, b)
        if op == "Cast":
            return self._cast(inputs[0], scalar)
        if op in ("IsNan", "IsInf", "IsFinite") and _guards_an_edge(node):
            return terms.number(op == "IsFinite", "bool")
        if given == "bool":
            if _TESTS.get(op) in ("==", "!="):
                return terms.test(_TESTS[op], *inputs)
            if op in _CONNECTIVES:
                return terms.connective(_CONNECTIVES[op], *inputs)
            return terms.negation(*inputs) if op in ("LogicalNot", "BitwiseNot") else None
        if (
            op == "Greater"
            and node.origin.forward
            and _is_seldom_zero(inputs[0], inputs[1], self.variables)
        ):
            return terms.number(True, "bool")
        if op in _TESTS and (given == "float" or len(inputs) == 2):
            return terms.test(_TESTS[op], *inputs)
        if op in _BIT_CASTS:
            return terms.make(_BIT_CASTS[op], *inputs, scalar=scalar)
        if op in _SHIFTS and inputs[1].number in range(32):
            return terms.make(_SHIFTS[op], *inputs)
        if op in _BITWISE:
            return terms.make(_BITWISE[op], *inputs)
        if given == "int" and op not in _ON_INTEGERS:
            return None
        if op in _FUNCTIONS:
            return terms.make(_FUNCTIONS[op], *inputs)
        return self._rules[op](*inputs) if op in self._rules else None

    def nan_outside_domain(self, node: Node, x: GlslTerm, term: GlslTerm) -> GlslTerm:
        """For a term that is tested for NaN: a built-in function may give any number there."""
        terms = self._terms
        for op, bound in zip("<>", node.config.domain or (), strict=False):
            if math.isfinite(bound):
                outside = terms.test(op, x, terms.number(bound))
                term = terms.choice(outside, terms.number(math.nan), term)
        return term

    def _cast(self, x: GlslTerm, scalar: str) -> GlslTerm:
        if x.op == NUMBER and math.isfinite(x.number):
            return self._terms.number(x.number, scalar)
        if x.op == ">=" and x.inputs[0].scalar == scalar == "float":
            return self._terms.make("step", *x.inputs[::-1])
        return x if x.scalar == scalar else self._terms.make(scalar, x, scalar=scalar)

    def _sum(self, a: GlslTerm, b: GlslTerm) -> GlslTerm:
        """`mix`, where it is u (1 - t) + v t."""
        if a.op == b.op == "*" and a.scalar == "float":
            for start, rest in (a.inputs, a.inputs[::-1]):
                if rest.op == "-" and rest.inputs[0].number == 1 and rest.inputs[1] in b.inputs:
                    weight = rest.inputs[1]
                    end = b.inputs[0] if b.inputs[1] is weight else b.inputs[1]
                    return self._terms.make("mix", start, end, weight)
        return self._terms.add(a, b)

    def _difference(self, a: GlslTerm, b: GlslTerm) -> GlslTerm:
        """`fract` and `mod`, where it is x - floor(x) or x - y floor(x / y)."""
        terms = self._terms
        if b.op == "floor" and b.inputs[0] is a:
            return terms.make("fract", a)
        if b.op == "*" and b.inputs[1].op == "floor":
            period, quotient = b.inputs[0], b.inputs[1].inputs[0]
            quotients = [terms.make("/", a, period)]
            if period.number and abs(math.frexp(period.number)[0]) == 0.5:
                quotients.append(terms.make("*", terms.number(1 / period.number), a))
            if quotient in quotients:
                return terms.make("mod", a, period)
        return terms.subtract(a, b)

    def _product(self, a: GlslTerm, b: GlslTerm) -> GlslTerm:
        """`smoothstep`, where it is t t (3 - 2 t) of a t that is clamped to 0 and 1."""
        terms, t = self._terms, a.inputs[0] if a.op == "*" else a
        if t.op == "clamp" and [x.number for x in t.inputs[1:]] == [0, 1]:
            cubic = terms.make("-", terms.number(3), terms.make("*", terms.number(2), t))
            if a is terms.make("*", t, t) and b is cubic:
                return self._smoothstep(t.inputs[0])
        return terms.multiply(a, b)

    def _smoothstep(self, u: GlslTerm) -> GlslTerm:
        """With edges where u is (x - start) / width. GLSL's is undefined unless they rise."""
        x, start, width = u, 0.0, 1.0
        if u.op == "/" and (u.inputs[1].number or 0) > 0:
            x, width = u.inputs[0], u.inputs[1].number
        elif u.op == "*" and (u.inputs[0].number or 0) > 0:
            x, width = u.inputs[1], 1 / u.inputs[0].number
        if x.op in ("+", "-") and is_modest(shift := x.inputs[1].number) and abs(shift) < 8 * width:
            x, start = x.inputs[0], shift if x.op == "-" else -shift
        number = self._terms.number
        return self._terms.make("smoothstep", number(start), number(start + width), x)

    def _root(self, x: GlslTerm) -> GlslTerm:
        parts = summands(x, 4)
        if 2 <= len(parts) <= 4 and all(y.op == "*" and len(set(y.inputs)) == 1 for y in parts):
            return self._terms.make("length", *(y.inputs[0] for y in parts))
        return self._terms.make("sqrt", x)

    def _power(self, a: GlslTerm, b: GlslTerm) -> GlslTerm:
        """GLSL's `pow` is undefined for a negative base, and for 0 to a power of 0 or less."""
        terms, n = self._terms, b.number
        if n is not None and n.is_integer() and abs(n) <= 4:
            product = a if n else terms.number(1)
            for _ in range(int(abs(n)) - 1):
                product = terms.multiply(product, a)
            return terms.divide(terms.number(1), product) if n < 0 else product
        if n is None and not self._is_from_glsl and not (a.number or 0) > 0:
            return terms.make(f"{PREFIX}real_pow", a, b)
        if n is None or not n.is_integer() or a.op in _NEVER_NEGATIVE:
            return terms.make("pow", a, b)
        magnitude = terms.make("pow", terms.make("abs", a), b)
        return terms.multiply(terms.make("sign", a), magnitude) if n % 2 else magnitude

    def _angle(self, y: GlslTerm, x: GlslTerm) -> GlslTerm:
        """GLSL's `atan` is undefined at the origin."""
        terms, zero = self._terms, self._terms.number(0)
        angle = terms.make("atan", y, x)
        if self._is_from_glsl or x.number or y.number:
            return angle
        at_origin = terms.connective("&&", terms.test("==", x, zero), terms.test("==", y, zero))
        return terms.choice(at_origin, zero, angle)

    def _tanh(self, x: GlslTerm) -> GlslTerm:
        terms = self._terms
        if not self._is_from_glsl:
            x = terms.make("clamp", x, terms.number(-_TANH_IS_ONE), terms.number(_TANH_IS_ONE))
        return terms.make("tanh", x)

    def _clamp(self, x: GlslTerm, lo: GlslTerm, hi: GlslTerm) -> GlslTerm:
        """GLSL's `clamp` is undefined where its bounds cross."""
        terms = self._terms
        if hi.number == math.inf:
            return terms.make("max", x, lo)
        if lo.number == -math.inf:
            return terms.make("min", x, hi)
        if self._is_from_glsl or (lo.op == hi.op == NUMBER and lo.number <= hi.number):
            return terms.make("clamp", x, lo, hi)
        return terms.make("min", terms.make("max", x, lo), hi)


def tested_for_nan(graph: Graph) -> set[Node]:
    tests = (node for node in graph.nodes if node.op in ("IsNan", "IsFinite"))
    return set(ancestors(node for node in tests if not _guards_an_edge(node)))


def _guards_an_edge(node: Node) -> bool:
    """Whether a test for NaN or infinity is the library's, and not one that the user asked for."""
    composite = node.origin.composite
    return node.origin.forward is not None or (composite is not None and composite.name == "Step")


def _is_seldom_zero(length: GlslTerm, bound: GlslTerm, variables: Container[GlslTerm]) -> bool:
    """Whether it is a length that is 0 over no region: a component is a variable, moved at most."""

    def is_variable(component: GlslTerm) -> bool:
        parts = component.inputs if component.op in ("+", "-") else [component]
        is_given = all(x.op in (NAME, SWIZZLE, NUMBER) for x in parts)
        return is_given and sum(x in variables for x in parts) == 1

    return length.op == "length" and bound.number == 0 and any(map(is_variable, length.inputs))
