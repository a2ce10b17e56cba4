"""The one observable state that all views of a bench read."""

from __future__ import annotations

import functools
import math
import uuid
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import traitlets

from workbench.core import registry
from workbench.core.devices import default_device
from workbench.core.graph import Graph
from workbench.core.state import state as thread_state
from workbench.formulas import FormulaError
from workbench.views.entries import edited
from workbench.views.function import BenchFunction, Source, read, read_overlay
from workbench.views.graph.lineage import matching_nodes
from workbench.views.graph.spans import spelled
from workbench.views.lines import line_at
from workbench.views.plot.ranges import Range, slider_range
from workbench.widgets.state.history import History
from workbench.widgets.state.marks import MarkedState
from workbench.widgets.state.store import describe
from workbench.widgets.state.traits import PLOT_SETTINGS, SURFACE_SETTINGS

DEFAULT_FORMULA = "a sin(x) / x"
_DEFAULT_PROBE = (1.0, 0.5, 0.0)
_FOLLOWED = (
    *("formula", "backend", "dtype", "probe", "parameters", "overlays", "ranges"),
    *("x_scale", "y_scale", "data", "difference_step"),
)
_RESTORED = (*sorted(PLOT_SETTINGS), *SURFACE_SETTINGS, "ranges")  # by undo
_SET_FIRST = ("overlays", "ranges", "x_scale", "y_scale", "data")  # others depend on these
_SLIDERS_KEPT = 256


class _Version(NamedTuple):
    bench_function: BenchFunction
    settings: dict[str, Any]


def _new_defaults(old: BenchFunction, new: BenchFunction) -> Mapping[str, float]:
    """The sliders that a new function sets. An edit of GLSL sets those whose value it changed."""
    if not new.shader:
        return {} if new.text else new.defaults
    known = old.defaults if old.shader else {}
    return {name: value for name, value in new.defaults.items() if known.get(name) != value}


class State(MarkedState):
    """What is on the bench. Give one to several views, and they move together.

    >>> state = wb.widgets.State("a x^2", order=2)
    >>> state.parameters = {"a": 3.0}
    >>> state.function(2.0)
    Tensor(12., dtype=float32)
    >>> state.formula = "a x^"
    >>> state.text, state.error != ""
    ('a x^2', True)
    """

    typo: Any = traitlets.Any(None, read_only=True, help="The characters of `formula` at fault.")

    overlaid: tuple[BenchFunction, ...] = ()
    mathml = ""
    undone_typo = ""  # what redo brings back, since it may be half of a long edit

    def __init__(self, source: Source | BenchFunction | None = None, **traits: Any) -> None:
        super().__init__()
        if unknown := [name for name in traits if not self.has_trait(name)]:
            raise TypeError(f"A bench has no setting called {unknown[0]!r}.")
        self.id = uuid.uuid4().hex  # by which its views find each other in a page
        self.history: History[_Version] = History()
        self.has_typo = False
        self._run: Hashable = None  # the run of keys that the last step to undo stands for
        self._former_sliders: dict[str, tuple[float, Range]] = {}
        self._home = self.home_range
        backend = traits.pop("backend", None) or default_device()
        self._quietly(backend=backend)
        self.set_trait("float32_backend", backend)
        source = traits.pop("formula", source)
        self._show(read(DEFAULT_FORMULA))
        if source is not None:
            self.load(source)
        self._set_all(traits)
        self.history = History()
        registry.observe(self._registry_changed)

    def close(self) -> None:
        """Stop following the registries, and let go of the history."""
        registry.unobserve(self._registry_changed)
        self.history = History()

    @property
    def arguments(self) -> tuple[float, ...]:
        """One number for each input of `graph`: the probe, then the parameters."""
        return (*self.probe, *self.bench_function.uniforms(self.parameters).values())

    @property
    def results(self) -> int:
        """How many numbers the function gives at a point: two for `(cos(t), sin(t))`."""
        return len(self.graph.outputs) if self.variables else 1

    @property
    def function(self) -> Callable[..., Any]:
        """A function of the variables, with the parameters where the sliders stand."""
        keywords = self.bench_function.keywords(self.parameters)
        function = self.bench_function.function
        return functools.partial(function, **keywords) if keywords else function

    def load(self, source: Source | BenchFunction) -> None:
        """Put a formula or a Python function on the bench, as a step that can be undone."""
        with self.changing():
            if isinstance(source, str):
                self.formula = source
            elif callable(source) or isinstance(source, BenchFunction):
                self._read(source)
            else:
                read(source)  # says what is expected

    def start_over(self, source: Source, **settings: Any) -> None:
        """Show this function with these settings and no others, as one step to undo."""
        with self.one_step():
            self._former_sliders.clear()
            self._quietly(**{name: self.trait_defaults(name) for name in _RESTORED})
            self._home = self.home_range
            self.bench_function = read(DEFAULT_FORMULA)  # nothing of the old one carries over
            self._apply_dtype()
            self.load(source)
            self._set_all(settings)

    def _set_all(self, settings: Mapping[str, Any]) -> None:
        for name in sorted(settings, key=lambda name: [name != each for each in _SET_FIRST]):
            setattr(self, name, settings[name])

    def type_formula(self, text: str, run: Hashable = "keys") -> None:
        """Set the formula from the keyboard. The keys of one `run` are one step to undo."""
        with self.changing():
            if self.has_typo and self._run is not None:
                self._run = run  # a pause in the middle of a word ends nothing
            self._quietly(formula=text)
            self._read(text, run)

    @contextmanager
    def one_step(self) -> Iterator[None]:
        """Make the edits inside one step to undo."""
        with self.changing():
            before, history = self._version, self.history
            self.history = History()
            try:
                yield
            finally:
                self.history = history
                if self._version != before:
                    self._record_step(before)

    def undo(self) -> None:
        """Go back one edit, or from a typo to the last good formula."""
        with self.changing():
            if self.has_typo:
                typed = self.formula
                self._restore(self._version)
                self.undone_typo = typed
            elif self.history.past:
                self._restore(self.history.back(self._version))

    def redo(self) -> None:
        with self.changing():
            if self.undone_typo:
                self.formula = self.undone_typo
            elif self.history.future:
                self._restore(self.history.forward(self._version))

    @property
    def _version(self) -> _Version:
        return _Version(self.bench_function, {name: getattr(self, name) for name in _RESTORED})

    def _restore(self, version: _Version) -> None:
        self._run, self.undone_typo = None, ""
        with self.guard("formula"):
            self.bench_function = version.bench_function  # the probe is checked against it
            self._quietly(**version.settings)
            self._home = self.home_range
            self._apply_dtype()
            self._show(self.bench_function)
            self._changed.add("history")

    def _record(self, **earlier: Any) -> None:
        """Make a step to undo of settings that have just changed from these values."""
        self._record_step(_Version(self.bench_function, self._version.settings | earlier))

    def _record_step(self, before: _Version, run: Hashable = None) -> None:
        self.history.record(before)
        self._run = run
        self._changed.add("history")

    def _apply_dtype(self) -> None:
        self._quietly(backend=self.float32_backend)
        self.bench_function = self.bench_function.in_dtype(self.dtype)
        self.overlaid = tuple(read_overlay(each).in_dtype(self.dtype) for each in self.overlays)

    def _fit_axes(self) -> None:
        """Move a window that was at home to its new home, and keep a log axis positive."""
        (lo, hi), was_home, self._home = self.x_range, self.x_range == self._home, self.home_range
        is_log = self.x_scale == "log"
        if was_home or (is_log and hi <= 0):
            lo, hi = self._home
        elif is_log and lo <= 0:
            lo = hi / 1000
        if (lo, hi) != self.x_range:
            self.x_range = lo, hi
            if self.results == 1 and self.probe and not lo <= self.probe[0] <= hi:
                middle = math.sqrt(lo * hi) if is_log else (lo + hi) / 2
                self.probe = (middle, *self.probe[1:])
        if self.y_scale == "log" and self.y_range and self.y_range[0] <= 0:
            self.y_range = None

    def _quietly(self, **traits: Any) -> None:
        """Set traits as part of a larger change, without what setting each alone sets off."""
        outer, self._loading = self._loading, True
        try:
            for name, value in traits.items():
                setattr(self, name, value)
        finally:
            self._loading = outer

    def _read(self, source: Source | BenchFunction, run: Hashable = None) -> None:
        before, self.undone_typo = self._version, ""
        try:
            shader = self.bench_function.shader
            f = read(edited(shader, source) if shader and isinstance(source, str) else source)
            own = _new_defaults(self.bench_function, f)
            self._show(f, {**self.parameters, **own})
            self._quietly(ranges=self.ranges | {name: f.slider_ends(name) for name in own})
        except Exception as error:
            typo, place = None, ""
            if isinstance(error, FormulaError) and isinstance(source, str):
                typo = error.position, error.end
                place = f"Line {line_at(source, typo[0])}: " if "\n" in source.strip() else ""
            self.set_trait("typo", typo)
            self.has_typo = self.formula != self.text
            self.report("formula", place + describe(error))
            return
        if isinstance(source, str):
            self._quietly(formula=source)
        if f.function != before.bench_function.function and (run is None or run != self._run):
            self._record_step(before, run)

    def _show(self, f: BenchFunction, values: Mapping[str, float] | None = None) -> None:
        """Put this function on the bench. If it cannot be traced, nothing changes."""
        former = {name: value for name, (value, _) in self._former_sliders.items()}
        values = {**former, **(self.parameters if values is None else values)}
        probe = (*self.probe, *_DEFAULT_PROBE[len(self.probe) :])[: len(f.variables)]
        f = f.in_dtype(self.dtype)
        graph = f.trace(probe, values, self.backend)
        if self.graph is not None and len(probe) != len(self.probe):
            self._quietly(y_range=None, start=None)
        self.bench_function = f
        self._fit_parameters(values)
        self._adopt(graph)
        self._quietly(formula=self.text, probe=probe, selected=None)
        self.set_trait("span", None)
        self.set_trait("typo", None)
        self.has_typo = False
        for owner in ("formula", "trace", "action", "snapshot"):
            self.withdraw(owner)

    def _adopt(self, graph: Graph) -> None:
        self.text, self.mathml, self.spans = spelled(self.bench_function, graph)
        self.set_trait("graph", graph)
        self.set_trait("line_nodes", ())
        self.blame(None)

    def _fit_parameters(self, values: Mapping[str, float]) -> None:
        """One slider for each parameter of the function and of the overlays.

        One that goes is remembered, since typing `c + ` before `a` passes through `ca`.
        """
        wanted: dict[str, float] = {}
        for f in (self.bench_function, *self.overlaid):
            wanted |= {n: v for n, v in f.keywords(values).items() if n not in wanted}
        former = self._former_sliders
        ends = {name: former.pop(name)[1] for name in wanted if name in former} | self.ranges
        ranges = {name: slider_range(v, ends.get(name)) for name, v in wanted.items()}
        former |= {n: (v, self.ranges[n]) for n, v in self.parameters.items() if n not in wanted}
        self._former_sliders = dict(list(former.items())[-_SLIDERS_KEPT:])
        self._quietly(parameters=wanted, ranges=ranges)

    def _retrace(self, only_if_different: bool = False) -> None:
        """Trace the same function again, and keep the selection if its node is still there."""
        with self.guard("trace"):
            graph = self.bench_function.trace(self.probe, self.parameters, self.backend)
            if only_if_different and graph.signature() == self.graph.signature():
                return
            twins = matching_nodes(self.graph, graph)
            self._adopt(graph)
            self._quietly(selected=twins.get(self.selected))
            if not twins:
                self.set_trait("span", None)
            if not self.has_typo:
                self._quietly(formula=self.text)

    def _registry_changed(self) -> None:
        if thread_state.open_traces:
            return  # the function being traced registers ops of its own
        with self.changing():
            self._retrace()
            if self.has_typo:  # the op that the formula lacked may be there now
                self._read(self.formula)

    @traitlets.observe(*_FOLLOWED)
    def _follow(self, change: Any) -> None:
        """Bring the rest of the state into line with a trait that was set on its own."""
        if self._loading:
            return
        match change.name:
            case "formula":
                self._read(change.new)
            case "backend":
                self._retrace()
            case "probe" | "parameters":
                self._fit_parameters(self.parameters)
                shapes_the_graph = self.bench_function.fixed and change.name == "parameters"
                if self.graph.reads_values or shapes_the_graph:
                    self._retrace(only_if_different=True)
            case "overlays":
                self._record(overlays=change.old)
                self._apply_dtype()
                self._fit_parameters(self.parameters)
            case "dtype":
                self._record(dtype=change.old)
                self._apply_dtype()
                self._retrace()
            case "x_scale" | "y_scale" | "data":
                self._record(**{change.name: change.old})
                self._fit_axes()
            case "difference_step" if None in (change.old, change.new):  # a drag is no step
                self._record(difference_step=change.old)
            case "ranges":
                self.parameters = {
                    name: min(max(value, self.ranges[name][0]), self.ranges[name][1])
                    for name, value in self.parameters.items()
                }
