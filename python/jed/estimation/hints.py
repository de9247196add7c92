"""What the user says about where a signal is."""

from __future__ import annotations

from dataclasses import dataclass

from ..errors import check_range, check_sample_rate

FEWEST_SAMPLES_A_SYMBOL, MOST_SAMPLES_A_SYMBOL = 1.5, 100_000
RATE_TOLERANCE = 0.025  # how far a true symbol rate may be from the one given


@dataclass(frozen=True)
class Tuning:
    """Where a signal is, in Hz. `center` is relative to the middle of the stream."""

    sample_rate: float = 1.0
    center: float | None = None
    bandwidth: float | None = None
    symbol_rate: float | None = None

    def __post_init__(self) -> None:
        rate = self.sample_rate
        check_sample_rate("sample_rate", rate)
        at_rate = f"at a sample rate of {rate:g},"
        if self.center is not None:
            check_range(f"{at_rate} center", self.center, -rate / 2, rate / 2)
        if self.symbol_rate is not None:
            limits = rate / MOST_SAMPLES_A_SYMBOL, rate / FEWEST_SAMPLES_A_SYMBOL
            check_range(f"{at_rate} symbol_rate", self.symbol_rate, *limits)
        if self.bandwidth is not None:
            least = self.symbol_rate / 2 if self.symbol_rate else rate / MOST_SAMPLES_A_SYMBOL
            check_range(f"{at_rate} bandwidth", self.bandwidth, least, rate)
