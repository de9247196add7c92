"""The paper's two tests, at any width."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np

from .images import Area, Points
from .metrics import ospa
from .tracking import track
from .world import Step, simulate

SETTLING_STEPS = 20
AGENTS_A_SQUARE_METRE = 5 / 320**2

Tracker = Callable[[Points, Area], Iterable[tuple[float, Points]]]


def as_table(steps: Iterable[Step]) -> Points:
    """The rows that `track` takes."""
    return np.concatenate(
        [np.c_[np.full(len(each.detections), each.time), each.detections] for each in steps]
    )


def tracking_error(side: float, steps: int, seed: list[int], tracker: Tracker = track) -> float:
    """Mean OSPA over `steps` of one simulation, after as many as the paper leaves out."""
    area = Area.square(side)
    run = list(simulate(area, SETTLING_STEPS + steps, seed))
    found, none = dict(tracker(as_table(run), area)), np.empty((0, 2))
    errors = [
        ospa(area.inside(each.targets), found.get(each.time, none)) for each in run[SETTLING_STEPS:]
    ]
    return float(np.mean(errors))


def random_team(side: float, seed: list[int]) -> Points:
    return Area.square(side).scatter(
        round(AGENTS_A_SQUARE_METRE * side**2), np.random.default_rng(seed)
    )
