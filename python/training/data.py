"""The PyTorch data set: batches that are generated afresh and never repeat."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from ..synthesis.scenario import Scenario
from .mixture import Mixture, as_mixture, draw_examples

SAMPLE_BATCHES = 16


class SignalBatches(Dataset[tuple[Tensor, Tensor]]):
    """`steps` batches of IQ, [batch, context + length, 2], with targets, [batch, labels].

    A batch depends on the seed and its index alone, and takes the next of `lengths` in turn.
    Items are whole batches, so give a DataLoader ``batch_size=None``.

    >>> iq, targets = SignalBatches(Scenario("sample"), steps=10, batch=8, lengths=[128])[0]
    >>> tuple(iq.shape), tuple(targets.shape)
    ((8, 128, 2), (8, 5))
    """

    def __init__(
        self,
        data: Scenario | Mixture,
        *,
        steps: int,
        batch: int,
        lengths: Sequence[int],
        labels: Sequence[str] | None = None,
        context: int = 0,
        seed: int | Sequence[int] = 0,
    ) -> None:
        self.mixture = as_mixture(data)
        self.labels = labels or self.mixture[0][0].labels
        self.steps, self.batch, self.lengths, self.context = steps, batch, lengths, context
        self.seed = seed

    def __len__(self) -> int:
        return self.steps

    def sample(self) -> Tensor:
        """IQ of the longest length, for a network to prepare itself on."""
        longest = copy(self)
        longest.lengths, longest.steps = [max(self.lengths)], SAMPLE_BATCHES
        return torch.cat([longest[index][0] for index in range(SAMPLE_BATCHES)])

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor]:
        index = range(self.steps)[index]
        random = np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=[index]))
        length = self.lengths[index % len(self.lengths)]
        iq, targets = draw_examples(
            self.mixture, self.labels, self.batch, length, self.context, random
        )
        return torch.view_as_real(torch.from_numpy(iq)), torch.from_numpy(targets)
