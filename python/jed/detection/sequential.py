"""Page's sequential test (CUSUM), for a change of level that no one measurement shows."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..model import Floats

Array = NDArray[np.floating]


class Cusum:
    """Watches some cells for their power to go from `before` to `after` times a reference.

    Each power is a mean of `looks` independent ones. By chance, a cell's sum passes a threshold of
    h nepers about once in exp(h) times as long as a true change takes to add one neper.
    """

    def __init__(self, before: float, after: float, looks: Array, threshold: float) -> None:
        self._slope = (looks * (1 / before - 1 / after)).astype(np.float32)
        self._offset = (looks * np.log(after / before)).astype(np.float32)
        self._growth = after * self._slope - self._offset
        self.sums, self.threshold = np.zeros(len(looks)), threshold

    def first_alarm(self, ratios: Floats) -> int:
        """Take [steps, cells] up to the first alarm, and return the steps taken, or 0 for none."""
        sums = np.cumsum(ratios * self._slope - self._offset, 0, float) + self.sums
        sums -= np.minimum(np.minimum.accumulate(sums), 0)
        is_alarm = sums.max(1) > self.threshold
        steps = int(is_alarm.argmax()) + 1 if is_alarm.any() else 0
        self.sums = sums[steps - 1]
        return steps

    @property
    def age(self) -> int:
        """About how many steps ago the likeliest change came."""
        cell = self.sums.argmax()
        return int(self.sums[cell] / self._growth[cell]) + 1
