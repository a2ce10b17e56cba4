"""Every limit on what a user may ask for. docs/limits.md explains them."""

import operator

FORMULA_LENGTH = 10_000
FORMULA_DEPTH = 200
GLSL_LENGTH = 200_000
GLSL_DEPTH = 200  # of expressions and statements in one function, and of macros in macros
GLSL_MACRO_TOKENS = 300_000  # that all the macros of one text give
GLSL_VALUE_SCALARS = 65_536  # in one array or struct
GLSL_INLINED_NODES = 300_000  # of the syntax tree, once calls are inlined
GLSL_UNROLLED_LOOP_OPS = 2_000  # a longer loop stays a loop
GLSL_LOOP_DEPTH = 8  # of loops that are not unrolled, one inside another
GLSL_UNROLLED_OPS = 100_000  # once calls are inlined and loops unrolled
GRAPH_NODES = 500_000
DERIVATIVE_ORDER = 8
WHILE_STEPS = 100_000
CURVE_POINTS = 1_024  # in one run of a plot of one variable, whatever its range
FIELD_POINTS = 16_384  # and of two
PLOT_OVERLAYS = 6
PLOT_BRANCHES = 64
PLOT_DECISIONS = 500  # by `if` and `while`, at one point
RANDOM_NUMBERS = 2**31 - 1
GLSL_MATRIX_ROWS = 512  # a factorisation runs a shader or two for each
GLSL_FFT_POINTS = 2**20  # along one axis
EXPORTED_ELEMENTS = 4_096
EXPORTED_LOOP_OPS = 4_096
PAGE_SHADER_OPS = 2_000  # a browser stalls while it compiles
SURFACE_SHADER_OPS = 12_000  # of a value and its gradient
PAGE_BYTES = 1_000_000
EXACT_PRECISION_BITS = 8_192
COMPARE_POINTS = 20_000  # judged by the reference; more are sampled
COMPARE_WORK = 400_000  # elements, over all ops, that compare computes exactly
IMPORTED_PARAMETERS = 500_000_000
IMPORTED_ELEMENTS = 1_000_000_000  # over the results of all the ops of one call
TEST_CASE_NUMBERS = 100_000


class LimitError(ValueError):
    """A request is past one of the stated limits.

    >>> wb.derivative(wb.sin, order=99)
    Traceback (most recent call last):
    workbench.core.limits.LimitError: The derivative order is 99; the limit is 8.
    """


def check(what: str, amount: int, limit: int, advice: str = "") -> None:
    if amount > limit:
        raise LimitError(f"{what} is {amount:,}; the limit is {limit:,}. {advice}".strip())


def check_order(order: int) -> None:
    if operator.index(order) < 0:
        raise ValueError(f"The derivative order cannot be negative, but it is {order}.")
    check("The derivative order", order, DERIVATIVE_ORDER)
