"""The recent past of a stream, by absolute index."""

from __future__ import annotations

from copy import copy

import numpy as np

from ..model import Samples

MOST_SPARE = 3 << 19


class History:
    """What is read never changes afterwards, so other threads may keep it."""

    def __init__(self, first: int = 0) -> None:
        self.end = first
        self._buffer = np.empty(0, np.complex64)
        self._offset = self.first = first
        """The index of the oldest sample that can be read."""

    def append(self, samples: Samples) -> None:
        if self.end + len(samples) - self._offset > len(self._buffer):
            kept = self.read(self.first, self.end)
            needed = len(kept) + len(samples)
            self._buffer = np.empty(needed + min(needed, MOST_SPARE), np.complex64)
            self._buffer[: len(kept)], self._offset = kept, self.first
        self._buffer[self.end - self._offset :][: len(samples)] = samples
        self.end += len(samples)

    def read(self, first: int, end: int) -> Samples:
        return self._buffer[first - self._offset : end - self._offset]

    def within(self, indices: range) -> History:
        """A view that knows nothing else."""
        view = copy(self)
        view.first, view.end = max(indices.start, self.first), indices.stop
        return view

    def forget_before(self, index: int) -> None:
        self.first = max(self.first, index)
