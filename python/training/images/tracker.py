"""What the tracker learns: an image of where the targets are now."""

from __future__ import annotations

from dataclasses import asdict
from functools import cache, partial
from typing import Any

import numpy as np

from ...errors import check_count
from ...model import Floats
from ...spatial.images import Area, Grid
from ...spatial.tracking import View
from ...spatial.world import World, simulate
from ...tiling import Pair
from .sliding_pool import SlidingPool
from .windows import Windows, poisson_deviance, squared_error, turned

STEPS_A_RUN = 40


class TrackerTask:
    outputs = 1

    def __init__(
        self, window: int = 64, runs: int = 400, runs_a_step: float = 0.25, **view: Any
    ) -> None:
        check_count("window", window, 4, 1024)
        self._view, self._pace = View(**view), runs_a_step
        self.inputs, self.window, self.settings = (
            self._view.channels,
            (window, window),
            asdict(self._view),
        )
        self.pixel_loss = poisson_deviance if self._view.evidence else squared_error
        self._runs, self._pool = runs, cache(self._new_pool)

    def batches(self, seed: tuple[int, ...], step: int, size: int, margin: Pair) -> list[Windows]:
        random = np.random.default_rng([*seed, step, 1])
        # A run's first steps have no past, as at the start of any file.
        examples = [
            turned(self._example(run, int(random.integers(STEPS_A_RUN))), random)
            for run in self._pool(margin).some_at(seed, step, size, random)
        ]
        return [Windows(*map(np.stack, zip(*examples, strict=True)))]

    def _new_pool(self, margin: Pair) -> SlidingPool[tuple[Floats, ...]]:
        run = partial(self._simulate, window=self.window, margin=margin, steps=STEPS_A_RUN)
        return SlidingPool(run, self._runs, self._pace)

    def field(self, seed: tuple[int, ...], window: Pair, margin: Pair) -> Windows:
        run = self._simulate(seed, window, margin, self._view.frames)
        return Windows(*(each[None] for each in self._example(run, self._view.frames - 1)))

    def _simulate(
        self, seed: tuple[int, ...], window: Pair, margin: Pair, steps: int
    ) -> tuple[Floats, ...]:
        view = self._view
        area = Area(0, 0, window[1] * view.pixel, window[0] * view.pixel)
        wider = area.grown(max(margin) * view.pixel)
        shown, seen = Grid(area, view.pixel), Grid(wider, view.pixel)
        run = list(simulate(wider, steps, list(seed), World(**view.world)))
        frames = np.stack([view.frame(seen, each.detections) for each in run])
        targets = np.stack(
            [
                shown.draw_points(area.grown(5 * view.spread).inside(each.targets), view.spread)
                for each in run
            ]
        )
        return frames, view.coverage(seen, run[0].detections), targets

    def _example(self, run: tuple[Floats, ...], now: int) -> tuple[Floats, Floats]:
        frames, coverage, targets = run
        image = np.zeros((self.inputs, *coverage.shape), np.float32)
        image[-1] = coverage * self._view.evidence
        past = frames[now::-1][: self._view.frames]
        image[: len(past)] = past
        return image, targets[now, None]
