"""The view of a surface."""

from __future__ import annotations

import base64
from typing import Any

import numpy as np
import traitlets
from matplotlib.figure import Figure

from workbench.core import registry
from workbench.views.surface import march
from workbench.views.surface.camera import Camera
from workbench.views.surface.figures import from_png, surface_figure, to_png
from workbench.views.surface.shading import Summary
from workbench.views.surface.surface import STYLE, Surface, SurfacePicture, SurfaceSettings
from workbench.widgets.assets import script, styles
from workbench.widgets.base import View
from workbench.widgets.diagnosis import diagnose_at
from workbench.widgets.state.state import State
from workbench.widgets.state.store import describe

# Pixels times ops. On cpu, the first takes about a tenth of a second, and the second about one.
_COARSE_WORK = 1e6
_FINE_WORK = 2e7
_SAVED_SIZE = (440, 400)
_LONGEST_SIDE = 1_200


class SurfaceView(View):
    """The surface on which a function of three variables is zero. Of any other it shows nothing.

    >>> view = wb.widgets.SurfaceView("sqrt(x^2 + y^2 + z^2) - a", colour_by="gradient")
    >>> view.camera = {"yaw": 90, "pitch": 0}
    >>> view.on_pick(0, 0)  # a click in the middle
    >>> view.probe
    (1.0, 0.0, 0.0)
    """

    _esm = script("surface.js")
    _css = styles("plot.css", "surface.css")
    watches = frozenset({"graph", "parameters", "probe", "camera", "colour_by"})

    frame: Any = traitlets.Dict(help="What to draw; empty for other functions.").tag(sync=True)
    program: Any = traitlets.Dict(help="The page's shader, or why there is none.").tag(sync=True)
    picture: Any = traitlets.Dict(help="The kernel's, if the page has asked.").tag(sync=True)
    # The page's picture is finer than the kernel's, and costs it nothing, so snapshots use it.
    drawn: Any = traitlets.Dict().tag(sync=True, echo_update=False)
    state_id = traitlets.Unicode().tag(sync=True)

    def __init__(self, source: Any = None, **options: Any) -> None:
        self._surface: Surface | None = None
        self._made_for: tuple[Any, ...] = ()
        self._framed_for: Any = None
        self._home = Camera()
        self._settings = SurfaceSettings({}, self._home)
        self._serial = 0  # of the frame; a move of the probe alone does not count
        self._size: tuple[int, int] | None = None  # in which the page wants the kernel to draw
        self._fine: tuple[int, SurfacePicture] | None = None  # and its frame's serial
        super().__init__(source, **options)

    @traitlets.default("state_id")
    def _state_id(self) -> str:
        return self.state.id

    def refresh(self, changed: frozenset[str]) -> None:
        state = self.state
        if len(state.variables) != 3:
            self._surface, self._made_for, self._fine = None, (), None
            self.frame, self.program, self.picture = {}, {}, {}
            return
        surface, serial = self._current_surface(), self._serial
        settings = SurfaceSettings(state.parameters, self._camera(), state.colour_by)
        if settings != self._settings or self._serial != self.frame.get("serial"):
            self._settings, self._serial = settings, serial + 1
            if self._size:
                self._send_picture(surface, _COARSE_WORK)
        self.frame = _frame(state, self._home, self._serial)

    def _current_surface(self) -> Surface:
        state = self.state
        function, graph = state.bench_function, state.graph
        fixed = [state.parameters[name] for name in function.fixed]
        # A function that decides with Python's `if` is traced again at each move of the probe.
        key = function, graph.reads_values or graph, fixed, state.backend, registry.epoch()
        if self._surface is None or key != self._made_for:
            surface = Surface(function, graph, state.backend, state.working)
            with state.working("Finding the surface"):
                if self._framed_for != function.function:
                    self._home = surface.framed(state.parameters)
                    self._framed_for = function.function
                self.program = _program(surface, state, self._camera())
            self._surface, self._made_for, self._size = surface, key, None
            self._serial += 1
        return self._surface

    def _camera(self) -> Camera:
        return self._home._replace(**self.state.camera)

    def _send_picture(self, surface: Surface, work: float) -> None:
        assert self._size is not None
        picture = surface.picture(self._settings, *surface.size_within(work, *self._size))
        is_fine = work == _FINE_WORK
        self._fine = (self._serial, picture) if is_fine else None
        self.picture = {**_packed(picture), "serial": self._serial, "is_fine": is_fine}

    def on_draw(self, width: int, height: int) -> None:
        """The page cannot draw, and the hand is at rest. Later changes get a coarse picture."""
        if self._surface is not None:
            width, height = (min(max(int(side), 1), _LONGEST_SIDE) for side in (width, height))
            self._size = width, height
            with self.state.working("Drawing the surface"):
                self._send_picture(self._surface, _FINE_WORK)

    def on_pick(self, right: float, up: float) -> None:
        """A click at this place, in halves of the picture's shorter side from its middle."""
        if self._surface is None:
            return
        hits = self._surface.hits(self._settings, np.array([[right, up]], float))
        kind, point = hits.kinds[0], hits.points[0]
        if kind in (march.NAN_NORMAL, march.NAN_VALUE):
            self.on_diagnose(point.tolist())
        elif kind in (march.POSITIVE_SIDE, march.NEGATIVE_SIDE):
            decimals = 2 - int(np.floor(np.log10(self._settings.camera.radius / 2)))
            self.state.probe = (point.round(decimals) + 0.0).tolist()

    def on_diagnose(self, point: list[float]) -> None:
        diagnose_at(self.state, point)

    def on_fit(self) -> None:
        """Frame the shape as the sliders now make it."""
        if self._surface is not None:
            self._home = self._surface.framed(self.state.parameters)
            self.state.camera = {}
            self.invalidate("camera")

    def snapshot(self) -> Figure | None:
        """The surface as it stands, as a matplotlib figure."""
        state = self.state
        with state.changing():
            if self._stale:
                self.refresh(frozenset(self._stale))
            if self._surface is None:
                return None
            values = [f"{name} = {value:g}" for name, value in state.parameters.items()]
            name = state.bench_function.name
            title = ",   ".join([f"{name} = 0", *values])
            return surface_figure(self._finest(self._surface), state.colour_by, title)

    def _finest(self, surface: Surface) -> SurfacePicture:
        if self.drawn.get("serial") == self._serial:
            summary: Summary = self.drawn["summary"]
            return SurfacePicture(from_png(base64.b64decode(self.drawn["png"])), summary)
        if self._fine is None or self._fine[0] != self._serial:
            size = surface.size_within(_FINE_WORK, *_SAVED_SIZE)
            self._fine = self._serial, surface.picture(self._settings, *size)
        return self._fine[1]

    def _release(self) -> None:
        super()._release()
        self._surface, self._made_for, self._framed_for, self._fine = None, (), None, None


def saved_surface(state: State) -> dict[str, Any] | None:
    """The traits of a view that has no kernel. Its picture is for a browser that cannot draw."""
    if len(state.variables) != 3:
        return None
    surface = Surface(state.bench_function, state.graph, state.backend)
    home = surface.framed(state.parameters)
    settings = SurfaceSettings(state.parameters, home._replace(**state.camera), state.colour_by)
    program = _program(surface, state, settings.camera)
    work = _FINE_WORK if "reason" in program else _FINE_WORK / 5
    picture = surface.picture(settings, *surface.size_within(work, *_SAVED_SIZE))
    return {
        "frame": _frame(state, home, 0),
        "program": program,
        "picture": {**_packed(picture), "serial": 0, "is_fine": True},
    }


def _frame(state: State, home: Camera, serial: int) -> dict[str, Any]:
    settings = {
        name: getattr(state, name) for name in ("parameters", "probe", "camera", "colour_by")
    }
    results = len(state.graph.outputs)
    return {
        "serial": serial,
        "note": f"This is where the first of {results} results is zero." if results > 1 else "",
        "settings": settings,
        "home": home._asdict(),
        "variables": state.variables,
        "style": STYLE,
    }


def _program(surface: Surface, state: State, camera: Camera) -> dict[str, Any]:
    try:
        return surface.program(state.parameters, camera)
    except ValueError as refusal:
        return {"reason": str(refusal)}
    except Exception as error:  # such as an op with no GLSL kernel; the kernel still draws
        return {"reason": describe(error)}


def _packed(picture: SurfacePicture) -> dict[str, Any]:
    return {"png": base64.b64encode(to_png(picture.pixels)).decode(), "summary": picture.summary}
