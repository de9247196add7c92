"""The level and the frequency against time, at three scales, for the learned branch to read."""

from __future__ import annotations

import numpy as np

from ..dsp.compiled import kernel, norm
from ..model import Floats, Samples

POINTS, CHANNELS = 64, 4
WINDOWS = 12, 4, 4
"""How many have a point for each sample, one for MIDDLE_BLOCK, and a share of the whole."""
MIDDLE_BLOCK, LAG = 6, 4
SOFTENING = 0.05  # of the mean power; the phase of weaker samples is mostly noise
LARGEST = 2.0


@kernel
def traces_of(samples: Samples) -> Floats:
    """[windows, POINTS, CHANNELS]. The windows of each scale are spread evenly over the samples."""
    traces = np.empty((WINDOWS[0] + WINDOWS[1] + WINDOWS[2], POINTS, CHANNELS), np.float32)
    count, first = len(samples), 0
    for scale in range(3):
        windows, longest = WINDOWS[scale], max(count // POINTS, 1)
        block = min((1, MIDDLE_BLOCK, max(longest // windows, 1))[scale], longest)
        for window in range(windows):
            start = (count - block * POINTS) * window // (windows - 1)
            _trace(samples, start, block, traces[first + window])
        first += windows
    return traces


@kernel
def _trace(samples: Samples, start: int, block: int, points: Floats) -> None:
    """The amplitude, the sine of the turn in one sample, and both parts of that in LAG."""
    for point in range(POINTS):
        power, earlier = np.float32(0), np.float32(0)
        turn, long_turn = np.complex64(0), np.complex64(0)
        for n in range(start + point * block, start + (point + 1) * block):
            last, lagged = samples[n - 1], samples[n - LAG]
            power, earlier = power + norm(samples[n]), earlier + norm(last) + norm(lagged)
            turn += samples[n] * last.conjugate()
            long_turn += samples[n] * lagged.conjugate()
        gain = np.float32(1) / (power / 2 + earlier / 4 + np.float32(SOFTENING * block))
        points[point, 0] = min(2 * np.sqrt(power / block) - 2, LARGEST)
        points[point, 1] = min(max(2 * gain * turn.imag, -LARGEST), LARGEST)
        points[point, 2], points[point, 3] = gain * long_turn.real, gain * long_turn.imag
