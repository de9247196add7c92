"""Reading a band-limited stream between its samples."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..model import Samples

TAPS = 12
PHASE_BITS = 8
# Positions are whole numbers of 2**-FRACTION_BITS samples, so no rounding ever accumulates.
FRACTION_BITS = 32

_lags = np.arange(TAPS) - (TAPS // 2 - 1) - np.arange(1 << PHASE_BITS)[:, None] / (1 << PHASE_BITS)
_window = np.i0(5 * np.sqrt(1 - (2 * _lags / TAPS) ** 2)) / np.i0(5)
_KERNELS = (np.sinc(_lags) * _window).astype(np.complex64)


def interpolate(samples: Samples, positions: NDArray[np.int64]) -> Samples:
    """The value at each position, from the TAPS samples that start at its whole part."""
    windows = np.lib.stride_tricks.sliding_window_view(samples, TAPS)
    phases = (positions >> (FRACTION_BITS - PHASE_BITS)) & ((1 << PHASE_BITS) - 1)
    return np.einsum("nk,nk->n", windows[positions >> FRACTION_BITS], _KERNELS.take(phases, 0))
