"""The steady drift of a line that is too faint to be tracked from block to block.

Its power is summed along every straight path through a spectrogram, as in a search for a
Doppler-shifted carrier.
"""

from __future__ import annotations

import numpy as np
from scipy import fft

from ..dsp.compiled import kernel
from ..dsp.periodogram import power_of
from ..model import Floats, Samples

BLOCK, PADDING, FEWEST_BLOCKS = 256, 2, 6
FASTEST = 2 / BLOCK**2  # cycles a sample squared; a faster line is smeared within each block
FALSE_ALARMS = 0.01  # of searches through noise


def drift_of(line: Samples) -> float:
    """In cycles a sample squared. It is 0 if there is no line, or a steady one fits as well."""
    blocks, size = len(line) // BLOCK, PADDING * BLOCK
    if blocks < FEWEST_BLOCKS:
        return 0.0
    power = power_of(fft.fft(line[: blocks * BLOCK].reshape(blocks, BLOCK), size))
    unit = 1 / (size * BLOCK * (blocks - 1))  # the drift that crosses one bin in all
    reach = int(FASTEST / unit)
    means = _best_sums(np.tile(power, 2), reach) / (blocks * power.mean() + 1e-30)
    # Chernoff's bound on the chance of such a mean of exponential powers, in nats.
    evidence = blocks * (means - 1 - np.log(means + 1e-30))
    best = int(means.argmax())
    is_line = evidence[best] > np.log(len(means) * BLOCK / FALSE_ALARMS)
    is_moving = evidence[best] - evidence[reach] > np.log(len(means) / FALSE_ALARMS)
    return (best - reach) * unit if is_line and is_moving else 0.0


def without_drift(samples: Samples, drift: float) -> Samples:
    """The frequency at the middle stays."""
    times = np.arange(len(samples)) - len(samples) / 2
    return samples * np.exp(-1j * np.pi * drift * times**2).astype(np.complex64)


@kernel
def _best_sums(power: Floats, reach: int) -> Floats:
    """For paths that cross -reach to reach bins. Each row is there twice, so that they may wrap."""
    blocks, size = len(power), power.shape[1] // 2
    best, sums = np.empty(2 * reach + 1, np.float32), np.empty(size, np.float32)
    for crossed in range(-reach, reach + 1):
        sums[:] = 0
        for block in range(blocks):
            row = power[block, int(np.rint(crossed * block / (blocks - 1))) % size :]
            for k in range(size):
                sums[k] += row[k]
        best[crossed + reach] = sums.max()
    return best
