"""How a signal is shown to the model. Frequencies and rates are in cycles an input sample."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .survey import Kind, Sighting

SAMPLES_A_WIDTH = 3.3
# OFDM is tuned so that it repeats at one of these lags, where the model looks.
PREFIX_LAGS = (32, 64, 128, 256, 512, 1024, 2048)
PREFIX_SAMPLES_A_WIDTH = 1.7
# What the model gets of a narrow signal. Seen closer, a drifting tone would pass for a chirp.
FEWEST_SAMPLES, FEWEST_TONE_SAMPLES, TONE_BINS = 1040, 2560, 64
TONE_SAMPLES_A_WIDTH, STILL_BINS, LASTING_TONE = 30, 50, 30_000
STEADY = 0.015  # of the width: a smaller change of centre is more likely error than drift
FIRST_SKIM, WIDEST_SKIM = 1024, 32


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

    @property
    def step(self) -> float:
        """Outputs of the channel for each of the model's samples."""
        return 1 / (self.rate * self.decimation)

    @classmethod
    def skim(cls, heard: int, width: float = 1.0) -> Plan:
        # Samples this far apart are independent, whatever the noise's colour.
        step = max(1, min(heard // FIRST_SKIM, round(4 / width)))
        return cls(Kind.FEATURELESS, 0.0, width, 0.5, 1 / step, skims=True)

    def skimming_after(self, heard: int) -> Plan:
        step = min(heard // (2 * FIRST_SKIM), WIDEST_SKIM)
        return replace(self, rate=min(self.rate, 1 / max(step, 1)))

    def following(self, sighting: Sighting, samples_per_symbol: float) -> Plan | None:
        """This plan adjusted to a later sighting, or None if that needs another."""
        fresh = plan_for(sighting, samples_per_symbol)
        moved = abs(fresh.center - self.center) / self.width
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
            moved * self.width + sighting.width / 2 > 1.1 * self.cutoff
            or fresh.width < self.width / 5
        ):
            return None
        is_alike = abs(fresh.width / self.width - 1) < 0.3
        return replace(self, center=fresh.center) if is_alike and moved > 4 * STEADY else self


def plan_for(sighting: Sighting, samples_per_symbol: float) -> Plan:
    width = sighting.width
    if sighting.kind is Kind.SYMBOLS and sighting.symbol_rate:
        rate = samples_per_symbol * sighting.symbol_rate
        cutoff = float(np.clip(0.85 * width, 0.9 * sighting.symbol_rate, 0.4 * rate))
    elif sighting.kind is Kind.PREFIX:
        # A part of the band repeats as well as the whole, so a long lag is brought within reach.
        lag = 2 ** round(np.log2(PREFIX_SAMPLES_A_WIDTH * width * sighting.lag))
        rate = float(np.clip(lag, min(PREFIX_LAGS), max(PREFIX_LAGS))) / sighting.lag
        cutoff = min(0.7 * width, 0.46 * rate)
    else:
        count, fewest = sighting.end - sighting.first, float(FEWEST_SAMPLES)
        bins = width * count
        # A tone that drifts far in a short time is more likely a part of a chirp.
        if sighting.filled < TONE_BINS and (bins < STILL_BINS or not sighting.is_carrier):
            fewest = FEWEST_TONE_SAMPLES
        elif sighting.filled < TONE_BINS and count >= LASTING_TONE:
            fewest = max(FEWEST_TONE_SAMPLES, TONE_SAMPLES_A_WIDTH * bins)
        width = max(width, min(fewest / count, 1) / SAMPLES_A_WIDTH)
        rate, cutoff = SAMPLES_A_WIDTH * width, 0.85 * width
    # The filter is flat to three quarters of its cutoff, and closes at five quarters.
    cutoff = min(cutoff, max(0.8 * sighting.room, 0.62 * sighting.width))
    return Plan(sighting.kind, sighting.center, width, cutoff, rate, max(1, int(0.3 / cutoff)))
