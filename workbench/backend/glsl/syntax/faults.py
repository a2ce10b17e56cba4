"""How the parser words and places its errors."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from workbench.backend.glsl.syntax.tree import TextSpan
from workbench.core import limits
from workbench.core.formula_error import FormulaError


def fault(cause: str, span: TextSpan, suggestion: str = "") -> FormulaError:
    return FormulaError(cause, span.start, span.end, suggestion)


def near_name(name: str, known: Iterable[str]) -> str:
    by_lower_case = {other.lower(): other for other in sorted(known)}
    close = difflib.get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.7)
    return f"Did you mean {by_lower_case[close[0]]}?" if close else ""


def check_depth(depth: int, span: TextSpan) -> None:
    if depth > limits.GLSL_DEPTH:
        what = f"The depth of nesting on line {span.line}"
        limits.check(what, depth, limits.GLSL_DEPTH, "Give some of the parts names of their own.")


@contextmanager
def reading(text: str) -> Iterator[None]:
    """Gives errors the text that their positions refer to."""
    try:
        yield
    except FormulaError as error:
        error.text = error.text or text
        raise
    except RecursionError:
        # Python's own limit comes first if the caller's stack is already deep.
        raise limits.LimitError(
            f"The GLSL is nested too deeply; the limit is at most {limits.GLSL_DEPTH} levels."
        ) from None
