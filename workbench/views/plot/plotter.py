"""From functions to scenes, keeping what is compiled from one frame to the next."""

from collections.abc import Hashable, Sequence
from contextlib import nullcontext

from workbench.core import registry
from workbench.core.cache import Cache
from workbench.core.devices import Array
from workbench.core.graph import Graph, Node
from workbench.core.limits import CURVE_POINTS, FIELD_POINTS
from workbench.views.function import BenchFunction
from workbench.views.plot import data_points
from workbench.views.plot.curves import curve_scene
from workbench.views.plot.descents import descents
from workbench.views.plot.landscape import landscape_scene
from workbench.views.plot.optimisers import NAMES
from workbench.views.plot.parametric import parametric_scene
from workbench.views.plot.results import PlotPlan, plot_plan
from workbench.views.plot.sampling import Progress, Sampler
from workbench.views.plot.scene import Mark, Polyline, Scene, Settings

_SAMPLERS_KEPT = 32


class Plotter:
    def __init__(self, progress: Progress = nullcontext) -> None:
        self._progress = progress
        self._plans: Cache[Hashable, PlotPlan] = Cache(1)
        self._samplers: Cache[Hashable, Sampler] = Cache(_SAMPLERS_KEPT)
        self._descents: Cache[Hashable, tuple[list[Polyline], list[Mark]]] = Cache(1)

    def plan(self, f: BenchFunction, results: int) -> PlotPlan:
        key = f, results, registry.epoch()
        return self._plans.get(key) or self._plans.put(key, plot_plan(f, results))

    def scene(
        self,
        functions: Sequence[BenchFunction],
        settings: Settings,
        backend: str,
        order: int,
        *,
        results: int = 1,
        taylor: bool = False,
        part: tuple[str, Graph, Node] | None = None,
        data: Sequence[Array] | None = None,
    ) -> Scene:
        """`functions` are the function, which has so many `results`, and its overlays.

        `part` names a node to plot as well, and `data` is a column of x and one of y.
        """

        def sampler(f: BenchFunction, order: int, batch: int, of_part: bool = False) -> Sampler:
            key = f, order, batch, of_part and part, backend, registry.epoch()
            if (known := self._samplers.get(key)) is not None:
                return known
            graph = part[1].with_outputs([part[2]]) if part and of_part else None
            made = Sampler(f, backend, order, batch, part=graph, progress=self._progress)
            return self._samplers.put(key, made)

        main, *overlays = functions
        plan = self.plan(main, results)
        points = None if data is None else data_points.drawn(data)
        if plan.kind == "curves":
            order = order if settings.difference_step is None else max(order, 1)
            first, *others = *plan.functions, *overlays
            samplers = [sampler(first, max(order, 2) if taylor else order, CURVE_POINTS)]
            samplers += [sampler(other, order, CURVE_POINTS) for other in others]
            shown = (part[0], sampler(main, 0, CURVE_POINTS, True)) if part else None
            scene = curve_scene(samplers, settings, order, taylor=taylor, part=shown, data=points)
        elif plan.kind == "parametric":
            samplers = [sampler(f, min(order, 2), CURVE_POINTS) for f in plan.functions]
            scene = parametric_scene(samplers, settings, points)
        elif part:
            field = sampler(main, min(order, 1), FIELD_POINTS, True)
            scene = landscape_scene([field], settings, part[0])
        else:
            needed = min(order, 1) if plan.kind == "landscape" else 0
            fields = [sampler(f, needed, FIELD_POINTS) for f in plan.functions]
            scene = landscape_scene(fields, settings, plan.name)
            if settings.start is not None and plan.kind == "landscape":
                self._add_descents(scene, sampler(plan.functions[0], 1, len(NAMES)), settings)
        scene.remarks = [plan.note] if plan.note and not part else []
        if overlays and plan.kind != "curves":
            scene.remarks.append("Overlays are drawn only beside a curve y = f(x).")
        if data is not None and points is not None:
            if len(main.variables) > 1:
                scene.remarks.append("Data is drawn only beside a function of one variable.")
            elif len(points) < len(data[0]):
                scene.remarks.append(f"{len(points):,} of the {len(data[0]):,} points are drawn.")
        return scene

    def _add_descents(self, scene: Scene, gradient: Sampler, settings: Settings) -> None:
        fixed = *settings.probe[2:], *settings.parameters.items()
        key = gradient, settings.start, settings.learning_rate, fixed
        known = self._descents.get(key)
        lines, marks = known or self._descents.put(key, descents(gradient, settings))
        scene.lines += lines
        scene.marks += marks
