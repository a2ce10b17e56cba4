"""The one observable state that all views of a bench read."""

from __future__ import annotations

import functools
import math
import numbers
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import traitlets
from traitlets import TraitError

from workbench.core import limits, registry
from workbench.core.devices import default_device, get_backend
from workbench.core.graph import Graph, Node
from workbench.core.origin import Span
from workbench.core.state import state as thread_state
from workbench.formulas import FormulaError, from_graph
from workbench.views.ranges import Range, checked_range, slider_range
from workbench.views.subject import Source, Subject, read, signature
from workbench.widgets.history import History
from workbench.widgets.store import Store, describe

DEFAULT_FORMULA = "a sin(x) / x"
DEFAULT_RANGE = (-6.0, 6.0)
_DEFAULT_PROBE = (1.0, 0.5, 0.0)
_TYPING_PAUSE = 1.5  # seconds; keys closer together than this are undone together


class Blame(NamedTuple):
    """Why a node is blamed, and a whole formula that would do better, if one is known."""

    reason: str = ""
    rewrite: str = ""


class _Version(NamedTuple):
    subject: Subject
    overlays: tuple[Source, ...]
    parameters: dict[str, float]


class State(Store):
    """What is on the bench. Give one to several views, and they move together.

    >>> state = wb.widgets.State("a x^2", order=2)
    >>> state.parameters = {"a": 3.0}
    >>> state.function(2.0)
    Tensor(12., dtype=float32)
    >>> state.formula = "a x^"
    >>> state.text, state.error != ""
    ('a x^2', True)
    """

    formula = traitlets.Unicode(help="The text in the bar, which may hold a typo.")
    backend = traitlets.Unicode("cpu")
    order = traitlets.Int(1, help="The highest derivative on the plot.")
    parameters: Any = traitlets.Dict(help="The value of each slider.")
    ranges: Any = traitlets.Dict(help="The ends of each slider.")
    overlays: Any = traitlets.Any((), help="More functions to draw on the same axes.")
    x_range: Any = traitlets.Any(DEFAULT_RANGE)
    y_range: Any = traitlets.Any(None, allow_none=True, help="None fits the range to the curves.")
    probe: Any = traitlets.Any((), help="The point under study: one number for each variable.")
    taylor = traitlets.Bool(False, help="Whether the probe shows its Taylor polynomial.")
    start: Any = traitlets.Any(None, allow_none=True, help="Where the optimisers set out from.")
    learning_rate = traitlets.Float(0.05)
    selected: Any = traitlets.Instance(Node, allow_none=True)

    span: Any = traitlets.Any(None, read_only=True, help="The selected characters of `text`.")
    graph: Any = traitlets.Any(read_only=True, help="The function, traced on scalars.")
    blamed: Any = traitlets.Any(None, read_only=True, help="The node that `blame` named.")
    verdict: Any = traitlets.Any(Blame(), read_only=True)
    typo: Any = traitlets.Any(None, read_only=True, help="The characters of `formula` at fault.")

    subject: Subject  # the last good function
    overlaid: tuple[Subject, ...] = ()
    text = ""  # the subject as a formula; empty for a Python function that has none
    mathml = ""
    spans: Mapping[Node, tuple[int, int]]  # where each node stands in `text`

    def __init__(self, source: Source | None = None, **traits: Any) -> None:
        super().__init__()
        if unknown := [name for name in traits if not self.has_trait(name)]:
            raise TypeError(f"A bench has no setting called {unknown[0]!r}.")
        self.history: History[_Version] = History()
        self._loading = False
        self._has_typo = False
        self._typed_at = -math.inf
        self._quietly(backend=traits.pop("backend", None) or default_device())
        source = traits.pop("formula", source)
        self._show(read(DEFAULT_FORMULA))
        if source is not None:
            self._quietly(parameters={})
            self.load(source)
        for name in sorted(traits, key=lambda name: (name != "overlays", name != "ranges")):
            setattr(self, name, traits[name])
        self.history = History()
        registry.observe(self._registry_changed)

    def close(self) -> None:
        """Stop following the registries, and let go of the history."""
        registry.unobserve(self._registry_changed)
        self.history = History()

    @property
    def variables(self) -> tuple[str, ...]:
        return self.subject.variables

    @property
    def arguments(self) -> tuple[float, ...]:
        """One number for each input of `graph`: the probe, then the parameters."""
        return (*self.probe, *self.subject.uniforms(self.parameters).values())

    @property
    def function(self) -> Callable[..., Any]:
        """A function of the variables, with the parameters where the sliders stand."""
        keywords = self.subject.keywords(self.parameters)
        function = self.subject.function
        return functools.partial(function, **keywords) if keywords else function

    def load(self, source: Source) -> None:
        """Put a formula or a Python function on the bench, as a step that can be undone."""
        with self.changing():
            if isinstance(source, str):
                self.formula = source
            elif callable(source):
                self._read(source)
            else:
                read(source)  # says what is expected

    def type_formula(self, text: str) -> None:
        """Set the formula from the keyboard: a run of keys is one step to undo."""
        with self.changing():
            self._quietly(formula=text)
            self._read(text, typed=True)

    def select_span(self, span: tuple[int, int] | None) -> None:
        """Select characters of `text`, and the node that they stand for, if there is one."""
        with self.changing():
            nodes = [node for node in self.graph.nodes if self.spans.get(node) == span and span]
            if span and not nodes:  # a name, or a part that is written twice and computed once
                code = self.text[slice(*span)]
                nodes = [n for n, at in self.spans.items() if self.text[slice(*at)] == code]
                nodes += [x for x in self.graph.inputs if x.attrs["name"] == code]
            self.selected = nodes[-1] if nodes else None
            self.set_trait("span", span)

    def blame(self, node: Node | None, reason: str = "", rewrite: str = "") -> None:
        """Mark a node of `graph` in every view. The bar shows the reason, and offers `rewrite`."""
        with self.changing():
            self.set_trait("blamed", node)
            self.set_trait("verdict", Blame(reason, rewrite))

    def undo(self) -> None:
        """Go back one edit, or from a typo to the last good formula."""
        with self.changing():
            if self._has_typo:
                self._restore(self._version)
            elif self.history.past:
                self._restore(self.history.back(self._version))

    def redo(self) -> None:
        with self.changing():
            if self.history.future:
                self._restore(self.history.forward(self._version))

    @property
    def _version(self) -> _Version:
        return _Version(self.subject, self.overlays, self.parameters)

    def _restore(self, version: _Version) -> None:
        self._typed_at = -math.inf
        with self.guard("formula"):
            self.overlaid = tuple(map(read, version.overlays))
            self._quietly(overlays=version.overlays, parameters=version.parameters)
            self._show(version.subject)

    def _quietly(self, **traits: Any) -> None:
        """Set traits as part of a larger change, without what setting each alone sets off."""
        outer, self._loading = self._loading, True
        try:
            for name, value in traits.items():
                setattr(self, name, value)
        finally:
            self._loading = outer

    def _read(self, source: Source, typed: bool = False) -> None:
        before = self._version
        try:
            subject = read(source)
            own = {} if subject.text else subject.defaults
            self._show(subject, {**self.parameters, **own})
        except Exception as error:
            at_fault = isinstance(error, FormulaError) and isinstance(source, str)
            self.set_trait("typo", (error.position, error.end) if at_fault else None)  # type: ignore[attr-defined]
            self._has_typo = self.formula != self.text
            self.report("formula", describe(error))
            return
        if isinstance(source, str):
            self._quietly(formula=source)
        same_run = typed and time.monotonic() - self._typed_at < _TYPING_PAUSE
        self._typed_at = time.monotonic() if typed else -math.inf
        if subject.function != before.subject.function and not same_run:
            self.history.record(before)

    def _show(self, subject: Subject, values: Mapping[str, float] | None = None) -> None:
        """Make this the subject. If it cannot be traced, nothing changes."""
        values = self.parameters if values is None else values
        probe = (*self.probe, *_DEFAULT_PROBE[len(self.probe) :])[: len(subject.variables)]
        graph = subject.trace(probe, values, self.backend)
        if self.graph is not None and len(probe) != len(self.probe):
            self._quietly(y_range=None, start=None)
        self.subject = subject
        self._fit_parameters(values)
        self._adopt(graph)
        self._quietly(formula=self.text, probe=probe, selected=None)
        self.set_trait("span", None)
        self.set_trait("typo", None)
        self._has_typo = False
        for owner in ("formula", "trace", "action", "still"):
            self.withdraw(owner)

    def _adopt(self, graph: Graph) -> None:
        self.text, self.mathml, self.spans = _written(self.subject, graph)
        self.set_trait("graph", graph)
        self.blame(None)

    def _fit_parameters(self, values: Mapping[str, float]) -> None:
        """One slider for each parameter of the subject and of the overlays."""
        wanted: dict[str, float] = {}
        for subject in (self.subject, *self.overlaid):
            wanted |= {n: v for n, v in subject.keywords(values).items() if n not in wanted}
        ranges = {name: slider_range(v, self.ranges.get(name)) for name, v in wanted.items()}
        self._quietly(parameters=wanted, ranges=ranges)

    def _retrace(self, only_if_different: bool = False) -> None:
        """Trace the same function again, and keep the selection if its node is still there."""
        with self.guard("trace"):
            graph = self.subject.trace(self.probe, self.parameters, self.backend)
            if only_if_different and signature(graph) == signature(self.graph):
                return
            old = self.graph
            same_ops = [node.op for node in graph.nodes] == [node.op for node in old.nodes]
            twins = dict(zip(old.nodes, graph.nodes, strict=True)) if same_ops else {}
            self._adopt(graph)
            self._quietly(selected=twins.get(self.selected))
            if not same_ops:
                self.set_trait("span", None)
            if not self._has_typo:
                self._quietly(formula=self.text)

    def _registry_changed(self) -> None:
        if thread_state.open_traces:
            return  # the function being traced registers ops of its own
        with self.changing():
            self._retrace()
            if self._has_typo:  # the op that the formula lacked may be there now
                self._read(self.formula)

    @traitlets.observe("formula")
    def _formula_changed(self, change: Any) -> None:
        if not self._loading:
            self._read(change.new)

    @traitlets.observe("backend")
    def _backend_changed(self, change: Any) -> None:
        if not self._loading:
            self._retrace()

    @traitlets.observe("probe", "parameters")
    def _inputs_changed(self, change: Any) -> None:
        if self._loading:
            return
        self._fit_parameters(self.parameters)
        if self.graph.reads_values or (self.subject.fixed and change.name == "parameters"):
            self._retrace(only_if_different=True)

    @traitlets.observe("overlays")
    def _overlays_changed(self, change: Any) -> None:
        if not self._loading:
            self.history.record(self._version._replace(overlays=change.old))
            self.overlaid = tuple(map(read, change.new))
            self._fit_parameters(self.parameters)

    @traitlets.observe("ranges")
    def _ranges_changed(self, change: Any) -> None:
        if not self._loading:
            ends = self.ranges
            self.parameters = {
                name: min(max(value, ends[name][0]), ends[name][1])
                for name, value in self.parameters.items()
            }

    @traitlets.observe("selected")
    def _selected_changed(self, change: Any) -> None:
        if not self._loading:
            self.set_trait("span", self.spans.get(change.new))

    @traitlets.validate("backend")
    def _valid_backend(self, proposal: Any) -> str:
        get_backend(proposal.value).require()
        return proposal.value

    @traitlets.validate("order")
    def _valid_order(self, proposal: Any) -> int:
        if proposal.value < 0:
            raise TraitError(f"The derivative order cannot be negative: {proposal.value}.")
        limits.check("The derivative order", proposal.value, limits.DERIVATIVE_ORDER)
        return proposal.value

    @traitlets.validate("parameters", "ranges")
    def _valid_sliders(self, proposal: Any) -> dict[str, Any]:
        if self._loading:
            return proposal.value
        if unknown := [name for name in proposal.value if name not in self.parameters]:
            has = ", ".join(self.parameters) or "none"
            raise TraitError(f"There is no parameter {unknown[0]!r}. The bench has {has}.")
        check = checked_range if proposal.trait.name == "ranges" else _number
        given = {name: check(value, name) for name, value in proposal.value.items()}
        return {**getattr(self, proposal.trait.name), **given}

    @traitlets.validate("overlays")
    def _valid_overlays(self, proposal: Any) -> tuple[Source, ...]:
        given = proposal.value
        overlays = (given,) if isinstance(given, str) or callable(given) else tuple(given)
        limits.check("The number of overlays", len(overlays), limits.PLOT_OVERLAYS)
        for subject in map(read, overlays):
            if len(subject.variables) != 1:
                raise TraitError(f"An overlay has one variable, but {subject.name} has more.")
            subject.trace([1.0], {})
        return overlays

    @traitlets.validate("x_range", "y_range")
    def _valid_range(self, proposal: Any) -> Range | None:
        if proposal.value is None:
            return DEFAULT_RANGE if proposal.trait.name == "x_range" else None
        return checked_range(proposal.value, proposal.trait.name)

    @traitlets.validate("probe", "start")
    def _valid_point(self, proposal: Any) -> tuple[float, ...] | None:
        name, point = proposal.trait.name, proposal.value
        if point is None and name == "start":
            return None
        point = tuple(point) if hasattr(point, "__len__") else (point,)
        wanted = self.variables[:2] if name == "start" else self.variables
        if len(point) != len(wanted):
            raise TraitError(f"The {name} needs one number for each of {', '.join(wanted)}.")
        return tuple(_number(value, f"The {name}") for value in point)

    @traitlets.validate("learning_rate")
    def _valid_rate(self, proposal: Any) -> float:
        if not 0 < proposal.value < math.inf:
            raise TraitError(f"The learning rate must be positive, not {proposal.value}.")
        return proposal.value

    @traitlets.validate("selected")
    def _valid_node(self, proposal: Any) -> Node | None:
        if proposal.value is not None and proposal.value not in self.graph.nodes:
            raise TraitError("Only a node of the bench's own graph can be selected.")
        return proposal.value


def _number(value: Any, name: str) -> float:
    is_scalar = isinstance(value, numbers.Real) or getattr(value, "shape", None) == ()
    if not is_scalar or not abs(float(value)) <= 3.4e38:
        raise TraitError(f"{name} must be a finite float32 number, not {value!r}.")
    return float(value)


def _written(subject: Subject, graph: Graph) -> tuple[str, str, dict[Node, tuple[int, int]]]:
    """The formula, its MathML, and the span of each node. A Python function is written as one."""
    if subject.text is not None:
        sources = {node: node.origin.source for node in graph.nodes}
        spans = {n: (at.start, at.end) for n, at in sources.items() if isinstance(at, Span)}
        return subject.text, subject.function.mathml(), spans  # type: ignore[attr-defined]
    if not graph.reads_values:
        try:
            written = from_graph(graph, variables=subject.variables)
            return written.text, written.mathml(), dict(written.spans)
        except FormulaError:
            pass
    return "", "", {}
