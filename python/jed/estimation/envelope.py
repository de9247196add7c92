"""How a band's level is distributed, beside how that of Gaussian noise would be."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..dsp.compiled import kernel
from ..dsp.periodogram import power_of
from ..model import Floats, Samples

SHARES = np.array([0.2, 0.7])
# Noise's power, over its mean, at those shares.
GAUSSIAN_POWERS = -np.log(1 - SHARES)
GAUSSIAN_AMPLITUDE = np.sqrt(np.pi) / 2
SWELL_BLOCK, LEAST_SWELL = 48, 1.65  # independent samples; a ratio that noise keeps to 1.3
MOST_IN_SPIKES = 4.0  # the whole power over that of the noise under the spikes


@dataclass(frozen=True)
class Envelope:
    kurtosis: float
    """1 for a steady level and 2 for noise."""
    is_gaussian: bool
    is_mostly_gaussian: bool
    """Apart from brief spikes, which real noise is full of."""
    may_be_ofdm: bool

    @classmethod
    def of(cls, samples: Samples, independent: float) -> Envelope:
        """`independent` is about how many of the samples are."""
        tapered = len(samples) // 16
        power = power_of(samples[tapered : len(samples) - tapered])
        power /= power.mean() + 1e-30
        kurtosis = float(power @ power) / len(power)
        # Keying that is on for half of the time has the kurtosis of noise, but not its mean level.
        level_error = abs(float(np.sqrt(power).mean()) - GAUSSIAN_AMPLITUDE)
        chance = 1 / np.sqrt(independent)
        is_gaussian = abs(kurtosis - 2) < 0.03 + 7 * chance and level_error < min(
            0.004 + chance, 0.04
        )
        ranks = (SHARES * len(power)).astype(int)
        low, high = np.partition(power, ranks)[ranks] / GAUSSIAN_POWERS + 1e-30
        has_spikes = (
            kurtosis > 2
            and abs(np.log(high / low)) < 0.25 + 5 * chance
            and low * MOST_IN_SPIKES > 1
        )
        is_even = not _swells(np.minimum(power, 4 * high), int(independent / SWELL_BLOCK))
        return cls(
            kurtosis,
            is_gaussian and is_even,
            (is_gaussian or has_spikes) and is_even,
            kurtosis > 1.6 and level_error < 0.07,
        )


@kernel
def circular_kurtosis(samples: Samples) -> float:
    """1 for a steady level and 2 for noise, even noise that a converter has clipped or rounded.

    A converter treats I and Q apart, so it leaves the two as independent as they were.
    """
    mean, i, q, both = 0j, 0.0, 0.0, 0.0
    for value in samples:
        mean += value / len(samples)
    for value in samples:
        own_i, own_q = (value - mean).real ** 2, (value - mean).imag ** 2
        i, q, both = i + own_i, q + own_q, both + own_i * own_q
    return 2 * len(samples) * both / (i * q + 1e-300)


def _swells(power: Floats, blocks: int) -> bool:
    """Whether the level is often high and often low for a while, as that of speech is."""
    if blocks < 10:
        return False
    levels = np.sort(power[: len(power) // blocks * blocks].reshape(blocks, -1).mean(1))
    return bool(levels[-1 - blocks // 5] > (LEAST_SWELL + 3 / blocks) * levels[blocks // 5])
