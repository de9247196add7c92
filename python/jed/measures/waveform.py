"""How the level and the frequency are spread, and what lies about a carrier."""

from __future__ import annotations

import numpy as np
from scipy import fft

from ..dsp.compiled import kernel, norm
from ..dsp.periodogram import power_of
from ..model import Floats, Samples
from ..receivers.baseband import Baseband
from .zones import root_histogram, zone_levels

SCALES = 7  # of averaging, from one sample up by fours
SWEEP_LAGS = 12, 100
# A sweep beats with its own past in a tone, whose frequency is its slope times the lag.
_SLOPES = np.array([0.001, 0.004, 0.016, 0.06, 0.35])
SLOPE_ZONES = 0.5 + np.r_[-_SLOPES[::-1], _SLOPES]
LONGEST_SWEEPS = 1 << 15
CARRIER_REACH = 64  # samples either way


def waveform_measures(signal: Baseband) -> list[Floats]:
    samples = signal.filtered
    recent = samples[-LONGEST_SWEEPS:]
    beats = power_of(fft.fft(_own_beats(recent), fft.next_fast_len(len(recent))))
    carrier = (int(signal.power.argmax()) - signal.size // 2) / signal.size
    return [
        root_histogram(np.abs(samples), 0.0, 2.4, 16),
        _swings(samples),
        root_histogram(_frequencies(samples, 3), -0.2, 0.2, 20),
        root_histogram(_frequencies(samples, 16), -0.18, 0.18, 24),
        *(zone_levels(row, SLOPE_ZONES, 1e-4)[len(SLOPE_ZONES) - 1 :] for row in beats),
        _about_carrier(signal.samples, carrier),
    ]


@kernel
def _swings(samples: Samples) -> Floats:
    """The power's variance at each scale, and the amplitude's; and the finest, to more places."""
    count, levels = len(samples), np.zeros(2 * SCALES + 1, np.float32)
    power = np.empty(count, np.float32)
    for n in range(count):
        power[n] = norm(samples[n])
    for scale in range(SCALES):
        first, second, fourth = 0.0, 1e-20, 0.0
        for value in power[:count]:
            first, second, fourth = first + np.sqrt(value), second + value, fourth + value * value
        spread = fourth * count / second**2 - 1
        levels[scale] = np.log(max(spread, 0) + 1e-3)
        levels[SCALES + scale] = np.log(max(1 - first**2 / max(count, 1) / second, 0) + 3e-4)
        if scale == 0:
            levels[-1] = 10 * np.tanh(spread - 1)
        count //= 4
        for n in range(count):
            power[n] = power[4 * n] + power[4 * n + 1] + power[4 * n + 2] + power[4 * n + 3]
    return levels


@kernel
def _frequencies(samples: Samples, block: int) -> Floats:
    """Over each block in which there is some signal."""
    frequencies, count = np.empty(len(samples) // block, np.float32), 0
    for first in range(1, len(samples) - block + 1, block):
        turn = np.complex64(0)
        for n in range(first, first + block):
            turn += samples[n] * samples[n - 1].conjugate()
        if norm(turn) > (0.25 * block) ** 2:
            frequencies[count] = np.arctan2(turn.imag, turn.real) / (2 * np.pi)
            count += 1
    return frequencies[:count]


@kernel
def _own_beats(samples: Samples) -> Samples:
    """Every other one is negated, which puts 0 Hz in the middle of their transform."""
    rows = np.zeros((len(SWEEP_LAGS), len(samples)), np.complex64)
    for row, lag in enumerate(SWEEP_LAGS):
        for n in range(lag, len(samples)):
            rows[row, n] = samples[n] * samples[n - lag].conjugate() * np.float32(1 - 2 * (n & 1))
    return rows


@kernel
def _about_carrier(samples: Samples, frequency: float) -> Floats:
    """The strongest line's power, and how much varies along it, as in AM, and across, as in PM."""
    count, oscillator = len(samples), 1 + 0j
    step = complex(np.cos(2 * np.pi * frequency), -np.sin(2 * np.pi * frequency))
    sums = np.zeros(count + 1, np.complex128)
    for n in range(count):
        sums[n + 1] = sums[n] + samples[n] * oscillator
        oscillator *= step
    mean, along, across, skew, along4, across4 = 0.0, 1e-9, 1e-9, 0.0, 0.0, 0.0
    for n in range(count):
        first, end = max(n - CARRIER_REACH, 0), min(n + CARRIER_REACH, count)
        carrier = sums[end] - sums[first]
        size = np.sqrt(norm(carrier)) + 1e-9
        turned = (sums[n + 1] - sums[n]) * carrier.conjugate() * (1 / size)
        level = size / (end - first)
        i, q = turned.real - level, turned.imag
        mean, along, across = mean + level * level, along + i * i, across + q * q
        skew, along4, across4 = skew + i * i * i, along4 + i * i * i * i, across4 + q * q * q * q
    levels = np.empty(8, np.float32)
    levels[0], levels[1] = np.log(mean / count + 1e-4), np.log(along / count + 1e-5)
    levels[2], levels[3] = np.log(across / count + 1e-5), np.arcsinh(8 * np.log(along / across))
    levels[4], levels[5] = np.arcsinh(skew * np.sqrt(count) / along**1.5), 10 * abs(frequency)
    levels[6] = np.log(along4 * count / along**2 + 0.1)
    levels[7] = np.log(across4 * count / across**2 + 0.1)
    return levels
