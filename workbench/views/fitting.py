"""Least squares for a function's parameters: SciPy's solver, with our own Jacobian."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from workbench.analysis.report import Block, Column, Headline, Note, Table, as_text, counted, listed
from workbench.core import limits
from workbench.core.devices import Array
from workbench.core.dtypes import FLOAT64
from workbench.formulas import Formula
from workbench.views.function import BenchFunction
from workbench.views.plot.sampling import Sampler
from workbench.views.reports import markup

_TOLERANCE = 1e-13
_EVALUATIONS = 1_000
_GUESSES = 240
_OTHER_STARTS = 24
_WAVE_STARTS = 8
_SPECTRUM_POINTS = 2**14
_PADDING = 8  # the spectrum has this many frequencies for each whole number of cycles
_SEARCH_EVALUATIONS = 30  # from each other start
_SEARCH_POINTS = 256
_CLEARLY_BETTER = 0.8  # of the sum of squares that the sliders led to
_SINGULAR = 1e-7  # of the largest singular value, once each column has length 1
_LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True, eq=False, repr=False)
class FitResult:
    """What `Workbench.fit` found. Unless it is `ok`, `message` says why not, and the rest is empty.

    `standard_errors` are those of SciPy's `curve_fit`, and inf where the data does not settle one.
    `residuals` are the data less the function.
    """

    ok: bool
    message: str
    parameters: dict[str, float] = field(default_factory=dict)
    standard_errors: dict[str, float] = field(default_factory=dict)
    residuals: Array = field(default_factory=lambda: np.empty(0))
    notes: tuple[str, ...] = ()

    def blocks(self) -> list[Block]:
        if not self.ok:
            return [Headline(self.message, alarming=True)]
        columns = [
            Column("name", "parameter", "code"),
            Column("value", "value", "number"),
            Column("error", "standard error", "number"),
        ]
        rows = [
            {"name": name, "value": f"{value:.6g}", "error": f"{error:.4g}"}
            if np.isfinite(error := self.standard_errors[name])
            else {"name": name, "value": f"{value:.6g}", "error": "unknown", "alarming": ["error"]}
            for name, value in self.parameters.items()
        ]
        return [Headline(self.message), Table(columns, rows), *map(Note, self.notes)]

    def __repr__(self) -> str:
        return as_text(self.blocks())

    def _repr_html_(self) -> str:
        return markup.html(self.blocks())


class _Residuals:
    """The function less the data, and its Jacobian in the free parameters, in float64."""

    def __init__(self, sampler: Sampler, x: Array, y: Array) -> None:
        self.sampler, self.x, self.y = sampler, x, y
        self._last: tuple[bytes, Array] = b"", np.empty(0)

    def _rows(self, values: Array) -> Array:
        if self._last[0] != values.tobytes():
            self._last = values.tobytes(), self.sampler({}, self.x, *values)
        return self._last[1]

    def __call__(self, values: Array) -> Array:
        return self._rows(values)[0] - self.y

    def analytic_jacobian(self, values: Array) -> Array:
        return self._rows(values)[2:].T

    def jacobian(self, values: Array) -> Array:
        """The chain rule gives inf × 0 for `sqrt(a x)` at x = 0, so a difference stands in."""
        jacobian, here = self.analytic_jacobian(values).copy(), self(values)
        missing = ~np.isfinite(jacobian)
        for n in np.flatnonzero(missing.any(axis=0)):
            step = np.eye(len(values))[n] * 1e-7 * (abs(values[n]) or 1.0)
            slope = np.nan_to_num((self(values + step) - here) / step[n], posinf=0, neginf=0)
            jacobian[:, n] = np.where(missing[:, n], slope, jacobian[:, n])
        return jacobian

    def swings(self, values: Array) -> bool:
        """Whether the curve strays between the points by about as much as it varies at them."""
        x, first = np.unique(self.x, return_index=True)
        at_points = self._rows(values)[0, first]
        if len(x) < 2:
            return False
        between = x[:-1] + np.diff(x) * np.random.default_rng(0).random(len(x) - 1)
        strays = self.sampler({}, between, *values)[0] - np.interp(between, x, at_points)
        spread = np.mean(np.abs(at_points - at_points.mean()))
        # A pole or a narrow peak strays in a few gaps only.
        return bool(np.ptp(at_points) and np.mean(np.abs(strays) > 0.5 * spread) > 0.35)

    def minimize(self, start: Array, evaluations: int) -> Any:
        """SciPy's result, or None if the sum of squares is not finite at the start."""
        from scipy.optimize import least_squares  # it takes a third of a second to import

        # SciPy's test of the gradient is absolute, so the data's units are taken out.
        unit = np.max(np.abs(self.y)) or 1.0
        if not np.isfinite(np.sum((self(start) / unit) ** 2)):
            return None
        try:
            return least_squares(
                lambda values: self(values) / unit,
                start,
                lambda values: self.jacobian(values) / unit,
                x_scale="jac",
                ftol=_TOLERANCE,
                xtol=_TOLERANCE,
                gtol=_TOLERANCE,
                max_nfev=evaluations,
            )
        except (ValueError, np.linalg.LinAlgError):  # the Jacobian overflowed
            return None


def _sampler(f: BenchFunction, given: Mapping[str, float], free: list[str], batch: int) -> Sampler:
    """The free parameters become variables, so that the sampler's gradient is the Jacobian."""

    def of_parameters(x: Any, *values: Any) -> Any:
        return f.function(x, **f.keywords(given) | dict(zip(free, values, strict=True)))

    model = BenchFunction(of_parameters, (*f.variables, *free), {}, dtype=FLOAT64)
    return Sampler(model, "cpu", 1, batch)


def _other_starts(residuals: _Residuals, start: Array) -> list[Array]:
    """The best few of many guesses, each made of the data's own heights, places and rates."""
    x, y = residuals.x, residuals.y
    width, rng = np.ptp(x) or 1.0, np.random.default_rng(0)
    heights = [y.min(), y.max(), np.ptp(y), y.mean()]
    places = [x[y.argmax()], x[y.argmin()], np.median(x), width / 3, width / 20]
    rates = [rate / width for rate in (1, -1, 3, 10, 30)]
    pool = np.array([*heights, *places, *rates])
    guesses = [
        np.where(rng.random(len(start)) < 0.2, start, rng.choice(pool, len(start)))
        for _ in range(_GUESSES)
    ]
    misfits = [np.sum(residuals(guess) ** 2) for guess in guesses]
    return [guesses[n] for n in np.argsort(misfits)[:_OTHER_STARTS]]


def _frequency(x: Array, y: Array) -> float:
    """That of the strongest wave in data that is sorted by x, or 0 if none repeats."""
    if len(x) < 4 or x[0] == x[-1]:
        return 0.0
    steps = np.linspace(-1, 1, min(len(x), _SPECTRUM_POINTS))
    even = np.interp(np.linspace(x[0], x[-1], len(steps)), x, y)
    level = even - even.mean() - steps * (steps @ even) / (steps @ steps)
    cycles = np.abs(np.fft.rfft(level, _PADDING * (len(steps) - 1))).argmax() / _PADDING
    return float(cycles / (x[-1] - x[0])) if cycles >= 1.5 else 0.0


def _wave_starts(residuals: _Residuals, count: int, frequency: float) -> list[Array]:
    """The best few guesses in which one parameter is this frequency, in some form."""
    y, width, rng = residuals.y, np.ptp(residuals.x), np.random.default_rng(0)
    pool = [np.sqrt(2) * y.std(), y.mean(), 1 / width, width, 1.0, 2.5]
    guesses = rng.choice(pool, (_GUESSES, count))
    for guess in guesses:
        guess[rng.integers(count)] = rng.choice([2 * np.pi * frequency, frequency, 1 / frequency])
    # The shape decides, since the search soon mends a wrong height or offset.
    likeness = np.array([abs(np.corrcoef(residuals(guess) + y, y)[0, 1]) for guess in guesses])
    return list(guesses[np.argsort(-likeness)[:_WAVE_STARTS]])


def _best_other_start(residuals: _Residuals, start: Array) -> Array | None:
    order = np.argsort(residuals.x)
    # Evenly spaced points would let a wave of another frequency pass for the data's.
    stride = -(-len(order) // _SEARCH_POINTS)
    firsts = np.arange(0, len(order) - stride + 1, stride)
    some = order[firsts + np.random.default_rng(0).integers(stride, size=len(firsts))]
    few = _Residuals(residuals.sampler, residuals.x[some], residuals.y[some])
    guesses = _other_starts(few, start)
    if frequency := _frequency(residuals.x[order], residuals.y[order]):
        guesses += _wave_starts(few, len(start), frequency)
    found = [each for guess in guesses if (each := few.minimize(guess, _SEARCH_EVALUATIONS))]
    if not found:
        return None

    def oddness(values: Array) -> tuple[bool, int, float]:
        return few.swings(values), int(np.sum(values * start < 0)), np.sum(abs(values - start))

    # Of equal fits, take no alias, and of a width and its negative, the one like the sliders.
    least = min(each.cost for each in found)
    return min((each.x for each in found if each.cost <= 1.001 * least + _TOLERANCE), key=oddness)


def _standard_errors(jacobian: Array, residuals: Array) -> Array:
    lengths = np.linalg.norm(jacobian, axis=0)
    _, singular, directions = np.linalg.svd(jacobian / np.where(lengths, lengths, 1), False)
    settled = singular > _SINGULAR * singular[0]
    variance = np.sum(residuals**2) / (len(residuals) - len(lengths))
    spread = np.linalg.norm(directions[settled] / singular[settled, None], axis=0)
    unsettled = np.any(np.abs(directions[~settled]) > 1e-4, axis=0) | ~np.isfinite(variance)
    return np.where(unsettled, np.inf, np.sqrt(variance) * spread / lengths)


def fit(f: BenchFunction, parameters: Mapping[str, float], x: Array, y: Array) -> FitResult:
    """Fit a function of one variable with one result, starting from these parameters."""
    given = f.uniforms(parameters)
    free, start = list(given), np.array(list(given.values()))
    if len(x) < len(free):
        have = counted(len(x), "point")
        return FitResult(False, f"No fit: {have} cannot settle {len(free)} parameters.")
    sampler = _sampler(f, parameters, free, min(len(x), limits.CURVE_POINTS))
    residuals, notes = _Residuals(sampler, x, y), []
    with np.errstate(all="ignore"):
        found = residuals.minimize(start, _EVALUATIONS)
        other_start = _best_other_start(residuals, start)
        other = None if other_start is None else residuals.minimize(other_start, _EVALUATIONS)
        if other and (not found or other.cost < _CLEARLY_BETTER * found.cost - _TOLERANCE**2):
            found = other
            notes.append("The sliders' values led to no good fit, so it began from other guesses.")
        if failure := _failure(found, residuals, start, f, free):
            return FitResult(False, f"No fit: {failure} The sliders have not moved.")
        misfit = -residuals(found.x)
        errors = _standard_errors(residuals.jacobian(found.x), misfit)
        notes += _doubts(residuals, found.x, errors, free)
        fitted = dict(zip(free, found.x.tolist(), strict=True))
        notes += _rounding(f, {**parameters, **fitted}, x, y, misfit)
    if held := sorted(f.fixed):
        notes.append(f"Python needs {listed(held)} as a plain number, so it was not fitted.")
    if isinstance(f.function, Formula):
        notes += f.function.notes
    return FitResult(
        True,
        f"Fitted in float64 on cpu. The RMS residual is {np.sqrt(np.mean(misfit**2)):.4g}.",
        fitted,
        dict(zip(free, errors.tolist(), strict=True)),
        misfit,
        tuple(notes),
    )


def _failure(
    found: Any, residuals: _Residuals, start: Array, f: BenchFunction, free: list[str]
) -> str:
    if not found:
        bad = residuals.x[~np.isfinite(residuals(start))]
        if not len(bad):
            return "the squared residuals overflow. Move the curve nearer to the data first."
        return (
            f"the function is NaN or infinite at {counted(len(bad), 'point')} of the data, such as "
            f"{f.variables[0]} = {bad[0]:.4g}, with the sliders' values and every other guess."
        )
    reached = ", ".join(f"{name} = {value:.4g}" for name, value in zip(free, found.x, strict=True))
    if not found.success:
        return (
            f"after {found.nfev:,} steps the parameters were still drifting ({reached}). "
            "The function may suit this data only in a limit."
        )
    if np.max(np.abs(found.x)) > _LARGEST:
        return f"a slider cannot hold what it found ({reached}). Rescale the data."
    return ""


def _rounding(
    f: BenchFunction, parameters: Mapping[str, float], x: Array, y: Array, misfit: Array
) -> Iterator[str]:
    """A note if the bench's dtype visibly spoils the curve, as it does where x is a Unix time."""
    drawn = Sampler(f, "cpu", 0)(parameters, x)[0]
    if not np.all(np.abs(drawn - (y - misfit)) <= 0.005 * (np.ptp(y) or np.inf)):
        yield f"The plot rounds to {f.dtype}, so it is off. Choose float64 in the backend menu."


def _doubts(residuals: _Residuals, values: Array, errors: Array, free: list[str]) -> Iterator[str]:
    names, misfit = np.array(free), residuals(values)
    idle = ~residuals.jacobian(values).any(axis=0)
    if idle.any():
        yield f"A small change of {listed(names[idle].tolist())} does not change the residuals."
    if len(misfit) == len(free):
        yield "With as many parameters as points, no scatter is left to estimate errors from."
    elif tied := names[np.isinf(errors) & ~idle].tolist():
        yield f"The data does not settle {listed(tied)} separately: other values fit as well."
    if count := int(np.sum(~np.isfinite(residuals.analytic_jacobian(values)).all(axis=1))):
        yield f"At {counted(count, 'point')} the Jacobian is not finite, so a difference stood in."
    if residuals.swings(values):
        yield (
            "The curve swings between the points, so a frequency may be an alias of a lower one. "
            "Set its slider near the one you expect, and fit again."
        )
    # Noise changes sign from one point to the next. A curve of the wrong shape does not.
    ordered = misfit[np.argsort(residuals.x)]
    correlation = ordered[1:] @ ordered[:-1] / (ordered @ ordered)
    is_rounding = np.max(np.abs(misfit)) <= 1e-6 * np.max(np.abs(residuals.y))
    if correlation > max(0.5, 3 / np.sqrt(len(misfit))) and not is_rounding:
        yield (
            "The residuals follow a pattern, so the function may not suit the data, or a better "
            "fit may lie elsewhere. The standard errors assume independent noise."
        )
