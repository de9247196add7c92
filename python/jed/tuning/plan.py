"""How a signal is shown to the model. Frequencies and rates are in cycles an input sample."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..dsp.periodogram import wrapped
from ..estimation.clusters import TONE_BINS
from ..estimation.estimate import CLEAR_SHARE, Estimate, Kind
from ..metadata import NOISE, UNKNOWN
from ..modulations import CARRIER

SAMPLES_A_WIDTH = 3.3
# OFDM is tuned so that it repeats at one of these lags, where the model looks.
PREFIX_LAGS = (32, 64, 128, 256, 512, 1024, 2048)
PREFIX_SAMPLES_A_WIDTH = 1.7
# What the model gets of a narrow signal. Seen closer, a drifting tone would pass for a chirp.
FEWEST_SAMPLES, FEWEST_TONE_SAMPLES = 1040, 2560
TONE_SAMPLES_A_WIDTH, STILL_BINS, LASTING_TONE = 30, 50, 30_000
WIDEST_DRIFT = 0.007  # of the stream, in one dwell; a wider sweep is more likely part of a chirp
STEADY = 0.015  # of the width: a smaller change of centre is more likely error than drift
# Bandwidths in symbol rates. MSK's is 1.2, or 9.6 if the rate of its bytes was measured.
WIDE_SHIFT = 3, 8
FIRST_SKIM, WIDEST_SKIM = 1024, 32
LONGEST_REPLAY, LONGEST_FAINT_REPLAY = 1 << 14, 1 << 18  # tuned samples
FAINT_CUTOFF = 0.32  # of the tuned rate; it leaves the receivers some noise beside the band
FAINT_STEADY = 0.12  # as STEADY; any retuning breaks the lines that they add up


@dataclass(frozen=True)
class Plan:
    kind: Kind
    center: float
    width: float
    cutoff: float
    rate: float
    decimation: int = 1
    skims: bool = False
    """With no signal to show, the model gets a sample now and then, unfiltered."""
    is_faint: bool = False

    @property
    def longest_replay(self) -> int:
        """In input samples."""
        return int((LONGEST_FAINT_REPLAY if self.is_faint else LONGEST_REPLAY) / self.rate)

    @property
    def step(self) -> float:
        """Outputs of the channel for each of the model's samples."""
        return 1 / (self.rate * self.decimation)

    @classmethod
    def skim(cls, seen: int, width: float = 1.0) -> Plan:
        # Samples this far apart are independent, whatever the noise's colour.
        step = max(1, min(seen // FIRST_SKIM, round(4 / width)))
        return cls(Kind.FEATURELESS, 0.0, width, 0.5, 1 / step, skims=True)

    def skimming_after(self, seen: int) -> Plan:
        step = min(seen // (2 * FIRST_SKIM), WIDEST_SKIM)
        return replace(self, rate=min(self.rate, 1 / max(step, 1)))

    def following(self, estimate: Estimate, samples_per_symbol: float) -> Plan | None:
        """This plan adjusted to a later estimate, or None if that needs another."""
        fresh = plan_for(estimate, samples_per_symbol)
        moved = abs(wrapped(fresh.center - self.center)) / self.width
        if self.is_faint and estimate.snr < 2 * CLEAR_SHARE / (1 - CLEAR_SHARE) and moved < 0.5:
            return self if moved < FAINT_STEADY else replace(self, center=fresh.center)
        if fresh.kind is self.kind and fresh.kind in (Kind.SYMBOLS, Kind.PREFIX):
            ratio = max(fresh.rate / self.rate, self.rate / fresh.rate)
            if self.kind is Kind.SYMBOLS and ratio < 1.03 and moved < 0.3:
                return replace(
                    self, center=fresh.center if moved > STEADY else self.center, rate=fresh.rate
                )
            # Keyed pulses have lines at several multiples of their rate, and any may lead.
            is_multiple = abs(ratio / round(ratio) - 1) < 0.004
            return (
                self
                if is_multiple and moved < (0.15 if self.kind is Kind.PREFIX else STEADY)
                else None
            )
        if fresh.kind in (Kind.SYMBOLS, Kind.PREFIX) or self.kind is Kind.PREFIX:
            return None
        if fresh.kind is Kind.FEATURELESS:
            return self if self.kind is fresh.kind else None
        # Idle patterns and fades hide a line for a while, so it is enough that the signal fits.
        if (
            moved * self.width + estimate.width / 2 > 1.1 * self.cutoff
            or fresh.width < self.width / 5
        ):
            return None
        is_alike = abs(fresh.width / self.width - 1) < 0.3
        return replace(self, center=fresh.center) if is_alike and moved > 4 * STEADY else self


def proven_label(estimate: Estimate, decimation: int = 1) -> str | None:
    """What a long transform shows beyond doubt, and the model's short frames cannot.

    `unknown` means only that it is not noise, `noise` that it is not OFDM, and FSK not MSK.

    `decimation` is how many of the stream's samples each of the estimate's stands for.
    """
    count = estimate.end - estimate.first
    if estimate.kind is Kind.PREFIX:
        return "OFDM"
    if estimate.is_faint_burst and not estimate.is_tone:
        return UNKNOWN
    if estimate.kind is Kind.FEATURELESS:
        return NOISE
    if (
        estimate.symbol_rate
        and WIDE_SHIFT[0] < estimate.bandwidth / estimate.symbol_rate < WIDE_SHIFT[1]
    ):
        return "FSK"
    is_slow = count * decimation >= LASTING_TONE and estimate.width < WIDEST_DRIFT * decimation
    is_still = is_slow or estimate.width * count < STILL_BINS
    return CARRIER if estimate.is_tone and is_still else None


def plan_for(estimate: Estimate, samples_per_symbol: float) -> Plan:
    width = estimate.width
    if estimate.kind is Kind.SYMBOLS and estimate.symbol_rate:
        rate = samples_per_symbol * estimate.symbol_rate
        cutoff = float(np.clip(0.85 * width, 0.9 * estimate.symbol_rate, 0.4 * rate))
    elif estimate.kind is Kind.PREFIX:
        # A part of the band repeats as well as the whole, so a long lag is brought within reach.
        lag = 2 ** round(np.log2(PREFIX_SAMPLES_A_WIDTH * width * estimate.lag))
        rate = float(np.clip(lag, min(PREFIX_LAGS), max(PREFIX_LAGS))) / estimate.lag
        cutoff = min(0.7 * width, 0.46 * rate)
    else:
        count, fewest = estimate.end - estimate.first, float(FEWEST_SAMPLES)
        bins = width * count
        # A tone that drifts far in a short time is more likely a part of a chirp.
        if estimate.filled < TONE_BINS and (bins < STILL_BINS or not estimate.is_carrier):
            fewest = FEWEST_TONE_SAMPLES
        elif estimate.filled < TONE_BINS and count >= LASTING_TONE:
            fewest = max(FEWEST_TONE_SAMPLES, TONE_SAMPLES_A_WIDTH * bins)
        width = max(width, min(fewest / count, 1) / SAMPLES_A_WIDTH)
        rate, cutoff = SAMPLES_A_WIDTH * width, 0.85 * width
    if estimate.is_faint:
        cutoff = max(cutoff, FAINT_CUTOFF * rate)
    # The filter is flat to three quarters of its cutoff, and closes at five quarters.
    cutoff = min(cutoff, max(0.8 * estimate.room, 0.62 * estimate.width))
    decimation, is_faint = max(1, int(0.3 / cutoff)), estimate.is_faint
    return Plan(estimate.kind, estimate.center, width, cutoff, rate, decimation, is_faint=is_faint)
