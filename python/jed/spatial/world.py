"""The paper's simulation: targets that are born, drift and die, and sensors that see them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..errors import check_range
from .images import Area, Points

SQUARE_KM = 1e6


@dataclass(frozen=True)
class World:
    """Densities are for a square kilometre, and noises are standard deviations."""

    step: float = 1.0
    targets: float = 10.0
    births: float = 0.5
    death: float = 0.05
    speed: float = 5.0
    acceleration: float = 1.0
    sensors: float = 0.25
    reach: float = 2000.0
    detection: float = 0.95
    range_noise: float = 10.0
    bearing_noise: float = 0.035
    clutter: float = 40.0
    """False detections for each sensor at each step."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            is_share = name in ("death", "detection", "bearing_noise")
            check_range(name, value, 1e-6, 0.999 if is_share else 1e5)

    @property
    def odds(self) -> float:
        """What a detection's likelihood is multiplied by, for a target against clutter."""
        return self.detection / (1 - self.detection) * np.pi * self.reach**2 / self.clutter


@dataclass(frozen=True)
class Step:
    time: float
    targets: Points
    """All of them, within the area or near it."""
    detections: Points
    """Rows of sensor x, sensor y, range and bearing."""


def simulate(
    area: Area, steps: int, seed: int | list[int] = 0, world: World | None = None
) -> Iterator[Step]:
    """Targets and sensors also fill a band as wide as a sensor's reach around the area."""
    random, world = np.random.default_rng(seed), world or World()
    padded = area.grown(world.reach)

    def scatter(density: float) -> Points:
        return padded.scatter(
            int(random.poisson(density * np.prod(padded.sides) / SQUARE_KM)), random
        )

    def born(density: float) -> Points:
        places = scatter(density)
        return np.c_[places, random.normal(0, world.speed, places.shape)]

    sensors, states = scatter(world.sensors), born(world.targets)
    for number in range(steps):
        yield Step(
            number * world.step,
            states[:, :2].copy(),
            _detect(sensors, states[:, :2], world, random),
        )
        states = states[random.random(len(states)) >= world.death]
        change = random.normal(0, world.acceleration * world.step, (len(states), 2))
        states += np.c_[(states[:, 2:] + change / 2) * world.step, change]
        states = np.r_[states, born(world.births)]


def _detect(sensors: Points, targets: Points, world: World, random: np.random.Generator) -> Points:
    offsets = (targets @ [1, 1j])[None] - (sensors @ [1, 1j])[:, None]
    by, of = np.nonzero(np.abs(offsets) < world.reach)
    is_seen = random.random(len(by)) < world.detection
    by, seen = by[is_seen], offsets[by, of][is_seen]
    false = np.repeat(np.arange(len(sensors)), random.poisson(world.clutter, len(sensors)))
    ranges = np.r_[
        np.abs(random.normal(np.abs(seen), world.range_noise)),
        world.reach * np.sqrt(random.random(len(false))),
    ]
    bearings = np.r_[
        random.normal(np.angle(seen), world.bearing_noise),
        random.uniform(-np.pi, np.pi, len(false)),
    ]
    return random.permutation(np.c_[sensors[np.r_[by, false]], ranges, bearings])
