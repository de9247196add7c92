"""The spectrum's shape, how it repeats, and the lines in the signal's second and fourth powers."""

from __future__ import annotations

import numpy as np
from scipy import fft

from ..dsp.compiled import kernel, norm
from ..model import Floats, Samples
from ..receivers.baseband import Baseband
from ..receivers.lines import Tracks
from ..tuning.plan import PREFIX_LAGS
from .zones import zone_levels

_SIDE = np.r_[np.arange(2, 26, 2), 27, 30, 34, 40, 50, 64] / 128
ZONES = 0.5 + np.r_[-_SIDE[::-1], 0, _SIDE]
_POWER_SIDE = np.array([1, 3, 5, 7, 9, 12, 15, 18, 23, 32]) / 64
POWER_ZONES = 0.5 + np.r_[-_POWER_SIDE[::-1], _POWER_SIDE]
SHORT_BLOCKS = 16, 64, 256, 1024
OCTAVES = 11  # of lags, from 8 up
LINE_CEILING = 8  # times the mean power of a bin


def spectral_measures(signal: Baseband, tracks: list[Tracks]) -> list[Floats]:
    """`tracks` are of the second and fourth powers."""
    lags = fft.rfft(_whole_and_without_lines(signal.power))
    whole = [np.log(signal.count), np.log(signal.floor), 20 * signal.center]
    return [
        np.array(whole + [_concentration(signal.filtered, block) for block in SHORT_BLOCKS]),
        zone_levels(signal.power, ZONES, 1e-6),
        *(zone_levels(row, POWER_ZONES, 1e-4)[: len(POWER_ZONES) - 1] for row in tracks[0].spectra),
        np.log(np.array([each.scores for each in tracks]).ravel() + 0.1),
        np.arcsinh(np.array([each.evidence for each in tracks]).max(0).ravel() / 4),
        8 * tracks[1].frequencies[0, :, -1],
        _repeats(lags, signal.size),
    ]


def _concentration(samples: Samples, block: int) -> float:
    """How few frequencies are in use at once. Tones that hop show best at their symbol's length."""
    block = min(block, 1 << (len(samples).bit_length() - 1))
    return _peakiness(fft.fft(samples[: len(samples) // block * block].reshape(-1, block)))


@kernel
def _peakiness(spectra: Samples) -> float:
    """The logarithm of each bin's kurtosis over time, weighted by its power; 0 for noise."""
    squares, means = 1e-20, 1e-20
    for row in spectra:
        total, row_squares = np.float32(0), np.float32(0)
        for value in row:
            total, row_squares = total + norm(value), row_squares + norm(value) * norm(value)
        squares, means = squares + float(row_squares), means + float(total) ** 2 / len(row)
    return np.log(squares / means / 2)


@kernel
def _whole_and_without_lines(power: Floats) -> Floats:
    """A tone repeats at every lag, and would hide a prefix."""
    rows, ceiling = np.empty((2, len(power)), np.float32), np.float32(3 * LINE_CEILING / len(power))
    for k in range(len(power)):
        rows[0, k], rows[1, k] = power[k], min(power[k], ceiling)
    return rows


@kernel
def _repeats(lags: Samples, size: int) -> Floats:
    """The highest correlation in each octave of lags, and that at each lag of OFDM's prefix."""
    levels = np.zeros(2 * OCTAVES + len(PREFIX_LAGS), np.float32)
    for row in range(2):
        unit = norm(lags[row, 0]) + 1e-20
        for octave in range(OCTAVES):
            highest = 0.0
            for value in lags[row, 8 << octave : 16 << octave]:
                highest = max(highest, norm(value))
            levels[row * OCTAVES + octave] = np.log(highest / unit + 1e-4)
    for at, lag in enumerate(PREFIX_LAGS):
        if lag < size:
            power = norm(lags[1, min(lag, size - lag)]) / (norm(lags[1, 0]) + 1e-20)
            levels[2 * OCTAVES + at] = np.log1p(power * size / 4)
    return levels
