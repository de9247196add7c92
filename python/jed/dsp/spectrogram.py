"""Spectrograms at three resolutions, since no one suits both a carrier and a brief, wide burst."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

import numpy as np
from scipy import fft

from ..model import Floats, Samples
from .noise_floor import background, local_floor, row_gain
from .periodogram import ranked

FRAMES_A_ROW = 8  # each overlaps the next by half
STEP = 8  # from each resolution to the next
CACHED_SAMPLES = 1 << 16
DYNAMIC_RANGE = 1e8  # under the mean power; a Hann window's leakage and rounding lie beyond it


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


class Spectrogram:
    """One resolution of a window of samples, as [rows, bins], with its noise."""

    def __init__(self, resolution: Resolution, power: Floats, least: float) -> None:
        self.resolution, (self.rows, self.bins) = resolution, power.shape
        self.power = np.maximum(power, np.float32(least), out=power)
        self.gain = row_gain(self.power)
        self.usual_gain = ranked(self.gain)
        self.levelled = self.power / self.gain[:, None]
        """With the receiver's changes of gain taken out."""
        self.usual = background(self.levelled)
        self.over_usual = self.levelled / self.usual
        self.floor = local_floor(self.usual)


def spectrograms(samples: Samples) -> list[Spectrogram]:
    """From the coarsest in frequency, as far as the samples fill a row. A constant has none."""
    peak = float(np.abs(samples.view(np.float32)).max(initial=0))
    if not 1e-6 < peak < 1e6:
        # Powers of powers must fit single precision. A power of two changes no digit.
        samples = samples * np.float32(2.0 ** -np.clip(np.frexp(peak)[1], -100, 100))
    least = max(float(np.vdot(samples, samples).real) / (len(samples) + 1) / DYNAMIC_RANGE, 1e-30)
    powers = ((each, each.power(samples)) for each in RESOLUTIONS)
    filled = takewhile(lambda each: each[1].max(initial=0) > least, powers)
    return [Spectrogram(each, power, least) for each, power in filled]


def columns(image: Floats, low: int, high: int) -> Floats:
    """These bins of [..., bins], wrapping round at the band's ends."""
    if low >= 0 and high <= image.shape[-1]:
        return image[..., low:high]
    return image.take(np.arange(low, high), -1, mode="wrap")
