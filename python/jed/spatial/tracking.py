"""Multi-target tracking: the last few steps' detections in, an image of the targets out."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import ModelError, RowError, SettingError, check_count, check_range
from ..model import Floats
from ..tiling import ImageModel, load_image_model
from .images import Area, Grid, Points
from .tables import as_rows
from .world import World

LONGEST_SIDE = 30_000.0
EVIDENCE_UNIT, COVERAGE_UNIT = 8.0, 4.0
REACH_SPREADS = 3
RIM_PIXELS = 4  # beyond the area, so that a target on its edge is seen whole


@dataclass(frozen=True)
class View:
    """How a tracker's images are drawn. Without `evidence`, they are the paper's."""

    pixel: float = 15.625
    frames: int = 12
    spread: float = 20.0
    evidence: bool = True
    world: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_range("pixel", self.pixel, 1, 1000)
        check_count("frames", self.frames, 1, 64)
        check_range("spread", self.spread, self.pixel / 2, 10 * self.pixel)
        World(**self.world)

    @property
    def channels(self) -> int:
        return self.frames + self.evidence

    def frame(self, grid: Grid, detections: Points) -> Floats:
        world = World(**self.world)
        image = grid.draw_detections(detections, world, self.evidence)
        typical_peak = world.odds / (2 * np.pi * world.range_noise**2)
        return image / np.float32(EVIDENCE_UNIT if self.evidence else typical_peak)

    def coverage(self, grid: Grid, detections: Points) -> Floats:
        """How many sensors look at each pixel: one that sees nothing there is evidence too."""
        sensors = np.unique(detections[:, :2] @ [1, 1j]).view(float).reshape(-1, 2)
        return grid.draw_discs(sensors, World(**self.world).reach) / COVERAGE_UNIT


def track(
    detections: ArrayLike, area: Area, model: str | PathLike[str] | ImageModel | None = None
) -> Iterator[tuple[float, Points]]:
    """Yield the time of each step that has detections, and the targets then within the area.

    `detections` has rows of time, sensor x, sensor y, range and bearing, in any order. A bearing
    is in radians anticlockwise from +x. Times are rounded to whole steps from the first.
    """
    network = load_image_model("tracker", model)
    view = network.settings_as(View)
    if (network.inputs, network.outputs) != (view.channels, 1):
        raise ModelError("the tracker's channels are not those that its metadata describes")
    if max(area.sides) > LONGEST_SIDE:
        raise SettingError(
            f"the area is {max(area.sides):g} m across, and the limit is {LONGEST_SIDE:g} m"
        )
    rows, world = as_rows(detections, 5), World(**view.world)
    if (wrong := np.abs(rows[:, 4]) > 2 * np.pi + 1).any():
        raise RowError(wrong.argmax(), f"a bearing of {rows[wrong, 4][0]:g} is not in radians")
    if (wrong := (rows[:, 3] > 1.5 * world.reach) | (rows[:, 3] < -6 * world.range_noise)).any():
        problem = f"a range of {rows[wrong, 3][0]:g} m is beyond the model's 0 to {world.reach:g} m"
        raise RowError(wrong.argmax(), problem)
    return _steps(rows[np.lexsort(rows.T[::-1])], area, network, view)


def _steps(
    rows: Points, area: Area, network: ImageModel, view: View
) -> Iterator[tuple[float, Points]]:
    if not len(rows):
        return
    step, margin = World(**view.world).step, max(network.metadata.margin)
    inner = area.grown(RIM_PIXELS * view.pixel)
    shown, seen = Grid(inner, view.pixel), Grid(inner.grown(margin * view.pixel), view.pixel)
    numbers, firsts = np.unique(np.floor((rows[:, 0] - rows[0, 0]) / step + 0.5), return_index=True)
    image, before = np.zeros((view.channels, *seen.shape), np.float32), -np.inf
    for number, own in zip(numbers, np.split(rows[:, 1:], firsts[1:]), strict=True):
        age = int(min(number - before, view.frames))
        image[age : view.frames], before = image[: view.frames - age], number
        image[0], image[1:age] = view.frame(seen, own), 0
        if view.evidence:
            image[-1] = view.coverage(seen, own)
        output = network.run(image, (margin, margin))[0]
        if view.evidence:
            # Where no sensor looks, the network gives its prior, and that is no estimate.
            output = np.exp(np.minimum(output, 3)) * (image[-1, margin:-margin, margin:-margin] > 0)
        points = shown.find_points(output, view.spread, REACH_SPREADS * view.spread)
        yield float(rows[0, 0] + number * step), area.inside(points)
