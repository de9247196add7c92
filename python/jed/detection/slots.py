"""The short transforms in which a stream is watched for changes, sample by sample."""

from __future__ import annotations

import numpy as np
from scipy import fft

from ..dsp.periodogram import power_of, wrapped
from ..model import Floats, Samples

SLOT = 256  # samples in one transform

# Tukey's, which wastes less of a faint signal than Hann's.
_WINDOW = np.sin(np.pi * np.minimum(0.5, 1 - np.abs(np.linspace(-1, 1, SLOT + 2)[1:-1]))) ** 2
_WINDOW = (_WINDOW / np.sqrt(SLOT * _WINDOW @ _WINDOW)).astype(np.complex64)


def slot_spectra(samples: Samples, dc: complex) -> Floats:
    """[slots, bins] in an FFT's order. Each slot's bins add up to its mean power."""
    slots = samples[: len(samples) // SLOT * SLOT].reshape(-1, SLOT)
    return power_of(
        fft.fft((slots - np.complex64(dc) if dc else slots) * _WINDOW, overwrite_x=True)
    )


def bins_near(center: float, width: float) -> Floats:
    """1 for each bin that a band falls in."""
    distance = np.abs(wrapped(np.fft.fftfreq(SLOT, 1) - center))
    return (distance <= width / 2 + 1.2 / SLOT).astype(np.float32)


def slot_looks(bins: np.ndarray) -> np.ndarray:
    """How many independent powers so many bins are worth. The window makes neighbours alike."""
    return 0.3 + bins / 1.4
