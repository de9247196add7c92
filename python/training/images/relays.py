"""What the relay model learns: where a connectivity optimiser would put a small team's relays."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

import numpy as np
from scipy import special

from ...errors import check_count
from ...spatial.images import Area, Grid, Points
from ...spatial.links import Channel, along, lengths, spanning_tree
from ...spatial.relays import USUAL_HOP, View
from ...tiling import Pair
from .sliding_pool import SlidingPool
from .windows import Windows, poisson_deviance, turned

FEWEST_AGENTS, MOST_AGENTS = 2, 6
POWER_MW, CUT_OFF, CUT_OFF_WIDTH = 1.0, 31.0, 2.0
ASCENT_STEPS, FIRST_MOVE = 30, 2.5


def connected_relays(agents: Points) -> Points:
    """Start along the spanning tree, and climb to a higher algebraic connectivity."""
    edges = spanning_tree(agents)
    points = np.r_[agents, along(agents, edges, (lengths(agents, edges) // USUAL_HOP).astype(int))]
    best, (highest, slope), move = points, connectivity(points), FIRST_MOVE
    for _ in range(ASCENT_STEPS if len(points) > len(agents) else 0):
        slope[: len(agents)] = 0
        points = best + slope * (move / (np.abs(slope).max() + 1e-30))
        value, new_slope = connectivity(points)
        best, highest, slope, move = (
            (points, value, new_slope, 1.3 * move)
            if value > highest
            else (best, highest, slope, move / 2)
        )
    return best[len(agents) :]


def connectivity(points: Points) -> tuple[float, Points]:
    """The second eigenvalue of the Laplacian of link rates, and its gradient."""
    channel, apart = Channel(), points[:, None] - points
    distances = np.hypot(apart[..., 0], apart[..., 1]) + 1e-6
    root = special.erfinv(channel.rate) * np.sqrt(POWER_MW / channel.power_mw(distances))
    rate, in_range = special.erf(root), special.expit((CUT_OFF - distances) / CUT_OFF_WIDTH)
    weights = rate * in_range
    values, vectors = np.linalg.eigh(np.diag(weights.sum(1)) - weights)
    slopes = -in_range * np.exp(-(root**2)) * root * channel.exponent / (np.pi**0.5 * distances)
    slopes -= weights * (1 - in_range) / CUT_OFF_WIDTH
    pulls = (vectors[:, 1, None] - vectors[:, 1]) ** 2 * slopes / distances
    return float(values[1]), (pulls[..., None] * apart).sum(1)


class RelayTask:
    inputs = outputs = 1
    pixel_loss = staticmethod(poisson_deviance)

    def __init__(
        self, window: int = 40, teams: int = 4000, teams_a_step: float = 3, **view: Any
    ) -> None:
        check_count("window", window, 4, 1024)
        self._view = View(**view)
        self.window, self.settings = (window, window), asdict(self._view)
        self._area = Area.square(window * self._view.pixel)
        self._pool = SlidingPool(self._draw_team, teams, teams_a_step)

    def batches(self, seed: tuple[int, ...], step: int, size: int, margin: Pair) -> list[Windows]:
        random, view, examples = np.random.default_rng([*seed, step, 1]), self._view, []
        wider = self._area.grown(max(margin) * view.pixel)
        for agents, relays in self._pool.some_at(seed, step, size, random):
            # The window sometimes looks past the team, so that empty ground is learned too.
            shift = random.normal(0, random.choice([0.05, 0.05, 0.3]) * self._area.x1, 2)
            images = [
                Grid(area, view.pixel).draw_points(points + shift, view.spread)[None]
                for area, points in ((wider, agents), (self._area, relays))
            ]
            examples.append(turned(images, random))
        return [Windows(*map(np.stack, zip(*examples, strict=True)))]

    def _draw_team(self, seed: tuple[int, ...]) -> tuple[Points, Points]:
        random = np.random.default_rng(seed)
        # Larger teams come more often, since they have more to teach.
        agents = self._area.scatter(
            random.integers(FEWEST_AGENTS, MOST_AGENTS + 1, 3).max(), random
        )
        return agents, connected_relays(agents)
