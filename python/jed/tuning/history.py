"""The recent past of a stream, by absolute index."""

from __future__ import annotations

import numpy as np

from ..model import Samples


class History:
    def __init__(self) -> None:
        self.end = 0
        self._buffer = np.empty(0, np.complex64)
        self._first = self._kept_from = 0

    def append(self, samples: Samples) -> None:
        if self.end + len(samples) - self._first > len(self._buffer):
            kept = self.read(self._kept_from, self.end)
            self._buffer = np.empty(2 * (len(kept) + len(samples)), np.complex64)
            self._buffer[: len(kept)], self._first = kept, self._kept_from
        self._buffer[self.end - self._first :][: len(samples)] = samples
        self.end += len(samples)

    def read(self, first: int, end: int) -> Samples:
        return self._buffer[first - self._first : end - self._first]

    def forget_before(self, index: int) -> None:
        self._kept_from = max(self._kept_from, index)
