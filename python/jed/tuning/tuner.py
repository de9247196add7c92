"""The tuner: shift, filter and resample, with the symbol rate refined as the stream goes by."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..errors import SettingError, check_range, check_sample_rate
from ..model import Samples
from .channel import Channel
from .resampler import FRACTION_BITS, TAPS, interpolate
from .symbol_rate import measure_symbol_rate

FEWEST_SAMPLES_A_SYMBOL, MOST_SAMPLES_A_SYMBOL = 1.5, 100_000
CHANNEL_SAMPLES_A_SYMBOL = 4  # at least, after decimation

# In symbols: the first measurement, the time between later ones, and how far back each looks.
ACQUISITION, UPDATE, MEMORY = 256, 512, 1024
FEWEST_SYMBOLS = 32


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
            if self.symbol_rate is None:
                raise SettingError("bandwidth does not tell the symbol rate; give symbol_rate too")
            check_range(f"{at_rate} bandwidth", self.bandwidth, self.symbol_rate / 2, rate)


class Tuner:
    """Takes samples as they are, apart from any shift. Its output does not depend on chunking."""

    replayed = 0
    """How many outputs came all at once at the start, so that no decision can fall among them."""

    inputs_per_output = 1.0

    def __init__(self, center: float = 0.0) -> None:
        self._shift = Channel(center) if center else None

    def push(self, samples: Samples) -> Samples:
        return self._shift.push(samples) if self._shift else samples

    def flush(self) -> Samples:
        """Give up any outputs that were waiting for more input."""
        return np.empty(0, np.complex64)

    def inputs_for(self, outputs: int) -> int:
        """How many inputs it takes to make this many outputs, the last of them a recent one."""
        return outputs

    def symbol_rate_at(self, outputs: int) -> float | None:
        """The symbol rate in use for a recent output, in cycles an input sample."""
        return None


@dataclass(frozen=True)
class _Run:
    """Outputs from `first` on, resampled at one rate; positions are as in `resampler`."""

    first: int
    position: int
    step: int


class ResamplingTuner(Tuner):
    """Also resamples to `samples_per_symbol`. Rates and frequencies are in cycles a sample.

    The rate changes only at fixed sample indices. Nothing comes out until the first measurement;
    the samples it was made on are then replayed.
    """

    def __init__(
        self, center: float, width: float, symbol_rate: float, samples_per_symbol: float
    ) -> None:
        decimation = max(1, int(1 / symbol_rate / CHANNEL_SAMPLES_A_SYMBOL))
        self._channel = Channel(center, width / 2, decimation)
        self._nominal = self._rate = symbol_rate * decimation
        self._samples_per_symbol = samples_per_symbol
        self.inputs_per_output = 1 / (symbol_rate * samples_per_symbol)
        # The channel's recent output, of which the first is number `_dropped`.
        self._recent = np.zeros(TAPS - 1, np.complex64)
        self._dropped = 1 - TAPS
        self._acquired_at = self._update_at = self._length(ACQUISITION)
        self._runs: list[_Run] = []
        self._outputs = self._position = 0

    def push(self, samples: Samples) -> Samples:
        # The engine asks about outputs only until they have been through a frame or so.
        self._runs = self._runs[-2:]
        self._recent = np.concatenate([self._recent, self._channel.push(samples)])
        available = self._dropped + len(self._recent)
        pieces = []
        while self._update_at <= available:
            pieces.append(self._resample(self._update_at))
            self._update(self._update_at)
            if len(self._runs) == 1:
                pieces.append(self._resample(self._update_at))
                self.replayed = self._outputs
            self._update_at += self._length(min(UPDATE, self._update_at * self._nominal))
        pieces.append(self._resample(available))
        surplus = max(0, len(self._recent) - self._length(MEMORY))
        self._recent, self._dropped = self._recent[surplus:], self._dropped + surplus
        return np.concatenate(pieces)

    def flush(self) -> Samples:
        if self._runs:
            return super().flush()
        self._acquired_at = self._dropped + len(self._recent)
        self._update(self._acquired_at)
        replay = self._resample(self._acquired_at)
        self.replayed = len(replay)
        return replay

    def inputs_for(self, outputs: int) -> int:
        run = self._run_of(outputs - 1)
        last = (run.position + (outputs - 1 - run.first) * run.step) >> FRACTION_BITS
        return max(last + 1, self._acquired_at) * self._channel.decimation

    def symbol_rate_at(self, outputs: int) -> float:
        step = self._run_of(outputs - 1).step / (1 << FRACTION_BITS)
        return 1 / (step * self._samples_per_symbol * self._channel.decimation)

    def _run_of(self, output: int) -> _Run:
        return next((run for run in reversed(self._runs) if run.first <= output), self._runs[0])

    def _length(self, symbols: float) -> int:
        return round(symbols / self._nominal)

    def _update(self, end: int) -> None:
        first = max(0, end - self._length(MEMORY))
        if end - first >= self._length(FEWEST_SYMBOLS):
            window = self._recent[first - self._dropped : end - self._dropped]
            self._rate = measure_symbol_rate(window, self._nominal) or self._rate
        # Coarse enough that rounding in the measurement seldom changes it: 1 part in 65,536.
        step = round((1 << 16) / (self._rate * self._samples_per_symbol)) << (FRACTION_BITS - 16)
        self._runs.append(_Run(self._outputs, self._position, step))

    def _resample(self, end: int) -> Samples:
        """Make every output whose last input comes before `end`."""
        if not self._runs:
            return self._recent[:0]
        step = self._runs[-1].step
        count = -((self._position - (end << FRACTION_BITS)) // step)
        if count <= 0:
            return self._recent[:0]
        first = self._position - ((self._dropped + TAPS - 1) << FRACTION_BITS)
        self._outputs += count
        self._position += count * step
        return interpolate(self._recent, first + step * np.arange(count))


def make_tuner(tuning: Tuning, samples_per_symbol: float) -> Tuner:
    center = (tuning.center or 0) / tuning.sample_rate
    if tuning.symbol_rate is None:
        return Tuner(center)
    # Twice the symbol rate holds any roll-off and shows the model some noise beside the signal.
    width = 2 * tuning.symbol_rate
    if tuning.bandwidth is not None:
        width = min(width, max(1.25 * tuning.bandwidth, 1.4 * tuning.symbol_rate))
    rate = tuning.sample_rate
    return ResamplingTuner(center, width / rate, tuning.symbol_rate / rate, samples_per_symbol)
