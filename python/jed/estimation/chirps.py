"""Telling a radar's sweeps, which repeat exactly, from LoRa's, which the data shifts."""

from __future__ import annotations

import numpy as np
from scipy import fft

from ..model import Floats

SHORTEST_SWEEP = 32  # tuned samples
LEAST_CORRELATION = 0.7  # noise of 4 dB under the signal leaves this, and LoRa's data far less
LONGEST_PREAMBLE = 20  # sweeps; LoRa's is usually 8 to 16


def repeats_in(power: Floats) -> float:
    """How many times the samples with this power spectrum repeat, or 0 if they do not."""
    correlation = np.abs(fft.rfft(power))
    overlap = 1 - np.arange(len(correlation)) / len(power)
    is_high = (correlation > LEAST_CORRELATION * correlation[0] * overlap)[SHORTEST_SWEEP:]
    return len(power) / (SHORTEST_SWEEP + int(is_high.argmax())) if is_high.any() else 0.0
