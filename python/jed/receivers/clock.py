"""A symbol clock, recovered from the line that it leaves in some function of the signal."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..model import Floats
from .lines import LOOP_SNR, Doubles, follow_phase

FALSE_LOCKS = 1e-3  # for each observation of noise
GROUP_SYMBOLS = 4


def locking_score(bins: float) -> float:
    """What noise passes in FALSE_LOCKS of searches, with 2 more for the sum of two bins."""
    return math.log(max(bins, 1) / FALSE_LOCKS) + 2


@dataclass(frozen=True)
class Clock:
    rate: float
    score: float = 0.0
    is_locked: bool = False
    fastest: float = math.inf
    """Without a lock, the highest rate that could still be the signal's."""

    def ticks(self, line: Floats, hop: int = 1, per_symbol: int = 1) -> Doubles:
        """The samples at which the clock peaks in `line`, which has a value every `hop` samples.

        With several ticks for each symbol, the first is on a peak.
        """
        rate = self.rate * hop
        window = max(len(line) * LOOP_SNR / (self.score + 1), 4 * GROUP_SYMBOLS / rate)
        times, cycles = follow_phase(
            line.astype(np.complex64), np.array([rate]), round(GROUP_SYMBOLS / rate), window
        )
        wanted = np.arange(math.ceil(cycles[0]), cycles[-1], 1 / per_symbol)
        return np.interp(wanted, cycles, times * hop)
