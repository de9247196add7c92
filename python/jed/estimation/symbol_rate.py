"""Measuring a symbol rate from the spectral line that pulse shaping leaves in a signal's power."""

from __future__ import annotations

import numpy as np

from ..model import Samples
from .hints import RATE_TOLERANCE

FLOOR_SPAN = 0.15  # of the nominal rate, either way: where the line's surroundings are measured
SIGNIFICANCE = 16.0  # times their median, which noise seldom reaches
OVERSAMPLING = 2


def measure_symbol_rate(samples: Samples, nominal: float) -> float | None:
    """Return the rate, in cycles a sample, or None if there is no clear line near `nominal`."""
    size = 1 << int(np.ceil(np.log2(OVERSAMPLING * len(samples))))
    spectrum = np.fft.fft(samples, size)
    # The line is the beat of the two band edges, so take those alone: the rest only adds noise.
    middle, reach = round(nominal * size / 2), round(nominal * size * 0.3)
    offsets = np.arange(-reach, reach + 1)
    weight = np.cos(np.pi / 2 * offsets / (reach + 1))
    bins = 1 << int(np.ceil(np.log2(3 * reach + 1)))
    edges = np.stack([spectrum[middle + offsets], spectrum[-middle + offsets]]) * weight
    upper, lower = np.fft.ifft(edges, bins)
    beat = np.abs(np.fft.fft(upper * lower.conj())) ** 2

    def around(span: float) -> np.ndarray:
        half = int(np.ceil(span * nominal * size))
        return np.arange(-half, half + 1)

    candidates = around(RATE_TOLERANCE)
    best = candidates[beat[candidates].argmax()]
    before, peak, after = beat[best + np.arange(-1, 2)]
    floor = np.median(beat[around(FLOOR_SPAN)])
    if not peak > max(before, after, SIGNIFICANCE * floor):
        return None
    before, peak, after = np.sqrt([before, peak, after])
    return float(2 * middle + best + (after - before) / (2 * (2 * peak - before - after))) / size
