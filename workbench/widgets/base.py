"""What every widget of a bench has in common."""

from __future__ import annotations

import base64
import uuid
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Any, ClassVar

import anywidget
import traitlets
from IPython import get_ipython
from IPython.display import display
from matplotlib.figure import Figure

from workbench.views.function import Source
from workbench.views.snapshots import png
from workbench.widgets.saved_output import Bundle, SavedOutput, saved_bundle
from workbench.widgets.slot import Slot
from workbench.widgets.state.state import State


class Shared(traitlets.Any):
    """A widget's trait that lives in its state."""

    def get(self, obj: Any, cls: Any = None) -> Any:
        return getattr(obj.state, str(self.name))

    def set(self, obj: Any, value: Any) -> None:
        setattr(obj.state, str(self.name), value)


class StateWidget(anywidget.AnyWidget):
    """A widget over a state. The state's settings are observable traits of the widget too."""

    formula = Shared()
    backend = Shared()
    order = Shared()
    parameters = Shared()
    ranges = Shared()
    overlays = Shared()
    x_range = Shared()
    y_range = Shared()
    t_range = Shared()
    x_scale = Shared()
    y_scale = Shared()
    dtype = Shared()
    difference_step = Shared()
    data = Shared()
    probe = Shared()
    taylor = Shared()
    start = Shared()
    learning_rate = Shared()
    camera = Shared()
    colour_by = Shared()
    error = Shared(read_only=True)

    # The page needs the comm's id, and to know when the saved output has fallen behind.
    _id = traitlets.Unicode().tag(sync=True)
    _revision = traitlets.Int(0).tag(sync=True)

    state: State
    _is_open = False
    _saved: SavedOutput | None = None
    _saved_revision = 0

    def __init__(self, **options: Any) -> None:
        self._id = options.setdefault("model_id", uuid.uuid4().hex)
        super().__init__(**options)
        self.on_msg(self._received)

    def _bind(self, source: Source | State | None, options: dict[str, Any]) -> None:
        """Find or make the state, and take its settings out of `options`."""
        own = type(self).class_trait_names()
        if unknown := [name for name in options if name not in own]:
            raise TypeError(f"{type(self).__name__} has no setting called {unknown[0]!r}.")
        self._shared = [n for n, trait in self.traits().items() if isinstance(trait, Shared)]
        settings = {name: options.pop(name) for name in list(options) if name in self._shared}
        self._owns_state = not isinstance(source, State)
        if isinstance(source, State):
            self.state = source
            for name, value in settings.items():
                setattr(source, name, value)
        else:
            self.state = State(source, **settings)
        self.state.observe(self._relay, self._shared)
        self.state.observe(self._after_batch, type="batch")
        self._is_open = True

    def _relay(self, change: Any) -> None:
        self.notify_change(traitlets.Bunch({**change, "owner": self}))

    def _after_batch(self, change: Any) -> None:
        """Called with the names of the state's traits that changed together, as `change.new`."""

    @property
    def function(self) -> Callable[..., Any]:
        """What is on the bench, with the parameters where the sliders stand."""
        return self.state.function

    @function.setter
    def function(self, source: Source) -> None:
        self.state.load(source)

    def snapshot(self) -> Figure | None:
        """The view as it stands, if it has a picture."""
        return None

    def _fallback_figure(self) -> Figure | None:
        """What a saved notebook shows in the widget's place, where no kernel runs."""
        return self.snapshot()

    def _fallback_code(self) -> str:
        return ""

    def _picture(self) -> bytes | None:
        with self.state.guard("snapshot"):
            figure = self._fallback_figure() if self._is_open else None
            return None if figure is None else png(figure)
        return None

    def _repr_mimebundle_(self, **options: Any) -> Any:
        live, metadata = super()._repr_mimebundle_(**options) or ({}, {})
        bundle = {**live, "text/plain": repr(self)}
        if picture := self._picture():
            bundle["image/png"] = base64.b64encode(picture).decode()
        return (bundle, metadata) if metadata else bundle  # Colab finds its widget manager there

    def _ipython_display_(self) -> None:
        """Show the widget, and after it the output that a saved notebook keeps of it."""
        shell = get_ipython()
        if self.comm is None or not hasattr(shell, "kernel"):
            display({"text/plain": repr(self)}, raw=True)
            return
        live, metadata = super()._repr_mimebundle_() or ({}, {})
        display({**live, "text/plain": ""}, metadata=metadata, raw=True)
        with self.state.changing():
            self._saved_output().show()

    def _saved_output(self) -> SavedOutput:
        """The saved output, brought up to date. From the first call on, it follows each cell."""
        with self.state.changing():
            if self._saved is None:
                self._saved = SavedOutput(self._id, self._saved_bundle())
                self.observe(self._count_revision, self.keys)
                get_ipython().events.register("post_run_cell", self._update_saved)
            self._update_saved()
            return self._saved

    def _saved_bundle(self) -> Bundle:
        self._saved_revision = self._revision
        return saved_bundle(self._id, repr(self), self._picture(), self._fallback_code())

    def _shows_in_saved(self, key: str) -> bool:
        """Whether a change of this synced trait can change the saved output."""
        return key not in ("request", "answered", "status", "_revision")

    def _count_revision(self, change: Any) -> None:
        if self._shows_in_saved(change.name):
            self._revision += 1

    def _update_saved(self, cell_result: Any = None) -> None:
        with self.state.changing():
            if self._saved and self._saved_revision != self._revision:
                self._saved.update(self._saved_bundle())

    def _received(self, widget: Any, content: Any, buffers: Any) -> None:
        if content == {"action": "save_output"}:
            bundle = self._saved_output().bundle
            self.send({"saved_output": bundle, "revision": self._saved_revision})
        elif isinstance(content, Mapping) and "action" in content:
            self._act_for_page(content)

    def _act_for_page(self, message: Mapping[str, Any]) -> None:
        raise NotImplementedError

    def __repr__(self) -> str:
        shown = self.state.bench_function.name if hasattr(self, "state") else ""
        return f"{type(self).__name__}({shown!r})"

    def _release(self) -> None:
        """Called once, by `close`."""

    def close(self) -> None:
        """Free all that the widget holds. On the page, its saved output takes its place."""
        if self._is_open:
            with self.state.changing():
                if self._saved:
                    self._update_saved()
                    get_ipython().events.unregister("post_run_cell", self._update_saved)
                self._is_open, self._saved = False, None
                self.on_msg(self._received, remove=True)
                self.state.unobserve(self._relay, self._shared)
                self.state.unobserve(self._after_batch, type="batch")
                self._release()
                if self._owns_state:
                    self.state.close()
            if self.comm is not None:
                self.layout.close()
        if hasattr(self, "_trait_values"):
            super().close()


class View(StateWidget):
    """One view of a state. It takes a formula, a Python function, or a `State` to share.

    A subclass names the state's traits that it `watches`, and turns them into its own synced
    traits in `refresh`. Its module calls `act(model, "name", {...})` to run its `on_name(...)`,
    or for a drag `steering(...).set({...})`, which runs `on_steer` with the latest settings.
    All run under the state's lock, and their exceptions are shown and not raised.
    """

    watches: ClassVar[frozenset[str]] = frozenset()

    active = traitlets.Bool(True, help="A hidden view computes nothing until it is shown.")
    shows_status = traitlets.Bool(True, help="Whether errors and progress appear in this view.")
    slot: Any = traitlets.Instance(Slot, allow_none=True, help="Its place in a bench, if any.")
    status: Any = traitlets.Dict().tag(sync=True)
    # What a drag or the keyboard asks for, and the last request whose results have been sent.
    request: Any = traitlets.Dict().tag(sync=True, echo_update=False)
    answered = traitlets.Unicode().tag(sync=True)

    def __init__(self, source: Source | State | None = None, **options: Any) -> None:
        self._stale = set(self.watches)
        self._is_ready = False
        self._bind(source, options)
        if options.get("slot"):  # no comm of its own, which marimo too would give a new widget
            traitlets.HasTraits.__init__(self, **options)
        else:
            super().__init__(**options)
        self._is_ready = True
        self.state.observe(self._show_status, ["error", "busy"])
        self._show_status()
        self._catch_up()

    def refresh(self, changed: frozenset[str]) -> None:
        """Bring the view up to date. The first call is told that everything changed."""
        raise NotImplementedError

    def invalidate(self, *names: str) -> None:
        """Have `refresh` called with these names, as soon as the view is visible."""
        with self.state.changing():
            self._stale.update(names or self.watches)
            self._catch_up()

    def act(self, action: str, /, **arguments: Any) -> None:
        """Do what the page asks for. The next action or edit withdraws its error."""
        with self.state.guard("action"):
            getattr(self, f"on_{action}")(**arguments)

    def hold_sync(self) -> AbstractContextManager[None]:
        return self.slot.bench.hold_sync() if self.slot else super().hold_sync()

    def send(self, content: dict[str, Any], buffers: list[bytes] | None = None) -> None:
        if self.slot:
            self.slot.bench.send({**content, "view": self.slot.name}, buffers)
        else:
            super().send(content, buffers)

    def set_state(self, sync_data: dict[str, Any]) -> None:
        """Take traits from the page."""
        request = sync_data.get("request")
        with self.hold_sync():  # the results and the receipt go as one message
            with self.state.guard("action"):
                super().set_state(sync_data)
                if request:
                    self.on_steer(**request["settings"])
            if request:
                self.answered = request["id"]

    def on_steer(self, **settings: Any) -> None:
        for name in self._shared:
            if name in settings:
                setattr(self, name, settings[name])

    def _act_for_page(self, message: Mapping[str, Any]) -> None:
        self.act(message["action"], **message.get("arguments", {}))

    def _after_batch(self, change: Any) -> None:
        if relevant := change.new & self.watches:
            self.invalidate(*relevant)

    @traitlets.observe("active")
    def _catch_up(self, change: Any = None) -> None:
        if not (self._is_ready and self._is_open):
            return
        with self.state.changing():
            if not self.active:
                if change is not None and self.state.withdraw(self):
                    self._stale.update(self.watches)
            elif self._stale:
                changed, self._stale = frozenset(self._stale), set()
                with self.state.guard(self):
                    try:
                        with self.hold_sync():
                            self.refresh(changed)
                    except BaseException:
                        self._stale.update(changed)
                        raise

    @traitlets.observe("shows_status")
    def _show_status(self, change: Any = None) -> None:
        state = self.state
        self.status = {"error": state.error, "busy": state.busy} if self.shows_status else {}
        sender, key = (self.slot.bench, self.slot.key("status")) if self.slot else (self, "status")
        if sender._holding_sync and self.shows_status:  # progress cannot wait for the work to end
            sender.send_state(key)

    def _release(self) -> None:
        self.state.unobserve(self._show_status, ["error", "busy"])
        self.state.withdraw(self)
