"""What every tuner offers, and the tuners that go by hints alone."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ..dsp.channeliser import Channeliser
from ..dsp.history import History
from ..dsp.resampler import Resampler
from ..errors import SettingError
from ..estimation.hints import RATE_TOLERANCE, Tuning
from ..estimation.symbol_rate import measure_symbol_rate
from ..metadata import NOISE
from ..model import Samples
from ..modulations import TONE_LIKE, traits

if TYPE_CHECKING:
    from ..receivers.clock import Clock

CHANNEL_SAMPLES_A_SYMBOL = 4  # at least, after decimation

# In symbols: the first measurement, the time between later ones, and how far back each looks.
ACQUISITION, UPDATE, MEMORY = 256, 512, 1024
FEWEST_SYMBOLS = 32
BEATS_UNDER_DB = 5

NO_SAMPLES = np.empty(0, np.complex64)


@dataclass(frozen=True)
class Measurement:
    """What a tuner found out, in cycles an input sample."""

    center: float | None = None
    bandwidth: float | None = None
    snr_db: float | None = None
    symbol_rate: float | None = None
    proven: str | None = None
    """A label that the estimate itself shows to be right."""
    tuned_rate: float = 1.0
    """The model's samples for each input sample."""

    def of(self, label: str, clocks: Mapping[str, Clock]) -> Measurement:
        """What holds once the signal is named, and that label's receiver has had its say."""
        if label == NOISE:
            return Measurement()
        if label in TONE_LIKE:
            return replace(self, symbol_rate=None)  # a line in audio is not a symbol rate
        clock = clocks.get(traits(label).receiver or "")
        if clock is None:
            return self
        if label == "MSK" and not clock.is_locked:
            clock = clocks["fsk"]
        is_faint = self.snr_db is not None and self.snr_db < BEATS_UNDER_DB
        if not clock.is_locked:
            # Near the noise, the tuner's line may well be the beat of two of FSK's tones.
            if traits(label).receiver == "fsk" and is_faint:
                return replace(self, symbol_rate=None)
            is_too_fast = (self.symbol_rate or 0) > clock.fastest * self.tuned_rate
            return replace(self, symbol_rate=None) if is_too_fast else self
        # The tuner's is from more samples, and so finer, but may be of a harmonic.
        rate = clock.rate * self.tuned_rate
        ratio = (self.symbol_rate or 0) / rate
        # Near the noise, the hump of a short look's square passes for a pair of lines.
        is_doubtful = ratio and is_faint and traits(label).receiver in ("msk", "oqpsk")
        is_octave = min(abs(ratio / each - 1) for each in (0.5, 2)) < RATE_TOLERANCE
        is_kept = abs(ratio - 1) < RATE_TOLERANCE or (is_doubtful and not is_octave)
        return self if is_kept else replace(self, symbol_rate=rate)


class Tuner:
    """Takes samples as they are, apart from any shift. Its output does not depend on chunking."""

    replayed = 0
    """How many outputs came all at once at the start, so that no decision can fall among them."""

    inputs_per_output = 1.0

    boundary: int | None = None
    """The input index at which the signal changed. No more comes out until `resume`."""

    has_ended = False
    """Whether that change is the signal's end."""

    found_late: int | None = None
    """Where the next signal began, if it was too faint for that to be noticed at the time."""

    ends_in_signal = True
    """False if the last outputs came after that end, and so are not worth a look."""

    def __init__(self, center: float = 0.0) -> None:
        self._shift = Channeliser(center) if center else None

    def push(self, samples: Samples) -> Samples:
        return self._shift.push(samples) if self._shift else samples

    def flush(self) -> Samples:
        """Give up any outputs that were waiting for more input."""
        return NO_SAMPLES

    def resume(self) -> Samples:
        """Go on past a boundary, counting outputs from zero again."""
        return NO_SAMPLES

    def inputs_for(self, outputs: int) -> int:
        """How many inputs it takes to make this many outputs, the last of them a recent one."""
        return outputs

    def measured_at(self, outputs: int) -> Measurement:
        """The measurement in use for a recent output."""
        return Measurement()


class ResamplingTuner(Tuner):
    """Also resamples to `samples_per_symbol`. Rates and frequencies are in cycles a sample.

    The rate changes only at fixed sample indices. Nothing comes out until the first measurement;
    the samples it was made on are then replayed.
    """

    def __init__(
        self, center: float, width: float, symbol_rate: float, samples_per_symbol: float
    ) -> None:
        decimation = max(1, int(1 / symbol_rate / CHANNEL_SAMPLES_A_SYMBOL))
        self._channel = Channeliser(center, width / 2, decimation)
        self._nominal = self._rate = symbol_rate * decimation
        self._samples_per_symbol = samples_per_symbol
        self.inputs_per_output = 1 / (symbol_rate * samples_per_symbol)
        self._history, self._resampler = History(), Resampler[Measurement]()
        self._acquired_at: int | None = None
        self._update_at = self._length(ACQUISITION)
        self._resampled = 0

    def push(self, samples: Samples) -> Samples:
        self._history.append(self._channel.push(samples))
        pieces = []
        while self._update_at <= self._history.end:
            pieces += [self._resample(self._update_at), self._update(self._update_at)]
            self._update_at += self._length(min(UPDATE, self._update_at * self._nominal))
        pieces.append(self._resample(self._history.end))
        self._history.forget_before(self._resampled - self._length(MEMORY))
        return np.concatenate(pieces)

    def flush(self) -> Samples:
        return self._update(self._history.end) if self._acquired_at is None else NO_SAMPLES

    def inputs_for(self, outputs: int) -> int:
        needed = max(self._resampler.inputs_for(outputs), self._acquired_at or 0)
        return needed * self._channel.decimation

    def measured_at(self, outputs: int) -> Measurement:
        return self._resampler.run_of(outputs - 1).note

    def _length(self, symbols: float) -> int:
        return round(symbols / self._nominal)

    def _update(self, end: int) -> Samples:
        """Measure the rate again, and return the replay if this is the first time."""
        window = self._history.read(max(0, end - self._length(MEMORY)), end)
        if len(window) >= self._length(FEWEST_SYMBOLS):
            self._rate = measure_symbol_rate(window, self._nominal) or self._rate
        found = Measurement(symbol_rate=self._rate / self._channel.decimation)
        self._resampler.set_step(1 / (self._rate * self._samples_per_symbol), found)
        if self._acquired_at is not None:
            return NO_SAMPLES
        self._acquired_at = end
        replay = self._resample(end)
        self.replayed = len(replay)
        return replay

    def _resample(self, end: int) -> Samples:
        if self._acquired_at is None:
            return NO_SAMPLES
        first, self._resampled = self._resampled, end
        return self._resampler.push(self._history.read(first, end))


def hinted_tuner(tuning: Tuning, samples_per_symbol: float) -> Tuner:
    center = (tuning.center or 0) / tuning.sample_rate
    if tuning.symbol_rate is None:
        if tuning.bandwidth is not None:
            raise SettingError(
                "this model cannot tell the symbol rate from bandwidth; give symbol_rate too"
            )
        return Tuner(center)
    # Twice the symbol rate holds any roll-off and shows the model some noise beside the signal.
    width = 2 * tuning.symbol_rate
    if tuning.bandwidth is not None:
        width = min(width, max(1.25 * tuning.bandwidth, 1.4 * tuning.symbol_rate))
    rate = tuning.sample_rate
    return ResamplingTuner(center, width / rate, tuning.symbol_rate / rate, samples_per_symbol)
