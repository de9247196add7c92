"""Batches drawn from pools. Each depends on the seed and its index alone."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..measures.traces import CHANNELS, POINTS
from .networks import StreamingNetwork
from .pool import FRAME, LEAD, TRACE_STEP, Pool

SAMPLE_EXAMPLES = 2048
# The share of batches without their first looks. The scanner often looks just once, at the end.
LATE_STARTS = 0.4


class PooledBatches:
    """A batch's examples are all of one length. They are IQ or looks, as the network takes."""

    def __init__(
        self,
        pools: Sequence[Pool],
        network: StreamingNetwork,
        *,
        steps: int,
        batch: int,
        longest: int,
        seed: Sequence[int],
    ) -> None:
        self.steps, self._batch, self._longest, self._seed = steps, batch, longest, seed
        self._context, self._stride, self._looks = network.context, network.stride, network.looks
        index, *parts = ("looks", "measures", "traces") if network.looks else ("index", "iq")
        shards = [(pool, number) for pool in pools for number in range(pool.shards)]
        self._parts = [[pool.read(number, part) for pool, number in shards] for part in parts]
        indexes = [pool.read(number, index) for pool, number in shards]
        rows = np.c_[
            np.repeat(np.arange(len(shards)), [len(each) for each in indexes]),
            np.concatenate(indexes),
        ]
        self._rows = rows[np.argsort(rows[:, 2], kind="stable")]
        """Shard, first, length and kind."""
        self._lengths = self._rows[:, 2].copy()
        self._targets = torch.from_numpy(pools[0].targets)

    def __len__(self) -> int:
        return self.steps

    def __getitem__(self, index: int) -> tuple[Tensor, ...]:
        random = np.random.default_rng(np.random.SeedSequence(self._seed, spawn_key=[index]))
        length = self._lengths[random.integers(len(self._lengths))]
        low, high = np.searchsorted(self._lengths, [length, length + 1])
        rows = self._rows[random.integers(low, high, self._batch)]
        if self._looks and random.random() < LATE_STARTS:
            skipped = length - 1 if random.random() < 0.5 else random.integers(length)
            rows[:, 1], length = rows[:, 1] + skipped, length - skipped
        return self._gather(rows, length)

    def sample(self) -> Tensor:
        """The first input, for examples of every class and of middling length."""
        rows = self._rows[len(self._rows) // 2 :]
        chosen = rows[np.random.default_rng(0).integers(len(rows), size=SAMPLE_EXAMPLES)]
        return self._gather(chosen, rows[0, 2])[0]

    def _gather(self, rows: NDArray, length: int) -> tuple[Tensor, ...]:
        def stack(shards: list[NDArray], first: int, end: int) -> Tensor:
            own = [shards[shard][at + first : at + end] for shard, at in rows[:, :2].tolist()]
            return torch.from_numpy(np.stack(own)).float()

        targets = self._targets[rows[:, 3]]
        if self._looks:
            measures, traces = (stack(each, 0, length) for each in self._parts)
            return measures, targets, traces.mul_(TRACE_STEP).unflatten(2, (-1, POINTS, CHANNELS))
        count = min(length * FRAME, self._longest)
        iq = stack(self._parts[0], LEAD - self._context, LEAD + count)
        return torch.nn.functional.pad(iq, (0, 0, 0, -count % self._stride)), targets
