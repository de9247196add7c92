"""Busy bands for the speed benchmarks."""

from __future__ import annotations

import numpy as np
from gnuradio import jed
from gnuradio.jed.model import Samples

LAP = 1 << 23
LABELS = ["BPSK", "QPSK", "8PSK", "16QAM", "FSK", "MSK", "OOK", "4FSK", "OFDM", "LoRa"]
CENTERS = np.linspace(-0.42, 0.44, len(LABELS))
BURST_SYMBOLS, BURST_PERIOD = 750, 100_000


def steady(seed: int, length: int = LAP) -> Samples:
    """Ten continuous signals, of 0.2% to 6% of the band."""
    random = np.random.default_rng(seed)
    widths = random.permutation(np.geomspace(0.002, 0.06, len(LABELS)))
    emissions = [
        jed.Emission(label, 0, length, center, width, random.uniform(12, 25))
        for label, center, width in zip(LABELS, CENTERS, widths, strict=True)
    ]
    return jed.compose(emissions, length, jed.Receiver(dc_offset=2), seed).iq / 20


def bursts(seed: int, period: int = BURST_PERIOD) -> Samples:
    """Ten channels of 2% to 6% of the band, each with a burst of 750 symbols in every period."""
    random, emissions = np.random.default_rng(seed), []
    widths = random.permutation(np.geomspace(0.02, 0.06, len(LABELS)))
    for label, center, width in zip(LABELS, CENTERS, widths, strict=True):
        count = int(1.3 * BURST_SYMBOLS / width)
        for first in range(0, LAP - period + 1, period):
            start = first + int(random.integers((period - count) // 3))
            emissions.append(
                jed.Emission(label, start, count, center, width, random.uniform(12, 25))
            )
    return jed.compose(emissions, LAP, jed.Receiver(dc_offset=2), seed).iq / 20
