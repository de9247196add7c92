"""Running the detector along a stream: samples in, a score for each pixel out."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..errors import ModelError
from ..model import Floats, Samples
from ..tiling import ImageModel
from .features import CHANNELS, FeatureStream, Slab, framed, wrapped
from .resolutions import BLOCK_SAMPLES, RESOLUTIONS, Resolution

TILE_PIXELS = 1 << 17
LEAD = BLOCK_SAMPLES  # more is hardly faster, and holds more memory


@dataclass(frozen=True)
class Scored:
    """Rows of one resolution from number `first` on, as [rows, bins]."""

    resolution: Resolution
    first: int
    scores: Floats
    """The log odds that a pixel is in a signal."""
    over_usual: Floats
    power: Floats
    """It has `lead` more rows before the others', and any that are known after them."""
    lead: int

    @property
    def own_power(self) -> Floats:
        """Of the rows that are scored."""
        return self.power[self.lead :][: len(self.scores)]

    @cached_property
    def row_power(self) -> Floats:
        return self.own_power.mean(1, dtype=float)


Block = tuple[list[Scored], int | None]
"""Every resolution, and the sample that they are scored up to unless the stream has ended."""


class Detector:
    """One thread describes a block while another scores the one before.

    Both run ahead of a caller who has the samples for that.
    """

    def __init__(self, model: ImageModel) -> None:
        self._lag = model.metadata.margin[0] * RESOLUTIONS[-1].row_samples
        if (model.inputs, model.outputs) != (CHANNELS, 1) or self._lag > BLOCK_SAMPLES:
            raise ModelError("the detector's channels or its margin do not suit this gr-jed")
        self._model = model
        # They outlive each stream, since new threads would each keep a heap of their own.
        self._describer, self._scorer = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._jobs: deque[tuple[int, Future[list[Block]]]] = deque()
        self.restart()

    def restart(self) -> None:
        """Begin another stream, once the last has finished."""
        self._features, self._pushed = FeatureStream(), 0
        self._strips = [_Strip(each, self._model) for each in RESOLUTIONS]

    def push(self, samples: Samples) -> Iterator[Block]:
        """Yield the blocks that are ready. The samples must not change afterwards."""
        self._pushed += len(samples)
        self._submit(lambda: list(self._features.push(samples)), is_last=False)
        while self._jobs and (self._jobs[0][1].done() or self._pushed - self._jobs[0][0] >= LEAD):
            yield from self._jobs.popleft()[1].result()

    def finish(self) -> Iterator[Block]:
        self._submit(lambda: [self._features.finish()], is_last=True)
        return self.catch_up()

    def catch_up(self) -> Iterator[Block]:
        while self._jobs:
            yield from self._jobs.popleft()[1].result()

    def _submit(self, describe: Callable[[], list[list[Slab]]], is_last: bool) -> None:
        described = self._describer.submit(describe)
        job = self._scorer.submit(
            lambda: [self._score(each, is_last) for each in described.result()]
        )
        self._jobs.append((self._pushed, job))

    def _score(self, slabs: list[Slab], is_last: bool) -> Block:
        heard = self._strips[0].end * RESOLUTIONS[0].row_samples + BLOCK_SAMPLES
        horizon = None if is_last else heard - self._lag
        pairs = zip(self._strips, slabs, strict=True)
        return [strip.score(slab, horizon) for strip, slab in pairs], horizon


class _Strip:
    """The rows of one resolution that are not yet scored, and the margin before them."""

    def __init__(self, resolution: Resolution, model: ImageModel) -> None:
        self._resolution, self._model = resolution, model
        self._features = np.empty((CHANNELS, 0, resolution.bins), np.float32)
        self._power = np.empty((0, resolution.bins), np.float32)
        self._scored = self.end = 0

    def score(self, slab: Slab, horizon: int | None) -> Scored:
        resolution, margin = self._resolution, self._model.metadata.margin
        features = np.concatenate([self._features, slab.features], 1)
        power = np.concatenate([self._power, slab.power])
        self.end += len(slab.power)
        first, lead = self._scored, min(self._scored, margin[0])
        self._scored = self.end if horizon is None else horizon // resolution.row_samples
        end = lead + self._scored - first
        scores = power[:0]
        if end > lead:
            image = framed(features, lead - margin[0], end + margin[0])
            image, added = wrapped(image, resolution, margin[1])
            scores = self._model.run(image, (margin[0], added), TILE_PIXELS)[0]
        kept = max(0, end - margin[0])
        self._features, self._power = features[:, kept:], power[kept:]
        return Scored(resolution, first, scores, features[1, lead:end], power, lead)
