"""The notebook widgets. Each view works alone, and views that share a `State` move together."""

from workbench.widgets.bar import FormulaBar, Sliders
from workbench.widgets.bench import Workbench
from workbench.widgets.comparison import CompareView
from workbench.widgets.compose import Composer
from workbench.widgets.graph import GraphView
from workbench.widgets.plot import PlotView
from workbench.widgets.shader import ShaderView
from workbench.widgets.state.state import State
from workbench.widgets.surface import SurfaceView

__all__ = [
    "CompareView",
    "Composer",
    "FormulaBar",
    "GraphView",
    "PlotView",
    "ShaderView",
    "Sliders",
    "State",
    "SurfaceView",
    "Workbench",
]
