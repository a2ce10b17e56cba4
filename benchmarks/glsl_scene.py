"""Times a 300-line Shadertoy tab from paste to picture, and how that grows with its unrolled size.

    python -m benchmarks.glsl_scene

The times are the kernel's processor time, over all its threads. Each paste is of a text that the
process has not seen, into an open bench. With WebGL, the kernel is done once it has sent the page
its shader. Without, it also draws the picture. The run fails if the scene takes over 3 s either
way, or if ten times the ops take over 15 times as long.
"""

from __future__ import annotations

import itertools
import statistics
import sys
import time
from pathlib import Path
from typing import NamedTuple

import workbench as wb
from workbench.widgets.surface import SurfaceView

TARGET_SECONDS = 3.0
TARGET_GROWTH = 1.5  # in the time for each op
COPIES = 1, 3, 10
ROUNDS = 3
PICTURE = 440, 400
SCENE = (Path(__file__).parent / "lighthouse.glsl").read_text(encoding="utf-8")
_pastes = itertools.count()


class PasteTimes(NamedTuple):
    """Seconds, but for `ops`."""

    ops: float
    reading: float
    with_webgl: float
    without_webgl: float


def scene(copies: int) -> str:
    """The scene so many times over, each moved a little, so that no two share an op."""
    text = SCENE.replace("0.09 * roughness", f"{0.09 + 1e-5 * next(_pastes)} * roughness")
    if copies == 1:
        return text
    calls = "".join(f"d = min(d, map(p + {0.01 * n})); " for n in range(1, copies))
    return f"{text}\nfloat several(vec3 p) {{ float d = map(p); {calls}return d; }}"


def paste(copies: int) -> PasteTimes:
    start = time.process_time()
    ops = len(wb.trace(wb.from_glsl(scene(copies)), [0.0, 0.0, 0.0]).nodes)
    reading = time.process_time() - start

    bench = wb.Workbench("x")
    view = bench.parts["Surface"]
    assert isinstance(view, SurfaceView)
    start = time.process_time()
    bench.formula = scene(copies)
    with_webgl = time.process_time() - start
    if bench.error or not view.frame or (copies == 1 and "reason" in view.program):
        raise RuntimeError(bench.error or view.program or "The bench shows no surface.")
    view.on_draw(*PICTURE)
    without_webgl = time.process_time() - start
    if not view.picture:
        raise RuntimeError("The kernel drew no picture.")
    bench.close()
    return PasteTimes(ops, reading, with_webgl, without_webgl)


def main() -> int:
    first = paste(1)
    rounds = [[paste(copies) for copies in COPIES] for _ in range(ROUNDS)]
    medians = [
        PasteTimes(*map(statistics.median, zip(*column, strict=True)))
        for column in zip(*rounds, strict=True)
    ]
    print(
        "| scene | ops | read and traced, s | paste to shader, s | paste to kernel's picture, s |"
    )
    print("|---|---|---|---|---|")
    labels = ["300 lines, first in the process", "300 lines", *(f"{n} copies" for n in COPIES[1:])]
    for label, (ops, *times) in zip(labels, [first, *medians], strict=True):
        print(f"| {label} | {ops:,.0f} | {' | '.join(f'{seconds:.2f}' for seconds in times)} |")
    small, large = medians[0], medians[-1]
    growth = max(b / a for a, b in zip(small[1:], large[1:], strict=True)) * small.ops / large.ops
    print(f"\nAt {COPIES[-1]} copies, each op takes at most {growth:.2f} times as long.")
    return int(
        max(first.without_webgl, small.without_webgl) > TARGET_SECONDS or growth > TARGET_GROWTH
    )


if __name__ == "__main__":
    sys.exit(main())
