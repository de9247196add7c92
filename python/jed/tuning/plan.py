"""How a signal is shown to the model. Frequencies and rates are in cycles an input sample."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .survey import Kind, Sighting, tuned_width

SAMPLES_A_WIDTH = 3.3
# Once its prefix is found, OFDM has no finer detail to show.
PREFIX_SAMPLES_A_WIDTH = 2.0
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
        moved = abs(fresh.center - self.center)
        if fresh.kind in (Kind.SYMBOLS, Kind.PREFIX):
            tolerance = 0.03 if fresh.kind is Kind.SYMBOLS else 0.25
            same = fresh.kind is self.kind and abs(fresh.rate / self.rate - 1) < tolerance
            ratio = max(fresh.rate / self.rate, self.rate / fresh.rate)
            if fresh.kind is self.kind and not same and moved < STEADY * self.width:
                # Keyed pulses have lines at several multiples of their rate, and any may lead.
                return self if abs(ratio / round(ratio) - 1) < 0.002 else None
            if not same or moved > 0.3 * self.width:
                return None
            center = fresh.center if moved > STEADY * self.width else self.center
            return replace(
                self, center=center, rate=fresh.rate if fresh.kind is Kind.SYMBOLS else self.rate
            )
        if self.kind is Kind.PREFIX:
            return None
        # Idle patterns and fades hide a line for a while, so it is enough that the signal still fits.
        if moved + sighting.width / 2 > 1.1 * self.cutoff or fresh.width < self.width / 5:
            return None
        alike = abs(fresh.width / self.width - 1) < 0.3
        return (
            replace(self, center=fresh.center)
            if alike and moved > 4 * STEADY * self.width
            else self
        )


def plan_for(sighting: Sighting, samples_per_symbol: float) -> Plan:
    width = tuned_width(sighting)
    rate, cutoff = SAMPLES_A_WIDTH * width, 0.85 * width
    if sighting.kind is Kind.SYMBOLS and sighting.symbol_rate:
        width, rate = sighting.width, samples_per_symbol * sighting.symbol_rate
        cutoff = float(np.clip(0.85 * width, 0.9 * sighting.symbol_rate, 0.4 * rate))
    elif sighting.kind is Kind.PREFIX:
        width = sighting.width
        rate, cutoff = PREFIX_SAMPLES_A_WIDTH * width, 0.75 * width
    # The filter is flat to three quarters of its cutoff, and closes at five quarters.
    cutoff = min(cutoff, max(0.8 * sighting.room, 0.62 * sighting.width))
    decimation = max(1, int(0.3 / cutoff))
    return Plan(sighting.kind, sighting.center, width, cutoff, rate, decimation)
