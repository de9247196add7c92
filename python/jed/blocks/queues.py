"""What a block has taken in but not yet passed on."""

from __future__ import annotations

from collections import deque

import numpy as np

from ..model import Floats, Samples


class SampleQueue:
    """First in, first out, at a cost that does not grow with what is held."""

    def __init__(self) -> None:
        self._chunks: deque[Samples] = deque()
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def put(self, samples: Samples) -> None:
        self._count += len(samples)
        self._chunks.append(samples.copy())

    def take_into(self, out: Samples) -> None:
        self._count -= len(out)
        while len(out):
            chunk = self._chunks.popleft()
            if len(chunk) > len(out):
                self._chunks.appendleft(chunk[len(out) :])
            out[: len(chunk)] = chunk[: len(out)]
            out = out[len(chunk) :]


class ProbabilityTrace:
    """The latest probabilities at every sample: they change on the last sample of each frame."""

    def __init__(self, labels: int) -> None:
        self._ends = [0]
        self._undecided = np.full(labels, 1 / labels, np.float32)
        self._rows = [self._undecided]

    def put(self, ends: list[int], probabilities: Floats) -> None:
        self._ends += ends
        self._rows += list(probabilities)

    def forget(self, first: int) -> None:
        """Go back to equal probabilities from this sample on."""
        self.put([first + 1], self._undecided[None])

    def take_into(self, out: Floats, first: int) -> None:
        frames = np.searchsorted(self._ends, first + 1 + np.arange(len(out)), "right") - 1
        out[:] = np.array(self._rows[: frames[-1] + 1]).take(frames, 0)
        del self._ends[: frames[-1]], self._rows[: frames[-1]]
