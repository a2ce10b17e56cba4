"""Whether a changed function, already seen to be finite, is what it would be offered as."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from workbench.analysis.diagnose.evaluation import Evaluation
from workbench.analysis.diagnose.fix import Change
from workbench.analysis.reference import MOST_EXACT_WORK, Reference, exact_work
from workbench.analysis.rewrites.table import LOG_OF_PRODUCT
from workbench.core.devices import Array
from workbench.core.dtypes import finfo, is_float, is_inexact
from workbench.core.errors import BackendError

_GUARD_SLACK = 1e-2  # acos(1 - 1e-6) is 0.0014, not 0


class Judge:
    """It holds the function as it was, at the failing input and at ordinary ones."""

    def __init__(self, original: Evaluation) -> None:
        self.original = original
        self.is_exact = exact_work(original.graph) <= MOST_EXACT_WORK

    @cached_property
    def truth(self) -> list[Array] | None:
        """The results without rounding or overflow: NaN where the function has no value."""
        graph = self.original.graph
        try:
            reference = Reference(graph, self.original.arrays, exact=self.is_exact)
            return [found.values for found in reference.values(graph.outputs)]
        except BackendError:  # an op has only a glsl kernel
            return None

    def _ordinary(self) -> Iterator[list[Array]]:
        """Numbers of either sign, and for a small graph, positive ones, which more ops take."""
        rng = np.random.default_rng(0)
        for low, high in [(-2, 2), (0.1, 0.9)] if self.is_exact else [(-1, 1)]:
            # A large graph's weights keep their own scale, or its results would only overflow.
            yield [
                rng.uniform(low, high, x.shape) * (1 if self.is_exact else min(_size(x), 1))
                if is_float(x.dtype)
                else x
                for x in self.original.arrays
            ]

    def accepts(self, changed: Evaluation, steps: Sequence[Change]) -> bool:
        if len(changed.passes.gradients) != len(self.original.passes.gradients):
            return False
        if any(step.rule.kind == "guard" for step in steps):
            is_true = _keeps(changed.outputs, self.original.outputs, _GUARD_SLACK)
        else:
            is_true = self.is_equal(changed, steps)
        is_local = all(step.rule.is_local for step in steps)
        return is_true and all(self._holds_at(x, changed, is_local) for x in self._ordinary())

    def is_near(self, changed: Evaluation) -> bool:
        """Whether the function has a true value at every element, and these results are close."""
        return (
            self.truth is not None
            and all(np.isfinite(y).all() for y in self.truth)
            and _keeps(changed.outputs, self.truth, _GUARD_SLACK)
        )

    def is_equal(self, changed: Evaluation, steps: Sequence[Change] = ()) -> bool:
        widens = any(step.rule is LOG_OF_PRODUCT for step in steps)
        if self.truth is None:
            return bool(steps) and not widens and _keeps(changed.outputs, self.original.outputs)
        if not _keeps(changed.outputs, self.truth):
            return False
        if any(step.rule.kind == "limit" for step in steps):
            return True
        # A finite result where the function has none is another function's. The reference in
        # float64 may itself overflow, so it counts only against a rule that can widen a domain.
        if self.is_exact:
            return all(np.isfinite(y).all() for y in self.truth)
        return not (widens and any(np.isnan(y).any() for y in self.truth))

    def _holds_at(self, inputs: Sequence[Array], changed: Evaluation, is_local: bool) -> bool:
        """No result or gradient is lost, and after a local change they stay but for rounding."""
        before, after = self.original.at(inputs), changed.at(inputs)
        try:
            wanted, is_finite = before.outputs, not after.count_not_finite
        except Exception:  # a user's kernel may refuse numbers that it was never given
            return True
        if not is_finite:
            pairs = zip(before.marks, after.marks, strict=True)
            if any((new & ~old).any() for old, new in pairs):
                return False
        if not is_local or _keeps(after.outputs, wanted):
            return True
        # The function as it was may be the inaccurate one.
        truth = Judge(before).truth
        return truth is not None and _keeps(after.outputs, truth)


def _size(array: Array) -> float:
    sizes = np.abs(array[np.isfinite(array)].astype(np.float64))
    return 2 * float(sizes.mean()) if sizes.any() else 1.0


def _keeps(results: Sequence[Array], wanted: Sequence[Array], slack: float = 0.0) -> bool:
    """Whether the results are close to those wanted, wherever those are finite."""
    for got, expected in zip(results, wanted, strict=True):
        if not is_inexact(got.dtype):
            continue
        info, known = finfo(got.dtype), np.isfinite(expected)
        size = np.abs(expected[known]).astype(np.float64)
        tolerance = max(1e-3, 16 * float(info.eps))
        # A sum's rounding is relative to its terms, which the other elements give an idea of.
        typical = np.median(size) if size.size else 0.0
        allowed = tolerance * (size + typical) + slack + float(info.smallest_normal)
        with np.errstate(all="ignore"):
            if not (np.abs(got[known] - expected[known]) <= allowed).all():
                return False
    return True
