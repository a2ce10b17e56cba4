"""Python's `max` and its like test tensors out of sight, so advice about `if` would puzzle."""

import numpy as np
import pytest

import workbench as wb
from workbench.core.errors import ShapeError, TracerError

X = np.array([1.0, -2.0, 3.0], np.float32)
RUNS = [wb.jit, wb.vmap, wb.derivative, lambda f: lambda x: f(wb.asarray(x))]


@pytest.mark.parametrize("run", RUNS)
@pytest.mark.parametrize(
    ("f", "advice"),
    [
        (lambda x: 2 * max(abs(x) - 0.5, 0), "Python's max .* wb.maximum"),
        (lambda x: max(min(x, 1), 0), "Python's min .* wb.minimum"),
        (lambda x: max(*[x, -x]), "Python's max .* wb.maximum"),
        (lambda x: max(k * x for k in (1, 2)), "Python's max .* wb.maximum"),
        (lambda x: sorted([x, -x])[0], "Python's sorted .* wb.sort"),
    ],
)
def test_the_error_names_the_built_in_and_our_function(run, f, advice):
    with pytest.raises((ShapeError, TracerError), match=advice) as raised:
        run(f)(X)
    assert "wb.where" not in str(raised.value)


@pytest.mark.parametrize("run", RUNS)
@pytest.mark.parametrize(
    "f", [lambda x: x if max(1, 2) > x else -x, lambda x: max(1 if x > 0 else 2, 0) * x]
)
def test_an_if_beside_a_max_is_still_an_if(run, f):
    with pytest.raises((ShapeError, TracerError), match=r"Use wb\.where"):
        run(f)(X)
