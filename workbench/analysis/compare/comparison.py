"""What `wb.compare` returns."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from workbench.analysis.bound_graph import TOLERANCE, BoundGraph, flat, spread
from workbench.analysis.compare import tables
from workbench.analysis.compare.attribution import Attribution, Attributor
from workbench.analysis.compare.pytest_case import pytest_case
from workbench.analysis.compare.scoring import Score, Scorer
from workbench.analysis.report import Block, Code, Headline, Note, as_text, listed
from workbench.analysis.rewrites import rewriter
from workbench.analysis.rewrites.rewriter import Retrace, Rewrite
from workbench.backend.glsl.runtime.shaders import ShaderError
from workbench.core import hooks, tree
from workbench.core.devices import Array, get_backend
from workbench.core.errors import BackendError
from workbench.core.graph import Graph
from workbench.formulas.render import python
from workbench.importers.framework import ImportedFunction
from workbench.transforms.control.opening import has_held_graphs, opened

T = TypeVar("T")
# Ops are ranked at each backend's worst points, and at others spread over where it is wrong.
_WORST_PROBED, _OTHERS_PROBED = 8, 40
# Loops are written out up to this many ops. Of a longer one, a few steps are.
_MOST_OPENED, _STEPS_PROBED = 300, 3


class MissingBackendError(BackendError, KeyError):
    """A result was asked of a backend that has none. A mapping must raise a KeyError."""

    def __str__(self) -> str:
        return str(self.args[0])  # a KeyError would print the message's repr


def _missing(backend: str, failures: Mapping[str, str]) -> Exception:
    for name in (backend, "exact"):
        if name in failures:
            return MissingBackendError(f"{name} did not run: {failures[name]}")
    return MissingBackendError(f"{backend} was not among the backends compared.")


class _WorstErrors(dict[str, float]):
    """A dict by backend, which says why an entry is missing."""

    def __init__(self, scores: Mapping[str, Score], failures: Mapping[str, str]) -> None:
        super().__init__({name: score.max_ulp for name, score in scores.items()})
        self._failures = failures

    def __missing__(self, backend: str) -> float:
        raise _missing(backend, self._failures)


class _ByBackend(Mapping[str, T]):
    """Computes each entry when it is first asked for, and says why one is missing."""

    def __init__(
        self, names: Sequence[str], compute: Callable[[str], T], failures: Mapping[str, str]
    ) -> None:
        self._names, self._compute, self._failures = list(names), compute, failures
        self._known: dict[str, T] = {}

    def __getitem__(self, backend: str) -> T:
        if backend not in self._names:
            raise _missing(backend, self._failures)
        if backend not in self._known:
            self._known[backend] = self._compute(backend)
        return self._known[backend]

    def __contains__(self, backend: object) -> bool:
        return backend in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return repr(dict(self))


class Comparison:
    """Each backend's results, their error against `exact`, and the op at fault.

    outputs: the whole results as NumPy arrays, nested as the function nests them.
    ulp: each element's error: infinite at a wrong NaN or infinity, NaN where `exact` is undecided.
    max_ulp: the largest finite error. `scores` counts the rest.
    sample: None, or the flat indices of the points that were scored; `ulp` then follows it.
    failures: why each backend that could not run did not. `backends` are those that ran.

    >>> c = wb.compare("(1 - cos(x)) / x^2", [1e-4, 1.0], backends=["cpu"])
    >>> c.outputs["cpu"][0], c.outputs["exact"][0], c.culprit("cpu")
    (np.float32(0.0), np.float32(0.5), 'Sub')
    """

    def __init__(
        self,
        bound: BoundGraph,
        backends: Sequence[str],
        retrace: Retrace | None = None,
        notes: Sequence[str] = (),
        frameworks: Mapping[str, Callable[[], list[Array]]] | None = None,
        imported: ImportedFunction | None = None,
    ) -> None:
        self.graph: Graph = bound.graph
        self.inputs = dict(zip(bound.graph.inputs, bound.arrays, strict=True))
        self.failures: dict[str, str] = {}
        self._uncompiled: dict[str, str] = {}
        self._bound, self._retrace = bound, retrace
        self._results: dict[str, list[Array]] = {}
        self._frameworks = frameworks = frameworks or {}
        for backend in [*backends, *frameworks]:
            try:
                if backend in frameworks:
                    self._results[backend] = frameworks[backend]()
                elif not get_backend(backend).is_reference:
                    self._results[backend] = bound.run(backend)
            except Exception as error:  # a user's kernel may raise anything
                self.failures[backend] = _message(error)
                if isinstance(error, ShaderError) and error.op:
                    self._uncompiled[backend] = error.op
        self.backends = tuple(self._results)
        self._measured: dict[str, tuple[Score, list[Array]]] = {}
        self.sample: Array | None = None
        self._imported = imported
        self.notes = list(notes)
        self.undecided = 0
        try:
            self._scorer = scorer = Scorer(bound, self._results)
            self._measured = {
                name: scorer.measure("cpu" if name in frameworks else name, ys)
                for name, ys in self._results.items()
            }
        except Exception as error:  # the reference may be running that same kernel
            self.failures["exact"] = _message(error)
        else:
            self.sample, self.undecided = scorer.sample, scorer.undecided
            self.notes += scorer.notes()
            if "exact" in backends:
                self._measured["exact"] = scorer.measure_reference()

        def by_backend(compute: Callable[[str], T]) -> Mapping[str, T]:
            return _ByBackend(list(self._measured), compute, self.failures)

        shown = [*self.backends, *([] if "exact" in self.failures else ["exact"])]
        self.outputs: Mapping[str, Any] = _ByBackend(shown, self._output, self.failures)
        self.ulp = by_backend(lambda name: self._nested(self._measured[name][1]))
        self.scores = by_backend(lambda name: self._measured[name][0])
        self.max_ulp: dict[str, float] = _WorstErrors(self.scores, self.failures)
        self._rankings = by_backend(self._rank)
        self._rewrites = by_backend(self._measure_rewrites)

    def agrees(self, backend: str) -> bool:
        """Whether the backend is within 16 ULP everywhere, with every NaN and infinity right.

        It is not if `exact` is undecided everywhere.
        """
        score = self.scores[backend]
        return score.agrees and not (score.worst is None and self.undecided)

    def culprit(self, backend: str) -> str | None:
        """The kernel where the error is born, or None if no error was found."""
        ranking = [] if self.scores[backend].agrees else self.ranking(backend)
        return ranking[0].kernel if ranking else None

    def uncompiled_kernel(self, backend: str) -> str | None:
        """The op whose GLSL kernel does not compile, if that is why the backend did not run."""
        return self._uncompiled.get(backend)

    def ranking(self, backend: str) -> list[Attribution]:
        """The function's ops, the most harmful first. It runs each op alone on this backend."""
        return self._rankings[backend]

    @cached_property
    def rewrites(self) -> list[Rewrite]:
        """Equal forms that were measured to be more accurate, on a backend that is off."""
        backend = self._first_wrong()
        return [] if backend is None else self._rewrites[backend]

    def rewrites_on(self, backend: str) -> list[Rewrite]:
        """Those that were measured to help on this backend."""
        return self._rewrites.get(backend, [])

    def _measure_rewrites(self, backend: str) -> list[Rewrite]:
        if self.agrees(backend) or backend in self._frameworks:
            return []
        before = flat(self._measured[backend][1])

        def measure(graph: Graph) -> Array:
            try:
                results = BoundGraph(graph, self._bound.arrays).run(backend)
            except BackendError:
                return before
            return flat(self._scorer.measure(backend, results)[1])

        with python.written_for(self._imported):
            return rewriter.measured(
                self.graph, self._retrace, backend, before, measure, as_formula=not self._imported
            )

    def test_case(self, backend: str | None = None) -> str:
        """The text of a pytest file that checks a backend's worst point.

        By default it is for the first backend that does not agree, and so it fails.
        """
        backend = backend or self._first_wrong() or next(iter(self.backends), "cpu")
        point = self.scores[backend].worst
        if point is None:
            raise ValueError("No element of the results was scored, so there is none to test.")
        bound, index = self._bound, point.index
        if bound.pointwise and math.prod(bound.shape) > 1:
            bound = bound.at(np.array([np.ravel_multi_index(index, bound.shape)]))
            index = (0,)
        return pytest_case(self.graph, bound, backend, point.output, index, point.exact)

    def plot(self, ax: Any = None) -> Any:
        """A matplotlib figure of each backend's error over the input."""
        return hooks.figure(self, ax=ax)

    def _first_wrong(self) -> str | None:
        ours = (name for name in self._measured if name not in self._frameworks)
        return next((name for name in ours if not self.scores[name].agrees), None)

    def _nested(self, arrays: Sequence[Array]) -> Any:
        return tree.unflatten(self.graph.structure, arrays)

    def _output(self, backend: str) -> Any:
        if backend not in self._results:
            return self._nested(self._bound.reference.rounded(self.graph.outputs))
        return self._nested(self._results[backend])

    @cached_property
    def _attributor(self) -> Attributor:
        bound = self._scorer.bound
        if has_held_graphs(bound.graph):
            graph = opened(
                bound.graph.on("cpu"), bound.arrays, _MOST_OPENED, samples=_STEPS_PROBED
            ).graph
            bound = BoundGraph(graph, bound.arrays)
        if not bound.pointwise or math.prod(bound.shape) <= _OTHERS_PROBED:
            return Attributor(bound)
        points = [spread(np.arange(math.prod(bound.shape)), _WORST_PROBED)]
        for _, outputs in self._measured.values():
            errors = np.fmax.reduce([each.ravel() for each in outputs], initial=0)
            points.append(np.argsort(errors)[-_WORST_PROBED:])
            points.append(spread(np.flatnonzero(errors > TOLERANCE), _OTHERS_PROBED))
        return Attributor(bound.at(np.unique(flat(points))))

    def _rank(self, backend: str) -> list[Attribution]:
        if backend not in self._results or backend in self._frameworks:
            return []  # neither the reference nor a framework is run op by op

        def behaviour(name: str) -> object:
            runner = get_backend(name)
            return runner.kernel_set, runner.native_math, flat(self._results[name]).tobytes()

        # Each op costs a shader, so stages that gave the very same bits are ranked once.
        equivalent = next(name for name in self.backends if behaviour(name) == behaviour(backend))
        return self._attributor.ranking(backend, equivalent)

    @property
    def scored(self) -> dict[str, Score]:
        """The scores of the backends that ran, without the reference's own."""
        return {name: self.scores[name] for name in self.backends if name in self.scores}

    def measure(self, results: Sequence[Array], like: str) -> tuple[Score, list[Array]]:
        """The score and the errors of results that were computed elsewhere, as by this backend."""
        return self._scorer.measure(like, results)

    def headline(
        self, others: Mapping[str, Score] | None = None, excused: Sequence[str] = ()
    ) -> Headline:
        """excused: backends that are allowed to be off, and so are no cause for alarm alone."""
        scored = {**self.scored, **(others or {})}
        wrong = [name for name, score in scored.items() if not score.agrees]
        is_excused = bool(wrong) and set(wrong) <= set(excused)
        if is_excused:
            scored = {name: score for name, score in scored.items() if name not in wrong}
            excused, wrong = wrong, []
        if not scored:
            return Headline("No backend could be scored against exact.", True)
        if all(score.worst is None for score in scored.values()):
            why = "exact is undecided everywhere" if self.undecided else "the result is empty"
            return Headline(f"Nothing was judged: {why}.", True)
        names = wrong or list(scored)
        if not self.failures and (not wrong or len(wrong) == len(scored) > 2) and len(scored) > 1:
            names = [f"Every backend but {listed(excused)}" if is_excused else "Every backend"]
        distance = f"more than {TOLERANCE} ULP from" if wrong else f"within {TOLERANCE} ULP of"
        text = f"{listed(names)} {'is' if len(names) == 1 else 'are'} {distance} exact"
        if not wrong and (self.undecided or self.sample is not None):
            text += " at the points that were judged"
        failed = f"{listed(list(self.failures))} did not run. " if self.failures else ""
        return Headline(f"{failed}{text}.", bool(wrong or self.failures))

    def failure_notes(self) -> list[str]:
        failed: dict[str, list[str]] = {}
        for name, why in self.failures.items():
            failed.setdefault(why, []).append(name)
        return [f"{listed(names)} did not run: {why}" for why, names in failed.items()]

    def blocks(self) -> Iterator[Block]:
        yield self.headline()
        if self.scored:
            yield tables.score_table(self.graph, self.scored)
        yield from self.failure_notes()
        # Backends that fail in the same way share one explanation.
        groups: dict[object, list[str]] = {}
        for name in filter(self.culprit, self.scored):
            first = self.ranking(name)[0]
            groups.setdefault((first.node, first.cause), []).append(name)
        for names in groups.values():
            ranking = self.ranking(names[0])[: tables.OPS_SHOWN]
            where, why = tables.error_origin(listed(names), ranking[0])
            yield Headline(where)
            if ranking[0].source is not None:
                yield Code(str(ranking[0].source))
            yield from (why, tables.op_table(names[0], ranking))
        if self.rewrites:
            yield Headline(tables.rewrite_caption(self.rewrites))
            yield tables.rewrite_table(self.rewrites)
        yield from map(Note, self.notes)

    def __repr__(self) -> str:
        return as_text(self.blocks())

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        return hooks.mimebundle(self)


def _message(error: Exception) -> str:
    return str(error) if isinstance(error, BackendError) else f"{type(error).__name__}: {error}"
