"""Elementwise kernels. The `wb_` functions are in shaders/math."""

from typing import Any

from workbench.backend.glsl import library
from workbench.backend.glsl.backend import kernel
from workbench.backend.glsl.snippets import Snippet, unary_kernel_func
from workbench.backend.glsl.values import TYPE_NAMES, Value
from workbench.core.dtypes import DType
from workbench.core.registry import get_op

_SAME = "return x;"
_BOTH = "return a && b;"
_EITHER = "return a || b;"


def _snippet(name: str, op_snippet: str, **variants: Any) -> None:
    op = get_op(name)
    kernel(name, Snippet(op_snippet, tuple(op.inputs), op.dtype, **variants))


def _from_library(*names: str, **variants: Any) -> None:
    """Ops that call the math library's function of the same name: Sin is `wb_sin`."""
    for name in names:
        _snippet(name, f"return wb_{name.lower()}({', '.join(get_op(name).inputs)});", **variants)


# casting
def cast(x: Value, *, dtype: DType) -> Value:
    target = TYPE_NAMES[dtype]
    if (x.type, target) == ("float", "int"):
        return unary_kernel_func(library.read("kernels/float_to_int"), dtype)(x)
    return unary_kernel_func(f"return {target}(x);", dtype)(x)


kernel("Cast", cast)
_snippet("FloatBitsToInt", "return floatBitsToInt(x);")
_snippet("IntBitsToFloat", "return intBitsToFloat(x);")
_snippet("StopGradient", _SAME)
_snippet("Unmask", _SAME)

# logic
_snippet("Equal", "return a == b;")
_snippet("NotEqual", "return a != b;")
_snippet("Less", "return a < b;", bool_snippet="return !a && b;")
_snippet("LessEqual", "return a <= b;", bool_snippet="return !a || b;")
_snippet("Greater", "return a > b;", bool_snippet="return a && !b;")
_snippet("GreaterEqual", "return a >= b;", bool_snippet="return a || !b;")
_from_library("IsNan", "IsInf", "IsFinite", "Signbit")
_snippet("LogicalAnd", _BOTH)
_snippet("LogicalOr", _EITHER)
_snippet("LogicalXor", "return a != b;")
_snippet("LogicalNot", "return !x;")
_snippet("BitwiseAnd", "return a & b;", bool_snippet=_BOTH)
_snippet("BitwiseOr", "return a | b;", bool_snippet=_EITHER)
_snippet("BitwiseXor", "return a ^ b;", bool_snippet="return a != b;")
_snippet("BitwiseNot", "return ~x;", bool_snippet="return !x;")
_snippet("LeftShift", "return wb_shift_left(a, b);")
_snippet("RightShift", "return wb_shift_right(a, b);")
_snippet("Select", "return condition ? a : b;")

# rounding
_from_library("Floor", "Ceil", "Trunc", "Round", int_snippet=_SAME)
_snippet("FloorDiv", "return wb_floor_div(a, b);", int_snippet="return wb_floor_div_int(a, b);")
_from_library("Mod", int_snippet="return wb_mod_int(a, b);")
_from_library("NextAfter")

# arithmetic
_snippet("Add", "return a + b;", bool_snippet=_EITHER)
_snippet("Sub", "return a - b;")
_snippet("Multiply", "return a * b;", bool_snippet=_BOTH)
_snippet("RealDiv", "return wb_divide(a, b);")
_snippet("Neg", "return -x;")
_snippet("Reciprocal", "return wb_divide(1.0, x);")
_snippet("Square", "return x * x;")
_snippet("OneMinusSquare", "return (1.0 - x) * (1.0 + x);")
_from_library("Sqrt", "Rsqrt", "Cbrt", "Hypot")

# kinks
_from_library("Sign", int_snippet="return sign(x);")
_snippet("Abs", "return abs(x);", bool_snippet=_SAME)
_from_library("CopySign")
_snippet("Maximum", "return wb_max(a, b);", int_snippet="return max(a, b);", bool_snippet=_EITHER)
_snippet("Minimum", "return wb_min(a, b);", int_snippet="return min(a, b);", bool_snippet=_BOTH)
_snippet(
    "ClipByValue",
    "return wb_min(wb_max(x, lo), hi);",
    int_snippet="return min(max(x, lo), hi);",
    bool_snippet="return (x || lo) && hi;",
)
_from_library("Relu", int_snippet="return max(x, 0);")

# exponential
_from_library("Exp", "Exp2", "Expm1", "Log", "Log1p", "Log2", "Log10", "LogAddExp")
_from_library(
    "Pow",
    int_snippet="return wb_pow_int(a, b);",
    shortcuts={
        -1: "return wb_divide(1.0, a);",
        3: "return a * a * a;",
        4: "return (a * a) * (a * a);",
    },
)
_snippet(
    "Powr",
    "return a < 0.0 ? wb_nan() : wb_pow(a, b);",
    shortcuts={2: "return a < 0.0 ? wb_nan() : a * a;"},
)

# trigonometric
_from_library("Sin", "Cos", "Tan", "Asin", "Acos", "Atan", "Atan2")

# hyperbolic
_from_library("Sinh", "Cosh", "Tanh", "Sech2", "Asinh", "Acosh", "Atanh")

# special
_from_library("Sigmoid", "Softplus", "Erf", "Erfc", "Gaussian")
_snippet("NormalCdf", "return wb_normal_cdf(x);")
_snippet("NormalPdf", "return wb_normal_pdf(x);")
_from_library("Tgamma", "Lgamma", "Digamma", "Erfcx", "ErfcxDecay", "LogNdtr", "Erfinv", "Ndtri")
_from_library("BesselJ0", "BesselJ1", "BesselY0", "BesselY1", "BesselI0", "BesselI1")
_from_library("BesselI0e", "BesselI1e", "BesselK0", "BesselK1", "BesselK0e", "BesselK1e")
_from_library("Polygamma", "Gammainc", "Gammaincc", "Betainc", "Betaincc", loops=128)
