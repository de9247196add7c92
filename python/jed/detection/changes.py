"""Watching a tuned signal for a change of level, spectrum or modulation, far faster than a look."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..dsp.compiled import kernel, norm
from ..model import Samples

Doubles = NDArray[np.float64]

BLOCK, BLOCKS_A_TEST = 64, 16  # each statistic has a value for each block of samples
GROUP, LAG = 4, 2  # about a symbol, in samples; and the groups after which a phase is compared
# Smaller changes are not worth a look: about 1 dB of level, and a few percent of the others.
TOLERANCES = np.array([0.2, *[0.03] * 8])
# Page's test, in standard deviations: it takes one of 4.5, or two in a row of 3.25.
ALLOWANCE, THRESHOLD = 2.0, 2.5
_REFERENCE, _LATEST, _RISEN, _FALLEN = 0, 3, 6, 7  # the first two are each a count, sum and square


class ChangeDetector:
    """Compares each 1024 samples with all those before them. Chunks must be whole blocks."""

    def __init__(self, reference: Samples) -> None:
        self._sums = np.zeros((8, len(TOLERANCES)))
        _add_blocks(reference, self._sums[_REFERENCE:_LATEST])

    def first_change(self, samples: Samples) -> int:
        """Take samples up to the first alarm, and return how many that was, or 0 for none."""
        return int(_watch(samples, self._sums))


@kernel
def _watch(samples: Samples, sums: Doubles) -> int:
    taken, reference, latest = 0, sums[_REFERENCE:_LATEST], sums[_LATEST:_RISEN]
    while taken < len(samples):
        end = min(taken + int(BLOCKS_A_TEST - latest[0, 0]) * BLOCK, len(samples))
        _add_blocks(samples[taken:end], latest)
        taken, highest = end, 0.0
        if latest[0, 0] < BLOCKS_A_TEST:
            break
        for at in range(len(TOLERANCES)):
            count, usual = reference[0, at], reference[1, at] / reference[0, at]
            variance = max(reference[2, at] / count - usual * usual, 0)
            error = np.sqrt(variance * (1 / count + 1 / BLOCKS_A_TEST) + (TOLERANCES[at] / 3) ** 2)
            deviation = (latest[1, at] / BLOCKS_A_TEST - usual) / error
            sums[_RISEN, at] = max(sums[_RISEN, at] + deviation - ALLOWANCE, 0)
            sums[_FALLEN, at] = max(sums[_FALLEN, at] - deviation - ALLOWANCE, 0)
            highest = max(highest, sums[_RISEN, at], sums[_FALLEN, at])
        if not highest <= THRESHOLD:
            return taken
        for row in range(3):
            for at in range(len(TOLERANCES)):
                # What may be the start of a change must not become the reference.
                reference[row, at] += latest[row, at] * (highest == 0)
                latest[row, at] = 0
    return 0


@kernel
def _add_blocks(samples: Samples, sums: Doubles) -> None:
    """The level, kurtosis, spectrum's centre and width, and lines in the second and fourth powers.

    A line is compared with itself a little later, so its frequency does not matter.
    """
    groups, values = np.empty((2, BLOCK // GROUP), np.complex128), np.empty(len(TOLERANCES))
    for first in range(0, len(samples) - BLOCK + 1, BLOCK):
        block, energy, fourth, turn, long_turn = samples[first : first + BLOCK], 1e-70, 0.0, 0j, 0j
        for value in block:
            energy += norm(np.complex128(value))
        gain = np.sqrt(BLOCK / energy)
        for group in range(BLOCK // GROUP):
            squares, fourths = 0j, 0j
            for n in range(group * GROUP, (group + 1) * GROUP):
                value = block[n] * gain
                square, power = value * value, norm(value)
                squares, fourths = squares + square, fourths + square * square
                fourth += power * power
                turn += value * block[max(n - 1, 0)].conjugate() * gain
                long_turn += value * block[max(n - 3, 0)].conjugate() * gain
            groups[0, group], groups[1, group] = squares, fourths
        values[0], values[1] = np.log(energy), fourth / BLOCK
        values[2], values[3], values[4] = (
            turn.real / BLOCK,
            turn.imag / BLOCK,
            long_turn.real / BLOCK,
        )
        for row in range(2):
            line, power = 0j, 1e-20
            for group in range(LAG, BLOCK // GROUP):
                line += groups[row, group] * groups[row, group - LAG].conjugate()
                power += norm(groups[row, group])
            values[5 + 2 * row], values[6 + 2 * row] = line.real / power, line.imag / power
        for at in range(len(values)):
            sums[0, at] += 1
            sums[1, at] += values[at]
            sums[2, at] += values[at] * values[at]
