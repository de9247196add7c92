"""A user's rows for a network that takes them as they are, with no tuner."""

from __future__ import annotations

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..datasets import Dataset
from ..dsp.samples import sanitised
from .descent import place
from .networks import StreamingNetwork
from .recipe import Recipe

SAMPLE_BATCHES = 16


class RowBatches:
    """Each row gets a new carrier phase. A batch is cut to its shortest, or to `max_samples`."""

    def __init__(
        self, data: Dataset, numbers: NDArray[np.intp], plan: Recipe, network: StreamingNetwork
    ) -> None:
        rank, processes = place()
        self._data, self._numbers, self._plan, self._seed = data, numbers, plan, (plan.seed, rank)
        self._batch = -(-plan.stages[0].batch // processes)
        self._stride, self._context = network.stride, network.context
        self._targets = torch.full((len(data.names), len(plan.labels)), 1 / len(plan.labels))
        for target, name in zip(self._targets, data.names, strict=True):
            if name in plan.labels:
                target.zero_()[plan.labels.index(name)] = 1

    def __len__(self) -> int:
        return self._plan.steps

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor]:
        random = np.random.default_rng(np.random.SeedSequence(self._seed, spawn_key=[index]))
        numbers = random.choice(self._numbers, self._batch)
        lengths = np.array([self._data.length(number) for number in numbers])
        frames = max(min(lengths.min(), self._plan.max_samples) // self._stride, 1)
        count = frames * self._stride
        firsts = random.integers((lengths - count).clip(0) + 1)
        iq = np.zeros((len(numbers), self._context + count), np.complex64)
        for row, number, first in zip(iq, numbers.tolist(), firsts.tolist(), strict=True):
            own = self._data.read(number, first, count).iq
            row[self._context :][: len(own)] = sanitised(own)
        iq *= np.exp(2j * np.pi * random.random((len(iq), 1))).astype(np.complex64)
        return torch.view_as_real(torch.from_numpy(iq)), self._targets[self._data.labels[numbers]]

    def sample(self) -> Tensor:
        batches = [self[index][0] for index in range(SAMPLE_BATCHES)]
        shortest = min(each.shape[1] for each in batches)
        return torch.cat([each[:, :shortest] for each in batches])
