"""How soon `general` names a change of modulation that has the same spectrum and no gap.

Usage: holding.py [COUNT] [SEED]. The signals are at 15 dB, and 4 samples a symbol.
"""

from __future__ import annotations

import sys
from itertools import permutations

import numpy as np
from gnuradio import jed
from tally import share

LABELS, RATE, IN_TIME = ("BPSK", "QPSK", "8PSK", "16QAM"), 4, 1000
TURN = 2048  # symbols


def stream(labels: list[str], lengths: list[int], seed: int) -> np.ndarray:
    """One seed gives every modulation the same carrier and timing. `lengths` are in symbols."""
    settings = {"samples_per_symbol": RATE, "snr_db": 15, "snr_basis": "band"}
    ends = RATE * np.cumsum([0, *lengths])
    whole = {
        label: jed.generate(jed.Scenario(modulations=label, **settings), 1, ends[-1], seed=seed).iq[
            0
        ]
        for label in set(labels)
    }
    return np.concatenate(
        [whole[label][a:b] for label, a, b in zip(labels, ends, ends[1:], strict=False)]
    )


def changing(turns: int, seed: int) -> tuple[np.ndarray, list[str]]:
    steps = np.random.default_rng(seed).integers(1, len(LABELS), turns)
    labels = [LABELS[each % len(LABELS)] for each in np.cumsum(steps)]
    return stream(labels, [TURN] * turns, seed), labels


def main(count: str = "20", seed: str = "0") -> None:
    random, delays = np.random.default_rng(int(seed)), []
    for before, after in list(permutations(LABELS, 2)) * int(count):
        length = int(random.integers(2000, 40_000))
        decisions = jed.classify(
            stream([before, after], [length, 5000], int(random.integers(2**32)))
        )
        ends = (each.start + each.count for each in decisions if each.label == after)
        delays.append(
            min((end / RATE - length for end in ends if end > RATE * length), default=np.inf)
        )
    in_time = share(int(np.sum(np.array(delays) <= IN_TIME)), len(delays))
    print(f"Named within {IN_TIME} symbols: {in_time}; the median is {np.median(delays):.0f}")
    iq, labels = changing(200, int(seed))
    decisions = jed.classify(iq)
    given = np.repeat([each.label for each in decisions], [each.count for each in decisions])
    right = np.mean(given == np.repeat(labels, TURN * RATE))
    print(f"With a change every {TURN} symbols, {right:.1%} of the samples are named rightly")


if __name__ == "__main__":
    main(*sys.argv[1:])
