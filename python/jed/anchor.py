"""Tying a stream's samples to the clock and to the dial."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta


@dataclass(frozen=True)
class Anchor:
    """What a source says of the samples from index `start` on. `frequency` is their middle's."""

    start: int = 0
    time: datetime | None = None
    frequency: float | None = None
    sample_rate: float | None = None

    def time_at(self, index: int) -> datetime | None:
        if self.time is None or not self.sample_rate:
            return None
        try:
            return self.time + timedelta(seconds=(index - self.start) / self.sample_rate)
        except OverflowError:
            return None

    def frequency_at(self, cycles_a_sample: float) -> float | None:
        if self.frequency is None or not self.sample_rate:
            return None
        return self.frequency + cycles_a_sample * self.sample_rate
