"""The ops, one file a family: each op beside its docstring and its gradient config."""

import sys
from typing import TYPE_CHECKING

from workbench.core import hooks
from workbench.ops import activations, numpy_api, patches  # noqa: F401
from workbench.ops.aliases import *  # noqa: F403
from workbench.ops.arithmetic import *  # noqa: F403
from workbench.ops.casting import *  # noqa: F403
from workbench.ops.complexes import *  # noqa: F403
from workbench.ops.constants import *  # noqa: F403
from workbench.ops.contraction import *  # noqa: F403
from workbench.ops.creation import *  # noqa: F403
from workbench.ops.exponential import *  # noqa: F403
from workbench.ops.gathering import *  # noqa: F403
from workbench.ops.hyperbolic import *  # noqa: F403
from workbench.ops.indexing import *  # noqa: F403
from workbench.ops.inspection import *  # noqa: F403
from workbench.ops.kinks import *  # noqa: F403
from workbench.ops.logic import *  # noqa: F403
from workbench.ops.manipulation import *  # noqa: F403
from workbench.ops.matrices import *  # noqa: F403
from workbench.ops.padding import *  # noqa: F403
from workbench.ops.probability import *  # noqa: F403
from workbench.ops.products import *  # noqa: F403
from workbench.ops.ranges import *  # noqa: F403
from workbench.ops.ranking import *  # noqa: F403
from workbench.ops.reductions import *  # noqa: F403
from workbench.ops.rounding import *  # noqa: F403
from workbench.ops.scans import *  # noqa: F403
from workbench.ops.scattering import *  # noqa: F403
from workbench.ops.searching import *  # noqa: F403
from workbench.ops.sets import *  # noqa: F403
from workbench.ops.shading import *  # noqa: F403
from workbench.ops.shaping import *  # noqa: F403
from workbench.ops.sorting import *  # noqa: F403
from workbench.ops.special import *  # noqa: F403
from workbench.ops.statistics import *  # noqa: F403
from workbench.ops.trigonometric import *  # noqa: F403

hooks.ops = sys.modules[__name__]

if not TYPE_CHECKING:
    # Whatever the star imports brought: each family lists its own names.
    __all__ = sorted(
        name
        for name, value in list(globals().items())
        if not name.startswith("_") and name != "TYPE_CHECKING" and type(value) is not type(sys)
    )
