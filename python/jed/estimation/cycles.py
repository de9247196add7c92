"""Finding what repeats in a band: a symbol rate's spectral line, or OFDM's cyclic prefix.

Rates are in bins, which is symbols in the whole window. Scores are in units of their mean on
Gaussian noise, where they fall off exponentially.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ..dsp.periodogram import Periodogram, moving_mean, power_of
from ..model import Floats
from .band import Band
from .envelope import Envelope
from .hints import RATE_TOLERANCE
from .ofdm import find_prefix

REACH = 0.65  # widths either side of the centre
SLOWEST = 1 / 30  # widths
FAINT = 1.0  # times the noise in the band
SPURIOUS, TALLEST_BIN = 4.0, 12.0  # likewise; and what noise passes in 6 bins of a million
PAIR_SCORE = 13.0
STEADY_KURTOSIS = 1.12
PEAKIEST_NOISE, PEAKIEST_OFDM = 3.6, 5.0  # a flat band has 2


@dataclass(frozen=True)
class Cycle:
    rate: float
    center: float | None = None
    """The carrier, if the cycle shows it."""
    lag: float = 0
    """At which OFDM repeats, as a share of the window."""


class Cycles:
    """One band, with its spectrum levelled so that its edges count as much as its middle."""

    def __init__(self, spectrum: Periodogram, band: Band) -> None:
        reach = int(min(REACH * band.width + 2, max(band.room, band.width / 2), spectrum.size / 2))
        self._low, self._width, self._core = round(band.center) - reach, band.width, band.core
        # A band that is nearly empty beside a strong neighbour must not overflow single precision.
        unit = max(band.power, 1e-4 * spectrum.power_in(self._low, self._low + 2 * reach))
        self._bins = spectrum.cut(self._low, self._low + 2 * reach) / np.float32(unit**0.5)
        power, floor = power_of(self._bins), band.floor / unit
        self._size = 2 * fft.next_fast_len(len(power), real=True)
        self._samples = spectrum.baseband(self._bins, self._size)
        self.envelope = Envelope.of(self._samples, band.core)
        self._snr = band.power / (band.floor * band.bandwidth + 1e-30)
        if self._snr < SPURIOUS and not band.bare_width:
            # The beat of two of a receiver's spurs would pass for a faint signal's symbol rate.
            self._bins = self._bins * (power < TALLEST_BIN * _local_level(power))
            power = power_of(self._bins)
        density = moving_mean(power, max(10, len(power) // 28))
        gain = np.sqrt(np.maximum(density - floor, 0.02 * floor)) / (density + 0.03 / band.width)
        self._level = self._bins * (gain / np.sqrt(band.width)).astype(np.float32)
        self._level_samples = spectrum.baseband(self._level, self._size)
        self._is_faint = self._snr < FAINT and not band.bare_width
        self._peakiness = power @ power * band.core / (power.sum() ** 2 + 1e-30)

    def is_noise_like(self) -> bool:
        """Whether it is an even band of Gaussian noise, perhaps with clicks and crashes."""
        if self._is_faint and self.envelope.kurtosis > 2:
            return True  # a faint signal would steady the level, unless it were too faint to name
        return self._peakiness < PEAKIEST_NOISE and self.envelope.is_mostly_gaussian

    def is_steadier_than_noise(self) -> bool:
        """By as much as a faint signal would make it: half its share of the power, squared."""
        share = self._snr / (1 + self._snr)
        least = max(0.2 * share**2, 3 / self._core**0.5)  # the second is 1.5 times its own error
        return self._snr < SPURIOUS and self.envelope.kurtosis < 2 - least

    def symbol_line(self, nominal: float | None = None) -> Cycle | None:
        """From the beat of frequencies that are one symbol rate apart."""
        count = len(self._bins)
        beats = fft.rfft(power_of(self._level_samples), 2 * self._size)[: 2 * count] / self._size
        # Chance alone gives each beat the sum of its terms' powers.
        lags = fft.rfft(power_of(self._level), self._size)
        chance = fft.irfft(power_of(lags), self._size)[:count]
        scores = power_of(beats) / np.maximum(chance, 2e-3 * chance[0]).repeat(2)
        scores /= np.maximum(_local_level(scores), 1)
        rate = self._strongest(scores, np.abs(beats), nominal)
        return Cycle(rate, self._beat_center(round(rate))) if rate else None

    def frequency_steps(self, nominal: float | None = None) -> Cycle | None:
        """From the instants at which a signal of steady level changes its frequency."""
        if self.envelope.kurtosis > STEADY_KURTOSIS:
            return None
        samples = self._samples
        turns = samples[1:] * samples[:-1].conj()
        changes = (turns[2:] * turns[:-2].conj()).imag ** 2
        # A fade or a spike must not outweigh the steps.
        changes = np.minimum(changes, 8 * changes.mean())
        lines = power_of(fft.rfft(changes - changes.mean(), 2 * self._size))
        scores = lines / _local_level(lines)
        # Ranked by strength, so that the fundamental comes before its harmonics.
        rate = self._strongest(scores, np.sqrt(lines), nominal, by_height=True)
        return Cycle(rate) if rate else None

    def square_lines(self, nominal: float | None = None) -> Cycle | None:
        """From the two lines in the square of OQPSK or MSK, whose beats may cancel."""
        lines = power_of(fft.fft(self._level_samples**2, 2 * self._size))[: 4 * len(self._bins)]
        scores, middle = lines / _local_level(lines), len(lines) // 2
        inner, outer = int(0.55 * self._width), min(int(2.3 * self._width), middle - 1)
        if inner >= outer:
            return None
        lower = middle - outer + int(scores[middle - outer : middle - inner].argmax())
        upper = middle + inner + int(scores[middle + inner : middle + outer].argmax())
        lopsided = abs(upper + lower - 2 * middle) > 0.8 * self._width
        if min(scores[lower], scores[upper]) < PAIR_SCORE or lopsided:
            return None
        if lines[lower + 8 : upper - 8].max(initial=0) > 2 * min(lines[lower], lines[upper]):
            return None
        low, high = (at + _peak_offset(np.sqrt(lines[at - 1 : at + 2])) for at in (lower, upper))
        # MSK's lines are one symbol rate apart, and OQPSK's two.
        apart = (high - low) / 2
        # Noise hides MSK's sloping skirts, so it then seems narrower.
        widest = 1.65 if self._snr < SPURIOUS / 2 and not nominal else 1.2
        rate = apart if apart < widest * (nominal or self._width) else apart / 2
        if nominal and abs(rate / nominal - 1) > RATE_TOLERANCE:
            return None
        return Cycle(rate, self._low + 0.5 + (low + high) / 8)

    def cyclic_prefix(self) -> Cycle | None:
        """From a lag at which the signal repeats, but only for a part of each period."""
        if self._peakiness > PEAKIEST_OFDM or self._is_faint or not self.envelope.may_be_ofdm:
            return None
        found = find_prefix(
            self._level, self._size, len(self._samples), self._width, self.envelope.kurtosis
        )
        return Cycle(self._size / found[1], lag=found[0] / self._size) if found else None

    def _strongest(
        self, scores: Floats, heights: Floats, nominal: float | None, by_height: bool = False
    ) -> float | None:
        """The rate of the best line in a spectrum that has two values a bin."""
        if nominal:
            low, high = nominal * (1 - RATE_TOLERANCE), nominal * (1 + RATE_TOLERANCE)
        else:
            low, high = max(SLOWEST * self._width, 12), min(1.25 * self._width, 1.65 * self._core)
        first, end = max(int(2 * low), 1), min(int(2 * high) + 2, len(scores) - 1)
        if first >= end:
            return None
        needed = np.log(end - first) + (8 if self.envelope.is_mostly_gaussian else 5)
        ranking = heights * (scores >= needed) if by_height else scores
        best = first + int(ranking[first:end].argmax())
        if scores[best] < needed:
            return None
        # Sharp edges make harmonics, which may be the stronger.
        for divisor in (5, 4, 3, 2):
            around = round(best / divisor) - 1
            if around >= first and scores[around:][:3].max() > max(needed, 0.3 * scores[best]):
                best = around + int(scores[around:][:3].argmax())
                break
        return (best + _peak_offset(heights[best - 1 : best + 2])) / 2

    def _beat_center(self, rate: int) -> float:
        beats = self._level[rate:] * self._level[:-rate].conj()
        step = max(1, rate // 64)
        sums = np.cumsum(beats[: len(beats) // step * step].reshape(-1, step).sum(1))
        span = min(12, len(sums) - 1)
        if span < 1:
            return self._low + len(self._bins) / 2
        weights = power_of(sums[span:] - sums[:-span]).astype(float) ** 2
        middle = weights @ np.arange(len(weights)) / (weights.sum() + 1e-300)
        return self._low + rate / 2 + (middle + 1 + span / 2) * step


def _local_level(values: Floats) -> NDArray[np.floating]:
    """The mean of the surroundings, which a few lines do not raise."""
    length = max(48, len(values) // 24)
    level = np.cbrt(values)
    return moving_mean(level, length) ** 3 * 1.404 + 1e-30


def _peak_offset(heights: Floats) -> float:
    before, peak, after = heights.tolist()
    if not peak >= max(before, after) or 2 * peak <= before + after:
        return 0.0
    return (after - before) / (2 * (2 * peak - before - after))
