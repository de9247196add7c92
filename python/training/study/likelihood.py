"""The maximum-likelihood classifier (the paper's equation 4), which bounds every other."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from ...stop_fit import Array, softmax
from ...synthesis.scenario import Bursts, Scenario, generate


@cache
def constellation(label: str) -> NDArray[np.complex64]:
    """The synthesiser's own points."""
    symbols = generate(Scenario("symbol", modulations=label, snr_db=np.inf), 1, 1 << 14).iq
    return np.unique(symbols.round(5))


def posteriors(bursts: Bursts, labels: Sequence[str], counts: Sequence[int]) -> Array:
    """Each label's probability, [examples, counts, labels], after each count of symbols.

    The bursts are of the symbol scenario, and the classifier is told their SNR. The paper prints
    a sum over each constellation; it must be a mean, or the largest one would always win.
    """
    evidence = np.empty((len(bursts.iq), len(counts), len(labels)))
    for row, (symbols, snr_db) in enumerate(zip(bursts.iq, bursts.truth["snr_db"], strict=True)):
        noise = float(1 / (1 + 10 ** (snr_db / 10)))
        for column, label in enumerate(labels):
            errors = constellation(label)[:, None] * (1 - noise) ** 0.5 - symbols
            exponents = -(errors.real**2 + errors.imag**2) / noise
            nearest = exponents.max(0)
            logs = nearest + np.log(np.exp((exponents - nearest).clip(-50)).mean(0))
            evidence[row, :, column] = logs.cumsum(dtype=float)[np.array(counts) - 1]
    return softmax(evidence)
