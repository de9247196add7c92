"""The clock of MSK and OQPSK, from the pair of lines in the signal's square."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..dsp.compiled import kernel, norm
from ..model import Samples
from .baseband import Baseband
from .clock import Clock
from .lines import Tracks, track_lines

# BPSK's square has a line in the middle, and those of MSK and OQPSK have one on each side.
ZONES = np.array([[-0.36, -0.19], [-0.19, -0.06], [-0.06, 0.06], [0.06, 0.19], [0.19, 0.36]])
BLOCKS = 256, 1024, 4096
LEAST_EVIDENCE = 5.0  # nats, for each of the pair
MOST_LOPSIDED = 0.3  # of the distance between them


@dataclass(frozen=True)
class Squares:
    tracks: list[Tracks]
    """For each of BLOCKS, the lines in each of ZONES of the second and the fourth power."""

    def clock(self, rates_apart: int) -> Clock:
        """MSK's lines are one symbol rate apart, and OQPSK's two."""
        best = max(self.tracks, key=lambda each: each.evidence[0].sum())
        evidence = best.evidence[0].tolist()
        # A repeating pattern adds weaker lines, which may stand out more where the level is low.
        edges = ((ZONES + 0.5) * best.spectra.shape[1]).astype(int).tolist()
        powers = [best.spectra[0, first:end].max() for first, end in edges]
        lower, upper = (max(side, key=powers.__getitem__) for side in ((0, 1), (3, 4)))
        low, high = best.frequencies[0, [lower, upper]].mean(1).tolist()
        score = min(evidence[lower], evidence[upper])
        is_locked = score > LEAST_EVIDENCE and abs(high + low) < MOST_LOPSIDED * (high - low)
        return Clock((high - low) / rates_apart, score, is_locked)


def square(signal: Baseband) -> Squares:
    return Squares(track_lines(_second_and_fourth(signal.filtered), BLOCKS, ZONES, 1))


@kernel
def _second_and_fourth(samples: Samples) -> Samples:
    rows, one = np.empty((2, len(samples)), np.complex64), np.float32(1)
    for n in range(len(samples)):
        square = samples[n] * samples[n] * (one / (one + np.float32(0.4) * norm(samples[n])))
        rows[0, n], rows[1, n] = square, square * square
    return rows
