"""The detector's spectrograms. No one transform suits both a carrier and a brief, wide burst."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft

from ..model import Floats, Samples

FRAMES_A_ROW = 8  # each overlaps the next by half
BLOCK_SAMPLES = 1 << 20
STEP = 8  # from each resolution to the next
CACHED_SAMPLES = 1 << 16


@dataclass(frozen=True)
class Resolution:
    """Bin k runs from position k to k + 1, from the lowest frequency up."""

    bins: int

    @property
    def row_samples(self) -> int:
        return FRAMES_A_ROW * self.bins // 2

    @property
    def overhang(self) -> int:
        """How far a row's last frame reaches into the next row."""
        return self.bins // 2

    def position(self, frequency: float) -> float:
        return (frequency + 0.5) * self.bins + 0.5

    def frequency(self, position: float) -> float:
        return (position - 0.5) / self.bins - 0.5

    def row_at(self, sample: float) -> float:
        return (sample - self.overhang / 2) / self.row_samples

    def power(self, samples: Samples) -> Floats:
        """Each whole row's power in each bin. White noise gives its own power; DC gives none."""
        rows = max(0, len(samples) - self.overhang) // self.row_samples
        power = np.empty((rows, self.bins), np.float32)
        parts, step = samples.view(np.float32), max(1, CACHED_SAMPLES // self.row_samples)
        for row in range(0, rows, step):
            end = min(row + step, rows) * self.row_samples + self.overhang
            piece = parts[2 * row * self.row_samples : 2 * end]
            frames = np.lib.stride_tricks.sliding_window_view(piece, 2 * self.bins)[:: self.bins]
            spectra = fft.fft((frames * self._window).view(np.complex64), overwrite_x=True)
            spectra = spectra.reshape(-1, FRAMES_A_ROW, self.bins)
            near_dc = spectra[..., self.bins // 2 - 1 : self.bins // 2 + 2]
            near_dc -= near_dc.mean(1, keepdims=True)
            squares = np.einsum("rfk,rfk->rk", *[spectra.view(np.float32)] * 2)
            np.add(squares[:, ::2], squares[:, 1::2], out=power[row : row + step])
        return power

    @cached_property
    def _window(self) -> Floats:
        """Hann's, for I and Q in turn. Its alternating sign puts 0 Hz in the middle."""
        hann = np.hanning(self.bins + 1)[:-1]
        signed = hann * (-1) ** np.arange(self.bins) / np.sqrt(FRAMES_A_ROW * hann @ hann)
        return np.repeat(signed, 2).astype(np.float32)


RESOLUTIONS = tuple(Resolution(128 * STEP**level) for level in range(3))
"""From the coarsest in frequency to the finest."""
