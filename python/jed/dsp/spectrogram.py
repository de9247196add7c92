"""Spectrograms at three resolutions, since no one suits both a carrier and a brief, wide burst."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

import numpy as np
from scipy import fft

from ..model import Floats, Samples
from .compiled import kernel, norm
from .noise_floor import background, local_floor, row_gain
from .periodogram import ranked

FRAMES_A_ROW = 8  # each overlaps the next by half
STEP = 8  # from each resolution to the next
CACHED_SAMPLES = 1 << 15
DYNAMIC_RANGE = 1e8  # under the mean power; a Hann window's leakage and rounding lie beyond it


@dataclass(frozen=True)
class Resolution:
    """Bin k runs from position k to k + 1, from the lowest frequency up."""

    bins: int

    @cached_property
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

    def bins_of(self, center: float, width: float) -> tuple[int, int]:
        """A band's first bin and end bin, which may lie past either end and wrap round."""
        low = round(self.position(center - width / 2))
        return low, min(max(round(self.position(center + width / 2)), low + 1), low + self.bins)

    def row_at(self, sample: float) -> float:
        return (sample - self.overhang / 2) / self.row_samples

    def power(self, samples: Samples) -> Floats:
        """Each whole row's power in each bin. White noise gives its own power; DC gives none."""
        rows = max(0, len(samples) - self.overhang) // self.row_samples
        power = np.empty((rows, self.bins), np.float32)
        step = max(1, CACHED_SAMPLES // self.row_samples)
        for row in range(0, rows, step):
            count = FRAMES_A_ROW * min(step, rows - row)
            frames = _frames(samples[row * self.row_samples :], self._window, count)
            _sum_rows(fft.fft(frames, overwrite_x=True), power[row : row + step])
        return power

    @cached_property
    def _window(self) -> Floats:
        """Hann's. Its alternating sign puts 0 Hz in the middle."""
        hann = np.hanning(self.bins + 1)[:-1]
        signed = hann * (-1) ** np.arange(self.bins) / np.sqrt(FRAMES_A_ROW * hann @ hann)
        return signed.astype(np.float32)


@kernel
def _frames(samples: Samples, window: Floats, count: int) -> Samples:
    frames, bins = np.empty((count, len(window)), np.complex64), len(window)
    for at in range(count):
        frame, own = frames[at], samples[at * bins // 2 :]
        for n in range(bins):
            frame[n] = complex(own[n].real * window[n], own[n].imag * window[n])
    return frames


@kernel
def _sum_rows(spectra: Samples, power: Floats) -> None:
    """What holds still through a row in the bins about 0 Hz is DC, and is left out."""
    bins = power.shape[1]
    for row in range(len(power)):
        frames, sums = spectra[FRAMES_A_ROW * row : FRAMES_A_ROW * (row + 1)], power[row]
        for k in range(bins // 2 - 1, bins // 2 + 2):
            mean = np.complex64(frames[:, k].sum() / FRAMES_A_ROW)
            for at in range(FRAMES_A_ROW):
                frames[at, k] -= mean
        sums[:] = 0
        for frame in frames:
            for k in range(bins):
                sums[k] += norm(frame[k])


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
        self.mean = self.levelled.mean(0)
        self.usual = background(self.levelled)
        self.over_usual = self.levelled / self.usual
        self.floor = local_floor(self.usual)


def spectrograms(samples: Samples) -> list[Spectrogram]:
    """From the coarsest in frequency, as far as the samples fill a row. A constant has none."""
    parts = samples.view(np.float32)
    peak = float(max(parts.max(initial=0), -parts.min(initial=0)))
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


@kernel
def band_profile(image: Floats, top: int, bottom: int, low: int, high: int, step: int) -> Floats:
    """Each of these bins' mean over every `step`th of these rows. Bins wrap round."""
    profile, bins, rows = np.zeros(high - low, np.float32), image.shape[1], range(top, bottom, step)
    for row in rows:
        k = low % bins
        for at in range(high - low):
            profile[at] += image[row, k]
            k = k + 1 if k + 1 < bins else 0
    for at in range(high - low):
        profile[at] /= len(rows)
    return profile


@kernel
def band_levels(image: Floats, top: int, bottom: int, low: int, high: int, step: int) -> Floats:
    """As `band_profile`, but each row's mean over the bins."""
    rows, bins = range(top, bottom, step), image.shape[1]
    levels, first = np.zeros(len(rows), np.float32), low % bins
    before_seam = min(high - low, bins - first)
    for at, row in enumerate(rows):
        total = np.float32(0)
        for k in range(np.uint64(first), np.uint64(first + before_seam)):
            total += image[row, k]
        for k in range(high - low - before_seam):
            total += image[row, k % bins]
        levels[at] = total / (high - low)
    return levels


@kernel
def mean_of(values: Floats) -> float:
    """Far quicker to compile than `mean`, in a kernel, and to call outside one."""
    total = 0.0
    for value in values:
        total += value
    return total / len(values)
